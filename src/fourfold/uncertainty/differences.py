"""Paired differences in a metric between models that saw the same rows, for many pairs at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fourfold.catalog import Measure
from fourfold.estimate import Estimate
from fourfold.inputs.containers import Array
from fourfold.inputs.settings import Settings
from fourfold.kernels.threads import chunks
from fourfold.summaries.base import wilson
from fourfold.uncertainty.bootstrap import of_rows, percentiles, run
from fourfold.uncertainty.bounds import critical_values
from fourfold.uncertainty.estimates import has_interval
from fourfold.uncertainty.lingering import OVER_TIME
from fourfold.uncertainty.pair_sums import Pairs
from fourfold.uncertainty.paired import Paired
from fourfold.uncertainty.significance import mcnemar, two_sided
from fourfold.uncertainty.variance import Variance

SHOWN = ("difference", "low", "high", "stderr", "p_value", "method", "reason")
_SHARES_OF_ROWS = ("accuracy", "error_rate", "mean")
_OVER_TIME = f", {OVER_TIME}"
_MOST_RESAMPLED_GAPS = 1 << 20


@dataclass(slots=True)
class Differences:
    """Model minus reference, for each pair."""

    difference: Array
    low: Array
    high: Array
    stderr: Array
    p_value: Array
    degrees: Array
    """Of the test; infinite where it does not read Student's t."""
    step: Array
    """How far one more of the units that make up the variance would move the difference."""
    method: Array
    reason: Array
    """Why there is no difference, interval or test."""

    @classmethod
    def untested(cls, gap: Array) -> "Differences":
        """Give differences about which nothing else is known yet."""
        low, high, stderr, p_value = np.full((4, gap.size), np.nan)
        degrees, words = np.full(gap.size, np.inf), np.full((2, gap.size), None)
        return cls(gap, low, high, stderr, p_value, degrees, np.zeros(gap.size), *words)

    def take(self, index: Any) -> "Differences":
        """Keep some of the pairs."""
        return Differences(*(getattr(self, name)[index] for name in self.__slots__))

    def put(self, index: Any, **columns: Any) -> None:
        """Fill in some of the pairs."""
        for name, values in columns.items():
            getattr(self, name)[index] = values


def differences(
    measure: Measure,
    paired: Paired,
    estimates: Sequence[Estimate],
    pairs: Pairs,
    settings: Settings,
    family: int = 1,
    with_intervals: Callable[[], Sequence[Estimate]] | None = None,
) -> Differences:
    """Give each difference, its interval and the p-value for there being none.

    `family` is how many times as many tests the p-values will be corrected for. Few differences
    read the models' own intervals, so the `estimates` may lack them if `with_intervals` has them.
    """

    def intervals() -> Array:
        own = with_intervals() if with_intervals else estimates
        return np.array([(x.low, x.high, x.stderr) for x in own]).T

    found = _differences(measure, paired, estimates, intervals, pairs, settings, family)
    if not paired.in_blocks:
        return found
    # Errors may linger, so the test over blocks of time stands wherever it is the less sure.
    other = _differences(measure, paired.in_blocks, estimates, intervals, pairs, settings, family)
    at = np.flatnonzero(other.p_value >= found.p_value)
    at = at[np.isin(other.method[at], ("unpaired", "sign test"), invert=True)]
    found.put(at, **{x: getattr(other, x)[at] for x in ("p_value", "degrees", "step")})
    found.put(at, method=other.method[at])
    tested = np.flatnonzero(np.isfinite(found.p_value) & (other.stderr > 0))
    low, high = np.fmin(found.low, other.low), np.fmax(found.high, other.high)
    found.put(tested, stderr=np.fmax(found.stderr, other.stderr)[tested])
    found.put(tested, low=low[tested], high=high[tested], method=found.method[tested] + _OVER_TIME)
    return found


