"""Loops that turn labels into small integer codes."""

from functools import reduce

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel, step
from fourfold.kernels.threads import in_parallel, spans

_MIXER = np.uint64(0x9E3779B97F4A7C15)
# Enough that a few classes seldom collide: each collision is a mispredicted branch on many rows.
_FEWEST_SLOTS = 4096
BLOCK = 256
"""Rows that a loop takes as one, if their codes are `all_equal`."""


def index_type(size: int) -> type[np.integer]:
    """Give the narrower of int32 and int64 that can count to `size`."""
    return np.int32 if size < 2**31 else np.int64


def low_bytes(values: Array) -> tuple[Array, int, int]:
    """Give the last byte of each integer, with the least and the greatest, in one pass."""
    out = np.empty(values.size, np.uint8)
    parts = spans(values.size)
    if len(parts) == 1:
        low, high = _low_bytes(values, out)
        return out, int(low), int(high)
    ends = np.array(in_parallel(lambda part: _low_bytes(values[part], out[part]), parts))
    return out, int(ends.min()), int(ends.max())


def present(values: Array, low: int, size: int) -> Array:
    """Give those of ``range(size)`` that occur in ``values - low``."""

    def mark(part: slice) -> Array:
        seen = np.zeros(size, np.bool_)
        _mark(values[part], low, seen)
        return seen

    return reduce(np.logical_or, in_parallel(mark, spans(values.size, most=4))).nonzero()[0]


def look_up(table: Array, values: Array, low: int = 0) -> Array:
    """Give ``table[values - low]`` without widening the values first."""
    out = np.empty(values.size, table.dtype)
    in_parallel(lambda part: _look_up(table, values[part], low, out[part]), spans(values.size))
    return out


def factorize(values: Array, ends: tuple[int, int] | None = None) -> tuple[Array, Array]:
    """Give a code for each fixed-width value, and each code's value.

    `ends` are the least and the greatest, if the values are integers and those are known.
    """
    if ends is None and values.dtype.kind == "i" and values.size:
        ends = int(values.min()), int(values.max())
    if ends is not None and (size := ends[1] - ends[0] + 1) <= 4 * values.size:
        offsets, table = present(values, ends[0], size), np.zeros(size, np.int32)
        table[offsets] = np.arange(offsets.size)
        return look_up(table, values, ends[0]), offsets + ends[0]
    values = np.ascontiguousarray(values)
    words = values.view(np.uint8 if values.itemsize % 4 else np.uint32).reshape(
        values.size, -1 if values.size else 1
    )
    codes = np.empty(values.size, np.int32)
    row, found, firsts = 0, 0, np.empty(0, np.int64)
    while row < values.size:
        room = max(64, min(16 * firsts.size, values.size))
        firsts = np.concatenate([firsts, np.empty(room - firsts.size, np.int64)])
        slots = np.full(max(2 << (room - 1).bit_length(), _FEWEST_SLOTS), -1, np.int32)
        row, found = _factorize(words, row, found, slots, firsts, codes)
    return codes, values[firsts[:found]]


def order_of_codes(codes: Array, size: int) -> Array:
    """Give the row numbers that sort codes below `size`, with ties in row order."""
    return order_and_ends(codes, size)[0]


def order_and_ends(codes: Array, size: int) -> tuple[Array, Array]:
    """Give the same, and where each code's rows end in that order."""
    order, places = np.empty(codes.size, np.int64), np.zeros(size + 1, np.int64)
    _order_of_codes(codes, places, order)
    return order, places[:-1]


def first_rows(codes: Array, size: int) -> Array:
    """Give the first row of each code below `size`; 0 for one that has none."""
    firsts = np.full(size, -1)
    _first_rows(codes, firsts)
    return np.maximum(firsts, 0)


@kernel
def _first_rows(codes: Array, firsts: Array) -> None:
    found = 0
    for i in range(codes.size):
        if firsts[np.uint64(codes[i])] < 0:
            firsts[np.uint64(codes[i])], found = i, found + 1
            if found == firsts.size:
                return


@step
def all_equal(codes: Array, start: int, stop: int) -> bool:
    """Tell whether these rows have one code. Most that have not show it by their ends."""
    first, same = codes[start], np.int64(0)
    if first == codes[stop - 1] and first == codes[(start + stop) >> 1]:
        for i in range(start, stop):
            same += codes[np.uint64(i)] == first
    return same == stop - start


@kernel
def _order_of_codes(codes: Array, starts: Array, order: Array) -> None:
    for i in range(codes.size):
        starts[np.uint64(codes[i]) + np.uint64(1)] += 1
    for at in range(1, starts.size):
        starts[at] += starts[at - 1]
    for i in range(codes.size):
        code = np.uint64(codes[i])
        place = starts[code]
        order[np.uint64(place)], starts[code] = i, place + 1


@kernel
def _low_bytes(values: Array, out: Array) -> tuple[np.int64, np.int64]:
    low = high = np.int64(values[0])
    for i in range(values.size):
        value = np.int64(values[i])
        low, high = value if value < low else low, value if value > high else high
        out[i] = value & 255
    return low, high


@kernel
def _mark(values: Array, low: int, seen: Array) -> None:
    for i in range(values.size):
        seen[np.uint64(np.int64(values[i]) - low)] = True


@kernel
def _look_up(table: Array, values: Array, low: int, out: Array) -> None:
    for i in range(values.size):
        out[i] = table[np.uint64(np.int64(values[i]) - low)]


@kernel
def add_looked_up(table: Array, codes: Array, total: Array) -> None:
    """Add ``table[codes]`` to `total`, with no array in between."""
    for i in range(codes.size):
        total[i] += table[np.uint64(codes[i])]


@kernel
def _factorize(
    words: Array, start: int, found: int, slots: Array, firsts: Array, codes: Array
) -> tuple[int, int]:
    """Code rows from `start` until `firsts` is full. Give the next row and the codes in use."""
    width, mask = np.uint64(words.shape[1]), np.uint64(slots.size - 1)
    # The values already found come first, to enter them in the new hash table.
    again, found = found, 0
    for turn in range(again + codes.size - start):
        row = np.uint64(firsts[turn] if turn < again else start + turn - again)
        mixed = np.uint64(0)
        for k in range(width):
            mixed = mixed * np.uint64(1_000_003) + np.uint64(words[row, k])
        slot = ((mixed * _MIXER) >> np.uint64(32)) & mask
        while slots[slot] >= 0:
            first, differs = np.uint64(firsts[np.uint64(slots[slot])]), False
            for k in range(width):
                if words[first, k] != words[row, k]:
                    differs = True
                    break
            if not differs:
                break
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] < 0:
            if found == firsts.size:
                return int(np.int64(row)), found
            slots[slot], firsts[found] = found, row
            found += 1
        codes[row] = slots[slot]
    return codes.size, found
