"""Rows counted in a grid of prediction and residual."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fourfold.kernels.compiler import kernel, step

Array = NDArray[Any]


@step
def _bin_of(value: float, start: float, bins_per_unit: float, bins: int) -> np.uint64:
    return np.uint64(min(max((value - start) * bins_per_unit, 0.0), bins - 1.0))


@kernel
def count_residuals(
    truth: Array, prediction: Array, weight: Array | None, ranges: Array, table: Array
) -> None:
    """Add each row's weight at [residual's bin, prediction's bin]; outer bins take what is beyond.

    `ranges` has the ends of the predictions' bins and then of the residuals'. The table's last
    two rows get each column's weighted sum of residuals and its number of rows.
    """
    height, width = table.shape[0] - 2, table.shape[1]
    left, right, bottom, top = ranges
    across, up = width / (right - left), height / (top - bottom)
    for i in range(truth.size):
        residual, w = truth[i] - prediction[i], 1.0 if weight is None else weight[i]
        column = _bin_of(prediction[i], left, across, width)
        table[_bin_of(residual, bottom, up, height), column] += w
        table[height, column] += w * residual
        table[height + 1, column] += 1.0
