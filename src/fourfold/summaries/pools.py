"""Summaries of sorted scores that join a range at a time: the isotonic fit, and the gains."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.summaries.base import Buildable, Detail, Summary, quotient
from fourfold.summaries.bins import Bins, on_the_grid
from fourfold.summaries.counts import Counts
from fourfold.summaries.rare_ranking import AnyRanking, ranking_for

TENTHS = 10


class Recalibrated(NamedTuple):
    """What a formula over the isotonic fit reads. All but `weight` are sums of squared errors."""

    weight: Any
    stated: Any
    fitted: Any
    constant: Any


@dataclass(frozen=True, slots=True)
class Pools(Buildable):
    """The rows of each group, pooled by falling score so that the rate of positives never rises."""

    pools: list[Array]
    """For each group, the weight of each pool's positives, and then of its negatives."""
    errors: Array
    """The sum of the stated probabilities' squared errors."""
    bins: Bins | None
    """For one group: the probabilities, from which to find what chance gives."""

    @classmethod
    def build(cls, rows: Rows, term: Any = None, detail: Detail = Detail.VALUES) -> "Pools":
        """Fit binary rows."""
        ranking = ranking_for((), rows)
        steps, ends = ranking.sweep(ranking.whole(), ranking.masses())
        # Negatives that outscore a positive always end in its pool.
        steps = np.array([steps[2], steps[3] + steps[4]])
        return cls(
            list(map(_pooled, np.split(steps, ends[:-1], axis=1))),
            rows.total((rows.probability - rows.truth) ** 2),
            Bins.build(rows, on_the_grid) if rows.groups == 1 else None,
        )

    def merge(self, lower: "Pools") -> "Pools":
        """Add rows whose scores are all lower."""
        pools = [_pooled(np.hstack(pair)) for pair in zip(self.pools, lower.pools, strict=True)]
        bins = self.bins and lower.bins and self.bins.merge(lower.bins)
        return Pools(pools, self.errors + lower.errors, bins)

    def view(self) -> Recalibrated:
        totals = np.array([pools.sum(axis=1) for pools in self.pools]).T
        fitted = np.array([_errors(pools).sum() for pools in self.pools])
        return Recalibrated(totals.sum(axis=0), self.errors, fitted, _errors(totals))


def _errors(pools: Array) -> Array:
    """Give each pool's sum of squared errors about its own rate."""
    positives, negatives = pools
    return positives * quotient(negatives, positives + negatives)


def _pooled(pools: Array) -> Array:
    from scipy.optimize import isotonic_regression

    pools = pools[:, pools.any(axis=0)]
    if not pools.size:
        return pools
    weight = pools.sum(axis=0)
    blocks = isotonic_regression(pools[0] / weight, weights=weight, increasing=False).blocks
    return np.add.reduceat(pools, np.sort(blocks)[:-1], axis=1)


class Gained(NamedTuple):
    """The weight of the positives in each tenth of the rows, highest scores first, and of all."""

    positives: Array
    weight: Any


@dataclass(frozen=True, slots=True)
class Gains(Summary):
    """What one range of scores adds to each tenth. Rows tied at an edge count in proportion."""

    gained: Gained

    @classmethod
    def of(
        cls, ranking: AnyRanking, above: Array, totals: Array, prevalence: float | None
    ) -> "Gains":
        """Take a range, given the negatives and positives that are above it, and in all."""
        chunk = ranking.whole()._replace(above=above)
        tp, fp, new_tp, new_fp, _ = ranking.sweep(chunk, ranking.masses())[0]
        down = up = 1.0
        if prevalence is not None:
            restated = Counts(totals[0, 1], totals[0, 0], 0.0, 0.0).at_prevalence(prevalence)
            down, up = quotient(np.array([restated.fp, restated.tp]), totals[0])
        everyone = totals.sum()
        edges = everyone * np.arange(TENTHS + 1) / TENTHS
        ends = tp * up + fp * down
        # The step in which each edge lies, and the part of that step which is beyond the edge.
        at = np.minimum(ends.searchsorted(edges), ends.size - 1)
        beyond = np.clip(quotient(ends[at] - edges, new_tp[at] * up + new_fp[at] * down), 0, 1)
        return cls(Gained(np.diff(tp[at] - beyond * new_tp[at]) * up, everyone))

    def merge(self, other: "Gains") -> "Gains":
        """Add another range."""
        return Gains(self.gained._replace(positives=self.gained.positives + other.gained.positives))

    def view(self) -> Gained:
        return self.gained
