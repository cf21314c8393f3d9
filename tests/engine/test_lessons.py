import re
from dataclasses import replace
from pathlib import Path

import pytest
from classroom import LESSON, keyed_lesson, lesson_of
from hypothesis import given
from hypothesis import strategies as st
from picture_files import face
from support import finish

from estlab.engine import cli
from estlab.engine.core.errors import InputError
from estlab.engine.core.panel_state import PanelState, Zoom
from estlab.engine.core.run import Run
from estlab.engine.files.resources import presets, resource_text
from estlab.engine.labs import LABS, Experiment
from estlab.engine.lessons.capture import captured_step
from estlab.engine.lessons.formulas import evaluate
from estlab.engine.lessons.lesson import Student
from estlab.engine.lessons.library import BUNDLED, SHEETS, bundled_lesson, for_students, read_lesson
from estlab.engine.lessons.rehearsal import rehearse
from estlab.engine.lessons.student_copy import student_text
from estlab.engine.lessons.typeset import typeset


def briefly(experiment):
    if getattr(experiment.settings, "trials", 0) <= 400:
        return experiment
    return replace(experiment, settings=experiment.settings.changed({"trials": 400}))


@pytest.fixture
def play(shared_runs):
    return lambda scene, experiment, earlier: shared_runs.at(briefly(experiment), scene.position, scene.phase)


@pytest.mark.parametrize("name", BUNDLED)
def test_every_step_runs_and_its_claims_hold(play, name):
    report = list(rehearse(keyed_lesson(name), Student("", "12345"), play))
    assert [line for sound, line in report if not sound] == []
    scenes = {step.scene for step in keyed_lesson(name).steps if step.scene}
    assert all(scene.claims or scene.position == 0 for scene in scenes)  # nothing has happened by position 0


@pytest.mark.parametrize("name", BUNDLED)
def test_every_equation_is_typeset(name):
    lesson = keyed_lesson(name)
    texts = [part for step in lesson.steps for part in step.parts if isinstance(part, str)]
    texts += [text for _, question in lesson.questions() for text in (question.ask, question.solution)]
    assert not [text for text in texts if re.search(r"[$\\]", typeset(text, lesson.files).html)]


@pytest.mark.parametrize("name", SHEETS)
def test_a_sheet_has_solutions_and_ships_without_them(name):
    assert all(q.answer is not None or q.solution for _, q in keyed_lesson(name).questions())
    assert not any(q.answer is not None or q.solution for _, q in bundled_lesson(name).questions())
    assert resource_text("lessons", f"{name}.md") == student_text(keyed_lesson(name)), (
        "run packaging/teachers.py"
    )


@pytest.mark.parametrize("name", SHEETS)
def test_a_neighbours_answer_is_seldom_right(name):
    """An answer that is read from a run would take many runs to compare, so its step must only vary."""
    lesson = keyed_lesson(name)
    assert sum(q.marks for _, q in lesson.questions() if q.choices) <= 1.5
    for number, question in (pair for pair in lesson.questions() if pair[1].kind == "number"):
        scene = lesson.steps[number].scene
        assert set(scene.vary) > {"seed"}
        if not question.reads_results:
            runs = [Run.begin(scene.experiment_for(Student("", str(n))).build()) for n in range(30)]
            keys = [f"{question.expected(run):.6g}" for run in runs]
            copied = [question.is_right(key, run) for key, run in zip(keys[1:], runs, strict=False)]
            assert sum(copied) <= 8, question.id


def test_the_cure_for_collapse_that_the_sheet_gives_works():
    (scene,) = (step.scene for step in bundled_lesson("sheet-2").steps if step.title == "Collapse")
    runs = (
        finish("gan", **dict(scene.experiment.settings) | {"r1": 0.05, "g_rate": 0.005, "seed": n})
        for n in range(3)
    )
    assert sorted(evaluate("value('modes')", run) for run in runs)[1] >= 5


def test_the_docs_map_the_sources_to_steps_that_exist():
    page = (Path(__file__).parents[2] / "docs/course.md").read_text(encoding="utf-8")
    named = re.findall(r"`([\w-]+)`: “(.*?)”", page)
    assert len(named) > 25
    assert [
        pair for pair in named if pair[1] not in [step.title for step in bundled_lesson(pair[0]).steps]
    ] == []


