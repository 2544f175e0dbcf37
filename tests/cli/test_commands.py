import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from pytest import approx

from fourfold import catalog
from fourfold.cli import main

FILES = {
    "preds.csv": "id,Label,Score,other,amount\n"
    "1,1,0.9,0.2,10\n2,0,0.6,0.7,20\n3,1,0.4,0.3,30\n4,0,0.1,0.8,40\n",
    "gold.csv": "id,label\n007,cat\n7,dog\n8,dog\n",
    "a.csv": "id,label\n8,dog\n7,cat\n007,cat\n",
    "b.csv": "id,label\n7,dog\n8,dog\n007,cat\n",
    "short.csv": "id,label\n7,dog\n007,cat\n",
    "line.csv": "x,y\n1,3\n2,5\n3,7\n4,9\n",
}


class Run(NamedTuple):
    status: int
    out: str
    err: str

    def value(self, name):
        return json.loads(self.out)["metrics"][name]["value"]

    def table(self, name):
        return json.loads(self.out)["tables"][name]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)

    def run(line, text=None):
        if text is not None:
            Path("x.csv").write_bytes(text.encode())
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return Run(stop.value.code, *capsys.readouterr())

    return run


def test_usual_names_need_no_flags(run):
    assert run("report preds.csv --format json").value("roc_auc") == 0.75
    text = run("report preds.csv").out
    assert 'Truth "Label"; score "Score"; positive class 1' in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 80 and "\x1b" not in text


def test_fractional_predictions_of_two_classes_are_scores(run):
    done = run("report x.csv --format json", "target,prediction\n0,0.2\n1,0.7\n")
    assert done.value("roc_auc") == 1 and "taken as scores" in done.err


@pytest.mark.parametrize(
    ("text", "flags", "accuracy"),
    [
        ("y,pred\nNone,None\nMild,Severe\nSevere,Severe\nNone,None\n", "", 0.75),
        ("\ufeffy;s\n1;0,9\n0;0,2\n", "--score s", 1),
        ("y,pred\n1,1.0\n0,0.0\n2,2.0\n", "", 1),
        ("y,pred\nTRUE,true\nFALSE,true\n", "", 0.5),
        ("y,pred\n1,1\n2,2\nother,2\n1,1\n", "", 0.75),
        ("y,score\n2,0.9\n1,0.2\n", "--pos-label 2", 1),
        ("y,score\n1,0.9\nNA,0.9\n0,0.2\n", "--missing drop", 1),
        ("y,p_b,p_a,p_c\na,.1,.8,.1\nb,.8,.1,.1\n", "", 1),
        ('y,probs\n0,"[0.8, 0.1, 0.1]"\n2,"[0.1, 0.1, 0.8]"\n', "", 1),
        ("label,prediction,score\n0,0,0.9\n1,1,0.8\n", "", 1),
        ("label,prediction,score\na,a,12\nb,b,80\nc,c,33\n", "", 1),
    ],
)
def test_files_as_people_type_them(run, text, flags, accuracy):
    assert run(f"report x.csv {flags} --format json", text).value("accuracy") == accuracy


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        (
            "report x.csv",
            "y,score\n1,0.5\n0,\n",
            "1 missing value (first on line 3). Fill them, or pass --missing drop.",
        ),
        ("report x.csv", "y,score\n1,0.5\n0,oops\n", 'line 3: "oops"'),
        ("report x.csv", "label,target,score\n1,1,0.5\n", '"label", "target". Choose with --true'),
        ("report x.csv", "y,score_a,score_b\n1,0.5,0.9\n0,0.1,0.1\n", "--score"),
        ("report x.csv", "y,score\na,0.5\nb,0.1\n", "--pos-label"),
        ("report x.csv", "", "empty"),
        ("report nothing.csv", None, "nothing.csv"),
        ("report preds.csv --score scor", None, 'Did you mean "Score"'),
        ("report preds.csv --confidence 95", None, "--confidence"),
        ("report preds.csv --table nothing", None, "no table"),
        ("report preds.csv --nothing", None, "--nothing"),
        ("report short.csv --truth-file gold.csv --id id", None, '"8"'),
        ("report a.csv --truth-file gold.csv", None, "--id"),
        ("compare a.csv b.csv --id id --true label --pred label", None, "disagree"),
        ("check preds.csv", None, "--at-least"),
        ("check preds.csv --at-least recall", None, "METRIC=LIMIT"),
        ("threshold preds.csv", None, "--maximize"),
        ("counts --tp -1 --fp 0 --fn 0 --tn 5", None, "--tp"),
        ("report preds.csv --by", None, "--by"),
        ("report preds.csv --format xml", None, "markdown"),
        ("explain nothing", None, "no metric"),
        ("distance 0,0 1,2,3", None, "3"),
    ],
)
def test_bad_input_is_one_line_and_status_two(run, line, text, message):
    done = run(line, text)
    assert done.status == 2 and not done.out
    assert done.err.startswith("error: ") and done.err.count("\n") == 1 and message in done.err


def test_values_may_start_with_a_minus(run):
    text = "y,score\n-1,-0.5\n1,-2\n"
    done = run("report x.csv --threshold -1e0 --pos-label -1 --format json", text)
    assert done.value("accuracy") == 1


