"""Metrics of how scores rank the rows. Each adds up a term over the steps of the threshold."""

from functools import partial
from typing import Any

import numpy as np

from fourfold.catalog.counts import NO_NEGATIVES, NO_POSITIVES, NO_ROWS
from fourfold.catalog.definition import Bounds, metric
from fourfold.catalog.undefined import ratio, remark, undefined_where
from fourfold.errors import InputError, option
from fourfold.inputs.reduced import reading
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import number, rate_range, whole_number, yes_or_no
from fourfold.summaries.base import quotient
from fourfold.summaries.means import Averages, Means
from fourfold.summaries.rank_sums import Ranked, greatest, top_heavy
from fourfold.summaries.ranking import Ranking, Steps
from fourfold.summaries.rare_ranking import of_the_curve

Range = tuple[float, float] | None

_HANLEY = "Hanley and McNeil 1982; for several classes, Hand and Till 2001"
_MANNING = "Manning, Raghavan and Schütze 2008, Introduction to Information Retrieval"


def _with_both_classes(r: Ranked, value: Any) -> Any:
    remark(r.positives == 0, NO_POSITIVES)
    return undefined_where(r.positives * r.negatives == 0, value, NO_NEGATIVES)


@of_the_curve
def _misordered_pairs(s: Steps) -> Any:
    return s.new_tp * (s.fp - 0.5 * s.new_fp)


@metric(
    Ranking,
    term=_misordered_pairs,
    title="ROC-AUC",
    bounds=(0, 1),
    steady=True,
    interval="delong",
    aliases=("auc", "auroc", "roc auc score", "c statistic"),
    equation="(pairs in which the positive scores higher + ties / 2) / (positives · negatives)",
    use="To compare how well models rank, before any threshold is chosen. Guessing scores 0.5.",
    misleads="With rare positives it can be 0.95 while most alerts are false. Read precision too.",
    source=_HANLEY,
)
def roc_auc(r: Ranked) -> Any:
    """Chance that a random positive outranks a random negative: the area under the ROC curve."""
    pairs = r.positives * r.negatives
    remark(r.positives == 0, NO_POSITIVES)
    return ratio(pairs - r.total, pairs, undefined=NO_NEGATIVES)


@metric(
    Ranking,
    term=_misordered_pairs,
    title="Gini",
    bounds=(-1, 1),
    steady=True,
    interval="delong",
    aliases=("somers d", "accuracy ratio"),
    equation="2·ROC-AUC − 1",
    use="Where it is the custom, as in credit scoring.",
    misleads="As ROC-AUC does. It is not the Gini impurity of decision trees.",
    source=_HANLEY,
)
def gini(r: Ranked) -> Any:
    """ROC-AUC rescaled so that guessing scores 0."""
    return 2 * roc_auc(r) - 1


def _area_in_range(s: Steps, fpr_range: Range = None, tpr_range: Range = None) -> Any:
    """Give the area beside the part of the ROC curve on which this step rises."""
    rise, run = quotient(s.new_tp, s.positives), quotient(s.new_fp, s.negatives)
    x0, x1 = quotient(s.fp - s.new_fp, s.negatives), quotient(s.fp, s.negatives)
    if tpr_range:
        y0, y1 = quotient(s.tp - s.new_tp, s.positives), quotient(s.tp, s.positives)
        start, stop = np.clip(y0, *tpr_range), np.clip(y1, *tpr_range)
        return (stop - start) * (1 - x0 - run * quotient((start + stop) / 2 - y0, rise))
    assert fpr_range
    low, high = fpr_range
    start, stop = np.clip(x0, low, high), np.clip(x1, low, high)
    before = (np.minimum(x1, low) - np.minimum(x0, low)) * (high - low)
    slanted = quotient(before + (stop - start) * (high - (start + stop) / 2), x1 - x0)
    return rise * np.where(x1 > x0, slanted, high - stop)


