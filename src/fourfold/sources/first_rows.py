"""Settle from a table's first rows what the names of its columns leave open."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.errors import InputError, option, quoted
from fourfold.inputs.columns import Column, check_aligned, numbers
from fourfold.inputs.confidence import confidence_ranges, confidence_scale, ranges_by_label
from fourfold.inputs.given import complete_rows
from fourfold.inputs.labels import Coded, encode, is_whole
from fourfold.inputs.positive_class import usual_pair
from fourfold.inputs.reduced import rounding_slack
from fourfold.sources.arguments import Arguments, Names, expand
from fourfold.sources.frames import FileFrame, Frame, columns_of
from fourfold.sources.opening import open_frame
from fourfold.sources.usual_names import (
    may_be_predicted,
    model_columns,
    prediction_names,
)

_ROWS = 1 << 14
# In a sorted table, the first rows are all of one class.
_SORTED_ROWS = 1 << 21
_MOST_COLUMNS = 100


def confirmed(arguments: Arguments, frame: Frame | None) -> Arguments:
    """Add the columns that only their values show to belong, and refuse a doubtful truth."""
    if frame is None or arguments.value:
        return arguments
    found = replace(arguments, y_true=expand(arguments.y_true, "y_true", frame))
    found.y_score = [expand(model, "y_score", frame) for model in found.y_score]
    free = _unnamed(found, frame)
    if found.y_true is None:
        found.y_true = found.truth_among(free, frame)
        free = [name for name in free if name not in (found.y_true or ())]
    if not (found.y_pred or found.y_score):
        prediction, score = recognised(frame, free, found.y_true)
        found.y_pred = [] if prediction is None else [Names([prediction])]
        found.y_score, found.guessed = [] if score is None else [Names(score)], True
    scores = found.y_score[0] if len(found.y_score) == 1 and not found.y_pred else None
    if not isinstance(scores, Names):
        return found
    if (prediction := predictions_of_confidence(frame, scores, free)) is not None:
        found.y_pred = [Names([prediction])]
    elif arguments.y_true is None and found.y_true and not prediction_names(free):
        others = [name for name in free if name not in scores]
        refuse_predicted_truth(frame, found.y_true[0], scores, others)
    return found


def _unnamed(arguments: Arguments, frame: Frame) -> list[Any]:
    named = (expand(value, keyword, frame) for keyword, value in arguments.by_keyword())
    used = {name for names in named if isinstance(names, Names) for name in names}
    return [name for name in frame.names if name not in used]


def recognised(
    frame: Frame, free: Sequence[Any], truth: Any, gold: Frame | None = None
) -> tuple[Any, list[Any] | None]:
    """Give the prediction's column and the scores', by usual names or by those of the classes.

    `gold` is the table that holds the `truth`, if that is another.
    """
    try:
        prediction, score = model_columns(free, frame.name, labels_too=gold is not None)
    except InputError:
        if prediction_names(free) or not (by_class := _class_columns(frame, free, truth, gold)):
            raise
        return None, by_class
    if score is None:
        return prediction, _class_columns(frame, [x for x in free if x != prediction], truth, gold)
    return prediction, score if isinstance(score, list) else [score]


def _class_columns(
    frame: Frame, free: Sequence[Any], truth: Any, gold: Frame | None
) -> list[Any] | None:
    """Find columns that are called as the true classes are, and hold their probabilities."""
    if len(free) < 2 or not isinstance(truth, Names) or len(truth) > 1:
        return None
    with suppress(InputError):
        (labels,) = _first(gold or frame, truth, _ROWS)
        if not is_whole(labels.values):
            return None
        classes = {str(label).casefold() for label in encode(labels).labels.values()}
        if not (names := [name for name in free if str(name).casefold() in classes]):
            return None
        shares = np.column_stack([numbers(source) for source in _first(frame, names, _ROWS)])
        # Only zeros and ones would be the truth over again, as indicators.
        if shares.min() < 0 or is_whole(shares):
            return None
        total = shares.sum(axis=1)
        # The columns of classes that these rows lack are those that make up the sum.
        unseen = [name for name in free if name not in names and len(names) == len(classes)]
        others = iter(unseen[:_MOST_COLUMNS])
        while abs(total - 1).max() > rounding_slack(len(names)):
            if (other := next(others, None)) is None:
                return None
            with suppress(InputError):
                share = numbers(_first(frame, [other], _ROWS)[0])
                most = 1 + rounding_slack(len(names) + 1)
                if (
                    share.shape == total.shape
                    and share.min() >= 0
                    and (total + share).max() <= most
                ):
                    total, names = total + share, [*names, other]
        return [name for name in free if name in names] if len(names) > 1 else None
    return None


def predictions_of_confidence(frame: Frame, scores: Sequence[Any], free: Sequence[Any]) -> Any:
    """Find the predicted classes in which a score is the confidence; it is no use without them."""
    for name in prediction_names(free, labels_too=True) if len(scores) == 1 else ():
        with suppress(InputError):
            labels, score = head(frame, [name, *scores])
            fit = name not in scores and score.values.ndim == 1 and is_whole(labels.values)
            if fit and _is_confidence(encode(labels), score):
                return name
    return None


def _is_confidence(predicted: Coded, score: Column) -> bool:
    _, positive = usual_pair(list(predicted.labels.values())) or (None, None)
    return bool(confidence_scale(confidence_ranges(predicted, numbers(score)), positive))


def refuse_predicted_truth(
    frame: Frame, truth: Any, scores: Sequence[Any], others: Sequence[Any]
) -> None:
    """Refuse a truth that the scores decide, if one of the `others` holds the same classes."""
    if not (others and may_be_predicted(truth)):
        return
    try:
        labels, *columns = head(frame, [truth, *scores])
        if not (is_whole(labels.values) and _decide(columns, encode(labels))):
            return
    except InputError:
        return
    for other in others:
        if _is_rival(frame, truth, other):
            raise InputError(
                f"Which column of {frame.name} is the truth? {quoted(truth)} follows from the "
                f"scores, as a prediction does, and {quoted(other)} holds the same classes. Name "
                f"it with {option('y_true')}, and any prediction with {option('y_pred')}."
            )


def _decide(scores: list[Column], labels: Coded) -> bool:
    """Tell whether the labels are a cut of the scores, their highest, or what they are sure of."""
    values = np.column_stack([numbers(source) for source in scores])
    classes = len(labels.labels)
    if classes == 2:
        low, high = sorted(ranges_by_label(labels, values[:, -1]).values())
        is_cut = low[1] <= high[0] and low != high
        return is_cut or (values.shape[1] == 1 and _is_confidence(labels, scores[0]))
    highest = values.argmax(axis=1).tolist()
    return 1 < classes == len(set(highest)) == len(set(zip(highest, labels.codes, strict=True)))


def _is_rival(frame: Frame, truth: Any, other: Any) -> bool:
    """Tell whether a column has the truth's classes, but not on the same rows."""
    with suppress(InputError):
        ours, theirs = (
            np.array([str(coded.labels.get(x)) for x in range(max(coded.labels) + 1)])[coded.codes]
            for coded in map(encode, head(frame, [truth, other]))
        )
        return np.array_equal(np.unique(ours), np.unique(theirs)) and bool((ours != theirs).any())
    return False


def head(frame: Frame, names: Sequence[Any]) -> list[Column]:
    """Read the first rows, and many more if those leave a column with one value."""
    columns = _first(frame, names, _ROWS)
    is_cut_short = len(columns[0].values) > _ROWS // 2
    if is_cut_short and any((x.values == x.values[0]).all() for x in columns):
        return _first(frame, names, _SORTED_ROWS)
    return columns


def _first(frame: Frame, names: Sequence[Any], rows: int) -> list[Column]:
    """Read the complete rows among the first. Callers leave its errors to the full reading."""
    if frame.spread and frame.paths:
        return _first(open_frame(frame.paths[0]), names, rows)
    if isinstance(frame, FileFrame):
        read = columns_of(frame.source.head(names, rows), names)
        columns = [read[name] for name in names]
    else:
        read = frame.head(names, rows).read(names)
        columns = [read[x].take(np.arange(min(len(read[x].values), rows))) for x in names]
    check_aligned(columns)
    kept = complete_rows(columns, "drop")
    return columns if kept is None else [source.take(kept) for source in columns]
