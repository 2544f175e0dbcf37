"""What an accumulator keeps of its rows, and the reports that come from that."""

import copy
import multiprocessing
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import fourfold as ff
from fourfold.catalog.definition import all_metrics, is_built_in
from fourfold.inputs.rows import Rows
from fourfold.summaries import runs
from tests.streaming.batched import (
    accumulated,
    assert_close,
    assert_same_report,
    fed,
    qualifiers,
    scenarios,
    scored,
    small_limits,
)


@pytest.fixture
def summarising():
    with small_limits(4):
        yield


def size_of(accumulator):
    return len(pickle.dumps(accumulator))


def test_a_decision_that_had_to_be_made_is_never_silently_overturned(summarising):
    accumulator = fed(*[{"y_true": [0, 1, 1], "y_pred": [0, 1, 0], "y_score": [0.6, 0.9, 0.7]}] * 2)
    assert accumulator.report().task == "binary"
    with pytest.raises(ff.InputError, match=r"summarised as binary.*Start again with task"):
        accumulator.update([2], [2], y_score=[0.8])


def test_classes_keep_arriving_after_confidences_were_summarised(summarising):
    keywords = scenarios(np.random.default_rng(0), 80)["confidence"] | {"task": "multiclass"}
    order = np.argsort(-np.minimum(keywords["y_true"], keywords["y_pred"]))
    assert_same_report(accumulated(keywords, np.split(order, 16)).report(), ff.evaluate(**keywords))


def test_weights_of_very_different_sizes(summarising):
    truth, score = scored(60)
    keywords = {"y_true": truth, "y_score": score, "sample_weight": 1e200 * 1.2 ** np.arange(60)}
    report = accumulated(keywords, np.split(np.arange(60), 6)).report()
    assert_same_report(report, ff.evaluate(**keywords))


@pytest.mark.parametrize("qualifier", ["plain", "all"])
@pytest.mark.parametrize("scenario", ["class scores", "label scores"])
def test_averages_over_score_columns_keep_their_intervals(summarising, scenario, qualifier):
    rng = np.random.default_rng(1)
    keywords = scenarios(rng, 150)[scenario] | qualifiers(rng, 150)[qualifier]
    if scenario == "class scores":
        keywords["metrics"] = ["roc_auc", "average_precision_weighted", "roc_auc_ovo", "log_loss"]
    report = accumulated(keywords, np.split(np.arange(150), 5)).report()
    expected = ff.evaluate(**keywords)
    assert_same_report(report, expected)
    assert_close(report.table("roc").to_dicts(), expected.table("roc").to_dicts())


@pytest.mark.parametrize("scenario", ["scores", "classes", "all errors", "outputs"])
@pytest.mark.parametrize("qualifier", ["slices", "weights"])
def test_few_rows_get_their_tests_baselines_and_figures(scenario, qualifier):
    rng = np.random.default_rng(0)
    keywords = scenarios(rng, 200)[scenario] | qualifiers(rng, 200)[qualifier]
    report, expected = (
        accumulated(keywords, np.split(np.arange(200), 4)).report(),
        ff.evaluate(**keywords),
    )
    assert_close(report.to_dict(), expected.to_dict())
    if report.task == "regression":
        assert report.plot("residuals") == expected.plot("residuals")


def test_resampled_metrics_keep_their_intervals(summarising):
    truth, score = scored(200)
    keywords = {"y_true": truth, "y_score": score, "metrics": ["precision_at_top"], "top": 30}
    report = accumulated(keywords, np.split(np.arange(200), 4)).report()
    assert report["precision_at_top"].method == "bootstrap"
    assert_same_report(report, ff.evaluate(**keywords))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_baselines_hold_where_the_truth_has_more_values_than_bins(summarising, offset):
    truth = np.sort(offset + np.random.default_rng(0).lognormal(size=400_000))
    keywords = {"y_true": truth, "y_pred": truth + 1, "metrics": ["mae", "mape", "max_error"]}
    accumulator = accumulated(keywords, np.split(np.arange(400_000), 5))
    error = np.abs(truth - offset - (truth - offset).mean())
    expected = [error.mean(), (error / truth).mean(), error.max()]
    found = accumulator.report().table()["baseline"].to_list()
    assert found == pytest.approx(expected, rel=1e-6 if offset else 1e-8)
    assert size_of(accumulator) < 2_000_000


