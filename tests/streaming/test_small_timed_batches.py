"""Small batches with times wait together, and are still refused one by one."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import fourfold as ff

START = np.datetime64("2026-03-01", "s")


def batch(rng, numbers=False):
    seconds = rng.integers(20 * 86_400, size=50)
    time = seconds / 86_400 if numbers else START + seconds.astype("m8[s]")
    return {"y_true": rng.integers(2, size=50), "y_score": rng.random(50), "time": time}


@pytest.mark.parametrize("numbers", [False, True])
@pytest.mark.parametrize("sliced", [False, True])
def test_they_give_the_periods_of_one_pass(numbers, sliced):
    rng, accumulator = np.random.default_rng(0), ff.Accumulator()
    more = {"by": np.arange(50) % 2} if sliced else {}
    batches = [batch(rng, numbers) | more for _ in range(30)]
    for one in batches:
        accumulator.update(**one)
    whole = ff.evaluate(**{k: np.concatenate([one[k] for one in batches]) for k in batches[0]})
    assert_frame_equal(accumulator.report().table("periods"), whole.table("periods"))


@pytest.mark.parametrize(
    ("bad", "message"), [("NaT", "missing value"), ("1970-01-01", "periods of 1h"), (None, "time")]
)
def test_a_bad_time_is_refused_with_its_batch(bad, message):
    rng, accumulator = np.random.default_rng(0), ff.Accumulator(every="1h")
    for _ in range(5):
        accumulator.update(**batch(rng))
    last = batch(rng)
    if bad:
        last["time"][7] = np.datetime64(bad)
    else:
        del last["time"]
    with pytest.raises(ff.InputError, match=message):
        accumulator.update(**last)
    assert accumulator.report().table("periods")["rows"].sum() == 250
