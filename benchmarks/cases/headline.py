"""The main jobs on large inputs, through ``evaluate`` and the other public calls."""

import fast_stats
import numpy as np
import polars as pl
import rapidstats
import scors
from scipy.spatial.distance import cdist
from sklearn import metrics as sk
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeRegressor

import fourfold as ff
from benchmarks.data import class_probabilities, classified, generator, quantities, scored
from benchmarks.registry import case

MANY = 10_000_000


def just(metric, *columns, **keywords):
    return lambda: ff.evaluate(*columns, metrics=[metric], interval=None, **keywords)[metric]


def ranking(metric, truth, score, weight=None):
    return {
        "fourfold": just(metric, truth, y_score=score, sample_weight=weight),
        "scors": lambda: getattr(scors, metric)(truth, score, weights=weight),
        "rapidstats": lambda: getattr(rapidstats.metrics, metric)(truth, score, weight),
    }


@case("ROC-AUC, 10M rows, 10% positive", must=10, goal=20)
def _():
    return ranking("roc_auc", *scored(MANY))


@case("ROC-AUC, 10M, 1% positive", must=18, goal=35)
def _():
    return ranking("roc_auc", *scored(MANY, 0.01))


@case("ROC-AUC, 10M, 0.1% positive", must=25, goal=60)
def _():
    return ranking("roc_auc", *scored(MANY, 0.001))


@case("ROC-AUC, 10M, balanced", must=6, goal=12)
def _():
    return ranking("roc_auc", *scored(MANY, 0.5))


@case("ROC-AUC, 10M, weighted", must=2.5, goal=5)
def _():
    return ranking("roc_auc", *scored(MANY), generator().uniform(0.5, 2, MANY))


@case("ROC-AUC, 100k", must=3, goal=6)
def _():
    return ranking("roc_auc", *scored(100_000))


@case("ROC-AUC, 1M, float32 with many ties", must=2, goal=6)
def _():
    truth, score = scored(1_000_000)
    return ranking("roc_auc", truth, score.round(2).astype(np.float32))


@case("Average precision, 10M", must=6, goal=12)
def _():
    return ranking("average_precision", *scored(MANY))


@case("Average precision, 10M, 1% positive", must=18, goal=35)
def _():
    return ranking("average_precision", *scored(MANY, 0.01))


@case("Average precision, 10M, 0.1% positive", must=25, goal=60)
def _():
    return ranking("average_precision", *scored(MANY, 0.001))


@case("F1, 10M", must=2.5, goal=3.7)
def _():
    truth, prediction = classified(MANY)
    return {
        "fourfold": just("f1", truth, prediction),
        "fast-stats": lambda: fast_stats.binary_f1_score(truth, prediction),
    }


@case("Confusion matrix, 10M, 10 classes", must=50, goal=120)
def _():
    truth, prediction = classified(MANY, 10)
    keywords = {"metrics": ["accuracy"], "interval": None}
    return {
        "fourfold": lambda: ff.evaluate(truth, prediction, **keywords).table("confusion"),
        "fast-stats": lambda: fast_stats.confusion_matrix(truth, prediction),
    }


def squared_errors(metric, peer):
    truth, prediction = quantities(MANY)
    return {
        "fourfold": just(metric, truth, prediction),
        "rapidstats": lambda: peer(truth, prediction),
    }


@case("MSE, 10M", must=3, goal=5)
def _():
    return squared_errors("mse", rapidstats.metrics.mean_squared_error)


@case("R², 10M", must=4, goal=8)
def _():
    return squared_errors("r2", rapidstats.metrics.r2)


@case("AUC in each of 10k slices, 1M rows", must=2, goal=4)
def _():
    truth, score = scored(1_000_000)
    table = pl.DataFrame(
        {"y": truth, "s": score, "g": generator().permutation(truth.size) % 10_000}
    )
    y, keywords = pl.col("y"), {"y_score": "s", "by": "g", "metrics": ["auc"], "interval": None}
    above = (pl.col("s").rank() * y).sum() - y.sum() * (y.sum() + 1) / 2
    return {
        "fourfold": lambda: ff.evaluate("y", data=table, **keywords).table("slices"),
        "Polars": lambda: table.group_by("g").agg(above / (y.sum() * (pl.len() - y.sum()))),
    }


