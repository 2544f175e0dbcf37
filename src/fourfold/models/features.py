"""Tables of features as float matrices, with their names, categories and dates."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

import numpy as np

from fourfold.errors import InputError, listed, option, quoted
from fourfold.inputs.columns import (
    Column,
    check_aligned,
    column,
    missing_rows,
    reads_as_number,
)
from fourfold.inputs.containers import (
    EXACT_INTEGERS,
    Array,
    column_names,
    library_of,
    split_frame,
    unpack,
)
from fourfold.inputs.given import FRACTION
from fourfold.inputs.quantities import Quantity, of_array, quantity, written_dates
from fourfold.kernels.threads import blocks, in_parallel
from fourfold.models.schema import Schema, arrange, positions, refuse_repeats

NO_REST = np.empty((0, 0))
_BLOCK_ROWS = 1 << 13
_WHOLE = re.compile(r"\s*[-+]?(0|[1-9]\d*)\s*")
_PLURALS = {"number": "numbers", "date": "dates", "duration": "durations", "category": "text"}


@dataclass(slots=True)
class Features:
    """A table with one row for each case."""

    values: Array
    """Float64 in row order. NaN is missing, and a category is its place in the schema's list."""
    rest: Array
    """What rounding to `values` left of big integers and dates; no rows if nothing."""
    schema: Schema
    name: str
    narrow: bool = False
    """Whether it came as float32."""
    flat: bool = False
    """Whether it came as a vector."""
    index: Any = None

    def as_column(self) -> Column:
        """The table, for `check_aligned`."""
        return Column(self.values, self.name, index=self.index)

    def refuse_categories(self, reason: str) -> None:
        """Raise an error if a column holds categories."""
        for index, categories in self.schema.categories.items():
            raise InputError(
                f"{_title(self.schema.key(index), self.name)} holds text or categories "
                f"({listed(categories, 3)}), but {reason}. Encode it, or leave it out."
            )

    def refuse(self, bad: Array, what: str, remedy: str) -> NoReturn:
        """Raise the error for the first column in which `bad` marks a value."""
        index = int(np.argmax(bad.any(axis=0)))
        title = _title(self.schema.key(index), self.name)
        Column(self.values[:, index], title).refuse(bad[:, index], what, remedy)

    def refuse_non_finite(self) -> None:
        """Raise an error if a value is missing or infinite."""
        if (missing := np.isnan(self.values)).any():
            self.refuse(missing, "missing value", "Fill them, or drop those rows.")
        if (infinite := np.isinf(self.values)).any():
            self.refuse(infinite, "infinite value", "Finite numbers are needed here.")


def features(
    source: Any,
    name: str,
    *,
    categorical: Any = None,
    like: Schema | None = None,
    names: Literal["needed", "same", "ignored"] = "needed",
    flat_is_row: bool = False,
) -> Features:
    """Read a matrix, a table or a dict of columns.

    Text other than ISO dates and columns of a categorical type are categories, as are those that
    `categorical` lists by name or position. With `like`, the columns are arranged and coded as in
    that schema, and a category that it lacks gets the next code. Where both sides have `names`,
    either all "needed" ones must be there, or both must have the "same" ones unless they share
    none.
    """
    only_numbers = categorical is None and not (like and like.kinds)
    parts = _parts(source, name, flat_is_row, only_numbers)
    if isinstance(parts, np.ndarray):
        flat = parts.ndim == 1
        as_row = flat_is_row or (like is not None and like.width == len(parts) > 1)
        parts = parts if not flat else parts[None] if as_row else parts[:, None]
        if parts.ndim != 2 or not parts.size:
            found = "no values" if parts.ndim == 2 else f"the shape {parts.shape}"
            raise InputError(f"{name} has {found}. Pass a table with one row for each case.")
        headers = None
        columns: Any = parts.T
    else:
        (headers, columns), flat = parts, isinstance(source, Mapping) and _is_one_row(source)
    if not len(columns):
        raise InputError(f"{name} has no columns. At least one is needed.")
    schema = Schema(len(columns), headers)
    if like is None:
        if headers:
            refuse_repeats(headers, name)
    elif (order := arrange(schema, like, name, names)) is not None:
        columns = [columns[index] for index in order]
        schema = Schema(len(order), like.names)
    forced = set(like.categories) if like else positions(categorical, schema, name)
    indexed = not isinstance(source, np.ndarray) and library_of(source) == "pandas"
    index = getattr(source, "index", None) if indexed else None
    table = Features(NO_REST, NO_REST, schema, name, True, flat, index)
    plain = type(columns) is np.ndarray and columns.dtype.kind in "biuf"
    if not plain or forced or (like and like.kinds):
        return _assemble(columns, table, forced, like)
    table.values, table.narrow = columns.T, columns.dtype == np.float32
    if not (columns.dtype == np.float64 and columns.flags.f_contiguous):
        table.values, rest, _ = of_array(np.ascontiguousarray(columns.T))
        table.rest = NO_REST if rest is None else rest
    return table


