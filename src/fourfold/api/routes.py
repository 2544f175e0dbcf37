"""Choose how rows reach the report: in memory, in batches or on a cluster."""

from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING, Any

from fourfold.analysis.results import result_of_chunk
from fourfold.analysis.unlabelled import unlabelled_result
from fourfold.errors import NeedsRows
from fourfold.inputs.profile import DataProfile
from fourfold.inputs.settings import Settings, Thresholds
from fourfold.inputs.thresholds import asked_for
from fourfold.kernels.compiler import warm_up
from fourfold.planning import budget
from fourfold.planning.arrival import Reducer, axis_to_reduce, truth_beside
from fourfold.planning.call import Call
from fourfold.planning.plan import Plan, make_plan
from fourfold.result import Result
from fourfold.sources.frames import FileFrame

if TYPE_CHECKING:
    from fourfold.streaming.scanning import Watch

# Loading is faster than scanning, so files are loaded up to so many budgets' worth of values.
_BUDGETS_LOADED = 4
_COMPILED_VALUES = 200_000


def run_evaluation(call: Call, save_state: Any = None, watch: "Watch | None" = None) -> Result:
    """Evaluate one model. The route changes the time and the memory taken, and not the report."""
    call = call.with_names()
    if call.frame is not None and call.frame.spread:
        from fourfold.streaming.on_dask import evaluate_on_dask

        return evaluate_on_dask(call)
    must_stream = save_state is not None or call.settings.resolution
    if must_stream or _is_large(call):
        from fourfold.streaming.tables import evaluate_in_batches

        # A large file is loaded after all if that alone gives what was asked for.
        with suppress(*() if must_stream else (NeedsRows,)):
            return evaluate_in_batches(call, save_state, watch)
    chunk, settings, origin = _on_arrival(call).read()
    if not chunk.profile:
        return unlabelled_result(settings, origin)
    if call.arguments.baseline is None:
        result = result_of_chunk(make_plan(chunk.profile, settings), chunk, origin)
    else:
        from fourfold.analysis.skill import add_skill

        result = result_of_chunk(_plan_for_both(chunk.profile, settings), chunk, origin)
        add_skill(result, chunk)
    if chunk.features:
        from fourfold.analysis.segments import add_segments

        add_segments(result, chunk)
    return result


def _plan_for_both(profile: DataProfile, settings: Settings) -> Plan:
    """A model and its baseline share a threshold, so a mapping is by label and never by model."""
    if isinstance(settings.threshold, Thresholds):
        labels = profile.truth if profile.family == "multilabel" else None
        settings = replace(settings, threshold=asked_for(settings, None, 1, labels)[0])
    return make_plan(profile, settings)


def _on_arrival(call: Call) -> Call:
    """Reduce scores that would have to be copied. A matrix on the host stays, for the curves."""
    arguments, settings = call.arguments, call.settings
    if call.frame is not None or arguments.y_pred or not arguments.y_score:
        return call
    if arguments.baseline is not None:
        return call
    y_true, y_score = arguments.y_true, arguments.y_score[0]
    shape: Any = getattr(y_score, "shape", ())
    due = len(shape) > 2 and prod(shape) > budget.BUDGET
    axis = axis_to_reduce(y_true, y_score, settings, None, due)
    if not (axis and (reducer := Reducer.of(settings, shape[axis]))):
        return call
    y_score = reducer(y_true, y_score, axis)
    arguments = replace(arguments, y_true=truth_beside(y_true, y_score), y_score=[y_score])
    return replace(call, arguments=arguments)


def _is_large(call: Call) -> bool:
    if not isinstance(call.frame, FileFrame):
        return False
    values = call.frame.source.expected_cells(call.arguments.to_read(call.settings).names)
    if values > _COMPILED_VALUES:
        warm_up()
    return values > _BUDGETS_LOADED * budget.BUDGET
