"""Sums that are pooled from the finest groups are those of the rows."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import mean_absolute_error, r2_score

import fourfold as ff
from fourfold.planning import budget
from fourfold.summaries import finest

ROWS = 6000


def columns(task):
    rng = np.random.default_rng(0)
    amount, noise = rng.normal(size=(2, ROWS))
    seconds = rng.integers(20 * 86_400, size=ROWS).astype("m8[s]")
    given = {"time": np.datetime64("2026-03-01") + seconds, "by": rng.integers(3, size=ROWS)}
    if task == "regression":
        return given | {"y_true": 1e6 + amount, "y_pred": 1e6 + amount + noise}
    return given | {"y_true": amount > 0.5, "y_score": 1 / (1 + np.exp(1 - amount - noise))}


@pytest.mark.parametrize("task", ["regression", "binary"])
@pytest.mark.parametrize("without", [(), ("by",), ("time",)])
@pytest.mark.parametrize("more", [None, "sample_weight", "cluster"])
@pytest.mark.parametrize("large", [False, True])
def test_pooling_changes_no_table(task, without, more, large, monkeypatch):
    given = {name: x for name, x in columns(task).items() if name not in without}
    given |= {more: np.arange(ROWS) % 97} if more else {}
    if large:
        monkeypatch.setattr(budget, "BUDGET", 500)
    direct = ff.evaluate(**given)
    monkeypatch.setattr(finest, "FEWEST", 0)
    pooled = ff.evaluate(**given)
    for name in {"metrics", "slices", "periods", "overall_periods"}.intersection(direct.tables):
        assert_frame_equal(pooled.table(name), direct.table(name), rel_tol=1e-7, abs_tol=1e-9)


def test_pooled_periods_agree_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(finest, "FEWEST", 0)
    given = columns("regression")
    periods = ff.evaluate(**given, every="1d").table("overall_periods")
    for row in periods.iter_rows(named=True):
        mine = given["time"].astype("M8[D]") == np.datetime64(row["period"])
        pair = given["y_true"][mine], given["y_pred"][mine]
        assert row["mae"] == pytest.approx(mean_absolute_error(*pair), rel=1e-9)
        assert row["r2"] == pytest.approx(r2_score(*pair), abs=1e-9)
