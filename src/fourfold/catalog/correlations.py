"""Correlations between predicted and true quantities. Several outputs are averaged."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fourfold.catalog.counts import NO_ROWS
from fourfold.catalog.definition import metric
from fourfold.catalog.undefined import finite_or_undefined, ratio, undefined_where
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.copying import gather
from fourfold.kernels.midranks import below_minus_above
from fourfold.kernels.ordering import sorted_with_rows
from fourfold.summaries.base import quotient
from fourfold.summaries.comoments import Comoments, Covariation
from fourfold.summaries.whole_rows import Fitted, Values

_CONSTANT = "the truth or the prediction is the same in every row"


@metric(
    Comoments,
    title="Pearson's r",
    bounds=(-1, 1),
    aliases=("pearsonr", "pearson r", "pearson correlation", "pearson corrcoef"),
    equation="covariance(truth, prediction) / √(variance(truth) · variance(prediction))",
    use="When the predictions will be shifted and scaled later, or are in another unit.",
    misleads="Predictions ten times too large still score 1, and one outlier can decide it.",
    source="Pearson 1895, Note on regression and inheritance in the case of two parents",
)
def pearson(m: Covariation) -> Any:
    """How closely the predictions and the truth follow a straight line."""
    truth, prediction = (ratio(x, m.weight, NO_ROWS) for x in (m.truths, m.predictions))
    across = m.truth_squares - truth * m.truths
    along = m.prediction_squares - prediction * m.predictions
    # The sums are centred, so they cancel only for a constant, which leaves rounding error.
    constant = (across <= 1e-9 * m.truth_squares) | (along <= 1e-9 * m.prediction_squares)
    value = (m.products - truth * m.predictions) / (np.sqrt(across) * np.sqrt(along))
    return undefined_where(constant, value, _CONSTANT)


def _below_minus_above(values: Array, rows: Rows) -> Callable[[Array], Array]:
    """Prepare to total amounts over the lower rows of each row's group, less the higher ones."""
    ordered, order = sorted_with_rows(values + 0.0, rows.group)
    opens = np.append(True, ordered[1:] != ordered[:-1])
    ends = rows.but(weight=None).total().cumsum().astype(np.int64)

    def total(amounts: Array) -> Array:
        out = np.empty(len(rows))
        below_minus_above(gather(amounts, order), opens, ends, order, out)
        return out

    return total


def rank_correlation(rows: Rows) -> tuple[Array, Callable[[], Array]]:
    """Correlate the weighted midranks, centred and scaled to lie between -1 and 1."""
    weight = rows.per_row(rows.total())
    share = quotient(np.ones(len(rows)) if rows.weight is None else rows.weight, weight)
    by_truth, by_prediction = (_below_minus_above(x, rows) for x in (rows.actual, rows.predicted))
    u, v = by_truth(share), by_prediction(share)
    uu, vv, uv = (rows.total(x) / rows.total() for x in (u * u, v * v, u * v))
    value = uv / np.sqrt(uu * vv)

    def influence() -> Array:
        # A row counts through its own ranks, and through moving those of all the others.
        joint = u * v - by_truth(share * v) - by_prediction(share * u)
        across = (u * u - 2 * by_truth(share * u)) / rows.per_row(uu)
        along = (v * v - 2 * by_prediction(share * v)) / rows.per_row(vv)
        effect = joint / rows.per_row(np.sqrt(uu * vv)) - rows.per_row(value) * (across + along) / 2
        return effect / weight

    return value, influence


@metric(
    Fitted,
    term=rank_correlation,
    title="Spearman's rho",
    bounds=(-1, 1),
    aliases=("spearmanr", "spearman rho", "spearman correlation", "spearman corrcoef"),
    equation="Pearson's r of the ranks, with ties at their mean rank",
    use="When only the order of the predictions matters, or outliers would decide Pearson's r.",
    misleads="It says nothing of the size of the errors.",
    source="Spearman 1904, The proof and measurement of association between two things",
)
def spearman(fit: Values) -> Any:
    """How closely the order of the predictions follows that of the truth."""
    return finite_or_undefined(fit.value, _CONSTANT)
