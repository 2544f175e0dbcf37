"""The four cells of a binary confusion matrix."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.coding import look_up
from fourfold.kernels.counting import count_pairs
from fourfold.summaries.base import Mergeable, Record, Regrouping, Smooth, quotient
from fourfold.summaries.counts import Counts

_CELLS = np.array([3, 1, 2, 0])
"""Where a table by truth and prediction has TP, FP, FN and TN."""


@dataclass(frozen=True, slots=True)
class Outcomes(Smooth, Mergeable):
    """Sums of weights and of squared weights: TP, FP, FN and TN on the first axis, then groups."""

    weight: Array
    square: Array

    tabular: ClassVar[bool] = True

    @classmethod
    def of_rows(cls, rows: Rows) -> "Outcomes":
        """Count binary rows."""
        table = dense_table(rows, 2)
        assert table is not None
        cells = table.reshape(len(table), -1, 4).transpose(0, 2, 1).take(_CELLS, axis=1)
        return cls(cells[0], cells[-1])

    def merge(self, other: "Outcomes") -> "Outcomes":
        return Outcomes(self.weight + other.weight, self.square + other.square)

    def regroup(self, change: Regrouping) -> "Outcomes":
        weight, square = (x.swapaxes(0, 1) for x in (self.weight, self.square))
        return Outcomes(change.total(weight).swapaxes(0, 1), change.total(square, 2).swapaxes(0, 1))

    def record(self) -> Record:
        return {"weight": self.weight, "square": self.square}

    def as_rows(self) -> Rows:
        """Give a row for each filled cell, which stands for all that it counts."""
        filled = cell, group = np.nonzero(self.weight)
        weight = self.weight[filled]
        rows = Rows(cell % 2 == 0, cell < 2, group=group, groups=self.weight.shape[1])
        return rows.but(weight=weight, frequency=weight**2 / self.square[filled])

    def view(self) -> Counts:
        weight = self.weight
        return Counts(weight[0], weight[1], weight[2], weight[3])

    def size(self) -> Array:
        return quotient(self.weight.sum(0) ** 2, self.square.sum(0))

    def variance(self, gradient: Counts) -> Array:
        return (self.cell_influence(gradient) ** 2 * self.square).sum(0)

    def influence(self, gradient: Counts, rows: Rows) -> Array:
        cell, values = cell_of(rows), self.cell_influence(gradient)
        return look_up(values.ravel(), cell) if rows.group is None else values[cell, rows.group]

    def cluster_influence(self, gradient: Counts, clusters: "Outcomes", owner: Array) -> Array:
        values = self.cell_influence(gradient)
        if values.shape[1] == 1:
            return np.einsum("c,cu->u", values[:, 0], clusters.weight)
        return np.einsum("cu,cu->u", values[:, owner], clusters.weight)

    def cell_influence(self, gradient: Counts) -> Array:
        """Give the influence value of a row in each cell."""
        values = np.empty(self.weight.shape)
        values[0], values[1], values[2], values[3] = gradient
        values[self.weight == 0] = 0
        return values - quotient((values * self.weight).sum(0), self.weight.sum(0))


def cell_of(rows: Rows) -> Array:
    """Give each binary row's place among TP, FP, FN and TN."""
    return 3 - rows.truth.view(np.uint8) - 2 * rows.prediction.view(np.uint8)


def dense_table(rows: Rows, side: int) -> Array | None:
    """Total the weights and their squares by group, truth and prediction, if the table is small."""
    square = None if rows.frequency is None else rows.square
    return count_pairs(
        rows.truth, rows.prediction, rows.weight, square, rows.group, rows.groups, side
    )
