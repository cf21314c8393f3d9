"""A whole class, and the ways in which one goes wrong."""

import multiprocessing
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from classroom import LEAST_SQUARES, LESSON, last_state, lesson_of, tamper
from driver import PATIENCE
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QScrollArea

from estlab.engine.core.own_code import RUNNER
from estlab.engine.files.experiments import toml_line
from estlab.engine.lessons.library import bundled_lesson
from estlab.engine.workspace.job import Job
from estlab.gui.course.chooser import LessonChooser
from estlab.gui.course.identity import IdentityDialog
from estlab.gui.course.marking.dialog import MarkingDialog


@pytest.fixture(autouse=True)
def _forget_code():
    yield
    RUNNER.forget()


def sign_in(app, name, number):
    """Types wherever the focus is."""
    dialog = app.dialog(IdentityDialog)
    for text, key in ((name, Qt.Key.Key_Tab), (number, Qt.Key.Key_Return)):
        QTest.keyClicks(dialog.focusWidget(), text)
        QTest.keyClick(dialog.focusWidget(), key)
    app.refocus()


def open_file(app, path):
    app.press("Ctrl+O")
    app.answer_file_dialog(path)


def shown_text(app):
    app.wait(lambda: all(text.ready for text in app.window.views.lesson.texts))
    return " ".join(text.toPlainText() for text in app.window.views.lesson.texts)


def run_code(app, code):
    app.window.views.code.editor.replace_text(code)
    app.press("Ctrl+Return")


def sit(app, folder, name, number):
    """One student's two hours."""
    open_file(app, folder / "handout.md")
    app.click(app.window.views.lesson.onward)
    sign_in(app, name, number)
    boxes, settings = app.window.views.lesson.boxes, app.settle().session.settings
    assert f"= {settings.n_t} pairs" in shown_text(app)
    assert (app.canvas.isVisible(), app.window.menus.actions["copy"].isEnabled()) == (False, False)
    app.click(boxes["guess"].choices["Oracle"])
    assert (app.canvas.isVisible(), boxes["mse"].isVisible()) == (False, False)
    app.click(boxes["guess"].button)
    assert boxes["mse"].isVisible()
    assert (app.canvas.isVisible(), boxes["guess"].choices["Generative"].isEnabled()) == (True, False)
    assert "Right" not in shown_text(app)

    app.press("F6")
    run_code(app, LEAST_SQUARES)
    app.settle()
    assert app.curve("mse_vs_n_t", "Your estimator").y == pytest.approx(
        app.curve("mse_vs_n_t", "Discriminative").y
    )
    decibels = app.curve("mse_vs_n_t", "Oracle (MMSE)").y[0]
    QTest.keyClicks(boxes["mse"].entry, f"{10 ** (decibels / 10):.4f}".replace(".", ","))
    app.press("Ctrl+PgDown")  # which keeps what was typed
    assert app.settle().session.entry.name == "gan"

    app.press("Ctrl+R")
    assert "2, in the step “Second”" in app.answer("Go to the first")
    QTest.keyClicks(app.settle().window.views.lesson.boxes["why"].essay, f"<b>{name}</b> says so")
    app.press("Ctrl+S")
    app.answer_file_dialog(folder / "in" / name)
    return settings


def test_a_step_is_answered_by_keyboard_alone(open_window, tmp_path):
    app = open_window().settle()
    (tmp_path / "long.md").write_text(LESSON.replace("You have", "Words.\n\n" * 60 + "You have"))
    open_file(app, tmp_path / "long.md")
    app.press("Ctrl+PgDown")
    sign_in(app, "Ada", "11")
    shown_text(app.settle())
    bar = app.window.views.lesson.findChild(QScrollArea).verticalScrollBar()
    app.wait(lambda: bar.maximum() > 500)
    for keys in ("F8", "Down", "Space", "Tab", "Space", "F8", "7", "Return", "F8"):
        app.press(keys)
    answers = app.window.workspace.lessons.attempt.answers
    assert {key: answer.text for key, answer in answers.items()} == {"guess": "Generative", "mse": "7"}
    before = bar.value()
    app.press("Up")
    assert bar.value() < before
    for keys in ("F8", "Esc", "Left"):  # out of the answer, and back to the run
        app.press(keys)
    assert app.settle().session.run.index == app.session.run.lab.steps - 1


