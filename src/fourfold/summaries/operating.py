"""The best threshold of each group, and how far its value moves with the curve that it lies on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.summaries.base import Detail, Smooth, Term, quotient, wilson
from fourfold.summaries.best_points import (
    Searched,
    Winners,
    along,
    best_of,
    counts_of,
    search,
)
from fourfold.summaries.counts import Counts
from fourfold.summaries.moved_curve import Curve
from fourfold.summaries.rank_sums import Ranked
from fourfold.summaries.ranking import Ranking

# Slopes are secants across a 95% interval, since the curve is a staircase.
_SECANT = 1.96


@dataclass(frozen=True)
class OperatingPoints(Smooth):
    """A `searched` term at its best threshold. Pairs are of negatives and positives.

    The counts at any threshold follow from three shares, whose errors are uncorrelated: the
    false positive rate, the recall and the prevalence.
    """

    term: Term
    value: Array
    threshold: Array
    flagged: Array
    weight: Array
    flagged_square: Array
    square: Array
    corners: Array
    """The group, TP and FP of points along the curve, by group."""
    cell: Array | None = None
    """Each row's place among TP, FP, FN and TN."""

    @classmethod
    def of_ranking(
        cls, ranking: Ranking, terms: Sequence[Term], detail: Detail
    ) -> list["OperatingPoints"]:
        """Search for several terms in one sweep."""
        totals = ranking.class_totals()
        squares = ranking.class_totals(squared=True) if detail else totals
        each = search(ranking, ranking.chunks(), totals, squares, terms, detail)
        found = [cls.of_parts(term, [x], totals) for term, x in zip(terms, each, strict=True)]
        if detail < Detail.INFLUENCE:
            return found
        return [replace(one, cell=_cells(ranking, one.threshold)) for one in found]

    @classmethod
    @np.errstate(all="ignore")
    def of_parts(cls, term: Term, parts: Sequence[Searched], totals: Array) -> "OperatingPoints":
        """Choose among the winners of all segments, and flagging nobody."""
        (segments, corners), groups = Searched.joined(parts), np.arange(len(totals))
        none, pair = np.zeros(groups.size), np.zeros(totals.shape)
        found = term(counts_of(none, none, totals))
        value, loss, tie = found.value, found.eligible, found.tie
        # No threshold lies above an infinite score.
        loss[segments.group[segments.top == np.inf]] = np.nan
        nobody = Winners(groups, loss, tie, value, none + np.inf, pair, np.c_[pair, pair], none)
        order = np.argsort(np.r_[groups, segments.group], kind="stable")
        every = Winners(*(np.concatenate(x)[order] for x in zip(nobody, segments, strict=True)))
        ends = np.bincount(every.group).cumsum()
        at, starts = best_of(every.loss, every.tie, ends), np.append(0, ends[:-1])
        higher, whole = np.arange(ends[-1]) < at[every.group], every.squares[:, 2:]
        met = ~np.isnan(every.loss[at])
        flagged = every.flagged[at] * met[:, None]
        corners = np.c_[corners, [groups, flagged[:, 1], flagged[:, 0]]]
        return cls(
            term,
            np.where(met, every.value[at], np.nan),
            np.where(met, every.threshold[at], np.nan),
            flagged,
            totals,
            every.squares[at, :2] + np.add.reduceat(whole * higher[:, None], starts),
            np.add.reduceat(whole, starts),
            corners[:, np.argsort(corners[0], kind="stable")],
        )

    def view(self) -> Ranked:
        return Ranked(self.value, self.weight[:, 1], self.weight[:, 0])

    def counts(self) -> Counts:
        """Give the counts at the threshold."""
        return counts_of(self.flagged[:, 1], self.flagged[:, 0], self.weight)

    def without_rows(self) -> "OperatingPoints":
        return self if self.cell is None else replace(self, cell=None)

    def size(self) -> Array:
        return self._sizes[:2].min(axis=0)

    def variance(self, gradient: Ranked) -> Array:
        flagged = self.flagged_square.T[::-1]
        squares = np.r_[flagged, np.maximum(self.square.T[::-1] - flagged, 0)]
        return (self._cell_influence(gradient) ** 2 * squares).sum(axis=0)

    def influence(self, gradient: Ranked, rows: Rows) -> Array:
        assert self.cell is not None
        return self._cell_influence(gradient)[self.cell, 0 if rows.group is None else rows.group]

    def binomial_variance(self) -> Array:
        """Give the value's variance if the rows were as independent as `reach` takes them to be."""
        shares = self._shares
        return quotient(self._slopes**2 * shares * (1 - shares), self._sizes).sum(axis=0)

    @np.errstate(all="ignore")
    def grain(self) -> Array:
        """Give what influence values miss: one row's step, or the bend that a jump makes."""
        bend = np.nan_to_num(self._secant.mean(axis=0) - self.value, posinf=0, neginf=0)
        return np.maximum(self._one_row, np.abs(bend).max(axis=0))

    @np.errstate(all="ignore")
    def bias(self) -> Array:
        """Give how far the value may be too high, then too low, on average."""
        return self._one_row / 2 + self._optimism

    @np.errstate(all="ignore")
    def reach(self, z: Array) -> Array:
        """Give how far below and how far above the value lie its bounds at `z` standard errors."""
        alone = self._apart(self._moved(z))
        joined = np.sqrt([(np.maximum(x.max(axis=0), 0) ** 2).sum(axis=0) for x in (-alone, alone)])
        # Where tied scores make the threshold jump, the rates are still uncertain after the jump.
        both = self._apart([self._curve.best(x, -x, 0) for x in (z / 2**0.5, -z / 2**0.5)])
        return np.maximum(joined, [-both.min(axis=0), both.max(axis=0)]) + self._optimism

    def _apart(self, values: Any) -> Array:
        return np.nan_to_num(values - self.value, posinf=np.inf, neginf=-np.inf)

    @cached_property
    def _curve(self) -> Curve:
        return Curve.of_corners(self.term, self.corners, self.weight, self._sizes)

    @cached_property
    def _optimism(self) -> Array:
        """What the value may owe to being the best of many, on the side on which it is worse."""
        optimism, worst = self._curve.optimism(self._shares)
        return optimism * np.array([self.value > worst, self.value < worst])

    @cached_property
    def _shares(self) -> Array:
        everyone = self.weight.sum(axis=1)
        shares = np.c_[quotient(self.flagged, self.weight), quotient(self.weight[:, 1], everyone)]
        return np.minimum(shares.T, 1)

    @cached_property
    def _sizes(self) -> Array:
        """The number of equally weighted rows that would tell as much of each share."""
        (negatives, positives), everyone = self.weight.T, self.weight.sum(axis=1)
        spread = (self.square * quotient(self.weight, everyone[:, None])[:, ::-1] ** 2).sum(axis=1)
        return np.r_[
            quotient(self.weight**2, self.square).T, [quotient(negatives * positives, spread)]
        ]

    @cached_property
    @np.errstate(all="ignore")
    def _slopes(self) -> Array:
        """The change in the value for each unit of each share, the threshold's move included."""
        z = np.array([-_SECANT, _SECANT])[:, None, None]
        moved, shares = self._secant, wilson(self._shares, self._sizes, z)
        # An infinite value has no slope, so then the other side must do.
        finite = np.isfinite(moved)
        moved, shares = np.where(finite, moved, self.value), np.where(finite, shares, self._shares)
        return np.nan_to_num((moved[1] - moved[0]) / (shares[1] - shares[0]), posinf=0, neginf=0)

    @cached_property
    @np.errstate(all="ignore")
    def _secant(self) -> Array:
        return self._moved(np.array([_SECANT]))

    @property
    def _one_row(self) -> Array:
        """The root of the squared influence values of one typical negative and one positive."""
        return np.hypot(*quotient(self._slopes, self._sizes)[:2])

    def _cell_influence(self, gradient: Ranked) -> Array:
        shares, everyone = self._shares, self.weight.sum(axis=1)
        slopes = quotient(gradient.total * self._slopes, np.r_[self.weight.T, [everyone]])
        negative = gradient.negatives - slopes[0] * shares[0] - slopes[2] * shares[2]
        positive = gradient.positives - slopes[1] * shares[1] + slopes[2] * (1 - shares[2])
        return np.array([positive + slopes[1], negative + slopes[0], positive, negative])

    def _moved(self, z: Array) -> Array:
        """Search again with each share, all along the curve, at its lower and its upper bound."""
        best = self._curve.best
        return np.array([[best(x, 0, 0), best(0, x, 0), best(0, 0, x)] for x in (-z, z)])


def _cells(ranking: Ranking, threshold: Array) -> Array:
    assert ranking.rows is not None
    lengths, cell = np.diff(ranking.bounds), np.empty(ranking.rows.size, np.uint8)
    cuts = along(threshold.astype(ranking.scores.dtype), ranking.bounds[2::2])
    cleared = np.tile(np.array([3, 2], np.uint8), ranking.groups).repeat(lengths)
    cell[ranking.rows] = cleared - 2 * (ranking.scores >= cuts).view(np.uint8)
    return cell
