"""Which frames reach the window during a drag, and in a fast run."""

import math
from contextlib import closing

import pytest
from gated_lab import Gate, GatedLab

from estlab.engine.core.errors import Halted, InputError
from estlab.engine.core.lab import Pace
from estlab.engine.core.panel_state import PanelState
from estlab.engine.labs import LABS, Experiment
from estlab.engine.workspace import playback
from estlab.engine.workspace.session import Session

FOR_EVER = 1000  # seconds


@pytest.fixture
def gate():
    return Gate(allowed=0)


@pytest.fixture
def start(gate, monkeypatch):
    monkeypatch.setattr(playback, "_FIRST_FRAME_GRACE", math.inf)
    sessions = []

    def make():
        entry = gate.labs()["linear"]
        sessions.append(Session(Experiment(entry, entry.settings())))
        return sessions[-1]

    yield make
    for session in sessions:
        session.close()


def poll_until(session, condition):
    while not condition():
        assert session.busy
        session.playback.sleep()
        session.poll()


def test_a_drag_shows_each_first_frame_and_tells_the_form_once_for_it(start, gate):
    session = start()
    told, shown = [], []
    session.settings_changed.connect(lambda: told.append(session.settings.level))
    session.updated.connect(lambda: shown.append(session.playback.frame))
    for level in (2, 3, 4):
        session.change({"level": level}, gesture="a drag")
    assert (session.settings.level, told) == (4, [])

    gate.allowed = 10
    session.wait()
    assert told == [4]
    assert {frame.run.lab.settings.level for frame in shown if frame} == {1, 4}
    assert session.run.state == 40


def test_a_change_that_is_no_drag_is_told_at_once(start):
    session = start()
    told = []
    session.settings_changed.connect(lambda: told.append(session.settings.level))
    session.change({"level": 2})
    assert told == [2]


def test_stopping_in_a_drag_tells_the_last_change(start):
    session = start()
    told = []
    session.settings_changed.connect(lambda: told.append(session.settings.level))
    session.change({"level": 2}, gesture="a drag")
    session.playback.stop()
    assert told == [2]


@pytest.mark.parametrize("is_paused", [False, True])
def test_a_view_that_was_chosen_just_before_stop_still_comes(is_paused):
    entry = LABS["linear"]
    with closing(Session(Experiment(entry, entry.settings()))) as session:
        poll_until(session, lambda: session.playback.has_result)
        if is_paused:
            session.playback.pause()
            session.wait()
        session.sight.note(PanelState(tab="claims"))
        session.playback.stop()
        session.wait()
        assert session.playback.has_ended
        assert session.sight.panels.arrange(session.playback.frame.view).rows


def test_nothing_is_told_after_a_refusal_in_a_drag(start, gate):
    session = start()
    told = []
    session.settings_changed.connect(lambda: told.append(session.settings.level))
    session.change({"level": 9}, gesture="a drag")
    with pytest.raises(InputError):
        session.change({"level": 10}, gesture="a drag")
    assert told == [9]
    gate.allowed = 10
    session.wait()
    assert told == [9]


def test_a_branch_before_the_first_result_still_brings_one(start, gate):
    session = start()
    session.change({"rate": 2})
    session.playback.pause()
    session.undo()
    gate.allowed = 10
    session.wait()
    assert session.run.index == 1
    assert session.playback.frame.run is session.run


def test_a_run_that_halts_in_its_first_step_says_so(start, gate, monkeypatch):
    def halt(lab, state, draw):
        raise Halted("It diverged.")

    monkeypatch.setattr(GatedLab, "step", halt)
    gate.allowed = 10
    session = start()
    session.wait()
    assert (session.run.halted, session.playback.playing) == ("It diverged.", False)


@pytest.mark.parametrize("fails", [False, True])
def test_a_preview_tells_of_no_work_once_that_has_ended(start, gate, monkeypatch, fails):
    monkeypatch.setattr(playback, "_FIRST_FRAME_GRACE", 0)
    gate.previews = True
    session = start()
    poll_until(session, lambda: session.playback.frame)
    assert session.playback.frame.view.answers()
    if fails:
        gate.broken = 0
        gate.allowed = 1
        session.wait()
    else:
        session.playback.stop()
    assert (session.playback.frame.view.answers(), session.playback.dimmed) == ({}, True)


def test_a_dragged_run_rests_after_its_first_result_until_it_is_replaced(start, gate, monkeypatch):
    gate.allowed = 10
    session = start()
    session.wait()
    session.change({"level": 2}, gesture="a drag")
    monkeypatch.setattr(playback, "_DRAG_GAP", FOR_EVER)
    session.change({"level": 3}, gesture="a drag")
    poll_until(session, lambda: session.playback.frame.run.lab.settings.level == 3)
    for _ in range(20):
        session.playback.sleep()
        session.poll()
    assert (session.run.index, session.busy) == (1, True)

    session.playback.seek(10)
    session.wait()
    assert session.run.state == 30


def test_a_fast_run_is_shown_whole_at_its_start_and_its_end(start, gate, monkeypatch):
    monkeypatch.setattr(GatedLab, "pace", Pace(200))
    monkeypatch.setattr(playback, "_WHOLE_FRAME_GAP", FOR_EVER)
    session = start()
    whole, glimpses = [], []
    session.updated.connect(lambda: whole.append(session.run.index))
    session.playback.glimpsed.connect(lambda: glimpses.append(session.run.index))
    gate.allowed = 1
    poll_until(session, lambda: whole)
    gate.allowed = 9  # At most seven steps are due at once, so a frame comes before the gate.
    poll_until(session, lambda: glimpses)
    gate.allowed = 10
    session.wait()
    assert whole == [1, 10]
