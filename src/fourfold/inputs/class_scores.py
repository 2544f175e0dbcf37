"""A row that gives every class −inf has no highest class and no softmax, so it is missing."""

from dataclasses import dataclass, fields
from typing import Any, NoReturn, Self

from fourfold.inputs.columns import Column
from fourfold.inputs.containers import Array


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
