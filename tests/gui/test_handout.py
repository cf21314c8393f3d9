"""A lesson as a PDF, from the window and from the command line."""

import multiprocessing
import os
import re
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from classroom import lesson_of

from estlab.engine import cli
from estlab.engine.core.errors import InputError
from estlab.engine.lessons.library import bundled_lesson
from estlab.engine.lessons.rehearsal import played
from estlab.engine.workspace.handout import HandoutOptions, handout_pages
from estlab.engine.workspace.handout_runs import HandoutRuns
from estlab.gui.handout.dialog import HandoutDialog
from estlab.gui.handout.paper import Paper

TALK = r"""# A talk

Welcome.

## The rule {.slide}

<!-- Say this slowly. -->

$$\hat y = Ax + \xi$$

## The race

```experiment
lab = "linear"
n_x = 4
n_y = 3
trials = 20

[step]
rows = [["pairs", "mse_vs_n_t"]]
hide = ["generative"]
```

```question
ask = "Who wins?"
choices = ["Oracle", "Generative"]
answer = 1
predict = true
solution = "It knows H."
```

As you see, the oracle wins.

## Longer

```experiment
lab = "linear"
n_x = 4
n_y = 3
trials = 40

[step]
rows = [["mse_vs_n_t"]]
hide = ["generative"]
```

```question
id = "double"
ask = "What is twice n_x?"
answer = "2 * n_x"
tolerance = 0.1
```
"""
ENDLESS = '# A\n## B\n```experiment\nlab = "gan"\niterations = 100_000\n```'


def pages_of(text=TALK, **options):
    return list(handout_pages(lesson_of(text), HandoutOptions(**options)))


def letters_in(pdf):
    """Give the characters that the PDF's fonts say they stand for, which a viewer can select and search."""
    ranges = b"".join(re.findall(rb"beginbfrange(.*?)endbfrange", pdf, re.DOTALL))
    return {chr(int(code, 16)) for code in re.findall(rb"<(\w{4})>", ranges)}


def page_count(pdf):
    return len(re.findall(rb"/Type /Page\b", pdf))


def test_a_prediction_is_two_pages_and_all_is_revealed_on_the_second():
    pages = pages_of(notes=True)
    slides = [page.slide({"double": 8}) for page in pages]
    assert [(slide.number, slide.has_plots) for slide in slides] == [
        ("", False),
        ("1 / 3", False),
        ("2 / 3", False),
        ("2 / 3", True),
        ("3 / 3", True),
    ]
    assert "Who wins?" in slides[2].text
    assert " ".join(slides[3].text.split()) == "**Answer:** Oracle. It knows H. As you see, the oracle wins."
    assert slides[4].text.endswith("**Answer:** 8.")
    assert [page.notes for page in pages] == ["", "Say this slowly.", "", "", ""]
    assert pages[3].panels().hidden == set()


def test_with_no_answers_nothing_is_given_away():
    pages = pages_of(answers=False)
    text = " ".join(page.slide({"double": 8}).text + page.notes for page in pages)
    assert [page.has_plots for page in pages] == [False, False, False, True]
    assert [words for words in ("Answer", "knows", "oracle wins", "slowly") if words in text] == []
    assert pages[3].panels().hidden == {"generative"}


@pytest.mark.parametrize("name", ["sheet-1", "sheet-2", "sheet-3"])
def test_a_sheet_has_every_question_and_no_plots_after_a_prediction(name):
    lesson = bundled_lesson(name)
    pages = list(handout_pages(lesson, HandoutOptions(answers=False)))
    shown = [part for page in pages for part in page.parts]
    assert [question.id for _, question in lesson.questions() if question not in shown] == []
    first = min(number for number, question in lesson.questions() if question.predict)
    assert not any(page.has_plots for page in pages if page.number >= first)


def test_the_pages_show_the_finished_runs_and_a_refused_run_names_its_step(qapp):
    code = '\n## Code\n```experiment\nlab = "linear"\ncode = "def fit(x, y, told): pass"\n```'
    pages = pages_of(TALK + code)
    *_, longer, refused = pages
    with closing(HandoutRuns(pages)) as runs:
        result = runs.results[longer.step.scene].result()
        with pytest.raises(InputError, match=r"The step “Code” cannot be run.*never runs by itself"):
            runs.results[refused.step.scene].result()
    assert multiprocessing.active_children() == []

    afresh = longer.panels().arrange(played(longer.step.scene, longer.experiment).view())
    paper = Paper(longer, result)
    curves = zip(paper.canvas.cards["mse_vs_n_t"].plot.panel.marks, afresh.in_rows()[0].marks, strict=True)
    for ours, theirs in curves:
        np.testing.assert_array_equal(getattr(ours, "y", 0), getattr(theirs, "y", 0))
    assert paper.canvas.cards["mse_vs_n_t"].plot.height() > 440
    assert "Answer: 8." in paper.deck.text.toPlainText()
    assert "Generative" in paper.canvas.heading.answer.text()
    paper.deleteLater()


