"""Choose a threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fourfold.analysis.choosing import Aim
from fourfold.analysis.label_tuning import over_labels, tune_labels
from fourfold.analysis.tuned_rows import TunedRows
from fourfold.analysis.tuning import tune
from fourfold.checks import read_rules
from fourfold.errors import InputError, option
from fourfold.inputs.axes import layout_of
from fourfold.inputs.given import Columns
from fourfold.inputs.profile import DataProfile
from fourfold.inputs.reading import read_chunk
from fourfold.inputs.settings import Basis, Every, Interval, Missing, Settings, TaskKind, choice
from fourfold.inputs.tags import has_tags
from fourfold.planning.call import Call
from fourfold.planning.plan import make_plan
from fourfold.report import Report
from fourfold.sources.first_rows import confirmed
from fourfold.sources.streams import closing_streams


def tune_threshold(
    y_true: Any = None,
    y_score: Any = None,
    *,
    y_pred: Any = None,
    data: Any = None,
    maximize: str | None = None,
    minimize: str | None = None,
    at_least: Mapping[str, float] | None = None,
    at_most: Mapping[str, float] | None = None,
    on: Basis = "bound",
    max_flagged: float | None = None,
    folds: int | None = None,
    cost_fp: Any = None,
    cost_fn: Any = None,
    prevalence: float | None = None,
    task: TaskKind | None = None,
    pos_label: Any = None,
    labels: Any = None,
    logits: bool = False,
    class_axis: int | None = None,
    ignore_label: Any = None,
    metrics: Sequence[Any] | None = None,
    sample_weight: Any = None,
    frequency: Any = None,
    cluster: Any = None,
    id: Any = None,
    by: Any = None,
    time: Any = None,
    every: Every | None = None,
    beta: float | None = None,
    interval: Interval | None = "auto",
    n_resamples: int = 1000,
    confidence: float = 0.95,
    random_state: int = 0,
    missing: Missing = "error",
) -> Report:
    """Find the threshold with the least cost, or the best value of a count metric.

    Every distinct score is tried, and so is flagging nobody, whose threshold is infinity. Of
    thresholds that do equally well, the one with the fewest mistakes wins, and then the highest.
    ``report.threshold`` is chosen on all rows. The report's metrics are cross-fitted: each row is
    judged by a threshold chosen without it. For multilabel data each label is tuned by itself,
    under the same goal and rules, and ``report.threshold`` is ``{label: threshold}``.

    Parameters
    ----------
    y_pred
        The predicted classes, if `y_score` is the confidence in them.
    maximize, minimize
        The count metric to make best. With costs it defaults to the least ``expected_cost``.
    at_least, at_most
        Limits on count metrics, such as ``{"recall": 0.9}``.
    on
        "bound" keeps a margin, so that each limit holds on new rows with the given `confidence`.
        "estimate" asks only that it holds on these rows.
    max_flagged
        The most of these rows to flag or, below 1, the greatest share.
    folds
        Folds for cross-fitting: 10, or 5 above a million rows.
    time, every
        Margins and intervals then allow for errors that linger. The tables "periods" and "changes"
        are those of the chosen threshold.
    y_true, y_score, data, cost_fp, cost_fn, prevalence, task, pos_label, labels, logits, metrics
        As in `evaluate`.
    sample_weight, frequency, cluster, by, beta, interval, n_resamples, confidence, random_state
        As in `evaluate`.
    id, missing, class_axis, ignore_label
        As in `evaluate`.

    Returns
    -------
    Report
        With the further tables "folds", "rules" and "margin", and ``same_rows`` in "metrics".
        For multilabel data, also "tuning", with a row for each label.

    Examples
    --------
    >>> y, p = [0, 0, 1, 0, 1, 1], [0.1, 0.2, 0.3, 0.4, 0.6, 0.9]
    >>> tune_threshold(y, y_score=p, cost_fn=10, cost_fp=1).threshold
    0.3
    """
    keywords = dict(locals())
    names = (getattr(metric, "name", metric) for metric in (maximize, minimize))
    rules, on = read_rules(at_least, at_most), choice("on", on, ("bound", "estimate"))
    aim = Aim(next(names), next(names), rules, max_flagged, folds, on)
    with closing_streams():
        call = _with_scores(Call.of(keywords))
        given, settings, roles = call.columns()
    settings = _for_tuning(settings, given, aim)
    chunk = read_chunk(given, settings)
    if not chunk.profile:
        raise InputError(f"No row has a truth to tune a threshold on. Pass {option('y_true')}.")
    if settings.task == "binary":
        _refuse_many_classes(chunk.profile)
    job = tune if settings.task == "binary" else tune_labels
    plan = make_plan(chunk.profile, settings)
    return Report(job(plan, TunedRows(given, chunk, call.origin_of(chunk, roles), plan.task), aim))


def _for_tuning(settings: Settings, given: Columns, aim: Aim) -> Settings:
    """Make the task binary or multilabel, with predictions that come from its scores."""
    layout = layout_of(given, settings, None)
    several = layout.axes[0] is not None if layout else _has_labels(given)
    if settings.task == "binary" and several:
        raise InputError(
            f"{given.truth.name} has several labels, but the task is binary. Leave "
            f"{option('task')} out to tune each, or pass one label's truth and score."
        )
    task = settings.task or ("multilabel" if several else "binary")
    # Any threshold will do here: it makes the task one that has predictions.
    settings = replace(settings, task=task, threshold=0.5)
    if not settings.metrics:
        return settings
    # The goal's metrics join the report, so a setting that only they read takes effect too.
    aimed = [*filter(None, (aim.maximize, aim.minimize)), *(rule.metric for rule in aim.rules)]
    if task == "multilabel":
        aimed = [over_labels(name) for name in aimed]
    return replace(settings, metrics=(*aimed, *settings.metrics))


def _has_labels(given: Columns) -> bool:
    """Tell tags or a matrix of flags from classes. Two one-hot columns are two classes."""
    values = given.truth.values
    if has_tags(given.truth) or values.ndim == 1:
        return has_tags(given.truth)
    one_hot = values.shape[1] == 2 and (values[:, 0] != values[:, 1]).all()
    return not one_hot or given.scores[0].values.shape[1:] > (2,)


def _refuse_many_classes(profile: DataProfile) -> None:
    classes = {*profile.truth, *profile.predicted}
    if (count := max(len(classes), profile.scores.width if profile.scores else 0)) > 2:
        raise InputError(
            f"{profile.truth_name} and its scores have {count:,} classes, but a threshold is for "
            "two. Reduce the labels to positive and negative, or give a 0/1 column and a score for "
            "each class to tune each against the rest."
        )


def _with_scores(call: Call) -> Call:
    """Settle which columns are the scores."""
    if call.settings.task not in (None, "binary", "multilabel"):
        raise InputError(
            f"A threshold is tuned for a binary or multilabel task, not for {call.settings.task}."
        )
    arguments = call.with_names().arguments
    scored = replace(arguments, y_score=arguments.y_score or arguments.y_pred, guessed=False)
    if arguments.guessed or not arguments.y_score:
        # Predictions that were not asked for matter only if the score is the confidence in them.
        scored = confirmed(replace(scored, y_pred=[]), call.frame)
    return Call(scored.named_in(call.frame), call.frame, call.settings)
