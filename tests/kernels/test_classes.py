"""The exponential inside the softmax's sums is as good as the library's."""

from decimal import Decimal, localcontext

import numpy as np
import pytest

from fourfold.kernels.classes import sum_masses
from fourfold.kernels.compiler import short_run


@pytest.mark.parametrize("interpreted", [0, 10**9])
def test_each_mass_is_within_two_units_in_the_last_place(interpreted):
    rng = np.random.default_rng(0)
    halfway = np.log(2) * (np.arange(0, 1080, 7) + 0.5)
    gaps = np.r_[halfway, 760 * rng.random(1000), 10 ** rng.uniform(-20, 1, 500), 0, 1e300, np.inf]
    first, out = np.zeros(gaps.size, np.int32), np.empty(gaps.size)
    with short_run(elements=interpreted):
        sum_masses(np.c_[first, -gaps], first, first, 1.0, out)
    with localcontext(prec=40):
        exact = np.array([float(Decimal(-x).exp()) for x in gaps])
    assert (np.abs(out - exact) <= 2 * np.spacing(exact)).all()
    assert out[-3:].tolist() == [1, 0, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [3, 33, 1025, 5000])
def test_rows_of_any_width_leave_out_their_own_column(width, dtype):
    rng = np.random.default_rng(width)
    scores, left_out = 9 * rng.standard_normal((401, width), dtype), rng.integers(width, size=401)
    masses = np.exp(2 * (scores - scores.max(1, keepdims=True).astype(float)))
    sum_masses(scores, scores.argmax(1), left_out, 2.0, out := np.empty(401))
    expected = masses.sum(1, where=np.arange(width) != left_out[:, None])
    assert out == pytest.approx(expected, rel=1e-13, abs=0)
