"""A column as the trivial model: its metrics, and the model's skill against it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fourfold.analysis.paired_slices import (
    estimates_of,
    members_of,
    own_estimates,
    paired_on,
    within,
)
from fourfold.analysis.pairs import VERDICTS, Contest
from fourfold.analysis.results import metrics_table, summarise
from fourfold.analysis.slices import key_columns
from fourfold.catalog import Measure
from fourfold.estimate import Estimate
from fourfold.inputs.chunk import Chunk
from fourfold.inputs.clock import parted
from fourfold.inputs.containers import Array
from fourfold.planning.plan import Plan
from fourfold.result import Result, Table, table_of
from fourfold.summaries.store import RowStore
from fourfold.summaries.timeline import Timeline
from fourfold.uncertainty.differences import differences
from fourfold.uncertainty.paired import Paired
from fourfold.uncertainty.significance import holm
from fourfold.uncertainty.skill import AGAINST_BASELINE, best_of, skill_of

_COLUMNS = ("metric", "value", "baseline", "skill", "low", "high", "p_value", "verdict", "reason")
_MOST_UNASKED = 200
"""Each slice or period takes a comparison of its own, so longer tables are made on request."""


def add_skill(result: Result, chunk: Chunk) -> None:
    """Set the report of a chunk's first model against its second, which is the baseline."""
    plan, timeline = result.plan, None
    cells = rows = [chunk.rows(plan.task, model, plan.predicts) for model in (0, 1)]
    if chunk.traffic:
        timeline = Timeline.of_rows(chunk.traffic, chunk.slices, cells[0])
        rows = list(map(timeline.in_blocks, cells))
    both = (summarise(plan, one.unsliced(), chunk.unit, paired=True) for one in rows)
    sets, stores = zip(*both, strict=True)
    paired, trivial = Paired(sets), estimates_of(plan, sets[1])
    found = [
        _row(plan, x, _best(plan, x, chunk), paired, [result.metrics[x.name], trivial[x.name]])
        for x in plan.measures
    ]
    values = {name: one.value for name, one in trivial.items()}
    result.tables["metrics"] = partial(metrics_table, result.metrics, values.copy)
    result.tables["skill"] = table_of(_COLUMNS, found)
    best = _best(plan, plan.measures[0], chunk)

    def add(name: str, groups: int, make: Callable[[], Table]) -> None:
        if groups <= _MOST_UNASKED:
            result.tables[name] = make()
            return
        for store in stores:
            store.seal()
        result.long_tables[name] = make

    if result.slices:
        group = rows[0].group.copy()
        add("slice_skill", rows[0].groups, partial(_of_slices, result, stores, best, group))
    if timeline:
        level = timeline.levels[0]
        first, every = timeline.clock.starts(timeline.period, parted(timeline.traffic.slices)[0])
        starts, group = [every[at - first] for at in level.position], level.rows(cells[0]).group
        add("period_skill", level.size, partial(_of_periods, plan, stores, best, group, starts))


def _best(plan: Plan, measure: Measure, chunk: Chunk) -> float:
    """Rows that are already scored have no range, but a loss that is never negative ends at 0."""
    is_loss = plan.task.kind == "values" and measure.metric.better == "lower"
    if is_loss and measure.need == plan.values and all(x.min() >= 0 for x in chunk.scores):
        return 0.0
    return best_of(measure)


def _row(
    plan: Plan,
    measure: Measure,
    best: float,
    paired: Paired,
    estimates: Sequence[Estimate],
    family: int = 1,
) -> tuple[Any, ...]:
    settings = plan.settings
    plain = differences(measure, paired, estimates, AGAINST_BASELINE, settings, family)
    contest = Contest(measure, estimates, AGAINST_BASELINE, plain, paired.units)
    (verdict,) = VERDICTS[contest.outcomes(plain.p_value, settings.confidence)]
    *figures, reason = skill_of(measure, best, paired, estimates, plain, settings)
    values = (one.value for one in estimates)
    return measure.name, *values, *figures, float(plain.p_value[0]), verdict, reason


def _of_groups(
    plan: Plan, stores: Sequence[RowStore], best: float, groups: list[Array], **changes: Any
) -> Table:
    """Give the first metric's skill among each list of rows."""
    alone, found, cases = replace(plan, measures=plan.measures[:1]), [], []
    rows = [store.rows().but(**changes) for store in stores]
    for members in groups:
        paired = paired_on(alone, within(rows, members), stores[0].unit)
        estimates = own_estimates(alone, paired, plan.settings)
        found.append(_row(alone, plan.measures[0], best, paired, estimates, len(groups)))
        cases.append(paired.rows().cases)
    return {"rows": cases} | table_of(_COLUMNS, found)


def _of_slices(result: Result, stores: Sequence[RowStore], best: float, group: Array) -> Table:
    assert result.slices
    named, order = key_columns(result.slices, ("rows", "p_adjusted", *_COLUMNS))
    members = members_of(group, order.size)
    order = order[[members[at].size > 0 for at in order]]
    table = _of_groups(result.plan, stores, best, [members[at] for at in order])
    adjusted, verdict, reason = holm(np.array(table["p_value"])), *map(table.pop, _COLUMNS[-2:])
    verdict = np.where(adjusted <= 1 - result.plan.settings.confidence, verdict, VERDICTS[0])
    tested = {"p_adjusted": adjusted.tolist(), "verdict": verdict.tolist(), "reason": reason}
    return {name: column[order].tolist() for name, column in named.items()} | table | tested


def _of_periods(
    plan: Plan, stores: Sequence[RowStore], best: float, group: Array, starts: list[Any]
) -> Table:
    """A period has too few blocks of time to show what lingers, so it gets no verdict."""
    members = members_of(group, len(starts))
    filled = [at for at, own in enumerate(members) if own.size]
    table = _of_groups(plan, stores, best, [members[at] for at in filled], block=None)
    del table["p_value"], table["verdict"]
    return {"period": [starts[at] for at in filled]} | table
