"""The metrics that scikit-learn's names brought into the catalogue, as `evaluate` gives them."""

import numpy as np
import pytest
from sklearn import metrics as theirs

import fourfold as ff

pytestmark = pytest.mark.usefixtures("uncompiled")

RNG = np.random.default_rng(0)
CLASSES, PROBABILITIES = RNG.integers(3, size=60), RNG.dirichlet([2, 2, 2], 60)
MARKS = RNG.integers(2, size=(2, 60, 4))
WEIGHT = RNG.uniform(0.5, 2, 60)


@pytest.mark.parametrize(
    ("name", "reference", "y", "score"),
    [
        ("hinge_loss", theirs.hinge_loss, CLASSES, PROBABILITIES * 9),
        ("d2_log_loss", theirs.d2_log_loss_score, CLASSES, PROBABILITIES),
        ("d2_brier", theirs.d2_brier_score, CLASSES == 0, PROBABILITIES[:, 0]),
    ],
)
def test_scores_of_the_other_task(name, reference, y, score):
    found = ff.evaluate(y, y_score=score, metrics=[name], sample_weight=WEIGHT)[name]
    assert found.value == pytest.approx(reference(y, score, sample_weight=WEIGHT))
    assert found.low < found.value < found.high


def test_hamming_loss_of_several_labels():
    found = ff.evaluate(*MARKS, task="multilabel", metrics=["hamming_loss"])["hamming_loss"]
    assert found.low < found.value == pytest.approx(theirs.hamming_loss(*MARKS))


def test_weighted_kappa_over_very_many_classes():
    """Shifting n evenly used classes by one, cyclically, has exact values."""
    n = 40_000
    y = np.arange(n)
    report = ff.evaluate(y, np.roll(y, 1), metrics=["linear_kappa", "qwk"], interval=None)
    assert 1 - report["linear_kappa"].value == pytest.approx(6 * (n - 1) / (n * n - 1))
    assert 1 - report["qwk"].value == pytest.approx(6 * (n - 1) / (n * n - 1))


def test_weighted_kappa_follows_the_order_of_labels():
    order = ["low", "mid", "high"]
    y, p = np.array(order)[CLASSES], np.array(order)[PROBABILITIES.argmax(axis=1)]
    found = ff.evaluate(y, p, labels=order, metrics=["qwk"])["qwk"].value
    assert found == pytest.approx(theirs.cohen_kappa_score(y, p, labels=order, weights="quadratic"))


@pytest.mark.parametrize(
    ("name", "reference", "settings"),
    [
        ("d2_tweedie", theirs.d2_tweedie_score, {"power": 1}),
        ("d2_absolute_error", theirs.d2_absolute_error_score, {}),
    ],
)
def test_the_error_of_a_d2_score_is_its_response_to_weights(name, reference, settings):
    rng, cluster = np.random.default_rng(1), np.arange(60) % 5
    y = rng.gamma(3, size=60)
    p = y * rng.lognormal(0, 0.3, 60)

    def moved(which, step):
        return reference(y, p, sample_weight=WEIGHT * (1 + step * (cluster == which)), **settings)

    effects = np.array([(moved(which, 1e-6) - moved(which, -1e-6)) / 2e-6 for which in range(5)])
    report = ff.evaluate(y, p, metrics=[name], sample_weight=WEIGHT, cluster=cluster, **settings)
    assert report[name].stderr == pytest.approx(np.sqrt(effects @ effects * 5 / 4), rel=1e-5)


@pytest.mark.parametrize(
    ("name", "y", "reason"),
    [
        ("rmsle", [-1.0, 0.5, 2.0], "−1 or less"),
        ("poisson_deviance", [-0.5, 0.0, 2.0], "a truth is negative"),
        ("gamma_deviance", [0.0, 0.5, 2.0], "not above 0"),
        ("d2_pinball", [0.1, 0.1, 0.1], "same in every row"),
        ("d2_tweedie", [0.1, 0.1, 0.1], "same in every row"),
    ],
)
def test_undefined_values_say_why(name, y, reason):
    found = ff.evaluate(y, [0.5, 1.5, 2.5], metrics=[name])[name]
    assert np.isnan(found.value) and reason in found.reason


def test_a_power_without_a_distribution_is_refused():
    with pytest.raises(ff.InputError, match="No Tweedie distribution"):
        ff.evaluate([0.5, 1.5], [0.5, 2.5], metrics=["tweedie_deviance"], power=0.5)
