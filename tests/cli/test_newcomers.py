"""The slips that a newcomer makes: each gets the right result, or a message with the remedy."""

import json
import shlex
from pathlib import Path

import polars as pl
import pytest

import fourfold as ff
from fourfold.cli import main

PREDS = "label,old one,new/1,.9,.8/0,.2,.4/1,.6,.7/0,.3,.1"
LONG = "model,question_id,ok/a,1,1/a,2,1/a,3,0/b,3,0/b,1,0/b,2,1"
HOMES = "area,price/40,1/55,2/70,3/,9/unknown,4/90,5/95,6/120,7"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Give a command's report, or its message if it refuses."""
    monkeypatch.chdir(tmp_path)

    def run(line, **files):
        for name, text in files.items():
            Path(f"{name}.csv").write_text(text.replace("/", "\n") + "\n")
        with pytest.raises(SystemExit) as stop:
            main([*shlex.split(line), "--format", "json"])
        out, err = capsys.readouterr()
        assert stop.value.code in (0, 2), err
        return " ".join(err.split()) if stop.value.code else json.loads(out)

    return run


@pytest.mark.parametrize("flags", ["", "--id question_id", "--save-state a.state"])
def test_a_long_table_is_not_pooled(run, flags):
    message = run(f"report a.csv --value ok {flags}", a=LONG)
    assert "Use compare, with --model model and --id question_id" in message


def test_a_long_table_is_pooled_on_request(run):
    assert run("report a.csv --value ok --by model", a=LONG)["metrics"]["mean"]["value"] == 0.5
    assert run("compare a.csv --value ok --model model --id question_id")["data"]["rows"] == 3


@pytest.mark.parametrize("rows", [4, 20_000])
def test_a_long_table_is_not_pooled_in_python(rows):
    one = pl.select(id=pl.int_range(rows)).with_columns(y=pl.col("id") % 2, p=pl.lit(0.3))
    table = pl.concat(one.with_columns(Learner=pl.lit(name)) for name in "ab")
    for job in (
        lambda: ff.evaluate(data=table),
        lambda: ff.tune_threshold(data=table, maximize="f1"),
        lambda: ff.Accumulator().update("y", y_score="p", data=table),
    ):
        with pytest.raises(ff.InputError, match='model="Learner" and id="id"'):
            job()


def test_a_long_table_is_not_pooled_across_partitions():
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    table = pd.DataFrame({"model": list("aabbcc"), "id": [1, 2] * 3, "ok": [1, 0, 1, 1, 0, 0]})
    with pytest.raises(ff.InputError, match="Use compare"):
        ff.evaluate(value="ok", data=dd.from_pandas(table, npartitions=3))


@pytest.mark.parametrize(
    "table",
    [
        "model,id,y,pred/golf,1,1,1/golf,2,0,0/polo,3,1,0/polo,4,0,0",
        "model,shop_id,y,pred/golf,1,1,1/golf,2,0,0/polo,1,0,1/polo,2,1,1",
        "model,id,y,pred/v1,1,1,1/v1,1,1,1/v1,2,1,0/v1,2,0,0",
        "model,y,pred/a,1,1/a,0,0/b,1,0/b,0,0",
    ],
    ids=["other items", "other truths", "one model", "no id"],
)
def test_the_name_model_proves_nothing(run, table):
    assert run("report a.csv", a=table)["metrics"]["accuracy"]["value"] == 0.75


@pytest.mark.parametrize(
    "command", ["report", "report --save-state a.state", "threshold --cost-fp 2"]
)
def test_two_models_are_not_two_classes(run, command):
    assert "use compare" in run(f"{command} a.csv --score 'old one' --score new", a=PREDS)


def test_labels_say_that_two_scores_are_the_classes(run):
    report = run("report a.csv --score 'old one' --score new --labels 0 --labels 1", a=PREDS)
    assert report["data"]["rows"] == 4


