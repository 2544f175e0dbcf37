"""Whatever has the Arrow stream interface, such as a DuckDB relation."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any

from fourfold.inputs.columns import Column
from fourfold.inputs.containers import library_of
from fourfold.inputs.uses import Uses
from fourfold.sources.frames import FileFrame, Frame, columns_of

_TO_CLOSE: ContextVar[ExitStack | None] = ContextVar("streams", default=None)


class StreamFrame(FileFrame):
    """A stream. It is read in batches as files are, but its types are those of a table."""

    from_text = False
    source: Any

    @property
    def paths(self) -> list[Any]:
        return []

    def origin(self) -> dict[str, Any]:
        return {}

    def expect(self, uses: Uses) -> None:
        self.source.keep(uses.names)

    def read(
        self, names: Sequence[Any], text: Collection[str] = (), classes: Collection[str] = ()
    ) -> dict[Any, Column]:
        return columns_of(self.source.read(names), names) if names else {}


def is_stream(data: Any) -> bool:
    """Tell whether this has the interface, or is pyarrow's Dataset or Scanner, which give one."""
    if library_of(data) == "pyarrow" and hasattr(data, "count_rows"):
        return hasattr(data, "scanner") or hasattr(data, "to_reader")
    return hasattr(data, "__arrow_c_stream__") and getattr(data, "ndim", 2) != 1


@contextmanager
def closing_streams() -> Iterator[None]:
    """Close the streams that are opened within.

    A notebook keeps the last error's frames, and DuckDB runs no query while a result is open.
    """
    with ExitStack() as stack:
        stack.callback(_TO_CLOSE.reset, _TO_CLOSE.set(stack))
        yield


def open_stream(data: Any) -> Frame:
    """Open a stream. Only pyarrow hands over one batch at a time; Polars loads them all."""
    if find_spec("pyarrow"):
        from fourfold.files.arrow_stream import ArrowStream

        stream: Any = ArrowStream(data)
        if stack := _TO_CLOSE.get():
            stack.callback(stream.close)
        return StreamFrame(stream)
    import polars as pl

    from fourfold.files.formats import reading

    with reading(Frame.name):
        table = pl.DataFrame(data)
    return Frame(table.columns, table.get_columns())