def _scaled_area(area: Any, fpr_range: Range, tpr_range: Range, standardize: bool) -> Any:
    if not (limits := fpr_range or tpr_range):
        raise InputError(f"partial_auc needs {option('fpr_range')} or {option('tpr_range')}.")
    if fpr_range and tpr_range:
        raise InputError("partial_auc takes fpr_range or tpr_range, not both.")
    width, middle = limits[1] - limits[0], sum(limits) / 2
    chance = width * (middle if fpr_range else 1 - middle)
    return (1 + (area - chance) / (width - chance)) / 2 if standardize else area


def _area_bounds(
    fpr_range: Range = None, tpr_range: Range = None, standardize: bool = False
) -> Bounds:
    low, high = fpr_range or tpr_range or (0, 1)
    least, most = (_scaled_area(x, fpr_range, tpr_range, standardize) for x in (0, high - low))
    return least, most


@metric(
    Ranking,
    term=_area_in_range,
    title="partial AUC",
    bounds=_area_bounds,
    steady=True,
    aliases=("pauc",),
    checks={"fpr_range": rate_range, "tpr_range": rate_range, "standardize": yes_or_no},
    added_by=("fpr_range", "tpr_range"),
    example={"fpr_range": (0, 0.5)},
    equation="∫ recall d(FPR) over fpr_range, or ∫ specificity d(recall) over tpr_range",
    use="When only part of the curve is usable, such as an FPR below 5%.",
    misleads="Its ceiling is the range's width, unless standardize scales it to 1.",
    source="McClish 1989, Analyzing a portion of the ROC curve",
)
def partial_auc(
    r: Ranked, fpr_range: Range = None, tpr_range: Range = None, standardize: bool = False
) -> Any:
    """Area under one part of the ROC curve."""
    return _with_both_classes(r, _scaled_area(r.total, fpr_range, tpr_range, standardize))


@top_heavy
def _precision_at_each_positive(s: Steps) -> Any:
    return s.new_tp * quotient(s.tp, s.tp + s.fp)


@metric(
    Ranking,
    term=_precision_at_each_positive,
    bounds=(0, 1),
    aliases=("ap", "average precision score"),
    equation="Σ (rise in recall) · precision, over the distinct scores",
    use="To compare rankings when positives are rare and the top of the list matters.",
    misleads="Guessing scores the prevalence, not 0.5, so it does not compare across populations.",
    source=_MANNING,
)
def average_precision(r: Ranked) -> Any:
    """Mean of the precision at the score of each positive."""
    return ratio(r.total, r.positives, undefined=NO_POSITIVES)


@top_heavy
def _integral_of_precision(s: Steps) -> Any:
    """Integrate precision while TP and FP grow in proportion through this step."""
    new, tp_before = s.new_tp + s.new_fp, s.tp - s.new_tp
    before, share = tp_before + (s.fp - s.new_fp), quotient(s.new_tp, new)
    return share * (s.new_tp + (tp_before - share * before) * np.log1p(quotient(new, before)))


@metric(
    Ranking,
    term=_integral_of_precision,
    title="PR area",
    bounds=(0, 1),
    aliases=("auprc", "aucpr"),
    equation="∫ precision d(recall), with TP and FP interpolated between points",
    use="As average precision, when many scores are tied.",
    misleads="Tools that join the points with straight lines report a larger area, wrongly.",
    source="Keilwagen, Grosse and Grau 2014, Area under precision-recall curves",
)
def pr_auc(r: Ranked) -> Any:
    """Exact area under the interpolated precision-recall curve."""
    return ratio(r.total, r.positives, undefined=NO_POSITIVES)


@greatest
def _gap_between_classes(s: Steps) -> Any:
    after = quotient(s.tp, s.positives) - quotient(s.fp, s.negatives)
    before = quotient(s.fp - s.new_fp, s.negatives) - quotient(s.tp - s.new_tp, s.positives)
    return np.maximum(after, before)


