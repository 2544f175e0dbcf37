"""Data sets of every kind, and the comparison of a report from batches with the one-pass report."""

import json
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from unittest.mock import patch

import numpy as np
import pytest

import fourfold as ff
from fourfold import planning
from fourfold.catalog.definition import all_metrics, is_built_in
from fourfold.cli import main
from fourfold.streaming import state
from fourfold.summaries import runs
from fourfold.summaries.images import ImageMeans
from fourfold.summaries.whole_rows import Fitted

COLUMNS = ("y_true", "y_pred", "y_score", "sample_weight", "frequency", "by", "cluster")


@contextmanager
def small_limits(cells=40, budget=None):
    """Make few rows count as many: they are summarised in many steps and walked in many ranges."""
    limits = {
        state: {"BLOCK": cells},
        planning.budget: {"BUDGET": budget or cells},
        runs: {"RANGE": 32, "_FIRST_TIDYING": 50, "_LONG": 8},
    }
    with ExitStack() as stack:
        for module, values in limits.items():
            stack.enter_context(patch.multiple(module, **values))
        yield


def catalogue(*reads, leave_out=()):
    """Name every built-in metric of these kinds that batches can give."""
    return [
        entry.name
        for entry in all_metrics()
        if is_built_in(entry) and entry.reads in reads and entry.summary not in (Fitted, ImageMeans)
        if entry.name not in leave_out
    ]


