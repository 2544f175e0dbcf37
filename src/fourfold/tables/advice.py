"""Warnings for results that are right but would mislead."""

from collections.abc import Iterator
from math import isnan
from typing import Any

import numpy as np

from fourfold.errors import Note, counted, figure, option, quoted
from fourfold.inputs.containers import Array
from fourfold.planning.plan import Plan
from fourfold.result import Result
from fourfold.summaries.clusters import Clusters
from fourfold.summaries.counts import Counts
from fourfold.summaries.images import ImageMeans
from fourfold.summaries.means import Means
from fourfold.summaries.pools import Pools
from fourfold.summaries.sets import SummarySet
from fourfold.tables.calibration import dependence
from fourfold.tables.classes import restated
from fourfold.uncertainty.reliability import Stated, clearest_gap

_LOPSIDED = 0.8
_FEW_CLUSTERS = 30


def advise(
    plan: Plan,
    result: Result,
    totals: Array | None,
    counts: Counts | None,
    clusters: Clusters | None,
) -> Iterator[Note]:
    """Look a report over. `totals` is the weight of each class."""
    kind, prevalence, metrics = plan.task.kind, plan.settings.prevalence, result.metrics
    value = {name: estimate.value for name, estimate in metrics.items()}
    # Precision over all labels is undefined only if none was ever predicted.
    no_label = kind == "multilabel" and isnan(value.get("precision_micro", 0))
    if no_label or (counts is not None and not np.count_nonzero(counts.flagged)):
        yield from flags_nothing(plan)
    if totals is not None and kind != "multilabel" and "accuracy" in value:
        majority = (
            totals.max() / totals.sum() if prevalence is None else max(prevalence, 1 - prevalence)
        )
        if majority >= _LOPSIDED:
            accuracy = value["accuracy"]
            verdict = "says little under" if accuracy < majority - 1e-9 else "owes most to"
            yield Note(
                "imbalanced",
                f"Accuracy ({figure(accuracy)}) {verdict} imbalance: always predicting the "
                f"commonest class scores {figure(majority)}. Judge by precision, recall or MCC.",
            )
    if kind == "binary" and "roc_auc" in value:
        yield from _about_ranking(value, counts and restated(counts, prevalence))
    if skipping := [name for name, estimate in metrics.items() if estimate.skipped]:
        yield Note("undefined_classes", f"{', '.join(skipping)}: {metrics[skipping[0]].reason}.")
    for name in (m.name for m in plan.measures if m.need.kind is ImageMeans):
        if "skips" in (reason := metrics[name].reason or ""):
            yield Note("undefined_images", f"{name}: {reason}.")
    if plan.settings.interval and "clusters" in result.data:
        yield from _about_clusters(result.data["clusters"], clusters)
    if prevalence is not None:
        yield _about_prevalence(plan, prevalence)


def flags_nothing(plan: Plan, model: str | None = None) -> Iterator[Note]:
    """Say that no score reaches the threshold, if the predictions came from one."""
    if (threshold := dict(plan.task.thresholds).get(model or "", plan.task.threshold)) is not None:
        whose = "" if model is None else f" of {quoted(model)}"
        which = "each label" if isinstance(threshold, tuple) else f"{threshold:.15g}"
        yield Note(
            "flags_nothing",
            f"The threshold of {which} flags nothing: no score{whose} reaches it. "
            f"Pass a lower {option('threshold')}, or tune one.",
        )


def about_calibration(plan: Plan, summaries: SummarySet) -> Iterator[Note]:
    """Say where probabilities are clearly off, by an amount that matters."""
    settings, need = plan.settings, plan.reliability
    if need not in summaries or need not in plan.needs.overall:
        return
    # Neither rounded probabilities nor clusters of unknown effect can be tested.
    if (settings.resolution and need in plan.ranked) or (
        plan.profile.has("cluster") and not summaries.clusters
    ):
        return
    # Weights may follow the outcome, which takes both outcomes to see.
    if summaries.sampled and not summaries[need].table[0, :, :, 0].any(axis=0).all():
        return
    bins = Stated.of(summaries[need])
    if gap := clearest_gap(bins, dependence(plan, summaries), summaries.sampled):
        binary = plan.task.kind == "binary"
        which = "Probabilities" if binary else "The top class's probabilities"
        where = "" if gap.everywhere else f" from {gap.low:g} to {gap.high:g}"
        # Near 1, it is the digits of 1 − p that differ.
        digits = 3 if max(gap.stated, gap.observed) < 0.99 else 5
        yield Note(
            "miscalibrated",
            f"{which}{where} are too {'low' if gap.observed > gap.stated else 'high'}: they "
            f"average {gap.stated:.{digits}g}, but the share {'positive' if binary else 'right'} "
            f"is {gap.observed:.{digits}g}. Recalibrate them before reading them as chances; the "
            'table "calibration" has more.',
        )


def _about_clusters(count: int, clusters: Clusters | None) -> Iterator[Note]:
    effective = round(clusters.leverage.effective[0]) if clusters else count
    if effective < _FEW_CLUSTERS:
        few = counted(count, "cluster")
        if effective < count:
            few = f"{counted(effective, 'effective cluster')} ({few} of unequal size)"
        yield Note("few_clusters", f"With only {few}, the intervals may be too narrow.")


def _about_ranking(value: dict[str, float], counts: Any) -> Iterator[Note]:
    area = value["roc_auc"]
    flagged = counts is not None and counts.flagged[0] > 0
    precision = counts.tp[0] / counts.flagged[0] if flagged else np.nan
    for name, low, where in (
        ("precision", precision, ""),
        ("average precision", value.get("average_precision", 1), " at a high recall"),
    ):
        if area >= 0.8 and low < 0.5:
            yield Note(
                "poor_precision",
                f"ROC-AUC ({figure(area)}) looks good, but {name} is only {figure(low)}: most "
                f"alerts are false{where}. ROC-AUC does not show this when negatives far outnumber "
                "positives.",
            )
            break
    if area < 0.35:
        yield Note(
            "reversed_scores",
            f"ROC-AUC is {area:.3f}, so negatives mostly outscore positives. If the scores are for "
            f"the other class, name it with {option('pos_label')}.",
        )


def _about_prevalence(plan: Plan, prevalence: float) -> Note:
    message = f"Counts and metrics are restated for a prevalence of {prevalence:g}."
    if plan.calibrates:
        message += " For calibration and net benefit, probabilities are shifted on the odds scale."
    observed = [
        m.name
        for m in plan.measures
        if m.need.kind in (Means, Pools) and m.metric.case != "row_costs"
    ]
    if observed:
        message += f" Not restated: {', '.join(observed)}."
    return Note("prevalence", message)
