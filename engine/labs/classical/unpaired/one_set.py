"""The view Moments: one data set with every estimator's fit to it, and one sample that the user can move."""

import math
from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.charts import (
    Axis,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Sheet,
    SheetRow,
    Span,
    Style,
    Tab,
    sheet_panel,
)
from estlab.engine.core.lab import Table, cell
from estlab.engine.core.wording import in_words, short
from estlab.engine.labs.classical.common.study import Fit
from estlab.engine.labs.classical.unpaired.quantiles import bulk_of
from estlab.engine.labs.classical.unpaired.settings import UnpairedSettings
from estlab.engine.labs.classical.unpaired.study import ENTRIES
from estlab.engine.labs.classical.unpaired.training import Fitter, fitter_for

_PANEL_KEYS = ("one_set", "moments")
_SAMPLES = LegendEntry("samples", "Samples of X", Style("grey", marker="circle", joined=False))
_OUTLIER = LegendEntry(
    "outlier", "Last sample", Style("amber", marker="circle", joined=False), "Drag it to make an outlier."
)
_TRUE = LegendEntry("true_law", "True density", Style("grey", weight=3.2, faint=True))
_MOST_DOTS = 500
_FEW_DOTS = 150  # So few are drawn larger.
_GOLDEN_RATIO = 0.618034  # Its multiples spread the dots evenly over a strip, so that few hide each other.
# The axis reaches this many spreads from the median. The right has room to drag the sample far out.
_ROOM_LEFT = 5.5
_ROOM_RIGHT = 22
_CURVE_POINTS = 300  # So many cover the whole axis, and as many again the bulk of the samples.
_BARS_OVER_THE_BULK = 8
_BARS_REACH = 6  # The bars go on for this many widths of the bulk beyond it.
_SUPERSCRIPTS = str.maketrans("2345678", "²³⁴⁵⁶⁷⁸")


class OneSet(NamedTuple):
    fitter: Fitter
    x: Array  # (n,), with the last sample where the user put it
    fits: dict[str, Fit]

    @property
    def orders(self) -> tuple[int, ...]:
        """Give the orders of the moments that are listed, even if they do not determine θ."""
        return self.fitter.study.orders or self.fitter.settings.moments or (1, 2)

    def generated(self, estimator: str) -> Array:
        """Give the samples of Z after T, at the estimator's θ."""
        return self.fitter.model(self.fitter.data.z, self.fits[estimator].theta)[0, 0]

    @np.errstate(all="ignore")
    def moments(self) -> dict[str, list[float]]:
        """Give both sides of the moment equations: for the data, and at each estimate."""
        sets = {"data": self.x} | {key: self.generated(key) for key in self.fits}
        return {key: [float((values**p).mean()) for p in self.orders] for key, values in sets.items()}


@large_cache(2)
def _fitted(fitter: Fitter, outlier: tuple[float, ...]) -> OneSet:
    """Give the fits to the fitter's data, with the last sample moved to `outlier` if that has a value."""
    data = fitter.data
    if outlier:
        data = data._replace(x=np.append(data.x[..., :-1], outlier).reshape(data.x.shape))
    study = fitter.study
    fits = {key: study.fit(key, data) for key in ("mle", "moments", "adversarial") if study.can_run(key)}
    return OneSet(fitter, data.x[0, 0], fits)


def one_set_tabs(settings: UnpairedSettings) -> tuple[Tab, ...]:
    """Give this view. Samples in the plane have too many moments to list, so they get none."""
    if not settings.on_a_line:
        return ()
    return (Tab("moments", "Moments", (_PANEL_KEYS,), opens=bool(settings.outlier)),)


def one_set_tables(settings: UnpairedSettings) -> dict[str, Table]:
    """Give the table of each estimator's θ and moments, if there is such a view."""
    if not settings.on_a_line:
        return {}
    one_set = _fitted(fitter_for(settings.plain()), settings.outlier)
    names = one_set.fitter.model.names
    rows = []
    for key, moments in one_set.moments().items():
        theta = one_set.fits[key].theta[0] if key in one_set.fits else np.full(len(names), np.nan)
        rows.append((key, *map(cell, theta), *map(cell, moments)))
    return {"moments": Table(("estimator", *names, *(f"moment_{p}" for p in one_set.orders)), rows)}


def one_set_panels(settings: UnpairedSettings, wanted: Container[str]) -> tuple[Panel, ...]:
    """Give this view's panels, if it exists and is wanted."""
    if not (settings.on_a_line and any(key in wanted for key in _PANEL_KEYS)):
        return ()
    one_set = _fitted(fitter_for(settings.plain()), settings.outlier)
    return _samples_panel(one_set), _moments_panel(one_set)


