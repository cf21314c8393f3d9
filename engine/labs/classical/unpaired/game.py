"""The cross-entropy game between X and T(Z, θ), against a logistic discriminator D on fixed tanh units."""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.classical.unpaired.transformations import Transformation, centre_and_spread

_UNITS = np.linspace(-3.5, 3.5, 8, dtype=np.float32)[:, None]
_RIDGE = 1e-4
_REPLIES = 25  # Newton steps for D, at most


def squash(samples: Array, centre: Array, spread: Array) -> tuple[Array, Array]:
    """Bring samples to unit size for a discriminator, whatever their tails. Also give the slope."""
    standard = ((samples - centre) / spread).clip(-1e15, 1e15).astype(np.float32)
    return np.arcsinh(standard), 1 / spread / np.sqrt(1 + standard * standard)


def _features(squashed: Array) -> Array:
    trials, views, count = squashed.shape
    features = np.ones((trials, views * len(_UNITS) + 1, count), np.float32)
    features[:, 1:] = (squashed[:, :, None] - _UNITS).reshape(trials, -1, count)
    np.tanh(features[:, 1:], out=features[:, 1:])
    return features


def _belief(weights: Array, features: Array) -> Array:
    """Give D's belief that a sample is real."""
    return 0.5 + 0.5 * np.tanh((weights.mT / 2).astype(np.float32) @ features)


class Game:
    """The objective for θ is the value of the game when D replies as well as it can.

    It is scaled like a log-likelihood, so it rises by about ½ when θ is one standard error off.
    """

    def __init__(self, model: Transformation, x: Array, z: Array) -> None:
        self._model, self._z = model, z
        self._centre, self._spread = centre_and_spread(model.views @ x)
        self._real = _features(squash(model.views @ x, self._centre, self._spread)[0])
        self._scale = 2 / (1 / x.shape[-1] + 1 / z.shape[-1])

    def __call__(self, theta: Array, rows: Array) -> tuple[Array, Array, Array]:
        model, z = self._model, self._z[rows]
        squashed, stretch = squash(model.views @ model(z, theta), self._centre[rows], self._spread[rows])
        fake = _features(squashed)
        value, weights, curvature = self._reply(self._real[rows], fake)

        # How D's gradient answers to θ. With it, the step for θ foresees D's next reply.
        moves = (model.views @ model.slopes(z, theta) * stretch[:, None]).astype(np.float32).swapaxes(1, 2)
        bends = (1 - fake[:, 1:] ** 2).reshape(len(rows), len(model.views), len(_UNITS), -1)
        coupling = bends @ (moves * _belief(weights, fake)[:, None]).mT / -z.shape[-1]
        coupling = np.insert(coupling.reshape(len(rows), -1, theta.shape[1]).astype(float), 0, 0, axis=1)
        gradient, bend = (coupling.mT @ weights)[..., 0], coupling.mT @ np.linalg.solve(curvature, coupling)
        return self._scale * value, self._scale * gradient, self._scale * bend

    def _reply(self, real: Array, fake: Array) -> tuple[Array, Array, Array]:
        """Find the best D by Newton's method. Give its gain over guessing, its weights and curvature."""
        trials, size, n = real.shape
        values = np.empty(trials)
        weights = np.zeros((trials, size, 1))
        curvatures = np.empty((trials, size, size))
        rows, m = np.arange(trials), fake.shape[-1]
        for _ in range(_REPLIES):
            raise_if_cancelled()
            w = weights[rows]
            on_real, on_fake = _belief(w, real), _belief(w, fake)
            gradient = real @ (1 - on_real).mT / n - fake @ on_fake.mT / m - _RIDGE * w
            curvature = _RIDGE * np.eye(size) + sum(
                (features * (belief * (1 - belief))) @ features.mT / features.shape[-1]
                for features, belief in ((real, on_real), (fake, on_fake))
            )
            change = np.linalg.solve(curvature, gradient)
            gain = (change * gradient).sum(axis=(1, 2))
            logs = sum(
                np.log(2 * right + 1e-30).mean(axis=(1, 2), dtype=float) for right in (on_real, 1 - on_fake)
            )
            values[rows] = logs - _RIDGE / 2 * (w * w).sum(axis=(1, 2)) + gain / 2
            weights[rows], curvatures[rows] = w + change, curvature
            going = gain * self._scale > 0.02
            if not going.any():
                break
            if not going.all():
                rows, real, fake = rows[going], real[going], fake[going]
        return values, weights, curvatures
