"""A quick run of the simulations. Limits allow three standard errors of so few runs."""

import pytest

from benchmarks import honesty


def slack(runs):
    return 3 * (0.05 * 0.95 / runs) ** 0.5


@pytest.mark.parametrize("design", honesty.DESIGNS)
def test_intervals_cover(design):
    least = 0.91 if design.startswith("20 positives") else 0.93
    for name, share in honesty.coverage(design, 800).items():
        assert least - slack(800) <= share <= 0.97 + slack(800), name


@pytest.mark.parametrize("design", ["negatives kept 1 in 10", "100 clusters of 10"])
def test_equal_models_are_rarely_called_different(design):
    assert max(honesty.false_differences(design, 250).values()) <= 0.05 + slack(250)


def test_nothing_is_found_where_rows_are_alike():
    assert max(honesty.false_findings(40).values()) <= 0.05 + slack(40)


def test_the_tuned_cost_is_not_optimistic():
    ratios = honesty.tuned_cost(250)
    assert 0.96 <= ratios["cross-fitted"] <= 1.04 and ratios["same rows"] < 0.92
