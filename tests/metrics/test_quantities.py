"""Metrics of predicted quantities, and distances, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import assume, given
from scipy import sparse

from fourfold import metrics
from tests.metrics.parity import (
    agree,
    containers,
    generators,
    halved,
    pick,
    sizes,
    some_of,
    weights_for,
)

JOINS = {"multioutput": ("raw_values", "uniform_average", "variance_weighted", [1, 3, 0])}
ALPHA = {"alpha": (0, 0.25, 0.9, 1)}
POWER = {"power": (-1, 0, 0.5, 1, 1.2, 1.8, 2, 3)}
OPTIONS = {
    "mean_squared_error": JOINS,
    "root_mean_squared_error": JOINS,
    "mean_absolute_error": JOINS,
    "median_absolute_error": JOINS,
    "mean_absolute_percentage_error": JOINS,
    "mean_squared_log_error": JOINS,
    "root_mean_squared_log_error": JOINS,
    "max_error": {},
    "r2_score": JOINS | {"force_finite": (False,)},
    "explained_variance_score": JOINS | {"force_finite": (False,)},
    "mean_pinball_loss": JOINS | ALPHA,
    "mean_poisson_deviance": {},
    "mean_gamma_deviance": {},
    "mean_tweedie_deviance": POWER,
    "d2_absolute_error_score": JOINS,
    "d2_pinball_score": JOINS | ALPHA,
    "d2_tweedie_score": POWER,
}
every_function = pytest.mark.parametrize("name", OPTIONS)


@every_function
@halved
@given(generators, sizes, containers)
def test_values_warnings_and_refusals(name, rng, rows, wrap):
    shape = pick(rng, rows, rows, (rows, 1), (rows, 3) if "multioutput" in OPTIONS[name] else rows)
    y = rng.integers(pick(rng, -2, 0, 1, 1), pick(rng, 2, 9, 9, 99), size=shape) * pick(rng, 1, 0.5)
    p = pick(rng, y, rng.integers(1, 9, size=shape), y + rng.integers(4, size=shape) / 4)
    options = some_of(rng, **OPTIONS[name]) | some_of(rng, **OPTIONS[name])
    if name != "max_error":
        options["sample_weight"] = weights_for(rng, rows)
    if name == "d2_tweedie_score" and rows > 1:
        # scikit-learn crashes if the mean has no deviance, and has none for a mean of 0 or less.
        weight = (
            np.ones(rows)
            if options["sample_weight"] is None
            else np.array(options["sample_weight"])
        )
        assume(np.ptp(y[weight > 0]) > 0 and weight @ y > 0)
    if options.get("power", 0) < 0:
        # On large values, scikit-learn's rounding error exceeds the tolerance.
        y, p = y / 16, p / 16
    agree(name, wrap(y), wrap(p), **options)


@every_function
@pytest.mark.parametrize("shape", [(70_000,), (30, 600), (9000, 8)])
def test_compiled_kernels_on_many_rows(name, shape):
    rng = np.random.default_rng(0)
    y = rng.gamma(2, size=shape)
    p = y * rng.lognormal(0, 0.2, shape)
    options = {"power": 1.4} if "power" in OPTIONS[name] else {}
    agree(name, y, p, compiled=True, **options)
    if name != "max_error":
        agree(name, y, p, sample_weight=rng.random(shape[0]), compiled=True, **options)


@every_function
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, None, "text"])
@pytest.mark.parametrize("side", [0, 1])
def test_values_that_are_not_finite_are_refused_even_without_weight(name, bad, side):
    pair = [[1.0, 2.0, 3.0], [1.0, 2.0, 4.0]]
    pair[side][1] = bad
    for options in [{}] if name == "max_error" else [{}, {"sample_weight": [1, 0, 1]}]:
        with pytest.raises(ValueError, match=f"{('y_true', 'y_pred')[side]} has 1 .* row 1"):
            getattr(metrics, name)(*pair, **options)


@pytest.mark.parametrize(
    "pair", [([], []), ([1, 2], [1]), ([[1, 2]], [[1, 2, 3]]), (1, 1), (np.array([1j]),) * 2]
)
def test_malformed_shapes_are_refused_alike(pair):
    with pytest.raises(ValueError):
        metrics.mean_absolute_error(*pair)
    agree("mean_absolute_error", *pair)


@pytest.mark.parametrize("name", [name for name in OPTIONS if "multioutput" in OPTIONS[name]])
def test_infinity_in_one_of_several_outputs_is_refused(name):
    with pytest.raises(ValueError, match="y_true has 1 infinite value"):
        getattr(metrics, name)([[1, 2], [3, np.inf]], [[1, 2], [3, np.inf]])


def test_residual_sum_of_squares():
    y, p = [[1, 10], [2, 20]], [[2, 10], [4, 23]]
    assert metrics.residual_sum_of_squares(y, p) == 14
    assert metrics.residual_sum_of_squares(y, p, multioutput="uniform_average") == 7
    found = metrics.residual_sum_of_squares(
        y, p, sample_weight=[1e40, 2e40], multioutput="raw_values"
    )
    assert found == pytest.approx([9e40, 18e40])


@given(generators, containers)
def test_euclidean_distances(rng, wrap):
    x, y = rng.integers(9, size=(4, 3)) / 2, rng.integers(9, size=(5, 3)) / 2
    options = some_of(rng, squared=(True,), X_norm_squared=((x**2).sum(1), [1, 2]))
    agree(
        "euclidean_distances",
        pick(rng, wrap, sparse.csr_array)(x),
        pick(rng, None, wrap(y), y[:, :2]),
        **options,
    )
