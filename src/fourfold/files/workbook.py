"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Container, Iterator, Sequence

import fastexcel
import polars as pl

from fourfold.errors import InputError, listed, option, quoted
from fourfold.files.heading import UNITS_PROBLEM, header_row, heading_of, units_row
from fourfold.files.rows import SAMPLED_ROWS
from fourfold.files.sieve import Sieve
from fourfold.files.streams import Stream
from fourfold.files.table import ABOVE_HEADER, UNNAMED, Table, are_alike
from fourfold.files.totals import TOTAL_PROBLEM, total_row
from fourfold.files.values import is_name

MOST_CELLS = 50_000_000
LARGEST_CONTENT = 2**31
_ERROR_CELL = re.compile(rb"""(<(?:\w+:)?c\s[^<>]*?\bt=["'])e(["'])""")
_ERROR = r"^#(N/A|GETTING_DATA|[A-Z/0_]+[!?])$"


class Workbook(Table):
    """One sheet of an xlsx file."""

    def __init__(self, stream: Stream, sheet: str | None) -> None:
        # From a path, the reader would go by the file's extension.
        content = stream.content()
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_size(archive, stream)
            content = _with_errors_as_text(archive) or content
        self._name, self._book = stream.name, fastexcel.read_excel(content)
        self._sheet, cells = self._choose(sheet, stream.name)
        self._cells = cells.select(
            pl.all().str.strip_chars().str.replace(_ERROR, "#N/A").fill_null("")
        )
        filled = [at for at, column in enumerate(self._cells) if (column != "").any()]
        if len(filled) == 1:
            self._open_column(filled[0])
        else:
            self._fields, self._rows = self._table()
            self.columns = [name for name in self._fields if name]

    def _open_column(self, at: int) -> None:
        cells = self._cells.to_series(at)
        filled = (cells != "").arg_true()
        first, end = filled[0], filled[-1] + 1
        where = f"row {first + 1:,} of {self._name}"
        named = is_name(cells[first], lambda: [cells[first + 1 : end]], where)
        self._lone = at, first, end
        self.settle(named is not False)
        self.doubtful_name = where if named is None else None
        self.skipped = {ABOVE_HEADER: first} if first else {}

    def settle(self, is_name: bool) -> None:
        at, first, end = self._lone
        self.doubtful_name = None
        self.columns = [self._cells[first, at] if is_name else UNNAMED]
        self._fields = [""] * at + self.columns
        self._rows = pl.int_range(first + is_name, end, eager=True)

    def _table(self) -> tuple[list[str], pl.Series]:
        """Give the field names and the rows of data."""
        sample = [list(row) for row in self._cells.head(SAMPLED_ROWS).rows()]
        at = header_row(sample, self._name)
        if units := units_row(sample, at):
            raise self._error(units, UNITS_PROBLEM)
        heading = heading_of(sample[at], sample[at + 1 :], at)
        sieve = Sieve(heading, self._error)
        below = enumerate(self._cells[at + 1 :].iter_rows(), at + 1)
        rows = pl.Series([i for i, row in below if sieve.keeps(list(row), i)], dtype=pl.Int64)
        head, tail = (self._cells[x].rows() for x in (rows[:SAMPLED_ROWS], rows[-SAMPLED_ROWS:]))
        if (total := total_row(head, tail, lambda: [self._cells[rows]])) is not None:
            raise self._error(rows[total], TOTAL_PROBLEM)
        self.skipped = sieve.skipped
        return heading.fields, rows

    def _error(self, row: int, problem: str) -> InputError:
        return InputError(f"row {row + 1:,} of {self._name} {problem}")

    def _choose(self, wanted: str | None, name: str) -> tuple[str, pl.DataFrame]:
        names = self._book.sheet_names
        if wanted is not None and wanted not in names:
            raise InputError(f"{name} has no sheet {quoted(wanted)}. It has {listed(names)}.")
        tables = {}
        for title in names if wanted is None else [wanted]:
            sheet = self._book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            if sheet.width and (wanted or sheet.visible == "visible"):
                tables[title] = sheet.to_polars()
        if not tables:
            raise InputError(f"{name} is empty. It needs a row of column names and rows of data.")
        full = [title for title, cells in tables.items() if min(cells.shape) > 1] or list(tables)
        if len(full) > 1:
            raise InputError(
                f"{name} has tables on the sheets {listed(full)}. Choose with {option('sheet')}."
            )
        return full[0], tables[full[0]]

    def expected_rows(self) -> int:
        return len(self._rows)

    def pieces(self, names: Sequence[str], floats: Container[str] = ()) -> Iterator[pl.DataFrame]:
        numbers = self._book.load_sheet(
            self._sheet, header_row=None, skip_rows=0, dtypes="float"
        ).to_polars()
        columns = {}
        for name in names:
            at = self._fields.index(name)
            text, exact = self._cells.to_series(at), numbers.to_series(at)
            text = text.set(text == "#N/A", None)
            # As text, the reader rounds numbers to nine decimals.
            rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
            columns[name] = exact.cast(pl.String).zip_with(rounded, text).gather(self._rows)
        yield pl.DataFrame(columns)

    def repeats_itself(self, name: str) -> bool:
        places = [at for at, field in enumerate(self._fields) if field == name]
        return are_alike(self._cells[self._rows, places])

    def locate(self, row: int) -> str:
        return f"row {self._rows[row] + 1:,}"


