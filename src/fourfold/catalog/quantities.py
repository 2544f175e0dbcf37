"""Metrics of predicted quantities. Several outputs are averaged, unless an entry says otherwise."""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from fourfold.catalog.counts import NO_ROWS
from fourfold.catalog.definition import metric
from fourfold.catalog.undefined import finite_or_undefined, ratio
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.summaries.means import Averages, Means
from fourfold.summaries.moments import Moments, Residuals
from fourfold.summaries.whole_rows import Fitted, Largest, Values, effective_size, quantiles

CONSTANT_TRUTH = "the truth is the same in every row"
HYNDMAN = "Hyndman and Koehler 2006, Another look at measures of forecast accuracy"
_ISL = "James et al. 2021, An Introduction to Statistical Learning"
_OUTLIERS = (
    "A few outliers can make up most of it. If the sample happens to lack them, its value and "
    "its interval are both too low, and no method can tell. Compare it with MAE."
)
_LOSS: dict[str, Any] = {"better": "lower", "bounds": (0, inf)}


@metric(
    Moments,
    title="RSS",
    total=True,
    over_outputs="sum",
    aliases=("residual sum of squares", "sse", "sum of squared errors"),
    equation="Σ (prediction − truth)²",
    use="It is what least squares minimises, and how a regression tree picks its splits.",
    misleads="It grows with the number of rows. Compare RMSE across data sets.",
    source=_ISL,
    **_LOSS,
)
def rss(m: Residuals) -> Any:
    """Sum of the squared errors, over all rows and outputs."""
    return m.rss


@metric(
    Moments,
    title="MSE",
    aliases=("mean squared error",),
    equation="RSS / rows",
    use="When the model aims at the mean, and one large error is worse than several small ones.",
    misleads=f"It is in squared units. {_OUTLIERS}",
    source=_ISL,
    **_LOSS,
)
def mse(m: Residuals) -> Any:
    """Mean of the squared errors."""
    return ratio(m.rss, m.weight, NO_ROWS)


@metric(
    Moments,
    title="RMSE",
    aliases=("root mean squared error",),
    equation="√(RSS / rows)",
    use="For the size of a typical error in the truth's units, with large errors weighed more.",
    misleads=_OUTLIERS,
    source=HYNDMAN,
    **_LOSS,
)
def rmse(m: Residuals) -> Any:
    """Square root of the mean squared error."""
    return np.sqrt(mse(m))


def absolute_error(rows: Rows) -> Array:
    """Give the size of each row's error."""
    error = rows.error
    return np.abs(error, out=error)


@metric(
    Means,
    term=absolute_error,
    title="MAE",
    aliases=("mean absolute error",),
    equation="mean of |prediction − truth|",
    use="When cost grows in proportion to the error.",
    misleads="It rewards predicting the median, so totals of skewed quantities come out too low.",
    source=HYNDMAN,
    **_LOSS,
)
def mae(m: Averages) -> Any:
    """Mean size of the errors."""
    return m.mean


def median_error(rows: Rows) -> tuple[Array, Callable[[], Array]]:
    sizes = absolute_error(rows)
    quantile = quantiles(sizes, rows)
    median = quantile(0.5)

    def influence() -> Array:
        # Woodruff: the quantiles two standard errors of a share away give the slope.
        reach = np.minimum(1 / np.sqrt(effective_size(rows)), 0.5)
        slope = (quantile(0.5 + reach) - quantile(0.5 - reach)) / (2 * reach)
        above = sizes > rows.per_row(median)
        side = np.where(above, 0.5, -0.5)
        side -= rows.per_row(rows.total(side) / rows.total())
        return side * rows.per_row(slope / rows.total())

    return median, influence


@metric(
    Fitted,
    term=median_error,
    aliases=("medae",),
    equation="median of |prediction − truth|",
    use="For a typical error that outliers cannot move.",
    misleads="Almost half of the rows can be arbitrarily wrong without changing it.",
    source=HYNDMAN,
    **_LOSS,
)
def median_absolute_error(fit: Values) -> Any:
    """Size of error that half of the rows stay within."""
    return fit.value