def _is_one_row(columns: Mapping[Any, Any]) -> bool:
    return all(
        isinstance(one, str) or not (hasattr(one, "__len__") or isinstance(one, Column))
        for one in columns.values()
    )


def _parts(
    source: Any, name: str, flat_is_row: bool, only_numbers: bool
) -> Array | tuple[list[Any] | None, Any]:
    """An array, or the names and columns of a table."""
    if isinstance(source, np.ndarray):
        if source.dtype.names:
            return list(source.dtype.names), [source[key] for key in source.dtype.names]
        return source if np.ma.isMaskedArray(source) and source.mask.any() else np.asarray(source)
    if isinstance(source, Mapping):
        one_row = _is_one_row(source)
        return list(source), [[one] if one_row else one for one in source.values()]
    library = library_of(source)
    if library and (headers := column_names(source)) is not None:
        columns: Any = _in_one_piece(source) if only_numbers and library == "pandas" else None
        if columns is None and (frame := split_frame(source)):
            columns = frame[1]
        # 0, 1, 2 is what pandas calls columns that nobody named.
        return None if headers == list(range(len(headers))) else headers, columns
    if library in ("torch", "scipy"):
        return unpack(source).values
    if library and hasattr(source, "__len__"):
        if not flat_is_row:
            title = getattr(source, "name", None)
            return [title] if isinstance(title, str) and title else None, [source]
        source = source.to_pylist() if library == "pyarrow" else list(source)
    if isinstance(source, str | bytes) or not (flat_is_row or isinstance(source, Iterable)):
        source = source if hasattr(source, "__array__") else None
    if source is None or isinstance(source, set | frozenset):
        raise InputError(f"{name} is not a table. Pass an array, a data frame or a list of rows.")
    if isinstance(source, Iterable) and not hasattr(source, "__array__"):
        source = list(source)
        if source and all(isinstance(row, Mapping) for row in source):
            keys = list({key: None for row in source for key in row})
            return keys, [[row.get(key) for row in source] for key in keys]
    try:
        array = np.atleast_1d(np.asarray(source))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} has rows that differ in length. Give each every column."
        ) from error
    # NumPy would turn numbers beside text into text, and big integers beside floats into floats.
    if array.dtype.kind in "US" or (
        array.dtype.kind == "f" and (abs(array) >= EXACT_INTEGERS).any()
    ):
        return np.array(source, object, ndmin=1)
    return array


def _in_one_piece(frame: Any) -> Array | None:
    """The columns of a pandas table of plain numbers, which cost much more to read one by one."""
    dtypes = set(frame.dtypes.tolist())
    if frame.empty or not all(isinstance(one, np.dtype) and one.kind in "biuf" for one in dtypes):
        return None
    if len(dtypes) == 1:
        return frame.to_numpy().T
    if len(frame) > _BLOCK_ROWS:
        return None
    matrix = frame.to_numpy(np.float64)
    return None if (abs(matrix) >= EXACT_INTEGERS).any() else matrix.T


def _title(key: Any, name: str) -> str:
    return f"column {quoted(key)} of {name}"


