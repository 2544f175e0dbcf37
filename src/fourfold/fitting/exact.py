"""Compare splits in exact arithmetic, where rounding could hide which is better."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fourfold.inputs.containers import Array


class Contender(NamedTuple):
    """A split that sends ``rows[cut:tail]`` right, and the other rows left."""

    feature: int
    rows: Array
    cut: int
    tail: int


class ExactNode:
    """The rows of a node as integers, each value a multiple of one power of two."""

    def __init__(self, rows: Array, y: Array, weights: Array) -> None:
        """`rows` is in ascending order."""
        self._rows = rows
        targets, y_exponent = _integers(y[rows])
        shares, exponent = _integers(weights[rows] if len(weights) else np.ones(len(rows)))
        # NumPy's own integers are far quicker, where no sum can overflow them.
        largest = max(int(abs(targets).max()), 1) * int(shares.max()) * len(rows)
        if largest.bit_length() > 62:
            targets, shares = targets.astype(object), shares.astype(object)
        self._sums = np.stack([targets * shares, shares])
        self._total, self._weight = self._sums.sum(axis=1).tolist()
        self.exponent = 2 * y_exponent + exponent

    def best(self, contenders: list[Contender]) -> Contender | None:
        """The first of those that lower the RSS most; None if none lowers it."""
        winner, most = None, Fraction(0)
        rows = running = self._sums
        for one in contenders:
            if one.rows is not rows:
                rows, running = one.rows, self.running(one.rows)
            gain = self.gain(running[:, one.tail] - running[:, one.cut])
            if gain > most:
                winner, most = one, gain
        return winner

    def running(self, rows: Array) -> Array:
        """Totals of weighted targets and of weights over the first 0, 1, 2... of these rows."""
        out = np.zeros((2, len(rows) + 1), self._sums.dtype)
        np.cumsum(self._sums[:, np.searchsorted(self._rows, rows)], axis=1, out=out[:, 1:])
        return out

    def gain(self, side: Array) -> Fraction:
        """The fall in RSS, in units of 2 to the `exponent`, for a side with these totals."""
        total, weight = side.tolist()
        excess = total * self._weight - self._total * weight
        return Fraction(excess * excess, self._weight * weight * (self._weight - weight))


def _integers(values: Array) -> tuple[Array, int]:
    """Integers that give these floats when multiplied by 2 to the returned power."""
    if abs(values).max() < 2.0**62 and (values == (whole := values.astype(np.int64))).all():
        return whole, 0
    fractions, exponents = np.frexp(values)
    digits, lowest = np.ldexp(fractions, 53).astype(np.int64), int(exponents.min())
    return digits.astype(object) << (exponents - lowest).astype(object), lowest - 53
