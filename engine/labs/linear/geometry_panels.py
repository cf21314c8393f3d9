"""The views that show why a rule wins: its line through the training pairs, and its errors in a plane."""

import math
from collections.abc import Container, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    DASHED,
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
    Tab,
    Touch,
    ellipse,
    sheet_panel,
)
from estlab.engine.lab_common.estimators import Estimator
from estlab.engine.labs.linear.geometry import Fitted, Geometry, Moves, Slice, geometry_of, linear_rules
from estlab.engine.labs.linear.settings import MAX_MOVED, LinearSettings

_WHY = Tab("why", "Why", (("pairs", "fan", "split"),))
_PLANE = Tab("plane", "Priors and errors", (("priors", "errors"),))

_RADIUS = 2.448  # An ellipse of this many sds holds 95% of a Gaussian in two dimensions.
_REACH = 3.4  # sds from the middle of a picture to its edge
_TEST_PAIRS = 80
_PAIRS = LegendEntry("pairs", "Training pairs", Style("grey", marker="circle", joined=False), "Drag one.")
_ELLIPSE = LegendEntry("ellipse", "True ellipse", Style("grey", DOTTED, weight=0.8), "It holds 95% of pairs.")
_SENSOR = LegendEntry("sensor", "Sensor's curve", Style("amber", weight=1.2), "The mean of x at each y.")
_TRUE_PRIOR = LegendEntry("true_prior", "True prior", Style("grey", weight=1.3))
_ASSUMED_PRIOR = LegendEntry("assumed_prior", "Assumed prior", Style("vermilion", DASHED))
_POSTERIOR = LegendEntry("posterior", "Posterior", Style("ink", DOTTED), "Where y may be, once x is seen.")
_TRUE_Y = LegendEntry("true_y", "True y", Style("amber", marker="star", joined=False, weight=2))


def geometry_tabs(settings: LinearSettings) -> tuple[Tab, ...]:
    if not linear_rules(settings):
        return ()
    return (_WHY, _PLANE) if settings.n_y > 1 else (_WHY,)


def geometry_panels(settings: LinearSettings, wanted: Container[str]) -> tuple[Panel, ...]:
    builders = {"pairs": _pairs, "fan": _fan, "split": _split, "priors": _priors, "errors": _errors}
    keys = (key for tab in geometry_tabs(settings) for key in tab.rows[0] if key in wanted)
    return tuple(builders[key](settings, geometry_of(settings)) for key in keys)


def dragged(settings: LinearSettings, touch: Touch) -> Mapping[str, Any]:
    """Give the settings that hold a training pair where it was dropped."""
    assert touch.point is not None
    frame = _frame(geometry_of(settings))
    place = tuple(float(f"{np.clip(value, *span):.6g}") for value, span in zip(touch.end, frame, strict=True))
    kept = [move for move in _moves(settings) if move[0] != touch.point + 1][1 - MAX_MOVED :]
    return {"moved": tuple(chain(*kept, (touch.point + 1, *place)))}


def _moves(settings: LinearSettings) -> Moves:
    moved = settings.moved
    return tuple(zip(map(int, moved[::3]), moved[1::3], moved[2::3], strict=True))


def _fitted(settings: LinearSettings, geometry: Geometry) -> Fitted:
    return geometry.fitted(settings.example, _moves(settings))


def _box(middle: Array, reach: Array) -> tuple[Span, Span]:
    (left, bottom), (right, top) = (middle - reach).tolist(), (middle + reach).tolist()
    return (left, right), (bottom, top)


def _frame(geometry: Geometry) -> tuple[Span, Span]:
    """It follows the truth alone, so that nothing moves but the pairs and the lines."""
    return _box(geometry.mean, _REACH * np.linalg.norm(geometry.root, axis=1))


def _axes(settings: LinearSettings) -> tuple[Axis, Axis]:
    direction = min(settings.direction, settings.n_y)
    across = "Observation x" if settings.n_x == 1 else "x, as the oracle reads it"
    return Axis(across), Axis("Unknown y" if settings.n_y == 1 else f"y along direction {direction}")


def _ellipse(entry: LegendEntry, middle: Array, root: Array) -> Line:
    axes, sds, _ = np.linalg.svd(root, full_matrices=False)
    x, y = ellipse(middle, _RADIUS * (axes * sds))
    return entry.line(x, y, marker=None)


