"""The one picture of a set that is on screen, and is restored while the user watches."""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property, large_cache
from estlab.engine.lab_common.picture_sets import diffusion_of
from estlab.engine.labs.restore.given_pictures import small_picture
from estlab.engine.labs.restore.latent_search import Aim, Search
from estlab.engine.labs.restore.learners import Learners
from estlab.engine.labs.restore.linear_restoration import Estimate
from estlab.engine.labs.restore.pair_network import Losses
from estlab.engine.labs.restore.problem import held_out_count, problem_at
from estlab.engine.labs.restore.scores import psnr
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.labs.restore.streams import Stream
from estlab.engine.numerics.picture_space import CODE_SIZE, with_channels
from estlab.engine.numerics.sampling import stream

ROUNDS = 30  # The network's training is shown in so many parts.
DRAWS = 200  # So many draws give the posterior's sd to about 5%.


def steps_after(s: RestoreSettings, rounds: int) -> int:
    """Give the steps that the network has been trained for, after so many rounds."""
    return s.network_steps * rounds // ROUNDS


class Trained(NamedTuple):
    """The network after one more round."""

    picture: Array
    losses: Losses


class DiffusionRuns(NamedTuple):
    ends: Array  # (runs, pixels)
    noisy: Array  # (steps, pixels): the first run's first part at each step, before it is denoised
    guesses: Array  # (steps, pixels): the same after it is denoised and has moved towards y


class Example:
    """The picture, with all that does not change during its search. Its arrays are single rows.

    The truth and y are there at once. All else is worked out when it is first asked for.
    """

    def __init__(self, s: RestoreSettings) -> None:
        self._settings = s
        self.problem = problem_at(s)
        number = (s.image - 1) % held_out_count(s)
        own = small_picture(s.given_picture, s.crop_box) if s.given_picture else None
        self.truth = self.problem.truth([number], own)
        self.y = self.problem.observe(self.truth, [number])
        self._estimates: dict[str, dict[str, Array]] = {}

    @cached_property
    def searches(self) -> dict[str, Search]:
        """Give the search with each generator, by its model."""
        return {model: self.problem.search(model) for model in self._settings.models}

    @cached_property
    def aims(self) -> dict[str, Aim]:
        """Give the misfit that each search lowers."""
        return {model: search.aim(self.y, self._settings.restarts) for model, search in self.searches.items()}

    @cached_property
    def _learners(self) -> Learners:
        """They are held here, since a sweep pushes them out of the problem's cache."""
        return self.problem.learners()

    @cached_property
    def _linear(self) -> Estimate:
        return self._learners.linear(self.y)

    def estimates_by(self, method: str) -> dict[str, Array]:
        """Give `Learners.estimates` for one of the problem's direct methods. They are worked out once."""
        if method not in self._estimates:
            self._estimates[method] = self._learners.estimates(method, self.y, self._linear)
        return self._estimates[method]

    @cached_property
    def direct_estimates(self) -> dict[str, Array]:
        """Give the pictures of all the methods that need no search, by name."""
        found: dict[str, Array] = {}
        for method in self.problem.direct_methods:
            found |= self.estimates_by(method)
        return found

    def psnrs(self, estimate: Array) -> Array:
        """Give (parts,): the PSNR of each part of an estimate."""
        parts = self._settings.parts
        return psnr(estimate.reshape(parts, -1), self.truth.reshape(parts, -1))

    @cached_property
    def limits(self) -> dict[str, Array]:
        return self.problem.limits(self.truth)

    @cached_property
    def draws(self) -> Array:
        """Give (DRAWS, pixels) from the mixture's posterior."""
        return self._learners.draws(
            self._linear, DRAWS, stream(self._settings.seed, Stream.POSTERIOR_DRAWS, 1)
        )

    @cached_property
    def diffusion_runs(self) -> DiffusionRuns:
        """Give the runs behind the diffusion model's estimate."""
        rule = self._learners.diffusion
        stages = list(rule.stages(self._linear, stream(self._settings.seed, Stream.DIFFUSION_NOISE)))
        prior = diffusion_of(self._settings.diffusion_file, self._settings.dataset)
        noisy = [prior.noisy_rows(stage.noisy[:CODE_SIZE, :1], stage.sigma) for stage in stages]
        first_run = np.array([stage.consulted[:, 0] for stage in stages])
        guesses, *_ = np.hsplit(rule.pictures(self._linear, first_run), self._settings.parts)
        return DiffusionRuns(
            ends=rule.pictures(self._linear, stages[-1].consulted.T),
            noisy=with_channels(np.vstack(noisy), self.problem.channels),
            guesses=guesses,
        )

    def trained(self, rounds: int) -> Trained:
        """Give the network's estimate and losses after so many rounds of training."""
        network = self._learners.network
        weights = network.weights_after(steps_after(self._settings, rounds))
        return Trained(network.restore(weights, self._linear).astype(np.float32), network.losses(weights))


example_of = large_cache(1)(Example)
