"""Periods, and the finer cells of time by which rows are grouped until the periods are known.

Cells are the coarsest of some nested lengths that cuts the time so far into enough of them. They
only ever grow, so any split into batches ends with the same ones.
"""

import re
from datetime import UTC, timedelta, timezone
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, option, quoted
from fourfold.inputs.containers import Array
from fourfold.inputs.keys import as_keys, united
from fourfold.inputs.times import (
    DAY,
    HOUR,
    MINUTE,
    NO_ZONE,
    NUMBERS,
    OFFSET_BITS,
    OWN_OFFSETS,
    SECOND,
    as_datetime,
    local_time,
    utc_offset,
    zone_called,
)

MOST_PERIODS = 100_000
_FEWEST_CELLS, _MOST_CHOSEN = 60, 100
_UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1}
_MONTHS = {"y": 12, "q": 3, "mo": 1}
_WORDS = {
    "y": "year yearly",
    "q": "quarter quarterly",
    "mo": "month monthly",
    "w": "week weekly",
    "d": "day daily",
    "h": "hour hourly hr",
    "m": "minute min",
    "s": "second sec",
    "ms": "millisecond",
}
_SPELLINGS = {word: unit for unit, words in _WORDS.items() for word in (unit, *words.split())}
_DECIMAL = [factor * 10**power for power in range(16) for factor in (1, 5)]
_CELLS = [*_DECIMAL[:7], *(unit * x for unit in (SECOND, MINUTE) for x in (5, 15, 60))]
_CELLS += [3 * HOUR, 6 * HOUR, 12 * HOUR, DAY]
_CHOICES = ("1ms", "10ms", "100ms", "1s", "5s", "15s", "1m", "5m", "15m", "1h", "1d", "1w", "1mo")


def checked_every(name: str, value: Any) -> str:
    """Give a period in its one spelling: "1d" for "day" and "24h", or "10" for numbers."""
    text = value
    if isinstance(value, timedelta | np.timedelta64):
        span: Any = np.timedelta64(value)
        unit = {"M": "mo", "Y": "y"}.get(np.datetime_data(span.dtype)[0])
        text = f"{span.astype(int)}{unit}" if unit else f"{span / np.timedelta64(1, 'ms'):.15g}ms"
    elif isinstance(value, Real) and not isinstance(value, bool):
        text = f"{float(value):.15g}"
    found = re.fullmatch(r"(\d{1,12}(?:\.\d{1,3})?)? *([A-Za-z]*)", str(text).strip())
    # To pandas, M and MS are months. To Polars, m and ms are minutes and milliseconds.
    if found and found[0] and found[2] not in ("M", "MS") and (count := float(found[1] or 1)):
        word = found[2].lower()
        if not word:
            return f"{count:.15g}"
        unit = _SPELLINGS.get(word) or _SPELLINGS.get(word.removesuffix("s"))
        if unit and count.is_integer():
            table = _MONTHS if unit in _MONTHS else _UNITS
            length = int(count) * table[unit]
            # Weeks start on Mondays, and other periods of seven days do not.
            unit = next(x for x in table if length % table[x] == 0 and (x != "w" or unit == "w"))
            return f"{length // table[unit]}{unit}"
    raise InputError(
        f'{option(name)} must be a period such as "15m", "1h", "1d", "1w", "1mo" or "1y", or a '
        f"number if {option('time')} holds numbers; not {quoted(str(value))}."
    )


