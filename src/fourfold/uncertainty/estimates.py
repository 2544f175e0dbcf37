"""Values of measures with their intervals, for the whole data set or for each slice."""

from collections.abc import Sequence
from math import isfinite, isnan
from typing import Any, NamedTuple

import numpy as np

from fourfold.catalog import Measure
from fourfold.catalog.undefined import Remarks, with_remarks
from fourfold.errors import counted, listed
from fourfold.estimate import Estimate
from fourfold.inputs.containers import Array
from fourfold.inputs.settings import Settings
from fourfold.kernels.threads import SIDE_BY_SIDE, in_parallel
from fourfold.summaries.base import Smooth
from fourfold.summaries.best_points import is_searched
from fourfold.summaries.bins import Bins
from fourfold.summaries.building import Need
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.sets import SummarySet
from fourfold.uncertainty.bootstrap import expanded, percentiles, resample
from fourfold.uncertainty.calibration import calibration_interval
from fourfold.uncertainty.gradients import derivative_of, has_step
from fourfold.uncertainty.intervals import Interval, closed_form
from fourfold.uncertainty.jackknife import (
    Deletions,
    delete_clusters,
    delete_rows,
    is_average,
    spanning,
)
from fourfold.uncertainty.lingering import between_periods, either, widened
from fourfold.uncertainty.operating import over_thresholds, refuse_rescaled_levels
from fourfold.uncertainty.top_rows import at_least_binomial
from fourfold.uncertainty.variance import Variance, over_clusters, variance_of

_NO_VARIANCE = "no interval: the rows show no spread from which to estimate one"
_NOT_KEPT = "no interval: it takes the rows themselves, which were not kept"
_STEP = "no interval: its formula has a step, so it takes resampling rows, which were not kept"


class Estimates(NamedTuple):
    """One measure in each group."""

    value: Array
    remarks: Remarks
    interval: Interval | None = None
    no_interval: str | None = None
    undefined_resamples: Array | None = None
    variance: Variance | None = None
    """From linearisation, which tests read."""
    left_out: str | None = None

    def bounds(self) -> Array:
        """Give low, high and the one-sided bounds along the first axis; NaN if there are none."""
        return self.interval.bounds if self.interval else np.full((4, *self.value.shape), np.nan)

    def overall(self, columns: Sequence[Any] = ()) -> Estimate:
        """Give the first group's estimate. `columns` names what an average may have left out."""
        value, reason = float(self.value[0]), self.left_out or self.no_interval
        skipped: tuple[Any, ...] = ()
        if not isfinite(value):
            reasons = (text for where, text in self.remarks.reasons if np.any(where))
            reason = next(reasons, "its formula gives no finite number for these rows")
            reason = reason if isnan(value) else f"infinite: {reason}"
        elif self.remarks.skipped is not None and self.remarks.skipped.any():
            skipped = tuple(columns[at] for at in np.flatnonzero(self.remarks.skipped).tolist())
            reason = f"the average skips {listed(skipped, most=5)}, for which it is undefined"
        if not self.interval or isnan(value):
            return Estimate(value, reason=reason, skipped=skipped)
        bounds, stderr, estimator, qualifiers = self.interval
        low, high, floor, ceiling = bounds[:, 0].tolist()
        if isnan(low) or isnan(high):
            return Estimate(value, reason=reason or _NO_VARIANCE, skipped=skipped)
        if reason is None and self.undefined_resamples is not None and self.undefined_resamples[0]:
            failed = counted(int(self.undefined_resamples[0]), "resample")
            reason = f"the interval leaves out {failed} in which it is undefined"
        shown = (value, low, high, float(stderr[0]), estimator, reason)
        return Estimate(*shown, floor, ceiling, qualifiers, skipped)


def value_of(measure: Measure, view: Any) -> tuple[Array, Remarks]:
    """Run a formula, and keep rounding error from taking it out of its range."""
    value, remarks = with_remarks(measure.formula, view)
    value = np.array(value, np.float64, copy=None, ndmin=1)
    low, high = measure.bounds
    if value.size > 1 or not low <= value.item() <= high:
        outside = (value < low) | (value > high)
        if outside.any():
            inside = np.clip(value, low, high)
            value = np.where(outside & np.isclose(value, inside, 0, 1e-9), inside, value)
    return value, remarks


