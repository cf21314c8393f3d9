"""What a lab is: its settings, its run and its charts."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
