"""Closed-form intervals for any formula over a smooth summary."""

from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from fourfold.catalog import Measure
from fourfold.catalog.undefined import with_remarks
from fourfold.inputs.containers import Array
from fourfold.summaries.base import Smooth, quotient, wilson
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.counts import Counts
from fourfold.summaries.outcomes import Outcomes
from fourfold.summaries.rank_sums import RankSums, joining
from fourfold.uncertainty.bounds import (
    beside_one_limit,
    critical_values,
    kolmogorov,
    newcombe,
    on_logit_scale,
)
from fourfold.uncertainty.variance import Variance

# The usual rules of thumb for a large sample: 30 degrees of freedom, and 5 of the rarer outcome.
_TRUSTED_DEGREES, _ENOUGH_MISPLACED = 30, 5


class Interval(NamedTuple):
    """Low, high and the two one-sided bounds along the first axis, for each group."""

    bounds: Array
    stderr: Array
    estimator: str
    qualifiers: tuple[str, ...] = ()


def closed_form(
    measure: Measure,
    summary: Smooth,
    value: Array,
    gradient: Any,
    variance: Variance,
    confidence: float,
) -> Interval:
    """Give the interval around `value`. Where the variance is zero, it still has a width."""
    low, high = measure.bounds
    bounded = isfinite(high - low)
    stderr = np.sqrt(variance.value)
    scale = high - low if bounded else np.abs(value)
    # No variation was seen, or too few rows were there to see one.
    flat = ~(stderr > 1e-14 * scale)
    normal = critical_values(confidence, None, value.ndim)
    z = critical_values(confidence, variance.degrees, value.ndim)
    method = "wilson" if measure.proportion else "linearisation"
    if bounded:
        share = (value - low) / scale
        flat |= (share <= 0) | (share >= 1)
        if any_flat := np.count_nonzero(flat):
            z = np.where(flat, normal, z)
        if measure.metric.interval == "delong":
            bounds, method = _of_area(summary, share, stderr / scale, z, normal, flat, variance)
        else:
            size = share * (1 - share) / (stderr / scale) ** 2
            doubted = measure.proportion and variance.degrees is not None
            if doubted or any_flat:
                rows_seen = _size(measure, summary, gradient)
                size = _capped(size, rows_seen, summary, variance) if doubted else size
                size = np.where(flat, rows_seen / variance.design_effect, size)
            bounds = wilson(share, size, z)
            if isinstance(summary, RankSums) and summary.cautious is not None:
                lower = measure.formula(summary.view()._replace(total=summary.cautious))
                size = np.where(flat, size, lower * (1 - lower) / stderr**2)
                bounds = np.where(z < 0, wilson(lower, size, z), bounds)
            if measure.need.term and joining(measure.need.term) is np.maximum:
                # A maximum is too high, but not by more than a band around all that it ran over.
                reach = kolmogorov(confidence, value.ndim) * quotient(z, normal)
                reach = reach * np.fmax(stderr / scale, _of_a_central_gap(summary, share))
                bounds = np.where(z < 0, np.fmin(bounds, share + reach), bounds)
        bounds = low + scale * bounds
    else:
        # A sample that lacks a long tail's rare values has both a low mean and a low variance.
        # This is the Cornish-Fisher term on the log scale, for a skewness of 3 times the CV.
        z = z + np.clip(summary.skew(gradient) * (normal * normal + 1) / 2, -abs(z), abs(z))
        bounds = np.where(flat, np.nan, beside_one_limit(value, stderr, z, measure.bounds))
    if isinstance(summary, Outcomes) and not summary.weight.all():
        bounds = np.where(np.isnan(bounds), value, bounds)
        bounds = _with_empty_cells(measure, summary, bounds, normal, variance)
    bounds = np.minimum(np.maximum(bounds, low), high)
    return Interval(np.where(np.isnan(value), np.nan, bounds), variance.stderr, method)


def _of_a_central_gap(summary: Smooth, gap: Array) -> Any:
    """Give the standard error of this gap between the classes, were it midway through both.

    A chance maximum often lies in a tail, where its own standard error is far below the band's.
    """
    if not isinstance(summary, RankSums):
        return 0.0
    return np.sqrt((1 - gap * gap) / 4 * (1 / summary.class_sizes()).sum(axis=1))


