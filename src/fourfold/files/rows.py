"""What a few rows of text cells show at a glance: figures, words, usual names and widths."""

import re
from collections import Counter
from collections.abc import Sequence

from fourfold.files.cells import MISSING

Row = list[str]
SAMPLED_ROWS = 120
NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*(e[-+]?\d+)?%?", re.IGNORECASE)
#: Also amounts of money and dates.
FIGURE = re.compile(r"\W*\d[\W\de]*", re.IGNORECASE)
RULE = re.compile(r":?[-–—=_─]+:?")
TRUTH = r"y|(y_?|ground.?)?tru(e|th)(.?label)?|labels?|targets?|actuals?|gold|obs(erved)?|class"
OUTPUT = (
    r"(y_?)?(pred(s|ict(ed|ions?)?)?(.?(label|class))?|hat|score|prob(a|ability)?)|forecast|guess"
)
USUAL = re.compile(f"(?i){TRUTH}|{OUTPUT}")
# Three digits after the mark could be a group of thousands, unless no group could come before it.
_DECIMAL = re.compile(r"[-+−]?(?:(?:0|\d{4,})([.,])\d+|\d+([.,])(?:\d\d?|\d{4,}))")


def trimmed(row: Row) -> Row:
    """Drop the empty cells at the end of a row."""
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return row[:end]


def is_figure(cell: str) -> bool:
    """Tell whether a cell is a number, an amount of money or a date."""
    return bool(FIGURE.fullmatch(cell)) or cell.lower().lstrip("+-") in ("inf", "infinity", "∞")


def is_word(cell: str) -> bool:
    """Tell whether a cell is neither a figure nor a sign for a missing value."""
    return not is_figure(cell) and cell.lower() not in MISSING


def is_rule(row: Row) -> bool:
    """Tell whether a row is a line drawn with dashes."""
    return all(RULE.fullmatch(cell) for cell in row if cell)


def are_figures(cells: Sequence[str]) -> bool:
    return any(map(is_figure, cells)) and not any(map(is_word, cells))


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def decimal_mark(rows: Sequence[Row]) -> str | None:
    """Name the decimal mark, if the cells that can be read only one way agree on it."""
    matches = (_DECIMAL.fullmatch(cell) for row in rows for cell in row[:100])
    marks = {match[1] or match[2] for match in matches if match}
    return marks.pop() if len(marks) == 1 else None
