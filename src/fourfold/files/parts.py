"""A source cut into parts that other processes can read, typed as the whole source is."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from fourfold.files.columnar import Columnar
from fourfold.files.folders import Folder
from fourfold.files.formats import open_table, reading
from fourfold.files.hive import Constants
from fourfold.files.paths import shown
from fourfold.files.schema import Schema
from fourfold.files.streams import Stream
from fourfold.files.table import Table


class Findings(NamedTuple):
    """What one reading of a part has shown."""

    schema: Schema
    rows: int
    skipped: dict[str, int]


@dataclass(frozen=True, slots=True)
class Part:
    """A file, or a range of its rows. It can be pickled."""

    path: Path
    sheet: str | None
    rows: range | None
    schema: Schema
    name: str
    """The file's name in messages."""
    is_only_file: bool
    constants: Constants | None = None

    def survey(self) -> Findings:
        """Learn what these rows say about the columns' types."""
        schema, table = deepcopy(self.schema), self._open()
        return Findings(schema, schema.learn([(self.name, table)]), dict(table.skipped))

    def read(self) -> pl.DataFrame:
        """Read the rows of a part that `settled` gave."""
        with reading(self.name):
            batches = deepcopy(self.schema).batches([(self.name, self._open())])
            return pl.concat(batches, rechunk=False)

    def locate(self, row: int) -> str:
        """Say where one of the part's rows, counted from 0, stands."""
        with reading(self.name):
            place = self._open().locate(row + (self.rows.start if self.rows else 0))
        return place if self.is_only_file else f"{place} of {self.name}"

    def _open(self) -> Table:
        with reading(self.name):
            stream = Stream(self.path)
            stream.name = self.name
            if self.rows or self.constants:
                return Columnar(stream, self.constants, self.rows)
            return open_table(stream, self.sheet)


Survey = Callable[[Sequence[Part]], Sequence[Findings]]
"""Calls `Part.survey` on each part, wherever it likes."""


def parts_of(
    path: Path, name: str, table: Table, sheet: str | None, schema: Schema, is_only_file: bool
) -> Iterator[tuple[Part, Table]]:
    """Cut a file or folder into parts, each with the table that it comes from."""
    if isinstance(table, Folder):
        for file, own in table.files.items():
            yield from parts_of(file, shown(file), own, sheet, schema, False)
        return
    whole = Part(path.absolute(), sheet, None, schema, name, is_only_file)
    ranges = []
    if isinstance(table, Columnar):
        whole = replace(whole, constants=table.constants)
        with reading(name):
            ranges = table.ranges(list(schema.typings))
    for part in [replace(whole, rows=rows) for rows in ranges] or [whole]:
        yield part, table


def settled(parts: Sequence[Part], survey: Survey) -> list[tuple[Part, Findings]]:
    """Survey the parts of one source until all are typed alike."""
    schema = parts[0].schema
    while True:
        found = survey([replace(part, schema=deepcopy(schema)) for part in parts])
        for findings in found:
            schema.merge(findings.schema)
        states = [findings.schema.state for findings in found if findings.rows]
        if all(state == schema.state for state in states):
            schema.finish()
        if all(state == schema.state for state in states):
            return list(zip(parts, found, strict=True))