class Period(NamedTuple):
    """A length of time: in months, or else in milliseconds. Periods are numbered from 1970."""

    name: str
    length: int
    months: int = 0

    @classmethod
    def called(cls, name: str) -> "Period":
        """Read what `checked_every` gave."""
        count = name.rstrip("dhmoqswy")
        if (unit := name[len(count) :]) in _MONTHS:
            return cls(name, DAY, int(count) * _MONTHS[unit])
        return cls(name, round(float(count) * _UNITS.get(unit, SECOND)))

    @property
    def in_words(self) -> tuple[int, str]:
        """Such as (15, "minute"); for numbers, (1, "period")."""
        count = self.name.rstrip("dhmoqswy")
        unit = self.name[len(count) :]
        return (int(count), _WORDS[unit].split()[0]) if unit else (1, "period")

    @property
    def _origin(self) -> int:
        return 4 * DAY if self.name.endswith("w") else 0

    def number(self, local: Any) -> Array:
        """Give the number of the period in which each local time lies."""
        if self.months:
            return np.asarray(local, "M8[ms]").astype("M8[M]").astype(np.int64) // self.months
        return (np.asarray(local, np.int64) - self._origin) // self.length

    def start(self, number: Array) -> Array:
        """Give the local time at which each period starts."""
        if self.months:
            return (number * self.months).astype("M8[M]").astype("M8[ms]").astype(np.int64)
        return number * self.length + self._origin


