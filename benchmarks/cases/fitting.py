"""Fits and distances at sizes and in shapes that nothing was tuned to."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, euclidean
from sklearn.metrics.pairwise import euclidean_distances, paired_euclidean_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import fourfold as ff
from benchmarks.data import generator
from benchmarks.registry import case


def table(rows, columns, kind, rng):
    values = rng.normal(size=(rows, columns))
    if kind == "float32":
        return values.astype(np.float32)
    if kind == "pandas":
        return pd.DataFrame(values).add_prefix("x")
    if kind == "collinear":
        values[:, -1] = values[:, 0]
    if kind == "correlated":
        return values + 100 * values[:, :1]
    if kind == "flags":
        return (values > 0) * 1.0
    return np.rint(values * 2) if kind in ("ties", "categories") else values


def training(rows, columns, kind):
    rng = generator()
    x = table(rows, columns, kind, rng)
    y = np.asarray(x) @ rng.normal(size=columns) + rng.normal(size=rows)
    y = {"two-valued target": (y > 0) * 1.0, "ties": np.rint(y)}.get(kind, y)
    return x, y, rng.random(rows) if kind == "weights" else None


def least_squares(rows, columns, kind):
    warnings.simplefilter("ignore", ff.CollinearityWarning)
    x, y, weights = training(rows, columns, kind)

    def by_numpy():
        design, target = np.column_stack([np.ones(rows), x]), y
        if weights is not None:
            roots = np.sqrt(weights)
            design, target = design * roots[:, None], y * roots
        return np.linalg.lstsq(design, target)

    return {"fourfold": lambda: ff.least_squares(x, y, sample_weight=weights), "NumPy": by_numpy}


def best_split(rows, columns, kind):
    x, y, weights = training(rows, columns, kind)
    return {
        "fourfold": lambda: ff.best_split(x, y, sample_weight=weights),
        "scikit-learn": lambda: DecisionTreeRegressor(max_depth=1).fit(x, y, weights),
    }


def full_tree(rows, columns, kind):
    x, y, weights = training(rows, columns, kind)
    categorical, encoded = None, x
    if kind == "categories":
        categorical, encoded = range(columns), OneHotEncoder(sparse_output=False).fit_transform(x)
    return {
        "fourfold": lambda: ff.regression_tree(
            x, y, sample_weight=weights, categorical=categorical
        ),
        "scikit-learn": lambda: DecisionTreeRegressor().fit(encoded, y, weights),
    }


def tree_predictions(rows, columns, kind):
    x, y, _ = training(rows, columns, kind)
    ours, peer = ff.regression_tree(x, y), DecisionTreeRegressor().fit(x, y)
    return {"fourfold": lambda: ours.predict(x), "scikit-learn": lambda: peer.predict(x)}


def points(rows, columns, kind):
    rng = generator()
    sizes = rows if isinstance(rows, tuple) else (rows, rows)
    return (table(size, columns, kind, rng) for size in sizes)


def row_by_row(rows, columns, kind):
    p, q = points(rows, columns, kind)
    if rows == 1:
        p, q = p[0], q[0]
        return {"fourfold": lambda: ff.euclidean(p, q), "SciPy": lambda: euclidean(p, q)}
    return {
        "fourfold": lambda: ff.euclidean(p, q),
        "NumPy": lambda: np.linalg.norm(np.asarray(p) - np.asarray(q), axis=1),
        "scikit-learn": lambda: paired_euclidean_distances(p, q),
    }


def all_pairs(rows, columns, kind):
    x, y = points(rows, columns, kind)
    y = x if kind == "with itself" else y
    return {
        "fourfold": lambda: ff.metrics.euclidean_distances(x, y),
        "SciPy": lambda: cdist(x, y),
        "scikit-learn": lambda: euclidean_distances(x, y),
    }


def nearest(rows, columns, kind):
    x, y = points(rows, columns, kind)
    k = 100 if kind == "k = 100" else 5
    calls = {
        "fourfold": lambda: ff.nearest(x, y, k),
        "scikit-learn": lambda: NearestNeighbors(n_neighbors=k).fit(y).kneighbors(x),
    }
    return calls | ({"SciPy": lambda: KDTree(y).query(x, k)} if columns < 16 else {})


def kinds(*names):
    return [(10_000, 10, name) for name in names]


_FITS = [(100, 3, ""), (100, 10, "pandas"), (1000, 300, ""), (100_000, 1, "")]
_FITS += kinds("", "float32", "pandas", "weights")
_CLOUDS = [(100, 3, ""), (100, 50, ""), (100, 10, "pandas"), ((1, 100_000), 32, "")]
_CLOUDS += [((100_000, 8), 16, ""), (300, 2000, ""), (2000, 12, ""), (2000, 32, "float32")]
_SWEEP = {
    ("Least squares", least_squares): [
        *_FITS,
        *kinds("correlated", "collinear"),
        (1000, 300, "collinear"),
    ],
    ("Best split", best_split): [*_FITS, *kinds("ties", "flags")],
    ("Tree without limits", full_tree): [
        *_FITS[:2],
        (100, 3, "ties"),
        (300, 300, ""),
        (50_000, 1, ""),
        *kinds("", "weights", "ties", "two-valued target", "categories"),
    ],
    ("A tree's predictions", tree_predictions): [(100, 10, "pandas"), *kinds("", "float32")],
    ("Row by row", row_by_row): [
        (1, 3, ""),
        (100, 3, ""),
        (1_000_000, 3, ""),
        (1000, 1000, ""),
        *kinds("", "float32", "pandas"),
    ],
    ("All pairs", all_pairs): [*_CLOUDS, (2000, 32, "ties"), (2000, 32, "with itself")],
    ("Nearest", nearest): [
        *_CLOUDS,
        (2000, 32, "k = 100"),
        (5000, 2, ""),
        (20_000, 3, ""),
        (20_000, 3, "ties"),
        (20_000, 6, ""),
    ],
}

for (work, prepare), shapes in _SWEEP.items():
    for rows, columns, kind in shapes:
        size = f"{rows[0]:,} and {rows[1]:,}" if isinstance(rows, tuple) else f"{rows:,}"
        title = ", ".join(filter(None, [work, f"{size} × {columns:,}", kind]))
        case(title)(partial(prepare, rows, columns, kind))
