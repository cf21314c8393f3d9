"""One adversarial fit by the slides' gradient method: a step for D, and then one for θ."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.errors import Halted
from estlab.engine.labs.classical.common.study import Fit
from estlab.engine.labs.classical.unpaired.game import squash
from estlab.engine.labs.classical.unpaired.settings import UnpairedSettings
from estlab.engine.labs.classical.unpaired.study import Unpaired
from estlab.engine.labs.classical.unpaired.transformations import centre_and_spread
from estlab.engine.numerics.gan_losses import LOSSES
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.trace import Trace

_BATCH = 125
_BATCH_STREAM, _DATA_STREAM, _WEIGHT_STREAM, _BOOTSTRAP_STREAM = range(4)
_RESAMPLES, _RESAMPLED = 100, 2000
_HEAD_START = 0.6  # how far from a robust guess each parameter starts, in the data's spread
_LOSS = LOSSES["cross_entropy"]


class FitState(NamedTuple):
    iteration: int
    d: Learner
    shift: Learner  # from the first θ, in units that move the samples alike
    average: Array  # of the shift
    path: Trace  # the shift after each iteration


class Fitter:
    def __init__(self, settings: UnpairedSettings) -> None:
        self.settings, self.study = settings, Unpaired(settings)
        self.model = self.study.model
        self.simulated = settings.given_samples is None  # otherwise the truth and the density are unknown
        dimensions = self.model.views.shape[1]
        self._network = Network(dimensions, 1, 8 * dimensions**2, 1, "tanh")

    @cached_property
    def data(self) -> tuple[Array, Array, Array]:
        if given := self.settings.given_samples:
            x, z = (samples.values().T[None] for samples in given)
            return x, z, z
        return self.study.data(stream(self.settings.seed, _DATA_STREAM), 1, self.settings.n)

    @cached_property
    def _view(self) -> tuple[Array, Array]:
        centre, spread = centre_and_spread(self.data[0][0])
        return centre, spread.mean(keepdims=True)

    @cached_property
    @np.errstate(all="ignore")
    def _frame(self) -> tuple[Array, Array]:
        """Choose the units of the shift, and a first θ that is far enough off to leave a path to watch."""
        x, _, z = self.data
        guess = self.model.robust_starts(x, z)[0]
        guess = np.nan_to_num(self.model.nearest_twin(guess) if self.simulated else guess, nan=1.0)
        stretch = squash(self.model(z, guess)[0], *self._view)[1]
        moves = np.sqrt(((self.model.slopes(z, guess)[0] * stretch) ** 2).sum(axis=1).mean(axis=1))
        units = np.where(moves > 1e-30, 1 / moves, 1.0)
        return guess[0] + _HEAD_START * units, units

    @cached_property
    def rivals(self) -> dict[str, Fit]:
        """Fit the same data with the other estimators."""
        return {key: self.study.fit(key, *self.data) for key in ("mle", "moments") if self.study.can_run(key)}

    @cached_property
    def standard_errors(self) -> dict[str, Array]:
        """Bootstrap the user's own samples. Large sets are resampled smaller, and scaled back."""
        if self.simulated:
            return {}
        rng, sets = stream(self.settings.seed, _BOOTSTRAP_STREAM), [v[0, 0] for v in self.data[::2]]
        share = min(1.0, max(_RESAMPLED / max(map(len, sets)), 50 / min(map(len, sets))))
        x, z = (rng.choice(samples, (_RESAMPLES, 1, round(share * len(samples)))) for samples in sets)
        fits = {key: self.study.fit(key, x, z, z).theta for key in ("adversarial", *self.rivals)}
        return {
            key: 1.4826 * np.median(abs(theta - np.median(theta, 0)), 0) * share**0.5
            for key, theta in fits.items()
        }

    def theta(self, shift: Array) -> Array:
        return self._frame[0] + self._frame[1] * shift

    def estimates(self, state: FitState) -> dict[str, Array]:
        return {"adversarial": self.theta(state.average)} | {
            k: fit.theta[0] for k, fit in self.rivals.items()
        }

    def discriminate(self, state: FitState, samples: Array) -> Array:
        return _LOSS.output(self._network(state.d.weights, squash(samples, *self._view)[0])[0])

    def start(self) -> FitState:
        weights = self._network.first_weights(stream(self.settings.seed, _WEIGHT_STREAM))
        first, last = self._network.matrices(weights)
        first[:, :-1] /= np.linalg.norm(first[:, :-1], axis=1, keepdims=True)
        first[:, -1], last[:] = np.linspace(-2.5, 2.5, len(first)), 0
        shift = np.zeros(len(self.model.names))
        return FitState(0, Learner(weights), Learner(shift), shift, Trace(len(shift)).append(tuple(shift)))

    def batch(self, iteration: int) -> tuple[Array, Array]:
        rng, (x, _, z) = stream(self.settings.seed, _BATCH_STREAM, iteration), self.data
        return x[0][:, rng.integers(x.shape[-1], size=_BATCH)], z[..., rng.integers(z.shape[-1], size=_BATCH)]

    @np.errstate(all="ignore")
    def step(self, state: FitState, batch: tuple[Array, Array]) -> FitState:
        s, network, (x, z), done = self.settings, self._network, batch, state.iteration + 1
        decay = min(1.0, 2 * (1 - state.iteration / s.iterations))
        theta = self.theta(state.shift.weights)[None]
        fake, stretch = squash(self.model(z, theta)[0], *self._view)

        tape = network.forward(state.d.weights, np.hstack([squash(x, *self._view)[0], fake]), reuse=True)
        pulls = np.hstack([_LOSS.phi(tape.output[:, :_BATCH])[1], _LOSS.psi(tape.output[:, _BATCH:])[1]])
        d = adam(state.d, network.backpropagate(tape, -pulls / _BATCH), s.d_rate * decay, 0.5, 0.99)

        tape = network.forward(d.weights, fake, reuse=True)
        pulled = network.pull_back(tape, _LOSS.psi(tape.output)[1] / _BATCH)
        by_sample = network.by_input(tape, pulled) * stretch
        gradient = (self.model.slopes(z, theta)[0] * by_sample).sum(axis=(1, 2)) * self._frame[1]
        if not np.isfinite(gradient).all():
            raise Halted(f"The fit stopped in iteration {done:,}: T has no value at this θ.")
        shift = adam(state.shift, gradient, s.theta_rate * decay, 0.5, 0.99)
        average = state.average + (shift.weights - state.average) / max(done - s.iterations // 2, 1)
        return FitState(done, d, shift, average, state.path.append(tuple(shift.weights)))


@large_cache(2)
def fitter_for(plain_settings: UnpairedSettings) -> Fitter:
    return Fitter(plain_settings)
