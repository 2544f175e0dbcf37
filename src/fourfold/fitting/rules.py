"""What a split asks of a row, in the user's own names and values."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from fourfold.errors import counted, listed, quoted
from fourfold.fitting.sample import unscaled_squares
from fourfold.fitting.search import Search
from fourfold.fitting.wording import figure, name_text, plain
from fourfold.inputs.containers import Array
from fourfold.inputs.features import Features
from fourfold.inputs.quantities import Kind, of_array
from fourfold.kernels.splitting import BY_CATEGORY

_TIME_TYPES = {"date": "M8", "duration": "m8"}
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_MOST_SHOWN = 12


@dataclass(frozen=True, slots=True)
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
        return replace(later, above=above, at_most=at_most)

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


def threshold_between(
    x: Features, feature: int, below: int, above: int
) -> tuple[Any, float, float]:
    """The threshold between two rows: as the user reads it, and as a float and its rest.

    It is infinite if the second row lacks the value.
    """
    low, high = float(x.values[below, feature]), float(x.values[above, feature])
    if math.isnan(high):
        return math.inf, math.inf, 0.0
    rests = x.rest[[below, above], feature].tolist() if len(x.rest) else [0.0, 0.0]
    kind = x.schema.kinds.get(feature, "number")
    if kind == "number" and not any(rests):
        middle = low / 2 + high / 2
        middle = middle if low <= middle < high else low
        # 0.15 reads better than 0.15000000000000002, and parts the rows just as well.
        short = float(f"{middle:.15g}")
        tidy = abs(short - middle) <= math.ulp(middle) and low < short < high
        return (short, short, 0.0) if tidy else (middle, middle, 0.0)
    if math.isinf(low) or math.isinf(high):
        middle = low if math.isinf(low) else math.nextafter(low, high)
        return middle, middle, 0.0
    ends = Fraction(low) + Fraction(rests[0]), Fraction(high) + Fraction(rests[1])
    if kind != "number":
        return _time_between(kind, *ends)
    whole = math.floor(sum(ends) / 2)
    return whole, float(whole), float(whole - int(float(whole)))


def _time_between(kind: Kind, low: Fraction, high: Fraction) -> tuple[Any, float, float]:
    """Halfway, in the coarsest unit that holds both times."""
    first, last = round(low * 10**9), round(high * 10**9)
    unit, size = next(
        (unit, size) for unit, size in _NANOSECONDS.items() if not (first % size or last % size)
    )
    time = np.array([(first + last) // (2 * size)], f"{_TIME_TYPES[kind]}[{unit}]")
    values, rest, _ = of_array(time)
    return time[0], float(values[0]), 0.0 if rest is None else float(rest[0])


@dataclass(frozen=True, slots=True)
class Rule:
    """How a node sends each row left or right."""

    index: int
    """The feature's position."""
    left: Condition
    right: Condition
    missing_left: bool
    """The better side for rows that lack the value; the heavier side if none was seen."""
    threshold: Any = None
    stored: tuple[float, float] = (0.0, 0.0)
    """The threshold as a float and its rest."""
    sides: Array | None = None
    """Whether each category goes left. The last entry is for those that the data lacked."""


def rule_of(search: Search, at: int) -> Rule:
    """The rule of a node that has children."""
    node, schema = search.nodes[at], search.x.schema
    child = node["child"]
    heavier_left = bool(search.nodes[child]["weight"] >= search.nodes[child + 1]["weight"])
    if node["line"] == BY_CATEGORY:
        index, *groups = search.groups[at]
        known, names = schema.categories[index], (schema.key(index), schema.label(index))
        sides = np.full(len(known) + 1, heavier_left)
        sides[groups[0]], sides[groups[1]] = True, False
        missing_left, sides[-1] = bool(sides[-1]), heavier_left
        left, right = (
            Condition(
                *names,
                categories=tuple(known[code] for code in codes if code < len(known)),
                missing=len(known) in codes,
            )
            for codes in groups
        )
        return Rule(index, left, right, missing_left, sides=sides)
    index, seen = search.numeric[node["line"]], int(node["missing_left"])
    names = schema.key(index), schema.label(index)
    threshold, value, rest = threshold_between(search.x, index, node["below"], node["above"])
    if value == math.inf:
        left, right = Condition(*names), Condition(*names, categories=(), missing=True)
    else:
        left = Condition(*names, at_most=threshold, missing=seen == 1)
        right = Condition(*names, above=threshold, missing=seen == 0)
    missing_left = heavier_left if seen < 0 else seen == 1
    return Rule(index, left, right, missing_left, threshold, (value, rest))


@dataclass(frozen=True, slots=True)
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
        return f"{self.rule}: {figure(self.value)} ({counted(self.rows, 'row')})"


def leaf_of(search: Search, at: int, conditions: tuple[Condition, ...]) -> Leaf:
    """Describe a node in the user's units."""
    node, exponent = search.nodes[at], search.sample.weight_exponent
    return Leaf(
        conditions,
        value=search.offset + float(node["mean"]),
        rows=int(node["stop"] - node["start"]),
        weight=unscaled_squares(node["weight"], 1.0, exponent),
        rss=unscaled_squares(node["rss"], node["scale"], exponent),
    )
