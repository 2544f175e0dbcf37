"""Tables with a row for each cell, class, label or output."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.catalog import Measure, resolve
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows, end_to_end
from fourfold.inputs.settings import Settings
from fourfold.inputs.task import Task
from fourfold.planning.plan import Plan
from fourfold.result import Table
from fourfold.summaries.building import Need
from fourfold.summaries.clusters import TOTALS, Clusters
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.counts import Counts
from fourfold.summaries.outcomes import Outcomes
from fourfold.summaries.sets import SummarySet
from fourfold.summaries.totals import Totals
from fourfold.uncertainty.estimates import Estimates, estimate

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


def of_outcomes(
    outcomes: Outcomes, clustered: Rows | Clusters | None, whole: SummarySet
) -> SummarySet:
    """Prepare to measure a table's lines, which are the groups of some binary counts.

    If the rows are in clusters, `clustered` has binary rows or units in the same groups.
    The weights of the `whole` set of rows give every line its degrees of freedom.
    """
    need = Need(Confusion)
    clusters = Clusters.build(clustered, [need]) if isinstance(clustered, Rows) else clustered
    return SummarySet({need: outcomes} | whole.totals, outcomes.weight.shape[1], clusters=clusters)


def confusion_table(plan: Plan, summaries: SummarySet) -> Table:
    """Give the cells. With more than 50 classes, empty cells are left out."""
    classes, summary = plan.task.classes, summaries[plan.counts]
    if isinstance(summary, Confusion):
        true, predicted, weight = summary.true, summary.predicted, summary.weight
        if len(classes) <= _MOST_DENSE_CLASSES:
            weight = np.bincount(true * len(classes) + predicted, weight, len(classes) ** 2)
            true, predicted = np.divmod(np.arange(weight.size), len(classes))
        order = np.lexsort((predicted, true))
        return _cells(
            classes, true[order], predicted[order], as_counts(weight[order], summaries.unit)
        )
    counts = restated(summary.view(), plan.settings.prevalence)
    weight = as_counts(
        np.array(counts[::-1])[[0, 2, 1, 3]].reshape(4, -1).T.ravel(), summaries.unit
    )
    true, predicted = np.divmod(np.arange(weight.size) % 4, 2)
    if plan.task.kind == "binary":
        return _cells(classes, true, predicted, weight)
    labels = [label for label in classes for _ in range(4)]
    return {"label": labels} | _cells((False, True), true, predicted, weight)


def _cells(classes: Sequence[Any], true: Array, predicted: Array, count: Array) -> Table:
    names = [[classes[code] for code in codes.tolist()] for codes in (true, predicted)]
    return {"true": names[0], "predicted": names[1], "count": count}


def confusions_table(plan: Plan, summaries: SummarySet) -> Table:
    """Give the most frequent mistakes, and the share of the true class that each takes."""
    summary = summaries[plan.counts]
    wrong = np.flatnonzero(summary.true != summary.predicted)
    true, predicted, weight = (x[wrong] for x in (summary.true, summary.predicted, summary.weight))
    top = np.lexsort((predicted, true, -weight))[:_MOST_CONFUSIONS]
    table = _cells(
        plan.task.classes, true[top], predicted[top], as_counts(weight[top], summaries.unit)
    )
    return table | {"share": weight[top] / summary.view().positives[0][true[top]]}


def classes_table(plan: Plan, summaries: SummarySet) -> Table:
    """Give each class against the rest."""
    table: Table = {"class": list(plan.task.classes)}
    settings = closed_form_only(plan.settings)
    if plan.counts in summaries:
        outcomes, prevalence = _per_class(summaries[plan.counts]), settings.prevalence
        shares = None if prevalence is None else np.array([1 - prevalence, prevalence])
        counts = restated(outcomes.view(), shares)
        table["support"] = as_counts(counts.positives, summaries.unit)
        table |= {name: as_counts(x, summaries.unit) for name, x in counts._asdict().items()}
        overlap = plan.task.entries or any(m.metric.name == "jaccard" for m in plan.measures)
        names = _PER_CLASS + ("jaccard",) * overlap
        measures = [_at(resolve(name, BINARY, Settings()), shares) for name in names]
        rows = _grouped_by_class(plan, summaries.clusters) if summaries.clusters else None
        lines = of_outcomes(outcomes, rows, summaries)
        table |= with_intervals(estimate(measures, lines, settings), settings)
    table |= per_column(plan, summaries)
    if plan.task.kind == "multiclass" and plan.counts in summaries:
        table |= _most_confused(plan.task.classes, summaries[plan.counts], summaries.unit)
    return table


def _most_confused(classes: Sequence[Any], cells: Confusion, unit: float) -> Table:
    """Give the class that takes part in most of each one's mistakes, and in how many of them."""
    wrong = (cells.true != cells.predicted) & (cells.weight > 0)
    true, predicted = (x[wrong].astype(np.int64) for x in (cells.true, cells.predicted))
    weight, size = cells.weight[wrong], len(classes)
    # Each cell is a miss for its true class, and a false alarm for the predicted one.
    keys = np.r_[true * size + predicted, predicted * size + true]
    pairs, place = np.unique(keys, return_inverse=True)
    fn, fp = (np.bincount(half, weight, pairs.size) for half in np.split(place, 2))
    own, other = np.divmod(pairs, size)
    order = np.lexsort((-fn, -(fn + fp), own))
    top = order[np.diff(own[order], prepend=-1) > 0]
    partners, counts = np.full(size, -1), np.zeros((2, size))
    partners[own[top]], counts[:, own[top]] = other[top], (fn[top], fp[top])
    return {
        "confused_with": [None if at < 0 else classes[at] for at in partners.tolist()],
        "confused_fn": as_counts(counts[0], unit),
        "confused_fp": as_counts(counts[1], unit),
    }


