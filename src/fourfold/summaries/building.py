"""Build the summaries that a set of metrics needs, each once."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.copying import by_column
from fourfold.kernels.threads import in_parallel
from fourfold.summaries.base import Detail, Mergeable, Record, Summary, Term
from fourfold.summaries.best_points import is_searched
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.joint import Joint
from fourfold.summaries.label_outcomes import LabelOutcomes, stacked
from fourfold.summaries.means import Means
from fourfold.summaries.operating import OperatingPoints
from fourfold.summaries.rank_sums import sum_steps
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.rare_ranking import AnyRanking, ranking_for
from fourfold.summaries.stacked import Pooled, Stacked, balanced

# With fewer rows than this, threads cost more than a column does.
_WORTH_SHARING = 1 << 15
# With fewer than this, a call for each label costs more than its rows do.
_WORTH_A_CALL = 1 << 10
# So few columns are copied one at a time, which spares a second matrix.
_MOST_COPIED_APART = 8


class Need(NamedTuple):
    """A summary that a metric, table or baseline reads."""

    kind: Any
    """A `Buildable` class, or `Ranking`."""
    term: Term | None = None
    layout: str = "whole"
    """How rows with several classes, labels or outputs are presented to it.

    "whole": as they are. "columns": one at a time. "balanced": one class at a time, with every
    class given the same total weight. "pooled": all columns end to end.
    """

    @property
    def merges(self) -> bool:
        """Whether the summary can be built from parts of the rows."""
        return issubclass(self.kind, Mergeable)

    def from_record(self, record: Record) -> Any:
        """Give the summary that a saved state holds for this need."""
        if self.layout == "columns":
            joint = record["joint"] and Joint.from_record(record["joint"])
            return stacked(list(map(self.kind.from_record, record["columns"])), joint=joint)
        return self.kind.from_record(record)


_LABEL_COUNTS = Need(Confusion, None, "columns")


class Builder:
    """Builds summaries of the same rows, under their own weights or those of a resample."""

    def __init__(
        self, rows: Rows, detail: Detail = Detail.VALUES, ranking: Ranking | None = None
    ) -> None:
        if rows.truth.ndim == 2 and rows.truth.dtype.kind == "b" and rows.prediction is not None:
            # Each label is read many times, which is slow along a column of a matrix.
            rows = rows.but(truth=by_column(rows.truth), prediction=by_column(rows.prediction))
        self.rows, self.detail = rows, detail
        self.ranking: AnyRanking | None = ranking
        """The sorted scores of binary rows, once a summary has needed them."""
        self._for_resamples: dict[tuple[str, int], Ranking] = {}

    def build(self, needs: Iterable[Need], weight: Array | None = None) -> dict[Need, Any]:
        """Give each summary. With `weight`, rows have that weight and no variance is kept."""
        rows = self.rows
        detail: Detail | None = self.detail
        if weight is not None:
            rows, detail = rows.but(weight=weight, frequency=None), None
        layouts: dict[tuple[str, bool], list[Need]] = {}
        for need in dict.fromkeys(needs):
            layouts.setdefault((need.layout, need.kind is Ranking), []).append(need)
        built: dict[Need, Any] = {}
        for (layout, ranked), some in layouts.items():
            summaries: Iterable[Summary]
            # Columns of one row depend on each other, so their variance is summed row by row.
            fine = Detail.INFLUENCE if detail else detail
            seen = rows.for_ranking() if ranked and not self._is_sorted(layout, detail) else rows
            if layout == "whole":
                summaries = self._build(seen, some, detail, (layout, 0))
            elif layout == "pooled":
                summaries = map(Pooled, self._build(seen.pooled(), some, fine, (layout, 0)))
            else:
                summaries = self._by_column(seen, some, fine, layout)
            built.update(zip(some, summaries, strict=True))
        return built

    def _is_sorted(self, layout: str, detail: Detail | None) -> bool:
        """Tell whether an earlier resample has sorted the last column's scores, and so all."""
        last = self.rows.columns - 1 if layout in ("columns", "balanced") else 0
        return detail is None and all((layout, j) in self._for_resamples for j in range(last + 1))

    def _by_column(
        self, rows: Rows, needs: list[Need], detail: Detail | None, layout: str
    ) -> list[Stacked]:
        rows = balanced(rows) if layout == "balanced" else rows
        if needs == [_LABEL_COUNTS] and len(rows) < _WORTH_A_CALL:
            return [LabelOutcomes.of_rows(rows)]
        # Sorting reads the scores several times, and a column of a matrix is slow to read.
        sorts, count = detail is not None and needs[0].kind is Ranking, rows.columns
        if sorts and count > _MOST_COPIED_APART:
            rows = rows.but(score=by_column(rows.score))

        def of_column(j: int) -> list[Any]:
            column = rows.column(j)
            if sorts:
                column.score = np.ascontiguousarray(column.score)
            return self._build(column, needs, detail, (layout, j))

        each = in_parallel(of_column, range(count), len(rows) > _WORTH_SHARING)
        return [stacked(parts, layout == "balanced") for parts in zip(*each, strict=True)]

    def _build(
        self, rows: Rows, needs: list[Need], wanted: Detail | None, place: tuple[str, int]
    ) -> list[Any]:
        detail = wanted or Detail.VALUES
        if needs[0].kind is not Ranking:
            means = [x for x in needs if x.kind is Means and rows.group is not None]
            each = Means.build_each(rows, [x.term for x in means], detail) if means else []
            built = dict(zip(means, each, strict=True))
            return [built.get(x) or x.kind.build(rows, x.term, detail) for x in needs]
        every = [need.term for need in needs if need.term]
        ranking, found = self._ranking(rows, every, wanted, place), dict[Term, Any]()
        for searched, build in ((False, sum_steps), (True, OperatingPoints.of_ranking)):
            if terms := [term for term in every if is_searched(term) == searched]:
                found |= dict(zip(terms, build(ranking, terms, detail), strict=True))
        return [found[term] for term in every]

    def _ranking(
        self, rows: Rows, terms: list[Term], detail: Detail | None, place: tuple[str, int]
    ) -> Any:
        if detail is None:
            if place not in self._for_resamples:
                self._for_resamples[place] = Ranking.build(rows, numbered=True)
            return self._for_resamples[place].weighted_as(rows)
        if place[0] != "whole":
            return ranking_for(terms, rows, detail)
        if not isinstance(self.ranking, Ranking):
            self.ranking = ranking_for(terms, rows, detail)
        return self.ranking
