"""Axes for quantities that span several orders of magnitude."""

from collections.abc import Sequence
from itertools import product
from math import ceil, floor, log10
from typing import Any

import numpy as np

from fourfold.render.figures.marks import Axis, Panel
from fourfold.render.notation import with_suffix

_MOST_TICKS, _SQUEEZED = 4, 30


def axis_over(title: str, values: Any, knee: float = 0.0, from_zero: bool = False) -> Axis:
    """Give an axis for some values. With a knee, it is logarithmic beyond that."""
    known = _finite(values)
    if not knee:
        return Axis(title, from_zero=from_zero, large=bool(np.abs(known).max(initial=0) >= 1e5))
    places = np.arcsinh(np.r_[known, [0.0] * from_zero] / knee)
    margin = 0.04 * np.ptp(places)
    low, high = knee * np.sinh([places.min() - margin, places.max() + margin])
    return Axis(title, limits=(float(low), float(high)), scale="asinh", knee=knee)


def knee_for(estimates: Any, ends: Any = ()) -> float:
    """Give a knee if the largest value would squeeze most estimates against 0, or else 0."""
    sizes = np.sort(np.abs(_finite(estimates)))
    if (sizes := sizes[sizes > 0]).size < 2:
        return 0.0
    largest = np.abs(_finite(ends)).max(initial=sizes[-1])
    if largest >= 1e300 or largest <= _SQUEEZED * sizes[(sizes.size - 1) // 2]:
        return 0.0
    return 10.0 ** floor(log10(max(sizes[sizes.size // 10], largest * 1e-12, 1e-300)))


def _finite(values: Any) -> Any:
    values = np.array(values, np.float64).ravel()
    return values[np.isfinite(values)]


def scale_note(panels: Sequence[Panel]) -> str:
    """Give the end of a caption, if an axis is not linear."""
    bent = any(axis.scale == "asinh" for panel in panels for axis in (panel.x, panel.y))
    return " Sizes vary so much that the scale is logarithmic, except near 0." * bent


def asinh_ticks(axis: Axis) -> tuple[list[float], list[str]]:
    """Give round values that lie well apart on an "asinh" axis, and their labels."""
    assert axis.limits
    low, high = axis.limits
    powers = range(floor(log10(axis.knee)), min(ceil(log10(max(-low, high, axis.knee))), 307) + 1)

    def place(value: float) -> float:
        return float(np.arcsinh(value / axis.knee))

    gap, ticks = (place(high) - place(low)) / (_MOST_TICKS + 1), [0.0] * (low <= 0 <= high)
    for digit, power, sign in product((1, 3, 2), reversed(powers), (1, -1)):
        value = float(f"{sign * digit}e{power}")
        if low <= value <= high and all(abs(place(value) - place(x)) >= gap for x in ticks):
            ticks.append(value)
    ticks.sort()
    if all(1e-4 <= abs(tick) < 1e15 for tick in ticks if tick):
        return ticks, list(map(with_suffix, ticks))
    return ticks, [f"{tick:.0e}" if tick else "0" for tick in ticks]


def logit_ticks(low: float, high: float) -> tuple[list[float], list[str]]:
    """Give round probabilities that lie well apart on a "logit" axis, and their labels.

    >>> logit_ticks(1e-6, 0.9999)[1]
    ['1e-06', '0.001', '0.5', '0.999']
    """
    places = np.log([low, high]) - np.log1p([-low, -high])
    step = max(ceil(np.ptp(places) / np.log(10) / 4), 1)
    powers = np.arange(step, 300, step).tolist()
    ticks = [float(f"1e-{x}") for x in reversed(powers)] + [0.5]
    ticks += [round(1 - 10.0**-x, x) for x in powers if x <= 12]
    ticks = [tick for tick in ticks if low <= tick <= high]
    return ticks, [f"{x:g}" if x <= 0.99999 else f"1−{1 - x:.0e}" for x in ticks]
