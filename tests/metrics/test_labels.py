"""Metrics of predicted labels, against scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy import sparse
from sklearn import metrics as theirs

from fourfold import metrics
from tests.metrics.parity import (
    agree,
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
AVERAGED = {
    "average": ("binary", "micro", "macro", "weighted", "samples", None),
    "zero_division": ("warn", 0, 1.0, np.nan),
}
BETA = (0, 0.5, 1, 2, np.inf)
OPTIONS = {
    "accuracy_score": {"normalize": FLAG},
    "zero_one_loss": {"normalize": FLAG},
    "hamming_loss": {},
    "balanced_accuracy_score": {"adjusted": FLAG},
    "matthews_corrcoef": {},
    "cohen_kappa_score": {"weights": ("linear", "quadratic"), "replace_undefined_by": (0.0, -1)},
    "class_likelihood_ratios": {"replace_undefined_by": (1.0, {"LR+": np.inf, "LR-": 0.5})},
    "confusion_matrix": {"normalize": ("true", "pred", "all")},
    "multilabel_confusion_matrix": {"samplewise": FLAG},
    "precision_score": AVERAGED,
    "recall_score": AVERAGED,
    "f1_score": AVERAGED,
    "jaccard_score": AVERAGED,
    "fbeta_score": AVERAGED,
    "precision_recall_fscore_support": AVERAGED | {"beta": BETA, "warn_for": ((), ["recall"])},
    "classification_report": {
        "digits": (0, 4, 10),
        "output_dict": FLAG,
        "zero_division": AVERAGED["zero_division"],
        "target_names": (["one", "a rather long name"], ["x", "y", "z"]),
    },
}
WITHOUT_LABELS = list(OPTIONS)[:5]
every_function = pytest.mark.parametrize("name", OPTIONS)


def options_for(name, rng, rows, classes):
    options = some_of(rng, **OPTIONS[name]) | {"sample_weight": weights_for(rng, rows)}
    if name not in WITHOUT_LABELS:
        options |= some_of(rng, labels=[rng.permutation(classes)[: pick(rng, 1, 2, 2, 4)].tolist()])
    if "average" in OPTIONS[name]:
        options |= some_of(rng, pos_label=classes.tolist(), average=AVERAGED["average"])
    if name == "fbeta_score":
        options["beta"] = pick(rng, *BETA)
    return options


@every_function
@halved
@given(generators, sizes, containers)
def test_one_class_for_each_row(name, rng, rows, wrap):
    classes = classes_for(rng, pick(rng, 2, 2, 3, 4))
    y, p = (rng.choice(classes[: pick(rng, 1, 4, 4, 4, 4)], rows) for _ in range(2))
    p = np.where(rng.random(rows) < 0.4, y, p)
    agree(name, wrap(y), wrap(p), **options_for(name, rng, rows, classes))


@every_function
@halved
@given(generators, sizes, containers)
def test_several_labels_for_each_row(name, rng, rows, wrap):
    width, kind = pick(rng, 2, 3, 5), pick(rng, int, bool, float)
    y, p = ((rng.random((rows, width)) < pick(rng, 0.05, 0.5, 0.9)).astype(kind) for _ in range(2))
    y, p = (
        pick(rng, wrap, wrap, sparse.csr_array, sparse.coo_matrix, sparse.lil_array)(x)
        for x in (y, p)
    )
    agree(name, y, p, **options_for(name, rng, rows, np.arange(width + pick(rng, 0, 0, 0, 1))))


@every_function
@pytest.mark.parametrize("count", [2, 300])
def test_compiled_kernels_on_many_rows(name, count):
    rng = np.random.default_rng(count)
    y, p = rng.integers(count, size=(2, 3000))
    options = {"average": "weighted", "zero_division": 0} if "average" in OPTIONS[name] else {}
    options |= {"fbeta_score": {"beta": 2}, "classification_report": {"output_dict": True}}.get(
        name, {}
    )
    for weight in (None, rng.random(3000)):
        agree(name, y, p, sample_weight=weight, compiled=True, **options)


MALFORMED = {
    "lengths": ([0, 1], [0, 1, 1]),
    "empty": ([], []),
    "scores": ([0, 1], [0.2, 0.9]),
    "infinite": ([0.0, np.inf], [0, 1]),
    "nan": ([0.0, np.nan], [0, 1]),
    "text against numbers": (["0", "1"], [0, 1]),
    "mixed objects": (np.array(["a", 1], object), np.array(["a", 1], object)),
    "untyped objects": (np.array([0, 1], object), [0, 1]),
    "bytes": ([b"a", b"b"], [b"a", b"b"]),
    "matrix against vector": ([[0, 1], [1, 0]], [0, 1]),
    "widths": ([[0, 1], [1, 0]], [[0, 1, 0], [1, 0, 0]]),
    "several classes in a matrix": ([[0, 1], [2, 0]], [[0, 1], [1, 0]]),
    "fractions in a matrix": ([[0, 1], [1, 0]], [[0, 0.5], [0.5, 0]]),
    "ragged": ([[0], [0, 1]], [[0], [0, 1]]),
    "three axes": (np.zeros((2, 2, 2)), np.zeros((2, 2, 2))),
    "sparse column": (sparse.csr_array([[0], [1]]), sparse.csr_array([[0], [1]])),
    "none": (None, [0, 1]),
    "number": (1, 1),
    "string": ("ab", "ab"),
    "generator": (iter([0, 1]), [0, 1]),
    "complex": ([1j, 2j], [1j, 2j]),
}


@pytest.mark.parametrize("name", ["accuracy_score", "f1_score", "matthews_corrcoef"])
@pytest.mark.parametrize("fault", MALFORMED)
def test_malformed_labels_are_refused_alike(name, fault):
    with pytest.raises((ValueError, TypeError)):
        getattr(metrics, name)(*MALFORMED[fault])
    agree(name, *MALFORMED[fault])


@pytest.mark.parametrize(
    "weight", [[0, 0], [1], [[1, 1], [1, 1]], [1, np.nan], [1, np.inf], 2, "ab"]
)
def test_malformed_weights_are_refused(weight):
    for module in (metrics, theirs):
        with pytest.raises(ValueError):
            module.recall_score([0, 1], [0, 1], sample_weight=weight)


@pytest.mark.parametrize("dtype", ["category", "Int64", "uint8", "float32", "int64[pyarrow]"])
def test_pandas_types(dtype):
    y, p = pd.Series([0, 1, 2, 2]).astype(dtype), pd.Series([0, 2, 2, 1]).astype(dtype)
    agree("precision_recall_fscore_support", y, p)


def test_sparse_duplicates_and_stored_zeros_leave_the_input_alone():
    y = sparse.csr_array(([1, 0, 0, 1], [2, 0, 2, 1], [0, 3, 4]), shape=(2, 3))
    assert metrics.accuracy_score(y, [[0, 0, 1], [0, 1, 0]]) == 1
    assert y.indices.tolist() == [2, 0, 2, 1]


def test_a_wide_sparse_matrix_is_never_made_dense():
    y = sparse.eye_array(100_000, format="csr", dtype=int)
    assert metrics.f1_score(y, y, average="samples") == 1


@pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
@given(generators)
def test_diagnostic_scores_follow_from_the_matrices(average, rng):
    y, p = (rng.permutation(np.r_[0, 1, 2, rng.integers(3, size=9)]) for _ in range(2))
    weight = rng.uniform(0.1, 2, 12)
    cells = theirs.multilabel_confusion_matrix(y, p, sample_weight=weight).reshape(-1, 4)
    tn, fp, fn, tp = cells.sum(axis=0) if average == "micro" else cells.T
    expected = {
        metrics.specificity_score: tn / (tn + fp),
        metrics.npv_score: tn / (tn + fn),
        metrics.false_positive_rate: fp / (tn + fp),
        metrics.false_negative_rate: fn / (tp + fn),
        metrics.informedness_score: tp / (tp + fn) - fp / (tn + fp),
        metrics.markedness_score: tp / (tp + fp) - fn / (tn + fn),
    }
    join = {"macro": np.mean, "weighted": partial(np.average, weights=tp + fn)}.get(
        average, np.asarray
    )
    for function, values in expected.items():
        assert function(y, p, average=average, sample_weight=weight) == pytest.approx(join(values))


@pytest.mark.usefixtures("uncompiled")
def test_diagnostic_scores_take_pos_label_and_zero_division():
    assert metrics.specificity_score(["a", "a", "b"], ["a", "b", "b"], pos_label="b") == 0.5
    assert metrics.npv_score([1, 0, 1], [1, 1, 1], zero_division=1) == 1
    with pytest.warns(metrics.UndefinedMetricWarning, match="nothing was predicted negative"):
        assert metrics.markedness_score([1, 0, 1], [1, 1, 1]) == 0