def _capped(size: Array, rows_seen: Array, summary: Smooth, variance: Variance) -> Array:
    """Do not trust units to tell more than their rows would (Korn and Graubard 1998).

    Weights can tell more, as when one class was downsampled, so many of them lift the cap.
    """
    capped = np.minimum(size, rows_seen)
    if variance.is_clustered or summary.degrees() is not None:
        return capped
    assert variance.degrees is not None
    doubt = np.minimum(_TRUSTED_DEGREES / variance.degrees, 1)
    return 1 / (doubt / capped + (1 - doubt) / size)


def _of_area(
    summary: Smooth,
    area: Array,
    stderr: Array,
    z: Array,
    normal: Array,
    flat: Array,
    variance: Variance,
) -> tuple[Array, str]:
    """Give DeLong's bounds, with the one towards a half moved to Newcombe's if that is wider.

    Near 1, DeLong's variance rests on a few misplaced rows, which a small class may not show.
    The move shrinks as they become many.
    """
    bounds, alone = on_logit_scale(area, stderr, z), isinstance(summary, RankSums)
    if not (alone or flat.any()):
        return bounds, "delong"
    sizes = summary.class_sizes().T if isinstance(summary, RankSums) else [summary.size()] * 2
    alike = np.where(flat, variance.design_effect, 1)
    negatives, positives = (np.maximum(size / alike, 1) for size in sizes)
    score = newcombe(area, negatives, positives, normal)
    wider = alone & ((z < 0) == (area >= 0.5)) & ((score - bounds) * z > 0)
    misplaced = summary.size() * np.minimum(area, 1 - area)
    bounds = bounds + wider * np.minimum(_ENOUGH_MISPLACED / misplaced, 1) * (score - bounds)
    return np.where(flat, score, bounds), "newcombe" if flat.all() else "delong"


def _size(measure: Measure, summary: Smooth, gradient: Any) -> Array:
    """Give the effective number of rows that a value with no variance rests on."""
    if isinstance(summary, Outcomes) and measure.proportion:
        weight, square = (
            parts_of(measure, Counts(*x))[1] for x in (summary.weight, summary.square)
        )
        return quotient(weight**2, square)
    if isinstance(summary, RankSums):
        return summary.class_sizes()[:, 1]
    if isinstance(summary, Confusion) and not measure.proportion:
        # As many rows as would make the worst single mistake cost its share of the range.
        harm = summary.worst_mistake(gradient)
        typical = np.bincount(summary.group, summary.weight, summary.groups) / summary.size()
        return np.minimum(np.ptp(measure.bounds) / (harm * typical), summary.size())
    return summary.size()


def parts_of(measure: Measure, view: Any) -> tuple[Array, Array]:
    """Give the numerator and the denominator of a proportion."""
    parts = with_remarks(measure.formula, view)[1].last_ratio
    if parts is None:
        raise TypeError(f"{measure.name} is marked as a proportion but does not call ratio()")
    return parts


def _with_empty_cells(
    measure: Measure, summary: Outcomes, bounds: Array, z: Array, variance: Variance
) -> Array:
    """Widen bounds to what the formula gives if an empty cell had held z² rows.

    A cell with no rows adds nothing to the variance, though its rate is not known to be zero.
    For a proportion, z² rows is Wilson's bound already, unless the rows that did not turn up
    weigh far more than those that did: false alarms, say, when negatives were downsampled.
    """
    weight, square = summary.weight, summary.square
    overall, allowed_for = square.sum(0) / weight.sum(0), 0.0
    if measure.proportion:
        if np.array_equal(weight, square):
            return bounds
        totals = [parts_of(measure, Counts(*cells))[1] for cells in (square, weight)]
        allowed_for = 2 * totals[0] / totals[1]

    def widened(counts: list[Array]) -> Array:
        moved = np.broadcast_to(measure.formula(Counts(*counts)), bounds.shape)
        return np.where(z > 0, np.fmax(bounds, moved), np.fmin(bounds, moved))

    observed = np.broadcast_to(weight[:, None], (4, *bounds.shape))
    all_filled = list(observed)
    for cell in range(4):
        # The other cell of the same true class shows what its rows weigh.
        twin = (cell + 2) % 4
        typical = np.where(weight[twin] > 0, square[twin] / weight[twin], overall)
        unseen = (weight[cell] == 0) & (typical > allowed_for)
        if unseen.any():
            counts = list(observed)
            counts[cell] = np.where(unseen, z * z * typical * variance.design_effect, weight[cell])
            bounds, all_filled[cell] = widened(counts), counts[cell]
    # Two empty cells can each hold a formula at its limit, as they do an odds ratio.
    if (stuck := bounds[0] == bounds[1]).any():
        bounds = np.where(stuck, widened(all_filled), bounds)
    return bounds
