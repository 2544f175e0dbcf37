"""CSV and its relatives, a block of lines at a time.

Polars splits the cells, but fills short rows and, when it reads only some columns, passes over long
ones. So a block counts as read only once it is shown to be regular. Any other block is cut up,
and its irregular parts go through the standard library's reader, which leaves out what is harmless
and names the line of what is not.
"""

import csv
import io
from collections import deque
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import polars as pl

from fourfold.errors import InputError, counted, quoted
from fourfold.files import streams
from fourfold.files.cells import is_huge
from fourfold.files.layout import Layout, settle
from fourfold.files.read_ahead import ahead
from fourfold.files.rows import SAMPLED_ROWS, Row, is_word, trimmed
from fourfold.files.sieve import Sieve
from fourfold.files.splitting import count, cut_up, is_padded, whole_rows
from fourfold.files.streams import LONGEST_LINE, SAMPLE, Stream
from fourfold.files.table import Table, are_alike, check_row_count
from fourfold.files.totals import TOTAL_PROBLEM, total_row
from fourfold.files.values import Values

#: A block's position in the text, and the number of lines before a row in that block.
Place = tuple[int, int]
# Below this size, reading a block row by row costs little more than cutting it up.
_SMALL_BLOCK = 2**16


class _UnfinishedError(Exception):
    """A block ends inside the quoted cell of the row that starts at this line of it."""


