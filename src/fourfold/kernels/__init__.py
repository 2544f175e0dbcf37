"""Fused loops and the thread pool that runs them: the only place with Numba or threads."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
