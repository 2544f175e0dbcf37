"""Recognise at a glance a small batch that can neither be refused nor change the task.

Such batches are copied, and get the full reading together, which spreads its fixed cost.
"""

from math import inf
from sys import float_info
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.columns import column, extremes
from fourfold.inputs.containers import Array, library_of, unpack
from fourfold.inputs.given import Given
from fourfold.inputs.labels import is_whole
from fourfold.jobs.batches.facts import Facts

_SMALL = 1 << 14
Limits = tuple[float, float]


class _Expected(NamedTuple):
    container: Any
    dtype: Any
    width: tuple[int, ...]
    low: float
    high: float
    name: str
    whole: bool
    """They are classes in floats, which lie among the known ones only if they have no fraction."""


class Familiar:
    """What truth, predictions, scores and weights look like, where any are given."""

    def __init__(self, expected: list[_Expected | None]) -> None:
        self._expected = expected

    @classmethod
    def learn(cls, passed: tuple[Any, ...], given: Given, facts: Facts) -> "Familiar | None":
        """Describe the batches that are like one which was accepted; None if none are harmless."""
        models = (next(iter(some), None) for some in (given.predictions, given.scores))
        sources = (given.truth, *models)
        expected: list[_Expected | None] = []
        for value, source, limits in zip(
            passed, (*sources, given.sample_weight), _harmless(facts), strict=True
        ):
            if source is None:
                expected.append(None)
                continue
            values = source.values
            plain = type(value) is np.ndarray or library_of(value) == "torch"
            floats = values.dtype.kind == "f"
            labels = len(expected) < 2 and facts.survey.family != "regression"
            fits = values.dtype.kind in "iubf" and values.ndim == 1 if labels else floats
            fits &= source.categories is None
            if not (plain and limits and fits and values.size):
                return None
            form = (type(value), values.dtype, tuple(value.shape[1:]))
            expected.append(_Expected(*form, *limits, source.name, labels and floats))
        return cls(expected)

    def copy(self, passed: tuple[Any, ...]) -> list[Array] | None:
        """Copy a batch's arrays, if it is familiar."""
        copies: list[Array] = []
        for value, expected in zip(passed, self._expected, strict=True):
            if expected is None:
                if value is None:
                    continue
                return None
            if type(value) is not expected.container:
                return None
            try:
                values = value if expected.container is np.ndarray else unpack(value).values
            except TypeError:
                return None
            if values.dtype != expected.dtype or values.shape[1:] != expected.width:
                return None
            if not (values.ndim and 0 < values.size <= _SMALL):
                return None
            low, high = extremes(values)
            if not expected.low <= low <= high <= expected.high:
                return None
            if expected.whole and not is_whole(values):
                return None
            copies.append(values.copy())
        return copies if len(set(map(len, copies))) == 1 else None

    def joined(self, batches: list[list[Array]]) -> Given:
        """Give copied batches as one."""
        arrays = map(np.concatenate, zip(*batches, strict=True))
        truth, prediction, score, weight = (
            None if x is None else column(next(arrays), x.name) for x in self._expected
        )
        assert truth
        return Given(truth, [prediction] if prediction else [], [score] if score else [], weight)


def _harmless(facts: Facts) -> tuple[Limits | None, ...]:
    """Give the range within which each argument can hold nothing new."""
    survey, weights = facts.survey, (0, float_info.max)
    if survey.family == "regression":
        finite = (-float_info.max, float_info.max)
        return finite, finite, None, weights
    scores: Limits | None = (-inf, inf)
    if survey.scores and survey.scores.in_unit_range:
        scores = (0, 1) if survey.scores.width == 1 or not survey.scores.sum_to_one else None
    return _unbroken(survey.truth), _unbroken(survey.predicted), scores, weights


def _unbroken(labels: tuple[Any, ...]) -> Limits | None:
    if not labels or not all(isinstance(label, int) and abs(label) < 2**53 for label in labels):
        return None
    low, high = min(labels), max(labels)
    return (low, high) if high - low + 1 == len(labels) else None
