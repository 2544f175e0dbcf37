"""D² scores: the share of a constant prediction's loss that a model saves.

The best constant minimises its loss, so to first order it is fixed when rows are added or removed.
"""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from fourfold.catalog.definition import metric
from fourfold.catalog.losses import JORGENSEN, KOENKER, deviance, outside_range, pinball_term
from fourfold.catalog.probabilities import brier_term, log_loss_term
from fourfold.catalog.quantities import CONSTANT_TRUTH
from fourfold.catalog.undefined import finite_or_undefined
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.summaries.base import Term
from fourfold.summaries.class_means import ClassMeans, ClassSums
from fourfold.summaries.derivatives import plain
from fourfold.summaries.means import Means
from fourfold.summaries.moments import Moments
from fourfold.summaries.whole_rows import Fitted, Values, quantiles

Fit = tuple[Array, Callable[[], Array]]

_ONE_CLASS = "every row has the same true class"
_SKILL: dict[str, Any] = {"bounds": (-inf, 1)}


def _against_constant(rows: Rows, loss: Term, best: Any) -> Fit:
    """Give the model's mean loss over that of `best`: infinite or NaN where that is 0."""

    def null_losses(some: Rows) -> Array:
        constant = np.empty(some.truth.size)
        constant[:] = best if rows.groups == 1 else best[some.group]
        return loss(Rows(some.truth, constant))

    null = np.array(Means.build(rows, Term(null_losses)).numbers().mean, ndmin=1)
    share = Means.build(rows, loss).numbers().mean / null

    def influence() -> Array:
        excess = loss(rows) - rows.per_row(share) * null_losses(rows)
        return excess / rows.per_row(null * rows.total())

    return share, influence


def relative_pinball(rows: Rows, quantile: float = 0.5) -> Fit:
    """Compare the pinball loss with that of the truth's own quantile."""
    best = quantiles(rows.actual, rows)(quantile)
    return _against_constant(rows, Term(pinball_term, (("quantile", quantile),)), best)


@metric(
    Fitted,
    term=relative_pinball,
    title="D² pinball",
    aliases=("d2 pinball score",),
    equation="1 − pinball loss / pinball loss of the truth's quantile",
    use="To judge a predicted quantile against the same one for every row, which scores 0.",
    misleads="At an extreme quantile a few rows decide it.",
    source=KOENKER,
    **_SKILL,
)
def d2_pinball(fit: Values) -> Any:
    """Share of the best constant's pinball loss that the predictions save."""
    return finite_or_undefined(1 - fit.value, CONSTANT_TRUTH)


def _relative_absolute_error(rows: Rows) -> Fit:
    return relative_pinball(rows)


@metric(
    Fitted,
    term=_relative_absolute_error,
    title="D² absolute error",
    aliases=("d2 absolute error score",),
    equation="1 − MAE / MAE of the truth's median",
    use="In place of R² when cost grows in proportion to the error.",
    misleads="It rises with the spread of the truth, with no change in the errors.",
    source=KOENKER,
    **_SKILL,
)
def d2_absolute_error(fit: Values) -> Any:
    """Share of the median's absolute error that the predictions save."""
    return d2_pinball(fit)


def relative_deviance(rows: Rows, power: float = 0.0) -> Fit:
    """Compare the Tweedie deviance with that of the truth's mean."""
    best = Moments.build(rows).numbers().mean_truth
    return _against_constant(rows, Term(deviance, (("power", power),)), best)


@metric(
    Fitted,
    term=relative_deviance,
    title="D² Tweedie",
    aliases=("d2 tweedie score", "deviance explained"),
    equation="1 − Tweedie deviance / Tweedie deviance of the truth's mean",
    use="In place of R² for counts (power 1) or positive amounts (power 2).",
    misleads="Rare events keep it low even for the true model. The default power, 0, gives R².",
    source=JORGENSEN,
    **_SKILL,
)
def d2_tweedie(fit: Values, power: float = 0.0) -> Any:
    """Share of the mean's deviance that the predictions save."""
    reason = f"{CONSTANT_TRUTH}, or {outside_range(power)}" if power else CONSTANT_TRUTH
    return finite_or_undefined(1 - fit.value, reason)


def _others(values: Array) -> Array:
    """Total all columns but each one, without the subtraction that would lose a small rest."""
    if values.shape[1] == 2:
        return values[:, ::-1]
    rest = np.zeros(values.shape)
    rest[:, 1:] = values[:, :-1].cumsum(axis=1)
    rest[:, :-1] += values[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return rest


def _base_rate_loss(weight: Any, by_class: Callable[[Array], Array]) -> Any:
    """`by_class` maps the shares of the classes to the loss of a row of each."""
    shares = plain(weight) / np.add.reduce(plain(weight), 1, keepdims=True)
    return (weight * np.where(shares > 0, by_class(shares), 0.0)).sum(-1) / weight.sum(-1)


def base_rate_log_loss(weight: Any, floor: float = 0.0) -> Any:
    """Give the log loss of predicting the shares of classes that have this weight in each group."""

    def by_class(shares: Array) -> Array:
        return np.log1p(np.maximum(_others(shares), floor) / np.maximum(shares, floor))

    return _base_rate_loss(weight, by_class)


def base_rate_brier(weight: Any, each_class: bool) -> Any:
    """Give the Brier score of the same, summed over `each_class` or else for the positive one."""

    def by_class(shares: Array) -> Array:
        own = np.square(_others(shares))
        return own + _others(np.square(shares)) if each_class else own

    return _base_rate_loss(weight, by_class)


@metric(
    ClassMeans,
    term=log_loss_term,
    reads="probabilities",
    title="D² log loss",
    aliases=("d2 log loss score", "mcfadden r2"),
    equation="1 − log loss / log loss of the classes' shares",
    use="To put log loss on a scale where the base rates score 0 and certainty scores 1.",
    misleads="One confident mistake can take it far below 0.",
    source="McFadden 1974, Conditional logit analysis of qualitative choice behavior",
    **_SKILL,
)
def d2_log_loss(c: ClassSums) -> Any:
    """Share of the base rates' log loss that the probabilities save."""
    reason = f"{_ONE_CLASS}, or one was given a probability of exactly 0"
    return finite_or_undefined(1 - c.mean / base_rate_log_loss(c.weight), reason)


@metric(
    ClassMeans,
    term=brier_term,
    reads="probabilities",
    title="D² Brier",
    aliases=("d2 brier score", "brier skill score"),
    equation="1 − Brier score / Brier score of the classes' shares",
    use="To read a Brier score when positives are rare: the base rates score 0.",
    misleads="With few positives it is very uncertain; read the interval.",
    source="Murphy 1973, Hedging and skill scores for probability forecasts",
    **_SKILL,
)
def d2_brier(c: ClassSums) -> Any:
    """Share of the base rates' Brier score that the probabilities save."""
    return finite_or_undefined(1 - c.mean / base_rate_brier(c.weight, False), _ONE_CLASS)


@d2_brier.variant("multiclass")
def _d2_brier_of_classes(c: ClassSums) -> Any:
    return finite_or_undefined(1 - c.mean / base_rate_brier(c.weight, True), _ONE_CLASS)


d2_log_loss.variant("multiclass")(d2_log_loss.formula)