@pytest.mark.parametrize(
    ("keys", "kind", "first"),
    [
        ("Ctrl+U", IdentityDialog, lambda dialog: dialog.name),
        ("Ctrl+Shift+U", IdentityDialog, lambda dialog: dialog.id),
        ("Ctrl+Shift+O", LessonChooser, lambda dialog: dialog.list),
        ("Ctrl+Shift+V", MarkingDialog, lambda dialog: dialog.files.buttons["Zip or file…"]),
    ],
)
def test_a_dialog_opens_ready_for_the_keyboard(app, keys, kind, first):
    app.press(keys)
    dialog = app.dialog(kind)
    assert dialog.focusWidget() is first(dialog)
    dialog.reject()


def test_no_approval_is_left_when_opened_work_starts_to_run(app, monkeypatch):
    RUNNER.approve(LEAST_SQUARES)
    seen, begin = [], Job.__init__
    monkeypatch.setattr(
        Job, "__init__", lambda *words: seen.append(RUNNER.may_run(LEAST_SQUARES)) or begin(*words)
    )
    app.window.workspace.load(app.window.workspace.snapshot(), None)
    assert set(seen) == {False}


WATCHED = """# Watch
## Guess
```experiment
lab = "gan"
iterations = 40
batch = 16
speed = "1000"
```
```question
ask = "Well?"
choices = ["Yes", "No"]
predict = true
```
## Another loss
```experiment
lab = "gan"
iterations = 40
batch = 16
loss = "hinge"
```
"""


def test_passing_a_covered_step_leaves_the_keys_with_the_run(app):
    app.window.workspace.lessons.open(lesson_of(WATCHED), 1)
    assert app.settle().window.focusWidget() is app.window.views.page
    app.press("Ctrl+PgDown")
    assert app.settle().canvas.hasFocus()


def test_a_covered_run_plays_again_when_it_is_shown_and_the_next_step_starts_clean(app):
    app.window.workspace.lessons.open(lesson_of(WATCHED), 1)
    assert app.settle().session.run.finished
    for keys in ("F8", "Space", "Tab", "Space"):
        app.press(keys)
    assert (app.canvas.covered, app.session.run.index, app.session.playback.playing) == (False, 0, True)
    assert app.settle().canvas.hasFocus()
    app.press("Ctrl+PgDown")
    assert (app.settle().session.settings.loss, app.session.comparison.branches) == ("hinge", [])


