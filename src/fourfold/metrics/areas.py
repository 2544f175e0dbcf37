"""ROC-AUC and average precision, for two classes, several classes or several labels."""

from dataclasses import dataclass
from math import nan
from typing import Any, Literal

import numpy as np

from fourfold.catalog import Metric, counts, scores
from fourfold.errors import InputError, listed, option
from fourfold.inputs.containers import Array
from fourfold.inputs.reduced import rounding_slack
from fourfold.inputs.rows import Rows
from fourfold.kernels.copying import by_column
from fourfold.kernels.losses import gap_from_one
from fourfold.kernels.threads import in_parallel, thread_count
from fourfold.metrics.arguments import (
    check_choice,
    check_pos_label,
    chosen_labels,
    is_real,
    refuse,
)
from fourfold.metrics.averaging import check_positive, mean_of
from fourfold.metrics.notices import warn, warn_misleading, warn_undefined
from fourfold.metrics.overloads import RankAverage, over_classes
from fourfold.metrics.scored import Scored, rank, ranked_as_they_stand, read_scored, usual_positive
from fourfold.metrics.targets import classes_of, flags_in, labels_in, places_in
from fourfold.summaries.base import Detail, Term
from fourfold.summaries.rank_sums import Ranked, sum_steps, sum_term
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.rare_ranking import AnyRanking, RareRanking

_AVERAGES = ("macro", "micro", "weighted", "samples", None)
# With fewer rows than this, threads cost more than a column does.
_WORTH_SHARING = 1 << 14


@dataclass(slots=True)
class _Area:
    """A catalogue entry over ranked scores, with its settings."""

    metric: Metric
    term: Term
    settings: tuple[Any, ...] = ()

    def value(self, ranked: Ranked) -> Any:
        """Run the formula, and follow the convention where it is undefined."""
        value = self.metric.formula(ranked, *self.settings)
        if type(value) is float or not np.isnan(value).any():
            return value
        if self.metric is scores.average_precision:
            warn(
                f"Average precision is undefined where {counts.NO_POSITIVES}. It is taken to be 0."
            )
            return np.nan_to_num(value)
        warn_undefined("ROC-AUC is undefined without both positive and negative rows. It is NaN.")
        return value

    def ranking(self, rows: Rows, alone: bool = False) -> AnyRanking:
        """Rank binary rows. `alone` is as for `rank`."""
        rare = RareRanking.build([self.term], rows)
        return rare or rank(rows.truth, rows.score, rows.weight, alone)

    def of(self, ranking: AnyRanking) -> float:
        """Give the value for one column of scores."""
        return float(self.value(sum_term(ranking, self.term)))

    def averaged(self, rows: Rows, average: str | None) -> Any:
        """Join the labels, or the classes that are each taken against the rest."""
        if average == "micro":
            return self.of(self.ranking(rows.pooled()))
        if average == "samples":
            cells = rows.but(weight=None, group=np.arange(len(rows)), groups=len(rows)).pooled()
            (summary,) = sum_steps(Ranking.build(cells), [self.term], Detail.VALUES)
            return mean_of(self.value(summary.view()), rows.weight)
        ranked = self.each_column(rows, lambda _: rows.weight)
        if average == "weighted" and not ranked.positives.any():
            return 0.0
        values = self.value(ranked)
        if average is None:
            return values
        return mean_of(values, ranked.positives if average == "weighted" else None)

    def each_column(self, rows: Rows, weight_for: Any) -> Ranked:
        """Add up the term for each column, under the weights that `weight_for` gives it."""
        score, alone = by_column(rows.score).T, rows.columns >= 2 * thread_count()

        def one(j: int) -> Ranked:
            truth = rows.truth == j if rows.truth.ndim == 1 else rows.truth[:, j].copy()
            ranking = self.ranking(Rows(truth, score=score[j], weight=weight_for(j)), alone)
            return sum_term(ranking, self.term)

        found = in_parallel(one, range(rows.columns), len(rows) > _WORTH_SHARING)
        return Ranked(*np.array(found).T)


def _whole(metric: Metric) -> _Area:
    assert metric.term
    return _Area(metric, Term(metric.term))


_ROC, _PRECISION = _whole(scores.roc_auc), _whole(scores.average_precision)


def _roc_up_to(max_fpr: Any) -> _Area:
    if not (is_real(max_fpr) and 0 < max_fpr <= 1):
        refuse("max_fpr", "a number above 0 and at most 1", max_fpr)
    if max_fpr == 1:
        return _ROC
    limits, term = (0.0, float(max_fpr)), scores.partial_auc.term
    assert term
    return _Area(scores.partial_auc, Term(term, (("fpr_range", limits),)), (limits, None, True))


def _multilabel(scored: Scored) -> Rows:
    flags = flags_in(scored.truth)
    scored.check_same_shape()
    return Rows(flags, score=scored.score, weight=scored.weight)


