"""The view "Why": each rule's line through the training pairs, and its bias and variance."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    DOTTED,
    Axis,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Points,
    Sheet,
    Span,
    Style,
    Touch,
    sheet_panel,
    short,
)
from estlab.engine.core.wording import fixed, joined
from estlab.engine.lab_common.estimators import Estimator
from estlab.engine.labs.linear.bias_variance import Split
from estlab.engine.labs.linear.geometry import Geometry, Move, Slice, geometry_of
from estlab.engine.labs.linear.geometry_marks import (
    FRAME_SDS,
    HARDEST,
    direction_name,
    ellipse_line,
    frame_around,
    moves_of,
    shown_set,
)
from estlab.engine.labs.linear.settings import MAX_EXAMPLE, MAX_MOVED, LinearSettings

_MOST_LARGE_DOTS = 40  # More pairs than this are drawn small.
_SHADED_SDS = 2
# The fan's axis holds this share of the widest rule's lines, with this much room to spare.
_FAN_SHARE = 0.8
_FAN_ROOM = 1.3
_BLIND = 1e-3  # An oracle whose estimate moves by less than this share of y's sd makes no axis.
_MOSTLY = 2 / 3  # A cause is named alone if it gives this share of the excess error.

_PAIRS = LegendEntry("pairs", "Training pairs", Style("grey", marker="circle", joined=False), "Drag one.")
_ELLIPSE = LegendEntry(
    "ellipse",
    "Where most pairs fall",
    Style("grey", DOTTED, weight=0.8),
    "It has the pairs' true mean and covariance. With a linear sensor, 95% of new pairs fall inside it.",
)
_SENSOR = LegendEntry("sensor", "Sensor's curve", Style("amber", weight=1.2), "The mean of x at each y.")


class _Ruler(NamedTuple):
    """The horizontal axis, which shows the picture's t as offset + slope·t."""

    label: str
    offset: float = 0.0
    slope: float = 1.0

    @classmethod
    def of(cls, geometry: Geometry) -> "_Ruler":
        """Give x itself if it has one entry, and else the oracle's estimate, which is a line in t."""
        if geometry.settings.n_x == 1:
            return cls("Observation x")
        oracle = geometry.slice_of(geometry.oracle)
        t_sd, y_sd = geometry.pair_law.sds
        if oracle.slope * t_sd < _BLIND * y_sd:
            return cls("A weighted sum of the entries of x")
        return cls("The oracle's estimate from x", oracle.offset, oracle.slope)

    def span(self, of_t: Span) -> Span:
        low, high = of_t
        return self.offset + self.slope * low, self.offset + self.slope * high

    def marks(self, over_t: Iterable[Line | Points]) -> tuple[Mark, ...]:
        return tuple(replace(mark, x=self.offset + self.slope * mark.x) for mark in over_t)

    def t_at(self, place: float) -> float:
        return (place - self.offset) / self.slope


def dragged(settings: LinearSettings, touch: Touch) -> Mapping[str, Any]:
    """Give the changes that hold a training pair where it was dropped. The oldest moves give way to it."""
    assert touch.point is not None
    geometry = geometry_of(settings)
    x_span, y_span = _frame(geometry)
    x, y = touch.end
    new = Move(touch.point + 1, _kept_within(_Ruler.of(geometry).t_at(x), x_span), _kept_within(y, y_span))
    moves = [move for move in moves_of(settings) if move.pair != new.pair]
    moves.append(new)
    return {"moved": tuple(number for move in moves[-MAX_MOVED:] for number in move)}


def _kept_within(value: float, span: Span) -> float:
    """Give the nearest value inside the span, with few enough digits to read in a settings file."""
    return float(f"{np.clip(value, *span):.6g}")


def _frame(geometry: Geometry) -> tuple[Span, Span]:
    """Give the picture's limits. They follow the truth alone, so that only the pairs and the lines move."""
    return frame_around(geometry.pair_law.mean, FRAME_SDS * geometry.pair_law.sds)


