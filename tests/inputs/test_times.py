"""Times in every form fall in the periods that Polars' own calendar gives."""

from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fourfold as ff


def periods(time, **keywords):
    values = np.arange(len(time)) % 2
    return ff.evaluate(value=values, time=time, interval=None, **keywords).table("periods")


def filled(time, **keywords):
    table = periods(time, **keywords).filter(pl.col("rows") > 0)
    return dict(zip(table["period"], table["rows"], strict=True))


def some_times(zone, days, size=600):
    seconds = np.random.default_rng(0).integers(days * 86_400, size=size)
    utc = pl.Series(np.datetime64("2025-10-20", "us") + seconds.astype("m8[s]"))
    return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else utc


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Kolkata", "Europe/Berlin", "America/Denver"])
@pytest.mark.parametrize("every", ["15m", "1h", "6h", "1d", "3d", "1w", "2w", "1mo", "1q", "1y"])
def test_periods_are_those_of_polars(zone, every):
    times = some_times(zone, 16 if every[-1] in "mh" else 500)
    starts = times.dt.truncate(every)
    starts = starts if every[-1] in "mh" else starts.dt.date()
    table = periods(times, every=every).filter(pl.col("rows") > 0)
    assert table.select("period", "rows").equals(
        starts.alias("period").value_counts(name="rows").sort("period")
    )


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x.to_pandas(),
        lambda x: pd.DatetimeIndex(x.to_pandas()),
        lambda x: x.to_pandas().astype(object),
        lambda x: x.to_arrow(),
        lambda x: x.to_list(),
        lambda x: x.dt.cast_time_unit("ns"),
        lambda x: [time.isoformat() for time in x],
        lambda x: np.array([str(time) for time in x]),
        lambda x: pa.array([str(time) for time in x]),
    ],
)
@pytest.mark.parametrize("every", ["1h", "1d"])
def test_every_container_keeps_the_zone(form, every):
    times = some_times("Europe/Berlin", 10)

    found, expected = (periods(x, every=every) for x in (form(times), times))
    assert found["period"].to_physical().equals(expected["period"].to_physical())
    assert found["rows"].equals(expected["rows"])


def test_the_hour_that_comes_twice_is_two_periods_and_none_is_skipped():
    for day, hours in ((date(2025, 10, 26), 25), (date(2026, 3, 29), 23)):
        ends = [
            datetime(*day.timetuple()[:3], x, tzinfo=ZoneInfo("Europe/Berlin")) for x in (0, 23)
        ]
        table = periods(ends, every="1h")
        assert table["period"].dtype == pl.Datetime("us", "Europe/Berlin")
        assert table["rows"].to_list() == [1, *[0] * (hours - 2), 1]


def test_a_fixed_offset_parts_the_days():
    zone = timezone(timedelta(hours=5, minutes=30))
    times = pd.Series(pd.to_datetime(["2026-03-01 18:29", "2026-03-01 18:31"], utc=True))
    assert filled(times.dt.tz_convert(zone), every="1d") == {date(2026, 3, x): 1 for x in (1, 2)}


@pytest.mark.parametrize(
    "texts",
    [
        ["2026-03-14 15:05", "2026-03-15"],
        ["2026/3/14 15:05:00", "2026/3/15 0:00"],
        ["3/14/2026 3:05 PM", "3/15/2026 12:00 AM"],
        ["14/03/2026 15:05", "15/03/2026"],
        ["14-Mar-2026 15:05", "March 15, 2026"],
        ["14.03.2026 15:05", "15.3.2026"],
    ],
)
def test_dates_as_spreadsheets_save_them(texts):
    assert list(filled(texts, every="1h")) == [datetime(2026, 3, 14, 15), datetime(2026, 3, 15)]


@pytest.mark.parametrize(
    ("time", "every", "message"),
    [
        (["3/4/2026", "3/5/2026"], None, "whether the day or the month"),
        (["2026-03-01", "soon"], None, "unreadable time.*soon"),
        (["2026-03-01", "2026-02-30"], None, "unreadable time"),
        (["2026-03-01T10:00", "2026-03-01T10:00Z"], None, "with a zone and without"),
        (["2026-03-01", None], None, "missing value"),
        ([True, False], None, "holds no times"),
        ([1, 2], "1d", "holds numbers"),
        ([10**18, 1], None, "very large number"),
        (["2026-03-01", "2026-03-02"], 1, "holds times"),
        (["2026-03-01", "2026-03-02"], "1M", "must be a period"),
        (["2026-03-01", "2026-03-02"], "0d", "must be a period"),
        (["1970-01-01", "2026-03-02"], "1h", "runs from 1970"),
    ],
)
def test_refusals(time, every, message):
    with pytest.raises(ff.InputError, match=message):
        periods(time, every=every)


def test_every_needs_time():
    with pytest.raises(ff.InputError, match="needs the rows' times"):
        ff.evaluate([0, 1], [0, 1], every="1d")


@pytest.mark.parametrize(
    "every", ["day", "daily", "1D", "24h", "1 days", timedelta(days=1), np.timedelta64(1, "D")]
)
def test_spellings_of_a_period(every):
    report = ff.evaluate([0, 1], [0, 1], time=[date(2026, 3, 1)] * 2, every=every)
    assert report.to_dict()["settings"]["every"] == "1d"


@pytest.mark.parametrize(
    ("step", "size", "every"),
    [
        ("1m", 43_200, "1d"),
        ("1m", 2_880, "1h"),
        ("1s", 3_600, "1m"),
        ("1d", 1, "1d"),
        ("1d", 3, "1d"),
        ("1d", 365, "1w"),
        ("1d", 1_500, "1mo"),
        ("1w", 4, "1w"),
        ("1mo", 3, "1mo"),
        ("1q", 10, "1q"),
    ],
)
def test_the_period_that_is_chosen(step, size, every):
    start = pl.Series([datetime(2026, 1, 1, tzinfo=UTC)] * size)
    count, unit = pl.int_range(size, eager=True).cast(str), step[1:]
    report = ff.evaluate(value=np.ones(size), time=start.dt.offset_by(count + unit))
    assert report.to_dict()["settings"]["every"] == every


def test_numbers_are_steps():
    assert filled([3, 3, 5, 12]) == {3: 2, 5: 1, 12: 1}
    assert len(periods(np.arange(10) * 250)) == 10
    assert filled(np.arange(25), every=10) == {0: 10, 10: 10, 20: 5}
    assert filled([0.1, 0.3, 0.35, -0.1], every=0.1) == {-0.1: 1, 0.1: 1, 0.3: 2}


def test_by_on_timestamps_points_to_time():
    times, values = some_times(None, 30).alias("ts"), np.arange(600) % 2
    with pytest.raises(ff.InputError, match='pass time="ts"'):
        ff.evaluate(value=values, by=times)
    days = ff.evaluate(value=values, by=times.dt.date())
    assert [note.code for note in days.warnings if "time=" in note.message] == ["by_times"]


def test_a_period_that_starts_when_the_clocks_skip():
    times = pd.date_range("2026-03-08", periods=20, freq="15min", tz="America/New_York")
    assert periods(times, every="2h")["period"].dt.hour().to_list() == [0, 3, 4]


def test_a_stray_time_is_named():
    times = np.datetime64("2026-03-01T00:00") + np.arange(100)
    assert not ff.evaluate(value=np.arange(100), time=times).warnings
    times[0] = np.datetime64("1970-01-01")
    (note,) = ff.evaluate(value=np.arange(100), time=times).warnings
    assert "between 1970-01-01 and 2026-01-01: 1 row before, and 99 after" in note.message