@metric(
    Largest,
    term=absolute_error,
    over_outputs="max",
    interval="new rows can exceed the greatest error seen by any amount",
    equation="max |prediction − truth|",
    use="When there is a tolerance that no prediction may exceed.",
    misleads="One row decides it, and it grows with the test set.",
    source="Chebyshev's uniform norm",
    **_LOSS,
)
def max_error(worst: Values) -> Any:
    """Size of the worst error, over all rows and outputs."""
    return worst.value


def relative_error(rows: Rows, floor: float = 0.0) -> Array:
    """Give the size of each row's error over that of its truth, taken to be at least `floor`."""
    error, size = absolute_error(rows), np.abs(rows.actual)
    if size[size.argmin()] < floor:
        np.maximum(size, floor, out=size)
    return np.divide(error, size, out=error)


@metric(
    Means,
    term=relative_error,
    title="MAPE",
    aliases=("mean absolute percentage error",),
    equation="mean of |prediction − truth| / |truth|",
    use="When errors matter in proportion to the truth, and the truth is well above 0.",
    misleads="Truths near 0 dominate it, and it rewards predicting too low.",
    source=HYNDMAN,
    **_LOSS,
)
def mape(m: Averages) -> Any:
    """Mean size of the errors as a share of the truth; 0.1 means 10%."""
    return finite_or_undefined(m.mean, "the truth is 0 in some row")


def error_and_truth_sizes(rows: Rows) -> Array:
    """Give the size of each row's error, and that of its truth."""
    return np.stack([absolute_error(rows), np.abs(rows.actual)])


@metric(
    Means,
    term=error_and_truth_sizes,
    title="WAPE",
    aliases=("wmape", "weighted absolute percentage error", "weighted mape"),
    equation="Σ |prediction − truth| / Σ |truth|",
    use="In place of MAPE when some truths are 0 or small, as in forecasts of demand.",
    misleads="The largest truths decide it. If most truths are 0, predicting 0 is hard to beat.",
    source="Kolassa and Schütz 2007, Advantages of the MAD/mean ratio over the MAPE",
    **_LOSS,
)
def wape(m: Averages) -> Any:
    """Total size of the errors as a share of that of the truth; 0.1 means 10%."""
    return ratio(m.mean_of(0), m.mean_of(1), undefined="the truth is 0 in every row")


@metric(
    Moments,
    better=0,
    aliases=("mean error",),
    equation="mean of (prediction − truth)",
    use="To see whether the model predicts too high (above 0) or too low on the whole.",
    misleads="Errors in opposite directions cancel, so a poor model can have none.",
    source=_ISL,
)
def bias(m: Residuals) -> Any:
    """Mean of the signed errors."""
    return m.mean_error


@metric(
    Moments,
    title="R²",
    bounds=(-inf, 1),
    aliases=("r squared", "r2 score", "r²", "coefficient of determination"),
    equation="1 − RSS / Σ (truth − mean truth)²",
    use="To compare with always predicting the mean, which scores 0.",
    misleads="It rises with the spread of the truth, with no change in the errors.",
    source=_ISL,
)
def r2(m: Residuals) -> Any:
    """Share of the truth's variance that the predictions account for."""
    return 1 - ratio(m.rss, m.truth_spread, undefined=CONSTANT_TRUTH)


@metric(
    Moments,
    bounds=(-inf, 1),
    equation="1 − variance(prediction − truth) / variance(truth)",
    use="When a constant offset will be corrected later.",
    misleads="Predictions that are all 1,000 too high still score 1.",
    source=_ISL,
)
def explained_variance(m: Residuals) -> Any:
    """R² after removing the bias."""
    return 1 - ratio(m.error_spread, m.truth_spread, undefined=CONSTANT_TRUTH)
