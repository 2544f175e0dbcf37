"""Every function of `fourfold.metrics` against scikit-learn's, and against the Rust peers."""

from functools import partial

import numpy as np

from benchmarks import data
from benchmarks.registry import case
from fourfold import metrics

LABELS = """accuracy_score balanced_accuracy_score precision_score recall_score f1_score fbeta_score
precision_recall_fscore_support jaccard_score matthews_corrcoef cohen_kappa_score
class_likelihood_ratios hamming_loss zero_one_loss confusion_matrix multilabel_confusion_matrix
classification_report specificity_score npv_score false_positive_rate false_negative_rate
informedness_score markedness_score"""
SCORES = """roc_auc_score roc_curve precision_recall_curve det_curve average_precision_score
confusion_matrix_at_thresholds log_loss brier_score_loss d2_log_loss_score d2_brier_score
hinge_loss"""
QUANTITIES = """mean_squared_error root_mean_squared_error residual_sum_of_squares
mean_absolute_error median_absolute_error mean_absolute_percentage_error mean_squared_log_error
root_mean_squared_log_error max_error r2_score explained_variance_score mean_pinball_loss
mean_poisson_deviance mean_gamma_deviance mean_tweedie_deviance d2_absolute_error_score
d2_pinball_score d2_tweedie_score"""

# What scikit-learn's users call in place of the functions that it lacks.
NEAREST = {
    "specificity_score": ("recall_score", {"pos_label": 0}),
    "npv_score": ("precision_score", {"pos_label": 0}),
    "false_positive_rate": ("confusion_matrix", {}),
    "false_negative_rate": ("confusion_matrix", {}),
    "informedness_score": ("balanced_accuracy_score", {"adjusted": True}),
    "markedness_score": ("confusion_matrix", {}),
    "residual_sum_of_squares": ("mean_squared_error", {}),
}


def both(name, *args, **options):
    from sklearn import metrics as peer

    theirs, more = NEAREST.get(name, (name, {}))
    return {
        "fourfold": partial(getattr(metrics, name), *args, **options),
        "scikit-learn": partial(getattr(peer, theirs), *args, **options | more),
    }


def positive_quantities(rows):
    return [np.abs(side) for side in data.quantities(rows)]


def rising_curve(rows):
    x = np.sort(data.generator().random(rows))
    return x, np.sqrt(x)


def points(pairs):
    """As many pairs of points as other functions get rows."""
    return data.generator().normal(size=(2, round(pairs**0.5), 3))


def at_thresholds(rows):
    """Eleven distinct scores, since scikit-learn goes through all rows again for each."""
    from sklearn import metrics as peer

    y, score = data.scored(rows)
    return {
        name: partial(module.metric_at_thresholds, y, score.round(1), module.f1_score)
        for name, module in (("fourfold", metrics), ("scikit-learn", peer))
    }


CALLS = [
    *(
        (name, data.classified, {"beta": 2} if name == "fbeta_score" else {})
        for name in LABELS.split()
    ),
    *((name, data.scored, {}) for name in SCORES.split()),
    *((name, positive_quantities, {}) for name in QUANTITIES.split()),
    ("mean_tweedie_deviance", positive_quantities, {"power": 1.5}),
    ("d2_tweedie_score", positive_quantities, {"power": 1.5}),
    ("top_k_accuracy_score", partial(data.class_probabilities, classes=10), {}),
    ("auc", rising_curve, {}),
    ("euclidean_distances", points, {}),
]


def register(title, must, name, make, rows, options):
    case(title, must)(lambda: both(name, *make(rows), **options))


for size, rows, must in (("1k", 1000, 10), ("1M", 1_000_000, 2)):
    for name, make, options in CALLS:
        settings = "".join(f", {key} {value}" for key, value in options.items())
        register(f"{name}{settings}, {size}", must, name, make, rows, options)
    case(f"metric_at_thresholds, {size}", must)(lambda rows=rows: at_thresholds(rows))


@case("ROC-AUC, 1k (speed table)", must=1, goal=2)
def small_auc():
    import scors

    y, score = data.scored(1000)
    return both("roc_auc_score", y, score) | {"scors": partial(scors.roc_auc, y, score)}


@case("F1, 1k (speed table)", must=2, goal=8)
def small_f1():
    import fast_stats

    y, predicted = data.classified(1000)
    peer = partial(fast_stats.binary_f1_score, y, predicted)
    return both("f1_score", y, predicted) | {"fast-stats": peer}


@case("Precision-recall curve, 1M (speed table)", must=3, goal=8)
def curve():
    return both("precision_recall_curve", *data.scored(1_000_000))


@case("One-vs-rest AUC, 1M × 10 (speed table)", must=15, goal=30)
def one_against_the_rest():
    return both("roc_auc_score", *data.class_probabilities(1_000_000, 10), multi_class="ovr")


@case("classification_report, 1M text labels (speed table)", must=20, goal=50)
def report():
    names = np.array([f"class {number}" for number in range(10)])
    return both("classification_report", *(names[side] for side in data.classified(1_000_000, 10)))


def as_series(values):
    import pandas as pd

    return pd.Series(values)


def as_text(rows):
    return [np.array(["ham", "spam", "eggs"])[side] for side in data.classified(rows, 3)]


def as_sparse(rows):
    from scipy.sparse import csr_array

    return [csr_array(side.astype(int)) for side in data.generator().random((2, rows, 50)) < 0.1]


def wrapped(wrap, make):
    return lambda rows: [wrap(side) for side in make(rows)]


MACRO = {"average": "macro", "zero_division": 0}
CONTAINERS = {
    "lists": np.ndarray.tolist,
    "pandas": as_series,
    "float32": partial(np.asarray, dtype=np.float32),
}
for rows in (100, 10_000):
    for kind, wrap in CONTAINERS.items():
        for name, make, options in (
            ("f1_score", partial(data.classified, classes=3), MACRO),
            ("roc_auc_score", data.scored, {}),
            ("mean_squared_error", data.quantities, {}),
            ("max_error", data.quantities, {}),
        ):
            register(f"{name}, {rows:,} in {kind}", 1, name, wrapped(wrap, make), rows, options)
    for kind, make in (
        ("text arrays", as_text),
        ("text lists", wrapped(np.ndarray.tolist, as_text)),
        ("text series", wrapped(as_series, as_text)),
        ("sparse multilabel", as_sparse),
    ):
        for name, options in (("f1_score", MACRO), ("accuracy_score", {})):
            register(f"{name}, {rows:,} in {kind}", 1, name, make, rows, options)
