"""Metrics of scores and probabilities, against scikit-learn."""

import warnings
from functools import partial

import numpy as np
import pytest
from hypothesis import assume, given
from sklearn import metrics as theirs

from fourfold import metrics
from fourfold.kernels.compiler import short_run
from fourfold.metrics import thresholds
from tests.metrics.parity import (
    agree,
    assert_same,
    classes_for,
    containers,
    generators,
    halved,
    pick,
    sizes,
    some_of,
    weights_for,
)

FLAG = (True, False)
AVERAGES = ("macro", "micro", "weighted", "samples", None)
CURVES = ["roc_curve", "precision_recall_curve", "det_curve", "confusion_matrix_at_thresholds"]
OPTIONS = {
    "roc_auc_score": {"average": AVERAGES, "max_fpr": (0.3, 1, None, None)},
    "average_precision_score": {"average": AVERAGES},
    "top_k_accuracy_score": {"k": (1, 1, 3), "normalize": FLAG},
    "hinge_loss": {},
    "log_loss": {"normalize": FLAG},
    "d2_log_loss_score": {},
    "brier_score_loss": {"scale_by_half": FLAG},
    "d2_brier_score": {},
}
WITH_POS_LABEL = ("average_precision_score", "brier_score_loss", "d2_brier_score")
every_function = pytest.mark.parametrize("name", OPTIONS)


def truth_for(rng, classes, rows):
    if rows >= classes.size and rng.random() < 0.7:
        return rng.permutation(np.resize(classes, rows))
    return rng.choice(classes[: pick(rng, 1, 4, 4)], rows)


def tied_scores(rng, shape):
    levels = rng.integers(pick(rng, 2, 5, 65), size=shape)
    return pick(rng, levels / 64, levels / 64, levels - 2, (levels / 4).astype(np.float32))


@pytest.mark.parametrize("name", CURVES)
@halved
@given(generators, sizes, containers)
def test_curves(name, rng, rows, wrap):
    classes = classes_for(rng, pick(rng, 2, 2, 2, 3))
    options = some_of(rng, pos_label=classes.tolist()) | some_of(rng, pos_label=classes.tolist())
    options |= {} if name == CURVES[-1] else some_of(rng, drop_intermediate=FLAG)
    y, score = truth_for(rng, classes, rows), tied_scores(rng, rows)
    agree(name, wrap(y), wrap(score), sample_weight=weights_for(rng, rows), **options)


@every_function
@halved
@given(generators, sizes, containers)
def test_one_column_of_scores(name, rng, rows, wrap):
    classes = classes_for(rng, pick(rng, 2, 2, 2, 2, 2, 3))
    # scikit-learn crashes on these in a list, and checks nothing of a single row for D².
    wrap = np.asarray if classes.size > 2 else wrap
    rows += name.startswith("d2")
    options = some_of(rng, **OPTIONS[name]) | {"sample_weight": weights_for(rng, rows)}
    if name in WITH_POS_LABEL:
        options |= some_of(rng, pos_label=classes.tolist())
    if name != "average_precision_score":
        options |= some_of(rng, labels=[np.sort(classes), classes.tolist()])
    if options.get("max_fpr"):
        # scikit-learn fails by accident on a partial area if a class has no weight.
        options["sample_weight"] = pick(rng, None, rng.integers(1, 4, size=rows))
    score = pick(rng, tied_scores(rng, rows).astype(float), rng.integers(9, size=rows) / 8)
    agree(name, wrap(truth_for(rng, classes, rows)), wrap(score), **options)


@every_function
@halved
@given(generators, sizes, containers)
def test_a_column_for_each_class(name, rng, rows, wrap):
    classes = classes_for(rng, pick(rng, 2, 3, 3, 4))
    options = some_of(rng, **OPTIONS[name]) | {"sample_weight": weights_for(rng, rows)}
    if name == "roc_auc_score":
        options["multi_class"] = pick(rng, "ovr", "ovr", "ovo", "ovo", "raise")
    if name != "average_precision_score":
        options |= some_of(rng, labels=[np.sort(classes), np.sort(classes), classes[::-1]])
    else:
        # scikit-learn asks these scores for their shape before it has read them.
        wrap = np.asarray
    score = rng.multinomial(8, [1 / classes.size] * classes.size, rows) / pick(rng, 8, 8, 8, 8, 16)
    y = truth_for(rng, classes, rows)
    # scikit-learn crashes when there is no pair of classes to weigh.
    assume(options.get("multi_class") != "ovo" or np.unique(y).size > 1)
    agree(name, wrap(y), wrap(score), **options)


@pytest.mark.parametrize("name", [name for name in OPTIONS if name != "hinge_loss"])
@halved
@given(generators, sizes, containers)
def test_a_matrix_of_labels(name, rng, rows, wrap):
    width = pick(rng, 2, 3, 5)
    y = pick(
        rng, rng.integers(2, size=(rows, width)), np.eye(width)[rng.integers(width, size=rows)]
    )
    options = some_of(rng, **OPTIONS[name]) | {"sample_weight": weights_for(rng, rows)}
    # scikit-learn divides by zero if no row that counts has a label.
    assume(name != "d2_log_loss_score" or np.average(y.sum(1), weights=options["sample_weight"]))
    agree(name, wrap(y), wrap(rng.multinomial(8, [1 / width] * width, rows) / 8), **options)


