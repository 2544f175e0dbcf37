"""What a split asks of a row, in the user's own names and values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fourfold.errors import counted, listed, quoted
from fourfold.fitting.sample import unscaled_squares
from fourfold.fitting.search import Search
from fourfold.fitting.thresholds import thresholds
from fourfold.fitting.wording import name_text, plain, six_digits
from fourfold.inputs.containers import Array

_MOST_SHOWN = 12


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
            "feature": plain(self.feature),
            "above": plain(self.above),
            "at_most": plain(self.at_most),
            "categories": None if self.categories is None else list(map(plain, self.categories)),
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
            text = f"{name} is {quoted(self.categories[0])}"
        else:
            text = f"{name} in {{{listed(self.categories, _MOST_SHOWN)}}}"
        return f"({text} or missing)" if self.missing else text


def _shown(bound: Any) -> str:
    if isinstance(bound, np.datetime64):
        return str(np.datetime_as_string(bound, unit="auto"))
    return "" if bound is None else str(bound).removesuffix(".0")


@dataclass(slots=True)
class Rule:
    """How a node sends each row left or right."""

    index: int
    """The feature's position."""
    left: Condition
    right: Condition
    missing_left: bool
    """The better side for rows that lack the value; the heavier side if none was seen."""
    threshold: Any = None
    stored: Sequence[float] = (0.0, 0.0)
    """The threshold as a float and its rest."""
    sides: Array | None = None
    """Whether each category goes left. The last entry is for those that the data lacked."""


def rules_of(search: Search, split: list[int]) -> dict[int, Rule]:
    """The rule of each of these nodes, which have children."""
    rules = {at: _by_category(search, at) for at in split if at in search.groups}
    ordered = [at for at in split if at not in rules]
    nodes, schema = search.nodes.take(ordered), search.x.schema
    columns = np.array(search.numeric, np.intp)[nodes["line"]]
    shown, stored = thresholds(search.x, columns, nodes["below"], nodes["above"])
    for at, index, threshold, pair in zip(
        ordered, columns.tolist(), shown, stored.tolist(), strict=True
    ):
        names, seen = (schema.key(index), schema.label(index)), search.grown[at].missing_left
        if pair[0] == math.inf:
            left, right = Condition(*names), Condition(*names, categories=(), missing=True)
        else:
            left = Condition(*names, at_most=threshold, missing=seen == 1)
            right = Condition(*names, above=threshold, missing=seen == 0)
        missing_left = _heavier_left(search, at) if seen < 0 else seen == 1
        rules[at] = Rule(index, left, right, missing_left, threshold, pair)
    return rules


def _by_category(search: Search, at: int) -> Rule:
    index, *groups = search.groups[at]
    schema, unseen_left = search.x.schema, _heavier_left(search, at)
    known = schema.categories[index]
    sides = np.full(len(known) + 1, unseen_left)
    sides[groups[0]], sides[groups[1]] = True, False
    # In the search, the last code stood for missing values.
    missing_left, sides[-1] = bool(sides[-1]), unseen_left
    left, right = (
        Condition(
            schema.key(index),
            schema.label(index),
            categories=tuple(known[code] for code in codes if code < len(known)),
            missing=len(known) in codes,
        )
        for codes in groups
    )
    return Rule(index, left, right, missing_left, sides=sides)


def _heavier_left(search: Search, at: int) -> bool:
    child = search.grown[at].child
    return search.grown[child].weight >= search.grown[child + 1].weight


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
            **{key: plain(getattr(self, key)) for key in ("value", "rows", "weight", "rss")},
        }

    def __str__(self) -> str:
        return f"{self.rule}: {six_digits(self.value)} ({counted(self.rows, 'row')})"


def leaf_of(search: Search, at: int, conditions: tuple[Condition, ...]) -> Leaf:
    """Describe a node in the user's units."""
    node, exponent = search.grown[at], search.sample.weight_exponent
    return Leaf(
        conditions,
        value=search.offset + node.mean,
        rows=node.stop - node.start,
        weight=unscaled_squares(node.weight, 1.0, exponent),
        rss=unscaled_squares(node.rss, node.scale, exponent),
    )
