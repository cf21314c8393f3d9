"""One data set with every estimator's fit to it, and one sample that the user can move."""

from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array, charts
from estlab.engine.core.caches import large_cache
from estlab.engine.core.charts import Axis, LegendEntry, Mark, Panel, SheetRow, Span, Style, Tab, short
from estlab.engine.core.lab import Table, cell
from estlab.engine.core.wording import in_words
from estlab.engine.labs.classical.common.study import Fit
from estlab.engine.labs.classical.unpaired.settings import UnpairedSettings
from estlab.engine.labs.classical.unpaired.study import ENTRIES
from estlab.engine.labs.classical.unpaired.training import Fitter, fitter_for
from estlab.engine.labs.classical.unpaired.transformations import centre_and_spread

_KEYS = ("one_set", "moments")
_SAMPLES = LegendEntry("samples", "Samples of X", Style("grey", marker="circle", joined=False))
_OUTLIER = LegendEntry(
    "outlier", "Drag this one", Style("amber", marker="circle", joined=False), "It is the last sample of X."
)
_TRUE = LegendEntry("true_law", "True density", Style("grey", weight=3.2, faint=True))
_DOTS = 500
_ROOM = (-5.5, 22)  # around the median, in units of half the interquartile range
_POWERS = str.maketrans("12345678", " ²³⁴⁵⁶⁷⁸")


class OneSet(NamedTuple):
    fitter: Fitter
    x: Array  # (n,), with the last sample where the user put it
    fits: dict[str, Fit]

    @property
    def orders(self) -> tuple[int, ...]:
        return self.fitter.study.orders or self.fitter.settings.moments or (1, 2)

    def generated(self, estimator: str) -> Array:
        """Pass the samples of Z through T, at the estimator's θ."""
        return self.fitter.model(self.fitter.data[2], self.fits[estimator].theta)[0, 0]

    @np.errstate(all="ignore")
    def moments(self) -> dict[str, list[float]]:
        """Give both sides of the equations of moment matching: for the data, and at each estimate."""
        sets = {"data": self.x} | {key: self.generated(key) for key in self.fits}
        return {key: [float((values**p).mean()) for p in self.orders] for key, values in sets.items()}


@large_cache(2)
def _fitted(fitter: Fitter, outlier: tuple[float, ...]) -> OneSet:
    (x, hidden, z), study = fitter.data, fitter.study
    if outlier:
        x = np.append(x[..., :-1], outlier).reshape(x.shape)
    keys = filter(study.can_run, ("mle", "moments", "adversarial"))
    return OneSet(fitter, x[0, 0], {key: study.fit(key, x, hidden, z) for key in keys})


def one_set_tabs(s: UnpairedSettings) -> tuple[Tab, ...]:
    """Samples in the plane have too many moments to list, so they get no such view."""
    return (Tab("moments", "Moments", (_KEYS,), opens=bool(s.outlier)),) if s.on_a_line else ()


def one_set_tables(s: UnpairedSettings) -> dict[str, Table]:
    if not s.on_a_line:
        return {}
    found = _fitted(fitter_for(s.plain()), s.outlier)
    names = found.fitter.model.names
    thetas = {"data": np.full(len(names), np.nan)} | {key: fit.theta[0] for key, fit in found.fits.items()}
    rows = [(key, *map(cell, (*thetas[key], *moments))) for key, moments in found.moments().items()]
    return {"moments": Table(("estimator", *names, *(f"moment_{p}" for p in found.orders)), rows)}


def one_set_panels(s: UnpairedSettings, wanted: Container[str]) -> tuple[Panel, ...]:
    if not (s.on_a_line and any(key in wanted for key in _KEYS)):
        return ()
    found = _fitted(fitter_for(s.plain()), s.outlier)
    return _samples(found), _moments(found)