def test_a_whole_class(open_window, tmp_path):
    app, _ = open_window().settle(), (tmp_path / "in").mkdir()
    source = app.window.views.source
    app.press("F7")
    source.editor.replace_text(LESSON.replace("n_y = 3", "n_y = 0"))
    app.press("Ctrl+Return")
    assert "line 14: n_y must be" in app.settle().window.views.source.message.text()
    assert source.editor.textCursor().blockNumber() == 13
    source.editor.replace_text(LESSON)
    app.click(app.canvas.legend.chips["generative"])
    app.press("Ctrl+Shift+A")
    assert (
        app.settle().window.workspace.lessons.attempt.step,
        app.window.workspace.lessons.scene.panels.hidden,
    ) == (3, {"generative"})
    for button, name in (("Save…", "key"), ("For students…", "handout")):
        app.click(source.buttons[button])
        app.settle().answer_file_dialog(tmp_path / name)

    seeds = set()
    for name, number in (("Ada", "11"), ("Bo", "12")):
        app.press("Ctrl+N")
        app.session.playback.stop()  # new work starts the long default run
        assert (
            app.window.workspace.lessons.student,
            app.window.views.code.editor.text,
            source.editor.text,
        ) == (None, "", "")
        seeds.add(sit(app, tmp_path, name, number).seed)
    assert len(seeds) == 2
    table = app.session.run.lab.tables(app.session.run.state)

    again = open_window().settle()
    open_file(again, tmp_path / "in/Bo.estlab")
    window = again.window
    assert (window.views.lesson.boxes["why"].typed, window.workspace.code) == (
        "<b>Bo</b> says so",
        LEAST_SQUARES,
    )
    assert window.views.session.run.lab.tables(window.views.session.run.state) == table
    again.press("Ctrl+1")
    assert again.settle().curve("mse_vs_n_t", "Your estimator").y.size
    assert (multiprocessing.active_children(), window.workspace.unsaved) == ([], False)
    again.press("Ctrl+R")
    again.answer_file_dialog(tmp_path / "report")
    report = (tmp_path / "report.pdf").read_bytes()
    assert (report[:4], report.count(b"/Subtype /Image") >= 2) == (b"%PDF", True)

    def flatter(index, arrays):
        state = last_state(index["lessons"][0]["answers"]["mse"]["run"])
        arrays[state["errors"]["tally"]["mean"]["array"]][:, 1] *= 0.9

    tamper(tmp_path / "in/Ada.estlab", flatter)
    again.press("Ctrl+Shift+V")
    dialog = again.dialog(MarkingDialog)
    for button, path in (("Folder…", "in"), ("Answer key…", "key.md")):
        again.click(dialog.files.buttons[button])
        again.answer_file_dialog(tmp_path / path)
    again.click(dialog.files.start)
    rows = again.settle() and dialog.page.book.rows
    assert "not what its settings give" in dialog.page.card.findings.text()
    assert [
        (row.name, dialog.page.book.status(row), row.verdict.real, row.verdict.marks["mse"]) for row in rows
    ] == [
        ("Ada", "Problem", "no", 2),
        ("Bo", "", "partly", 2),
    ]
    again.wait(lambda: dialog.page.evidence.ready)
    dialog.page.go(1, 1)
    again.wait(lambda: dialog.page.evidence.ready)
    assert dialog.page.evidence.code.toPlainText() == LEAST_SQUARES
    assert "code that was not run" in dialog.page.card.findings.text()
    dialog.reject()


@pytest.fixture
def student(app):
    """At the lesson's first step, past its prediction."""
    app.window.workspace.lessons.open(lesson_of())
    app.press("Ctrl+PgDown")
    sign_in(app, "Ada", "11")
    app.click(app.window.views.lesson.boxes["guess"].choices["Generative"])
    app.click(app.window.views.lesson.boxes["guess"].button)
    return app.settle()


def test_no_route_leads_past_a_lock(student, tmp_path):
    app, settings = student, student.session.settings
    assert "Not quite: Oracle" in shown_text(app)
    assert (app.field("snr_db").isEnabled(), app.field("mismatch").isEnabled()) == (False, True)
    (tmp_path / "a.toml").write_text('lab = "linear"')
    for keys in ("Ctrl+Z", "Ctrl+D"):
        app.press(keys)
    app.choose(app.window.views.page.form.preset_box, "More pairs can hurt")
    app.window.views.page.form.drag("n_t", 33, None)
    open_file(app, tmp_path / "a.toml")
    assert app.session.settings == settings
    assert "locks" in app.window.statusBar().currentMessage()
    app.press("Ctrl+PgDown")
    assert not app.window.workspace.labs.sessions["linear"].locked


def test_an_answer_that_is_no_number_stays_to_be_mended(student):
    box = student.window.views.lesson.boxes["mse"]
    QTest.keyClicks(box.entry, "about 3")
    student.press("Ctrl+PgDown")
    assert (student.window.workspace.lessons.attempt.step, box.entry.text()) == (1, "about 3")
    assert "Type one number" in box.message.text()


