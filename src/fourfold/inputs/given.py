"""The columns of one call, and what kind of thing they predict."""

import re
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from fourfold.errors import InputError, option
from fourfold.inputs.columns import Column, drop_remedy, missing_rows, numbers, reads_as_number
from fourfold.inputs.containers import Array
from fourfold.inputs.labels import encode, is_whole
from fourfold.inputs.settings import FOR_CLASSES, Settings
from fourfold.inputs.tags import Tags

_HEAD = 256
FRACTION = re.compile(r"\s*[-+]?\d*[.,]\d+([eE][-+]?\d+)?\s*")
SINGLE = ("sample_weight", "frequency", "cluster", "cost_fp", "cost_fn")
"""The arguments that are one column each and qualify the rows."""


@dataclass(slots=True)
class Columns:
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
    values: list[Column] = field(default_factory=list)
    """Each model's, where rows are already scored. The first then stands in for the `truth`."""
    model: Column | None = None
    id: Column | None = None
    image: Column | None = None
    """The mask or sequence that each row came from, if a metric scores each apart."""
    baseline: Column | None = None
    """The trivial model's output, of the same kind as the model's."""

    def columns(self) -> list[Column]:
        """List every column that must be complete."""
        single = (self.sample_weight, self.frequency, self.cluster, self.cost_fp, self.cost_fn)
        sides = self.values or [self.truth, *self.predictions, *self.scores]
        return [*sides, *filter(None, (self.baseline, *single, self.model, self.id)), *self.by]

    def as_models(self) -> "Columns":
        """Make the `baseline`, if there is one, a second model."""
        if not (baseline := self.baseline):
            return self
        if self.predictions and self.scores:
            raise InputError(
                f"{option('baseline')} must be of the model's kind, but the model has both "
                f"{self.predictions[0].name} and {self.scores[0].name}. Pass only the one that is "
                f"like {baseline.name}, as {option('y_pred')} or {option('y_score')}."
            )
        outputs = (self.predictions, self.scores, self.values)
        predictions, scores, values = (own and [*own, baseline] for own in outputs)
        return replace(self, predictions=predictions, scores=scores, values=values, baseline=None)

    def complete(self, rows: Array) -> "Columns":
        """Keep the `complete_rows`, of which there must be some."""
        if not rows.size:
            first = next(x.name for x in self.columns() if missing_rows(x) is not None)
            raise InputError(f"Every row has a missing value, first in {first}. Fill them.")
        return self.take(rows)

    def take(self, rows: Array) -> "Columns":
        """Keep these row numbers."""

        def taken(part: Any) -> Any:
            return [one.take(rows) for one in part] if isinstance(part, list) else part.take(rows)

        parts = {item.name: getattr(self, item.name) for item in fields(self)}
        return Columns(**{name: taken(part) for name, part in parts.items() if part})


def complete_rows(columns: list[Column], missing: str) -> Array | None:
    """Give the rows with no missing value, or None if that is all of them."""
    gaps = [(source, gap) for source in columns if (gap := missing_rows(source)) is not None]
    if not gaps:
        return None
    if missing == "error":
        source, gap = gaps[0]
        source.refuse(gap, "missing value", drop_remedy())
    return np.flatnonzero(~np.any([gap for _, gap in gaps], axis=0))


class ScoresAsPredictions(InputError):
    """Fractions were passed as the predictions of classes."""

    @classmethod
    def in_(cls, name: str | None) -> "ScoresAsPredictions":
        """Word the refusal."""
        return cls(
            f"{name} holds fractions, but the truth holds classes. Pass scores or probabilities "
            f"as {option('y_score')}; for quantities, pass {option('task', 'regression')}."
        )


def read_family(given: Columns, settings: Settings) -> str:
    """Tell whether "classes", "multilabel" sets or quantities ("regression") are predicted."""
    family, fractional = family_and_fractions(given, settings)
    if fractional:
        raise ScoresAsPredictions.in_(fractional.name)
    return family


