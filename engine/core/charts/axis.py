"""An axis of a panel. A value is what the data say, and its position is where that lies along the axis."""

from dataclasses import dataclass, field

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts.marks import Span

LARGEST_EXPONENT = 300  # A float ends at about 1e308.
_FLAT = 1e-9  # Positions that differ by less than this share of their size differ only by rounding.


@dataclass(frozen=True)
class Axis:
    label: str
    log: bool = False
    whole: bool = False  # Only whole numbers get a tick.
    includes: tuple[float, ...] = field(default=(), compare=False)  # The range always covers these values.
    quiet: bool = False  # The window leaves out the label, to save room.
    knee: float = 0.0  # If it has one, it is even between ±knee, and logarithmic beyond on both sides.

    def place(self, values: Array) -> Array:
        """Return the positions of these values. On a log axis, what is not positive lies at −∞."""
        if self.knee:
            return np.arcsinh(values / self.knee)
        if not self.log:
            return values
        with np.errstate(divide="ignore"):
            return np.log10(np.maximum(values, 0))

    def value_at(self, position: float) -> float:
        """Return the value at this position, which undoes `place`."""
        if self.knee:
            return self.knee * float(np.sinh(position))
        return 10.0 ** min(position, LARGEST_EXPONENT) if self.log else position

    def span(self, values: list[Array], margin: float) -> Span:
        """Return positions that enclose the values and `includes`, with this share added on each side."""
        positions = self.place(np.concatenate([np.array(self.includes), *values]))
        positions = positions[np.isfinite(positions)]
        if positions.size == 0:
            positions = np.array([0.0, 1.0])
        low = float(positions.min())
        high = float(positions.max())
        if high - low > _FLAT * max(abs(low), abs(high)):
            pad = margin * (high - low)
        else:  # A constant has no range of its own, so it gets one that suits its size.
            pad = 0.1 * abs(low) or 0.5
        return low - pad, high + pad
