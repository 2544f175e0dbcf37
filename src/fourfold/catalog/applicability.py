"""Whether a metric and its average apply to a task, and what to ask for if they do not."""

from fourfold.catalog.definition import Metric, keywords_of
from fourfold.catalog.names import AVERAGES, Name
from fourfold.errors import InputError, option
from fourfold.inputs.task import Task
from fourfold.summaries.base import Term
from fourfold.summaries.best_points import is_searched
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.images import ImageMeans
from fourfold.summaries.ranking import Ranking


def check_inputs(name: str, entry: Metric, task: Task) -> None:
    """Refuse a metric that reads something which the task lacks."""
    if entry.reads == "values" and task.kind != "values":
        raise InputError(f"{name} is for rows that are already scored. Pass {option('value')}.")
    if task.kind == "values":
        if entry.reads != "values":
            raise InputError(f"{name} needs a truth, which {option('value')} lacks. Use mean.")
        return
    if (entry.reads == "quantities") != (task.kind == "regression"):
        wanted = "quantities" if entry.reads == "quantities" else "classes"
        raise InputError(f"{name} is for {wanted}, but the task is {task.kind}. Leave it out.")
    if entry.summary is ImageMeans and not task.entries:
        raise InputError(f"{name} is for masks or sequences, with one along the first axis each.")
    if entry.reads == "predictions" and not task.predictions:
        raise InputError(
            f"{name} needs predictions, and scores outside [0, 1] have no usual threshold. "
            f"Pass {option('threshold')}, or {option('logits', True)}."
        )
    confidence_will_do = entry.reads == "confidence" and task.probabilities
    if entry.reads not in ("predictions", "quantities") and not (task.scores or confidence_will_do):
        each = " with a column for each class" if task.kind == "multiclass" else ""
        raise InputError(f"{name} needs scores. Pass {option('y_score')}{each}.")
    if entry.reads in ("probabilities", "confidence") and not task.probabilities:
        raise InputError(
            f"{name} needs probabilities: scores from 0 to 1 that, with several classes, add up to "
            f"1. If these are logits, pass {option('logits', True)}."
        )


def arrangement(name: Name, entry: Metric, kind: str, classes: int) -> tuple[str, str | None]:
    """Give the layout of the summary, and how its columns are averaged."""
    average = name.average
    counts, ranked = entry.summary is Confusion, entry.summary is Ranking
    allowed: tuple[str, ...] = AVERAGES if ranked else AVERAGES[:3] if counts else ()
    if ranked and (entry.sides or is_searched(entry.term and Term(entry.term))):
        allowed = AVERAGES[:4]
    if kind == "binary" and ranked:
        allowed = AVERAGES if entry.interval == "delong" else ()
    if average and (average not in allowed or (average == "ovo" and kind == "multilabel")):
        raise InputError(f"{name} does not apply to a {kind} task. Use {name.averaged(None)}.")
    if kind == "values":
        if average:
            raise InputError(f"{name} is an average over classes. Use {name.averaged(None)}.")
        return "whole", None
    if kind == "regression":
        return ("columns", entry.over_outputs) if classes > 1 else ("whole", None)
    if kind == "binary":
        return "whole", average if counts else None
    if not average and entry.case in (kind, "row_costs"):
        return "whole", None
    if counts and not average:
        two = f", or name the positive class with {option('pos_label')}" if classes == 2 else ""
        macro, micro, weighted = map(name.averaged, AVERAGES[:3])
        raise InputError(
            f"{name} has a value for each class. Choose {macro}, {micro} or {weighted}{two}."
        )
    if counts:
        return "whole" if kind == "multiclass" else "columns", average
    if kind == "multilabel" and "places" in keywords_of(entry):
        raise InputError(f"{name} is for ordered classes, one to a row. Use kappa_macro.")
    if kind == "multilabel" and "k" in keywords_of(entry):
        raise InputError(f"{name} is for one true class a row. Use average_precision.")
    if kind == "multiclass" and not ranked:
        raise InputError(f"{name} is for two classes. Leave it out.")
    layout = {"micro": "pooled", "ovo": "balanced"}.get(average or "", "columns")
    return layout, average or "macro"
