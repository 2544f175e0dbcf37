"""The metrics made ready for a task, and every summary that the report will read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from fourfold.catalog import Measure
from fourfold.catalog.definition import is_built_in
from fourfold.inputs.containers import Array
from fourfold.inputs.deciding import decide
from fourfold.inputs.profile import DataProfile
from fourfold.inputs.reduced import Fields
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import Settings
from fourfold.inputs.task import Task
from fourfold.planning import asked, budget
from fourfold.planning.arrival import fields_read
from fourfold.planning.setup import Setup, cost_columns_of
from fourfold.summaries.base import Detail, Smooth, Term
from fourfold.summaries.bins import BinCells, Bins
from fourfold.summaries.building import Need
from fourfold.summaries.clusters import TOTALS
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.means import Means
from fourfold.summaries.pools import Pools
from fourfold.summaries.ranges import Place
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.sets import Needs, fits_joint


def _stakes(rows: Rows) -> Array:
    """Give what a false alarm would cost on each negative, and a miss on each positive."""
    sides = ((rows.cost_fp, ~rows.truth), (rows.cost_fn, rows.truth))
    return np.stack([side * (0.0 if cost is None else cost) for cost, side in sides])


STAKES = Need(Means, Term(_stakes))
_WIDE = 64


class Reduction(NamedTuple):
    """How to summarise a part of the rows. It holds no metric, so a worker needs no catalogue."""

    task: Task
    predicts: bool
    needs: Needs
    places: tuple[Place, ...]
    """The sets of scores to keep in order."""
    steps: int | None
    """Into how many steps scores from 0 to 1 are rounded, if they are."""
    fused: Fields | None


@dataclass(frozen=True)
class Plan(Setup):
    """Everything that is decided before anything is measured."""

    measures: Sequence[Measure] = ()

    def fused(self, needs: Needs) -> Fields | None:
        """Give the fields of a score for each class to compute in one pass, ahead of these needs.

        They take memory for each row, so narrow scores are left to be read a block at a time.
        """
        task = self.task
        if task.kind != "multiclass" or not task.scores:
            return None
        each = {fields_read(measure.metric) for measure in self.measures}
        if any(need.kind is Bins for need in needs.overall):
            each.add(frozenset(["confidence"]))
        read = list(filter(None, each))
        spare = self.ranked or len(task.classes) >= _WIDE
        worth_it = len(read) > 1 or (read and task.logits)
        return frozenset().union(*read) if worth_it and spare else None

    @property
    def predicts(self) -> bool:
        """Whether any measure may read the predictions."""
        # A user's own term may read the predictions, whatever else it says that it reads.
        return any(
            m.metric.reads == "predictions" or not is_built_in(m.metric) for m in self.measures
        )

    @cached_property
    def needs(self) -> Needs:
        """The summaries that the measures, tables and baselines read, with the rows at hand."""
        task, settings = self.task, self.settings
        measured = [measure.need for measure in self.measures]
        if task.predictions and any(m.metric.reads == "predictions" for m in self.measures):
            measured.append(self.counts)
        overall = measured.copy()
        if task.kind == "regression":
            overall.append(self.moments)
        elif task.kind != "values" and not any(has_class_totals(need) for need in measured):
            overall.append(self.class_counts)
        overall += [STAKES] if self.cost_columns else []
        if self.calibrates:
            overall += [self.calibration] * bool(settings.get("bins"))
            overall += [self.reliability] * (
                settings.metrics is None or self.calibration in overall
            )
        return self._needs(overall, measured)

    def _needs(self, overall: list[Need], measured: Sequence[Need]) -> Needs:
        by_cluster = [need for need in measured if need.merges and need.kind is not Bins]
        for need in overall:
            # A cell for each cluster and narrow bin would be nearly a cell for each row.
            if need.kind is Pools or need == self.reliability:
                by_cluster.append(self.calibration_cells)
            elif need.kind is Bins:
                by_cluster.append(need._replace(kind=BinCells))
        if self.settings.interval and self.profile.has("sample_weight"):
            overall = [*overall, TOTALS]
        whole, by_slice, by_unit = (
            tuple(dict.fromkeys(x)) for x in (overall, [*measured, TOTALS], by_cluster)
        )
        return Needs(
            whole, by_slice, by_unit, Detail.VARIANCE if self.settings.interval else Detail.VALUES
        )

    @cached_property
    def ranked(self) -> tuple[Need, ...]:
        """The needs that take all scores in order, and so cannot be met a part at a time."""
        # Restating probabilities takes the prevalence of all rows, which is known only at the end.
        kinds = (Ranking, Pools) if self.settings.prevalence is None else (Ranking, Pools, Bins)
        return tuple(need for need in self.needs.overall if need.kind in kinds)

    @cached_property
    def reduction(self) -> Reduction:
        """What is kept of rows that are not held, including what rows at hand give on request."""
        overall, measured = (
            [need for need in level if need not in (*self.ranked, TOTALS)]
            for level in (self.needs.overall, self.needs.by_slice)
        )
        if self.task.kind == "values":
            # Only the last row shows whether all are 0 or 1, so both ways to the mean are kept.
            overall = measured = [self.counts, self.values, *measured]
        if self.calibrates and self.settings.prevalence is None:
            overall += [self.calibration, self.reliability]
        if self.task.kind == "regression" and set(measured) != {self.moments}:
            overall.append(self.distribution)
        places = tuple(
            (layout, column)
            for layout in dict.fromkeys(need.layout for need in self.ranked)
            for column in range(1 if layout in ("whole", "pooled") else len(self.task.classes))
        )
        steps = None
        if (resolution := self.settings.resolution) is not None:
            steps = ceil(resolution if resolution > 1 else 1 / resolution - 1e-6)
        needs = self._needs(overall, measured)
        return Reduction(self.task, self.predicts, needs, places, steps, self.fused(needs))

    @property
    def ranks_take_rows(self) -> bool:
        """Whether the intervals of ranking metrics take each row whole, not just sorted scores."""
        resampled = any(m.metric.interval == "bootstrap" for m in self.measures)
        several = any(need.layout != "whole" for need in self.ranked)
        exact = self.ranked and self.settings.interval and not self.settings.resolution
        return bool(exact and (resampled or several or self.profile.has("cluster")))

    @property
    def reads_rows(self) -> bool:
        """Whether the report would differ at all if it came from the summaries of the rows."""
        profile, lead, needs = self.profile, self.measures[0], self.reduction.needs.overall
        if self.settings.resolution or not self.settings.interval:
            return self.distribution in needs
        exact_test = lead.proportion and not any(map(profile.has, ("sample_weight", "cluster")))
        wide = not fits_joint(len(self.task.classes), profile.has("by"))
        return (
            self.distribution in needs
            or self.ranks_take_rows
            or profile.has("time")
            or (profile.has("by") and not exact_test)
            or (wide and any(need.layout == "columns" for need in needs))
            or any(map(_may_be_resampled, self.measures))
        )

    def is_large(self, size: int) -> bool:
        """Tell whether so many rows are beyond the budget."""
        return size * self.profile.width > budget.BUDGET


def _may_be_resampled(measure: Measure) -> bool:
    """Tell whether an interval may have no closed form, which for a user's formula shows late."""
    kind, metric = measure.need.kind, measure.metric
    smooth = kind in (Ranking, Bins) or issubclass(kind, Smooth)
    return not is_built_in(metric) or (metric.interval == "auto" and not smooth)


def has_class_totals(need: Need) -> bool:
    """Tell whether a summary's view has the weight of each true class."""
    return need.kind in (Confusion, Ranking) and need.layout in ("whole", "columns")


def make_plan(profile: DataProfile, settings: Settings) -> Plan:
    """Decide the task and prepare the measures."""
    # A column of costs says as much about the task as a number does.
    stand_ins: dict[str, Any] = dict.fromkeys(cost_columns_of(profile), 0.0)
    seen = replace(settings, **stand_ins) if stand_ins else settings
    task = decide(profile, seen)
    asked.refuse_for_other_tasks(task, seen)
    if settings.cost_matrix is not None:
        settings = asked.with_ordered_costs(settings, task, seen)
    setup = Setup(profile, settings, task)
    measures = asked.measures_asked(settings, task, setup.priced, setup.measure)
    setup.check_priced(measures)
    asked.refuse_unread(settings, measures, setup.calibrates)
    return Plan(profile, settings, task, measures)
