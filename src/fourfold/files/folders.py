"""A folder of Parquet files as one table."""

from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from fourfold.files import columnar
from fourfold.files.columnar import Columnar
from fourfold.files.formats import reading
from fourfold.files.hive import Constant, Constants, partitions
from fourfold.files.paths import shown
from fourfold.files.streams import Stream
from fourfold.files.table import Table

_SIGNATURE = 8
_BATCH_BYTES = 2**25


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
        # Each piece has a fixed cost further on, so those of small files are joined.
        held: list[pl.DataFrame] = []
        cells = size = 0.0
        for piece in self._of_each_file(names):
            cells, size = cells + len(piece) * len(names), size + piece.estimated_size()
            is_full = cells > columnar.BATCH_CELLS or size > _BATCH_BYTES
            if held and (is_full or piece.schema != held[0].schema):
                yield pl.concat(held, rechunk=True)
                held, cells, size = [], len(piece) * len(names), piece.estimated_size()
            held.append(piece)
        if held:
            yield pl.concat(held, rechunk=True)

    def _of_each_file(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        for path, table in self.files.items():
            with reading(shown(path)):
                yield from table.pieces(names)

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
    files, filled = {}, {}
    for path in paths:
        with reading(shown(path)):
            stream = Stream(path)
            # Thousands of files would each hold a sample that only text needs.
            stream.start = stream.start[:_SIGNATURE]
            files[path] = Columnar(stream, constants[path])
            if files[path].expected_rows():
                filled[path] = files[path]
    return filled or files
