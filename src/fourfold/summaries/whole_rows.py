"""Results that need every row at once, such as medians, and maxima that do not."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.ordering import sorted_with_rows
from fourfold.kernels.threads import blocks, in_parallel
from fourfold.summaries.base import (
    Buildable,
    Detail,
    Mergeable,
    Record,
    Regrouping,
    Smooth,
    quotient,
)
from fourfold.summaries.centred import BLOCK


class Values(NamedTuple):
    """What a formula reads of a result that is already computed."""

    value: Any


@dataclass(frozen=True, slots=True)
class Largest(Mergeable, Buildable):
    """The greatest value of a term that is never negative; NaN for a group with no rows."""

    value: Array

    @classmethod
    def build(cls, rows: Rows, term: Any = None, detail: Detail = Detail.VALUES) -> "Largest":
        """Find it in each group."""

        def find(part: slice) -> Array:
            block, out = rows.take(part), np.full(rows.groups, -1.0)
            with np.errstate(all="ignore"):
                values = term(block)
                if block.weight is not None:
                    values = np.where(block.weight > 0, values, -1.0)
                if block.group is None:
                    return values.max(keepdims=True)
                np.maximum.at(out, block.group, values)
            return out

        found = np.max(in_parallel(find, blocks(len(rows), BLOCK)), axis=0)
        return cls(np.where(found < 0, np.nan, found))

    def merge(self, other: "Largest") -> "Largest":
        return Largest(np.fmax(self.value, other.value))

    def regroup(self, change: Regrouping) -> "Largest":
        out = np.full(change.groups, np.nan)
        np.fmax.at(out, change.owner, self.value)
        return Largest(out)

    def record(self) -> Record:
        return {"value": self.value}

    def view(self) -> Values:
        return Values(self.value)


@dataclass(frozen=True, slots=True)
class Fitted(Smooth, Buildable):
    """A value for each group that was fitted to all of its rows. It cannot be merged."""

    value: Array
    rows: Rows
    influences: Callable[[], Array]
    """Gives each row's influence on its group's value."""

    @classmethod
    def build(cls, rows: Rows, term: Any = None, detail: Detail = Detail.VALUES) -> "Fitted":
        """Run `term`, which gives the values and the function for the influence values."""
        with np.errstate(all="ignore"):
            value, influences = term(rows)
        return cls(value, rows, influences)

    def view(self) -> Values:
        return Values(self.value)

    def influence(self, gradient: Values, rows: Rows) -> Array:
        with np.errstate(all="ignore"):
            return (
                rows.per_row(np.broadcast_to(gradient.value, self.value.shape)) * self.influences()
            )

    def variance(self, gradient: Values) -> Array:
        return self.rows.but(weight=self.rows.square).total(
            self.influence(gradient, self.rows) ** 2
        )

    def size(self) -> Array:
        return effective_size(self.rows)

    def degrees(self, gradient: Any = None) -> Array:
        return self.size() - 1


def effective_size(rows: Rows) -> Array:
    """Give Kish's size of each group."""
    return quotient(rows.total() ** 2, rows.but(weight=rows.square).total())


def quantiles(values: Array, rows: Rows) -> Callable[[Any], Array]:
    """Prepare to find weighted quantiles in each group; the result takes the share.

    Where the weight up to a value is exactly that share, the quantile is midway to the next.
    """
    size = len(rows)
    if rows.weight is None and rows.group is None:

        def select(share: Any) -> Array:
            place = float(np.ravel(share)[0]) * size
            upper = min(int(place), size - 1)
            parted = np.partition(values, upper)
            lower = parted[:upper].max() if place == upper > 0 else parted[upper]
            return np.array([lower / 2 + parted[upper] / 2])

        return select

    ordered, order = sorted_with_rows(values, rows.group)
    weight = np.ones(size) if rows.weight is None else rows.weight[order]
    group = np.zeros(size, np.int32) if rows.group is None else rows.group[order]
    if not weight.all():
        ordered, group, weight = (part[weight > 0] for part in (ordered, group, weight))
    totals = np.bincount(group, weight, rows.groups)
    # Each group is scaled to 1, so that a light group is not lost in the sum of heavy ones.
    reached = np.append(0, np.cumsum(weight / totals[group]))
    bounds = group.searchsorted(np.arange(rows.groups + 1))
    first, last = bounds[:-1], bounds[1:] - 1
    rounding = 4 * np.finfo(float).eps * reached[last + 1] * np.sqrt(last - first + 2)

    def search(share: Any) -> Array:
        target = reached[first] + share * (reached[last + 1] - reached[first])
        lower, upper = (
            ordered[np.clip(reached.searchsorted(target + slack) - 1, first, last)]
            for slack in (-rounding, rounding)
        )
        return np.where(totals > 0, lower / 2 + upper / 2, np.nan)

    return search
