"""Rows counted in a grid of prediction and residual."""

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel, step

_RUN = 64


@step
def _bin_of(value: float, start: float, bins_per_unit: float, bins: int) -> np.uint32:
    place = (value - start) * bins_per_unit
    place = place if place > 0.0 else 0.0
    return np.uint32(np.int32(place if place < bins - 1.0 else bins - 1.0))


@kernel
def count_residuals(
    truth: Array,
    prediction: Array,
    across: Array,
    up: Array | None,
    weight: Array | None,
    ranges: Array,
    table: Array,
) -> None:
    """Add each row's weight at [residual's bin, prediction's bin]; outer bins take what is beyond.

    `across` and `up` are the rows' places on axes whose bins are even, and `ranges` has the ends of
    each. Without `up`, the place is the residual itself. The table's last two rows get each
    column's weighted sum of residuals and, under weights, its number of rows.
    """
    height, width = table.shape[0] - 2, table.shape[1]
    left, right, bottom, top = ranges
    per_x, per_y = width / (right - left), height / (top - bottom)
    # Bins are found in a loop of their own, which can use SIMD.
    columns, lines, residuals = np.empty(_RUN, np.uint32), np.empty(_RUN, np.uint32), np.empty(_RUN)
    sums, sizes = table[height], table[height + 1]
    for start in range(0, truth.size, _RUN):
        size = min(_RUN, truth.size - start)
        for i in range(size):
            row = np.uint64(start + i)
            residuals[i] = residual = np.float64(prediction[row]) - np.float64(truth[row])
            columns[i] = _bin_of(across[row], left, per_x, width)
            lines[i] = _bin_of(residual if up is None else up[row], bottom, per_y, height)
        for i in range(size):
            column, w = columns[i], 1.0 if weight is None else weight[start + i]
            table[lines[i], column] += w
            sums[column] += w * residuals[i]
            if weight is not None:
                sizes[column] += 1.0
