"""Metrics that count wrong labels, or weigh them by chance and by how far off they are."""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from fourfold.catalog.agreement import balanced_accuracy, informedness
from fourfold.catalog.counts import error_rate
from fourfold.catalog.definition import metric
from fourfold.catalog.undefined import finite_or_undefined, ratio
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.summaries.confusion import Counts
from fourfold.summaries.means import Averages, Means
from fourfold.summaries.whole_rows import Fitted, Values


@metric(
    title="Hamming loss",
    better="lower",
    bounds=(0, 1),
    aliases=("hamming",),
    equation="wrong labels / (rows · labels)",
    use="For multilabel predictions that deserve credit for being partly right.",
    misleads="With many rare labels, predicting none of them scores close to 0.",
    source="Schapire and Singer 2000, BoosTexter",
    proportion=True,
)
def hamming_loss(c: Counts) -> Any:
    """Share of labels that are wrong. With one label to a row, it is the error rate."""
    return error_rate(c)


def _share_wrong(rows: Rows) -> Any:
    return (rows.truth != rows.prediction).mean(axis=1)


@hamming_loss.variant("multilabel", summary=Means, term=_share_wrong, proportion=False)
def _mean_share_wrong(m: Averages) -> Any:
    return m.mean


hamming_loss.variant("multiclass")(error_rate.variants["multiclass"].formula)


@metric(
    bounds=(-1, 1),
    steady=True,
    equation="(classes · balanced accuracy − 1) / (classes − 1)",
    use="To compare balanced accuracy across problems with different numbers of classes.",
    misleads="A class with a handful of rows moves it as much as the largest one.",
    source="Guyon et al. 2015, Design of the 2015 ChaLearn AutoML challenge",
)
def adjusted_balanced_accuracy(c: Counts) -> Any:
    """Balanced accuracy rescaled so that guessing scores 0."""
    return informedness(c)


@adjusted_balanced_accuracy.variant("multiclass")
def _adjusted_mean_recall(c: Counts) -> Any:
    classes, mean = (c.positives > 0).sum(-1), balanced_accuracy.variants["multiclass"](c)
    return ratio(classes * mean - 1, classes - 1, "every row has the same true class")


def _mean_distances(shares: Array, power: int) -> Array:
    """Give each place's mean distance, or squared distance, from places that have these shares."""

    def from_below(shares: Array) -> Array:
        # Running sums of running sums weigh a share by its distance, with no matrix of all pairs.
        linear = np.zeros(shares.shape)
        linear[:, 1:] = shares[:, :-1].cumsum(axis=1).cumsum(axis=1)
        return linear if power == 1 else 2 * linear.cumsum(axis=1) - linear

    return from_below(shares) + from_below(shares[:, ::-1])[:, ::-1]


def _against_chance(rows: Rows, power: int) -> tuple[Array, Callable[[], Array]]:
    """Give the mean distance between true and predicted class over that of shuffled pairs."""
    true, predicted = rows.truth.astype(np.intp), rows.prediction.astype(np.intp)
    group = 0 if rows.group is None else rows.group.astype(np.intp)
    total = rows.total()
    true_shares, predicted_shares = (
        np.bincount(group * rows.classes + side, rows.weight, rows.groups * rows.classes).reshape(
            rows.groups, -1
        )
        / total[:, None]
        for side in (true, predicted)
    )
    from_true, from_predicted = (_mean_distances(x, power) for x in (predicted_shares, true_shares))
    chance, apart = np.vecdot(true_shares, from_true), np.abs(true - predicted) ** float(power)
    # With one class on either side, shuffling changes nothing: all else is rounding error.
    varied = np.minimum(*(np.count_nonzero(x, axis=1) for x in (true_shares, predicted_shares))) > 1
    share = np.where(varied, rows.total(apart) / total, chance) / chance

    def effects() -> Array:
        on_chance = from_true[group, true] + from_predicted[group, predicted] - rows.per_row(chance)
        return (apart - rows.per_row(share) * on_chance) * rows.per_row(varied / (chance * total))

    return share, effects


def _linear(rows: Rows) -> tuple[Array, Callable[[], Array]]:
    return _against_chance(rows, 1)


def _quadratic(rows: Rows) -> tuple[Array, Callable[[], Array]]:
    return _against_chance(rows, 2)


_ORDINAL: dict[str, Any] = {
    "reads": "predictions",
    "bounds": (-inf, 1),
    "misleads": "Classes count as evenly spaced, in sorted order unless labels gives another.",
    "source": "Cohen 1968, Weighted kappa",
}


@metric(
    Fitted,
    term=_linear,
    aliases=("linear weighted kappa",),
    equation="1 − mean |true place − predicted place| / the same for independent pairs",
    use="For ordered classes, such as grades, when two steps off is twice as bad as one.",
    **_ORDINAL,
)
def linear_kappa(fit: Values) -> Any:
    """Agreement beyond chance, with each mistake weighed by the steps between its classes."""
    return finite_or_undefined(1 - fit.value, "the truth and the predictions are all one class")


@metric(
    Fitted,
    term=_quadratic,
    aliases=("quadratic weighted kappa", "qwk"),
    equation="1 − mean (true place − predicted place)² / the same for independent pairs",
    use="For ordered classes, such as grades, when far misses matter much more than near ones.",
    **_ORDINAL,
)
def quadratic_kappa(fit: Values) -> Any:
    """Agreement beyond chance, with each mistake weighed by the square of the steps it is off."""
    return linear_kappa(fit)


linear_kappa.variant("multiclass")(linear_kappa.formula)
quadratic_kappa.variant("multiclass")(quadratic_kappa.formula)
