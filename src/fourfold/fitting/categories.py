"""The best ways to part a node's categories in two."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from fourfold.fitting.knapsack import corners
from fourfold.inputs.containers import Array

_MOST_ENUMERATED = 16


@dataclass(slots=True)
class Grouping:
    """Ways to part the categories that a node has. The side with the lower mean is the left."""

    rows: Array
    places: Array
    """The place of each row's category, from the lowest mean to the highest."""
    scores: Array
    """One for each way; minus infinity where a side would be too small."""
    subsets: Array | None
    """The left side of each way. If None, way i has the first i + 1 categories on the left."""

    def contenders(self, close: float) -> Iterator[tuple[Array, list[int]]]:
        """The ways that score at least `close`, as orders of the rows and the cuts in each.

        Those with fewer categories on the left come first.
        """
        ways = (self.scores >= close).nonzero()[0]
        if self.subsets is not None:
            for subset in sorted(self.subsets[ways], key=np.count_nonzero):
                left = subset[self.places]
                yield np.concatenate([self.rows[left], self.rows[~left]]), [int(left.sum())]
        elif len(ways):
            # NumPy sorts narrow integers by counting.
            narrow = self.places.astype(np.min_scalar_type(len(self.scores)))
            rows = self.rows[np.argsort(narrow, kind="stable")]
            yield rows, np.bincount(self.places).cumsum()[ways].tolist()


def group(rows: Array, codes: Array, terms: Array, weights: Array, min_leaf: int) -> Grouping:
    """Score the ways among which the best must be. Arguments are as in the splitting kernels.

    The best way parts the categories in the order of their means (Fisher 1958), unless it is
    barred by `min_leaf`. Then every way is tried, or with many categories every way that can win.
    """
    own = codes[rows]
    if own.max() < 4 * len(own):
        places = (np.cumsum(np.bincount(own) > 0) - 1)[own]
    else:
        places = np.unique(own, return_inverse=True)[1]
    counts = np.bincount(places)
    shares = np.bincount(places, weights[rows]) if len(weights) else counts
    totals = np.bincount(places, terms[rows])
    order = np.argsort(totals / shares, kind="stable")
    sums = np.array([totals, shares, counts])[:, order]
    below, above = sums.cumsum(axis=1)[:, :-1], sums[:, ::-1].cumsum(axis=1)[:, -2::-1]
    scores, allowed = _scores(below, above, min_leaf)
    subsets = None
    if len(counts) > 2 and not allowed[scores >= scores.max() * 0.999].all():
        few = len(counts) <= _MOST_ENUMERATED
        subsets = _subsets(len(counts)) if few else _promising(sums, scores, allowed, min_leaf)
        below, above = sums @ subsets.T, sums @ ~subsets.T
        scores, allowed = _scores(below, above, min_leaf)
        subsets = subsets ^ (below[0] / below[1] > above[0] / above[1])[:, None]
    scores[~allowed] = -np.inf
    return Grouping(rows, np.argsort(order)[places], scores, subsets)


def _scores(left: Array, right: Array, min_leaf: int) -> tuple[Array, Array]:
    scores = np.hypot(left[0] / np.sqrt(left[1]), right[0] / np.sqrt(right[1]))
    return scores, np.minimum(left[2], right[2]) >= min_leaf


def _promising(sums: Array, scores: Array, allowed: Array, min_leaf: int) -> Array:
    """One side of the best allowed way in the order of the means, and of any that may beat it."""
    totals, shares, counts = sums
    way = int(np.where(allowed, scores, -1).argmax())
    with np.errstate(all="ignore"):
        found = corners(totals, shares, counts.astype(int), min_leaf, scores[way] * allowed[way])
    return np.array([np.arange(len(counts)) <= way, *found])


@cache
def _subsets(size: int) -> Array:
    """One side of every way to part so many things in two."""
    return (np.arange(1, 1 << (size - 1))[:, None] >> np.arange(size)) & 1 > 0