@pytest.mark.parametrize("qualifier", ["plain", "slices", "all", "all in clusters"])
@pytest.mark.parametrize("scenario", list(scenarios(np.random.default_rng(0), 8)))
def test_storing_changes_no_report(scenario, qualifier):
    rng = np.random.default_rng(0)
    keywords = scenarios(rng, 90)[scenario] | qualifiers(rng, 90)[qualifier]
    accumulator = accumulated(keywords, np.split(np.arange(90), 3))
    pickled = pickle.loads(pickle.dumps(accumulator))
    for twin in (pickled, ff.Accumulator.from_bytes(accumulator.to_bytes())):
        assert_close(twin.report().to_dict(), accumulator.report().to_dict())


@pytest.mark.parametrize("scenario", ["all errors", "only losses", "ties", "classes"])
def test_storing_and_copying_change_no_later_report(tmp_path, scenario):
    rng = np.random.default_rng(0)
    keywords = scenarios(rng, 40_000)[scenario] | qualifiers(rng, 40_000)["all"]
    first, second = np.split(np.arange(40_000), 2)
    stored, untouched = accumulated(keywords, [first]), accumulated(keywords, [first])
    stored.save(tmp_path / "checkpoint")
    pickle.dumps(stored)
    twin, rest = copy.deepcopy(stored), accumulated(keywords, [second])
    expected = untouched.merge(rest).report().to_json()
    assert [x.merge(rest).report().to_json() for x in (stored, twin)] == [expected] * 2


def test_millions_of_equal_weights_lose_no_digits():
    truth = np.arange(3_000_000) >= 1_000_000
    totals = runs.class_weights(Rows(truth, weight=np.full(truth.size, 0.1)), 1)
    assert totals[0] == pytest.approx([100_000, 200_000, 10_000, 20_000], rel=1e-12, abs=0)


@pytest.mark.parametrize("metric", ["roc_auc", "f1_macro"])
def test_slices_are_tested_on_sorted_scores_and_on_counts(summarising, metric):
    truth, score = scored(900)
    region = np.arange(900) % 3
    score = np.where(region == 1, 1 - score, score).round(1)
    output = {"y_score": score} if metric == "roc_auc" else {"y_pred": score > 0.5}
    keywords = {"y_true": truth, "by": region, "metrics": [metric], **output}
    report = accumulated(keywords, np.split(np.arange(900), 9)).report()
    assert report.table("slices").select("by", "flagged").row(0) == (1, True)
    assert report.table("slices")["flagged"].sum() == 1
    assert_same_report(report, ff.evaluate(**keywords))


def test_slices_are_tested_exactly_on_a_proportion(summarising):
    truth, region = np.ones(200, int), np.arange(200) // 50
    keywords = {"y_true": truth, "y_pred": np.arange(200) % 170 > 30, "by": region}
    report = accumulated(keywords, np.split(np.arange(200), 8)).report()
    assert report.table("slices")["flagged"].any()
    assert_same_report(report, ff.evaluate(**keywords))


@pytest.mark.parametrize("scenario", ["ties", "prevalence", "cost columns", "logits"])
@pytest.mark.parametrize("qualifier", ["plain", "all"])
def test_curves_come_from_the_kept_scores(summarising, scenario, qualifier):
    rng = np.random.default_rng(2)
    keywords = scenarios(rng, 90)[scenario] | qualifiers(rng, 90)[qualifier]
    report = accumulated(keywords, np.split(np.arange(90), 3)).report()
    expected = ff.evaluate(**keywords)
    assert report.tables == expected.tables
    for name in ("roc", "pr", "thresholds", "net_benefit", "calibration"):
        assert_close(*(x.result.to_dict((name,))["tables"][name] for x in (report, expected)))


@pytest.mark.parametrize("scenario", ["class ranks", "label scores"])
def test_each_class_has_its_curve(summarising, scenario):
    keywords = scenarios(np.random.default_rng(2), 90)[scenario] | {"interval": None}
    reports = accumulated(keywords, np.split(np.arange(90), 3)).report(), ff.evaluate(**keywords)
    found, expected = ([(x.name, *x.x, *x.y) for x in one.plot("roc").data] for one in reports)
    assert len(found) > 3
    assert found == expected


def test_the_manual_says_what_each_metric_keeps():
    manual = (Path(__file__).parents[2] / "docs" / "scale.md").read_text("utf-8")
    table = manual.partition("## What each metric keeps")[2].partition("\n## ")[0]
    entries = [x for x in all_metrics() if is_built_in(x) and x.summary is not ff.Confusion]
    assert [x.name for x in entries if f"`{x.name}`" not in table] == []


