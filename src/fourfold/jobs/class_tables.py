"""Tables with a row for each cell, class, label or output."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.catalog import Measure, resolve
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import Settings
from fourfold.inputs.task import Task
from fourfold.jobs.problem import Problem
from fourfold.result import Table
from fourfold.summaries.building import Need
from fourfold.summaries.confusion import Confusion, Counts, Outcomes
from fourfold.summaries.rank_sums import RankSums
from fourfold.uncertainty.estimates import Estimates, Evidence, estimate

BINARY = Task("binary", (False, True), 2, scores=True, probabilities=True)
_ONE_OUTPUT = Task("regression", (0,), 1)
_PER_CLASS = ("precision", "recall", "f1")
_MOST_DENSE_CLASSES = 50
_MOST_CONFUSIONS = 20


def closed_form_only(settings: Settings) -> Settings:
    """Give the settings for tables' intervals, which are never resampled."""
    return replace(settings, interval=settings.interval and "auto")


def with_intervals(found: dict[str, Estimates], settings: Settings) -> Table:
    """Give a column for each measure and, if intervals are wanted, two for its ends."""
    table: Table = {}
    for name, result in found.items():
        table[name] = result.value
        if settings.interval:
            table[f"{name}_low"], table[f"{name}_high"] = result.bounds()[:2]
    return table


def as_counts(values: Array, unit: float = 1.0) -> Array:
    """Give weights in their own unit, and as integers if they all are."""
    with np.errstate(over="ignore"):
        values = values * unit
    whole = (np.floor(values) == values).all() and (values < 2**63).all()
    return values.astype(np.int64) if whole else values


def restated(counts: Counts, prevalence: Any) -> Counts:
    """Give counts at the prevalence, if there is one."""
    return counts if prevalence is None else counts.at_prevalence(prevalence)


def confusion_table(problem: Problem, summary: Any) -> Table:
    """Give the cells. With more than 50 classes, empty cells are left out."""
    classes = problem.task.classes
    if isinstance(summary, Confusion):
        true, predicted, weight = summary.true, summary.predicted, summary.weight
        if len(classes) <= _MOST_DENSE_CLASSES:
            weight = np.bincount(true * len(classes) + predicted, weight, len(classes) ** 2)
            true, predicted = np.divmod(np.arange(weight.size), len(classes))
        order = np.lexsort((predicted, true))
        return _cells(
            classes, true[order], predicted[order], as_counts(weight[order], problem.unit)
        )
    counts = restated(summary.view(), problem.settings.prevalence)
    weight = as_counts(np.array(counts[::-1])[[0, 2, 1, 3]].reshape(4, -1).T.ravel(), problem.unit)
    true, predicted = np.divmod(np.arange(weight.size) % 4, 2)
    if problem.task.kind == "binary":
        return _cells(classes, true, predicted, weight)
    labels = [label for label in classes for _ in range(4)]
    return {"label": labels} | _cells((False, True), true, predicted, weight)


def _cells(classes: Sequence[Any], true: Array, predicted: Array, count: Array) -> Table:
    names = [[classes[code] for code in codes.tolist()] for codes in (true, predicted)]
    return {"true": names[0], "predicted": names[1], "count": count}


def confusions_table(problem: Problem, summary: Confusion) -> Table:
    """Give the most frequent mistakes, and the share of the true class that each takes."""
    wrong = np.flatnonzero(summary.true != summary.predicted)
    true, predicted, weight = (x[wrong] for x in (summary.true, summary.predicted, summary.weight))
    top = np.lexsort((predicted, true, -weight))[:_MOST_CONFUSIONS]
    table = _cells(
        problem.task.classes, true[top], predicted[top], as_counts(weight[top], problem.unit)
    )
    return table | {"share": weight[top] / summary.view().positives[0][true[top]]}


