"""Values of measures with their intervals, for the whole data set or for each slice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite, isnan
from typing import Any, NamedTuple

import numpy as np

from fourfold.catalog import Measure
from fourfold.catalog.undefined import Remarks, with_remarks
from fourfold.errors import counted, listed
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import Settings
from fourfold.kernels.threads import SIDE_BY_SIDE, in_parallel
from fourfold.result import Estimate
from fourfold.summaries.base import Detail, Smooth
from fourfold.summaries.building import Builder, Need
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.joint import Joint, JointlyStacked
from fourfold.summaries.means import Means, Moments
from fourfold.summaries.ranking import Ranking
from fourfold.uncertainty.bootstrap import percentiles, resample
from fourfold.uncertainty.intervals import Interval, closed_form
from fourfold.uncertainty.linear import Clusters, Spread, slope_of, spread_of_effects

_NO_SPREAD = "no interval: the rows show no spread from which to estimate one"
_NOT_KEPT = "no interval: it takes the rows themselves, which were not kept"
_FEW_COLUMNS = 32


@dataclass
class Evidence:
    """Summaries to measure, with the builder that has their rows if those are still at hand."""

    summaries: dict[Need, Any]
    builder: Builder | None = None
    unit: float = 1.0
    """What a weight of 1 stands for."""
    sampled: bool = False

    @classmethod
    def of_rows(
        cls,
        rows: Rows,
        needs: Sequence[Need],
        settings: Settings,
        unit: float = 1.0,
        by_row: bool = False,
        ranking: Ranking | None = None,
    ) -> "Evidence":
        """Summarise rows in the detail that intervals take.

        `by_row` keeps each row's effect, and `ranking` has their scores if already sorted.
        """
        detail = Detail.VALUES
        if settings.interval:
            detail = Detail.INFLUENCE if by_row or rows.cluster is not None else Detail.VARIANCE
        builder = Builder(rows, detail)
        builder.ranking = ranking
        built = builder.build(needs)
        if detail == Detail.VARIANCE and rows.group is None and rows.columns <= _FEW_COLUMNS:
            # One pass then serves every metric, and takes no memory for each row.
            for need in built:
                if need.layout == "columns" and need.kind in (Means, Moments):
                    joint = Joint.of_columns(rows, need)
                    built[need] = JointlyStacked(built[need].parts, joint=joint)
        return cls(built, builder, unit, rows.sampled)

    @classmethod
    def of_summary(
        cls, need: Need, summary: Any, rows: Rows | None, unit: float = 1.0
    ) -> "Evidence":
        """Wrap one summary, with its rows if its variance takes them."""
        return cls({need: summary}, None if rows is None else Builder(rows), unit)

    @property
    def rows(self) -> Rows | None:
        """The rows, if they are at hand."""
        return self.builder.rows if self.builder else None

    @cached_property
    def clusters(self) -> Clusters | None:
        """The clusters of the rows, if they are at hand and have any."""
        rows = self.rows
        return None if rows is None or rows.cluster is None else Clusters.of(rows)

    def spread(self, summary: Smooth, slope: Any) -> Spread | None:
        """Give a formula's variance; None if that takes rows which were not kept."""
        rows = self.rows
        if rows is None or rows.cluster is None:
            variance = summary.variance(slope)
            if variance is not None:
                return Spread(variance, summary.degrees())
        if rows is None:
            return None
        effects = summary.influence(slope, rows)
        return spread_of_effects(effects, rows, summary.degrees(), self.clusters)


class Estimates(NamedTuple):
    """One measure in each group."""

    value: Array
    remarks: Remarks
    interval: Interval | None = None
    no_interval: str | None = None
    undefined_resamples: Array | None = None

    def bounds(self) -> Array:
        """Give low, high and the one-sided bounds along the first axis; NaN if there are none."""
        return self.interval.bounds if self.interval else np.full((4, *self.value.shape), np.nan)

    def overall(self, columns: Sequence[Any] = ()) -> Estimate:
        """Give the first group's estimate. `columns` names what an average may have left out."""
        value, reason = float(self.value[0]), self.no_interval
        skipped = self.remarks.skipped
        if not isfinite(value):
            reasons = (text for where, text in self.remarks.reasons if np.any(where))
            reason = next(reasons, "its formula gives no finite number for these rows")
            reason = reason if isnan(value) else f"infinite: {reason}"
        elif skipped is not None and skipped.any():
            left_out = [columns[at] for at in np.flatnonzero(skipped).tolist()]
            reason = f"the average skips {listed(left_out, most=5)}, for which it is undefined"
        if not self.interval or isnan(value):
            return Estimate(value, reason=reason)
        low, high, floor, ceiling = self.interval.bounds[:, 0].tolist()
        if isnan(low) or isnan(high):
            return Estimate(value, reason=reason or _NO_SPREAD)
        if reason is None and self.undefined_resamples is not None and self.undefined_resamples[0]:
            failed = counted(int(self.undefined_resamples[0]), "resample")
            reason = f"the interval leaves out {failed} in which it is undefined"
        stderr, method = float(self.interval.stderr[0]), self.interval.method
        return Estimate(value, low, high, stderr, method, reason, floor, ceiling)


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
    """Tell whether a valid interval exists. If not, the metric's `interval` says why."""
    return measure.metric.interval in ("auto", "delong", "bootstrap")


