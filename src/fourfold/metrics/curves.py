"""Counts and rates at every threshold, and the area under any curve."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import numpy as np

from fourfold.catalog import counts
from fourfold.errors import InputError, counted, listed
from fourfold.inputs.columns import numbers
from fourfold.inputs.containers import Array
from fourfold.kernels.curves import ALL_POINTS, CORNERS, RISES, thin, trapezoids
from fourfold.kernels.threads import in_parallel, spans
from fourfold.metrics.arguments import aligned, array, check_flag, check_vector
from fourfold.metrics.notices import warn, warn_misleading, warn_undefined
from fourfold.metrics.scored import Scored, positive_rows, rank, ranked_as_they_stand, read_scored
from fourfold.metrics.targets import classes_of, labels_in
from fourfold.summaries.counts import Counts
from fourfold.summaries.sweep import every_step


class Points(NamedTuple):
    """Outcomes along a curve. It reads like `Counts`, but computes only the cells that are used."""

    tp: Array
    fp: Array
    positives: float
    negatives: float

    @property
    def fn(self) -> Array:
        """Positives below the threshold."""
        return self.positives - self.tp

    @property
    def flagged(self) -> Array:
        """Cases at or above the threshold."""
        return self.tp + self.fp


def _sweep(
    y_true: Any, y_score: Any, pos_label: Any, sample_weight: Any
) -> tuple[Array, Counts, Scored | None, list[Any]]:
    if pos_label is None and (ranking := ranked_as_they_stand(y_true, y_score, sample_weight)):
        return *every_step(ranking), None, [0, 1]
    scored = read_scored(y_true, y_score, sample_weight)
    coded = labels_in(scored.truth)
    classes = classes_of(coded)
    rows = scored.binary(positive_rows(coded, classes, pos_label))
    thresholds, outcomes = every_step(rank(rows.truth, rows.score, rows.weight))
    return thresholds, outcomes, scored, classes


def _thinned(thresholds: Array, outcomes: Counts, keep: int) -> tuple[Array, Array, Array]:
    """Give TP, FP and the thresholds, starting from one that flags nothing."""
    out = np.empty((3, thresholds.size + 1))
    size = thin(outcomes.tp, outcomes.fp, thresholds, keep, out)
    return out[0, :size], out[1, :size], out[2, :size]


def as_scores(thresholds: Array, scored: Scored | None, y_score: Any) -> Array:
    """Give thresholds the type of the scores that they came from."""
    dtype = getattr(y_score, "dtype", None)
    if scored and (not isinstance(dtype, np.dtype) or dtype.kind == "O"):
        read = scored.source
        dtype = read.values.dtype if read.categories is None else scored.score.dtype
        dtype = np.dtype(np.int64) if dtype.kind == "u" else dtype
    return np.ascontiguousarray(thresholds, dtype)


def _options_by_position(function: Callable[..., Any]) -> Any:
    """Accept options by position with a warning, as scikit-learn 1.9 still does."""

    @wraps(function)
    def lenient(*args: Any, **options: Any) -> Any:
        if 2 < len(args) <= 4:
            warn("Pass pos_label and sample_weight by name, not by position.", FutureWarning)
            named = dict(zip(("pos_label", "sample_weight"), args[2:], strict=False))
            return function(*args[:2], **named, **options)
        return function(*args, **options)

    return lenient


@_options_by_position
def confusion_matrix_at_thresholds(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None
) -> tuple[Array, Array, Array, Array, Array]:
    """Give TN, FP, FN, TP and the threshold at each distinct score, from the highest down.

    The arguments are as for `roc_curve`.

    Examples
    --------
    >>> confusion_matrix_at_thresholds([0, 1, 1], [0.2, 0.2, 0.9])[3:]
    (array([1., 2.]), array([0.9, 0.2]))
    """
    thresholds, (tp, fp, fn, tn), scored, _ = _sweep(y_true, y_score, pos_label, sample_weight)
    return tn, fp, fn, tp, as_scores(thresholds, scored, y_score)


def roc_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """Give the false and true positive rates, and thresholds that fall from infinity.

    Parameters
    ----------
    y_true : array-like
        A class for each row.
    y_score : array-like
        Scores of the positive class. A row is flagged at or above the threshold.
    pos_label : label, optional
        The positive class; needed unless the classes are 0 and 1, or -1 and 1.
    sample_weight : array-like, optional
        A weight of 0 or more for each row.
    drop_intermediate : bool
        Leave out points that do not change how the curve looks.

    Examples
    --------
    >>> roc_curve([0, 1, 1], [0.2, 0.2, 0.9])
    (array([0., 0., 1.]), array([0. , 0.5, 1. ]), array([inf, 0.9, 0.2]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    every, outcomes, _, _ = _sweep(y_true, y_score, pos_label, sample_weight)
    tp, fp, thresholds = _thinned(every, outcomes, CORNERS if drop_intermediate else ALL_POINTS)
    if not fp[-1]:
        warn_undefined(f"The false positive rate is undefined: {counts.NO_NEGATIVES}.")
    if not tp[-1]:
        warn_undefined(f"The true positive rate is undefined: {counts.NO_POSITIVES}.")
    points = Points(tp, fp, tp.item(-1), fp.item(-1))
    return counts.fpr(points), counts.recall(points), thresholds.copy()


def precision_recall_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Give precision and recall at rising thresholds, then a last point of 1 and 0.

    The arguments are as for `roc_curve`.

    Examples
    --------
    >>> precision_recall_curve([0, 0, 1, 1], [0.2, 0.2, 0.2, 0.9])
    (array([0.5, 1. , 1. ]), array([1. , 0.5, 0. ]), array([0.2, 0.9]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    every, outcomes, scored, _ = _sweep(y_true, y_score, pos_label, sample_weight)
    tp, fp, thresholds = _thinned(every, outcomes, RISES if drop_intermediate else ALL_POINTS)
    points = Points(tp[::-1], fp[::-1], tp.item(-1), fp.item(-1))
    recall = counts.recall(points)
    if not points.positives:
        warn(f"Recall is undefined: {counts.NO_POSITIVES}. It is taken to be 1.")
        recall[:-1], recall[-1] = 1, 0
    # The last point flags nothing; by convention its precision is that of one right row.
    tp[0] = 1
    return counts.precision(points), recall, as_scores(thresholds[:0:-1], scored, y_score)


def det_curve(
    y_true: Any,
    y_score: Any,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Give the false positive and false negative rates, and the rising thresholds.

    The curve runs from the last point with no miss to the first with no false alarm. The arguments
    are as for `roc_curve`.

    Examples
    --------
    >>> det_curve([0, 1, 1], [0.2, 0.2, 0.9])
    (array([1., 0.]), array([0. , 0.5]), array([0.2, 0.9]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    every, outcomes, _, classes = _sweep(y_true, y_score, pos_label, sample_weight)
    if len(classes) != 2:
        raise InputError(f"y_true has the classes {listed(classes)}. This curve takes exactly two.")
    tp, fp, thresholds = _thinned(every, outcomes, RISES if drop_intermediate else ALL_POINTS)
    positives, negatives = tp.item(-1), fp.item(-1)
    if not (positives and negatives):
        warn_misleading("One of the two classes has no weight, so its error rate is undefined.")
    # Here the point that flags nothing counts as the first, so the next one may be dropped too.
    if drop_intermediate and tp.size > 2 and not tp[2]:
        tp, fp, thresholds = (np.delete(part, 1) for part in (tp, fp, thresholds))
    span = slice(fp.searchsorted(0.0, "right") - 1, tp.searchsorted(positives) + 1)
    points = Points(tp[span][::-1], fp[span][::-1], positives, negatives)
    return counts.fpr(points), counts.fnr(points), thresholds[span][::-1].copy()


def auc(x: Any, y: Any) -> float:
    """Give the area under straight lines between points whose `x` only rises or only falls.

    For a precision-recall curve, straight lines overstate the area: use `average_precision_score`.

    Examples
    --------
    >>> auc([0, 0, 1], [0, 0.5, 1])
    0.75
    """
    first, second = array(x, "x"), array(y, "y")
    aligned(first, second, None)
    check_vector(first)
    check_vector(second)
    across, up = np.asarray(numbers(first), np.float64), np.asarray(numbers(second), np.float64)
    if across.size < 2:
        raise InputError(f"x has {counted(across.size, 'point')}. An area takes at least two.")
    parts = spans(across.size)
    if len(parts) == 1:
        area, rises, falls = trapezoids(across, up)
    else:
        overlapping = [slice(part.start, part.stop + 1) for part in parts]
        found = in_parallel(lambda part: trapezoids(across[part], up[part]), overlapping)
        area, rises, falls = np.sum(found, axis=0)
    if rises and falls:
        raise InputError("x both rises and falls. Sort the points by x.")
    return float(-area if falls else area)