def classes_table(problem: Problem, summaries: dict[Need, Any], clustered: Rows | None) -> Table:
    """Give each class against the rest. `clustered` has the rows, if they are in clusters."""
    table: Table = {"class": list(problem.task.classes)}
    settings = closed_form_only(problem.settings)
    if (summary := summaries.get(problem.counts_need)) is not None:
        outcomes, prevalence = _per_class(summary), settings.prevalence
        shares = None if prevalence is None else np.array([1 - prevalence, prevalence])
        counts = restated(outcomes.view(), shares)
        table["support"] = as_counts(counts.positives, problem.unit)
        table |= {name: as_counts(x, problem.unit) for name, x in counts._asdict().items()}
        measures = [_at(resolve(name, BINARY, Settings()), shares) for name in _PER_CLASS]
        rows = _grouped_by_class(clustered) if clustered else None
        found = estimate(measures, Evidence.of_summary(measures[0].need, outcomes, rows), settings)
        table |= with_intervals(found, settings)
    return table | per_column(problem, summaries, clustered)


def _at(measure: Measure, shares: Array | None) -> Measure:
    if shares is None or measure.metric.steady:
        return measure
    return replace(
        measure, formula=lambda c: measure.formula(c.at_prevalence(shares)), proportion=False
    )


def _per_class(summary: Any) -> Outcomes:
    if isinstance(summary, Confusion):
        each = summary.per_class()
        return Outcomes(each.weight[:, 0], each.square[:, 0])
    parts = (
        [Outcomes(summary.weight[::-1], summary.square[::-1]), summary]
        if isinstance(summary, Outcomes)
        else summary.parts
    )
    return Outcomes(np.hstack([p.weight for p in parts]), np.hstack([p.square for p in parts]))


def _grouped_by_class(rows: Rows) -> Rows:
    """Give a binary row for each class that a row has or is given; true negatives do not matter."""
    if rows.truth.ndim == 2:
        index, group = np.nonzero(rows.truth | rows.prediction)
        truth, prediction = rows.truth[index, group], rows.prediction[index, group]
    else:
        # With two classes every row is listed twice, since a prevalence involves true negatives.
        binary = rows.truth.dtype.kind == "b"
        second = np.arange(len(rows)) if binary else np.flatnonzero(rows.truth != rows.prediction)
        index = np.r_[np.arange(len(rows)), second]
        group = np.r_[rows.truth, ~rows.truth if binary else rows.prediction[second]]
        truth, prediction = rows.truth[index] == group, rows.prediction[index] == group
    listed = rows.but(score=None).take(index)
    return listed.but(
        truth=truth, prediction=prediction, group=group.astype(np.int32), groups=rows.columns
    )


def per_column(problem: Problem, summaries: dict[Need, Any], clustered: Rows | None) -> Table:
    """Give the measures that are averaged over columns of scores or outputs, for each column."""
    alone = _ONE_OUTPUT if problem.task.kind == "regression" else BINARY
    settings = closed_form_only(problem.settings)
    table: Table = {}
    for measure in problem.measures:
        name = measure.metric.name
        if measure.need.layout != "columns" or measure.need.kind is Confusion or name in table:
            continue
        single, columns = resolve(name, alone, settings), []
        for j, part in enumerate(summaries[measure.need].parts):
            rows = clustered.column(j) if clustered else getattr(part, "rows", None)
            evidence = Evidence.of_summary(single.need, part, rows, problem.unit)
            columns.append(with_intervals(estimate([single], evidence, settings), settings))
        table |= {key: np.concatenate([column[key] for column in columns]) for key in columns[0]}
    return table


def without_rows(summaries: dict[Need, Any]) -> dict[Need, Any]:
    """Keep what the class table reads, less anything as long as the rows."""
    kept = {}
    for need, summary in summaries.items():
        if need.layout == "columns" and isinstance(summary.parts[0], RankSums):
            summary = replace(summary, parts=[replace(p, effects=None) for p in summary.parts])
        if need.layout == "columns" or need.kind is Confusion:
            kept[need] = summary
    return kept
