"""From a state to the result that one pass over its rows would give."""

from dataclasses import replace

import numpy as np

from fourfold.analysis.results import build_result, result_of_chunk
from fourfold.analysis.unlabelled import unlabelled_result
from fourfold.catalog import find
from fourfold.errors import InputError, NeedsRows, Note, counted, option
from fourfold.inputs.ignoring import all_ignored
from fourfold.inputs.items import with_ids_settled
from fourfold.inputs.settings import Settings
from fourfold.inputs.weighting import NOTHING_COUNTS
from fourfold.planning.plan import Plan, make_plan
from fourfold.result import Result
from fourfold.sources.arguments import Arguments
from fourfold.sources.origin import Origin
from fourfold.streaming.sorted_scores import SortedScores
from fourfold.streaming.state import State
from fourfold.streaming.summarised import Summarised
from fourfold.summaries.base import Mergeable
from fourfold.summaries.clusters import TOTALS
from fourfold.summaries.pools import Pools
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.timeline import Timeline

_RAW_LOGITS = Note(
    "raw_logits",
    "Fourfold 0.2 saved this state without its rows, and ranked each class by its raw logit, not "
    "its probability. Its ranking metrics and curves may be wrong: evaluate the rows again.",
)


def refuse_what_needs_rows(settings: Settings, arguments: Arguments) -> None:
    """Name whatever was asked for that no summary can give, however few the rows are."""
    for keyword in ("find_errors", "baseline"):
        if getattr(arguments, keyword) is not None:
            raise NeedsRows.for_(option(keyword))
    if settings.interval == "bootstrap":
        raise NeedsRows.for_(option("interval", "bootstrap"), "Use the closed forms")
    if arguments.model is not None:
        raise NeedsRows.for_(option("model"))
    if arguments.id is not None and (arguments.cluster is not None or settings.resolution):
        beside = option("resolution" if arguments.cluster is None else "cluster")
        raise NeedsRows.for_(f"{option('id')} beside {beside}", f"Leave {option('id')} out")
    if arguments.cluster is not None and settings.resolution and settings.interval:
        raise NeedsRows.for_(f"Ranking scores with {option('cluster')}")
    for name in settings.metrics or ():
        kind = find(name)[0].summary
        if kind not in (Ranking, Pools) and not issubclass(kind, Mergeable):
            raise NeedsRows.for_(name)


def plan_for(state: State) -> Plan:
    """Decide the task, now that no more rows will come."""
    if state.profile is None:
        if state.dropped:
            raise InputError(
                f"All {counted(state.dropped, 'row')} have a missing value. Fill them."
            )
        if state.ignored:
            raise all_ignored()
        raise InputError("There are no rows yet. At least one is needed.")
    return state.plan


def report_on(state: State, origin: Origin | None = None) -> Result:
    """Measure a state on this machine: as `evaluate` does, if it holds the rows."""
    origin = replace(origin or Origin(state.columns), traffic=state.all_traffic)
    if origin.traffic and not state.profile:
        return unlabelled_result(state.settings, replace(origin, dropped=state.dropped))
    plan, state = plan_for(state), state.for_report()
    if summarised := state.summarised:
        origin = origin.counting(state.size, state.dropped, state.ignored, summarised)
        return report_on_summaries(plan, summarised, SortedScores(plan, summarised), origin)
    if not (state.held and len(chunk := state.held[0])):
        raise InputError(NOTHING_COUNTS)
    if plan.profile.has("id"):
        chunk, profile = with_ids_settled(chunk, plan.profile)
        plan = make_plan(profile, state.settings)
    origin = origin.counting(state.size, state.dropped, state.ignored, chunk)
    return result_of_chunk(plan, chunk, origin)


def report_on_summaries(
    plan: Plan, summarised: Summarised, scores: SortedScores, origin: Origin
) -> Result:
    """Measure summaries, with the scores that were kept."""
    kept = summarised.lined_up(
        plan.task.classes, summarised.summaries.unit, summarised.slices
    ).summaries
    if origin.traffic and (cells := kept.slices):
        timeline = Timeline(origin.traffic, summarised.slices, cells[TOTALS].cases)
        overall, *ranked = scores.summaries([level.of_cell for level in timeline.levels])
        summaries = kept.but(kept.summaries | overall)
        timeline.add_levels(summaries, cells, ranked, plan.needs)
        origin = replace(origin, slices=timeline.slices[0])
    else:
        overall, *ranked = scores.summaries([np.arange(kept.slices.groups)] if kept.slices else [])
        summaries = kept.but(kept.summaries | overall)
        summaries.slices = kept.slices and kept.slices.but(kept.slices.summaries | ranked[0])
    notes = origin.notes + (_RAW_LOGITS,) * summarised.raw_logits
    origin = replace(origin, notes=notes, baselines=summarised.baselines)
    return build_result(plan, summaries, scores, origin)
