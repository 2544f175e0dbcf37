"""Variances by linearisation: each row's effect on a formula, summed by cluster and squared."""

from typing import Any, NamedTuple

import numpy as np

from fourfold.catalog import Measure
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.coding import factorize
from fourfold.kernels.sums import total_by_code
from fourfold.summaries.base import Smooth, quotient, unbiased
from fourfold.summaries.derivatives import differentiate


class Spread(NamedTuple):
    """A variance for each group, and its degrees of freedom where they are not infinite."""

    variance: Array
    degrees: Array | None = None
    crowding: Any = 1.0
    """By how much the variance would grow if all rows of a cluster were alike."""


def slope_of(measure: Measure, summary: Smooth) -> Any:
    """Give a formula's derivative in each field of the view; None if it cannot be traced."""
    try:
        slope = differentiate(measure.formula, summary.view())[1]
    except (TypeError, AttributeError, ValueError):
        return None
    # NaN is left only where a column is undefined, and the formula did not use it.
    return type(slope)(*(np.where(field == field, field, 0.0) for field in slope))


def spread_of(summary: Smooth, slope: Any, rows: Rows | None) -> Spread | None:
    """Give a formula's variance; None if that takes rows which were not kept."""
    if rows is None or rows.cluster is None:
        variance = summary.variance(slope)
        if variance is not None:
            return Spread(variance, summary.degrees())
    if rows is None:
        return None
    return spread_of_effects(summary.influence(slope, rows), rows, summary.degrees())


def spread_of_effects(effects: Array, rows: Rows, degrees: Array | None = None) -> Spread:
    """Give the variance of the weighted sum of these effects, in each group."""
    if rows.cluster is None:
        return Spread(rows.but(weight=rows.square).total(effects * effects), degrees)
    unit, owner = units_of(rows)

    def by_group(values: Array) -> Array:
        return total_by_code(owner, values, rows.groups)

    weighted = effects if rows.weight is None else effects * rows.weight
    squares, weights = (total_by_code(unit, x, owner.size) ** 2 for x in (weighted, rows.weight))
    clusters, variance = by_group(weights > 0), by_group(squares)
    crowding = quotient(by_group(weights), rows.but(weight=rows.square).total())
    degrees = satterthwaite(by_group(quotient(squares, variance[owner]) ** 2), clusters)
    return Spread(variance * unbiased(clusters), degrees, crowding)


def satterthwaite(squared_shares: Array, units: Array) -> Array:
    """Give degrees of freedom, which are few where a few units make up most of a variance."""
    return np.minimum(units - 1, 2 / np.maximum(squared_shares - quotient(1, units), 1e-300))


def units_of(rows: Rows) -> tuple[Array, Array]:
    """Give each row's unit, which is its cluster within its group, and each unit's group."""
    if rows.group is None or not len(rows):
        return rows.cluster, np.zeros(int(rows.cluster.max(initial=0)) + 1, np.intp)
    unit, keys = factorize(rows.cluster.astype(np.int64) * rows.groups + rows.group)
    return unit, keys % rows.groups
