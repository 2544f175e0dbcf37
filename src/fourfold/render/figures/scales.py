"""Axes for quantities that span several orders of magnitude."""

from itertools import product
from math import ceil, floor, log10

import numpy as np

from fourfold.render.figures.marks import Axis

_MOST_TICKS = 6
_SUFFIXES = ("", "k", "M", "B", "T")


def asinh_ticks(axis: Axis) -> tuple[list[float], list[str]]:
    """Give round values that lie well apart on an "asinh" axis, and their labels."""
    assert axis.limits
    low, high = axis.limits
    powers = range(floor(log10(axis.knee)), min(ceil(log10(max(-low, high, axis.knee))), 307) + 1)

    def place(value: float) -> float:
        return float(np.arcsinh(value / axis.knee))

    gap, ticks = (place(high) - place(low)) / (_MOST_TICKS + 1), [0.0] * (low <= 0 <= high)
    for digit, power, sign in product((1, 3), reversed(powers), (1, -1)):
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


def with_suffix(value: float) -> str:
    """Show a number in three digits, and a letter for its thousands.

    >>> [with_suffix(x) for x in (12, 999_700, -1_234_567)]
    ['12', '1M', '−1.23M']
    """
    value = float(f"{value:.3g}")
    thousands = sum(abs(value) >= 1000**at for at in range(1, len(_SUFFIXES))) * (abs(value) < 1e15)
    text = f"{value / 1000**thousands:.3g}{_SUFFIXES[thousands]}"
    return "−" + text[1:] if value < 0 else text
