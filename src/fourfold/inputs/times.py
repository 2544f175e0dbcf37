"""The column of `time`, as one integer for each row that keeps its local time and its offset."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import repeat
from operator import attrgetter, floordiv
from typing import Any

import numpy as np

from fourfold.errors import InputError, option
from fourfold.inputs.columns import Column, missing_rows, numbers
from fourfold.inputs.containers import Array
from fourfold.inputs.time_text import as_datetimes
from fourfold.kernels.coding import factorize, look_up
from fourfold.kernels.stamps import ends_and_bits

SECOND = 1000
"""Times are counted in milliseconds, and plain numbers in thousandths."""
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
NUMBERS, NO_ZONE, OWN_OFFSETS = "numbers", "none", "as written"
"""What `Times.basis` holds in place of the name of a zone."""
OFFSET_BITS = 12
"""A stamp has the local time above these bits, and in them 0 or the minutes east of UTC + 2048."""
_UTC_BITS, _EPOCH, _LARGEST = 2048, datetime(1970, 1, 1), 2.0**50
_QUARTER, _IN_A_MILLISECOND = 15 * MINUTE, {"<M8[us]": 10**3, "<M8[ns]": 10**6}


@dataclass(slots=True)
class Times(Column):
    """Stamps. They go first among the columns of `by`, since periods are slices."""

    basis: str = NO_ZONE
    """The time zone, whose midnights part the days."""

    def shown(self, stamp: int) -> str:
        """Spell a stamp for a message."""
        local = local_time(stamp)
        return f"{local / SECOND:.15g}" if self.basis == NUMBERS else str(as_datetime(local))

    def take(self, rows: Array) -> Column:
        """Keep these row numbers. Once stamps are coded by cell, every code stays in use."""
        taken = Column.take(self, rows)
        if self.categories is not None:
            taken.values, kept = factorize(taken.values, (0, len(self.categories) - 1))
            taken.categories = [self.categories[at] for at in kept.tolist()]
        return taken


def local_time(stamps: Any) -> Any:
    """Give the milliseconds since 1970 on the local clock."""
    return stamps >> OFFSET_BITS


def utc_offset(stamps: Any) -> Any:
    """Give the milliseconds by which the local clock is ahead of UTC; 0 without a zone."""
    bits = stamps & ((1 << OFFSET_BITS) - 1)
    return (bits - _UTC_BITS) * (bits > 0) * MINUTE


def as_datetime(milliseconds: int) -> datetime:
    """Undo `local_time`."""
    return _EPOCH + timedelta(milliseconds=milliseconds)


def zone_called(basis: str) -> tzinfo | None:
    """Give the zone of a `basis`, if it is one."""
    if basis in (NUMBERS, NO_ZONE, OWN_OFFSETS):
        return None
    if basis.startswith("UTC"):
        return datetime.strptime(basis[3:] or "Z", "%z").tzinfo
    from zoneinfo import ZoneInfo

    return ZoneInfo(basis)


def read_times(source: Column) -> Times:
    """Read dates, times, text that spells either, or plain numbers such as steps."""
    if isinstance(source, Times):
        return source
    if source.values.ndim != 1:
        raise InputError(f"{source.name} has several columns. {option('time')} takes one.")
    missing, kind = missing_rows(source), source.values.dtype.kind
    if missing is not None and missing.all():
        stamps, basis = np.zeros(missing.size, np.int64), NO_ZONE
    elif kind == "M":
        stamps, basis = _of_instants(source, missing)
    elif kind in "US":
        codes, texts = factorize(source.values)
        return read_times(Column(codes, source.name, texts.astype(str).tolist(), missing))
    elif source.categories is not None and not any(map(_is_number, source.categories)):
        stamps, basis = _of_objects(source, missing)
    elif kind in "bm":
        raise InputError(f"{source.name} holds no times. Pass dates, times or numbers.")
    else:
        ticks = np.nan_to_num(numbers(source).astype(np.float64) * SECOND, posinf=np.inf)
        if (beyond := np.abs(ticks) > 2 * _LARGEST).any():
            source.refuse(beyond, "very large number", "Convert the column to times first.")
        stamps, basis = ticks.round().astype(np.int64) << OFFSET_BITS, NUMBERS
    told = (missing, source.headers, source.index, source.locate)
    return Times(stamps, source.name, None, *told, basis=basis)


def _is_number(item: Any) -> bool:
    return isinstance(item, int | float) and item == item


def _of_instants(source: Column, missing: Array | None) -> tuple[Array, str]:
    values = source.values
    if missing is not None:
        values = np.where(missing, values[missing.argmin()], values)
    # NumPy divides integers several times faster than it converts times.
    if finer := _IN_A_MILLISECOND.get(values.dtype.str):
        ticks = values.view(np.int64) // finer
    elif values.dtype == "M8[D]":
        ticks = values.view(np.int64) * DAY
    else:
        ticks = values.astype("M8[ms]").view(np.int64)
    if (zone := source.zone) is None:
        return np.left_shift(ticks, OFFSET_BITS, out=ticks), NO_ZONE
    shifts = _shifts_in(zone, ticks)
    ticks <<= OFFSET_BITS
    return np.add(ticks, shifts, out=ticks), _name_of(zone)


def _shifts_in(zone: tzinfo, ticks: Array) -> Array:
    """Give the `_shifts` of times in UTC; just one, if all have the same."""

    def at(instants: Array) -> Array:
        times = (as_datetime(x).replace(tzinfo=UTC).astimezone(zone) for x in instants.tolist())
        return _shifts(_milliseconds(map(datetime.utcoffset, times), instants.size))

    # Clocks change on a quarter of an hour, and never twice in a day.
    low, high, _ = ends_and_bits(ticks)
    if high - low < DAY * ticks.size:
        daily = at(np.append(np.arange(low, high, DAY), high))
        if (daily == daily[0]).all():
            return daily[:1]
    codes, quarters = factorize(ticks // _QUARTER, (low // _QUARTER, high // _QUARTER))
    days, day = np.unique(quarters * _QUARTER // DAY * DAY, return_inverse=True)
    shifts = at(days)[day]
    changing = shifts != at(days + DAY - 1)[day]
    shifts[changing] = at(quarters[changing] * _QUARTER)
    return look_up(shifts, codes)


def _name_of(zone: tzinfo) -> str:
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return name.removeprefix("Etc/") if name.endswith("UTC") else name
    offset = zone.utcoffset(None)
    return OWN_OFFSETS if offset is None else timezone(offset).tzname(None)


def _of_objects(source: Column, missing: Array | None) -> tuple[Array, str]:
    """Read Python's and pandas' dates and times, and text."""
    items, used = source.categories or [], np.zeros(len(source.categories or []), np.bool_)
    used[source.values if missing is None else source.values[~missing]] = True
    if not used.all():
        # A category that no row has must not decide anything, so a used one stands in for it.
        items = [items[at] for at in np.where(used, np.arange(used.size), used.argmax()).tolist()]
    times = as_datetimes(items, source, missing)
    names = {_name_of(zone) if zone else NO_ZONE for zone in set(map(attrgetter("tzinfo"), times))}
    if NO_ZONE in names and len(names) > 1:
        raise InputError(f"{source.name} has times with a zone and without. Give all of them one.")
    basis = names.pop() if len(names) == 1 else OWN_OFFSETS
    epoch = _EPOCH if basis == NO_ZONE else _EPOCH.replace(tzinfo=UTC)
    stamps = _milliseconds((time - epoch for time in times), len(times)) << OFFSET_BITS
    if basis != NO_ZONE:
        stamps += _shifts(_milliseconds(map(datetime.utcoffset, times), len(times)))
    return stamps[source.values], basis


def _milliseconds(durations: Iterable[Any], size: int) -> Array:
    return np.fromiter(map(floordiv, durations, repeat(timedelta(milliseconds=1))), np.int64, size)


def _shifts(offsets: Array) -> Array:
    """Give what turns stamps of UTC without a zone into those of local time."""
    minutes = offsets // MINUTE
    return (minutes * MINUTE << OFFSET_BITS) + minutes + _UTC_BITS