def _dots(entry: LegendEntry, places: Array, size: float = 0) -> Points:
    x, y = places.reshape(2, -1)
    return entry.points(x, y, size)


def _line(estimator: Estimator, seen: Slice, ends: Span, shaded: bool) -> Line:
    t = np.array(ends)
    y, style = seen.offset + seen.slope * t, replace(estimator.style, marker=None, weight=1.3)
    band = (y - 2 * seen.scatter, y + 2 * seen.scatter) if shaded and estimator.learns else (None, None)
    return Line(estimator.label, (estimator.key,), style, t, y, *band)


def _pairs(settings: LinearSettings, geometry: Geometry) -> Panel:
    fitted, frame = _fitted(settings, geometry), _frame(geometry)
    marks: list[Mark] = [_ellipse(_ELLIPSE, geometry.mean, geometry.root)]
    legend = [_PAIRS, _ELLIPSE]
    if not settings.linear:
        marks.append(_SENSOR.line(*geometry.sensor_curve(frame[1])))
        legend.append(_SENSOR)
    dots = _PAIRS.points(fitted.across, fitted.up, 1.6 if len(fitted.up) <= 40 else 0.8)
    marks.append(replace(dots, handle="pair"))
    for estimator in reversed(geometry.estimators):
        marks.append(
            _line(estimator, geometry.slice_of(fitted.rules[estimator.key]), frame[0], settings.n_x > 1)
        )
    shown = f"{len(fitted.up):,} of " * (len(fitted.up) < settings.n_t)
    return Panel(
        "pairs",
        f"Training set {settings.example:,}",
        *_axes(settings),
        tuple(marks),
        tuple(legend),
        note="Shaded: error that a rule takes from the other directions of x." * (settings.n_x > 1),
        subtitle=f"{shown}{settings.n_t:,} pairs",
        hint="drag one",
        frame=frame,
        square=True,
        answer=_verdict(geometry),
    )


def _fan(settings: LinearSettings, geometry: Geometry) -> Panel:
    """The oracle's line is taken away, since the others may differ from it by less than a line's width."""
    numbers = range(max(1, settings.example - geometry.fan_sets + 1), settings.example + 1)
    fitted, best = _fitted(settings, geometry), geometry.slice_of(geometry.best)
    t = np.array([*_frame(geometry)[0], np.nan])
    marks: list[Mark] = []
    for estimator in reversed(geometry.estimators):
        past = [geometry.slices(number)[estimator.key] for number in numbers[:-1] if estimator.learns]
        lines = np.array([*past, geometry.slice_of(fitted.rules[estimator.key])]) - best
        gaps, style = lines[:, :1] + lines[:, 1:2] * t, replace(estimator.style, marker=None, weight=1.3)
        if past:
            thin, name = replace(style, dash=(), weight=0.45, faint=True), f"{estimator.label}, earlier"
            marks.insert(0, Line(name, (estimator.key,), thin, np.tile(t, len(past)), gaps[:-1].ravel()))
        marks.append(Line(estimator.label, (estimator.key,), style, t, gaps[-1]))
    reach = geometry.usual_gap(t[:2])
    return Panel(
        "fan",
        f"The last {len(numbers)} sets" if len(numbers) > 1 else "Gap to the oracle",
        _axes(settings)[0],
        Axis("ŷ − oracle's ŷ"),
        tuple(marks),
        subtitle="width is variance, tilt is bias",
        frame=(_frame(geometry)[0], (-reach, reach)),
    )


def _split(settings: LinearSettings, geometry: Geometry) -> Panel:
    fitted, rows = _fitted(settings, geometry), []
    for e in geometry.estimators:
        split = geometry.splits[e.key]
        values = (split.squared_bias, split.variance, sum(split), geometry.risk(fitted.rules[e.key]))
        rows.append(e.entry.row(values))
    decimals = max(0, 2 - math.floor(math.log10(geometry.risk(geometry.best))))
    sheet = Sheet("Rule", ("Bias²", "Variance", "MSE", "This set"), tuple(rows), decimals=decimals)
    note = f"MSE = oracle's + bias² + variance, over {geometry.split_sets:,} sets with one H."
    return sheet_panel("split", "Where the error comes from", sheet, note=note)


