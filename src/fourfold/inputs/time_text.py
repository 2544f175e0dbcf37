"""Times that come as text or as objects, the way people and spreadsheets write them."""

import re
from datetime import date, datetime
from typing import Any

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.columns import Column
from fourfold.inputs.containers import Array

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?(?:[ T](.+))?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})(?:,? (.+))?")
_MONTH_NAMED = re.compile(r"(?:(\d\d?)[ -])?([A-Za-z]{3,9})[ -](?:(\d\d?),? )?(\d{4})(?:,? (.+))?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME_OF_DAY = re.compile(r"(\d\d?)(:[\d:.]+?) ?([ap]m)?( ?(?:Z|UTC|[+-][\d:]+))?", re.IGNORECASE)
_ISO = "Write times as 2026-03-14 or 2026-03-14T09:30:00+01:00."


def as_datetimes(items: list[Any], source: Column, missing: Array | None) -> list[datetime]:
    """Read the `items` that a column's codes stand for, or name the rows that hold no time."""
    try:
        return list(map(datetime.fromisoformat, items))
    except (TypeError, ValueError):
        times = _with_year_last(items, list(map(_as_time, items)), source)
    if not all(times):
        unread = np.array([x is None for x in times])[source.values]
        source.refuse(unread if missing is None else unread & ~missing, "unreadable time", _ISO)
    return times


def _as_time(item: Any) -> datetime | None:
    if hasattr(item, "start_time"):
        return item.start_time
    if isinstance(item, date):
        return item if isinstance(item, datetime) else datetime(item.year, item.month, item.day)
    if not isinstance(item, str):
        return None
    try:
        return datetime.fromisoformat(item)
    except ValueError:
        if found := _YEAR_FIRST.fullmatch(item.strip()):
            return _spelled(found[1], found[2], found[3] or "1", found[4])
    if (found := _MONTH_NAMED.fullmatch(item.strip())) and found[2][:3].lower() in _MONTHS:
        month = str(_MONTHS.index(found[2][:3].lower()) + 1)
        return _spelled(found[4], month, found[1] or found[3] or "1", found[5])
    return None


def _spelled(year: str, month: str, day: str, rest: str | None) -> datetime | None:
    if not (found := _TIME_OF_DAY.fullmatch(rest or "0:00")):
        return None
    hour, minutes, half, zone = found.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    zone = zone.strip().upper().replace("UTC", "Z")
    try:
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hours:02}{minutes}{zone}")
    except ValueError:
        return None


def _with_year_last(items: list[Any], times: list[Any], source: Column) -> list[Any]:
    """Read dates as spreadsheets save them, if the column shows whether the day comes first."""
    found = [_YEAR_LAST.fullmatch(x.strip()) if isinstance(x, str) else None for x in items]
    if not (parts := [x for x in found if x]):
        return times
    day_first = any(int(x[1]) > 12 or x[2] == "." for x in parts)
    if not day_first and not any(int(x[3]) > 12 for x in parts):
        raise InputError(
            f'{source.name} has dates such as "{parts[0][0]}", and none shows whether the day or '
            f"the month comes first. {_ISO}"
        )
    month, day = (3, 1) if day_first else (1, 3)
    pairs = zip(times, found, strict=True)
    return [time or (x and _spelled(x[4], x[month], x[day], x[5])) for time, x in pairs]
