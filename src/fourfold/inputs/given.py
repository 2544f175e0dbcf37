"""The columns of one call, and what kind of thing they predict."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from fourfold.errors import InputError, Note, option
from fourfold.inputs.columns import Column, drop_remedy, missing_rows, numbers, reads_as_number
from fourfold.inputs.containers import Array
from fourfold.inputs.labels import encode, is_whole
from fourfold.inputs.settings import FOR_CLASSES, Settings

_HEAD = 256


@dataclass(slots=True)
class Given:
    """The truth, each model's predictions or scores, and the columns that qualify the rows."""

    truth: Column
    predictions: list[Column] = field(default_factory=list)
    scores: list[Column] = field(default_factory=list)
    sample_weight: Column | None = None
    frequency: Column | None = None
    cluster: Column | None = None
    by: list[Column] = field(default_factory=list)
    cost_fp: Column | None = None
    cost_fn: Column | None = None
    features: list[Column] = field(default_factory=list)
    """The columns in which to look for errors. They may have missing values."""

    def columns(self) -> list[Column]:
        """List every column that must be complete."""
        single = (self.sample_weight, self.frequency, self.cluster, self.cost_fp, self.cost_fn)
        return [self.truth, *self.predictions, *self.scores, *filter(None, single), *self.by]

    def take(self, rows: Array) -> "Given":
        """Keep these rows, none of which has a missing value."""

        def taken(part: Any) -> Any:
            return [one.take(rows) for one in part] if isinstance(part, list) else part.take(rows)

        parts = {item.name: getattr(self, item.name) for item in fields(self)}
        return Given(**{name: taken(part) for name, part in parts.items() if part})


def complete_rows(columns: list[Column], missing: str) -> Array | None:
    """Give the rows with no missing value, or None if that is all of them."""
    gaps = [(source, gap) for source in columns if (gap := missing_rows(source)) is not None]
    if not gaps:
        return None
    if missing == "error":
        source, gap = gaps[0]
        source.refuse(gap, "missing value", drop_remedy())
    kept = np.flatnonzero(~np.any([gap for _, gap in gaps], axis=0))
    if not kept.size:
        raise InputError(f"Every row has a missing value, first in {gaps[0][0].name}. Fill them.")
    return kept


def read_family(
    given: Given, settings: Settings, asked: str | None, guess_scores: bool
) -> tuple[str, Given, tuple[Note, ...]]:
    """Tell whether classes, multilabel sets or quantities ("regression") are predicted.

    `asked` is "classes" or "regression" if the metrics named say so. With `guess_scores`,
    fractional predictions of classes are moved to the scores instead of refused.
    """
    truth, task = given.truth, settings.task
    if task == "regression" or (task is None and asked == "regression"):
        if names := _for_classes(given, settings):
            raise InputError(
                f"{option(names[0])} is for classes, but the task is regression. Pass only "
                f"{option('y_true')} and {option('y_pred')}."
            )
        return "regression", given, ()
    told = is_told(given, settings, asked)
    matrix = truth.values.ndim == 2
    if _fractional(truth):
        if not told:
            return "regression", given, ()
        if task != "multiclass" and settings.labels is None and settings.pos_label is None:
            remedy = "Classes are whole numbers, text or booleans. Are the arguments swapped?"
            values = numbers(truth)
            truth.refuse(np.floor(values) < values, "fractional value", remedy)
        return "classes", given, ()
    if matrix and not told and not all(map(_within_unit, [truth, *given.predictions])):
        return "regression", given, ()
    family = "multilabel" if task == "multilabel" or (matrix and not task) else "classes"
    fractional = [source for source in given.predictions if _fractional(source)]
    if not fractional:
        return family, given, ()
    columns_of_scores = not matrix and fractional[0].values.ndim == 2
    if not (told or matrix or columns_of_scores or two_valued(truth)):
        if is_text(truth) and not mostly_numbers(truth):
            raise _scores_as_predictions(fractional[0])
        return "regression", given, ()
    if not guess_scores or given.scores:
        raise _scores_as_predictions(fractional[0])
    message = f"{fractional[0].name} holds fractions, so it is taken as scores."
    moved = replace(given, predictions=[], scores=given.predictions)
    return family, moved, (Note("predictions_as_scores", message),)


def is_told(given: Given, settings: Settings, asked: str | None) -> bool:
    """Tell whether the call says what is predicted, so that the values need not."""
    return bool(settings.task or asked or _for_classes(given, settings))


def _for_classes(given: Given, settings: Settings) -> list[str]:
    columns = {"y_score": given.scores, "cost_fp": given.cost_fp, "cost_fn": given.cost_fn}
    return settings.given(FOR_CLASSES) + [name for name, passed in columns.items() if passed]


def _scores_as_predictions(source: Column) -> InputError:
    return InputError(
        f"{source.name} holds fractions, but the truth holds classes. Pass scores or probabilities "
        f"as {option('y_score')}; for quantities, pass {option('task', 'regression')}."
    )


def _fractional(source: Column) -> bool:
    if source.categories is None:
        return not is_whole(source.values)
    return any(
        not isinstance(item, int) and hasattr(item, "__float__") and float(item) % 1 > 0
        for item in source.categories
    )


def is_text(source: Column) -> bool:
    """Tell whether a column holds any text."""
    return source.values.dtype.kind in "US" or any(
        isinstance(item, str) for item in source.categories or ()
    )


def mostly_numbers(source: Column) -> bool:
    """Tell whether a column of text looks like numbers with a few slips."""
    some = (source.categories or source.values[:_HEAD].tolist())[:_HEAD]
    return 2 * sum(map(reads_as_number, some)) > len(some)


def _within_unit(source: Column) -> bool:
    plain = source.values.dtype.kind in "biuf" and source.categories is None
    values = source.values if plain and source.missing is None else numbers(source)
    return values.dtype.kind == "b" or not ((values < 0) | (values > 1)).any()


def two_valued(source: Column) -> bool:
    """Tell whether a vector holds exactly two values, missing ones aside."""
    if source.values.dtype.kind == "b":
        return True
    gap = missing_rows(source)
    filled = source if gap is None else source.take(np.flatnonzero(~gap))
    if not len(filled.values) or np.unique(filled.values[:_HEAD]).size > 2:
        return False
    return len(encode(filled).labels) == 2