def _at(measure: Measure, shares: Array | None) -> Measure:
    if shares is None or measure.metric.steady:
        return measure
    return replace(
        measure, formula=lambda c: measure.formula(c.at_prevalence(shares)), proportion=False
    )


def _per_class(summary: Any) -> Outcomes:
    if isinstance(summary, Confusion):
        return summary.per_class()
    parts = (
        [Outcomes(summary.weight[::-1], summary.square[::-1]), summary]
        if isinstance(summary, Outcomes)
        else summary.parts
    )
    return Outcomes(np.hstack([p.weight for p in parts]), np.hstack([p.square for p in parts]))


def _grouped_by_class(plan: Plan, clusters: Clusters) -> Rows | Clusters:
    """Give a binary row for each class that a row has or is given; true negatives do not matter."""
    count = len(plan.task.classes)
    if plan.task.kind == "binary":
        # Each unit is listed whole for both classes, since a prevalence involves true negatives.
        both = {
            Need(Confusion): _per_class(clusters.summaries[plan.counts]),
            TOTALS: Totals(*(np.tile(sums, 2) for sums in clusters.sizes)),
        }
        return Clusters(
            np.tile(clusters.cluster, 2), np.arange(2).repeat(clusters.owner.size), both
        )
    if plan.task.kind == "multilabel":
        labels = [clusters.as_rows(plan.counts, j) for j in range(count)]
        rows = end_to_end([x.but(group=np.full(len(x), j)) for j, x in enumerate(labels)])
        return rows.take(np.flatnonzero(rows.truth | rows.prediction)).but(groups=count)
    rows = clusters.as_rows(plan.counts)
    second = np.flatnonzero(rows.truth != rows.prediction)
    group = np.r_[rows.truth, rows.prediction[second]].astype(np.int32)
    listed = rows.take(np.r_[np.arange(len(rows)), second])
    sides = {"truth": listed.truth == group, "prediction": listed.prediction == group}
    return listed.but(**sides, group=group, groups=count)


def per_column(plan: Plan, summaries: SummarySet) -> Table:
    """Give the measures that are averaged over columns of scores or outputs, for each column."""
    alone = _ONE_OUTPUT if plan.task.kind == "regression" else replace(BINARY, entries=True)
    settings = closed_form_only(plan.settings)
    table: Table = {}
    for measure in plan.measures:
        name = measure.unaveraged
        if measure.need.layout != "columns" or measure.need.kind is Confusion or name in table:
            continue
        single = resolve(name, alone, settings)
        columns = [
            with_intervals(estimate([single], some, settings), settings)
            for some in summaries.columns(measure.need, single.need)
        ]
        table |= {key: np.concatenate([column[key] for column in columns]) for key in columns[0]}
    return table
