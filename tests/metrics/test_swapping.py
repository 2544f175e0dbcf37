"""The functions stand in for scikit-learn's, inside its own tools too."""

import inspect
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
from sklearn import exceptions
from sklearn import metrics as theirs
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate

from fourfold import metrics
from tests.metrics import test_labels, test_quantities, test_scores
from tests.metrics.parity import agree

SHARED = [name for name in metrics.__all__ if name.islower() and hasattr(theirs, name)]


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [(item.name, item.kind, repr(item.default)) for item in found]


@pytest.mark.parametrize("name", SHARED)
def test_signatures(name):
    ours = parameters(getattr(metrics, name))
    if name == "roc_auc_score":
        assert ours.pop() == ("pos_label", inspect.Parameter.KEYWORD_ONLY, "None")
    assert ours == parameters(getattr(theirs, name))
    assert pickle.loads(pickle.dumps(getattr(metrics, name))) is getattr(metrics, name)


def test_every_shared_function_is_compared():
    compared = {*test_labels.OPTIONS, *test_quantities.OPTIONS, *test_scores.OPTIONS}
    others = {*test_scores.CURVES, "auc", "metric_at_thresholds", "euclidean_distances"}
    assert set(SHARED) == compared | others


@pytest.mark.parametrize("name", [name for name in SHARED if name != "metric_at_thresholds"])
def test_options_of_the_wrong_kind_are_refused_alike(name):
    data = [[0, 1], [1, 1]] if name == "euclidean_distances" else [1, 1, 2]
    required = {"beta": 1} if name == "fbeta_score" else {}
    for option, _, _ in parameters(getattr(theirs, name))[2:]:
        for value in () if option == "y_pred" else (object(), "nonsense", -7):
            if option != "pos_label" or not isinstance(value, str | int):
                agree(name, data, data, **required | {option: value})


@pytest.mark.parametrize("unordered", [{1, 2}, {0: 1, 1: 2}])
def test_sets_and_dicts_are_refused_alike(unordered):
    agree("mean_squared_error", unordered, [1, 2])
    agree("accuracy_score", unordered, [1, 2])
    agree("f1_score", [0, 1], [1, 1], sample_weight=unordered)


def test_filters_on_scikit_learns_warning_keep_working():
    with warnings.catch_warnings(action="error"):
        with pytest.raises(exceptions.UndefinedMetricWarning) as caught:
            metrics.precision_score([0, 1], [0, 0])
        warnings.filterwarnings("ignore", category=exceptions.UndefinedMetricWarning)
        assert metrics.precision_score([0, 1], [0, 0]) == 0
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), metrics.UndefinedMetricWarning)


def test_nothing_heavy_is_imported():
    script = (
        "import sys, fourfold.metrics as m\n"
        "assert 'numba' not in sys.modules\n"
        "m.precision_score([0, 1], [0, 0])\n"
        "assert not {'sklearn', 'polars', 'pandas'} & set(sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "<string>:3: UndefinedMetricWarning" in done.stderr


def scorers(module):
    probabilities = {"response_method": "predict_proba"}
    return {
        "f1": theirs.make_scorer(module.f1_score, pos_label="fraud"),
        "auc": theirs.make_scorer(module.roc_auc_score, **probabilities),
        "ap": theirs.make_scorer(
            module.average_precision_score, pos_label="fraud", **probabilities
        ),
        "log": theirs.make_scorer(module.log_loss, greater_is_better=False, **probabilities),
    }


def test_model_selection_in_two_processes_with_text_labels():
    x, y = make_classification(200, flip_y=0.2, random_state=0)
    y, model = np.array(["ok", "fraud"])[y], LogisticRegression()
    named = theirs.make_scorer(
        metrics.roc_auc_score, response_method="predict_proba", pos_label="fraud"
    )
    found = cross_validate(model, x, y, scoring=scorers(metrics), n_jobs=2)
    expected = cross_validate(model, x, y, scoring=scorers(theirs))
    for name in scorers(theirs):
        assert found[f"test_{name}"] == pytest.approx(expected[f"test_{name}"])
    found = cross_validate(model, x, y, scoring=named, n_jobs=2)
    assert found["test_score"] == pytest.approx(expected["test_auc"])
    ours, reference = (
        GridSearchCV(model, {"C": [0.001, 1]}, scoring=scorers(module)["ap"], n_jobs=2).fit(x, y)
        for module in (metrics, theirs)
    )
    assert ours.best_score_ == pytest.approx(reference.best_score_)


def test_curves_feed_the_display_classes():
    from matplotlib.figure import Figure

    y, score = [0, 1, 0, 1, 1, 0], [0.1, 0.4, 0.5, 0.8, 0.3, 0.2]
    fpr, tpr, _ = metrics.roc_curve(y, score)
    precision, recall, _ = metrics.precision_recall_curve(y, score)
    alarms, misses, _ = metrics.det_curve(y, score)
    displays = [
        theirs.RocCurveDisplay(fpr=fpr, tpr=tpr, roc_auc=metrics.auc(fpr, tpr)),
        theirs.PrecisionRecallDisplay(precision, recall),
        theirs.DetCurveDisplay(fpr=alarms, fnr=misses),
    ]
    for display in displays:
        drawn = display.plot(ax=Figure().subplots()).line_.get_xydata()
        expected = type(display).from_predictions(y, score, ax=Figure().subplots())
        if isinstance(display, theirs.RocCurveDisplay):
            assert drawn == pytest.approx(expected.line_.get_xydata())
        assert drawn[[0, -1]] == pytest.approx(expected.line_.get_xydata()[[0, -1]])
    matrix = theirs.ConfusionMatrixDisplay(metrics.confusion_matrix(y, y))
    assert matrix.plot(ax=Figure().subplots()).text_[1, 1].get_text() == "3"