@np.errstate(all="ignore")
def _differences(
    measure: Measure,
    paired: Paired,
    estimates: Sequence[Estimate],
    intervals: Callable[[], Array],
    pairs: Pairs,
    settings: Settings,
    family: int,
) -> Differences:
    value = np.array([x.value for x in estimates])
    found = Differences.untested(value[pairs.model] - value[pairs.reference])
    found.reason[:] = refusal = _refusal(measure, paired, settings)
    for role, places in (("reference", pairs.reference), ("model", pairs.model)):
        for at in np.flatnonzero(~np.isfinite(value)).tolist():
            undefined = "undefined: " if np.isnan(value[at]) else ""
            found.reason[places == at] = f"the {role}'s value is {undefined}{estimates[at].reason}"
    tested = np.flatnonzero(np.isfinite(value[pairs.model]) & np.isfinite(value[pairs.reference]))
    if refusal or not tested.size:
        return found
    gap, some = found.difference[tested], pairs.take(tested)
    found.put(tested, **_tested(gap, measure, paired, value, intervals, some, settings, family))
    flat = tested[~(found.high[tested] - found.low[tested] > 1e-12 * abs(gap))]
    found.put(flat, degrees=np.inf, step=0.0)
    widest = measure.bounds[1] - measure.bounds[0]
    if (alike := flat[found.difference[flat] == 0]).size:
        low, high, stderr = intervals()
        either = (x[pairs.reference[alike]] for x in (value, low, high, stderr))
        reach = _reach_of_none(measure, settings.confidence, *either)
        found.put(alike, low=0.0 - reach, high=reach, stderr=0.0, p_value=1.0)
        if widest == np.inf:
            # A row on which the two differ, of which none was seen, is put at two unrelated rows'.
            spread = np.where(high > low, stderr, np.nan)[pairs.reference[alike]]
            found.put(alike, step=spread * np.sqrt(2 / paired.units))
    if (apart := flat[found.difference[flat] != 0]).size:
        (ours, theirs), (low, high, _) = pairs.take(apart), intervals()
        ends = low[ours] - high[theirs], high[ours] - low[theirs]
        found.put(apart, **_unpaired(found.difference[apart], *ends, settings, paired.units))
        if widest == np.inf:
            _by_signs(found, apart, paired.units, settings.confidence)
    found.low, found.high = np.clip([found.low, found.high], -widest, widest)
    return found


@np.errstate(all="ignore")
def within_margin(found: Differences, sign: float, margin: float, confidence: float) -> Array:
    """Give p-values against each model's being worse by the margin, where `sign` is that of a gain.

    They are doubled, like the others, so a model passes only if its interval clears the margin.
    """
    room = margin + sign * found.difference
    reach = found.difference - found.low if sign > 0 else found.high - found.difference
    critical = critical_values(confidence, found.degrees)[1]
    by_interval = two_sided(room / reach * critical, found.degrees)
    # A sample that is short of the rows on which a model loses is short of variance too. At the
    # margin, those rows would add theirs, as in Tango's (1998) score test.
    at_margin = two_sided(room / np.sqrt(found.stderr**2 + room * found.step), None)
    p_value = np.where(room > 0, np.maximum(by_interval, at_margin), 1.0)
    # To be better is to be within any margin.
    better = np.where(sign * found.difference > 0, found.p_value, np.nan)
    return np.where(np.isnan(found.p_value), np.nan, np.fmin(p_value, better))


def _refusal(measure: Measure, paired: Paired, settings: Settings) -> str | None:
    if not settings.interval:
        return "no test was asked for"
    if not has_interval(measure):
        return f"no test: {measure.metric.interval}"
    if paired.rows().cluster is not None and paired.units < 2:
        return "no test: it takes two clusters or more"
    return None


def _tested(
    gap: Array,
    measure: Measure,
    paired: Paired,
    value: Array,
    intervals: Callable[[], Array],
    pairs: Pairs,
    settings: Settings,
    family: int,
) -> dict[str, Any]:
    rows, unit = paired.rows(), measure.scale(paired.sets[0].unit)
    resampled = "bootstrap" in (settings.interval, measure.metric.interval)
    by_rows_right = measure.name in _SHARES_OF_ROWS and measure.proportion
    if by_rows_right and not (resampled or rows.sampled) and rows.cluster is None:
        changed = paired.disagreements(measure, pairs)
        return _by_mcnemar(gap, changed, paired.units, settings.confidence)
    if resampled or (found := paired.variance(measure, pairs)) is None:
        return _by_bootstrap(gap, measure, paired, pairs, settings, unit, family)

    def of_both(own: Array) -> Array:
        return own[pairs.model] ** 2 + own[pairs.reference] ** 2

    variance = found.value
    if (unseen := of_both(paired.unseen(measure, value))).any():
        # Models that agree on the rows seen would agree as much on the unseen one.
        apart = of_both(intervals()[2])
        share = np.minimum(variance / apart, 1)
        variance = variance + np.where((unseen > 0) & (apart > 0), share * unseen, 0)
    found = found._replace(value=variance + of_both(paired.grain(measure)))
    method = "delong" if measure.metric.interval == "delong" else "linearisation"
    return _symmetric(gap, found, unit, settings.confidence) | {"method": method}


def _symmetric(gap: Array, variance: Variance, unit: float, confidence: float) -> dict[str, Any]:
    spread, degrees = np.sqrt(variance.value) * unit, variance.degrees
    low, high = gap + critical_values(confidence, degrees)[:2] * spread
    found = {"low": low, "high": high, "stderr": variance.stderr * unit}
    found["p_value"] = two_sided(gap / spread, degrees)
    if degrees is None:
        return found
    # Satterthwaite's rule gives 2k degrees of freedom to a variance that k equal units make up.
    return found | {"degrees": degrees, "step": spread * np.sqrt(2 / degrees)}