def _y_axis(settings: LinearSettings) -> Axis:
    direction = min(settings.direction, settings.n_y)
    return Axis("Unknown y" if settings.n_y == 1 else f"y, along {direction_name(direction)}")


def _line_style(estimator: Estimator) -> Style:
    return replace(estimator.style, marker=None, weight=1.3)


def pairs_panel(settings: LinearSettings, geometry: Geometry) -> Panel:
    """Give the panel of one training set's pairs, with each rule's line through them."""
    fitted = shown_set(settings, geometry)
    x_span, y_span = _frame(geometry)
    ruler = _Ruler.of(geometry)
    marks: list[Line | Points] = [ellipse_line(_ELLIPSE, geometry.pair_law)]
    legend = [_PAIRS, _ELLIPSE]
    if not settings.linear:
        marks.append(_SENSOR.line(*geometry.sensor_curve(y_span)))
        legend.append(_SENSOR)

    shown = len(fitted.up)
    dots = _PAIRS.points(fitted.across, fitted.up, 1.6 if shown <= _MOST_LARGE_DOTS else 0.8)
    marks.append(replace(dots, handle="pair"))
    notes = [HARDEST] if settings.n_y > 1 else []
    for estimator in reversed(geometry.estimators):  # The oracle is drawn last, and so on top.
        is_shaded = estimator.learns and settings.n_x > 1
        marks.append(_rule_line(estimator, geometry.slice_of(fitted.rules[estimator.key]), x_span, is_shaded))
    if settings.n_x > 1 and any(estimator.learns for estimator in geometry.estimators):
        notes.append("A learner's estimates scatter around its line, within the shaded band (±2 sd).")
    count = f"{shown:,} of {settings.n_t:,} pairs" if shown < settings.n_t else f"{shown:,} pairs"
    return Panel(
        "pairs",
        "Each rule's line",
        Axis(ruler.label),
        _y_axis(settings),
        ruler.marks(marks),
        tuple(legend),
        note=joined(notes),
        subtitle=f"training set {settings.example:,}, {count}",
        hint="drag one",
        frame=(ruler.span(x_span), y_span),
        square=True,
        answer=_answer(geometry),
    )


def _rule_line(estimator: Estimator, seen: Slice, x_span: Span, is_shaded: bool) -> Line:
    """Give a rule as a straight line across the plot. If it is shaded, a band shows its scatter."""
    t = np.array(x_span)
    y = seen.at(t)
    line = Line(estimator.label, (estimator.key,), _line_style(estimator), t, y)
    if not is_shaded:
        return line
    return replace(line, low=y - _SHADED_SDS * seen.scatter, high=y + _SHADED_SDS * seen.scatter)


def fan_panel(settings: LinearSettings, geometry: Geometry) -> Panel:
    """Give the panel of the lines that many training sets give: the one shown, and the last few before it.

    The oracle's line is taken away from each, since they may differ from it by less than a line's width.
    """
    earlier_sets = _sets_before(settings.example, geometry.fan_sets - 1)
    ruler = _Ruler.of(geometry)
    fitted = shown_set(settings, geometry)
    x_span, _ = _frame(geometry)
    t = np.array([*x_span, np.nan])  # The NaN parts one line from the next.
    oracle = geometry.slice_of(geometry.oracle).at(t)

    earlier_lines = []
    lines = []
    for estimator in geometry.estimators:
        tags = (estimator.key,)
        style = _line_style(estimator)
        gap = geometry.slice_of(fitted.rules[estimator.key]).at(t) - oracle
        lines.append(Line(estimator.label, tags, style, t, gap))
        if estimator.learns:
            gaps = [geometry.slices(number)[estimator.key].at(t) - oracle for number in earlier_sets]
            thin = replace(style, dash=(), weight=0.45, faint=True)
            name = f"{estimator.label}, earlier"
            earlier_lines.append(Line(name, tags, thin, np.tile(t, len(gaps)), np.concatenate(gaps)))

    reach = _usual_gap(geometry, np.array(x_span))
    return Panel(
        "fan",
        f"The lines of {geometry.fan_sets} training sets",
        Axis(ruler.label),
        Axis("Line − oracle's line"),
        ruler.marks([*earlier_lines, *reversed(lines)]),
        note="Their spread is variance. A tilt that they share is bias.",
        frame=(ruler.span(x_span), (-reach, reach)),
    )


