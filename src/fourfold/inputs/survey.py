"""The facts about the columns from which the task is decided."""

from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, slots=True)
class Scores:
    """What is known of the scores."""

    name: str
    width: int
    headers: tuple[Any, ...] | None
    in_unit_range: bool
    """Every score lies in [0, 1]."""
    sum_to_one: bool
    """Every row adds up to 1, give or take rounding; true of a single column."""
    only_labels: bool
    """Every score is 0 or 1."""


@dataclass(frozen=True, slots=True)
class Survey:
    """The facts from which the task is decided. Surveys of batches or models merge."""

    family: str
    """One of "classes", "multilabel" and "regression"."""
    truth_name: str
    truth: tuple[Any, ...]
    """The distinct true labels, or the names of the labels or outputs."""
    prediction_name: str | None = None
    predicted: tuple[Any, ...] = ()
    scores: Scores | None = None

    def merge(self, other: "Survey") -> "Survey":
        """Give the survey of both sets of rows."""
        scores = self.scores
        if scores and other.scores:
            scores = replace(
                scores,
                in_unit_range=scores.in_unit_range and other.scores.in_unit_range,
                sum_to_one=scores.sum_to_one and other.scores.sum_to_one,
                only_labels=scores.only_labels and other.scores.only_labels,
            )
        return replace(
            self,
            truth=tuple(dict.fromkeys(self.truth + other.truth)),
            predicted=tuple(dict.fromkeys(self.predicted + other.predicted)),
            scores=scores,
        )
