"""True and predicted labels: one class for each row, or a matrix of marks."""

from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, listed
from fourfold.inputs.columns import Column, extremes, numbers, refuse_infinite, refuse_missing
from fourfold.inputs.containers import Array
from fourfold.inputs.labels import Coded, encode, is_whole
from fourfold.metrics.arguments import array
from fourfold.metrics.notices import ArgumentError

_NOT_A_CLASS = "Classes are needed here: put a threshold on scores, or use a regression metric."


def target(source: Any, name: str) -> Column:
    """Read a vector of labels or a matrix of marks."""
    read = array(source, name)
    if read.categories and read.missing is None and not isinstance(read.categories[0], str | bytes):
        dtype = getattr(source, "dtype", None)
        if isinstance(dtype, np.dtype) and dtype.kind == "O":
            raise InputError(
                f"{name} is an array of objects that are not text, such as "
                f"{listed(read.categories[:1])}. Give it a type, as with .astype(int)."
            )
    return read


def labels_in(source: Column) -> Coded:
    """Code a vector of classes."""
    kind = source.values.dtype.kind
    if kind in "iub" and source.categories is None and source.missing is None:
        return encode(source)
    refuse_missing(source)
    if kind == "f":
        refuse_infinite(source)
        if not is_whole(source.values):
            source.refuse(np.floor(source.values) < source.values, "fractional value", _NOT_A_CLASS)
    codes, labels = encode(source)
    if kind == "f":
        return Coded(codes, {code: float(label) for code, label in labels.items()})
    found = list(labels.values())
    if kind == "S" or any(isinstance(label, bytes) for label in found):
        raise ArgumentError(f"{source.name} holds bytes. Decode them to text.")
    if fractions := [label for label in found if isinstance(label, float) and label % 1 != 0]:
        raise InputError(f"{source.name} has the values {listed(fractions)}. {_NOT_A_CLASS}")
    if len({isinstance(label, str) for label in found}) > 1:
        raise ArgumentError(f"{source.name} mixes text and numbers: {listed(found)}. Use one kind.")
    return Coded(codes, labels)


def classes_of(coded: Coded) -> list[Any]:
    """List the classes that occur, in order."""
    return sorted(coded.labels.values())


def places_in(coded: Coded, classes: list[Any]) -> Array:
    """Give each row's place among the classes."""
    return coded.recode({label: place for place, label in enumerate(classes)}, len(classes))


def flags_in(source: Column) -> Array:
    """Read a dense multilabel matrix as booleans."""
    refuse_missing(source)
    values = source.values
    if source.categories is not None or values.dtype.kind not in "iufb":
        values = numbers(source)
    return _flags(values, source.name, implied_zeros=False)


def _flags(values: Array, name: str, implied_zeros: bool) -> Array:
    if values.dtype.kind == "b" or not values.size:
        return values.astype(np.bool_, copy=False)
    low, high = extremes(values)
    off = -1 if low == -1 and not implied_zeros else 0
    flags = values > 0
    unmarked = values.size - np.count_nonzero(flags)
    one_mark = high <= 0 or (high % 1 == 0 and is_whole(values) and high == 1)
    if not (one_mark or (high % 1 == 0 and (values[flags] == high).all())) or (
        unmarked != np.count_nonzero(values == off)
    ):
        raise InputError(
            f"{name} has several columns with the values {listed(np.unique(values).tolist())}. "
            "Pass one class for each row, or a 0/1 column for each label."
        )
    return flags


class Marks(NamedTuple):
    """Where a multilabel matrix is marked."""

    places: Array
    """Flat, in rising order."""
    shape: tuple[int, ...]

    @classmethod
    def of_dense(cls, source: Column) -> "Marks":
        """Read a dense matrix."""
        return cls(np.flatnonzero(flags_in(source)), source.values.shape)

    @classmethod
    def of_sparse(cls, source: Any, name: str) -> "Marks":
        """Read a SciPy matrix without making it dense."""
        if source.ndim != 2 or source.shape[1] < 2:
            raise ArgumentError(
                f"{name} is sparse with the shape {source.shape}. Only a matrix with a column for "
                "each label can be sparse; pass classes as a dense vector."
            )
        matrix = source.tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        rows, width = matrix.shape
        starts = (np.arange(rows) * width).repeat(np.diff(matrix.indptr))
        flags = _flags(matrix.data[: starts.size], name, implied_zeros=True)
        places = starts + matrix.indices[: starts.size]
        return cls(places if flags.all() else places[flags], matrix.shape)
