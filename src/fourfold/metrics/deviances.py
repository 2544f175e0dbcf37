"""Deviances of counts and positive amounts."""

from functools import partial
from math import inf
from typing import Any

from fourfold.catalog import losses, quantities
from fourfold.inputs.columns import Column, numbers
from fourfold.metrics.arguments import is_real, refuse
from fourfold.metrics.outputs import JOINS, Outputs, read_outputs
from fourfold.summaries.base import Term
from fourfold.summaries.means import Means
from fourfold.summaries.moments import Moments


def read_for_power(y_true: Any, y_pred: Any, sample_weight: Any, power: Any) -> Outputs:
    """Check the arguments of a Tweedie metric."""
    if not (is_real(power) and (-inf < power <= 0 or 1 <= power < inf)):
        refuse("power", "a finite number that is at most 0 or at least 1", power)
    check = partial(_check_range, power) if power else None
    outputs = read_outputs(y_true, y_pred, sample_weight, JOINS[0], JOINS, check)
    outputs.check_single()
    return outputs


def _check_range(power: float, truth: Column, prediction: Column) -> None:
    rules = [(prediction, numbers(prediction) <= 0, "above 0")]
    if power >= 2:
        rules.append((truth, numbers(truth) <= 0, "above 0"))
    elif power >= 1:
        rules.append((truth, numbers(truth) < 0, "of 0 or more"))
    for side, outside, wanted in rules:
        if outside.any():
            side.refuse(outside, "low value", f"A deviance of power {power} takes values {wanted}.")


def mean_tweedie_deviance(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, power: float = 0
) -> float:
    """Give the mean deviance under a Tweedie distribution.

    Parameters
    ----------
    y_true, y_pred : array-like
        One output. Unless `power` is 0, predictions must be above 0. The truth must be at least 0
        from power 1, and above 0 from power 2.
    sample_weight : array-like, optional
        A weight of 0 or more for each row.
    power : float
        How variance grows with the mean: 0 is normal, 1 Poisson and 2 gamma. None lies in (0, 1).

    Examples
    --------
    >>> mean_tweedie_deviance([0, 1], [0.25, 1], power=1.5)
    1.0
    """
    outputs = read_for_power(y_true, y_pred, sample_weight, power)
    if not power:
        return outputs.loss(quantities.mse.formula(outputs.view(Moments)))
    view = outputs.view(Means, Term(losses.deviance, (("power", float(power)),)))
    return outputs.loss(losses.tweedie_deviance.formula(view, power))


def mean_poisson_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Give `mean_tweedie_deviance` with power 1, for counts.

    Examples
    --------
    >>> mean_poisson_deviance([0, 3], [0.5, 3])
    0.5
    """
    return mean_tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=1)


def mean_gamma_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Give `mean_tweedie_deviance` with power 2, for positive amounts.

    Examples
    --------
    >>> round(mean_gamma_deviance([1, 2], [2, 1]), 4)
    0.5
    """
    return mean_tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=2)
