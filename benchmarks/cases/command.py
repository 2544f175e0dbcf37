"""``fourfold report`` as a whole process, beside a pandas and scikit-learn script."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import polars as pl

from benchmarks.data import scored
from benchmarks.registry import case

SCRIPT = """
import sys
import pandas as pd
from sklearn import metrics
table = pd.read_csv(sys.argv[1])
y, s = table["label"], table["score"]
print(metrics.classification_report(y, s >= 0.5), metrics.confusion_matrix(y, s >= 0.5))
print(metrics.roc_auc_score(y, s), metrics.average_precision_score(y, s), metrics.log_loss(y, s))
"""
FOLDER = TemporaryDirectory()


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    # Installing compiles the peers' modules. A checkout needs its warm-up run to do the same.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)


def predictions(rows):
    path = Path(FOLDER.name) / f"{rows}.csv"
    pl.DataFrame(scored(rows), ["label", "score"], orient="col").write_csv(path)
    return path


def report(rows):
    path = predictions(rows)
    return {
        "fourfold": lambda: python("-m", "fourfold", "report", path),
        "script": lambda: python("-c", SCRIPT, path),
    }


def first_report(rows):
    path = predictions(rows)
    return {
        "fourfold": lambda: python(
            "-m", "fourfold", "report", path, NUMBA_CACHE_DIR=mkdtemp(dir=FOLDER.name)
        ),
        "importing pandas and scikit-learn": lambda: python("-c", "import pandas, sklearn.metrics"),
    }


case("`fourfold report`, 5M-row CSV", must=5, goal=10)(lambda: report(5_000_000))
case("`fourfold report`, 1M rows")(lambda: report(1_000_000))
case("`fourfold report`, 100k rows")(lambda: report(100_000))
case("`fourfold report`, 10k rows")(lambda: report(10_000))
case("`fourfold report`, 1k rows", must=1.5, goal=4)(lambda: report(1000))
case("First report, nothing compiled, 1k rows", must=0.333)(lambda: first_report(1000))
case("First report, nothing compiled, 1M rows", must=0.333)(lambda: first_report(1_000_000))
