"""Allow for errors that linger, by the method of batch means.

Long blocks of time are nearly independent even where neighbouring rows are not, so they serve as
clusters. They are few, and may agree by chance, so an interval is never narrower than without them.
"""

import numpy as np

from fourfold.catalog import Measure
from fourfold.inputs.containers import Array
from fourfold.summaries.base import quotient
from fourfold.summaries.clusters import TOTALS, Clusters
from fourfold.summaries.sets import Periods
from fourfold.summaries.totals import Totals
from fourfold.uncertainty.bounds import critical_values
from fourfold.uncertainty.intervals import Interval
from fourfold.uncertainty.variance import Variance, over_clusters

OVER_TIME = "batch means"


@np.errstate(all="ignore")
def between_periods(
    measure: Measure, value: Array, by_period: Array, periods: Periods, confidence: float
) -> tuple[Interval, Variance]:
    """Where influence values are not to be had, let each period's own value stand for its rows'."""
    owner, known = periods.owner, np.isfinite(by_period)
    weight = periods.summaries[TOTALS].weight * known
    share, by_period = (
        quotient(weight, np.bincount(owner, weight)[owner]),
        np.where(known, by_period, 0),
    )
    influence = share * (by_period - np.bincount(owner, share * by_period)[owner])
    (owners, block), unit = np.unique([owner, periods.block], axis=1, return_inverse=True)
    sizes = np.bincount(unit := unit.ravel(), weight)
    blocks = Clusters(block, owners, {TOTALS: Totals(sizes, sizes, sizes)})
    variance = over_clusters(np.bincount(unit, influence), blocks, value.size)
    bounds = value + critical_values(confidence, variance.degrees) * np.sqrt(variance.value)
    return Interval(np.clip(bounds, *measure.bounds), variance.stderr, OVER_TIME), variance


def widened(plain: Interval, in_blocks: Interval) -> tuple[Interval, Array]:
    """Give the interval that spans both, and mark the groups in which blocks vary more."""
    # With one block, or with no spread among them, blocks have nothing to add.
    if not (usable := in_blocks.stderr > 0).any():
        return plain, usable
    bounds, other = plain.bounds.copy(), np.where(usable, in_blocks.bounds, np.nan)
    bounds[::2], bounds[1::2] = np.fmin(bounds, other)[::2], np.fmax(bounds, other)[1::2]
    bounds = np.where(np.isnan(plain.bounds), np.nan, bounds)
    stderr, qualifiers = np.fmax(plain.stderr, in_blocks.stderr), (*plain.qualifiers, OVER_TIME)
    return Interval(bounds, stderr, plain.estimator, qualifiers), in_blocks.stderr > plain.stderr


def either(first: Variance, second: Variance, take_second: Array) -> Variance:
    """Choose a variance for each group. The design effect stays that of the first."""
    degrees = (np.inf if x.degrees is None else x.degrees for x in (second, first))
    return Variance(
        np.where(take_second, second.value, first.value),
        np.where(take_second, *degrees),
        first.design_effect,
        np.where(take_second, second.inflation, first.inflation),
    )
