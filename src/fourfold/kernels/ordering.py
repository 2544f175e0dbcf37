"""Sorting on every core, built on NumPy's SIMD sort of values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel, step
from fourfold.kernels.threads import in_parallel, spans, thread_count

# Below this, waking a thread costs more than it saves.
_WORTH_SHARING = 1 << 18
_WORTH_PACKING = 1 << 11
_SHORT_RUN, _PICKED = 32, 1024
_CELLS, _BUCKETS = 1 << 16, 40


def sort_in_place(arrays: Sequence[Array]) -> None:
    """Sort each array, cutting long ones at a quantile so that every thread has a share."""
    total = sum([array.size for array in arrays])
    if total < _WORTH_SHARING:
        for array in arrays:
            array.sort()
        return
    share = max(total // thread_count(), _WORTH_SHARING // 2)

    def sort(array: Array) -> None:
        shares = round(array.size / share + 0.2)
        if shares < 2:
            array.sort()
            return
        cut = array.size * (shares // 2) // shares
        array.partition(cut)
        in_parallel(sort, [array[:cut], array[cut:]])

    in_parallel(sort, sorted(arrays, key=len, reverse=True))


def looks_sorted(values: Array) -> bool:
    """Tell whether a few values, evenly spaced, only rise or only fall."""
    if values.size < _WORTH_PACKING:
        return False
    some = values[:: values.size // 16].tolist()
    return sorted(some) in (some, some[::-1])


@kernel
def turned_to_rise(values: Array) -> bool:
    """Tell whether values only rise or only fall; in the second case, reverse them."""
    rises = falls = 0
    for i in range(values.size - 1):
        rises += int(values[i] < values[i + 1])
        falls += int(values[i] > values[i + 1])
    if falls and not rises:
        for i in range(values.size // 2):
            values[i], values[values.size - 1 - i] = values[values.size - 1 - i], values[i]
    return not (rises and falls)


def sorted_by_class(scores: Array, positive: Array) -> tuple[Array, int]:
    """Give the negatives' scores in order and then the positives', and the number of negatives.

    Scores are first dealt into buckets by class and leading bits. Buckets sort faster
    than the whole, and the threads can share the buckets out.
    """
    parts, out = spans(scores.size, most=8), np.empty(scores.size, scores.dtype)
    counts = np.zeros((len(parts), 2 * _CELLS), np.int64)
    in_parallel(
        lambda at: _tally(scores[parts[at]], positive[parts[at]], counts[at]), range(len(parts))
    )
    totals = counts.sum(axis=0)
    filled = np.flatnonzero(totals > 0)
    before = totals[filled].cumsum() - totals[filled]
    # With many more buckets, dealing into them costs more than it saves.
    size = scores.size // _BUCKETS
    _, firsts, numbers = np.unique(2 * (before // size) + (filled >= _CELLS), True, True)
    bucket = np.zeros(2 * _CELLS, np.uint8)
    bucket[filled] = numbers
    counts = np.add.reduceat(counts[:, filled], firsts, axis=1)
    places = (before[firsts] + counts.cumsum(axis=0) - counts).astype(np.uint64)

    def deal(at: int) -> None:
        _deal(scores[parts[at]], positive[parts[at]], bucket, places[at].copy(), out)

    in_parallel(deal, range(len(parts)))
    sort_in_place(np.split(out, before[firsts[1:]]))
    return out, int(totals[:_CELLS].sum())


def sorted_in_runs(values: Array, runs: Array, sizes: Array) -> Array:
    """Give the values sorted by run and then by value. `sizes` counts the rows of each run.

    Runs are padded to a few lengths, so that one call sorts all runs of a length as a matrix.
    """
    grain = np.maximum(8, 1 << np.maximum(np.frexp(sizes)[1].astype(np.int64) - 4, 0))
    room = -(-sizes // grain) * grain
    order = np.argsort(room, kind="stable")
    starts = np.empty_like(room)
    starts[order] = room[order].cumsum() - room[order]
    padded, out = np.full(room.sum(), np.inf, values.dtype), np.empty_like(values, order="C")
    # Each thread takes some of the runs: the places that it writes to then fit in its cache.
    shares = (
        spans(sizes.size, 1 << 11, most=2)
        if values.size >= _WORTH_SHARING
        else spans(sizes.size, most=1)
    )
    in_parallel(
        lambda x: _deal_into_runs(values, runs, x.start, x.stop, starts.copy(), padded), shares
    )
    lengths, firsts, counts = np.unique(room[order], return_index=True, return_counts=True)
    matrices = [
        padded[start : start + count * length].reshape(count, length)[part]
        for length, start, count in zip(lengths, starts[order[firsts]], counts, strict=True)
        for part in spans(count, _WORTH_SHARING // (length + 1) + 1)
    ]
    if values.size < _WORTH_SHARING:
        for matrix in matrices:
            matrix.sort()
    else:
        in_parallel(np.ndarray.sort, matrices[::-1])
    _close_gaps(padded, starts, sizes, out)
    return out


def order_by(values: Array, groups: Array | None = None) -> Array:
    """Give the row numbers that sort by group and then by value, with ties in row order.

    `values` holds floats without NaN and `groups` holds codes from 0.
    """
    return sorted_with_rows(values, groups)[1]


def sorted_with_rows(values: Array, groups: Array | None = None) -> tuple[Array, Array]:
    """Give the values in the order of `order_by`, and that order.

    Sorting values is six times as fast as sorting indexes. So the group, the leading bits of the
    value and the row number go into one integer, and the few runs that the lost bits leave out
    of order are mended afterwards.
    """
    size = values.size
    row_bits = max(size - 1, 1).bit_length()
    value_bits = 63 - row_bits - (0 if groups is None else int(groups.max(initial=0)).bit_length())
    if size < _WORTH_PACKING or value_bits < 8:
        order = np.lexsort((values,) if groups is None else (values, groups))
        return values[order], order

    parts = spans(size)
    ends = np.array(in_parallel(lambda part: (values[part].min(), values[part].max()), parts))
    low, high = (int(_rank(np.float64(end))) for end in (ends.min(), ends.max()))
    shift = max((high - low).bit_length() - value_bits, 0)
    keys, ordered = np.empty(size, np.int64), np.empty(size, values.dtype)

    def pack(part: slice) -> None:
        codes = None if groups is None else groups[part]
        _pack(values[part], codes, part.start, low, shift, value_bits, row_bits, keys[part])

    in_parallel(pack, parts)
    sort_in_place([keys])
    in_parallel(lambda part: _fetch(values, keys[part], row_bits, ordered[part]), parts)
    if shift and not _mend_short_runs(ordered, keys, row_bits):
        _mend_long_runs(ordered, keys, row_bits)
    keys &= (1 << row_bits) - 1
    return ordered, keys


def gather(values: Array, rows: Array) -> Array:
    """Give ``values[rows]``, fetched on every core."""
    out = np.empty(rows.size, values.dtype)
    in_parallel(lambda part: _fetch(values, rows[part], 62, out[part]), spans(rows.size))
    return out


def gather_strided(values: Array) -> Array:
    """Give a vector with its values side by side in memory, copied on every core if need be."""
    if values.flags.c_contiguous:
        return values
    out = np.empty(values.size, values.dtype)
    in_parallel(lambda part: np.copyto(out[part], values[part]), spans(values.size))
    return out


def _mend_long_runs(ordered: Array, keys: Array, row_bits: int) -> None:
    runs = keys >> row_bits
    disordered = (ordered[1:] < ordered[:-1]) & (runs[1:] == runs[:-1])
    places = np.flatnonzero(np.isin(runs, runs[1:][disordered]))
    mended = places[np.lexsort((ordered[places], runs[places]))]
    ordered[places], keys[places] = ordered[mended], keys[mended]


@step
def _rank(value: np.float64) -> np.int64:
    """Map floats to integers in the same order, with both zeros at 0."""
    size = np.float64(abs(value)).view(np.int64)
    return -size if value < 0 else size


@step
def _cell(score: Any, positive: Any) -> Any:
    return np.uint64((_rank(np.float64(score)) >> 48) + _CELLS // 2 + np.int64(positive) * _CELLS)


@kernel
def _tally(scores: Array, positive: Array, counts: Array) -> None:
    for i in range(scores.size):
        counts[_cell(scores[i], positive[i])] += 1


@kernel
def _deal(scores: Array, positive: Array, bucket: Array, places: Array, out: Array) -> None:
    for i in range(scores.size):
        mine = bucket[_cell(scores[i], positive[i])]
        place = places[mine]
        out[place], places[mine] = scores[i], place + np.uint64(1)


@kernel
def _deal_into_runs(
    values: Array, runs: Array, low: int, high: int, places: Array, out: Array
) -> None:
    """Copy the values of the runs from `low` to below `high`, picking them without a branch."""
    picked = np.empty(_PICKED, np.uint64)
    for start in range(0, values.size, _PICKED):
        count = np.uint64(0)
        for i in range(start, min(start + _PICKED, values.size)):
            picked[count] = i
            count += np.uint64((runs[np.uint64(i)] >= low) & (runs[np.uint64(i)] < high))
        for at in range(count):
            run = np.uint64(runs[picked[at]])
            out[np.uint64(places[run])] = values[picked[at]]
            places[run] += 1


@kernel
def _close_gaps(padded: Array, starts: Array, sizes: Array, out: Array) -> None:
    at = 0
    for run in range(sizes.size):
        start = starts[run]
        for i in range(sizes[run]):
            out[np.uint64(at + i)] = padded[np.uint64(start + i)]
        at += sizes[run]


@kernel
def _pack(
    values: Array,
    groups: Array | None,
    first_row: int,
    low: int,
    shift: int,
    value_bits: int,
    row_bits: int,
    keys: Array,
) -> None:
    for i in range(values.size):
        distance = np.uint64(_rank(np.float64(values[i])) - low)
        key = np.int64(distance >> np.uint64(shift))
        if groups is not None:
            key |= np.int64(groups[i]) << value_bits
        keys[i] = (key << row_bits) | (first_row + i)


@kernel
def _fetch(values: Array, keys: Array, row_bits: int, out: Array) -> None:
    mask = (1 << row_bits) - 1
    for i in range(keys.size):
        out[i] = values[np.uint64(keys[i] & mask)]


@kernel
def _mend_short_runs(ordered: Array, keys: Array, row_bits: int) -> bool:
    """Sort by insertion within runs of equal packed value; give up if that gets long."""
    moves_left = _SHORT_RUN * 1024 + 2 * keys.size
    for i in range(1, keys.size):
        value, key, j = ordered[i], keys[i], i
        while j > 0 and ordered[j - 1] > value and keys[j - 1] >> row_bits == key >> row_bits:
            ordered[j], keys[j] = ordered[j - 1], keys[j - 1]
            j -= 1
        if j < i:
            ordered[j], keys[j] = value, key
            moves_left -= i - j
            if moves_left < 0:
                return False
    return True
