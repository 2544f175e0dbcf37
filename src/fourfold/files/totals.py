"""Rows of totals, known by their arithmetic: they equal the sums or means of other rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fourfold.files.rows import SAMPLED_ROWS

TOTAL_PROBLEM = (
    "looks like a row of totals: it holds the sums or means of other rows. Remove it; or, if "
    "it is data, move it to the middle."
)
_SUM = (
    r"tota(?:l|ls|le|al|les)|sum(?:s|me|a)?|somm[ae]|(?:ins)?gesamt\w*|итого|всего|[合总總][計计]"
)
_OTHER = r"all|overall|count|mean|average|avg|mittelwert|moyenne|media|promedio"
_SUM_LABEL, _LABEL = (
    rf"(?i)^\W*(?:(?:grand|sub|column)[ -]?)?(?:{words})(?:\W.*)?$"
    for words in (_SUM, f"{_SUM}|{_OTHER}")
)
# A total may be followed by a mean, a deviation and the like.
_CLOSING_ROWS = 8
# Fewer values than this add up to the next one by chance.
_FEWEST_TERMS = 5

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Rows = Sequence[Sequence[str]]
Cells = Callable[[], Iterable[pl.DataFrame]]


@dataclass(frozen=True)
class _Sums:
    """The count, count of nonzero values, sum and sum of magnitudes of each column's numbers."""

    count: Floats
    terms: Floats
    total: Floats
    size: Floats

    def plus(self, values: Floats) -> "_Sums":
        return _Sums(
            self.count + np.isfinite(values).sum(axis=0),
            self.terms + (abs(values) > 0).sum(axis=0),
            self.total + np.nansum(values, axis=0),
            self.size + np.nansum(abs(values), axis=0),
        )

    def is_sum(self, value: Floats, rounding: Floats, or_more: bool) -> Flags:
        # Each term may have been rounded too.
        slack = np.minimum(rounding * (1 + np.sqrt(self.count)), abs(value) / 100)
        is_equal = abs(value - self.total) <= slack + 1e-9 * self.size
        return is_equal | (or_more & (abs(value) >= self.size))

    def is_mean(self, value: Floats, rounding: Floats) -> Flags:
        slack = np.minimum(rounding, abs(value) / 20) + 1e-9 * abs(value)
        return abs(value - self.total / self.count) <= slack


_NO_ROWS = _Sums(*np.zeros((4, 1)))


def total_row(head: Rows, tail: Rows, cells: Cells) -> int | None:
    """Find a row of totals at the top of a table or near its end, counting from 0.

    `head` and `tail` hold roughly the first and the last rows. Only if they give cause are all the
    `cells` read, as text.

    >>> rows = [["a", "1"], ["b", "2"], ["Total", "3"]]
    >>> total_row(rows, rows, lambda: [pl.DataFrame(rows, orient="row")])
    2
    """
    if (found := _closing_total(tail, cells, _CLOSING_ROWS)) is not None or len(head) < 3:
        return found
    rows = 0

    def first_row_last() -> Iterator[pl.DataFrame]:
        nonlocal rows
        first, rows = None, 0
        for frame in filter(len, cells()):
            yield frame.slice(1 if first is None else 0)
            first, rows = frame[:1] if first is None else first, rows + len(frame)
        yield from [] if first is None else [first]

    found = _closing_total([*head[1:], *head[:1]], first_row_last, 1)
    return 0 if found == rows - 1 else None


