"""Folders as Spark, DuckDB, pyarrow and Polars write them, day after day."""

import http.server
import json
import threading
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score

import fourfold as ff
from fourfold.cli import main
from fourfold.files.source import expect, open_source
from fourfold.inputs.uses import Uses
from tests.files.routes import ROUTES, report_by

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=40)
DAY = pl.DataFrame({"y": Y, "p": (Y + 2 * RNG.random(40)) / 3})
AUC = roc_auc_score(Y, DAY["p"])


def days(folder, *tables):
    for day, table in enumerate(tables, 1):
        (part := folder / f"date=2026-03-{day:02}").mkdir(parents=True)
        pq.write_table(pa.table(table), part / f"part-{day}.parquet")
    return folder


def as_stored(paths, name):
    source = open_source(paths)
    expect(Uses([name]), {name: (source, name)})
    return source.read([name])[name]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(
    ("other", "rows"),
    [
        (DAY.with_columns(note=pl.lit("new")), 80),
        (DAY.select("p", "y").cast({"y": pl.Int8}), 80),
        (DAY.cast({"y": pl.Boolean}), 80),
        (DAY.cast({"y": pl.Float64}), 80),
        (DAY.drop("y"), 40),
        (DAY.with_columns(y=None), 40),
        (DAY.head(0).cast(pl.String), 40),
        (pa.table({}), 40),
    ],
)
def test_columns_and_types_change_between_days(tmp_path, route, backwards, other, rows):
    folder = days(tmp_path, *([other, DAY] if backwards else [DAY, other]))
    report = report_by(route, folder, missing="drop", metrics=["roc_auc"])
    assert report["roc_auc"].value == pytest.approx(AUC)
    assert report.to_dict()["data"]["rows"] == rows


@pytest.mark.parametrize("route", ROUTES)
def test_a_column_that_a_file_lacks_is_missing_there(tmp_path, route):
    with pytest.raises(ff.InputError, match=r'"y" has .* missing .*row \d+ of .*03-02.part-2'):
        report_by(route, days(tmp_path, DAY, DAY.drop("y")))


def test_a_gap_keeps_the_stored_type(tmp_path):
    grade = pl.Series("grade", ["low", "high"] * 20, pl.Enum(["low", "high"]))
    full = DAY.with_columns(grade, single=pl.col("p").cast(pl.Float32), doc=pl.struct("y"))
    days(tmp_path, DAY)
    full.write_parquet(tmp_path / "later.parquet")
    found = open_source(tmp_path).read(["grade", "single", "doc.y"])
    assert found.dtypes == [grade.dtype, pl.Float32, pl.Int64]
    assert found.null_count().row(0) == (40, 40, 40)


@pytest.mark.parametrize(
    ("names", "values"),
    [
        (["2026-03-01", "__HIVE_DEFAULT_PARTITION__"], [date(2026, 3, 1), None]),
        (["2026-03-01%2010%3A00%3A00"], [datetime(2026, 3, 1, 10)]),
        (["2026-03-01%2010%3A00%3A00.500000"], [datetime(2026, 3, 1, 10, 0, 0, 500_000)]),
        (["2026-03-01%2010%3A00%3A00+09%3A00"], ["2026-03-01 10:00:00+09:00"]),
        (["2026-02-30", "2026-03-01"], ["2026-02-30", "2026-03-01"]),
        (["3", "NULL"], [3, None]),
        (["", "NULL", "x"], ["", "NULL", "x"]),
    ],
)
def test_partitions_have_the_types_that_they_were_written_from(tmp_path, names, values):
    for name in names:
        (tmp_path / f"k={name}").mkdir()
        DAY.head(1).write_parquet(tmp_path / f"k={name}" / "0.parquet")
    assert list(map(repr, as_stored(tmp_path, "k"))) == list(map(repr, values))


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "+05:30"])
def test_stored_times_stay_times_in_any_unit(tmp_path, zone):
    instant = datetime(2026, 3, 1, 10, tzinfo=zone and timezone(timedelta(hours=0)))
    tables = ({"t": pa.array([instant], pa.timestamp(unit, zone))} for unit in ("ns", "ms"))
    found = as_stored(days(tmp_path, *tables), "t")
    assert found.dtype.time_zone == zone
    assert found.to_physical().to_list() == [1_772_359_200 * 10**6] * 2


def test_times_of_different_types_are_spelled_out(tmp_path):
    days(tmp_path, {"t": [date(2026, 3, 1)]}, {"t": [datetime(2026, 3, 2, 10)]})
    assert as_stored(tmp_path, "t").to_list() == ["2026-03-01", "2026-03-02T10:00"]


@pytest.mark.parametrize("route", ROUTES)
def test_some_partitions_may_be_named(tmp_path, route):
    days(tmp_path, DAY, DAY.with_columns(note=1), DAY.head(30))
    (tmp_path / "_SUCCESS").touch()
    for named, expected in (
        (f"{tmp_path}/*", {"2026-03-01": 40, "2026-03-02": 40, "2026-03-03": 30}),
        (f"{tmp_path}/date=*-0[23]", {"2026-03-02": 40, "2026-03-03": 30}),
        (sorted(tmp_path.glob("*-0[12]")), {"2026-03-01": 40, "2026-03-02": 40}),
    ):
        slices = report_by(route, named, by="date", metrics=["roc_auc"]).table("slices")
        assert dict(slices.select("slice", "rows").rows()) == expected


def test_markers_are_not_data(tmp_path):
    for name in ("date=2026-03-01_$folder$", "desktop.ini", "_committed_1", "._SUCCESS.crc"):
        (tmp_path / name).touch()
    assert ff.evaluate(data=days(tmp_path, DAY))["roc_auc"].value == pytest.approx(AUC)


def test_a_file_that_spark_did_not_commit_is_refused(tmp_path):
    (log := days(tmp_path, DAY, DAY) / "_spark_metadata").mkdir()
    for batch, file in enumerate(sorted(tmp_path.glob("*/*.parquet"))):
        with pytest.raises(ff.InputError, match=f"{file.name} is not in Spark's log"):
            ff.evaluate(data=tmp_path)
        (log / str(batch)).write_text("v1\n" + json.dumps({"path": file.as_uri(), "action": "add"}))
    assert ff.evaluate(data=tmp_path).to_dict()["data"]["rows"] == 80


@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_a_partition_of_a_table_with_a_log_is_refused(tmp_path, log, kind):
    (days(tmp_path, DAY) / log).parent.mkdir()
    (tmp_path / log).write_text("{}")
    for folder in (tmp_path, tmp_path / "date=2026-03-01"):
        with pytest.raises(ff.InputError, match=kind):
            ff.evaluate(data=folder)


def test_an_address_is_refused_without_a_request(capsys):
    requests = []

    class Counting(http.server.BaseHTTPRequestHandler):
        def handle(self):
            requests.append(self.client_address)

    with http.server.HTTPServer(("127.0.0.1", 0), Counting) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            for tail in ("0.parquet", "lake/", "*.csv?x=1"):
                address = f"http://127.0.0.1:{server.server_port}/{tail}"
                for data in (address, Path(address), [address]):
                    with pytest.raises(ff.InputError, match="only local files"):
                        ff.evaluate(data=data)
                with pytest.raises(SystemExit, match="2"):
                    main(["report", address])
                assert "only local files" in capsys.readouterr().err
        finally:
            server.shutdown()
    assert not requests
