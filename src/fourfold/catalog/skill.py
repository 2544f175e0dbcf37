"""D² scores: the share of a constant prediction's loss that a model saves.

The best constant minimises its loss, so to first order it is fixed when rows are added or removed.
"""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from fourfold.catalog.definition import metric
from fourfold.catalog.losses import JORGENSEN, KOENKER, deviance, outside_range, tilted_error
from fourfold.catalog.probabilities import squared_miss, surprise
from fourfold.catalog.quantities import CONSTANT_TRUTH
from fourfold.catalog.undefined import finite_or_undefined
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.sums import total_by_code
from fourfold.summaries.base import Term
from fourfold.summaries.means import Means, Moments
from fourfold.summaries.whole_rows import Fitted, Values, quantiles

Fit = tuple[Array, Callable[[], Array]]

_ONE_CLASS = "every row has the same true class"
_SKILL: dict[str, Any] = {"bounds": (-inf, 1)}


def _relative_loss(rows: Rows, loss: Term, null: Any, null_losses: Callable[[], Array]) -> Fit:
    """Give the model's mean loss over the `null` one: infinite or NaN where that is 0."""
    null = np.array(null, ndmin=1)
    share = Means.build(rows, loss).numbers().mean / null

    def effects() -> Array:
        excess = loss(rows) - rows.per_row(share) * null_losses()
        return excess / rows.per_row(null * rows.total())

    return share, effects


def _against_constant(rows: Rows, loss: Term, best: Any) -> Fit:
    def null_losses(some: Rows) -> Array:
        constant = np.empty(some.truth.size)
        constant[:] = best if rows.groups == 1 else best[some.group]
        return loss(Rows(some.truth, constant))

    null = Means.build(rows, Term(null_losses)).numbers().mean
    return _relative_loss(rows, loss, null, lambda: null_losses(rows))


def relative_pinball(rows: Rows, quantile: float = 0.5) -> Fit:
    """Compare the pinball loss with that of the truth's own quantile."""
    best = quantiles(rows.actual, rows)(quantile)
    return _against_constant(rows, Term(tilted_error, (("quantile", quantile),)), best)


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


def _against_base_rates(rows: Rows, loss: Term, by_class: Callable[[Array], Array]) -> Fit:
    """`by_class` maps the shares of the classes to the loss of a row of each."""
    cell = rows.truth.view(np.uint8) if rows.truth.dtype.kind == "b" else rows.truth
    if rows.group is not None:
        cell = rows.group.astype(np.int64) * rows.classes + cell
    totals = total_by_code(cell, rows.weight, rows.groups * rows.classes).reshape(rows.groups, -1)
    shares = totals / np.add.reduce(totals, 1, keepdims=True)
    losses = np.where(shares > 0, by_class(shares), 0.0)
    return _relative_loss(rows, loss, np.vecdot(shares, losses), lambda: losses.take(cell))


def relative_surprise(rows: Rows, floor: float = 0.0) -> Fit:
    """Compare the log loss with that of the classes' shares. See `surprise` for `floor`."""

    def by_class(shares: Array) -> Array:
        return np.log1p(np.maximum(_others(shares), floor) / np.maximum(shares, floor))

    return _against_base_rates(rows, Term(surprise, (("floor", floor),)), by_class)


@metric(
    Fitted,
    term=relative_surprise,
    reads="probabilities",
    title="D² log loss",
    aliases=("d2 log loss score", "mcfadden r2"),
    equation="1 − log loss / log loss of the classes' shares",
    use="To put log loss on a scale where the base rates score 0 and certainty scores 1.",
    misleads="One confident mistake can take it far below 0.",
    source="McFadden 1974, Conditional logit analysis of qualitative choice behavior",
    **_SKILL,
)
def d2_log_loss(fit: Values) -> Any:
    """Share of the base rates' log loss that the probabilities save."""
    reason = f"{_ONE_CLASS}, or one was given a probability of exactly 0"
    return finite_or_undefined(1 - fit.value, reason)


def relative_miss(rows: Rows) -> Fit:
    """Compare the Brier score with that of the classes' shares."""

    def by_class(shares: Array) -> Array:
        own = np.square(_others(shares))
        return own if rows.score.ndim == 1 else own + _others(np.square(shares))

    return _against_base_rates(rows, Term(squared_miss), by_class)


@metric(
    Fitted,
    term=relative_miss,
    reads="probabilities",
    title="D² Brier",
    aliases=("d2 brier score", "brier skill score"),
    equation="1 − Brier score / Brier score of the classes' shares",
    use="To read a Brier score when positives are rare: the base rates score 0.",
    misleads="With few positives it is very uncertain; read the interval.",
    source="Murphy 1973, Hedging and skill scores for probability forecasts",
    **_SKILL,
)
def d2_brier(fit: Values) -> Any:
    """Share of the base rates' Brier score that the probabilities save."""
    return finite_or_undefined(1 - fit.value, _ONE_CLASS)


d2_log_loss.variant("multiclass")(d2_log_loss.formula)
d2_brier.variant("multiclass")(d2_brier.formula)
