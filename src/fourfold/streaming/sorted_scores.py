"""Ranking metrics of scores that are never in one array.

A threshold sweep goes through one range of scores at a time, from the highest down, and carries
only the weight of each class above that range. A `Place` names one column of scores.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import end_to_end
from fourfold.planning.plan import Plan
from fourfold.streaming.summarised import Summarised
from fourfold.summaries.base import quotient
from fourfold.summaries.building import Need
from fourfold.summaries.ranges import Place, RangeSweep
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.stacked import Pooled, Stacked
from fourfold.summaries.store import ScoreStore
from fourfold.summaries.sweep import Sweep
from fourfold.tables.auc_bounds import TIES

Sweeps = dict[Place, list[RangeSweep]]
Swept = dict[Place, list[list[Any]]]
"""For each place and each of its sweeps, a summary for each need."""


class SortedScores(ScoreStore):
    """Sorted runs on this machine. A subclass has them on a cluster."""

    def __init__(self, plan: Plan, summarised: Summarised) -> None:
        super().__init__(summarised.summaries.unit, plan.fixed_costs)
        self._plan, self._runs, self._slices = plan, summarised.runs, summarised.slices.size
        self._layout = "whole" if plan.task.kind == "binary" else "columns"
        self.can_sweep = (self._layout, 0) in self._runs
        self._sweep: Sweep | None = None

    def class_weights(self, place: Place) -> Array:
        """Give the total weight of each class, in each stored group."""
        return self._runs[place].totals(self.groups_in(place))

    def sweep_ranges(self, sweeps: Sweeps) -> Swept:
        """Take each sweep through the ranges of its scores, from the highest down."""
        swept = {}
        for place, some in sweeps.items():
            above = [np.zeros(sweep.totals.shape) for sweep in some]
            taken: list[list[Any]] = [[] for _ in some]
            for rows in self._runs[place].ranges():
                for at, sweep in enumerate(some):
                    taken[at].append(sweep.take(rows, above[at]))
                    above[at] += sweep.weights(rows)
            swept[place] = [sweep.finish(ranges) for sweep, ranges in zip(some, taken, strict=True)]
        return swept

    def groups_in(self, place: Place) -> int:
        """Give the number of stored groups: slices, or their classes if those are balanced."""
        return (self._slices or 1) * (len(self._plan.task.classes) if place[0] == "balanced" else 1)

    def summaries(self, owners: Sequence[Array]) -> list[dict[Need, Any]]:
        """Give the summaries that take sorted scores: of all rows, and then in some groupings.

        Each of the `owners` has the group of each stored slice.
        """
        levels, sweeps = [None, *owners], {}
        for place in self._plan.reduction.places:
            weights = self.class_weights(place)
            sweeps[place] = [self._range_sweep(place, weights, owner) for owner in levels]
        swept, found = self.sweep_ranges(sweeps), []
        for level in range(len(levels)):
            columns: dict[Need, list[Any]] = {}
            for place, some in sweeps.items():
                for need, summary in zip(some[level].needs, swept[place][level], strict=True):
                    columns.setdefault(need, []).append(summary)
            found.append({need: _of_columns(need, parts) for need, parts in columns.items()})
        return found

    def sweep(self) -> Sweep:
        self._sweep = self._sweep or super().sweep()
        return self._sweep

    def class_sweeps(self, columns: Sequence[int]) -> Iterator[Sweep]:
        if not self.can_sweep:
            return super().class_sweeps(columns)
        each = (self._runs[self._layout, column].runs for column in columns)
        return (
            Sweep.build(end_to_end([x.unsliced() for x in runs]), None, self._costs)
            for runs in each
        )

    def _range_sweep(self, place: Place, weights: Array, groups: Array | None) -> RangeSweep:
        plan, layout, each = self._plan, place[0], len(weights) // (self._slices or 1)
        sliced = groups is not None
        wanted = plan.needs.by_slice if sliced else plan.ranked
        needs = [need for need in plan.ranked if need.layout == layout and need in wanted]
        if plan.reduction.steps and not sliced:
            needs.append(Need(Ranking, TIES, layout))
        if plan.task.scores and layout == self._layout and not (sliced or self.can_sweep):
            needs.append(plan.gains)
        owner = np.zeros(len(weights), np.intp) if groups is None else groups.repeat(each)
        factor = None
        if layout == "balanced":
            cell = owner * each + np.arange(len(weights)) % each
            factor = quotient(1.0, np.bincount(cell, weights[:, :2].sum(axis=1))[cell])
        return RangeSweep(tuple(needs), plan.needs.detail, weights, owner, factor)


def _of_columns(need: Need, parts: list[Any]) -> Any:
    if need.layout in ("whole", "pooled"):
        return parts[0] if need.layout == "whole" else Pooled(parts[0])
    return Stacked(parts, need.layout == "balanced")
