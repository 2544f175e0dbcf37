"""The search of a ranking for the threshold that a term likes best, in each group."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.kernels.corners import keep_corners
from fourfold.kernels.threads import in_parallel
from fourfold.summaries.base import Detail, Term, quotient, wilson
from fourfold.summaries.counts import Counts
from fourfold.summaries.ranking import Ranking, SweepChunk

ROUNDING = 1e-12
"""Values that differ by a smaller share than this are equal but for rounding."""
# Running sums and totals add weights in different orders, which leaves dust in an empty cell.
_DUST = 1e-11
# The standard errors by which an interval may move the curve and still find it in full detail.
_ROOM, _ROOM_WITH_WEIGHTS = 5.0, 10.0


class Candidates(NamedTuple):
    """What a `searched` term says of some thresholds."""

    value: Any
    loss: Any
    """The least wins."""
    tie: Any
    """Among equal losses the least wins, and then the highest threshold."""
    limit: float
    """A threshold whose `tie` is greater than this is ruled out."""
    worst: float
    """What the value is taken to be, for its uncertainty, where every threshold is ruled out."""
    monotone: bool
    """The loss and the tie each move only one way with TP, and with FP."""

    @property
    def eligible(self) -> Array:
        """The loss, with NaN where a threshold is ruled out."""
        return np.where(self.tie <= self.limit, self.loss, np.nan)


def searched(function: Callable[..., Candidates]) -> Callable[..., Candidates]:
    """Mark a term that reads the `Counts` at each threshold, of which the best is wanted."""
    function.searched = True  # type: ignore[attr-defined]
    return function


def is_searched(term: Term | None) -> bool:
    """Tell whether a term is marked as `searched`."""
    return term is not None and hasattr(term.function, "searched")


class Winners(NamedTuple):
    """The best threshold of each of some segments. Pairs are of negatives and positives."""

    group: Array
    loss: Array
    tie: Array
    value: Array
    threshold: Array
    flagged: Array
    """The pair of weights at or above the threshold, higher segments included."""
    squares: Array
    """The pair of squared weights at or above it in this segment, then that of all the segment."""
    top: Array
    """The segment's highest score."""


class Searched(NamedTuple):
    """What some segments, from the highest score down, leave for the final choice."""

    winners: Winners
    corners: Array
    """The group, TP and FP of enough points to stand for the ROC curve."""

    @classmethod
    def joined(cls, parts: Sequence["Searched"]) -> "Searched":
        """Put parts end to end."""
        winners, corners = zip(*parts, strict=True)
        return cls(Winners(*map(np.concatenate, zip(*winners, strict=True))), np.hstack(corners))


@np.errstate(all="ignore")
def search(
    ranking: Ranking,
    chunks: Sequence[SweepChunk],
    totals: Array,
    squares: Array,
    terms: Sequence[Term],
    detail: Detail,
) -> list[Searched]:
    """Search some chunks for each term. `totals` and `squares` are those of each whole group."""
    known = totals, squares, terms, detail
    # With clusters, bounds may lie any number of standard errors along the curve.
    if len(chunks) == 1 or len(totals) > 1 or detail == Detail.INFLUENCE:
        swept = in_parallel(lambda x: _search_chunk(ranking, x, *known), chunks)
        return list(map(Searched.joined, zip(*swept, strict=True)))
    segments, above, group = map(np.concatenate, zip(*chunks, strict=True))
    runs = segments[:, ::2], segments[:, 1::2]
    below = np.r_[above[1:], above[-1:] + ranking.totals(runs[0][-1:], runs[1][-1:])]
    room = _ROOM if ranking.square is ranking.weight else _ROOM_WITH_WEIGHTS
    boxes = _boxes(above, below, totals, quotient(totals**2, squares), room * bool(detail))
    wanted = np.any([_may_win(term(boxes), len(chunks)) for term in terms], axis=0)
    # A chunk that cannot win still counts in the squares, and its end is a point of the curve.
    lost, top = np.full(group.size, np.nan), ranking.scores[np.maximum(runs[1] - 1, 0)]
    own = np.c_[np.zeros(above.shape), ranking.totals(*runs, squared=True)]
    top = np.where(runs[1] > runs[0], top, -np.inf).max(axis=1)
    passed = Winners(group, lost, lost, lost, lost, below, own, top)

    def take(at: int) -> list[Searched]:
        if wanted[at]:
            return _search_chunk(ranking, chunks[at], *known)
        end = np.array([[0], [below[at, 1]], [below[at, 0]]])
        return [Searched(Winners(*(x[at : at + 1] for x in passed)), end)] * len(terms)

    swept = in_parallel(take, range(len(chunks)))
    return list(map(Searched.joined, zip(*swept, strict=True)))


