"""Choose the threshold of one binary column: on all rows, and for each fold on the others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.analysis.margins import too_few_rows, with_margins
from fourfold.analysis.promises import Promise
from fourfold.analysis.search import Choice, Goal, cross_fit, search
from fourfold.catalog import Measure
from fourfold.checks import Rule
from fourfold.errors import InputError, Note, beside_limit, figure, option
from fourfold.estimate import Estimate
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import number
from fourfold.kernels.copying import gather
from fourfold.planning.plan import Plan
from fourfold.result import Table, table_of
from fourfold.summaries.base import Detail
from fourfold.summaries.clusters import TOTALS
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.sets import Needs, SummarySet
from fourfold.summaries.sweep import Sweep
from fourfold.tables.classes import closed_form_only
from fourfold.tables.curves import as_probability, count_measure, values_at
from fourfold.uncertainty.estimates import estimate


class Aim(NamedTuple):
    """The keywords of `tune_threshold` that say what to look for."""

    maximize: str | None
    minimize: str | None
    rules: list[Rule]
    max_flagged: float | None
    folds: int | None
    on: str


class Chosen(NamedTuple):
    """The outcome of the search on all rows."""

    sweep: Sweep
    goal: Goal
    """With the margins that the rules take on these rows."""
    best: Choice
    relaxed: list[Choice]
    """The best without each rule in turn."""
    without_margin: Choice


def goal_of(plan: Plan, rows: Rows, aim: Aim, unit: float) -> Goal:
    """Prepare the objective and the rules, as metrics of one binary column."""
    maximize, minimize, rules, max_flagged, *_ = aim
    if (maximize and minimize) or not (maximize or minimize or plan.priced):
        costs = f"{option('cost_fp')} and {option('cost_fn')}; " * (plan.task.kind == "binary")
        raise InputError(
            f"Say what to aim for, with one of: {costs}"
            f"{option('maximize', 'f1')}; {option('minimize', 'fpr')}."
        )
    objective = count_measure(plan, maximize or minimize or "expected_cost")
    if objective.metric.better == ("lower" if maximize else "higher"):
        right = option("minimize" if maximize else "maximize", objective.name)
        raise InputError(f"That would make {objective.name} as bad as it can be. Pass {right}.")
    weight = float(rows.unsliced().total()[0])
    if max_flagged is not None:
        cap = number(
            "max_flagged", max_flagged, "a number of rows, or a share below 1", closed=True
        )
        share = cap if cap < 1 else min(cap / (weight * unit), 1)
        rules = [*rules, Rule("selection_rate", False, share)]
    measured = [(rule, count_measure(plan, rule.metric)) for rule in rules]
    plan.check_priced([objective, *(measure for _, measure in measured)])
    return Goal(objective, -1 if maximize else 1, measured, weight, unit)


def sweep_of(plan: Plan, rows: Rows) -> Sweep:
    """Sort binary rows, and keep their numbers."""
    return Sweep.build(rows, Ranking.build(rows.unsliced(), numbered=True), plan.fixed_costs)


def choose(plan: Plan, rows: Rows, goal: Goal, aim: Aim) -> Chosen:
    """Find the best threshold that keeps the rules, or say why there is none."""
    sweep = sweep_of(plan, rows)
    best, *relaxed = search(sweep, goal, relaxed=True)
    if best.shortfall > 0:
        raise _out_of_reach(plan, sweep, goal, best)
    without_margin = best
    if aim.on == "bound":
        goal = with_margins(plan, rows.but(block=None), sweep, goal, len(aim.rules))
        goal = goal if rows.block is None else _over_time(plan, rows, sweep, goal)
    if goal.promises:
        best, *relaxed = search(sweep, goal, relaxed=True)
        if best.shortfall > 0:
            error = too_few_rows(plan, rows, sweep, goal)
            longer = f" With {option('time')}, further rows must come from further times."
            raise error if rows.block is None else InputError(f"{error}{longer}")
    return Chosen(sweep, goal, best, relaxed, without_margin)


def _over_time(plan: Plan, rows: Rows, sweep: Sweep, goal: Goal) -> Goal:
    """Widen each margin to the bound that allows for errors that linger."""
    plan = replace(plan, settings=replace(plan.settings, interval="auto"))

    def bound_at(promise: Promise, cut: float) -> float:
        flagged = rows.but(prediction=rows.score >= cut)
        (found,) = measured(plan, [promise.measure], flagged, goal.unit, (0, 1), True).values()
        return found.floor if promise.rule.at_least else found.ceiling

    each = {at: x.calibrated(sweep, partial(bound_at, x)) for at, x in goal.promises.items()}
    return replace(goal, promises=each)


def measured(
    plan: Plan,
    measures: list[Measure],
    rows: Rows,
    unit: float,
    classes: tuple[Any, ...],
    intervals: bool = False,
) -> dict[str, Estimate]:
    """Measure all rows together, with any intervals in closed form."""
    settings = (
        closed_form_only(plan.settings) if intervals else replace(plan.settings, interval=None)
    )
    needs = Needs((), detail=Detail.VARIANCE if settings.interval else Detail.VALUES)
    wanted = list(dict.fromkeys([TOTALS, *(measure.need for measure in measures)]))
    summaries = SummarySet.of_groups(rows.unsliced(), wanted, needs, unit, rows.block is not None)
    return {k: x.overall(classes) for k, x in estimate(measures, summaries, settings).items()}


def for_folds(chosen: Chosen, sweep: Sweep, fold: Array) -> list[Choice]:
    """Choose for each fold from the others. `sweep` is of the rows as the folds parted them."""
    count = int(fold.max()) + 1
    if fold.min() == count - 1:
        return [chosen.best] * count
    assert sweep.ranking.rows is not None
    return cross_fit(sweep, chosen.goal, gather(fold, sweep.ranking.rows), count)


def shown(plan: Plan, threshold: float) -> float:
    """Give a threshold on the scores as reports do: for logits, as a probability."""
    return float(as_probability(threshold) if plan.settings.logits else threshold)


def same_rows(
    plan: Plan, sweep: Sweep, threshold: float, names: Sequence[str], unit: float
) -> list[float]:
    """Give count metrics at a threshold, on the rows that chose it."""
    point = sweep.at(np.array([threshold]))
    measures = [count_measure(plan, name) for name in names]
    return [float(values_at(m, point)[0]) * m.scale(unit) for m in measures]


def _out_of_reach(plan: Plan, sweep: Sweep, goal: Goal, nearest: Choice) -> InputError:
    names = [rule.metric for rule, _ in goal.rules]
    if np.isinf(nearest.shortfall):
        undefined = " or ".join(dict.fromkeys([goal.objective.name, *names]))
        return InputError(f"At every threshold, {undefined} is undefined. Are both classes there?")
    values = same_rows(plan, sweep, nearest.threshold, names, goal.unit)
    reached = " and ".join(f"{name} {figure(x)}" for name, x in zip(names, values, strict=True))
    return InputError(
        f"No threshold gives {' and '.join(str(rule) for rule, _ in goal.rules)}. The nearest is "
        f"{reached}, at a threshold of {shown(plan, nearest.threshold):g}."
    )


def folds_table(plan: Plan, choices: Sequence[Choice]) -> Table:
    """Give each fold's threshold."""
    return {
        "fold": list(range(1, len(choices) + 1)),
        "threshold": [shown(plan, choice.threshold) for choice in choices],
        "met_goal": [bool(choice.shortfall == 0) for choice in choices],
    }


