"""A report on rows of which none has a truth yet: what the model said, period by period."""

from fourfold.analysis.periods import Calendar
from fourfold.errors import Note
from fourfold.inputs.labels import in_order
from fourfold.inputs.positive_class import usual_pair
from fourfold.inputs.profile import DataProfile
from fourfold.inputs.settings import Settings
from fourfold.inputs.task import MOST_UNASKED_NUMBERS, Task
from fourfold.inputs.traffic import Traffic
from fourfold.planning.plan import Plan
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
    task = _task(traffic, settings)
    plan = Plan(DataProfile("classes", "y_true", ()), settings, task)
    data = {"rows": 0, "dropped": origin.dropped} | origin.facts
    positive = task.classes[1] if task.kind == "binary" else None
    shown = {"pos_label": positive, "threshold": task.threshold, "labels": list(task.classes)}
    shown |= {"columns": {k: list(x) for k, x in origin.columns.items()}} if origin.columns else {}
    result = Result("evaluate", plan, data, shown, {}, paths=origin.paths, drawn=NothingDrawn)
    result.warnings, calendar = [_NO_TRUTH, *origin.notes], Calendar(result, traffic)
    result.tables["periods"] = overall = calendar.table(None, {})
    if traffic.slice_names:
        result.tables["overall_periods"] = overall
        result.tables["periods"] = calendar.table(None, {}, origin.slices)
    return result


def _task(traffic: Traffic, settings: Settings) -> Task:
    """Tell the task from the model's side alone. A lone score is the positive class's."""
    said = in_order(traffic.predicted.values.tolist()) if traffic.predicted else []
    classes, scores = list(settings.labels or said), traffic.sums.shape[1] - 3
    many_numbers = len(classes) > MOST_UNASKED_NUMBERS and traffic.levels and not settings.task
    if settings.task == "regression" or many_numbers or not (classes or scores):
        return Task("regression", (0,), 1)
    pair = usual_pair(classes or [0, 1])
    if settings.pos_label is not None:
        pair = next((x for x in classes if x != settings.pos_label), None), settings.pos_label
    if pair is None:
        return Task("multiclass", tuple(classes), len(classes))
    threshold = settings.threshold if scores else None
    if threshold is None and not said and (traffic.in_unit_range or settings.logits):
        threshold = 0.5
    # Which of two columns is the positive class's shows only in a list of the classes.
    order = (1, 0) if settings.labels and settings.labels[0] == pair[1] else (0, 1)
    flags = threshold is not None or bool(said)
    return Task("binary", pair, 2, flags, bool(scores), threshold=threshold, score_columns=(order,))
