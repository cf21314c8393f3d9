"""The Bayesian lab's two scenarios. A step is one gradient step of each network."""

from collections.abc import Container, Mapping

from estlab.engine.core.charts import EVERY_PANEL, Tab, View
from estlab.engine.core.lab import Lab, Pace, Table
from estlab.engine.labs.bayes.problems import Scalar
from estlab.engine.labs.bayes.radar_panels import radar_panels, track_table
from estlab.engine.labs.bayes.risk_panels import LEGEND, own_legend, risk_panels, risk_tables, training_table
from estlab.engine.labs.bayes.scalar_panels import scalar_panels, scalar_tables
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.labs.bayes.training import BayesState, Pairs, trainer_for

_LARGE_BATCH = 4000  # With so many numbers, drawing a batch takes about as long as learning from it.


def _tabs(settings: BayesSettings) -> tuple[Tab, ...]:
    """The radar has no expected costs and no joint plot, so its last two views have one panel each."""
    first = ("tracks", "posterior") if settings.scenario == "radar" else ("posterior", "joint")
    tabs = (
        Tab("guess", "Best guess", (first,)),
        Tab("costs", "Costs", (("expected_cost", "risks"),)),
        # A fixed set of pairs is chosen to see what the networks make of it.
        Tab(
            "learning",
            "Learning",
            (("joint", "risk"),),
            opens=settings.method != "fresh" and not settings.code,
        ),
    )
    return (*tabs, Tab("own", "Yours", (("joint", "risks"),), opens=True)) if settings.code else tabs


class BayesLab(Lab[BayesState, Pairs]):
    settings: BayesSettings

    def __init__(self, settings: BayesSettings) -> None:
        self.settings, self.steps, self.pace = settings, settings.iterations, Pace.named(settings.speed)
        self.trainer, self.tabs = trainer_for(settings.plain()), _tabs(settings)
        numbers = self.trainer.problem.features * settings.batch
        self.parallel = settings.method == "fresh" and numbers > _LARGE_BATCH
        if settings.scenario == "radar":
            self.question, self.model = "Where is the aircraft going?", "x = position + speed·t + noise"
        else:
            self.question, self.model = "What is the best guess of θ?", "x = θ + noise"

    def start(self) -> BayesState:
        return self.trainer.start()

    def draw(self, index: int) -> Pairs:
        return self.trainer.batch(index)

    def step(self, state: BayesState, draw: Pairs) -> BayesState:
        return self.trainer.step(state, draw)

    def view(self, state: BayesState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        trainer, problem = self.trainer, self.trainer.problem
        if isinstance(problem, Scalar):
            first = scalar_panels(trainer, problem, state, self.settings)
        else:
            first = radar_panels(trainer, problem, state, self.settings.example)
        legend = (*LEGEND, *own_legend(self.settings).values())
        if "risk" in wanted or "risks" in wanted:
            return View((first, risk_panels(trainer, state)), legend)
        return View((first,), legend)

    def tables(self, state: BayesState) -> Mapping[str, Table]:
        trainer, problem = self.trainer, self.trainer.problem
        if isinstance(problem, Scalar):
            estimates = scalar_tables(trainer, problem, state, self.settings)
        else:
            estimates = {"estimates": track_table(trainer, problem, state, self.settings.example)}
        return estimates | risk_tables(trainer, state) | {"training": training_table(trainer, state)}

    def own_results(self, state: BayesState) -> object:
        return state.own

    def summary(self, state: BayesState) -> Table:
        return risk_tables(self.trainer, state)["risks"]
