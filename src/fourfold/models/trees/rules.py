"""What a split asks of a row, in the user's own names and values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fourfold.errors import counted, listed, quoted
from fourfold.models.wording import name_text, six_digits
from fourfold.strict import strict

_MOST_SHOWN, _LONGEST_NAME = 12, 200


@dataclass(slots=True)
class Condition:
    """What one feature must be: in a range, or among some categories.

    With neither, any value will do; with no categories at all, the value must be missing.
    """

    feature: Any
    """The column's name, or its position if columns have no names."""
    label: str
    above: Any = None
    at_most: Any = None
    categories: tuple[Any, ...] | None = None
    missing: bool = False
    """Whether rows that lack the value were seen, and belong here."""

    def narrowed(self, later: "Condition") -> "Condition":
        """This condition together with one that a later split puts on the same feature."""
        if later.categories is not None:
            return later
        above = self.above if later.above is None else later.above
        at_most = self.at_most if later.at_most is None else later.at_most
        return Condition(self.feature, self.label, above, at_most, None, later.missing)

    def to_dict(self) -> dict[str, Any]:
        """The condition as plain data."""
        return {
            "feature": strict(self.feature),
            "above": strict(self.above),
            "at_most": strict(self.at_most),
            "categories": None if self.categories is None else list(map(strict, self.categories)),
            "missing": self.missing,
            "text": str(self),
        }

    def __str__(self) -> str:
        name, low, high = name_text(self.label), _shown(self.above), _shown(self.at_most)
        if self.categories is None:
            ends = f"{low} < {name} <= {high}" if low else f"{name} <= {high}"
            text = ends if high else f"{name} > {low}" if low else f"{name} is not missing"
        elif not self.categories:
            return f"{name} is missing"
        elif len(self.categories) == 1:
            text = f"{name} is {quoted(self.categories[0], _LONGEST_NAME)}"
        else:
            text = f"{name} in {{{listed(self.categories, _MOST_SHOWN, _LONGEST_NAME)}}}"
        return f"({text} or missing)" if self.missing else text


def _shown(bound: Any) -> str:
    if isinstance(bound, np.datetime64):
        return str(np.datetime_as_string(bound, unit="auto"))
    return "" if bound is None else str(bound).removesuffix(".0")


@dataclass(slots=True)
class Leaf:
    """The rows that meet some conditions."""

    conditions: tuple[Condition, ...]
    """At most one for each feature."""
    value: float
    """The weighted mean of their targets, which is the prediction."""
    rows: int
    weight: float
    rss: float

    @property
    def rule(self) -> str:
        """The conditions in words."""
        return " and ".join(map(str, self.conditions)) or "all rows"

    def to_dict(self) -> dict[str, Any]:
        """The leaf as plain data."""
        return {
            "rule": self.rule,
            "conditions": [condition.to_dict() for condition in self.conditions],
            **{key: strict(getattr(self, key)) for key in ("value", "rows", "weight", "rss")},
        }

    def __str__(self) -> str:
        return f"{self.rule}: {six_digits(self.value)} ({counted(self.rows, 'row')})"
