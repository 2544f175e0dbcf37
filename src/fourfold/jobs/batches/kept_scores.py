"""What a report makes of piles of scores: ranking summaries at once, and curves on request."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fourfold.errors import InputError, option
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.inputs.task import Task
from fourfold.jobs.batches.auc_bounds import TIES
from fourfold.jobs.batches.plan import Place, Plan
from fourfold.jobs.batches.score_matrix import ScoreMatrix
from fourfold.summaries.base import quotient
from fourfold.summaries.building import Need, Pooled, Stacked
from fourfold.summaries.kept import Kept
from fourfold.summaries.pile import Pile, end_to_end
from fourfold.summaries.ranges import Walk, walk_pile
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.sweep import Sweep


@dataclass(frozen=True, slots=True)
class Ranks:
    """How to get at the piles."""

    totals: dict[Place, Array]
    """The `class_weights` of each pile."""
    walker: Callable[[dict[Place, list[Walk]]], dict[Place, list[list[Any]]]]
    """Takes each pile's walks."""
    pile: Callable[[Place], Pile] | None = None
    """Gives a pile, if they are on this machine."""
    matrix: ScoreMatrix | None = None

    @classmethod
    def of_piles(cls, piles: dict[Place, Pile], plan: Plan, slices: int) -> "Ranks":
        """Rank piles that are on this machine."""
        totals = {place: x.totals(plan.groups_in(place, slices)) for place, x in piles.items()}
        return cls(totals, partial(_walk_here, piles.__getitem__), piles.__getitem__)

    @classmethod
    def of_matrix(cls, matrix: ScoreMatrix, plan: Plan) -> "Ranks":
        """Rank held rows, making each column's pile only while it is needed."""
        totals = {place: matrix.totals(place) for place in plan.piles}
        return cls(totals, partial(_walk_here, matrix.pile), matrix.pile, matrix)

    def summaries(self, plan: Plan, sliced: bool) -> list[dict[Need, Any]]:
        """Give the summaries of all rows and, if there are slices, of those."""
        levels = [False, True] if sliced else [False]
        walks = {place: [self._walk(plan, place, x) for x in levels] for place in plan.piles}
        walked, found = self.walker(walks), []
        for level in levels:
            columns: dict[Need, list[Any]] = {}
            for place, some in walks.items():
                for need, summary in zip(some[level].needs, walked[place][level], strict=True):
                    columns.setdefault(need, []).append(summary)
            found.append({need: self._stacked(need, x, level) for need, x in columns.items()})
        return found

    def columns(self, plan: Plan) -> Callable[[int], Pile] | None:
        """Give the pile of each class against the rest, from which curves are drawn."""
        pile, layout = self.pile, "whole" if plan.task.kind == "binary" else "columns"
        if pile is None or not (self.matrix or (layout, 0) in plan.piles):
            return None
        return lambda column: pile((layout, column))

    def _walk(self, plan: Plan, place: Place, sliced: bool) -> Walk:
        layout, each, stored = place[0], plan.groups_in(place, 1), self.totals[place]
        needs = [
            x for x in plan.ranked if x.layout == layout and (x in plan.by_slice or not sliced)
        ]
        if plan.steps and not sliced:
            needs.append(Need(Ranking, TIES, layout))
        owner, factor = np.arange(len(stored)) // each * sliced, None
        if layout == "balanced":
            cell = owner * each + np.arange(len(stored)) % each
            factor = quotient(1.0, np.bincount(cell, stored[:, :2].sum(axis=1))[cell])
        return Walk(tuple(needs), plan.detail, stored, owner, factor)

    def _stacked(self, need: Need, parts: list[Any], sliced: bool) -> Any:
        if need.layout in ("whole", "pooled"):
            return parts[0] if need.layout == "whole" else Pooled(parts[0])
        stacked = Stacked(parts, need.layout == "balanced")
        return self.matrix.with_variance(need, stacked, sliced) if self.matrix else stacked


def _walk_here(
    pile: Callable[[Place], Pile], walks: dict[Place, list[Walk]]
) -> dict[Place, list[list[Any]]]:
    return {place: walk_pile(pile(place), some) for place, some in walks.items()}


@dataclass(slots=True)
class _ByClass(Rows):
    """Stands for rows of which only each class against the rest was kept."""

    binary: Any = None

    def column(self, j: int) -> Rows:
        return self.binary(j)


class KeptScores(Kept):
    """`pile` gives the scores of a column, and is None if none were kept.

    `weighted_by` has those of ``sample_weight`` and ``frequency`` that the batches came with.
    """

    def __init__(
        self,
        task: Task,
        pile: Callable[[int], Pile] | None,
        costs: tuple[float, float],
        weighted_by: tuple[str, ...],
    ) -> None:
        super().__init__(None, None, costs)
        self._task, self._pile, self.weighted_by = task, pile, weighted_by
        self._sweep: Sweep | None = None

    @property
    def can_sweep(self) -> bool:
        return self._pile is not None

    def sweep(self) -> Sweep:
        self._sweep = self._sweep or Sweep.build(self._binary(0), None, self._costs)
        return self._sweep

    def rows(self) -> Rows:
        if self._task.kind in ("binary", "regression"):
            return super().rows()
        return _ByClass(np.empty(0), classes=len(self._task.classes), binary=self._binary)

    def _binary(self, column: int) -> Rows:
        if self._pile is None:
            raise InputError(
                "Curves take the scores, which this report did not keep. Batches keep them if a "
                f"metric such as roc_auc is asked for; on Dask, pass {option('resolution')} too."
            )
        return end_to_end([chunk.unsliced() for chunk in self._pile(column).chunks])
