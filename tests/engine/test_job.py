"""How a run that goes flat out shares its time between steps and frames."""

from itertools import count
from types import SimpleNamespace

import pytest
from gated_lab import Gate, GatedLab, GatedSettings

from estlab.engine.core import run as run_module
from estlab.engine.core.run import Position, Run
from estlab.engine.labs import LABS, Experiment
from estlab.engine.workspace import job as job_module

STEPS = 200
STEP_SECONDS = 0.02


@pytest.mark.parametrize(("frame_seconds", "frames"), [(0.01, STEPS), (0.2, 10)])
def test_only_costly_frames_are_spaced_out(monkeypatch, frame_seconds, frames):
    """The clock is simulated. The 4 s of steps leave room for two frames at first, and then two a second."""
    clock = SimpleNamespace(now=0.0)
    shown = []
    entry = LABS["gan"]
    lab = Experiment(entry, entry.settings.of({"iterations": STEPS})).build()
    real_step = type(lab).step

    def step(*arguments):
        clock.now += STEP_SECONDS
        return real_step(*arguments)

    def publish(job, run, seconds_left=None):
        clock.now += frame_seconds
        shown.append(run.index)

    monkeypatch.setattr(type(lab), "step", step)
    monkeypatch.setattr(job_module.Job, "_publish", publish)
    monkeypatch.setattr(job_module, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    monkeypatch.setattr(run_module, "time", SimpleNamespace(perf_counter=count().__next__))
    job = job_module.Job(Run.begin(lab), Position(STEPS), None, (), (), redraw=False)
    job.join()
    assert job.error is None
    assert len(shown) == frames
    assert shown[-1] == STEPS


def test_a_slow_first_step_after_a_checkpoint_gives_no_time_left(monkeypatch):
    gate = Gate(allowed=4)
    rewound = Run.begin(GatedLab(GatedSettings(), gate)).seek(4).nearest(1)
    published = []

    def publish(job, run, seconds_left=None):
        published.append((run.index, seconds_left))
        gate.allowed = 10

    monkeypatch.setattr(job_module.Job, "_publish", publish)
    monkeypatch.setattr(job_module, "time", SimpleNamespace(perf_counter=count().__next__))
    job = job_module.Job(rewound, Position(10), None, (), (), redraw=False)
    job.join()
    assert job.error is None
    assert published[0] == (4, None)
    assert published[-1] == (10, None)
