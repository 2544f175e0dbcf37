"""Periods, late labels and changes, against scikit-learn and plain arithmetic."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit
from sklearn import metrics as sk

import fourfold as ff
from benchmarks.honesty.over_time import START, month


@pytest.fixture(scope="module")
def traffic():
    rng = np.random.default_rng(0)
    day = rng.permutation(np.delete(np.arange(12), 4).repeat(2000))
    truth = rng.random(day.size) < 0.3
    score = expit(rng.normal(size=day.size) + 2 * truth - 1 + (day >= 8))
    late = (day >= 10) & (rng.random(day.size) < 0.8)
    table = {"y": truth, "p": score, "day": START + day, "shop": rng.choice(["a", "b"], day.size)}
    return pl.DataFrame(table).with_columns(y=pl.when(~pl.Series(late)).then("y"))


def report_on(table, **keywords):
    return ff.evaluate("y", y_score="p", data=table, time="day", missing="drop", **keywords)


def test_each_period_is_measured_on_its_own_rows(traffic):
    table = report_on(traffic).table("periods")
    assert table["period"].to_list() == [date(2026, 3, x) for x in range(1, 13)]
    for row in table.iter_rows(named=True):
        own = traffic.filter(day=row["period"])
        assert row["rows"] == len(own)
        if not len(own):
            assert all(value != value for value in list(row.values())[2:])
            continue
        labelled = own.drop_nulls()
        assert row["labelled"] == approx(len(labelled) / len(own))
        assert row["selection_rate"] == approx((own["p"] >= 0.5).mean())
        assert row["roc_auc"] == approx(sk.roc_auc_score(labelled["y"], labelled["p"]))
        assert row["f1"] == approx(sk.f1_score(labelled["y"], labelled["p"] >= 0.5))
        assert row["f1_low"] < row["f1"] < row["f1_high"]


@pytest.mark.parametrize(
    "restate", [lambda p: p, lambda p: p**8 / 1000, lambda p: 1 - (1 - p) / 1000, lambda p: 293 + p]
)
def test_psi_is_that_of_the_first_periods_deciles(traffic, restate):
    table = traffic.with_columns(p=restate(pl.col("p")))
    found = report_on(table, metrics=["roc_auc"]).table("periods")
    first = table.filter(day=date(2026, 3, 1))["p"]
    edges = np.r_[-np.inf, np.quantile(first, np.arange(1, 10) / 10), np.inf]
    for day, psi in found.filter(pl.col("rows") > 0).select("period", "psi").iter_rows():
        shares = np.histogram(table.filter(day=day)["p"], edges)[0] / 2000
        assert psi == approx(((shares - 0.1) * np.log(shares / 0.1)).sum(), rel=0.06, abs=0.006)


def test_psi_of_predicted_classes():
    said = ["a"] * 500 + ["b"] * 300 + ["c"] * 200 + ["a"] * 200 + ["b"] * 300 + ["c"] * 500
    table = ff.evaluate(said, said, time=np.arange(2000) // 1000).table("periods")
    assert table["psi"].to_list() == approx([0, 0.6 * np.log(2.5)], rel=0.01)


def test_no_truth_at_all(traffic):
    whole, names = report_on(traffic).table("periods"), ["period", "rows", "selection_rate", "psi"]
    for report in (
        ff.evaluate(y_score="p", data=traffic.drop("y"), time="day"),
        ff.evaluate(y_score=traffic["p"], time=traffic["day"]),
        report_on(traffic.with_columns(y=None)),
        report_on(traffic.with_columns(y=np.nan)),
    ):
        assert report.table("periods").select(names).equals(whole.select(names))
        assert not report.metrics and "since 2026-03-09" in " ".join(str(report).split())


def test_a_missing_truth_is_refused_unless_dropped(traffic):
    with pytest.raises(ff.InputError, match="missing value"):
        ff.evaluate("y", y_score="p", data=traffic, time="day")


def test_thin_labels_are_warned_of_only_when_recent(traffic):
    (message,) = (x.message for x in report_on(traffic).warnings if x.code == "thinly_labelled")
    assert message.startswith("Since 2026-03-11, only 20% of rows")
    evenly = traffic.with_columns(
        y=pl.when(pl.int_range(pl.len()) % 3 == 0).then(pl.col("p") > 0.6)
    )
    assert "thinly_labelled" not in [note.code for note in report_on(evenly).warnings]


def test_periods_combine_with_slices(traffic):
    report = report_on(traffic, by="shop", metrics=["roc_auc"])
    alone = report_on(traffic, metrics=["roc_auc"])
    assert report.table("overall_periods").equals(alone.table("periods"))
    for shop in "ab":
        own = report_on(traffic.filter(shop=shop), metrics=["roc_auc"])
        found = report.table("periods").filter(shop=shop)
        assert found.select("period", "rows", "roc_auc").equals(
            own.table("periods").select("period", "rows", "roc_auc")
        )
        assert report.table("slices").filter(shop=shop)["roc_auc"][0] == approx(
            own["roc_auc"].value
        )


def test_a_drop_is_dated_and_opens_the_report():
    report = ff.evaluate(**month(np.random.default_rng(1), 2000, drop_at=17))
    row = report.table("changes").row(0, named=True)
    assert (row["metric"], row["since"], row["verdict"]) == ("roc_auc", date(2026, 3, 18), "worse")
    assert (row["before"], row["after"]) == approx((0.92, 0.85), abs=0.012)
    assert str(report).split("\n\n")[1].startswith("Change: roc_auc is worse since 2026-03-18")
    assert list(report.plot().data[0].y) == report.table("periods")["roc_auc"].to_list()


@pytest.mark.parametrize("bad", [[29], [0], [14], range(10, 15), range(17, 27)])
def test_what_has_passed_or_is_one_day_is_no_lasting_change(bad):
    rng = np.random.default_rng(2)
    day = np.arange(30).repeat(2000)
    right = rng.random(day.size) < np.where(np.isin(day, bad), 0.5, 0.9)
    assert ff.evaluate(value=right, time=day).table("changes")["verdict"][0] == "inconclusive"


def test_prevalence_alone_explains_a_fall_in_precision():
    # Recall stays at 0.8 and the false positive rate at 0.1, while positives fall from 20% to 5%.
    cells = np.array([[160, 40, 80, 720]] * 10 + [[40, 10, 95, 855]] * 10)
    truth, said = np.tile([1, 1, 0, 0], 20), np.tile([1, 0, 1, 0], 20)
    report = ff.evaluate(truth, said, frequency=cells.ravel(), time=np.arange(20).repeat(4))
    rows = {row["metric"]: row for row in report.table("changes").iter_rows(named=True)}
    precision = rows["precision"]
    assert (precision["since"], precision["verdict"]) == (10, "worse")
    assert (precision["before"], precision["after"]) == approx((160 / 240, 40 / 135))
    assert (precision["prevalence_before"], precision["prevalence_after"]) == approx((0.2, 0.05))
    for name in ("precision", "accuracy", "f1"):
        assert rows[name]["from_prevalence"] == approx(rows[name]["after"] - rows[name]["before"])
    assert rows["recall"]["verdict"] == "inconclusive"
    assert "explains all of the change in precision" in " ".join(str(report).split())


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"metrics": ["rss"]}, "a total"),
        ({"interval": None}, "no test was asked for"),
        ({"every": 10}, "8 periods"),
    ],
)
def test_what_is_not_tested_says_so(keywords, reason):
    truth = np.random.default_rng(0).normal(size=300)
    report = ff.evaluate(truth, truth * 0.9, time=np.arange(300) // 10, **keywords)
    row = report.table("changes").row(0, named=True)
    assert reason in row["reason"] and np.isnan(row["p_value"])
    assert "Change: not tested" in str(report)


def test_the_interval_is_that_of_batch_means():
    values = np.cumsum(np.random.default_rng(0).normal(size=240))
    means = values.reshape(12, -1).mean(axis=1)
    expected = stats.t.interval(0.95, 11, means.mean(), stats.sem(means))
    found = ff.evaluate(value=values, time=np.arange(240) // 20)["mean"]
    assert found.stderr == approx(stats.sem(means))
    assert (found.low, found.high) == approx(expected, rel=0.03)
    assert found.method.endswith("batch means")


def test_time_never_narrows_an_interval_or_changes_a_value():
    given = month(np.random.default_rng(3), 50)
    customer = np.arange(given["time"].size) % 40
    timed, plain = (
        ff.evaluate(**given | {"time": x}, cluster=customer) for x in (given["time"], None)
    )
    for name, found in timed.metrics.items():
        assert found.value == plain[name].value
        assert found.low <= plain[name].low + 1e-12 and found.high >= plain[name].high - 1e-12


def test_a_comparison_has_each_models_periods(traffic):
    models = {"old": traffic["p"], "new": traffic["p"] ** 2}
    report = ff.compare("y", y_score=models, data=traffic, time="day", missing="drop", by="shop")
    for name, score in models.items():
        own = report_on(traffic.with_columns(p=score)).table("periods")
        assert report.table("periods").filter(model=name)["f1"].equals(own["f1"])
    assert set(report.table("slices")["shop"]) == {"a", "b"}


@pytest.mark.parametrize("labelled", [range(1), range(20), [*range(20), 30]])
def test_labels_that_have_stopped_are_warned_of(labelled):
    day = np.r_[np.arange(30).repeat(50), 30]
    values = np.where(np.isin(day, labelled), 1.0, np.nan)
    report = ff.evaluate(value=values, time=day, missing="drop")
    (message,) = (x.message for x in report.warnings if x.code == "thinly_labelled")
    assert message.startswith(f"Since {min(len(labelled), 20)}, ")


def test_a_first_period_without_weight():
    given = {"y_score": [0.2, 0.7, 0.3, 0.8], "time": [1, 1, 2, 2], "sample_weight": [0, 0, 1, 1]}
    table = ff.evaluate([0, 1, 0, 1], **given).table("periods")
    assert table["psi"].fill_nan(None).to_list() == [None, 0]


def test_time_never_makes_a_comparison_surer():
    for seed in range(8):
        given = month(rng := np.random.default_rng(seed), 30)
        given["y_score"] = {
            x: given["y_score"] + rng.normal(0, 0.1, given["time"].size) for x in "ab"
        }
        timed, plain = (
            ff.compare(**given | {"time": x}).table("comparisons") for x in (given["time"], None)
        )
        assert (timed["stderr"] >= 0.99 * plain["stderr"]).all()
        assert (timed["p_value"] >= 0.95 * plain["p_value"]).all()


def test_one_more_row_does_not_end_a_shift():
    day = np.r_[np.arange(20).repeat(500), 20]
    score = expit(np.random.default_rng(0).normal(size=day.size) + 2 * (day >= 10))
    report = ff.evaluate(y_score=score, time=day)
    assert "Shift: since 10," in str(report)
    with pytest.raises(ff.InputError, match="No row has a truth"):
        report.check(at_least={"roc_auc": 0.5})


@pytest.mark.parametrize(
    "model",
    [
        lambda p: {"y_score": pl.DataFrame({"1": p, "0": 1 - p})},
        lambda p: {"y_score": np.c_[1 - p, p], "pos_label": 0},
        lambda p: {"y_score": np.log(np.c_[1 - p, p]), "logits": True, "threshold": 0.3},
        lambda p: {"y_pred": p > 0.2, "pos_label": False},
    ],
)
def test_the_share_flagged_needs_no_truth(traffic, model):
    given = model(traffic["p"].to_numpy()) | {"time": traffic["day"]}
    seen = ff.evaluate(traffic["y"].cast(int), **given, missing="drop").table("periods")
    blind = ff.evaluate(**given).table("periods")
    assert blind.select("selection_rate", "psi").equals(seen.select("selection_rate", "psi"))


@pytest.mark.parametrize(
    "keywords",
    [
        {"y_pred": ["fraud", "ok"], "pos_label": "Fraud"},
        {"y_score": [0.2, 0.7], "threshold": [0.3]},
        {"y_score": [0.2, 0.7], "metrics": ["rmse"]},
        {"y_pred": np.zeros((2, 3, 3))},
    ],
)
def test_settings_are_checked_without_a_truth_too(keywords):
    with pytest.raises(ff.InputError):
        ff.evaluate(**keywords, time=[1, 2])


@pytest.mark.parametrize("size", [500, 50_000])
def test_one_stray_score_leaves_psi_as_it_is(size):
    said = 290 + np.random.default_rng(0).normal(size=(2, size)) + [[0], [0.7]]
    edges = np.quantile(said[0], np.arange(1, 10) / 10)
    shares = np.bincount(edges.searchsorted(said[1])) / size
    said[0, 0] = 0
    table = ff.evaluate(y_pred=said.ravel(), time=np.arange(2).repeat(size)).table("periods")
    assert table["psi"][1] == approx(((shares - 0.1) * np.log(shares / 0.1)).sum(), rel=0.05)