def test_curves_say_when_the_scores_were_not_kept(summarising):
    report = fed({"y_true": [0, 1] * 2, "y_score": [0.2, 0.9] * 2}, metrics=["f1"]).report()
    assert report.table("calibration")["count"].to_list() == [2, 2]
    with pytest.raises(ff.InputError, match="such as roc_auc"):
        report.table("roc")


def test_a_users_own_metric(monkeypatch):
    from fourfold.catalog import definition

    monkeypatch.setattr(definition, "_by_name", dict(definition._by_name))
    ff.metric(ff.Means, term=lambda rows: rows.error**4, name="quartic")(lambda m: m.mean)
    accumulator = fed(([1.5, 2], [2.5, 2]), ([1], [3]), metrics=["quartic"])
    assert pickle.loads(pickle.dumps(accumulator)).report()["quartic"].value == pytest.approx(
        17 / 3
    )


def test_workers_send_their_accumulators_back():
    truth, score = scored(300)
    keywords = {"y_true": truth, "y_score": score}
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        shards = pool.starmap(accumulated, [(keywords, [slice(at, None, 2)]) for at in (0, 1)])
    assert_same_report(shards[0].merge(shards[1]).report(), ff.evaluate(**keywords))


@pytest.mark.parametrize(
    ("settings", "decimals", "bytes_a_row"),
    [
        ({"metrics": ["f1", "log_loss", "ece"]}, 17, 0.02),
        ({}, 17, 9.1),
        ({}, 2, 0.05),
        ({"resolution": 0.01}, 17, 0.05),
    ],
)
def test_what_is_kept_is_small(settings, decimals, bytes_a_row):
    truth, score = scored(400_000)
    keywords = {"y_true": truth, "y_score": score.round(decimals), **settings}
    accumulator = accumulated(keywords, np.split(np.arange(400_000), 100))
    # The narrow bins of calibration take the same room for any number of rows.
    assert size_of(accumulator) < 48_000 + bytes_a_row * 400_000


def test_scores_that_recur_only_across_batches_are_stored_once(monkeypatch):
    monkeypatch.setattr(runs, "_FIRST_TIDYING", 1000)
    truth, score = scored(2000)
    accumulator, shard = ff.Accumulator(), fed({"y_true": truth, "y_score": score})
    for _ in range(64):
        accumulator.merge(shard)
    assert size_of(accumulator) < 6 * size_of(shard)
    assert accumulator.report()["roc_auc"].value == pytest.approx(roc_auc_score(truth, score))


def test_bounds_on_the_auc_by_hand():
    # Of 4 pairs, 0.22 against 0.28 is the only one that a step of 0.1 ties.
    report = ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.28, 0.22, 0.3], resolution=0.1)
    assert report["roc_auc"].value == Fraction(7, 8)
    assert report.table("auc_bounds").rows() == [("roc_auc", 0.75, 1.0)]
    assert report.to_dict()["settings"]["resolution"] == 0.1


@pytest.mark.parametrize("resolution", [0.3, 0.01, 64])
@pytest.mark.parametrize("scenario", ["scores", "prevalence", "logits", "class ranks"])
def test_the_exact_auc_lies_within_its_bounds(scenario, resolution):
    rng = np.random.default_rng(3)
    keywords = scenarios(rng, 300)[scenario] | qualifiers(rng, 300)["all"]
    exact = ff.evaluate(**keywords)
    rounded = accumulated(keywords | {"resolution": resolution}, [slice(99), slice(99, None)])
    report = rounded.report()
    for name, lower, upper in report.table("auc_bounds").rows():
        assert lower - 1e-12 <= exact[name].value <= upper + 1e-12
        assert lower < report[name].value < upper < lower + 0.4
    if "log_loss" in exact:
        assert report["log_loss"].value == pytest.approx(exact["log_loss"].value, rel=1e-12)


def test_rounding_keeps_the_order_of_any_scores():
    sizes = np.r_[0, 5e-324, 0.29, 1, np.geomspace(1e-5, 1e308, 4000), np.inf]
    scores = np.sort(np.r_[-sizes, sizes])
    rounded = runs.rounded_down(scores, 100)
    assert (rounded <= scores).all()
    assert (rounded[:-1] <= rounded[1:]).all()
    assert rounded[scores == 0.29] == 0.29
