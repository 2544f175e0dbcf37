"""Counts and costs as the threshold falls."""

from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.coding import order_of_codes
from fourfold.kernels.copying import gather
from fourfold.summaries.base import Detail
from fourfold.summaries.counts import Counts
from fourfold.summaries.means import Averages
from fourfold.summaries.outcomes import Outcomes
from fourfold.summaries.ranking import Ranking, SweepChunk
from fourfold.summaries.totals import Totals


class Points(NamedTuple):
    """What happens at some thresholds, from the highest down."""

    thresholds: Array
    counts: Counts
    costs: Counts | None = None
    """The total cost of the rows in each cell, were they mistakes."""

    def cost_view(self) -> Averages:
        """Give what the formulas for costs by row read."""
        assert self.costs
        sums = np.stack(
            np.broadcast_arrays(self.costs.fn, self.costs.fp, self.counts.positives), -1
        )
        return Averages(self.counts.total, sums, np.zeros(3))


@dataclass(frozen=True, slots=True)
class Sweep:
    """A ranking of one group, with each sorted score's cluster and weighted cost of a mistake."""

    ranking: Ranking
    cost: Array | None = None
    cluster: Array | None = None
    totals: Totals | None = None
    """The sums of sampling weights, from which bands take their degrees of freedom."""
    _products: list[Any] = field(default_factory=list, init=False, repr=False, compare=False)
    """The last thresholds of `clustered_variance` and their sums, which all metrics share."""

    @classmethod
    def build(
        cls, rows: Rows, ranking: Ranking | None = None, costs: tuple[float, float] = (1, 1)
    ) -> "Sweep":
        """Sort binary rows, unless `ranking` will do. `costs` stand in for a missing column."""
        priced = rows.cost_fp is not None or rows.cost_fn is not None
        numbered = priced or rows.cluster is not None
        if ranking is None or (numbered and ranking.rows is None):
            ranking = Ranking.build(rows.unsliced(), numbered)
        cost = cluster = None
        if priced:
            pairs = zip((rows.cost_fp, rows.cost_fn), costs, strict=True)
            alarm, miss = (fixed if column is None else column for column, fixed in pairs)
            cost = np.where(rows.truth, miss, alarm) * (1.0 if rows.weight is None else rows.weight)
        if ranking.rows is not None:
            cost, cluster = (
                None if x is None else gather(x, ranking.rows) for x in (cost, rows.cluster)
            )
        totals = Totals.build(rows.unsliced(), detail=Detail.VARIANCE) if rows.sampled else None
        return cls(ranking, cost, cluster, totals)

    def only(self, wanted: Array) -> "Sweep":
        """Keep the sorted scores that are marked."""
        ranking = self.ranking
        scores, weight, cost = (
            None if x is None else x[wanted] for x in (ranking.scores, ranking.weight, self.cost)
        )
        square = weight
        if ranking.square is not ranking.weight:
            square = None if ranking.square is None else ranking.square[wanted]
        assert scores is not None
        bounds = np.array([0, np.count_nonzero(wanted[: ranking.bounds[1]]), scores.size])
        return Sweep(Ranking(scores, bounds, weight, square), cost)

    def priced(self) -> Ranking | None:
        """Give the ranking with costs for weights."""
        return None if self.cost is None else replace(self.ranking, weight=self.cost, square=None)

    def everywhere(self) -> Points:
        """Give the points at every distinct score."""
        thresholds, counts = every_step(self.ranking)
        priced = self.priced()
        return Points(thresholds, counts, every_step(priced)[1] if priced else None)

    def at(self, thresholds: Array, logits: bool = False) -> Points:
        """Give the points at these thresholds, which must fall.

        `logits` stand for probabilities that are compared in float64, so they are not rounded down.
        """
        if logits:
            cuts = _like(self.ranking.scores, thresholds)
            thresholds = np.where(cuts < thresholds, np.nextafter(cuts, np.inf), cuts)
        priced = self.priced()
        costs = _counts_at(priced, thresholds) if priced else None
        return Points(thresholds, _counts_at(self.ranking, thresholds), costs)

    def outcomes(self, points: Points) -> Outcomes:
        """Give counts with their squared weights, which intervals take."""
        weight = np.array(points.counts)
        if self.ranking.square is self.ranking.weight:
            return Outcomes(weight, weight)
        return Outcomes(weight, np.array(_counts_at(self.ranking, points.thresholds, True)))

    def clustered_variance(self, thresholds: Array, influences: Array) -> tuple[Array, Array]:
        """Total the cells' influences within clusters at each threshold, and add up the squares.

        Also gives each cluster's weight. A cluster's total is linear in its TP, FP, positives and
        negatives, so running sums of their products serve all thresholds in one pass.
        """
        if not self._products or self._products[0] is not thresholds:
            self._products[:] = thresholds, *self._cluster_products(thresholds)
        _, products, weights = self._products
        tp, fp, fn, tn = influences
        factors, variance = (tp - fn, fp - tn, fn, tn), np.zeros(thresholds.size)
        for (a, b), product in products.items():
            variance += (1 + (a != b)) * factors[a] * factors[b] * product
        return np.maximum(variance, 0), weights

    def _cluster_products(self, thresholds: Array) -> tuple[dict[tuple[int, int], Any], Array]:
        assert self.cluster is not None
        ranking, size = self.ranking, self.cluster.size
        falling = np.argsort(-ranking.scores, kind="stable")
        cluster, positive = self.cluster[falling], falling >= ranking.bounds[1]
        weight = np.ones(size) if ranking.weight is None else ranking.weight[falling]
        gains = np.array([weight * positive, weight * ~positive])
        totals = np.array([np.bincount(cluster, gain) for gain in gains])
        order, running = order_of_codes(cluster, totals.shape[1]), np.empty((2, size))
        running[:, order] = gains[:, order].cumsum(axis=1)
        running -= (totals.cumsum(axis=1) - totals)[:, cluster]
        whole = totals[:, cluster]
        cuts = _like(ranking.scores, thresholds)
        flagged = np.searchsorted(-ranking.scores[falling], -cuts, side="right")
        products = {}
        for a, b in combinations_with_replacement(range(4), 2):
            if a >= 2:
                products[a, b] = totals[a - 2] @ totals[b - 2]
                continue
            if b >= 2:
                change = gains[a] * whole[b - 2]
            else:
                change = gains[a] * running[b] + gains[b] * (running[a] - gains[a])
            products[a, b] = np.append(0.0, change).cumsum()[flagged]
        return products, totals.sum(axis=0)


