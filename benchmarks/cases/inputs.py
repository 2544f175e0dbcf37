"""Each interface on many kinds and sizes of input, beside every peer that accepts the input."""

from contextlib import suppress
from functools import partial

import fast_stats
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import rapidstats
import scors
from sklearn import metrics as sk

import fourfold as ff
from benchmarks.data import classified, generator, quantities, scored
from benchmarks.registry import case

SIZES = {"100": 100, "10k": 10_000, "1M": 1_000_000, "10M": 10_000_000}
CONTAINERS = {
    "lists": np.ndarray.tolist,
    "pandas": pd.Series,
    "Polars": pl.Series,
    "Arrow": pa.array,
}


def each(convert, columns):
    return tuple(map(convert, columns))


def names(codes):
    return np.array([f"class {code}" for code in range(codes.max() + 1)], object)[codes]


def in_order(truth, score):
    order = np.argsort(score)
    return truth[order], score[order]


def rare(rows):
    truth, score = scored(rows, 0.001)
    truth[0] = 1
    return truth, score


SCORES = {
    **{name: lambda n, to=to: each(to, scored(n)) for name, to in CONTAINERS.items()},
    "booleans, float32": lambda n: (scored(n)[0] > 0, scored(n)[1].astype(np.float32)),
    "heavy ties": lambda n: (scored(n)[0], scored(n)[1].round(1)),
    "sorted": lambda n: in_order(*scored(n)),
    "0.1% positive": rare,
    "50% positive": lambda n: scored(n, 0.5),
    "weights": lambda n: (*scored(n), generator().uniform(0.5, 2, n)),
}
LABELS = {
    "NumPy": lambda n: classified(n, 10),
    "lists of text": lambda n: each(lambda x: names(x).tolist(), classified(n, 10)),
    "pandas text": lambda n: each(lambda x: pd.Series(names(x), dtype="str"), classified(n, 10)),
    "categorical": lambda n: each(
        lambda x: pd.Series(names(x), dtype="category"), classified(n, 10)
    ),
    "Polars text": lambda n: each(lambda x: pl.Series(names(x).tolist()), classified(n, 10)),
    "1,000 classes": lambda n: classified(n, 1000),
}
QUANTITIES = {
    "pandas": lambda n: each(pd.Series, quantities(n)),
    "float32": lambda n: each(np.float32, quantities(n)),
}
PEERS = {
    "roc_auc": {
        "scors": lambda y, s, w=None: scors.roc_auc(y, s, weights=w),
        "rapidstats": rapidstats.metrics.roc_auc,
        "scikit-learn": lambda y, s, w=None: sk.roc_auc_score(y, s, sample_weight=w),
    },
    "f1_macro": {
        "fast-stats": partial(fast_stats.f1_score, average="macro"),
        "scikit-learn": partial(sk.f1_score, average="macro"),
    },
    "mse": {
        "rapidstats": rapidstats.metrics.mean_squared_error,
        "scikit-learn": sk.mean_squared_error,
    },
}
FUNCTIONS = {
    "roc_auc": lambda y, s, w=None: ff.metrics.roc_auc_score(y, s, sample_weight=w),
    "f1_macro": lambda y, p: ff.metrics.f1_score(y, p, average="macro"),
    "mse": lambda y, p: ff.metrics.mean_squared_error(y, p),
}


def keywords(metric, truth, output, weight=None):
    return {
        "y_true": truth,
        "y_score" if metric == "roc_auc" else "y_pred": output,
        "sample_weight": weight,
    }


def evaluate(metric, *columns):
    return ff.evaluate(**keywords(metric, *columns), metrics=[metric], interval=None)


def accumulate(metric, *columns):
    accumulator = ff.Accumulator(metrics=[metric], interval=None)
    accumulator.update(**keywords(metric, *columns))
    return accumulator.report()


def prepare(metric, make, rows):
    columns, peers = make(rows), {}
    for name, peer in PEERS[metric].items():
        # scikit-learn is the peer of last resort on long inputs, where it takes seconds.
        if name != "scikit-learn" or rows < 1_000_000 or not peers:
            with suppress(Exception):
                peer(*make(100))
                peers[name] = partial(peer, *columns)
    return peers | {
        "fourfold": partial(FUNCTIONS[metric], *columns),
        "fourfold evaluate": partial(evaluate, metric, *columns),
        "fourfold Accumulator": partial(accumulate, metric, *columns),
    }


for metric, kinds in (("roc_auc", SCORES), ("f1_macro", LABELS), ("mse", QUANTITIES)):
    for kind, make in kinds.items():
        for size, rows in SIZES.items():
            if rows < 10_000_000 or not (
                kind.startswith("lists") or "text" in kind or kind == "categorical"
            ):
                case(f"{metric}, {kind}, {size}")(partial(prepare, metric, make, rows))
