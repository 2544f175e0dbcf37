"""Tell what `data` is."""

import os
from collections.abc import Mapping
from typing import Any

from fourfold.errors import InputError, option
from fourfold.inputs.containers import split_frame
from fourfold.sources.frames import FileFrame, Frame
from fourfold.sources.partitions import DaskFrame
from fourfold.sources.streams import is_stream, open_stream


def open_frame(data: Any, sheet: str | None = None) -> Frame:
    """Open a table, a stream or the files at a path."""
    if isinstance(data, Frame):
        return data
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        from fourfold.files.source import open_source

        # A lone column with an unusual name is read only if it is asked for by that name.
        return FileFrame(open_source(paths, sheet=sheet, in_doubt=True))
    if isinstance(data, Mapping):
        return Frame(list(data), list(data.values()))
    if type(data).__module__.partition(".")[0] in ("dask", "dask_expr"):
        return DaskFrame(data)
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):
        data = data.collect()
    if (split := split_frame(data)) is not None:
        return Frame(*split)
    import narwhals

    table = narwhals.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(table, narwhals.DataFrame):
        if is_stream(data):
            return open_stream(data)
        raise InputError(
            f"{option('data')} is a {type(data).__name__}. Pass a pandas, Polars, Arrow or Dask "
            "table, an Arrow stream such as DuckDB's sql() gives, a dict of columns, or a path."
        )
    return Frame(table.columns, [series.to_numpy() for series in table.iter_columns()])