def test_a_warning_names_the_model_that_is_out_of_range():
    table = {"y": [1, 0, 1], "a": [0.9, 0.2, 0.6], "b": [90.0, 20.0, 60.0]}
    warnings = ff.compare("y", y_score=["a", "b"], data=table).to_dict()["warnings"]
    (message,) = (x["message"] for x in warnings if x["code"] == "not_probabilities")
    assert message.startswith('column "b"') and "percentages" in message


@pytest.mark.parametrize("flags", ["", "--baseline naive"])
def test_a_word_among_forecasts_does_not_make_classes(run, flags):
    table = "actual,forecast,naive/10,10.5,12/12,about 11,10/15,14.5,12/11,11.5,15"
    assert 'line 3: "about 11"' in run(f"report a.csv {flags}", a=table)


@pytest.mark.parametrize("flags", ["", "--save-state a.state"])
def test_a_word_among_scores_does_not_drop_them(run, flags):
    table = "label,pred,score/1,1,0.9/0,0,0.1/1,1,high/0,0,0.2"
    assert 'line 4: "high"' in run(f"report a.csv {flags}", a=table)


@pytest.mark.parametrize("command", ["fit", "split"])
@pytest.mark.parametrize("table", [HOMES, HOMES.replace("0,", "0.5,")])
def test_a_word_among_features(run, command, table):
    message = run(f"{command} a.csv --true price --missing drop", a=table)
    assert 'column "area" has 1 text value (first on line 6: "unknown")' in message
    assert (
        "rss" in run(f"{command} a.csv --true price --missing drop --categorical area")["metrics"]
    )


def test_codes_and_short_scales_are_categories():
    y = [1, 2, 3, 4, 5, 6] * 2
    assert ff.least_squares({"doors": ["2", "3", "4", "more"] * 3}, y).rank == 4
    assert ff.least_squares({"zip": list("123456") * 2}, y).rank == 6
    with pytest.raises(ff.InputError, match='row 5: "x"'):
        ff.least_squares({"area": list("12345x") * 2}, y)


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("report a.csv --y-true label", "Did you mean --true?"),
        ("report a.csv --target label", "Did you mean --true?"),
        ("report a.csv --prob new", "Did you mean --score?"),
        ("report a.csv --sample-weight new", "Did you mean --weight?"),
        ("report a.csv --json", "Did you mean --format json?"),
        ("report a.csv --prevalence 5%", "0.05 for 5%"),
        ("report a.csv --score old one", "name with spaces in quotes"),
        ("report a.csv --metrics auc f1", "repeat it for several"),
        ("compare a.csv --score 'old one,new'", "repeat the flag"),
        ("evaluate a.csv", "The commands are report, "),
        ("fit b.csv", '"area", "price" with --true.'),
        ("fit b.csv --true price --categorical are", 'Did you mean "area"?'),
        ("fit b.csv --true price", 'column "Home ID" is an id'),
        ("distance a.csv c.csv --feature new", "a.csv has 4 rows but c.csv has 2"),
        ("distance a.csv c.csv --feature new", "--all-pairs measures all pairs"),
        ("distance a.csv c.csv --feature new --k 3", "c.csv has 2 rows"),
        ("distance a.csv 1,2", 'the point "1,2" has 2 columns'),
        ("distance b.csv b.csv --k 1", 'column "Home ID" of b.csv'),
    ],
)
def test_a_slip_gets_its_remedy(run, line, remedy):
    assert remedy in run(line, a=PREDS, b="Home ID,area,price/a,4,1/b,5,3/c,7,4", c="new/1/2")


def test_a_state_is_not_a_table(run):
    run("report a.csv --score new --save-state a.state", a=PREDS)
    assert "fourfold merge" in run("report a.state")


def test_a_table_in_place_of_the_truth():
    with pytest.raises(ff.InputError, match="goes in data"):
        ff.evaluate({"y": [1, 0], "p": [0.9, 0.1]})
