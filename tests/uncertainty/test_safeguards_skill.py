"""Error rates of skill and of rules tuned over time, with and without their safeguards."""

from benchmarks.honesty.designs import DESIGNS
from fourfold.analysis import choosing
from fourfold.summaries.sets import SummarySet
from fourfold.uncertainty import skill


def test_skill_allows_for_errors_that_linger(monkeypatch):
    found = DESIGNS["skill-lingering-none"].measure(200)
    assert found["finding"] <= 0.08 and min(found["mse"], found["mae"]) >= 0.91
    monkeypatch.setattr(SummarySet, "in_blocks", lambda self: None)
    found = DESIGNS["skill-lingering-none"].measure(80)
    assert found["finding"] > 0.12 and found["mse"] < 0.88


def test_skill_is_not_the_difference_over_a_fixed_baseline(monkeypatch):
    found = DESIGNS["skill"].measure(200)
    assert 0.92 <= min(found.values()) <= max(found.values()) <= 0.985
    untested = skill.Differences.untested
    monkeypatch.setattr(skill, "differences", lambda *x: untested(x[3].model * 0.0))
    assert min(DESIGNS["skill"].measure(100).values()) > 0.99


def test_a_tuned_rule_allows_for_days_that_differ(monkeypatch):
    assert DESIGNS["restless-tuned-rule"].measure(60)["holds"] >= 0.9
    monkeypatch.setattr(choosing, "_over_time", lambda plan, rows, sweep, goal: goal)
    assert DESIGNS["restless-tuned-rule"].measure(60)["holds"] < 0.85
