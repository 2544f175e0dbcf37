"""What a user's type checker sees, and how reports and estimates behave as Python values."""

import ast
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fourfold as ff
from fourfold.cli.help import SECTIONS

SCRIPT = """\
import numpy as np
import fourfold as ff
from fourfold import metrics
from fourfold.metrics import f1_score, mean_squared_error, r2_score

y = [0, 1]
report: ff.Report = ff.evaluate(y, y, task="binary", interval=None, missing="drop")
check: ff.Check = report.check(at_least={"f2": 0.5}, on="estimate")
verdict: ff.Verdict = check.rules[0]
notes: list[ff.Note] = report.warnings
fit: ff.Fit = ff.least_squares(y, y)
tree: ff.Tree = ff.regression_tree(y, y)
one: float = f1_score(y, y, average="macro") + r2_score(y, y, multioutput=np.ones(1))
f1_score(y, y, average=None).shape
mean_squared_error(y, y, multioutput="raw_values").shape
ff.evaluat(y, y)  # wrong
ff.evaluate(y, y, task="binray")  # wrong
ff.compare(y, {"a": y}, missing="skip")  # wrong
ff.from_counts(tp=1, fp=1, fn=1, tn=1, interval="boot")  # wrong
ff.Accumulator(task="binray")  # wrong
ff.tune_threshold(y, y_score=y, interval="boot")  # wrong
report.check(on="value")  # wrong
f1_score(y, y).shape  # wrong
f1_score(y, y, average="marco")  # wrong
f1_score(y, y, averag="macro")  # wrong
r2_score(y, y, multioutput="raw")  # wrong
metrics.roc_auc_score(y, y, multi_class="ova")  # wrong
"""


def test_mypy_finds_the_mistakes_in_a_script_and_no_others(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "script.py").write_text(SCRIPT)
    source = Path(ff.__file__).parents[1]
    paths = {"MYPYPATH": str(source)} if source.name == "src" else {}
    command = ["mypy", "--follow-imports=silent", "--ignore-missing-imports", "script.py"]
    done = subprocess.run(
        [sys.executable, "-m", *command],
        cwd=tmp_path,
        env=os.environ | paths,
        capture_output=True,
        text=True,
    )
    found = {int(line) for line in re.findall(r"script.py:(\d+): error", done.stdout)}
    wrong = {at for at, line in enumerate(SCRIPT.splitlines(), 1) if line.endswith("# wrong")}
    assert found == wrong, done.stdout + done.stderr


def test_type_checkers_and_python_see_the_same_names():
    nodes = ast.walk(ast.parse(Path(ff.__file__).read_text("utf-8")))
    declared = {
        alias.name: node.module
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.startswith("fourfold.")
        for alias in node.names
    }
    assert set(declared) == set(ff.__all__)
    for name, module in declared.items():
        assert getattr(ff, name) is getattr(sys.modules[module], name)


@pytest.mark.parametrize(
    ("name", "held"),
    [("kappa", True), ("PPV", True), ("f2", True), ("roc_auc", False), ("kapa", False), (3, False)],
)
def test_in_agrees_with_indexing(name, held):
    report = ff.from_counts(tp=40, fp=10, fn=20, tn=930)
    assert (name in report) is held
    if held:
        assert 0 < report[name] < 1
    else:
        with pytest.raises(KeyError):
            report[name]


def test_an_estimate_compares_and_rounds_as_its_value_does():
    report = ff.from_counts(tp=40, fp=10, fn=20, tn=930)
    precision, recall = report["precision"], report["recall"]
    assert precision == 0.8 == ff.Estimate(0.8, 0.1, 0.9)
    assert recall == pytest.approx(2 / 3)
    assert recall != pytest.approx(0.7)
    assert [x.value for x in sorted([precision, recall])] == [2 / 3, 0.8]
    assert max(recall, precision, 0.7) is precision
    assert (round(recall, 2), round(recall), f"{recall:.1%}") == (0.67, 1, "66.7%")
    assert hash(precision) == hash(0.8)
    undefined = ff.Estimate(float("nan"))
    assert not any((undefined == 0, undefined >= 0, undefined < 0))


def test_each_keyword_has_one_entry_under_the_same_heading_as_its_flag():
    _, *parts = re.split(r"^(.+)\n-{3,}\n", inspect.getdoc(ff.evaluate), flags=re.M)
    entries = [
        (name, "What to measure" if title == "Parameters" else title)
        for title, text in zip(parts[:-4:2], parts[1:-4:2], strict=True)
        for name in re.findall(r"^\w+$", text, re.M)
    ]
    assert sorted(name for name, _ in entries) == sorted(inspect.signature(ff.evaluate).parameters)
    assert [name for name, title in entries if name not in SECTIONS[title].split()] == ["data"]
