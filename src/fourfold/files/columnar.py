"""Parquet and Arrow files, whose columns are stored with their types."""

import os
import threading
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from fourfold.errors import InputError
from fourfold.files.hive import Constant, Constants
from fourfold.files.streams import Stream
from fourfold.files.table import MOST_ROWS, Table, check_row_count
from fourfold.inputs.nested import at_path, inner_paths

BATCH_CELLS = 2**21
PART_CELLS = 2**23
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_FIRST_ROWS = 2**12
_BATCH_BYTES = 2**25
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_zone_lock = threading.Lock()
_zone_users = 0


class Columnar(Table):
    """A Parquet file, an Arrow file or an Arrow stream; or a range of its rows."""

    def __init__(
        self, stream: Stream, constants: Constants | None = None, rows: range | None = None
    ) -> None:
        self._rows = rows
        self._height: int | None = None
        # Held so that the copy of a pipe outlives the scan.
        self._stream = stream
        content = stream.content() if stream.compression else stream.path
        if stream.start.startswith(b"PAR1"):
            self._scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
        elif stream.start.startswith(b"ARROW1"):
            self._scan = pl.scan_ipc(content, glob=False, hive_partitioning=False)
        else:
            content = content if isinstance(content, bytes) else stream.content()
            # Cut between two batches, a stream would read as a shorter table.
            if not content.endswith(_END_OF_STREAM):
                raise EOFError("the Arrow stream has no end marker")
            with _within_limits(stream.name):
                self._scan = pl.read_ipc_stream(content).lazy()
        with _within_limits(stream.name):
            self._stored = self._scan.collect_schema()
        record = _as_record(self._stored)
        self.inner = inner_paths([record])
        self.columns = [name.strip() for name in self._stored]
        self._types = {name: at_path(record, path) for name, path in self.inner.items()}
        self._types |= dict(zip(self.columns, self._stored.values(), strict=True))
        self.stored_text = {name for name, dtype in self._types.items() if _is_text(dtype)}
        #: The columns that come from the names of folders, or that only other files store.
        self.constants: dict[str, Constant] = {}
        self.fill(constants or {})

    def fill(self, constants: Constants) -> None:
        """Add columns, unless the file has its own by those names."""
        for name, constant in constants.items():
            if name in self.constants or self._types.get(name, pl.Null) != pl.Null:
                continue
            self.constants[name] = constant
            if constant.is_text:
                self.stored_text |= {name}
            if constant.is_inner:
                self.inner = {**self.inner, name: ()}
            elif name not in self.columns:
                self.columns.append(name)

    def gaps(self) -> Constants:
        """Give what stands for each of the columns in a file that lacks it."""
        stored = {
            name: Constant(None, dtype, name in self.stored_text, name not in self.columns)
            for name, dtype in self._types.items()
        }
        return stored | {name: x._replace(value=None) for name, x in self.constants.items()}

    def expected_rows(self) -> int:
        if self._height is None:
            self._height = int(self._collect(self._scan.select(pl.len())).item())
        return self._height

    def _collect(self, scan: pl.LazyFrame) -> pl.DataFrame:
        with _within_limits(self._stream.name):
            return scan.collect()

    def ranges(self, names: Sequence[str]) -> list[range]:
        """Cut the rows into ranges, unless reading any of them takes reading the whole file."""
        if self._stream.compression or not self._stream.start.startswith((b"PAR1", b"ARROW1")):
            return []
        total, step = self.expected_rows(), max(1, PART_CELLS // self.width(names))
        return [range(start, min(start + step, total)) for start in range(0, total, step)]

    def width(self, names: Sequence[str]) -> int:
        stored = dict(zip(self.columns, self._stored.items(), strict=False))
        lists = [stored[x][0] for x in names if x in stored and stored[x][1] in (pl.List, pl.Array)]
        if not lists:
            return len(names)
        head = self._collect(self._scan.select(pl.selectors.by_name(lists)).head(16))
        return len(names) + sum(max(map(len, x.drop_nulls()), default=1) - 1 for x in head)

    def pieces(self, names: Sequence[str], floats: Container[str] = ()) -> Iterator[pl.DataFrame]:
        stored = [self._column(name).alias(name) for name in names if name not in self.constants]
        constants = [pl.lit(*self.constants[x][:2]).alias(x) for x in names if x in self.constants]
        # Constants alone would make one row.
        scan = self._scan.select(stored or pl.nth(0).is_null().alias(names[0]))
        has_lists = any(x.is_nested() and name.strip() in names for name, x in self._stored.items())
        # Row groups mostly hold a power of two, and one that two batches share is decoded twice.
        most = 1 << max(1, BATCH_CELLS // len(names)).bit_length() - 1
        # Slices are read only when asked for; Polars' own batches run ahead of a slow consumer.
        span = self._rows or range(self.expected_rows())
        start, total = span.start, span.stop
        rows = min(most, _FIRST_ROWS) if has_lists else most
        while start < total:
            frame = self._collect(scan.slice(start, min(rows, total - start)))
            if len(frame) != min(rows, total - start):
                raise EOFError("it holds fewer rows than it states")
            yield frame.with_columns(constants) if constants else frame
            start += rows
            rows = max(1, min(most, int(rows * _BATCH_BYTES / max(frame.estimated_size(), 1))))

    def _column(self, name: str) -> pl.Expr:
        if name in self.columns:
            return pl.nth(self.columns.index(name))
        root, *path = self.inner[name]
        column = self._column(root.strip())
        for key in path:
            column = column.struct.field(key)
        return column


@contextmanager
def any_zone() -> Iterator[None]:
    """Let Polars take times at an offset such as +05:30. One unused column would fail the file.

    Its only switch is in the environment, which is put back when the last thread is done.
    """
    global _zone_users
    with _zone_lock:
        if is_ours := bool(_zone_users) or _ANY_ZONE not in os.environ:
            os.environ.setdefault(_ANY_ZONE, "1")
            _zone_users += 1
    try:
        yield
    finally:
        with _zone_lock:
            _zone_users -= is_ours
            if is_ours and not _zone_users:
                os.environ.pop(_ANY_ZONE, None)


@contextmanager
def _within_limits(name: str) -> Iterator[None]:
    """Tell a sound file that is beyond Polars from a damaged one."""
    try:
        with any_zone():
            yield
    except pl.exceptions.DuplicateError:
        raise InputError(f"{name} has two columns with one name. Save it with one.") from None
    except (pl.exceptions.ComputeError, pl.exceptions.PanicException) as error:
        if "bigidx" in str(error) or "rt64" in str(error):
            check_row_count(MOST_ROWS + 1, name)
        if any(words in str(error) for words in ("not yet implemented", "could not import")):
            raise InputError(
                f"{name} has a column of a type that Polars cannot open, such as an interval or a "
                "list view. Save it without that column."
            ) from None
        raise


def _as_record(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {k: _as_record(x.to_schema()) if x == pl.Struct else x for k, x in schema.items()}


def _is_text(dtype: object) -> bool:
    if isinstance(dtype, pl.BaseExtension):
        return _is_text(dtype.ext_storage())
    return dtype in (pl.String, pl.Categorical, pl.Enum, pl.Binary)
