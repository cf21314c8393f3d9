"""The note's model-agnostic estimator: a network that is trained on pairs, and scored on others."""

from engine.core import Array
from engine.labs.linear.plan import Point
from engine.labs.linear.sensor import Sensor
from engine.labs.linear.settings import LinearSettings
from engine.labs.linear.world import pairs_from
from engine.numerics.regressor import BATCH, Regressor
from engine.numerics.sampling import stream

_TESTS = 1000
_STREAM = 2  # with a second number, so that it meets neither H's stream nor a training set's
_TRAINING, _TEST, _STEPS = 0, 1, 2


class Trained(Regressor):
    """For the sensor's first trial. Every point of a sweep uses the same random numbers."""

    def __init__(self, settings: LinearSettings, point: Point, sensor: Sensor, seed: int) -> None:
        self._settings, self._point, self._sensor, self._seed = settings, point, sensor, seed
        steps = settings.neural_steps
        self._pairs = self._draw(_TRAINING, min(point.n_t, steps * BATCH))  # it would see no more
        super().__init__(*self._pairs, settings.neural_width, steps, stream(seed, _STREAM, _STEPS))

    def _draw(self, purpose: int, count: int) -> tuple[Array, Array]:
        size = self._settings.n_y + self._point.n_x
        white = stream(self._seed, _STREAM, purpose).standard_normal((count, size))
        return pairs_from(self._settings, self._point, self._sensor, white)

    def error(self, on_training_pairs: bool) -> float:
        x, y = self._pairs if on_training_pairs else self._draw(_TEST, _TESTS)
        return float(((self(x) - y) ** 2).sum(axis=1).mean())
