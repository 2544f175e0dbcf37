"""A row that gives every class −inf has no highest class and no softmax, so it is missing."""

from dataclasses import dataclass, fields, replace
from typing import Any, NoReturn, Self

import numpy as np

from fourfold.inputs.columns import Column
from fourfold.inputs.containers import Array
from fourfold.inputs.given import Columns
from fourfold.inputs.settings import Settings


@dataclass(slots=True)
class ClassScores(Column):
    """A score for each class, or what is left of those, whose `missing` rows may hold no NaN."""

    @classmethod
    def like(cls, source: Column, missing: Array) -> Self:
        """Give a column with these rows missing."""
        own: Any = {x.name: getattr(source, x.name) for x in fields(Column) if x.init}
        return cls(**own | {"missing": missing})

    def refuse(self, bad: Array, what: str, remedy: str) -> NoReturn:
        """Raise the error, and say what counts as missing."""
        if what.startswith("missing"):
            remedy = f"Scores that are -inf for every class count as missing. {remedy}"
        Column.refuse(self, bad, what, remedy)


def with_unscored_missing(given: Columns, settings: Settings) -> Columns:
    """Mark such rows in whole matrices. For labels that are each scored apart, they are valid."""
    if not any(x.values.ndim == 2 for x in given.scores):
        return given
    one_class = given.truth.values.ndim == 1 and given.truth.tags is None
    if settings.task in ("binary", "multiclass") or (one_class and not settings.task):
        return replace(given, scores=list(map(_marked, given.scores)))
    return given


def _marked(source: Column) -> Column:
    values = source.values
    if values.ndim != 2 or values.dtype.kind != "f" or source.ends[0] > -np.inf:
        return source
    if not (unscored := values.max(axis=1) == -np.inf).any():
        return source
    known = source.missing
    return ClassScores.like(source, unscored if known is None else unscored | known)
