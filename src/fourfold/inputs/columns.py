"""One argument's values, with what is needed to point at a bad row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from enum import Enum
from math import isnan
from typing import Any, NoReturn

import numpy as np

from fourfold.errors import BadValues, InputError, counted, option
from fourfold.inputs.containers import EXACT_INTEGERS, Array, column_names, library_of, unpack
from fourfold.kernels.threads import blocks, in_parallel


def by_position(row: int) -> str:
    """Name a row of an array."""
    return f"row {row}"


@dataclass(slots=True)
class Column:
    """A vector, or a matrix with one row for each case."""

    values: Array
    """Plain values, or codes into `categories`."""
    name: str
    """How messages refer to it, such as ``y_true`` or ``column "score"``."""
    categories: list[Any] | None = None
    missing: Array | None = None
    """Rows that hold a null. NaN in `values` is missing too; `missing_rows` finds both."""
    headers: list[Any] | None = None
    index: Any = None
    locate: Callable[[int], str] = by_position
    order: tuple[Any, ...] | None = None
    """The categories from lowest to highest, if their type declares an order."""
    tags: tuple[Any, ...] | None = None
    """Set if each row came as a list that may be of tags. It has those that their type declares."""
    squeezed: bool = False
    """It came as a matrix of one column."""
    zone: tzinfo | None = None
    """Of times that have one. The `values` are then in UTC."""
    _ends: tuple[float, float] | None = field(default=None, init=False)

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest of `values`; both NaN if any is."""
        if self._ends is None:
            self._ends = extremes(self.values)
        return self._ends

    def take(self, rows: Array) -> "Column":
        """Keep these row numbers. Messages still name the original row."""
        missing = None if self.missing is None else self.missing[rows]
        return replace(
            self,
            values=self.values[rows],
            missing=missing if missing is not None and missing.any() else None,
            index=None,
            locate=lambda row: self.locate(int(rows[row])),
        )

    def refuse(self, bad: Array, what: str, remedy: str) -> NoReturn:
        """Raise the error for the values that `bad` marks."""
        first = np.unravel_index(np.argmax(bad), bad.shape)
        value = None
        if not what.startswith("missing"):
            value = self.values[first]
            value = value.item() if self.categories is None else self.categories[value]
        where, count = self.locate(int(first[0])), int(np.count_nonzero(bad))
        error = InputError(str(found := BadValues(self.name, what, count, where, value, remedy)))
        error.bad_values = found
        raise error


def column(
    source: Any, name: str, locate: Callable[[int], str] = by_position, any_rank: bool = False
) -> Column:
    """Read an array-like. A matrix of one column becomes a vector."""
    if type(source) is np.ndarray and source.ndim == 1 and source.dtype in _READY:
        return Column(source, name, None, None, None, None, locate)
    try:
        values, categories, missing, zone = unpack(source)
    except (TypeError, ValueError) as error:
        problem = f"{error}. Pass a list, array or series."
        if "inhomogeneous" in str(error):
            problem = (
                "its rows differ in length. Give each as many values; pad masks or sequences, "
                f"and pass the padding as {option('ignore_label')}."
            )
        raise InputError(f"{name} cannot be read as a column: {problem}") from error
    if squeezed := values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if not values.ndim or (values.ndim > 2 and not any_rank) or 0 in values.shape[1:]:
        found = f"the shape {values.shape}" if values.ndim else "a single value"
        raise InputError(f"{name} has {found}. Pass a vector or a matrix with a row per case.")
    index = getattr(source, "index", None) if library_of(source) == "pandas" else None
    order = _declared_order(source, categories) if categories else None
    told = (categories, missing, _headers(source), index, locate, order)
    return Column(values, name, *told, squeezed=squeezed, zone=zone)


def _declared_order(source: Any, categories: list[Any]) -> tuple[Any, ...] | None:
    """Read an ordered Categorical or Arrow dictionary, a Polars Enum, or members of an Enum."""
    if isinstance(member := next((x for x in categories if x is not None), None), Enum):
        return tuple(type(member))
    dtype = getattr(source, "dtype", None)
    dtype = (
        getattr(source, "type", None) if dtype is None else getattr(dtype, "pyarrow_dtype", dtype)
    )
    ordered = getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"
    return tuple(categories) if ordered else None


_READY = frozenset(map(np.dtype, "?bBhHiIlLqQfd"))


def _headers(source: Any) -> list[Any] | None:
    if (names := column_names(source)) is not None:
        # 0, 1, 2 is what pandas calls columns that nobody named.
        return None if names == list(range(len(names))) else names
    name = getattr(source, "name", None)
    return [name] if isinstance(name, str) and name else None


def check_aligned(columns: Sequence[Column]) -> None:
    """Refuse empty columns, unequal lengths, and pandas indexes that pair different rows."""
    if pair := reordered(columns):
        raise InputError(
            f"{pair[0]} and {pair[1]} have the same index keys in a different order. "
            "Align them with .reindex(), or pair them by position with .to_numpy()."
        )


