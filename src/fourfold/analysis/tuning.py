"""Choose a threshold, and measure it on rows that had no say in the choice."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.analysis import choosing
from fourfold.analysis.choosing import Aim
from fourfold.analysis.folds import assign_folds_in_time
from fourfold.analysis.search import Choice, Goal
from fourfold.analysis.tuned_rows import TunedRows
from fourfold.catalog import Measure, find
from fourfold.errors import Note, figure
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import whole_number
from fourfold.kernels.coding import look_up
from fourfold.planning.plan import Plan
from fourfold.result import Result
from fourfold.summaries.confusion import Confusion

_MANY_ROWS = 1_000_000


def tune(plan: Plan, data: TunedRows, aim: Aim) -> Result:
    """Find the best threshold on all rows, and judge each row by one that was found without it."""
    rows = data.rows()
    chosen = choosing.choose(plan, rows, choosing.goal_of(plan, rows, aim, data.chunk.unit), aim)
    sweep, goal, cut = chosen.sweep, chosen.goal, float(chosen.best.threshold)
    seed = plan.settings.random_state
    parted, fold = assign_folds_in_time(
        rows, rows.truth, fold_count(rows, aim), seed, sweep.ranking.rows
    )
    if parted is not rows:
        sweep = choosing.sweep_of(plan, parted)
    choices = choosing.for_folds(chosen, sweep, fold)
    cuts = np.array([choice.threshold for choice in choices])

    plan = tuned_plan(plan, choosing.shown(plan, cut), goal.measures)
    held_out = parted.but(prediction=parted.score >= look_up(cuts, fold))
    result = data.result(plan, held_out, cut, sweep.ranking)
    names = [m.name for m in plan.measures if find(m.name)[0].summary is Confusion]
    same = dict(zip(names, choosing.same_rows(plan, sweep, cut, names, goal.unit), strict=True))
    add_tuning(result, aim, goal, same, len(choices), cut)
    result.tables["folds"] = choosing.folds_table(plan, choices)
    if not sweep.ranking.class_totals().all():
        message = "Every row is of one class, so this threshold says nothing about new rows."
        result.warnings.append(Note("one_class", message))
    result.warnings[:0] = _no_gain(result, chosen.best)
    if goal.rules:
        result.tables["rules"], notes = choosing.rules_table(plan, chosen, result.metrics)
        result.warnings += notes
    if goal.promises:
        result.tables["margin"] = choosing.margin_table(plan, chosen)
    return result


def fold_count(rows: Rows, aim: Aim) -> int:
    """Give the number of folds that was asked for, or else the usual one."""
    if aim.folds is None:
        return 10 if len(rows) <= _MANY_ROWS else 5
    return whole_number("folds", aim.folds, 2, 100)


def tuned_plan(plan: Plan, threshold: Any, first: Sequence[Measure]) -> Plan:
    """Give the plan its threshold, and put the goal's measures first."""
    measures = list({m.name: m for m in [*first, *plan.measures]}.values())
    return replace(plan, task=replace(plan.task, threshold=threshold), measures=measures)


def add_tuning(
    result: Result, aim: Aim, goal: Goal, same: Mapping[str, float], folds: int, cut: Any
) -> None:
    """Say how a result was tuned. `same` has the same-rows value of each metric that it moves."""
    table = dict(result.table("metrics"))
    for name in same:
        found = result.metrics[name]
        result.metrics[name] = replace(found, qualifiers=(*found.qualifiers, "approximate"))
    table["method"] = [estimate.method for estimate in result.metrics.values()]
    table["same_rows"] = [same.get(name, found.value) for name, found in result.metrics.items()]
    result.tables["metrics"], result.derive = table, None
    direction = "minimize" if goal.sign > 0 else "maximize"
    result.settings |= {direction: goal.objective.name, "folds": folds}
    if result.plan.settings.logits:
        result.settings["logit_threshold"] = cut
    if goal.rules:
        result.settings["on"] = aim.on
    if aim.max_flagged is not None:
        result.settings["max_flagged"] = float(aim.max_flagged)
    # The counts are cross-fitted, so they do not show whether the chosen threshold flags a row.
    result.warnings = [note for note in result.warnings if note.code != "flags_nothing"]
    if folds < 2:
        message = "One row or cluster cannot be cross-fitted, so these metrics are optimistic."
        result.warnings.append(Note("not_cross_fitted", message))


def _no_gain(result: Result, chosen: Choice) -> Iterator[Note]:
    """Say if using the model at this threshold gains nothing over treating every row alike."""
    if np.isposinf(chosen.threshold):
        message = "Flagging nobody is best, so the threshold is infinite (null in JSON)."
        yield Note("flag_nobody", message)
    elif "costs" in result.tables:
        cost, *blanket = result.table("costs")["expected_cost"]
        for who, theirs in zip(("nobody", "everybody"), blanket, strict=True):
            if cost > theirs * (1 + 1e-9):
                yield Note(
                    "costlier_threshold",
                    f"This threshold costs more than flagging {who}: {figure(cost)} a row against "
                    f"{figure(theirs)}, on rows not used to choose it.",
                )
