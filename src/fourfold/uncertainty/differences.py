"""The paired difference in a metric between two models that saw the same rows."""

from math import nan
from typing import NamedTuple

import numpy as np

from fourfold.catalog import Measure
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import Settings
from fourfold.result import Estimate
from fourfold.summaries.base import Smooth
from fourfold.uncertainty.bootstrap import of_rows, percentiles, run
from fourfold.uncertainty.bounds import critical_values
from fourfold.uncertainty.estimates import Evidence, has_interval
from fourfold.uncertainty.linear import slope_of, spread_of_effects
from fourfold.uncertainty.significance import mcnemar, two_sided


class Side(NamedTuple):
    """One model's part in a comparison."""

    evidence: Evidence
    estimate: Estimate


class Difference(NamedTuple):
    """Model minus reference."""

    difference: float
    low: float = nan
    high: float = nan
    stderr: float = nan
    p_value: float = nan
    method: str | None = None


def difference(measure: Measure, model: Side, reference: Side, settings: Settings) -> Difference:
    """Give the difference, its interval and the p-value for there being none."""
    gap = model.estimate.value - reference.estimate.value
    rows, other = model.evidence.rows, reference.evidence.rows
    assert rows is not None and other is not None
    if not (settings.interval and has_interval(measure) and np.isfinite(gap)):
        return Difference(gap)
    resampled = "bootstrap" in (settings.interval, measure.metric.interval)
    by_rows_right = measure.name in ("accuracy", "error_rate") and measure.proportion
    if by_rows_right and not (resampled or rows.sampled) and rows.cluster is None:
        return _by_mcnemar(gap, rows, other, settings.confidence)
    effects = [] if resampled else [_effects(measure, side.evidence) for side in (model, reference)]
    unit = model.evidence.unit if measure.metric.total else 1
    if not effects or effects[0] is None or effects[1] is None:
        found = _by_bootstrap(gap, measure, model, reference, settings, unit)
    else:
        degrees = model.evidence.summaries[measure.need].degrees()
        spread = spread_of_effects(effects[0] - effects[1], rows, degrees)
        stderr = float(np.sqrt(spread.variance[0])) * unit
        method = "delong" if measure.metric.interval == "delong" else "linearisation"
        found = _symmetric(gap, stderr, spread.degrees, settings.confidence, method)
    if found.stderr > 1e-12 * abs(gap):
        return found
    return (
        Difference(0.0, 0.0, 0.0, 0.0, 1.0, found.method)
        if not gap
        else _unpaired(gap, model, reference, settings)
    )


def _effects(measure: Measure, evidence: Evidence) -> Array | None:
    summary = evidence.summaries[measure.need]
    with np.errstate(all="ignore"):
        slope = slope_of(measure, summary) if isinstance(summary, Smooth) else None
        return None if slope is None else summary.influence(slope, evidence.rows)


def _symmetric(
    gap: float, stderr: float, degrees: Array | None, confidence: float, method: str
) -> Difference:
    low, high = (gap + critical_values(confidence, degrees)[:2, 0] * stderr).tolist()
    return Difference(
        gap, low, high, stderr, two_sided(gap / stderr, degrees) if stderr else nan, method
    )


def _by_mcnemar(gap: float, rows: Rows, other: Rows, confidence: float) -> Difference:
    right, also = (
        (one.truth == one.prediction).reshape(len(one), -1).all(axis=1) for one in (rows, other)
    )
    gained, lost, size = (rows.total(marks)[0] for marks in (right > also, right < also, None))
    # Bonett and Price add a row of each kind, which keeps a width when the models never disagree.
    centre, changed = gap * size / (size + 2), (gained + lost + 2) / (size + 2)
    stderr = float(np.sqrt((changed - centre**2) / (size + 2)))
    low, high = np.clip(centre + critical_values(confidence, None)[:2, 0] * stderr, -1, 1).tolist()
    return Difference(gap, min(low, gap), max(high, gap), stderr, mcnemar(gained, lost), "mcnemar")


def _by_bootstrap(
    gap: float, measure: Measure, model: Side, reference: Side, settings: Settings, unit: float
) -> Difference:
    builders = [side.evidence.builder for side in (model, reference) if side.evidence.builder]
    draw = of_rows([(builder, [measure]) for builder in builders])
    ours, theirs = run(draw, settings)
    with np.errstate(invalid="ignore"):
        gaps = (ours - theirs) * unit
    interval = percentiles(gaps, settings.confidence)
    against = min(np.count_nonzero(gaps <= 0), np.count_nonzero(gaps >= 0))
    p_value = min(1.0, 2 * (against + 1) / (np.count_nonzero(~np.isnan(gaps)) + 1))
    low, high = interval.bounds[:2, 0].tolist()
    return Difference(gap, low, high, float(interval.stderr[0]), p_value, "bootstrap")


def _unpaired(gap: float, model: Side, reference: Side, settings: Settings) -> Difference:
    """Every row shows the same difference, so its spread says nothing. Use the two intervals."""
    ours, theirs = model.estimate, reference.estimate
    down = float(np.hypot(ours.value - ours.low, theirs.high - theirs.value))
    up = float(np.hypot(ours.high - ours.value, theirs.value - theirs.low))
    stderr = (down if gap > 0 else up) / critical_values(settings.confidence, None)[1, 0]
    p_value = two_sided(gap / stderr, None) if stderr > 0 else nan
    if np.isnan(p_value):
        # With no spread on either side, all that is left is that every row agrees on the sign.
        summary = next(s for s in model.evidence.summaries.values() if isinstance(s, Smooth))
        return Difference(gap, p_value=mcnemar(float(summary.size()[0]), 0), method="sign test")
    return Difference(gap, gap - down, gap + up, float(stderr), p_value, "unpaired")
