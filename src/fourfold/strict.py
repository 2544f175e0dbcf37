"""Values as strict JSON can hold them."""

from math import isfinite
from typing import Any

import numpy as np


def strict(value: Any) -> Any:
    """Turn NaN and infinity into None, arrays into lists, and dates and other objects into text."""
    if type(value) in (str, int):
        return value
    if isinstance(value, np.ndarray | np.generic):
        kind = value.dtype.kind
        if kind in "biu" or (kind == "f" and np.isfinite(value).all()):
            return value.tolist()
        if kind in "mM":
            # As Python objects, nanosecond dates would be integers.
            return [strict(item) for item in value] if value.ndim else str(value)  # type: ignore[union-attr]
        value = value.tolist()
    if isinstance(value, float):
        return value if isfinite(value) else None
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if isinstance(value, dict):
        return {str(key): strict(item) for key, item in value.items()}
    return value if value is None or isinstance(value, str | int) else str(value)
