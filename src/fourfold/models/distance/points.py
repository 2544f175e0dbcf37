"""The distance between two points, or between two tables row by row."""

import numpy as np

from fourfold.errors import InputError, counted, option
from fourfold.inputs.columns import check_aligned
from fourfold.kernels.threads import in_parallel, spans
from fourfold.models.distance.space import Floats, Named, Space
from fourfold.models.features import Features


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
    p_rows, q_rows = space.shape
    if p_rows != q_rows and min(p_rows, q_rows) > 1:
        others = (
            option("all_pairs") if isinstance(p, Named) else "fourfold.metrics.euclidean_distances"
        )
        raise InputError(
            f"{space.names[0]} has {counted(p_rows, 'row')} but {space.names[1]} has {q_rows:,}. "
            f"Give as many on each side, or a single point; {others} measures all pairs."
        )
    tables = [side for side in space.sides if isinstance(side, Features)]
    if p_rows == q_rows and len(tables) == 2 and tables[0].index is not None:
        check_aligned([table.as_column() for table in tables])
    out = np.empty(max(p_rows, q_rows))

    def measure(part: slice) -> None:
        rows = np.arange(part.start, part.stop)
        out[part] = space.between(
            rows if p_rows > 1 else rows * 0, rows if q_rows > 1 else rows * 0
        )

    if space.thin and min(p_rows, q_rows) == 1:
        space.fill_thin(out.reshape(space.shape))
    else:
        in_parallel(measure, spans(len(out), 1 + (1 << 18) // space.width, 256))
    if len(tables) == 2 and tables[0].flat and tables[1].flat:
        space.dtype = np.dtype(np.float64)
        return float(space.restore(out)[0])
    return space.restore(out)
