"""Long tables, a file for each model, nested keys and sample logs, through the command."""

import json
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import fourfold as ff
from fourfold.cli import main

PASSED = {"a": [1, 1, 1, 0, 0, 0, 1, 0], "b": [1, 1, 0, 1, 1, 1, 1, 0]}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        """Give the report, or the message if the command refuses."""
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), "--format", "json"])
        out, err = capsys.readouterr()
        assert stop.value.code in (0, 2), err
        return " ".join(err.split()) if stop.value.code else json.loads(out)

    return run


def values(report, metric="mean"):
    assert isinstance(report, dict), report
    return {x["model"]: x["value"] for x in report["tables"]["models"] if x["metric"] == metric}


def write_log(path, passed, filters=("none",), task="sums"):
    """Filters after the first pass nothing."""
    lines = [
        {"doc_id": at, "doc": {"subject": "law" if at < 4 else "art", "n": {"size": at}}}
        | {"target": str(at % 4), "resps": [["2"]], "filtered_resps": ["2"]}
        | ({"filter": name} if name else {})
        | {"metrics": ["acc"], "doc_hash": f"{task}{at}", "acc": float(one and not place)}
        for place, name in enumerate(filters)
        for at, one in enumerate(passed)
    ]
    Path(path).write_text("".join(json.dumps(line) + "\n" for line in lines))


def test_a_long_table_with_the_truth_in_another_file(run):
    rows = [(m, at, x) for m, own in PASSED.items() for at, x in enumerate(own)]
    pd.DataFrame(rows, columns=["llm", "item", "pred"]).to_csv("long.csv", index=False)
    Path("gold.csv").write_text("item,label\n" + "".join(f"{at},1\n" for at in range(7, -1, -1)))
    joined = "long.csv --truth-file gold.csv --id item"
    assert values(run(f"compare {joined} --model llm"), "accuracy") == {"a": 0.5, "b": 0.75}
    assert "on more than one row" in run(f"report {joined}")
    assert "Use compare" in run(f"report {joined} --model llm")
    assert values(run("compare long.csv --model llm --id item --value pred"))["b"] == 0.75
    assert "Use compare" in run("report long.csv --id item --value pred")
    assert run("report long.csv --id item --value pred --by llm")["data"]["clusters"] == 8


@pytest.mark.parametrize("truth", ["", "--truth-file gold.csv", "--value pred"])
def test_a_file_for_each_model_may_repeat_or_lack_items(run, truth):
    metric = "mean" if "value" in truth else "accuracy"
    line = f"compare a.csv b.csv --id item {truth}"
    Path("gold.csv").write_text("item,label\n" + "".join(f"{at},1\n" for at in range(8)))
    tables = {m: pd.DataFrame({"item": range(8), "label": 1, "pred": x}) for m, x in PASSED.items()}
    for repeats in (1, 2):
        for name, table in tables.items():
            shuffled = pd.concat([table] * repeats).sample(frac=1, random_state=ord(name))
            shuffled.to_csv(f"{name}.csv", index=False)
        report = run(line)
        if repeats > 1 and "gold" in truth:
            assert "on more than one row" in report
            continue
        assert values(report, metric) == {"a.csv": 0.5, "b.csv": 0.75}
        assert report["data"].get("clusters") == (8 if repeats > 1 else None)
        assert report["settings"]["reference"] == "a.csv"
    tables["a"].to_csv("a.csv", index=False)
    tables["b"][:-1].to_csv("b.csv", index=False)
    assert 'Model "b.csv" lacks item 7' in run(line)
    report = run(f"{line} --missing drop")
    assert values(report, metric) == pytest.approx({"a.csv": 4 / 7, "b.csv": 6 / 7})
    assert report["data"]["dropped"] == 1


@pytest.mark.parametrize("flags", ["--true x", "--value v --weight x", "--true v --by x"])
def test_files_that_disagree_on_an_item_are_refused_by_its_id(run, flags):
    Path("a.csv").write_text("item,x,v,pred\nq1,1,0,1\nq2,1,1,1\n")
    Path("b.csv").write_text("item,x,v,pred\nq2,0,1,1\nq1,1,0,0\n")
    assert '"x", first at line 3 of a.csv (item "q2")' in run(
        f"compare a.csv b.csv --id item {flags}"
    )


