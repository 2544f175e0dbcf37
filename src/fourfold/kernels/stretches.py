"""Cut a range of scores out of tables whose rows lie in stretches of rising score."""

from typing import NamedTuple

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel


class Stretches(NamedTuple):
    """Tables whose columns have the same names and types. One of them is "score"."""

    tables: list[dict[str, Array]]
    bounds: list[Array]
    """Where each table's stretches start, and where its last one stops."""

    @classmethod
    def of(cls, tables: list[dict[str, Array]]) -> "Stretches":
        """Find the stretches."""
        tables = [{name: np.ascontiguousarray(x) for name, x in one.items()} for one in tables]
        scores = (table["score"] for table in tables)
        return cls(tables, [np.r_[0, np.flatnonzero(x[1:] < x[:-1]) + 1, x.size] for x in scores])

    def between(self, high: float | None, low: float | None) -> dict[str, Array]:
        """Join the rows whose score is at least `low` and below `high`. None is no limit."""
        # No score reaches NaN, not even infinity.
        cuts = np.array([-np.inf if low is None else low, np.nan if high is None else high])
        pieces = [np.empty((bounds.size - 1, 2), np.int64) for bounds in self.bounds]
        sizes = [
            _find_pieces(table["score"], bounds, cuts, own)
            for table, bounds, own in zip(self.tables, self.bounds, pieces, strict=True)
        ]
        joined = {name: np.empty(sum(sizes), x.dtype) for name, x in self.tables[0].items()}
        for name, column in joined.items():
            out, at = column.view(np.uint8), 0
            for table, own in zip(self.tables, pieces, strict=True):
                at = _copy_pieces(table[name].view(np.uint8), column.itemsize, own, out, at)
        return joined


@kernel
def _find_pieces(scores: Array, bounds: Array, cuts: Array, pieces: Array) -> int:
    """Find the first score of each stretch to reach each of two cuts. Count those in between."""
    size = 0
    for at in range(bounds.size - 1):
        first = bounds[at]
        for side in range(2):
            stop = bounds[at + 1]
            while first < stop:
                middle = (first + stop) >> 1
                if np.float64(scores[middle]) >= cuts[side]:
                    stop = middle
                else:
                    first = middle + 1
            pieces[at, side] = first
        size += pieces[at, 1] - pieces[at, 0]
    return size


@kernel
def _copy_pieces(raw: Array, width: int, pieces: Array, out: Array, at: int) -> int:
    """Copy the bytes of each piece's values to `out` from `at` on, and give where they end."""
    for piece in range(len(pieces)):
        start, size = pieces[piece, 0] * width, (pieces[piece, 1] - pieces[piece, 0]) * width
        for i in range(size):
            out[np.uint64(at + i)] = raw[np.uint64(start + i)]
        at += size
    return at
