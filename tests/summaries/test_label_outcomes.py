"""All labels are counted and linearised together, in short inputs and in long ones."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

import fourfold as ff


def labelled(rows):
    rng = np.random.default_rng(rows)
    truth = rng.random((rows, 6)) < 0.3
    return truth, truth ^ (rng.random((rows, 6)) < 0.2), rng.integers(3, size=rows)


@pytest.mark.parametrize("rows", [200, 20_000])
@pytest.mark.parametrize("keyword", ["sample_weight", "frequency"])
def test_each_slice_has_scikit_learns_value(rows, keyword):
    truth, prediction, by = labelled(rows)
    weight = 1 + np.arange(rows) % 4
    report = ff.evaluate(truth, prediction, by=by, metrics=["f1_macro"], **{keyword: weight})
    expected = [
        f1_score(truth[own], prediction[own], average="macro", sample_weight=weight[own])
        for own in by == np.arange(3)[:, None]
    ]
    assert report.table("slices").sort("slice")["f1_macro"].to_list() == pytest.approx(expected)


@pytest.mark.parametrize("rows", [200, 20_000])
def test_micro_recall_has_the_standard_error_of_a_ratio_of_sums(rows):
    truth, prediction, _ = labelled(rows)
    hits, positives = (truth & prediction).sum(axis=1), truth.sum(axis=1)
    residuals = hits - positives * hits.sum() / positives.sum()
    found = ff.evaluate(truth, prediction, metrics=["recall_micro"])["recall_micro"]
    assert found.stderr == pytest.approx(np.sqrt(residuals @ residuals) / positives.sum())
