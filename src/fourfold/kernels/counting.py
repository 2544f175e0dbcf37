"""Count pairs of small integers, checking their range in the same pass."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fourfold.kernels.compiler import kernel
from fourfold.kernels.threads import in_parallel, spans

Array = NDArray[Any]

_BLOCK = 2048
_MOST_CELLS = 1 << 22


def count_pairs(
    first: Array,
    second: Array,
    weight: Array | None = None,
    square: Array | None = None,
    group: Array | None = None,
    groups: int = 1,
    side: int = 2,
) -> Array | None:
    """Total the weights, and their squares, by group and pair of values.

    The result has the shape ``(layers, groups, side, side)``, where `side` is doubled until it
    exceeds every value, and unweighted rows have one layer. It is None if a value is negative or
    the table would be too large for so few rows. `square` defaults to the weight squared.
    """
    if first.dtype.kind == "b":
        first = first.view(np.uint8)
    if second.dtype.kind == "b":
        second = second.view(np.uint8)
    layers, size = 1 if weight is None else 2, first.size

    def count(part: slice) -> tuple[int, Array]:
        table = np.zeros((layers, groups, side, side))
        rest = [None if column is None else column[part] for column in (weight, square, group)]
        return _count(first[part], second[part], rest[0], rest[1], rest[2], table), table

    while (cells := groups * side * side) <= min(_MOST_CELLS, 16 * size + 4096) or side <= 2:
        parts = spans(size, max(1 << 16, 4 * cells))
        if len(parts) == 1:
            table = np.zeros((layers, groups, side, side))
            bits = _count(first, second, weight, square, group, table)
        else:
            flags, tables = zip(*in_parallel(count, parts), strict=True)
            bits, table = np.bitwise_or.reduce(flags), np.sum(tables, axis=0)
        if bits < 0:
            return None
        if bits < side:
            return table
        side = 1 << int(bits).bit_length()
    return None


@kernel
def _count(
    first: Array,
    second: Array,
    weight: Array | None,
    square: Array | None,
    group: Array | None,
    table: Array,
) -> Any:
    """Add to the table, and give the values ORed together as soon as one does not fit."""
    side = table.shape[2]
    for start in range(0, first.size, _BLOCK):
        left, right = first[start : start + _BLOCK], second[start : start + _BLOCK]
        bits = left_ones = right_ones = both = np.int64(0)
        for i in range(left.size):
            a, b = np.int64(left[i]), np.int64(right[i])
            bits |= a | b
            left_ones += a
            right_ones += b
            both += a & b
        if bits < 0 or bits >= side:
            return bits
        if bits < 2 and weight is None and group is None:
            table[0, 0, 1, 1] += both
            table[0, 0, 1, 0] += left_ones - both
            table[0, 0, 0, 1] += right_ones - both
            table[0, 0, 0, 0] += left.size - left_ones - right_ones + both
            continue
        for i in range(left.size):
            g = np.uint64(0 if group is None else group[start + i])
            row, column = np.uint64(left[i]), np.uint64(right[i])
            if weight is None:
                table[0, g, row, column] += 1.0
            else:
                w = weight[start + i]
                table[0, g, row, column] += w
                table[1, g, row, column] += w * w if square is None else square[start + i]
    return np.int64(0)
