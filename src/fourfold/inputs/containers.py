"""Get at the values of lists, arrays, series and tensors, without a copy where possible."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from datetime import datetime, tzinfo
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from fourfold.kernels import Array as Array

EXACT_INTEGERS = 2**53
_FEW_LABELS, _MANY_LABELS = 4096, 1 << 17


class Unpacked(NamedTuple):
    """Plain values; or, with `categories`, codes into them. `missing` marks nulls."""

    values: Array
    categories: list[Any] | None = None
    missing: Array | None = None
    zone: tzinfo | None = None
    """Of times that have one. The values are then in UTC."""


def is_sparse(source: object) -> bool:
    """Whether this is a SciPy sparse matrix or array."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(source)


def library_of(value: object) -> str:
    """Name the library whose container this is, without importing any."""
    for kind in type(value).__mro__:
        name = kind.__module__.partition(".")[0]
        if name in ("pandas", "polars", "pyarrow", "torch", "scipy"):
            return name
    return ""


def unpack(source: Any) -> Unpacked:
    """Read a container. Raises TypeError or ValueError for one that holds no array."""
    if isinstance(source, np.ma.MaskedArray):
        return _from_array(source.data)._replace(missing=_any_in_row(np.ma.getmaskarray(source)))
    if isinstance(source, np.ndarray):
        return _from_array(np.asarray(source))
    if isinstance(source, list | tuple):
        return _from_sequence(source)
    library = library_of(source)
    if library == "torch":
        tensor = _in_fewer_bytes(source.detach()).cpu()
        narrow = tensor.is_floating_point() and tensor.element_size() < 4
        return _from_array((tensor.float() if narrow else tensor).numpy())
    if library == "scipy":
        return _from_array(source.toarray())
    if library == "pandas" and getattr(source, "ndim", 1) == 2:
        dtype, *others = set(source.dtypes.to_numpy()) or [None]
        # Taking a wide table apart costs more than most metrics do.
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and not others:
            matrix = source.to_numpy()
            return _from_array(matrix[:, 0] if matrix.shape[1] == 1 else matrix)
    if (columns := split_frame(source)) is not None:
        return side_by_side([unpack(column) for column in columns[1]])
    if library in _SERIES_READERS:
        return _SERIES_READERS[library](source)
    if isinstance(source, str | bytes | Mapping | Set):
        raise TypeError(f"a {type(source).__name__} has no rows")
    is_array = hasattr(source, "__array__") or hasattr(source, "__dlpack__")
    if isinstance(source, Iterable) and not is_array:
        return _from_sequence(list(source))
    try:
        return _from_array(np.asarray(source))
    except (TypeError, RuntimeError):
        if not hasattr(source, "__dlpack__"):
            raise
    # Arrays on a device refuse to be copied unless they are asked in so many words.
    return _from_array(np.from_dlpack(source, device="cpu"))


def _in_fewer_bytes(tensor: Any) -> Any:
    """Narrow many labels on their device: to copy masks as int64 takes longer than to score."""
    if tensor.is_cpu or tensor.numel() < _MANY_LABELS or tensor.dtype != sys.modules["torch"].int64:
        return tensor
    low, high = map(int, tensor.aminmax())
    if low >= 0 and high < 2**8:
        return tensor.byte()
    return tensor.short() if low >= -(2**15) and high < 2**15 else tensor


def column_names(source: Any) -> list[Any] | None:
    """Give the names in a pandas, Polars or Arrow table; None for anything else."""
    library = library_of(source)
    if library == "pandas" and getattr(source, "ndim", 1) == 2:
        return source.columns.tolist()
    if library == "polars" and hasattr(source, "get_columns"):
        return source.columns
    return getattr(source, "column_names", None) if library == "pyarrow" else None


def split_frame(source: Any) -> tuple[list[Any], list[Any]] | None:
    """Give the names and columns of a pandas, Polars or Arrow table; None for anything else."""
    if (names := column_names(source)) is None:
        return None
    library = library_of(source)
    if library == "pandas":
        return names, [series for _, series in source.items()]
    return names, source.get_columns() if library == "polars" else source.columns