def scenarios(rng, rows):
    """Give the keywords of `evaluate` for each kind of task."""
    y = rng.integers(2, size=rows)
    p = 1 / (1 + np.exp(0.7 - 1.4 * y - rng.normal(size=rows)))
    c = rng.integers(4, size=rows)
    z = rng.normal(size=(rows, 4)) + 1.5 * np.eye(4)[c]
    proba = np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)
    names = np.array(["ant", "bee", "cat", "dog"])
    flags = rng.random((rows, 3)) < 0.4
    chances = np.clip(0.3 * flags + 0.7 * rng.random((rows, 3)), 0.01, 0.99)
    amounts = rng.normal(1000, 3, (rows, 2))
    guesses = amounts + rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 2))
    whole = rng.integers(1, 40, rows)
    wild = p.copy()
    wild[rows // 2] = 1.7
    settings = {"beta": 2, "fpr_range": (0.1, 0.6), "cost_fp": 2, "cost_fn": 5}
    binary = catalogue("predictions", "scores", "probabilities", "confidence")
    binary = [name for name in binary if not name.endswith("_at_top")]
    averages = ["f1_macro", "recall_weighted", "precision_micro", "accuracy"]
    ranked = ["roc_auc", "roc_auc_micro", "average_precision_weighted"]
    return {
        "scores": {"y_true": y, "y_score": p},
        "catalogue": {"y_true": y, "y_score": p, "metrics": binary, **settings},
        "ties": {"y_true": y, "y_score": np.clip(p.round(1), 0.1, 0.9).astype(np.float32)},
        "prevalence": {"y_true": y, "y_score": p, "prevalence": 0.1},
        "at the top": {
            "y_true": y,
            "y_score": p,
            "metrics": ["precision_at_top", "recall_at_top", "ks"],
            "top": 0.3,
            "interval": None,
        },
        "cost columns": {"y_true": y, "y_score": p, "cost_fn": 9 * rng.random(rows), "cost_fp": 2},
        "logits": {"y_true": y, "y_score": np.log(p / (1 - p)), "logits": True, "threshold": 0.3},
        "one wild score": {"y_true": y, "y_score": wild},
        "only losses": {"y_true": y, "y_score": p, "metrics": ["log_loss", "brier"]},
        "named class": {"y_true": names[y], "y_score": p, "pos_label": "ant"},
        "two columns": {"y_true": y, "y_score": np.c_[1 - p, p]},
        "labels and scores": {"y_true": y, "y_pred": p > 0.4, "y_score": p},
        "labels": {"y_true": y, "y_pred": p > 0.5},
        "classes": {"y_true": names[c], "y_pred": names[z.argmax(1)]},
        "grades": {"y_true": c**2, "y_pred": z.argmax(1) ** 2, "metrics": ["qwk", "linear_kappa"]},
        "cost matrix": {"y_true": c, "y_pred": z.argmax(1), "cost_matrix": np.tri(4).T - np.eye(4)},
        "confidence": {"y_true": c, "y_pred": z.argmax(1), "y_score": proba.max(1)},
        "class scores": {"y_true": c + 1, "y_score": proba},
        "class losses": {"y_true": c, "y_score": proba, "metrics": ["d2_log_loss", "top_k", "mcc"]},
        "class ranks": {
            "y_true": names[c],
            "y_score": z,
            "logits": True,
            "metrics": [*ranked, "roc_auc_ovo"],
            "interval": None,
        },
        "multilabel": {"y_true": flags * 1, "y_pred": chances > 0.5},
        "label scores": {"y_true": flags, "y_score": chances},
        "label losses": {"y_true": flags, "y_score": chances, "metrics": ["brier", *averages]},
        "quantities": {"y_true": amounts[:, 0], "y_pred": guesses[:, 0]},
        "all errors": {
            "y_true": amounts[:, 0],
            "y_pred": guesses[:, 0],
            "metrics": catalogue("quantities"),
        },
        "outputs": {"y_true": amounts, "y_pred": guesses},
        "whole at first": {"y_true": whole, "y_pred": whole + 0.5 * (np.arange(rows) % 9 == 8)},
    }


def qualifiers(rng, rows):
    """Give each way in which rows can be weighted or sliced."""
    weight, region = rng.random(rows) * (rng.random(rows) < 0.9), rng.integers(3, size=rows)
    frequency, customer = rng.integers(4, size=rows), rng.integers(rows // 4, size=rows)
    return {
        "plain": {},
        "weights": {"sample_weight": weight},
        "huge weights": {"sample_weight": weight * 2.0**200},
        "frequency": {"frequency": frequency},
        "slices": {"by": np.array(["north", "south", "east"])[region]},
        "all": {"sample_weight": weight, "frequency": frequency, "by": region / 2},
        "clusters": {"cluster": customer * 1000},
        "all in clusters": {"sample_weight": weight, "by": region, "cluster": customer.astype(str)},
    }


def fed(*batches, **settings):
    accumulator = ff.Accumulator(**settings)
    for batch in batches:
        accumulator.update(**batch) if isinstance(batch, dict) else accumulator.update(*batch)
    return accumulator


def scored(rows, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=rows)
    return truth, 1 / (1 + np.exp(0.5 - truth - rng.normal(size=rows)))


def split(keywords):
    """Give the settings and the columns."""
    columns = {
        name: value
        for name, value in keywords.items()
        if name in COLUMNS or (name in ("cost_fp", "cost_fn") and np.ndim(value))
    }
    return {name: value for name, value in keywords.items() if name not in columns}, columns


def accumulated(keywords, parts):
    """Feed these sets of row numbers to one accumulator."""
    settings, columns = split(keywords)
    accumulator = ff.Accumulator(**settings)
    for part in parts:
        accumulator.update(**{name: values[part] for name, values in columns.items()})
    return accumulator


def assert_close(found, expected, where="report"):
    if isinstance(expected, dict):
        assert list(found) == list(expected), where
        for key in expected:
            assert_close(found[key], expected[key], f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for at, pair in enumerate(zip(found, expected, strict=True)):
            assert_close(*pair, f"{where}[{at}]")
    elif isinstance(expected, float) and found is not None:
        tolerance = 1e-12 if where.endswith(".value") else 1e-8
        assert found == pytest.approx(expected, rel=tolerance, abs=tolerance), where
    else:
        assert found == expected, where


def assert_same_report(found, expected):
    """Compare two reports' JSON whole. Only a permutation test's draws may fall differently."""
    found, expected = (
        deepcopy(x) if isinstance(x, dict) else x.to_dict() for x in (found, expected)
    )
    slices = [report["tables"].get("slices", []) for report in (found, expected)]
    for rows in slices:
        # Slices that tie may stand in either order, by a rounding error.
        rows.sort(key=lambda row: row["slice"])
    if found["settings"].get("slice_test") == "permutation":
        for ours, theirs in zip(*slices, strict=True):
            _allow_for_draws(ours, theirs, found, expected)
    for report in (found, expected):
        for row in report["tables"].get("gaps", []):
            del row["lowest_slice"], row["highest_slice"]
    assert_close(found, expected)


def _allow_for_draws(ours, theirs, *reports):
    for name in ("p_value", "p_adjusted"):
        if ours[name] is not None and theirs[name] is not None:
            # Five standard errors of the difference between two doubled shares of 100 draws.
            assert abs(ours[name] - theirs[name]) < 0.02 + max(ours[name], theirs[name]) ** 0.5
            ours[name] = theirs[name]
    if ours["flagged"] != theirs["flagged"] and 0.025 < theirs["p_adjusted"] < 0.1:
        ours["flagged"] = theirs["flagged"]
        for report in reports:
            report["warnings"] = [x for x in report["warnings"] if x["code"] != "worse_slices"]


def run(capsys, *arguments):
    """Run the command; give its exit status, its JSON and its standard error."""
    with pytest.raises(SystemExit) as stop:
        main([*map(str, arguments), "--format", "json"])
    out, error = capsys.readouterr()
    return stop.value.code, json.loads(out) if out else None, error
