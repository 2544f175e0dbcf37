"""The one way from summaries to a result, whichever route the rows took."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from fourfold.analysis.periods import add_periods
from fourfold.analysis.slices import add_slices
from fourfold.errors import InputError, Note, counted
from fourfold.estimate import Estimate
from fourfold.inputs.chunk import Chunk
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.inputs.slices import Slices
from fourfold.inputs.thresholds import as_shown
from fourfold.planning.plan import Plan
from fourfold.result import Job, Result, Table, estimate_columns
from fourfold.sources.origin import Origin
from fourfold.summaries.best_points import is_searched
from fourfold.summaries.finest import Finest
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.sets import SummarySet
from fourfold.summaries.store import RowStore, ScoreStore
from fourfold.summaries.timeline import Timeline
from fourfold.tables import baselines, calibration, classes, curves, gains, operating
from fourfold.tables.advice import about_calibration, advise
from fourfold.tables.auc_bounds import add_auc_bounds
from fourfold.tables.drawings import Drawings
from fourfold.uncertainty.estimates import estimate


def result_of_chunk(plan: Plan, chunk: Chunk, origin: Origin) -> Result:
    """Measure one model on rows that are all at hand."""
    rows = chunk.rows(plan.task, predict=plan.predicts, fused=plan.fused(plan.needs))
    if traffic := origin.traffic:
        timeline = Timeline.of_rows(traffic, chunk.slices, rows)
        cells = Finest.of(rows, plan.needs.by_slice, plan.needs.detail)
        summaries, store = summarise(plan, timeline.in_blocks(rows), chunk.unit, finest=cells)
        timeline.add_periods(summaries, rows, plan.needs, cells)
        origin = replace(origin, slices=timeline.slices[0])
    else:
        summaries, store = summarise(plan, rows, chunk.unit)
    if chunk.unchecked and not summaries.is_finite:
        chunk.check()
    return build_result(plan, summaries, store, origin)


def summarise(
    plan: Plan,
    rows: Rows,
    unit: float,
    paired: bool = False,
    ranking: Ranking | None = None,
    finest: Finest | None = None,
) -> tuple[SummarySet, RowStore]:
    """Build the plan's summaries from rows that stay at hand. See `SummarySet.of_rows`."""
    # The permutation test of slices and the sums over blocks of time read each row's influence
    # value, as a paired test does.
    grouped = not (rows.group is rows.block is None or plan.is_large(rows.cases))
    summaries = SummarySet.of_rows(
        rows, plan.needs, unit, paired=paired or grouped, ranking=ranking, finest=finest
    )
    return summaries, RowStore(rows, summaries, plan.fixed_costs)


def build_result(
    plan: Plan, summaries: SummarySet, store: ScoreStore, origin: Origin, job: Job = "evaluate"
) -> Result:
    """Estimate each metric with its interval, and add the tables, warnings and tests of slices.

    Most tables are made only when they are asked for. Those read `detached`, the summaries without
    the rows, because the caller may have changed the rows by then.
    """
    task, settings, profile = plan.task, plan.settings, plan.profile
    found = estimate(plan.measures, summaries, settings)
    metrics = {name: one.overall(task.classes) for name, one in found.items()}
    if searched := any(is_searched(measure.need.term) for measure in plan.measures):
        metrics = operating.with_thresholds(plan, summaries, metrics)
    result = Result(job, plan, _shown_data(plan, origin), _shown_settings(plan, origin), metrics)
    result.stores, result.paths = {"model": store}, origin.paths
    result.warnings = [*task.notes, *_dropped(origin), *origin.notes]
    detached, totals, counts = summaries.without_rows(), None, None
    if task.kind == "regression":
        _add_regression_tables(result, summaries, detached, origin)
    elif task.kind == "values":
        result.tables["metrics"] = partial(metrics_table, result.metrics, dict)
    else:
        totals = baselines.class_totals(plan, summaries)
        _add_class_tables(result, summaries, detached, totals)
        if task.kind == "binary" and plan.counts in summaries:
            counts = summaries[plan.counts].view()
        if searched:
            points = operating.operating_points_table(plan, {None: summaries})
            result.tables["operating_points"] = points
    result.warnings += advise(plan, result, totals, counts, summaries.clusters)
    if job != "compare":
        result.warnings += about_calibration(plan, summaries)
    result.drawn = partial(Drawings, counts, detached)
    if settings.metrics is None and settings.interval != "bootstrap":
        result.derive = partial(_derive, plan, detached)
    if settings.resolution:
        add_auc_bounds(result, summaries)
    if summaries.slices:
        result.slices = Slices.of_keys(origin.slices, profile.slice_names, profile.slice_floats)
        add_slices(result, summaries, found[plan.measures[0].name])
    if origin.traffic and summaries.periods:
        add_periods(result, summaries, origin.traffic, origin.slices)
    return result


def _shown_data(plan: Plan, origin: Origin) -> dict[str, Any]:
    clusters = {"clusters": origin.clusters} if plan.profile.has("cluster") else {}
    ignored = {} if plan.settings.ignore_label is None else {"ignored": origin.ignored}
    return {"rows": origin.rows, "dropped": origin.dropped} | ignored | clusters | origin.facts


def _dropped(origin: Origin) -> list[Note]:
    # Rows that only lack a truth are no fault, and the periods account for them.
    if (dropped := origin.dropped - (origin.traffic.unlabelled if origin.traffic else 0)) <= 0:
        return []
    return [Note("dropped", f"Dropped {counted(dropped, 'row')} with missing values.")]