def side_by_side(parts: list[Unpacked]) -> Unpacked:
    """Make a matrix of columns."""
    if len(parts) == 1:
        return parts[0]
    masks = [part.missing for part in parts if part.missing is not None]
    plain = [
        part.values
        if part.categories is None
        else np.array([*part.categories, None], object)[part.values]
        for part in parts
    ]
    matrix = _from_array(np.stack(plain).T)
    return matrix._replace(missing=np.any(masks, axis=0)) if masks else matrix


def _any_in_row(mask: Array) -> Any:
    return mask.reshape(len(mask), -1).any(axis=1) if mask.any() else None


def _from_array(array: Array) -> Unpacked:
    kind = array.dtype.kind
    if kind in "OT" and array.ndim:
        flat = _from_objects(array.ravel().tolist())
        if array.ndim == 1:
            return flat
        missing = None if flat.missing is None else _any_in_row(flat.missing.reshape(array.shape))
        return Unpacked(flat.values.reshape(array.shape), flat.categories, missing)
    if kind == "f" and array.itemsize not in (4, 8):
        array = array.astype(np.float32 if array.itemsize < 4 else np.float64)
    elif kind == "V" and np.can_cast(array.dtype, np.float32):
        # JAX's bfloat16 and its like, which NumPy does not count as floats.
        array = array.astype(np.float32)
    elif kind in "cV":
        raise TypeError(f"values of type {array.dtype} are neither labels nor real numbers")
    elif not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    return Unpacked(array, None, _any_in_row(np.isnat(array)) if kind in "mM" else None)


def _from_sequence(items: Any) -> Unpacked:
    if not items or isinstance(items[0], str):
        return _from_objects(items)
    try:
        if type(items[0]) is int:
            # Four times as fast as NumPy for class numbers, and it refuses everything else.
            return Unpacked(np.frombuffer(bytes(items), np.uint8))
    except (TypeError, ValueError):
        pass
    try:
        array = np.array(items)
    except (TypeError, RuntimeError):
        # NumPy cannot take tensors that have gradients, lie on a device or are bfloat16.
        items = [unpack(item).values[()] for item in items]
        array = np.array(items)
    # NumPy would turn numbers beside text into text, and huge integers into floats.
    if array.dtype.kind in "US" or (
        array.dtype.kind == "f" and array.ndim == 1 and (np.abs(array) >= EXACT_INTEGERS).any()
    ):
        array = np.array(items, object)
    return _from_array(array)


def _from_objects(items: Any) -> Unpacked:
    codes_of: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(codes_of.__getitem__, items), np.int32, len(items))
    except TypeError:
        return _from_cells(items)
    categories = [item.item() if isinstance(item, np.generic) else item for item in codes_of]
    absent = np.array([is_missing(item) for item in categories], np.bool_)
    return Unpacked(codes, categories, absent[codes] if absent.any() else None)


def _from_cells(cells: Any) -> Unpacked:
    """Read a column with a list in each cell."""
    filled = np.array([hasattr(cell, "__len__") for cell in cells])
    rows = np.array([cell for cell in cells if hasattr(cell, "__len__")])
    rows = rows if rows.dtype == np.float32 else rows.astype(np.float64)
    matrix = np.full((filled.size, *rows.shape[1:]), np.nan, rows.dtype)
    matrix[filled] = rows
    return Unpacked(matrix)


def _zone(name: str) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    return datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else ZoneInfo(name)


def is_missing(item: Any) -> bool:
    """Tell whether one value is None, NaN or pandas' NA."""
    return item is None or type(item).__name__ == "NAType" or item != item


def _from_codes(codes: Array, categories: list[Any]) -> Unpacked:
    missing = codes < 0 if codes.size and codes.min() < 0 else None
    return Unpacked(codes, categories, missing)


