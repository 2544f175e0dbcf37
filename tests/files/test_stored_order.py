"""What a Parquet or Arrow file stores beside its values."""

import os

import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.metrics import cohen_kappa_score

import fourfold as ff
from fourfold.files.source import expect, open_source
from fourfold.inputs.containers import unpack
from fourfold.inputs.uses import Uses
from tests.files.routes import ROUTES, report_by

GRADES = pl.Enum(["low", "medium", "high"])


@pytest.mark.parametrize("kind", ["parquet", "ipc"])
@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ([GRADES, GRADES], GRADES),
        ([pl.Categorical], pl.String),
        ([GRADES, pl.String], pl.String),
        ([GRADES, pl.Enum(["high", "low"])], pl.String),
    ],
)
def test_an_order_is_kept_if_every_file_stores_it(tmp_path, kind, stored, expected):
    for at, dtype in enumerate(stored):
        table = pl.DataFrame({"y": ["high", None, "low"]}, {"y": dtype})
        getattr(table, f"write_{kind}")(tmp_path / f"{at}.bin")
    source = open_source(tmp_path / "*.bin")
    expect(Uses(["y"], labels=("y",)), {"y": (source, "y")})
    parts = source.parts(["y"], lambda parts: [part.survey() for part in parts])
    for table in (source.read(["y"]), pl.concat(part.read() for part in parts)):
        assert table["y"].dtype == expected
        assert table["y"].to_list() == ["high", None, "low"] * len(stored)


@pytest.mark.parametrize("route", ROUTES)
def test_weighted_kappa_goes_by_the_stored_order(tmp_path, route):
    truth, guess = [0, 1, 2, 2, 1, 0] * 9, [0, 2, 2, 1, 1, 1] * 9
    table = pl.DataFrame({"y": truth, "pred": guess})
    named = pl.all().replace_strict(dict(enumerate(GRADES.categories)), return_dtype=GRADES)
    table.select(named).write_parquet(tmp_path / "x")
    expected = cohen_kappa_score(truth, guess, weights="quadratic")
    assert report_by(route, tmp_path / "x", metrics=["qwk"])["qwk"].value == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize("last", ["a", "late", None])
def test_a_label_may_first_come_after_many_rows(dtype, last):
    labels = ["b", None, "a"] * 2000 + [last]
    codes, names, missing, *_ = unpack(pl.Series(labels, dtype=dtype))
    assert names == [x for x in dict.fromkeys(labels) if x]
    assert [None if gap else names[x] for x, gap in zip(codes, missing, strict=True)] == labels


def test_a_fixed_offset_leaves_the_environment_as_it_was(tmp_path):
    times = pa.array([0, 1], pa.timestamp("us", "+05:30"))
    parquet.write_table(pa.table({"y": [0, 1], "pred": [0, 0], "t": times}), tmp_path / "x")
    assert ff.evaluate(data=tmp_path / "x", by="t")["accuracy"].value == 0.5
    assert "POLARS_IGNORE_TIMEZONE_PARSE_ERROR" not in os.environ
