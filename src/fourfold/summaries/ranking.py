"""Scores sorted within each class, and the steps that a falling threshold takes through them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.copying import gather
from fourfold.kernels.ordering import (
    looks_sorted,
    sort_in_place,
    sorted_by_class,
    sorted_with_rows,
    split_by_class,
    turned_to_rise,
)
from fourfold.kernels.runs import sorted_in_runs
from fourfold.kernels.sums import sum_runs, total_by_code
from fourfold.kernels.sweep import sweep
from fourfold.summaries.base import quotient

# Positives in one chunk of the sweep: its steps stay in the cache, and memory stays flat.
CHUNK = 1 << 14
_WORTH_A_THREAD, _WORTH_BUCKETS = 1 << 17, 1 << 19
_ONE_SEGMENT = np.array([[0, 1, 1, 2]])
_NOTHING_ABOVE, _FIRST_GROUP = np.zeros((1, 2)), np.zeros(1, np.int64)


class Steps(NamedTuple):
    """What a term over ranked scores reads, at each distinct score that a positive has."""

    tp: Any
    """Positives at or above the score."""
    fp: Any
    new_tp: Any
    """Positives exactly at the score."""
    new_fp: Any
    positives: Any
    negatives: Any

    def at_prevalence(self, prevalence: float) -> "Steps":
        """Restate the counts for as many cases with this share of positives."""
        everyone = self.positives + self.negatives
        positives, negatives = prevalence * everyone, (1 - prevalence) * everyone
        up, down = quotient(positives, self.positives), quotient(negatives, self.negatives)
        return Steps(
            self.tp * up, self.fp * down, self.new_tp * up, self.new_fp * down, positives, negatives
        )


class SweepChunk(NamedTuple):
    """A part of the sweep. Each segment lies in one group; see `kernels.sweep.sweep`."""

    segments: Array
    above: Array
    group: Array

    def in_groups(self, steps: Array) -> list["SweepChunk"]:
        """Cut between segments that are whole groups, and take so many steps each."""
        if steps.size == 1:
            return [self]
        cuts = np.flatnonzero(np.diff(steps.cumsum() // CHUNK)) + 1
        return list(map(SweepChunk, *(np.split(part, cuts) for part in self)))


@dataclass(frozen=True, slots=True)
class Ranking:
    """Scores in rising order within runs: each group's negatives, then its positives."""

    scores: Array
    bounds: Array
    """Where each run starts, and where the last one stops."""
    weight: Array | None = None
    square: Array | None = None
    """Each score's sum of squared weights, if that is not its weight squared."""
    rows: Array | None = None
    """The row of each score, if that was asked for."""

    @classmethod
    def build(cls, rows: Rows, numbered: bool = False) -> "Ranking":
        """Sort binary rows."""
        if rows.weight is None and rows.group is None and not numbered:
            return cls.of_scores(rows.score, rows.truth)
        runs = rows.truth.view(np.uint8)
        if rows.group is not None:
            runs = np.multiply(rows.group, 2)
            runs += rows.truth
            sizes = total_by_code(runs, None, 2 * rows.groups).astype(np.int64)
            bounds = np.append(0, sizes.cumsum())
            if rows.weight is None and not numbered:
                return cls(sorted_in_runs(rows.score, runs, sizes), bounds)
        elif len(rows) >= _WORTH_BUCKETS and (rows.frequency is None or not rows.sampled):
            ranking = cls._in_buckets(rows.score, rows.truth, rows.weight, numbered)
            return ranking if rows.frequency is None else replace(ranking, square=ranking.weight)
        else:
            bounds = np.array([0, len(rows) - np.count_nonzero(runs), len(rows)])
        scores, order = sorted_with_rows(rows.score, runs)
        ranking = cls(scores, bounds, rows=order).weighted_as(rows)
        return ranking if numbered else replace(ranking, rows=None)

    @classmethod
    def of_scores(cls, scores: Array, positive: Array, alone: bool = False) -> "Ranking":
        """Sort unweighted scores, moving values and no indexes; `alone`, on this thread only."""
        if scores.size < _WORTH_BUCKETS or alone or looks_sorted(scores):
            return cls._by_side(scores, positive, alone=alone)[0]
        return cls._in_buckets(scores, positive, None, False)

    @classmethod
    def _in_buckets(
        cls, scores: Array, positive: Array, weight: Array | None, numbered: bool
    ) -> "Ranking":
        negatives, (ordered, weights, rows) = sorted_by_class(scores, positive, weight, numbered)
        return cls(ordered, np.array([0, negatives, scores.size]), weights, None, rows)

    @classmethod
    def if_ordinary(cls, scores: Array, labels: Array) -> "Ranking | None":
        """Check and sort a few unchecked rows at once; None if they take a closer look."""
        if scores.size >= _WORTH_BUCKETS:
            return None
        ranking, ordinary = cls._by_side(scores, labels, True)
        return ranking if ordinary else None

    @classmethod
    def _by_side(
        cls, scores: Array, labels: Array, check: bool = False, alone: bool = False
    ) -> tuple["Ranking", bool]:
        out, bounds = np.empty(scores.size, scores.dtype), np.empty(3, np.int64)
        negatives, ordinary = split_by_class(scores, labels, out, bounds, check)
        sides = [out[:negatives], out[negatives:]]
        if looks_sorted(scores):
            sides = [side for side in sides if not turned_to_rise(side)]
        sort_in_place(sides, not alone and scores.size >= _WORTH_A_THREAD)
        return cls(out, bounds), ordinary

    def weighted_as(self, rows: Rows) -> "Ranking":
        """Give the scores the weights of these rows, without sorting again."""
        if rows.weight is None:
            return self
        assert self.rows is not None
        square = weight = gather(rows.weight, self.rows)
        if rows.sampled and rows.frequency is not None:
            square = gather(rows.square, self.rows)
        return replace(self, weight=weight, square=None if rows.frequency is None else square)

    @property
    def groups(self) -> int:
        """How many groups there are."""
        return self.bounds.size // 2

    def masses(self, squared: bool = False) -> tuple[Array | None, int]:
        """Give an array and the power of it that is each score's weight, or squared weight."""
        if squared and self.square is not None:
            return self.square, 1
        return self.weight, 2 if squared else 1

    def totals(self, starts: Array, stops: Array, squared: bool = False) -> Array:
        """Give the weight, or squared weight, of the scores in each range of places."""
        values, power = self.masses(squared)
        if values is None:
            return (stops - starts).astype(np.float64)
        out = np.empty(starts.shape)
        sum_runs(values, starts.ravel(), stops.ravel(), power, out.reshape(-1))
        return out

    def class_totals(self, squared: bool = False) -> Array:
        """Give each group's negatives and positives."""
        return self.totals(self.bounds[:-1], self.bounds[1:], squared).reshape(-1, 2)

    def whole(self) -> SweepChunk:
        """Give the sweep through every group as one chunk."""
        if self.bounds.size == 3:
            return SweepChunk(self.bounds[_ONE_SEGMENT], _NOTHING_ABOVE, _FIRST_GROUP)
        bounds, groups = self.bounds, self.groups
        segments = bounds.repeat(2)[1:-1].reshape(groups, 4)
        return SweepChunk(segments, np.zeros((groups, 2)), np.arange(groups))

    def chunks(self, every_score: bool = False) -> list[SweepChunk]:
        """Cut the sweep into parts that can be taken apart, from the highest score down.

        Negatives take no step of their own, unless there is to be one at `every_score`.
        """
        size, bounds, most = self.scores.size, self.bounds, CHUNK * (1 if every_score else 16)
        if size < 2 * CHUNK or (
            size < 2 * most and self.groups == 1 and bounds[2] - bounds[1] < CHUNK
        ):
            return [self.whole()]
        if self.groups > 1:
            return self.whole().in_groups(bounds[2::2] - bounds[1::2] + 1)
        _, middle, end = self.bounds
        negatives, positives = self.scores[:middle], self.scores[middle:]
        # Cuts at negatives too share the work out where positives are few.
        marks = np.union1d(positives[CHUNK::CHUNK], negatives[most::most])
        low = np.r_[middle, negatives.searchsorted(marks[::-1]), 0]
        high = np.r_[end, middle + positives.searchsorted(marks[::-1]), middle]
        segments = np.stack([low[1:], low[:-1], high[1:], high[:-1]], axis=1)
        above = np.zeros((len(segments), 2))
        self.totals(segments[:-1, ::2], segments[:-1, 1::2]).cumsum(axis=0, out=above[1:])
        group = np.zeros(1, np.int64)
        return [
            SweepChunk(segments[at : at + 1], above[at : at + 1], group) for at in range(len(above))
        ]

    def sweep(
        self, chunk: SweepChunk, masses: tuple[Array | None, int], thresholds: Array | None = None
    ) -> tuple[Array, Array]:
        """Give the table of steps of `kernels.sweep.sweep`, and where each segment's steps end."""
        segments = chunk.segments
        if thresholds is not None:
            room = thresholds.size
        elif len(segments) == 1:
            room = segments.item(3) - segments.item(2) + 1
        else:
            room = (segments[:, 3] - segments[:, 2] + 1).sum()
        steps, ends = np.empty((5, room)), np.empty(len(segments), np.int64)
        sweep(self.scores, *masses, segments, chunk.above, steps, ends, thresholds)
        return steps[:, : ends.item(-1)], ends
