"""Paired comparisons of models that saw the same rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import isnan
from typing import Any

import numpy as np

from fourfold.analysis.paired_slices import contest_of_rows, estimates_of, slices_table
from fourfold.analysis.pairs import Contest, joined, ranking_table
from fourfold.analysis.periods import periods_of_models
from fourfold.analysis.results import build_result, summarise
from fourfold.catalog import Measure
from fourfold.errors import InputError, Note, listed, option, quoted
from fourfold.estimate import Estimate
from fourfold.inputs.chunk import Chunk
from fourfold.inputs.containers import Array
from fourfold.inputs.settings import not_negative
from fourfold.kernels.threads import SIDE_BY_SIDE, in_parallel
from fourfold.planning.plan import Plan
from fourfold.result import Result, Table, estimate_columns, table_of
from fourfold.sources.origin import Origin
from fourfold.summaries.sets import SummarySet
from fourfold.summaries.store import ScoreStore
from fourfold.summaries.timeline import Timeline
from fourfold.tables.advice import flags_nothing
from fourfold.tables.operating import operating_points_table
from fourfold.uncertainty.differences import differences
from fourfold.uncertainty.pair_sums import Pairs
from fourfold.uncertainty.paired import Paired
from fourfold.uncertainty.power import Pilot
from fourfold.uncertainty.significance import holm

_WORTH_THREADS = range(50_000, SIDE_BY_SIDE.stop)
_ABOUT_ONE_MODEL = (
    "imbalanced",
    "poor_precision",
    "reversed_scores",
    "undefined_classes",
    "undefined_images",
)


def compare_models(
    plan: Plan,
    chunk: Chunk,
    origin: Origin,
    names: list[str],
    reference: Any = None,
    margin: float | None = None,
) -> Result:
    """Measure and rank a chunk's models, and set the others against the `reference`, if any."""
    place = None if reference is None else _place_of(reference, names)
    margin = None if margin is None else _checked_margin(margin, plan, place)
    settings, lead, labels = plan.settings, plan.measures[0], np.array(names, object)
    rows = [chunk.rows(plan.task, model, plan.predicts) for model in range(len(names))]
    in_cells, timeline = rows, None
    if origin.traffic:
        timeline = Timeline.of_rows(origin.traffic, chunk.slices, rows[0])
        rows, origin = (
            list(map(timeline.in_blocks, rows)),
            replace(origin, slices=timeline.slices[0]),
        )
    shared = len(chunk) in _WORTH_THREADS
    summarised = in_parallel(
        lambda one: summarise(plan, one.unsliced(), chunk.unit, paired=True), rows, shared
    )
    sets, stores = zip(*summarised, strict=True)
    results = {} if place is None else {place: _result_of(plan, sets, stores, origin, place)}
    estimates = [
        results[at].metrics if at in results else estimates_of(plan, summaries)
        for at, summaries in enumerate(sets)
    ]
    paired = Paired(sets)

    def contest(measure: Measure, pairs: Pairs) -> Contest:
        own = [found[measure.name] for found in estimates]
        found = differences(measure, paired, own, pairs, settings)
        return Contest(measure, own, pairs, found, paired.units)

    everyone = contest(lead, Pairs.among(len(names), place or 0))
    adjusted = holm(everyone.found.p_value)
    outcomes = everyone.outcomes(adjusted, settings.confidence)
    ranking = ranking_table(everyone, labels, outcomes)
    if place is None:
        order = list(map(names.index, ranking["model"]))
        result, contests = _result_of(plan, sets, stores, origin, order[0]), [everyone]
        _forget_the_model(result)
        open_pairs = (outcomes == 0) & (np.array(everyone.pairs) == order[0]).any(axis=0)
    else:
        order, result = [place, *np.delete(np.arange(len(names)), place)], results[place]
        first = everyone.take(slice(len(names) - 1))
        contests = [
            first,
            *in_parallel(lambda x: contest(x, first.pairs), plan.measures[1:], shared),
        ]
        open_pairs = first.outcomes(holm(first.found.p_value), settings.confidence) == 0
    result.stores, result.derive = {names[at]: stores[at] for at in order}, None
    result.settings |= {"models": names, "reference": None if place is None else names[place]}
    result.settings |= {} if margin is None else {"margin": margin}
    result.tables["models"] = _models_table(names, estimates)
    if place is not None:
        result.tables["comparisons"] = _comparisons(contests, labels, margin, settings.confidence)
    result.tables["ranking"] = ranking
    if points := operating_points_table(plan, dict(zip(names, sets, strict=True))):
        result.tables["operating_points"] = points
    result.tables["pairs"] = partial(
        _pairs, everyone, labels, adjusted, margin, settings.confidence
    )
    if timeline:
        result.tables["periods"] = periods_of_models(result, timeline, in_cells, chunk.unit, names)
    if rows[0].group is not None:
        pairs = contests[0].pairs
        result.tables["slices"] = slices_table(plan, rows, chunk.unit, origin, labels, pairs)
    result.long_tables["bounds"] = partial(_bounds_table, names, estimates)
    pilots = {one.measure.name: one.pilot() for one in contests}
    result.pilot = partial(_pilot, plan, stores, pilots)
    if lead.metric.better is not None and (pilot := contests[0].pilot(open_pairs)):
        reach = pilot.detectable(settings.confidence, lead.bounds[1] - lead.bounds[0])
        result.data |= {} if isnan(reach) else {"detectable_difference": reach}
    others = [note for note in result.warnings if note.code != "flags_nothing"]
    result.warnings = [*_flagging_nothing(plan, names, sets), *others]
    return result


