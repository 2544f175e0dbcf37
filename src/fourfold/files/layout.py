"""Where the table is in a text file or sheet: its separator, header row and decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest

from fourfold.errors import InputError, listed
from fourfold.files.cells import MISSING

Row = list[str]
SAMPLED_ROWS = 120
TOTAL_PROBLEM = "looks like a row of totals, which would be counted as data. Remove it."
UNITS_PROBLEM = (
    "looks like a row of units, with signs or words where the rows below have numbers. Remove it; "
    "or, if it is data, move it further down."
)
_TOTALS = ("total", "totals", "grand total", "sum", "summe", "gesamt")
_LONGEST_TITLE = 50
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*(e[-+]?\d+)?%?", re.IGNORECASE)
# Three digits after the mark could be a group of thousands, unless no group could come before it.
_DECIMAL = re.compile(r"[-+−]?(?:(?:0|\d{4,})([.,])\d+|\d+([.,])(?:\d\d?|\d{4,}))")

# Also amounts of money and dates.
_FIGURE = re.compile(r"\W*\d[\W\de]*", re.IGNORECASE)
_DASHES = ("-", "--", "–", "—")
# A digit in a unit is a power or a stated range, as in m2, 10^9/L, 1/s and (0-1).
_UNIT = re.compile(r"(?![-+]?(inf|∞))(\D|(?<=[a-z^])\d)+|1\S*/\D+|[(\[]\d+[-–]\d+[)\]]", re.I)


@dataclass(frozen=True)
class Layout:
    """How a table is laid out."""

    separator: str
    header: Row
    #: The name of each field of a row; "" where it has none.
    fields: Row
    #: How many lines come before the first row of data.
    skipped: int
    #: How many fields most rows have, the empty ones at the end included.
    width: int
    decimal_mark: str | None


def settle(text: str, name: str) -> Layout:
    """Find the separator, header row and decimal mark from the start of a text file.

    >>> layout = settle("Results, May\\n\\ny;p\\n1;0,9\\n0;0,2\\n", "may.csv")
    >>> layout.separator, layout.fields, layout.skipped, layout.decimal_mark
    (';', ['y', 'p'], 3, ',')
    """
    declared = re.match(r'"?sep=(.)"?\W*?\n', text, re.IGNORECASE)
    if declared and declared[1].isascii() and declared[1] != '"':
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        # Commas come last in a tie, since they also stand in numbers and titles.
        marks = [mark for mark in "\t;|," if mark in text] or [","]
        separator = min(marks, key=lambda mark: _misfits(_split(text, mark)[0]))
        if _usual_width(_split(text, separator)[0]) == 1 and not _misfits(_split(text, " ")[0])[0]:
            separator = " "
    rows, lines = _split(text, separator)
    at = header_row(rows, name)
    if units := units_row(rows, at):
        raise InputError(f"line {lines[units]:,} of {name} {UNITS_PROBLEM}")
    header, below = trimmed(rows[at]), [row for row in rows[at + 1 :] if any(row)]
    quoted_start = text.split("\n", lines[at])[-1].startswith('"')
    named_rows = _has_row_names(header, below, trusted=separator != "," or quoted_start)
    fields = ["", *header] if named_rows else header
    width = max(_usual_width(below), len(fields))
    return Layout(separator, header, fields, lines[at], width, decimal_mark(below))


def header_row(rows: Sequence[Row], name: str) -> int:
    """Find the row of column names below any titles and notes."""
    filled = {at: count for at, row in enumerate(rows) if (count := sum(map(bool, row)))}
    if not filled:
        raise InputError(f"{name} is empty. It needs a row of column names and rows of data.")
    width = _usual_width(rows)
    wide = [at for at in filled if len(trimmed(rows[at])) > 1 and not rows[at][0].startswith("# ")]
    best, *later = wide if width > 1 and wide else list(filled)
    for at in later[:_LONGEST_TITLE]:
        header, row, below = rows[best], rows[at], rows[at + 1 :]
        # An index column has no name, so the header may have one filled cell fewer than its rows.
        gain = filled[at] - filled[best] - (not header[0] and all(trimmed(header)[1:]))
        set_apart = not any(rows[at - 1]) or header[0].endswith(":") or filled[best] > width
        is_better = gain > 0 or (set_apart and filled[at] > 1 and _has_numbers(below))
        if is_better and filled[at] <= width and _heads(row, below):
            data = list(filter(any, rows[best + 1 :]))
            if _has_row_names(trimmed(header), data, trusted=True):
                break
            best = at
    names = [cell for cell in rows[best] if cell]
    if all(map(_NUMBER.fullmatch, names)) and names != [str(i) for i in range(len(names))]:
        raise InputError(
            f"{name} starts with numbers ({listed(names, 4)}) where the column names should be. "
            "Add a first row that names the columns."
        )
    return best


def units_row(rows: Sequence[Row], header: int) -> int | None:
    """Find a row of units under the header. As data it would be a class, or missing values.

    >>> units_row([["town", "price"], ["", "$"], ["Ayr", "80"], ["Ely", "95"]], 0)
    1
    """
    filled = [at for at in range(header + 1, len(rows)) if any(rows[at])]
    if len(filled) < 3 or rows[filled[0]] == rows[header]:
        return None
    first, *below = (rows[at] for at in filled)
    if _has_numbers([first]) or len(first) < 2 or not any(map(_FIGURE.fullmatch, below[0])):
        return None
    units, others = 0, 0
    for cell, *under in zip_longest(first, *below, fillvalue=""):
        values = [value for value in under if value.lower() not in MISSING]
        if cell and cell not in _DASHES:
            over_numbers = values and all(map(_FIGURE.fullmatch, values))
            if over_numbers and cell.lower() not in MISSING and _UNIT.fullmatch(cell):
                units += 1
            else:
                others += 1
    # One stray word beside real labels is a flaw in a row of data.
    return filled[0] if units > 1 or not others else None


def decimal_mark(rows: Sequence[Row]) -> str | None:
    """Name the decimal mark, if the cells that can be read only one way agree on it."""
    matches = (_DECIMAL.fullmatch(cell) for row in rows for cell in row[:100])
    marks = {match[1] or match[2] for match in matches if match}
    return marks.pop() if len(marks) == 1 else None


def trimmed(row: Row) -> Row:
    """Drop the empty cells at the end of a row."""
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return row[:end]


def can_recur(header: Row) -> bool:
    """Tell whether a row that equals the header is the header again; one of numbers is data."""
    return len(header) > 1 and not all(_NUMBER.fullmatch(cell) for cell in header if cell)


def is_total(row: Row) -> bool:
    """Tell whether a row starts as a spreadsheet's line of totals does."""
    return next(filter(None, row), "").strip().rstrip(":").lower() in _TOTALS


