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
from estlab.engine.numerics.linear import Moments, Prior
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.shapes import NAMED_SHAPES, Shape, quantizer

_MATRIX_STREAM = (0, 0)  # Training draws use the empty address and addresses of one number.


def shape_of(settings: LinearSettings) -> Shape | None:
    """Give the sensor's φ, or None if it is linear."""
    if settings.nonlinearity == "quantizer":
        return quantizer(settings.bits)
    if settings.nonlinearity == "formula":
        return compile_formula(settings.formula)
    return NAMED_SHAPES.get(settings.nonlinearity)


def sensor_of(settings: LinearSettings, seed: int, trials: int) -> Sensor:
    """Give the sensor of a block of trials. Only a random H depends on the seed and the trials."""
    if settings.matrix != "random":
        return _fixed_sensor(settings)
    # H is drawn row by row, so that a sweep over N_x adds sensors and keeps those it has.
    rows = stream(seed, *_MATRIX_STREAM).standard_normal((settings.n_x, trials, settings.n_y))
    return _sensor(settings, np.ascontiguousarray(rows.swapaxes(0, 1)))


@large_cache(32)
def _fixed_sensor(settings: LinearSettings) -> Sensor:
    return _sensor(settings, _fixed_matrix(settings)[None])


def _fixed_matrix(settings: LinearSettings) -> Array:
    """Give the H (N_x, N_y) that all trials share."""
    given = settings.given_matrix
    if given is not None:
        return given[: settings.n_x]  # A sweep over N_x takes the file's first rows.
    if settings.matrix == "blur":
        return matrices.blur(settings.n_x, settings.n_y, settings.blur_width)
    if settings.matrix == "identity":
        return np.eye(settings.n_x, settings.n_y)
    # This is the fixed matrix. It also stands in for a file that is not chosen yet.
    return matrices.seeded_gaussian(settings.n_x, settings.n_y, settings.matrix_seed)


def _sensor(settings: LinearSettings, matrix: Array) -> Sensor:
    noise_root = None
    if settings.noise_correlation:
        noise_root = matrices.correlation_root(settings.n_x, settings.noise_correlation)
    return Sensor(matrix, prior_of(Point.of(settings)), shape_of(settings), noise_root)


def knowledge_at(settings: LinearSettings, point: Point, sensor: Sensor) -> Knowledge:
    """Give the truth at a point, and all that any estimator is told there."""
    assumed = _centred_prior(point.n_y, point.signal_variance, point.correlation_length, point.mismatch)
    return Knowledge(
        truth=sensor.truth(point.strength, point.noise_mean, point.noise_sd_in_use),
        matrix=sensor.matrix,
        noise_mean=point.noise_mean,
        prior=sensor.prior,
        noise_sd=point.noise_sd_in_use,
        noise_ratio=point.noise_ratio,
        assumed_prior=replace(assumed, mean=sensor.prior.mean + point.mean_mismatch),
        assumed_noise_sd=point.noise_sd_in_use * 10 ** (point.noise_mismatch_db / 20),
        shrinkage=None if settings.auto_shrinkage else point.shrinkage,
        neural_width=settings.neural_width,
        neural_steps=settings.neural_steps,
    )


def training_truth(point: Point, sensor: Sensor) -> Moments:
    """Give the true moments of the training pairs. They differ from those in use if the SNR shifts."""
    return sensor.truth(point.strength, point.noise_mean, point.noise_sd)


def pairs_from(point: Point, sensor: Sensor, white: Array, noise_sd: float) -> tuple[Array, Array]:
    """Give rows of x and rows of y, from rows of N_x + N_y standard normals and the first trial's H."""
    white_noise = white[:, : point.n_x]
    white_y = white[:, point.n_x :]
    y = sensor.prior.mean + white_y @ sensor.prior.root.T
    noise = point.noise_mean + noise_sd * sensor.coloured(white_noise)
    return sensor.sense(y, point.strength) + noise, y


def prior_of(point: Point) -> Prior:
    """Give the true prior of y."""
    centred = _centred_prior(point.n_y, point.signal_variance, point.correlation_length, 0.0)
    return replace(centred, mean=centred.mean + point.signal_mean)


@large_cache(32)
def _centred_prior(size: int, variance: float, length: float, mismatch: float) -> Prior:
    """Give N(0, (1 − m)·C + m·I), where m is the mismatch. With m = 0 that has the true covariance."""
    covariance = matrices.exponential_covariance(size, variance, length)
    return Prior.of(np.zeros(size), (1 - mismatch) * covariance + mismatch * np.eye(size))