def _assemble(columns: Any, table: Features, forced: set[int], like: Schema | None) -> Features:
    """Fill `table` column by column."""
    schema = table.schema
    sources, read = [], []
    for index, raw in enumerate(columns):
        dtype: Any = getattr(raw, "dtype", getattr(raw, "type", None))
        if getattr(dtype, "tz", None) and library_of(raw) == "pandas":
            raw = getattr(raw, "dt", raw).tz_convert(None)
        source = (
            raw if isinstance(raw, Column) else column(raw, _title(schema.key(index), table.name))
        )
        if source.values.ndim != 1:
            raise InputError(f"{source.name} has several values in a row. Give each a column.")
        declared = source.categories is not None and like is None and _is_categorical(dtype)
        found = None if index in forced or declared else quantity(source) or written_dates(source)
        if found is None:
            if index not in forced:
                _refuse_mixture(source, declared)
            found = _coded(source, index, schema, like)
            if not (index in forced or declared):
                _refuse_numerals(source, schema.categories[index], found.values)
        wanted = found.kind if like is None else like.kinds.get(index, "number")
        if found.kind != wanted and not np.isnan(found.values).all():
            raise InputError(
                f"{source.name} holds {_PLURALS[found.kind]} where {_PLURALS[wanted]} are "
                "expected. Convert it."
            )
        if wanted != "number":
            schema.kinds[index] = wanted
        table.narrow &= source.values.dtype == np.float32
        sources.append(source)
        read.append(found)
    check_aligned(sources)
    table.index = next((s.index for s in sources if s.index is not None), table.index)
    table.values = _matrix([found.values for found in read])
    if any(found.rest is not None for found in read):
        zeros = np.zeros(len(table.values))
        table.rest = _matrix([zeros if found.rest is None else found.rest for found in read])
    return table


def _is_categorical(dtype: Any) -> bool:
    return str(dtype).lower().startswith(("categor", "enum", "dictionary"))


def _refuse_mixture(source: Column, declared: bool) -> None:
    """Text among numbers is a slip far more often than it is a category."""
    if source.categories is None or declared:
        return
    text = np.array([isinstance(item, str | bytes) for item in source.categories])[source.values]
    present = True if source.missing is None else ~source.missing
    if (text & present).any() and (~text & present).any():
        remedy = (
            f"The rest is not text: correct them, or list the column in {option('categorical')}."
        )
        source.refuse(text & present, "text value", remedy)


def _refuse_numerals(source: Column, categories: list[Any], codes: Array) -> None:
    """Measurements that arrived as text would otherwise pass for categories."""
    some = categories[:: 1 + len(categories) // 200]
    texts = [item for item in some if isinstance(item, str)]
    numerals = list(filter(FRACTION.fullmatch, texts))
    decimal = 2 * len(numerals) > len(some)
    # Whole numbers alone may be codes, and a few beside a word may be a scale: 2, 3, 4, "more".
    whole = 5 * (len(numerals) + len(list(filter(_WHOLE.fullmatch, texts)))) > 4 * len(some)
    if (decimal or whole) and not all(map(reads_as_number, categories)):
        is_word = np.array([not reads_as_number(item) for item in categories])
        words = np.isin(codes, np.flatnonzero(is_word))
        remedy = (
            f"The rest are numbers: correct them, or list the column in {option('categorical')}."
        )
        source.refuse(words, "text value", remedy)
    if decimal:
        raise InputError(
            f"{source.name} holds numbers as text ({listed(numerals[:3])}). Convert them, or "
            f"list the column in {option('categorical')}."
        )


def _coded(source: Column, index: int, schema: Schema, like: Schema | None) -> Quantity:
    """Number the categories that occur, in sorted order whatever the container."""
    items, codes = source.categories, source.values
    absent = missing_rows(source)
    if items is None:
        distinct, codes = np.unique(codes, return_inverse=True)
        times = distinct.dtype.kind in "mM"
        items = (distinct.astype(f"{distinct.dtype.kind}8[us]") if times else distinct).tolist()
        items = [int(v) if isinstance(v, float) and v.is_integer() else v for v in items]
    if like is not None and index in like.categories:
        known = like.categories[index]
    else:
        used = np.bincount((codes if absent is None else codes[~absent]).astype(np.intp))
        known = list({items[code]: None for code in np.flatnonzero(used)})
        try:
            known.sort()
        except TypeError:
            known.sort(key=repr)
    schema.categories[index] = known
    places = {item: place for place, item in enumerate(known)}
    values = np.array([places.get(item, len(known)) for item in items] or [0], np.float64)[codes]
    if absent is not None:
        values[absent] = np.nan
    return Quantity(values, None, "category")


def _matrix(columns: list[Array]) -> Array:
    out = np.empty((len(columns[0]), len(columns)))

    def fill(rows: slice) -> None:
        for index, values in enumerate(columns):
            out[rows, index] = values[rows]

    # In blocks, so that the rows being filled stay in the cache.
    in_parallel(fill, blocks(len(out), _BLOCK_ROWS))
    return out
