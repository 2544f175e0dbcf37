"""What a trivial model scores: always the majority class and the base rates, or always the mean."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fourfold.catalog import Measure
from fourfold.catalog.calibration import brier_miscalibration
from fourfold.catalog.correlations import pearson, spearman
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.planning.plan import STAKES, Plan, has_class_totals
from fourfold.result import Table
from fourfold.summaries.base import quotient
from fourfold.summaries.bins import Bins
from fourfold.summaries.building import Builder, Need
from fourfold.summaries.histogram import Histogram
from fourfold.summaries.images import ImageMeans
from fourfold.summaries.sets import SummarySet
from fourfold.summaries.stacked import Stacked
from fourfold.tables.calibration import dependence
from fourfold.uncertainty.calibration import error_by_chance
from fourfold.uncertainty.estimates import value_of
from fourfold.uncertainty.reliability import Stated, miscalibration_by_chance


def class_totals(plan: Plan, summaries: SummarySet) -> Array:
    """Give the weight of each true class; for multilabel, of negatives and positives by label."""
    view = summaries[next(filter(has_class_totals, plan.needs.overall))].view()
    if plan.task.kind == "multiclass":
        return view.positives[0]
    return np.array([view.negatives[0], view.positives[0]])


def of_classes(plan: Plan, totals: Array, costs: Table, summaries: SummarySet) -> dict[str, float]:
    """Measure the trivial classifier on one row for each class.

    For costs it is the cheapest policy. For ECE and miscalibration, on which the base rate scores
    0, it is a calibrated model on as many rows.
    """
    task, prevalence = plan.task, plan.settings.prevalence
    measures = [m for m in plan.measures if m.metric.case not in ("row_costs", "multilabel")]
    measures = [m for m in measures if m.need.kind is not ImageMeans]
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
    cheapest = {name: min(column[1:]) for name, column in costs.items() if name != "policy"}
    binned = (m for m in plan.measures if m.need.kind is Bins)
    calibrated = {m.name: error_by_chance(m.need, summaries) for m in binned}
    fitted = (m for m in plan.measures if m.metric is brier_miscalibration)
    calibrated |= {m.name: _miscalibration(plan, summaries, m.need) for m in fitted}
    return _values(measures, built, summaries.unit) | cheapest | calibrated


def _miscalibration(plan: Plan, summaries: SummarySet, need: Need) -> float:
    pools, clustered = summaries[need], dependence(plan, summaries)
    if not isinstance(pools, Stacked):
        return miscalibration_by_chance(Stated.of(pools.bins), clustered)
    cells: Any = clustered and clustered.cells
    each = [
        miscalibration_by_chance(
            Stated.of(label.bins), clustered and clustered._replace(cells=cells.parts[j])
        )
        for j, label in enumerate(pools.parts)
    ]
    return float(np.mean(each))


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


def of_quantities(plan: Plan, summaries: SummarySet) -> dict[str, float]:
    """Measure the truth's mean as a prediction: from its moments, the rows or their histogram."""
    moments, rows = summaries[plan.moments], summaries.rows
    stacked, mean = isinstance(moments, Stacked), moments.view().mean_truth[0]

    def by_output(summary: Any, function: Callable[..., Any]) -> Any:
        if not stacked:
            return function(summary, mean)
        return Stacked([function(*pair) for pair in zip(summary.parts, mean, strict=True)])

    def from_histogram(need: Need, histogram: Histogram, constant: float) -> Any:
        return need.kind.build(histogram.predicting(constant), need.term)

    built = {plan.moments: by_output(moments, lambda part, _: part.of_the_mean())}
    # A constant has no correlation with anything, which takes no pass over the rows to see.
    undefined = {m.name: np.nan for m in plan.measures if m.metric in (pearson, spearman)}
    others = [m.need for m in plan.measures if m.need not in built and m.name not in undefined]
    if others and rows is not None:
        built |= Builder(rows.but(prediction=np.broadcast_to(mean, rows.truth.shape))).build(others)
    elif plan.distribution in summaries:
        histogram = summaries[plan.distribution]
        built |= {need: by_output(histogram, partial(from_histogram, need)) for need in others}
    return undefined | _values([m for m in plan.measures if m.need in built], built, summaries.unit)


def _values(measures: list[Measure], built: dict[Need, Any], unit: float) -> dict[str, float]:
    return {
        m.name: float(value_of(m, built[m.need].view())[0][0]) * m.scale(unit) for m in measures
    }


def cost_table(plan: Plan, summaries: SummarySet, totals: Array) -> Table:
    """Give the model's cost beside that of making the same decision for everybody."""
    task, measures = plan.task, [plan.measure("expected_cost"), plan.measure("total_cost")]
    need, binary = measures[0].need, task.kind == "binary"
    rows = _trivial_rows(totals, None, binary, scored=False)
    # Each class's one row gets the mean of its costs.
    for side, name in enumerate(("cost_fp", "cost_fn")):
        if name in plan.cost_columns:
            stakes = summaries[STAKES].view()
            mean = quotient(stakes.mean_of(side) * stakes.weight, totals[side])
            rows = rows.but(**{name: mean.repeat(len(rows))})
    names = ["flag nobody", "flag everybody"] if binary else [f"always {x}" for x in task.classes]
    built = [summaries[need]]
    for code in range(len(names)):
        constant = np.full(len(rows), code, rows.truth.dtype)
        built.append(Builder(rows.but(prediction=constant)).build([need])[need])
    values = [_values(measures, {need: summary}, summaries.unit) for summary in built]
    return {"policy": ["model", *names]} | {
        m.name: [one[m.name] for one in values] for m in measures
    }
