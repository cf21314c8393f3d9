"""The view "One trial", and the picture of the sensor's curve."""

import math

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.charts import (
    DASHED,
    Axis,
    Image,
    LegendEntry,
    Line,
    Panel,
    Style,
    plain_panel,
)
from estlab.engine.core.wording import counted, in_words
from estlab.engine.labs.linear.estimators import ESTIMATORS
from estlab.engine.labs.linear.pairs import PairsTrial
from estlab.engine.labs.linear.plan import Point
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.world import knowledge_at, sensor_of, shape_of, training_truth
from estlab.engine.numerics.linear import Moments, TrainingSet
from estlab.engine.numerics.sampling import stream

_EXAMPLE_STREAM = 1
_TIE = 1e-6  # Errors that differ by a smaller share differ only by rounding.
_MOST_MARKED = 12  # A curve through more entries than this has no markers, which would crowd it.
_SECOND_IMAGE = 1.08  # Ĥ starts this many widths of H from the left, which leaves a gap between them.
_CURVE_INPUTS = np.linspace(-3.5, 3.5, 280)  # An even count steps over v = 0, where sin(v)/v has no value.
_TRUE_SIGNAL = LegendEntry("true_signal", "True y", Style("grey", weight=3.2, faint=True))
# Each covariance has the colour of the estimator that inverts it.
_OF_X = LegendEntry(
    "Ĉ_xx",
    "Of x, for Discriminative",
    Style(ESTIMATORS["discriminative"].style.colour),
    "The eigenvalues of Ĉ_xx over those of C_xx. The discriminative rule inverts Ĉ_xx.",
)
_OF_Y = LegendEntry(
    "Ĉ_yy",
    "Of y, for Generative",
    Style(ESTIMATORS["generative"].style.colour),
    "The eigenvalues of Ĉ_yy over those of C_yy. The generative rule inverts Ĉ_yy.",
)
_EXACTLY = LegendEntry("exactly", "Exact", Style("grey", DASHED, weight=0.6))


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
        Axis("Entry of y", whole=True),
        Axis("Value"),
        tuple(marks),
        (_TRUE_SIGNAL,),
        subtitle="one new y, and each rule's estimate of it",
        answer=_nearest(y, estimates),
    )


def _nearest(y: Array, estimates: dict[str, Array]) -> str:
    """Name the estimate with the least squared error on this y, or all that share it."""
    errors = {}
    for key, estimate in estimates.items():
        errors[key] = np.nan_to_num(np.sum((estimate - y) ** 2), nan=np.inf)
    least = min(errors.values())
    names = [
        ESTIMATORS[key].label for key, error in errors.items() if math.isclose(error, least, rel_tol=_TIE)
    ]
    verb = "come" if len(names) > 1 else "comes"
    return (
        f"On this one y, {in_words(names)} {verb} nearest. One trial may be luck, so the legend sums up many."
    )


def _matrices_panel(matrix: Array, fitted: Array) -> Panel:
    """Give the panel of H beside Ĥ. Its subtitle is ‖Ĥ − H‖/‖H‖, in the Frobenius norm."""
    error = np.linalg.norm(fitted - matrix) / np.linalg.norm(matrix)
    percent = f"{error:.1%}" if error < 0.1 else f"{error:,.0%}"
    largest = float(np.abs(matrix).max())  # The colours span the true H, so that a wild fit looks wild.
    return plain_panel(
        "matrices",
        "The true H, and its fit Ĥ",
        Image("True H", matrix, 0),
        Image("Fitted Ĥ", fitted, _SECOND_IMAGE * matrix.shape[1]),
        subtitle=f"Ĥ is off by {percent}",
        colour_range=(-largest, largest),
        colour_label="Entry of the matrix",
    )


def _spectra_panel(data: TrainingSet, truth: Moments) -> Panel:
    """Give the panel of each eigenvalue of Ĉ_xx and of Ĉ_yy, as a multiple of the true one of that rank."""
    true_of_x = _all_eigenvalues(truth.x_root[0]) + truth.noise_sd**2
    true_of_y = _all_eigenvalues(truth.y_root)
    marks = [_EXACTLY.level((1, max(len(true_of_x), len(true_of_y))), 1.0)]
    has_zeros = False
    for entry, root, true in ((_OF_X, data.x_root[0], true_of_x), (_OF_Y, data.y_root[0], true_of_y)):
        ratios = _all_eigenvalues(root) / true
        marker = "circle" if len(true) <= _MOST_MARKED else None
        marks.append(entry.line(np.arange(1.0, len(true) + 1), ratios, marker=marker))
        has_zeros |= data.count <= len(true)
    if has_zeros:
        note = f"{data.count} pairs span only {counted(data.count - 1, 'direction')}, and miss the others."
    else:
        note = "A rule inverts the covariance that it measures, so too low a variance magnifies its errors."
    return Panel(
        "spectra",
        "How well the pairs measure each variance",
        Axis("Principal direction, largest variance first", whole=True),
        Axis("Measured ÷ true", includes=(0, 1)),
        tuple(marks),
        (_OF_X, _OF_Y, _EXACTLY),
        note=note,
    )


def _all_eigenvalues(root: Array) -> Array:
    """Give the eigenvalues of root·rootᵀ, largest first. The last are 0 if the root has too few columns."""
    values = np.linalg.svd(root, compute_uv=False) ** 2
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