def family_so_far(given: Columns, settings: Settings) -> tuple[str, tuple[Any, ...] | None]:
    """Give the family of a part of the rows, and the profile's `few_truths`.

    Fractions beside two different whole numbers are quantities if a third one follows.
    """
    truth = given.truth
    if (
        given.values
        or is_told(given, settings)
        or truth.values.dtype.kind not in "iuf"
        or is_text(truth)
    ):
        return read_family(given, settings), None
    family, fractional = family_and_fractions(given, settings)
    if fractional and fractional.values.shape != truth.values.shape:
        raise ScoresAsPredictions.in_(fractional.name)
    if truth.values.ndim == 2:
        few: Any = (0, 1) if family == "multilabel" else None
    else:
        few = None if _fractional(truth) else _two_values(truth)
    return "regression" if fractional else family, few


def family_and_fractions(given: Columns, settings: Settings) -> tuple[str, Column | None]:
    """Give the family, and the first predictions that hold fractions though it is of classes."""
    truth, task = given.truth, settings.task
    if given.values and task not in (None, "values"):
        raise InputError(f"{option('value')} has no truth to make a {task} task. Leave it out.")
    if given.values:
        return "values", None
    if task == "values":
        raise InputError(f"{option('task', task)} needs the rows' scores. Pass {option('value')}.")
    if (task or settings.family) == "regression":
        if names := _for_classes(given, settings):
            raise InputError(
                f"{option(names[0])} is for classes, but the task is regression. Pass only "
                f"{option('y_true')} and {option('y_pred')}."
            )
        return "regression", None
    told, matrix = is_told(given, settings), truth.values.ndim == 2
    if _fractional(truth):
        if not told:
            return "regression", None
        if task != "multiclass" and settings.labels is None and settings.pos_label is None:
            remedy = "Classes are whole numbers, text or booleans. Are the arguments swapped?"
            values = numbers(truth)
            truth.refuse(np.floor(values) < values, "fractional value", remedy)
        return "classes", None
    if matrix and not told and not all(map(_within_unit, [truth, *given.predictions])):
        return "regression", None
    family = "multilabel" if task == "multilabel" or (matrix and not task) else "classes"
    fractional = next(filter(_fractional, given.predictions), None)
    if not (fractional or is_text(truth)):
        fractional = next(filter(spells_fractions, given.predictions), None)
    if fractional and not (told or matrix or fractional.values.ndim == 2 or two_valued(truth)):
        if is_text(truth) and not mostly_numbers(truth):
            raise ScoresAsPredictions.in_(fractional.name)
        return "regression", None
    return family, fractional


def is_told(given: Columns, settings: Settings) -> bool:
    """Tell whether the call says what is predicted, so that the values need not."""
    return bool(settings.task or settings.family or _for_classes(given, settings))


def _for_classes(given: Columns, settings: Settings) -> list[str]:
    columns = {"y_score": given.scores, "cost_fp": given.cost_fp, "cost_fn": given.cost_fn}
    return settings.given(FOR_CLASSES) + [name for name, passed in columns.items() if passed]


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
        isinstance(item, str | Tags) for item in source.categories or ()
    )


def mostly_numbers(source: Column) -> bool:
    """Tell whether a column of text looks like numbers with a few slips."""
    some = (source.categories or source.values[:_HEAD].tolist())[:_HEAD]
    return 2 * sum(map(reads_as_number, some)) > len(some)


def spells_fractions(source: Column) -> bool:
    """Tell whether a column is text that would be fractions, but for a few slips."""
    some = [item for item in (source.categories or ())[:_HEAD] if isinstance(item, str)]
    return any(map(FRACTION.fullmatch, some)) and mostly_numbers(source)


def _within_unit(source: Column) -> bool:
    plain = source.values.dtype.kind in "biuf" and source.categories is None
    values = source.values if plain and source.missing is None else numbers(source)
    return values.dtype.kind == "b" or not ((values < 0) | (values > 1)).any()


def two_valued(source: Column) -> bool:
    """Tell whether a vector holds exactly two values, missing ones aside."""
    return source.values.dtype.kind == "b" or len(_two_values(source) or ()) == 2


def _two_values(source: Column) -> tuple[Any, ...] | None:
    """Give the distinct values of a vector, missing ones aside, if there are at most two."""
    gap = missing_rows(source)
    filled = source if gap is None else source.take(np.flatnonzero(~gap))
    if not len(filled.values) or np.unique(filled.values[:_HEAD]).size > 2:
        return None
    labels = tuple(encode(filled).labels.values())
    return labels if len(labels) <= 2 else None