def test_files_joined_by_id(run):
    for flags in ("", "--true label --pred label"):
        done = run(f"report a.csv --truth-file gold.csv --id id {flags} --format json")
        assert done.value("accuracy") == approx(2 / 3)
    row = run("compare a.csv b.csv --truth-file gold.csv --id id --format json").table(
        "comparisons"
    )[0]
    assert (row["model"], row["reference"], row["difference"]) == ("b.csv", "a.csv", approx(1 / 3))


def test_compare_threshold_counts_and_check(run):
    assert (
        run("compare preds.csv --score Score --score other --format json").table("comparisons")[0][
            "difference"
        ]
        == -0.75
    )
    tuned = run("threshold preds.csv --cost-fn amount --cost-fp 5 --format json")
    assert json.loads(tuned.out)["settings"]["threshold"] == 0.4
    assert run("counts --tp 40 --fp 10 --fn 20 --tn 930 --format json").value("precision") == 0.8
    assert run("check preds.csv --at-least recall=0.5 --on estimate").status == 0
    failed = run("check preds.csv --at-least recall=0.4 --format markdown")
    assert failed.status == 1 and "too small" in failed.out


def test_fit_split_and_distance(run):
    terms = run("fit line.csv --format json").table("coefficients")
    assert [term["coef"] for term in terms] == approx([1, 2])
    assert run("split line.csv --format json").table("split")[0]["threshold"] == 2.5
    assert run("split line.csv --max-leaves 4 --format json").value("rss") == 0
    assert run("distance -3,0 0,4").out == "5\n"
    assert run(f"distance {','.join(['0.0'] * 100)} {','.join(['0.5'] * 100)}").out == "5\n"
    nearest = run("distance 2,5 line.csv --k 1 --format json").table("distances")
    assert nearest == [{"row": 0, "other": 1, "distance": 0}]


def test_everything_can_be_explained(run):
    listing = run("explain").out
    for entry in catalog.all_metrics():
        if entry.source:
            done = run(f"explain {entry.name}")
            assert entry.name in listing and "Example: With" in done.out, done.err
    assert "40 / (40 + 10) = 0.800" in " ".join(run("explain PPV").out.split())
    assert run("explain type II error").out.startswith("fn:")
    assert "= 5" in run("explain euclidean distance").out
    assert "Type I" in run("explain confusion-matrix").out


def test_labels_stay_text(run):
    text = 'y,pred\n=1+1,=1+1\n"<b>|*x*","<b>|*x*"\n\x1b[31m,\x1b[31m\n'
    assert "\\x1b[31m" in run("report x.csv", text).out
    markdown = run("report x.csv --format markdown").out
    assert "&lt;b&gt;\\|\\*x\\*" in markdown and "\x1b" not in markdown
    rows = csv.DictReader(io.StringIO(run("report x.csv --format csv --table classes").out))
    assert "'=1+1" in [row["class"] for row in rows]


def test_a_long_table_has_the_same_numbers_in_csv_and_json(run):
    text = "y,score\n" + "".join(f"{int(n % 3 == 0)},{0.99**n}\n" for n in range(1500))
    expected = run("report x.csv --table thresholds --format json", text).table("thresholds")
    rows = csv.DictReader(io.StringIO(run("report x.csv --table thresholds --format csv").out))
    read = [{name: None if x in ("", "inf") else float(x) for name, x in r.items()} for r in rows]
    assert len(read) >= 1500 and read == expected


def launch(*words, code="", **more):
    script = f"import atexit, sys\n{code}\nfrom fourfold.cli import main\nmain()"
    return subprocess.run(
        [sys.executable, "-c", script, *words], stderr=subprocess.PIPE, text=True, **more
    )


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", "numba polars"),
        ("counts --tp 1 --fp 2 --fn 3 --tn 4", "numba polars"),
        ("explain roc_auc", "numba polars"),
        ("report -", "numba"),
    ],
)
def test_start_up_loads_little(line, unwanted):
    loaded = f"set({unwanted.split()}) & set(sys.modules)"
    code = f"atexit.register(lambda: print({loaded}, file=sys.stderr))"
    rows = "y,score\n" + "".join(f"{n % 2},{n / 1000}\n" for n in range(1000))
    done = launch(*line.split(), code=code, input=rows, stdout=subprocess.DEVNULL)
    assert (done.returncode, done.stderr) == (0, "set()\n")


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
@pytest.mark.parametrize("line", ["explain", "--help", "report -h"])
def test_a_full_disk_and_a_closed_pipe(line, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with Path("/dev/full").open("w") as full:
        done = launch(*line.split(), stdout=full)
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "space" in done.stderr
    reader, writer = os.pipe()
    os.close(reader)
    done = launch(*line.split(), stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/stdout")
def test_a_page_for_a_closed_output():
    closing = "import os; os.close(1); sys.stdout = None"
    done = launch("explore", "--no-open", "--html", "/dev/stdout", code=closing)
    assert done.returncode == 2 and "cannot write /dev/stdout" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it needs POSIX signals")
def test_an_interrupt():
    code = "import os, signal; signal.signal(signal.SIGALRM, signal.default_int_handler)\n"
    code += "os.dup2(os.pipe()[0], 0); signal.alarm(2)"
    done = launch("report", "-", code=code)
    assert (done.returncode, done.stderr) == (130, "error: interrupted.\n")
