"""Thinning a ROC curve by steps that are small beside its standard error."""

from math import asin, floor, inf, pi, sin, sqrt

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel, step


@step
def _next_mark(count: float, total: float, size: float) -> float:
    """Give the next count above this one on a grid with 16 marks to a standard error."""
    if not 0 <= count < total:
        return inf
    # The arcsine of a share's root has a standard error of 1 / (2√n), whatever the share.
    spacing = 1 / (32 * sqrt(size))
    angle = (floor(asin(sqrt(count / total)) / spacing + 0.5) + 0.5) * spacing
    return total * sin(angle) ** 2 if angle < pi / 2 else total


@kernel
def keep_corners(
    steps: Array, ends: Array, above: Array, totals: Array, sizes: Array, out: Array
) -> int:
    """Copy the first point to pass each mark of TP, and the last before each mark of FP.

    `steps` and `ends` are as `sweep` fills them. For each segment, `above`, `totals` and `sizes`
    have a column for negatives and one for positives. The rows of `out` get the segment, TP and FP
    of the points, whose number is returned. They do not depend on where the segments are cut.
    """
    found, start = 0, 0
    for segment in range(ends.size):
        fp, tp, kept = above[segment, 0], above[segment, 1], False
        fp_mark = _next_mark(fp, totals[segment, 0], sizes[segment, 0])
        tp_mark = _next_mark(tp, totals[segment, 1], sizes[segment, 1])
        for at in range(start, ends[segment]):
            next_tp, next_fp = steps[0, np.uint64(at)], steps[1, np.uint64(at)]
            if next_fp >= fp_mark:
                fp_mark = _next_mark(next_fp, totals[segment, 0], sizes[segment, 0])
                if not kept:
                    out[0, found], out[1, found], out[2, found] = segment, tp, fp
                    found += 1
            tp, fp, kept = next_tp, next_fp, next_tp >= tp_mark
            if kept:
                tp_mark = _next_mark(tp, totals[segment, 1], sizes[segment, 1])
                out[0, found], out[1, found], out[2, found] = segment, tp, fp
                found += 1
        start = ends[segment]
    return found