def _span(x: Array) -> Span:
    """Leave room to drag. The axis stands still unless the sample is typed to a place beyond it."""
    centre, spread = (part.item() for part in centre_and_spread(x[:-1]))
    low, high = np.quantile(x[:-1], (0.02, 0.98))
    low, high = min(centre + _ROOM[0] * spread, low - spread), max(centre + _ROOM[1] * spread, high + spread)
    margin = 0.02 * (high - low)
    if low - margin <= x[-1] <= high + margin:
        return low, high
    return min(low, x[-1] - 0.04 * (high - x[-1])), max(high, x[-1] + 0.04 * (x[-1] - low))


@np.errstate(all="ignore")
def _samples(found: OneSet) -> Panel:
    x, model, span = found.x, found.fitter.model, _span(found.x)
    bulk = np.quantile(x[:-1], (0.05, 0.95))
    width = float(np.ptp(bulk)) or 1.0
    edges = np.arange(max(span[0], bulk[0] - 6 * width), min(span[1], bulk[1] + 6 * width), width / 8)
    grid = np.union1d(np.linspace(*span, 300), np.linspace(bulk[0] - width, bulk[1] + width, 300))

    def density(entry: LegendEntry, theta: Array) -> charts.Line:
        return entry.line(grid, np.exp(model.log_density(grid[None, None], theta)[0]), marker=None)

    if model.has_density and model.simulated:
        curves = [density(_TRUE, model.truth[None])]
        curves += [density(ENTRIES[key], fit.theta) for key, fit in found.fits.items()]
    else:
        curves = [_SAMPLES.histogram(x, edges, Style("grey", weight=0.4))]
        for key in found.fits:
            bars = ENTRIES[key].histogram(
                found.generated(key), edges, replace(ENTRIES[key].style, marker=None)
            )
            curves.append(replace(bars, filled=False))
    top = 1.4 * (float(np.nan_to_num(curves[0].y, posinf=0).max()) or 1 / width)
    dots = x[:-1][:: -(-len(x) // _DOTS)]
    # The golden ratio spreads the dots evenly over a strip, so that they do not hide each other.
    heights = -top * (0.025 + 0.07 * (np.arange(len(dots)) * 0.618034 % 1))
    marks: list[Mark] = [*curves, _SAMPLES.points(dots, heights, weight=1.5 if len(dots) < 150 else 1)]
    marks.append(replace(_OUTLIER.points(x[-1:], np.array([-0.06 * top]), 9), handle="outlier"))
    failed = [ENTRIES[key].label for key, fit in found.fits.items() if not fit.converged[0]]
    return Panel(
        "one_set",
        "The law of X that each one finds",
        Axis("x"),
        Axis("Density"),
        tuple(marks),
        tuple(entry for entry in (_TRUE, _SAMPLES, _OUTLIER) if any(entry.key in m.tags for m in marks)),
        note=f"{in_words(failed)} did not converge." if failed else "",
        subtitle=f"n = {len(x):,}",
        frame=(span, (-0.12 * top, top)),
        width=1.7,
        answer=_answer(found),
    )


def _answer(found: OneSet) -> str:
    """Speak of the last parameter, such as the scale, since one sample moves that the most."""
    model = found.fitter.model
    name = model.names[-1]
    lasts = {ENTRIES[key].label: fit.theta[0, -1] for key, fit in found.fits.items()}
    values = [f"{short(v) if np.isfinite(v) else 'unknown'} for {label}" for label, v in lasts.items()]
    truth = f" The truth is {short(model.truth[-1])}." if model.simulated else ""
    return f"With one sample at {short(found.x[-1])}, the estimated {name} is {in_words(values)}.{truth}"


def _moments(found: OneSet) -> Panel:
    rows = [
        ENTRIES[key].row(values) if key in ENTRIES else SheetRow("The data", "ink", tuple(values))
        for key, values in found.moments().items()
    ]
    columns = tuple(f"x{str(p).translate(_POWERS)}".strip() for p in found.orders)
    note = "Each estimator's row is for x = T(z, θ), with its own θ and the samples of Z."
    return charts.sheet_panel("moments", "Moments", charts.Sheet("Mean of", columns, tuple(rows)), note=note)