def test_an_answer_brings_its_run_back(student):
    box = student.window.views.lesson.boxes["mse"]
    student.set("mismatch", "0.25")
    QTest.keyClicks(box.entry, "1\r")
    student.set("mismatch", "0.5").click(box.recall)
    assert (student.settle().session.settings.mismatch, student.session.run.finished) == (0.25, True)


def test_typing_is_kept_with_the_run_that_it_was_read_from(student):
    QTest.keyClicks(student.window.views.lesson.boxes["mse"].entry, "1")
    student.set("mismatch", "0.25")
    assert student.window.workspace.lessons.attempt.answers["mse"].evidence.run.lab.settings.mismatch == 1


def test_a_step_is_as_one_left_it_until_it_is_reset(student):
    student.press("Ctrl+PgDown")
    student.settle().session.playback.seek(40)
    student.settle().set("r1", "2").press("Ctrl+PgUp")
    student.settle().press("Ctrl+PgDown")
    assert (len(student.settle().session.comparison.branches), len(student.session.settings.edits)) == (1, 1)
    student.press("Ctrl+Home")
    assert student.settle().session.settings.edits == ()


def test_a_corrected_lesson_asks_again_where_its_locks_changed(student):
    student.window.workspace.lessons.open(lesson_of(LESSON.replace("trials = 60", "trials = 70")))
    box = student.settle().window.views.lesson.boxes["guess"]
    assert "answer again" in box.state.text()
    student.click(box.button)
    assert "kept" in box.state.text()


def test_the_editor_never_goes_back_to_an_older_preview(student, tmp_path):
    source = student.window.views.source
    student.press("F7")
    student.press("Ctrl+Return")
    source.editor.appendPlainText("Written later.")
    student.settle().click(source.buttons["Save…"])
    student.answer_file_dialog(tmp_path / "mine")
    student.click(source.buttons["Close"])
    student.press("Ctrl+Shift+K")
    student.settle().answer_file_dialog(tmp_path / "copy")
    assert "Written later." in source.editor.text
    assert "Written later." in (tmp_path / "copy.md").read_text()


def test_closing_asks_and_a_failed_save_keeps_the_window(student, tmp_path):
    window = student.window
    window.close()
    student.answer("Cancel")
    window.workspace.path = tmp_path / "gone" / "a.estlab"
    window.close()
    student.answer("Save")
    assert "cannot be written" in student.settle().dismiss_message()
    assert window.isVisible()
    (tmp_path / "gone").mkdir()
    window.close()
    student.answer("Save")
    student.wait(lambda: not window.isVisible())
    assert not list(tmp_path.glob("data/estlab/recovery/*"))


def test_a_damaged_file_changes_nothing(student, tmp_path):
    (tmp_path / "a.estlab").write_bytes(zlib.compress(b"a"))
    open_file(student, tmp_path / "a.estlab")
    assert "damaged" in student.dismiss_message()
    assert list(student.window.workspace.lessons.attempt.answers) == ["guess"]


def test_work_from_other_numerics_shows_what_was_stored_and_offers_a_rerun(app, tmp_path):
    open_file(app, Path(__file__).parents[1] / "engine/saved/format-2.estlab")
    for name in list(app.settle().window.workspace.labs.sessions):
        app.window.workspace.labs.show(name)
        app.settle().press("Right")
        assert app.settle().window.views.page.stored_notice.isVisible()
        assert (app.session.playback.error, "saved by version 0.3.0" in app.window.status.text()) == (
            None,
            True,
        )
        assert app.canvas.view is not None
    app.window.workspace.labs.show("bayes")
    stored = app.session.run
    app.click(app.window.views.page.stored_notice.rerun)
    assert not app.settle().window.views.page.stored_notice.isVisible()
    assert (app.session.run.index, app.session.comparison.pinned) == (20, stored)
    assert "from version 0.3.0" in app.canvas.view.legend[-1].label


