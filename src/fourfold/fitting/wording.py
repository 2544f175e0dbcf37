"""Values as people read them and as JSON holds them."""

import math
from typing import Any

from fourfold.errors import quoted


def name_text(name: str) -> str:
    """A column's name as it is, unless it holds control codes or nothing."""
    return name if name.isprintable() and name.strip() else quoted(name)


def plain(value: Any) -> Any:
    """A value that strict JSON can hold: None for what is not finite, and text for dates."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def six_digits(value: float) -> str:
    """A result to six digits, with every whole digit shown while floats still hold them all."""
    if math.isnan(value):
        return "undefined"
    if not 1e5 <= abs(value) < 1e15:
        return f"{value:.6g}"
    return f"{value:.1f}" if value % 1 else f"{value:.0f}"
