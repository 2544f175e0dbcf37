"""Rows in the form that summaries are built from: checked, coded and of one task."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.kernels.sums import total_by_code

_PER_ROW = (
    "truth",
    "prediction",
    "score",
    "weight",
    "frequency",
    "group",
    "cluster",
    "cost_fp",
    "cost_fn",
)


@dataclass(slots=True)
class Rows:
    """Aligned arrays with a row for each case.

    Binary and multilabel labels are booleans, multiclass labels are codes, and quantities are
    floats. What the task or the user did not supply is None.
    """

    truth: Array
    prediction: Any = None
    score: Any = None
    classes: int = 2
    logits: bool = False
    weight: Any = None
    """Sampling weight times frequency."""
    frequency: Any = None
    group: Any = None
    """The slice of each row, as a code below `groups`."""
    groups: int = 1
    cluster: Any = None
    cost_fp: Any = None
    cost_fn: Any = None

    def __len__(self) -> int:
        return len(self.truth)

    def but(self, **changes: Any) -> "Rows":
        """Copy, with some fields changed."""
        return Rows(**{name: getattr(self, name) for name in self.__slots__} | changes)

    def take(self, index: Array | slice) -> "Rows":
        """Keep some of the rows."""
        columns = {name: getattr(self, name) for name in _PER_ROW}
        taken = {name: part[index] for name, part in columns.items() if part is not None}
        if self.frequency is not None and self.weight is self.frequency:
            taken["weight"] = taken["frequency"]
        return self.but(**taken)

    @property
    def sampled(self) -> bool:
        """Whether the rows have sampling weights."""
        return self.weight is not self.frequency

    def unsliced(self) -> "Rows":
        """Put every row in one group."""
        return self if self.group is None else self.but(group=None, groups=1)

    @property
    def columns(self) -> int:
        """How many outputs, labels or classes `column` can give."""
        return self.truth.shape[1] if self.truth.ndim == 2 else self.classes

    def column(self, j: int) -> "Rows":
        """Give one output or label, or one class against the rest."""
        matrix = self.truth.ndim == 2
        prediction = self.prediction
        if prediction is not None:
            prediction = prediction[:, j] if matrix else prediction == j
        return self.but(
            truth=self.truth[:, j] if matrix else self.truth == j,
            prediction=prediction,
            score=None if self.score is None else self.score[:, j],
            classes=2,
        )

    def pooled(self) -> "Rows":
        """Give a binary row for each pair of case and label or class."""
        width = self.columns
        truth = self.truth if self.truth.ndim == 2 else self.truth[:, None] == np.arange(width)
        repeated = {
            name: np.repeat(getattr(self, name), width)
            for name in ("weight", "frequency", "group", "cluster")
            if getattr(self, name) is not None
        }
        if self.frequency is not None and not self.sampled:
            repeated["weight"] = repeated["frequency"]
        return self.but(
            truth=truth.ravel(), prediction=None, score=self.score.ravel(), classes=2, **repeated
        )

    def at_prevalence(self, prevalence: float | None) -> "Rows":
        """Reweight the two classes to this share of positives, and shift the odds to match."""
        if prevalence is None:
            return self
        with np.errstate(all="ignore"):
            observed = self.per_row(self.total(self.truth) / self.total())
            observed = np.where((observed > 0) & (observed < 1), observed, prevalence)
        factor = np.where(self.truth, prevalence / observed, (1 - prevalence) / (1 - observed))
        return self.but(
            score=self.log_odds + (logit(prevalence) - logit(observed)),
            logits=True,
            weight=factor if self.weight is None else factor * self.weight,
        )

    @property
    def log_odds(self) -> Array:
        """Binary scores as logits, in float64."""
        return self.score.astype(np.float64) if self.logits else logit(self.probability)

    @property
    def square(self) -> Any:
        """The sum of squared sampling weights over the cases that each row stands for."""
        if not self.sampled:
            return self.weight
        return self.weight**2 if self.frequency is None else self.weight**2 / self.frequency

    @property
    def actual(self) -> Array:
        """The true quantity in float64."""
        return self.truth.astype(np.float64, copy=False)

    @property
    def predicted(self) -> Array:
        """The predicted quantity in float64."""
        return self.prediction.astype(np.float64, copy=False)

    @property
    def error(self) -> Array:
        """Prediction minus truth, in float64."""
        return np.subtract(self.prediction, self.truth, dtype=np.float64)

    @property
    def probability(self) -> Array:
        """The scores in float64, after a sigmoid or softmax if they are logits."""
        score = self.score.astype(np.float64, copy=False)
        if not self.logits:
            return score
        return sigmoid(score) if score.ndim == self.truth.ndim else np.exp(log_softmax(score))

    def of_true_class(self, matrix: Array) -> Array:
        """Pick each row's entry for its true class."""
        return np.take_along_axis(matrix, self.truth[:, None], axis=1)[:, 0]

    def total(self, values: Array | None = None) -> Array:
        """Give the weighted sum of `values`, or the total weight, in each group."""
        if self.weight is not None:
            values = self.weight if values is None else values * self.weight
        if self.group is not None:
            return total_by_code(self.group, values, self.groups)
        return np.array([len(self) if values is None else values.sum(dtype=np.float64)], np.float64)

    def per_row(self, by_group: Array) -> Any:
        """Give each row its group's entry; for one group, just that entry."""
        return by_group[0] if self.group is None else by_group[self.group]


def sigmoid(logits: Any) -> Any:
    """Turn log odds into probabilities."""
    small = np.exp(-np.abs(logits))
    return np.where(logits >= 0, 1.0, small) / (1 + small)


def logit(probability: Any) -> Any:
    """Turn probabilities into log odds, which are infinite at 0 and 1."""
    with np.errstate(divide="ignore"):
        return np.log(np.divide(probability, np.subtract(1, probability)))


@lru_cache(maxsize=128)
def least_logit(probability: float) -> float:
    """Give the least logit whose sigmoid reaches a probability; `logit` can miss it by a digit."""
    if not 0 < probability <= 1:
        return np.inf if probability else -np.inf
    below, reached = -750.0, 40.0
    for _ in range(9):
        tried = np.linspace(below, reached, 257)
        first = np.argmax(sigmoid(tried) >= probability)
        below, reached = tried[first - 1], tried[first]
    return float(reached)


def log_softmax(logits: Array) -> Array:
    """Turn each row of logits into log probabilities."""
    # NumPy is slow to reduce along short rows, unless the columns lie side by side.
    shifted = np.array(logits, np.float64, order="F" if logits.shape[1] < 32 else "K")
    top = shifted.max(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        shifted -= top
    if np.isinf(top).any():
        shifted[logits == top] = 0
    return np.subtract(shifted, np.log(np.exp(shifted).sum(axis=1, keepdims=True)), out=shifted)
