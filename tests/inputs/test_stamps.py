"""Stamps keep the local time and the offset that Python's own zones give."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from fourfold.inputs.columns import column
from fourfold.inputs.times import local_time, read_times, utc_offset

MILLISECOND = timedelta(milliseconds=1)


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "Australia/Lord_Howe", "Asia/Kathmandu"])
@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
@pytest.mark.parametrize(("start", "days"), [("2026-03-28", 9), ("2026-06-01", 2), ("1968", 9000)])
def test_stamps_agree_with_zoneinfo(zone, unit, start, days):
    since = np.random.default_rng(0).integers(days * 86_400 * 10**6, size=2000)
    instants = (np.datetime64(start, "us") + since.astype("m8[us]")).astype(f"M8[{unit}]")
    series = pl.Series(instants).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    stamps = read_times(column(series, "time")).values
    utc = (time.replace(tzinfo=UTC) for time in instants.astype("M8[us]").tolist())
    local = [time.astimezone(ZoneInfo(zone)) for time in utc]
    assert utc_offset(stamps).tolist() == [time.utcoffset() // MILLISECOND for time in local]
    epoch = datetime(1970, 1, 1)
    expected = [(time.replace(tzinfo=None) - epoch) // MILLISECOND for time in local]
    assert local_time(stamps).tolist() == expected
