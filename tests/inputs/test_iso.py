"""Long columns of ISO text are read in bulk, to the same result as one at a time."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fourfold as ff
from fourfold.inputs import iso
from fourfold.inputs.columns import by_position, column
from fourfold.inputs.times import read_times


def texts(between="T", zones=("",)):
    rng = np.random.default_rng(0)
    times = np.datetime64("1969-12-20", "us") + rng.integers(2 * 10**12, size=5000).astype("m8[us]")
    cuts = rng.choice([19, 21, 22, 23, 26], times.size)
    ends = rng.choice(zones, times.size)
    each = zip(times.astype(str), cuts, ends, strict=True)
    return [text[:cut].replace("T", between) + end for text, cut, end in each]


@pytest.mark.parametrize("between", "T ")
@pytest.mark.parametrize("zones", [[""], ["Z"], ["+00:00"], ["-03:30"], ["+01:00", "+02:00"]])
def test_bulk_reading_agrees_with_pythons_parser(between, zones):
    written = texts(between, zones)
    found = iso.iso_times(pl.Series(written), "time", by_position)
    expected = read_times(column(written, "time"))
    assert (found.basis, found.values.tolist()) == (expected.basis, expected.values.tolist())


@pytest.mark.parametrize(
    "odd", [None, "", "2026-02-30T00:00:00", "2026-02-03T25:00:00", "2026-02-03T00:00:00Z"]
)
@pytest.mark.parametrize("place", [0, 4000])
def test_any_other_row_is_left_to_the_usual_reading(odd, place):
    written = texts()
    written[place] = odd
    assert iso.iso_times(pl.Series(written), "time", by_position) is None


def test_a_file_gives_the_periods_of_its_lists(tmp_path):
    rng, written = np.random.default_rng(0), texts(zones=["+01:00", "+02:00"])
    truth, score = rng.random(len(written)) < 0.3, rng.random(len(written))
    pl.DataFrame({"label": truth, "score": score, "at": written}).write_csv(tmp_path / "log.csv")
    found = ff.evaluate(data=tmp_path / "log.csv", time="at")
    expected = ff.evaluate(truth, y_score=score, time=written)
    assert_frame_equal(found.table("periods"), expected.table("periods"))
