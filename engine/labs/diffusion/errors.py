"""The MSE of a denoiser at one noise level, E‖D(x, σ) − θ‖².

By the orthogonality principle, it is the Bayes risk plus the mean squared distance from the posterior mean:

    E‖D − θ‖² = E[ E[‖θ − E[θ | x]‖² | x] ] + E‖D − E[θ | x]‖².

Both terms are averaged over fixed draws of x. That is far less noisy than averaging ‖D − θ‖² itself, and
chance can never put a denoiser below the Bayes risk.
"""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.labs.diffusion.denoisers import Denoisers
from estlab.engine.numerics.diffusion import Denoiser, MixtureDenoiser

DRAWS = 400  # A curve is redrawn in every frame, so each of its levels gets few draws of x.
MANY_DRAWS = 4000  # A number that is stated has to be more exact.
_LEVELS = 19


class Trial(NamedTuple):
    """Noisy points at one level, with the best guesses for them."""

    sigma: float
    x: Array  # (dimensions, draws)
    posterior_means: Array  # (dimensions, draws)
    bayes_risk: float

    def mse(self, denoise: Denoiser) -> float:
        """Return the MSE of this denoiser."""
        excess = ((denoise(self.x, self.sigma) - self.posterior_means) ** 2).sum(axis=0)
        return self.bayes_risk + float(excess.mean())


def curve_levels(denoisers: Denoisers) -> Array:
    """Return the noise levels of the curves of MSE. They span those that the network is trained on."""
    return np.geomspace(denoisers.lowest, denoisers.highest, _LEVELS)


def curve_trials(denoisers: Denoisers) -> list[Trial]:
    """Return a trial on new points for each of the `curve_levels`."""
    return [trial_on_new_points(denoisers, sigma, DRAWS) for sigma in curve_levels(denoisers).tolist()]


@large_cache(2 * _LEVELS + 8)
def trial_on_new_points(denoisers: Denoisers, sigma: float, draws: int) -> Trial:
    """Return a trial on points from the data's law, which no training set holds."""
    data = denoisers.data
    x = data.held_real[:, :draws] + sigma * data.held_noise[:, :draws]
    return _trial(denoisers.exact, x, sigma)


@large_cache(2)
def trial_on_training_set(denoisers: Denoisers, sigma: float) -> Trial:
    """Return a trial on the training points, each of which is used equally often."""
    points = denoisers.source.centres
    clean = np.tile(points, MANY_DRAWS // points.shape[1])
    x = clean + sigma * denoisers.data.held_noise[:, : clean.shape[1]]
    return _trial(denoisers.best, x, sigma)


def _trial(best: MixtureDenoiser, x: Array, sigma: float) -> Trial:
    """Return the noisy points x with the best denoiser's guesses, and with its MSE."""
    means, variances = best.moments(x, sigma)
    return Trial(sigma, x, means, float(variances.mean()))
