"""Account for each row below a header: it is data, or skipped for a reason, or refused."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Generic, TypeVar

import polars as pl

from fourfold.errors import InputError
from fourfold.files.cells import distinct
from fourfold.files.heading import Heading
from fourfold.files.rows import OUTPUT, TRUTH, USUAL, Row, is_figure, is_rule, is_word, trimmed
from fourfold.files.table import ABOVE_HEADER, EMPTY, REPEATED_HEADER

_SECOND_TABLE = (
    "looks like the start of a second table. Keep one table in the file; or, if it is data, "
    "remove the empty row above it."
)
_OTHER_HEADER = (
    "names the columns again, in another order or by other names. Save each table as a file of "
    "its own."
)
_RULED_LINE = "looks like a ruled line, not like the rows of data. Remove it."
# A row of words is a header if it has a name for the truth and one for a model's output.
_NAMES = [re.compile(words, re.IGNORECASE) for words in (TRUTH, OUTPUT)]
_RULE = r"^[-–—=_─:]{3,}$"
# A second table shows itself in its header, or in the row above or below that.
_WATCHED_ROWS = 2
_GLANCE = 100

Place = TypeVar("Place")


class Sieve(Generic[Place]):
    """One pass over a table's rows. `refusal` words an error, given its place and the problem."""

    def __init__(self, heading: Heading, refusal: Callable[[Place, str], InputError]) -> None:
        self._heading, self._refusal = heading, refusal
        self._names = set(heading.header)
        self._counts = Counter({ABOVE_HEADER: heading.above})
        # The header is the first row of the first run.
        self._run = 1
        self._watched: list[Place] | None = None

    @property
    def skipped(self) -> dict[str, int]:
        """The rows skipped so far, by reason."""
        return dict(+self._counts)

    @property
    def is_watching(self) -> bool:
        """Whether the next rows come after a gap, and so have to be seen one by one."""
        return self._watched is not None

    def passes(self, cells: pl.DataFrame) -> bool:
        """Take rows as data if some of their columns show, at little cost, that all of them are.

        The columns are named by their positions. If they leave doubt, each row has to be seen.
        """
        if not self._are_data(cells):
            return False
        self._run += len(cells)
        return True

    def _are_data(self, cells: pl.DataFrame) -> bool:
        fields = self._heading.fields
        named = [x for x in cells if fields[int(x.name)][:1].isalpha() and not x.has_nulls()]
        if any(x.dtype.is_float() for x in named) or any(map(_are_numbers, named)):
            return True
        cells = cells.cast(pl.String)
        # Any one column shows which rows need a look. One of labels is the quickest and surest.
        labelled = [x for x in cells if USUAL.fullmatch(fields[int(x.name)])]
        column = min(labelled or cells, key=lambda x: x.head(_GLANCE).n_unique())
        spellings = distinct(column)
        words = spellings.str.strip_chars().fill_null("")
        is_new = words.str.contains(rf"^({USUAL.pattern})$") & ~words.is_in(self._heading.labels)
        stripped, names = pl.all().str.strip_chars().fill_null(""), [*self._names, ""]
        for is_odd, others in (
            (words.is_in(names), pl.all_horizontal(stripped.is_in(names))),
            (is_new | words.str.contains(_RULE), pl.lit(True)),
        ):
            if is_odd.any():
                odd = column.is_in(spellings.filter(is_odd).implode(), nulls_equal=True)
                rows = cells.filter(odd).unique(maintain_order=True).filter(others).head(_GLANCE)
                if not all(self._is_data(list(row)) for row in rows.select(stripped).rows()):
                    return False
        return True

    def _is_data(self, part: Row) -> bool:
        """Tell whether some cells of a row are enough to show that it is data."""
        if is_rule(part):
            return False
        if self._names.issuperset(trimmed(part)):
            return any(part.count(x) > self._heading.header.count(x) for x in part if x)
        return not self._could_be_names(part)

    def _could_be_names(self, row: Row) -> bool:
        if not self._heading.labels.isdisjoint(row):
            return False
        words = [cell for cell in row if cell]
        return all(map(is_word, words)) and len(set(words)) == len(words)

    def keeps(self, cells: Row, place: Place) -> bool:
        """Tell whether a row, with its cells stripped, is data."""
        if not any(cells):
            self._counts[EMPTY] += 1
            # In a file with an empty row after every row, a gap sets nothing apart.
            if self._run > 1:
                self._watched = []
            self._run = 0
            return False
        self._run += 1
        row = trimmed(cells)
        if self._heading.can_recur and self._names.issuperset(row):
            if row == self._heading.header:
                self._counts[REPEATED_HEADER] += 1
                self._watched = None
                return False
            if sorted(row) == sorted(self._heading.header):
                raise self._refusal(place, _OTHER_HEADER)
        if not row[-1][0].isalnum() and is_rule(row) and all(len(cell) > 2 for cell in row):
            raise self._refusal(place, _RULED_LINE)
        if self._watched is not None:
            self._watched.append(place)
            if self._is_foreign(row):
                raise self._refusal(self._watched[0], _SECOND_TABLE)
            if len(self._watched) == _WATCHED_ROWS:
                self._watched = None
        if self._could_be_names(row) and all(any(map(x.fullmatch, row)) for x in _NAMES):
            raise self._refusal(place, _OTHER_HEADER)
        return True

    def _is_foreign(self, row: Row) -> bool:
        """Tell whether a row names a column, or holds another kind of cell than the rows above."""
        heading = self._heading
        named = (x for x, name in zip(row, heading.fields, strict=False) if x == name)
        if any(is_word(x) and x not in heading.labels for x in named):
            return True
        if len(row) > len(heading.fields) and all(map(is_word, row)):
            return True
        if heading.numeric:
            return any(is_word(row[at]) for at in heading.numeric if at < len(row))
        return not heading.ends_in_figures and is_figure(row[-1])


def _are_numbers(cells: pl.Series) -> bool:
    """Tell whether every cell starts as a number does. In ASCII, those lie between "-." and ":"."""
    return all((x < ":").all() and (x >= "-.").all() for x in (cells.head(1), cells))
