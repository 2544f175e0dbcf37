"""A file that is one JSON value."""

import json
from collections.abc import Container, Iterator, Sequence
from typing import Any

import polars as pl

from fourfold.errors import InputError, listed, quoted
from fourfold.files import streams
from fourfold.files.records import DECODER, Record, Repeats, cells_of, has_text, keys_of
from fourfold.files.streams import MEGABYTE, Stream
from fourfold.files.table import UNNAMED, Table
from fourfold.inputs.nested import at_path, inner_paths

LARGEST_DOCUMENT = 1024 * MEGABYTE


class Document(Table):
    """One JSON value: an array of records or values, an object of columns, or a pandas layout."""

    def __init__(self, stream: Stream) -> None:
        self._name = stream.name
        content = bytearray()
        for chunk in stream.text(streams.BLOCK):
            content += chunk
            if max(len(content), stream.size) > LARGEST_DOCUMENT:
                raise InputError(
                    f"{stream.name} is over the limit of {LARGEST_DOCUMENT // MEGABYTE:,} MB for "
                    "one JSON document. Save it as JSON Lines or Parquet."
                )
        try:
            document = DECODER.decode(content.decode())
        except json.JSONDecodeError as error:
            near = error.doc[max(error.pos - 10, 0) : error.pos + 20]
            raise InputError(
                f"line {error.lineno:,} of {stream.name} is not valid JSON at character "
                f"{error.colno:,}, near {quoted(near)} ({error.msg}). Mend it; the file may be "
                "cut off."
            ) from None
        columns = self._columns(document)
        if len(lengths := {len(values) for _, values in columns}) > 1:
            raise InputError(
                f"the columns of {stream.name} differ in length ({listed(sorted(lengths))}). "
                "Give each a value for every row."
            )
        self.columns = [key.strip() for key, _ in columns]
        self._values = [values for _, values in columns]
        self.stored_text = {key.strip() for key, values in columns if has_text(values)}
        self.inner = inner_paths({k: x} for k, own in columns for x in own if isinstance(x, dict))

    def _columns(self, document: Any) -> list[tuple[str, list[Any]]]:
        match document:
            case [*records] if all(isinstance(record, dict) for record in records):
                return [(key, [r.get(key) for r in records]) for key in keys_of(records)]
            case {"columns": [*names], "data": [*rows]} | [[str(), *_] as names, *rows] if all(
                isinstance(row, list) and len(row) == len(names) for row in rows
            ):
                return [(str(name), [row[at] for row in rows]) for at, name in enumerate(names)]
            case [first, *_] if not any(isinstance(x, dict) for x in document) and not (
                isinstance(first, list) and has_text(first)
            ):
                return [(UNNAMED, document)]
            case dict() if document:
                return self._columns_of_object(document)
        raise self._not_a_table()

    def _columns_of_object(self, document: Record) -> list[tuple[str, list[Any]]]:
        if all(isinstance(value, dict) for value in document.values()):
            for part in (document, *document.values()):
                if isinstance(part, Repeats):
                    raise InputError(
                        f"{self._name} repeats the key {quoted(part.repeated[0])}. "
                        "Give each row and column a key of its own."
                    )
            inner = keys_of(list(document.values()))
            if all(map(str.isdigit, document)) and not all(map(str.isdigit, inner)):
                return self._columns(list(document.values()))
            return [(key, [column.get(row) for row in inner]) for key, column in document.items()]
        lists = {key: value for key, value in document.items() if isinstance(value, list)}
        tables = [value for value in lists.values() if value and isinstance(value[0], dict)]
        if len(tables) == 1:
            return self._columns(tables[0])
        if tables or not lists:
            raise self._not_a_table()
        return [(key, lists[key]) for key in keys_of([document]) if key in lists]

    def _not_a_table(self) -> InputError:
        return InputError(
            f"{self._name} is JSON but not one table. Save it as an array of records, "
            'such as [{"y": 1, "p": 0.9}], or an object of columns.'
        )

    def expected_rows(self) -> int:
        return len(self._values[0]) if self._values else 0

    def pieces(self, names: Sequence[str], floats: Container[str] = ()) -> Iterator[pl.DataFrame]:
        columns = {name: self._column(name) for name in names}
        self.stored_text |= {x for x in names if x not in self.columns and has_text(columns[x])}
        yield pl.DataFrame([cells_of(x, columns[x], x in self.stored_text) for x in columns])

    def _column(self, name: str) -> list[Any]:
        if name in self.columns:
            return self._values[self.columns.index(name)]
        root, *path = self.inner[name]
        return [at_path(value, path) for value in self._column(root.strip())]
