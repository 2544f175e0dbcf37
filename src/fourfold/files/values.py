"""Files with one value on each line, with or without a name above them."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import islice

import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.files import streams
from fourfold.files.rows import is_figure, is_word
from fourfold.files.streams import SAMPLE, Stream
from fourfold.files.table import ABOVE_HEADER, EMPTY, UNNAMED, Table, check_row_count

# The words of which a column's name is usually made, and a class's is not.
_NAME = re.compile(
    r"(^|[\W_])(y|p|true|truth|gold|gt|obs(erved)?|outcome|correct|y?_?hat|y?pred(ict(ed|ion))?"
    r"|label|target|actual|class|category|forecast|score|prob(a|ability)?|logit|value|id)s?"
    r"($|[\W_])",
    re.IGNORECASE,
)
_ALSO_CLASSES = ("y", "p", "true", "target", "correct", "gold")
_PREAMBLE = re.compile(rb"(?:[^\S\n]*(?:# .*)?\n)*")
_GLANCE = 100


def is_name(first: str, below: Callable[[], Iterable[pl.Series]], where: str) -> bool | None:
    """Tell whether the first cell of a lone column is its name; None if the column does not show.

    >>> is_name("cat", lambda: [pl.Series(["dog", "cat"])], "line 1")
    False
    """
    glance = [cell for cells in islice(below(), 1) for cell in cells.head(_GLANCE)]
    figures = list(filter(is_figure, glance))
    words = [cell for cell in glance if _could_name(cell) and cell != first]
    if first == "0" and glance and not any(cell.lstrip("-").isdigit() for cell in figures):
        # pandas names a column 0 when it has no name.
        is_heading, is_value = not figures, False
    elif not _could_name(first):
        return False
    else:
        # Not if the values are named alike, as LABEL_0 and LABEL_1 are.
        is_alike = not first.isalpha() and any(word[:4] == first[:4] for word in words)
        is_usual = _NAME.search(first) and not is_alike
        is_heading = bool(figures and not words) or bool(is_usual) or not glance
        is_value = {first.lower(), *map(str.lower, words)} == {"true", "false"}
    if is_value or any((cells == first).any() for cells in below()):
        if not is_heading or first == "0" or (first.lower() in _ALSO_CLASSES and not figures):
            return False
        raise InputError(
            f"{where} names the column {quoted(first)}, and the name stands again among its "
            "values. Remove the repeats; or, if it is a value, put a name above it."
        )
    return is_heading or None


def _could_name(cell: str) -> bool:
    return is_word(cell) and not cell.startswith(("[", "array(", "tensor("))


class Values(Table):
    """A text file of one column. An empty line among its values is a missing value."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        sample = next(stream.blocks(SAMPLE))
        preamble = _PREAMBLE.match(sample)
        self._above = preamble[0].count(b"\n") if preamble else 0
        self._row_bytes = len(sample) / sample.count(b"\n")
        first = next((cells[0] for cells in self._lines(self._above) if len(cells)), "")
        if not first:
            raise InputError(f"{stream.name} is empty. It needs rows of data.")
        where = f"line {self._above + 1:,} of {stream.name}"
        named = is_name(first, lambda: self._lines(self._above + 1), where)
        self._first = first
        self.settle(named is not False)
        self.doubtful_name = where if named is None else None

    def settle(self, is_name: bool) -> None:
        self.doubtful_name = None
        self.columns, self._start = [self._first if is_name else UNNAMED], self._above + is_name

    def expected_rows(self) -> int:
        return max(0, round(self._stream.expanded_size() / self._row_bytes) - self._start)

    def pieces(self, names: Sequence[str], floats: Container[str] = ()) -> Iterator[pl.DataFrame]:
        rows = held = 0
        for cells in self._lines(self._start):
            # Empty lines wait for a value below them, since those at the end are no rows.
            filled = (cells != "").arg_true()
            end = filled[-1] + 1 if len(filled) else 0
            if end:
                check_row_count(rows := rows + held + end, self._stream.name)
                gaps = pl.repeat("", held, eager=True)
                yield pl.concat([gaps, cells[:end]]).to_frame(self.columns[0])
                held = 0
            held += len(cells) - end
        self.skipped = {why: n for why, n in {ABOVE_HEADER: self._above, EMPTY: held}.items() if n}

    def locate(self, row: int) -> str:
        return f"line {self._start + row + 1:,}"

    def _lines(self, start: int) -> Iterator[pl.Series]:
        """Yield the lines from a given one, without their quotes."""
        offset = line = 0
        for block in self._stream.blocks(streams.BLOCK):
            self._stream.check_is_text(block, offset)
            lines = pl.Series([block[:-1].decode()]).str.split("\n")[0].str.strip_chars()
            first, cells = max(start, line), lines[max(start - line, 0) :]
            offset, line = offset + len(block), line + len(lines)
            if b'"' in block:
                whole = cells.str.contains(r'^"([^"]|"")*"$')
                if len(broken := (cells.str.starts_with('"') & ~whole).arg_true()):
                    raise InputError(
                        f"line {first + broken[0] + 1:,} of {self._stream.name} opens a quote that "
                        "does not end with the line. Put one value on each line."
                    )
                bare = cells.str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
                cells = bare.str.strip_chars().zip_with(whole, cells)
            if len(cells):
                yield cells
