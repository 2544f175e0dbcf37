"""A column as the baseline, and the skill against it."""

import json
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics as sk

import fourfold as ff
from fourfold.analysis import skill
from fourfold.catalog import all_metrics
from fourfold.cli import main
from fourfold.planning import budget
from fourfold.render.page.origin import python_call

RNG, ROWS = np.random.default_rng(0), 240
SALES = RNG.normal(100, 10, ROWS)
FORECAST, NAIVE = SALES + RNG.normal(0, 4, ROWS), SALES + RNG.normal(0, 6, ROWS)
DAY, STORE = np.datetime64("2026-01-01") + np.arange(ROWS) // 8, np.array(list("cab") * 80)
Y, CLASS, FLAGS = RNG.random(ROWS) < 0.4, RNG.integers(3, size=ROWS), RNG.random((ROWS, 3)) < 0.4
P, Q = (expit(RNG.normal(gap * (Y - 0.5))) for gap in (2, 1))
TABLE = pl.DataFrame({"sales": SALES, "forecast": FORECAST, "naive": NAIVE, "day": DAY})


def skills(report, table="skill", key="metric"):
    return {row[key]: row for row in report.table(table).rows(named=True)}


def twice(make):
    return [make(2.0), make(1.0)]


KINDS = {
    "regression": (SALES, "y_pred", [FORECAST, NAIVE], "mae", sk.mean_absolute_error, 0),
    "outputs": (
        np.c_[SALES, -SALES],
        "y_pred",
        [np.c_[FORECAST, -NAIVE], np.c_[NAIVE, -NAIVE]],
        "r2",
        sk.r2_score,
        1,
    ),
    "scores": (Y, "y_score", [P, Q], "roc_auc", sk.roc_auc_score, 1),
    "labels": (Y, "y_pred", [P > 0.5, Q > 0.5], "f1", sk.f1_score, 1),
    "classes": (
        CLASS,
        "y_score",
        twice(lambda gap: softmax(RNG.normal(gap * np.eye(3)[CLASS]), axis=1)),
        "log_loss",
        sk.log_loss,
        0,
    ),
    "multilabel": (
        FLAGS,
        "y_pred",
        twice(lambda gap: RNG.normal(gap * (FLAGS - 0.5)) > 0),
        "f1_macro",
        partial(sk.f1_score, average="macro"),
        1,
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("design", ["plain", "sample_weight", "frequency", "cluster", "time"])
def test_skill_follows_from_both_values_and_the_test_is_that_of_compare(kind, design):
    truth, role, (model, baseline), metric, reference, best = KINDS[kind]
    weight = 1 + np.arange(ROWS) % 3 if design in ("sample_weight", "frequency") else None
    keywords = {} if design == "plain" else {design: DAY if weight is None else weight}
    report = ff.evaluate(truth, **{role: model}, baseline=baseline, **keywords)
    ours, theirs = (reference(truth, x, sample_weight=weight) for x in (model, baseline))
    row = skills(report)[metric]
    assert (row["value"], row["baseline"]) == pytest.approx((ours, theirs))
    assert row["skill"] == pytest.approx((ours - theirs) / (best - theirs))
    assert row["low"] < row["skill"] < row["high"] < 1
    assert report.table()["baseline"].equals(report.table("skill")["baseline"])
    alone = ff.evaluate(truth, **{role: model}, **keywords)
    assert report.table()["value", "low", "high"].to_numpy() == pytest.approx(
        alone.table()["value", "low", "high"].to_numpy(), nan_ok=True
    )
    paired = ff.compare(truth, **{role: {"b": baseline, "m": model}}, **keywords)
    for name, tested in skills(paired, "comparisons").items():
        own = skills(report)[name]
        assert own["p_value"] == pytest.approx(tested["p_value"], nan_ok=True)
        assert own["verdict"] == tested["verdict"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_metric_has_a_skill_within_its_interval_or_a_reason(kind):
    truth, role, (model, baseline), *_ = KINDS[kind]
    for name in [x.name for x in all_metrics()] + ["recall@fpr:0.1"]:
        keywords = {role: model, "metrics": [name], "n_resamples": 50}
        try:
            ff.evaluate(truth, **keywords)
        except ff.InputError:
            continue
        for row in skills(ff.evaluate(truth, baseline=baseline, **keywords)).values():
            assert row["reason"] or row["low"] < row["skill"] <= row["high"] <= 1, name


def test_the_interval_is_students_for_the_logarithm_of_the_ratio():
    ours, theirs = abs(FORECAST - SALES), abs(NAIVE - SALES)
    stderr = stats.sem(ours / ours.mean() - theirs / theirs.mean())
    ends = stats.t.interval(0.9, ROWS - 1, np.log(ours.mean() / theirs.mean()), stderr)
    by_errors = ff.evaluate(SALES, FORECAST, baseline=NAIVE, confidence=0.9)
    by_losses = ff.evaluate(value=ours, baseline=theirs, better="lower", confidence=0.9)
    for row in (skills(by_errors)["mae"], skills(by_losses)["mean"]):
        assert [row["high"], row["low"]] == pytest.approx(1 - np.exp(ends))
        assert row["p_value"] == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)


@pytest.mark.parametrize("interval", ["auto", "bootstrap"])
def test_metrics_that_rank_alike_have_one_skill(interval):
    few = {"n_resamples": 200} if interval == "bootstrap" else {}
    weight = np.full(ROWS, 1e40)
    found = skills(
        ff.evaluate(SALES, FORECAST, baseline=NAIVE, interval=interval, sample_weight=weight, **few)
    )
    for end in ("skill", "low", "high"):
        assert found["rss"][end] == pytest.approx(found["mse"][end])
        assert found["r2"][end] == pytest.approx(found["mse"][end], rel=0.01)
        assert 1 - found["rmse"][end] == pytest.approx((1 - found["mse"][end]) ** 0.5)


def test_what_has_no_skill_says_why():
    found = skills(ff.evaluate(Y, y_score=P, baseline=Q, metrics=["lift", "selection_rate", "fp"]))
    assert found["lift"]["reason"] == "no skill: it has no best value"
    assert "neither higher nor lower" in found["selection_rate"]["reason"]
    assert found["fp"]["skill"] == pytest.approx(1 - (P[~Y] >= 0.5).sum() / (Q[~Y] >= 0.5).sum())
    assert found["fp"]["reason"].startswith("no test")
    found = skills(ff.evaluate(SALES, FORECAST, baseline=SALES))
    assert "either side" in found["bias"]["reason"]
    assert "best possible" in found["mae"]["reason"] and found["mae"]["verdict"] == "worse"
    nobody = skills(ff.evaluate(Y, P > 0.5, baseline=np.zeros(ROWS, bool)))["precision"]
    assert nobody["reason"].startswith("the baseline's value is undefined")
    ratings = skills(ff.evaluate(value=SALES + 5, baseline=NAIVE))["mean"]
    assert (ratings["verdict"], ratings["reason"]) == ("better", "no skill: it has no best value")


def test_a_perfect_model_and_a_copy_of_the_baseline_keep_a_width():
    perfect = skills(ff.evaluate(Y, Y, baseline=Q > 0.5))["accuracy"]
    assert 0 < perfect["low"] < perfect["skill"] == perfect["high"] == 1
    copy = skills(ff.evaluate(Y, Q > 0.5, baseline=Q > 0.5))["accuracy"]
    assert copy["low"] < copy["skill"] == 0 < copy["high"]
    assert copy["verdict"] == "inconclusive"


def test_a_lagged_column_is_refused_or_dropped_from_both_sides():
    table = TABLE.with_columns(last_week=pl.col("sales").shift(7))
    with pytest.raises(ff.InputError, match='"last_week" has 7 missing values'):
        ff.evaluate("sales", "forecast", baseline="last_week", data=table)
    for time in ({}, {"time": "day"}):
        report = ff.evaluate(
            baseline="last_week", data=table, missing="drop", y_true="sales", **time
        )
        assert report.to_dict()["data"]["dropped"] == 7
        row = skills(report)["mae"]
        assert row["value"] == pytest.approx(abs(FORECAST - SALES)[7:].mean())
        assert row["baseline"] == pytest.approx(abs(SALES[7:] - SALES[:-7]).mean())


def test_slices_and_periods_have_their_own_skill(monkeypatch):
    def expected(rows):
        return 1 - abs(FORECAST - SALES)[rows].mean() / abs(NAIVE - SALES)[rows].mean()

    keywords = {"baseline": NAIVE, "by": STORE, "time": DAY, "every": "1d", "metrics": ["mae"]}
    report = ff.evaluate(SALES, FORECAST, **keywords)
    slices, periods = report.table("slice_skill"), report.table("period_skill")
    assert slices["slice"].to_list() == ["a", "b", "c"]
    assert slices["skill"].to_list() == pytest.approx([expected(x == STORE) for x in "abc"])
    assert slices["p_adjusted"].min() == pytest.approx(3 * slices["p_value"].min())
    days = periods["period"].to_numpy()
    assert periods["skill"].to_list() == pytest.approx([expected(x == DAY) for x in days])
    assert len(days) == 30
    monkeypatch.setattr(skill, "_MOST_UNASKED", 2)
    later = ff.evaluate(SALES, FORECAST, **keywords)
    assert "slice_skill" not in later.to_dict()["tables"] and '"slice_skill"' in str(later)
    assert later.table("slice_skill").equals(slices)
    assert later.table("period_skill").equals(periods)


def test_the_periods_are_those_of_the_model_alone():
    late = np.where(np.arange(ROWS) < 200, Y, np.nan)
    keywords = {"y_score": P, "time": DAY, "missing": "drop"}
    ours, alone = ff.evaluate(late, baseline=Q, **keywords), ff.evaluate(late, **keywords)
    assert ours.table("periods").equals(alone.table("periods"))


def test_thresholds_by_label_hold_for_the_baseline_too():
    model, baseline = twice(lambda gap: expit(RNG.normal(gap * (FLAGS - 0.5))))
    report = ff.evaluate(
        FLAGS, y_score=model, baseline=baseline, threshold={0: 0.2, 1: 0.5, 2: 0.7}
    )
    expected = sk.f1_score(FLAGS, baseline >= [0.2, 0.5, 0.7], average="macro")
    assert skills(report)["f1_macro"]["baseline"] == pytest.approx(expected)


def test_tags_and_masks_take_a_baseline():
    truth = [["a", "b"], ["a"], [], ["b"]]
    report = ff.evaluate(truth, [["a"], ["a"], [], ["b"]], baseline=[["a"]] * 3 + [[]])
    assert skills(report)["recall_micro"]["skill"] == pytest.approx(1 - 1 / 2)
    masks = CLASS.reshape(10, 4, 6)
    model, baseline = (x.reshape(10, 4, 6, 3) for x in KINDS["classes"][2])
    report = ff.evaluate(masks, y_score=model, baseline=baseline, metrics=["accuracy"])
    expected = (baseline.argmax(-1) == masks).mean()
    assert skills(report)["accuracy"]["baseline"] == pytest.approx(expected)


def test_what_cannot_take_a_baseline_refuses_it_by_name():
    dd = pytest.importorskip("dask.dataframe")
    spread = dd.from_pandas(pd.DataFrame(TABLE.to_dict(as_series=False)), 2)
    for refused in (
        lambda: ff.Accumulator(baseline="naive"),
        lambda: ff.Accumulator().update(SALES, FORECAST, baseline=NAIVE),
        lambda: ff.evaluate("sales", "forecast", baseline="naive", data=spread),
        lambda: ff.evaluate(Y, y_score=P, baseline=Q, resolution=0.01),
        lambda: ff.evaluate(Y, P > 0.5, y_score=P, baseline=Q),
        lambda: ff.evaluate(SALES, FORECAST, baseline=NAIVE[1:]),
        lambda: ff.evaluate(CLASS, y_score=KINDS["classes"][2][0], baseline=P),
    ):
        with pytest.raises(ff.InputError, match="baseline"):
            refused()
    with pytest.raises(ff.InputError, match=r"baseline.*reference"):
        ff.compare(SALES, {"a": FORECAST, "b": NAIVE}, baseline=NAIVE)


def test_the_command_loads_even_a_large_file_and_names_the_column(tmp_path, capsys, monkeypatch):
    TABLE.write_csv(path := tmp_path / "sales.csv")
    monkeypatch.setattr(budget, "BUDGET", 10)
    line = ["report", str(path), "--true", "sales", "--baseline", "naive"]
    with pytest.raises(SystemExit, match="0"):
        main([*line, "--format", "json"])
    (row, *_) = json.loads(capsys.readouterr().out)["tables"]["skill"]
    errors = (sk.root_mean_squared_error(SALES, x) for x in (FORECAST, NAIVE))
    assert row["skill"] == pytest.approx(1 - next(errors) / next(errors))
    with pytest.raises(SystemExit, match="0"):
        main(line)
    text = capsys.readouterr().out
    assert 'Metrics (baseline: "naive")' in text and "better than the baseline on rmse" in text
    with pytest.raises(SystemExit, match="2"):
        main([*line, "--save-state", str(tmp_path / "state")])
    assert "--baseline takes all the rows" in capsys.readouterr().err


def test_the_page_repeats_the_keyword():
    assert "baseline=baseline" in python_call(ff.evaluate(Y, P > 0.5, baseline=Y).result, {})
    named = ff.evaluate("sales", "forecast", baseline="naive", data=TABLE)
    assert "baseline='naive'" in python_call(named.result, {})


def test_the_page_says_what_the_baseline_is(tmp_path):
    ff.evaluate("sales", "forecast", baseline="naive", data=TABLE).to_html(page := tmp_path / "a")
    text = page.read_text("utf-8")
    assert "better than the baseline on" in text and "always predicts" not in text


def test_beside_a_truth_file_the_baseline_is_not_taken_for_the_model(tmp_path, capsys):
    ids = {"id": np.arange(ROWS)}
    pl.DataFrame(ids | {"label": Y}).write_csv(truth := tmp_path / "truth.csv")
    pl.DataFrame(ids | {"score": P, "prob": Q}).write_csv(path := tmp_path / "scores.csv")
    with pytest.raises(SystemExit, match="0"):
        main(f"report {path} --truth-file {truth} --id id --baseline score --format json".split())
    (row, *_) = json.loads(capsys.readouterr().out)["tables"]["skill"]
    expected = [sk.roc_auc_score(Y, x) for x in (Q, P)]
    assert [row["value"], row["baseline"]] == pytest.approx(expected)
