"""How a text file lays out its table: the separator, the first row and the decimal mark."""

import csv
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from fourfold.errors import InputError
from fourfold.files.heading import (
    UNITS_PROBLEM,
    Heading,
    has_row_names,
    header_row,
    heading_of,
    units_row,
)
from fourfold.files.rows import SAMPLED_ROWS, Row, decimal_mark, usual_width


@dataclass(frozen=True)
class Layout:
    """How a table is laid out in a text file."""

    separator: str
    heading: Heading
    #: How many lines come before the first row of data.
    start: int
    #: How many fields most rows have, the empty ones at the end included.
    width: int
    decimal_mark: str | None


def settle(text: str, name: str) -> Layout | None:
    """Find the separator, header row and decimal mark of a text file; None if it has one column.

    >>> layout = settle("Results, May\\n\\ny;p\\n1;0,9\\n0;0,2\\n", "may.csv")
    >>> layout.separator, layout.heading.fields, layout.start, layout.decimal_mark
    (';', ['y', 'p'], 3, ',')
    """
    if re.fullmatch(r"(\[.*\]\n+)+", text):
        return None
    declared = re.match(r'"?sep=(.)"?\W*?\n', text, re.IGNORECASE)
    if declared and declared[1].isascii() and declared[1] != '"':
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        # Commas come last in a tie, since they also stand in numbers and titles.
        marks = [mark for mark in "\t;|," if mark in text] or [","]
        separator = min(marks, key=lambda mark: _misfits(_split(text, mark)[0]))
        if usual_width(_split(text, separator)[0]) == 1 and not _misfits(_split(text, " ")[0])[0]:
            separator = " "
    rows, lines = _split(text, separator)
    if _is_one_column(rows):
        return None
    at = header_row(rows, name)
    if units := units_row(rows, at):
        raise InputError(f"line {lines[units]:,} of {name} {UNITS_PROBLEM}")
    header, below = rows[at], [row for row in rows[at + 1 :] if any(row)]
    quoted_start = text.split("\n", lines[at])[-1].startswith('"')
    named_rows = has_row_names(header, below, trusted=separator != "," or quoted_start)
    heading = heading_of(header, rows[at + 1 :], lines[at - 1] if at else 0, named_rows)
    width = max(usual_width(below), len(heading.fields))
    return Layout(separator, heading, lines[at], width, decimal_mark(below))


def _is_one_column(rows: Sequence[Row]) -> bool:
    """Tell a list of values, of which a few may hold a separator, from a table under titles."""
    filled = [row for row in rows if any(row) and not row[0].startswith("# ")]
    return bool(filled) and len(filled[0]) == len(filled[-1]) == usual_width(filled) == 1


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


def _misfits(rows: Sequence[Row]) -> tuple[int, int]:
    """Count the rows that a separator fails to split, then the quotes that it leaves in cells."""
    unsplit = sum(len(row) == 1 and bool(row[0]) for row in rows)
    return unsplit, sum("".join(row).count('"') for row in rows)
