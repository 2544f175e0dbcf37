"""Files as one table of typed columns."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from fourfold.errors import InputError, listed, option, quoted
from fourfold.files.cells import Typing
from fourfold.files.columnar import Columnar
from fourfold.files.paths import PathName, expand, shown
from fourfold.files.streams import Stream
from fourfold.files.table import Table

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\x93NUMPY": "a NumPy array",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"\x89HDF": "an HDF5 file",
    b"%PDF": "a PDF document",
    b"SQLite format": "an SQLite database",
    b"version https://git-lfs": "a Git LFS pointer",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
    b"<?xml": "an XML document",
}
# Comments and code fences are passed over, so that JSON's reader is the one to name them.
_JSON_START = re.compile(rb'\s*((#|//|```)[^\n]*\n\s*)*(\{\s*["\'}]|\[\s*[][{])')
_FORMATS = "CSV in UTF-8, Parquet, Arrow, JSON or xlsx"


class Retyped(Exception):
    """Later rows changed a column's type. Discard the batches so far and ask for them again."""


class Source:
    """The rows of one or more files that have the same columns. `open_source` makes one.

    Attributes
    ----------
    columns
        The column names, without stray spaces. A column with no name is left out.
    paths
        The files, not counting standard input.
    name
        What to call the source in a message.
    is_parquet
        Whether every file is plain Parquet, which other readers can split.
    """

    def __init__(self, paths: Sequence[Path | None], sheet: str | None = None) -> None:
        self.paths = [path for path in paths if path]
        self._tables: list[tuple[str, Table]] = []
        self.is_parquet = True
        for path in paths:
            with _reading(shown(path or "standard input")):
                stream = Stream(path)
                self.is_parquet &= stream.start.startswith(b"PAR1") and not stream.compression
                self._tables.append((stream.name, _open_table(stream, sheet)))
        first, table = self._tables[0]
        self.name = first if len(paths) == 1 else f"{first} and {len(paths) - 1:,} more"
        self.columns = [name for name in dict.fromkeys(table.columns) if name]
        if not self.columns:
            raise InputError(f"{first} is empty. It needs named columns and rows of data.")
        for name, other in self._tables[1:]:
            if different := sorted(set(self.columns) ^ set(filter(None, other.columns))):
                raise InputError(
                    f"{first} and {name} have different columns: only one has {listed(different)}. "
                    "Files that are read together need the same column names."
                )
        marks = {table.decimal_mark for _, table in self._tables} - {None}
        self._decimal_mark = marks.pop() if len(marks) == 1 else None
        self._typings: dict[tuple[str, str], Typing] = {}

    def read(
        self, names: Sequence[str], *, text: Collection[str] = (), classes: Collection[str] = ()
    ) -> pl.DataFrame:
        """Read whole columns, each typed from all of its values.

        Parameters
        ----------
        names
            The columns to read.
        text
            Those to return as text, as they were typed: for ids, where 1.0 need not be 1.
        classes
            Those known to hold classes. Unless they are whole numbers, booleans or lists they stay
            text, so that 1.1 and 1.10 are two classes.

        Returns
        -------
        polars.DataFrame
            Columns of Int64, Float64, Boolean, String or List, with null where a value is missing.
        """
        while True:
            with suppress(Retyped), _reading(self.name):
                return pl.concat(self.batches(names, text=text, classes=classes), rechunk=False)

    def batches(
        self, names: Sequence[str], *, text: Collection[str] = (), classes: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows that `read` returns, a bounded number at a time.

        Raises
        ------
        Retyped
            When later rows show that earlier batches had the wrong type. Start again: the source
            remembers what it has learnt. It may happen more than once, even after the last batch.
        """
        names = list(dict.fromkeys(names))
        self._check_names(names)
        typings = {}
        for name in names:
            kind = "text" if name in text else "classes" if name in classes else "any"
            fresh = Typing(name, kind, self._decimal_mark)
            typings[name] = self._typings.setdefault((name, kind), fresh)
        settled = None
        floats: set[str] = set()
        for file, table in self._tables:
            with _reading(file):
                for piece in filter(len, table.pieces(names, floats)):
                    batch = pl.DataFrame([typing(piece[name]) for name, typing in typings.items()])
                    readings = [typing.reading for typing in typings.values()]
                    if readings != (settled := settled or readings):
                        raise Retyped
                    floats.update(name for name in names if typings[name].is_fractional)
                    yield batch
        if settled is None:
            raise InputError(f"{self.name} has column names but no rows. Add the rows of data.")
        for typing in typings.values():
            typing.finish()
        if settled != [typing.reading for typing in typings.values()]:
            raise Retyped

    def expected_rows(self) -> int:
        """Count the rows where a file states them, and estimate them from its size elsewhere."""
        total = 0
        for file, table in self._tables:
            with _reading(file):
                total += table.expected_rows()
        return total

    def expected_cells(self, names: Sequence[str]) -> int:
        """Estimate the values in some columns. Each item of a stored list is one."""
        file, table = self._tables[0]
        with _reading(file):
            width = table.width(names) if isinstance(table, Columnar) else len(names)
        return self.expected_rows() * width

    def locate(self, row: int) -> str:
        """Say where a row, counted from 0, stands: "line 19", "line 3 of b.csv" or "row 5"."""
        for file, table in self._tables:
            with _reading(file):
                if len(self._tables) == 1:
                    return table.locate(row)
                height = sum(map(len, table.pieces(self.columns[:1])))
                if row < height:
                    return f"{table.locate(row)} of {file}"
                row -= height
        raise IndexError(row)

    def _check_names(self, names: Sequence[str]) -> None:
        if not names:
            raise InputError(f"no column of {self.name} was named. It has {listed(self.columns)}.")
        for file, table in self._tables:
            for name in names:
                if (count := table.columns.count(name)) == 0:
                    raise InputError(
                        f"{file} has no column {quoted(name)}. It has {listed(self.columns, 20)}."
                    )
                if count > 1:
                    raise InputError(
                        f"{file} has {count} columns named {quoted(name)}. Rename all but one."
                    )


def open_source(paths: PathName | Sequence[PathName], *, sheet: str | None = None) -> Source:
    """Open local files as one table. Their content decides the format, not their names.

    Parameters
    ----------
    paths
        Files or glob patterns; "-" is standard input.
    sheet
        The sheet of a workbook that has tables on several.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "may.csv").write_text("y;p\\n1;0,9\\n0;0,2\\n")
    ...     open_source(f"{folder}/*.csv").read(["y", "p"]).rows()
    [(1, 0.9), (0, 0.2)]
    """
    return Source(expand(paths), sheet)


def _open_table(stream: Stream, sheet: str | None) -> Table:
    start = stream.start
    if start.startswith(b"PK\x03\x04"):
        from fourfold.files.workbook import Workbook

        return Workbook(stream, sheet)
    if sheet is not None:
        raise InputError(f"{stream.name} is not a workbook. Leave out {option('sheet')}.")
    if start.startswith((b"PAR1\x15", b"ARROW1\0\0", b"\xff\xff\xff\xff")):
        return Columnar(stream)
    for signature, kind in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{stream.name} is {kind}. Save the table as {_FORMATS}.")
    # Without a byte-order mark, and the zero bytes with which UTF-16 pads ASCII.
    if _JSON_START.match(start[:1024].translate(None, b"\0\xef\xbb\xbf\xfe\xff")):
        from fourfold.files.records import open_json

        return open_json(stream)
    from fourfold.files.delimited import Delimited

    return Delimited(stream)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Turn whatever the libraries raise on a bad file into one line."""
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{name} is binary data, or text that is not all in one of UTF-8, UTF-16 and "
            f"Windows-1252. Save it as {_FORMATS}."
        ) from None
    except (Exception, pl.exceptions.PanicException) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {name}: {error.strerror.lower()}.") from None
        library = type(error).__module__.partition(".")[0].lstrip("_")
        decoders = ("polars", "pyo3_runtime", "fastexcel", "zipfile", "zlib", "lzma", "csv")
        if library not in decoders and not isinstance(error, OSError | EOFError | RuntimeError):
            raise
        reason = quoted(str(error).partition("\n")[0])
        raise InputError(f"{name} is damaged or cut off ({reason}). Save it again.") from error
