"""A fast path for small batches that can neither be refused nor change the task.

`read_chunk` has a fixed cost, which would outweigh the work on a few hundred rows. So a batch with
the types of an accepted one, and values within what is known to be harmless, is only copied. Many
are then read as one. Any other batch takes the usual path.
"""

from functools import partial
from math import inf
from sys import float_info
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.clock import MOST_PERIODS, Clock, Period
from fourfold.inputs.columns import Column, column, extremes, missing_rows
from fourfold.inputs.containers import Array, library_of, unpack
from fourfold.inputs.given import Columns
from fourfold.inputs.labels import is_whole
from fourfold.inputs.profile import DataProfile, ScoreProfile
from fourfold.inputs.reduced import ReducedColumn, rounding_slack
from fourfold.inputs.times import DAY, SECOND, read_times
from fourfold.kernels.classes import MISSING
from fourfold.kernels.losses import gap_from_one
from fourfold.streaming.state import LEAST_VALUES

SMALL = 1 << 14
_VALUES_A_REDUCED_ROW = 7
_PLAIN = (np.ndarray, list, tuple, ReducedColumn)
Limits = tuple[float, float]


class _Numbers(NamedTuple):
    """What a column of numbers must be like. `copy` gives None for one that is not."""

    name: str
    container: Any
    dtype: Any
    width: tuple[int, ...]
    low: float
    high: float
    whole: bool = False
    """They are classes in floats, which lie among the known ones only if they have no fraction."""
    sum_to_one: bool = False

    def copy(self, value: Any) -> Array | None:
        values = value
        if self.container is not np.ndarray:
            try:
                values, categories, *_ = unpack(value)
            except (TypeError, ValueError):
                return None
            if categories is not None:
                return None
        if values.dtype != self.dtype or values.shape[1:] != self.width:
            return None
        if not (values.ndim and 0 < values.size <= SMALL):
            return None
        low, high = extremes(values)
        if not self.low <= low <= high <= self.high or (self.whole and not is_whole(values)):
            return None
        if low == -inf and self.width and values.max(axis=1).min() == -inf:
            return None
        if self.sum_to_one and gap_from_one(values) > rounding_slack(values.shape[1]):
            return None
        return values.copy()


class _Words(NamedTuple):
    """Likewise for a column of text, whose values must be `known` unless that is None."""

    name: str
    container: Any
    known: frozenset[Any] | None

    def copy(self, value: Any) -> Array | None:
        try:
            if not 0 < len(value) <= SMALL:
                return None
            items = value.tolist() if self.container is np.ndarray else value
            words = set(items)
        except TypeError:
            return None
        if set(map(type, words)) != {str} or not (self.known is None or words <= self.known):
            return None
        return np.array(items, object)


class _Instants(NamedTuple):
    """Likewise for NumPy's times, which must lie between two others."""

    name: str
    container: Any
    dtype: Any
    low: np.datetime64
    high: np.datetime64

    def copy(self, value: Array) -> Array | None:
        if value.dtype != self.dtype or value.ndim != 1 or not 0 < value.size <= SMALL:
            return None
        ends = np.array([value.min(), value.max()]).astype("M8[ms]")
        return value.copy() if self.low <= ends[0] and ends[1] <= self.high else None


class _Reduced(NamedTuple):
    """Likewise for reduced scores, which may raise no flag that earlier ones did not."""

    name: str
    container: Any
    dtype: Any
    classes: tuple[Any, ...]
    flags: int

    def copy(self, value: ReducedColumn) -> Array | None:
        alike = value.classes is self.classes and value.values.dtype == self.dtype
        return value.values if alike and not value.flags & ~self.flags else None


