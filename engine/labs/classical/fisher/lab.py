"""The scenario that shows why the bound is 1/(n·I)."""

import sys
from collections.abc import Container, Sequence

from estlab.engine.core.charts import EVERY_PANEL, Tab, View
from estlab.engine.labs.classical.common.lab import GroupLimits, MonteCarloLab
from estlab.engine.labs.classical.common.panels import bound_entries
from estlab.engine.labs.classical.common.settings import FEWEST_SAMPLES, CommonSettings
from estlab.engine.labs.classical.common.trials import TrialEstimates, TrialGroup
from estlab.engine.labs.classical.fisher.panels import likelihoods_panel, peaks_panel, shrinking_panel
from estlab.engine.labs.classical.fisher.study import Fisher

# Drawing the means is so quick, at any n, that each frame of a drag can have the whole run.
_OF_MEANS = GroupLimits(samples=sys.maxsize, trials=10_000, first_trials=10_000)
_OF_SAMPLES = GroupLimits(samples=300_000, trials=1000, first_trials=200)


class FisherLab(MonteCarloLab[Fisher]):
    question = "Why is the Cramér-Rao bound that number?"
    model = "X = θ + scale·Z"

    def __init__(self, settings: CommonSettings) -> None:
        study = Fisher(settings)
        if not settings.code:
            self.group_limits = _OF_MEANS if study.draws_means else _OF_SAMPLES
        super().__init__(settings, study)
        self.tabs = (Tab("information", "Information", (("log_likelihoods", "peaks", "shrinking"),)),)

    @property
    def sweep(self) -> Sequence[int]:
        """Give the fewest samples and n, so that the screen shows what more samples do."""
        return sorted({FEWEST_SAMPLES, self.settings.n})

    def view(
        self, state: tuple[TrialGroup, ...], phase: int = 0, wanted: Container[str] = EVERY_PANEL
    ) -> View:
        study = self.study
        trials = TrialEstimates(study, self.counts, state)
        panels = likelihoods_panel(study, trials), peaks_panel(study, trials), shrinking_panel(study, trials)
        return View((panels,), (*study.legend.values(), *bound_entries(study))).with_used_legend()
