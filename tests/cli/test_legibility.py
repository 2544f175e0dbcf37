"""What reaches a terminal fits it, and what is lost on the way is reported."""

import csv
import io
import os
import subprocess
import sys
import unicodedata

import numpy as np
import pytest

import fourfold as ff
from fourfold.cli import main
from fourfold.errors import quoted
from fourfold.render.tables import as_csv


def widest(text):
    return max(
        sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line)
        for line in text.splitlines()
    )


def test_a_default_comparison_cuts_none_of_its_own_words():
    random = np.random.default_rng(0)
    truth = random.random(3000) < 0.05
    scores = {name: (truth * 0.3 + random.random(3000) * 0.501) for name in "ab"}
    text = str(ff.compare(truth, y_score=scores))
    assert "…" not in text and "average_precision" in text and "p adj." in text
    assert widest(text) <= 80


def test_large_quantities_fit():
    truth = np.arange(100) * 1e5 + 0.5
    text = str(ff.evaluate(truth, truth * 1.1))
    assert "…" not in text and widest(text) <= 80


def test_long_wide_labels_are_numbered_in_the_matrix_and_wrapped_by_width():
    labels = [f"長いラベルの名前 {at} 長いラベルの名前" for at in range(6)]
    text = str(ff.evaluate(labels, labels[:1] * 6))
    assert "(6) 長いラベル" in text and "the average skips" in " ".join(text.split())
    assert widest(text) <= 80


def test_ordinary_writing_is_not_escaped():
    labels = ["می\u200cخواهم", "très\xa0bien"]
    assert list(csv.reader(io.StringIO(as_csv({"class": labels}))))[1:] == [[x] for x in labels]
    assert quoted("猫\x1b\x9b") == '"猫\\u001b\\u009b"'


def test_markdown_makes_no_link_of_a_label():
    labels = ["http://a.example", "www.b.example"]
    text = ff.evaluate(labels, labels).to_markdown()
    assert r"http\://a" in text and r"www\.b" in text


def test_accuracy_below_the_baseline_is_not_credited_to_imbalance():
    (note,) = ff.from_counts(tp=1, fp=5000, fn=0, tn=4999).warnings
    assert "says little" in note.message and "0.9999" in note.message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_true": ["Yes"] * 2, "y_pred": ["Yes"] * 2, "pos_label": "yes"}, "not a class"),
        ({"y_true": [0, 1], "y_pred": [0, np.inf]}, "y_pred holds infinity"),
        ({"y_true": [10, 20], "y_pred": [12, 19]}, 'task="regression"'),
        ({"y_true": [0, 1], "y_score": [0.1, 0.9], "threshold": np.ones(2)}, "one number"),
        ({"y_true": [0, 1], "y_score": [0.1, 0.9], "threshold": 10**400}, "one number"),
    ],
)
def test_slips_are_named(arguments, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate(**arguments)


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("report x.csv", "y,p\n>50K,0.9\n<=50K,0.1\n", "'<=50K' or --pos-label '>50K'"),
        ("distance x.csv 0,0", "a,b\n1.5,2\nabout 2,3\n2.5,1\n", 'line 3: "about 2"'),
        ("distance x.csv 0,0", "a,b\n1,2\n,3\n", "of x.csv has 1 missing value (first on line 3)"),
        ("fit x.csv", "x,y\n1,2\ninf,3\n", "line 3: inf"),
    ],
)
def test_errors_speak_of_the_file(line, text, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    assert message in capsys.readouterr().err


def test_unbuffered_output_that_is_cut_short_is_an_error(tmp_path):
    pytest.importorskip("resource")
    code = (
        "import resource; from fourfold.cli import main;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); main(['example'])"
    )
    with (tmp_path / "out").open("w") as out:
        done = subprocess.run([sys.executable, "-uBc", code], stdout=out, stderr=subprocess.PIPE)
    assert done.returncode == 2 and b"cannot be written" in done.stderr


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
def test_a_lost_warning_does_not_fail_the_command(monkeypatch, capsys):
    line = "counts --tp 1 --fp 1 --fn 1 --tn 99 --format csv"
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:  # noqa: PTH123
        patch.setattr(sys, "stderr", full)
        with pytest.raises(SystemExit, match="0"):
            main(line.split())
    assert capsys.readouterr().out.startswith("metric,value")
