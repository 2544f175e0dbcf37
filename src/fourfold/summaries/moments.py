"""The first two moments of a regression's errors and of its truth."""

from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.sums import multiply_residuals, sum_residuals
from fourfold.summaries.base import (
    Buildable,
    Detail,
    quotient,
)
from fourfold.summaries.centred import Centred, in_blocks, or_nan, quadratic_form


class Residuals(NamedTuple):
    """What a formula over squared errors reads. An error is prediction minus truth."""

    weight: Any
    errors: Any
    truths: Any
    error_squares: Any
    truth_squares: Any
    error_centre: Any
    truth_centre: Any

    @property
    def is_finite(self) -> bool:
        """Whether the sums show that no quantity was missing or infinite."""
        return bool(np.isfinite(self.error_squares).all())

    @property
    def mean_error(self) -> Any:
        """The weighted mean of the errors."""
        return self.error_centre + self.errors / or_nan(self.weight)

    @property
    def mean_truth(self) -> Any:
        """The weighted mean of the truth."""
        return self.truth_centre + self.truths / or_nan(self.weight)

    @property
    def rss(self) -> Any:
        """The sum of squared errors."""
        centre = self.error_centre
        return self.error_squares + centre * (2 * self.errors + centre * self.weight)

    @property
    def error_spread(self) -> Any:
        """The sum of squared deviations of the errors from their mean."""
        return self.error_squares - self.errors * self.errors / or_nan(self.weight)

    @property
    def truth_spread(self) -> Any:
        """The sum of squared deviations of the truth from its mean."""
        return self.truth_squares - self.truths * self.truths / or_nan(self.weight)


class Moments(Centred, Buildable):
    """The first two moments of the error and of the truth."""

    __slots__ = ()

    @classmethod
    def build(cls, rows: Rows, term: None = None, detail: Detail = Detail.VALUES) -> "Moments":
        """Add up the residuals of one output."""
        # Nothing is allocated for each row, so blocks can be long.
        size = min(max(len(rows.truth) // 16, 1 << 17), 1 << 19)
        return in_blocks(rows, size, cls.of_runs, detail)

    @classmethod
    def of_runs(cls, rows: Rows, cuts: Array, detail: Detail = Detail.VALUES) -> "Moments":
        """Make a group of the rows between each cut and the next."""
        centres, sums = np.empty((cuts.size - 1, 2)), np.empty((cuts.size - 1, 5))
        sum_residuals(rows.truth, rows.prediction, rows.weight, cuts, centres, sums)
        products = np.empty((len(sums), 5, 5)) if detail else None
        if products is not None:
            multiply_residuals(rows.truth, rows.prediction, rows.square, cuts, centres, products)
        return cls(centres, sums, products)

    def view(self) -> Residuals:
        return Residuals(*self.sums.T, *self.centres.T)

    def numbers(self) -> Residuals:
        """Give the view; of a single group, in Python's floats, on which formulas run faster."""
        if len(self.sums) > 1:
            return self.view()
        return Residuals._make(self.sums.tolist()[0] + self.centres.tolist()[0])

    def degrees(self, gradient: Any = None) -> Array:
        """Allow for the long tail of squared errors, if the formula reads them.

        Satterthwaite's rule takes their kurtosis, an eighth moment of the errors. It is put at a
        gamma law's, 3 + 6c for a squared coefficient of variation c, as is exact for normal errors.
        """
        size = self.size()
        if gradient is None or not np.any(gradient.error_squares):
            return size - 1
        return np.fmin(size - 1, 2 + size / (1 + 3 * size * self._relative_variance()))

    def skew(self, gradient: Residuals) -> Any:
        if np.any(gradient.truth_squares) or not np.any(gradient.error_squares):
            return 0.0
        return np.sign(gradient.error_squares) * np.sqrt(self._relative_variance())

    def _relative_variance(self) -> Array:
        """Give the variance of the mean squared error, over its square."""
        assert self.products is not None
        view, centred = self.view(), np.zeros(self.sums.shape)
        centred[:, 1], centred[:, 3] = 2 * view.error_centre, 1
        centred[:, 0] = -quotient((centred * self.sums).sum(1), view.weight)
        return quotient(quadratic_form(centred, self.products), view.rss**2)

    def of_the_mean(self) -> "Moments":
        """Give the moments of a model that always predicts the mean of the truth."""
        view, zero = self.view(), np.zeros(len(self.sums))
        sums = [view.weight, zero, view.truths, view.truth_spread, view.truth_squares]
        return Moments(np.stack([zero, view.truth_centre], 1), np.stack(sums, 1), None)

    def _arrange(self, gradient: Residuals, coefficients: Array) -> None:
        for place, field in enumerate(gradient[:5]):
            coefficients[:, place] = field

    def _terms(self, rows: Rows, centres: Array) -> Array:
        terms = np.empty((4, len(rows)))
        np.subtract(rows.error, centres[0], out=terms[0])
        np.subtract(rows.actual, centres[1], out=terms[1])
        np.square(terms[:2], out=terms[2:])
        return terms