def _sets_before(number: int, count: int) -> list[int]:
    """List the training sets that come before one. The numbers form a ring, so even set 1 has some."""
    return [(earlier - 1) % MAX_EXAMPLE + 1 for earlier in range(number - count, number)]


def _usual_gap(geometry: Geometry, t: Array) -> float:
    """Give a distance from the oracle's line that most lines keep within, at these values of t.

    It comes from the fan of training set 1, whichever is shown, so that the axis stays still.
    """
    oracle = geometry.slice_of(geometry.oracle).at(t)
    widest = 0.0
    for estimator in geometry.estimators:
        lines = [geometry.slices(number)[estimator.key] for number in _sets_before(2, geometry.fan_sets)]
        gaps = [np.abs(line.at(t) - oracle).max() for line in lines]
        widest = max(widest, float(np.quantile(gaps, _FAN_SHARE)))
    return _FAN_ROOM * widest if widest else 1.0


def split_panel(settings: LinearSettings, geometry: Geometry) -> Panel:
    """Give the table of each rule's bias, variance and MSE, beside its MSE with the training set shown."""
    fitted = shown_set(settings, geometry)
    rows = []
    for estimator in geometry.estimators:
        split = geometry.splits[estimator.key]
        this_set = geometry.risk(fitted.rules[estimator.key])
        rows.append(estimator.entry.row((split.squared_bias, split.variance, split.total, this_set)))
    # The oracle's MSE gets three digits, and the others as many decimals.
    least = geometry.risk(geometry.oracle)
    decimals = max(0, 2 - math.floor(math.log10(least)))
    sheet = Sheet("Rule", ("Bias²", "Variance", "MSE", "This set"), tuple(rows), decimals=decimals)
    note = (
        f"MSE = the oracle's {fixed(least, decimals)} + bias² + variance. It is the mean over "
        f"{geometry.split_sets:,} training sets, and the last column is for set {settings.example:,} alone."
    )
    return sheet_panel("split", "Where the error comes from", sheet, note=note)


def _answer(geometry: Geometry) -> str:
    """Say how far the best learner and the worst lie above the oracle, and why."""
    splits = geometry.splits
    learners = [estimator for estimator in geometry.estimators if estimator.learns]
    learners.sort(key=lambda estimator: np.nan_to_num(splits[estimator.key].total, nan=np.inf))
    if len(learners) > 2:
        learners = [learners[0], learners[-1]]
    if not learners:
        return ""
    sentences = " ".join(_loss(estimator.label, splits[estimator.key]) for estimator in learners)
    # The curves then average over many matrices, and give other figures.
    return f"For one draw of the random H: {sentences}" if geometry.settings.matrix == "random" else sentences


def _loss(name: str, split: Split) -> str:
    """Say by how much one rule's mean error exceeds the oracle's, and how much of that is bias."""
    if math.isnan(split.total):
        return f"{name} has an infinite mean error."
    if not split.is_steady:
        return f"{name} needs more training sets for a reliable mean error."
    if split.excess < split.floor:
        size = f"{short(100 * split.excess / split.floor, 2)}% more error than the oracle"
    else:
        size = f"{short(split.total / split.floor, 2)} times the oracle's error"
    if split.variance >= _MOSTLY * split.excess:
        cause = "mostly from variance"
    elif split.squared_bias >= _MOSTLY * split.excess:
        cause = "mostly from bias"
    else:
        cause = "from both bias and variance"
    return f"{name} has about {size}, {cause}."