def every_step(
    ranking: Ranking, chunk: SweepChunk | None = None, totals: Any = None
) -> tuple[Array, Counts]:
    """Give the distinct scores of a chunk, falling, and the counts at each."""
    chunk = chunk or ranking.whole()
    first_negative, negatives_end, first_positive, positives_end = chunk.segments[0]
    thresholds = np.empty(negatives_end - first_negative + positives_end - first_positive + 1)
    steps, _ = ranking.sweep(chunk, ranking.masses(), thresholds)
    negatives, positives = steps[1::-1, -1] if totals is None else totals
    tp, fp = steps[:2, :-1]
    fn, tn = positives - tp, negatives - fp
    if ranking.weight is not None and totals is not None:
        # These totals were added up in another order, which leaves dust in an empty cell.
        fn[fn < 1e-13 * positives], tn[tn < 1e-13 * negatives] = 0, 0
    return thresholds[: tp.size], Counts(tp, fp, fn, tn)


def _like(scores: Array, thresholds: Array) -> Array:
    """Round thresholds to the scores' precision, so that 0.7 in float32 reaches 0.7."""
    with np.errstate(over="ignore"):
        return thresholds.astype(scores.dtype)


def _counts_at(ranking: Ranking, thresholds: Array, squared: bool = False) -> Counts:
    sides = []
    for start, stop in zip(ranking.bounds[:2], ranking.bounds[1:], strict=True):
        scores = ranking.scores[start:stop]
        places = np.r_[stop, start + scores.searchsorted(_like(scores, thresholds)), start]
        sides.append(ranking.totals(places[1:], places[:-1], squared).cumsum())
    fp, tp = sides
    return Counts(tp[:-1], fp[:-1], tp[-1] - tp[:-1], fp[-1] - fp[:-1])