@case("1,000 bootstrap resamples of AUC, 100k", must=30, goal=200)
def _():
    truth, score = scored(100_000)
    return {
        "fourfold": lambda: ff.evaluate(
            truth, y_score=score, metrics=["auc"], interval="bootstrap"
        ),
        "rapidstats": lambda: rapidstats.Bootstrap(1000, seed=0).roc_auc(truth, score),
    }


@case("Recall at 1% FPR with its interval, 10M", must=0.5)
def _():
    truth, score = scored(MANY)
    return {
        "fourfold": lambda: ff.evaluate(truth, y_score=score, metrics=["recall@fpr:0.01"]),
        "ROC-AUC with its interval": lambda: ff.evaluate(truth, y_score=score, metrics=["auc"]),
    }


@case("Default report with intervals, 10M scores", must=0.5)
def _():
    truth, score = scored(MANY)
    return {
        "fourfold": lambda: ff.evaluate(truth, y_score=score),
        "without intervals": lambda: ff.evaluate(truth, y_score=score, interval=None),
    }


@case("Default report with intervals, 10M quantities", must=0.5)
def _():
    truth, prediction = quantities(MANY)
    return {
        "fourfold": lambda: ff.evaluate(truth, prediction),
        "without intervals": lambda: ff.evaluate(truth, prediction, interval=None),
    }


@case("Default report with intervals, 1M × 10 class scores", must=0.5)
def _():
    truth, scores = class_probabilities(1_000_000, 10)
    return {
        "fourfold": lambda: ff.evaluate(truth, y_score=scores),
        "without intervals": lambda: ff.evaluate(truth, y_score=scores, interval=None),
    }


@case("Tuning a threshold with cross-fitting, 10M", must=1)
def _():
    truth, score = scored(MANY)
    return {
        "fourfold": lambda: ff.tune_threshold(truth, score, cost_fn=10, cost_fp=1),
        "one scikit-learn PR curve": lambda: sk.precision_recall_curve(truth, score),
    }


def regression_data(rows, signal=1.0):
    rng = generator()
    features = rng.normal(size=(rows, 10))
    return features, signal * features @ rng.normal(size=10) + rng.normal(size=rows)


def best_split(features, target):
    return {
        "fourfold": lambda: ff.best_split(features, target),
        "scikit-learn": lambda: DecisionTreeRegressor(max_depth=1).fit(features, target),
    }


@case("Best split, 1M × 10", must=6, goal=15)
def _():
    return best_split(*regression_data(1_000_000))


@case("Best split, 1M × 10, a target of pure noise", must=6, goal=15)
def _():
    return best_split(*regression_data(1_000_000, signal=0))


@case("Tree of 200 leaves, 200k × 10", must=4, goal=10)
def _():
    features, target = regression_data(200_000)
    return {
        "fourfold": lambda: ff.regression_tree(features, target, max_leaves=200),
        "scikit-learn": lambda: DecisionTreeRegressor(max_leaf_nodes=200).fit(features, target),
    }


@case("Least squares, 1M × 10", must=2, goal=5)
def _():
    features, target = regression_data(1_000_000)
    design = np.c_[np.ones(len(target)), features]
    return {
        "fourfold": lambda: ff.least_squares(features, target),
        "NumPy": lambda: np.linalg.lstsq(design, target),
    }


def pairwise(dimensions):
    left, right = generator().normal(size=(2, 4000, dimensions))
    return {
        "fourfold": lambda: ff.metrics.euclidean_distances(left, right),
        "SciPy": lambda: cdist(left, right),
        "scikit-learn": lambda: sk.euclidean_distances(left, right),
    }


@case("Pairwise distances, 4k × 4k, 3 dimensions", must=2, goal=4)
def _():
    return pairwise(3)


@case("Pairwise distances, 4k × 4k, 128 dimensions", must=1.5, goal=2.5)
def _():
    return pairwise(128)


@case("10 nearest, 4k × 4k, 128 dimensions", must=1, goal=2)
def _():
    left, right = generator().normal(size=(2, 4000, 128))
    return {
        "fourfold": lambda: ff.nearest(left, right, k=10),
        "scikit-learn": lambda: NearestNeighbors(n_neighbors=10).fit(right).kneighbors(left),
    }
