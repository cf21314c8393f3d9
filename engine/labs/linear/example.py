"""The view "One trial", and the picture of the sensor's curve."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.charts import (
    DASHED,
    Axis,
    Colour,
    Image,
    LegendEntry,
    Line,
    Panel,
    Style,
    plain_panel,
)
from estlab.engine.labs.linear.estimators import ESTIMATORS
from estlab.engine.labs.linear.pairs import PairsTrial
from estlab.engine.labs.linear.plan import Point
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.world import knowledge_at, sensor_of, shape_of, training_truth
from estlab.engine.numerics.linear import Moments, TrainingSet
from estlab.engine.numerics.sampling import stream

_EXAMPLE_STREAM = 1
_MOST_MARKED = 12  # A curve through more entries than this has no markers, which would crowd it.
_SECOND_IMAGE = 1.08  # Ĥ starts this many widths of H from the left, which leaves a gap between them.
_CURVE_INPUTS = np.linspace(-3.5, 3.5, 280)  # An even count steps over v = 0, where sin(v)/v has no value.
_TRUE_SIGNAL = LegendEntry("true_signal", "True y", Style("grey", weight=3.2, faint=True))


@large_cache(2)
def example_panels(settings: LinearSettings) -> tuple[Panel, ...]:
    """Give the panels of one more trial, which is drawn apart from those that the curves average."""
    rng = stream(settings.seed, _EXAMPLE_STREAM, settings.example)
    seed = int(rng.integers(2**63))
    point = Point.of(settings)
    sensor = sensor_of(settings, seed, trials=1)
    (draw,) = sensor.draws(seed, trials=1, counts=[point.n_t])
    data = draw.training_set(point.strength, point.noise_mean, point.noise_sd)
    told = knowledge_at(settings, point, sensor)

    y = sensor.prior.mean + sensor.prior.root @ rng.standard_normal(point.n_y)
    noise = point.noise_mean + point.noise_sd_in_use * sensor.coloured(rng.standard_normal(point.n_x))
    x = sensor.sense(y, point.strength) + noise

    trial = PairsTrial(settings, sensor, seed)
    estimates = {}
    for key in settings.estimators:
        estimator = ESTIMATORS[key]
        training = trial.training(estimator, point, data) if estimator.needs_pairs else data
        rule = estimator.fit(training, told)
        estimates[key] = rule(x)[0]
    return (
        _signal_panel(y, estimates),
        _matrices_panel(sensor.matrix[0], data.fitted_matrix[0]),
        _spectra_panel(data, training_truth(point, sensor)),
    )


def _signal_panel(y: Array, estimates: dict[str, Array]) -> Panel:
    """Give the panel of one y (N_y,) and each estimator's estimate of it, entry by entry."""
    entries = np.arange(1.0, len(y) + 1)
    has_markers = len(y) <= _MOST_MARKED
    if has_markers:
        marks = [_TRUE_SIGNAL.line(entries, y, marker="circle", weight=2.2)]
    else:
        marks = [_TRUE_SIGNAL.line(entries, y)]
    for key, estimate in reversed(estimates.items()):  # The first is drawn last, and so on top.
        entry = ESTIMATORS[key].entry
        marker = entry.style.marker if has_markers else None
        marks.append(entry.line(entries, estimate, marker=marker, weight=0.7))
    return Panel(
        "signal",
        "One trial",
        Axis("Entry", whole=True),
        Axis("Value"),
        tuple(marks),
        (_TRUE_SIGNAL,),
        subtitle="y and its estimates",
    )


def _matrices_panel(matrix: Array, fitted: Array) -> Panel:
    """Give the panel of H beside Ĥ. Its subtitle is ‖Ĥ − H‖/‖H‖, in the Frobenius norm."""
    error = np.linalg.norm(fitted - matrix) / np.linalg.norm(matrix)
    percent = f"{error:.1%}" if error < 0.1 else f"{error:,.0%}"
    largest = float(np.abs(matrix).max())  # The colours span the true H, so that a wild fit looks wild.
    return plain_panel(
        "matrices",
        "H and Ĥ",
        Image("True H", matrix, 0),
        Image("Fitted Ĥ", fitted, _SECOND_IMAGE * matrix.shape[1]),
        subtitle=f"{percent} apart",
        colour_range=(-largest, largest),
        colour_label="Entry of the matrix",
    )


class _Spectrum(NamedTuple):
    """The eigenvalues of a sample covariance and of the true one, largest first."""

    subscript: str
    colour: Colour  # that of the estimator which inverts the sample covariance
    sampled: Array  # only those that are not 0
    true: Array

    def curves(self) -> Iterator[tuple[LegendEntry, Array]]:
        """Yield the sampled eigenvalues and then the true ones, each with its entry in the legend."""
        name = f"Ĉ_{self.subscript}"
        style = Style(self.colour, marker="circle" if len(self.sampled) <= _MOST_MARKED else None)
        yield LegendEntry(name, name, style, "Sampled."), self.sampled
        name = f"C_{self.subscript}"
        # A single value makes no line, so it needs a marker.
        style = Style(self.colour, DASHED, "plus" if len(self.true) == 1 else None, weight=0.55)
        yield LegendEntry(name, name, style, "True."), self.true


def _spectra_panel(data: TrainingSet, truth: Moments) -> Panel:
    """Give the panel of the eigenvalues of Ĉ_xx and Ĉ_yy, beside the true ones."""
    of_x = _Spectrum(
        "xx",
        ESTIMATORS["discriminative"].style.colour,
        sampled=_eigenvalues(data.x_root[0]),
        true=_all_eigenvalues(truth.x_root[0]) + truth.noise_sd**2,
    )
    of_y = _Spectrum(
        "yy",
        ESTIMATORS["generative"].style.colour,
        sampled=_eigenvalues(data.y_root[0]),
        true=_all_eigenvalues(truth.y_root),
    )
    marks = []
    legend = []
    singular = []
    for spectrum in (of_x, of_y):
        for entry, values in spectrum.curves():
            marks.append(entry.line(np.arange(1.0, len(values) + 1), values))
            legend.append(entry)
        if len(spectrum.sampled) < len(spectrum.true):
            singular.append(f"Ĉ_{spectrum.subscript}")
    return Panel(
        "spectra",
        "Spectra",
        Axis("Rank", whole=True),
        Axis("Eigenvalue", log=True),
        tuple(marks),
        tuple(legend),
        note=f"Singular, with rank {data.count - 1}: {' and '.join(singular)}." if singular else "",
        subtitle="sampled and true",
    )


def _eigenvalues(root: Array) -> Array:
    """Give the eigenvalues of root·rootᵀ, without those that are 0 because the root has too few columns."""
    return np.linalg.svd(root, compute_uv=False) ** 2


def _all_eigenvalues(root: Array) -> Array:
    values = _eigenvalues(root)
    return np.pad(values, (0, len(root) - len(values)))


def shape_panel(settings: LinearSettings) -> Panel:
    """Give the panel of a nonlinear sensor's curve g, beside the straight line. Its key is `strength`."""
    shape = shape_of(settings)
    assert shape is not None
    v = _CURVE_INPUTS
    bent = (1 - settings.strength) * v + settings.strength * shape(v)
    straight_line = Line("Linear", (), Style("grey", DASHED, weight=0.5), v, v)
    curve = Line("g", (), Style("ink"), v, bent)
    return Panel("strength", "The sensor's curve g", Axis("u / s"), Axis("g(u) / s"), (straight_line, curve))
