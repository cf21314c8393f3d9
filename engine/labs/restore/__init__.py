"""Recovers a picture from a degraded one, by linear rules and by searching a generator's latent space."""

from collections.abc import Container, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from engine.core.charts import EVERY_PANEL, Touch, View
from engine.core.data_file import Arrays
from engine.core.lab import Command, Lab, LabEntry, Pace, Product, Table
from engine.labs.restore import results
from engine.labs.restore.latent_search import psnr
from engine.labs.restore.panels import view_of
from engine.labs.restore.problem import BLOCK, Example, example_of, held_out_count, problem_at
from engine.labs.restore.results import RestoreState, Scored
from engine.labs.restore.settings import GROUPS, RestoreSettings
from engine.numerics.optimisers import Learner
from engine.numerics.picture_space import SIDE
from engine.numerics.trace import Trace

_BRUSH = 1.6  # pixels from its middle


class RestoreLab(Lab[RestoreState, Scored | None]):
    """The first steps are the search on the shown picture. Each later one scores a block at one severity."""

    settings: RestoreSettings
    unit = "steps"
    first = 1
    replay = "statistical"
    score = "psnr"

    def __init__(self, settings: RestoreSettings) -> None:
        s = self.settings = settings
        self._searching = 1 + s.search_steps * bool(s.models)
        self._points = list(dict.fromkeys((getattr(s, s.severity), *getattr(s, f"{s.severity}_sweep"))))
        self.steps = self._searching + len(self._points) * -(-min(s.count, held_out_count(s)) // BLOCK)
        self.step_cost = 1 + 200 * (1 - self._searching / self.steps)
        self.pace = Pace.named(s.speed)

    @cached_property
    def _example(self) -> Example:
        return example_of(self.settings.plain())

    def start(self) -> RestoreState:
        return RestoreState({}, Trace(len(self.settings.models) * self.settings.restarts))

    def draw(self, index: int) -> Scored | None:
        if index < self._searching:
            return None
        block, point = divmod(index - self._searching, len(self._points))
        return _scored(problem_at(self.settings, self._points[point]).settings, block, point == 0)

    def step(self, state: RestoreState, draw: Scored | None) -> RestoreState:
        if draw is not None:
            return state._replace(blocks=(*state.blocks, draw))
        s, example, searches, costs = self.settings, self._example, {}, []
        for model, search in example.searches.items():
            aim = example.aims[model]
            if model in state.searches:
                searches[model] = search.step(state.searches[model], aim, s.search_rate, s.search_steps)
            else:
                searches[model] = Learner(search.starts(example.y, s.restarts))
            costs += search.cost(searches[model].weights, aim)[0].tolist()
        return RestoreState(searches, state.costs.append(tuple(costs)))

    def view(self, state: RestoreState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        return view_of(self.settings, self._example, state)

    def tables(self, state: RestoreState) -> Mapping[str, Table]:
        return results.tables(self.settings, state)

    def archives(self, state: RestoreState) -> Mapping[str, Arrays]:
        pictures = results.pictures(self.settings, state)
        return {"images": pictures} if pictures else {}

    def summary(self, state: RestoreState) -> Table:
        return results.summary(self.settings, state)


@lru_cache(maxsize=64)  # another shown picture leaves the sweep as it is
def _scored(s: RestoreSettings, block: int, is_current: bool) -> Scored:
    problem = problem_at(s, severity := getattr(s, s.severity))
    found = problem.block(block, with_limits=is_current)
    split = {name: rows.reshape(len(rows), problem.parts, -1) for name, rows in found.items()}
    scores = {name: psnr(rows, split["truth"]) for name, rows in split.items() if name != "truth"}
    return Scored(severity, scores, found if is_current else {})


def _touched(settings: RestoreSettings, touch: Touch) -> Mapping[str, Any]:
    if touch.handle == "crop":
        x, y = (round(min(max(share, 0.0), 1.0), 3) for share in touch.end)
        return {"crop_x": x, "crop_y": y}
    stroke = SIDE * np.linspace(complex(*touch.start), complex(*touch.end), 2 * SIDE)
    middles = np.add.outer(1j * np.arange(SIDE), np.arange(SIDE)).ravel() + (0.5 + 0.5j)
    brushed = set(np.flatnonzero(np.abs(middles[:, None] - stroke).min(axis=1) < _BRUSH).tolist())
    return {"mask": sorted(set(settings.mask) - brushed if touch.shifted else set(settings.mask) | brushed)}


_NEXT = Command("Next picture", "N", (), lambda s: {"image": s.image % held_out_count(s) + 1, "picture": ""})

RESTORE = LabEntry(
    "restore",
    "Restore",
    RestoreSettings,
    RestoreLab,
    GROUPS,
    (_NEXT,),
    speed="speed",
    product=Product("restored pictures"),
    touched=_touched,
    for_own_data=True,
    numerics=2,
    records={"restore": RestoreState, "scored": Scored, "learner": Learner},
)
