"""The header of a table in a text file or sheet, below any titles and notes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, dropwhile, pairwise, takewhile, zip_longest

from fourfold.errors import InputError, listed
from fourfold.files.cells import MISSING
from fourfold.files.rows import (
    FIGURE,
    NUMBER,
    RULE,
    USUAL,
    Row,
    are_figures,
    decimal_mark,
    is_figure,
    is_rule,
    is_word,
    trimmed,
    usual_width,
)

UNITS_PROBLEM = (
    "looks like a row of units or a ruled line, not like the rows of data. Remove it; "
    "or, if it is data, move it further down."
)
_LONGEST_TITLE = 50
# A digit in a unit is a power or a stated range, as in m2, 10^9/L, 1/s and (0-1).
_UNIT = re.compile(r"(?![-+]?(inf|∞))(\D|(?<=[a-z^])\d)+|1\S*/\D+|[(\[]\d+[-–]\d+[)\]]", re.I)


@dataclass(frozen=True)
class Heading:
    """A table's header, and what its first rows show about its columns."""

    #: The names as they are written.
    header: Row
    #: The name of each field of a row; "" where it has none.
    fields: Row
    #: How many lines come before the header.
    above: int
    #: The fields that hold numbers in the first rows.
    numeric: list[int]
    #: Whether any of those rows ends with a number.
    ends_in_figures: bool
    #: The cells that recur in those rows other than in copies of one row: labels, not names.
    labels: frozenset[str]

    @cached_property
    def can_recur(self) -> bool:
        """Whether a row that equals the header is the header again.

        It is data if each name is a number or a label, as where raters A and B give grades A and B.
        """
        names = (x for x in self.header if x and x not in self.labels)
        return len(self.header) > 1 and not all(map(NUMBER.fullmatch, names))


def heading_of(header: Row, below: Sequence[Row], above: int, named_rows: bool = False) -> Heading:
    """Name a table's fields, and note which hold numbers."""
    data = [row for row in below if any(row) and row != header]
    fields = [""] * named_rows + trimmed(header)
    # A field after the last name is a column if most rows fill it, and not a cell that has slipped.
    for at in range(len(fields), len(header)):
        if 2 * sum(any(row[at : at + 1]) for row in data) > len(data):
            fields += [""] * (at - len(fields)) + [f"column {at + 1}"]
    # A second table may follow the first gap, unless there is a gap after every row.
    run = takewhile(any, dropwhile(lambda row: not any(row) or row == header, below))
    is_spaced = not any(any(row) and any(under) for row, under in pairwise(below))
    first = data if is_spaced else [row for row in run if row != header]
    columns = enumerate(zip_longest(*first, fillvalue=""))
    numeric = [at for at, cells in columns if at < len(fields) and are_figures(cells)]
    ends_in_figures = any(is_figure(trimmed(row)[-1]) for row in first)
    cells = Counter(chain(*{tuple(row) for row in data if sorted(row) != sorted(header)}))
    labels = frozenset(cell for cell, count in cells.items() if cell and count > 1)
    return Heading(trimmed(header), fields, above, numeric, ends_in_figures, labels)


