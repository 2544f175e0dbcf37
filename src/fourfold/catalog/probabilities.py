"""Losses of predicted probabilities."""

from math import inf
from typing import Any

import numpy as np

from fourfold.catalog.definition import metric
from fourfold.catalog.undefined import remark
from fourfold.inputs.rows import Rows, log_softmax
from fourfold.summaries.means import Averages, Means


def surprise(rows: Rows) -> Any:
    """Give minus the log of the probability that each row's true class was given."""
    if rows.score.ndim == 2:
        if rows.logits:
            return -rows.of_true_class(log_softmax(rows.score.astype(np.float64, copy=False)))
        return -np.log(rows.of_true_class(rows.score), dtype=np.float64)
    if rows.logits:
        against = rows.log_odds * (1.0 - 2 * rows.truth)
        return np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
    given = rows.probability - ~rows.truth
    return np.negative(np.log(np.abs(given, out=given), out=given), out=given)


@metric(
    Means,
    term=surprise,
    reads="probabilities",
    better="lower",
    bounds=(0, inf),
    aliases=("logloss", "cross entropy", "nll"),
    equation="mean of −ln(probability given to the true class)",
    use="To judge the probabilities themselves. Only honest ones get the best score.",
    misleads="One confident mistake can outweigh all other rows. Nothing is clipped to hide that.",
    source="Good 1952, Rational decisions",
)
def log_loss(m: Averages) -> Any:
    """Mean surprise at the true class, in nats."""
    mean = m.mean
    remark(mean == inf, "a row's true class was given a probability of exactly 0")
    return mean


def squared_miss(rows: Rows) -> Any:
    """Give the squared distance of each row's probabilities from what happened."""
    if rows.score.ndim == 1:
        return np.square(rows.probability - rows.truth)
    miss = np.array(rows.probability)
    miss[np.arange(len(rows)), rows.truth] -= 1
    return np.einsum("ij,ij->i", miss, miss)


@metric(
    Means,
    term=squared_miss,
    reads="probabilities",
    title="Brier score",
    better="lower",
    bounds=(0, 1),
    aliases=("brier score", "brier score loss"),
    equation="mean of (probability − outcome)²; with several classes, summed over them",
    use="To judge probabilities without letting one row dominate.",
    misleads="It is small for any model if positives are rare. Compare it with the baseline.",
    source="Brier 1950, Verification of forecasts expressed in terms of probability",
)
def brier(m: Averages) -> Any:
    """Mean squared error of the probabilities."""
    return m.mean


log_loss.variant("multiclass")(log_loss.formula)
brier.variant("multiclass", bounds=(0, 2))(brier.formula)
