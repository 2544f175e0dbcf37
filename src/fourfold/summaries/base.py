"""What every summary offers to formulas and to intervals."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows


class Detail(IntEnum):
    """How much a summary must be able to tell."""

    VALUES = 0
    VARIANCE = 1
    """The variance of a formula over independent rows."""
    INFLUENCE = 2
    """Each row's effect on a formula: for clusters, pairing and tests."""


class Term(NamedTuple):
    """What a metric adds up over rows or steps, with its settings. Equal terms share a summary."""

    function: Callable[..., Any]
    settings: tuple[tuple[str, Any], ...] = ()

    def __call__(self, source: Any) -> Any:
        function, settings = self
        return function(source, **dict(settings)) if settings else function(source)


class Summary(ABC):
    """A digest of rows. Its arrays lead with an axis of groups: slices, or resamples."""

    __slots__ = ()

    @abstractmethod
    def view(self) -> Any:
        """Give the named tuple that formulas read."""


class Smooth(Summary):
    """A summary whose formulas can be linearised.

    A `slope` has the fields of the `view`, and holds a formula's derivative in each.
    """

    __slots__ = ()

    def variance(self, slope: Any) -> Array | None:
        """Give a formula's variance over independent rows; None if that takes `influence`."""
        return None

    @abstractmethod
    def influence(self, slope: Any, rows: Rows) -> Array:
        """Give each row's effect on a formula, for each unit of its weight, in a new array."""

    def add_influence(self, slope: Any, rows: Rows, total: Array) -> None:
        """Add the `influence` of one column to that of others."""
        total += defined(self.influence(slope, rows))

    @abstractmethod
    def size(self) -> Array:
        """Give the number of equally weighted rows that would tell as much (Kish's size)."""

    def degrees(self) -> Array | None:
        """Give the degrees of freedom of `variance`, where a t distribution is called for."""
        return None


def defined(effects: Array) -> Array:
    """Put zero for effects that are not finite, as in a column that a formula skipped."""
    return effects if np.isfinite(effects.sum()) else np.nan_to_num(effects, posinf=0, neginf=0)


def quotient(top: Any, bottom: Any) -> Any:
    """Divide, for a `top` that is zero wherever `bottom` is; the result there is zero."""
    return top / (bottom + (bottom == 0))


def unbiased(size: Array) -> Array:
    """Give n / (n - 1), which is NaN where one row leaves no spread to measure."""
    return size / np.where(size > 1 + 1e-9, size - 1, np.nan)