@metric(
    Ranking,
    term=_gap_between_classes,
    title="KS",
    bounds=(0, 1),
    steady=True,
    aliases=("kolmogorov smirnov",),
    equation="max |recall − FPR| over all thresholds",
    use="To say how far apart the classes are at the best threshold, as in credit scoring.",
    misleads="It is optimistic on few rows, and is as high for scores that rank backwards.",
    source="Smirnov 1948, Table for estimating the goodness of fit of empirical distributions",
)
def ks(r: Ranked) -> Any:
    """Greatest gap between the distributions of positives' and negatives' scores."""
    return _with_both_classes(r, r.total)


def rows_at_top(everyone: Any, top: float | None) -> Any:
    """Give the weight of the rows that `top` asks for."""
    if top is None:
        raise InputError(f"Say how many rows, or what share, are at the top with {option('top')}.")
    return top * everyone if top < 1 else np.minimum(top, everyone)


def _positives_at_top(s: Steps, top: float | None = None) -> Any:
    """Rows tied at the edge count in proportion, as a random draw among them would on average."""
    new = s.new_tp + s.new_fp
    room = rows_at_top(s.positives + s.negatives, top) - (s.tp + s.fp - new)
    return s.new_tp * np.clip(quotient(room, new), 0, 1)


_AT_TOP: dict[str, Any] = {
    "term": _positives_at_top,
    "checks": {"top": partial(number, wanted="a number of rows, or a share below 1")},
    "added_by": ("top",),
    "example": {"top": 3},
    "bounds": (0, 1),
    # One row at the edge decides the slope, so a linear approximation says nothing.
    "interval": "bootstrap",
    "use": "When only a fixed number or share of cases can be followed up.",
    "source": _MANNING,
}


@metric(
    Ranking,
    aliases=("precision at k",),
    short_forms=("precision at {top}",),
    equation="positives among the top rows / top rows",
    misleads="It cannot reach 1 if there are fewer positives than top rows.",
    **_AT_TOP,
)
def precision_at_top(r: Ranked, top: float | None = None) -> Any:
    """Share of the highest-scoring rows that are positive."""
    return ratio(r.total, rows_at_top(r.positives + r.negatives, top), NO_ROWS)


@metric(
    Ranking,
    aliases=("recall at k",),
    short_forms=("recall at {top}",),
    equation="positives among the top rows / positives",
    misleads="It cannot reach 1 if there are more positives than top rows.",
    **_AT_TOP,
)
def recall_at_top(r: Ranked) -> Any:
    """Share of the positives that are among the highest-scoring rows."""
    return ratio(r.total, r.positives, undefined=NO_POSITIVES)


@reading("higher", "tied")
def _among_best(rows: Rows, k: int = 2) -> Any:
    """A class tied at the edge counts by its chance of being drawn into the best k."""
    if not rows.scores_each_class:
        lead = np.sign(rows.score - (0 if rows.logits else 0.5)) * np.where(rows.truth, 1, -1)
        return np.minimum((lead + 1) / 2 + (k > 1), 1)
    higher, tied = rows.of_scores("higher", "tied")
    return np.clip((k - higher) / tied, 0, 1)


@metric(
    Means,
    term=_among_best,
    reads="scores",
    title="top-k accuracy",
    bounds=(0, 1),
    aliases=("top k",),
    short_forms=("top {k}", "top {k} accuracy"),
    checks={"k": whole_number},
    added_by=("k",),
    example={"k": 2},
    equation="rows whose true class has one of the k highest scores / rows",
    use="When a person picks from k suggestions, or when classes overlap.",
    misleads="It is 1 for any model once k reaches the number of classes.",
    source="Russakovsky et al. 2015, ImageNet Large Scale Visual Recognition Challenge",
)
def top_k_accuracy(m: Averages) -> Any:
    """Share of rows whose true class is among the k with the highest scores."""
    return m.mean


top_k_accuracy.variant("multiclass")(top_k_accuracy.formula)
