"""The user's work, driven with no window."""

import weakref

import numpy as np
import pytest
from classroom import lesson_of

from engine.core.caches import large_cache
from engine.core.errors import InputError
from engine.core.panel_state import PanelState
from engine.labs import LABS
from engine.lessons.lesson import Student
from engine.parts.picture_sets import picture_set
from engine.workspace.work_reader import read_work
from engine.workspace.work_writer import save_work
from engine.workspace.workspace import Workspace


@pytest.fixture
def workspace():
    workspace = Workspace(LABS)
    workspace.labs.show("bayes")
    workspace.lessons.sign_in(Student("Ada", "1"))
    workspace.lessons.open(lesson_of(), 1)
    workspace.labs.current.wait()
    yield workspace
    workspace.labs.close()


def test_a_step_locks_and_covers_its_lab_until_the_prediction(workspace):
    session, (guess, _) = workspace.labs.current, workspace.lessons.attempt.lesson.steps[1].questions
    assert (session.entry.name, session.cover.step, workspace.unsaved) == ("linear", 1, False)
    with pytest.raises(InputError, match="locks snr_db"):
        session.change({"snr_db": 3})
    assert not workspace.lessons.answer(guess, "")
    assert workspace.lessons.answer(guess, "Oracle")
    assert (session.cover, workspace.unsaved) == (None, True)


def test_a_typed_answer_keeps_the_run_that_it_was_read_from(workspace):
    lessons, session = workspace.lessons, workspace.labs.current
    question, before = lessons.attempt.lesson.steps[1].questions[1], session.settings
    lessons.typing[question] = "about 3"
    lessons.move(1)
    assert (lessons.attempt.step, lessons.attempt.answers) == (1, {})
    lessons.typing[question] = "0,3"
    session.change({"mismatch": 0.5})
    assert lessons.attempt.answers["mse"].evidence.run.lab.settings == before != session.settings


def test_all_of_it_is_saved_and_loaded(workspace, tmp_path):
    workspace.code, workspace.draft.text = "# mine", "# A draft"
    workspace.labs.current.show_panels(panels := PanelState("n_t", True, frozenset({"oracle"})))
    save_work(workspace.snapshot(), path := tmp_path / "a.estlab")
    workspace.load(None)
    assert (workspace.code, workspace.lessons.student, workspace.unsaved) == ("", None, False)
    workspace.load(read_work(path), path)
    assert (workspace.code, workspace.draft.text, workspace.lessons.attempt.step) == (
        "# mine",
        "# A draft",
        1,
    )
    assert (list(workspace.labs.sessions), workspace.labs.current.panels) == (["bayes", "linear"], panels)
    assert (workspace.labs.current.run.finished, workspace.unsaved) == (True, False)


@pytest.mark.parametrize("leave", [lambda w: w.labs.show("bayes"), lambda w: w.load(None)])
def test_large_caches_last_until_their_lab_is_left(workspace, leave):
    load = large_cache(1)(lambda: np.zeros(3))
    kept = weakref.ref(load())
    workspace.labs.show("linear")
    assert kept() is load()
    leave(workspace)
    assert kept() is None


def test_two_labs_share_one_copy_of_a_set_of_pictures(workspace):
    held = picture_set("faces")
    workspace.labs.show("bayes")
    assert picture_set("faces") is held