@pytest.mark.parametrize("name", [*CURVES, *OPTIONS])
def test_compiled_kernels_on_many_rows(name):
    rng = np.random.default_rng(0)
    y, score = rng.integers(2, size=40_000), rng.random(40_000).round(4)
    for weight in (None, rng.integers(4, size=40_000) / 4):
        agree(name, y, score, sample_weight=weight, compiled=True)
    if name in OPTIONS:
        options = {"multi_class": "ovo", "average": "weighted"} if name == "roc_auc_score" else {}
        y, score = rng.choice(3, 40_000, p=[0.1, 0.3, 0.6]), rng.dirichlet([1, 1, 1], 40_000)
        agree(name, y, score, compiled=True, **options)


def test_many_classes_on_all_threads():
    rng = np.random.default_rng(0)
    y, score = rng.integers(6, size=25_000), rng.dirichlet([1] * 6, 25_000)
    agree("roc_auc_score", y, score, multi_class="ovr", average=None, compiled=True)


@pytest.mark.parametrize("name", ["roc_auc_score", "average_precision_score", "det_curve"])
@pytest.mark.parametrize("y", [[0, 1, 1], [1, 1, 1], [0, 0, 0], [1, 2, 2], [-1, 1, -1], [0, 1, 2]])
@pytest.mark.parametrize("score", [[0.4, 0.2, 0.6], [0.0, 1.0, 0.0], [0.4, np.nan, 0.6]])
def test_plain_arrays_are_checked_while_they_are_sorted(name, y, score):
    agree(name, np.array(y), np.array(score), compiled=True)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_probabilities_are_clipped_to_their_own_precision(dtype):
    agree("log_loss", [0, 1, 1], np.array([1, 0, 0.5], dtype), rel=2e-3)


@pytest.mark.parametrize("name", [*CURVES, *OPTIONS])
@pytest.mark.parametrize(
    "score", [[0.1, np.nan, 0.3], [0.1, 0.2], ["a", "b", "c"], None, np.zeros((3, 1, 1))]
)
def test_malformed_scores_are_refused(name, score):
    with pytest.raises(ValueError, match=r"y_score|y_proba|pred_decision"):
        getattr(metrics, name)([0, 1, 1], score)


def test_old_spellings_still_work_with_a_warning():
    agree("log_loss", [0, 1], y_pred=[0.2, 0.7])
    agree("d2_log_loss_score", [0, 1], y_pred=[0.2, 0.7])
    agree("log_loss", [0, 1], [0.2, 0.7], y_pred=[0.2, 0.7])
    agree("confusion_matrix_at_thresholds", [0, 1], [0.2, 0.7], 0, [1, 2])


@halved
@given(generators, sizes, containers)
def test_auc(rng, rows, wrap):
    x = np.sort(rng.integers(9, size=rows))
    agree("auc", wrap(pick(rng, x, x[::-1] / 8, rng.permutation(x))), wrap(rng.normal(size=rows)))


def test_auc_of_many_points():
    x = np.linspace(0, 1, 300_001)
    assert metrics.auc(x[::-1].copy(), 3 * x) == pytest.approx(1.5, rel=1e-13)


AT_THRESHOLDS = [
    ("accuracy_score", {}),
    ("zero_one_loss", {"normalize": False}),
    ("hamming_loss", {}),
    ("balanced_accuracy_score", {"adjusted": True}),
    ("matthews_corrcoef", {}),
    ("cohen_kappa_score", {"weights": "linear"}),
    ("cohen_kappa_score", {"labels": [1, 0]}),
    ("precision_score", {"pos_label": 0, "zero_division": np.nan}),
    ("recall_score", {"average": None, "labels": [1, 0, 5]}),
    ("f1_score", {"average": "weighted"}),
    ("fbeta_score", {"beta": 2, "average": "macro"}),
    ("jaccard_score", {"average": "micro"}),
    ("confusion_matrix", {"labels": [0, 1]}),
    ("precision_recall_fscore_support", {"labels": [0, 1]}),
]


@pytest.mark.parametrize(("name", "options"), AT_THRESHOLDS)
@pytest.mark.parametrize("seed", range(8))
def test_metric_at_thresholds(name, options, seed):
    rng = np.random.default_rng(seed)
    y = np.full(9, seed) if seed < 2 else np.r_[0, 1, rng.integers(2, size=7)]
    given = {"sample_weight": weights_for(rng, 9), "metric_params": options}
    score = rng.integers(4, size=9) / 4
    with warnings.catch_warnings(action="ignore"), short_run(elements=10**12):
        expected = theirs.metric_at_thresholds(y, score, getattr(theirs, name), **given)
        for function in (getattr(metrics, name), lambda *a, **k: getattr(metrics, name)(*a, **k)):
            assert_same(metrics.metric_at_thresholds(y, score, function, **given), expected)


def test_own_metrics_are_not_called_for_each_threshold(monkeypatch):
    monkeypatch.delattr(thresholds, "_from_rows")
    y, score = np.arange(100_000) % 2, np.arange(100_000.0)
    values, cuts = metrics.metric_at_thresholds(y, score, partial(metrics.specificity_score))
    assert values == pytest.approx(np.ceil(cuts / 2) / 50_000)
