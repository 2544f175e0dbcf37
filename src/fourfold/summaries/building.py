"""Build the summaries that a set of metrics needs, each once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.copying import by_column
from fourfold.kernels.threads import in_parallel
from fourfold.summaries.base import Detail, Smooth, Summary, Term, quotient
from fourfold.summaries.confusion import Confusion, Outcomes
from fourfold.summaries.means import Means, Moments
from fourfold.summaries.rank_sums import sum_steps
from fourfold.summaries.ranking import Ranking

# With fewer rows than this, threads cost more than a column does.
_WORTH_SHARING = 1 << 15


class Need(NamedTuple):
    """The summary that a metric reads."""

    kind: type
    term: Term | None = None
    layout: str = "whole"
    """How rows with several classes, labels or outputs are presented to it.

    "whole": as they are. "columns": one at a time. "balanced": one class at a time, with every
    class given the same total weight. "pooled": all columns end to end.
    """


@dataclass(frozen=True, slots=True)
class Stacked(Smooth):
    """A summary for each column. Formulas see the columns as one more axis, after the groups."""

    parts: Sequence[Any]
    balanced: bool = False

    def view(self) -> Any:
        views = [part.view() for part in self.parts]
        return type(views[0])(*(np.stack(field, axis=1) for field in zip(*views, strict=True)))

    def merge(self, other: "Stacked") -> "Stacked":
        """Give the summary of both sets of rows."""
        return Stacked([a.merge(b) for a, b in zip(self.parts, other.parts, strict=True)])

    def size(self) -> Array:
        return np.mean([part.size() for part in self.parts], axis=0)

    def degrees(self) -> Array | None:
        return self.parts[0].degrees()

    def with_slopes(self, slope: Any) -> Iterator[tuple[Any, Any]]:
        """Give each column's summary with its part of a slope."""
        fields = [np.broadcast_to(x, y.shape) for x, y in zip(slope, self.view(), strict=True)]
        for j, part in enumerate(self.parts):
            yield part, type(slope)(*(field[:, j] for field in fields))

    def influence(self, slope: Any, rows: Rows) -> Array:
        seen = _balanced(rows) if self.balanced else rows
        total = np.zeros(len(rows))
        for j, (part, mine) in enumerate(self.with_slopes(slope)):
            part.add_influence(mine, seen.column(j), total)
        if not self.balanced:
            return total
        by_class = _by_class(seen)
        total -= by_class.per_row(by_class.total(total))
        return total * (seen.weight if rows.weight is None else quotient(seen.weight, rows.weight))


@dataclass(frozen=True, slots=True)
class Pooled(Smooth):
    """One summary of all columns end to end."""

    inner: Any

    def view(self) -> Any:
        return self.inner.view()

    def size(self) -> Array:
        return self.inner.size()

    def influence(self, slope: Any, rows: Rows) -> Array:
        return self.inner.influence(slope, rows.pooled()).reshape(len(rows), -1).sum(axis=1)


def _by_class(rows: Rows) -> Rows:
    first = 0 if rows.group is None else rows.group.astype(np.int64) * rows.classes
    return rows.but(group=first + rows.truth, groups=rows.groups * rows.classes)


def _balanced(rows: Rows) -> Rows:
    by_class = _by_class(rows)
    share = quotient(
        1.0 if rows.weight is None else rows.weight, by_class.per_row(by_class.total())
    )
    return rows.but(weight=share)


class Builder:
    """Builds summaries of the same rows, under their own weights or those of a resample."""

    def __init__(self, rows: Rows, detail: Detail = Detail.VALUES) -> None:
        if rows.truth.ndim == 2 and rows.truth.dtype.kind == "b" and rows.prediction is not None:
            # Each label is read many times, which is slow along a column of a matrix.
            rows = rows.but(truth=by_column(rows.truth), prediction=by_column(rows.prediction))
        self.rows, self.detail = rows, detail
        self.ranking: Ranking | None = None
        """The sorted scores of binary rows, once a summary has needed them."""
        self._for_resamples: dict[tuple[str, int], Ranking] = {}

    def build(self, needs: Iterable[Need], weight: Array | None = None) -> dict[Need, Any]:
        """Give each summary. With `weight`, rows have that weight and no variance is kept."""
        rows = self.rows
        detail: Detail | None = self.detail
        if weight is not None:
            rows, detail = rows.but(weight=weight, frequency=None), None
        layouts: dict[str, list[Need]] = {}
        for need in dict.fromkeys(needs):
            layouts.setdefault(need.layout, []).append(need)
        built: dict[Need, Any] = {}
        for layout, some in layouts.items():
            summaries: Iterable[Summary]
            # Columns of one row depend on each other, so their variance is summed row by row.
            fine = Detail.INFLUENCE if detail else detail
            if layout == "whole":
                summaries = self._build(rows, some, detail, (layout, 0))
            elif layout == "pooled":
                summaries = map(Pooled, self._build(rows.pooled(), some, fine, (layout, 0)))
            else:
                summaries = self._by_column(rows, some, fine, layout)
            built.update(zip(some, summaries, strict=True))
        return built

    def _by_column(
        self, rows: Rows, needs: list[Need], detail: Detail | None, layout: str
    ) -> list[Stacked]:
        rows = _balanced(rows) if layout == "balanced" else rows
        if detail is not None and any(need.kind is Ranking for need in needs):
            # Sorting reads the scores several times, and a column of a matrix is slow to read.
            rows = rows.but(score=by_column(rows.score))
        each = in_parallel(
            lambda j: self._build(rows.column(j), needs, detail, (layout, j)),
            range(rows.columns),
            len(rows) > _WORTH_SHARING,
        )
        return [Stacked(parts, layout == "balanced") for parts in zip(*each, strict=True)]

    def _build(
        self, rows: Rows, needs: list[Need], wanted: Detail | None, place: tuple[str, int]
    ) -> list[Any]:
        detail = wanted or Detail.VALUES
        terms = [need.term for need in needs if need.kind is Ranking and need.term]
        ranked = iter(sum_steps(self._ranking(rows, wanted, place), terms, detail) if terms else ())
        return [
            next(ranked) if need.kind is Ranking else _summarise(rows, need, detail)
            for need in needs
        ]

    def _ranking(self, rows: Rows, detail: Detail | None, place: tuple[str, int]) -> Ranking:
        if detail is None:
            if place not in self._for_resamples:
                self._for_resamples[place] = Ranking.build(rows, numbered=True)
            return self._for_resamples[place].weighted_as(rows)
        if place[0] != "whole":
            return Ranking.build(rows, detail == Detail.INFLUENCE)
        self.ranking = self.ranking or Ranking.build(rows, detail == Detail.INFLUENCE)
        return self.ranking


def _summarise(rows: Rows, need: Need, detail: Detail) -> Summary:
    if need.kind is Confusion:
        return Outcomes.build(rows) if rows.truth.dtype.kind == "b" else Confusion.build(rows)
    if need.kind is Moments:
        return Moments.build(rows, detail)
    assert need.term
    if need.kind is Means:
        return Means.build(rows, need.term, detail)
    return need.kind.build(rows, need.term)  # type: ignore[attr-defined]
