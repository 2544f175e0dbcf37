"""Checked, coded rows of one or more models, whose labels do not yet have a meaning."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fourfold.errors import Note
from fourfold.inputs.columns import Column, refuse_infinite
from fourfold.inputs.confidence import as_probability
from fourfold.inputs.containers import Array
from fourfold.inputs.given import complete_rows
from fourfold.inputs.keys import NO_KEYS
from fourfold.inputs.labels import Coded
from fourfold.inputs.profile import DataProfile
from fourfold.inputs.reduced import Fields, is_reduced, reduce_scores, top_columns
from fourfold.inputs.rows import Rows, least_logit
from fourfold.inputs.tags import indicators
from fourfold.inputs.task import Task
from fourfold.inputs.traffic import Traffic
from fourfold.kernels.threads import blocks, in_parallel, spans

Labels = dict[int, Any] | None
"""The label of each code; None where the values are flags or quantities."""


@dataclass(slots=True)
class Chunk:
    """A whole table, or one batch of it. It may share the caller's arrays, and never changes them.

    Rows of no weight are left out, though they count in `size` and in the `profile`.
    """

    shared: Rows
    """The truth, weights, costs, slices and clusters: all that does not depend on the model."""
    predictions: list[Array] = field(default_factory=list)
    scores: list[Array] = field(default_factory=list)
    labels: list[Labels] = field(default_factory=lambda: [None, None])
    """Of the truth, and then of each model's predictions."""
    slices: Array = field(default_factory=lambda: NO_KEYS)
    """The key of each code in ``shared.group``: a cell of time or a value of `by`, or a tuple."""
    clusters: Array = field(default_factory=lambda: NO_KEYS)
    unit: float = 1.0
    """The power of two by which the weights were divided, if they are very large or small."""
    profile: DataProfile | None = None
    """None if no row was complete."""
    size: int = 0
    """The complete rows, each counted by its frequency."""
    dropped: int = 0
    features: list[Column] = field(default_factory=list)
    """The columns in which to look for errors."""
    notes: tuple[Note, ...] = ()
    unchecked: tuple[Column, ...] = ()
    """Quantities not yet searched for NaN or infinity. Call `check` if their sums show one."""
    ignored: int = 0
    """The rows whose truth is `ignore_label`, each counted by its frequency."""
    traffic: Traffic | None = None
    """With `time`, what the model said of every row, even those dropped for want of a truth."""

    def __len__(self) -> int:
        return len(self.shared)

    @property
    def values(self) -> int:
        """How many values it holds, in all columns."""
        return sum(
            x.size for x in (*self.shared.arrays().values(), *self.predictions, *self.scores)
        )

    @property
    def only_labels(self) -> bool:
        """Whether rows with the same labels, slice and cluster differ in nothing but weight."""
        others = (self.shared.cost_fp, self.shared.cost_fn, self.shared.image)
        return bool(self.labels[0]) and not self.scores and all(x is None for x in others)

    def check(self) -> None:
        """Name any bad row among the `unchecked` quantities."""
        complete_rows(list(self.unchecked), "error")
        for source in self.unchecked:
            refuse_infinite(source)

    def as_quantities(self) -> "Chunk":
        """Read whole numbers that were taken for classes, or for flags, as amounts."""
        if self.shared.truth.dtype.kind == "f":
            return self
        truth, *predictions = map(_amounts, (self.shared.truth, *self.predictions), self.labels)
        labels: list[Labels] = [None] * len(self.labels)
        shared = self.shared.but(truth=truth)
        return replace(self, shared=shared, predictions=predictions, labels=labels)

    def rows(
        self, task: Task, model: int = 0, predict: bool = True, fused: Fields | None = None
    ) -> Rows:
        """Give one model's rows, with the labels coded as the task has them.

        Without `predict`, scores are not turned into predictions, which saves a pass. The `fused`
        fields of a score for each class are computed now, in one pass for all that reads them.
        """
        if task.kind == "regression":
            chunk = self.as_quantities()
            return chunk.shared.but(prediction=chunk.predictions[model], classes=len(task.classes))
        score = self.scores[model] if self.scores else None
        if task.kind == "values":
            return self.shared.but(prediction=score == 1, score=score)
        prediction: Any = None
        if self.predictions and (task.threshold is None or task.confidence):
            prediction = _coded_for(task, self.predictions[model], self.labels[model + 1])
        if score is not None and score.ndim == 2:
            score = _arranged(score, task.score_columns[model], task)
        elif score is not None and task.confidence and (scale := task.confidence[model]):
            score = as_probability(score, scale, task.kind == "binary" and ~prediction)
        truth, reduced = _coded_for(task, self.shared.truth, self.labels[0]), None
        if score is not None and is_reduced(score):
            score, reduced = None, score
        elif score is not None and fused:
            reduced = reduce_scores(score, truth, fused, task.logits)
        if reduced is not None and not self.predictions:
            prediction = reduced["top"].astype(truth.dtype)
        elif score is not None and (task.threshold is not None or not self.predictions):
            wanted = predict and task.predictions
            threshold = task.threshold_of(model)
            prediction = predicted_from(score, threshold, task.logits) if wanted else None
        return self.shared.but(
            truth=truth,
            reduced=reduced,
            prediction=prediction,
            score=score,
            classes=len(task.classes),
            logits=task.logits,
            unaveraged=task.unaveraged,
        )


def predicted_from(score: Array, threshold: Any, logits: bool) -> Array:
    """Flag scores at or above the threshold or thresholds; with none, pick each row's highest."""
    if threshold is None:
        out = np.empty(len(score), np.uint8 if score.shape[1] <= 256 else np.int32)
        parts = blocks(len(score), 1 << 15)
        in_parallel(lambda part: out.__setitem__(part, top_columns(score[part])), parts)
        return out
    # A float32 score of 0.7 lies below the float64 0.7, but NumPy finds that it reaches it.
    precision = score.dtype.type if score.dtype.kind == "f" and not logits else np.float64
    if logits:
        several = isinstance(threshold, tuple)
        threshold = list(map(least_logit, threshold)) if several else least_logit(threshold)
    with np.errstate(over="ignore"):
        cut = np.array(threshold, precision)
    flags = np.empty(score.shape, bool)
    in_parallel(lambda part: np.greater_equal(score[part], cut, out=flags[part]), spans(len(score)))
    return flags


def _coded_for(task: Task, codes: Array, labels: Labels) -> Array:
    if labels is None:
        return codes
    if task.tagged:
        return indicators(codes, labels, task.classes)
    if task.kind == "binary":
        return Coded(codes, labels).marks(task.classes[1])
    return Coded(codes, labels).recode(task.codes, len(task.classes))


def _amounts(codes: Array, labels: Labels) -> Array:
    if labels is None:
        return codes.astype(np.float64)
    table = np.zeros(max(labels) + 1)
    table[list(labels)] = list(labels.values())
    return table[codes]


def _arranged(score: Array, order: tuple[int, ...], task: Task) -> Array:
    if task.kind != "binary":
        return score if list(order) == sorted(order) else score[:, order]
    negative, positive = score[:, order[0]], score[:, order[1]]
    if not task.logits:
        return positive
    odds = np.zeros(len(score))
    return np.subtract(positive, negative, out=odds, where=positive != negative, dtype=np.float64)
