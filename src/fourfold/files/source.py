"""Files as one table of typed columns."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fourfold.errors import InputError, listed, option
from fourfold.files.agreement import Agreement
from fourfold.files.column_type import Typing
from fourfold.files.folders import Folder
from fourfold.files.formats import reading
from fourfold.files.opening import check_has, doubt_in, open_tables
from fourfold.files.parts import Part, Survey, parts_of, settled
from fourfold.files.paths import PathName, expand
from fourfold.files.schema import Retyped as Retyped
from fourfold.files.schema import Schema
from fourfold.files.table import Table
from fourfold.inputs.uses import Uses


class NoRows(InputError):
    """A file has only a header."""


class Source:
    """The rows of one or more files that have the same columns. `open_source` makes one.

    Attributes
    ----------
    columns
        The column names, without stray spaces. A column with no name is left out.
    paths
        The files and folders, not counting standard input.
    name
        What to call the source in a message.
    """

    def __init__(
        self, paths: list[Path], tables: list[tuple[str, Table]], sheet: str | None = None
    ) -> None:
        self.paths, self._tables, self._sheet = paths, tables, sheet
        first, table = tables[0]
        self.name = first if len(tables) == 1 else f"{first} and {len(tables) - 1:,} more"
        self.columns = [name for name in dict.fromkeys(table.columns) if name]
        marks = {table.decimal_mark for _, table in self._tables} - {None}
        self._decimal_mark = marks.pop() if len(marks) == 1 else None
        self._typings: dict[tuple[str, str], Typing] = {}
        self._expected: dict[str, Typing] = {}
        self._agreement = Agreement()

    @classmethod
    def stacked(cls, sources: Sequence["Source"]) -> "Source":
        """Put sources end to end, with the columns that all of them have."""
        paths = [path for one in sources for path in one.paths]
        whole = cls(paths, [pair for one in sources for pair in one._tables], sources[0]._sheet)
        whole.columns = [x for x in whole.columns if all(x in one.columns for one in sources)]
        return whole

    def apart(self) -> list["Source"]:
        """Give a source for each file."""
        pairs = zip(self.paths, self._tables, strict=True)
        return [Source([path], [table], self._sheet) for path, table in pairs]

    @property
    def skipped(self) -> dict[str, int]:
        """How many lines were skipped for each reason, once the rows have been read."""
        return dict(sum((Counter(table.skipped) for _, table in self._tables), Counter()))

    def tensor(self) -> Any:
        """Give the files' array, if it has more axes than a column can; otherwise None."""
        parts = [table.tensor for _, table in self._tables]
        if all(part is None for part in parts):
            return None
        if len({np.shape(part)[1:] for part in parts}) > 1:
            raise InputError(
                f"{self.name} hold arrays of different shapes. Report on each with "
                f"{option('save_state')}, and merge the states."
            )
        return np.concatenate(parts) if parts[1:] else parts[0]

    @property
    def inner(self) -> list[str]:
        """Names such as "doc.subject", of the keys within a column's records."""
        return [name for name in self._tables[0][1].inner if name not in self.columns]

    def height(self) -> int:
        """Count the rows, which takes a pass over the files."""
        return sum(_height(file, table) for file, table in self._tables)

    @property
    def doubt(self) -> InputError | None:
        """The refusal of a lone column's first line, while it could be a name or a value.

        Until that is settled it stands for the name, so that the column can be asked for by it.
        """
        return doubt_in(self._tables)

    def settle(self, is_name: bool) -> None:
        """Say what the first line in `doubt` is."""
        for _, table in self._tables:
            table.settle(is_name)
        self.columns = self._tables[0][1].columns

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
            Those that name things. Unless they are whole numbers, booleans or lists they stay
            text, so that 1.1 is not 1.10. What `expect` was told of a column goes before this.

        Returns
        -------
        polars.DataFrame
            Columns of Int64, floats, Boolean, String, Enum or List, with null for a missing value.
            Stored dates and times are spelled out, unless `expect` was told of no use for them
            that needs text.
        """
        while True:
            with suppress(Retyped), reading(self.name):
                table = pl.concat(self.batches(names, text=text, classes=classes), rechunk=False)
                # NumPy will want numbers in one piece, and here the columns are copied at once.
                return table.rechunk() if all(x.is_numeric() for x in table.dtypes) else table

    def head(self, names: Sequence[str], rows: int) -> pl.DataFrame:
        """Read the first rows, typed by what has been seen so far."""
        while True:
            batches = []
            with suppress(Retyped):
                for batch in self.batches(names):
                    batches.append(batch)
                    if sum(map(len, batches)) >= rows:
                        break
                return pl.concat(batches).head(rows)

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
        schema, state = self._schema(names, text, classes), None
        for batch in schema.batches(self._tables):
            state = schema.state
            yield batch
        if state is None:
            raise self._no_rows()
        schema.finish()
        if state != schema.state:
            raise Retyped

    def parts(self, names: Sequence[str], survey: Survey) -> list[Part]:
        """Cut files into parts that together give the rows of `read`, wherever each is read."""
        schema, pairs = self._schema(names), list[tuple[Part, Table]]()
        for path, (file, table) in zip(self.paths, self._tables, strict=True):
            pairs += parts_of(path, file, table, self._sheet, schema, file == self.name)
        found = settled([part for part, _ in pairs], survey)
        for (_, table), (_, findings) in zip(pairs, found, strict=True):
            table.skipped = findings.skipped
        if filled := [part for part, findings in found if findings.rows]:
            return filled
        raise self._no_rows()

    def _schema(
        self, names: Sequence[str], text: Collection[str] = (), classes: Collection[str] = ()
    ) -> Schema:
        if not names:
            raise InputError(f"no column of {self.name} was named. It has {listed(self.columns)}.")
        for file, table in self._tables:
            check_has(file, table, names)
        typings = {}
        for name in names:
            kind = "text" if name in text else "ids" if name in classes else "any"
            typing = self._typings.setdefault((name, kind), Typing(name, kind, self._decimal_mark))
            typings[name] = typing if kind == "text" else self._expected.get(name, typing)
        return Schema(typings, self._agreement)

    def _no_rows(self) -> InputError:
        return NoRows(f"{self.name} has column names but no rows. Add the rows of data.")

    def expected_rows(self) -> int:
        """Count the rows where a file states them, and estimate them from its size elsewhere."""
        total = 0
        for file, table in self._tables:
            with reading(file):
                total += table.expected_rows()
        return total

    def expected_cells(self, names: Sequence[str]) -> int:
        """Estimate the values in some columns. Each item of a stored list is one."""
        file, table = self._tables[0]
        with reading(file):
            width = table.width(names)
        return self.expected_rows() * width

    def locate(self, row: int) -> str:
        """Say where a row, counted from 0, stands: "line 19", "line 3 of b.csv" or "row 5"."""
        for file, table in self._tables:
            with reading(file):
                if len(self._tables) == 1:
                    return table.locate(row)
                height = _height(file, table)
                if row < height:
                    place = table.locate(row)
                    return place if isinstance(table, Folder) else f"{place} of {file}"
                row -= height
        raise IndexError(row)


def _height(file: str, table: Table) -> int:
    with reading(file):
        return sum(map(len, table.pieces([next(filter(None, table.columns))])))


def expect(uses: Uses, places: Mapping[Any, tuple[Source, str]]) -> None:
    """Tell sources what their columns are for, before they are read.

    `places` gives the source of each column in `uses`, and its name there.
    """
    agreement = Agreement(uses.listed)
    for source, _ in places.values():
        source._expected, source._agreement = {}, agreement
    labels: dict[Source, list[str]] = {}
    for name in dict.fromkeys([*uses.labels, *uses.names]):
        (source, own), is_label = places[name], name in uses.labels
        kind = "stored" if (kind := uses.kind_of(name)) == "any" else kind
        typing = Typing(own, kind, source._decimal_mark, uses.listed * is_label)
        source._expected[own] = typing
        if is_label:
            agreement.members.append(typing)
            labels.setdefault(source, []).append(own)
    if len(labels) > 1:
        # No source's labels are typed for good until the others' have been seen.
        schemas = {source: source._schema(names) for source, names in labels.items()}
        states = None
        while states != (states := [schema.state for schema in schemas.values()]):
            for source, schema in schemas.items():
                schema.learn(source._tables)
            agreement.finish()


def open_source(
    paths: PathName | Sequence[PathName], *, sheet: str | None = None, in_doubt: bool = False
) -> Source:
    """Open local files as one table. Their content decides the format, not their names.

    Parameters
    ----------
    paths
        Files, folders of Parquet files or glob patterns; "-" is standard input.
    sheet
        The sheet of a workbook that has tables on several.
    in_doubt
        Leave the source's `doubt` to the caller, who may know what the first line is.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "may.csv").write_text("y;p\\n1;0,9\\n0;0,2\\n")
    ...     open_source(f"{folder}/*.csv").read(["y", "p"]).rows()
    [(1, 0.9), (0, 0.2)]
    """
    found = expand(paths)
    source = Source([path for path in found if path], open_tables(found, sheet), sheet)
    if not in_doubt and (doubt := source.doubt):
        raise doubt
    return source
