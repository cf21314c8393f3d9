"""Arrays in, arrays out. Leading axes, written `...` in shapes, are a batch of trials."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
