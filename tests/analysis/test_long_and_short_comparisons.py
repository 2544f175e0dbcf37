"""Long inputs are merged by their outcomes before they are paired, and short ones are not."""

import numpy as np
import pytest

import fourfold as ff


@pytest.mark.parametrize("metric", ["accuracy", "f1", "mcc"])
def test_repeated_rows_compare_as_their_frequencies_do(metric):
    rng = np.random.default_rng(0)
    truth, times = rng.random(300) < 0.4, rng.integers(30, 60, 300)
    models = {name: truth ^ (rng.random(300) < 0.2) for name in "ab"}
    asked = {"metrics": [metric], "reference": "a"}
    short = ff.compare(truth, y_pred=models, frequency=times, **asked)
    repeated = {name: x.repeat(times) for name, x in models.items()}
    long = ff.compare(truth.repeat(times), y_pred=repeated, **asked)
    shown = (
        x.table("comparisons").select("difference", "low", "high").row(0) for x in (long, short)
    )
    assert next(shown) == pytest.approx(next(shown))
