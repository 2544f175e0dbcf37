"""The RSS at every candidate threshold, and the mean of every category."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.models.kernels.splitting import MISSING, ROW, running_rss
from fourfold.models.sample import unscaled_squares
from fourfold.models.trees.search import Search
from fourfold.models.trees.thresholds import thresholds
from fourfold.strict import strict


@dataclass(frozen=True, eq=False, slots=True)
class Curve:
    """One feature's thresholds in ascending order, and RSS(left) + RSS(right) at each."""

    thresholds: Array
    rss: Array

    def to_dict(self) -> dict[str, Any]:
        """The curve as plain data."""
        return {key: list(map(strict, getattr(self, key))) for key in ("thresholds", "rss")}


class Category(NamedTuple):
    """One value of a categorical feature, or None for the rows that lack it."""

    value: Any
    mean: float
    rows: int

    @property
    def name(self) -> str:
        """The value as text."""
        return "(missing)" if self.value is None else str(self.value)


def category_means(search: Search, index: int) -> list[Category]:
    """The weighted mean of the target in each category of a feature, lowest first."""
    known = [*search.x.schema.categories[index], None]
    codes = np.fmin(search.x.values[:, index], len(known) - 1).astype(np.intp)
    weights = search.weights if len(search.weights) else np.ones(len(codes))
    # Shares of a category's weight, since a sum of the targets themselves could overflow.
    means = np.bincount(codes, weights / np.bincount(codes, weights)[codes] * search.y)
    sizes = np.bincount(codes).tolist()
    return [
        Category(known[code], means.item(code) + search.offset, sizes[code])
        for code in means.argsort(kind="stable").tolist()
        if sizes[code]
    ]


def curves(search: Search) -> dict[Any, Curve]:
    """A curve for each feature that has an order, from a search that has split only the root."""
    schema = search.x.schema
    return {
        schema.key(index): _curve(search, line)
        for line, index in enumerate(search.features.tolist())
        if index not in schema.categories
    }


def _curve(search: Search, line: int) -> Curve:
    entries, scale = search.lines[line], search.nodes[0]["scale"]
    ranks, rows, size = entries >> 32, entries & ROW, len(entries)
    present = int(np.searchsorted(ranks, MISSING))
    cuts = np.flatnonzero(ranks[1:] != ranks[:-1]) + 1
    rss = np.full(len(cuts), np.inf)
    for moved in {0, size - present}:
        order = np.roll(rows, moved)
        y = search.y[order] * scale
        weights = search.weights[order] if len(search.weights) else np.ones(size)
        totals = running_rss(y, weights) + running_rss(y[::-1].copy(), weights[::-1].copy())[::-1]
        left = cuts + moved
        allowed = np.minimum(left, size - left) >= search.min_leaf
        rss[allowed] = np.minimum(rss[allowed], totals[left[allowed]])
    cuts, rss = cuts[rss < np.inf], rss[rss < np.inf]
    with np.errstate(over="ignore", under="ignore"):
        rss = unscaled_squares(rss, scale, search.sample.weight_exponent)
    columns = np.full(len(cuts), search.features[line])
    found = thresholds(search.x, columns, rows[cuts - 1], rows[cuts])[0]
    return Curve(np.array(found, object if len(set(map(type, found))) > 1 else None), rss)