def _boxes(above: Array, below: Array, totals: Array, sizes: Array, room: float) -> Counts:
    """Give the four corners of a box around each chunk, and then of one around its end."""
    low, high = np.r_[above, below], np.r_[below, below]
    if room:
        low, high = (
            totals * np.nan_to_num(wilson(np.minimum(quotient(x, totals), 1), sizes, z))
            for x, z in ((low, -room), (high, room))
        )
    tp, fp = np.c_[low, low, high, high][:, 1::2], np.c_[low, high, low, high][:, ::2]
    return counts_of(tp.ravel(), fp.ravel(), totals)


def _may_win(found: Candidates, chunks: int) -> Array:
    """Tell which chunks could hold a threshold as good as one that is sure to be eligible."""
    if not found.monotone:
        return np.ones(chunks, np.bool_)
    loss, tie, eligible = (x.reshape(2, chunks, 4) for x in (found.loss, found.tie, found.eligible))
    sure = np.fmin.reduce(eligible[1].max(axis=1), initial=np.inf)
    # NaN at a corner bounds nothing, and compares false.
    return ~(tie[0].min(axis=1) > found.limit) & ~(loss[0].min(axis=1) > sure + 1e-9 * abs(sure))


def _search_chunk(
    ranking: Ranking,
    chunk: SweepChunk,
    totals: Array,
    squares: Array,
    terms: Sequence[Term],
    detail: Detail,
) -> list[Searched]:
    segments, group = chunk.segments, chunk.group
    thresholds = np.empty((segments[:, 1::2] - segments[:, ::2]).sum() + len(segments))
    table, ends = ranking.sweep(chunk, ranking.masses(), thresholds)
    starts, totals = np.append(0, ends[:-1]), totals[group]
    thresholds[ends - 1] = np.nan
    counts = counts_of(table[0], table[1], along(totals, ends), ranking.weight is not None)
    corners, running, before = np.empty((3, 0)), table, chunk.above
    if detail:
        room, sizes = np.empty((3, ends[-1] + ends.size)), quotient(totals**2, squares[group])
        corners = room[:, : keep_corners(table, ends, before, totals, sizes, room)].copy()
        corners[0] = group[corners[0].astype(np.intp)]
        if ranking.square is not ranking.weight:
            running = ranking.sweep(chunk, ranking.masses(True), thresholds.copy())[0]
    found = []
    for term in terms:
        candidates = term(counts)
        value, loss, tie = candidates.value, candidates.eligible, candidates.tie
        # The step that closes a segment has no score of its own.
        loss[ends - 1] = np.nan
        at = best_of(loss, tie, ends)
        own = np.hstack([running[1::-1, x].T - before for x in (at, ends - 1)])
        chosen = loss[at], tie[at], value[at], thresholds[at]
        winners = Winners(group, *chosen, table[1::-1, at].T, own, thresholds[starts])
        found.append(Searched(winners, corners))
    return found


def counts_of(tp: Array, fp: Array, totals: Array, weighted: bool = True) -> Counts:
    """Complete the counts, given the negatives and positives on the last axis of `totals`."""
    negatives, positives = totals[..., 0], totals[..., 1]
    fn, tn = positives - tp, negatives - fp
    if weighted:
        fn[fn < _DUST * positives], tn[tn < _DUST * negatives] = 0, 0
    return Counts(tp, fp, fn, tn)


def along(values: Array, ends: Array) -> Array:
    """Give each entry its run's value. That of a single run is left to broadcast."""
    return values if ends.size == 1 else values.repeat(np.diff(ends, prepend=0), axis=0)


def best_of(loss: Array, tie: Array, ends: Array) -> Array:
    """Give the place of each run's winner or, if all are ruled out, of its last entry."""
    starts = np.append(0, ends[:-1])

    def near_least(values: Array) -> Array:
        least = np.fmin.reduceat(values, starts)
        return values <= along(least + ROUNDING * np.abs(np.nan_to_num(least, neginf=0)), ends)

    if not (near := near_least(loss)).any():
        return ends - 1
    places = np.append(np.flatnonzero(near_least(np.where(near, tie, np.nan))), loss.size)
    return np.minimum(places[places.searchsorted(starts)], ends - 1)
