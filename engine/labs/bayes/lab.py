"""The two scenarios that ask for a best guess. A step is one gradient step of each network."""

from collections.abc import Container, Mapping

from estlab.engine.core.charts import EVERY_PANEL, Tab, View
from estlab.engine.core.lab import Lab, Pace, Table
from estlab.engine.labs.bayes.legend import whole_legend
from estlab.engine.labs.bayes.radar_panels import RadarScene
from estlab.engine.labs.bayes.risk_panels import progress_panel, table_panel
from estlab.engine.labs.bayes.risks import Risks, training_table
from estlab.engine.labs.bayes.scalar import Scalar
from estlab.engine.labs.bayes.scalar_panels import ScalarScene
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.labs.bayes.teaching import ScaledPairs
from estlab.engine.labs.bayes.training import BayesState, trainer_for

_LARGE_BATCH = 4000  # With so many numbers, drawing a batch takes about as long as learning from it.


def _tabs(settings: BayesSettings) -> tuple[Tab, ...]:
    """Give the views. The radar has no expected costs and no curves over x, so two views have one panel."""
    first_row = ("tracks", "posterior") if settings.scenario == "radar" else ("posterior", "joint")
    # A fixed set of pairs is chosen to see what the networks make of it.
    opens_on_learning = settings.method != "fresh" and not settings.code
    tabs = [
        Tab("guess", "Best guess", (first_row,)),
        Tab("costs", "Costs", (("expected_cost", "risks"),)),
        Tab("learning", "Learning", (("fit", "risk"),), opens=opens_on_learning),
    ]
    if settings.code:
        tabs.append(Tab("own", "Yours", (("joint", "risks"),), opens=True))
    return tuple(tabs)


class BayesLab(Lab[BayesState, ScaledPairs]):
    settings: BayesSettings

    def __init__(self, settings: BayesSettings) -> None:
        self.settings = settings
        self.steps = settings.iterations
        self.pace = Pace.named(settings.speed)
        self.tabs = _tabs(settings)
        self.trainer = trainer_for(settings.plain())
        numbers_in_a_batch = self.trainer.problem.feature_count * settings.batch
        self.parallel = settings.method == "fresh" and numbers_in_a_batch > _LARGE_BATCH
        if settings.scenario == "radar":
            self.question = "Where is the aircraft going?"
            self.model = "x = position + speed·t + noise"
        else:
            self.question = "What is the best guess of θ?"
            self.model = "x = θ + noise"

    def start(self) -> BayesState:
        return self.trainer.start()

    def draw(self, index: int) -> ScaledPairs:
        return self.trainer.batch(index)

    def step(self, state: BayesState, draw: ScaledPairs) -> BayesState:
        return self.trainer.step(state, draw)

    def _scene(self, state: BayesState) -> ScalarScene | RadarScene:
        """Give what this scenario shows of the observations on screen."""
        problem = self.trainer.problem
        if isinstance(problem, Scalar):
            return ScalarScene(self.trainer, problem, state, self.settings)
        return RadarScene(self.trainer, problem, state, self.settings.example)

    def view(self, state: BayesState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        of_risks = []
        if "risk" in wanted:
            of_risks.append(progress_panel(self.trainer, state))
        if "risks" in wanted:
            of_risks.append(table_panel(self.trainer, state))
        rows = self._scene(state).panels(wanted), tuple(of_risks)
        return View(tuple(row for row in rows if row), whole_legend(self.settings))

    def tables(self, state: BayesState) -> Mapping[str, Table]:
        return {
            **self._scene(state).tables(),
            **Risks.of(self.trainer, state).tables(),
            "training": training_table(self.trainer, state),
        }

    def own_results(self, state: BayesState) -> object:
        return state.own

    def summary(self, state: BayesState) -> Table:
        return Risks.of(self.trainer, state).tables()["risks"]
