"""Whatever `data` is, as a source of named columns."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from fourfold.errors import InputError, option, quoted
from fourfold.inputs.columns import Column, by_position
from fourfold.inputs.containers import split_frame
from fourfold.inputs.iso import iso_times
from fourfold.inputs.labels import hold_the_same
from fourfold.inputs.nested import Path, at_path, inner_paths
from fourfold.inputs.tags import column_or_tags
from fourfold.inputs.uses import Uses

if TYPE_CHECKING:
    from fourfold.files.source import Source

_HEAD = 100


def named_column(
    values: Any, name: Any, locate: Any = by_position, times: Collection[Any] = ()
) -> Column:
    """Read a table's column. Those that are used only as `times` may be read as that at once."""
    known = (values, f"column {quoted(name)}", locate)
    read = (iso_times(*known) if name in times else None) or column_or_tags(*known)
    if read.values.ndim == 1:
        read.headers = [name]
    return read


def _first_items(values: Any, most: int | None) -> list[Any]:
    items = islice(values, most) if isinstance(values, Iterable) else ()
    return [item.as_py() if hasattr(item, "as_py") else item for item in items]


class Frame:
    """A table in memory."""

    name = option("data")
    from_text = False
    """Whether types were inferred from a file, so that 1 and "1" may be the same label."""
    spread = False
    """Whether the rows are on a cluster."""
    times: Collection[Any] = ()
    """The columns that are read for nothing but `time`."""

    def __init__(
        self, names: Sequence[Any], columns: Sequence[Any], locate: Any = by_position
    ) -> None:
        self._columns: dict[Any, list[Any]] = {}
        for name, values in zip(names, columns, strict=True):
            self._columns.setdefault(name, []).append(values)
        self.names, self._locate = list(self._columns), locate

    @property
    def paths(self) -> list[Any]:
        """The files behind it."""
        return []

    @property
    def inner(self) -> Collection[str]:
        """Names such as "doc.subject", of keys within columns. They count only if asked for."""
        return self._inner_paths

    @cached_property
    def _inner_paths(self) -> dict[str, Path]:
        heads = ((name, _first_items(own[0], _HEAD)) for name, own in self._columns.items())
        return inner_paths({name: item} for name, items in heads for item in items)

    def origin(self) -> dict[str, Any]:
        """Say where the rows came from, once they are read, as a report's ``data`` does."""
        return {"source": self.name} if self.from_text else {}

    def expect(self, uses: Uses) -> None:
        """Learn what the columns are for, which decides how a file's cells are typed."""

    def read(
        self, names: Sequence[Any], text: Collection[str] = (), classes: Collection[str] = ()
    ) -> dict[Any, Column]:
        """Read columns that exist. A file keeps `text` as typed, and reads `classes` as labels."""
        return {name: self._column(name) for name in names}

    def head(self, names: Sequence[Any], rows: int) -> "Frame":
        """Give a table with at least the first rows of these columns, without reading the rest."""
        if type(self) is not Frame or not all(name in self._columns for name in names):
            return self
        pairs = [(name, own) for name in dict.fromkeys(names) for own in self._columns[name]]
        try:
            cut = [getattr(own, "iloc", own)[:rows] for _, own in pairs]
        except (TypeError, KeyError, IndexError):
            return self
        return Frame([name for name, _ in pairs], cut, self._locate)

    def _column(self, name: Any) -> Column:
        if name not in self._columns:
            root, *path = self._inner_paths[name]
            items = _first_items(self._columns[root][0], None)
            return named_column([at_path(item, path) for item in items], name, self._locate)
        times = self.times if len(self._columns[name]) == 1 else ()
        first, *others = (named_column(x, name, self._locate, times) for x in self._columns[name])
        if not all(hold_the_same(first, other) for other in others):
            raise InputError(
                f"{self.name} has two columns called {quoted(name)} that differ. Rename one."
            )
        return first


def columns_of(
    table: Any, names: Sequence[Any], locate: Any = by_position, times: Collection[Any] = ()
) -> dict[Any, Column]:
    """Read columns of a Polars or Arrow table."""
    split = split_frame(table)
    assert split
    frame = Frame(*split, locate)
    frame.times = times
    return frame.read(names)


class FileFrame(Frame):
    """One or more files."""

    from_text = True

    def __init__(self, source: "Source") -> None:
        self.source, self.names, self.name = source, source.columns, source.name

    @property
    def paths(self) -> list[Any]:
        return self.source.paths

    @property
    def inner(self) -> Collection[str]:
        return self.source.inner

    def origin(self) -> dict[str, Any]:
        skipped = self.source.skipped
        return super().origin() | ({"skipped": skipped} if skipped else {})

    def expect(self, uses: Uses) -> None:
        from fourfold.files.source import expect

        expect(uses, {name: (self.source, name) for name in uses.names})

    def read(
        self, names: Sequence[Any], text: Collection[str] = (), classes: Collection[str] = ()
    ) -> dict[Any, Column]:
        if (tensor := self.source.tensor()) is not None:
            return {name: named_column(tensor, name, self.source.locate) for name in names}
        table = self.source.read(names, text=text, classes=classes)
        return {
            name: named_column(table[name], name, self.source.locate, self.times) for name in names
        }