def _place_of(reference: Any, names: list[str]) -> int:
    if str(reference) not in names:
        raise InputError(
            f"{option('reference')} is {quoted(reference)}, which is not among the models. "
            f"Name one of {listed(names, most=20)}."
        )
    return names.index(str(reference))


def _checked_margin(margin: Any, plan: Plan, reference: int | None) -> float:
    lead, name = plan.measures[0], option("margin")
    margin = not_negative("margin", margin)
    if reference is None:
        raise InputError(f"{name} is measured from one model. Name it with {option('reference')}.")
    if not plan.settings.interval:
        raise InputError(f"{name} is a test, which takes intervals. Leave out one or the other.")
    if not isinstance(lead.metric.better, str):
        raise InputError(
            f"{name} is for the first metric, and {lead.name} is neither better higher nor better "
            f"lower. Put another first in {option('metrics')}."
        )
    if margin >= (widest := lead.bounds[1] - lead.bounds[0]):
        raise InputError(
            f"{name} is {margin:g}, but {lead.name} cannot differ by more than {widest:g}, so any "
            "model would pass. Give it on the metric's own scale: 0.01 for a percentage point."
        )
    return margin


def _result_of(
    plan: Plan, sets: Sequence[SummarySet], stores: Sequence[ScoreStore], origin: Origin, model: int
) -> Result:
    return build_result(plan, sets[model], stores[model], origin, "compare")


def _forget_the_model(result: Result) -> None:
    """With no reference, nothing may stand for the report that is only one model's."""
    result.metrics, result.tables, result.long_tables = {}, {}, {}
    result.warnings = [note for note in result.warnings if note.code not in _ABOUT_ONE_MODEL]


def _flagging_nothing(plan: Plan, names: list[str], sets: Sequence[SummarySet]) -> Iterator[Note]:
    for name, summaries in zip(names, sets, strict=True):
        prediction = summaries.rows.prediction if summaries.rows else None
        if plan.task.threshold is not None and prediction is not None and not prediction.any():
            yield from flags_nothing(plan, name)


def _models_table(names: list[str], estimates: list[dict[str, Estimate]]) -> Table:
    entries = [
        (m, *pair) for m, found in zip(names, estimates, strict=True) for pair in found.items()
    ]
    return table_of(("model", "metric"), entries) | estimate_columns([e[2] for e in entries])


def _bounds_table(names: list[str], estimates: list[dict[str, Estimate]]) -> Table:
    rows = [
        (model, metric, one.value, one.floor, one.ceiling, one.reason)
        for model, found in zip(names, estimates, strict=True)
        for metric, one in found.items()
    ]
    return table_of(("model", "metric", "value", "floor", "ceiling", "reason"), rows)


def _comparisons(
    contests: list[Contest], names: Array, margin: float | None, confidence: float
) -> Table:
    tables = [one.table(names, holm(one.found.p_value), confidence) for one in contests]
    if margin is not None:
        for at, (table, one) in enumerate(zip(tables, contests, strict=True)):
            table |= one.margin_columns(None if at else margin, confidence)
    by_model = np.argsort(np.concatenate([one.pairs.model for one in contests]), kind="stable")
    return joined(tables, by_model)


def _pairs(
    contest: Contest, names: Array, adjusted: Array, margin: float | None, confidence: float
) -> Table:
    table = contest.table(names, adjusted, confidence)
    return joined([table if margin is None else table | contest.margin_columns(margin, confidence)])


def _pilot(
    plan: Plan, stores: Sequence[ScoreStore], known: dict[str, Pilot | None], metric: str
) -> Pilot | None:
    """With no reference, pairs were tested on the first metric only."""
    if metric not in known:
        alone = replace(plan, measures=[plan.measure(metric)])
        rows, pairs = [store.rows() for store in stores], Pairs.among(len(stores))
        known[metric] = contest_of_rows(alone, rows, stores[0].unit, pairs).pilot()
    return known[metric]
