"""Which metrics a call asks for. A setting takes effect or is refused: it adds its metric, or a
metric that is named must read it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.catalog import Measure, Metric, find
from fourfold.catalog.definition import added_by, is_built_in, keyword_checks
from fourfold.errors import InputError, listed, option
from fourfold.inputs.labels import in_order
from fourfold.inputs.score_names import column_order
from fourfold.inputs.settings import FOR_CLASSES, Settings, checked
from fourfold.inputs.task import Task
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.images import ImageMeans
from fourfold.summaries.ranking import Ranking

_USUAL = {
    "binary": "accuracy precision recall specificity npv fpr f1 mcc informedness markedness",
    "multiclass": "accuracy balanced_accuracy precision_macro recall_macro f1_macro f1_micro "
    "f1_weighted mcc",
    "multilabel": "f1_micro f1_macro f1_weighted precision_micro recall_micro precision_macro "
    "recall_macro accuracy",
    "regression": "rmse mae r2 bias mse rss",
}
_DEFAULTS = Settings()


class Unread(InputError):
    """A setting would have no effect."""

    setting = ""

    @classmethod
    def of(cls, setting: str, message: str) -> "Unread":
        """Word the refusal."""
        error = cls(message)
        error.setting = setting
        return error


def checked_settings(**keywords: Any) -> Settings:
    """Make settings of users' values, or say which one is wrong."""
    usable = checked(keyword_checks(), keywords)
    return Settings.of(**usable, **_implied(usable.get("metrics"), usable))


def with_family(settings: Settings) -> Settings:
    """Add what the metrics imply to settings that were saved."""
    return replace(settings, **_implied(settings.metrics, dict(settings.parameters)))


def _implied(metrics: Sequence[str] | None, given: Iterable[str]) -> dict[str, Any]:
    """Tell whether the metrics are for classes or for quantities, and what they read."""
    entries = [find(name)[0] for name in metrics or ()]
    reads = {entry.reads for entry in entries}
    # A user's own term may read the scores, whatever it says that it reads.
    counts = reads == {"predictions"} and all(
        x.summary is Confusion or is_built_in(x) for x in entries
    )
    kinds = {what == "quantities" for what in reads - {"values"}}
    if metrics is None and any(x.reads == "quantities" for name in given for x in added_by(name)):
        kinds = {True}
    return {
        "counts_only": counts,
        "by_image": any(entry.summary is ImageMeans for entry in entries),
        "family": None if len(kinds) != 1 else "regression" if True in kinds else "classes",
    }


def measures_asked(
    settings: Settings, task: Task, priced: bool, measure: Callable[[str], Measure]
) -> list[Measure]:
    """Prepare the metrics that are named, or else the usual ones, and those that settings add."""
    measures = list(map(measure, settings.metrics or _usual(task, priced)))
    if settings.metrics is None:
        measures += _added_by_settings(settings, task, measure)
    if priced and not any("cost_fp" in one.settings for one in measures):
        measures.append(measure("expected_cost"))
    return list({one.name: one for one in measures}.values())


def _usual(task: Task, priced: bool) -> list[str]:
    if task.kind == "values":
        return ["mean"]
    names = ["expected_cost"] if priced else []
    if task.scores and task.kind == "binary":
        names += ["roc_auc", "average_precision"]
    if task.predictions:
        names += _USUAL[task.kind].split()
        if task.entries and task.kind != "regression":
            names.append("jaccard" if task.kind == "binary" else "jaccard_macro")
    # Ranking every class of every pixel would hold them all, so it waits to be asked for.
    if task.scores and task.kind != "binary" and not task.entries:
        names += ["roc_auc", "average_precision"]
    if task.scores and task.probabilities:
        names += ["log_loss", "brier"]
    return names + ["total_cost"] * priced + ["ece"] * (task.probabilities and not task.scores)


