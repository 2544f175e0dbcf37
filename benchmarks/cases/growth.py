"""What ten times the size costs in time and in peak memory, one dimension at a time.

Memory is what is allocated beyond the inputs. A factor above ten means that the cost grows faster
than the job; time is allowed half again, since the larger size may no longer fit the cache.
"""

import timeit
import tracemalloc
from functools import partial

import numpy as np

import fourfold as ff
from benchmarks.cases.scale import accumulated
from benchmarks.data import class_probabilities, classified, generator, quantities, scored
from benchmarks.registry import case

ROWS = 100_000
MOST_TIME, MOST_MEMORY = 15, 11


def codes(size, rows=ROWS):
    return np.random.default_rng(1).integers(size, size=rows)


def days(size):
    return {"time": np.datetime64("2020-01-01") + codes(size), "every": "1d"}


def binary(rows=ROWS):
    return dict(zip(("y_true", "y_score"), scored(rows), strict=True))


def regression(rows=ROWS):
    return dict(zip(("y_true", "y_pred"), quantities(rows), strict=True))


def with_baseline(rows=ROWS):
    columns = regression(rows)
    return columns | {"baseline": np.roll(columns["y_true"], 1)}


def predicted_classes(classes):
    truth, prediction = classified(ROWS, classes)
    return {"y_true": truth, "y_pred": prediction, "task": "multiclass"}


def scored_classes(classes):
    return dict(zip(("y_true", "y_score"), class_probabilities(10_000, classes), strict=True))


def scored_labels(labels):
    return {name: x.reshape(-1, labels) for name, x in binary(10_000 * labels).items()}


def predicted_labels(labels):
    truth, score = scored_labels(labels).values()
    return {"y_true": truth, "y_pred": score > 0.5}


def models(count, rows=20_000):
    truth, score = scored(rows)
    noise = generator().uniform(0.9, 1, (count, rows))
    return {"y_true": truth, "y_score": {f"model {at}": score * x for at, x in enumerate(noise)}}


def leaderboard(count):
    right = generator().random((count, 14_000)) < 0.6
    return {"value": {f"model {at}": x for at, x in enumerate(right)}}


def in_batches(**columns):
    return accumulated({}, columns, 1024).report()


tune = partial(ff.tune_threshold, maximize="f1")
correlate = partial(ff.evaluate, metrics=["pearson", "spearman"])
at_a_level = partial(ff.evaluate, metrics=["recall@fpr:0.01", "eer"])

# For each dimension and job: the call, the smaller size, and the keywords for a size.
JOBS = {
    "Rows: default report": (ff.evaluate, 2 * ROWS, binary),
    "Rows: operating points": (at_a_level, 2 * ROWS, binary),
    "Rows: correlations": (correlate, ROWS, regression),
    "Rows: skill against a baseline": (ff.evaluate, ROWS, with_baseline),
    "Rows: tuned threshold": (tune, ROWS, binary),
    "Rows: three models": (ff.compare, ROWS // 2, partial(models, 3)),
    "Rows: batches": (in_batches, ROWS, binary),
    "Classes: predictions": (ff.evaluate, 1000, predicted_classes),
    "Classes: probabilities": (ff.evaluate, 20, scored_classes),
    "Labels: predictions": (ff.evaluate, 30, predicted_labels),
    "Labels: scores": (ff.evaluate, 10, scored_labels),
    "Labels: tuned thresholds": (tune, 4, scored_labels),
    "Labels: batches": (in_batches, 30, predicted_labels),
    "Models: scores": (ff.compare, 4, models),
    "Models: leaderboard": (ff.compare, 10, leaderboard),
    "Slices: default report": (ff.evaluate, 100, lambda n: binary() | {"by": codes(n)}),
    "Slices: regression": (ff.evaluate, 100, lambda n: regression() | {"by": codes(n)}),
    "Slices: 500 classes": (ff.evaluate, 20, lambda n: predicted_classes(500) | {"by": codes(n)}),
    "Slices: three models": (ff.compare, 20, lambda n: models(3, ROWS) | {"by": codes(n)}),
    "Slices: skill": (ff.evaluate, 20, lambda n: with_baseline() | {"by": codes(n)}),
    "Periods: default report": (ff.evaluate, 100, lambda n: binary() | days(n)),
    "Periods: regression": (ff.evaluate, 100, lambda n: regression() | days(n)),
    "Periods: ten slices": (
        ff.evaluate,
        30,
        lambda n: binary() | days(n) | {"by": np.arange(ROWS) % 10},
    ),
    "Clusters: 20 classes": (
        ff.evaluate,
        2000,
        lambda n: predicted_classes(20) | {"cluster": codes(n)},
    ),
}


def cost(call):
    """Give the seconds and the peak bytes of a call, after a warm-up."""
    call()
    seconds = min(timeit.repeat(call, number=1, repeat=2))
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak])


def growth(job, size, keywords):
    small, large = (cost(partial(job, **keywords(n))) for n in (size, 10 * size))
    time, memory = (
        f"{factor:.1f}×" if factor <= most else f"**{factor:.1f}×**"
        for factor, most in zip(large / small, (MOST_TIME, MOST_MEMORY), strict=True)
    )
    return f"time {time}, to {large[0] * 1e3:,.0f} ms; memory {memory}, to {large[1] / 1e6:,.1f} MB"


for title, (job, size, keywords) in JOBS.items():
    case(f"{title}, {size:,} to {10 * size:,}")(partial(growth, job, size, keywords))
