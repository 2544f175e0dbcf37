"""JSON Lines. Polars reads a block where it gives what Python's slower parser would."""

import json
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.files import streams
from fourfold.files.cells import as_text, has_fraction, is_huge
from fourfold.files.json_document import Document
from fourfold.files.read_ahead import ahead
from fourfold.files.records import DECODER, Record, cells_of, has_text, keys_of
from fourfold.files.splitting import CACHED_BYTES, QUOTE, count
from fourfold.files.streams import MEGABYTE, SAMPLE, Stream
from fourfold.files.table import EMPTY, Table, check_row_count
from fourfold.inputs.nested import Path, at_path, inner_paths

_DIGITS_IN_FLOAT = 16


def open_json(stream: Stream) -> "Document | Lines":
    """Tell JSON Lines, whose first line is a whole record, from a single JSON document."""
    lines = _filled_lines(stream.text(SAMPLE), 2)
    try:
        first = json.loads(lines[0])
    except (ValueError, IndexError):
        return Document(stream)
    if isinstance(first, dict) and (
        len(lines) > 1 or not any(isinstance(value, list | dict) for value in first.values())
    ):
        return Lines(stream)
    return Document(stream)


def _filled_lines(chunks: Iterable[bytes], wanted: int) -> list[bytes]:
    start = b""
    for chunk in chunks:
        start += chunk
        if len(start) > streams.LONGEST_LINE or (
            b"\n" in chunk and len(start.strip().split(b"\n", wanted)) > wanted
        ):
            break
    return [line for line in start.splitlines() if line.strip()][:wanted]


