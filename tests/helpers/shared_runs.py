"""Runs that several tests look at, played once. A lab is pure, so no test can change one for the next."""

from estlab.engine.core.run import Run
from estlab.engine.files.resources import presets
from estlab.engine.labs import LABS, Experiment
from estlab.engine.lessons.rehearsal import run_at, shares_steps


class SharedRuns:
    """Tests get it from the fixture `shared_runs`. One that patches the app or compares two runs must not."""

    def __init__(self):
        self._played = []
        self._first_steps = {}

    def first_step_of(self, preset):
        """Give the preset's run after one step. It knows no later state."""
        if preset not in self._first_steps:
            self._first_steps[preset] = Run.begin(presets()[preset].experiment().build()).seek(1)
        return self._first_steps[preset]

    def at(self, experiment, position=None, phase=0):
        """Give the run at a count of the status bar, or at its end."""
        alike = [run for run in self._played if shares_steps(run.lab.settings, experiment.settings)]
        furthest = max(alike, key=lambda run: run.furthest, default=None)
        run = run_at(experiment, position, phase, furthest)
        self._played.append(run)
        return run

    def finish(self, lab, **values):
        entry = LABS[lab]
        return self.at(Experiment(entry, entry.settings.of(values)))

    def preset(self, name, *assignments):
        return self.at(presets()[name].experiment(assignments))