def estimate(
    measures: Sequence[Measure], evidence: Evidence, settings: Settings
) -> dict[str, Estimates]:
    """Give each measure's values, with the intervals that the settings ask for."""
    rows = evidence.rows
    # The variances over clusters and over columns each pass over the rows.
    shared = bool(settings.interval and rows and len(rows) in SIDE_BY_SIDE) and (
        evidence.clusters is not None or any(m.need.layout != "whole" for m in measures)
    )
    each = in_parallel(
        lambda measure: (measure.name, _in_closed_form(measure, evidence, settings)),
        measures,
        shared,
    )
    found = dict(each)
    drawn = [m for m in measures if _is_resampled(m, found[m.name], evidence, settings)]
    resamples = resample(drawn, evidence.summaries, evidence.builder, settings) if drawn else []
    for measure, values in zip(drawn, resamples, strict=True):
        found[measure.name] = _bootstrapped(found[measure.name], values, measure, settings)
    for measure in measures:
        if (scale := measure.scale(evidence.unit)) != 1:
            found[measure.name] = _scaled(found[measure.name], scale)
    return found


def _in_closed_form(measure: Measure, evidence: Evidence, settings: Settings) -> Estimates:
    summary = evidence.summaries[measure.need]
    value, remarks = value_of(measure, summary.view())
    if not settings.interval:
        return Estimates(value, remarks)
    if not has_interval(measure):
        return Estimates(value, remarks, None, f"no interval: {measure.metric.interval}")
    with np.errstate(all="ignore"):
        smooth = isinstance(summary, Smooth) and (
            measure.metric.interval != "bootstrap" or evidence.builder
        )
        slope = slope_of(measure, summary) if smooth else None
        spread = None if slope is None else evidence.spread(summary, slope)
        if spread is None:
            return Estimates(value, remarks, None, _NOT_KEPT)
        interval = closed_form(measure, summary, value, slope, spread, settings.confidence)
    return Estimates(value, remarks, interval._replace(method=interval.method + _design(evidence)))


def _is_resampled(
    measure: Measure, found: Estimates, evidence: Evidence, settings: Settings
) -> bool:
    """Resample on request, and where there is no closed form; without rows, only plain counts."""
    if not (settings.interval and has_interval(measure)):
        return False
    counts = measure.need == Need(Confusion) and not evidence.sampled and found.value.size == 1
    wanted = "bootstrap" in (settings.interval, measure.metric.interval) or not found.interval
    return wanted and (counts or evidence.builder is not None)


def _design(evidence: Evidence) -> str:
    if evidence.rows is not None and evidence.rows.cluster is not None:
        return ", clustered"
    return ", weighted" if evidence.sampled else ""


def _bootstrapped(
    result: Estimates, values: Array, measure: Measure, settings: Settings
) -> Estimates:
    interval = percentiles(values, settings.confidence)
    bounds, value = interval.bounds, result.value
    # Resamples of a perfect result are all perfect, which says nothing about new rows.
    stuck = ~(bounds[0] < bounds[1]) | np.isclose(bounds[0], bounds[1], 1e-14, 0)
    if stuck.any():
        bounds = np.where(stuck, result.bounds(), bounds)
        if stuck.all() and result.interval:
            interval = result.interval
    bounds[::2], bounds[1::2] = np.minimum(bounds[::2], value), np.maximum(bounds[1::2], value)
    interval = interval._replace(bounds=np.clip(bounds, *measure.bounds))
    return Estimates(value, result.remarks, interval, None, np.isnan(values).sum(axis=0))


def _scaled(result: Estimates, unit: float) -> Estimates:
    interval = result.interval
    with np.errstate(over="ignore"):
        if interval:
            interval = Interval(interval.bounds * unit, interval.stderr * unit, interval.method)
        return result._replace(value=result.value * unit, interval=interval)