def test_a_page_grows_to_hold_a_long_text_and_its_notes(qapp):
    steps = f"## Short\nHi.\n## Long\n{'Many words. ' * 1500}\n## Noted\nHi.\n\n<!-- {'Say more. ' * 500} -->"
    papers = [Paper(page, None) for page in pages_of(f"# A\n{steps}", notes=True)]
    title, short, long, noted = (paper.page_size().height() for paper in papers)
    assert title == short < noted < long
    for paper in papers:
        assert all(text.document().size().height() <= text.height() for text in paper.texts)
        paper.deleteLater()


def ask_for_handout(app, text, path):
    app.window.workspace.lessons.open(lesson_of(text))
    app.press("Ctrl+P")
    dialog = app.dialog(HandoutDialog)
    app.click(dialog.save_button)
    app.answer_file_dialog(path, settle=False)
    return dialog


def test_the_window_writes_vectors_and_text_and_stays_as_it_was(app, tmp_path):
    app.press("Ctrl+Shift+D")
    settings = app.session.settings
    ask_for_handout(app, TALK, tmp_path / "talk.pdf")
    app.wait(lambda: "Saved" in app.window.statusBar().currentMessage())
    pdf = (tmp_path / "talk.pdf").read_bytes()
    assert (page_count(pdf), b"/Subtype /Image" in pdf) == (5, False)
    assert set("Welcome" + "MSE" + "−" + "ξ") <= letters_in(pdf)
    assert (app.session.settings, app.window.workspace.lessons.attempt.step) == (settings, 0)
    assert app.window.palette().window().color().lightness() < 50


def test_cancelling_ends_the_runs_and_leaves_the_old_file(app, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    dialog = ask_for_handout(app, ENDLESS, folder / "talk.pdf")
    (folder / "talk.pdf").write_text("old")
    app.wait(lambda: dialog.progress.value() == 1)
    assert (dialog.progress.isVisible(), dialog.progress.maximum()) == (True, 2)
    dialog.reject()
    assert multiprocessing.active_children() == []
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("talk.pdf", "old")]


def test_a_student_gets_no_handout_of_a_sheet_before_its_predictions(app):
    app.window.workspace.lessons.open(bundled_lesson("sheet-1"))
    app.press("Ctrl+P")
    assert "predictions" in app.dismiss_message()


@pytest.mark.skipif(sys.platform != "linux", reason="It sends a signal, and has no display.")
def test_ctrl_c_ends_the_command_and_leaves_no_file(tmp_path):
    (tmp_path / "a.md").write_text(ENDLESS)
    script = (
        "import estlab.main, estlab.gui.handout.writer as writer\n"
        "advance = writer.HandoutWriter.advance\n"
        "writer.HandoutWriter.advance = lambda *given: (advance(*given), print(flush=True))\n"
        "raise SystemExit(estlab.main.main())"
    )
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    with subprocess.Popen(
        [sys.executable, "-c", script, "lesson", tmp_path / "a.md", "--pdf", tmp_path / "a.pdf"],
        cwd=Path(__file__).parents[2],
        env={name: value for name, value in os.environ.items() if name not in hidden},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as command:
        command.stdout.readline()
        command.send_signal(signal.SIGINT)
        _, errors = command.communicate()
    assert (command.returncode, errors) == (130, "estlab: interrupted.\n")
    assert [path.name for path in tmp_path.iterdir()] == ["a.md"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("lecture --pdf a.md", "takes the name of a .pdf file"),
        ("lecture --notes", "need --pdf"),
        ("sheet-1 --pdf a.pdf --answers", "students' copy"),
    ],
)
def test_the_command_refuses_before_it_runs_anything(capsys, words, cause):
    assert cli.main(["lesson", *words.split()], desktop=None) == 2
    assert cause in capsys.readouterr().err
