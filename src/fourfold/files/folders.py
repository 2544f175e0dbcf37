"""A folder of Parquet files as one table."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import TypeVar

import polars as pl

from fourfold.files import columnar
from fourfold.files.columnar import Columnar
from fourfold.files.formats import reading
from fourfold.files.hive import Constant, Constants, partitions
from fourfold.files.paths import shown
from fourfold.files.streams import Stream
from fourfold.files.table import Table
from fourfold.kernels.threads import in_parallel

_SIGNATURE = 8
T = TypeVar("T")


class Folder(Table):
    """The Parquet files at any depth, end to end in sorted order."""

    def __init__(self, files: Mapping[Path, Columnar]) -> None:
        self.files, tables = files, files.values()
        self.columns = max((table.columns for table in tables), key=len)
        self.inner = {name: x for table in tables for name, x in table.inner.items()}
        self.stored_text = {name for table in tables for name in table.stored_text}

    def expected_rows(self) -> int:
        return sum(table.expected_rows() for table in self.files.values())

    def width(self, names: Sequence[str]) -> int:
        return next(iter(self.files.values())).width(names)

    def pieces(self, names: Sequence[str], floats: Container[str] = ()) -> Iterator[pl.DataFrame]:
        for paths in self._runs(columnar.BATCH_CELLS // self.width(names)):
            if len(paths) == 1:
                yield from self._pieces_of(paths[0], names)
                continue
            # Each piece has a fixed cost further on, so those of small files are joined.
            each = _side_by_side(lambda path: list(self._pieces_of(path, names)), paths)
            for _, alike in groupby(chain.from_iterable(each), key=lambda piece: piece.dtypes):
                yield pl.concat(alike, rechunk=True)

    def _runs(self, most: int) -> Iterator[list[Path]]:
        """Gather neighbouring files, as long as they have no more than so many rows in all."""
        run: list[Path] = []
        rows = 0
        for path, table in self.files.items():
            if run and rows + table.expected_rows() > most:
                yield run
                run, rows = [], 0
            run.append(path)
            rows += table.expected_rows()
        yield run

    def _pieces_of(self, path: Path, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        with reading(shown(path)):
            yield from self.files[path].pieces(names)

    def locate(self, row: int) -> str:
        for path, table in self.files.items():
            if row < table.expected_rows():
                return f"{table.locate(row)} of {shown(path)}"
            row -= table.expected_rows()
        raise IndexError(row)


def open_folders(listed: Mapping[Path, Sequence[Path]]) -> dict[Path, Folder]:
    """Open folders with these files. A column that only some files have is missing in the rest."""
    constants = partitions(listed)
    opened = {folder: _with_rows(paths, constants) for folder, paths in listed.items()}
    tables = [table for files in opened.values() for table in files.values()]
    gaps: dict[str, Constant] = {}
    for table in sorted(tables, key=lambda table: not table.expected_rows()):
        for name, gap in table.gaps().items():
            if name not in gaps or gaps[name].dtype == pl.Null:
                gaps[name] = gap
    for table in tables:
        table.fill(gaps)
    return {folder: Folder(files) for folder, files in opened.items()}


def _with_rows(paths: Sequence[Path], constants: Mapping[Path, Constants]) -> dict[Path, Columnar]:
    """Leave out empty parts, which often have other columns or types, unless all are empty."""

    def opened(path: Path) -> Columnar:
        with reading(shown(path)):
            stream = Stream(path)
            # Thousands of files would each hold a sample that only text needs.
            stream.start = stream.start[:_SIGNATURE]
            table = Columnar(stream, constants[path])
            table.expected_rows()
            return table

    files = dict(zip(paths, _side_by_side(opened, paths), strict=True))
    return {path: table for path, table in files.items() if table.expected_rows()} or files


def _side_by_side(read: Callable[[Path], T], paths: Sequence[Path]) -> list[T]:
    # Set once for all, since the environment must not change while a thread reads it.
    with columnar.any_zone():
        return in_parallel(read, paths)
