"""From the state of some batches to the result that one pass over their rows would give."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fourfold.errors import InputError, Note, counted
from fourfold.inputs.labels import in_order
from fourfold.inputs.rows import Rows
from fourfold.inputs.slices import Slices
from fourfold.jobs import baselines, curves
from fourfold.jobs.assembly import assemble
from fourfold.jobs.batches.facts import Facts
from fourfold.jobs.batches.folded import JOINT, Folded
from fourfold.jobs.batches.keeping import KeptScores
from fourfold.jobs.batches.pieces import joined
from fourfold.jobs.batches.plan import Place, Plan, pose_facts, refuse_scores_as_quantities
from fourfold.jobs.batches.ranks import Ranks
from fourfold.jobs.batches.rounding import add_auc_bounds
from fourfold.jobs.batches.score_matrix import ScoreMatrix
from fourfold.jobs.batches.state import State
from fourfold.jobs.batches.tally import Key, Tally
from fourfold.jobs.evaluate import evidence_of, measure_rows
from fourfold.jobs.problem import Problem
from fourfold.jobs.slicing import add_slices
from fourfold.result import Result
from fourfold.summaries.base import quotient
from fourfold.summaries.building import Builder, Need
from fourfold.summaries.joint import JointlyStacked
from fourfold.summaries.pile import Pile
from fourfold.summaries.ranges import Walk, walk_pile
from fourfold.uncertainty.estimates import Evidence

MOST_JOINED = 1 << 23
"""Up to so many labels and scores, rows that were held are measured as if they had come at once."""


def report_on(state: State, notes: Sequence[Note] = ()) -> Result:
    """Measure rows that are all on this machine."""
    problem = problem_of(state, notes)
    assert state.facts
    plan = Plan.of(problem, state.facts.survey)
    tally = state.tally.with_slices(ordered_keys(state.tally.keys))
    pile: Callable[[Place], Pile]
    matrix = None
    if plan.wants_rows and tally.held:
        if tally.cells <= MOST_JOINED:
            return _report_on_rows(problem, state.facts, plan, tally)
        matrix, tally = ScoreMatrix(tally, plan), tally.fold(replace(plan, ranked=()))
        pile, totals = matrix.pile, {place: matrix.totals(place) for place in plan.piles}
    else:
        tally = tally.fold(plan)
        piles, groups = tally.folded.piles if tally.folded else {}, len(tally.keys) or 1
        pile = piles.__getitem__
        totals = {place: x.totals(plan.groups_in(place, groups)) for place, x in piles.items()}

    def walker(walks: dict[Place, list[Walk]]) -> dict[Place, list[list[Any]]]:
        return {place: walk_pile(pile(place), some) for place, some in walks.items()}

    return report_on_summaries(problem, state.facts, tally, Ranks(totals, walker, pile, matrix))


def _report_on_rows(problem: Problem, facts: Facts, plan: Plan, tally: Tally) -> Result:
    piece = joined(tally.held)
    problem.unit, problem.slices = piece.unit, _slices(facts, tally.keys)
    rows = piece.decided(plan.survey, plan.task, plan.settings, plan.predict)
    rows = rows.but(groups=len(tally.keys) or 1)
    return measure_rows(problem, rows, *evidence_of(problem, rows))


def problem_of(state: State, notes: Sequence[Note] = ()) -> Problem:
    """Decide the task, now that no more rows will come."""
    facts, tally = state.facts, state.tally
    if facts is None:
        if tally.dropped:
            raise InputError(
                f"All {counted(tally.dropped, 'row')} have a missing value. Fill them."
            )
        raise InputError("There are no rows yet. At least one is needed.")
    refuse_scores_as_quantities(facts, state.settings)
    problem = pose_facts(facts, state.settings, tally.rows, tally.dropped)
    problem.columns = {keyword: list(names) for keyword, names in state.columns.items()}
    problem.notes += notes
    return problem


def ordered_keys(keys: Sequence[Key]) -> tuple[Key, ...]:
    """Sort the slices, so that a report does not depend on the order in which they came."""
    ranks = [{x: at for at, x in enumerate(in_order(values))} for values in zip(*keys, strict=True)]
    return tuple(sorted(keys, key=lambda key: [r[x] for r, x in zip(ranks, key, strict=True)]))


def report_on_summaries(problem: Problem, facts: Facts, tally: Tally, ranks: Ranks) -> Result:
    """Measure a tally that holds no rows."""
    if tally.folded is None:
        raise InputError("Every row has a weight or a frequency of zero. Some row must count.")
    plan = Plan.of(problem, facts.survey)
    folded = tally.folded.restated(plan.task.classes, tally.folded.unit)
    problem.unit, problem.slices = folded.unit, _slices(facts, tally.keys)
    ranked = ranks.summaries(plan, bool(tally.keys))
    summed = [_by_need(plan, summaries) for summaries in (folded.whole, folded.sliced)]
    whole, *sliced = (
        Evidence(a | b, None, folded.unit, facts.has("sample_weight"))
        for a, b in zip(summed, ranked, strict=False)
    )
    weighted_by = tuple(filter(facts.has, ("sample_weight", "frequency")))
    kept = KeptScores(plan.task, ranks.columns(plan), problem.fixed_costs, weighted_by)
    bins = plan.summed.get("calibration")
    on_request = whole.summaries.pop(bins) if bins and bins not in problem.needs() else None
    result = assemble(problem, whole, kept)
    if on_request:
        table = partial(curves.calibration_table, problem, on_request, kept)
        result.long_tables["calibration"] = table
    if problem.cost_columns and "costs" in result.tables:
        _price_policies(result, problem, whole, folded)
    if plan.steps and plan.ranked:
        add_auc_bounds(result, problem, whole, plan.steps)
    if sliced:
        add_slices(result, problem, sliced[0], whole, tally.sizes)
    result.warnings += _what_is_missing(problem, whole, len(tally.keys))
    return result


def _slices(facts: Facts, keys: Sequence[Key]) -> Slices | None:
    if not keys:
        return None
    columns = []
    for values, floats in zip(zip(*keys, strict=True), facts.slice_floats, strict=True):
        # A batch whose floats were all whole has given them as integers.
        fractional = any(isinstance(value, float) for value in floats)
        columns.append([float(x) if fractional and type(x) is int else x for x in values])
    return Slices(facts.slice_names, tuple(columns))


def _by_need(plan: Plan, summaries: dict[str, Any]) -> dict[Need, Any]:
    found = {}
    for name, need in plan.summed.items():
        if joint := summaries.get(JOINT + name):
            found[need] = JointlyStacked(summaries[name].parts, joint=joint)
        elif name in summaries:
            found[need] = summaries[name]
    return found


def _price_policies(result: Result, problem: Problem, whole: Evidence, folded: Folded) -> None:
    """Price flagging nobody and everybody on one row for each class, at its mean cost."""
    totals, stakes = baselines.class_totals(problem, whole), folded.whole["stakes"].view()
    costs = {
        name: quotient(stakes.mean_of(side) * stakes.weight, totals[side]).repeat(2)
        for side, name in enumerate(("cost_fp", "cost_fn"))
        if name in problem.cost_columns
    }
    rows = Rows(np.array([False, True]), weight=totals).but(**costs).take(np.flatnonzero(totals))
    table = baselines.cost_table(problem, replace(whole, builder=Builder(rows)), totals)
    # In place, since the table of metrics reads its baselines from this one.
    result.table("costs").update(table)


def _what_is_missing(problem: Problem, whole: Evidence, slices: int) -> Iterator[Note]:
    lead = problem.measures[0]
    testable = slices > 1 and problem.settings.interval and lead.metric.better is not None
    if testable and (whole.sampled or not lead.proportion):
        remedy = "" if whole.sampled else " Slices are tested if the first metric is a proportion."
        yield Note(
            "slices_untested",
            f"No slice was tested for being worse in {lead.name}: that takes all the rows at once, "
            f"and these came in batches. Compare the slices' intervals.{remedy}",
        )
    others = [m.name for m in problem.measures if m.need != problem.moments_need]
    if problem.task.kind == "regression" and others:
        yield Note(
            "no_baseline",
            f"There is no baseline for {', '.join(others)}: it takes the mean of the truth before "
            "any row is summarised, and these came in batches.",
        )
