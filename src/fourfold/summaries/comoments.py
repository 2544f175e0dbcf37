"""Centred sums of the truth, the prediction, their squares and their product."""

from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.sums import multiply_terms, sum_terms
from fourfold.summaries.base import Buildable, Detail
from fourfold.summaries.centred import BLOCK, Centred, in_blocks


class Covariation(NamedTuple):
    """What a correlation reads: weighted sums, about centres that are close to the means."""

    weight: Any
    truths: Any
    predictions: Any
    truth_squares: Any
    prediction_squares: Any
    products: Any


class Comoments(Centred, Buildable):
    """The first two joint moments of the truth and the prediction."""

    __slots__ = ()

    @classmethod
    def build(cls, rows: Rows, term: None = None, detail: Detail = Detail.VALUES) -> "Comoments":
        """Add up the rows of one output."""
        return in_blocks(rows, BLOCK // 4, cls.of_runs, detail)

    @classmethod
    @np.errstate(all="ignore")
    def of_runs(cls, rows: Rows, cuts: Array, detail: Detail = Detail.VALUES) -> "Comoments":
        """Make a group of the rows between each cut and the next."""
        runs = cuts.size - 1
        centres, sums = np.empty((runs, 2)), np.empty((runs, 6))
        both = np.array([rows.truth, rows.prediction], np.float64)
        sum_terms(both, rows.weight, cuts, centres, first := np.empty((runs, 3)))
        terms = cls._terms(rows, centres.T.repeat(np.diff(cuts), axis=1))
        second = terms[2:] if rows.weight is None else terms[2:] * rows.weight
        sums[:, :3], sums[:, 3:] = first, np.add.reduceat(second, cuts[:-1], axis=1).T
        products = np.empty((runs, 6, 6)) if detail else None
        if products is not None:
            multiply_terms(terms, rows.square, cuts, np.zeros((runs, 5)), products)
        return cls(centres, sums, products)

    def view(self) -> Covariation:
        return Covariation(*self.sums.T)

    def degrees(self, gradient: Any = None) -> Array:
        """Follow Satterthwaite's rule for a product of two normal values, whose kurtosis is 9."""
        size = self.size()
        return np.fmin(size - 1, size / 4)

    def _moved(self, sums: Array, change: Array) -> Array:
        moved = super()._moved(sums[..., :5], change)
        product = sums[..., 5] + change[..., 0] * moved[..., 2] + change[..., 1] * sums[..., 1]
        return np.concatenate([moved, product[..., None]], axis=-1)

    def _arrange(self, gradient: Covariation, coefficients: Array) -> None:
        for place, field in enumerate(gradient):
            coefficients[:, place] = field

    @staticmethod
    def _terms(rows: Rows, centres: Array) -> Array:
        terms = np.empty((5, len(rows)))
        np.subtract(rows.actual, centres[0], out=terms[0])
        np.subtract(rows.predicted, centres[1], out=terms[1])
        np.square(terms[:2], out=terms[2:4])
        np.multiply(terms[0], terms[1], out=terms[4])
        return terms
