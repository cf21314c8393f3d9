"""Turns settings into the objects of the maths: priors, sensors, and what estimators are told."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.labs.linear import matrices
from estlab.engine.labs.linear.estimators import Knowledge
from estlab.engine.labs.linear.plan import Point
from estlab.engine.labs.linear.sensor import Sensor
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.numerics.formula import compile_formula
from estlab.engine.numerics.linear import Prior
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.shapes import NAMED_SHAPES, Shape, quantizer

_MATRIX_STREAM = (0, 0)  # training draws use the empty address and addresses of one number


def shape_of(settings: LinearSettings) -> Shape | None:
    if settings.nonlinearity == "quantizer":
        return quantizer(settings.bits)
    if settings.nonlinearity == "formula":
        return compile_formula(settings.formula)
    return NAMED_SHAPES.get(settings.nonlinearity)


def sensor_of(settings: LinearSettings, n_x: int, seed: int, trials: int) -> Sensor:
    if settings.matrix != "random":
        return _fixed_sensor(settings, n_x)
    # Row by row, so that a sweep over N_x adds sensors and keeps those it has.
    rows = stream(seed, *_MATRIX_STREAM).standard_normal((n_x, trials, settings.n_y))
    return _sensor(settings, np.ascontiguousarray(rows.swapaxes(0, 1)))


def _sensor(settings: LinearSettings, matrix: Array) -> Sensor:
    correlation = settings.noise_correlation
    noise_root = matrices.correlation_root(matrix.shape[-2], correlation) if correlation else None
    return Sensor(matrix, prior_of(settings), shape_of(settings), noise_root)


@large_cache(32)
def _fixed_sensor(settings: LinearSettings, n_x: int) -> Sensor:
    if (given := settings.given_matrix) is not None:
        matrix = given[:n_x]
    elif settings.matrix in ("fixed", "file"):
        matrix = matrices.seeded_gaussian(n_x, settings.n_y, settings.matrix_seed)
    elif settings.matrix == "blur":
        matrix = matrices.blur(n_x, settings.n_y, settings.blur_width)
    else:
        matrix = np.eye(n_x, settings.n_y)
    return _sensor(settings, matrix[None])


def knowledge_at(settings: LinearSettings, point: Point, sensor: Sensor) -> Knowledge:
    assumed = _prior(point.n_y, point.signal_variance, point.correlation_length, point.mismatch)
    return Knowledge(
        truth=sensor.truth(point.strength, point.noise_mean, point.noise_sd),
        matrix=sensor.matrix,
        noise_mean=point.noise_mean,
        prior=sensor.prior,
        noise_sd=point.noise_sd,
        assumed_prior=replace(assumed, mean=sensor.prior.mean + point.mean_mismatch),
        assumed_noise_sd=point.noise_sd * 10 ** (point.noise_mismatch_db / 20),
        shrinkage=None if settings.auto_shrinkage else point.shrinkage,
        neural_width=settings.neural_width,
        neural_steps=settings.neural_steps,
    )


def pairs_from(settings: LinearSettings, point: Point, sensor: Sensor, white: Array) -> tuple[Array, Array]:
    """Turn rows of N_x + N_y standard normals into rows of x and y, with the sensor's first trial."""
    y = sensor.prior.mean + white[:, point.n_x :] @ sensor.prior.root.T
    noise = point.noise_mean + point.noise_sd * sensor.coloured(white[:, : point.n_x])
    return sensor.sense(y, point.strength) + noise, y


def prior_of(settings: LinearSettings | Point) -> Prior:
    centred = _prior(settings.n_y, settings.signal_variance, settings.correlation_length, 0.0)
    return replace(centred, mean=centred.mean + settings.signal_mean)


@large_cache(32)
def _prior(size: int, variance: float, length: float, mismatch: float) -> Prior:
    covariance = matrices.exponential_covariance(size, variance, length)
    return Prior.of(np.zeros(size), (1 - mismatch) * covariance + mismatch * np.eye(size))
