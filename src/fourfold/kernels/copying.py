"""Copy values into another order, on every core."""

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel
from fourfold.kernels.threads import blocks, in_parallel, spans


def gather(values: Array, rows: Array, row_bits: int = 62) -> Array:
    """Give ``values[rows]``, reading only the last `row_bits` of each row number."""
    out = np.empty(rows.size, values.dtype)
    in_parallel(lambda part: _gather(values, rows[part], row_bits, out[part]), spans(rows.size))
    return out


def by_column(matrix: Array) -> Array:
    """Store a matrix column by column in one pass, where picking them out would take one each."""
    if matrix.flags.f_contiguous:
        return matrix
    out = np.empty(matrix.shape, matrix.dtype, order="F")
    parts = blocks(len(matrix), max((1 << 16) // matrix.shape[1], 64))
    in_parallel(lambda part: np.copyto(out[part], matrix[part]), parts)
    return out


@kernel
def _gather(values: Array, rows: Array, row_bits: int, out: Array) -> None:
    mask = (1 << row_bits) - 1
    for i in range(rows.size):
        out[i] = values[np.uint64(np.int64(rows[i]) & mask)]
