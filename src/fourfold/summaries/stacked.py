"""Summaries of rows that have several labels, classes or outputs, taken a column at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.summaries.base import Mergeable, Record, Regrouping, Smooth, defined, quotient
from fourfold.summaries.joint import Joint


@dataclass(frozen=True, slots=True)
class Stacked(Smooth, Mergeable):
    """A summary for each column. Formulas see the columns as one more axis, after the groups."""

    parts: Sequence[Any]
    balanced: bool = False
    """Every true class was given the same total weight."""
    joint: Joint | None = None
    """How the columns vary together. Without it, a variance takes the rows."""

    def merge(self, other: "Stacked") -> "Stacked":
        parts = [a.merge(b) for a, b in zip(self.parts, other.parts, strict=True)]
        return Stacked(parts, joint=self.joint and other.joint and self.joint.merge(other.joint))

    def regroup(self, change: Regrouping) -> "Stacked":
        parts = [part.regroup(change) for part in self.parts]
        return Stacked(parts, joint=self.joint and self.joint.regroup(change))

    def record(self) -> Record:
        joint = self.joint and self.joint.record()
        return {"columns": [part.record() for part in self.parts], "joint": joint}

    def view(self) -> Any:
        views = [part.view() for part in self.parts]
        return type(views[0])(*(np.stack(field, axis=1) for field in zip(*views, strict=True)))

    def without_rows(self) -> "Stacked":
        return Stacked([part.without_rows() for part in self.parts], self.balanced, self.joint)

    def size(self) -> Array:
        return np.mean([part.size() for part in self.parts], axis=0)

    def degrees(self, gradient: Any = None) -> Array | None:
        if (first := self.parts[0].degrees(gradient)) is None:
            return None
        return np.mean([first, *(part.degrees(gradient) for part in self.parts[1:])], axis=0)

    def variance(self, gradient: Any) -> Array | None:
        return self.joint.variance_of_sum(self._with_gradients(gradient)) if self.joint else None

    def influence(self, gradient: Any, rows: Rows) -> Array:
        seen = balanced(rows) if self.balanced else rows
        total = np.zeros(len(rows))
        for j, (part, mine) in enumerate(self._with_gradients(gradient)):
            part.add_influence(mine, seen.column(j), total)
        if not self.balanced:
            return total
        by_class = seen.by_class()
        total -= by_class.per_row(by_class.total(total))
        return total * (seen.weight if rows.weight is None else quotient(seen.weight, rows.weight))

    def cluster_influence(self, gradient: Any, clusters: "Stacked", owner: Array) -> Array | None:
        total = np.zeros(owner.size)
        for (part, mine), finer in zip(self._with_gradients(gradient), clusters.parts, strict=True):
            if (values := part.cluster_influence(mine, finer, owner)) is None:
                return None
            total += defined(values)
        return total

    def _with_gradients(self, gradient: Any) -> Iterator[tuple[Any, Any]]:
        """Give each column's summary with its part of a gradient."""
        fields = [np.broadcast_to(x, y.shape) for x, y in zip(gradient, self.view(), strict=True)]
        for j, part in enumerate(self.parts):
            yield part, type(gradient)(*(field[:, j] for field in fields))


@dataclass(frozen=True, slots=True)
class Pooled(Smooth):
    """One summary of all columns end to end, as for a micro average."""

    inner: Any

    def view(self) -> Any:
        return self.inner.view()

    def without_rows(self) -> "Pooled":
        return Pooled(self.inner.without_rows())

    def size(self) -> Array:
        return self.inner.size()

    def influence(self, gradient: Any, rows: Rows) -> Array:
        return self.inner.influence(gradient, rows.pooled()).reshape(len(rows), -1).sum(axis=1)


def balanced(rows: Rows) -> Rows:
    """Give each true class of each group a total weight of 1, as one-vs-one averages do."""
    by_class = rows.by_class()
    weight = 1.0 if rows.weight is None else rows.weight
    return rows.but(weight=quotient(weight, by_class.per_row(by_class.total())))
