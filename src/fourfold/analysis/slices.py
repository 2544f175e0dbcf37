"""Metrics in each slice: which are worse than the rest, and how they spread."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

import numpy as np

from fourfold.analysis.gaps import gaps_table
from fourfold.catalog import Measure
from fourfold.errors import InputError, Note, counted, listed, option
from fourfold.inputs.containers import Array
from fourfold.inputs.keys import as_keys
from fourfold.inputs.labels import in_order
from fourfold.inputs.rows import Rows
from fourfold.inputs.slices import Slices
from fourfold.planning.plan import Plan
from fourfold.result import Result, Table
from fourfold.summaries.base import Smooth
from fourfold.summaries.clusters import TOTALS
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.sets import SummarySet
from fourfold.tables.biases import bias_table, has_bias
from fourfold.tables.classes import as_counts, with_intervals
from fourfold.tables.operating import thresholds
from fourfold.uncertainty.estimates import Estimates, estimate, has_interval
from fourfold.uncertainty.gradients import gradient_of
from fourfold.uncertainty.intervals import parts_of
from fourfold.uncertainty.large_samples import worse_than_the_rest
from fourfold.uncertainty.permutation import worse_groups
from fourfold.uncertainty.significance import fisher_at_most, holm

_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d.*)?")
_MANY_TIMES, _MOST_TIMES = 8, 400


def add_slices(result: Result, summaries: SummarySet, overall: Estimates) -> None:
    """Add the tables "slices", "spread" and "bounds"; where they apply, "unranked" and "gaps".

    `overall` is the first metric's estimate for all rows.
    """
    plan, slices, sliced = result.plan, result.slices, summaries.slices
    assert slices and sliced
    settings, lead, sizes = plan.settings, plan.measures[0], sliced[TOTALS].cases.round()
    found = estimate(plan.measures, sliced, settings)
    labels, badness = slices.labels(), lead.badness(found[lead.name].value)
    if not plan.profile.has("time"):
        result.warnings += _pointing_to_time(slices, float(sizes.sum()))
    table: Table = {"rows": sizes.astype(np.int64)} | with_intervals(found, settings)
    table |= {f"{name}_threshold": cuts for name, cuts in thresholds(plan, sliced).items()}
    p_value = p_adjusted = np.full(len(labels), np.nan)
    if settings.interval:
        p_value, p_adjusted = _test(result, found[lead.name], overall, summaries)
    flagged = p_adjusted <= 1 - settings.confidence
    verdicts = np.where(np.isnan(p_adjusted), np.array(None), flagged)
    table |= {"p_value": p_value, "p_adjusted": p_adjusted, "flagged": verdicts}
    named, by_name = key_columns(slices, table)
    order = by_name[np.argsort(-badness[by_name], kind="stable")]
    columns = {name: column[order] for name, column in (named | table).items()}
    result.tables["slices"] = {
        k: x.tolist() if x.dtype == object else x for k, x in columns.items()
    }
    shown: Table = {"slice": named["slice"], "rows": table["rows"]}
    if (unranked := order[np.isnan(badness[order])]).size:
        shown_too = _counts(plan, sliced) | {"reason": _reasons(found[lead.name])}
        result.tables["unranked"] = _unranked(shown | shown_too, unranked)
    result.long_tables["bounds"] = partial(_bounds, shown, found, order)
    if has_bias(plan, sliced):
        result.tables["bias"] = bias_table(plan, sliced, shown)
    result.tables["spread"] = _spread(found)
    if plan.task.kind == "binary" and plan.counts in sliced:
        result.tables["gaps"] = gaps_table(plan, sliced, labels, by_name)
    if flagged.any():
        worse = [labels[at] for at in order[flagged[order]]]
        message = f"In {counted(len(worse), 'slice')}, {lead.name} is worse than in the rest: "
        result.warnings.append(Note("worse_slices", f"{message}{listed(worse, most=5)}."))


def _pointing_to_time(slices: Slices, rows: float) -> Iterator[Note]:
    """Refuse timestamps that make nearly a slice of each row, and say of others what they miss."""
    for name, keys in zip(slices.names, slices.keys, strict=True):
        spelled = (_TIME.fullmatch(str(key)) for key in (keys[0], keys[-1]))
        if not all(spelled) or (count := len(set(keys))) < _MANY_TIMES:
            continue
        remedy = f"For periods in time order, and what has changed, pass {option('time', name)}."
        if count > max(rows / 2, _MOST_TIMES):
            raise InputError(
                f"{option('by')} would make a slice of each of {count:,} different times in "
                f"{counted(round(rows), 'row')}. {remedy}"
            )
        yield Note("by_times", f"These slices are times, and are listed worst first. {remedy}")


def key_columns(slices: Slices, taken: Collection[str]) -> tuple[Table, Array]:
    """Give the columns that name the slices, and the order of their names."""
    keys = [as_keys(values) for values in slices.keys]
    named: Table = {"slice": np.array(slices.labels(), object)}
    for name, values in zip(slices.names, keys, strict=True):
        named[f"{name}_" if name in taken or name in named else name] = values
    return named, np.lexsort(list(map(_ranks, reversed(keys))))


def _counts(plan: Plan, sliced: SummarySet) -> Table:
    """Give each binary slice's confusion matrix or, without predictions, its two classes."""
    if plan.task.kind != "binary":
        return {}
    if plan.counts in sliced:
        counts = sliced[plan.counts].view()._asdict()
    else:
        views = [x.view() for need, x in sliced.summaries.items() if need.kind is Ranking]
        counts = {"positives": views[0].positives, "negatives": views[0].negatives} if views else {}
    return {name: as_counts(x, sliced.unit) for name, x in counts.items()}


