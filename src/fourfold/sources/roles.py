"""Whether a column that the user did not place for certain holds scores or predictions."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, Note, option
from fourfold.inputs.columns import Column, check_aligned, column, missing_rows
from fourfold.inputs.confidence import is_per_cent
from fourfold.inputs.given import (
    Columns,
    family_and_fractions,
    is_text,
    spells_fractions,
    two_valued,
)
from fourfold.inputs.ignoring import without_ignored
from fourfold.inputs.labels import is_whole
from fourfold.inputs.settings import Settings
from fourfold.inputs.tags import has_tags
from fourfold.sources.arguments import Arguments

_HEAD = 256


class Roles(NamedTuple):
    """What became of the columns that the user did not place for certain."""

    scores_unused: bool = False
    predictions_are_scores: bool = False
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, given: Columns, settings: Settings, guessed: bool) -> "Roles":
        """Place the predictions, and any scores beside them if those were `guessed` by name."""
        if any(source.values.ndim > 2 for source in (given.truth, *given.predictions)):
            return cls._of_tensors(given, settings)
        if settings.ignore_label is not None and given.truth.values.ndim == 1:
            check_aligned(given.columns())
            scored = without_ignored(given, settings)[0]
            given = scored if scored.truth.values.size else given
        family, fractional = family_and_fractions(replace(given, scores=[]), settings)
        if not (guessed and given.scores):
            if not fractional:
                return cls()
            message = f"{fractional.name} holds fractions, so it is taken as scores."
            return cls(False, True, (Note("predictions_as_scores", message),))
        score = given.scores[0]
        if fractional:
            raise InputError(
                f"Both {fractional.name} and {score.name} could be the score. Choose with "
                f"{option('y_score')}."
            )
        if family != "regression" and _can_be_score(score, given.truth):
            return cls()
        message = f"{score.name} does not look like a class's score, so it is not used."
        note = Note("scores_unused", f"{message} {option('y_score')} insists on it.")
        return cls(True, False, (note,))

    @classmethod
    def _of_tensors(cls, given: Columns, settings: Settings) -> "Roles":
        """Place tensors by their entries. Fractions with an axis to spare can only be scores."""
        if given.scores:
            return cls()
        truth, *outputs = (
            replace(x, values=x.values.reshape(-1), missing=None)
            for x in (given.truth, *given.predictions)
        )
        if outputs[0].values.size > truth.values.size:
            settings = replace(settings, task="multiclass")
        truth = without_ignored(Columns(truth), settings)[0].truth
        settings = replace(settings, ignore_label=None)
        return cls.of(Columns(truth, outputs), settings, False) if truth.values.size else cls()

    def cast(self, given: Columns) -> Columns:
        """Give a batch's columns these roles."""
        if self.predictions_are_scores:
            return replace(given, predictions=[], scores=given.predictions)
        return replace(given, scores=[]) if self.scores_unused else given

    def columns(self, arguments: Arguments) -> dict[str, tuple[Any, ...]]:
        """Give the named columns under the keyword that they ended up serving."""
        used = {keyword: tuple(names) for keyword, names in arguments.names().items()}
        if self.scores_unused:
            used.pop("y_score", None)
        if self.predictions_are_scores and "y_pred" in used:
            used["y_score"] = used.pop("y_pred")
        return used


def _can_be_score(score: Column, truth: Column) -> bool:
    """Rule out words, and one raw score for many classes. Reading names a word among numbers."""
    if score.values.ndim == 2 or is_text(score) or score.categories is not None:
        return not is_text(score) or spells_fractions(score)
    low, high = score.ends
    confidence = (low >= 0 and high <= 1) or is_per_cent((low, high), classes=3)
    return confidence or two_valued(truth) or low != low


@dataclass(frozen=True, slots=True)
class RowSample:
    """Rows that read as the same kind of task as all the rows seen so far.

    They have up to three different truths, a fraction from each column that has one, and the
    extremes of scores and matrices. The columns are the truth, the predictions and any scores.
    """

    names: tuple[str, ...]
    columns: tuple[tuple[Any, ...], ...]

    @classmethod
    def of(cls, given: Columns) -> "RowSample":
        """Pick them from a batch that has predictions."""
        sources = [given.truth, *given.predictions, *given.scores]
        unusual = (row for at, x in enumerate(sources) for row in _unusual(x, score=at > 1))
        rows = sorted({*_different(given.truth), *unusual})
        return cls(tuple(x.name for x in sources), tuple(_cells(x, rows) for x in sources))

    def merge(self, other: "RowSample") -> "RowSample":
        """Give the rows that tell as much as both."""
        pairs = zip(self.columns, other.columns, strict=True)
        return RowSample.of(RowSample(self.names, tuple(a + b for a, b in pairs)).given())

    def given(self) -> Columns:
        """Give the rows as the columns of a call."""
        truth, prediction, *scores = map(column, self.columns, self.names)
        return Columns(truth, [prediction], scores)

    def roles(self, settings: Settings, guessed: bool) -> Roles:
        """Place the columns as far as these rows can. Later rows may still end a conflict."""
        try:
            return Roles.of(self.given(), settings, guessed)
        except InputError:
            return Roles()


def _different(source: Column) -> list[int]:
    if len(source.values) > _HEAD and len(rows := _different(source.take(np.arange(_HEAD)))) == 3:
        return rows
    values, gaps = source.values, missing_rows(source)
    left = np.ones(len(values), np.bool_) if gaps is None else ~gaps
    rows = []
    while values.ndim == 1 and len(rows) < 3 and left.any():
        rows.append(int(left.argmax()))
        left &= values != values[rows[-1]]
    return rows or [0]


def _unusual(source: Column, score: bool) -> list[int]:
    values = source.values
    if source.categories is not None:
        amounts = [float(x) if hasattr(x, "__float__") else 0.0 for x in source.categories]
        values = np.array(amounts or [0.0])[values] if any(amounts) else values[:0]
    if values.dtype.kind not in "iuf" or not values.size:
        return []
    places = [values.argmin(), values.argmax()] if score or values.ndim > 1 else []
    if not is_whole(values):
        some = values if is_whole(values[:_HEAD]) else values[:_HEAD]
        places.append((np.floor(some) < some).argmax())
    return [int(place) // (values.size // len(values)) for place in places]


def _cells(source: Column, rows: list[int]) -> tuple[Any, ...]:
    values = source.values[rows]
    if source.categories is not None:
        labels = map(str, source.categories) if has_tags(source) else source.categories
        values = np.array([*labels, None], object)[values]
    elif values.dtype.kind in "mMS":
        values = values.astype(str)
    if source.missing is not None and values.dtype.kind != "f":
        values = values.astype(object)
        values[source.missing[rows]] = None
    return tuple(values.tolist())