def has_interval(measure: Measure) -> bool:
    """Tell whether linearising or resampling is valid. If not, the metric's `interval` says why."""
    return measure.metric.interval in ("auto", "delong", "bootstrap")


def estimate(
    measures: Sequence[Measure], summaries: SummarySet, settings: Settings
) -> dict[str, Estimates]:
    """Give each measure's values, with the intervals that the settings ask for."""
    refuse_rescaled_levels(measures, summaries.unit)
    found = _unscaled(measures, summaries, settings)
    if blocks := summaries.in_blocks():
        spread = [m for m in measures if found[m.name].interval]
        for measure, other in zip(
            spread, _unscaled(spread, blocks, settings).values(), strict=True
        ):
            found[measure.name] = _over_time(
                found[measure.name], other, measure, summaries, settings.confidence
            )
    for measure in measures:
        if left_out := summaries[measure.need].left_out():
            found[measure.name] = found[measure.name]._replace(left_out=left_out)
        if (scale := measure.scale(summaries.unit)) != 1:
            found[measure.name] = _scaled(found[measure.name], scale)
    return found


def _unscaled(
    measures: Sequence[Measure], summaries: SummarySet, settings: Settings
) -> dict[str, Estimates]:
    rows = summaries.rows
    # The variances over clusters and over columns each pass over the rows.
    shared = bool(settings.interval and rows and len(rows) in SIDE_BY_SIDE) and (
        summaries.clusters is not None or any(m.need.layout != "whole" for m in measures)
    )
    deletions: dict[Need, Deletions] = {}
    each = in_parallel(
        lambda measure: (measure.name, _in_closed_form(measure, summaries, settings, deletions)),
        measures,
        shared,
    )
    found = dict(each)
    if not settings.interval:
        return found
    drawn = [m for m in measures if _is_resampled(m, found[m.name], summaries, settings)]
    resamples = resample(drawn, summaries.summaries, summaries.builder, settings) if drawn else []
    for measure, values in zip(drawn, resamples, strict=True):
        found[measure.name] = _bootstrapped(
            found[measure.name], values, measure, summaries, settings.confidence
        )
    return found


def _over_time(
    found: Estimates, in_blocks: Estimates, measure: Measure, summaries: SummarySet, level: float
) -> Estimates:
    """Widen an interval to what blocks of time give, or else the periods' own values."""
    other, variance, periods = in_blocks.interval, in_blocks.variance, summaries.periods
    if other is None and periods and measure.need in periods.summaries:
        by_period = value_of(measure, periods.summaries[measure.need].view())[0]
        other, variance = between_periods(measure, found.value, by_period, periods, level)
    if other is None or found.interval is None:
        return found
    interval, wider = widened(found.interval, other)
    variance = found.variance and variance and either(found.variance, variance, wider)
    return found._replace(interval=interval, variance=variance or found.variance)


def _in_closed_form(
    measure: Measure, summaries: SummarySet, settings: Settings, deletions: dict[Need, Deletions]
) -> Estimates:
    summary = summaries[measure.need]
    value, remarks = value_of(measure, summary.view())
    if not settings.interval:
        return Estimates(value, remarks)
    variance = None
    if measure.need.kind is Bins:
        interval = calibration_interval(measure.need, summaries, value, settings.confidence)
    elif not has_interval(measure):
        return Estimates(value, remarks, None, f"no interval: {measure.metric.interval}")
    elif has_step(measure, summary):
        return Estimates(value, remarks, None, _STEP)
    elif (gradient := _gradient(measure, summaries)) is None:
        interval = None
    elif is_average(measure, summary, remarks):
        interval, variance = _jackknifed(
            measure, summaries, value, gradient, settings.confidence, deletions
        )
    else:
        interval, variance = _linearised(measure, summaries, value, gradient, settings.confidence)
    if interval is None:
        return Estimates(value, remarks, None, _NOT_KEPT)
    if remarks.fixed is not None:
        interval = interval._replace(bounds=np.where(remarks.fixed, np.nan, interval.bounds))
    design = ("clustered",) if summaries.clusters else ("weighted",) if summaries.sampled else ()
    return Estimates(value, remarks, interval._replace(qualifiers=design), variance=variance)


