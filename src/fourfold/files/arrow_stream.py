"""An object with the Arrow stream interface, which may give its rows only once."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from fourfold.errors import InputError, option
from fourfold.inputs.columns import by_position
from fourfold.inputs.nested import inner_paths

BATCH_CELLS = 2**21
HELD_CELLS = 2**23


class ArrowStream:
    """Reads a stream once, and keeps the columns in use: in memory, or else in a temporary file.

    They are kept because the last rows can change what the first ones mean, or show that the
    report needs them all. The methods are those of a `Source`.
    """

    name = option("data")

    def __init__(self, data: Any) -> None:
        # A Dataset is scanned only when it is known which of its columns to read.
        self._dataset = (
            None if hasattr(data, "__arrow_c_stream__") or hasattr(data, "to_reader") else data
        )
        self._reader = None if self._dataset is not None else _opened(data)
        schema = (self._reader or data).schema
        self.columns: list[str] = list(dict.fromkeys(schema.names))
        self.inner = inner_paths([_as_record(schema)])
        self._is_empty = True
        self._error: InputError | None = None
        self._held: list[Any] = []
        self._file: IO[bytes] | None = None
        self._is_kept = False
        self._rows = self._cells = 0
        self._lengths: dict[str, set[int]] = {}

    def _unread(self) -> Iterator[Any]:
        """Yield the batches that have rows. Once the stream has failed, it fails every time.

        A look at the first rows passes over errors, and the rows before one are not the table.
        """
        try:
            for batch in () if self._error else filter(len, self._reader or ()):
                self._is_empty = False
                yield batch
        except (pa.ArrowException, OSError) as error:
            self._error = _failure(error)
        if self._error:
            raise self._error
        if self._is_empty:
            raise InputError(
                f"{self.name} gave no rows. Check the query; or if it has been read before, "
                "open it again."
            )

    def head(self, names: Sequence[str], rows: int) -> Any:
        """Give the first rows, without using them up."""
        if self._dataset is not None and not self._is_kept:
            with _as_input_error():
                return ArrowStream(self._scanner(names).head(rows)).head(names, rows)
        found, count = [], 0
        for batch in self._kept() if self._is_kept else self._peeked():
            found.append(self._selected(batch, names))
            if (count := count + len(batch)) >= rows:
                break
        return pa.Table.from_batches(found).slice(0, rows)

    def _scanner(self, names: Sequence[str]) -> Any:
        roots = (name if name in self.columns else self.inner[name][0] for name in names)
        assert self._dataset is not None
        return self._dataset.scanner(columns=list(dict.fromkeys(roots)))

    def close(self) -> None:
        """Release the producer, even if rows are left."""
        if self._reader is not None:
            with suppress(pa.ArrowException, OSError):
                self._reader.close()

    def _peeked(self) -> Iterator[Any]:
        yield from self._held
        for batch in self._unread():
            self._held.append(batch)
            yield batch

    def keep(self, names: Sequence[str]) -> None:
        """Read to the end, unless that has been done, and let go of the other columns."""
        if self._is_kept:
            return
        if self._dataset is not None:
            with _as_input_error():
                self._reader = self._scanner(names).to_reader()
        batches = _evened(self._selected(batch, names) for batch in self._taken())
        held = []
        for batch in map(self._counted, batches):
            held.append(batch)
            if self._cells > HELD_CELLS:
                self._spill(held, map(self._counted, batches))
        self._held, self._is_kept = held, True

    def _taken(self) -> Iterator[Any]:
        self._held.reverse()
        while self._held:
            yield self._held.pop()
        yield from self._unread()

    def _counted(self, batch: Any) -> Any:
        self._rows += len(batch)
        self._cells += len(batch) * _width(batch)
        for name, values in zip(batch.schema.names, batch.columns, strict=True):
            if _holds_lists(values) and pa.types.is_integer(values.type.value_type):
                lengths = pc.list_value_length(values).drop_null().unique()
                self._lengths.setdefault(name, set()).update(lengths.to_pylist())
        return batch

    def _spill(self, held: list[Any], rest: Iterable[Any]) -> None:
        try:
            self._file = tempfile.TemporaryFile(prefix="fourfold-", buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            with (
                open(self._file.fileno(), "wb", closefd=False) as file,
                pa.ipc.new_stream(file, held[0].schema) as writer,
            ):
                while held:
                    writer.write_batch(held.pop(0))
                for batch in rest:
                    writer.write_batch(batch)
        except OSError as error:
            raise InputError(
                f"cannot copy the columns of {self.name} to a temporary file "
                f"({error.strerror or error}). Set TMPDIR to a folder with room for them."
            ) from None

    def _kept(self) -> Iterator[Any]:
        if self._file is None:
            yield from self._held
            return
        with open(self._file.fileno(), "rb", closefd=False) as file:
            file.seek(0)
            yield from pa.ipc.open_stream(file)

    def _selected(self, batch: Any, names: Sequence[str]) -> Any:
        """Give the named columns, with every copy of a name that is repeated."""
        pairs = []
        for name in dict.fromkeys(names):
            root, *path = [name] if name in batch.schema.names else self.inner[name]
            for values in map(batch.column, batch.schema.get_all_field_indices(root)):
                for key in path:
                    values = values.flatten()[values.type.get_field_index(key)]
                pairs.append((name, values))
        return pa.RecordBatch.from_arrays([x for _, x in pairs], [name for name, _ in pairs])

    def batches(self, names: Sequence[str]) -> Iterator[Any]:
        """Yield the rows, a bounded number at a time. It may be asked again."""
        self.keep([*self.columns, *self.inner])
        if any(len(self._lengths.get(name, ())) > 1 for name in names):
            # These are tags, but a batch in which they have one length would pass for a matrix.
            return iter([self.read(names)])
        return (self._selected(batch, names) for batch in self._kept())

    def read(self, names: Sequence[str]) -> Any:
        """Give whole columns, as an Arrow table."""
        self.keep([*self.columns, *self.inner])
        return pa.Table.from_batches([self._selected(batch, names) for batch in self._kept()])

    def expected_rows(self) -> int:
        """Count the rows that were kept."""
        return self._rows

    def expected_cells(self, names: Sequence[str]) -> int:
        """Count the values in these columns, which are then the only ones kept."""
        self.keep(names)
        return self._cells

    def locate(self, row: int) -> str:
        """Say where a row stands, as in a table in memory."""
        return by_position(row)


def _opened(data: Any) -> Any:
    with _as_input_error():
        stream = data if hasattr(data, "__arrow_c_stream__") else data.to_reader()
        return pa.RecordBatchReader.from_stream(stream)


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise _failure(error) from error


def _failure(error: Exception) -> InputError:
    reason = str(error).partition("\n")[0]
    return InputError(
        f"{option('data')} cannot be read as a table ({reason}). Check the query or the reader."
    )


def _evened(batches: Iterable[Any]) -> Iterator[Any]:
    """Join short batches and cut long ones, so that the writer's choice costs no time or memory."""
    waiting: list[Any] = []
    rows = most = 0
    for batch in batches:
        most = most if waiting else max(1, BATCH_CELLS // _width(batch))
        while len(batch):
            waiting.append(batch.slice(0, most - rows))
            rows, batch = rows + len(waiting[-1]), batch.slice(len(waiting[-1]))
            if rows == most:
                yield from pa.Table.from_batches(waiting).combine_chunks().to_batches()
                waiting, rows = [], 0
    if waiting:
        yield from pa.Table.from_batches(waiting).combine_chunks().to_batches()


def _width(batch: Any) -> int:
    """Count the values in a row, going by the first rows' lists."""
    nested = (x.slice(0, 16).to_pylist() for x in batch.columns if _holds_lists(x))
    return batch.num_columns + sum(max(len(x or "-") for x in cells) - 1 for cells in nested)


def _holds_lists(values: Any) -> bool:
    return hasattr(values.type, "value_field")


def _as_record(fields: Any) -> dict[str, Any]:
    return {x.name: _as_record(x.type) if pa.types.is_struct(x.type) else None for x in fields}
