"""Whether stated probabilities come true as often as they say."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import numpy as np

from fourfold.catalog.counts import NO_ROWS
from fourfold.catalog.definition import metric
from fourfold.catalog.undefined import ratio, remark
from fourfold.inputs.containers import Array
from fourfold.inputs.reduced import reading
from fourfold.inputs.rows import Rows, sigmoid
from fourfold.inputs.settings import whole_number
from fourfold.summaries.bins import Binned, Bins
from fourfold.summaries.means import Averages, Means
from fourfold.summaries.pools import Pools, Recalibrated
from fourfold.summaries.whole_rows import Fitted, Values

_VAN_CALSTER = "Van Calster et al. 2016, A calibration hierarchy for risk models"
_CORP = "Dimitriadis, Gneiting and Jordan 2021, Stable reliability diagrams"
_FITTED_HERE = "the isotonic fit follows these rows' noise, so it is biased upwards"
_NO_FIT = (
    "the logistic fit has no finite solution: a class is absent, the scores are constant or "
    "separate the classes, or a probability of 0 or 1 was wrong"
)
_MOST_STEPS = 60


@reading("confidence")
def _binning(rows: Rows, bins: int = 10, prevalence: float | None = None) -> tuple[Rows, int]:
    return rows.at_prevalence(prevalence), bins


@metric(
    Bins,
    term=_binning,
    reads="confidence",
    title="ECE",
    better="lower",
    bounds=(0, 1),
    interval="it is biased upwards, by an amount that depends on the bins and the rows",
    aliases=("expected calibration error",),
    checks={"bins": partial(whole_number, most=1000)},
    added_by=("bins",),
    equation="Σ (share of rows in a bin) · |observed rate − mean probability|, over equal bins",
    use="For one number on calibration. With several classes it judges the top class.",
    misleads="A calibrated model scores above 0, as the baseline shows; the base rate scores 0.",
    source="Naeini, Cooper and Hauskrecht 2015; Guo et al. 2017",
)
def ece(b: Binned) -> Any:
    """Mean gap between stated probability and observed rate, over bins closed on the right."""
    return ratio(np.abs(b.happened - b.expected).sum(-1), b.weight.sum(-1), NO_ROWS)


ece.variant("multiclass")(ece.formula)


def _outcome_and_probability(rows: Rows) -> Any:
    return np.array([rows.truth, rows.probability])


@metric(
    Means,
    term=_outcome_and_probability,
    reads="probabilities",
    better=1,
    bounds=(0, inf),
    aliases=("oe ratio", "observed expected", "observed to expected"),
    equation="positives / Σ probability",
    use="To see by what factor probabilities are too low (above 1) or too high (below 1).",
    misleads="Errors in opposite directions cancel.",
    source=_VAN_CALSTER,
)
def observed_over_expected(m: Averages) -> Any:
    """Positives seen, for each one that the probabilities foretell; 1 is ideal."""
    return ratio(m.mean_of(0), m.mean_of(1), "every probability is 0")


@metric(
    Pools,
    reads="probabilities",
    title="Brier miscalibration",
    better="lower",
    bounds=(0, 1),
    interval=f"{_FITTED_HERE}; the baseline is what chance gives",
    aliases=("miscalibration", "mcb"),
    equation="Brier score − Brier score after isotonic recalibration",
    use="To see how much of the Brier score recalibrating could remove. It takes no bins.",
    misleads="A calibrated model scores above 0, as the baseline shows; the base rate scores 0.",
    source=_CORP,
)
def brier_miscalibration(r: Recalibrated) -> Any:
    """Part of the Brier score that is due to probabilities not meaning what they say."""
    return ratio(r.stated - r.fitted, r.weight, NO_ROWS)


@metric(
    Pools,
    reads="probabilities",
    title="Brier discrimination",
    bounds=(0, 0.25),
    interval=_FITTED_HERE,
    aliases=("discrimination", "dsc"),
    equation="Brier score of the base rate − Brier score after isotonic recalibration",
    use="To judge the ranking on the Brier score's scale, whatever the calibration.",
    misleads="It cannot exceed brier_uncertainty, so it is small if positives are rare.",
    source=_CORP,
)
def brier_discrimination(r: Recalibrated) -> Any:
    """Amount by which the scores, once recalibrated, lower the base rate's Brier score."""
    return ratio(r.constant - r.fitted, r.weight, NO_ROWS)


