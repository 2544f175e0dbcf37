"""Rows in the form that summaries are built from: checked, coded and of one task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.reduced import reduce_scores
from fourfold.inputs.softmax import class_log_odds, softmax
from fourfold.kernels.sums import total_by_code

_PER_ROW = (
    "truth",
    "prediction",
    "score",
    "weight",
    "frequency",
    "merged",
    "unevenness",
    "group",
    "cluster",
    "cost_fp",
    "cost_fn",
    "reduced",
    "image",
    "portion",
    "block",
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
    merged: Any = None
    """How many cases a row stands for, if it replaces several of unequal weight in some slice.

    Its `frequency` is then their effective number.
    """
    unevenness: Any = None
    """By how much such a row's `fourth` exceeds that of `frequency` equal weights."""
    base_rate: Any = None
    """Each group's share of positives, where these rows are only a part of it."""
    reduced: Any = None
    """What is read of a score for each class; see `inputs.reduced`. `score` may then be None."""
    image: Any = None
    """The mask or sequence that each row came from, if a metric scores each apart."""
    portion: Any = None
    """1 over the number of that image's entries."""
    block: Any = None
    """Which of a few long blocks of time each row lies in."""
    unaveraged: tuple[int, ...] = ()
    """The classes that averages leave out."""

    def __len__(self) -> int:
        return len(self.truth)

    def but(self, **changes: Any) -> "Rows":
        """Copy, with some fields changed."""
        copy = Rows(*_FIELDS(self))
        for name, value in changes.items():
            setattr(copy, name, value)
        return copy

    def arrays(self) -> dict[str, Array]:
        """Give the columns that are there. A weight that is just the frequency is left out."""
        names = (name for name in _PER_ROW if name != "weight" or self.sampled)
        return {name: x for name in names if (x := getattr(self, name)) is not None}

    def mapped(self, function: Callable[[Array], Array]) -> "Rows":
        """Apply a function to each column."""
        return self.with_arrays({name: function(x) for name, x in self.arrays().items()})

    def with_arrays(self, arrays: dict[str, Array]) -> "Rows":
        """Replace the columns by others, named as `arrays` names them."""
        return self.but(**{"weight": arrays.get("frequency")} | arrays)

    def take(self, index: Array | slice) -> "Rows":
        """Keep some of the rows."""
        return self.with_arrays({name: x[index] for name, x in self.arrays().items()})

    def standing_for(self, weight: Array, square: Array, fourth: Any = None) -> dict[str, Array]:
        """Give the weight and frequency of rows that each replace several, from their sums."""
        # So many equal weights have the same total and the same sum of squares.
        merged = {"weight": weight, "frequency": weight**2 / square if self.sampled else weight}
        if fourth is not None:
            even = square * (square / weight) ** 2
            kept = even > np.finfo(float).tiny
            merged["unevenness"] = np.divide(fourth, even, out=np.ones(even.size), where=kept)
        return merged

    @property
    def sampled(self) -> bool:
        """Whether the rows have sampling weights."""
        return self.weight is not self.frequency

    @property
    def cases(self) -> int:
        """The number of rows, each counted by its frequency."""
        return len(self) if self.counts is None else round(self.counts.sum())

    @property
    def counts(self) -> Any:
        """How many cases each row stands for; None for one each."""
        return self.frequency if self.merged is None else self.merged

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
            reduced=None,
            classes=2,
        )

    def by_class(self) -> "Rows":
        """Make a group of each pair of group and true class."""
        codes = self.truth.view(np.uint8) if self.truth.dtype.kind == "b" else self.truth
        first = 0 if self.group is None else self.group.astype(np.int64) * self.classes
        return self.but(group=first + codes, groups=self.groups * self.classes)

    def for_ranking(self) -> "Rows":
        """Give each class a score that ranks the rows as its probability does.

        A class's own logit does not: adding a constant to a row changes no probability.
        """
        if not self.logits or self.score is None or self.score.ndim == self.truth.ndim:
            return self
        return self.but(score=class_log_odds(self.score, *self.of_scores("top")))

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
        cells = {"truth": truth.ravel(), "score": self.score.ravel()}
        return self.but(prediction=None, reduced=None, classes=2, **cells, **repeated)

    def at_prevalence(self, prevalence: float | None) -> "Rows":
        """Reweight the two classes to this share of positives, and shift the odds to match."""
        if prevalence is None:
            return self
        with np.errstate(all="ignore"):
            rate = self.base_rate
            observed = self.per_row(self.total(self.truth) / self.total() if rate is None else rate)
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
    def fourth(self) -> Any:
        """As `square`, for the fourth powers of rows that have sampling weights."""
        fourth = self.square**2 if self.frequency is None else self.square**2 / self.frequency
        return fourth if self.unevenness is None else fourth * self.unevenness

    @property
    def actual(self) -> Array:
        """The true quantity in float64."""
        return self.truth.astype(np.float64, copy=False)

    @property
    def predicted(self) -> Array:
        """The predicted quantity in float64."""
        return self.prediction.astype(np.float64, copy=False)

    @property
    def value(self) -> Array:
        """In float64, the value of rows that are already scored."""
        return self.score.astype(np.float64, copy=False)

    @property
    def error(self) -> Array:
        """Prediction minus truth, in float64."""
        return np.subtract(self.prediction, self.truth, dtype=np.float64)

    @property
    def probability(self) -> Array:
        """The scores in float64, after a sigmoid or softmax if they are logits."""
        if self.logits and self.scores_each_class:
            return softmax(self.score)
        score = self.score.astype(np.float64, copy=False)
        return sigmoid(score) if self.logits else score

    @property
    def scores_each_class(self) -> bool:
        """Whether a row has one true class, and has or had a score for each class."""
        return self.reduced is not None or np.ndim(self.score) > self.truth.ndim

    def cells(self, term: Any) -> int:
        """Give how many values a term may have to read."""
        fields = getattr(getattr(term, "function", term), "fields", None)
        spared = self.score is None or (fields and self.has_reduced(*fields))
        return (self.truth if spared else self.score).size

    def has_reduced(self, *fields: str) -> bool:
        """Tell whether these fields of the reduced scores are at hand."""
        return self.reduced is not None and set(fields) <= set(self.reduced.dtype.names)

    def of_scores(self, *fields: str) -> list[Array]:
        """Give these fields of the reduced scores, computing them if they are not at hand."""
        reduced = self.reduced
        if not self.has_reduced(*fields):
            reduced = reduce_scores(self.score, self.truth, frozenset(fields), self.logits)
        return [np.ascontiguousarray(reduced[name]) for name in fields]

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


_FIELDS = attrgetter(*Rows.__slots__)


def end_to_end(parts: Sequence[Rows]) -> Rows:
    """Join rows that have the same columns, except that only some may have a frequency."""
    if len(parts) == 1:
        return parts[0]
    joined = {}
    for name in dict.fromkeys(name for part in parts for name in part.arrays()):
        columns = ((part, getattr(part, "counts" if name == "merged" else name)) for part in parts)
        joined[name] = np.concatenate([np.ones(len(p)) if x is None else x for p, x in columns])
    if "image" in joined:
        firsts = np.cumsum([0, *(part.image.max(initial=-1) + 1 for part in parts[:-1])])
        joined["image"] = joined["image"] + firsts.repeat(list(map(len, parts)))
    return parts[0].with_arrays(joined)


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
