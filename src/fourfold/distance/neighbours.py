"""Exact nearest neighbours in bounded memory."""

from dataclasses import replace

import numpy as np

from fourfold.distance.memory import reserve
from fourfold.distance.products import (
    TILE_COLUMNS,
    TILE_ROWS,
    Products,
    aligned,
    block_shape,
    blocks,
    whole_tiles,
)
from fourfold.distance.space import Floats, Integers, Space
from fourfold.errors import InputError, counted, option
from fourfold.inputs.settings import whole_number
from fourfold.kernels.distances import keep_nearest, shortlist
from fourfold.kernels.threads import in_parallel

_BLOCK_COLUMNS, _BLOCK_SIZE = 4096, 1 << 18
_MOST_FOLDS = 16
_TREE_DIMENSIONS, _TREE_ROWS = 4, 1 << 13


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
    offered = space.y.values.shape[0] - itself
    if k > offered:
        holds = f"X has {counted(offered, 'other row')}" if itself else None
        raise InputError(
            f"{option('k', k)} asks for too many neighbours: "
            f"{holds or 'Y has ' + counted(offered, 'row')}. Lower {option('k')}."
        )
    shape = space.x.values.shape[0], k + itself
    distances = reserve(shape, np.dtype(np.float64), f"Lower {option('k')}.", copies=2)
    distances.fill(np.inf)
    indices = np.full(shape, np.iinfo(np.int64).max)
    few_dimensions = space.plain and space.width <= _TREE_DIMENSIONS
    if few_dimensions and shape[0] >= _TREE_ROWS and offered >= max(_TREE_ROWS, 64 * k):
        _by_tree(space, distances, indices)
    else:
        _by_products(space, distances, indices)
    if itself:
        # Earlier copies of a row can push the row itself off its own list.
        others = indices != np.arange(shape[0])[:, None]
        others[others.all(axis=1), -1] = False
        distances, indices = distances[others].reshape(-1, k), indices[others].reshape(-1, k)
    return space.restore(distances), indices


def _by_tree(space: Space, distances: Floats, indices: Integers) -> None:
    """Take candidates from a k-d tree, which skips most pairs in few dimensions."""
    from scipy.spatial import KDTree

    tree, k = KDTree(space.y.values, balanced_tree=False), distances.shape[1]

    def search(rows: slice) -> Integers:
        rough, candidates = tree.query(space.x.values[rows], 2 * k)
        # The tree breaks ties as it likes, so its list must reach clearly past the kth point.
        settled = rough[:, -1] > rough[:, k - 1] * (1 + 1e-12)
        i, j = np.flatnonzero(settled).repeat(2 * k), candidates[settled].ravel()
        keep_nearest(i, j, space.between(i + rows.start, j), distances[rows], indices[rows], True)
        return np.flatnonzero(~settled) + rows.start

    tied = np.concatenate(
        in_parallel(search, blocks(slice(0, len(distances)), 1 + _TREE_ROWS // k))
    )
    if len(tied):
        space.x = replace(space.x, values=space.x.values[tied])
        found = distances[tied], indices[tied]
        _by_products(space, *found)
        distances[tied], indices[tied] = found


def _by_products(space: Space, distances: Floats, indices: Integers) -> None:
    """Take candidates from estimates for all pairs."""

    def search(rows: slice) -> int:
        return _search(space, products, rows, distances[rows], indices[rows])

    # Estimates only rule points out, so float32 will do, at twice the speed. The first block shows
    # whether it is too coarse, as it is for tight clusters that lie far apart.
    products = Products(space, np.float32)
    tall, _ = block_shape(len(products.y_norms), _BLOCK_COLUMNS, _BLOCK_SIZE)
    strips = blocks(slice(0, len(distances)), tall)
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
    for columns in blocks(slice(0, total), _BLOCK_COLUMNS):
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
        keep_nearest(i, j, measured, distances, indices, columns.stop == total)
        count += found
    return count