def with_ordered_costs(settings: Settings, task: Task, seen: Settings) -> Settings:
    """Put the cost matrix in the order of the task's classes."""
    matrix = np.array(settings.cost_matrix)
    if task.kind == "multilabel":
        raise InputError(f"{option('cost_matrix')} is for one class a row. Leave it out.")
    if seen.cost_fp is not None or seen.cost_fn is not None:
        raise InputError(
            f"{option('cost_matrix')} is for one class a row, in place of {option('cost_fp')} and "
            f"{option('cost_fn')}."
        )
    classes = list(dict.fromkeys([*(settings.labels or ()), *in_order(task.classes)]))
    order = column_order(settings.cost_classes, len(matrix), classes, option("cost_matrix"))
    places = [classes.index(label) for label in task.classes]
    places = [order[place] for place in places] if order else places
    ordered = tuple(map(tuple, matrix[np.ix_(places, places)].tolist()))
    return replace(settings, cost_matrix=ordered, cost_classes=task.classes)


def refuse_for_other_tasks(task: Task, settings: Settings) -> None:
    """Refuse a setting that has no meaning in this kind of task."""
    for name in settings.given(("pos_label", "prevalence", "cost_fp", "cost_fn")):
        if task.kind != "binary":
            matrix = f"; use {option('cost_matrix')}" if name.startswith("cost") else ""
            matrix = ". Leave it out" if task.kind != "multiclass" or not matrix else matrix
            raise InputError(
                f"{option(name)} is for binary tasks, but this one is {task.kind}{matrix}."
            )
    if settings.better and task.kind != "values":
        raise Unread.of(
            "better",
            f"{option('better')} is for {option('value')}; other metrics have their own direction. "
            "Leave it out.",
        )
    if task.kind in ("regression", "values"):
        for name in settings.given(FOR_CLASSES) + ["logits"] * settings.logits:
            raise Unread.of(
                name, f"{option(name)} is for classes, but the task is {task.kind}. Leave it out."
            )
    named = list(map(str, settings.labels or ()))
    if task.kind == "multilabel" and named and named != list(map(str, task.classes)):
        raise Unread.of(
            "labels",
            f"A multilabel task's labels are the columns of its truth ({listed(task.classes)}). "
            f"Name or choose them there, and leave {option('labels')} out.",
        )


def _added_by_settings(
    settings: Settings, task: Task, measure: Callable[[str], Measure]
) -> Iterator[Measure]:
    """Give the measures that settings add to the usual set."""
    for setting, entry in _added(settings):
        averaged = entry.summary is Confusion and task.kind.startswith("multi")
        try:
            yield measure(f"{entry.name}_macro" if averaged else entry.name)
        except InputError as error:
            raise InputError(f"{option(setting)} asks for {entry.name}. {error}") from None


def _added(settings: Settings) -> list[tuple[str, Metric]]:
    return [(setting, entry) for setting, _ in settings.parameters for entry in added_by(setting)]


def refuse_unread(settings: Settings, measures: Sequence[Measure], calibrates: bool) -> None:
    """Refuse a setting that nothing in the report would read."""
    read = {name for measure in measures for name in measure.settings}
    if calibrates:
        read.add("bins")
    for setting, remedy in _remedies(settings, measures):
        if setting not in read and settings.get(setting) != _DEFAULTS.get(setting):
            raise Unread.of(
                setting,
                f"{option(setting)} would have no effect on this report. {remedy}, or leave "
                f"{option(setting)} out.",
            )


def _remedies(settings: Settings, measures: Sequence[Measure]) -> Iterator[tuple[str, str]]:
    """Give the settings that may go unread, each with what would put it to use."""
    for setting, entry in _added(settings):
        yield setting, f"Add {entry.name} to {option('metrics')}"
    if settings.get("standardize"):
        yield "standardize", f"Ask for partial_auc with {option('fpr_range')}"
    if settings.resolution and not any(m.need.kind is Ranking for m in measures):
        yield "resolution", "Ask for a metric that ranks scores, such as roc_auc"
    if not settings.interval and settings.confidence != _DEFAULTS.confidence:
        yield "confidence", f"Pass {option('interval', 'auto')}"
    if settings.n_resamples == _DEFAULTS.n_resamples:
        return
    # Whether a named metric is resampled shows only once it is measured, so there it is a budget.
    resampled = settings.metrics or any(m.metric.interval == "bootstrap" for m in measures)
    if settings.interval != "bootstrap" and not (settings.interval and resampled):
        yield "n_resamples", f"Pass {option('interval', 'bootstrap')}"
