"""Sort values within each of many runs."""

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.coding import BLOCK, all_equal
from fourfold.kernels.compiler import kernel, prefetch
from fourfold.kernels.threads import in_parallel, spans

_WORTH_SHARING = 1 << 17
_AHEAD, _LONG = 24, 1 << 10


def sorted_in_runs(values: Array, runs: Array, sizes: Array) -> Array:
    """Give the values sorted by run and then by value. `sizes` counts the rows of each run.

    Short runs are padded to a few lengths, so that one call sorts all of a length as a matrix.
    """
    out = np.empty(values.size, values.dtype)
    if sizes.size * _LONG <= values.size:
        ends = sizes.cumsum()
        _deal_into_runs(values, runs, ends - sizes, ends, out)
        in_parallel(np.ndarray.sort, np.split(out, ends[:-1]), values.size > 2 * _WORTH_SHARING)
        return out
    grain = np.maximum(8, 1 << np.maximum(np.frexp(sizes)[1].astype(np.int64) - 4, 0))
    room = -(-sizes // grain) * grain
    order = np.argsort(room, kind="stable")
    starts = np.empty_like(room)
    starts[order] = room[order].cumsum() - room[order]
    padded = np.empty(room.sum(), values.dtype)
    _deal_into_runs(values, runs, starts.copy(), starts + room, padded)
    lengths, firsts, counts = np.unique(room[order], return_index=True, return_counts=True)
    matrices = [
        padded[start : start + count * length].reshape(count, length)[part]
        for length, start, count in zip(lengths, starts[order[firsts]], counts, strict=True)
        for part in spans(count, _WORTH_SHARING // (length + 1) + 1)
    ]
    in_parallel(np.ndarray.sort, matrices[::-1], values.size > 2 * _WORTH_SHARING)
    _close_gaps(padded, starts, sizes, out)
    return out


@kernel
def _deal_into_runs(values: Array, runs: Array, places: Array, ends: Array, out: Array) -> None:
    """Write each run's values from its place on, and then infinity up to its end."""
    for start in range(0, values.size, BLOCK):
        stop = min(start + BLOCK, values.size)
        if all_equal(runs, start, stop):
            run = np.uint64(runs[start])
            place = places[run]
            for i in range(stop - start):
                out[np.uint64(place + i)] = values[np.uint64(start + i)]
            places[run] = place + stop - start
            continue
        for i in range(start, stop):
            if i + _AHEAD < values.size:
                prefetch(out, places[np.uint64(runs[np.uint64(i + _AHEAD)])])
            run = np.uint64(runs[np.uint64(i)])
            place = places[run]
            out[np.uint64(place)], places[run] = values[np.uint64(i)], place + 1
    for each in range(ends.size):
        for i in range(places[each], ends[each]):
            out[np.uint64(i)] = np.inf


@kernel
def _close_gaps(padded: Array, starts: Array, sizes: Array, out: Array) -> None:
    at = 0
    for run in range(sizes.size):
        start = starts[run]
        for i in range(sizes[run]):
            out[np.uint64(at + i)] = padded[np.uint64(start + i)]
        at += sizes[run]
