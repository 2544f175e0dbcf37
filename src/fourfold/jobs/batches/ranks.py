"""The summaries that are made of the piles of scores at the end, wherever those are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.jobs.batches.plan import Place, Plan
from fourfold.jobs.batches.rounding import TIES
from fourfold.jobs.batches.score_matrix import ScoreMatrix
from fourfold.summaries.base import quotient
from fourfold.summaries.building import Need, Pooled, Stacked
from fourfold.summaries.pile import Pile
from fourfold.summaries.ranges import Walk
from fourfold.summaries.ranking import Ranking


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