KILLED = """
import os, sys, main
main.use_one_blas_thread()
from PySide6.QtCore import QSettings
from classroom import lesson_of
from estlab.engine.lessons.lesson import Student
from estlab.engine.labs import LABS
from estlab.gui.app import start_qt
from estlab.gui.preferences import Preferences
from estlab.gui.window import Window
app = start_qt()
window = Window(LABS, Preferences(QSettings("killed.ini", QSettings.Format.IniFormat)), None)
window.show()
window.workspace.lessons.sign_in(Student("Ada", "11"))
window.workspace.lessons.open(lesson_of(), 2)
window.views.lesson.boxes["why"].essay.setPlainText("half a thought")
window.views.code.editor.setPlainText("# mine")
window.views.work.autosave.tick()
window.views.work.autosave.wait()
os._exit(9)
"""


def test_after_a_kill_only_its_owner_gets_the_work_back(open_window, tmp_path):
    root = Path(__file__).parents[2]
    start = f"import sys; sys.path[:0] = {[str(root), str(root / 'tests/helpers')]!r}\n"
    assert (
        subprocess.run([sys.executable, "-c", start + KILLED], cwd=tmp_path, timeout=PATIENCE).returncode == 9
    )
    app = open_window().settle()
    for number in ("", "12"):
        app.click(app.window.notice.recover)
        sign_in(app, "", number)
        assert "No unsaved work" in app.dismiss_message()
    app.press("F6")
    sign_in(app, "Ada", "11")
    app.answer("Recover")
    window = app.settle().window
    assert (window.views.lesson.boxes["why"].typed, window.workspace.code, window.workspace.unsaved) == (
        "half a thought",
        "# mine",
        True,
    )
    assert not open_window().window.notice.isVisible()  # a window that is open has lost nothing


def test_code_errors_show_their_line_and_stop_ends_a_loop(app, tmp_path):
    pane = app.window.views.code
    app.press("F6")
    sign_in(app, "Ada", "11")
    assert "def fit" in pane.editor.text
    run_code(app, "def fit(x, y, told):\n    print('<b>', x.shape)\n    return 1 / 0\n")
    assert "line 3: ZeroDivisionError" in app.settle().window.views.code.message.text()
    assert (pane.editor.textCursor().blockNumber(), pane.output.toPlainText()) == (2, "<b> (15, 6)\n")
    run_code(app, f"def fit(x, y, told):\n    open({str(tmp_path / 'in')!r}, 'w')\n    while True: pass\n")
    app.wait(lambda: (tmp_path / "in").exists())
    app.click(pane.buttons["Stop"])
    app.wait(lambda: not multiprocessing.active_children())
    assert not app.session.playback.playing


def test_opening_an_experiment_does_not_run_its_code(app, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\n{LEAST_SQUARES}"
    (tmp_path / "a.toml").write_text(f'lab = "linear"\ntrials = 1\n{toml_line("code", code)}')
    open_file(app, tmp_path / "a.toml")
    app.press("Space")
    assert "never runs by itself" in app.settle().window.views.page.failure.text.text()
    app.press("F6")
    sign_in(app, "Ada", "11")
    assert (app.window.views.code.editor.text, (tmp_path / "ran").exists()) == (code, False)
    app.press("Ctrl+Return")
    assert (app.settle().session.run.finished, (tmp_path / "ran").exists()) == (True, True)


def test_the_pane_follows_the_lab_until_a_lesson_is_chosen(app):
    app.press("F1")
    assert "Fit the model" in shown_text(app)
    app.press("Ctrl+PgDown")
    app.press("Ctrl+4")
    assert "A game that teaches" in shown_text(app)
    app.press("Ctrl+PgDown")
    assert app.session.experiment == bundled_lesson("gan").steps[1].scene.experiment