def _by_mcnemar(gap: Array, changed: Array, size: float, confidence: float) -> dict[str, Any]:
    gained = np.round((changed + gap * size) / 2)
    # Bonett and Price add a row of each kind, which keeps a width when the models never disagree.
    centre = gap * size / (size + 2)
    stderr = np.sqrt(((changed + 2) / (size + 2) - centre**2) / (size + 2))
    low, high = np.clip(centre + critical_values(confidence, None)[:2] * stderr, -1, 1)
    found = {"low": np.minimum(low, gap), "high": np.maximum(high, gap), "stderr": stderr}
    p_value = mcnemar(gained, changed - gained)
    return found | {"p_value": p_value, "step": 1 / size, "method": "mcnemar"}


def _by_bootstrap(
    gap: Array,
    measure: Measure,
    paired: Paired,
    pairs: Pairs,
    settings: Settings,
    unit: float,
    family: int,
) -> dict[str, Any]:
    from scipy.special import ndtr, ndtri

    builders = [one.builder for one in paired.sets if one.builder]
    drawn = np.hstack(run(of_rows([(builder, [measure]) for builder in builders]), settings))
    # Resamples of few units vary too little, so tails are read as Student's (Hesterberg 2015).
    degrees = np.array([max(paired.units - 1, 1)])
    stretch = float(np.sqrt(1 + 1 / degrees[0]))
    miss = 2 * ndtr(stretch * critical_values(settings.confidence, degrees)[0, 0])
    low, high, stderr, against, defined = np.empty((5, pairs.size))
    for part in chunks(slice(0, pairs.size), max(_MOST_RESAMPLED_GAPS // len(drawn), 1)):
        gaps = (drawn[:, pairs.model[part]] - drawn[:, pairs.reference[part]]) * unit
        interval = percentiles(gaps, 1 - max(float(miss), 1e-12))
        (low[part], high[part]), stderr[part] = interval.bounds[:2], interval.stderr
        against[part] = np.minimum((gaps <= 0).sum(axis=0), (gaps >= 0).sum(axis=0))
        defined[part] = (~np.isnan(gaps)).sum(axis=0)
    statistic = -ndtri(np.minimum(0.5, (against + 1) / (defined + 1)))
    tests = family * pairs.size
    if tests > 1 and 4 * tests > len(drawn) * (1 - settings.confidence):
        # The correction asks for p-values finer than resamples can show. Beyond the last of them,
        # the tail is taken to be normal.
        statistic = np.where(against == 0, np.fmax(statistic, abs(gap) / stderr), statistic)
    found = {"low": np.minimum(low, gap), "high": np.maximum(high, gap), "stderr": stderr}
    found |= {"degrees": degrees, "step": stderr * np.sqrt(2 / degrees)}
    return found | {"p_value": two_sided(statistic / stretch, degrees), "method": "bootstrap"}


def _reach_of_none(measure: Measure, confidence: float, *either: Array) -> Array:
    """No row shows a difference. In a finite range, allow Wilson's bound for none of so many."""
    (least, most), (value, low, high, stderr) = measure.bounds, either
    if not np.isfinite(most - least):
        return np.zeros(value.size)
    room, z = (value - least) * (most - value), critical_values(confidence, None)[1]
    bound = wilson(np.zeros(value.size), room / stderr**2, z)
    return np.where((room > 0) & (stderr > 1e-14), (most - least) * bound, high - low)


def _by_signs(found: Differences, apart: Array, units: float, confidence: float) -> None:
    """Find a difference that every unit shows, where the two wide intervals alone do not."""
    if (p_value := mcnemar(units, 0)) <= 1 - confidence:
        found.p_value[apart] = np.minimum(found.p_value[apart], p_value)
        at = apart[(found.low[apart] < 0) & (found.high[apart] > 0)]
        gain = found.difference[at] > 0
        found.put(at[gain], low=0.0, method="sign test")
        found.put(at[~gain], high=0.0, method="sign test")


def _unpaired(
    gap: Array, low: Array, high: Array, settings: Settings, units: float
) -> dict[str, Any]:
    """Every row shows the same difference, so its spread says nothing. Use the two intervals."""
    # The ends are added, not their squares: one model may be right just where the other is wrong.
    stderr = (
        np.where(gap > 0, gap - low, high - gap) / critical_values(settings.confidence, None)[1]
    )
    spread = stderr > 0
    found = {"low": low, "high": high, "stderr": stderr}
    # With no spread on either side, all that is left is that every unit agrees on the sign.
    return {name: np.where(spread, x, np.nan) for name, x in found.items()} | {
        "p_value": np.where(spread, two_sided(gap / stderr, None), mcnemar(units, 0)),
        "method": np.where(spread, "unpaired", "sign test"),
        "reason": np.where(spread, np.array(None), "no interval: the difference shows no spread"),
    }
