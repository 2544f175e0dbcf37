"""Outcomes in bins of predicted probability, for calibration."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.reduced import reading
from fourfold.inputs.rows import Rows
from fourfold.kernels.binning import first_places, sum_narrowing_bins
from fourfold.kernels.sums import sum_bins
from fourfold.kernels.threads import blocks, in_parallel, spans
from fourfold.summaries.base import Buildable, Detail, Mergeable, Record, Regrouping
from fourfold.summaries.cells import Cells
from fourfold.summaries.centred import BLOCK
from fourfold.summaries.outcomes import Outcomes

_DIGITS = np.arange(10, 100)
GRID = np.unique(
    np.concatenate(
        [_DIGITS / 10**power for power in range(2, 9)]
        + [(10**power - _DIGITS) / 10**power for power in range(3, 7)]
        + [np.ones(1)]
    )
)
"""The closed ends of narrow bins: p from 1e-7, and 1 − p from 1e-5, to two significant digits.

Being fixed, they merge, and wider bins that suit the scores can be chosen from them at the end.
Saved states hold sums over them.
"""


class Binned(NamedTuple):
    """What a formula over bins reads. The last axis runs over the bins."""

    weight: Any
    happened: Any
    """The weight of the rows whose event took place."""
    expected: Any
    """The weighted sum of the probabilities."""


def events(rows: Rows) -> tuple[Array, Array]:
    """Give each row's stated probability and outcome; for several classes, of being right."""
    if rows.scores_each_class:
        confidence, top = rows.of_scores("confidence", "top")
        return confidence.astype(np.float64, copy=False), top == rows.truth
    binary = rows.truth.dtype.kind == "b"
    return rows.probability, rows.truth if binary else rows.prediction == rows.truth


@reading("confidence")
def on_the_grid(rows: Rows, prevalence: float | None = None) -> tuple[Rows, None]:
    """The term that bins one group of rows by the `GRID`."""
    return rows.at_prevalence(prevalence), None


@cache
def _grid_in(precision: np.dtype[Any]) -> tuple[Array, Array]:
    edges = np.append(GRID[:-1].astype(precision).astype(np.float64), np.inf)
    return edges, first_places(edges)


def upper_edges(rows: Rows, bins: int) -> Array:
    """Give each bin's closed end in the scores' precision, so that 0.3 in float32 lies on it."""
    return (np.arange(1, bins + 1) / bins).astype(_precision(rows)).astype(np.float64)


def _precision(rows: Rows) -> np.dtype[Any]:
    if rows.logits:
        return np.dtype(np.float64)
    return (rows.reduced["confidence"] if rows.score is None else rows.score).dtype


@dataclass(frozen=True, slots=True)
class Bins(Mergeable, Buildable):
    """By group, bin and outcome: the weight, the squared weight and the weighted probability."""

    table: Array

    @classmethod
    def build(cls, rows: Rows, term: Any = None, detail: Detail = Detail.VALUES) -> "Bins":
        """Bin rows. `term` gives the rows to use and the number of equal bins, if any."""
        rows, bins = term(rows)
        edges = np.r_[-1, upper_edges(rows, bins or 1)]
        grid = _grid_in(_precision(rows))

        def add_up(part: slice) -> Array:
            table, share = np.zeros((rows.groups, bins or GRID.size, 2, 3)), rows.take(part)
            width = share.cells(term) // len(share)
            for small in blocks(len(share), max(4 * BLOCK // width, 16)):
                block = share.take(small)
                columns = (*events(block), block.weight, block.square)
                if bins:
                    sum_bins(*columns, block.group, edges, table)
                else:
                    sum_narrowing_bins(*columns, *grid, table[0])
            return table

        return cls(np.sum(in_parallel(add_up, spans(len(rows), 2 * BLOCK, most=8)), axis=0))

    def merge(self, other: "Bins") -> "Bins":
        return Bins(self.table + other.table)

    def regroup(self, change: Regrouping) -> "Bins":
        return Bins(change.total(self.table) * [1, change.scale, 1])

    def record(self) -> Record:
        return {"table": self.table}

    def view(self) -> Binned:
        table = self.table
        return Binned(table[..., 0].sum(-1), table[..., 1, 0], table[..., 2].sum(-1))

    def outcomes(self) -> Outcomes:
        """Give the first group's bins as counts in which every row is flagged."""
        cells = np.zeros((2, 4, self.table.shape[1]))
        cells[:, :2] = self.table[0, :, ::-1, :2].transpose(2, 1, 0)
        return Outcomes(cells[0], cells[1])


class BinCells(Cells):
    """The filled cells of outcome by bin, which follow the rows where groups are many.

    A cell's `true` class is its outcome, and its `predicted` one is its bin.
    """

    @classmethod
    def build(cls, rows: Rows, term: Any = None, detail: Detail = Detail.VALUES) -> "BinCells":
        """Bin rows, as `Bins` does."""
        seen, bins = term(rows.unsliced())
        probability, happened = events(seen)
        edges, place = np.r_[-1, upper_edges(seen, bins)], np.empty(len(seen), np.int32)

        def find(part: slice) -> None:
            near = (probability[part] * bins).astype(np.intp)
            place[part] = near - (probability[part] <= edges[near])

        in_parallel(find, blocks(len(seen), BLOCK))
        cells = {"truth": happened.view(np.uint8), "prediction": place, "classes": max(bins, 2)}
        return cls.of_rows(seen.but(group=rows.group, groups=rows.groups, **cells))

    def regroup(self, change: Regrouping) -> "BinCells":
        return super().regroup(change._replace(classes=None))