def open_text(stream: Stream) -> "Delimited | Values":
    """Give the reader of a text file, going by its first lines."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    sample = b""
    for block in stream.blocks(SAMPLE):
        sample += block
        if sample.count(b"\n") >= SAMPLED_ROWS or len(sample) > streams.BLOCK:
            break
    stream.check_is_text(sample, 0)
    layout = settle(sample.decode(), stream.name)
    return Delimited(stream, layout, sample) if layout else Values(stream)


class Delimited(Table):
    """A text file with a row on each line."""

    def __init__(self, stream: Stream, layout: Layout, sample: bytes) -> None:
        self._stream, self._layout, self._fields = stream, layout, layout.heading.fields
        data = sample.split(b"\n", layout.start)[-1]
        self._start = len(sample) - len(data)
        self._row_bytes = max(len(data), 1) / max(data.count(b"\n"), 1)
        self._is_checked = False
        self.columns = [name for name in self._fields if name]
        self.decimal_mark = layout.decimal_mark

    def expected_rows(self) -> int:
        return max(0, round((self._stream.expanded_size() - self._start) / self._row_bytes))

    def pieces(self, names: Sequence[str], floats: Container[str] = ()) -> Iterator[pl.DataFrame]:
        places = {name: self._fields.index(name) for name in names}
        return ahead(self._checked(places, floats), on_demand=2)

    def _checked(self, places: dict[str, int], floats: Container[str]) -> Iterator[pl.DataFrame]:
        sieve, first, last = self._sieve(), b"", b""
        for frame, block, _ in self._pieces(places, sieve, floats):
            yield frame
            if frame.height:
                first += block[: SAMPLE - len(first)]
                last = (last + block[-SAMPLE:])[-SAMPLE:]
        if not self._is_checked:
            self._check_totals(first, last)
        self._is_checked, self.skipped = True, sieve.skipped

    def repeats_itself(self, name: str) -> bool:
        places = {str(at): at for at, field in enumerate(self._fields) if field == name}
        return all(are_alike(frame) for frame, _, _ in self._pieces(places, self._sieve()))

    def locate(self, row: int) -> str:
        for frame, block, offset in self._pieces({"last": len(self._fields) - 1}, self._sieve()):
            if row < frame.height:
                rows = self._rows(block, offset, self._sieve())
                line, _ = next(islice(rows, row, None))
                return f"line {self._stream.line_at(offset) + line:,}"
            row -= frame.height
        return "the last line"

    def _sieve(self) -> Sieve[Place]:
        return Sieve(self._layout.heading, self._error)

    def _pieces(
        self, places: dict[str, int], sieve: Sieve[Place], floats: Container[str] = ()
    ) -> Iterator[tuple[pl.DataFrame, bytes, int]]:
        """Yield the cells of each block, with the block and its position in the text."""
        rest, offset, rows = b"", 0, 0
        blocks, parts = ahead(self._stream.blocks(streams.BLOCK)), deque[bytes]()
        while lines := parts.popleft() if parts else next(blocks, b""):
            if offset < self._start:
                skipped = min(self._start - offset, len(lines))
                lines, offset = lines[skipped:], offset + skipped
            block, read = rest + lines, None
            if not sieve.is_watching:
                typed = {at for name, at in places.items() if name in floats}
                read = self._regular(block, places, sieve, typed) if typed else None
                if typed and not read:
                    floats = ()
                read = read or self._regular(block, places, sieve)
            if not read and len(lines) > _SMALL_BLOCK and len(cut := cut_up(lines)) > 1:
                parts.extendleft(reversed(cut))
                continue
            frame, used = read or self._irregular(block, places, offset, sieve)
            check_row_count(rows := rows + frame.height, self._stream.name)
            yield frame, block[:used], offset
            rest, offset = block[used:], offset + used
            if len(rest) > LONGEST_LINE:
                raise self._stream.too_long(self._stream.line_at(offset))
        frame, used = self._irregular(rest, places, offset, sieve)
        if frame.height:
            yield frame, rest, offset
        if used < len(rest):
            problem = "opens a quote that is never closed. Is the file cut off?"
            raise self._error((offset + used, 0), problem)

    def _regular(
        self, block: bytes, places: dict[str, int], sieve: Sieve[Place], floats: Container[int] = ()
    ) -> tuple[pl.DataFrame, int] | None:
        """Read the whole rows of a block and count their bytes, if every one has the same shape."""
        if b"\0" in block or (self._layout.separator == " " and is_padded(block)):
            return None
        if block.endswith(b"\n\n"):
            block = block.rstrip(b"\n") + b"\n"
        frame = self._split(block, places, floats)
        if frame is None or not self._adds_up(block, frame):
            rows = whole_rows(block, self._layout.separator.encode(), self._layout.width)
            if rows is None:
                return None
            if rows.size < len(block):
                block = block[: rows.size]
                frame = self._split(block, places, floats)
            if frame is None or rows.height != frame.height:
                return None
            if any(self._are_rows(row.decode().split("\n")[:-1]) for row in rows.doubtful):
                return None
        if any(is_huge(column) for column in frame if column.dtype.is_float()):
            return None
        beyond = [str(at) for at in range(len(self._fields), self._layout.width)]
        if any(frame[at].count() for at in beyond) or not sieve.passes(frame.drop(beyond)):
            return None
        return pl.DataFrame({name: frame[str(at)] for name, at in places.items()}), len(block)

    def _split(
        self, block: bytes, places: dict[str, int], floats: Container[int]
    ) -> pl.DataFrame | None:
        """Read the wanted fields and those at the end of the row, each named by its position."""
        last, width = len(self._fields) - 1, self._layout.width
        try:
            return (
                pl.scan_csv(
                    block,
                    has_header=False,
                    separator=self._layout.separator,
                    # Splitting is quicker when there are no quotes to look out for.
                    quote_char='"' if b'"' in block else None,
                    schema={str(i): pl.Float64 if i in floats else pl.String for i in range(width)},
                    missing_columns="insert",
                )
                .select(map(str, sorted({*places.values(), *range(last, width)})))
                .collect()
            )
        except pl.exceptions.PolarsError:
            return None

    def _adds_up(self, block: bytes, frame: pl.DataFrame) -> bool:
        """With no row short of its last cell, the right totals leave no room for a long row."""
        separators = frame.height * (self._layout.width - 1)
        if frame[:, -1].has_nulls() or count(block, self._layout.separator.encode()) != separators:
            return False
        if b'"' not in block:
            return True
        if count(block, b"\n") != frame.height:
            return False
        # One query takes the columns side by side, where Series would wait for each other.
        stray = pl.col(pl.String).str.contains('"', literal=True).any()
        return not any(x.item() for x in frame.select(stray))

    def _irregular(
        self, block: bytes, places: dict[str, int], offset: int, sieve: Sieve[Place]
    ) -> tuple[pl.DataFrame, int]:
        columns: dict[str, list[str]] = {name: [] for name in places}
        used = len(block)
        try:
            for _, row in self._rows(block, offset, sieve):
                for name, at in places.items():
                    columns[name].append(row[at])
        except _UnfinishedError as unfinished:
            used -= len(block.split(b"\n", unfinished.args[0])[-1])
        return pl.DataFrame(columns, schema=dict.fromkeys(places, pl.String)), used

    def _rows(self, block: bytes, offset: int, sieve: Sieve[Place]) -> Iterator[tuple[int, Row]]:
        """Yield each row of data with the number of lines before it in the block."""
        self._stream.check_is_text(block, offset)
        width, total = len(self._fields), block.count(b"\n")
        # One more line shows whether the reader is still inside quotes when the block ends.
        lines = [*io.StringIO(block.decode()), "\n"]
        reader = csv.reader(lines, delimiter=self._layout.separator, skipinitialspace=True)
        line = 0
        while line < total:
            cells = next(reader)
            if reader.line_num > total:
                raise _UnfinishedError(line)
            if reader.line_num > line + 1:
                self._check_quotes(lines[line : reader.line_num], (offset, line))
            row = [cell.strip() for cell in cells]
            if sieve.keeps(row, (offset, line)):
                if len(row) < width or any(row[width:]):
                    raise self._error((offset, line), self._misfit(len(row), trimmed(row)))
                yield line, cells
            line = reader.line_num

    def _check_totals(self, first: bytes, last: bytes) -> None:
        """Refuse a row of totals, given the first and the last bytes of the rows."""
        head = self._rough_rows(first.split(b"\n", SAMPLED_ROWS)[:-1])
        tail = self._rough_rows(last.rsplit(b"\n", SAMPLED_ROWS)[-SAMPLED_ROWS:])
        every = {str(at): at for at in range(len(self._fields))}
        row = total_row(head, tail, lambda: (x for x, _, _ in self._pieces(every, self._sieve())))
        if row is not None:
            raise InputError(f"{self.locate(row)} of {self._stream.name} {TOTAL_PROBLEM}")

    def _rough_rows(self, lines: list[bytes]) -> list[Row]:
        """Split lines one by one, since they may start inside quotes."""
        width, separator = len(self._fields), self._layout.separator
        texts = (line.decode(errors="ignore") for line in lines)
        rows = (next(csv.reader([x], delimiter=separator, skipinitialspace=True)) for x in texts)
        header = self._layout.heading.header
        return [x[:width] for x in rows if len(x) >= width and any(x) and trimmed(x) != header]

    def _check_quotes(self, lines: list[str], place: Place) -> None:
        """Refuse a row that spans lines only because a stray quote took in the rows below."""
        separator = self._layout.separator
        with suppress(csv.Error):
            next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
            if not self._are_rows(lines):
                return
        raise self._error(
            place,
            "opens a quote that takes in the rows below. Remove it, or put the cell in quotes "
            "and double the quotes inside it.",
        )

    def _are_rows(self, lines: list[str]) -> bool:
        """Tell whether each line would be a row of the table if quotes were only text."""
        separator, numeric = self._layout.separator, self._layout.heading.numeric
        rows = [line.split(separator) for line in lines]
        if any(len(row) != self._layout.width for row in rows):
            return False
        if numeric:
            return not any(is_word(row[at].strip()) for row in rows for at in numeric)
        # In a sentence, a space follows the comma.
        return separator == "\t" or not any(separator + " " in line for line in lines)

    def _misfit(self, found: int, row: Row) -> str:
        width = len(self._fields)
        if found < width:
            return (
                f"has {counted(found, 'field')} where {width} are expected, starting with "
                f"{quoted(row[0])}. Complete or remove the line; the file may be cut off."
            )
        return (
            f"has {len(row)} fields where {width} are expected, ending with {quoted(row[-1])}. "
            f"Name every column, and put quotes around cells that hold "
            f"{quoted(self._layout.separator)}."
        )

    def _error(self, place: Place, problem: str) -> InputError:
        line = self._stream.line_at(place[0]) + place[1]
        return InputError(f"line {line:,} of {self._stream.name} {problem}")