def test_the_new_lesson_template_is_sound(play):
    assert all(
        sound for sound, _ in rehearse(lesson_of(resource_text("lessons", "new-lesson.txt")), None, play)
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("n_x = 4", "n_x = 0", "n_x must be"),
        ("n_y = 3", "ny = 3", "Did you mean n_y"),
        ("trials = 60", "trials = 6 0", "not valid TOML"),
        ("trials = 60", "panel = 'a'", r"under a line \[step\]"),
        ("n_t = [20, 30, 50]", "n_t = [20, 1]", "n_t must be"),
        ('free = ["mismatch"]', 'free = ["mis"]', "not a setting"),
        ('free = ["mismatch"]', "position = 61", "past the run's end"),
        ('free = ["mismatch"]', 'rows = [["a"], ["a"]]', "only once"),
        ('free = ["mismatch"]', 'rows = ["a"]', "rows of panels"),
        ('free = ["mismatch"]', "zoom.a = [2, 1, 0, 1]", "lower end first"),
        ("claims = [\"value('mse', 'oracle') > 0\"]", "claims = ['n_t.real']", "may hold only"),
        ("{{n_t}}", "{{nt}}", "not a setting"),
        ("$n_t$", r"$\fracc{1}{2}$", "not a command"),
        ("$n_t$", "$x^{2$", "braces"),
        ("$n_t$", "[a](try:linear-nope)", "no preset"),
        ("$n_t$", "![a](gone.png)", "save the lesson first"),
        ("answer = 1", "answer = 3", "from 1 to 2"),
        ('id = "mse"', 'id = "guess"', "already has the id"),
        ("marks = 2", "mark = 2", "Did you mean marks"),
        ('tolerance = "2%"', 'tolerance = "some"', "tolerance must be"),
        ("answer = \"value('mse', 'oracle')\"", 'answer = "__import__(1)"', "unknown function __import__"),
        ("```lesson", "```leson", "Did you mean lesson"),
        ("You have", "    answer = 42\nYou have", "outside a block"),
        ("## Second", "##Second", "needs a space"),
        ("<!-- secret note -->", "<!-- secret note", "not closed"),
        ('ask = "Why?"', r'ask = "$\theta$"', "single quotes"),
        ('id = "why"', "tolerance = 1", "needs a numeric answer"),
        ("# Small", "Small", "starts with its title"),
    ],
)
def test_a_mistake_is_reported_with_its_line(old, new, cause):
    line = LESSON[: LESSON.index(old)].count("\n") + 1
    with pytest.raises(InputError, match=f"lesson.md, line {line}: .*{cause}"):
        lesson_of(LESSON.replace(old, new, 1))


@given(st.integers(0, len(LESSON)), st.integers(0, 12), st.text('`[]"=$#{}\n\\1a-', max_size=4))
def test_any_slip_is_read_or_refused_with_a_line(at, cut, typed):
    try:
        lesson = lesson_of(LESSON[:at] + typed + LESSON[at + cut :])
    except InputError as error:
        lesson = error
    assert lesson.line if isinstance(lesson, InputError) else for_students(lesson).title == lesson.title