class Clock(NamedTuple):
    """What is known of the times so far."""

    every: str | None
    basis: str
    first: int
    """The earliest local time; likewise `last`."""
    last: int

    def checked(self, name: str) -> "Clock":
        """Refuse a period that does not suit the column, or that makes too many."""
        if self.every is None:
            return self
        if self.every[-1].isalpha() == self._of_numbers:
            held, remedy = "times", 'Give it a unit, as in "1d"'
            if self._of_numbers:
                held, remedy = "numbers", "Pass a number, or convert the column to times"
            raise InputError(f"{name} holds {held}, but {option('every', self.every)}. {remedy}.")
        if (count := self._count(Period.called(self.every))) > MOST_PERIODS:
            first, last = (self.shown(x, SECOND) for x in (self.first, self.last))
            raise InputError(
                f"{name} runs from {first} to {last}, which makes {count:,} periods of "
                f"{self.every}. Pass a longer period as {option('every')}, or mend those times."
            )
        return self

    def merge(self, other: "Clock") -> "Clock":
        """Give the clock of both sets of rows."""
        bases = {self.basis, other.basis}
        # Text has an offset for each row, which differs between summer and winter.
        if len(bases) > 1 and not all(x == OWN_OFFSETS or x.startswith("UTC") for x in bases):
            ours, theirs = (_IN_WORDS.get(x.basis, f"times in {x.basis}") for x in (self, other))
            raise InputError(
                f"{option('time')} holds {ours} in some rows and {theirs} in others, so their "
                "periods would not line up. Give all rows the same kind of time, in one zone."
            )
        basis = self.basis if len(bases) == 1 else OWN_OFFSETS
        first, last = min(self.first, other.first), max(self.last, other.last)
        return Clock(self.every, basis, first, last).checked(option("time"))

    def _count(self, period: Period) -> int:
        return int(period.number(self.last) - period.number(self.first)) + 1

    @property
    def cell(self) -> int:
        """The length of a cell. Each period is made of whole ones."""
        lengths = _DECIMAL if self._of_numbers else _CELLS
        if self.every is not None:
            period = Period.called(self.every).length
            lengths = [x for x in lengths if period % x == 0]
            lengths += [period] if lengths[-1] != DAY else []
        enough = (x for x in lengths if self.last // x - self.first // x >= _FEWEST_CELLS - 1)
        return max(enough, default=lengths[0])

    @property
    def candidates(self) -> list[Period]:
        """The periods that the report may yet have, from the shortest."""
        if self.every is not None:
            return [Period.called(self.every)]
        names = [f"{x / SECOND:.15g}" for x in _DECIMAL] if self._of_numbers else _CHOICES
        *some, longest = map(Period.called, (*names, *(["1y"] if names is _CHOICES else [])))
        return [*(x for x in some if self._count(x) <= _MOST_CHOSEN), longest]

    def period(self, cells: Array) -> Period:
        """Give `every`. Or else the shortest usual period that makes few enough of them.

        None is much shorter than the gaps between the times, so a table of whole days gets days.
        """
        if self.every is not None:
            return Period.called(self.every)
        times, candidates = np.unique(local_time(cells)), self.candidates
        gap = np.median(np.diff(times)) if times.size > 1 else SECOND if self._of_numbers else DAY
        if self._of_numbers and not (np.diff(times) % gap).any() and not gap % self.cell:
            candidates.append(Period.called(f"{gap / SECOND:.15g}"))
        elif not self._of_numbers:
            candidates += map(Period.called, ("2w", "1q"))
        # A month has at least 28 days.
        least = {x: x.length * (28 * x.months or 1) for x in candidates}
        fitting = [x for x in candidates if least[candidates[0]] <= least[x] <= gap]
        return max(fitting, key=least.__getitem__, default=candidates[0])

    @property
    def _of_numbers(self) -> bool:
        return self.basis == NUMBERS

    def rounded(self, stamps: Array, length: int | None = None) -> Array:
        """Give the stamp of each time's cell, or of the start of another `length`."""
        length = length or self.cell
        starts = local_time(stamps) // length * length << OFFSET_BITS
        return starts | stamps & ((1 << OFFSET_BITS) - 1) if self.keeps_offset(length) else starts

    def keeps_offset(self, length: int) -> bool:
        """The hour that comes twice when clocks go back is two periods, but its day is one."""
        return length <= HOUR and self.basis not in (NUMBERS, NO_ZONE)

    def coarsened(self, keys: Array, length: int | None = None) -> tuple[Array, Array]:
        """Give slices' keys with their times `rounded`, and the new code of each old one."""
        stamps, others = parted(keys)
        rounded = self.rounded(stamps, length)
        if others is not None:
            rounded = as_keys([(x, *y) for x, y in zip(rounded.tolist(), others, strict=True)])
        merged, (codes,) = united([rounded])
        return merged, codes

    def positions(self, period: Period, cells: Array) -> Array:
        """Number the cells' periods, so that neighbours differ by 1."""
        local = local_time(cells)
        if period.months or not self.keeps_offset(period.length):
            return period.number(local)
        return period.number(period.start(period.number(local)) - utc_offset(cells))

    def starts(self, period: Period, cells: Array) -> tuple[int, list[Any]]:
        """Give the first position, and when each period starts up to the last, empty or not."""
        filled, index = np.unique(self.positions(period, cells), return_index=True)
        every = np.arange(filled[0], filled[-1] + 1)
        if period.months or not self.keeps_offset(period.length):
            local = period.start(every).tolist()
            return int(filled[0]), [self.shown(x, period.length) for x in local]
        # An empty period goes on from the last one that has rows, and has its offset.
        before = filled.searchsorted(every, "right") - 1
        known = cells[index][before]
        local = period.start(period.number(local_time(known)) + every - filled[before])
        zone, times = zone_called(self.basis), []
        for start, offset in zip(local.tolist(), utc_offset(known).tolist(), strict=True):
            time = as_datetime(start).replace(tzinfo=timezone(timedelta(milliseconds=offset)))
            times.append(time.astimezone(zone) if zone else time)
        return int(filled[0]), times

    def shown(self, local: int, length: int) -> Any:
        """Give the start of a period as a date, a time or a number."""
        if self._of_numbers:
            return local / SECOND if length % SECOND else local // SECOND
        time = as_datetime(local)
        if not length % DAY:
            return time.date()
        # By way of UTC, a time that the clocks skipped becomes the one that they skipped to.
        zone = zone_called(self.basis)
        return time.replace(tzinfo=zone).astimezone(UTC).astimezone(zone) if zone else time


_IN_WORDS = {
    NUMBERS: "numbers",
    NO_ZONE: "times without a zone",
    OWN_OFFSETS: "times with their own offsets",
}


def parted(keys: Array) -> tuple[Array, list[tuple[Any, ...]] | None]:
    """Give the stamp in each slice's key, and its values of `by` if there are any."""
    if keys.dtype != object:
        return keys, None
    return np.array([key[0] for key in keys], np.int64), [key[1:] for key in keys]