@metric(
    Means,
    term=_outcome_and_probability,
    reads="probabilities",
    title="Brier uncertainty",
    better=None,
    bounds=(0, 0.25),
    interval="it peaks at a rate of a half, where linearising fails; use that of prevalence",
    aliases=("uncertainty", "unc"),
    equation="rate · (1 − rate); brier = miscalibration − discrimination + uncertainty",
    use="To see how hard the task is, before any model.",
    misleads="It says nothing of the model.",
    source=_CORP,
)
def brier_uncertainty(m: Averages) -> Any:
    """Brier score of always stating the base rate."""
    return m.mean * (1 - m.mean)


def _recalibrate(
    rows: Rows, prevalence: float | None, free_slope: bool
) -> tuple[Array, Callable[[], Array]]:
    """Fit a + b·logit in each group by Newton's method; give b, or a with b fixed at 1."""
    seen = rows.at_prevalence(prevalence)
    x, y, total, per_row = seen.log_odds, seen.truth, seen.total, seen.per_row
    certain = np.isinf(x)
    # A right probability of 0 or 1 says nothing about the fit; a wrong one rules every fit out.
    ruled_out = total(certain & ((x > 0) != y)) > 0
    live, x = ~certain, np.where(certain, 0.0, x)
    rate = total(y & live) / total(live)
    centre = total(x) / total(live)
    if free_slope:
        x = x - per_row(centre)
    a = np.log(rate / (1 - rate)) - (0 if free_slope else centre)
    b = np.full(rows.groups, 0.0 if free_slope else 1.0)
    reach = np.sqrt(total(x * x * live) / total(live))
    for _ in range(_MOST_STEPS):
        p = sigmoid(per_row(a) + per_row(b) * x)
        miss, spread = (y - p) * live, p * (1 - p) * live
        h0, h1, h2, g0 = total(spread), total(spread * x), total(spread * x * x), total(miss)
        information = h2 - h1 * h1 / h0 if free_slope else h0
        step_b = (total(miss * x) - h1 / h0 * g0) / information if free_slope else 0 * b
        step_a = (g0 - h1 * step_b) / h0
        moved = np.abs(step_a) + np.abs(step_b) * reach
        # A full step can overshoot where the curve is flat.
        a, b = a + step_a / np.maximum(moved / 2, 1), b + step_b / np.maximum(moved / 2, 1)
        if not (moved > 1e-10).any():
            break
    settled = (
        (moved <= 1e-10)
        & ~ruled_out
        & (information > 1e-12 * total(live) * (reach**2 if free_slope else 1))
    )

    def influences() -> Array:
        lever = x - per_row(h1 / h0) if free_slope else 1
        reweighted = (
            1 if seen is rows else seen.weight / (1 if rows.weight is None else rows.weight)
        )
        return miss * lever * reweighted / per_row(information)

    return np.where(settled, b if free_slope else a, np.nan), influences


def _slope(rows: Rows, prevalence: float | None = None) -> Any:
    return _recalibrate(rows, prevalence, free_slope=True)


def _intercept(rows: Rows, prevalence: float | None = None) -> Any:
    return _recalibrate(rows, prevalence, free_slope=False)


@metric(
    Fitted,
    term=_slope,
    reads="probabilities",
    better=1,
    equation="b in the logistic fit: logit P(positive) = a + b·logit(probability)",
    use="To spot probabilities that are too extreme (below 1) or too timid (above 1).",
    misleads="A slope of 1 can hide a curve that bends. Look at the calibration table.",
    source=_VAN_CALSTER,
)
def calibration_slope(fit: Values) -> Any:
    """Factor by which the log odds should be scaled; 1 is ideal."""
    remark(np.isnan(fit.value), _NO_FIT)
    return fit.value


@metric(
    Fitted,
    term=_intercept,
    reads="probabilities",
    better=0,
    aliases=("calibration in the large",),
    equation="a in the logistic fit: logit P(positive) = a + logit(probability)",
    use="To spot probabilities that are too high (below 0) or too low (above 0) overall.",
    misleads="Errors in opposite directions cancel.",
    source=_VAN_CALSTER,
)
def calibration_intercept(fit: Values) -> Any:
    """Amount by which the log odds should be shifted; 0 is ideal."""
    return calibration_slope(fit)
