"""Weights by true and predicted class, which serve every count metric."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import EXACT_INTEGERS, Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.coding import factorize, look_up
from fourfold.kernels.counting import count_pairs
from fourfold.summaries.base import Smooth, quotient


class Counts(NamedTuple):
    """The four outcomes. With several classes or labels, the last axis runs over them."""

    tp: Any
    fp: Any
    fn: Any
    tn: Any

    @property
    def positives(self) -> Any:
        """Cases that are really positive."""
        return self.tp + self.fn

    @property
    def negatives(self) -> Any:
        """Cases that are really negative."""
        return self.fp + self.tn

    @property
    def flagged(self) -> Any:
        """Cases predicted positive."""
        return self.tp + self.fp

    @property
    def cleared(self) -> Any:
        """Cases predicted negative."""
        return self.fn + self.tn

    @property
    def total(self) -> Any:
        """All cases."""
        return self.positives + self.negatives

    def both_classes(self) -> "Counts":
        """Give binary counts a last axis for the negative and the positive class."""
        first, second = np.eye(2)
        pairs = zip(reversed(self), self, strict=True)
        return Counts(*(a[..., None] * first + b[..., None] * second for a, b in pairs))

    def at_prevalence(self, prevalence: Any) -> "Counts":
        """Restate the counts for as many cases with this share of positives; NaN without both."""
        total, positives, negatives = self.total, self.positives, self.negatives
        up = prevalence * total / np.where(positives == 0, np.nan, positives)
        down = (1 - prevalence) * total / np.where(negatives == 0, np.nan, negatives)
        return Counts(self.tp * up, self.fp * down, self.fn * up, self.tn * down)


@dataclass(frozen=True, slots=True)
class Outcomes(Smooth):
    """Binary counts: weights and squared weights, with TP, FP, FN and TN along the first axis."""

    weight: Array
    square: Array

    @classmethod
    def build(cls, rows: Rows) -> "Outcomes":
        """Count binary rows."""
        table = _table(rows, 2)
        assert table is not None
        cells = table.reshape(len(table), -1, 4).transpose(0, 2, 1)[:, [3, 1, 2, 0]]
        return cls(cells[0], cells[-1])

    def merge(self, other: "Outcomes") -> "Outcomes":
        """Give the summary of both sets of rows."""
        return Outcomes(self.weight + other.weight, self.square + other.square)

    def view(self) -> Counts:
        return Counts(*self.weight)

    def size(self) -> Array:
        return quotient(self.weight.sum(0) ** 2, self.square.sum(0))

    def variance(self, slope: Counts) -> Array:
        return (self.effects(slope) ** 2 * self.square).sum(0)

    def influence(self, slope: Counts, rows: Rows) -> Array:
        cell, effects = cell_of(rows), self.effects(slope)
        return look_up(effects.ravel(), cell) if rows.group is None else effects[cell, rows.group]

    def effects(self, slope: Counts) -> Array:
        """Give the effect of one more row in each cell, with the total weight held fixed."""
        effects = np.empty(self.weight.shape)
        effects[0], effects[1], effects[2], effects[3] = slope
        effects[self.weight == 0] = 0
        return effects - quotient((effects * self.weight).sum(0), self.weight.sum(0))


@dataclass(frozen=True)
class Confusion(Smooth):
    """The cells of a multiclass matrix that are not empty, so memory grows with the rows."""

    group: Array
    true: Array
    predicted: Array
    weight: Array
    square: Array
    groups: int
    classes: int

    @classmethod
    def build(cls, rows: Rows) -> "Confusion":
        """Count rows of class codes."""
        table = _table(rows, 1 << (rows.classes - 1).bit_length())
        if table is None:
            group = 0 if rows.group is None else rows.group
            cells = (group, rows.truth, rows.prediction, rows.weight, rows.square)
            return cls.of_cells(*cells, rows.groups, rows.classes)
        filled = np.unravel_index(np.flatnonzero(table[0] > 0), table.shape[1:])
        group, true, predicted = filled
        weight, square = table[0][filled], table[-1][filled]
        return cls(group, true, predicted, weight, square, rows.groups, rows.classes)

    @classmethod
    def of_cells(
        cls,
        group: Any,
        true: Array,
        predicted: Array,
        weight: Array | None,
        square: Array | None,
        groups: int,
        classes: int,
    ) -> "Confusion":
        """Add up cells that may repeat."""
        codes, keys = factorize((np.int64(classes) * group + true) * np.int64(classes) + predicted)
        totals = [np.bincount(codes, part).astype(np.float64) for part in (weight, square)]
        group, true, predicted = np.unravel_index(keys, (groups, classes, classes))
        return cls(group, true, predicted, totals[0], totals[1], groups, classes)

    def merge(self, other: "Confusion") -> "Confusion":
        """Give the summary of both sets of rows."""
        group, true, predicted, weight, square = (
            np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("group", "true", "predicted", "weight", "square")
        )
        return self.of_cells(group, true, predicted, weight, square, self.groups, self.classes)

    def view(self) -> Counts:
        return self._counts

    @cached_property
    def _counts(self) -> Counts:
        return self._against_the_rest(self.weight)

    def per_class(self) -> Outcomes:
        """Give each class's counts against all the others."""
        return Outcomes(np.array(self.view()), np.array(self._against_the_rest(self.square)))

    def size(self) -> Array:
        return quotient(self._by_group(self.weight) ** 2, self._by_group(self.square))

    def variance(self, slope: Counts) -> Array:
        effects = self._effects(slope, self.group, self.true, self.predicted)
        return self._by_group(effects**2 * self.square)

    def influence(self, slope: Counts, rows: Rows) -> Array:
        group = 0 if rows.group is None else rows.group
        return self._effects(slope, group, rows.truth, rows.prediction)

    def _effects(self, slope: Counts, group: Any, true: Array, predicted: Array) -> Array:
        counts = np.array(self.view())
        slopes = np.empty(counts.shape)
        slopes[0], slopes[1], slopes[2], slopes[3] = slope
        slopes[counts == 0] = 0
        tp, fp, fn, tn = slopes
        mean = quotient((slopes * counts).sum((0, 2)), self._by_group(self.weight))
        # A row is a true negative of every class but its own and the one predicted.
        group = 0 if self.groups == 1 else group
        wrong = (fn - tn)[group, true] + (fp - tn)[group, predicted]
        return (
            np.where(true == predicted, (tp - tn)[group, true], wrong) + (tn.sum(1) - mean)[group]
        )

    def _by_group(self, values: Array) -> Array:
        if self.groups == 1:
            return values.sum(keepdims=True)
        return np.bincount(self.group, values, self.groups)

    def _against_the_rest(self, values: Array) -> Counts:
        shape, right = (self.groups, self.classes), self.true == self.predicted
        own, named = (self.group * self.classes + side for side in (self.true, self.predicted))

        def counts(values: Array) -> list[Array]:
            hits = values * right
            parts = ((own, hits), (named, values - hits), (own, values - hits))
            tp, fp, fn = (np.bincount(*part, shape[0] * shape[1]).reshape(shape) for part in parts)
            return [tp, fp, fn, self._by_group(values)[:, None] - (tp + fp + fn)]

        tp, fp, fn, tn = counts(values)
        if (np.floor(values) != values).any() or values.sum() >= EXACT_INTEGERS:
            # Subtraction leaves rounding error where there is no true negative at all.
            tn = np.where(counts(np.sign(values))[3] > 0, np.maximum(tn, 0), 0.0)
        return Counts(tp, fp, fn, tn)


def cell_of(rows: Rows) -> Array:
    """Give each binary row's place among TP, FP, FN and TN."""
    return 3 - rows.truth.view(np.uint8) - 2 * rows.prediction.view(np.uint8)


def _table(rows: Rows, side: int) -> Array | None:
    square = None if rows.frequency is None else rows.square
    return count_pairs(
        rows.truth, rows.prediction, rows.weight, square, rows.group, rows.groups, side
    )
