"""The lab on a set of small pictures, such as the faces."""

from collections.abc import Container, Mapping
from functools import cached_property

from estlab.engine.core.caches import large_cache
from estlab.engine.core.charts import EVERY_PANEL, View
from estlab.engine.core.data_file import Arrays
from estlab.engine.core.lab import Lab, Pace, Table
from estlab.engine.labs.restore import results
from estlab.engine.labs.restore.latent_search import psnr
from estlab.engine.labs.restore.panels import tabs_of, view_of
from estlab.engine.labs.restore.problem import (
    BLOCK,
    ROUNDS,
    Example,
    Point,
    Problem,
    Trained,
    example_of,
    held_out_count,
    problem_at,
    sweeps,
)
from estlab.engine.labs.restore.results import RestoreState, Scored
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.numerics.optimisers import Learner
from estlab.engine.numerics.trace import Trace


class SetLab(Lab[RestoreState, Scored | Trained | None]):
    """The first steps search and train for the shown picture. Each later one scores a block at one point."""

    settings: RestoreSettings
    question, model = "Which picture was observed?", "y = F(x) + w"
    unit = "steps"
    first = 1
    replay = "statistical"
    score = "psnr"

    def __init__(self, settings: RestoreSettings) -> None:
        s = self.settings = settings
        self._live = 1 + max(s.search_steps if s.models else 0, ROUNDS if s.network else 0)
        others = (Point(sweep, x) for sweep, (now, values) in sweeps(s).items() for x in values if x != now)
        self._points = [Point("", getattr(s, s.severity)), *others]
        self.steps = self._live + len(self._points) * -(-min(s.count, held_out_count(s)) // BLOCK)
        fitting = len(self._points) * (1000 + s.network_steps) if s.network else 0
        self.step_cost = 1 + (200 * (self.steps - self._live) + fitting) / self.steps
        self.pace, self.tabs = Pace.named(s.speed), tabs_of(s)
        self.parallel = not s.network  # Each round of a network's training goes on from the one before.

    @cached_property
    def _example(self) -> Example:
        return example_of(self.settings.plain())

    def start(self) -> RestoreState:
        return RestoreState({}, Trace(len(self.settings.models) * self.settings.restarts))

    def draw(self, index: int) -> Scored | Trained | None:
        if index < self._live:
            return self._example.trained(index) if self.settings.network and 0 < index <= ROUNDS else None
        block, number = divmod(index - self._live, len(self._points))
        point = self._points[number]
        return _scored(problem_at(self.settings, point), point, block, number == 0)

    def step(self, state: RestoreState, draw: Scored | Trained | None) -> RestoreState:
        if isinstance(draw, Scored):
            return state._replace(blocks=(*state.blocks, draw))
        if draw is not None:
            state = state._replace(network=draw.picture, losses=(*state.losses, draw.losses))
        s, example, searches, costs = self.settings, self._example, {}, []
        if state.costs.length > s.search_steps:
            return state
        for model, search in example.searches.items():
            aim = example.aims[model]
            if model in state.searches:
                searches[model] = search.step(state.searches[model], aim, s.search_rate, s.search_steps)
            else:
                searches[model] = Learner(search.starts(example.y, s.restarts))
            costs += search.cost(searches[model].weights, aim)[0].tolist()
        return state._replace(searches=searches, costs=state.costs.append(tuple(costs)))

    def view(self, state: RestoreState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        return view_of(self.settings, self._example, state, wanted)

    def tables(self, state: RestoreState) -> Mapping[str, Table]:
        return results.tables(self.settings, state)

    def archives(self, state: RestoreState) -> Mapping[str, Arrays]:
        return results.archives(self.settings, self._example, state) if state.costs.length else {}

    def summary(self, state: RestoreState) -> Table:
        return results.summary(self.settings, state)


@large_cache(64)  # another shown picture leaves the sweep as it is
def _scored(problem: Problem, point: Point, block: int, is_current: bool) -> Scored:
    found = problem.block(block, with_limits=is_current)
    split = {name: rows.reshape(len(rows), problem.parts, -1) for name, rows in found.items()}
    scores = {name: psnr(rows, split["truth"]) for name, rows in split.items() if name != "truth"}
    return Scored(point.x, scores, found if is_current else {}, point.sweep)
