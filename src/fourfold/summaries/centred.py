"""Sums of per-row terms about their centres, built in blocks and pooled without losing digits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.coding import order_and_ends, order_of_codes
from fourfold.kernels.copying import gather
from fourfold.kernels.threads import blocks, in_parallel
from fourfold.summaries.base import (
    Mergeable,
    Record,
    Regrouping,
    Smooth,
    Term,
    quotient,
    unbiased,
)

# Values in a block: enough to hide NumPy's overhead, few enough to stay in the cache.
BLOCK = 1 << 16
_RUN, _LONGEST = 1 << 14, 1 << 20
# The power of the weights in each kind of sum.
_POWERS = {"sums": 1, "products": 2, "class_products": 1, "class_squares": 2}


def or_nan(weight: Any) -> Any:
    """Put NaN for a weight of zero, so that a mean over no rows is undefined."""
    if type(weight) is np.ndarray and weight.size == 1 and weight.item():
        return weight
    return weight if isinstance(weight, float) and weight else np.where(weight == 0, np.nan, weight)


def quadratic_form(coefficients: Array, products: Array) -> Array:
    """Give each group's sum of squared influence values, which are linear in some terms."""
    total = np.einsum("ga,gab,gb->g", coefficients, products, coefficients)
    # Where the terms cancel in every row, only rounding error is left.
    rounding = 1e-14 * np.einsum("ga,gaa->g", coefficients * coefficients, products)
    return np.where(total < rounding, 0.0, total)


@dataclass(frozen=True, slots=True)
class Centred(Smooth, Mergeable):
    """For each group: a centre for each term, and the weighted sums of 1 and of the centred terms.

    `products` has the sums of their pairwise products times the squared weights, which give
    variances. Only influence values of rows take the `term`, so it is not saved.
    """

    centres: Array
    sums: Array
    products: Array | None = None
    term: Term | None = None
    class_products: Array | None = None
    """For binary rows with sampling weights, each class's products times the weights themselves."""
    class_squares: Array | None = None
    """For the same rows, each class's sum of squared weights."""

    def merge(self, other: Self) -> Self:
        groups = len(self.sums)
        return self.joined([self, other]).pooled(np.tile(np.arange(groups), 2), groups)

    def regroup(self, change: Regrouping) -> Self:
        pooled, scale = self.pooled(change.owner, change.groups), change.scale
        sums = pooled._sums()
        return replace(pooled, **{name: x * scale ** _POWERS[name] for name, x in sums.items()})

    def record(self) -> Record:
        return {"centres": self.centres, "sums": self.sums, "products": None} | self._sums()

    def _sums(self) -> dict[str, Any]:
        return {name: x for name in _POWERS if (x := getattr(self, name)) is not None}

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Put the groups of several summaries one after another."""
        fields = {name: [getattr(part, name) for part in parts] for name in ("centres", *_POWERS)}
        shared = {name: each for name, each in fields.items() if all(x is not None for x in each)}
        return cls(**{name: np.concatenate(x) for name, x in shared.items()}, term=parts[0].term)

    def pooled(self, owner: Array, groups: int) -> Self:
        """Merge the groups into `groups` new ones; `owner` says where each goes."""

        total = Regrouping(owner, groups).total
        weight, filled = self.sums[:, :1], self.sums[:, 0] > 0
        # Averaging differences from one member keeps a constant exactly constant.
        centres = np.zeros((groups, self.centres.shape[1]))
        centres[owner[filled]] = self.centres[filled]
        with np.errstate(all="ignore"):
            centres += quotient(total(weight * (self.centres - centres[owner])), total(weight))
            change, sums = (self.centres - centres[owner]) * filled[:, None], self._sums()
            sums["sums"] = self._moved(self.sums, change)
            for name in sums.keys() & {"products", "class_products"}:
                by = np.expand_dims(change, tuple(range(1, sums[name].ndim - 1)))
                sums[name] = self._moved(self._moved(sums[name], by).swapaxes(-2, -1), by)
            sums = {name: total(x) for name, x in sums.items()}
            return replace(self, centres=centres, **sums)

    def _moved(self, sums: Array, change: Array) -> Array:
        """Restate the sums of 1, of terms and of any squares, for terms greater by `change`."""
        moved, squares = sums.copy(), 1 + change.shape[-1]
        moved[..., 1:squares] += change * sums[..., :1]
        if sums.shape[-1] > squares:
            moved[..., squares:] += change * (sums + moved)[..., 1:squares]
        return moved

    def size(self) -> Array:
        assert self.products is not None
        return quotient(self.sums[:, 0] ** 2, self.products[:, 0, 0])

    def degrees(self, gradient: Any = None) -> Array:
        return self.size() - 1

    def variance(self, gradient: Any) -> Array:
        assert self.products is not None
        return quadratic_form(self._coefficients(gradient), self.products) * unbiased(self.size())

    def pooled_variance(self, gradient: Any) -> Array | None:
        """Give the variance if the heavy rows of each true class were like all of its rows."""
        if self.class_products is None:
            return None
        typical = quotient(self.class_squares, self.class_products[..., 0, 0])
        products = np.einsum("gc,gcab->gab", typical, self.class_products)
        return replace(self, products=products).variance(gradient)

    def influence(self, gradient: Any, rows: Rows) -> Array:
        find = self.unbiased_coefficients if rows.cluster is None else self._coefficients
        return self.linear_in_terms(find(gradient), rows)

    def cluster_influence(self, gradient: Any, clusters: Self, owner: Array) -> Array:
        return self.linear_in_sums(self._coefficients(gradient), clusters, owner)

    def linear_in_terms(self, coefficients: Array, rows: Rows) -> Array:
        """Combine 1 and each row's centred terms, with the coefficients of the row's group."""
        out = np.empty(len(rows))

        def fill(part: slice) -> None:
            block = rows.take(part)
            mine = np.atleast_2d(block.per_row(coefficients)).T
            with np.errstate(all="ignore"):
                terms = self._terms(block, np.atleast_2d(block.per_row(self.centres)).T)
                out[part] = mine[0] + np.einsum("ai,ai->i", mine[1:], terms)

        in_parallel(fill, blocks(len(rows), BLOCK))
        return out

    def linear_in_sums(self, coefficients: Array, parts: Self, owner: Array) -> Array:
        """Total the same over each group of `parts`, which lies within this summary's `owner`."""
        sums = self._moved(parts.sums, parts.centres - self.centres[owner])
        return np.einsum("ua,ua->u", coefficients[owner], sums)

    def unbiased_coefficients(self, gradient: Any) -> Array:
        """Stretch the coefficients, so that the sum of squared influence values is unbiased."""
        return self._coefficients(gradient) * np.sqrt(unbiased(self.size()))[:, None]

    def _coefficients(self, gradient: Any) -> Array:
        """Give the influence value as a constant and a factor for each centred term."""
        coefficients = np.empty(self.sums.shape)
        self._arrange(gradient, coefficients)
        coefficients[:, 0] -= quotient((coefficients * self.sums).sum(1), self.sums[:, 0])
        return coefficients

    def _arrange(self, gradient: Any, coefficients: Array) -> None:
        coefficients[:, 0], coefficients[:, 1:] = gradient.weight, gradient.sums

    def _terms(self, rows: Rows, centres: Array) -> Array:
        assert self.term
        return np.atleast_2d(self.term(rows)) - centres


