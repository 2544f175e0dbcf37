"""The types that Parquet and Arrow store, brought to a few without loss."""

import math
from contextlib import suppress
from uuid import UUID

import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.inputs.slices import time_names

TAGS = pl.List(pl.String)


def widened(cells: pl.Series, name: str) -> pl.Series:
    """Give Int64, Float32, Float64, Boolean, String, or a list of floats or of text."""
    # Polars would take a name such as "^y$" for a pattern.
    dtype, cells = cells.dtype, cells.alias("cells")
    if dtype in (pl.String, pl.Boolean):
        return cells
    if isinstance(dtype, pl.BaseExtension):
        return widened(_storage(cells, dtype.ext_name(), name), name)
    if dtype.is_float() or (isinstance(dtype, pl.Decimal) and dtype.scale):
        return without_nan(cells.cast(_float_for(dtype)))
    if dtype.is_integer() or dtype == pl.Decimal:
        integers = cells.cast(pl.Int64, strict=False)
        if integers.null_count() == cells.null_count():
            return integers
    if isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested():
        is_text = dtype.inner in (pl.String, pl.Categorical, pl.Enum)
        return cells.cast(TAGS if is_text else pl.List(_float_for(dtype.inner)))
    if dtype.is_nested():
        raise InputError(
            f"column {quoted(name)} holds nested records. Save each value in a column of its own."
        )
    if dtype in (pl.Binary, pl.Date, pl.Datetime, pl.Duration, pl.Time):
        distinct = cells.drop_nulls().unique()
        spellings = _spellings(distinct)
        if dtype == pl.Datetime:
            # Polars 1 cannot look up times that have a fixed offset.
            cells, distinct = cells.to_physical(), distinct.to_physical()
        return cells.replace_strict(distinct, spellings, return_dtype=pl.String)
    return cells.cast(pl.String)


def without_nan(values: pl.Series) -> pl.Series:
    """Make null every NaN."""
    return values.fill_nan(None) if math.isnan(values.sum()) else values


def _float_for(dtype: object) -> type[pl.DataType]:
    """Scores keep their precision, in which a threshold is compared with them."""
    return pl.Float32 if dtype in (pl.Float16, pl.Float32) else pl.Float64


def _storage(cells: pl.Series, extension: str, name: str) -> pl.Series:
    # Arrow's own extensions store the values themselves. A pandas period, say, stores a count.
    if not extension.startswith("arrow."):
        raise InputError(
            f"column {quoted(name)} has the type {quoted(extension)}. Save it as text or numbers."
        )
    values = cells.ext.storage()
    return values.cast(pl.Boolean) if extension == "arrow.bool8" else values


def _spellings(values: pl.Series) -> pl.Series:
    """Spell values as a slice of the same table in memory is named."""
    if values.dtype == pl.Binary:
        return pl.Series(map(_spelled_bytes, values.to_list()), dtype=pl.String)
    if values.dtype == pl.Time or getattr(values.dtype, "time_zone", None):
        return pl.Series(map(str, values.to_list()), dtype=pl.String)
    times = values.to_numpy()
    names = time_names(times) if values.dtype == pl.Datetime else times.astype(str)
    return pl.Series(names, dtype=pl.String)


def _spelled_bytes(value: bytes) -> str:
    """Polars hands on a UUID as 16 bare bytes, and some writers store text as bytes."""
    with suppress(UnicodeDecodeError):
        if (text := value.decode()).isprintable() or len(value) != 16:
            return text
    return str(UUID(bytes=value)) if len(value) == 16 else value.hex()
