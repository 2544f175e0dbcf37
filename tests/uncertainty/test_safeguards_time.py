"""Error rates over time, each beside the rate without its safeguard."""

import numpy as np
import pytest

from benchmarks.honesty.designs import DESIGNS
from fourfold.planning import budget
from fourfold.summaries.sets import SummarySet
from fourfold.uncertainty import changes


def rate(design, outcome, runs):
    return DESIGNS[design].measure(runs)[outcome]


def test_lingering_errors_are_covered_only_thanks_to_blocks(monkeypatch):
    found = DESIGNS["lingering"].measure(200)
    assert min(found["bias"], found["rmse"]) >= 0.9
    assert rate("lingering-forecasters", "finding", 200) <= 0.09
    monkeypatch.setattr(SummarySet, "in_blocks", lambda self: None)
    assert rate("lingering", "bias", 60) < 0.8
    assert rate("lingering-forecasters", "finding", 60) > 0.12


@pytest.mark.parametrize("rows_at_hand", [True, False])
def test_the_interval_of_auc_allows_for_days_that_differ(monkeypatch, rows_at_hand):
    if not rows_at_hand:
        monkeypatch.setattr(budget, "BUDGET", 1000)
    assert rate("restless-auc-interval", "covers", 60) >= 0.87
    monkeypatch.setattr(SummarySet, "in_blocks", lambda self: None)
    assert rate("restless-auc-interval", "covers", 20) < 0.7


def test_restless_months_raise_no_alarm_and_a_drop_is_found():
    assert rate("restless", "finding", 60) <= 0.1
    assert rate("drop", "found and dated", 30) >= 0.85


def false_alarms(correlation, metrics, runs=150):
    from benchmarks.honesty.over_time import lingering

    rng, alarms = np.random.default_rng(0), np.zeros(2)
    for _ in range(runs):
        series = [
            changes.Series(x, *np.zeros((2, 60)))
            for x in lingering(rng, 60, correlation, [metrics])
        ]
        found = changes.steps(series, 0)
        alarms += [min(x.p_adjusted for x in found) <= 0.05, min(x.p_value for x in found) <= 0.05]
    return alarms / runs


def test_many_metrics_are_corrected_for():
    adjusted, plain = false_alarms(0, 10, runs=100)
    assert adjusted <= 0.06 < 0.12 < plain


def test_days_that_linger_are_allowed_for(monkeypatch):
    assert false_alarms(0.5, 1)[0] <= 0.1
    monkeypatch.setattr(changes, "_squared_t", lambda explained, residual: explained)
    assert false_alarms(0.5, 1)[0] > 0.2


def test_more_traffic_is_no_change(monkeypatch):
    assert rate("restless-more-traffic", "finding", 40) <= 0.1
    monkeypatch.setattr(changes, "_MOST_BIAS", 0)
    assert rate("restless-more-traffic", "finding", 20) > 0.3


DAYS = np.arange(30)
DECLINES = {
    "steady": DAYS * 1.0,
    "in two steps": 7.0 * (DAYS // 10),
    "from day 18 on": 3.0 * np.maximum(DAYS - 18, 0),
    "in the last three days": 9.0 * (DAYS >= 27),
    "after one bad day": 5.0 * (DAYS >= 20) + 40 * (DAYS == 7),
    "after an outage": 6.0 * (DAYS >= 20) + 40 * (abs(DAYS - 8) <= 1),
}


@pytest.mark.parametrize("shape", DECLINES)
def test_a_large_decline_is_found_whatever_its_shape(shape):
    rng = np.random.default_rng(0)
    for _ in range(10):
        series = changes.Series(DECLINES[shape] + rng.normal(size=30), *np.zeros((2, 30)))
        (found,) = changes.steps([series], 0)
        assert found.p_adjusted <= 0.05 and not found.recovered
