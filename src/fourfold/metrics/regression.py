"""Sizes of the errors of predicted quantities."""

from typing import Any, Literal

import numpy as np

from fourfold.catalog import losses, quantities
from fourfold.inputs.columns import Column, extremes, numbers
from fourfold.metrics.arguments import real
from fourfold.metrics.notices import warn_misleading
from fourfold.metrics.outputs import JOINS, read_outputs
from fourfold.metrics.overloads import Multioutput, over_outputs
from fourfold.summaries.base import Term
from fourfold.summaries.centred import BLOCK
from fourfold.summaries.means import Means
from fourfold.summaries.moments import Moments
from fourfold.summaries.whole_rows import Largest, Values

_EPSILON = float(np.finfo(np.float64).eps)
_ABSOLUTE, _SQUARED_LOG = Term(quantities.absolute_error), Term(losses.squared_log_error)
_RELATIVE = Term(quantities.relative_error, (("floor", _EPSILON),))
_MEDIAN = Term(quantities.median_error)


@over_outputs
def mean_squared_error(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """Give the mean of the squared errors.

    Parameters
    ----------
    y_true, y_pred : array-like
        Finite numbers: a vector, or a column for each output.
    sample_weight : array-like, optional
        A weight of 0 or more for each row.
    multioutput : {"uniform_average", "raw_values"} or array-like
        Average the outputs alike, give an array with a value for each, or weigh them so.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> mean_squared_error([1, 2, 3, 4], [1, 2, 4, 7])
    2.5
    """
    outputs = read_outputs(y_true, y_pred, sample_weight, multioutput)
    return outputs.loss(quantities.mse.formula(outputs.view(Moments)))


@over_outputs
def root_mean_squared_error(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """Give the square root of each output's mean squared error.

    The arguments are as for `mean_squared_error`.

    Examples
    --------
    >>> round(root_mean_squared_error([1, 2, 3, 4], [1, 2, 4, 7]), 4)
    1.5811
    """
    outputs = read_outputs(y_true, y_pred, sample_weight, multioutput)
    return outputs.loss(quantities.rmse.formula(outputs.view(Moments)))


@over_outputs
def residual_sum_of_squares(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Multioutput | Literal["sum"] = "sum",
) -> Any:
    """Give the weighted sum of the squared errors.

    The arguments are as for `mean_squared_error`, but by default outputs are added up ("sum").

    Examples
    --------
    >>> residual_sum_of_squares([1, 2, 3, 4], [1, 2, 4, 7])
    10.0
    """
    outputs = read_outputs(y_true, y_pred, sample_weight, multioutput, ("sum", *JOINS))
    return outputs.loss(quantities.rss.formula(outputs.view(Moments)))


@over_outputs
def mean_absolute_error(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """Give the mean size of the errors.

    The arguments are as for `mean_squared_error`.

    Examples
    --------
    >>> mean_absolute_error([1, 2, 3, 4], [1, 2, 4, 7])
    1.0
    """
    outputs = read_outputs(y_true, y_pred, sample_weight, multioutput)
    return outputs.loss(quantities.mae.formula(outputs.view(Means, _ABSOLUTE)))


@over_outputs
def median_absolute_error(
    y_true: Any,
    y_pred: Any,
    *,
    multioutput: Multioutput = "uniform_average",
    sample_weight: Any = None,
) -> Any:
    """Give the size of error that half of the rows stay within.

    The arguments are as for `mean_squared_error`.

    Examples
    --------
    >>> median_absolute_error([1, 2, 3, 4], [1, 2, 4, 7])
    0.5
    """
    outputs = read_outputs(y_true, y_pred, sample_weight, multioutput)
    outputs.check()
    return outputs.joined(quantities.median_absolute_error.formula(Values(outputs.fitted(_MEDIAN))))


@over_outputs
def mean_absolute_percentage_error(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """Give the mean size of the errors as a share of the truth; 0.1 means 10%.

    A truth of 0 counts as 2.2e-16. The arguments are as for `mean_squared_error`.

    Examples
    --------
    >>> mean_absolute_percentage_error([2, 4], [2, 5])
    0.125
    """
    outputs = read_outputs(y_true, y_pred, sample_weight, multioutput)
    values = quantities.mape.formula(outputs.view(Means, _RELATIVE))
    largest = values if isinstance(values, float) else values.max()
    if largest > 1 and np.abs(outputs.rows.truth).min() < _EPSILON:
        warn_misleading(
            "y_true is 0 in some row, where a percentage error is undefined; that row is divided "
            "by 2.2e-16. Use mean_absolute_error for such data."
        )
    return outputs.loss(values)


def _above_minus_one(*sides: Column) -> None:
    for side in sides:
        if (outside := numbers(side) <= -1).any():
            side.refuse(outside, "low value", "A logarithmic error takes values above -1.")


@over_outputs
def mean_squared_log_error(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """Give the mean squared error of ln(1 + value), for values above -1.

    The arguments are as for `mean_squared_error`.

    Examples
    --------
    >>> round(mean_squared_log_error([1, 3], [3, 1]), 4)
    0.4805
    """
    outputs = read_outputs(y_true, y_pred, sample_weight, multioutput, JOINS, _above_minus_one)
    return outputs.loss(losses.msle.formula(outputs.view(Means, _SQUARED_LOG)))


@over_outputs
def root_mean_squared_log_error(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """Give the square root of each output's `mean_squared_log_error`.

    The arguments are as for `mean_squared_error`.

    Examples
    --------
    >>> round(root_mean_squared_log_error([1, 3], [3, 1]), 4)
    0.6931
    """
    outputs = read_outputs(y_true, y_pred, sample_weight, multioutput, JOINS, _above_minus_one)
    return outputs.loss(losses.rmsle.formula(outputs.view(Means, _SQUARED_LOG)))


@over_outputs
def mean_pinball_loss(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    alpha: float = 0.5,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """Give the loss of predictions of the quantile `alpha`, which lies from 0 to 1.

    The other arguments are as for `mean_squared_error`.

    Examples
    --------
    >>> mean_pinball_loss([1, 2, 3, 4], [1, 2, 4, 7], alpha=0.75)
    0.25
    """
    term = Term(losses.pinball_term, (("quantile", real("alpha", alpha, 0, 1)),))
    outputs = read_outputs(y_true, y_pred, sample_weight, multioutput)
    return outputs.loss(losses.pinball_loss.formula(outputs.view(Means, term)))


@np.errstate(all="ignore")
def max_error(y_true: Any, y_pred: Any) -> float:
    """Give the size of the worst error, for one output.

    Examples
    --------
    >>> max_error([1, 2, 3, 4], [1, 2, 4, 7])
    3.0
    """
    outputs = read_outputs(y_true, y_pred, None)
    outputs.check_single()
    rows = outputs.rows
    if rows.truth.size < BLOCK:
        return outputs.loss(extremes(quantities.absolute_error(rows))[1])
    return outputs.loss(quantities.max_error(Largest.build(rows, _ABSOLUTE).view()).item())