def test_columns_of_values_and_thresholds_by_model(run):
    Path("x.csv").write_text("y,m_a,m_b\n1,0.4,0.4\n1,0.6,0.6\n0,0.2,0.2\n0,0.4,0.8\n")
    assert values(run("compare x.csv --value m_*")) == pytest.approx({"m_a": 0.4, "m_b": 0.5})
    line = "compare x.csv --score m_a --score m_b --threshold"
    assert values(run(f"{line} m_a=0.3"), "recall") == {"m_a": 1, "m_b": 0.5}
    assert "once for each label or model" in run(f"{line} m_a=0.3 --threshold 0.2")


def test_a_sample_log_needs_only_its_metric(run):
    for name, passed in PASSED.items():
        write_log(f"{name}.jsonl", passed)
    for flags in ("", "--pred acc", "--score acc"):
        assert '--value. It has "acc".' in run(f"report a.jsonl {flags}")
    assert "--value" in run("compare a.jsonl b.jsonl")
    report = run("report a.jsonl --value acc")
    assert (report["metrics"]["mean"]["value"], report["metrics"]["mean"]["method"]) == (
        0.5,
        "wilson",
    )
    expected = {"a.jsonl": 0.5, "b.jsonl": 0.75}
    assert values(run("compare a.jsonl b.jsonl --value acc")) == expected
    assert values(ff.compare(value="acc", data=["a.jsonl", "b.jsonl"]).to_dict()) == expected


def test_the_documents_of_two_tasks_are_not_taken_for_each_other(run):
    write_log("a.jsonl", PASSED["a"])
    write_log("b.jsonl", PASSED["b"], task="riddles")
    assert "lacks item" in run("compare a.jsonl b.jsonl --value acc")
    assert "clusters" not in run("report a.jsonl b.jsonl --value acc")["data"]


def test_filters_are_not_averaged_unasked(run):
    for name, passed in PASSED.items():
        write_log(f"{name}.jsonl", passed, ("strict", "loose"))
    assert "--value acc,strict" in run("report a.jsonl --value acc")
    report = run("report a.jsonl --value acc,strict")
    assert (report["metrics"]["mean"]["value"], report["data"]["rows"]) == (0.5, 8)
    assert sum(report["data"]["skipped"].values()) == 8
    slices = run("report a.jsonl --value acc --by filter")["tables"]["slices"]
    assert {x["slice"]: x["mean"] for x in slices} == {"strict": 0.5, "loose": 0}
    assert values(run("compare a.jsonl b.jsonl --value acc,strict"))["b.jsonl"] == 0.75
    assert values(run("compare a.jsonl --value acc --model filter")) == {"strict": 0.5, "loose": 0}
    write_log("old.jsonl", PASSED["a"], (None, None))
    assert "repeats its documents" in run("report old.jsonl --value acc")


@pytest.mark.parametrize("form", ["lines", "document", "parquet", "pandas", "polars", "arrow"])
def test_nested_keys(tmp_path, form):
    write_log(data := tmp_path / "a.jsonl", PASSED["a"])
    table = pl.read_ndjson(data)
    if form in ("document", "parquet"):
        (table.write_json if form == "document" else table.write_parquet)(data)
    data = {"pandas": table.to_pandas(), "polars": table, "arrow": table.to_arrow()}.get(form, data)
    slices = ff.evaluate(value="acc", by="doc.subject", data=data).table("slices")
    assert dict(slices.select("slice", "mean").rows()) == {"law": 0.75, "art": 0.25}
    assert ff.evaluate(value="doc.n.size", data=data)["mean"].value == 3.5
    with pytest.raises(ff.InputError, match=r'Did you mean "doc\.subject"'):
        ff.evaluate(value="acc", by="doc.subjet", data=data)
