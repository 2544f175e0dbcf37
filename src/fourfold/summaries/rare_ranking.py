"""A ranking for which only the rare class is sorted. Other rows are counted between its scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.locating import Index
from fourfold.kernels.ordering import looks_sorted, sort_in_place
from fourfold.kernels.runs import sorted_in_runs
from fourfold.kernels.sums import total_by_code
from fourfold.kernels.sweep import accumulate
from fourfold.kernels.threads import in_parallel, spans, thread_count
from fourfold.summaries.base import Detail, Term
from fourfold.summaries.best_points import is_searched
from fourfold.summaries.ranking import CHUNK, Ranking, SweepChunk

FEWEST_ROWS, _MOST_ROWS = 1 << 16, 1 << 30
# The greatest share of the rows that is rare. Sorting costs more if it must carry row numbers.
_RARE, _RARE_IF_NUMBERED = 1 / 20, 1 / 8
# Past so many steps of bisection for each row, sorting is quicker.
_CROWDED = 2
_PROBES, _PROBE = 16, 128
_NOTHING = np.empty(0, np.int32)


def of_the_curve(function: Any) -> Any:
    """Mark a term to which positives with no negative among them are as good as one step."""
    function.of_the_curve = True
    return function


@dataclass(frozen=True, slots=True)
class RareRanking:
    """The steps that `Ranking.sweep` would take, without the scores that thresholds need.

    If the negatives are rare, the positives between two of them are one step.
    """

    weight: Array
    """In three rows: each step's positives, tied negatives, and negatives passed on the way."""
    square: Array
    starts: Array
    """Where each group's steps start, and where the last one's stop."""
    slot: Array | None = None
    """Each row's flat place in `weight`, if that was asked for."""

    @classmethod
    def build(
        cls, terms: Sequence[Term], rows: Rows, detail: Detail = Detail.VALUES
    ) -> "RareRanking | None":
        """Rank binary rows; None if the terms need thresholds, or sorting would be quicker."""
        if not FEWEST_ROWS <= len(rows) < _MOST_ROWS or any(map(is_searched, terms)):
            return None
        either_class = terms and all(hasattr(term.function, "of_the_curve") for term in terms)
        numbered, positives = detail == Detail.INFLUENCE, int(np.count_nonzero(rows.truth))
        rare = not either_class or 2 * positives < len(rows)
        keys, stride = (positives, 1) if rare else (len(rows) - positives, 2)
        most = len(rows) * (_RARE_IF_NUMBERED / stride if numbered else _RARE)
        if not keys or keys + rows.groups > most:
            return None
        weighted = rows.weight is not None
        if not (numbered or weighted) and rows.group is None and looks_sorted(rows.score):
            return None
        index = Index.of_sorted(*_sorted_class(rows, rare), len(rows))
        steps = stride * index.keys.size
        layout = [2 * steps, steps, 0, 0] if rare else [steps + 1, steps + 1, 0, 1]
        places = np.array([*layout, stride], np.uint64)

        def locate(part: slice, slots: Array, counts: Array) -> int:
            group = None if rows.group is None else rows.group[part]
            return index.locate(rows.score[part], rows.truth[part], group, places, slots, counts)

        probes = [slice(at, at + _PROBE) for at in range(0, len(rows), len(rows) // _PROBES)]
        if sum(locate(part, _NOTHING, _NOTHING) for part in probes) > _CROWDED * _PROBES * _PROBE:
            return None
        slot = np.empty(len(rows), np.int32) if numbered or weighted else _NOTHING

        def count(part: slice) -> Array:
            counts = _NOTHING if weighted else np.zeros(3 * steps, np.int32)
            locate(part, slot[part], counts)
            return counts

        # Counts are whole, so the cuts may depend on the threads. Each part takes its own table.
        parts = spans(len(rows), most=min(thread_count(), max(len(rows) // (3 * steps), 2)))
        counts = in_parallel(count, parts)
        if weighted:
            weight = square = _totals(slot, rows.weight, steps)
            if detail and rows.sampled:
                square = _totals(slot, rows.square, steps)
        else:
            weight = square = _added(counts).reshape(3, steps)
        return cls(weight, square, stride * index.starts, slot if numbered else None)

    @property
    def groups(self) -> int:
        """How many groups there are."""
        return self.starts.size - 1

    def masses(self, squared: bool = False) -> Any:
        """Give the weights, or their squares, as `sweep` takes them."""
        return self.square if squared else self.weight

    def class_totals(self, squared: bool = False) -> Array:
        """Give each group's negatives and positives."""
        return _by_class(self.masses(squared), self.starts[:-1])

    def whole(self) -> SweepChunk:
        """Give the sweep through every group as one chunk. A segment is a range of steps."""
        segments = self.starts.repeat(2)[1:-1].reshape(-1, 2)
        return SweepChunk(segments, np.zeros(segments.shape), np.arange(self.groups))

    def chunks(self) -> list[SweepChunk]:
        """Cut the sweep into parts that can be taken apart, from the highest score down."""
        if self.groups > 1 or self.starts[-1] < 2 * CHUNK:
            return self.whole().in_groups(np.diff(self.starts))
        cuts = [*range(0, self.starts[-1], CHUNK), self.starts[-1]]
        above, group = np.zeros((len(cuts), 1, 2)), np.zeros(1, np.int64)
        _by_class(self.weight, cuts[:-1]).cumsum(axis=0, out=above[1:, 0])
        return [SweepChunk(np.array([x]), above[at], group) for at, x in enumerate(pairwise(cuts))]

    def sweep(self, chunk: SweepChunk, masses: Any) -> tuple[Array, Array]:
        """Give the table of steps of `kernels.sweep.sweep`, and where each segment's steps end."""
        first = chunk.segments.item(0)
        ends = chunk.segments[:, 1] - first
        steps = np.empty((5, ends.item(-1)))
        steps[2:] = masses[:, first : chunk.segments.item(-1)]
        accumulate(steps, ends, chunk.above)
        return steps, ends


AnyRanking = Ranking | RareRanking


def ranking_for(terms: Sequence[Term], rows: Rows, detail: Detail = Detail.VALUES) -> AnyRanking:
    """Rank binary rows in the quickest way that serves these terms."""
    return RareRanking.build(terms, rows, detail) or Ranking.build(rows, detail == Detail.INFLUENCE)


def _sorted_class(rows: Rows, positive: bool) -> tuple[Array, Array]:
    """Give one class's scores, by group and then rising, and how many each group has."""

    def pick(part: slice) -> tuple[Array, Any]:
        mine = np.flatnonzero(rows.truth[part] if positive else ~rows.truth[part])
        return rows.score[part][mine], None if rows.group is None else rows.group[part][mine]

    picked, groups = zip(*in_parallel(pick, spans(len(rows), 1 << 18)), strict=True)
    scores = np.concatenate(picked)
    if rows.group is None:
        sort_in_place([scores])
        return scores, np.array([scores.size])
    group = np.concatenate(groups)
    sizes = total_by_code(group, None, rows.groups).astype(np.int64)
    return sorted_in_runs(scores, group, sizes), sizes


def _totals(slot: Array, weight: Array, steps: int) -> Array:
    # In parts, since one running sum over millions of equal weights would lose five digits.
    parts = spans(slot.size, max(1 << 17, 4 * steps), most=64)
    each = in_parallel(lambda part: total_by_code(slot[part], weight[part], 3 * steps), parts)
    return _added(each).reshape(3, steps)


def _added(tables: list[Array]) -> Array:
    for table in tables[1:]:
        tables[0] += table
    return tables[0]


def _by_class(masses: Array, starts: Any) -> Array:
    positives, tied, passed = (np.add.reduceat(x, starts, dtype=x.dtype) for x in masses)
    return np.stack([tied + passed, positives], axis=1, dtype=np.float64)