def reordered(columns: Sequence[Column]) -> tuple[str, str] | None:
    """Refuse empty columns and unequal lengths. Name two whose indexes pair different rows."""
    first, indexed, pair = columns[0], None, None
    for other in columns:
        if len(other.values) != len(first.values):
            raise InputError(
                f"{first.name} has {counted(len(first.values), 'row')} but {other.name} has "
                f"{len(other.values):,}. Each needs one row for each case."
            )
        if other.index is None:
            continue
        if indexed is None:
            indexed = other
        elif not indexed.index.equals(other.index) and _same_keys(indexed.index, other.index):
            pair = pair or (indexed.name, other.name)
    if not len(first.values):
        raise InputError(f"{first.name} has no rows. At least one is needed.")
    return pair


def _same_keys(left: Any, right: Any) -> bool:
    return left.nlevels == right.nlevels and left.isin(right).all() and right.isin(left).all()


def extremes(values: Array) -> tuple[float, float]:
    """Give the least and the greatest value; both are NaN if any value is."""
    if values.size <= _FEW:
        # A reduction takes longer to set up than a search does to finish.
        return float(values.item(values.argmin())), float(values.item(values.argmax()))
    if values.ndim == 2 and values.flags.f_contiguous:
        values = values.T.reshape(-1)
    if values.size < 4 * _CACHED:
        return float(values.min()), float(values.max())
    parts = blocks(len(values), max(1, _CACHED * len(values) // values.size))
    ends = np.array(in_parallel(lambda part: (values[part].min(), values[part].max()), parts))
    return float(ends.min()), float(ends.max())


_FEW, _CACHED = 1 << 12, 1 << 16


def missing_rows(source: Column) -> Array | None:
    """Mark the rows that hold a null or NaN; None if there are none."""
    values = source.values
    if values.dtype.kind != "f" or not isnan(source.ends[0]):
        return source.missing
    found: Any = np.isnan(values).reshape(len(values), -1).any(axis=1)
    return found if source.missing is None else found | source.missing


def refuse_missing(source: Column, remedy: str = "Fill them, or drop those rows.") -> None:
    """Raise an error if any value is missing."""
    if (missing := missing_rows(source)) is not None:
        source.refuse(missing, "missing value", remedy)


def numbers(source: Column) -> Array:
    """Give the values as float32 or float64, with NaN where one is missing."""
    values = source.values
    if values.dtype.kind == "f" and source.missing is None:
        return values
    if source.categories is not None:
        values = _numbers_of_categories(source, source.categories)
    elif values.dtype.kind in "US":
        _refuse_text(source, np.vectorize(reads_as_number, otypes=[bool])(values))
    elif values.dtype.kind in "mM":
        raise InputError(f"{source.name} holds dates or durations. Convert them to numbers.")
    else:
        values = values.astype(np.float64)
        if source.values.dtype.kind in "iu" and source.values.itemsize == 8:
            _refuse_rounded(source, values)
    if source.missing is not None:
        values[source.missing] = np.nan
    return values


def _numbers_of_categories(source: Column, categories: list[Any]) -> Array:
    numeric = np.array([hasattr(item, "__float__") for item in categories])
    usable = numeric[source.values]
    if source.missing is not None:
        usable[source.missing] = True
    if not usable.all():
        numberlike = np.array([reads_as_number(item) for item in categories])[source.values]
        _refuse_text(source, numberlike | usable)
    table = [float(item) if ok else np.nan for item, ok in zip(categories, numeric, strict=True)]
    return np.array(table)[source.values]


def reads_as_number(item: Any) -> bool:
    """Tell whether a value is a number or text that spells one."""
    try:
        float(item.replace(",", ".") if isinstance(item, str) else item)
    except (TypeError, ValueError):
        return False
    return True


def _refuse_text(source: Column, numberlike: Array) -> NoReturn:
    bad = numberlike if numberlike.all() else ~numberlike
    source.refuse(bad, "text value", "Numbers are needed here.")


def _refuse_rounded(source: Column, floats: Array) -> None:
    if floats.size and max(map(abs, extremes(floats))) >= EXACT_INTEGERS:
        with np.errstate(invalid="ignore"):
            rounded = floats.astype(source.values.dtype) != source.values
        if rounded.any():
            remedy = "A float cannot hold them exactly: subtract a common offset first."
            source.refuse(rounded, "very large integer", remedy)


def refuse_infinite(source: Column) -> None:
    """Raise an error if any value is missing or infinite."""
    values = numbers(source)
    low, high = source.ends if values is source.values else extremes(values)
    if not -np.inf < low <= high < np.inf:
        refuse_missing(source)
        source.refuse(np.isinf(values), "infinite value", "Finite numbers are needed here.")


def weights(source: Column) -> Array:
    """Give float64 weights that are finite, not negative and not all zero."""
    values = non_negative(source)
    if not values[0] and not values.any():
        raise InputError(f"{source.name} is zero in every row. Some row must count.")
    return values


def non_negative(source: Column) -> Array:
    """Give a float64 vector with no missing, infinite or negative value."""
    if source.values.ndim != 1:
        raise InputError(f"{source.name} has several columns. It needs one number for each row.")
    values = numbers(source).astype(np.float64, copy=False)
    low, high = source.ends if values is source.values else extremes(values)
    if not (low >= 0 and high < np.inf):
        refuse_infinite(source)
        source.refuse(values < 0, "negative value", "Only zero and above make sense here.")
    return values


def drop_remedy() -> str:
    """Say what to do about missing values where they may be dropped."""
    return f"Fill them, or pass {option('missing', 'drop')}."