class Lines(Table):
    """A record on each line."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        sample = next(stream.blocks(MEGABYTE // 4))
        records = self._records(sample, 0)
        self._keys = keys_of(records)
        self._row_bytes = len(sample) / max(len(records), 1)
        self.columns = [key.strip() for key in self._keys]
        #: The columns in which a string has been met so far.
        self.stored_text = {k.strip() for k in self._keys if has_text(r.get(k) for r in records)}
        self.inner = inner_paths(records)
        self.stored_text |= {
            name
            for name, path in self.inner.items()
            if name not in self.columns and has_text(at_path(r, path) for r in records)
        }
        self._first = records[0] if records else {}

    def expected_rows(self) -> int:
        return round(self._stream.expanded_size() / self._row_bytes)

    def pieces(self, names: Sequence[str], floats: Container[str] = ()) -> Iterator[pl.DataFrame]:
        return ahead(self._pieces({name: self._path(name) for name in names}, floats), on_demand=2)

    def _path(self, name: str) -> Path:
        return (self._keys[self.columns.index(name)],) if name in self.columns else self.inner[name]

    def _pieces(self, paths: dict[str, Path], floats: Container[str]) -> Iterator[pl.DataFrame]:
        numeric = {x for x, path in paths.items() if _is_number(at_path(self._first, path))}
        offset = lines = rows = 0
        for block in ahead(self._stream.blocks(streams.BLOCK)):
            frame = self._by_polars(block, paths, numeric, floats) if numeric else None
            if frame is None:
                numeric = set()
                frame = self._by_polars(block, paths, numeric, floats)
            if frame is None:
                frame = self._by_python(block, paths, offset)
            check_row_count(rows := rows + len(frame), self._stream.name)
            yield frame
            offset, lines = offset + len(block), lines + count(block, b"\n")
        self.skipped = {EMPTY: lines - rows} if lines > rows else {}

    def _by_polars(
        self, block: bytes, paths: dict[str, Path], numeric: set[str], floats: Container[str]
    ) -> pl.DataFrame | None:
        """Read the `numeric` columns as numbers and the others as text; None in case of doubt."""
        types = {path: pl.Float64 if x in numeric else pl.String for x, path in paths.items()}
        if any(path[:at] in types for path in types for at in range(len(path))):
            return None
        try:
            frame = pl.read_ndjson(block, schema=_schema(types))
        except pl.exceptions.PolarsError:
            # Polars refuses the NaN and Infinity that Python writes, and names no line.
            return None
        columns = {name: _within(frame, path) for name, path in paths.items()}
        unsure = [path[-1] for x, path in paths.items() if x not in {*numeric, *self.stored_text}]
        if any(map(_needs_second_look, columns.values())) or _may_hold_string(block, unsure):
            return None
        # A line that is no record could have given a row of nulls.
        has_nulls = all(x.has_nulls() for x in columns.values())
        if has_nulls and count(block, b"\n{") + block.startswith(b"{") != len(frame):
            return None
        columns |= {x: _as_written(columns[x]) for x in numeric if x not in floats}
        return pl.DataFrame(columns)

    def _by_python(self, block: bytes, paths: dict[str, Path], offset: int) -> pl.DataFrame:
        records = self._records(block, offset)
        values = {name: [at_path(x, path) for x in records] for name, path in paths.items()}
        self.stored_text |= {name for name in paths if has_text(values[name])}
        return pl.DataFrame([cells_of(x, values[x], x in self.stored_text) for x in paths])

    def locate(self, row: int) -> str:
        lines = chain.from_iterable(map(bytes.splitlines, self._stream.blocks(streams.BLOCK)))
        filled = (number for number, line in enumerate(lines, 1) if line.strip())
        return f"line {next(islice(filled, row, None), 0):,}"

    def _records(self, block: bytes, offset: int) -> list[Record]:
        records = []
        for index, line in enumerate(block.splitlines()):
            if not line.strip():
                continue
            try:
                record = DECODER.decode(line.decode())
            except ValueError:
                record = None
            if not isinstance(record, dict):
                raise InputError(
                    f"line {self._stream.line_at(offset) + index:,} of {self._stream.name} is not "
                    f"a whole JSON object: {quoted(line.decode())}. Complete or remove the line."
                )
            records.append(record)
        return records


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _schema(types: Mapping[Path, Any]) -> dict[str, Any]:
    """Nest the types of values as the keys on the way to them are nested."""
    schema = {}
    for key in dict.fromkeys(path[0] for path in types):
        below = {path[1:]: x for path, x in types.items() if path[0] == key}
        schema[key] = below[()] if () in below else pl.Struct(_schema(below))
    return schema


def _within(frame: pl.DataFrame, path: Path) -> pl.Series:
    cells = frame.get_column(path[0]).alias("cells")
    return _within(cells.struct.unnest(), path[1:]) if path[1:] else cells


def _as_written(numbers: pl.Series) -> pl.Series:
    """Fractions are typed from their text until they are known to be neither classes nor slices."""
    return as_text(numbers) if has_fraction(numbers) else numbers.cast(pl.Int64)


def _needs_second_look(cells: pl.Series) -> bool:
    """Polars may respell a large number or a tag."""
    if cells.dtype.is_float():
        return is_huge(cells)
    if (cells.str.starts_with('["') | (cells == "[]")).any():
        return True
    long = cells.filter(cells.str.len_bytes() >= _DIGITS_IN_FLOAT)
    return long.cast(pl.Int128, strict=False).count() > 0


def _may_hold_string(block: bytes, keys: Sequence[str]) -> bool:
    """Polars does not say whether a value stood in quotes."""
    if not (keys and _may_hold_any_string(block)):
        return False
    spellings = {json.dumps(key, ensure_ascii=x) for key in keys for x in (True, False)}
    spellings |= {x.replace("/", "\\/") for x in spellings}
    # Polars' engine for patterns is several times as fast as Python's here.
    pattern = rf'(?:{"|".join(map(pl.escape_regex, spellings))})[ \t]*:[ \t]*"'
    return bool(pl.Series([block.decode()]).str.contains(pattern).item())


def _may_hold_any_string(block: bytes) -> bool:
    """Look for a colon before a quote or a tab, or before a space and then one of the three."""
    data = np.frombuffer(block, np.uint8)
    for start in range(0, len(data), CACHED_BYTES):
        part = data[start : start + CACHED_BYTES + 2]
        # In ASCII, white space and the quote come before whatever else can start a value.
        is_early, is_space = part <= QUOTE, part[1:-1] == ord(" ")
        if ((part[:-2] == ord(":")) & is_early[1:-1] & (~is_space | is_early[2:])).any():
            return True
    return False
