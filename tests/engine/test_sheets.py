"""The sheets are fair: nothing gives an answer away, and code earns its marks."""

import dataclasses
import re
from functools import cache
from pathlib import Path

import pytest
from classroom import LESSON, TEACHERS, keyed_lesson, lesson_of, work_of
from model_code import EXAMPLE, MODEL_CODE

from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import RUNNER
from estlab.engine.core.panel_state import ANSWER
from estlab.engine.course.examiner import Examiner
from estlab.engine.course.hand_ins import handed_in
from estlab.engine.course.keys import read_keys
from estlab.engine.course.marking import Marker, verify
from estlab.engine.labs import LABS, Experiment
from estlab.engine.lessons.lesson import Question, Student
from estlab.engine.lessons.library import SHEETS, bundled_lesson, for_students
from estlab.engine.lessons.rehearsal import played
from estlab.engine.workspace.work import Answer, LabWork, LessonAttempt, RunSnapshot, Work
from estlab.engine.workspace.work_writer import save_work, work_bytes
from estlab.engine.workspace.workspace import Workspace

ADA = Student("Ada", "12345")
SAVED = Path(__file__).with_name("saved")


@pytest.fixture(autouse=True)
def _forget_code():
    yield
    RUNNER.forget()


@pytest.fixture
def workspace():
    workspace = Workspace(LABS)
    workspace.load(None)
    yield workspace
    workspace.labs.close()


def changed(experiment, **changes):
    return Experiment(experiment.entry, experiment.settings.changed(changes))


# Nothing gives an answer away


@pytest.mark.parametrize("name", SHEETS)
def test_an_open_prediction_covers_its_step_and_all_later_ones(workspace, name):
    sheet, lessons = bundled_lesson(name), workspace.lessons
    lessons.open(sheet)
    assert (workspace.labs.current.cover.step, lessons.needs_settings) == (None, False)
    lessons.sign_in(ADA)
    for step, prediction in (pair for pair in sheet.questions() if pair[1].predict):
        later = min(step + 1, len(sheet.steps) - 1)
        lessons.go(later)
        assert workspace.labs.current.cover.step == step
        if later > step:
            assert (lessons.parts_in_sight, lessons.skipped_step) == (0, step)
        lessons.go(step)
        assert sheet.steps[step].parts[lessons.parts_in_sight - 1] is prediction
        lessons.answer(prediction, (*prediction.choices, "1")[0])
    assert all(session.cover is None for session in workspace.labs.sessions.values())


def test_a_covered_lab_stays_covered_when_the_student_turns_back(workspace):
    lessons = workspace.lessons
    lessons.sign_in(ADA)
    lessons.open(for_students(lesson_of()), 1)
    lessons.go(0)
    lessons.look_at_lab()
    assert workspace.labs.sessions["linear"].cover.step == 1
    lessons.open(bundled_lesson("gan"))
    assert workspace.labs.sessions["linear"].cover is None


# For each prediction with choices: does a scene, with these settings, show its answer?
SHOWS_THE_CHOICE = {
    "winner": lambda scene, s: {"generative", "discriminative"} <= set(s.estimators),
    "mended": lambda scene, s: "generative_mismatched" in s.estimators,
    "less-noise": lambda scene, s: s.nonlinearity == "tanh" or "nonlinearity" not in scene.locked,
    "jumps": lambda scene, s: len(s.prior_means) > 1,
    "survivor": lambda scene, s: s.outlier_share > 0 or "outlier" not in scene.locked,
    "cleaner": lambda scene, s: "generative" in s.estimators and max(s.snr_shift_sweep, default=0) > 0,
    "few": lambda scene, s: s.method != "fresh",
    "copies": lambda scene, s: s.finite_data,
    "draw": lambda scene, s: "mixture" in s.priors,
}


@pytest.mark.parametrize("name", SHEETS)
def test_no_earlier_experiment_shows_the_right_choice(name):
    sheet = keyed_lesson(name)
    for step, question in (pair for pair in sheet.questions() if pair[1].choices):
        own = sheet.steps[step].scene
        earlier = {each.scene for each in sheet.steps[:step]} - {None, own}
        same_lab = [scene for scene in earlier if scene.experiment.entry is own.experiment.entry]
        shows = SHOWS_THE_CHOICE[question.id]
        assert question.predict
        assert shows(own, own.experiment.settings)
        assert [scene.line for scene in same_lab if shows(scene, scene.experiment.settings)] == []


