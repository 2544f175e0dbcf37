"""Rows with a score for each class that are too many to join, ranked a column at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.jobs.batches.plan import Place, Plan
from fourfold.jobs.batches.summarised import to_rank
from fourfold.jobs.batches.tally import Tally
from fourfold.summaries.base import Detail
from fourfold.summaries.building import Builder, Need, Stacked
from fourfold.summaries.pile import Pile, class_weights, end_to_end
from fourfold.uncertainty.linear import spread_of_effects


class ScoreMatrix:
    """The rows that a tally holds. Only one column's scores are ever copied."""

    def __init__(self, tally: Tally, plan: Plan) -> None:
        unit, self._plan = max(piece.unit for piece in tally.held), plan
        self._groups, self._parts = len(tally.keys) or 1, []
        for piece in tally.held:
            rows = piece.decided(plan.survey, plan.task, plan.settings, predict=False)
            weight = rows.weight if piece.unit == unit else rows.weight * (piece.unit / unit)
            self._parts.append(rows.but(weight=weight, prediction=None, groups=self._groups))

    def totals(self, place: Place) -> Array:
        """Give the class weights of a pile without making it."""
        groups = self._plan.groups_in(place, self._groups)
        return np.sum([class_weights(to_rank(rows, *place), groups) for rows in self._parts], 0)

    def pile(self, place: Place) -> Pile:
        """Sort one column."""
        return Pile(
            tuple(x for rows in self._parts for x in Pile.build(to_rank(rows, *place)).chunks)
        )

    def with_variance(self, need: Need, summary: Stacked, sliced: bool) -> Stacked:
        """Let an average over the columns find its variance, by ranking them again."""
        return _Revisited(summary.parts, summary.balanced, partial(self._variance, need, sliced))

    def _variance(self, need: Need, sliced: bool, summary: Stacked, slope: Any) -> Array:
        rows = end_to_end([part.but(score=None) for part in self._parts])
        rows, need = rows if sliced else rows.unsliced(), need._replace(layout="whole")

        def add(column: int, slope: Any, binary: Rows, total: Array) -> None:
            binary = binary.but(score=np.concatenate([x.score[:, column] for x in self._parts]))
            built = Builder(binary, Detail.INFLUENCE).build([need])
            built[need].add_influence(slope, binary, total)

        parts = [_Column(x.view, partial(add, j)) for j, x in enumerate(summary.parts)]
        return spread_of_effects(Stacked(parts, summary.balanced).influence(slope, rows), rows)[0]


@dataclass(frozen=True, slots=True)
class _Column:
    view: Callable[[], Any]
    add_influence: Callable[[Any, Rows, Array], None]


@dataclass(frozen=True, slots=True)
class _Revisited(Stacked):
    find_variance: Any = None

    def variance(self, slope: Any) -> Array:
        return self.find_variance(self, slope)