def _span(x: Array) -> Span:
    """Give the range of the x axis. It stands still, unless the last sample is typed to a place beyond it."""
    others = x[:-1]
    moved = x[-1]
    centre, spread = (part.item() for part in bulk_of(others))
    low, high = np.quantile(others, (0.02, 0.98))
    low = min(centre - _ROOM_LEFT * spread, low - spread)
    high = max(centre + _ROOM_RIGHT * spread, high + spread)
    margin = 0.02 * (high - low)
    if low - margin <= moved <= high + margin:
        return low, high
    return min(low, moved - 0.04 * (high - moved)), max(high, moved + 0.04 * (moved - low))


def _densities(one_set: OneSet, grid: Array) -> list[Line]:
    """Draw the true density, and then the density at each estimate."""
    model = one_set.fitter.model

    def density(entry: LegendEntry, theta: Array) -> Line:
        return entry.line(grid, np.exp(model.log_density(grid[None, None], theta)[0]), marker=None)

    fitted = [density(ENTRIES[key], fit.theta) for key, fit in one_set.fits.items()]
    return [density(_TRUE, model.truth[None]), *fitted]


def _histograms(one_set: OneSet, edges: Array) -> list[Line]:
    """Draw the histogram of X, and then the outline of that of T(Z, θ) at each estimate."""
    curves = [_SAMPLES.histogram(one_set.x, edges, Style("grey", weight=0.4))]
    for key in one_set.fits:
        entry = ENTRIES[key]
        bars = entry.histogram(one_set.generated(key), edges, replace(entry.style, marker=None))
        curves.append(replace(bars, filled=False))
    return curves


def _strip_of_samples(x: Array, top: float) -> list[Mark]:
    """Draw the samples as dots under the axis, with the last one large and movable."""
    dots = x[: -1 : math.ceil(len(x) / _MOST_DOTS)]
    heights = -top * (0.025 + 0.07 * (np.arange(len(dots)) * _GOLDEN_RATIO % 1))
    movable = _OUTLIER.points(x[-1:], np.array([-0.06 * top]), size=9)
    return [
        _SAMPLES.points(dots, heights, weight=1.5 if len(dots) < _FEW_DOTS else 1),
        replace(movable, handle="outlier"),
    ]


@np.errstate(all="ignore")
def _samples_panel(one_set: OneSet) -> Panel:
    """Draw the samples under the laws that the estimators find."""
    model = one_set.fitter.model
    left, right = _span(one_set.x)
    # The bulk leaves out the sample that the user moves.
    low, high = np.quantile(one_set.x[:-1], (0.05, 0.95))
    width = float(high - low) or 1.0
    if model.has_density and model.simulated:
        over_the_bulk = np.linspace(low - width, high + width, _CURVE_POINTS)
        curves = _densities(one_set, np.union1d(np.linspace(left, right, _CURVE_POINTS), over_the_bulk))
    else:
        reach = _BARS_REACH * width
        edges = np.arange(max(left, low - reach), min(right, high + reach), width / _BARS_OVER_THE_BULK)
        curves = _histograms(one_set, edges)
    true_peak = float(np.nan_to_num(curves[0].y, posinf=0).max())
    top = 1.4 * (true_peak or 1 / width)

    marks = *curves, *_strip_of_samples(one_set.x, top)
    drawn = {tag for mark in marks for tag in mark.tags}
    failed = [ENTRIES[key].label for key, fit in one_set.fits.items() if not fit.converged.item()]
    return Panel(
        "one_set",
        "The law of X that each one finds",
        Axis("x"),
        Axis("Density"),
        marks,
        tuple(entry for entry in (_TRUE, _SAMPLES, _OUTLIER) if entry.key in drawn),
        note=f"{in_words(failed)} did not converge." if failed else "",
        subtitle=f"n = {len(one_set.x):,}",
        hint="drag the large point" if _OUTLIER.key in drawn else "",
        frame=((left, right), (-0.12 * top, top)),
        width=1.7,
        answer=_answer(one_set),
    )


def _answer(one_set: OneSet) -> str:
    """Give each estimate of the last parameter, such as the scale. A fit that failed has none to give."""
    model = one_set.fitter.model
    estimates = []
    for key, fit in one_set.fits.items():
        value = short(fit.theta[0, -1]) if fit.converged.item() else "unknown"
        estimates.append(f"{value} for {ENTRIES[key].label}")
    moved = short(one_set.x[-1])
    answer = f"With one sample at {moved}, the estimated {model.names[-1]} is {in_words(estimates)}."
    return f"{answer} The truth is {short(model.truth[-1])}." if model.simulated else answer


def _moments_panel(one_set: OneSet) -> Panel:
    """Show the data's moments, and under them those at each estimate."""
    moments = one_set.moments()
    rows = [SheetRow("The data", "ink", tuple(moments["data"]))]
    rows += [ENTRIES[key].row(moments[key]) for key in one_set.fits]
    columns = tuple("x" if p == 1 else f"x{p}".translate(_SUPERSCRIPTS) for p in one_set.orders)
    note = "Each estimator's row is for x = T(z, θ), with its own θ and the samples of Z."
    return sheet_panel("moments", "Moments", Sheet("Mean of", columns, tuple(rows)), note=note)