def header_row(rows: Sequence[Row], name: str) -> int:
    """Find the row of column names below any titles and notes, and above the first row of data."""
    filled = {at: count for at, row in enumerate(rows) if (count := sum(map(bool, row)))}
    if not filled:
        raise InputError(f"{name} is empty. It needs a row of column names and rows of data.")
    width = usual_width(rows)
    wide = [at for at in filled if len(trimmed(rows[at])) > 1 and not rows[at][0].startswith("# ")]
    best, *later = wide or list(filled)
    for at in later[:_LONGEST_TITLE]:
        header, row, below = rows[best], rows[at], rows[at + 1 :]
        if row == header or (filled[best] > 1 and are_figures(header)):
            break
        # An index column has no name, so the header may have one filled cell fewer than its rows.
        gain = filled[at] - filled[best] - (not header[0] and all(trimmed(header)[1:]))
        signs = [not any(rows[at - 1]), header[0].endswith(":"), filled[best] > width]
        set_apart = sum(signs) > 1 or (any(signs) and _names_numbers(row, below))
        is_better = gain > 0 or (set_apart and filled[at] > 1) or _groups(header, row, below)
        if is_better and filled[at] <= width and _heads(row, below):
            data = list(filter(any, rows[best + 1 :]))
            if has_row_names(header, data, trusted=True):
                break
            best = at
        elif wide and _is_table([rows[x] for x in wide if best <= x <= at], max(filled.values())):
            break
    names = [cell for cell in rows[best] if cell]
    if all(map(NUMBER.fullmatch, names)) and names != [str(i) for i in range(len(names))]:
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
    if len(filled) < 2 or rows[filled[0]] == rows[header]:
        return None
    first, *below = (rows[at] for at in filled)
    # Among words, a dash that other rows have too is a label, as in + and -.
    if is_rule(first) and not any(cell in row for row in below for cell in first if cell):
        return filled[0]
    if len(below) < 2 or len(first) < 2 or _has_numbers([first]):
        return None
    if not any(map(is_figure, below[0])):
        return None
    units, others = 0, 0
    for cell, *under in zip_longest(first, *below, fillvalue=""):
        values = [value for value in under if value.lower() not in MISSING]
        if cell and not RULE.fullmatch(cell):
            over_numbers = values and all(map(FIGURE.fullmatch, values))
            if over_numbers and cell.lower() not in MISSING and _UNIT.fullmatch(cell):
                units += 1
            else:
                others += 1
    # One stray word beside real labels is a flaw in a row of data.
    return filled[0] if units > 1 or not others else None


def has_row_names(header: Row, below: Sequence[Row], *, trusted: bool) -> bool:
    """Recognise R's layout, in which each row starts with a name that the header leaves out."""
    if not below or not all(header) or {len(below[0]), usual_width(below)} != {len(header) + 1}:
        return False
    if len({row[0] for row in below}) < len(below) or not any(row[-1] for row in below):
        return False
    if _heads(below[0], below[1:]) and _has_numbers(below[1:]):
        return False
    # Between commas, the extra field could instead be the decimals of a number.
    return trusted or decimal_mark(below) == "."


def _names_numbers(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a row has a word where the next row has a number."""
    under = next(filter(any, below), [])
    return any(is_word(x) and NUMBER.fullmatch(y) for x, y in zip(row, under, strict=False))


def _groups(header: Row, row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a header only groups the usual names, such as "label", in the row below it."""
    if any(map(USUAL.fullmatch, header)):
        return False
    columns = zip_longest(row, *below, fillvalue="")
    return any(USUAL.fullmatch(name) and are_figures(cells) for name, *cells in columns)


def _is_table(rows: Sequence[Row], widest: int) -> bool:
    """Tell whether the last of some rows is data under the first, and not a note about the file."""
    header, row = ([cell for cell in row if cell] for row in (rows[0], rows[-1]))
    if len(header) < 2 or len(row) < 2 or row[0].endswith(":"):
        return False
    if not is_word(row[0]):
        return True
    # Settings, as in "model,forest", come in pairs above a wider table and repeat no word.
    if len(header) == len(row) == 2 < widest:
        words = [cell for row in rows for cell in row if is_word(cell)]
        return len(set(words)) < len(words)
    return len(rows[-1]) == len(rows[0])


def _has_numbers(rows: Sequence[Row]) -> bool:
    return any(map(NUMBER.fullmatch, next(filter(any, rows), [])))


def _heads(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a row reads as names: words that do not come again in their columns."""
    words = [c for c in row if c and c.lower() not in MISSING and not NUMBER.fullmatch(c)]
    others = [cell for cell in row if cell and cell not in words]
    # Columns of probabilities may be named for classes that are counted from 0 or 1.
    counts = [[str(first + i) for i in range(max(len(others), 2))] for first in (0, 1)]
    if not words or not any(map(any, below)) or (others and others not in counts):
        return False
    pairs = (pair for other in below if other != row for pair in zip(row, other, strict=False))
    return not any(cell == under and cell in words for cell, under in pairs)