@over_classes
def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: RankAverage = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: Literal["raise", "ovr", "ovo"] = "raise",
    labels: Any = None,
    pos_label: Any = None,
) -> Any:
    """Give the chance that a positive row outranks a negative one, with ties counted as half.

    Parameters
    ----------
    y_true : array-like
        A class for each row, or a 0/1 column for each label.
    y_score : array-like
        Scores of the positive class; or a column of probabilities for each class, in sorted order;
        or a column of scores for each label.
    average : {"macro", "micro", "weighted", "samples"} or None
        How several classes or labels are joined; see `precision_score`.
    sample_weight : array-like, optional
        A weight of 0 or more for each row.
    max_fpr : float, optional
        Use the curve only up to this false positive rate, rescaled so that guessing scores 0.5.
    multi_class : {"raise", "ovr", "ovo"}
        Take each class against the rest, or each pair. More than two classes need one of these.
    labels : array-like, optional
        The sorted classes of the columns, if `y_true` lacks some.
    pos_label : label, optional
        The positive one of two classes. By default it is the one that sorts last.

    Examples
    --------
    >>> roc_auc_score(["fraud", "ok", "fraud", "ok"], [0.9, 0.5, 0.4, 0.1], pos_label="fraud")
    0.75
    """
    check_choice("average", average, _AVERAGES)
    check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    labels = chosen_labels(labels)
    area = _ROC if max_fpr is None else _roc_up_to(max_fpr)
    if pos_label is None and (ranking := ranked_as_they_stand(y_true, y_score, sample_weight)):
        return area.of(ranking)
    scored = read_scored(y_true, y_score, sample_weight, "y_score", True)
    if scored.truth.values.ndim == 2:
        _refuse_pos_label(pos_label, None)
        return area.averaged(_multilabel(scored), average)
    coded = labels_in(scored.truth)
    classes = classes_of(coded)
    if len(classes) > 2 or (scored.score.ndim == 2 and scored.score.shape[1] > 2):
        _refuse_pos_label(pos_label, None)
        _check_multiclass(scored, area, average, multi_class)
        classes = scored.columns_for(classes, labels, "refuse")
        rows = Rows(
            places_in(coded, classes), None, scored.score, len(classes), weight=scored.weight
        )
        return area.averaged(rows, average) if multi_class == "ovr" else _by_pairs(rows, average)
    if pos_label is not None:
        check_pos_label(pos_label)
        check_positive(pos_label, classes)
    if len(classes) == 1 and scored.score.ndim == 2:
        return float(area.value(Ranked(0.0, 0.0, 0.0)))
    rows = scored.binary(coded.marks(classes[-1] if pos_label is None else pos_label))
    value = area.of(area.ranking(rows))
    if value < 0.5 and pos_label is None and not usual_positive(classes):
        warn_misleading(
            f"ROC-AUC is below 0.5 with {listed(classes[1:])} as the positive class, which it is "
            f"because it sorts last. If not, pass {option('pos_label', classes[0])}."
        )
    return value


def _refuse_pos_label(pos_label: Any, default: int | None) -> None:
    if pos_label != default:
        raise InputError(
            f"{option('pos_label', pos_label)} is for two classes; with more classes or with "
            "labels, each is positive in turn. Leave it out."
        )


def _check_multiclass(scored: Scored, area: _Area, average: str | None, multi_class: str) -> None:
    if area is not _ROC:
        raise InputError("max_fpr is not for more than two classes. Leave it out.")
    if multi_class == "raise":
        raise InputError(
            'With more than two classes, pass multi_class="ovr" to take each against the rest, or '
            '"ovo" to take each pair.'
        )
    if scored.score.ndim == 2 and not gap_from_one(scored.score) <= rounding_slack(
        scored.score.shape[1]
    ):
        raise InputError(
            "The rows of y_score do not add up to 1. For several classes, pass probabilities."
        )
    problem = f"{option('average', average)} does not go with {option('multi_class', multi_class)}."
    if average == "samples" or (average == "micro" and multi_class == "ovo"):
        raise InputError(f'{problem} Choose "macro" or "weighted".')
    if multi_class == "ovo" and average is None:
        raise NotImplementedError(f'{problem} Choose "macro" or "weighted".')
    if multi_class == "ovo" and scored.weight is not None:
        raise InputError('sample_weight does not go with multi_class="ovo". Choose "ovr".')


def _by_pairs(rows: Rows, average: str | None) -> float:
    """Take all of a class's pairs in one sweep, giving each other class the weight of its pair."""
    sizes = np.bincount(rows.truth, minlength=rows.classes)
    present = sizes > 0
    if np.count_nonzero(present) < 2:
        warn_misleading("ROC-AUC is undefined without a pair of true classes. It is NaN.")
        return nan

    def weight_for(j: int) -> Array:
        pair = sizes + sizes[j] if average == "weighted" else 1.0
        return (pair / np.maximum(sizes, 1))[rows.truth]

    ranked = Ranked(*(field[present] for field in _ROC.each_column(rows, weight_for)))
    return mean_of(_ROC.value(ranked), ranked.negatives)


@over_classes
def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: RankAverage = "macro",
    pos_label: Any = 1,
    sample_weight: Any = None,
) -> Any:
    """Give the mean of the precision at the score of each positive row.

    The arguments are as for `roc_auc_score`, but the positive class is 1 by default, and several
    classes are each taken against the rest.

    Examples
    --------
    >>> average_precision_score([1, 0, 1, 0, 0], [0.8, 0.8, 0.4, 0.4, 0.1])
    0.5
    """
    check_choice("average", average, _AVERAGES)
    if pos_label is None:
        refuse("pos_label", "one label", None)
    check_pos_label(pos_label)
    if pos_label == 1 and (ranking := ranked_as_they_stand(y_true, y_score, sample_weight)):
        return _PRECISION.of(ranking)
    scored = read_scored(y_true, y_score, sample_weight, "y_score", True)
    if scored.truth.values.ndim == 2:
        _refuse_pos_label(pos_label, 1)
        return _PRECISION.averaged(_multilabel(scored), average)
    coded = labels_in(scored.truth)
    classes = classes_of(coded)
    if len(classes) > 2:
        _refuse_pos_label(pos_label, 1)
        codes = places_in(coded, scored.columns_for(classes, None, "refuse"))
        rows = Rows(codes, None, scored.score, len(classes), weight=scored.weight)
        return _PRECISION.averaged(rows, average)
    check_positive(pos_label, classes)
    return _PRECISION.of(_PRECISION.ranking(scored.binary(coded.marks(pos_label))))
