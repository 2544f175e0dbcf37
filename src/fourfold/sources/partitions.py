"""A table whose partitions are on a Dask cluster, or files that its workers can read."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from fourfold.errors import InputError, NeedsRows, option, worded_as_flags
from fourfold.inputs.columns import Column
from fourfold.inputs.containers import split_frame
from fourfold.inputs.uses import Uses
from fourfold.sources.frames import FileFrame, Frame

if TYPE_CHECKING:
    from fourfold.files.parts import Findings, Part


class DaskFrame(Frame):
    """A Dask DataFrame."""

    spread = True

    def __init__(self, table: Any) -> None:
        if getattr(table, "ndim", 0) != 2 or not hasattr(table, "columns"):
            raise InputError(
                f"{option('data')} is a {type(table).__name__}. Pass a Dask DataFrame."
            )
        self._table, self.names = table, list(table.columns)

    @property
    def inner(self) -> Collection[str]:
        return ()

    def read(
        self, names: Sequence[Any], text: Collection[str] = (), classes: Collection[str] = ()
    ) -> dict[Any, Column]:
        raise InputError(
            "Only evaluate runs on a Dask DataFrame: compare, tune_threshold and the rest take all "
            "the rows at once. Pass a path, or the columns that they need after .compute()."
        )

    def partitions(self, names: list[Any]) -> list[Any]:
        """Give something for each partition that a worker can read these columns from."""
        return list(self._table[names].to_delayed())

    def head(self, names: Sequence[Any], rows: int) -> Frame:
        from dask.base import compute
        from dask.dataframe.dispatch import concat

        parts, tables = self.partitions(list(dict.fromkeys(names))), list[Any]()
        # Twice as many partitions each time, so that small ones take few round trips.
        while (lacking := rows - sum(map(len, tables))) > 0 and len(tables) < len(parts):
            tables += compute(*(x.head(lacking) for x in parts[len(tables) : 2 * len(tables) + 1]))
        split = split_frame(concat(tables).head(rows))
        assert split
        return Frame(*split)


class SharedFiles(DaskFrame):
    """Files that every worker sees under the same paths. Parquet and Arrow files are split."""

    from_text = True

    def __init__(self, files: Frame) -> None:
        if not isinstance(files, FileFrame):
            raise NeedsRows.for_(option("truth_file"), "Join the files first")
        if not files.paths or not all(path.is_file() or path.is_dir() for path in files.paths):
            raise InputError(f"With {option('scheduler')}, name files that the workers can read.")
        self._files, self.names, self.name = files, files.names, files.name

    @property
    def paths(self) -> list[Any]:
        return self._files.paths

    @property
    def inner(self) -> Collection[str]:
        return self._files.inner

    def origin(self) -> dict[str, Any]:
        return self._files.origin()

    def expect(self, uses: Uses) -> None:
        self._files.expect(uses)

    def partitions(self, names: list[Any]) -> list[Any]:
        return [literal(part) for part in self._files.source.parts(names, _survey)]


def literal(value: Any) -> Any:
    """Put a value into the graph once, and keep Dask from looking for tasks inside it."""
    from dask.delayed import delayed

    return delayed(_Box(value), traverse=False).value


class _Box:
    def __init__(self, value: Any) -> None:
        self.value = value


def _survey(parts: Sequence["Part"]) -> Sequence["Findings"]:
    from dask.base import compute
    from dask.delayed import delayed

    return compute(*(delayed(_surveyed)(literal(part)) for part in parts))


def _surveyed(part: "Part") -> "Findings":
    # Only the command sends files to a cluster.
    with worded_as_flags():
        return part.survey()
