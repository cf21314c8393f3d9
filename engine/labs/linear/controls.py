"""Control variates: numbers that depend on H alone, move with a trial's errors, and have the mean 0.

With a random H, most of the scatter between trials comes from H and not from the training set. Each
estimator is still fitted in every trial. The part of its error that the controls predict is taken out.
"""

from itertools import groupby
from operator import attrgetter

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.linear.plan import Plan
from estlab.engine.labs.linear.wishart import eigenvalue_law
from estlab.engine.labs.linear.world import sensor_of

# With fewer sensors or unknowns, rare matrices that the controls miss would carry much of what is left.
_SMALLEST = 16
_CONTROLS = 4


def control_count(plan: Plan) -> int:
    return _CONTROLS if plan.settings.matrix == "random" and plan.settings.linear else 0


def controls_of(plan: Plan, seed: int, trials: int) -> Array:
    """Give (points, controls, trials) for the matrices that `run_trials` draws from this seed."""
    controls = np.zeros((len(plan.points), control_count(plan), trials))
    for _, group in groupby(plan.points, attrgetter("of_sensor")):
        points = list(group)
        if controls.size and min(points[0].n_x, points[0].n_y) >= _SMALLEST:
            sensor = sensor_of(points[0].applied(plan.settings), points[0].n_x, seed, trials)
            noises = np.array([point.noise_sd**2 for point in points])
            rows = [plan.points.index(point) for point in points]
            root, precision = sensor.prior.root, sensor.prior.precision
            controls[rows] = spectral_controls(sensor.matrix, root @ root.T, precision, noises)
    return controls


def spectral_controls(matrices: Array, covariance: Array, precision: Array, noises: Array) -> Array:
    """Give (noise variances, controls, trials), from the eigenvalues λ and eigenvectors v of HᵀH.

    Under a white prior of variance c, the share σ²/(σ² + cλ) of a direction v stays unknown. Two controls
    are the sum of those shares less its exact mean. Two weigh each share by what the true prior says of v,
    which has the mean 0 because v is uniform on the sphere and independent of λ.
    """
    n_x, n_y = matrices.shape[-2:]
    values, vectors = np.linalg.eigh(matrices.mT @ matrices)
    values[:, : max(n_y - n_x, 0)] = 0
    nodes, weights = eigenvalue_law(n_x, n_y)
    noise, controls = noises[:, None], []
    for variance, form in ((1.0, covariance), (n_y / np.trace(precision), precision)):
        shares = noise[..., None] / (noise[..., None] + variance * values.clip(0))
        usual = noise / (noise + variance * nodes) @ weights / weights.sum()
        leaning = (_traceless(form) @ vectors * vectors).sum(axis=-2)
        controls += [shares.mean(axis=-1) - usual[:, None], (shares**2 * leaning).sum(axis=-1)]
    return np.stack(controls, axis=1)


def _traceless(matrix: Array) -> Array:
    """A multiple of I becomes exactly 0, and not a rounding error that would pass for a control."""
    identity = np.eye(len(matrix))
    shifted = matrix - matrix[0, 0] * identity
    return shifted - np.trace(shifted) / len(matrix) * identity
