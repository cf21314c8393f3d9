"""The part of the line or the plane that the plots show, and densities on a grid over it."""

from collections.abc import Sequence

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.charts import Span
from estlab.engine.lab_common.points.data import PointData
from estlab.engine.lab_common.training_curves import percent

_DATA_SDS = 3  # The data count as reaching this far beyond their outer centres.
_HALF_SIDE = 0.65  # It is a share of the data's extent, and leaves a margin of 15% at each end.
# The keys of these two are the number of dimensions.
_CELLS = {1: 200, 2: 80}  # The grid has this many along each axis.
_BLUR = {1: 0.012, 2: 0.018}  # The smoothing kernel's sd is this share of the side.
_SMOOTHED = 4000  # A density is estimated from at most this many samples.
_WORTH_SAYING = 0.02  # A plot says so if this share of the samples is out of view.
_FAR = 1e9  # Samples are held within this many kernel sds, so that their squares fit single precision.
_LEAST_EXPONENT = -30  # Lower ones would lead to subnormal numbers, with which the processor is slow.


class Region:
    """A box with equal sides that holds the data, and the untrained generator's samples around `start`."""

    def __init__(self, data: PointData, start: float = 0.0) -> None:
        self._data = data
        reach = _DATA_SDS * data.law.sd
        low = np.minimum(data.law.centres.min(axis=1) - reach, start - 1)
        high = np.maximum(data.law.centres.max(axis=1) + reach, start + 1)
        half = float(_HALF_SIDE * (high - low).max())
        middles = ((low + high) / 2).tolist()
        self.side = 2 * half
        self.spans: list[Span] = [(middle - half, middle + half) for middle in middles]

    @property
    def across(self) -> Span:
        """The range of the first axis."""
        return self.spans[0]

    @property
    def plane(self) -> tuple[Span, Span]:
        """The ranges across and up. Data on a line get a height from −1 to 1."""
        up = self.spans[1] if len(self.spans) > 1 else (-1.0, 1.0)
        return self.across, up

    @cached_property
    def grid(self) -> list[Array]:
        """The middles of the grid's cells along each axis."""
        cells = _CELLS[self._data.dimensions]
        return [low + (high - low) * (np.arange(cells) + 0.5) / cells for low, high in self.spans]

    @property
    def grid_shape(self) -> tuple[int, ...]:
        """The number of cells along each axis."""
        return tuple(len(axis) for axis in self.grid)

    @cached_property
    def grid_points(self) -> Array:
        """The middle of every cell, (dimensions, cells). Values at them can be reshaped to `grid_shape`."""
        return all_combinations(self.grid)

    def estimated_density(self, samples: Array) -> Array:
        """Return an estimate of the samples' density in each cell, in `grid_shape`."""
        blur = _BLUR[self._data.dimensions] * self.side
        return smoothed_density(samples[:, :_SMOOTHED], self.grid, blur)

    @cached_property
    def estimated_real_density(self) -> Array:
        """The real density, blurred like any estimate, so that the two can be compared."""
        return self.estimated_density(self._data.held_real)

    def out_of_view(self, samples: Array) -> str:
        """Return a subtitle such as "12% out of view", or nothing if hardly any samples are."""
        low, high = np.transpose(self.spans)
        is_outside = (samples < low[:, None]) | (samples > high[:, None])
        share = is_outside.any(axis=0).mean()
        return f"{percent(share)} out of view" if share >= _WORTH_SAYING else ""


def all_combinations(axes: Sequence[Array]) -> Array:
    """Return the points of the grid with these axes, as (axes, points). The last axis changes fastest."""
    return np.array(np.meshgrid(*axes, indexing="ij")).reshape(len(axes), -1)


def smoothed_density(
    samples: Array, axes: Sequence[Array], blur: float, weights: Array | None = None
) -> Array:
    """Return the Gaussian kernel density estimate on the grid of one or two axes. Axis i is coordinate i.

    A round kernel is a product of one kernel along each axis, so in the plane the sum is a matrix product.
    Each sample counts once, or as often as `weights` says. Their mean must be 1.
    """
    kernels = [_kernel(axis, values, blur) for axis, values in zip(axes, samples, strict=True)]
    if weights is not None:
        kernels[0] = kernels[0] * weights
    total = kernels[0].sum(axis=1) if len(axes) == 1 else kernels[0] @ kernels[1].T
    kernel_volume = (blur * np.sqrt(2 * np.pi)) ** len(axes)
    return total.astype(float) / (samples.shape[1] * kernel_volume)


def _kernel(axis: Array, values: Array, blur: float) -> Array:
    """Return exp(−(a − v)²/(2·blur²)) for each a on the axis and each value v. It works in place."""
    scaled_axis = (axis / blur).astype(np.float32)
    scaled_values = (values / blur).clip(-_FAR, _FAR).astype(np.float32)
    exponent = np.subtract.outer(scaled_axis, scaled_values)
    exponent *= exponent
    exponent *= -0.5
    np.maximum(exponent, _LEAST_EXPONENT, out=exponent)
    return np.exp(exponent, out=exponent)
