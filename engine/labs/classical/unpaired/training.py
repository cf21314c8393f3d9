"""One adversarial fit by the slides' gradient method: a step for D, and then one for θ.

    J(θ, ϑ) = mean of φ(D(X, ϑ)) + mean of ψ(D(T(Z, θ), ϑ)),   with φ = log D and ψ = log(1 − D)

D climbs J, and θ descends it. There is one data set, so every array of samples has a single trial.
"""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property, large_cache
from estlab.engine.core.errors import Halted
from estlab.engine.labs.classical.common.study import Fit
from estlab.engine.labs.classical.unpaired.game import Squashed, squash
from estlab.engine.labs.classical.unpaired.quantiles import Bulk, bulk_of
from estlab.engine.labs.classical.unpaired.settings import UnpairedSettings
from estlab.engine.labs.classical.unpaired.study import DataSets, Unpaired
from estlab.engine.numerics.gan_losses import LOSSES
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner, adam
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.trace import Trace

_BATCH_STREAM, _DATA_STREAM, _WEIGHT_STREAM, _BOOTSTRAP_STREAM = range(4)
_LOSS = LOSSES["cross_entropy"]
_BATCH = 125  # A batch has this many samples of X, and as many of Z.
_ADAM_BETAS = (0.5, 0.99)
_UNITS_ON_A_LINE = 8  # D has this many units for samples on a line, and four times as many in the plane.
_UNIT_REACH = 2.5  # D's units start evenly spread out to here, over the squashed samples.
_HEAD_START = 0.6  # Each parameter starts this far from a robust guess, in units of the data's spread.
_NO_MOVE = 1e-30  # A parameter that moves the samples less than this has no unit of its own.

_BOOTSTRAP_RESAMPLES = 100
# To save time, the larger set is resampled with about the first number of samples. But the smaller set keeps
# the second number, if it has so many.
_RESAMPLED_SIZE = 2000
_LEAST_RESAMPLED_SIZE = 50
_SD_PER_MAD = 1.4826  # A Gaussian's sd is this many times its median absolute deviation.


class FitState(NamedTuple):
    iteration: int
    d: Learner
    shift: Learner  # `_Coordinates` turns it into θ.
    # The shift is averaged over the second half of the run. Before that, this is the latest shift.
    average: Array
    path: Trace  # It holds the shift after each iteration.


class Minibatch(NamedTuple):
    x: Array  # (dimensions, count)
    z: Array  # (1, dimensions, count)


class _Coordinates(NamedTuple):
    """θ = first + units·shift. A shift of 1 in any parameter moves the samples about equally far."""

    first: Array
    units: Array


