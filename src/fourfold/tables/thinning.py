"""A few hundred round thresholds that stand for all the scores.

Counts at these thresholds are exact. The thresholds lie between scores, so a page that holds
them holds no row's score.
"""

from bisect import bisect
from itertools import pairwise
from math import ceil, floor, isfinite, log10

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.summaries.ranking import Ranking

FEWEST_ROWS = 3
"""No sum or mean of users' values in a figure rests on fewer rows."""


def landmarks(ranking: Ranking, each: int) -> Array:
    """Give rising scores at even steps through each class, and at finer steps near its ends."""
    found = []
    for start, stop in pairwise(ranking.bounds.tolist()):
        if size := stop - start:
            tail = np.geomspace(1, size, each // 3).round()
            places = np.r_[np.linspace(0, size - 1, each).round(), tail - 1, size - tail]
            found.append(ranking.scores[start + places.astype(np.int64)])
    return np.unique(np.concatenate(found)).astype(np.float64)


def round_cuts(marks: Array) -> Array:
    """Give a threshold below all the rising marks, between each pair, and above them all.

    >>> round_cuts(np.array([0.1234, 0.4567, 0.4789])).tolist()
    [0.12, 0.3, 0.47, 0.48]
    """
    finite = marks[np.isfinite(marks)].tolist() or [0.0]
    margin = finite[-1] / 50 - finite[0] / 50 or abs(finite[0]) / 50 or 1.0
    fenced = [finite[0] - margin, *finite, finite[-1] + margin]
    cuts = [_roundest(low, high) for low, high in pairwise(fenced)]
    return np.unique(np.r_[cuts, marks[np.isinf(marks)]])


def _roundest(low: float, high: float) -> float:
    """Give the number with the fewest digits that is above `low` and at most `high`."""
    if not (isfinite(high - low) and low < high):
        return high
    first = floor(-log10(high - low))
    for digits in range(first, first + 3):
        for near in (low / 2 + high / 2, high):
            if low < (candidate := round(near, digits)) <= high:
                return candidate + 0.0
    return high


def round_edges(low: float, high: float, most: int) -> Array:
    """Give the edges of about `most` or fewer even bins, at round numbers, that cover a range.

    >>> round_edges(0.13, 0.92, 5).tolist()
    [0.0, 0.2, 0.4, 0.6, 0.8, 1.0]
    """
    low, high = (min(max(end, -1e300), 1e300) for end in (low, high))
    least = max(high / most - low / most, 1e-13 * max(abs(low), abs(high)), 1e-300)
    if low == high:
        least = abs(low) / most or 1.0
    power = floor(log10(least))
    step = next(
        size * 10.0**power for size in (1, 2, 2.5, 5, 10, 20) if size * 10.0**power >= least
    )
    first = floor(low / step)
    places = range(first, max(ceil(high / step), first + 1) + 1)
    return np.array([round(place * step, 1 - power) for place in places])


def spaced_out(counts: Array, rank: Array) -> Array:
    """Choose cuts, those of low `rank` first, such that no two differ by one or two rows.

    `counts` has a row for each cut, in order. With a cost for each row, the difference between
    such neighbours would give that row's away. Cuts of rank 0 are kept regardless.

    >>> spaced_out(np.array([[0], [1], [4], [6], [7], [10]]), np.array([1, 1, 2, 1, 0, 1])).tolist()
    [0, 2, 4, 5]
    """
    kept, rows = np.flatnonzero(rank == 0).tolist(), counts.tolist()
    for at in np.argsort(rank, kind="stable")[len(kept) :].tolist():
        place = bisect(kept, at)
        others = [[0] * len(rows[at]), *(rows[x] for x in kept[max(place - 1, 0) : place + 1])]
        gaps = (abs(a - b) for other in others for a, b in zip(rows[at], other, strict=True))
        if not any(0 < gap < FEWEST_ROWS for gap in gaps):
            kept.insert(place, at)
    return np.array(kept, np.int64)
