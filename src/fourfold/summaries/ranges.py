"""Sums over a ranking that is never in one place: each range of scores is walked on its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.threads import in_parallel
from fourfold.summaries.base import Detail, Term
from fourfold.summaries.bins import Bins
from fourfold.summaries.building import Need
from fourfold.summaries.pile import Pile, class_weights
from fourfold.summaries.rank_sums import Partial, RankSums, combine, walk_terms
from fourfold.summaries.ranking import Ranking, Stretch


@dataclass(frozen=True, slots=True)
class Walk:
    """What is wanted of a pile, for its slices or for all of its rows together."""

    needs: tuple[Need, ...]
    detail: Detail
    stored: Array
    """The `class_weights` of the pile's groups."""
    owner: Array
    """The group in which each of the pile's groups counts."""
    factor: Array | None = None
    """By how much the rows of each of the pile's groups are reweighted."""

    @property
    def totals(self) -> Array:
        """The weight of the negatives and positives in each group."""
        return self._owned(self.stored[:, :2])

    def weights(self, rows: Rows) -> Array:
        """Give what a range adds to `totals`."""
        return self._owned(class_weights(rows, len(self.stored))[:, :2])

    def _owned(self, stored: Array) -> Array:
        weighted = stored if self.factor is None else stored * self.factor[:, None]
        return np.stack([np.bincount(self.owner, side) for side in weighted.T], axis=1)

    def take(self, rows: Rows, above: Array) -> list[Any] | None:
        """Walk one range, which rows of the weight `above` outrank."""
        if not len(rows):
            return None
        totals = self.totals
        if self.factor is not None:
            factor = self.factor[rows.group]
            rows = rows.but(weight=factor if rows.weight is None else factor * rows.weight)
        group = self.owner.astype(np.int32)[rows.group] if len(totals) > 1 else None
        rows = rows.but(group=group, groups=len(totals))
        terms = [need.term for need in self.needs if need.kind is Ranking and need.term]
        squares = self.stored[:, 2] * (1 if self.factor is None else self.factor**2)
        known = (above, totals, np.bincount(self.owner, squares))
        walked = iter(_partials(rows, *known, terms, self.detail) if terms else ())
        return [
            next(walked) if need.kind is Ranking else _binned(rows, totals, need)
            for need in self.needs
        ]

    def finish(self, ranges: Sequence[list[Any] | None]) -> list[Any]:
        """Give a summary for each need, from what `take` gave for the falling ranges."""
        each = zip(*filter(None, ranges), strict=True)
        return [
            _sums(need, parts, self.totals) if need.kind is Ranking else reduce(Bins.merge, parts)
            for need, parts in zip(self.needs, each, strict=True)
        ]


def walk_pile(pile: Pile, walks: Sequence[Walk]) -> list[list[Any]]:
    """Take each walk through a pile that is on this machine."""
    above = [np.zeros(walk.totals.shape) for walk in walks]
    taken: list[list[Any]] = [[] for _ in walks]
    for rows in pile.ranges():
        for at, walk in enumerate(walks):
            taken[at].append(walk.take(rows, above[at]))
            above[at] += walk.weights(rows)
    return [walk.finish(ranges) for walk, ranges in zip(walks, taken, strict=True)]


def _partials(
    rows: Rows, above: Array, totals: Array, squares: Array, terms: list[Term], detail: Detail
) -> list[Partial]:
    ranking = Ranking.build(rows)

    def take(stretch: Stretch) -> list[Partial]:
        lowered = stretch._replace(above=stretch.above + above[stretch.group])
        return walk_terms(ranking, lowered, totals, squares, terms, detail)

    return [_chained(some) for some in zip(*in_parallel(take, ranking.stretches()), strict=True)]


def _chained(partials: Sequence[Partial]) -> Partial:
    total, moments, slopes, cautious, *_ = zip(*partials, strict=True)
    if moments[0] is None:
        return Partial(np.concatenate(total))
    details = np.concatenate(moments, axis=1), np.concatenate(slopes)
    return Partial(
        np.concatenate(total), *details, None if cautious[0] is None else np.concatenate(cautious)
    )


def _sums(need: Need, ranges: Sequence[Partial], totals: Array) -> RankSums:
    assert need.term
    groups = len(totals)
    if groups == 1 or len(ranges) == 1:
        return combine(need.term, ranges, totals)[0]
    total, moments, slopes, cautious, *_ = _chained(ranges)
    each = []
    for group in range(groups):
        mine = slice(group, None, groups)
        details = () if moments is None else (moments[:, mine], slopes[mine])
        partial = Partial(total[mine], *details)
        partial = partial._replace(cautious=None if cautious is None else cautious[mine])
        each.append(combine(need.term, [partial], totals[group : group + 1])[0])
    fields = ([getattr(one, name) for one in each] for name in RankSums.__slots__)
    return RankSums(*(None if x[0] is None else np.concatenate(x) for x in fields))  # type: ignore[arg-type]


@dataclass(slots=True)
class _Range(Rows):
    """Some rows that, asked for their prevalence, answer for all rows."""

    totals: Any = None

    def but(self, **changes: Any) -> Rows:
        return Rows(**{name: getattr(self, name) for name in Rows.__slots__} | changes)

    def total(self, values: Array | None = None) -> Array:
        return self.totals.sum(axis=1) if values is None else self.totals[:, 1]


def _binned(rows: Rows, totals: Array, need: Need) -> Bins:
    assert need.term
    columns = {name: getattr(rows, name) for name in Rows.__slots__}
    return Bins.build(_Range(**columns, totals=totals), need.term)
