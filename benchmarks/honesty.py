"""Seeded simulations of how often intervals cover, tests cry wolf and tuned costs come true.

Run ``python -m benchmarks.honesty [RUNS]``. True values come from scikit-learn on a large sample.
"""

import sys
from functools import cache

import numpy as np
from scipy.special import expit, ndtr, softmax
from sklearn import metrics as sk

import fourfold as ff

METRICS = {
    "binary": {
        "precision": lambda y, s: sk.precision_score(y, s >= 0.5),
        "recall": lambda y, s: sk.recall_score(y, s >= 0.5),
        "f1": lambda y, s: sk.f1_score(y, s >= 0.5),
        "mcc": lambda y, s: sk.matthews_corrcoef(y, s >= 0.5),
        "roc_auc": sk.roc_auc_score,
        "average_precision": sk.average_precision_score,
        "log_loss": sk.log_loss,
    },
    "multiclass": {"f1_macro": lambda y, s: sk.f1_score(y, s.argmax(1), average="macro")},
    "regression": {"rmse": sk.root_mean_squared_error, "r2": sk.r2_score},
}
# Rows in a test set, the share of positives, and rows in a cluster.
DESIGNS = {
    "500 independent rows": (500, 0.3, 1),
    "negatives kept 1 in 10": (4000, 0.05, 1),
    "100 clusters of 10": (1000, 0.3, 10),
    "20 positives in 200": (200, 0.1, 1),
}


def draw(task, rng, rows, positive, clustered, models=1):
    """Give the truth and equally good models. Rows of a cluster share half of every variance."""

    def noise(*more):
        shared = rng.normal(size=(rows // clustered, *more)).repeat(clustered, axis=0)
        return (shared + rng.normal(size=(rows, *more))) / np.sqrt(2)

    latent = noise()
    rank = ndtr(latent)
    if task == "regression":
        return latent, rank < positive, [0.8 * latent + 0.5 * noise() for _ in range(models)]
    if task == "binary":
        truth = rank < positive
        return truth, truth, [expit(2 * (noise() + 2 * truth) - 2.6) for _ in range(models)]
    truth = np.searchsorted([positive, 2 * positive], rank)
    scores = [softmax(noise(3) + 2 * np.eye(3)[truth], axis=1) for _ in range(models)]
    return truth, truth < 2, scores


def sample(task, design, rng, runs=1, models=1):
    """Give many test sets end to end: the truth, the models, their keywords and each row's set."""
    rows, positive, clustered = DESIGNS[design]
    truth, rare, outputs = draw(task, rng, rows * runs, positive, clustered, models)
    kept, keywords = np.arange(rows * runs), {}
    if design.startswith("negatives"):
        kept = np.flatnonzero(rare | (rng.random(rows * runs) < 0.1))
        keywords["sample_weight"] = np.where(rare[kept], 1.0, 10.0)
    if clustered > 1:
        keywords["cluster"] = kept // clustered
    return truth[kept], [output[kept] for output in outputs], keywords, kept // rows


@cache
def true_values(task, positive, rows):
    truth, _, (output,) = draw(task, np.random.default_rng(1), rows, positive, 1)
    return {name: metric(truth, output) for name, metric in METRICS[task].items()}


def role(task):
    return "y_pred" if task == "regression" else "y_score"


def coverage(design, runs):
    """Give the share of 95% intervals that hold the true value. Each test set is one slice."""
    covered = {}
    for task, metrics in METRICS.items():
        truth, (output,), keywords, run = sample(task, design, np.random.default_rng(2), runs)
        keywords |= {role(task): output, "by": run, "metrics": list(metrics)}
        table = ff.evaluate(truth, **keywords).table("slices")
        for name, value in true_values(task, DESIGNS[design][1], 500 * runs).items():
            low, high = table[f"{name}_low"].to_numpy(), table[f"{name}_high"].to_numpy()
            covered[name] = np.mean((low <= value) & (value <= high))
    return covered


def false_differences(design, runs):
    """Give the share of comparisons that call two equally good models different."""
    rng, called = np.random.default_rng(3), {}
    for task, names in (("binary", ["roc_auc", "accuracy", "f1"]), ("regression", ["rmse"])):
        verdicts = []
        for _ in range(runs):
            truth, outputs, keywords, _ = sample(task, design, rng, models=2)
            report = ff.compare(truth, metrics=names, **{role(task): outputs}, **keywords)
            verdicts.append(report.table("comparisons")["verdict"].to_numpy() != "inconclusive")
        called |= zip(names, np.mean(verdicts, axis=0), strict=True)
    return called


def false_findings(runs):
    """Give the share of runs that find something where all rows are alike."""
    rng, group, found = np.random.default_rng(4), np.arange(30_000) // 30, []
    for _ in range(runs):
        truth = rng.normal(size=group.size)
        noisy, right = truth + rng.standard_t(5, group.size), rng.random(group.size) < 0.9
        slices = [
            ff.evaluate(truth > 0, (truth > 0) == right, by=group, metrics=["accuracy"]),
            ff.evaluate(truth, noisy, by=group, metrics=["mse"]),
        ]
        segments = ff.evaluate(truth[:2000], noisy[:2000], find_errors=rng.normal(size=(2000, 5)))
        found.append(
            [
                *(r.table("slices")["flagged"].any() for r in slices),
                len(segments.table("segments")) > 0,
            ]
        )
    names = (
        "1,000 slices of 30 rows, accuracy",
        "the same, squared error",
        "find_errors on 2,000 rows",
    )
    return dict(zip(names, np.mean(found, axis=0), strict=True))


def tuned_cost(runs):
    """Give the mean reported cost over the mean true cost, with 30 positives in 600 rows."""
    rng, truth, costs = np.random.default_rng(5), np.arange(600) < 30, []
    for run in range(runs):
        score = rng.normal(1.5 * truth)
        report = ff.tune_threshold(
            truth, score, cost_fn=10, cost_fp=1, metrics=["cost"], interval=None, random_state=run
        )
        true = 0.05 * 10 * ndtr(report.threshold - 1.5) + 0.95 * ndtr(-report.threshold)
        costs.append([*report.table("metrics")["value", "same_rows"].row(0), true])
    cross_fitted, same_rows, true = np.mean(costs, axis=0)
    return {"cross-fitted": cross_fitted / true, "same rows": same_rows / true}


def print_table(title, columns):
    print(f"\n| {title} | {' | '.join(columns)} |\n|:--|{'--:|' * len(columns)}")
    for name in next(iter(columns.values())):
        print(
            f"| {name} | {' | '.join(f'{one[name]:.1%}' for one in columns.values())} |", flush=True
        )


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 2000
    print_table("Coverage", {design: coverage(design, runs) for design in DESIGNS})
    print_table("Called different", {design: false_differences(design, runs) for design in DESIGNS})
    print_table("Nothing to find", {"runs with a finding": false_findings(runs // 4)})
    print_table("Tuned cost", {"reported / true": tuned_cost(runs)})
