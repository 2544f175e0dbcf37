"""Several models on the same rows, and the variance of the difference in each pair of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fourfold.catalog import Measure
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.summaries.base import Smooth
from fourfold.summaries.best_points import is_searched
from fourfold.summaries.building import Builder, Need
from fourfold.summaries.clusters import TOTALS
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.moments import Residuals
from fourfold.summaries.outcomes import Outcomes
from fourfold.summaries.rank_sums import RankSums
from fourfold.summaries.sets import SummarySet
from fourfold.uncertainty.gradients import gradient_of
from fourfold.uncertainty.operating import grain
from fourfold.uncertainty.pair_sums import Pairs, PairSums, Units, direct_sums, pair_sums, stacked
from fourfold.uncertainty.variance import Variance, from_cluster_sums, satterthwaite, with_weights

_COUNTS = Need(Confusion)
_WORTH_MERGING = 1 << 13


@dataclass
class Paired:
    """Each model's summaries, with its rows at hand."""

    sets: Sequence[SummarySet]
    _tables: dict[tuple[int, int], tuple[Rows, Rows]] = field(default_factory=dict)

    def rows(self, model: int = 0) -> Rows:
        """Give one model's rows. All have the same truth, weights and clusters."""
        rows = self.sets[model].rows
        assert rows is not None
        return rows

    @cached_property
    def units(self) -> float:
        """The number of clusters, or else of cases."""
        rows = self.rows()
        if rows.cluster is not None:
            return float(np.count_nonzero(np.bincount(rows.cluster)))
        return len(rows) if rows.frequency is None else float(rows.frequency.sum())

    @cached_property
    def in_blocks(self) -> "Paired | None":
        """The same models with blocks of time for clusters, if there are several."""
        sets = [one for summaries in self.sets if (one := summaries.in_blocks())]
        return Paired(sets) if sets else None

    def disagreements(self, measure: Measure, pairs: Pairs) -> Array:
        """Count the independent rows that just one model of each pair gets right."""

        def right(_: int, rows: Rows) -> Array:
            return (rows.truth == rows.prediction).reshape(len(rows), -1).all(axis=1) * 1.0

        return self._over_rows(measure, pairs, right, shares=False).squares.round()

    @np.errstate(all="ignore")
    def variance(self, measure: Measure, pairs: Pairs) -> Variance | None:
        """Give each difference's variance; None if the formula cannot be linearised."""
        need, gradients = measure.need, {}
        for model in np.unique(pairs).tolist():
            summary = self.sets[model][need]
            gradients[model] = (
                gradient_of(measure, summary) if isinstance(summary, Smooth) else None
            )
            if gradients[model] is None:
                return None

        def influence(model: int, rows: Rows) -> Array:
            return self.sets[model][need].influence(gradients[model], rows)

        def by_cluster(model: int) -> Any:
            own = self.sets[model]
            assert own.clusters
            return own.clusters.influence(need, own[need], gradients[model], own.rows)

        if clusters := self.sets[0].clusters:
            units = Units(clusters.leverage.factor, plain=True, shares=True)
            found = from_cluster_sums(*pair_sums(by_cluster, pairs, units), clusters)
            own = np.zeros(len(self.sets))
            own[list(gradients)] = [self._degrees_by_size(need, *x) for x in gradients.items()]
            by_size = np.fmin(own[pairs.model], own[pairs.reference])
            return found._replace(degrees=np.fmin(np.asarray(found.degrees), by_size))
        # The few rows on which the models disagree may be all that the variance rests on.
        few = need.kind is Confusion or is_searched(need.term)
        sums = self._over_rows(measure, pairs, influence, shares=few)
        plain = Variance(sums.squares, self._degrees(need, gradients, pairs))
        found = with_weights(plain, self.sets[0].summaries.get(TOTALS))
        if not few:
            return found
        degrees = satterthwaite(sums.squared_shares, np.array([self.units]))
        return found._replace(
            degrees=degrees if found.degrees is None else np.minimum(degrees, found.degrees)
        )

    def unseen(self, measure: Measure, value: Array) -> Array:
        """Give what areas under the PR curve would lose to a top negative that the sample lacks."""
        lower = value.copy()
        for model, summaries in enumerate(self.sets):
            summary = summaries[measure.need]
            if isinstance(summary, RankSums) and summary.cautious is not None:
                lower[model] = measure.formula(summary.view()._replace(total=summary.cautious))[0]
        return value - lower

    @np.errstate(all="ignore")
    def grain(self, measure: Measure) -> Array:
        """Give what a metric at an estimated threshold owes to where that lies between two rows."""
        if not is_searched(measure.need.term):
            return np.zeros(len(self.sets))
        each = (summaries[measure.need] for summaries in self.sets)
        return np.concatenate([grain(one, gradient_of(measure, one)) for one in each])

    def _degrees_by_size(self, need: Need, model: int, gradient: Any) -> float:
        """Give `Leverage.degrees` for just the rows that a binary count metric reads.

        Clusters of one size may hold very unequal shares of those, as of recall's positives.
        """
        clusters = self.sets[model].clusters
        if not (clusters and isinstance(parts := clusters.summaries.get(need), Outcomes)):
            return np.inf
        read = parts.weight[[np.ndim(field) > 0 for field in gradient]].sum(axis=0)
        squares = np.square(read / read.sum())
        return float(squares.sum() ** 2 / np.square(squares).sum())

    def _degrees(self, need: Need, gradients: dict[int, Any], pairs: Pairs) -> Array | None:
        """Give the paired t test's degrees of freedom, or fewer for a curved formula of squares.

        Such a formula, as RMSE's, scales each model's squared errors by its own noisy slope. The
        two models' degrees of freedom then add up, as in Welch's test of equal samples.
        """
        first = int(pairs.model[0])
        usual = self.sets[first][need].degrees()
        if usual is None or not isinstance(gradients[first], Residuals):
            return usual
        own, slope = np.zeros((2, len(self.sets)))
        for model, gradient in gradients.items():
            own[model] = self.sets[model][need].degrees(gradient)[0]
            slope[model] = np.sum(gradient.error_squares)
        curved = ~np.isclose(slope[pairs.model], slope[pairs.reference], 1e-12, 0)
        return np.where(curved, np.fmin(usual, own[pairs.model] + own[pairs.reference]), usual)

    def _over_rows(
        self, measure: Measure, pairs: Pairs, values: Callable[[int, Rows], Array], shares: bool
    ) -> PairSums:
        def units(rows: Rows) -> Units:
            return Units(rows.square, rows.frequency, shares=shares)

        merges = measure.need == _COUNTS and len(self.rows()) >= _WORTH_MERGING
        if not merges or self.rows().sampled or not pairs.share_a_reference:
            return pair_sums(lambda at: values(at, self.rows(at)), pairs, units(self.rows()))
        each, reference = [], int(pairs.reference[0])
        for model in pairs.model.tolist():
            ours, theirs = self._table(model, reference)
            each.append(direct_sums(values(model, ours), values(reference, theirs), units(ours)))
        return stacked(each)

    def _table(self, model: int, reference: int) -> tuple[Rows, Rows]:
        """Merge rows with the same truth and two predictions, once for all count metrics."""
        if (model, reference) not in self._tables:
            rows, other = self.rows(model), self.rows(reference).prediction
            codes = other.view(np.uint8) if other.dtype.kind == "b" else other
            table = Builder(rows.but(group=codes, groups=rows.classes)).build([_COUNTS])[_COUNTS]
            cells = table.as_rows()
            ours = cells.unsliced().but(frequency=cells.weight)
            theirs = ours.but(prediction=cells.group.astype(ours.prediction.dtype))
            self._tables[model, reference] = ours, theirs
        return self._tables[model, reference]
