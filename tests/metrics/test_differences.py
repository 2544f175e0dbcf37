"""Where `fourfold.metrics` parts from scikit-learn on purpose."""

from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourfold import InputError, metrics
from fourfold.kernels.compiler import short_run

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("uncompiled")]


def exact_deviance(y, mean, power):
    with localcontext(prec=80):
        y, mean, q = Decimal(y), Decimal(mean), 2 - Decimal(power)
        if q == 1:
            return float(2 * (y * (y / mean).ln() - y + mean))
        if q == 0:
            return float(2 * ((mean / y).ln() + y / mean - 1))
        return float(2 * (y**q / (q * (q - 1)) - y * mean ** (q - 1) / (q - 1) + mean**q / q))


@pytest.mark.parametrize("power", [-3, 1, 1 + 1e-9, 1.5, 2 - 1e-9, 2, 3, 7.5])
@given(st.floats(-12, 12), st.floats(-14, 1.3), st.sampled_from([-1, 1]))
def test_deviances_keep_their_digits(power, size, gap, sign):
    mean = 10**size
    y = mean * np.exp(sign * 10**gap)
    found = metrics.mean_tweedie_deviance([y], [mean], power=power)
    assert found == pytest.approx(exact_deviance(y, mean, power), rel=2e-13, abs=0)


def test_small_losses_keep_their_digits():
    close = {"rel": 1e-11, "abs": 0}
    gap = float((Decimal(10**15 + 2) / Decimal(10**15 + 1)).ln())
    assert metrics.root_mean_squared_log_error([1e15], [1e15 + 1]) == pytest.approx(gap, **close)
    assert metrics.log_loss([0], [1e-13], labels=[0, 1]) == pytest.approx(1e-13, **close)
    assert metrics.zero_one_loss([0, 1], [0, 0], sample_weight=[1, 1e-20]) == 1e-20


def test_narrow_types_are_widened():
    y = np.tile(np.float32([[102.5, 102.5], [100.5, 100.5]]), (500_000, 1))
    with short_run(elements=0):
        assert metrics.r2_score(y, np.full_like(y, 101.5)) == 0
    assert metrics.accuracy_score(np.float16([0, 1]), np.uint8([0, 1])) == 1
    assert metrics.max_error(np.uint8([0]), np.uint8([200])) == 200
    assert metrics.mean_squared_error([1e200, 0], [-1e200, 0]) == np.inf


@pytest.mark.parametrize("scale", [1e9, 1e200, 1e-200])
def test_the_scale_of_weights_changes_nothing(scale):
    y, p, weight = [1, 1, 0, 0], [1, 0, 1, 0], np.array([3, 1, 1, 3]) * scale
    for function in (metrics.matthews_corrcoef, metrics.cohen_kappa_score):
        assert function(y, p, sample_weight=weight) == pytest.approx(0.5)
    assert metrics.roc_auc_score(y, np.add(p, 1), sample_weight=weight) == pytest.approx(0.75)


@pytest.mark.parametrize("name", ["f1_score", "roc_auc_score", "log_loss", "r2_score"])
def test_negative_weights_are_refused(name):
    with pytest.raises(InputError, match=r"1 negative value \(first on row 2"):
        getattr(metrics, name)([0, 1, 1], [0, 1, 0], sample_weight=[2, 1, -1])


@pytest.mark.parametrize("missing", [np.nan, None, pd.NA])
def test_missing_labels_are_refused(missing):
    with pytest.raises(InputError, match=r"1 missing value \(first on row 1"):
        metrics.accuracy_score(["a", missing, "b"], ["a", "a", "b"])


def test_infinite_scores_and_rounded_probabilities_are_accepted():
    assert metrics.roc_auc_score([0, 0, 1, 1], [-np.inf, -2, -1, np.inf]) == 1
    assert metrics.hinge_loss([0, 1], [-np.inf, np.inf]) == 0
    rounded = [[0.334, 0.333, 0.332], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]
    assert metrics.roc_auc_score([0, 1, 2], rounded, multi_class="ovr") == 1


def test_pos_label_of_roc_auc():
    y, score = ["fraud", "ok", "fraud", "ok"], [0.9, 0.2, 0.8, 0.1]
    assert metrics.roc_auc_score(y, score, pos_label="fraud") == 1
    assert metrics.roc_auc_score(y, score, pos_label="ok") == 0
    with pytest.raises(InputError, match="not among the classes"):
        metrics.roc_auc_score(y, score, pos_label="Fraud")


SERIES = pd.Series([0, 1])
NAMED = pd.DataFrame(np.eye(3) * 0.7 + 0.1, columns=["low", "mid", "high"])
MISLEADING = {
    "sorts last": (0, lambda: metrics.roc_auc_score(["fraud", "ok"], [0.9, 0.2])),
    "different order": (0, lambda: metrics.accuracy_score(SERIES, SERIES[::-1])),
    "matched by position": (
        0.25,
        lambda: metrics.roc_auc_score(NAMED.columns, NAMED, multi_class="ovr"),
    ),
    "only 0 and 1": (0.75, lambda: metrics.roc_auc_score(np.arange(4) // 2, np.eye(4)[3])),
    "no row can be right": (0, lambda: metrics.accuracy_score(["cat", "dog"], ["0", "1"])),
    "left out": (2, lambda: metrics.confusion_matrix([*"aabb"], [*"a?b?"], labels=[*"ab"]).sum()),
    "MCC is undefined": (0, lambda: metrics.matthews_corrcoef([1, 0, 1], [1, 1, 1])),
    "constant prediction": (0, lambda: metrics.r2_score([0.1] * 3, [0.2] * 3)),
    "-inf": (-np.inf, lambda: metrics.d2_tweedie_score([0.1] * 3, [0.2] * 3, power=1)),
    "y_true is 0": (2**52, lambda: metrics.mean_absolute_percentage_error([0], [1])),
}


@pytest.mark.parametrize("text", MISLEADING)
def test_a_convention_that_misleads_is_kept_with_a_warning(text):
    expected, call = MISLEADING[text]
    with pytest.warns(metrics.ConventionWarning, match=text) as caught:
        assert call() == expected
    assert [warning.filename for warning in caught] == [__file__]
