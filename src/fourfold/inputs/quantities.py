"""One feature's values as floats, with nothing lost from big integers or from dates."""

import datetime as dt
import re
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from fourfold.inputs.columns import Column, extremes
from fourfold.inputs.containers import EXACT_INTEGERS, Array

Kind = Literal["number", "date", "duration", "category"]

_TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?")


class Quantity(NamedTuple):
    """Each value is ``values + rest``; NaN is missing. Times count seconds, dates from 1970 UTC."""

    values: Array
    rest: Array | None = None
    kind: Kind = "number"


def quantity(source: Column) -> Quantity | None:
    """Read numbers, dates or durations; None if the column holds text or other objects."""
    values = source.values
    if source.categories is not None:
        table = _of_objects(source)
        if table is None:
            return None
        found = Quantity(
            table.values[values], None if table.rest is None else table.rest[values], table.kind
        )
    elif values.dtype.kind in "US":
        return None
    else:
        found = of_array(values)
    if source.missing is None:
        return found
    return found._replace(values=np.where(source.missing, np.nan, found.values))


def written_dates(source: Column) -> Quantity | None:
    """Read text such as 2025-01-31 or 2025-01-31 09:30; None unless every value is like that."""
    if source.categories is None:
        if not _ISO_DATE.fullmatch(str(source.values[0])):
            return None
        distinct, codes = np.unique(source.values, return_inverse=True)
        source = replace(source, values=codes, categories=distinct.tolist())
    assert source.categories is not None
    dates: list[Any] = [None] * len(source.categories)
    for code in _codes_in_use(source):
        text = source.categories[code]
        if not (isinstance(text, str) and _ISO_DATE.fullmatch(text)):
            return None
        try:
            dates[code] = dt.datetime.fromisoformat(text)
        except ValueError:
            return None
    return quantity(replace(source, categories=dates))


def _codes_in_use(source: Column) -> Array:
    codes = source.values if source.missing is None else source.values[~source.missing]
    return np.flatnonzero(np.bincount(codes.astype(np.intp)))


def of_array(values: Array) -> Quantity:
    """Read an array of numbers, dates or durations, of any shape."""
    if values.dtype.kind in "mM":
        return _of_times(values)
    floats = values.astype(np.float64, copy=False)
    if values.dtype.kind == "f" or values.itemsize < 8 or not values.size:
        return Quantity(floats)
    if max(map(abs, extremes(floats))) < EXACT_INTEGERS:
        return Quantity(floats)
    low = values & 0x7FF
    return Quantity(floats, ((values - low).astype(np.float64) - floats) + low)


def _of_times(times: Array) -> Quantity:
    kind: Kind = "date" if times.dtype.kind == "M" else "duration"
    unit = np.datetime_data(times.dtype)[0]
    if unit not in _TICKS_PER_SECOND:
        unit = "ns" if unit in ("ps", "fs", "as") else "s"
    ticks = times.astype(f"{times.dtype.kind}8[{unit}]", copy=False).view(np.int64)
    per_second = _TICKS_PER_SECOND.get(unit, 1)
    # Towards zero, so that a short negative duration keeps its digits.
    within = np.fmod(ticks, per_second)
    seconds, fraction = ((ticks - within) // per_second).astype(np.float64), within / per_second
    values = seconds + fraction
    rest = (seconds - values) + fraction
    absent = np.isnat(times)
    values[absent], rest[absent] = np.nan, 0
    return Quantity(values, rest if rest.any() else None, kind)


def _of_objects(source: Column) -> Quantity | None:
    """The value of each of a column's categories."""
    assert source.categories is not None
    used = _codes_in_use(source)
    items = [source.categories[code] for code in used]
    if all(isinstance(item, int | float) or _is_other_number(item) for item in items):
        found = _of_numbers(source, items)
    elif any(all(isinstance(item, time) for item in items) for time in (dt.date, dt.timedelta)):
        found = _of_times(np.array([_as_numpy(item) for item in items]))
    else:
        return None
    table = np.zeros((2, max(len(source.categories), 1)))
    table[0, used], table[1, used] = found.values, 0 if found.rest is None else found.rest
    return Quantity(table[0], None if found.rest is None else table[1], found.kind)


def _is_other_number(item: Any) -> bool:
    return hasattr(item, "__float__") and not isinstance(item, str | bytes)


def _of_numbers(source: Column, items: list[Any]) -> Quantity:
    assert source.categories is not None
    whole = [isinstance(item, int) and abs(item) >= EXACT_INTEGERS for item in items]
    if not any(whole):
        return Quantity(np.array([float(item) for item in items]))
    huge = [isinstance(item, int) and item.bit_length() > 1023 for item in source.categories]
    if any(huge):
        remedy = "They are beyond the range of floats: use a larger unit."
        source.refuse(np.array(huge)[source.values], "very large integer", remedy)
    rest = [item - int(float(item)) if big else 0 for item, big in zip(items, whole, strict=True)]
    return Quantity(np.array([float(item) for item in items]), np.array(rest, np.float64))


def _as_numpy(time: Any) -> Any:
    if hasattr(time, "to_numpy"):
        return time.to_numpy()
    if isinstance(time, dt.timedelta):
        return np.timedelta64(time)
    if isinstance(time, dt.datetime) and time.tzinfo is not None:
        time = time.astimezone(dt.UTC).replace(tzinfo=None)
    return np.datetime64(time)