def _verdict(geometry: Geometry) -> str:
    """Say what the best learner and the worst lose, as shares of the oracle's MSE."""
    learners = [e for e in geometry.estimators if e.learns]
    learners.sort(key=lambda e: np.nan_to_num(sum(geometry.splits[e.key]), nan=np.inf))
    sentences = []
    for estimator in learners[:1] + learners[1:][-1:]:
        floor, bias, variance = geometry.splits[estimator.key]
        if geometry.has_mean(estimator):
            losses = f"{bias / floor:,.0%} to bias and {variance / floor:,.0%} to variance"
            sentences.append(f"{estimator.label} loses {losses}.")
        else:
            sentences.append(f"With so few pairs, {estimator.label.lower()} has an infinite variance.")
    return " ".join(sentences)


def _plane(settings: LinearSettings, geometry: Geometry) -> tuple[Array, list[str]]:
    """Give two directions of y as rows, and their names."""
    if settings.n_y == 2:
        return np.eye(2), ["y₁", "y₂"]
    first = min(settings.direction, settings.n_y - 1)
    return geometry.axes[first - 1 : first + 1], [f"y along direction {n}" for n in (first, first + 1)]


def _reach(*ellipses: tuple[Array, Array]) -> Array:
    """Give half the side of a square around the origin that holds these ellipses."""
    sides = (np.abs(middle) + _REACH * np.linalg.norm(root, axis=1) for middle, root in ellipses)
    return np.full(2, max(side.max() for side in sides))


def _priors(settings: LinearSettings, geometry: Geometry) -> Panel:
    (plane, names), told, rules = _plane(settings, geometry), geometry.told, _fitted(settings, geometry).rules
    (x,), (y,) = geometry.tests(settings.example, 1)
    ellipses = {_TRUE_PRIOR: (plane @ told.prior.mean, plane @ told.prior.root)}
    if any(estimator.misinformed for estimator in geometry.estimators):
        ellipses[_ASSUMED_PRIOR] = plane @ told.assumed_prior.mean, plane @ told.assumed_prior.root
    middle = ellipses[_TRUE_PRIOR][0]
    frame = _box(middle, _reach(*((mean - middle, root) for mean, root in ellipses.values())))
    posterior = _POSTERIOR if settings.linear else replace(_POSTERIOR, label="Oracle's error")
    ellipses[posterior] = plane @ geometry.best(x), plane @ geometry.errors_of(geometry.best)[1]
    marks: list[Mark] = [_ellipse(entry, *ellipse) for entry, ellipse in ellipses.items()]
    marks.append(_dots(_TRUE_Y, plane @ y, 2.5))
    marks += [_dots(e.entry, plane @ rules[e.key](x), 2.0) for e in geometry.estimators]
    return Panel(
        "priors",
        "Before and after one x",
        *(Axis(names[0]), Axis(names[1])),
        tuple(marks),
        (*ellipses, _TRUE_Y),
        frame=frame,
        square=True,
        answer="Seeing x shrinks the prior to the posterior. The closer a rule's error ellipse is to the "
        "oracle's, the less it loses by having to learn.",
    )


def _errors(settings: LinearSettings, geometry: Geometry) -> Panel:
    (plane, names), rules = _plane(settings, geometry), _fitted(settings, geometry).rules
    x, y = geometry.tests(0, _TEST_PAIRS)
    marks: list[Mark] = []
    ellipses = [(np.zeros(2), 1.4 * plane @ geometry.errors_of(geometry.best)[1])]
    for estimator in reversed(geometry.estimators):
        entry, rule = estimator.entry, rules[estimator.key]
        mean, root = geometry.errors_of(rule)
        ellipses.append((plane @ mean, 0.8 * plane @ root))
        marks.insert(0, _dots(entry, plane @ (rule(x) - y).T))
        marks.append(_ellipse(entry, plane @ mean, plane @ root))
    axes = Axis(f"Error in {names[0]}"), Axis(f"Error in {names[1]}")
    frame, subtitle = _box(np.zeros(2), _reach(*ellipses)), f"on {_TEST_PAIRS} new pairs"
    return Panel(
        "errors", "Each rule's errors", *axes, tuple(marks), subtitle=subtitle, frame=frame, square=True
    )