class Fitter:
    def __init__(self, settings: UnpairedSettings) -> None:
        self.settings = settings
        self.study = Unpaired(settings)
        self.model = self.study.model
        dimensions = self.model.directions.shape[1]
        self._network = Network(dimensions, 1, _UNITS_ON_A_LINE * dimensions**2, 1, "tanh")

    @cached_property
    def data(self) -> DataSets:
        """Give the user's samples, or else one simulated trial."""
        given = self.settings.given_samples
        if given is None:
            return self.study.data(stream(self.settings.seed, _DATA_STREAM), 1, self.settings.n)
        return _without_pairs(given.x.values().T[None], given.z.values().T[None])

    @cached_property
    def _bulk(self) -> Bulk:
        """Give the centre of X, and one spread for all its dimensions, so that D sees its true shape."""
        centre, spread = bulk_of(self.data.x[0])
        return Bulk(centre, spread.mean(keepdims=True))

    def _generated(self, z: Array, theta: Array) -> Squashed:
        """Give T(z, θ) as D sees it, as (dimensions, count). θ is (parameters,)."""
        return squash(self.model(z, theta[None])[0], self._bulk)

    @cached_property
    @np.errstate(all="ignore")
    def _coordinates(self) -> _Coordinates:
        """Choose the units of the shift, and a first θ that is far enough off to leave a path to watch."""
        x, _, z = self.data
        guesses = self.model.robust_starts(x, z)[0]
        if self.model.simulated:
            guesses = self.model.nearest_twin(guesses)
        (guess,) = np.nan_to_num(guesses, nan=1.0)
        slopes = self.model.slopes(z, guess[None])[0] * self._generated(z, guess).slopes
        rms_moves = np.sqrt((slopes**2).sum(axis=1).mean(axis=1))
        units = np.where(rms_moves > _NO_MOVE, 1 / rms_moves, 1.0)
        return _Coordinates(guess + _HEAD_START * units, units)

    def theta(self, shift: Array) -> Array:
        """Give θ for a shift, or for each row of several."""
        return self._coordinates.first + self._coordinates.units * shift

    @cached_property
    def rivals(self) -> dict[str, Fit]:
        """Give the other estimators' fits to the same data."""
        return {key: self.study.fit(key, self.data) for key in ("mle", "moments") if self.study.can_run(key)}

    def estimates(self, state: FitState) -> dict[str, Array]:
        """Give each estimator's θ, as (parameters,)."""
        of_rivals = {key: fit.theta[0] for key, fit in self.rivals.items()}
        return {"adversarial": self.theta(state.average)} | of_rivals

    @cached_property
    def standard_errors(self) -> dict[str, Array]:
        """Give each estimator's standard errors on the user's own samples, by the bootstrap.

        Large sets are resampled smaller, and the result is scaled back: the m-out-of-n bootstrap. The scatter
        is measured by the median absolute deviation, which a few failed fits do not move.
        """
        if self.model.simulated:
            return {}
        rng = stream(self.settings.seed, _BOOTSTRAP_STREAM)
        sizes = self.data.x.size, self.data.z.size
        share = min(1.0, max(_RESAMPLED_SIZE / max(sizes), _LEAST_RESAMPLED_SIZE / min(sizes)))

        def resampled(samples: Array) -> Array:
            return rng.choice(samples.ravel(), (_BOOTSTRAP_RESAMPLES, 1, round(share * samples.size)))

        data = _without_pairs(resampled(self.data.x), resampled(self.data.z))
        errors = {}
        for key in ("adversarial", *self.rivals):
            theta = self.study.fit(key, data).theta
            deviation = np.median(abs(theta - np.median(theta, axis=0)), axis=0)
            errors[key] = _SD_PER_MAD * deviation * share**0.5
        return errors

    def discriminate(self, state: FitState, samples: Array) -> Array:
        """Give D's belief that each sample is data, for samples as (dimensions, count)."""
        (scores,) = self._network(state.d.weights, squash(samples, self._bulk).values)
        return _LOSS.output(scores)

    def start(self) -> FitState:
        """Give the first state. D's units cover the data evenly, and D says ½ everywhere."""
        weights = self._network.first_weights(stream(self.settings.seed, _WEIGHT_STREAM))
        hidden_layer, output_layer = self._network.matrices(weights)
        hidden_layer[:, :-1] /= np.linalg.norm(hidden_layer[:, :-1], axis=1, keepdims=True)
        hidden_layer[:, -1] = np.linspace(-_UNIT_REACH, _UNIT_REACH, len(hidden_layer))
        output_layer[:] = 0
        shift = np.zeros(len(self.model.names))
        return FitState(0, Learner(weights), Learner(shift), shift, Trace(len(shift)).append(tuple(shift)))

    def batch(self, iteration: int) -> Minibatch:
        """Draw this iteration's samples from the two sets."""
        rng = stream(self.settings.seed, _BATCH_STREAM, iteration)
        x, _, z = self.data
        chosen_x = rng.integers(x.shape[-1], size=_BATCH)
        chosen_z = rng.integers(z.shape[-1], size=_BATCH)
        return Minibatch(x[0][:, chosen_x], z[..., chosen_z])

    @np.errstate(all="ignore")
    def step(self, state: FitState, batch: Minibatch) -> FitState:
        """Give the state after one step of D and one of θ."""
        settings = self.settings
        done = state.iteration + 1
        # The rates fall to 0 during the second half of the run.
        decay = min(1.0, 2 * (1 - state.iteration / settings.iterations))
        theta = self.theta(state.shift.weights)
        fake = self._generated(batch.z, theta)

        d_gradient = self._gradient_for_d(state.d.weights, squash(batch.x, self._bulk).values, fake.values)
        d = adam(state.d, d_gradient, settings.d_rate * decay, *_ADAM_BETAS)

        shift_gradient = self._gradient_for_shift(d.weights, fake, batch.z, theta)
        if not np.isfinite(shift_gradient).all():
            raise Halted(f"The fit stopped in iteration {done:,}: T has no value at this θ.")
        shift = adam(state.shift, shift_gradient, settings.theta_rate * decay, *_ADAM_BETAS)

        averaged_steps = max(done - settings.iterations // 2, 1)
        average = state.average + (shift.weights - state.average) / averaged_steps
        return FitState(done, d, shift, average, state.path.append(tuple(shift.weights)))

    def _gradient_for_d(self, weights: Array, real: Array, fake: Array) -> Array:
        """Give the gradient of −J by D's weights."""
        tape = self._network.forward(weights, np.hstack([real, fake]), reuse=True)
        _, phi_slopes = _LOSS.phi(tape.output[:, :_BATCH])
        _, psi_slopes = _LOSS.psi(tape.output[:, _BATCH:])
        return self._network.backpropagate(tape, -np.hstack([phi_slopes, psi_slopes]) / _BATCH)

    def _gradient_for_shift(self, weights: Array, fake: Squashed, z: Array, theta: Array) -> Array:
        """Give the gradient of J by the shift, by the chain rule through D, the squashing and T."""
        tape = self._network.forward(weights, fake.values, reuse=True)
        _, psi_slopes = _LOSS.psi(tape.output)
        by_squashed = self._network.by_input(tape, self._network.pull_back(tape, psi_slopes / _BATCH))
        by_sample = by_squashed * fake.slopes
        by_theta = (self.model.slopes(z, theta[None])[0] * by_sample).sum(axis=(1, 2))
        return by_theta * self._coordinates.units


def _without_pairs(x: Array, z: Array) -> DataSets:
    """Give data sets in which nobody knows the z behind each x."""
    return DataSets(x, np.full_like(x, np.nan), z)


@large_cache(2)
def fitter_for(plain_settings: UnpairedSettings) -> Fitter:
    """Give a fitter. Labs that differ only in what they show share one, so a drag draws no new data."""
    return Fitter(plain_settings)
