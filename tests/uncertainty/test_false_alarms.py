"""Designs under which a careless test finds differences that are not there."""

import numpy as np
import pytest
from scipy.special import expit

import fourfold as ff
from fourfold.inputs.rows import Rows
from fourfold.uncertainty.permutation import worse_groups


def weights_by_slice():
    group = np.repeat([0, 1, 2], [200, 200, 50])
    return {"group": group, "groups": 3, "weight": np.array([1.0, 1, 50])[group]}


def cluster_sizes_by_slice():
    cluster = np.arange(90).repeat([1] * 60 + [20] * 30)
    return {"group": cluster % 2 + 2 * (cluster >= 60), "groups": 4, "cluster": cluster}


@pytest.mark.parametrize("design", [weights_by_slice(), cluster_sizes_by_slice()])
def test_the_design_of_a_slice_does_not_flag_it(design):
    size, tested = design["group"].size, np.ones(design["groups"], bool)
    rows, flagged = Rows(np.zeros(size), **design), 0
    for seed in range(30):
        effects = np.random.default_rng(seed).normal(size=size)
        flagged += worse_groups(effects.copy(), rows, tested, seed)[1].min() <= 0.05
    assert flagged <= 4
    assert worse_groups(effects + 2 * (rows.group == 0), rows, tested, 0)[1][0] <= 0.05


def first_comparison(*columns, **keywords):
    return ff.compare(*columns, **keywords).table("comparisons").row(0, named=True)


def test_equal_models_have_equal_average_precision_where_positives_are_rare():
    truth, different = np.arange(200) < 100, 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        shared = rng.normal(3 * truth - 1.5, 0.8)
        scores = [expit(rng.normal(shared, 0.6)) for _ in range(2)]
        row = first_comparison(truth, y_score=scores, prevalence=0.01, metrics=["ap"])
        different += row["verdict"] != "inconclusive"
    assert different <= 3


def test_no_verdict_without_a_test_and_the_reason_is_given():
    truth = np.arange(40) % 2
    scores, keywords = [0.2 + 0.6 * truth, 0.4 + 0.2 * truth], {"metrics": ["log_loss"]}
    row = first_comparison(truth, y_score=scores, cluster=[7] * 40, **keywords)
    assert row["verdict"] == "inconclusive" and "two clusters" in row["reason"]
    row = first_comparison(truth, y_score=[scores[0], 1.0 - truth], **keywords)
    assert "infinite" in row["reason"]


def test_agreement_on_twenty_positives_leaves_wilsons_width():
    truth = [1] * 20 + [0] * 20
    row = first_comparison(truth, [truth, [1] * 40], metrics=["recall"])
    assert (row["low"], row["high"]) == pytest.approx((-0.161, 0.161), abs=1e-3)


def test_an_infinite_ratio_has_a_finite_bound_that_more_rows_raise():
    rule = {"lr_plus": 20}
    report = ff.from_counts(tp=20, fp=0, fn=0, tn=20)
    half = report.check(at_least=rule).rules[0].rows_needed * 6 // 10
    assert ff.from_counts(tp=half, fp=0, fn=0, tn=half).check(at_least=rule).passed
    assert np.isfinite(report["diagnostic_odds_ratio"].low)
