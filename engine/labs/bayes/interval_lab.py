"""The scenario of 95% intervals. A step is one gradient step of the network."""

from collections.abc import Container, Mapping

from estlab.engine.core.charts import EVERY_PANEL, Tab, View
from estlab.engine.core.lab import Lab, Pace, Table
from estlab.engine.labs.bayes.interval_panels import band_panel, draws_panel
from estlab.engine.labs.bayes.interval_scores import coverage_table, draws_table, natures_draws, scores_of
from estlab.engine.labs.bayes.intervals import IntervalState, interval_trainer_for
from estlab.engine.labs.bayes.legend import interval_legend
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.labs.bayes.teaching import ScaledPairs


class IntervalLab(Lab[IntervalState, ScaledPairs]):
    settings: BayesSettings
    question = "Does a 95% interval hold θ 95% of the time?"
    model = "x = θ + noise"
    tabs = (Tab("coverage", "Coverage", (("band", "draws"),)),)

    def __init__(self, settings: BayesSettings) -> None:
        self.settings = settings
        self.steps = settings.iterations
        self.pace = Pace.named(settings.speed)
        self.trainer = interval_trainer_for(settings.plain())

    def start(self) -> IntervalState:
        return self.trainer.start()

    def draw(self, index: int) -> ScaledPairs:
        return self.trainer.batch(index)

    def step(self, state: IntervalState, draw: ScaledPairs) -> IntervalState:
        return self.trainer.step(state, draw)

    def view(self, state: IntervalState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        band = band_panel(self.trainer, state, self.settings.prior_error)
        draws = draws_panel(scores_of(self.trainer, state, self.settings))
        return View(((band, draws),), interval_legend(self.settings)).with_used_legend()

    def tables(self, state: IntervalState) -> Mapping[str, Table]:
        scores = scores_of(self.trainer, state, self.settings)
        draws = natures_draws(self.trainer, self.settings.example)
        return {"coverage": coverage_table(scores), "draws": draws_table(scores, draws)}

    def summary(self, state: IntervalState) -> Table:
        return coverage_table(scores_of(self.trainer, state, self.settings))
