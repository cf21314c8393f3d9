"""The user's work, driven with no window."""

import weakref
from itertools import product

import numpy as np
import pytest
from classroom import lesson_of

from estlab.engine.core.caches import large_cache
from estlab.engine.core.compare import shown_like
from estlab.engine.core.errors import InputError
from estlab.engine.core.panel_state import PanelState
from estlab.engine.files.data_files import with_files
from estlab.engine.files.resources import presets
from estlab.engine.lab_common.picture_sets import picture_set
from estlab.engine.labs import LABS
from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace.work_reader import read_work
from estlab.engine.workspace.work_writer import save_work
from estlab.engine.workspace.workspace import Workspace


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
    workspace.labs.current.sight.show(panels := PanelState("n_t", True, frozenset({"oracle"})))
    save_work(workspace.snapshot(), path := tmp_path / "a.estlab")
    workspace.load(None)
    assert (workspace.code, workspace.lessons.student, workspace.unsaved) == ("", None, False)
    workspace.load(read_work(path), path)
    assert (workspace.code, workspace.draft.text, workspace.lessons.attempt.step) == (
        "# mine",
        "# A draft",
        1,
    )
    assert (list(workspace.labs.sessions), workspace.labs.current.sight.panels) == (
        ["bayes", "linear"],
        panels,
    )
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


def test_a_pinned_run_stays_the_same_run_however_the_current_one_is_shown(workspace):
    experiments = [preset.experiment() for preset in presets().values()]
    for pinned, current in product(experiments, repeat=2):
        if pinned.entry is current.entry:
            assert not shown_like(pinned.settings, current.settings).changes_from(pinned.settings)

    workspace.labs.show("bayes")
    session = workspace.labs.current
    session.change({"iterations": 3})
    session.wait()
    session.pin(True)
    session.change({"observations": (-3, 4)})
    session.wait()
    assert (session.playback.error, session.settings.n, session.comparison.pinned.lab.settings.n) == (
        None,
        2,
        1,
    )


@pytest.mark.parametrize(
    ("lab", "waiting", "key"),
    [
        ("linear", {"matrix": "file"}, "matrix_file"),
        ("gan", {"data": "file"}, "points_file"),
        ("classical", {"x_file": "x.csv"}, "z_file"),
    ],
)
def test_nothing_stands_in_for_a_file_that_is_still_to_be_chosen(workspace, tmp_path, lab, waiting, key):
    for name in "xz":
        np.savetxt(tmp_path / f"{name}.csv", np.random.default_rng(ord(name)).normal(size=20))
    workspace.load(None, None)
    workspace.labs.show(lab)
    session, settings = workspace.labs.current, LABS[lab].settings
    session.change({length: 2 for length in ("trials", "iterations") if length in settings.declared()})
    session.wait()
    session.change(with_files(settings, waiting, tmp_path))
    session.wait()
    assert (session.playback.error.key, session.playback.dimmed) == (key, True)
    with pytest.raises(InputError, match=key):
        session.run.seek(1)
    save_work(workspace.snapshot(), tmp_path / "waiting.estlab")
    assert read_work(tmp_path / "waiting.estlab").labs[lab].current.run.lab.settings == session.settings

    chosen = with_files(settings, {key: "z.csv"}, tmp_path)
    session.change(session.settings.with_table(chosen))
    session.wait()
    assert (session.playback.error, session.playback.dimmed, session.run.finished) == (None, False, True)