def margin_table(plan: Plan, chosen: Chosen) -> Table:
    """Give the threshold and the objective with the margin and without."""
    sweep, goal, best, _, without_margin = chosen
    cuts, name = (best.threshold, without_margin.threshold), goal.objective.name
    return {
        "on": ["bound", "estimate"],
        "rules": [", ".join(str(one.rule) for one in goal.promises.values())] * 2,
        "threshold": [shown(plan, cut) for cut in cuts],
        "metric": [name, name],
        "same_rows": [same_rows(plan, sweep, cut, [name], goal.unit)[0] for cut in cuts],
    }


def rules_table(
    plan: Plan, chosen: Chosen, cross_fitted: Mapping[str, Estimate]
) -> tuple[Table, list[Note]]:
    """Set each rule beside what was measured, and warn of those that new rows may miss."""
    sweep, goal, best, relaxed, _ = chosen
    rows, notes = [], []
    for at, ((rule, measure), freer) in enumerate(zip(goal.rules, relaxed, strict=True)):
        found = cross_fitted[measure.name]
        bound = found.floor if rule.at_least else found.ceiling
        if promise := goal.promises.get(at):
            cut = np.array([best.threshold])
            bound = float(promise.bounds(sweep, cut, 1 - promise.confidence)[0])
        tested = found.value if np.isnan(bound) else bound
        holds = bool(rule.shortfall(tested) <= 0)
        binds = bool(freer.loss < best.loss - 1e-12 * abs(freer.loss))
        (same,) = same_rows(plan, sweep, best.threshold, [measure.name], goal.unit)
        rows.append((str(rule), same, found.value, bound, binds, holds))
        if not holds:
            message = (
                f"{rule} holds on the rows used for tuning, but new data may well miss it: "
                f"cross-fitted, {rule.metric} is {beside_limit(found.value, rule.limit)}"
            )
            if not np.isnan(bound):
                message += f", and its one-sided bound is {beside_limit(bound, rule.limit)}"
            notes.append(Note("rule_may_fail", f"{message}."))
    names = ("rule", "same_rows", "cross_fitted", "bound", "binds", "bound_meets_rule")
    return table_of(names, rows), notes
