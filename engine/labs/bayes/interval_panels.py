"""The intervals on screen: for one x, for every x, and stacked up as nature draws."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.charts import (
    Axis,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Style,
    Words,
    plain_panel,
)
from estlab.engine.core.wording import counted
from estlab.engine.lab_common.strokes import with_gaps
from estlab.engine.labs.bayes import answers
from estlab.engine.labs.bayes.interval_scores import DRAWS, IntervalScore
from estlab.engine.labs.bayes.intervals import IntervalState, IntervalTrainer, credible_ends
from estlab.engine.labs.bayes.legend import INTERVAL_ENTRIES
from estlab.engine.labs.bayes.scalar import PRIOR_SDS_SHOWN
from estlab.engine.labs.bayes.scalar_panels import PAIRS, pair_dots

_MISS = LegendEntry(
    "miss", "An interval that misses θ", Style("vermilion", weight=1.3), "θ lay outside this interval."
)
_TRUTH = LegendEntry("truth", "True θ", Style("ink", weight=0.5), "Each draw has a θ of its own.")
_BAND_POINTS = 241
# A stack has a column of width 1. Its bars may reach this far from the middle, which leaves a gap.
_BAR_ROOM = 0.47
_BAR_REACH = 1.3  # That room holds so many mean widths of the exact interval. Longer bars are cut.
_STUB = 0.03  # A bar that lies wholly beyond the room keeps this length, so that the miss still shows.
# These heights are in draws.
_COUNT_HEIGHT = 1.05 * DRAWS
_NAME_HEIGHT = 1.11 * DRAWS
_TOP = 1.16 * DRAWS


@large_cache(2)
def _credible_band(trainer: IntervalTrainer) -> tuple[Array, Array]:
    """Give values of x that reach twice as far as the plot does, and the exact ends at each."""
    left, right = trainer.problem.grid()[[0, -1]]
    beyond = (right - left) / 2
    x = np.linspace(left - beyond, right + beyond, _BAND_POINTS)
    return x, credible_ends(trainer.posterior(x[None]))


def _two_ends(entry: LegendEntry, x: Array, ends: Array) -> Line:
    """Draw the lower and the upper end against x."""
    return entry.line(with_gaps(np.array([x, x])), with_gaps(ends))


def band_panel(trainer: IntervalTrainer, state: IntervalState, prior_error: float) -> Panel:
    """Draw the pairs, with the exact interval shaded and the ends of the others as curves."""
    x, ends = _credible_band(trainer)
    lower, upper = ends
    shaded = replace(INTERVAL_ENTRIES["credible"].line(x, lower, weight=0.4), low=lower, high=upper)
    marks = [
        shaded,
        INTERVAL_ENTRIES["credible"].line(x, upper, weight=0.4),
        pair_dots(trainer, trainer.problem),
    ]
    if prior_error:
        # Moving the prior and x together moves the posterior with them.
        marks.append(_two_ends(INTERVAL_ENTRIES["wrong_prior"], x + prior_error, ends + prior_error))
    grid = trainer.problem.grid()[::2]
    learned = trainer.learned_ends(state, grid[None])
    marks.append(_two_ends(INTERVAL_ENTRIES["neural_interval"], grid, learned))
    return Panel(
        "band",
        "The interval for every x",
        Axis("x"),
        Axis("θ"),
        tuple(marks),
        (PAIRS,),
        frame=((grid[0], grid[-1]), trainer.problem.prior.span(PRIOR_SDS_SHOWN)),
    )


def _stack(entry: LegendEntry, score: IntervalScore, middle: float, unit: float) -> list[Mark]:
    """Draw one rule's intervals as bars, from the bottom up. An offset of 1 from θ is `unit` wide."""
    lower, upper = unit * score.offsets
    lower = lower.clip(-_BAR_ROOM, _BAR_ROOM - _STUB)
    upper = upper.clip(_STUB - _BAR_ROOM, _BAR_ROOM)
    across = middle + np.column_stack([lower, upper])
    heights = np.repeat(np.arange(1.0, len(across) + 1)[:, None], 2, axis=1)
    missed = score.missed
    held = ~missed
    tags = (entry.key,)
    hits = entry.line(with_gaps(across[held]), with_gaps(heights[held]), dash=(), weight=0.6, faint=True)
    misses = _MISS.line(with_gaps(across[missed]), with_gaps(heights[missed]))
    truth = _TRUTH.line(np.full(2, middle), np.array([0.0, DRAWS + 1]))
    return [
        hits,
        replace(misses, tags=(*tags, _MISS.key)),
        replace(truth, tags=(*tags, _TRUTH.key)),
        Words(entry.label, middle, _NAME_HEIGHT, entry.style.colour, bold=True, tags=tags),
        Words(f"{missed.sum()} of {len(missed)} missed", middle, _COUNT_HEIGHT, tags=tags),
    ]


def draws_panel(scores: dict[str, IntervalScore]) -> Panel:
    """Draw a stack of intervals for each rule. All have the same draws and the same scale."""
    exact = scores["credible"]
    unit = _BAR_ROOM / (_BAR_REACH * exact.width)
    marks: list[Mark] = []
    for column, (key, score) in enumerate(scores.items()):
        marks += _stack(INTERVAL_ENTRIES[key], score, column + 0.5, unit)
    return plain_panel(
        "draws",
        "Nature draws θ and x, again and again",
        *marks,
        legend=(_TRUTH, _MISS),
        subtitle=counted(len(exact.missed), "draw"),
        note="Each bar is one draw's interval, placed so that its true θ is on the upright line.",
        frame=((0, len(scores)), (0, _TOP)),
        bare=True,
        width=1.25,
        answer=answers.coverages({key: score.coverage for key, score in scores.items()}),
    )
