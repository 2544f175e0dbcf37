"""Sort values within each of many runs."""

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel, prefetch
from fourfold.kernels.threads import in_parallel, spans

_WORTH_SHARING = 1 << 17
_AHEAD = 24


def sorted_in_runs(values: Array, runs: Array, sizes: Array) -> Array:
    """Give the values sorted by run and then by value. `sizes` counts the rows of each run.

    Runs are padded to a few lengths, so that one call sorts all runs of a length as a matrix.
    """
    grain = np.maximum(8, 1 << np.maximum(np.frexp(sizes)[1].astype(np.int64) - 4, 0))
    room = -(-sizes // grain) * grain
    order = np.argsort(room, kind="stable")
    starts = np.empty_like(room)
    starts[order] = room[order].cumsum() - room[order]
    padded, out = np.empty(room.sum(), values.dtype), np.empty(values.size, values.dtype)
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
    for i in range(values.size):
        if i + _AHEAD < values.size:
            prefetch(out, places[np.uint64(runs[np.uint64(i + _AHEAD)])])
        run = np.uint64(runs[i])
        place = places[run]
        out[np.uint64(place)], places[run] = values[i], place + 1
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
