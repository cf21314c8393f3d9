"""One trial made visible, and the sensor's curve."""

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
from estlab.engine.labs.linear.world import knowledge_at, sensor_of, shape_of
from estlab.engine.numerics.linear import Moments, TrainingSet
from estlab.engine.numerics.sampling import stream

_EXAMPLE_STREAM = 1
_TRUE_SIGNAL = LegendEntry("true_signal", "True y", Style("grey", weight=3.2, faint=True))


@large_cache(2)
def example_panels(settings: LinearSettings) -> tuple[Panel, ...]:
    rng = stream(settings.seed, _EXAMPLE_STREAM, settings.example)
    seed, point = int(rng.integers(2**63)), Point.of(settings)
    sensor = sensor_of(settings, point.n_x, seed, 1)
    (draw,) = sensor.draws(seed, 1, [point.n_t])
    data = draw.training_set(point.strength, settings.noise_mean, point.noise_sd)
    told = knowledge_at(settings, point, sensor)

    y = sensor.prior.mean + sensor.prior.root @ rng.standard_normal(settings.n_y)
    noise = settings.noise_mean + point.noise_sd * sensor.coloured(rng.standard_normal(point.n_x))
    x = sensor.sense(y, point.strength) + noise
    trial = PairsTrial(settings, sensor, seed)
    estimates = {
        e.key: e.fit(trial.training(e, point, data) if e.needs_pairs else data, told)(x)[0]
        for e in (ESTIMATORS[key] for key in settings.estimators)
    }
    return (
        _signal(y, estimates),
        _matrices(sensor.matrix[0], data.fitted_matrix[0]),
        _spectra(data, told.truth),
    )


def _signal(y: Array, estimates: dict[str, Array]) -> Panel:
    entries = np.arange(1.0, len(y) + 1)
    few = len(y) <= 12
    marks = [_TRUE_SIGNAL.line(entries, y, marker="circle" if few else None, weight=2.2 if few else 3.2)]
    for key, estimate in reversed(estimates.items()):
        entry = ESTIMATORS[key].entry
        marks.append(entry.line(entries, estimate, marker=entry.style.marker if few else None, weight=0.7))
    x_axis = Axis("Entry", whole=True)
    return Panel(
        "signal",
        "One trial",
        x_axis,
        Axis("Value"),
        tuple(marks),
        (_TRUE_SIGNAL,),
        subtitle="y and its estimates",
    )


def _matrices(matrix: Array, fitted: Array) -> Panel:
    """The colours span the true H, so that a wild fit looks wild."""
    error = np.linalg.norm(fitted - matrix) / np.linalg.norm(matrix)
    marks = Image("True H", matrix, 0), Image("Fitted Ĥ", fitted, 1.08 * matrix.shape[1])
    apart = f"{error:.1%} apart" if error < 0.1 else f"{error:,.0%} apart"
    limit = float(np.abs(matrix).max())
    return plain_panel("matrices", "H and Ĥ", *marks, subtitle=apart, colour_range=(-limit, limit))


def _spectra(data: TrainingSet, truth: Moments) -> Panel:
    """Each sample covariance has the colour of the estimator that inverts it."""
    pairs: tuple[tuple[str, Colour, Array, Array, float], ...] = (
        ("xx", ESTIMATORS["discriminative"].style.colour, data.x_root[0], truth.x_root[0], truth.noise_sd),
        ("yy", ESTIMATORS["generative"].style.colour, data.y_root[0], truth.y_root, 0.0),
    )
    marks, legend, singular = [], [], []
    for name, colour, sample_root, true_root, noise_sd in pairs:
        size = len(sample_root)
        sample = np.linalg.svd(sample_root, compute_uv=False) ** 2
        true = np.linalg.svd(true_root, compute_uv=False) ** 2
        true = np.pad(true, (0, size - len(true))) + noise_sd**2
        for label, values, style in (
            (f"Ĉ_{name}", sample, Style(colour, marker="circle" if len(sample) <= 12 else None)),
            (f"C_{name}", true, Style(colour, DASHED, "plus" if size == 1 else None, weight=0.55)),
        ):
            marks.append(Line(label, (label,), style, np.arange(1.0, len(values) + 1), values))
            legend.append(LegendEntry(label, label, style, "Sampled." if values is sample else "True."))
        if len(sample) < size:
            singular.append(f"Ĉ_{name}")
    note = f"Singular, with rank {data.count - 1}: {' and '.join(singular)}." if singular else ""
    axes = Axis("Rank", whole=True), Axis("Eigenvalue", log=True)
    return Panel("spectra", "Spectra", *axes, tuple(marks), tuple(legend), note, "sampled and true")


def shape_panel(settings: LinearSettings) -> Panel:
    shape = shape_of(settings)
    assert shape is not None
    v = np.linspace(-3.5, 3.5, 280)  # an even count steps over v = 0, where sin(v)/v has no value
    bent = (1 - settings.strength) * v + settings.strength * shape(v)
    marks = Line("Linear", (), Style("grey", DASHED, weight=0.5), v, v), Line("g", (), Style("ink"), v, bent)
    return Panel("strength", "The sensor's curve g", Axis("u / s"), Axis("g(u) / s"), marks)
