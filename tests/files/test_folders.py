import json

import dask
import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import fourfold as ff
from fourfold.cli import main
from fourfold.files.source import open_source
from fourfold.planning import budget
from fourfold.sources.opening import open_frame
from fourfold.sources.partitions import SharedFiles


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    return pl.DataFrame(
        {
            "id": range(600),
            "y": y,
            "p": (y + 2 * rng.random(600)) / 3,
            "city": rng.choice(["São Paulo", "a/b=c", "NA", "1+1%"], 600),
            "hour": rng.choice([2, 10], 600),
        }
    )


@pytest.fixture
def lake(tmp_path, rows):
    pq.write_to_dataset(rows.to_arrow(), folder := tmp_path / "lake", ["city", "hour"])
    (folder / "_SUCCESS").touch()
    (folder / ".part.crc").write_text("sum")
    (folder / "_temporary").mkdir()
    rows.write_parquet(folder / "_temporary" / "0.parquet")
    return folder


def write(folder, *names, **columns):
    for name in names:
        (folder / name).mkdir(parents=True, exist_ok=True)
        pl.DataFrame(columns or {"y": [0, 1], "p": [0.2, 0.7]}).write_parquet(folder / name / "0")
    return folder


def test_partitions_are_columns(lake, rows):
    assert open_source(lake).read(rows.columns).sort("id").equals(rows)
    assert sorted(open_source(lake).read(["hour"])["hour"]) == sorted(rows["hour"])


@pytest.mark.parametrize(
    ("names", "values"),
    [
        (["1", "__HIVE_DEFAULT_PARTITION__"], [1, None]),
        (["__HIVE_DEFAULT_PARTITION__", "x"], [None, "x"]),
        (["007", "7"], ["007", "7"]),
        (["0.5", "2"], [0.5, 2.0]),
        (["1", "NA"], ["1", "NA"]),
        (["false", "true"], [False, True]),
        (["", "2025-03-01%2010%3A00"], [None, "2025-03-01T10:00"]),
    ],
)
def test_types_of_partitions(tmp_path, names, values):
    found = open_source(write(tmp_path, *(f"_k={x}" for x in names), y=[1])).read(["_k"])["_k"]
    assert list(map(repr, found)) == list(map(repr, values))


def test_a_stored_column_goes_before_its_partition(tmp_path, rows):
    rows.write_parquet(tmp_path / "lake", partition_by="hour")
    assert open_source(tmp_path / "lake").read(rows.columns).sort("id").equals(rows)


@pytest.mark.parametrize("values", [budget.BUDGET, 100])
def test_the_report_is_that_of_the_rows(lake, rows, monkeypatch, values):
    monkeypatch.setattr(budget, "BUDGET", values)
    ours, theirs = (ff.evaluate(data=x, by="city").table("slices") for x in (lake, rows))
    # The permutation test draws by the order of the rows.
    assert_frame_equal(ours.drop("^p_.*$"), theirs.drop("^p_.*$"))


def test_the_truth_may_be_a_partition(tmp_path, rows):
    pq.write_to_dataset(rows.to_arrow(), tmp_path, ["y"])
    auc = ff.evaluate(data=tmp_path)["roc_auc"].value
    assert auc == pytest.approx(roc_auc_score(rows["y"], rows["p"]))


def test_each_folder_is_one_model(tmp_path, rows):
    for name, table in (("a", rows), ("b", rows.with_columns(p=1 - pl.col("p")))):
        pq.write_to_dataset(table.to_arrow(), tmp_path / name, ["hour"])
    folders = [tmp_path / "a", tmp_path / "b"]
    report = ff.compare("y", y_score="p", id="id", data=folders)
    assert report.to_dict()["settings"]["models"] == list(map(str, folders))


def test_a_bad_cell_is_found_in_its_file(tmp_path):
    write(write(tmp_path, "d=1"), "d=2", y=[0, 1], p=[0.1, None])
    with pytest.raises(ff.InputError, match=r"row 2 of .*d=2.0"):
        ff.evaluate(data=tmp_path)


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda x: write(x, "d=2", y=[1], q=[0.5]), r'"p" has 1 missing .*d=2.0'),
        (lambda x: (x / "d=1" / "1.csv").write_text("y,p"), "1.csv in it is not a Parquet"),
        (lambda x: (x / "d=1" / "1.parquet").touch(), "1.parquet has no bytes"),
        (lambda x: (x / "d=1" / "1").write_bytes(b"PAR1\x15" * 9), "d=1.1 is damaged"),
        (lambda x: (x / "_delta_log").mkdir(), "Delta Lake"),
        (lambda x: (x / "d=1" / "0").unlink(), "no Parquet files"),
        (lambda x: (x / "d=2").symlink_to(x / "d=1"), "count twice"),
        (lambda x: (x / "d=2").symlink_to(x), "Remove the link"),
    ],
)
def test_refusals(tmp_path, spoil, problem):
    spoil(write(tmp_path, "d=1"))
    with pytest.raises(ff.InputError, match=problem):
        ff.evaluate(data=tmp_path)


def test_nothing_is_written_among_the_data(tmp_path):
    report = ff.evaluate(data=write(tmp_path, "d=1"))
    for name in ("d=1/0", "page.html"):
        with pytest.raises(ff.InputError, match="lies in the input"):
            report.to_html(tmp_path / name)


def test_the_command_and_dask(lake, rows, capsys):
    def aucs(report):
        found = report["tables"]["slices"]
        return {x["slice"]: x["roc_auc"] for x in found}

    expected = {city: roc_auc_score(x["y"], x["p"]) for (city,), x in rows.group_by("city")}
    with pytest.raises(SystemExit, match="0"):
        main(["report", str(lake), "--by", "city", "--format", "json"])
    assert aucs(json.loads(capsys.readouterr().out)) == pytest.approx(expected)
    with dask.config.set(scheduler="synchronous"):
        report = ff.evaluate(data=SharedFiles(open_frame(lake)), by="city")
    assert aucs(report.to_dict()) == pytest.approx(expected)


def test_a_folder_is_not_paired_by_position(tmp_path, capsys):
    (truth := tmp_path / "truth.csv").write_text("y\n0\n1\n")
    with pytest.raises(SystemExit, match="2"):
        main(
            [
                "report",
                str(write(tmp_path / "lake", "d=1", p=[0.2, 0.7])),
                "--truth-file",
                str(truth),
            ]
        )
    assert "no order" in capsys.readouterr().err
