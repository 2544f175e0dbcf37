"""Loops along each row of a matrix that has a score for each class."""

from math import factorial, log
from typing import Any

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import fused_step, kernel, prefetch, step, summing_kernel

MISSING, OUTSIDE_UNIT, NOT_ONE, FRACTION = 1, 2, 4, 8
"""The flags of a row: it has NaN or only −inf, leaves [0, 1], misses a sum of 1, has fractions."""
NO_PROBABILITIES = OUTSIDE_UNIT | NOT_ONE | FRACTION

_UNIT, _NOTHING, _LOG2_E = 2.0**-200, -800.0, 1 / log(2)
# Adding this rounds to a whole number, and leaves in the last bits its exponent in `_UNIT`s.
_ROUNDER = 1.5 * 2**52 + 1023 + 200
# The first part of ln 2 has so few bits that its multiples are exact.
_LN2_HIGH, _LN2_LOW = 2977044471 / 2**32, 1.9082149292705877e-10
_SIDE_BY_SIDE = 1024
_TAYLOR = tuple(1 / factorial(n) for n in range(14))


@step
def _key(bits: Any, magnitude: Any, kind: Any) -> Any:
    """Give an integer that is ordered as the float with these bits is, and equal for ±0."""
    size = kind(bits & magnitude)
    return kind(-size) if bits < 0 else size


@kernel
def rank_rows(bits: Array, column: Array, marks: Array, out: Array) -> None:
    """Give each row's first greatest column, how many beat and equal `column`, and its flags.

    The floats come as integers, whose maximum vectorises. `marks` has the bits of 1, of infinity
    and of every place but the sign. Each cast keeps Numba from widening the lanes.
    """
    kind, width = bits.dtype.type, bits.shape[1]
    one, infinity, magnitude = marks[0], marks[1], marks[2]
    for i in range(bits.shape[0]):
        row = bits[i]
        own = _key(row[column[i]], magnitude, kind)
        low, high = own, own
        for j in range(width):
            key = _key(row[j], magnitude, kind)
            low, high = min(low, key), max(high, key)
        # The second pass reads the cache, and would leave the memory idle.
        ahead = bits[min(i + 2, bits.shape[0] - 1)]
        for j in range(0, min(width - 64, 2048), 16):
            prefetch(ahead, j)
        top, higher, tied = kind(width), kind(0), kind(0)
        for j in range(width):
            key = _key(row[j], magnitude, kind)
            top = min(top, kind(j) if key == high else kind(width))
            higher, tied = kind(higher + kind(key > own)), kind(tied + kind(key == own))
        flags = NO_PROBABILITIES if low < 0 or high > one else 0
        out[0, i], out[1, i], out[2, i] = top, higher, tied
        usable = -infinity < high <= infinity and low >= -infinity
        out[3, i] = flags if usable else flags | MISSING


@summing_kernel
def flag_probabilities(scores: Array, slack: float, flags: Array) -> None:
    """Complete the flags of the rows that lie in [0, 1]."""
    for i in range(flags.size):
        if flags[i]:
            continue
        total, fractions = 0.0, 0.0
        for j in range(scores.shape[1]):
            p = np.float64(scores[i, j])
            total += p
            fractions += p * (1 - p)
        flags[i] = (NOT_ONE if abs(total - 1) > slack else 0) | (FRACTION if fractions else 0)


@kernel
def below_the_top(scores: Array, top: Array, out: Array) -> None:
    """Subtract each row's score in column `top`, in float64. Equal infinities give 0."""
    for i in range(scores.shape[0]):
        greatest = np.float64(scores[i, top[i]])
        for j in range(scores.shape[1]):
            score = np.float64(scores[i, j])
            out[i, j] = 0.0 if score == greatest else score - greatest


@fused_step
def _scaled_exp(x: Any) -> Any:
    """Give exp(x) / `_UNIT` for x ≤ 0, to two units in the last place.

    Unlike the library's, it vectorises inside a loop. It splits x into n ln 2 + r, takes Taylor's
    series of r, and writes n into the exponent's bits. The unit keeps that from underflowing.
    """
    x = _NOTHING if x < _NOTHING else x
    shifted = x * _LOG2_E + _ROUNDER
    n = shifted - _ROUNDER
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    c, r2 = _TAYLOR, r * r
    r4 = r2 * r2
    # Estrin's scheme: Horner's would wait for each product in turn.
    low = c[2] + r * c[3] + r2 * (c[4] + r * c[5])
    middle = c[6] + r * c[7] + r2 * (c[8] + r * c[9])
    high = c[10] + r * c[11] + r2 * (c[12] + r * c[13])
    series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)))
    return series * np.uint64(np.float64(shifted).view(np.uint64) << np.uint64(52)).view(np.float64)


@summing_kernel
def sum_masses(scores: Array, top: Array, left_out: Array, power: float, out: Array) -> None:
    """Add up exp(power × (score − score in `top`)) along each row, but for one column.

    Subtracting that column afterwards would cancel. Equal infinities differ by 0.
    """
    width = scores.shape[1]
    # Short rows go several at a time, so that the exponentials still fill the lanes.
    rows = max(_SIDE_BY_SIDE // width, 1)
    masses = np.empty(rows * width)
    for first in range(0, out.size, rows):
        size = min(rows, out.size - first)
        for i in range(size):
            start, row = np.uint64(i * width), scores[first + i]
            greatest = np.float64(row[top[first + i]])
            for j in range(width):
                score = np.float64(row[j])
                masses[start + np.uint64(j)] = 0.0 if score == greatest else score - greatest
            masses[start + np.uint64(left_out[first + i])] = -np.inf
        for at in range(size * width):
            masses[at] = _scaled_exp(power * masses[at])
        for i in range(size):
            start, total = np.uint64(i * width), 0.0
            for j in range(width):
                total += masses[start + np.uint64(j)]
            out[first + i] = total * _UNIT


@summing_kernel
def sum_squares(values: Array, left_out: Array, out: Array) -> None:
    """Add up the squares along each row, but for one column."""
    for i in range(out.size):
        total, skipped = 0.0, np.int64(left_out[i])
        for j in range(values.shape[1]):
            value = np.float64(values[i, j])
            total += 0.0 if j == skipped else value * value
        out[i] = total
