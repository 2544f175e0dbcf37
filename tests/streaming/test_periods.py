"""Periods are the same however the rows arrive."""

import json

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit

import fourfold as ff
from fourfold.cli import main
from fourfold.planning import budget
from fourfold.streaming import state

TASKS = {
    "scores": {"y_true": "y", "y_score": "p"},
    "labels": {"y_true": "kind", "y_pred": "said"},
    "quantities": {"y_true": "amount", "y_pred": "forecast"},
    "values": {"value": "p"},
}


@pytest.fixture(scope="module")
def table():
    rng, size = np.random.default_rng(0), 6000
    seconds = np.sort(rng.integers(20 * 86_400, size=size))
    truth, amount, kind = rng.random(size) < 0.3, rng.normal(size=size), rng.integers(3, size=size)
    late = seconds > 18 * 86_400
    return pl.DataFrame(
        {
            "at": np.datetime64("2026-03-20", "us") + seconds.astype("m8[s]"),
            "y": truth,
            "p": expit(rng.normal(size=size) + truth * np.where(seconds > 1e6, 1, 2) - 1),
            "kind": np.array(list("abc"))[kind],
            "said": np.array(list("abc"))[np.where(rng.random(size) < 0.8, kind, 0)],
            "amount": amount,
            "forecast": amount + rng.normal(size=size),
            "shop": rng.choice(["north", "south"], size),
            "w": rng.uniform(1, 3, size),
        }
    ).with_columns(
        pl.col("at").dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin"),
        *(pl.when(~pl.Series(late)).then(x).alias(x) for x in ("y", "kind", "amount")),
    )


def assert_same(found, expected):
    assert found.to_dict()["settings"]["every"] == expected.to_dict()["settings"]["every"]
    for name in ("metrics", "periods", "changes", "slices", "slice_changes", "overall_periods"):
        if name in expected.tables:
            ours, theirs = (x.table(name).drop("baseline", strict=False) for x in (found, expected))
            assert_frame_equal(ours, theirs, rel_tol=1e-8, abs_tol=1e-10)


@pytest.fixture(params=["held", "summarised"])
def kept(request, monkeypatch):
    if request.param == "summarised":
        monkeypatch.setattr(budget, "BUDGET", 500)
        monkeypatch.setattr(state, "BLOCK", 256)
        monkeypatch.setattr(state, "_VALUES_A_GROUP", 1)
    return request.param


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "more", [{}, {"by": "shop", "sample_weight": "w"}], ids=["plain", "sliced"]
)
def test_batches_and_saved_states_give_the_report_of_one_pass(table, task, more, kept):
    columns = TASKS[task] | more | {"time": "at"}
    expected = ff.evaluate(**columns, data=table, missing="drop")
    shuffled, whole = table.sample(fraction=1, shuffle=True, seed=0), ff.Accumulator(missing="drop")
    for batch in shuffled.iter_slices(700):
        whole.update(**columns, data=batch)
    assert_same(whole.report(), expected)
    assert bool(whole._kept.summarised) == (kept == "summarised" and task != "labels")
    month = ff.Accumulator(missing="drop")
    for _, rows in reversed(list(table.group_by(pl.col("at").dt.date(), maintain_order=True))):
        (day := ff.Accumulator(missing="drop")).update(**columns, data=rows)
        month.merge(ff.Accumulator.from_bytes(day.to_bytes()))
    assert_same(month.report(), expected)


def test_dask(table, kept):
    columns = TASKS["scores"] | {"time": "at", "by": "shop", "missing": "drop"}
    spread = dd.from_pandas(table.with_columns(pl.col("y").cast(float)).to_pandas(), npartitions=11)
    assert_same(ff.evaluate(**columns, data=spread), ff.evaluate(**columns, data=table))


def test_cells_stay_few_however_many_batches_there_are(table, monkeypatch):
    monkeypatch.setattr(budget, "BUDGET", 500)
    monkeypatch.setattr(state, "BLOCK", 256)
    accumulator = ff.Accumulator(missing="drop")
    for batch in table.iter_slices(50):
        accumulator.update("y", y_score="p", time="at", data=batch)
    assert accumulator._kept.summarised.slices.size <= 300
    assert sum(part.slices.size for part in accumulator._kept.traffic) <= 600


def test_batches_that_do_not_fit_are_refused_and_change_nothing(table):
    accumulator = ff.Accumulator(missing="drop")
    accumulator.update("y", y_score="p", time="at", data=table.tail(50))
    before, head = accumulator.report().to_json(), table.head(50)
    with pytest.raises(ff.InputError, match="some without"):
        accumulator.update("y", y_score="p", data=head)
    for other in (head["at"].dt.convert_time_zone("UTC"), head["at"].dt.date(), np.arange(50)):
        with pytest.raises(ff.InputError, match="would not line up"):
            accumulator.update("y", y_score="p", time=other, data=head)
    assert accumulator.report().to_json() == before


def test_files_with_a_truth_that_comes_late(table, tmp_path, capsys):
    rows = table.with_row_index("id")
    rows.select("id", "at", "p").write_csv(scores := tmp_path / "scores.csv")
    stray = pl.DataFrame({"id": [10**6], "y": [True]})
    labelled = rows.select(pl.col("id").cast(int), "y").drop_nulls().reverse().vstack(stray)
    labelled.write_csv(truth := tmp_path / "truth.csv")
    words = ["report", str(scores), "--truth-file", str(truth), "--id", "id", "--time", "at"]
    with pytest.raises(SystemExit, match="2"):
        main(words)
    assert "--missing drop" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="0"):
        main([*words, "--missing", "drop", "--format", "json"])
    found = json.loads(capsys.readouterr().out)
    expected = ff.evaluate("y", y_score="p", data=table, time="at", missing="drop").to_dict()
    assert found["tables"]["periods"] == list(map(pytest.approx, expected["tables"]["periods"]))
    assert found["data"]["skipped"] == {"with only a truth": 1}
    labelled.clear().write_csv(truth)
    with pytest.raises(SystemExit, match="0"):
        main([*words, "--missing", "drop", "--format", "json"])
    periods = json.loads(capsys.readouterr().out)["tables"]["periods"]
    assert [x["psi"] for x in periods] == [x["psi"] for x in found["tables"]["periods"]]
