"""From the state of some batches to the result that one pass over their rows would give."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fourfold.errors import InputError, Note, counted
from fourfold.inputs.batch import predicted_from
from fourfold.inputs.labels import in_order, is_whole
from fourfold.inputs.rows import Rows
from fourfold.inputs.slices import Slices
from fourfold.jobs import baselines, curves
from fourfold.jobs.assembly import assemble
from fourfold.jobs.batches.auc_bounds import add_auc_bounds
from fourfold.jobs.batches.held_rows import joined
from fourfold.jobs.batches.kept_scores import KeptScores, Ranks
from fourfold.jobs.batches.plan import Plan, pose_facts, refuse_scores_as_quantities
from fourfold.jobs.batches.score_matrix import ScoreMatrix
from fourfold.jobs.batches.state import State
from fourfold.jobs.batches.summarised import JOINT, Summarised, trivial_prefix
from fourfold.jobs.batches.tally import Tally
from fourfold.jobs.batches.task_facts import Facts, Key
from fourfold.jobs.evaluate import evidence_of, measure_rows
from fourfold.jobs.problem import Problem
from fourfold.jobs.slicing import add_slices
from fourfold.result import Result
from fourfold.summaries.base import quotient
from fourfold.summaries.building import Builder, Need
from fourfold.summaries.joint import JointlyStacked
from fourfold.summaries.pile import Pile, end_to_end
from fourfold.uncertainty.estimates import Evidence, value_of

MOST_JOINED = 1 << 23
"""Up to so many labels and scores, rows that were held are measured as if they had come at once."""
# Testing slices takes several times the room of the stored scores.
_MOST_REBUILT = 1 << 21


def report_on(state: State, notes: Sequence[Note] = ()) -> Result:
    """Measure rows that are all on this machine: as `evaluate` does, if they are at hand."""
    problem, facts, tally = problem_of(state, notes), state.facts, state.tally
    assert facts
    if _has_every_row(problem, tally):
        piece = joined(tally.held)
        rows = piece.decided(facts.survey, problem.task, problem.settings, problem.predicts)
        return _report_on_rows(problem, facts, tally.keys, rows, piece.unit)
    plan, tally = Plan.of(problem, facts.survey), tally.with_slices(ordered_keys(tally.keys))
    if plan.wants_rows and tally.held:
        ranks = Ranks.of_matrix(ScoreMatrix(tally, plan), plan)
        return report_on_summaries(
            problem, facts, tally.summarised(replace(plan, ranked=())), ranks
        )
    tally = tally.summarised(plan, baselines=True)
    ranks = Ranks.of_piles(tally.folded.piles if tally.folded else {}, plan, len(tally.keys) or 1)
    if tally.folded and (rebuilt := _rows_from_scores(problem, plan, tally.folded)):
        result = _report_on_rows(problem, facts, tally.keys, rebuilt, tally.folded.unit)
        # Unlike the rebuilt rows, this does not pass the counts of repeats off as the user's.
        result.kept = {"model": _kept(problem, facts, ranks.columns(plan))}
        return result
    return report_on_summaries(problem, facts, tally, ranks)


def _has_every_row(problem: Problem, tally: Tally) -> bool:
    if tally.folded or not tally.held or problem.settings.resolution:
        return False
    if tally.keys and any(_merges_weights(piece.rows) for piece in tally.held):
        return False
    return len(tally.held) == 1 or tally.cells <= MOST_JOINED or tally.only_labels


def _merges_weights(rows: Rows) -> bool:
    """Tell whether a row stands for several of unequal weight, which no test can deal out."""
    return rows.sampled and rows.frequency is not None and not is_whole(rows.frequency)


def _rows_from_scores(problem: Problem, plan: Plan, folded: Summarised) -> Rows | None:
    """Rebuild binary rows for tests and resamples, if their scores say all that there is to say."""
    task, pile = problem.task, folded.piles.get(("whole", 0))
    resampled = any(m.metric.interval == "bootstrap" for m in problem.measures)
    if not (pile and plan.detail and (folded.groups > 1 or resampled)) or pile.size > _MOST_REBUILT:
        return None
    own_labels = task.predictions and task.threshold is None
    if own_labels or plan.steps or problem.cost_columns or any(map(_merges_weights, pile.chunks)):
        return None
    rows = end_to_end(pile.chunks)
    if task.predictions:
        rows = rows.but(prediction=predicted_from(rows.score, task.threshold, rows.logits))
    return rows if rows.group is None else rows.but(group=rows.group.astype(np.int32))


def _report_on_rows(
    problem: Problem, facts: Facts, keys: Sequence[Key], rows: Rows, unit: float
) -> Result:
    problem.unit, problem.slices = unit, _slices(facts, keys)
    rows = rows.but(groups=len(keys)) if keys else rows
    return measure_rows(problem, rows, *evidence_of(problem, rows))


def _kept(problem: Problem, facts: Facts, pile: Callable[[int], Pile] | None) -> KeptScores:
    weighted_by = tuple(filter(facts.has, ("sample_weight", "frequency")))
    return KeptScores(problem.task, pile, problem.fixed_costs, weighted_by)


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
    kept = _kept(problem, facts, ranks.columns(plan))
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
    if problem.task.kind == "regression":
        _add_baselines(result, problem, plan, folded)
    result.warnings += _untested(problem, whole, len(tally.keys))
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


def _price_policies(result: Result, problem: Problem, whole: Evidence, folded: Summarised) -> None:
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


def _untested(problem: Problem, whole: Evidence, slices: int) -> Iterator[Note]:
    lead = problem.measures[0]
    testable = slices > 1 and problem.settings.interval and lead.metric.better is not None
    if testable and (whole.sampled or not lead.proportion):
        remedy = "" if whole.sampled else " Slices are tested if the first metric is a proportion."
        yield Note(
            "slices_untested",
            f"No slice was tested for being worse in {lead.name}: that takes all the rows at once, "
            f"and these came in batches. Compare the slices' intervals.{remedy}",
        )


def _add_baselines(result: Result, problem: Problem, plan: Plan, folded: Summarised) -> None:
    """Give the baselines that do not follow from the moments, or say that they are missing."""
    prefix = trivial_prefix(folded.whole["moments"])
    trivial = {need: folded.whole.get(prefix + name) for name, need in plan.summed.items()}
    missing = []
    for at, measure in enumerate(problem.measures):
        if summary := trivial[measure.need]:
            value = float(value_of(measure, summary.view())[0][0])
            result.table("metrics")["baseline"][at] = value * measure.scale(folded.unit)
        elif measure.need != problem.moments_need:
            missing.append(measure.name)
    if missing:
        message = (
            f"There is no baseline for {', '.join(missing)}: it takes the mean of the truth before "
            "any row is summarised, and these came in batches."
        )
        result.warnings.append(Note("no_baseline", message))
