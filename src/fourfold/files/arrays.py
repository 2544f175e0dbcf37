"""NumPy's .npy files. Their bytes are only ever viewed as values, so no pickle is loaded."""

import io
import math
from collections.abc import Container, Iterator, Sequence
from tokenize import TokenError
from typing import Any

import numpy as np
import polars as pl
from numpy.lib import format as npy
from numpy.typing import NDArray

from fourfold.errors import InputError
from fourfold.files.columnar import BATCH_CELLS
from fourfold.files.streams import Stream
from fourfold.files.table import UNNAMED, Table


class Array(Table):
    """An array as one column, or an array of records as a column for each field."""

    def __init__(self, stream: Stream) -> None:
        # Held so that the copy of a pipe outlives the mapping.
        self._stream = stream
        array = _mapped(stream)
        fields = [(name.strip(), array[name]) for name in array.dtype.names or ()]
        self._fields = fields or [(UNNAMED, array)]
        self.columns = [name for name, _ in self._fields]
        self.stored_text = {name for name, values in self._fields if values.dtype.kind in "SU"}
        self.tensor = array if not fields and array.ndim > 2 else None
        for _, values in self._fields:
            fits = values.ndim in (1, 2) or (self.tensor is not None and array.dtype.kind != "S")
            if values.dtype.kind not in "biufSU" or not fits:
                raise InputError(
                    f"{stream.name} holds an array of {values.dtype.name} with shape "
                    f"{values.shape}. Save an array of real numbers or text."
                )

    def expected_rows(self) -> int:
        return len(self._fields[0][1])

    def width(self, names: Sequence[str]) -> int:
        return sum(math.prod(values.shape[1:]) for name, values in self._fields if name in names)

    def pieces(self, names: Sequence[str], floats: Container[str] = ()) -> Iterator[pl.DataFrame]:
        fields, rows = dict(self._fields), max(1, BATCH_CELLS // self.width(names))
        for start in range(0, self.expected_rows(), rows):
            yield pl.DataFrame([_column(x, fields[x][start : start + rows]) for x in names])


def _mapped(stream: Stream) -> NDArray[Any]:
    start = io.BytesIO(stream.start)
    try:
        is_first = npy.read_magic(start) == (1, 0)
        header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, by_column, dtype = header(start)
    except (ValueError, TypeError, SyntaxError, TokenError) as error:
        raise EOFError("its header cannot be read") from error
    if dtype.hasobject:
        raise InputError(
            f"{stream.name} holds pickled Python objects, which can run code when loaded. "
            "Save the array again after .astype(str) or .astype(float)."
        )
    if min([*shape, dtype.itemsize]) <= 0:
        raise InputError(f"{stream.name} is empty. It needs rows of data.")
    content = stream.content() if stream.compression else np.memmap(stream.path, mode="r")
    # More bytes than the header states are further arrays, saved to the same open file.
    if len(content) - start.tell() != math.prod(shape) * dtype.itemsize:
        raise EOFError(f"its size is not that of one array of shape {shape}")
    return np.ndarray(shape, dtype, content, start.tell(), order="F" if by_column else "C")


def _column(name: str, values: NDArray[Any]) -> pl.Series:
    flat, kind = values.ravel(), values.dtype.kind
    if kind in "SU":
        cells = pl.Series(name, (np.strings.decode(flat) if kind == "S" else flat).tolist())
    else:
        size = min(max(flat.itemsize, 4), 8) if kind == "f" else flat.itemsize
        cells = pl.Series(name, np.array(flat, f"{kind}{size}"))
    return cells if len(flat) == len(values) else cells.reshape((len(values), -1))
