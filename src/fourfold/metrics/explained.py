"""R² and its kin: the share of a constant prediction's loss that a model saves."""

from math import inf, nan
from typing import Any, Literal

import numpy as np

from fourfold.catalog import Metric, quantities, skill
from fourfold.inputs.columns import refuse_infinite
from fourfold.metrics.arguments import check_flag, real
from fourfold.metrics.deviances import read_for_power
from fourfold.metrics.notices import warn_misleading, warn_undefined
from fourfold.metrics.outputs import JOINS, Outputs, read_outputs
from fourfold.metrics.overloads import Multioutput, over_outputs
from fourfold.summaries.base import Term
from fourfold.summaries.moments import Moments

_JOINS = (*JOINS, "variance_weighted")


def _too_few(outputs: Outputs) -> bool:
    if few := len(outputs.truth.values) < 2:
        refuse_infinite(outputs.truth)
        refuse_infinite(outputs.prediction)
        warn_undefined("The score is undefined on a single row. It is NaN.")
    return few


def _where_constant(values: Any, constant: Any, perfect: Any, force_finite: bool) -> Any:
    """Put in the stand-ins for outputs whose truth leaves no loss to save."""
    best, worst = (1.0, 0.0) if force_finite else (nan, -inf)
    warn_misleading(
        f"The score is undefined where a constant prediction has no loss to save. It is taken to "
        f"be {best} if the model is perfect too, and otherwise {worst}."
    )
    return np.where(constant, np.where(perfect, best, worst), values)[()]


def _of_moments(outputs: Outputs, metric: Metric, force_finite: bool) -> Any:
    view = outputs.view(Moments)
    spread = view.truth_spread
    outputs.is_finite(view.error_squares + spread)
    values, constant = metric.formula(view), spread <= 0
    if constant is not False and np.any(constant):
        loss = view.rss if metric is quantities.r2 else view.error_spread
        values = _where_constant(values, constant, loss <= 0, force_finite)
    return outputs.joined(values, spread)


def _of_share(outputs: Outputs, term: Term, force_finite: bool) -> Any:
    share = outputs.fitted(term)
    values = 1 - share
    if not outputs.is_finite(share):
        values = _where_constant(values, ~np.isfinite(share), np.isnan(share), force_finite)
    return outputs.joined(values)


@over_outputs
def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Multioutput | Literal["variance_weighted"] = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Give the share of the truth's variance that the predictions account for.

    Parameters
    ----------
    y_true, y_pred, sample_weight, multioutput
        As for `mean_squared_error`; `multioutput` may also be "variance_weighted".
    force_finite : bool
        For a constant truth, give 1 if the predictions are perfect and otherwise 0, in place of
        NaN and minus infinity.

    Examples
    --------
    >>> r2_score([0, 4], [1, 5])
    0.75
    """
    check_flag("force_finite", force_finite)
    how = JOINS[0] if multioutput is None else multioutput
    outputs = read_outputs(y_true, y_pred, sample_weight, how, _JOINS)
    return nan if _too_few(outputs) else _of_moments(outputs, quantities.r2, force_finite)


@over_outputs
def explained_variance_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Multioutput | Literal["variance_weighted"] = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Give R² after removing the mean error. The arguments are as for `r2_score`.

    Examples
    --------
    >>> explained_variance_score([0, 4], [1, 5])
    1.0
    """
    check_flag("force_finite", force_finite)
    outputs = read_outputs(y_true, y_pred, sample_weight, multioutput, _JOINS)
    return _of_moments(outputs, quantities.explained_variance, force_finite)


def d2_tweedie_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, power: float = 0
) -> float:
    """Give the share of the mean's deviance that the model saves. See `mean_tweedie_deviance`.

    Examples
    --------
    >>> d2_tweedie_score([0, 4], [1, 5])
    0.75
    """
    outputs = read_for_power(y_true, y_pred, sample_weight, power)
    if _too_few(outputs):
        return nan
    if not power:
        return _of_moments(outputs, quantities.r2, False)
    return _of_share(outputs, Term(skill.relative_deviance, (("power", float(power)),)), False)


@over_outputs
def d2_pinball_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    alpha: float = 0.5,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """Give the share of the best constant's loss that the model saves. See `mean_pinball_loss`.

    Examples
    --------
    >>> d2_pinball_score([0, 4], [1, 5], alpha=0.75)
    0.5
    """
    term = Term(skill.relative_pinball, (("quantile", real("alpha", alpha, 0, 1)),))
    outputs = read_outputs(y_true, y_pred, sample_weight, multioutput)
    outputs.check()
    return nan if _too_few(outputs) else _of_share(outputs, term, True)


@over_outputs
def d2_absolute_error_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """Give the share of the median's absolute error that the model saves.

    The arguments are as for `mean_squared_error`.

    Examples
    --------
    >>> d2_absolute_error_score([0, 4], [1, 5])
    0.5
    """
    return d2_pinball_score(y_true, y_pred, sample_weight=sample_weight, multioutput=multioutput)
