"""Skill: the share of the way from a baseline's value to the best one that a model has come.

It is 1 less the ratio of the two distances from the best. A ratio is skewed and its logarithm much
less so, and that logarithm is a paired difference like any other.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf, isfinite, isnan, nan
from typing import Any, NamedTuple

import numpy as np

from fourfold.catalog import Measure
from fourfold.estimate import Estimate
from fourfold.inputs.settings import Settings
from fourfold.uncertainty.differences import Differences, differences
from fourfold.uncertainty.pair_sums import Pairs
from fourfold.uncertainty.paired import Paired

AGAINST_BASELINE = Pairs.against(2, reference=1)


class Skill(NamedTuple):
    """A skill with its interval, or why it lacks either."""

    skill: float = nan
    low: float = nan
    high: float = nan
    reason: str | None = None


def best_of(measure: Measure) -> float:
    """Give the end of its range at which a metric is best; NaN if it has no direction."""
    low, high = measure.bounds
    return {"lower": low, "higher": high}.get(str(measure.metric.better), nan)


def skill_of(
    measure: Measure,
    best: float,
    paired: Paired,
    estimates: Sequence[Estimate],
    plain: Differences,
    settings: Settings,
) -> Skill:
    """Give the first model's skill against the second, whose `plain` difference was tested."""
    value, baseline = (one.value for one in estimates)
    if why := _undefined(measure, best, baseline):
        return Skill(reason=f"no skill: {why}")
    if not (isfinite(value) and isfinite(baseline)):
        return Skill(reason=plain.reason[0].replace("reference", "baseline", 1))
    room = best - baseline
    skill = (value - baseline) / room + 0.0
    if isnan(plain.low[0]):
        return Skill(skill, reason=plain.reason[0])
    # A perfect model has no logarithm, and rows that all agree give it no spread. The difference
    # has its own safeguards for both.
    ends = np.array([plain.low[0], plain.high[0]]) / room
    if value != best:
        logged, own = _on_log_scale(measure, best, np.sign(room), estimates)
        found = differences(logged, paired, own, AGAINST_BASELINE, settings)
        if found.stderr[0] > 0:
            with np.errstate(over="ignore"):
                ends = -np.expm1([found.low[0], found.high[0]])
    if plain.p_value[0] > 1 - settings.confidence:
        ends = np.append(ends, 0.0)
    return Skill(skill, min(float(ends.min()), skill), min(max(float(ends.max()), skill), 1.0))


def _undefined(measure: Measure, best: float, baseline: float) -> str | None:
    if measure.metric.better is None:
        return "neither higher nor lower is better"
    if isnan(best):
        return "it can miss its ideal on either side"
    if not isfinite(best):
        return "it has no best value"
    return "the baseline has the best possible value" if baseline == best else None


@np.errstate(all="ignore")
def _on_log_scale(
    measure: Measure, best: float, sign: float, estimates: Sequence[Estimate]
) -> tuple[Measure, list[Estimate]]:
    """Restate a measure and its estimates as the logarithm of the distance from the best."""

    def logged(value: Any) -> Any:
        return np.log(sign * (best - value))

    def restated(one: Estimate) -> Estimate:
        low, high = np.sort(logged(np.array([one.low, one.high])))
        return Estimate(logged(one.value), low, high, one.stderr / abs(best - one.value))

    return replace(
        measure,
        metric=replace(measure.metric, total=False),
        formula=lambda view: logged(measure.formula(view)),
        bounds=(-inf, inf),
        proportion=False,
    ), list(map(restated, estimates))
