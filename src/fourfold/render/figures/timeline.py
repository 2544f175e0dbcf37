"""An axis of time: where periods lie on it, and its ticks."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta, timezone
from math import ceil, floor, log10
from typing import Any

import numpy as np

from fourfold.inputs.clock import Period
from fourfold.inputs.times import DAY
from fourfold.render.figures.marks import Axis

Ticks = tuple[list[float], list[str]]

_EPOCH, _ONE_DAY = datetime(1970, 1, 1, tzinfo=UTC), timedelta(days=1)
_MOST_TICKS, _LETTERS = 6, 36
"""How many ticks an axis has at most, and how many letters fit along it on a phone."""
_ROUND = {
    "ms": (1, 2, 5, 10, 20, 50, 100, 200, 500),
    "s": (1, 2, 5, 10, 15, 30),
    "m": (1, 2, 5, 10, 15, 30),
    "h": (1, 2, 3, 6, 12),
    "d": (1, 2, 3, 4),
    "w": (1, 2),
    "mo": (1, 2, 3, 6),
}
_STEPS = [Period.called(f"{size}{unit}") for unit, sizes in _ROUND.items() for size in sizes]
_YEARS = [digit * 10**power for power in range(4) for digit in (1, 2, 5)]
_FIRST_DAY, _LAST_DAY = ((x - _EPOCH.date()).days for x in (date.min, date.max))


def time_axis(starts: Sequence[Any], every: str, title: str) -> tuple[Axis, Any]:
    """Give an axis for periods that start at these dates, times or numbers, and their places."""
    period = Period.called(every)
    if not isinstance(starts[0], date):
        places, length = np.array(starts, np.float64), float(every)
        limits = _around(places, length)
        ticks = _first_that_fits(_round_numbers(places[0], places[-1], length), limits)
        return Axis(title, limits=limits, ticks=ticks), places
    times = [x if isinstance(x, datetime) else datetime.combine(x, time()) for x in starts]
    clocks = np.array([(x.replace(tzinfo=UTC) - _EPOCH) / _ONE_DAY for x in times])
    # Places are in elapsed time, so the hour that comes twice has two. Ticks are by the clock.
    places = clocks - [(x.utcoffset() or timedelta()) / _ONE_DAY for x in times]
    local = np.rint(clocks * DAY).astype(np.int64)
    low, high = _around(places, period.length / DAY * (30 * period.months or 1))
    limits = max(low, _FIRST_DAY + 1), min(high, _LAST_DAY)
    choices = ((places[at].tolist(), _labels([times[x] for x in at])) for at in _round_times(local))
    ticks = _first_that_fits(choices, limits)
    return Axis(title, limits=limits, ticks=ticks, first=starts[0]), places


def _around(places: Any, length: float) -> tuple[float, float]:
    margin = max(length / 2, 0.015 * np.ptp(places))
    return float(places[0] - margin), float(places[-1] + margin)


def as_times(places: Any, first: date) -> list[Any]:
    """Turn places back into times. They keep the `first`'s offset, since Plotly ignores offsets."""
    moments = [_EPOCH + timedelta(milliseconds=x) for x in np.rint(np.multiply(places, DAY))]
    if isinstance(first, datetime) and (offset := first.utcoffset()) is not None:
        return [x.astimezone(timezone(offset)) for x in moments]
    if isinstance(first, datetime) or np.any(np.mod(places, 1)):
        return [x.replace(tzinfo=None) for x in moments]
    return [x.date() for x in moments]


def _first_that_fits(choices: Iterable[Ticks], limits: tuple[float, float]) -> Ticks:
    """Give the first ticks whose labels stay apart on a phone."""
    for places, labels in choices:
        letters = 1 + max(len(line) for label in labels for line in label.split("\n"))
        if (np.diff(places) * _LETTERS >= letters * (limits[1] - limits[0])).all():
            break
    return places, labels


def _round_times(local: Any) -> Iterator[Sequence[int]]:
    """Offer ever fewer periods: the first of each hour, day, month or other round stretch."""
    if local.size <= _MOST_TICKS:
        yield list(range(local.size))
    # A millisecond before the first period shows whether that one opens a stretch.
    times = np.r_[local[0] - 1, local]
    years = np.asarray(times, "M8[ms]").astype("M8[Y]").astype(np.int64) + 1970
    stretches = [*(step.number(times) for step in _STEPS), *(years // x for x in _YEARS)]
    openings = (np.flatnonzero(np.diff(x)) for x in stretches)
    yield from (x.tolist() for x in openings if 1 < x.size <= _MOST_TICKS)
    yield from ([0, -1], [0])


def _labels(times: list[datetime]) -> list[str]:
    """Spell ticks as briefly as is exact. A second line has the day or year, where that changes."""
    if any(x.time() != time() for x in times):
        detail = "minutes"
        if any(x.second or x.microsecond for x in times):
            detail = "milliseconds" if any(x.microsecond for x in times) else "seconds"
        clocks = [x.time().isoformat(detail) for x in times]
        pairs = [(a, f"{x.day} {x:%b}") for a, x in zip(clocks, times, strict=True)]
        if detail == "milliseconds":
            pairs = [(x[5:], x[:5]) for x in clocks]
    elif any(x.day > 1 for x in times):
        pairs = [(f"{x.day} {x:%b}", str(x.year)) for x in times]
    elif any(x.month > 1 for x in times):
        pairs = [(f"{x:%b}", str(x.year)) for x in times]
    else:
        return [str(x.year) for x in times]
    earlier = [None, *(below for _, below in pairs)]
    return [a + f"\n{b}" * (b != last) for (a, b), last in zip(pairs, earlier, strict=False)]


def _round_numbers(first: float, last: float, length: float) -> Iterator[Ticks]:
    """Offer ever rounder numbers. They may be years, so they have no commas."""
    power = floor(log10(length))
    for step in (digit * 10.0**x for x in range(power, power + 8) for digit in (1, 2, 5)):
        multiples = range(ceil(first / step - 1e-9), floor(last / step + 1e-9) + 1)
        if step >= length and 1 < len(multiples) <= _MOST_TICKS:
            values = [round(x * step, 3) for x in multiples]
            yield values, [f"{x:.15g}" for x in values]
    for values in ([first, last], [first]):
        yield values, [f"{x:.15g}" for x in values]