def _from_pandas(series: Any) -> Unpacked:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _from_array(series.to_numpy())
    array = getattr(series, "array", series)
    if dtype.name == "category" and not dtype.ordered and len(dtype.categories) > len(array):
        # A short batch should not pay for every category.
        codes, used = array.factorize()
        return _from_codes(codes, used.categories.take(used.codes).tolist() or [None])
    if dtype.name == "category":
        return _from_codes(np.asarray(array.codes), array.categories.tolist())
    if getattr(dtype, "storage", "") == "pyarrow":
        return _from_arrow(array.__arrow_array__())
    if zone := getattr(dtype, "tz", None):
        return _from_array(array.tz_convert(None).to_numpy())._replace(zone=zone)
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        filled = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return Unpacked(filled, None, _any_in_row(np.asarray(array.isna())))
    if dtype.kind in "biuf":
        return _from_array(np.asarray(array))
    codes, categories = array.factorize()
    return _from_codes(codes, categories.tolist())


def _from_polars(series: Any) -> Unpacked:
    import polars as pl

    if isinstance(series.dtype, pl.BaseExtension) and series.dtype.ext_name().startswith("arrow."):
        series = series.ext.storage()
    dtype = series.dtype
    missing = series.is_null().to_numpy() if series.null_count() else None
    if dtype in (pl.String, pl.Categorical):
        if len(series) < _FEW_LABELS:
            # Each call into Polars costs as much as coding a thousand labels here.
            return _from_objects(series.to_list())
        series = _as_enum(series)
    if series.dtype == pl.Enum:
        codes = series.to_physical().fill_null(0).to_numpy()
        return Unpacked(codes, series.dtype.categories.to_list() or [None], missing)
    if zone := getattr(dtype, "time_zone", None):
        return Unpacked(series.to_numpy(), None, missing, _zone(zone))
    if dtype in (pl.List, pl.Array):
        lists = series.cast(pl.List(pl.Float32 if dtype.inner == pl.Float32 else pl.Float64))
        widths = lists.list.len().drop_nulls()
        if widths.n_unique() != 1:
            raise ValueError("its lists differ in length, which only lists of tags may")
        return Unpacked(lists.list.to_array(widths[0]).to_numpy(), None, missing)
    if dtype == pl.Decimal:
        series = series.cast(pl.Float64)
    elif dtype in (pl.Int128, pl.Null):
        return _from_objects(series.to_list())
    elif missing is not None and (dtype.is_integer() or dtype == pl.Boolean):
        series = series.fill_null(strategy="zero")
    return _from_array(series.to_numpy())._replace(missing=missing)


def _as_enum(labels: Any) -> Any:
    """Code labels in order of appearance: codes decide how seeded draws fall."""
    import polars as pl

    def among(some: Any) -> Any:
        return pl.Enum(some.unique(maintain_order=True).drop_nulls().cast(pl.String))

    # The first rows mostly show every label, which saves a pass.
    first = among(labels.head(_FEW_LABELS))
    if len(first.categories) < _FEW_LABELS // 32:
        coded = labels.cast(first, strict=False)
        if coded.null_count() == labels.null_count():
            return coded
    return labels.cast(among(labels))


def _from_arrow(array: Any) -> Unpacked:
    import pyarrow as pa

    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    coded = pa.types.is_dictionary(array.type)
    missing = array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None
    if zone := getattr(array.type, "tz", None):
        return Unpacked(array.to_numpy(zero_copy_only=False), None, missing, _zone(zone))
    if str(array.type) == "extension<arrow.uuid>":
        return _from_objects(array.to_pylist())
    if "string" in str(array.type) and not pa.types.is_nested(array.type):
        array = array.dictionary_encode()
    if pa.types.is_dictionary(array.type):
        entries = array.dictionary.to_pylist()
        # Unlike other categories, Arrow's may repeat or be null.
        if coded and len(set(entries) - {None}) < len(entries):
            return _from_objects(array.to_pylist())
        return Unpacked(array.indices.fill_null(0).to_numpy(), entries or [None], missing)
    if missing is not None and (pa.types.is_integer(array.type) or array.type == pa.bool_()):
        array = array.fill_null(pa.scalar(0).cast(array.type))
    plain = _from_array(array.to_numpy(zero_copy_only=False))
    return plain if missing is None else plain._replace(missing=missing)


_SERIES_READERS = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}
