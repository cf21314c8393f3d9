"""The runs that the current one has branched off from."""

from estlab.engine.core.compare import MAX_BRANCHES
from estlab.engine.core.lab import Lab
from estlab.engine.core.run import Run


class Branches:
    def __init__(self) -> None:
        self.runs: list[Run] = []  # the newest first
        self._gesture: object = None

    def switch(self, run: Run, lab: Lab[object, object], parting: int, gesture: object) -> Run:
        """Keep `run`, and give the run of `lab`, which leaves it after `parting` steps.

        A branch that is taken again comes back as it was left. Only the first change of a drag keeps one.
        """
        old = next((each for each in self.runs if each.lab.settings.parting(lab.settings) is None), None)
        self.runs = [each for each in self.runs if each is not old]
        if run.furthest > parting and (gesture is None or gesture is not self._gesture):
            self.runs = [run.shelved(), *self.runs][:MAX_BRANCHES]
        self._gesture = gesture
        return (
            old.branch(lab, lab.steps)
            if old and gesture is None
            else run.branch(lab, min(parting, lab.steps))
        )
