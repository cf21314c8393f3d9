"""Three estimators of θ in X = T(Z, θ). The fourth is in `moments.py`.

Each takes x as (trials, dimensions, n), and fits every trial at once.
"""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.classical.common.study import Fit
from estlab.engine.labs.classical.unpaired.descent import Evaluation, half_sum_of_squares, minimise
from estlab.engine.labs.classical.unpaired.failures import judged
from estlab.engine.labs.classical.unpaired.game import UnpairedGame
from estlab.engine.labs.classical.unpaired.transformation import Transformation

# A descent stops when it has less than this left to gain. In the units of a log-likelihood, that is the
# squared distance to the optimum in standard errors.
_LIKELIHOOD_TOLERANCE = 1e-6
_GAME_TOLERANCE = 5e-3  # It is looser, since D's reply is itself only approximate.
_PAIRED_TOLERANCE = 1e-31  # Clean pairs fit exactly, so this is about the square of a float's rounding.


def maximum_likelihood(model: Transformation, x: Array) -> Fit:
    """Give θ̂ = arg max Σ log f(xᵢ | θ), by BFGS. It is told the density of Z.

    The sum of the scores' outer products stands in for the first Hessian, as in the BHHH method.
    """

    def objective(theta: Array, trials: Array) -> Evaluation:
        z = model.invert(x[trials], theta)
        scores = model.scores_at(z, theta)
        log_likelihood = model.log_density_at(z, theta).sum(axis=1)
        return Evaluation(-log_likelihood, -scores.sum(axis=2), scores @ scores.mT)

    found = minimise(objective, model.likely_starts(x), _LIKELIHOOD_TOLERANCE, model.descents, bfgs=True)
    return judged(model, objective, found)


def adversarial_matching(model: Transformation, x: Array, z: Array) -> Fit:
    """Give θ̂ = arg min over θ of the max over D of the cross-entropy game. z is unrelated to x."""
    game = UnpairedGame(model, x, z)
    found = minimise(game, model.robust_starts(x, z), _GAME_TOLERANCE, model.descents)
    return judged(model, game, found)


def paired_fit(model: Transformation, x: Array, z: Array) -> Fit:
    """Give θ̂ = arg min Σ ‖T(zᵢ, θ) − xᵢ‖², by Gauss-Newton. It is told which z gave each x."""
    size = np.linalg.norm(x, axis=(1, 2))[:, None]  # Misses are shares of it, so one tolerance suits all.

    def objective(theta: Array, trials: Array) -> Evaluation:
        misses = (model(z[trials], theta) - x[trials]).reshape(len(trials), -1)
        slopes = model.slopes(z[trials], theta).reshape(*theta.shape, -1)
        return half_sum_of_squares(misses / size[trials], slopes / size[trials, None])

    found = minimise(objective, model.paired_starts(x, z), _PAIRED_TOLERANCE)
    return judged(model, objective, found, paired=True)
