"""What a trivial model scores: always the majority class and the base rates, or always the mean."""

from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.jobs.problem import Problem
from fourfold.result import Table
from fourfold.summaries.building import Builder, Need, Stacked
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.ranking import Ranking
from fourfold.uncertainty.estimates import Evidence, value_of


def class_totals(problem: Problem, evidence: Evidence) -> Array:
    """Give the weight of each true class; for multilabel, of negatives and positives by label."""
    for need, summary in evidence.summaries.items():
        if need.kind in (Confusion, Ranking) and need.layout in ("whole", "columns"):
            view = summary.view()
            if problem.task.kind == "multiclass":
                return view.positives[0]
            return np.array([view.negatives[0], view.positives[0]])
    rows = evidence.rows
    assert rows is not None
    if problem.task.kind == "multiclass":
        return rows.but(group=rows.truth, groups=rows.classes).total()
    columns = [rows] if rows.truth.ndim == 1 else map(rows.column, range(rows.columns))
    totals = np.array([[one.total(~one.truth)[0], one.total(one.truth)[0]] for one in columns]).T
    return totals[:, 0] if rows.truth.ndim == 1 else totals


def of_classes(problem: Problem, totals: Array) -> dict[str, float]:
    """Measure the trivial classifier, on one row for each class."""
    task, prevalence = problem.task, problem.settings.prevalence
    measures = [m for m in problem.measures if m.metric.case not in ("row_costs", "multilabel")]
    if task.kind == "multilabel":
        measures = [m for m in measures if m.need.layout == "columns"]
        needs = [m.need._replace(layout="whole") for m in measures]
        each = [Builder(_trivial_rows(column, None)).build(needs) for column in totals.T]
        built: dict[Need, Any] = {
            m.need: Stacked([one[need] for one in each])
            for m, need in zip(measures, needs, strict=True)
        }
    else:
        rows = _trivial_rows(totals, prevalence, task.kind == "binary", task.scores)
        measures = [m for m in measures if task.scores or m.metric.reads == "predictions"]
        built = Builder(rows).build(m.need for m in measures)
    return _values(problem, measures, built)


def _trivial_rows(
    totals: Array, prevalence: float | None, binary: bool = True, scored: bool = True
) -> Rows:
    present, rates = np.flatnonzero(totals), totals / totals.sum()
    majority = rates.argmax() if prevalence is None else prevalence > 0.5
    kind = np.bool_ if binary else np.int32
    score = np.full(present.size, rates[1]) if binary else None
    if scored and not binary:
        score = np.broadcast_to(rates, (present.size, rates.size))
    prediction: Array = np.full(present.size, majority, kind)
    return Rows(present.astype(kind), prediction, score, totals.size, weight=totals[present])


def of_quantities(problem: Problem, evidence: Evidence) -> dict[str, float]:
    """Measure the truth's mean as a prediction. Only squared errors can do without the rows."""
    moments, rows = evidence.summaries[problem.moments_need], evidence.rows
    stacked = isinstance(moments, Stacked)
    trivial = (
        Stacked([p.of_the_mean() for p in moments.parts]) if stacked else moments.of_the_mean()
    )
    built = {problem.moments_need: trivial}
    others = [measure.need for measure in problem.measures if measure.need not in built]
    if others and rows is not None:
        mean = np.broadcast_to(moments.view().mean_truth[0], rows.truth.shape)
        built |= Builder(rows.but(prediction=mean)).build(others)
    return _values(problem, [m for m in problem.measures if m.need in built], built)


def _values(problem: Problem, measures: list[Any], built: dict[Need, Any]) -> dict[str, float]:
    return {
        m.name: float(value_of(m, built[m.need].view())[0][0]) * m.scale(problem.unit)
        for m in measures
    }


def cost_table(problem: Problem, evidence: Evidence, totals: Array) -> Table:
    """Give the model's cost beside that of making the same decision for everybody."""
    task, rows = problem.task, evidence.rows
    measures = [problem.measure("expected_cost"), problem.measure("total_cost")]
    need = measures[0].need
    policies, summaries = ["model"], [evidence.summaries[need]]
    if rows is None or (rows.cost_fp is None and rows.cost_fn is None):
        rows = _trivial_rows(totals, None, task.kind == "binary", scored=False)
    names = [f"always {label}" for label in task.classes]
    for code, name in enumerate(
        ["flag nobody", "flag everybody"] if task.kind == "binary" else names
    ):
        constant = np.full(len(rows), code, rows.truth.dtype)
        summaries.append(Builder(rows.but(prediction=constant)).build([need])[need])
        policies.append(name)
    values = [_values(problem, measures, {need: summary}) for summary in summaries]
    return {"policy": policies} | {m.name: [one[m.name] for one in values] for m in measures}
