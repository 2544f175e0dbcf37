"""Recognise at a glance a small batch that can neither be refused nor change the task.

Such batches are copied, and get the full reading together, which spreads its fixed cost.
"""

from math import inf
from sys import float_info
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.batch import rounding_slack
from fourfold.inputs.columns import Column, column, extremes
from fourfold.inputs.containers import Array, library_of, unpack
from fourfold.inputs.given import Given
from fourfold.inputs.labels import is_whole
from fourfold.jobs.batches.task_facts import Facts
from fourfold.kernels.losses import gap_from_one

_SMALL = 1 << 14
Limits = tuple[float, float]


class _Numbers(NamedTuple):
    """A column of numbers within limits."""

    name: str
    container: Any
    dtype: Any
    width: tuple[int, ...]
    low: float
    high: float
    whole: bool
    """They are classes in floats, which lie among the known ones only if they have no fraction."""
    sum_to_one: bool

    def copy(self, value: Any) -> Array | None:
        values = value
        if self.container is not np.ndarray:
            try:
                values, categories, _ = unpack(value)
            except (TypeError, ValueError):
                return None
            if categories is not None:
                return None
        if values.dtype != self.dtype or values.shape[1:] != self.width:
            return None
        if not (values.ndim and 0 < values.size <= _SMALL):
            return None
        low, high = extremes(values)
        if not self.low <= low <= high <= self.high or (self.whole and not is_whole(values)):
            return None
        if self.sum_to_one and gap_from_one(values) > rounding_slack(values.shape[1]):
            return None
        return values.copy()


class _Words(NamedTuple):
    """A column of text: the known classes, or with None the names of any slices."""

    name: str
    container: Any
    known: frozenset[Any] | None

    def copy(self, value: Any) -> Array | None:
        try:
            if not 0 < len(value) <= _SMALL:
                return None
            items = value.tolist() if self.container is np.ndarray else value
            words = set(items)
        except TypeError:
            return None
        if set(map(type, words)) != {str} or not (self.known is None or words <= self.known):
            return None
        return np.array(items, object)


class Expected:
    """What truth, predictions, scores, weights and slices look like, where any are given."""

    def __init__(self, expected: list[_Numbers | _Words | None]) -> None:
        self._expected = expected

    @classmethod
    def like(cls, passed: tuple[Any, ...], given: Given, facts: Facts) -> "Expected | None":
        """Describe the batches that are like one which was accepted; None if none are harmless."""
        if len(given.by) > 1 or len(given.truth.values) > _SMALL:
            return None
        prediction, score, by = (
            next(iter(some), None) for some in (given.predictions, given.scores, given.by)
        )
        sources = (given.truth, prediction, score, given.sample_weight, by)
        expected: list[_Numbers | _Words | None] = []
        for value, source, harmless in zip(passed, sources, _harmless(facts), strict=True):
            found = _describe(value, source, harmless) if source else None
            if source and not found:
                return None
            expected.append(found)
        return cls(expected)

    def copy(self, passed: tuple[Any, ...]) -> list[Array] | None:
        """Copy a batch's arrays, if it is as expected."""
        copies: list[Array] = []
        for value, expected in zip(passed, self._expected, strict=True):
            if expected is None:
                if value is None:
                    continue
                return None
            if type(value) is not expected.container or (values := expected.copy(value)) is None:
                return None
            copies.append(values)
        return copies if len(set(map(len, copies))) == 1 else None

    def joined(self, batches: list[list[Array]]) -> Given:
        """Give copied batches as one."""
        arrays = map(np.concatenate, zip(*batches, strict=True))
        truth, prediction, score, weight, by = (
            [] if x is None else [column(next(arrays), x.name)] for x in self._expected
        )
        return Given(truth[0], prediction, score, next(iter(weight), None), by=by)


class _Harmless(NamedTuple):
    """What an argument may hold and yet bring nothing new."""

    kinds: str
    """NumPy's letters for its types."""
    limits: Limits | None
    classes: frozenset[Any] | None = None
    sum_to_one: bool = False


def _describe(value: Any, source: Column, harmless: _Harmless) -> _Numbers | _Words | None:
    values, container = source.values, type(value)
    plain = container in (np.ndarray, list, tuple)
    if not (values.size and (plain or library_of(value) == "torch")):
        return None
    if "U" in harmless.kinds and values.ndim > 1:
        return None
    kind = values.dtype.kind if source.categories is None else "U"
    if kind not in harmless.kinds:
        return None
    if kind == "U":
        words = _Words(source.name, container, harmless.classes)
        return None if words.copy(value) is None else words
    if harmless.limits is None:
        return None
    width = tuple(np.shape(value)[1:])
    whole = kind == "f" and harmless.classes is not None
    limits, sum_to_one = harmless.limits, harmless.sum_to_one
    return _Numbers(source.name, container, values.dtype, width, *limits, whole, sum_to_one)


def _harmless(facts: Facts) -> tuple[_Harmless, ...]:
    """Describe truth, predictions, scores, weights and slices."""
    survey = facts.survey
    qualifiers = _Harmless("f", (0, float_info.max)), _Harmless("iubU", (-inf, inf))
    if survey.family == "regression":
        finite = _Harmless("f", (-float_info.max, float_info.max))
        return finite, finite, _Harmless("", None), *qualifiers
    scores = _Harmless("f", (-inf, inf))
    if survey.scores and survey.scores.in_unit_range:
        scores = _Harmless("f", (0, 1), None, survey.scores.width > 1 and survey.scores.sum_to_one)
    sides = (
        _Harmless("iubfU", _unbroken(x), frozenset(x)) for x in (survey.truth, survey.predicted)
    )
    return *sides, scores, *qualifiers


def _unbroken(labels: tuple[Any, ...]) -> Limits | None:
    if not labels or not all(isinstance(label, int) and abs(label) < 2**53 for label in labels):
        return None
    low, high = min(labels), max(labels)
    return (low, high) if high - low + 1 == len(labels) else None