@cache
def short_run(scene, student):
    """A lab words a short run as it words a long one."""
    experiment = scene.experiment_for(student)
    most = {"trials": 30, "iterations": 10, "count": 4}
    settings = experiment.settings
    changes = {
        key: min(value, getattr(settings, key)) for key, value in most.items() if hasattr(settings, key)
    }
    return played(scene, changed(experiment, **changes))


def texts_in(thing, place):
    """Yield each text in a part of a view, after the place where it stands."""
    if isinstance(thing, str):
        yield place, thing
    elif isinstance(thing, tuple | list):
        for number, part in enumerate(thing):
            yield from texts_in(part, f"{place}.{getattr(part, 'key', number)}")
    elif dataclasses.is_dataclass(thing):
        for field in dataclasses.fields(thing):
            yield from texts_in(getattr(thing, field.name), f"{place}.{field.name}")


@cache
def printed_numbers(name, number, student):
    """Give the numbers in a step's text and in all its views, by the place where they stand."""
    step = keyed_lesson(name).steps[number]
    words = [part if isinstance(part, str) else part.ask for part in step.parts]
    texts = [*texts_in(short_run(step.scene, student).view(), "view"), *texts_in(words, "text")]
    return {place: list(map(float, re.findall(r"\d+(?:\.\d+)?", text))) for place, text in texts}


def places_that_tell(name, number, asked_in, question, student):
    """Give the places in step `number` that print the right answer to the question."""
    right = abs(question.expected(short_run(keyed_lesson(name).steps[asked_in].scene, student)))
    allowed = question.tolerance * right if question.relative else question.tolerance
    printed = printed_numbers(name, number, student)
    return {place for place in printed if any(abs(value - right) <= allowed for value in printed[place])}


def given_away(name, number, shows_sentences=False):
    """Give the open questions whose answer the step prints.

    A number can fit by chance, but hardly in one place for three students with different settings.
    """
    sheet = keyed_lesson(name)
    hides_sentences = ANSWER in sheet.steps[number].scene.panels.hidden and not shows_sentences
    found = []
    for asked_in, question in sheet.questions():
        is_made = question.predict and asked_in <= number
        if question.kind != "number" or is_made or question.requires:
            continue
        places = places_that_tell(name, number, asked_in, question, ADA)
        if hides_sentences:
            places = {place for place in places if not place.endswith(".answer")}
        for student in (Student("", "2"), Student("", "3")):
            if places:
                places &= places_that_tell(name, number, asked_in, question, student)
        if places:
            found.append(question.id)
    return found


@pytest.mark.parametrize("name", SHEETS)
def test_no_step_prints_the_number_that_an_open_question_asks_for(name):
    for number in range(1, len(keyed_lesson(name).steps)):
        assert given_away(name, number) == [], f"step {number}"


def test_the_search_for_numbers_would_find_them_in_the_hidden_sentences():
    assert "bent-gap" in given_away("sheet-1", 8, shows_sentences=True)


def test_the_sentences_are_hidden_wherever_they_could_answer_a_written_question():
    """The steps with a GAN are left out. Their sentences count the modes, which the student needs to know."""
    scenes = {step.scene for name in SHEETS for step in keyed_lesson(name).steps if step.scene}
    assert {scene.experiment.entry.name for scene in scenes if ANSWER not in scene.panels.hidden} == {"gan"}


# Typed numbers


@pytest.mark.parametrize(
    ("ask", "typed", "number"),
    [
        ("By how many dB?", "2.7 dB", 2.7),
        ("By how many dB?", "−2,7db ", -2.7),
        ("By how many dB?", "2.7", 2.7),
        ("Give it in dB.", "2e-1 DB", 0.2),
        ("With how many pairs, in dB?", "343 pairs", 343),
        ("Give it in percent.", "87 %", 87),
        ("Give it in %.", "87 percent", 87),
        ("What is the ratio?", "2.7 dB", None),
        ("Give a plain number, and not in dB.", "2.7 dB", None),
        ("What share?", "87%", None),
        ("By how many dB?", "dB", None),
        ("By how many dB?", "2 or 3 dB", None),
    ],
)
def test_a_number_may_have_the_unit_that_its_question_names(ask, typed, number):
    question = Question(1, "q", "number", ask, answer=number)
    if number is None:
        assert "Type one number" in question.objection(typed)
    else:
        assert (question.objection(typed), question.is_right(typed, None)) == ("", True)