def _sheets(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if name.startswith("xl/worksheets/")]


def _with_errors_as_text(archive: zipfile.ZipFile) -> bytes | None:
    """Copy a workbook that has error cells, with each marked as the text that it shows.

    The reader takes #N/A for an empty cell, so a row of them would vanish, and fails on #SPILL!.
    """
    sheets = _sheets(archive)
    if not any(b't="e"' in xml or b"t='e'" in xml for xml in map(archive.read, sheets)):
        return None
    with zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            part = archive.read(name)
            copy.writestr(name, _ERROR_CELL.sub(rb"\1str\2", part) if name in sheets else part)
    return content.getvalue()


def _check_size(archive: zipfile.ZipFile, stream: Stream) -> None:
    """Refuse what is no workbook, or would not fit in memory once the reader lays it out."""
    members = archive.infolist()
    if not any(member.filename.startswith("xl/") for member in members):
        raise InputError(
            f"{stream.name} is a zip archive but not an xlsx workbook. "
            "Unpack it, or save the table as CSV or xlsx."
        )
    size = sum(member.file_size for member in members)
    stream.check_expansion(size)
    sheets = map(archive.read, _sheets(archive))
    if size > LARGEST_CONTENT or any(_span(xml) > MOST_CELLS for xml in sheets):
        raise InputError(
            f"{stream.name} is over the limit of {MOST_CELLS:,} cells on a sheet or "
            f"{LARGEST_CONTENT // 2**30} GB unpacked. Delete stray cells far from the table, "
            "or save it as CSV."
        )


def _span(xml: bytes) -> float:
    """Bound the cells of the rectangle that the reader allocates, empty ones included.

    The size that a sheet states may be wrong, and covers cells that are only formatted.
    """
    # Within columns A to Z and a million rows, no sheet reaches the limit.
    if not re.search(rb"""r=["'](?:[A-Za-z]{2}|[A-Za-z]?\d{7})""", xml):
        return 0
    text = pl.Series([xml.decode(errors="replace")])
    filled = text.str.extract_all(r"""\br=["']([A-Za-z]+\d+["'][^>/]*>|[A-Za-z]*\d{8,})""")[0]
    columns = filled.str.extract(r"^r=.([A-Za-z]*)").str.to_uppercase().unique()
    rows = filled.str.extract(r"(\d+)").cast(pl.Float64, strict=False).drop_nulls()
    width = max((_column_number(letters[:8].encode()) for letters in columns), default=0)
    return max(width, 1) * rows.to_numpy().max(initial=0)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