def _gradient(measure: Measure, summaries: SummarySet) -> Any:
    summary = summaries[measure.need]
    usable = measure.metric.interval != "bootstrap" or summaries.builder
    return derivative_of(measure, summary) if usable and isinstance(summary, Smooth) else None


@np.errstate(all="ignore")
def _linearised(
    measure: Measure, summaries: SummarySet, value: Array, gradient: Any, confidence: float
) -> tuple[Interval | None, Variance | None]:
    if (variance := variance_of(measure.need, gradient, summaries)) is None:
        return None, None
    around = over_thresholds if is_searched(measure.need.term) else closed_form
    return around(measure, summaries[measure.need], value, gradient, variance, confidence), variance


@np.errstate(all="ignore")
def _jackknifed(
    measure: Measure,
    summaries: SummarySet,
    value: Array,
    gradient: Any,
    confidence: float,
    deletions: dict[Need, Deletions],
) -> tuple[Interval | None, Variance | None]:
    """Give an average's interval. `deletions` keeps what the next average can use again."""
    need, summary, clusters = measure.need, summaries[measure.need], summaries.clusters
    if clusters and need in clusters.summaries:
        if need not in deletions:
            deletions[need] = Deletions.of(summary, clusters.summaries[need], clusters.owner)
        rest, bias = delete_clusters(measure, summary, value, gradient, clusters, deletions[need])
        linear = clusters.influence(need, summary, gradient, None)
        assert linear is not None
        # Without a cluster, the others are a share 1 - h of the sample (Busing et al. 1999).
        totals = (linear - rest) / clusters.leverage.factor
        usual, wider = (over_clusters(x, clusters, summaries.groups) for x in (linear, totals))
    elif found := variance_of(need, gradient, summaries):
        differences, bias = delete_rows(measure, summary, value, gradient)
        usual, wider = found, variance_of(need, differences, summaries) or found
    else:
        return None, None
    bounds = closed_form(measure, summary, value, gradient, wider, confidence).bounds
    return Interval(spanning(bounds, bias, measure.bounds), usual.stderr, "jackknife"), wider


def _is_resampled(
    measure: Measure, found: Estimates, summaries: SummarySet, settings: Settings
) -> bool:
    """Resample on request, and where there is no closed form; without rows, only plain counts."""
    if not has_interval(measure):
        return False
    counts = measure.need == Need(Confusion) and summaries.groups == 1
    counts &= not (summaries.sampled or summaries.clusters)
    wanted = "bootstrap" in (settings.interval, measure.metric.interval) or not found.interval
    return wanted and (counts or summaries.builder is not None)


def _bootstrapped(
    result: Estimates, values: Array, measure: Measure, summaries: SummarySet, confidence: float
) -> Estimates:
    """Give percentiles, but never less than a valid closed form, whose corrections they lack."""
    interval = percentiles(values, confidence)
    bounds, value = interval.bounds, result.value
    # Resamples of a perfect result are all perfect, which says nothing about new rows.
    stuck = ~(bounds[0] < bounds[1]) | np.isclose(bounds[0], bounds[1], 1e-14, 0)
    bounds[::2], bounds[1::2] = np.minimum(bounds[::2], value), np.maximum(bounds[1::2], value)
    if result.interval and measure.metric.interval != "bootstrap":
        other = result.bounds()
        bounds[::2], bounds[1::2] = np.fmin(bounds, other)[::2], np.fmax(bounds, other)[1::2]
    else:
        bounds = expanded(bounds, value, summaries, confidence)
    if stuck.any():
        bounds = np.where(stuck, result.bounds(), bounds)
        if stuck.all() and result.interval:
            interval = result.interval
    bounds = at_least_binomial(bounds, measure, summaries[measure.need], confidence)
    interval = interval._replace(bounds=np.clip(bounds, *measure.bounds))
    undefined = np.isnan(values).sum(axis=0)
    return result._replace(interval=interval, no_interval=None, undefined_resamples=undefined)


def _scaled(result: Estimates, unit: float) -> Estimates:
    interval = result.interval
    with np.errstate(over="ignore"):
        if interval:
            interval = interval._replace(
                bounds=interval.bounds * unit, stderr=interval.stderr * unit
            )
        return result._replace(value=result.value * unit, interval=interval)