def _unranked(table: Table, places: Array) -> Table:
    """Put the most mistakes first or, if those are not known, the most rows."""
    size = table["fp"] + table["fn"] if "fp" in table else table["rows"]
    places = places[np.argsort(-size[places], kind="stable")]
    return {name: column[places].tolist() for name, column in table.items()}


def _reasons(found: Estimates) -> Array:
    """Say why each slice's value is undefined, or else why it has no interval."""
    undefined = np.isnan(found.value)
    reasons = np.full(undefined.size, found.no_interval, object)
    reasons[undefined] = "its formula gives no number for these rows"
    for where, text in reversed(found.remarks.reasons):
        anywhere = np.any(where, axis=tuple(range(1, np.ndim(where))))
        reasons[undefined & anywhere] = text
    return reasons


def _bounds(slices: Table, found: dict[str, Estimates], order: Array) -> Table:
    parts = [
        slices
        | {"metric": np.full(order.size, name, object), "value": one.value}
        | {"floor": one.bounds()[2], "ceiling": one.bounds()[3], "reason": _reasons(one)}
        for name, one in found.items()
    ]
    return {key: np.concatenate([x[key][order] for x in parts]).tolist() for key in parts[0]}


def _ranks(values: Array) -> Array:
    """Put slices that do equally well in the order of their names."""
    if values.dtype != object:
        return values
    rank = {value: at for at, value in enumerate(in_order(values))}
    return np.array([rank[value] for value in values])


def _test(
    result: Result, found: Estimates, overall: Estimates, summaries: SummarySet
) -> tuple[Array, Array]:
    """Test each slice for being worse than the rest. Gives plain and adjusted p-values, or NaN."""
    plan, sliced, value = result.plan, summaries.slices, float(overall.value[0])
    assert sliced
    lead, rows = plan.measures[0], sliced.rows
    untested = np.full(found.value.shape, np.nan)
    if lead.metric.better is None or not np.isfinite(value) or found.value.size < 2:
        return untested, untested
    # Rows in time order cannot be permuted, or counted as independent.
    timed = sliced.in_blocks() is not None
    if lead.proportion and not (sliced.sampled or sliced.clusters or timed):
        result.settings["slice_test"] = "fisher"
        hits, sizes = map(np.round, parts_of(lead, sliced[lead.need].view()))
        p_value = fisher_at_most(hits if lead.metric.better == "higher" else sizes - hits, sizes)
        return p_value, holm(p_value)
    summary, harm = summaries[lead.need], None
    if rows is not None and rows.merged is None and not (timed or plan.is_large(rows.cases)):
        harm = harm_of_rows(lead, summary, value, rows.unsliced())
    # P-values are doubled, to one side of the confidence level: no test here is exact.
    if rows is None or harm is None:
        if not (found.interval and isinstance(summary, Smooth)):
            reason = f"{lead.name} has no standard error here; put another metric first"
            result.omit("tests of slices", "slices_untested", reason)
            return untested, untested
        result.settings["slice_test"] = "large-sample"
        amounts = sliced[TOTALS].weight, sliced[lead.need].size(), summary.size()
        p_value = worse_than_the_rest(lead, found, overall, *amounts, plan.settings.confidence)
        p_value = np.minimum(2 * p_value, 1)
        return p_value, holm(p_value)
    seed, result.settings["slice_test"] = plan.settings.random_state, "permutation"
    p_values = np.minimum(2 * np.array(worse_groups(harm, rows, ~np.isnan(found.value), seed)), 1)
    # Rows can weigh on the overall metric though their slice, taken alone, does no worse.
    worse = lead.metric.total | (lead.badness(found.value) > lead.badness(value))
    p_value, p_adjusted = (np.where(worse | np.isnan(p), p, 1.0) for p in p_values)
    return p_value, p_adjusted


def harm_of_rows(measure: Measure, summary: Any, overall: float, rows: Rows) -> Array | None:
    """Give each row's influence on a metric, signed so that more is worse; None if it has none."""
    smooth = has_interval(measure) and isinstance(summary, Smooth)
    gradient = gradient_of(measure, summary) if smooth and np.isfinite(overall) else None
    if gradient is None or measure.metric.better is None:
        return None
    # The sign of the change in badness for a small rise in the metric.
    risen = overall + 1e-9 * (abs(overall) or 1)
    with np.errstate(all="ignore"):
        harm = np.nan_to_num(summary.influence(gradient, rows), copy=False)
        harm *= np.sign(measure.badness(risen) - measure.badness(overall))
    return harm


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