def _split(text: str, separator: str) -> tuple[list[Row], list[int]]:
    """Split the first rows into cells, and give the line on which each ends."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    lines = []
    with suppress(csv.Error):
        for row, _ in zip(reader, range(SAMPLED_ROWS), strict=False):
            rows.append([cell.strip() for cell in row])
            lines.append(reader.line_num)
    return rows, lines


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _misfits(rows: Sequence[Row]) -> tuple[int, int]:
    """Count the rows that a separator fails to split, then the quotes that it leaves in cells."""
    unsplit = sum(len(row) == 1 and bool(row[0]) for row in rows)
    return unsplit, sum("".join(row).count('"') for row in rows)


def _has_numbers(rows: Sequence[Row]) -> bool:
    return any(map(_NUMBER.fullmatch, next(filter(any, rows), [])))


def _heads(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a row reads as names: words that do not come again in their columns."""
    words = [c for c in row if c and c.lower() not in MISSING and not _NUMBER.fullmatch(c)]
    others = [cell for cell in row if cell and cell not in words]
    # Columns of probabilities may be named for classes that are counted from 0 or 1.
    counts = [[str(first + i) for i in range(max(len(others), 2))] for first in (0, 1)]
    if not words or not any(map(any, below)) or (others and others not in counts):
        return False
    pairs = (pair for other in below if other != row for pair in zip(row, other, strict=False))
    return not any(cell == under and cell in words for cell, under in pairs)


def _has_row_names(header: Row, below: Sequence[Row], *, trusted: bool) -> bool:
    """Recognise R's layout, in which each row starts with a name that the header leaves out."""
    if not below or not all(header) or _usual_width(below) != len(header) + 1:
        return False
    if len({row[0] for row in below}) < len(below) or not any(row[-1] for row in below):
        return False
    if _heads(below[0], below[1:]) and _has_numbers(below[1:]):
        return False
    # Between commas, the extra field could instead be the decimals of a number.
    return trusted or decimal_mark(below) == "."
