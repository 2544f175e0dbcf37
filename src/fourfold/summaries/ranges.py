"""Sums over a ranking that is never in one place: each range of scores is swept on its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.coding import look_up
from fourfold.kernels.threads import in_parallel
from fourfold.summaries.base import Detail, Term, quotient
from fourfold.summaries.best_points import is_searched, search
from fourfold.summaries.building import Need
from fourfold.summaries.operating import OperatingPoints
from fourfold.summaries.pools import Gains
from fourfold.summaries.rank_sums import Partial, combine, sweep_terms
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.rare_ranking import ranking_for
from fourfold.summaries.runs import class_weights

Place = tuple[str, int]
"""The layout and the column of a set of scores that are ranked together."""


@dataclass(frozen=True, slots=True)
class RangeSweep:
    """One threshold sweep through a set of scores, for its slices or for all rows together."""

    needs: tuple[Need, ...]
    detail: Detail
    stored: Array
    """The `class_weights` of the stored groups."""
    owner: Array
    """The group in which each of the stored groups counts."""
    factor: Array | None = None
    """By how much the rows of each of the stored groups are reweighted."""

    @property
    def totals(self) -> Array:
        """The weight of the negatives and positives in each group."""
        return self._owned(self.stored[:, :2])

    def weights(self, rows: Rows) -> Array:
        """Give what a range adds to `totals`."""
        if self.factor is None and not self.owner.any():
            return class_weights(rows.unsliced(), 1)[:, :2]
        return self._owned(class_weights(rows, len(self.stored))[:, :2])

    def _owned(self, stored: Array, power: int = 1) -> Array:
        weighted = stored if self.factor is None else stored * self.factor[:, None] ** power
        return np.stack([np.bincount(self.owner, side) for side in weighted.T], axis=1)

    def take(self, rows: Rows, above: Array) -> list[Any] | None:
        """Sweep one range. `above` is the weight of each class in the higher ranges."""
        if not len(rows):
            return None
        totals = self.totals
        if self.factor is not None:
            factor = self.factor[rows.group]
            rows = rows.but(weight=factor if rows.weight is None else factor * rows.weight)
        group = look_up(self.owner.astype(np.int32), rows.group) if len(totals) > 1 else None
        rows = rows.but(group=group, groups=len(totals))
        terms = [need.term for need in self.needs if need.kind is Ranking and need.term]
        known = above, totals, self._owned(self.stored[:, 2:], 2)
        ranking = cache(lambda: ranking_for(terms, rows, self.detail))
        swept = _partials(ranking(), *known, terms, self.detail) if terms else {}
        rated = rows.but(base_rate=quotient(totals[:, 1], totals.sum(axis=1)))

        def of_need(need: Need) -> Any:
            if need.kind is Gains and need.term:
                return Gains.of(ranking(), above, totals, **dict(need.term.settings))
            return swept[need.term] if need.kind is Ranking else need.kind.build(rated, need.term)

        return list(map(of_need, self.needs))

    def finish(self, ranges: Sequence[list[Any] | None]) -> list[Any]:
        """Give a summary for each need, from what `take` gave for the falling ranges."""
        each = zip(self.needs, zip(*filter(None, ranges), strict=True), strict=True)
        return [self._finished(need, parts) for need, parts in each]

    def _finished(self, need: Need, parts: Sequence[Any]) -> Any:
        if need.kind is not Ranking:
            return reduce(need.kind.merge, parts)
        assert need.term
        if is_searched(need.term):
            return OperatingPoints.of_parts(need.term, parts, self.totals)
        return combine(need.term, parts, self.totals)[0]


def to_rank(rows: Rows, layout: str, column: int) -> Rows:
    """Give the binary rows of a `Place`. To be balanced later, each true class is a group."""
    if layout == "balanced":
        rows = rows.by_class()
    if layout == "pooled":
        return rows.pooled()
    return rows if layout == "whole" else rows.column(column)


def _partials(
    ranking: Any, above: Array, totals: Array, squares: Array, terms: list[Term], detail: Detail
) -> dict[Any, Any]:
    chunks = [x._replace(above=x.above + above[x.group]) for x in ranking.chunks()]
    found: dict[Term, Any] = {}
    if added := [term for term in terms if not is_searched(term)]:
        known = totals, squares[:, 0], added, detail
        swept = in_parallel(lambda x: sweep_terms(ranking, x, *known), chunks)
        found.update(zip(added, map(_chained, zip(*swept, strict=True)), strict=True))
    if best := list(filter(is_searched, terms)):
        searched = search(ranking, chunks, totals, squares, best, detail)
        found.update(zip(best, searched, strict=True))
    return found


def _chained(partials: Sequence[Partial]) -> Partial:
    total, moments, gradients, cautious, *_ = zip(*partials, strict=True)
    if moments[0] is None:
        return Partial(np.concatenate(total))
    details = np.concatenate(moments, axis=1), np.concatenate(gradients)
    return Partial(
        np.concatenate(total), *details, None if cautious[0] is None else np.concatenate(cautious)
    )
