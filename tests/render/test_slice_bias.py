"""Each slice's bias, and what written reports say of the weakest classes."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx

import fourfold as ff
from tests.streaming.batched import small_limits


@pytest.fixture
def sales():
    """The islands sell little, so that they have the lowest RMSE though predicted 35% too high."""
    rng = np.random.default_rng(0)
    region = np.repeat([*(f"region {at}" for at in range(24)), "islands"], 40)
    truth = rng.uniform(50, 150, 1000) * np.where(region == "islands", 1, 50)
    factor = np.where(region == "islands", 1.35, rng.uniform(0.8, 1.2, 1000))
    return {"sold": truth, "forecast": truth * factor, "region": region}


@pytest.mark.every_browser
def test_a_slice_predicted_too_high_leads_though_its_errors_are_small(visit, sales):
    report = ff.evaluate("sold", "forecast", data=sales, by="region")
    assert report.table("slices")["slice"][-1] == "islands"
    tab = visit(report)
    first = tab.page.eval_on_selector("[data-chart=bias]", "box => box.data[0]")
    assert (first["name"], first["x"], first["y"]) == ("Too high", approx([35]), [0])
    assert "too high on average" not in tab.page.inner_text(".written")
    for text in tab.page.inner_text("header"), " ".join(str(report).split()):
        assert 'In "islands", predictions are 35% too high on average' in text


def test_a_slight_bias_looks_slight_beside_a_large_one(sales):
    truth, _, region = sales.values()
    report = ff.evaluate(truth, truth * np.where(region == "islands", 1.35, 1.005), by=region)
    assert report.plot("bias", ax=Figure().subplots()).get_xscale() == "linear"


@small_limits(8)
def test_bias_is_each_slice_s_mean_error_in_memory_and_in_batches(sales):
    truth, forecast, region = sales.values()
    weight, batches = np.arange(1000) % 3 + 0.5, ff.Accumulator()
    for part in (slice(500), slice(500, None)):
        batches.update(truth[part], forecast[part], by=region[part], sample_weight=weight[part])
    for report in batches.report(), ff.evaluate(truth, forecast, by=region, sample_weight=weight):
        for row in report.table("bias").iter_rows(named=True):
            own = weight * (region == row["slice"])
            assert row["bias"] == approx(np.average(forecast - truth, weights=own))
            assert row["relative"] == approx(own @ forecast / (own @ truth) - 1)


def test_a_truth_around_zero_has_no_relative_bias(sales):
    truth, forecast, region = sales.values()
    report = ff.evaluate(truth - 4000, forecast - 4000, by=region)
    assert np.isnan(report.table("bias")["relative"].to_numpy()).all()
    assert "% too" not in str(report) and "too high" in " ".join(str(report).split())


def test_unbiased_slices_are_seldom_called_biased():
    rng, by = np.random.default_rng(0), np.arange(600) % 20
    reports = (
        ff.evaluate(truth, truth + rng.normal(size=600), by=by, metrics=["bias"])
        for truth in rng.normal(10, 1, (60, 600))
    )
    # Without the correction, two runs in three would have one.
    assert sum(report.table("bias")["biased"].any() for report in reports) <= 8


def test_the_written_report_says_what_a_weak_class_is_confused_with(visit):
    truth = np.r_[np.arange(200).repeat(3), np.arange(40).repeat(100)]
    predicted = np.where(truth == 199, 150, truth)
    predicted[600::5] = (truth[600::5] + 1) % 40
    report = ff.evaluate(truth, predicted, task="multiclass")
    for text in visit(report).page.inner_text(".written"), str(report):
        assert "false alarms 199 150 3 of 3 0 of 0" in " ".join(text.split())