class SmallBatches:
    """Copies of batches that are like one which was accepted.

    A batch is the truth, predictions, scores, weights, slices, clusters and times, each or None.
    """

    def __init__(self, expected: list[_Numbers | _Words | _Instants | _Reduced | None]) -> None:
        self._expected = expected
        self._more_a_row = (_VALUES_A_REDUCED_ROW - 1) * isinstance(expected[2], _Reduced)
        self.values = 0
        """How many values wait."""
        self._copies: list[list[Array]] = []

    @classmethod
    def like(
        cls,
        passed: tuple[Any, ...],
        given: Columns,
        profile: DataProfile,
        any_class: bool,
        clock: Clock | None,
    ) -> "SmallBatches | None":
        """Describe the harmless batches like this one; None if there are none.

        With `any_class`, they may bring classes that the `profile` lacks.
        """
        time, slices = (given.by[0], given.by[1:]) if clock else (None, given.by)
        if len(slices) > 1 or any(x.values.size > SMALL for x in (given.truth, *given.scores)):
            return None
        prediction, score, by = (
            next(iter(some), None) for some in (given.predictions, given.scores, slices)
        )
        sources = (given.truth, prediction, score, given.sample_weight, by, given.cluster, time)
        if time and (passed[0] is None or missing_rows(given.truth) is not None):
            return None
        if profile.has("entries"):
            return None
        # Scores were reduced only if every row's class has a column.
        any_class |= isinstance(score, ReducedColumn)
        if profile.family == "regression":
            sides: list[Any] = [partial(_numbers, "f", (-float_info.max, float_info.max))] * 2
        else:
            sides = [
                partial(_labels, known, any_class) for known in (profile.truth, profile.predicted)
            ]
        describers = (
            *sides,
            partial(_scores, profile.scores),
            partial(_numbers, "f", (0, float_info.max)),
            *[partial(_labels, (), True)] * 2,
            partial(_times, clock),
        )
        expected = []
        for value, source, describe in zip(passed, sources, describers, strict=True):
            plain = type(value) in _PLAIN or library_of(value) == "torch"
            found = describe(value, source) if source and plain and source.values.size else None
            if source and not found:
                return None
            expected.append(found)
        return cls(expected)

    @property
    def rows(self) -> int:
        """How many rows wait."""
        return sum(len(batch[0]) for batch in self._copies)

    def add(self, passed: tuple[Any, ...]) -> bool:
        """Keep a copy of a batch, if it is as expected."""
        copies: list[Array] = []
        for value, expected in zip(passed, self._expected, strict=True):
            if expected is None:
                if value is None:
                    continue
                return False
            if type(value) is not expected.container or (values := expected.copy(value)) is None:
                return False
            copies.append(values)
        if len(set(map(len, copies))) != 1:
            return False
        self._copies.append(copies)
        size = sum([x.size for x in copies]) + self._more_a_row * len(copies[0])
        self.values += max(size, LEAST_VALUES)
        return True

    def joined(self) -> Columns | None:
        """Give the batches that wait as one, if there are any."""
        if not self._copies:
            return None
        arrays = map(np.concatenate, zip(*self._copies, strict=True))
        truth, prediction, score, weight, by, cluster, time = (
            [] if x is None else [_as_column(next(arrays), x)] for x in self._expected
        )
        one_weight, one_cluster = (next(iter(some), None) for some in (weight, cluster))
        by = [*map(read_times, time), *by]
        return Columns(truth[0], prediction, score, one_weight, None, one_cluster, by)

    def clear(self) -> None:
        """Forget the batches that wait."""
        self._copies, self.values = [], 0


def _as_column(values: Array, expected: _Numbers | _Words | _Instants | _Reduced) -> Column:
    if isinstance(expected, _Reduced):
        return ReducedColumn.of(values, expected.name, expected.classes)
    return column(values, expected.name)


def _numbers(kinds: str, limits: Limits, value: Any, source: Column) -> _Numbers | None:
    """Describe a column whose type is among `kinds`, which are NumPy's letters."""
    if source.categories is not None or source.values.dtype.kind not in kinds:
        return None
    width = unpack(value).values.shape[1:]
    return _Numbers(source.name, type(value), source.values.dtype, width, *limits)


def _times(clock: Any, value: Any, source: Column) -> _Numbers | _Instants | None:
    """Describe an array of times or numbers that cannot make too many periods."""
    if type(value) is not np.ndarray or value.ndim != 1:
        return None
    length = Period.called(clock.every).length if clock.every else DAY
    room = min((length * (MOST_PERIODS - 2) - (clock.last - clock.first)) // 2, 36_500 * DAY)
    low, high = clock.first - room, clock.last + room
    if value.dtype.kind == "M":
        ends = np.array([low, high], "M8[ms]")
        return _Instants(source.name, np.ndarray, value.dtype, *ends)
    if value.dtype.kind not in "iuf" or max(-low, high) > 2**50:
        return None
    return _Numbers(source.name, np.ndarray, value.dtype, (), low / SECOND, high / SECOND)


def _scores(known: ScoreProfile | None, value: Any, source: Column) -> _Numbers | _Reduced | None:
    if isinstance(source, ReducedColumn):
        flags = source.flags & ~MISSING
        return _Reduced(source.name, type(value), source.values.dtype, source.classes, flags)
    if known and known.by_prediction:
        # Scores within the range of every predicted class cannot change what they are read as.
        lows, highs = zip(*known.by_prediction.values(), strict=True)
        return _numbers("f", (max(lows), min(highs)), value, source)
    if known and known.ends and not known.in_unit_range and known.ends[0] > 0:
        return _numbers("f", known.ends, value, source)
    if not (known and known.in_unit_range):
        return _numbers("f", (-inf, inf), value, source)
    found = _numbers("f", (0, 1), value, source)
    return found and found._replace(sum_to_one=known.width > 1 and known.sum_to_one)


def _labels(
    known: tuple[Any, ...], any_label: bool, value: Any, source: Column
) -> _Numbers | _Words | None:
    """Describe labels among those that are `known`, or else any of the same type."""
    if source.values.ndim > 1:
        return None
    if source.categories is not None or source.values.dtype.kind == "U":
        words = _Words(source.name, type(value), None if any_label else frozenset(known))
        return None if words.copy(value) is None else words
    if any_label and source.values.dtype.kind != "f":
        return _numbers("iub", (-inf, inf), value, source)
    if not all(isinstance(label, int) and abs(label) < 2**53 for label in known):
        return None
    # Only without a gap is every whole number within the limits a known class.
    if not known or max(known) - min(known) + 1 != len(known):
        return None
    found = _numbers("iubf", (min(known), max(known)), value, source)
    return found and found._replace(whole=found.dtype.kind == "f")
