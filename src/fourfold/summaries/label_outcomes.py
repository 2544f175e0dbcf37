"""The four cells of every label of multilabel rows, in one array."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.copying import by_column
from fourfold.kernels.labels import add_by_outcome
from fourfold.kernels.threads import in_parallel, spans
from fourfold.summaries.base import Regrouping, defined
from fourfold.summaries.counts import Counts
from fourfold.summaries.joint import Joint
from fourfold.summaries.outcomes import Outcomes
from fourfold.summaries.stacked import Stacked


@dataclass(frozen=True, slots=True)
class ByLabel(Sequence[Outcomes]):
    """Each label's `Outcomes`, as views of a `table` that has the labels on a last axis."""

    table: Outcomes

    def __len__(self) -> int:
        return self.table.weight.shape[-1]

    def __getitem__(self, label: Any) -> Any:
        return Outcomes(self.table.weight[..., label], self.table.square[..., label])


@dataclass(frozen=True, slots=True)
class LabelOutcomes(Stacked):
    """Stacked `Outcomes`, which merge and give influence values without a step for each label."""

    parts: ByLabel

    @classmethod
    def of(cls, parts: Sequence[Outcomes], joint: Joint | None = None) -> "LabelOutcomes":
        """Put the labels' counts side by side."""
        if not isinstance(parts, ByLabel):
            sums = zip(*((part.weight, part.square) for part in parts), strict=True)
            parts = ByLabel(Outcomes(*(np.stack(x, axis=-1) for x in sums)))
        return cls(parts, joint=joint)

    @classmethod
    def of_rows(cls, rows: Rows) -> "LabelOutcomes":
        """Count all labels in one call, each as a group. That pays only for a few rows."""
        size, labels = rows.truth.shape
        first = np.zeros(size, np.int64) if rows.group is None else rows.group * np.int64(labels)
        cells = rows.but(score=rows.prediction).pooled()
        group = np.add.outer(first, np.arange(labels)).ravel()
        cells = cells.but(prediction=cells.score, group=group, groups=rows.groups * labels)
        found = Outcomes.of_rows(cells)
        sums = (x.reshape(4, rows.groups, labels) for x in (found.weight, found.square))
        return cls(ByLabel(Outcomes(*sums)))

    @property
    def table(self) -> Outcomes:
        """The counts by cell, group and label."""
        return self.parts.table

    def merge(self, other: Stacked) -> "LabelOutcomes":
        both = self.table.merge(self.of(other.parts).table)
        return self.of(ByLabel(both), self.joint and other.joint and self.joint.merge(other.joint))

    def regroup(self, change: Regrouping) -> "LabelOutcomes":
        moved = self.table.regroup(change)
        return self.of(ByLabel(moved), self.joint and self.joint.regroup(change))

    def view(self) -> Counts:
        return self.table.view()

    def without_rows(self) -> "LabelOutcomes":
        return self

    def size(self) -> Array:
        return self.table.size().mean(axis=-1)

    def degrees(self, gradient: Any = None) -> None:
        return None

    def influence(self, gradient: Counts, rows: Rows) -> Array:
        values = np.ascontiguousarray(defined(self.table.cell_influence(gradient)).T)
        truth, prediction = (by_column(x).T.view(np.uint8) for x in (rows.truth, rows.prediction))
        total = np.zeros(len(rows))
        in_parallel(
            lambda x: add_by_outcome(values, truth, prediction, rows.group, x.start, total[x]),
            spans(len(rows), 1 << 13, most=len(rows)),
        )
        return total

    def cluster_influence(self, gradient: Counts, clusters: Stacked, owner: Array) -> Array:
        values = defined(self.table.cell_influence(gradient))
        weight = self.of(clusters.parts).table.weight
        if values.shape[1] == 1:
            return np.einsum("cl,cul->u", values[:, 0], weight)
        return np.einsum("cul,cul->u", values[:, owner], weight)


def stacked(parts: Sequence[Any], balanced: bool = False, joint: Joint | None = None) -> Stacked:
    """Stack the summaries of the columns."""
    if isinstance(parts[0], Outcomes):
        return LabelOutcomes.of(parts, joint)
    return Stacked(parts, balanced, joint)
