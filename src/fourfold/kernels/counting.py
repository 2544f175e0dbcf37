"""Count pairs of small integers, checking their range in the same pass."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fourfold.kernels.compiler import kernel
from fourfold.kernels.threads import in_parallel, spans

Array = NDArray[Any]

_BLOCK, _SHORT_BLOCK = 4096, 64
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
    layers, kind = (1, np.int64) if weight is None else (2, np.float64)
    size = first.size

    def count(part: slice) -> tuple[int, Array]:
        table = np.zeros((layers, groups, side, side), kind)
        rest = [None if column is None else column[part] for column in (weight, square, group)]
        return _count(first[part], second[part], rest[0], rest[1], rest[2], table), table

    while (cells := groups * side * side) <= min(_MOST_CELLS, 16 * size + 4096) or side <= 2:
        parts = spans(size, max(1 << 17, 4 * cells))
        if len(parts) == 1:
            table = np.zeros((layers, groups, side, side), kind)
            bits = _count(first, second, weight, square, group, table)
        else:
            flags, tables = zip(*in_parallel(count, parts), strict=True)
            bits, table = np.bitwise_or.reduce(flags), np.sum(tables, axis=0)
        if bits < 0:
            return None
        if bits < side:
            return table.astype(np.float64, copy=False)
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
    """Add to the table. Give the values ORed together, as soon as one does not fit."""
    side = table.shape[2]
    totals, squares = table[0].ravel(), table[-1].ravel()
    if side == 2 and weight is None and group is None:
        bits = first_ones = second_ones = both = np.int64(0)
        for start in range(0, first.size, _BLOCK):
            left, right = first[start : start + _BLOCK], second[start : start + _BLOCK]
            for i in range(left.size):
                a, b = np.int64(left[i]), np.int64(right[i])
                bits |= a | b
                first_ones += a
                second_ones += b
                both += a & b
            if bits < 0 or bits >= side:
                return bits
        totals[0], totals[1] = first.size - first_ones - second_ones + both, second_ones - both
        totals[2], totals[3] = first_ones - both, both
        return np.int64(0)
    # Short blocks let the next one be fetched from memory while this one is counted.
    cells = np.empty(_SHORT_BLOCK, np.uint32)
    for start in range(0, first.size, _SHORT_BLOCK):
        size, bits = min(_SHORT_BLOCK, first.size - start), np.int64(0)
        for i in range(size):
            row = np.uint64(start + i)
            a, b = np.int64(first[row]), np.int64(second[row])
            bits |= a | b
            line = a + (0 if group is None else np.int64(group[row]) * side)
            cells[i] = np.uint32(line & 0xFFFFFFFF) * np.uint32(side) + np.uint32(b & 0xFFFFFFFF)
        if bits < 0 or bits >= side:
            return bits
        for i in range(size):
            if weight is None:
                totals[cells[i]] += 1
            else:
                row = np.uint64(start + i)
                totals[cells[i]] += weight[row]
                squares[cells[i]] += weight[row] ** 2 if square is None else square[row]
    return np.int64(0)
