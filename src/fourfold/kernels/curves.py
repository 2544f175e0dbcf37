"""Loops over the points of a curve."""

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import exact_step, kernel, summing_kernel

ALL_POINTS, CORNERS, RISES = range(3)


@kernel
def thin(tp: Array, fp: Array, thresholds: Array, keep: int, out: Array) -> int:
    """Copy points to the rows of `out`, after one at which nothing is flagged. Give their number.

    The first and last always stay. `CORNERS` drops a point midway between its neighbours, and
    `RISES` one at which TP is the same as at both of them.
    """
    out[0, 0], out[1, 0], out[2, 0] = 0.0, 0.0, np.inf
    at = np.uint64(1)
    for i in range(tp.size):
        out[0, at], out[1, at], out[2, at] = tp[i], fp[i], thresholds[i]
        stays = True
        if keep != ALL_POINTS and 0 < i < tp.size - 1:
            before, after = tp[i] - tp[i - 1], tp[i + 1] - tp[i]
            if keep == CORNERS:
                stays = (before != after) | (fp[i] - fp[i - 1] != fp[i + 1] - fp[i])
            else:
                stays = before + after != 0
        at += np.uint64(stays)
    return int(at)


@exact_step
def _strip(x0: float, x1: float, y0: float, y1: float) -> float:
    return (x1 - x0) * (y0 + y1)


@summing_kernel
def trapezoids(x: Array, y: Array) -> tuple[float, bool, bool]:
    """Give the signed area under straight lines, and whether `x` ever rises and ever falls."""
    area, rises, falls = 0.0, 0, 0
    for start in range(0, x.size - 1, 4096):
        across, up, part = x[start : start + 4097], y[start : start + 4097], 0.0
        for i in range(across.size - 1):
            part += _strip(across[i], across[i + 1], up[i], up[i + 1])
            rises += int(across[i + 1] > across[i])
            falls += int(across[i + 1] < across[i])
        area += part
    return area / 2, rises > 0, falls > 0
