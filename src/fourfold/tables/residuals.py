"""Residuals counted in a grid, so that a figure's size does not depend on the rows."""

from math import asinh
from typing import NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.grid import count_residuals
from fourfold.kernels.threads import in_parallel, spans
from fourfold.result import Table
from fourfold.tables.thinning import FEWEST_ROWS, round_edges

_SAMPLE = 20_000
_BLOCK, _MOST_BLOCKS = 1 << 18, 1 << 10
# The range over the median size. For normal errors it is about 10.
_SKEWED = 25


class _Bins(NamedTuple):
    """Edges that are even in asinh(x / knee), or in x if the knee is 0."""

    edges: Array
    knee: float = 0.0

    def placed(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.arcsinh(values / self.knee) if self.knee else np.ascontiguousarray(values)


def residual_grid(rows: Rows, unit: float) -> Table:
    """Count one output's rows by prediction and by residual, which is prediction minus truth.

    The outer bins also take the one row in a thousand that lies beyond them, so that an outlier
    cannot squeeze all other rows into one cell. "knees" has those of the two axes' `_Bins`.
    """
    sample = rows.take(slice(None, None, len(rows) // _SAMPLE + 1))
    most = int(np.clip(1.5 * len(rows) ** 0.5, 8, 48))
    across, up = (_bins(values, most) for values in (sample.predicted, sample.error))
    ranges = np.concatenate([bins.placed(bins.edges[[0, -1]]) for bins in (across, up)])

    def count(part: slice) -> Array:
        block, table = rows.take(part), np.zeros((up.edges.size + 1, across.edges.size - 1))
        x, y = across.placed(block.predicted), up.placed(block.error) if up.knee else None
        count_residuals(block.truth, block.prediction, x, y, block.weight, ranges, table)
        return table

    total = np.sum(in_parallel(count, spans(len(rows), _BLOCK, most=_MOST_BLOCKS)), axis=0)
    cells, sums = total[:-2], total[-2]
    weight = cells.sum(axis=0)
    sizes = weight if rows.weight is None else total[-1]
    mean = sums / np.where((sizes >= FEWEST_ROWS) & (weight > 0), weight, np.nan)
    edges = {"prediction": across.edges, "residual": up.edges, "knees": [across.knee, up.knee]}
    return edges | {"count": cells * unit, "mean": mean}


def _bins(values: Array, most: int) -> _Bins:
    """Give even bins, unless half of the values would then crowd a small part of the axis."""
    ordered, beyond = np.sort(values).astype(np.float64), (values.size - 1) // 2000
    low, high = ordered[[beyond, -1 - beyond]].clip(-1e300, 1e300).tolist()
    even = _Bins(round_edges(low, high, most))
    if not (sizes := np.sort(np.abs(ordered[ordered != 0]))).size:
        return even
    if not 0 < _SKEWED * sizes[sizes.size // 2].item() < high - low:
        return even
    # Values of one sign are read as logarithms. Around 0, a lower knee would part one peak in two.
    usual = 2 * sizes[sizes.size // 2] if low < 0 < high else sizes[sizes.size // 50]
    knee = float(f"{max(usual, (high - low) * 1e-12, 1e-300):.0e}")
    places = round_edges(asinh(low / knee), asinh(high / knee), most)
    return _Bins(knee * np.sinh(places), knee)
