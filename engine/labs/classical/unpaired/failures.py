"""Uses the true θ to find failed fits that a descent cannot see. It never changes an estimate."""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.classical.common.study import Fit
from estlab.engine.labs.classical.unpaired.descent import Descent, Objective, solve_damped
from estlab.engine.labs.classical.unpaired.transformation import Transformation

ROUNDING = 1e-12  # This share of the samples' size may be rounding.
_SLACK = 0.1  # A fit may cost this much more than the true θ, in the units of a log-likelihood.
# A parameter has run away if its variance has grown this many times more than another's, and its size this
# many times.
_VAGUE = 1e4
_OVERSIZED = 10


@np.errstate(all="ignore")
def judged(model: Transformation, objective: Objective, found: Descent, paired: bool = False) -> Fit:
    """Give the fit, which has failed if the descent did or if one of these holds.

    - It costs more than the true θ, so it has missed the optimum.
    - It has run away towards an optimum at infinity.

    A paired fit can tell twins apart, and its cost at the true θ is only rounding if the data are clean.
    """
    if not model.simulated:
        return Fit(found.theta, found.converged)
    trials = len(found.theta)
    truth = np.tile(model.truth, (trials, 1))
    if not paired:
        truth = model.nearest_twin(truth, to=found.theta)
    at_truth = objective(truth, np.arange(trials))
    slack = ROUNDING**2 if paired else _SLACK
    missed = found.cost > at_truth.cost + slack

    growth = _variances(found.curvature) / _variances(at_truth.curvature)
    vague = growth > _VAGUE * growth.min(axis=1, keepdims=True)  # Outliers raise every variance alike.
    oversized = np.abs(found.theta) > _OVERSIZED * np.abs(truth)
    ran_away = (vague & oversized).any(axis=1)
    return Fit(found.theta, found.converged & ~missed & ~ran_away)


def _variances(curvature: Array) -> Array:
    """Give each parameter's variance, the diagonal of the inverse curvature, as (trials, parameters)."""
    inverse = solve_damped(curvature, np.eye(curvature.shape[-1]))
    has_curvature = np.diagonal(curvature, axis1=1, axis2=2) > 0
    return np.where(has_curvature, np.diagonal(inverse, axis1=1, axis2=2), np.inf)
