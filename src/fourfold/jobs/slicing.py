"""Metrics in each slice: which are worse than the rest, how they spread, and the widest gaps."""

from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.catalog import Measure
from fourfold.errors import Note, counted, listed
from fourfold.inputs.containers import Array
from fourfold.inputs.labels import in_order
from fourfold.jobs.class_tables import with_intervals
from fourfold.jobs.problem import Problem
from fourfold.result import Result, Table, table_of
from fourfold.summaries.base import Smooth
from fourfold.uncertainty.estimates import Estimates, Evidence, estimate, has_interval
from fourfold.uncertainty.intervals import parts_of
from fourfold.uncertainty.linear import slope_of
from fourfold.uncertainty.permutation import worse_groups
from fourfold.uncertainty.significance import fisher_at_most, holm

_GAPS = ("selection_rate", "recall", "fpr")


def add_slices(
    result: Result, problem: Problem, sliced: Evidence, whole: Evidence, sizes: Array
) -> None:
    """Add the tables "slices", "spread" and, for binary predictions, "gaps"."""
    assert problem.slices
    settings, lead = problem.settings, problem.measures[0]
    found = estimate(problem.measures, sliced, settings)
    labels, badness = problem.slices.labels(), lead.badness(found[lead.name].value)
    table: Table = {"rows": sizes.astype(np.int64)} | with_intervals(found, settings)
    if settings.interval:
        overall = result.metrics[lead.name].value
        p_value, p_adjusted = _test(
            lead, found[lead.name], overall, sliced, whole, settings.random_state
        )
        flagged = p_adjusted <= 1 - settings.confidence
        table |= {"p_value": p_value, "p_adjusted": p_adjusted, "flagged": flagged}
    keys = [_as_array(values) for values in problem.slices.keys]
    order = np.lexsort((*map(_ranks, reversed(keys)), -badness))
    named: Table = {"slice": np.array(labels, object)}
    for name, values in zip(problem.slices.names, keys, strict=True):
        named[f"{name}_" if name in table or name in named else name] = values
    columns = {name: column[order] for name, column in (named | table).items()}
    result.tables["slices"] = {
        k: x.tolist() if x.dtype == object else x for k, x in columns.items()
    }
    result.tables["spread"] = _spread(found)
    if problem.task.kind == "binary" and problem.counts_need in sliced.summaries:
        result.tables["gaps"] = _gaps(problem, sliced, labels)
    if settings.interval and flagged.any():
        worse = [labels[at] for at in order[flagged[order]]]
        message = f"In {counted(len(worse), 'slice')}, {lead.name} is worse than in the rest: "
        result.warnings.append(Note("worse_slices", f"{message}{listed(worse, most=5)}."))


def _as_array(values: list[Any]) -> Array:
    integers = set(map(type, values)) == {int} and min(values) >= -(2**63) and max(values) < 2**63
    return np.fromiter(values, np.int64 if integers else object, len(values))


def _ranks(values: Array) -> Array:
    """Put slices that do equally well in the order of their names."""
    if values.dtype != object:
        return values
    rank = {value: at for at, value in enumerate(in_order(values))}
    return np.array([rank[value] for value in values])


def _test(
    lead: Measure, found: Estimates, overall: float, sliced: Evidence, whole: Evidence, seed: int
) -> tuple[Array, Array]:
    """Test each slice for being worse than the rest; NaN where no test applies."""
    rows, summary = sliced.rows, whole.summaries[lead.need]
    untested = np.full(found.value.shape, np.nan)
    independent = not sliced.sampled and (rows is None or rows.cluster is None)
    if lead.metric.better is None or not np.isfinite(overall) or found.value.size < 2:
        return untested, untested
    if lead.proportion and independent:
        hits, sizes = map(np.round, parts_of(lead, sliced.summaries[lead.need].view()))
        p_value = fisher_at_most(hits if lead.metric.better == "higher" else sizes - hits, sizes)
        return p_value, holm(p_value)
    slope = slope_of(lead, summary) if has_interval(lead) and isinstance(summary, Smooth) else None
    if rows is None or slope is None:
        return untested, untested
    # The sign of the change in badness for a small rise in the metric.
    direction = np.sign(lead.badness(overall + 1e-9 * (abs(overall) or 1)) - lead.badness(overall))
    with np.errstate(all="ignore"):
        effects = np.nan_to_num(summary.influence(slope, rows.unsliced()), copy=False)
        effects *= direction
    # Doubled, to one side of the confidence level: real rows are never quite exchangeable.
    p_values = np.minimum(
        2 * np.array(worse_groups(effects, rows, ~np.isnan(found.value), seed)), 1
    )
    # Rows can weigh on the overall metric though their slice, taken alone, does no worse.
    worse = lead.metric.total | (lead.badness(found.value) > lead.badness(overall))
    p_value, p_adjusted = (np.where(worse | np.isnan(p), p, 1.0) for p in p_values)
    return p_value, p_adjusted


def _spread(found: dict[str, Estimates]) -> Table:
    defined = [result.value[np.isfinite(result.value)] for result in found.values()]

    def each(statistic: Any, at_least: int = 1) -> list[float]:
        with np.errstate(all="ignore"):
            return [float(statistic(x)) if x.size >= at_least else np.nan for x in defined]

    return {
        "metric": list(found),
        "slices": [values.size for values in defined],
        "mean": each(np.mean),
        "std": each(lambda values: values.std(ddof=1), 2),
        "min": each(np.min),
        "max": each(np.max),
    }


def _gaps(problem: Problem, sliced: Evidence, labels: list[str]) -> Table:
    names = ("metric", "gap", "lowest", "lowest_slice", "highest", "highest_slice")
    measures = [problem.measure(name) for name in _GAPS]
    rows = []
    for name, result in estimate(
        measures, sliced, replace(problem.settings, interval=None)
    ).items():
        if not np.isnan(value := result.value).all():
            low, high = np.nanargmin(value), np.nanargmax(value)
            rows.append(
                (name, value[high] - value[low], value[low], labels[low], value[high], labels[high])
            )
    return table_of(names, rows)
