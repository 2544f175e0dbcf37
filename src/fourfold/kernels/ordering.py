"""Sorting on every core, built on NumPy's SIMD sort of values."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.coding import index_type
from fourfold.kernels.compiler import kernel, prefetch, step
from fourfold.kernels.copying import gather
from fourfold.kernels.threads import in_parallel, spans, thread_count

# Below this, waking a thread costs more than it saves.
_WORTH_SHARING = 1 << 16
_WORTH_PACKING = 1 << 11
_SHORT_RUN, _AHEAD = 32, 16
# Buckets are numbered in a byte.
_CELLS, _MOST_BUCKETS, _FULL_BUCKET = 1 << 16, 200, 1 << 15


def sort_in_place(arrays: Sequence[Array], shared: bool = True) -> None:
    """Sort each array. If `shared`, long ones are cut at a quantile to give every thread some."""
    if not shared:
        for array in arrays:
            array.sort()
        return
    share = max(sum(array.size for array in arrays) // thread_count(), _WORTH_SHARING)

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


@kernel
def split_by_class(
    scores: Array, labels: Array, out: Array, bounds: Array, check: bool
) -> tuple[int, bool]:
    """Copy negatives' scores to the front of `out` and the rest to its back; count the former.

    With `check`, also tell whether the rows are ordinary: labels of both 0 and 1 and no other, no
    NaN, and some score that is neither 0 nor 1.
    """
    front, back = 0, scores.size - 1
    for i in range(scores.size):
        # A mask chooses the end, since a branch on the label would often be mispredicted.
        positive = -int(labels[i] != 0)
        out[np.uint64(front + ((back - front) & positive))] = scores[i]
        front, back = front + 1 + positive, back + positive
    bounds[0], bounds[1], bounds[2] = 0, front, scores.size
    bits, missing, graded = np.int64(0), 0, 0
    for i in range(scores.size if check else 0):
        bits |= np.int64(labels[i])
        missing += int(scores[i] != scores[i])
        graded += int((scores[i] != 0) & (scores[i] != 1))
    return front, bool(bits == 1 and front > 0 and not missing and graded > 0)


def sorted_by_class(
    scores: Array, positive: Array, weight: Array | None = None, numbered: bool = False
) -> tuple[int, list[Any]]:
    """Give the number of negatives; and scores, weights and row numbers with the negatives first.

    Rows are first put into buckets by class and the leading bits of the score. A bucket sorts
    within the cache, where the whole would not, and the threads can share the buckets out.
    """
    parts = spans(scores.size, most=8)
    counts = np.zeros((len(parts), 2 * _CELLS), index_type(scores.size))
    in_parallel(
        lambda at: _tally(scores[parts[at]], positive[parts[at]], counts[at]), range(len(parts))
    )
    totals = counts.sum(axis=0, dtype=counts.dtype)
    filled = np.flatnonzero(totals > 0)
    before = totals[filled].cumsum() - totals[filled]
    size = max(scores.size // _MOST_BUCKETS, _FULL_BUCKET)
    _, firsts, numbers = np.unique(2 * (before // size) + (filled >= _CELLS), True, True)
    bucket = np.zeros(2 * _CELLS, np.uint8)
    bucket[filled] = numbers
    counts = np.add.reduceat(counts[:, filled], firsts, axis=1, dtype=counts.dtype)
    places = (before[firsts] + counts.cumsum(axis=0) - counts).astype(np.uint64)
    out = np.empty(scores.size, scores.dtype)
    weights = None if weight is None else np.empty(scores.size)
    rows = np.empty(scores.size, counts.dtype) if numbered else None

    def partition(at: int) -> None:
        part = parts[at]
        given = scores[part], positive[part], None if weight is None else weight[part], part.start
        _deal(*given, bucket, places[at].copy(), out, weights, rows)

    def sort(part: slice) -> None:
        out[part], order = sorted_with_rows(out[part])
        for column in carried:
            column[part] = gather(column[part], order)

    in_parallel(partition, range(len(parts)))
    buckets = [slice(*ends) for ends in pairwise([*before[firsts].tolist(), scores.size])]
    if carried := [column for column in (weights, rows) if column is not None]:
        in_parallel(sort, buckets)
    else:
        sort_in_place([out[part] for part in buckets])
    return int(totals[:_CELLS].sum()), [out, weights, rows]


def sorted_with_rows(values: Array, groups: Array | None = None) -> tuple[Array, Array]:
    """Sort by group and then by value, with ties in row order. Give the values and their rows.

    `values` holds floats without NaN and `groups` holds codes from 0.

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
    keys = np.empty(size, np.int64)

    def pack(part: slice) -> None:
        codes = None if groups is None else groups[part]
        _pack(values[part], codes, part.start, low, shift, value_bits, row_bits, keys[part])

    in_parallel(pack, parts)
    sort_in_place([keys], size >= 4 * _WORTH_SHARING)
    ordered = gather(values, keys, row_bits)
    if shift and not _mend_short_runs(ordered, keys, row_bits):
        _mend_long_runs(ordered, keys, row_bits)
    keys &= (1 << row_bits) - 1
    return ordered, keys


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
def _deal(
    scores: Array,
    positive: Array,
    weight: Array | None,
    first_row: int,
    bucket: Array,
    places: Array,
    out: Array,
    weights: Any,
    rows: Array | None,
) -> None:
    for i in range(scores.size):
        mine = bucket[_cell(scores[i], positive[i])]
        place = places[mine]
        out[place], places[mine] = scores[i], place + np.uint64(1)
        prefetch(out, place + np.uint64(_AHEAD))
        if weight is not None:
            weights[place] = weight[i]
            prefetch(weights, place + np.uint64(_AHEAD))
        if rows is not None:
            rows[place] = first_row + i
            prefetch(rows, place + np.uint64(_AHEAD))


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
