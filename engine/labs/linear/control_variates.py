"""Control variates: numbers that depend on H alone, move with a trial's errors, and have the mean 0.

With a random H, most of the scatter between trials comes from H and not from the training set. Each
estimator is still fitted in every trial. `JointMoments.controlled` then takes out the part of its error that
the controls predict.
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
_CONTROLS = 4  # `spectral_controls` makes this many.


def control_count(plan: Plan) -> int:
    """Give the number of controls at each point. They need a random H and a linear sensor."""
    return _CONTROLS if plan.settings.matrix == "random" and plan.settings.linear else 0


def controls_of(plan: Plan, seed: int, trials: int) -> Array:
    """Give the controls (points, controls, trials) for the matrices that `run_trials` draws from this seed.

    They are 0 at a point whose H is too small for them.
    """
    controls = np.zeros((len(plan.points), control_count(plan), trials))
    if not control_count(plan):
        return controls
    for _, group in groupby(plan.points, attrgetter("sensor_values")):
        points = list(group)
        settings = points[0].applied(plan.settings)
        if min(settings.n_x, settings.n_y) < _SMALLEST:
            continue
        sensor = sensor_of(settings, seed, trials)
        covariance = sensor.prior.root @ sensor.prior.root.T
        noise_variances = np.array([point.noise_sd_in_use**2 for point in points])
        rows = [plan.points.index(point) for point in points]
        controls[rows] = spectral_controls(sensor.matrix, covariance, sensor.prior.precision, noise_variances)
    return controls


def spectral_controls(matrices: Array, covariance: Array, precision: Array, noise_variances: Array) -> Array:
    """Give the controls (noise variances, 4, trials) for the matrices H (trials, N_x, N_y).

    Let λ be an eigenvalue of HᵀH and v its eigenvector. Under a white prior of variance c, the share
    s = σ²/(σ² + c·λ) of the direction v stays unknown once x is seen. That gives two controls:
    - the mean of s over the directions, less its exact mean over all H;
    - Σ s²·vᵀ·M·v, where M is a matrix of the true prior with its trace taken out. This has the mean 0,
      because v is uniform on the sphere and independent of λ.
    Both are made twice: with c = 1 and M from C, and with c = N_y/tr(C⁻¹) and M from C⁻¹.
    """
    n_x, n_y = matrices.shape[-2:]
    eigenvalues, eigenvectors = np.linalg.eigh(matrices.mT @ matrices)
    eigenvalues[:, : max(n_y - n_x, 0)] = 0  # A wide H hides these directions, whatever rounding says.
    eigenvalues = eigenvalues.clip(0)
    nodes, weights = eigenvalue_law(n_x, n_y)
    noise = noise_variances[:, None]

    controls = []
    for variance, of_prior in ((1.0, covariance), (n_y / np.trace(precision), precision)):
        shares = noise[..., None] / (noise[..., None] + variance * eigenvalues)
        expected_share = noise / (noise + variance * nodes) @ weights / weights.sum()
        controls.append(shares.mean(axis=-1) - expected_share[:, None])
        # This gives vᵀ·M·v for each v.
        leaning = (_traceless(of_prior) @ eigenvectors * eigenvectors).sum(axis=-2)
        controls.append((shares**2 * leaning).sum(axis=-1))
    return np.stack(controls, axis=1)


def _traceless(matrix: Array) -> Array:
    """Give the matrix less the multiple of I that has its trace."""
    identity = np.eye(len(matrix))
    # This makes a multiple of I exactly 0, and not a rounding error that would pass for a control.
    shifted = matrix - matrix[0, 0] * identity
    return shifted - np.trace(shifted) / len(matrix) * identity
