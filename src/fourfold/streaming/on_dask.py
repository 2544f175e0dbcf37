"""Evaluate on Dask: workers summarise partitions, and rank scores a range at a time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import compute, persist
from dask.delayed import delayed

from fourfold.errors import InputError, NeedsRows, option, worded_as_flags
from fourfold.inputs.columns import column
from fourfold.inputs.containers import Array
from fourfold.inputs.weighting import NOTHING_COUNTS
from fourfold.planning.call import Call
from fourfold.planning.plan import Plan
from fourfold.result import Result
from fourfold.sources.arguments import Names
from fourfold.sources.partitions import DaskFrame, literal
from fourfold.sources.roles import Roles
from fourfold.streaming import workers
from fourfold.streaming.reporting import refuse_what_needs_rows, report_on, report_on_summaries
from fourfold.streaming.sorted_scores import SortedScores, Sweeps, Swept
from fourfold.streaming.state import State
from fourfold.streaming.summarised import Summarised
from fourfold.streaming.workers import Outline, Work
from fourfold.summaries.ranges import Place, RangeSweep

_FAN_IN = 8
_MOST_IN_A_RANGE = 1 << 21
_SAMPLES_IN_A_RANGE = 64


def evaluate_on_dask(call: Call) -> Result:
    """Decide the task in one pass over the partitions, and summarise them in a second."""
    arguments, frame = call.arguments, call.frame
    assert isinstance(frame, DaskFrame)
    refuse_what_needs_rows(call.settings, arguments)
    for keyword, value in arguments.by_keyword():
        if not isinstance(value, Names):
            raise InputError(f"With a Dask DataFrame, {option(keyword)} must name its columns.")
    frame.expect(uses := arguments.to_read(call.settings))
    parts, as_flags = frame.partitions(uses.names), option("y_true") != "y_true"
    work = Work(arguments, call.settings, as_flags, Roles())
    if call.roles_are_open and (sample := _merged(_each(Work.row_sample, work, parts), as_flags)):
        work = replace(work, roles=sample.roles(call.settings, arguments.guessed))
    census = _merged(_each(Work.census, work, parts), as_flags)
    profile, size, dropped, ignored, cases, traffic = census
    origin = replace(call.origin(work.roles, profile), traffic=traffic)
    if profile is None and traffic:
        return report_on(State(call.settings, dropped=dropped, traffic=(traffic,)), origin)
    if profile is None:
        raise InputError(f"{frame.name} has no complete rows. At least one is needed.")
    state = State(
        call.settings_for(column(list(profile.tags or profile.truth), frame.name)),
        profile,
        size,
        dropped,
        ignored=ignored,
        traffic=(traffic,) if traffic else (),
    )
    plan = state.plan
    if plan.ranks_take_rows and profile.has("cluster"):
        remedy = f"Name metrics of counts and means in {option('metrics')}"
        raise NeedsRows.for_(f"On Dask, ranking scores with {option('cluster')}", remedy)

    if profile.has("id") and plan.is_large(cases):
        remedy = (
            f"Pass the column as {option('cluster')} if its values repeat, and else leave it out"
        )
        raise NeedsRows.for_(f"Telling whether {option('id')} repeats in so many rows", remedy)

    if (plan.reads_rows or profile.has("id")) and not plan.is_large(cases):
        chunks = compute(*_each(Work.held, work, parts, profile))
        return report_on(replace(state, held=[x for x in chunks if x is not None]), origin)
    pieces = _each(Work.summarised, work, parts, profile, plan.reduction, state.clock)
    # Rounded scores are few enough to be gathered with the summaries.
    spread = plan.ranked and not plan.reduction.steps
    pieces = list(persist(*pieces)) if spread else pieces
    whole = _merged([delayed(workers.without_scores)(x) if spread else x for x in pieces], as_flags)
    if whole is None:
        raise InputError(NOTHING_COUNTS)
    if not spread:
        return report_on(replace(state, summarised=whole), origin)
    scores = _Partitions(plan, whole, pieces, size)
    return report_on_summaries(plan, whole, scores, origin.counting(size, dropped, ignored, whole))


class _Partitions(SortedScores):
    """Sorted scores that stay on the workers."""

    def __init__(self, plan: Plan, whole: Summarised, pieces: list[Any], size: int) -> None:
        super().__init__(plan, whole)
        self._ranges = max(len(pieces), size // _MOST_IN_A_RANGE)
        shared = literal(whole.summaries.unit), literal(whole.slices)
        self._pieces = [delayed(workers.lined_up)(piece, *shared) for piece in pieces]
        groups = literal({place: self.groups_in(place) for place in plan.reduction.places})
        stride = max(size // (self._ranges * _SAMPLES_IN_A_RANGE), 1)
        self._outline = _merged(
            [delayed(Outline.of)(x, groups, stride) for x in self._pieces], False
        )

    def class_weights(self, place: Place) -> Array:
        return self._outline.weights[place]

    def sweep_ranges(self, sweeps: Sweeps) -> Swept:
        """Partition the scores by range, sweep every range where it lands, and join the totals."""
        plan, results = self._plan, []
        for place, some in sweeps.items():
            grouped = bool(self._slices) or place[0] == "balanced"
            meta = _empty_scores(plan.profile.has("sample_weight"), grouped)
            frames = [delayed(workers.scores_frame)(piece, place, meta) for piece in self._pieces]
            divisions = _divisions(self._outline.samples[place], self._ranges)
            table = dd.from_delayed(frames, meta=meta, verify_meta=False)
            ranges, shared = (
                table.set_index("score", divisions=divisions).to_delayed(),
                literal(some),
            )
            falling = [delayed(workers.rows_of)(part, plan.task.logits) for part in ranges[::-1]]
            above = delayed(_above)(*(delayed(_weights)(shared, x) for x in falling))
            taken = [delayed(_take)(shared, x, above[at]) for at, x in enumerate(falling)]
            results.append(delayed(_finish)(shared, *taken))
        # A report outlives the call, and must not keep the workers' memory.
        self._pieces = []
        return dict(zip(sweeps, compute(*results), strict=True))


def _each(method: Any, work: Work, parts: list[Any], *more: Any) -> list[Any]:
    """Give a task for each partition."""
    shared, task = list(map(literal, (work, *more))), delayed(method)
    return [task(shared[0], part, at, *shared[1:]) for at, part in enumerate(parts)]


def _merged(tasks: list[Any], as_flags: bool) -> Any:
    """Merge the results in a tree on the workers, and fetch only the last."""
    while len(tasks) > 1:
        starts = range(0, len(tasks), _FAN_IN)
        tasks = [delayed(_merge)(as_flags, *tasks[at : at + _FAN_IN]) for at in starts]
    return tasks[0].compute()


def _merge(as_flags: bool, *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    if as_flags:
        with worded_as_flags():
            return _merge(False, *present)
    return reduce(lambda left, right: left.merge(right), present) if present else None


def _empty_scores(sampled: bool, grouped: bool) -> Any:
    types = {"score": "f8", "truth": "?", "frequency": "f8"}
    types |= ({"weight": "f8"} if sampled else {}) | ({"group": "i4"} if grouped else {})
    return pd.DataFrame({name: np.empty(0, kind) for name, kind in types.items()})


def _divisions(sample: Array, ranges: int) -> list[float]:
    """Cut where the sample says that ranges hold alike. Equal scores land in one range."""
    sample = np.sort(sample[np.isfinite(sample)])
    cuts = sample[np.arange(1, ranges) * sample.size // ranges] if sample.size else sample
    return [-np.inf, *np.unique(cuts).tolist(), np.inf]


def _weights(sweeps: list[RangeSweep], rows: Any) -> list[Array]:
    return [sweep.weights(rows) for sweep in sweeps]


def _above(*weights: list[Array]) -> list[Sequence[Array]]:
    """Give each range, for each sweep, the weight of the ranges before it."""
    each = (np.cumsum([0 * x[0], *x[:-1]], axis=0) for x in zip(*weights, strict=True))
    return list(zip(*each, strict=True))


def _take(sweeps: list[RangeSweep], rows: Any, above: Sequence[Array]) -> list[Any]:
    return [sweep.take(rows, weight) for sweep, weight in zip(sweeps, above, strict=True)]


def _finish(sweeps: list[RangeSweep], *taken: list[Any]) -> list[list[Any]]:
    return [
        sweep.finish(some) for sweep, some in zip(sweeps, zip(*taken, strict=True), strict=True)
    ]
