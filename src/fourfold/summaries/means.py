"""The means of terms that are computed for each row, such as losses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.sums import multiply_terms, sum_terms
from fourfold.summaries.base import (
    Buildable,
    Detail,
    Term,
)
from fourfold.summaries.centred import BLOCK, Centred, each_in_blocks, in_blocks, or_nan


class Averages(NamedTuple):
    """What a formula over per-row terms reads."""

    weight: Any
    sums: Any
    centres: Any

    def mean_of(self, term: int) -> Any:
        """Give the weighted mean of one of several terms."""
        if type(self.sums) is list:
            return self.centres[term] + self.sums[term] / or_nan(self.weight)
        return self.centres[..., term] + self.sums[..., term] / or_nan(self.weight)

    @property
    def mean(self) -> Any:
        """The weighted mean of the term."""
        return self.mean_of(0)


class Means(Centred, Buildable):
    """The mean of a term that is computed for each row, or of several."""

    __slots__ = ()

    @classmethod
    def build(cls, rows: Rows, term: Any = None, detail: Detail = Detail.VALUES) -> "Means":
        """Add up `term`, which maps rows to a vector, or to a matrix with a row for each term."""
        return in_blocks(rows, _block_for(rows, term), cls.of_runs, term, detail)

    @classmethod
    def build_each(cls, rows: Rows, terms: Sequence[Any], detail: Detail) -> list["Means"]:
        """Add up several terms in one pass."""
        size = min(_block_for(rows, term) for term in terms)
        return each_in_blocks(rows, size, cls.of_runs, [(term, detail) for term in terms])

    @classmethod
    @np.errstate(all="ignore")
    def of_runs(
        cls, rows: Rows, cuts: Array, term: Term, detail: Detail = Detail.VALUES
    ) -> "Means":
        """Make a group of the rows between each cut and the next."""
        terms = np.ascontiguousarray(term(rows), np.float64).reshape(-1, len(rows.truth))
        runs, count = cuts.size - 1, len(terms)
        centres, sums = np.empty((runs, count)), np.empty((runs, count + 1))
        sum_terms(terms, rows.weight, cuts, centres, sums)
        products = np.empty((runs, count + 1, count + 1)) if detail else None
        if products is not None:
            multiply_terms(terms, rows.square, cuts, centres, products)
        binary = rows.truth.dtype.kind == "b" and rows.truth.ndim == 1
        if not (detail and binary and rows.sampled and rows.cluster is None):
            return cls(centres, sums, products, term)
        by_class, squares = np.empty((2, runs, count + 1, count + 1)), np.empty((runs, 2))
        square = rows.square
        for code, mine in enumerate((~rows.truth, rows.truth)):
            multiply_terms(terms, rows.weight * mine, cuts, centres, by_class[code])
            squares[:, code] = np.add.reduceat(square * mine, cuts[:-1])
        return cls(centres, sums, products, term, by_class.swapaxes(0, 1), squares)

    def view(self) -> Averages:
        return Averages(self.sums[:, 0], self.sums[:, 1:], self.centres)

    def numbers(self) -> Averages:
        """Give the view; of a single group, in Python's floats, on which formulas run faster."""
        if len(self.sums) > 1:
            return self.view()
        weight, *sums = self.sums.tolist()[0]
        return Averages(weight, sums, self.centres.tolist()[0])


def _block_for(rows: Rows, term: Any) -> int:
    return max(BLOCK * len(rows.truth) // rows.cells(term), 16)
