"""Turns settings into the objects of the maths: priors, sensors, and what estimators are told."""

from functools import lru_cache

import numpy as np

from engine.core import Array
from engine.labs.linear import matrices
from engine.labs.linear.estimators import Knowledge
from engine.labs.linear.plan import Point
from engine.labs.linear.sensor import Sensor
from engine.labs.linear.settings import LinearSettings
from engine.numerics.formula import compile_formula
from engine.numerics.linear import Prior
from engine.numerics.sampling import stream
from engine.numerics.shapes import NAMED_SHAPES, Shape, quantizer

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
    return Sensor(np.ascontiguousarray(rows.swapaxes(0, 1)), prior_of(settings), shape_of(settings))


@lru_cache(maxsize=12)
def _fixed_sensor(settings: LinearSettings, n_x: int) -> Sensor:
    if (given := settings.given_matrix) is not None:
        matrix = given[:n_x]
    elif settings.matrix in ("fixed", "file"):
        matrix = matrices.seeded_gaussian(n_x, settings.n_y, settings.matrix_seed)
    elif settings.matrix == "blur":
        matrix = matrices.blur(n_x, settings.n_y, settings.blur_width)
    else:
        matrix = np.eye(n_x, settings.n_y)
    return Sensor(matrix[None], prior_of(settings), shape_of(settings))


def knowledge_at(settings: LinearSettings, point: Point, sensor: Sensor) -> Knowledge:
    return Knowledge(
        truth=sensor.truth(point.strength, settings.noise_mean, point.noise_sd),
        matrix=sensor.matrix,
        noise_mean=settings.noise_mean,
        prior=sensor.prior,
        noise_sd=point.noise_sd,
        assumed_prior=prior_of(settings, point.mismatch, settings.mean_mismatch),
        assumed_noise_sd=point.noise_sd * 10 ** (settings.noise_mismatch_db / 20),
        shrinkage=None if settings.auto_shrinkage else settings.shrinkage,
        neural_width=settings.neural_width,
        neural_steps=settings.neural_steps,
    )


def pairs_from(settings: LinearSettings, point: Point, sensor: Sensor, white: Array) -> tuple[Array, Array]:
    """Rows of x and y in the sensor's first trial, from rows of N_x + N_y standard normals."""
    y = sensor.prior.mean + white[:, point.n_x :] @ sensor.prior.root.T
    noise = settings.noise_mean + point.noise_sd * white[:, : point.n_x]
    return sensor.sense(y, point.strength) + noise, y


def prior_of(settings: LinearSettings, mismatch: float = 0.0, mean_error: float = 0.0) -> Prior:
    mean = settings.signal_mean + mean_error
    return _prior(settings.n_y, mean, settings.signal_variance, settings.correlation_length, mismatch)


@lru_cache(maxsize=16)
def _prior(size: int, mean: float, variance: float, length: float, mismatch: float) -> Prior:
    covariance = matrices.exponential_covariance(size, variance, length)
    return Prior.of(np.full(size, mean), (1 - mismatch) * covariance + mismatch * np.eye(size))
