"""The lab on a set of small pictures, such as the faces."""

import math
from collections.abc import Container, Iterator, Mapping

from estlab.engine.core.caches import cached_property, large_cache
from estlab.engine.core.charts import EVERY_PANEL, View
from estlab.engine.core.data_file import Arrays
from estlab.engine.core.lab import Lab, Pace, Table
from estlab.engine.labs.restore import tables
from estlab.engine.labs.restore.example import ROUNDS, Example, Trained, example_of
from estlab.engine.labs.restore.methods import TERMS
from estlab.engine.labs.restore.panels import previews_of, tabs_of, view_of
from estlab.engine.labs.restore.problem import BLOCK, RestoreProblem, held_out_count, problem_at
from estlab.engine.labs.restore.results import RestoreState, Scored
from estlab.engine.labs.restore.scores import psnr
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.labs.restore.sweeps import ScoredPoint, current_point, scored_points
from estlab.engine.numerics.optimisers import Learner
from estlab.engine.numerics.trace import Trace

# These are rough times in milliseconds, for `Lab.step_cost`.
_BLOCK_SCORING_COST = 200
_PAIRS_COST = 1000  # Making a network's pairs costs this, and each step of its training adds 1.

Draw = Scored | Trained | None


class SetLab(Lab[RestoreState, Draw]):
    """A run has two stages.

    In the live steps, the search and the network's training advance on the shown picture. Each later step
    scores one block of held-out pictures at one point, and the points take turns.
    """

    settings: RestoreSettings
    question = "Which picture was observed?"
    model = "y = F(x) + w"
    terms = TERMS
    unit = "steps"
    first = 1
    first_work = "Fitting the methods to the training pictures"
    replay = "statistical"
    score = "psnr"

    def __init__(self, s: RestoreSettings) -> None:
        self.settings = s
        search_steps = s.search_steps if s.models else 0
        rounds = ROUNDS if s.network else 0
        self._live_steps = 1 + max(search_steps, rounds)  # The first step chooses the search's starts.
        self._points = scored_points(s)
        blocks = math.ceil(min(s.count, held_out_count(s)) / BLOCK)
        scoring_steps = blocks * len(self._points)
        self.steps = self._live_steps + scoring_steps

        training_cost = len(self._points) * (_PAIRS_COST + s.network_steps) if s.network else 0
        self.step_cost = 1 + (_BLOCK_SCORING_COST * scoring_steps + training_cost) / self.steps
        self.pace = Pace.named(s.speed)
        self.tabs = tabs_of(s)
        self.parallel = not s.network  # Each round of a network's training goes on from the one before.

    @cached_property
    def _example(self) -> Example:
        example = example_of(self.settings.plain())
        for method in example.problem.direct_methods:  # Later, a sweep will have pushed out what they need.
            example.estimates_by(method)
        return example

    def start(self) -> RestoreState:
        return RestoreState({}, Trace(len(self.settings.models) * self.settings.restarts))

    def draw(self, index: int) -> Draw:
        s = self.settings
        if index >= self._live_steps:
            block, turn = divmod(index - self._live_steps, len(self._points))
            point = self._points[turn]
            return _scored(problem_at(s, point), point, block, point == current_point(s))
        if s.network and 0 < index <= ROUNDS:
            return self._example.trained(index)
        return None

    def step(self, state: RestoreState, draw: Draw) -> RestoreState:
        if isinstance(draw, Scored):
            return state._replace(blocks=(*state.blocks, draw))
        if isinstance(draw, Trained):
            losses = (draw.losses.training, draw.losses.spare)
            state = state._replace(network=draw.picture, losses=(*state.losses, losses))
        if state.costs.length <= self.settings.search_steps:
            state = self._searched(state)
        return state

    def _searched(self, state: RestoreState) -> RestoreState:
        """Give the state after each generator's search has chosen its starts, or taken one more step."""
        s = self.settings
        example = self._example
        searches = {}
        costs = []
        for model, search in example.searches.items():
            aim = example.aims[model]
            if model in state.searches:
                searches[model] = search.step(state.searches[model], aim, s.search_rate, s.search_steps)
            else:
                searches[model] = Learner(search.starts(example.y, s.restarts))
            costs += search.cost(searches[model].weights, aim).values.tolist()
        return state._replace(searches=searches, costs=state.costs.append(tuple(costs)))

    def view(self, state: RestoreState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        return view_of(self.settings, self._example, state, wanted)

    def previews(self, wanted: Container[str]) -> Iterator[View]:
        return previews_of(self.settings, example_of(self.settings.plain()), wanted)

    def tables(self, state: RestoreState) -> Mapping[str, Table]:
        return tables.tables(self.settings, state)

    def archives(self, state: RestoreState) -> Mapping[str, Arrays]:
        return tables.archives(self.settings, self._example, state) if state.costs.length else {}

    def summary(self, state: RestoreState) -> Table:
        return tables.summary(self.settings, state)


@large_cache(64)  # Showing another picture then leaves the sweep as it is.
def _scored(problem: RestoreProblem, point: ScoredPoint, block: int, is_current: bool) -> Scored:
    """Give the scores of one block. Only the current point has the generators' limits, and keeps pictures."""
    pictures = problem.block(block, with_limits=is_current)
    shape = len(pictures["truth"]), problem.settings.parts, -1
    truth = pictures["truth"].reshape(shape)
    scores = {name: psnr(rows.reshape(shape), truth) for name, rows in pictures.items() if name != "truth"}
    return Scored(point.x, scores, pictures if is_current else {}, point.sweep)
