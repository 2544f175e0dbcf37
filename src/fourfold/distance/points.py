"""The distance between two points, or between two tables row by row."""

import numpy as np

from fourfold.distance.space import Floats, Space
from fourfold.errors import InputError, counted
from fourfold.inputs.columns import check_aligned
from fourfold.inputs.features import Features
from fourfold.kernels.threads import in_parallel, spans


def euclidean(p: object, q: object) -> float | Floats:
    """The straight-line distance between two points, or between two tables row by row.

    The relative error is at most 1e-11 at any offset or scale, and equal points are at exactly 0.

    Parameters
    ----------
    p, q : array-like
        Each is a point, or a table with one point to a row. A single point is measured against
        every row of the other side. Columns match by name where both sides have names.

    Returns
    -------
    float or ndarray
        A float for two points; otherwise a distance for each row, float32 if both sides are.

    Examples
    --------
    >>> euclidean([1.7e9, 0], [1.7e9 + 3, 4])
    5.0
    >>> euclidean([[3, 4], [5, 12]], [0, 0])
    array([ 5., 13.])
    """
    space = Space(p, q, ("p", "q"), flat=True)
    p_rows, q_rows = space.x.values.shape[0], space.y.values.shape[0]
    if p_rows != q_rows and min(p_rows, q_rows) > 1:
        raise InputError(
            f"p has {counted(p_rows, 'row')} but q has {q_rows:,}. Give as many on each side, or "
            "a single point; fourfold.metrics.euclidean_distances measures all pairs."
        )
    tables = [side for side in space.sides if isinstance(side, Features)]
    if p_rows == q_rows and len(tables) == 2:
        check_aligned([table.as_column() for table in tables])

    def measure(part: slice) -> Floats:
        rows = np.arange(part.start, part.stop)
        first = np.zeros(len(rows), np.int64)
        return space.between(rows if p_rows > 1 else first, rows if q_rows > 1 else first)

    parts = in_parallel(measure, spans(max(p_rows, q_rows), 1 + (1 << 18) // space.width, 256))
    if sum(table.flat for table in tables) == 2:
        space.dtype = np.dtype(np.float64)
        return float(space.restore(parts[0])[0])
    return space.restore(np.concatenate(parts))
