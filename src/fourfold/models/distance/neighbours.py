"""Exact nearest neighbours in bounded memory."""

import numpy as np

from fourfold.errors import InputError, counted, option
from fourfold.inputs.settings import whole_number
from fourfold.kernels.threads import chunks, in_parallel, spans
from fourfold.models.distance.memory import reserve
from fourfold.models.distance.products import (
    TILE_COLUMNS,
    TILE_ROWS,
    Products,
    aligned,
    block_shape,
    whole_tiles,
)
from fourfold.models.distance.space import Floats, Integers, Space
from fourfold.models.kernels.neighbours import (
    build_tree,
    keep_nearest,
    search_tree,
    shortlist,
    sort_heaps,
)

_BLOCK_COLUMNS, _BLOCK_SIZE = 4096, 1 << 18
_MOST_FOLDS = 16
_TREE_DIMENSIONS = 12
# More than the times that every axis can be halved. A `short_run` takes so large an array for a
# sign of much work, and rightly compiles the search.
_TREE_DEPTH = 1 << 15


def nearest(X: object, Y: object = None, k: int = 1) -> tuple[Floats, Integers]:
    """For each row of `X`, the `k` nearest rows of `Y` by Euclidean distance.

    The search is exact at any offset or scale. Memory grows with the inputs and the result, never
    with the number of pairs.

    Parameters
    ----------
    X, Y : array-like or sparse matrix
        One point to a row. Columns match by name where both sides have names. Without `Y`, the
        neighbours are the other rows of `X`.
    k : int
        How many neighbours to find.

    Returns
    -------
    distances, indices : ndarray
        A row for each row of `X`, nearest first. Of equally near points, the one with the lower
        index comes first. Distances are float32 if both sides are.

    Examples
    --------
    >>> nearest([[0, 0]], [[5, 12], [3, 4], [4, 3]], k=2)
    (array([[5., 5.]]), array([[1, 2]]))
    """
    k = whole_number("k", k)
    space = Space(X, X if Y is None else Y, ("X", "Y"))
    itself = Y is None
    offered = space.shape[1] - itself
    if k > offered:
        holds = f"X has {counted(offered, 'other row')}" if itself else None
        raise InputError(
            f"{option('k', k)} asks for too many neighbours: "
            f"{holds or space.names[1] + ' has ' + counted(offered, 'row')}. Lower {option('k')}."
        )
    shape = space.shape[0], k + itself
    distances = reserve(shape, np.dtype(np.float64), f"Lower {option('k')}.", copies=2)
    distances.fill(np.inf)
    indices = np.full(shape, np.iinfo(np.int64).max)
    if space.thin and shape[0] <= space.shape[1]:
        _by_differences(space, distances, indices)
    elif _suits_tree(space):
        _by_tree(space, distances, indices)
    else:
        _by_products(space, distances, indices)
    in_parallel(
        lambda rows: sort_heaps(distances[rows], indices[rows]), spans(shape[0], 1 + 8192 // k)
    )
    if itself:
        # Earlier copies of a row can push the row itself off its own list.
        others = indices != np.arange(shape[0])[:, None]
        others[others.all(axis=1), -1] = False
        distances, indices = distances[others].reshape(-1, k), indices[others].reshape(-1, k)
    return space.restore(distances), indices


def _suits_tree(space: Space) -> bool:
    """Whether a k-d tree would skip enough pairs to pay for building it."""
    (rows, size), width = space.shape, space.width
    if size <= 256 and size * width <= 2048:
        # It would skip none, but measures so few sooner than estimates could sift them.
        return space.plain and rows >= width
    return space.plain and width <= _TREE_DIMENSIONS and size >= 24 << width and rows >= 24 * width


def _by_tree(space: Space, distances: Floats, indices: Integers) -> None:
    """Measure only the points that a k-d tree cannot rule out."""
    x, size = space.x.values, space.shape[1]
    points = np.empty((space.width + 1, size))
    points[:-1], points[-1] = space.y.values.T, np.arange(size)
    cells, boxes = np.empty((2 * size, 3), np.int64), np.empty((2 * size, space.width, 2))
    build_tree(points, distances.shape[1], cells, boxes)

    def search(rows: slice) -> None:
        stack = np.empty((_TREE_DEPTH, 2))
        search_tree(x[rows], points, cells, boxes, stack, distances[rows], indices[rows])

    in_parallel(search, spans(len(x), 256, 64))


def _by_differences(space: Space, distances: Floats, indices: Integers) -> None:
    """Measure every pair, as suits a few rows."""
    measured, columns = np.empty(space.shape), np.arange(space.shape[1])
    space.fill_thin(measured)
    for row, found in enumerate(measured):
        keep_nearest(np.full(len(found), row), columns, found, distances, indices)


def _by_products(space: Space, distances: Floats, indices: Integers) -> None:
    """Take candidates from estimates for all pairs."""

    def search(rows: slice) -> int:
        return _search(space, products, rows, distances[rows], indices[rows])

    # Estimates only rule points out, so float32 will do, at twice the speed. The first block shows
    # whether it is too coarse, as it is for tight clusters that lie far apart.
    products = Products(space, np.float32)
    tall, _ = block_shape(len(products.y_norms), _BLOCK_COLUMNS, _BLOCK_SIZE)
    strips = chunks(slice(0, len(distances)), tall)
    if len(strips) > 8:
        usual = tall * (8 * distances.shape[1] + len(products.y_norms) // 32)
        if search(strips.pop(0)) > usual and products.dtype == np.float32:
            products = Products(space, np.float64)
    in_parallel(search, strips)


def _search(
    space: Space, products: Products, rows: slice, distances: Floats, indices: Integers
) -> int:
    """Measure and count the points that the estimates cannot rule out, and keep the nearest."""
    count = 0
    tall, k = distances.shape
    total = len(products.y_norms)
    size = whole_tiles(tall, TILE_ROWS) * min(_BLOCK_COLUMNS, whole_tiles(total, TILE_COLUMNS))
    room, pairs = aligned((size,), products.dtype), np.empty((2, size + 1), np.int64)
    norms = products.x_norms[rows]
    lowest = np.full((tall, k), np.finfo(products.dtype).max)
    for columns in chunks(slice(0, total), _BLOCK_COLUMNS):
        estimates = products.estimate(rows, columns, room)[:tall]
        # Each lane's minimum belongs to another point, so the kth lowest of them is no lower than
        # the kth lowest estimate. That is a cheap bound, and a tight one with enough lanes.
        folds = _MOST_FOLDS
        while folds > 1 and estimates.shape[1] < folds * max(8 * k, 64):
            folds //= 2
        minima = estimates.reshape(tall, folds, -1).min(axis=1)
        lowest = np.concatenate([lowest, minima], axis=1)
        lowest.partition(k - 1)
        lowest = lowest[:, :k]
        kth = lowest[:, -1].astype(np.float64)
        # A point at squared distance s has a squared norm of at most 2|x|² + 2s, which bounds the
        # error of its estimate, and likewise that of the estimate it must beat.
        with np.errstate(over="ignore"):
            cuts = kth + products.error * (8 * norms + 6 * abs(kth + norms)) + 4 * products.floor
        found = shortlist(estimates, minima, cuts, columns.stop - columns.start, *pairs)
        i, j = pairs[0, :found], pairs[1, :found] + columns.start
        measured = space.between(i + rows.start, j)
        keep_nearest(i, j, measured, distances, indices)
        count += found
    return count
