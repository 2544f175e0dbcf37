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


class Clusters(NamedTuple):
    """The independent units of clustered rows: a cluster is one in each group that it meets."""

    unit: Array
    """Of each row."""
    owner: Array
    """The group of each unit."""
    weighed: Array
    """How many units have weight, in each group."""
    crowding: Array

    @classmethod
    def of(cls, rows: Rows) -> "Clusters":
        """Find them."""
        if rows.group is None or not len(rows):
            unit, owner = rows.cluster, np.zeros(int(rows.cluster.max(initial=0)) + 1, np.intp)
        else:
            unit, keys = factorize(rows.cluster.astype(np.int64) * rows.groups + rows.group)
            owner = keys % rows.groups
        weights = total_by_code(unit, rows.weight, owner.size)
        count, squares = (total_by_code(owner, x, rows.groups) for x in (weights > 0, weights**2))
        return cls(unit, owner, count, quotient(squares, rows.but(weight=rows.square).total()))


def spread_of_effects(
    effects: Array, rows: Rows, degrees: Array | None = None, clusters: Clusters | None = None
) -> Spread:
    """Give the variance of the weighted sum of these effects, in each group.

    `clusters` spares finding those of the rows again.
    """
    if rows.cluster is None:
        return Spread(rows.but(weight=rows.square).total(effects * effects), degrees)
    unit, owner, count, crowding = clusters or Clusters.of(rows)
    weighted = effects if rows.weight is None else effects * rows.weight
    squares = total_by_code(unit, weighted, owner.size) ** 2
    units = Rows(squares, group=None if rows.group is None else owner, groups=rows.groups)
    variance = units.total(squares)
    shares = quotient(squares, units.per_row(variance))
    degrees = satterthwaite(units.total(np.square(shares, out=shares)), count)
    return Spread(variance * unbiased(count), degrees, crowding)


def satterthwaite(squared_shares: Array, units: Array) -> Array:
    """Give degrees of freedom, which are few where a few units make up most of a variance."""
    return np.minimum(units - 1, 2 / np.maximum(squared_shares - quotient(1, units), 1e-300))