@pytest.mark.parametrize("text", ["", " \n\n", "<!-- only a comment -->", "[a]: b", "```"])
def test_a_lesson_with_nothing_in_it_is_told_to_start_with_a_title(text):
    with pytest.raises(InputError, match="line 1: a lesson starts with its title"):
        lesson_of(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_lesson_as_windows_saves_it(tmp_path, encoding):
    text = LESSON.replace("Small", "Übung für Anfänger")
    (tmp_path / "a.md").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert student_text(read_lesson(tmp_path / "a.md")) == student_text(lesson_of(text))


def test_the_copy_for_students_has_no_key_and_takes_its_figures_along(tmp_path, capsys):
    face(0).save(tmp_path / "a b.png")
    (tmp_path / "mine.md").write_text(LESSON + "\n![face](a%20b.png)\n")
    (tmp_path / "out").mkdir()
    assert (
        cli.main(["lesson", str(tmp_path / "mine.md"), "--for-students", str(tmp_path / "out/a.md")], None)
        == 0
    )
    assert not re.search("secret|answer|tolerance|claims|value", (tmp_path / "out/a.md").read_text())
    copy = read_lesson(tmp_path / "out/a.md")
    assert [(q.id, q.kind) for _, q in copy.questions()] == [
        ("guess", "choice"),
        ("mse", "number"),
        ("why", "text"),
    ]
    assert copy.steps[1].scene.locked == lesson_of().steps[1].scene.locked
    assert (
        cli.main(["lesson", str(tmp_path / "mine.md"), "--for-students", str(tmp_path / "mine.md")], None)
        == 2
    )
    assert "would replace your own" in capsys.readouterr().err


def test_the_copy_for_students_replaces_only_an_earlier_copy(tmp_path, capsys):
    def copy_to(name):
        return cli.main(["lesson", str(tmp_path / "mine.md"), "--for-students", str(tmp_path / name)], None)

    others = {"last-year.md": LESSON, "notes.md": "# Notes\n\nMine.\n", "marks.csv": "1,2"}
    for name, text in {"mine.md": LESSON, **others}.items():
        (tmp_path / name).write_text(text)
    assert [copy_to(name) for name in (*others, "new.pdf", "copy.md")] == [2, 2, 2, 2, 0]
    assert {name: (tmp_path / name).read_text() for name in others} == others
    (tmp_path / "mine.md").write_text(LESSON + "\nMore. ![](a.png)\n")
    (tmp_path / "out").mkdir()
    face(0).save(tmp_path / "a.png")
    face(1).save(tmp_path / "out/a.png")
    assert copy_to("copy.md") == 0
    assert "More." in (tmp_path / "copy.md").read_text()
    assert "another picture" not in capsys.readouterr().out
    assert copy_to("out/copy.md") == 0
    assert "another picture" in capsys.readouterr().out


def test_a_lesson_reads_nothing_outside_its_folder(tmp_path):
    face(0).save(tmp_path / "private.png")
    (tmp_path / "course").mkdir()
    for name in ("../private.png", str(tmp_path / "private.png"), "http://example.invalid/a.png"):
        for text in (f"![]({name})", f'```experiment\nlab = "restore"\npicture = "{name}"\n```'):
            with pytest.raises(InputError, match="own folder"):
                lesson_of(f"# A\n\n{text}\n", tmp_path / "course")


def test_an_id_picks_the_settings_however_it_is_typed():
    scene = lesson_of().steps[1].scene
    chosen = [scene.experiment_for(Student("", str(number))).settings for number in range(60)]
    assert len({settings.seed for settings in chosen}) == 60
    assert {settings.n_t for settings in chosen} == {20, 30, 50}
    assert scene.experiment_for(Student("A", " ab 12")) == scene.experiment_for(Student("B", "AB12"))
    # Handed-in files depend on this mapping, so it must never change.
    assert (chosen[1].seed, chosen[1].n_t) == (2656290048, 50)


def test_answers_are_judged_by_their_tolerance():
    run, (_, (_, question), _) = finish(trials=5), lesson_of().questions()
    exact = evaluate("value('mse', 'oracle')", run)
    assert exact == run.lab.summary(run.state).rows[0][1]
    verdicts = [
        question.is_right(f"{exact * share:.5f}".replace(".", ","), run)
        for share in (0.97, 0.99, 1.019, 1.03)
    ]
    assert verdicts == [False, True, True, False]
    for formula in (
        "10^10^10",
        "1 / 0",
        "'a' * 10^9",
        "value('mse', 'nobody')",
        "table('mse', 'mse', 'oracle')",
    ):
        with pytest.raises(InputError, match="has no value"):
            evaluate(formula, run)


@pytest.mark.parametrize("preset", presets())
def test_a_captured_view_gives_the_experiment_back(preset):
    experiment = presets()[preset].experiment()
    shown = PanelState("samples", True, frozenset({"oracle"}), "details")
    scene = lesson_of("# A\n" + captured_step(experiment, None, shown)).steps[1].scene
    assert (scene.experiment, scene.panels) == (experiment, shown)


@pytest.mark.parametrize(("mine", "theirs"), [({}, {"r1": 2}), ({"r1": 2}, {}), ({"r1": 2}, {"r1": 3})])
def test_a_captured_view_gives_its_rows_zoom_and_pinned_branch_back(mine, theirs):
    entry = LABS["gan"]
    base = entry.settings.of({"iterations": 20, "batch": 16})
    experiment, other = (Experiment(entry, base.edited(5, each) if each else base) for each in (mine, theirs))
    shown = PanelState(rows=(("a", "b"), ("c",)), zooms=(Zoom("a", (0.5, 2), (-1, 1e-3)),))
    pinned = Run.begin(other.build()).seek(10)
    lesson = lesson_of("# A\n" + captured_step(experiment, None, shown, pinned))
    for scene in (lesson.steps[1].scene, for_students(lesson).steps[1].scene):
        assert (scene.experiment, scene.panels) == (experiment, shown)
        assert (scene.pinned.experiment, scene.pinned.position) == (other, 10)


def test_comments_are_the_speakers_notes_unless_they_put_a_step_out_of_use():
    text = "# A\n<!-- Welcome. -->\n## B {.slide}\n<!-- One.\n  Two. -->\n<!--\n## Old\n-->\n<!-- Three. -->"
    lesson = lesson_of(text)
    assert [(s.title, s.notes) for s in lesson.steps] == [("A", "Welcome."), ("B", "One.\nTwo.\n\nThree.")]
    assert [step.notes for step in for_students(lesson).steps] == ["", ""]


def test_rehearsal_names_a_false_claim_and_an_unknown_panel(tmp_path, capsys):
    (tmp_path / "a.md").write_text(LESSON.replace("> 0", "< 0").replace("[step]", '[step]\npanel = "mse"'))
    assert cli.main(["lesson", str(tmp_path / "a.md"), "--student", "7"], None) == 1
    printed = capsys.readouterr().out
    assert all(
        part in printed
        for part in ("line 11: this does not hold", "The panels are mse_vs_n_t", "guess: Oracle")
    )
