"""A report on rows of which none has a truth yet: what the model said, period by period."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fourfold.analysis.periods import Calendar, warn_of_periods
from fourfold.errors import InputError, Note, counted
from fourfold.inputs.profile import DataProfile
from fourfold.inputs.score_names import stems
from fourfold.inputs.settings import Settings
from fourfold.planning.plan import make_plan
from fourfold.result import NothingDrawn, Result
from fourfold.sources.origin import Origin

_NO_TRUTH = Note(
    "no_truth",
    "No row has a truth, so there are no metrics. The periods show only what the model said.",
)


def unlabelled_result(settings: Settings, origin: Origin) -> Result:
    """Give the table "periods" without metrics."""
    traffic = origin.traffic
    assert traffic
    if traffic.said is None:
        raise InputError(f"All {counted(origin.dropped, 'row')} have a missing value. Fill them.")
    plan = replace(make_plan(_with_classes(traffic.said, settings), settings), measures=())
    task = plan.task
    data = {"rows": 0, "dropped": origin.dropped} | origin.facts
    positive = task.classes[1] if task.kind == "binary" else None
    shown = {"pos_label": positive, "threshold": task.threshold, "labels": list(task.classes)}
    shown |= {"columns": {k: list(x) for k, x in origin.columns.items()}} if origin.columns else {}
    result = Result("evaluate", plan, data, shown, {}, paths=origin.paths, drawn=NothingDrawn)
    result.warnings, calendar = [_NO_TRUTH, *task.notes, *origin.notes], Calendar(result, traffic)
    result.tables["periods"] = overall = calendar.table(None, {})
    warn_of_periods(result, overall)
    if traffic.slice_names:
        result.tables["overall_periods"] = overall
        result.tables["periods"] = calendar.table(None, {}, origin.slices)
    return result


def _with_classes(said: DataProfile, settings: Settings) -> DataProfile:
    """Put the classes that the scores or the settings imply in place of the stand-in's."""
    if said.predicted or said.family != "classes" or not (scores := said.scores):
        return replace(said, few_truths=None)
    classes: Sequence[Any] = range(max(scores.width, 2))
    if scores.width > 1 and scores.headers:
        names = stems(scores.headers)
        classes = list(map(int, names)) if all(map(str.isdecimal, names)) else names
    elif scores.width == 1 and settings.pos_label is not None:
        classes = [settings.pos_label]
    return replace(said, truth=tuple(settings.labels or scores.classes or classes))