def _shown_settings(plan: Plan, origin: Origin) -> dict[str, Any]:
    """Give what was decided, as reports show it."""
    task, settings = plan.task, plan.settings
    shown: dict[str, Any] = {
        "pos_label": task.classes[1] if task.kind == "binary" else None,
        "threshold": None if task.thresholds else as_shown(task.threshold, task.classes),
        "thresholds": {k: as_shown(x, task.classes) for k, x in task.thresholds} or None,
    }
    if task.kind == "values":
        shown["better"] = settings.better or "higher"
    elif task.kind != "regression":
        shown["labels"] = list(task.classes)
    if task.scores or task.probabilities:
        meaning = "probabilities" if task.probabilities else "scores"
        shown["scores"] = "logits" if task.logits else "confidence" if task.confidence else meaning
    shown["class_axis"], shown["ignore_label"] = settings.class_axis, settings.ignore_label
    shown["prevalence"] = settings.prevalence
    for measure in plan.measures:
        shown |= measure.settings
    if settings.cost_matrix is not None:
        shown["cost_fp"] = shown["cost_fn"] = None
    shown |= dict.fromkeys(plan.cost_columns, "by row")
    shown["columns"] = {keyword: list(names) for keyword, names in origin.columns.items()} or None
    if settings.interval:
        shown |= {"interval": settings.interval, "confidence": settings.confidence}
    if settings.interval == "bootstrap":
        shown |= {"n_resamples": settings.n_resamples, "random_state": settings.random_state}
    always = ("pos_label", "threshold")
    return {name: value for name, value in shown.items() if value is not None or name in always}


def metrics_table(metrics: dict[str, Estimate], find: Callable[[], dict[str, float]]) -> Table:
    """Give each metric beside the trivial model's."""
    table, trivial = {"metric": list(metrics)} | estimate_columns(metrics.values()), find()
    return table | {"baseline": [trivial.get(name, float("nan")) for name in metrics]}


def _add_regression_tables(
    result: Result, summaries: SummarySet, detached: SummarySet, origin: Origin
) -> None:
    plan = result.plan
    find: Any = partial(baselines.of_quantities, plan, detached)
    if any(measure.need != plan.moments for measure in plan.measures):
        # Baselines that read the rows cannot wait: the caller may change those.
        trivial = origin.baselines | baselines.of_quantities(plan, summaries)
        find = trivial.copy
        if missing := [name for name in result.metrics if name not in trivial]:
            reason = "a state that Fourfold 0.2 saved does not hold the distribution of the truth"
            result.omit(f"baselines for {', '.join(missing)}", "no_baseline", reason)
    result.tables["metrics"] = partial(metrics_table, result.metrics, find)
    if len(plan.task.classes) > 1:
        outputs = classes.per_column(plan, summaries)
        result.tables["outputs"] = {"output": list(plan.task.classes)} | outputs


def _add_class_tables(
    result: Result, summaries: SummarySet, detached: SummarySet, totals: Array
) -> None:
    plan, (store,) = result.plan, result.stores.values()
    task, tables, on_request = plan.task, result.tables, result.long_tables
    priced = plan.priced and not all(
        x.metric.sides for x in plan.measures if "cost_fp" in x.settings
    )
    costs = baselines.cost_table(plan, summaries, totals) if priced else {}
    trivial = partial(baselines.of_classes, plan, totals, costs, detached)
    tables["metrics"] = partial(metrics_table, result.metrics, trivial)
    has_counts = plan.counts in summaries
    if has_counts:
        tables["confusion"] = partial(classes.confusion_table, plan, detached)
    by_column = any(measure.need.layout == "columns" for measure in plan.measures)
    if has_counts or by_column:
        make = partial(classes.classes_table, plan)
        # The variance of a class's AUC over clusters takes the rows, which the caller may change.
        at_once = summaries.clusters and by_column
        tables["classes"] = make(summaries) if at_once else partial(make, detached)
    if has_counts and task.kind == "multiclass":
        tables["confusions"] = partial(classes.confusions_table, plan, detached)
    if task.scores:
        on_request["thresholds"] = partial(curves.thresholds_table, plan, store)
        on_request |= {
            name: partial(curves.curve_table, plan, store, name) for name in ("roc", "pr")
        }
        on_request["gains"] = partial(gains.gains_table, plan, detached, store)
    if plan.calibrates:
        shown = plan.reliability in plan.needs.overall
        make = partial(calibration.calibration_table, plan, detached, store)
        (tables if shown else on_request)["calibration"] = make
    if costs:
        tables["costs"] = costs
    if task.probabilities and task.kind == "binary":
        on_request["net_benefit"] = partial(curves.net_benefit_table, plan, store)
    if has_counts and task.kind == "binary":
        across = partial(calibration.prevalence_table, plan, detached)
        (on_request if plan.settings.prevalence is None else tables)["prevalence"] = across


def _derive(plan: Plan, summaries: SummarySet, name: str) -> Estimate | None:
    """Estimate a metric that was not asked for, if the counts or moments at hand suffice."""
    try:
        measure = plan.measure(name)
    except InputError:
        return None
    need = measure.need
    if (
        need not in summaries
        or need.term
        or need.layout != "whole"
        or "row_costs" in measure.metric.variants
    ):
        return None
    return estimate([measure], summaries, plan.settings)[measure.name].overall(plan.task.classes)