# Code earns its marks


def run_with(scene, student, code):
    """The run has only the points that the goals name, since each call of the code takes time."""
    RUNNER.approve(code)
    experiment = scene.experiment_for(student)
    fewer = {"trials": 10, "n_t_sweep": []} if experiment.entry.name == "linear" else {"n_sweep": []}
    return played(scene, changed(experiment, code=code, **fewer))


@pytest.mark.parametrize("name", SHEETS)
def test_only_new_code_reaches_a_goal(name):
    """The code that a student has on arriving is the example, or their answer to the question before."""
    sheet = keyed_lesson(name)
    code_before = None
    for step, question in (pair for pair in sheet.questions() if "'own'" in str(pair[1].answer)):
        scene = sheet.steps[step].scene
        example = scene.experiment.settings.code_template() or EXAMPLE
        for code in (example, code_before, MODEL_CODE[question.id]):
            if code is not None:
                run = run_with(scene, ADA, code)
                is_right = question.is_right(f"{question.expected(run):.4g}", run)
                assert is_right == (code == MODEL_CODE[question.id]), question.id
        code_before = MODEL_CODE[question.id]


@pytest.mark.parametrize(
    ("code", "mark"), [(EXAMPLE, 0), (MODEL_CODE["ridge"], 1)], ids=["example", "better"]
)
def test_the_student_and_the_marker_are_told_of_a_missed_goal(workspace, tmp_path, code, mark):
    sheet = keyed_lesson("sheet-1")
    step, question = next(pair for pair in sheet.questions() if pair[1].id == "ridge")
    run = run_with(sheet.steps[step].scene, ADA, code)
    evidence = RunSnapshot.moment(LABS["linear"], run)
    answers = {"ridge": Answer(f"{question.expected(run):.2f} dB", evidence)}
    attempt = LessonAttempt(bundled_lesson("sheet-1"), step, answers)
    work = Work(ADA, {"linear": LabWork(evidence)}, "linear", (attempt,))
    save_work(work, tmp_path / "a.estlab")
    (verdict,) = verify(tmp_path / "a.estlab", sheet, run_code=False)
    assert (verdict.marks["ridge"], "does not reach" in str(verdict.notes)) == (mark, not mark)

    workspace.load(work, None)
    feedback = workspace.lessons.feedback(attempt.lesson.steps[step].questions[0])
    assert ("does not reach" in feedback) == (not mark)


@pytest.mark.parametrize(
    ("old", "cause"), [('ask = "Why?"', "needs a numeric question"), ("marks = 2", "may hold only")]
)
def test_a_goal_that_cannot_be_judged_is_refused(old, cause):
    with pytest.raises(InputError, match=cause):
        lesson_of(LESSON.replace(old, f"{old}\nrequires = ['n_t.real']"))


# Earlier releases


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return read_keys(TEACHERS["write_teachers_file"](tmp_path_factory.mktemp("keys")))


@pytest.mark.parametrize(("name", "marks"), [("sheet-1", 4), ("sheet-2", 3)])
def test_a_hand_in_from_version_0_4_keeps_its_marks(keys, name, marks):
    """Version 0.4.0 saved these files, and gave them these marks. One number in sheet 1 is wrong."""
    marker = Marker(keys, run_code=False)
    (verdict,) = marker.verify(handed_in(SAVED / f"{name}-0.4.estlab"))
    assert (sum(filter(None, verdict.marks.values())), verdict.problems) == (marks, [])
    assert verdict.sheet.text == TEACHERS["keyed_sheet"](f"{name}-of-version-0.4").text
    assert "differs" not in str(verdict.notes)


def test_the_teachers_file_offers_the_current_sheets_first(keys):
    assert [key.title for key in keys[: len(SHEETS)]] == [bundled_lesson(name).title for name in SHEETS]


def test_work_on_a_lesson_that_no_key_has_says_which_it_holds(keys):
    (verdict,) = Examiner({key.title: key for key in keys}, run_code=False).examine(work_bytes(work_of()))
    assert verdict.problems[0].endswith("any of your answer keys. It has answers to Small.")


def test_each_key_in_the_teachers_file_has_a_title_of_its_own(keys):
    """A hand-in finds its key by the title."""
    titles = [lesson.title for lesson in keys]
    assert len(set(titles)) == len(titles) > len(SHEETS)
