"""Whether a metric has changed for good, since when, and how much of that is prevalence."""

from collections.abc import Iterator
from math import isclose, isfinite, nan
from typing import Any

import numpy as np

from fourfold.catalog import Measure
from fourfold.inputs.containers import Array
from fourfold.planning.plan import Plan
from fourfold.result import Table
from fourfold.summaries.base import Regrouping, quotient
from fourfold.summaries.building import Builder
from fourfold.summaries.clusters import TOTALS
from fourfold.summaries.sets import Periods
from fourfold.uncertainty.bounds import critical_values
from fourfold.uncertainty.changes import Series, Step, steps
from fourfold.uncertainty.estimates import Estimates, has_interval, value_of

_COLUMNS = {
    "metric": None,
    "since": None,
    "before": nan,
    "after": nan,
    "p_value": nan,
    "p_adjusted": nan,
    "verdict": "inconclusive",
    "prevalence_before": nan,
    "prevalence_after": nan,
    "from_prevalence": nan,
    "reason": None,
}
FEWEST_PERIODS = 8
"""With fewer, no order of the periods is rare enough to show a change."""


def changes_table(
    plan: Plan,
    periods: Periods,
    found: dict[str, Estimates],
    starts: list[Any],
    cases: list[tuple[Measure, int]],
) -> Table:
    """Test each case, a measure in a slice, and correct for all of them together.

    `found` has the estimates of the `periods`, and `starts` when each of them starts.
    """
    members = [np.flatnonzero(periods.owner == owner) for _, owner in cases]
    places = np.unique(periods.position, return_inverse=True)[1]
    rows, tested = [_COLUMNS | {"metric": measure.name} for measure, _ in cases], {}
    for at, ((measure, _), own) in enumerate(zip(cases, members, strict=True)):
        series = Series(*np.full((3, places.max() + 1), np.nan))
        for column, values in zip(series, _series(plan, measure, periods, found, own), strict=True):
            column[places[own]] = values
        rows[at]["reason"] = _refusal(plan, measure, series)
        if rows[at]["reason"] is None:
            tested[at] = series
    results = steps(list(tested.values()), plan.settings.random_state) if tested else []
    for at, step in zip(tested, results, strict=True):
        measure, own = cases[at][0], members[at]
        side = np.full(places.size, 2)
        side[own] = places[own] >= step.first
        rows[at]["since"] = starts[int(np.argmax(side == 1))]
        rows[at] |= _judged(plan, measure, step, *_levels(measure, periods, found, side))
        rows[at] |= _from_prevalence(plan, measure, periods, side)
    return {name: [row[name] for row in rows] for name in _COLUMNS}


def _series(
    plan: Plan, measure: Measure, periods: Periods, found: dict[str, Estimates], own: Array
) -> Series:
    """Give each period its interval's variance, but at least what its size implies.

    A small period that does well by chance has a narrow interval, and must not count for more.
    """
    value, (low, high) = found[measure.name].value[own], found[measure.name].bounds()[:2, own]
    noise = ((high - low) / np.ptp(critical_values(plan.settings.confidence, None)[:2])) ** 2
    cases, known = periods.summaries[TOTALS].cases[own], np.isfinite(noise)
    if 2 * known.sum() <= known.size:
        return Series(value, *np.zeros((2, own.size)))
    by_size = np.median((noise * cases)[known]) * quotient(1, cases)
    unbiased = measure.proportion or measure.metric.interval == "delong"
    return Series(value, np.fmax(noise, by_size), np.sqrt(by_size) * (not unbiased))


def _refusal(plan: Plan, measure: Measure, series: Series) -> str | None:
    if not plan.settings.interval:
        return "no test was asked for"
    if measure.metric.total:
        return "no test: a total grows with the number of rows"
    if not has_interval(measure):
        return f"no test: {measure.metric.interval}"
    if (units := series.known.sum()) < FEWEST_PERIODS:
        return f"no test: it takes {FEWEST_PERIODS} periods with a value, not {units}"
    return None


def _levels(
    measure: Measure, periods: Periods, found: dict[str, Estimates], side: Array
) -> Iterator[float]:
    """Give the value on each side: of its rows together, or else the mean of its periods."""
    summaries = periods.summaries
    if measure.need.merges:
        pooled = summaries[measure.need].regroup(Regrouping(side, 3))
        return iter(value_of(measure, pooled.view())[0][:2].tolist())
    value = found[measure.name].value
    weight = summaries[TOTALS].weight * np.isfinite(value)
    totals = (np.bincount(side, x)[:2] for x in (weight * np.where(weight, value, 0), weight))
    return iter(np.divide(*totals).tolist())


def _judged(
    plan: Plan, measure: Measure, step: Step, before: float, after: float
) -> dict[str, Any]:
    row: dict[str, Any] = {"before": before, "after": after}
    row |= {"p_value": step.p_value, "p_adjusted": step.p_adjusted}
    if step.p_adjusted > 1 - plan.settings.confidence or before == after:
        return row
    if step.recovered:
        return row | {"reason": "changed, but is back near its earlier level"}
    if measure.metric.better is None or not (isfinite(before) and isfinite(after)):
        return row | {"reason": "changed, but is neither better nor worse for that"}
    worse = measure.badness(after) > measure.badness(before)
    return row | {"verdict": "worse" if worse else "better"}


def _from_prevalence(plan: Plan, measure: Measure, periods: Periods, side: Array) -> dict[str, Any]:
    """Give the change that the later shares of the classes make to the earlier confusion matrix."""
    need, kind = plan.counts, plan.task.kind
    if measure.need != need or kind not in ("binary", "multiclass") or plan.settings.prevalence:
        return {}
    cells = periods.summaries[need].regroup(Regrouping(side, 3)).as_rows()
    totals = cells.by_class().total().reshape(3, -1)[:2]
    before, after = quotient(totals, totals.sum(axis=1, keepdims=True))
    row = {"prevalence_before": before[1], "prevalence_after": after[1]} if kind == "binary" else {}
    if after[before == 0].any():
        return row
    earlier = cells.take(np.flatnonzero(cells.group == 0)).unsliced()
    factor = quotient(after, before)[earlier.truth.astype(np.intp)]
    plain, restated = (
        float(value_of(measure, Builder(earlier).build([need], x)[need].view())[0][0])
        for x in (earlier.weight, earlier.weight * factor)
    )
    return row | {"from_prevalence": 0.0 if isclose(restated, plain) else restated - plain}
