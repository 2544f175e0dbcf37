"""Variances by linearisation: influence values, summed within clusters, squared and added up."""

from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.summaries.base import Smooth, quotient, unbiased
from fourfold.summaries.building import Need
from fourfold.summaries.clusters import TOTALS, Clusters
from fourfold.summaries.sets import SummarySet
from fourfold.summaries.totals import Totals
from fourfold.uncertainty.heavy_rows import for_unseen_heavy_rows


class Variance(NamedTuple):
    """A variance for each group, and its degrees of freedom where they are not infinite."""

    value: Array
    degrees: Array | None = None
    design_effect: Any = 1.0
    """By how much clusters would raise the variance if all rows of a cluster were alike."""
    inflation: Any = 1.0
    """The factor in `value` that allows for heavy units, which pull the estimate towards them."""

    @property
    def is_clustered(self) -> bool:
        """Whether its units are clusters."""
        return np.ndim(self.design_effect) > 0

    @property
    def stderr(self) -> Array:
        """The usual standard error, which makes no such allowance."""
        return np.sqrt(self.value / self.inflation)


def variance_of(need: Need, gradient: Any, summaries: SummarySet) -> Variance | None:
    """Give a formula's variance; None if that takes rows which were not kept."""
    summary, rows, clusters = summaries[need], summaries.rows, summaries.clusters
    if clusters:
        totals = clusters.influence(need, summary, gradient, rows)
        return None if totals is None else over_clusters(totals, clusters, summaries.groups)
    if (value := summary.variance(gradient)) is None:
        if rows is None:
            return None
        value = over_rows(summary.influence(gradient, rows), rows).value
    return over_independent_rows(summary, gradient, value, summaries.summaries.get(TOTALS))


def over_independent_rows(
    summary: Smooth, gradient: Any, value: Array, totals: Totals | None
) -> Variance:
    """Give a summary's plain variance, `value`, with its allowances for unequal weights."""
    found = Variance(value, summary.degrees(gradient))
    if totals is None:
        return found
    found = with_weights(found, totals)
    factor = for_unseen_heavy_rows(summary, gradient, value, totals)
    return found._replace(value=found.value * factor, inflation=found.inflation * factor)


def over_rows(influence: Array, rows: Rows, degrees: Array | None = None) -> Variance:
    """Give the variance of the weighted sum of independent rows' influence values."""
    return Variance(rows.but(weight=rows.square).total(influence * influence), degrees)


def with_weights(variance: Variance, totals: Totals | None) -> Variance:
    """Allow for independent rows of unequal weight."""
    if totals is None or totals.leverage is None:
        return variance
    inflation, noise = totals.leverage
    with np.errstate(divide="ignore"):
        degrees = 1 / (noise if variance.degrees is None else noise + 1 / variance.degrees)
    return Variance(variance.value * inflation, np.maximum(degrees, 1), inflation=inflation)


def over_clusters(totals: Array, clusters: Clusters, groups: int) -> Variance:
    """Give the variance of the sum of the clusters' total influence values, in each group.

    It is Σu² / (1 - h), for a total u and a share h of the weight (after Bell and McCaffrey 2002).
    """
    squares = totals * totals
    plain = clusters.by_group(squares, groups)
    squares *= clusters.leverage.factor
    value = clusters.by_group(squares, groups)
    squares *= quotient(1, value if groups == 1 else value[clusters.owner])
    shares = clusters.by_group(np.square(squares, out=squares), groups)
    return from_cluster_sums(value, plain, shares, clusters, groups)


def from_cluster_sums(
    value: Array, plain: Array, squared_shares: Array, clusters: Clusters, groups: int = 1
) -> Variance:
    """As `over_clusters`, from Σu² / (1 - h), from Σu², and from Σs² for shares s of the first."""
    count, _, by_size, design_effect = (
        np.append(x, np.zeros(groups - x.size)) for x in clusters.leverage[1:]
    )
    usual, degrees = plain * unbiased(count), satterthwaite(squared_shares, count)
    inflation = np.where(usual > 0, quotient(value, usual), 1)
    degrees = np.maximum(np.minimum(degrees, by_size), 1)
    return Variance(usual * inflation, degrees, design_effect, inflation)


def from_cluster_sizes(squares: Array, weights: Array, row_squares: Array) -> Variance:
    """As `over_clusters`, where only the sum of the `squares` of the clusters' totals is known."""
    share, count = weights / weights.sum(), np.array([np.count_nonzero(weights)])
    second, third, fourth = (np.sum(share**power) for power in (2, 3, 4))
    inflation = (1 - 1 / count) / (1 - third / second)
    degrees = np.maximum(np.minimum(count - 1, second**2 / fourth), 1)
    value = squares * unbiased(count) * inflation
    return Variance(value, degrees, weights @ weights / row_squares, inflation)


def satterthwaite(squared_shares: Array, units: Array) -> Array:
    """Give degrees of freedom, which are few where a few units make up most of a variance."""
    return np.minimum(units - 1, 2 / np.maximum(squared_shares - quotient(1, units), 1e-300))
