"""Tuning a threshold on rows that have a time."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax

import fourfold as ff
from fourfold.analysis.folds import assign_folds_in_time
from fourfold.cli import main
from fourfold.inputs.rows import Rows

RNG, ROWS = np.random.default_rng(0), 1500
DAY = np.datetime64("2026-03-01") + np.arange(ROWS) // 50
Y = RNG.random(ROWS) < 0.2
LOGIT = RNG.normal(2 * Y - 2)
LATE = np.where(RNG.random(ROWS) < np.linspace(3, 0, ROWS), Y, np.nan)
SCORES = {
    "probabilities": (expit(LOGIT), {}),
    "float32": (expit(LOGIT).astype(np.float32), {}),
    "raw": (10 * LOGIT, {}),
    "large logits": (LOGIT + 60, {"logits": True}),
    "two columns": (softmax(np.c_[0 * LOGIT, LOGIT], axis=1), {}),
    "two logits": (np.c_[-LOGIT / 2, LOGIT / 2], {"logits": True}),
}


@pytest.mark.parametrize("kind", SCORES)
def test_periods_are_those_of_the_tuned_threshold_over_every_row(kind):
    score, keywords = SCORES[kind]
    keywords = keywords | {"maximize": "f1", "missing": "drop"}
    report = ff.tune_threshold(LATE, score, time=DAY, every="1d", **keywords)
    assert report.threshold == ff.tune_threshold(LATE, score, **keywords).threshold
    cut = report.to_dict()["settings"].get("logit_threshold", report.threshold)
    lone = LOGIT if kind == "two logits" else score if score.ndim == 1 else score[:, 1]
    flagged, periods = (lone >= cut).reshape(30, -1), report.table("periods")
    assert periods["selection_rate"].to_list() == pytest.approx(flagged.mean(axis=1))
    real = (LATE == 1).reshape(30, -1)[:20]
    recall = (flagged[:20] & real).sum(axis=1) / real.sum(axis=1)
    assert periods["recall"][:20].to_list() == pytest.approx(recall)


def test_slices_and_changes_are_those_of_a_report_at_that_threshold():
    keywords = {"time": DAY, "by": np.arange(ROWS) % 2, "metrics": ["f1", "recall"]}
    keywords["frequency"] = 1 + np.arange(ROWS) % 3
    tuned = ff.tune_threshold(Y, LOGIT, maximize="f1", **keywords)
    plain = ff.evaluate(Y, y_score=LOGIT, threshold=tuned.threshold, **keywords)
    for name in ("periods", "overall_periods", "changes", "slice_changes"):
        assert tuned.table(name).equals(plain.table(name))
    assert tuned.table("slices")["rows"].sum() == keywords["frequency"].sum()
    assert "batch means" in tuned["recall"].method


def test_each_label_has_periods_and_allows_for_days_that_differ():
    truth = RNG.random((ROWS, 2)) < 0.4
    score = RNG.normal(truth * RNG.normal(2, 1.5, (30, 2)).repeat(50, axis=0))
    timed = ff.tune_threshold(
        truth, score, maximize="f1", time=DAY, every="1d", metrics=["hamming_loss"]
    )
    plain = ff.tune_threshold(truth, score, maximize="f1")
    wrong = (score >= list(timed.threshold.values())) != truth
    expected = wrong.reshape(30, -1).mean(axis=1)
    assert timed.table("periods")["hamming_loss"].to_list() == pytest.approx(expected)
    wide, narrow = (x.table("tuning")["high"] - x.table("tuning")["low"] for x in (timed, plain))
    assert (wide > 1.3 * narrow).all()


def test_folds_keep_blocks_whole_if_there_are_enough():
    block = np.arange(ROWS) // 125
    fold = assign_folds_in_time(Rows(Y, block=block), Y, 10, 0)[1]
    assert len(set(zip(block, fold, strict=True))) == 12 and len(set(fold)) == 10
    assert len(set(assign_folds_in_time(Rows(Y, block=block // 4), Y, 10, 0)[1])) == 10


def test_blocks_without_a_mistake_do_not_refuse_a_rule():
    aim = {"maximize": "precision", "at_least": {"recall": 0.95}}
    score = 10.0 * Y + LOGIT / 10
    assert ff.tune_threshold(Y, score, time=DAY, **aim).threshold == score[Y].min()


def test_a_confidence_says_that_it_has_no_share_flagged_without_a_truth():
    keywords = {"y_pred": LOGIT > 0, "maximize": "f1", "time": DAY, "missing": "drop"}
    report = ff.tune_threshold(LATE, expit(abs(LOGIT)), **keywords)
    assert "no_share_flagged" in [note.code for note in report.warnings]


def test_a_period_needs_times_and_tuning_needs_a_truth():
    with pytest.raises(ff.InputError, match="every needs"):
        ff.tune_threshold(Y, LOGIT, maximize="f1", every="1d")
    with pytest.raises(ff.InputError, match="No row has a truth"):
        ff.tune_threshold(y_score=LOGIT, maximize="f1", time=DAY)


def test_the_command_takes_the_time(tmp_path, capsys):
    pl.DataFrame({"label": Y, "score": LOGIT, "day": DAY}).write_csv(path := tmp_path / "a.csv")
    line = f"threshold {path} --maximize f1 --time day --every 10d --format json"
    with pytest.raises(SystemExit, match="0"):
        main(line.split())
    found = json.loads(capsys.readouterr().out)
    flagged = sum(x["rows"] * x["selection_rate"] for x in found["tables"]["periods"])
    assert flagged == pytest.approx((found["settings"]["threshold"] <= LOGIT).sum())