def _closing_total(tail: Rows, cells: Cells, closing: int) -> int | None:
    """Find a total among the last `closing` rows, or a subtotal a little above them."""
    if len(tail) < 2:
        return None
    columns = {str(at): column for at, column in enumerate(zip(*tail, strict=True))}
    last = pl.DataFrame(columns)
    # A number with either decimal mark may also be read with the other, so each is tried.
    marks = ".," if re.search(r"\d,\d|[1-9]\.\d{3}\b", " ".join(chain(*tail[-closing:]))) else "."
    with np.errstate(all="ignore"):
        for mark in marks:
            if _first_total(last, _NO_ROWS, _NO_ROWS, mark, closing, roughly=True) is None:
                continue
            above, group, start, kept = _NO_ROWS, _NO_ROWS, 0, None
            for frame in cells():
                kept = frame if kept is None else pl.concat([kept, frame])
                passed = max(len(kept) - SAMPLED_ROWS, 0)
                values, _ = _numbers(kept[:passed], mark)
                ends = np.flatnonzero(_labelled(kept[:passed], _SUM_LABEL).any(axis=1))
                group = _NO_ROWS.plus(values[ends[-1] + 1 :]) if len(ends) else group.plus(values)
                above, start, kept = above.plus(values), start + passed, kept[passed:]
            at = None if kept is None else _first_total(kept, above, group, mark, closing)
            if at is not None:
                return start + at
    return None


def _first_total(
    last: pl.DataFrame, head: _Sums, group: _Sums, mark: str, closing: int, roughly: bool = False
) -> int | None:
    """Test the last rows against those above.

    `head` sums the rows before them, and `group` those since a subtotal. `roughly` allows for
    earlier rows that have not been read.
    """
    values, rounding = _numbers(last, mark)
    labelled, sum_labels = _labelled(last, _LABEL), _labelled(last, _SUM_LABEL)
    empty, start = _labelled(last, r"^\s*$"), 0
    for at in range(1, len(last)):
        is_closing, value = at >= len(last) - closing, values[at]
        says_sum = sum_labels[at].any()
        if not (is_closing or says_sum):
            continue
        above, has_value = head.plus(values[:at]), np.isfinite(value)
        is_sum = above.is_sum(value, rounding[at], roughly)
        is_mean = above.is_mean(value, rounding[at])
        many, several = above.terms >= _FEWEST_TERMS, above.terms > 1
        lacks_label = (empty[at] & ~empty[:at].any(axis=0) & (above.count == 0)).any()
        if (is_sum & (several if lacks_label else many)).sum() > 1:
            return at
        if says_sum:
            part, group, start = group.plus(values[start:at]), _NO_ROWS, at + 1
            if (part.is_sum(value, rounding[at], roughly) & (part.terms > 1)).sum() > 1:
                return at
        if not (is_closing and has_value.any()):
            continue
        # A word that other rows share is a class, as in "poor", "average" and "good".
        columns = (last.to_series(int(i)) for i in np.flatnonzero(labelled[at]))
        if any((column == column[at]).sum() == 1 for column in columns):
            is_count = (value == above.count) | (above.count == 0)
            is_every = (is_sum | is_mean | is_count)[has_value].all()
            if roughly or is_every or (is_sum & several & (value != 0)).any():
                return at
        # Under any other label, a mean must have more digits than chance would match.
        if has_value.sum() > 1 and is_mean[has_value].all():
            spread = np.nanmax(abs(values[:at] - value), axis=0, initial=0)
            if (many & (spread > 1e4 * rounding[at]))[has_value].all():
                return at
    return None


def _labelled(cells: pl.DataFrame, pattern: str) -> Flags:
    found = pl.concat(cells.get_columns()).fill_null("").str.contains(pattern)
    return found.to_numpy().reshape(cells.width, cells.height).T


def _numbers(cells: pl.DataFrame, mark: str) -> tuple[Floats, Floats]:
    """Give each cell's number, or NaN, and half a unit of its last digit."""
    noise = rf"[\s'’$€£¥%{',' if mark == '.' else '.'}]"
    text = pl.concat(cells.get_columns()).str.replace_all(noise, "")
    text = text.str.replace_many([",", "−"], [".", "-"])
    places = text.str.extract(r"\.(\d+)").str.len_bytes().fill_null(0).to_numpy()
    values = text.cast(pl.Float64, strict=False).to_numpy()
    shape = cells.width, cells.height
    values = np.where(np.isfinite(values), values, np.nan)
    return values.reshape(shape).T, (0.5 * 0.1**places).reshape(shape).T
