"""Copy values into another order, on every core."""

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel
from fourfold.kernels.threads import blocks, in_parallel, spans


def gather(values: Array, rows: Array, row_bits: int = 62) -> Array:
    """Give ``values[rows]``, reading only the last `row_bits` of each row number."""
    if values.ndim > 1 or values.dtype.names:
        return values[rows & (1 << row_bits) - 1]
    out = np.empty(rows.size, values.dtype)
    in_parallel(lambda part: _gather(values, rows[part], row_bits, out[part]), spans(rows.size))
    return out


def by_column(matrix: Array) -> Array:
    """Store a matrix column by column in one pass, where picking them out would take one each."""
    if matrix.flags.f_contiguous:
        return matrix
    return copy_into(np.empty(matrix.shape, matrix.dtype, order="F"), matrix)


def copy_of(values: Array) -> Array:
    """Copy an array, keeping its layout."""
    return copy_into(np.empty_like(values), values)


def copy_into(out: Array, values: Array) -> Array:
    """Copy rows in blocks that stay in the cache, whatever the two layouts are."""
    if values.size <= 1 << 17:
        out[...] = values
    else:
        parts = blocks(len(values), max((1 << 16) * len(values) // values.size, 64))
        in_parallel(lambda part: np.copyto(out[part], values[part]), parts)
    return out


@kernel
def _gather(values: Array, rows: Array, row_bits: int, out: Array) -> None:
    mask = (1 << row_bits) - 1
    for i in range(rows.size):
        out[i] = values[np.uint64(np.int64(rows[i]) & mask)]