@lru_cache(maxsize=64)
def _one_run(size: int) -> Array:
    return np.array([0, size])


def in_blocks(rows: Rows, size: int, of_runs: Callable[..., Any], *more: Any) -> Any:
    """Summarise blocks of rows on the pool, each cut into runs of one group, and pool the runs."""
    length = len(rows.truth)
    if rows.group is None and length < 2 * size and length < 2 * _RUN:
        return of_runs(rows, _one_run(length), *more)
    return each_in_blocks(rows, size, of_runs, [more])[0]


def each_in_blocks(
    rows: Rows, size: int, of_runs: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]
) -> list[Any]:
    """Do the same for each of some further `arguments`, ordering the rows only once."""
    # A block with enough rows of each group can be put in their order within the cache.
    if 64 * rows.groups <= (longest := min(16 * size, _LONGEST)):
        size = max(size, min(128 * rows.groups, longest))
    order = order_of_codes(rows.group, rows.groups) if rows.groups > max(size // 64, 1) else None
    rows = rows.but(block=None)

    def summarise(part: slice) -> tuple[Any, ...]:
        block = rows.take(part if order is None else order[part])
        starts = np.arange(0, max(len(block) - _RUN + 1, 1), _RUN)
        owner = np.zeros(starts.size, np.int32)
        if block.group is not None:
            block, groups, ends = _in_runs(block)
            starts = np.union1d(starts, ends[ends < len(block)])
            owner = groups[ends.searchsorted(starts, "right")]
        cuts = np.append(starts, len(block))
        return owner, *(of_runs(block, cuts, *more) for more in arguments)

    owners, *each = zip(*in_parallel(summarise, blocks(len(rows), size)), strict=True)
    owner = np.concatenate(owners)
    return [parts[0].joined(list(parts)).pooled(owner, rows.groups) for parts in each]


def _in_runs(rows: Rows) -> tuple[Rows, Array, Array]:
    """Bring each group's rows together, unless they are. Also give each run's group and end."""
    changes = rows.group[1:] != rows.group[:-1]
    if np.count_nonzero(changes) < rows.groups:
        ends = np.append(np.flatnonzero(changes) + 1, len(rows))
        return rows, rows.group[ends - 1], ends
    order, ends = order_and_ends(rows.group, rows.groups)
    moved = rows.unsliced().mapped(lambda x: gather(x, order))
    groups = np.arange(rows.groups, dtype=np.int32)
    # A term may read the group, as the loss of each group's best constant does.
    return (
        moved.but(group=groups.repeat(np.diff(ends, prepend=0)), groups=rows.groups),
        groups,
        ends,
    )
