"""Every keyword either changes the report or is refused."""

import inspect
import json

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance

import fourfold as ff
from fourfold.cli import main

RNG, ROWS = np.random.default_rng(0), 120
Y, CLASS = RNG.integers(2, size=ROWS), RNG.integers(3, size=ROWS)
FLAGS, AMOUNT = RNG.integers(2, size=(ROWS, 3)), RNG.uniform(5, 15, ROWS)
P, GUESS = expit(RNG.normal(2 * Y - 1)), AMOUNT + RNG.normal(size=ROWS)
TASKS = {
    "scores": (Y, "y_score", P, "recall"),
    "labels": (Y, "y_pred", (P > 0.5) * 1, "recall"),
    "multiclass": (CLASS, "y_score", softmax(RNG.normal(np.eye(3)[CLASS]), axis=1), "log_loss"),
    "multilabel": (FLAGS, "y_score", expit(RNG.normal(2 * FLAGS - 1)), "f1_macro"),
    "regression": (AMOUNT, "y_pred", GUESS, "mae"),
}
VALUES = {
    "task": "multiclass",
    "pos_label": 0,
    "labels": [2, 1, 0],
    "threshold": 0.3,
    "logits": True,
    "ignore_label": 1,
    "class_axis": 2,
    "metrics": ["mcc"],
    "sample_weight": RNG.uniform(1, 2, ROWS),
    "frequency": RNG.integers(1, 4, ROWS),
    "cluster": np.arange(ROWS) // 3,
    "id": np.arange(ROWS) // 3,
    "model": np.arange(ROWS) % 2,
    "value": P,
    "better": "lower",
    "baseline": P[::-1],
    "reference": "b",
    "margin": 0.1,
    "by": np.arange(ROWS) % 2,
    "time": np.arange(ROWS) // 10,
    "every": "1d",
    "find_errors": {"x": np.arange(ROWS)},
    "prevalence": 0.1,
    "cost_fp": 3,
    "cost_fn": 3,
    "cost_matrix": [[0, 1, 2], [3, 0, 1], [1, 5, 0]],
    "beta": 2,
    "k": 1,
    "top": 10,
    "fpr_range": (0, 0.2),
    "tpr_range": (0.8, 1),
    "standardize": True,
    "bins": 4,
    "quantile": 0.9,
    "power": 1.5,
    "resolution": 0.1,
    "interval": "bootstrap",
    "n_resamples": 30,
    "confidence": 0.8,
    "minimize": "fpr",
    "at_least": {"recall": 0.95},
    "at_most": {"fpr": 0.05},
    "max_flagged": 10,
    "folds": 3,
}
# The data itself, and what to do if a value is missing or a random draw is needed.
NOT_SETTINGS = {"y_true", "y_pred", "y_score", "data", "tp", "fp", "fn", "tn", "maximize"}
NOT_SETTINGS |= {"missing", "random_state"}
# It says how rules are tested, and these calls have none.
NOT_SETTINGS |= {"on"}


def run(job, task, /, **keywords):
    truth, role, model, _ = TASKS[task]
    if job is ff.from_counts:
        return job(tp=40, fp=10, fn=20, tn=50, **keywords)
    if job is ff.Accumulator:
        accumulator = job(**keywords)
        accumulator.update(truth, **{role: model})
        return accumulator.report()
    if job is ff.compare:
        model = {"a": model, "b": model[::-1]}
    aim = {"maximize": "f1"} if job is ff.tune_threshold else {}
    return job(truth, **{role: model}, **aim, **keywords)


def outcome(report):
    """Leave out the echo of the settings, which would show one that had no effect."""
    found = report.to_dict()
    return found["metrics"], found["tables"], found["data"]


@pytest.mark.parametrize("base", ["usual", "named", "no interval"])
@pytest.mark.parametrize(
    ("job", "task"),
    [(job, task) for job in (ff.evaluate, ff.compare, ff.Accumulator) for task in TASKS]
    + [(ff.tune_threshold, "scores"), (ff.from_counts, "labels")],
)
def test_every_keyword_changes_the_report_or_is_refused(job, task, base):
    fixed = {"named": {"metrics": [TASKS[task][3]]}, "no interval": {"interval": None}}.get(
        base, {}
    )
    fixed |= {"task": task} if base == "named" and task == "regression" else {}
    plain, ignored = outcome(run(job, task, **fixed)), []
    names = set(inspect.signature(job).parameters) - NOT_SETTINGS
    # The task may be the one that the data shows, and named metrics may or may not be resampled.
    names -= {"task"} if task == "multiclass" else set()
    names -= {"n_resamples"} if base == "named" else set()
    for name in sorted(names):
        few = {"n_resamples": 20} if name == "interval" else {}
        try:
            if outcome(run(job, task, **fixed | few | {name: VALUES[name]})) == plain:
                ignored.append(name)
        except ff.InputError:
            pass
    assert ignored == []


@pytest.mark.parametrize("truth", [AMOUNT, AMOUNT.round().astype(int)])
def test_quantile_and_power_add_their_losses(truth):
    guess = GUESS.round().astype(truth.dtype)
    report = ff.evaluate(truth, guess, quantile=0.9, power=1.5)
    assert report["pinball_loss"].value == pytest.approx(mean_pinball_loss(truth, guess, alpha=0.9))
    expected = mean_tweedie_deviance(truth, guess, power=1.5)
    assert report["tweedie_deviance"].value == pytest.approx(expected)


def test_the_goal_of_tuning_may_be_what_reads_a_setting():
    report = ff.tune_threshold(Y, P, maximize="fbeta", beta=2, metrics=["recall"])
    assert list(report) == ["fbeta", "recall"]


def test_the_command_adds_the_metric_or_names_the_flag(tmp_path, capsys):
    (path := tmp_path / "q.csv").write_text("actual,predicted\n1.5,2.5\n4.5,2.5\n")
    line = ["report", str(path), "--quantile", "0.9", "--format", "json"]
    with pytest.raises(SystemExit, match="0"):
        main(line)
    loss = json.loads(capsys.readouterr().out)["metrics"]["pinball_loss"]["value"]
    assert loss == pytest.approx((0.1 * 1 + 0.9 * 2) / 2)
    with pytest.raises(SystemExit, match="2"):
        main([*line, "--metrics", "mae"])
    assert "--quantile would have no effect" in capsys.readouterr().err
