"""Checked rows that wait to be summarised, with labels that do not yet have a meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from fourfold.inputs.batch import Batch
from fourfold.inputs.containers import Array
from fourfold.inputs.labels import Coded
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import Settings
from fourfold.inputs.survey import Survey
from fourfold.inputs.task import Task
from fourfold.kernels.coding import look_up
from fourfold.kernels.threads import in_parallel, spans
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.pile import COLUMNS, end_to_end


@dataclass(slots=True)
class Piece:
    """Rows that count, whose classes are codes. It never changes its arrays."""

    rows: Rows
    truths: dict[int, Any] | None = None
    """The label of each code of the truth; None for flags and quantities."""
    predicted: dict[int, Any] | None = None
    unit: float = 1.0

    @classmethod
    def of(cls, batch: Batch) -> "Piece":
        """Give a batch, less the rows of no weight. It may share the caller's arrays."""
        truth, truths = batch.truth if isinstance(batch.truth, Coded) else (batch.truth, None)
        prediction = predicted = None
        if batch.predictions:
            prediction, predicted = batch.predictions[0] if truths else (batch.predictions[0], None)
        rows = Rows(truth, prediction, batch.scores[0] if batch.scores else None, **batch.shared)
        counting = rows if batch.counting is None else rows.take(batch.counting)
        return cls(counting, truths, predicted, batch.unit)

    def copied(self) -> "Piece":
        """Give the rows arrays of their own."""
        rows = self.rows
        names = [name for name in COLUMNS if rows.sampled or name != "weight"]
        own = rows.but(
            **{name: _copy(x) for name in names if (x := getattr(rows, name)) is not None}
        )
        own.weight = own.weight if rows.sampled else own.frequency
        return Piece(own, self.truths, self.predicted, self.unit)

    @property
    def cells(self) -> int:
        """How many labels and scores it holds."""
        rows = self.rows
        return rows.truth.size + (0 if rows.score is None else rows.score.size)

    @property
    def only_labels(self) -> bool:
        """Whether rows with the same two labels are alike in everything but weight."""
        rows = self.rows
        return bool(self.truths) and all(
            x is None for x in (rows.score, rows.cost_fp, rows.cost_fn)
        )

    def regrouped(self, owner: Array) -> "Piece":
        """Move each slice to its place in `owner`."""
        if self.rows.group is None:
            return self
        return replace(self, rows=self.rows.but(group=look_up(owner, self.rows.group)))

    def as_quantities(self) -> "Piece":
        """Read whole numbers that were taken for classes, or for flags, as amounts."""
        rows = self.rows
        if rows.truth.dtype.kind == "f":
            return self
        sides = (_amounts(rows.truth, self.truths), _amounts(rows.prediction, self.predicted))
        return Piece(rows.but(truth=sides[0], prediction=sides[1]), unit=self.unit)

    def counted(self) -> "Piece":
        """Merge the rows that have the same slice and the same two labels."""
        assert self.truths and self.predicted
        rows, classes = self.rows, max(*self.truths, *self.predicted, 1) + 1
        groups = 1 if rows.group is None else int(rows.group.max()) + 1
        cells = Confusion.build(rows.but(classes=classes, groups=groups))
        effective = cells.weight**2 / cells.square if rows.sampled else cells.weight
        true, predicted = cells.true.astype(np.int32), cells.predicted.astype(np.int32)
        group = None if rows.group is None else cells.group.astype(np.int32)
        merged = Rows(true, predicted, weight=cells.weight, frequency=effective, group=group)
        return replace(self, rows=merged)

    def decided(self, survey: Survey, task: Task, settings: Settings, predict: bool) -> Rows:
        """Give the rows of a task."""
        if task.kind == "regression":
            return self.as_quantities().rows.but(classes=len(task.classes))
        rows = self.rows
        truth = Coded(rows.truth, self.truths) if self.truths else rows.truth
        prediction = Coded(rows.prediction, self.predicted) if self.predicted else rows.prediction
        predictions = [] if prediction is None else [prediction]
        scores = [] if rows.score is None else [rows.score]
        shared = {name: getattr(rows, name) for name in COLUMNS[3:]}
        batch = Batch([survey], truth, predictions, scores, shared, 0, self.unit, None, None)
        return batch.rows(task, settings, predict=predict)


def _copy(values: Array) -> Array:
    if len(parts := spans(len(values))) == 1:
        return values.copy("K")
    out = np.empty_like(values)
    in_parallel(lambda part: np.copyto(out[part], values[part]), parts)
    return out


def _amounts(codes: Array, labels: dict[int, Any] | None) -> Array:
    if labels is None:
        return codes.astype(np.float64)
    table = np.zeros(max(labels) + 1)
    table[list(labels)] = list(labels.values())
    return table[codes]


def joined(pieces: Sequence[Piece]) -> Piece:
    """Put pieces end to end, in the largest of their units and with one code for each label."""
    if len(pieces) == 1:
        return pieces[0]
    if any(piece.rows.truth.dtype.kind == "f" for piece in pieces):
        pieces = [piece.as_quantities() for piece in pieces]
    first, unit = pieces[0], max(piece.unit for piece in pieces)
    if all(
        (p.truths, p.predicted, p.unit) == (first.truths, first.predicted, unit) for p in pieces
    ):
        parts = [piece.rows for piece in pieces]
        return replace(first, rows=end_to_end(parts))
    seen = (x for p in pieces for side in (p.truths, p.predicted) for x in (side or {}).values())
    places = dict(zip(dict.fromkeys(seen), count()))

    def restated(piece: Piece) -> Rows:
        rows = piece.rows
        sides = (("truth", piece.truths), ("prediction", piece.predicted))
        changes = {
            name: Coded(getattr(rows, name), labels).recode(places, len(places))
            for name, labels in sides
            if labels
        }
        if piece.unit != unit:
            changes["weight"] = rows.weight * (piece.unit / unit)
        return rows.but(**changes)

    labels, rows = dict(enumerate(places)) or None, end_to_end(list(map(restated, pieces)))
    if rows.sampled and not rows.weight.all():
        rows = rows.take(np.flatnonzero(rows.weight))
    return Piece(rows, labels, labels if first.predicted else None, unit)
