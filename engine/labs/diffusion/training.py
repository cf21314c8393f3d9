"""One iteration: the network takes a step of Adam on fresh pairs, and any rival GAN takes one of its own."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.errors import Halted
from estlab.engine.labs.diffusion.denoisers import Denoisers
from estlab.engine.labs.diffusion.rival import BATCH as RIVAL_BATCH
from estlab.engine.labs.diffusion.rival import Rival, RivalState
from estlab.engine.labs.diffusion.settings import DiffusionSettings
from estlab.engine.numerics.diffusion import Batch, falling_rate, learn
from estlab.engine.numerics.gan import Noise
from estlab.engine.numerics.optimisers import Learner
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.trace import Trace

BATCH = 256

_BATCH_STREAM = 0
_WEIGHT_STREAM = 1
_BLOCK = 16  # The pairs of so many iterations are drawn together, which is quicker.
_DIVERGED = 1e4  # Training halts at this loss. The untrained network has the loss 1.


class DiffusionState(NamedTuple):
    """All that the run has learned and logged after some iterations."""

    iteration: int
    learner: Learner
    losses: Trace
    gan: RivalState | None


class Draw(NamedTuple):
    """The random numbers of one iteration."""

    batch: Batch
    gan_noise: Noise | None


class Trainer:
    """The data, the networks and the rules of one run. It holds nothing that changes as the run goes on."""

    def __init__(self, settings: DiffusionSettings) -> None:
        self._settings = settings
        self.denoisers = Denoisers(settings)
        self.rival = None if settings.gan == "none" else Rival(settings)
        self._block = lru_cache(2)(partial(_block_of_draws, self.denoisers, self.rival, settings.seed))

    def start(self) -> DiffusionState:
        """Return the untrained networks. The denoiser starts as the linear rule."""
        rng = stream(self._settings.seed, _WEIGHT_STREAM)
        learner = Learner(self.denoisers.learned.first_weights(rng))
        return DiffusionState(0, learner, Trace(1), self.rival.start(rng) if self.rival else None)

    def draw(self, iteration: int) -> Draw:
        """Return the random numbers of an iteration."""
        block, offset = divmod(iteration, _BLOCK)
        return self._block(block)[offset]

    @np.errstate(all="ignore")
    def step(self, state: DiffusionState, draw: Draw) -> DiffusionState:
        """Return the state after one more iteration. Raises Halted if training has diverged."""
        rate = falling_rate(self._settings.rate, state.iteration, self._settings.iterations)
        learner, loss = learn(self.denoisers.learned, state.learner, draw.batch, rate)
        if not loss < _DIVERGED:  # NaN fails this test too.
            raise Halted(
                f"Training diverged in iteration {state.iteration + 1:,}: the network's error is over "
                f"{_DIVERGED:,.0f} times the linear rule's."
            )
        gan = None
        if self.rival and state.gan and draw.gan_noise:
            gan = self.rival.step(state.gan, draw.gan_noise, state.iteration)
        return DiffusionState(state.iteration + 1, learner, state.losses.append((loss,)), gan)


@large_cache(4)
def trainer_for(settings: DiffusionSettings) -> Trainer:
    """Return the trainer of `settings.for_training()`. So dragging a point rebuilds nothing."""
    return Trainer(settings)


def _block_of_draws(denoisers: Denoisers, rival: Rival | None, seed: int, block: int) -> list[Draw]:
    """Return the draws of _BLOCK iterations. The GAN's come last, so it changes none of the network's."""
    rng = stream(seed, _BATCH_STREAM, block)
    batches = [Batch(*parts) for parts in _by_iteration(denoisers.pairs(rng, _BLOCK * BATCH))]
    if rival is None:
        return [Draw(batch, None) for batch in batches]
    noises = [Noise(*parts) for parts in _by_iteration(rival.noise(rng, _BLOCK * RIVAL_BATCH))]
    return list(map(Draw, batches, noises))


def _by_iteration(arrays: Iterable[Array]) -> Iterator[tuple[Array, ...]]:
    """Yield each iteration's share of these arrays, whose last axis runs over a block's samples."""
    return zip(*(np.split(array, _BLOCK, axis=-1) for array in arrays), strict=True)
