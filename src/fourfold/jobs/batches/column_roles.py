"""Which columns are scores, predicted classes or quantities, judged from a handful of rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, Note
from fourfold.inputs.columns import Column, column, missing_rows
from fourfold.inputs.given import Given
from fourfold.inputs.labels import is_whole
from fourfold.inputs.settings import Settings
from fourfold.jobs.arguments import Arguments
from fourfold.jobs.problem import family_asked
from fourfold.jobs.reading import read_roles

_HEAD = 256


class Roles(NamedTuple):
    """What became of the columns that the user did not place for certain."""

    scores_unused: bool = False
    predictions_are_scores: bool = False
    notes: tuple[Note, ...] = ()

    def cast(self, given: Given) -> Given:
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


def roles_are_open(arguments: Arguments, guess_scores: bool) -> bool:
    """Tell whether the values have a say in which columns are the scores."""
    return bool(arguments.y_pred) and (arguments.guessed if arguments.y_score else guess_scores)


@dataclass(frozen=True, slots=True)
class RowSample:
    """Rows that read as the same kind of task as all the rows seen so far.

    They have up to three different truths, a fraction from each column that has one, and the
    extremes of scores and matrices. The columns are the truth, the predictions and any scores.
    """

    names: tuple[str, ...]
    columns: tuple[tuple[Any, ...], ...]

    @classmethod
    def of(cls, given: Given) -> "RowSample":
        """Pick them from a batch that has predictions."""
        sources = [given.truth, *given.predictions, *given.scores]
        unusual = (row for at, x in enumerate(sources) for row in _unusual(x, score=at > 1))
        rows = sorted({*_different(given.truth), *unusual})
        return cls(tuple(x.name for x in sources), tuple(_cells(x, rows) for x in sources))

    def merge(self, other: "RowSample") -> "RowSample":
        """Give the rows that tell as much as both."""
        pairs = zip(self.columns, other.columns, strict=True)
        return RowSample.of(RowSample(self.names, tuple(a + b for a, b in pairs)).given())

    def given(self) -> Given:
        """Give the rows as the columns of a call."""
        truth, prediction, *scores = map(column, self.columns, self.names)
        return Given(truth, [prediction], scores)

    def roles(self, settings: Settings, guessed: bool, guess_scores: bool, last: bool) -> Roles:
        """Place the columns. A conflict is an error only at the `last`, when no row can end it."""
        given, asked = self.given(), family_asked(settings)
        try:
            _, placed, notes = read_roles(given, settings, asked, guessed, guess_scores)
        except InputError:
            if last:
                raise
            return Roles()
        return Roles(bool(given.scores and not placed.scores), not placed.predictions, notes)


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
        values = np.array([*source.categories, None], object)[values]
    elif values.dtype.kind in "mMS":
        values = values.astype(str)
    if source.missing is not None and values.dtype.kind != "f":
        values = values.astype(object)
        values[source.missing[rows]] = None
    return tuple(values.tolist())
