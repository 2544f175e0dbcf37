"""Inputs long enough to be cut into blocks, chunks and threads."""

import tracemalloc

import numpy as np
import pytest
from pytest import approx
from scipy.stats import ks_2samp, rankdata
from sklearn import metrics as sk

import fourfold as ff
from fourfold.kernels import threads
from fourfold.kernels.ordering import sorted_with_rows

ROWS = 600_000


def scored(positive, digits=None):
    rng = np.random.default_rng(0)
    y = rng.random(ROWS) < positive
    s = 1 / (1 + np.exp(-rng.normal(y)))
    return y, s if digits is None else s.round(digits)


@pytest.mark.parametrize(("positive", "digits"), [(0.1, None), (0.9, None), (0.5, 2), (0.0001, 4)])
def test_areas_and_delong_variance(positive, digits):
    y, s = scored(positive, digits)
    report = ff.evaluate(y, y_score=s, metrics=["auc", "ap", "ks"])
    ranks = rankdata(s)
    places = [(ranks[side] - rankdata(s[side])) / (~side).sum() for side in (y, ~y)]
    assert report["auc"].value == approx(places[0].mean(), rel=1e-12)
    assert report["auc"].stderr ** 2 == approx(
        sum(p.var(ddof=1) / p.size for p in places), rel=1e-9
    )
    assert report["ap"].value == approx(sk.average_precision_score(y, s), rel=1e-12)
    assert report["ks"].value == approx(ks_2samp(s[y], s[~y], method="asymp").statistic, rel=1e-12)


def placements(y, s):
    """Each row's share of the other class that it is rightly ordered against."""
    ranks, out = rankdata(s), np.empty(y.size)
    out[y] = (ranks[y] - rankdata(s[y])) / (~y).sum()
    out[~y] = 1 - (ranks[~y] - rankdata(s[~y])) / y.sum()
    return out


@pytest.mark.parametrize("rows", [150_000, ROWS])
@pytest.mark.parametrize(("positive", "digits"), [(0.1, None), (0.6, 3), (0.0001, 1)])
def test_paired_delong_variance(positive, digits, rows):
    y, s = (column[:rows] for column in scored(positive, digits))
    other = (s - 0.5 + np.random.default_rng(6).normal(size=rows) / 9).astype(np.float32)
    found = ff.compare(y, y_score=[s, other], metrics=["auc"]).table("comparisons")
    gaps = placements(y, other) - placements(y, s)
    assert found["difference"][0] == approx(gaps[y].mean(), rel=1e-9)
    variance = sum(gaps[side].var(ddof=1) / side.sum() for side in (y, ~y))
    assert found["stderr"][0] ** 2 == approx(variance, rel=1e-9)


@pytest.mark.parametrize("crowded", [False, True])
def test_frequencies_are_repeated_rows(crowded):
    y, s = scored(0.2)
    # Crowded scores share their leading bits, so each class falls into one bucket.
    s, times = 1000 + s / 1e6 if crowded else s, np.random.default_rng(7).integers(3, size=ROWS) + 1
    counted = ff.evaluate(y, y_score=s, frequency=times, metrics=["auc", "ap"])
    repeated = ff.evaluate(y.repeat(times), y_score=s.repeat(times), metrics=["auc", "ap"])
    assert counted["auc"].value == approx(sk.roc_auc_score(y, s, sample_weight=times), rel=1e-12)
    for name, found in repeated.metrics.items():
        assert (counted[name].low, counted[name].high) == approx((found.low, found.high), rel=1e-10)


@pytest.mark.parametrize("rows", [5000, 150_000, ROWS])
def test_scores_that_come_sorted_or_nearly(rows):
    y, s = (column[:rows] for column in scored(0.3, 4))
    rising, expected = np.argsort(s), sk.roc_auc_score(y, s)
    for order in (
        rising,
        rising[::-1],
        np.r_[rising[:5], rising[99:5:-1], rising[100:], rising[5]],
    ):
        assert ff.metrics.roc_auc_score(y[order], s[order]) == approx(expected, rel=1e-12)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_many_slices_of_very_different_sizes(dtype):
    y, s = scored(0.3, 3)
    s, group = s.astype(dtype), np.random.default_rng(5).zipf(1.3, ROWS) % 5000
    s[::1000] = np.inf
    table = ff.evaluate(y, y_score=s, by=group, metrics=["auc"], interval=None).table("slices")
    found = dict(table["by", "roc_auc"].rows())
    for label in (1, 2, 30, 200):
        mine = group == label
        assert found[label] == approx(sk.roc_auc_score(y[mine], s[mine].clip(0, 2)), rel=1e-12)


@pytest.mark.parametrize("digits", [None, 3])
def test_chunks_give_what_one_sweep_gives(digits):
    """A slice is swept whole, and all rows in chunks."""
    y, s = scored(0.3, digits)
    weight, names = np.random.default_rng(1).uniform(0.5, 2, ROWS), ["auc", "ap", "ks", "log_loss"]
    for cluster in (None, np.arange(ROWS) % 500):
        both = {"sample_weight": np.r_[weight, 1], "by": np.r_[np.zeros(ROWS, int), 1]}
        both["cluster"] = None if cluster is None else np.r_[cluster, 0]
        sliced = ff.evaluate(np.r_[y, True], y_score=np.r_[s, 0.5], metrics=names, **both)
        row = sliced.table("slices").row(0, named=True)
        alone = ff.evaluate(y, y_score=s, metrics=names, sample_weight=weight, cluster=cluster)
        for name, found in alone.metrics.items():
            assert (row[name], row[f"{name}_low"]) == approx((found.value, found.low), rel=1e-10)
    assert alone["auc"].value == approx(sk.roc_auc_score(y, s, sample_weight=weight), rel=1e-12)


def test_moments_and_classes_that_appear_late():
    rng = np.random.default_rng(2)
    y = rng.normal(1e6, 1, ROWS) + np.linspace(0, 5, ROWS)
    p = y + rng.standard_t(5, ROWS)
    report, squares = ff.evaluate(y, p), (p - y) ** 2
    assert report["r2"].value == approx(sk.r2_score(y, p), rel=1e-11)
    assert report["mse"].stderr == approx(squares.std(ddof=1) / ROWS**0.5, rel=1e-9)
    labels = np.r_[rng.integers(2, size=ROWS), 7, -3]
    assert ff.evaluate(labels, labels).to_dict()["settings"]["labels"] == [-3, 0, 1, 7]
    assert ff.evaluate(labels[:-1], labels[:-1]).to_dict()["settings"]["labels"] == [0, 1, 7]


@pytest.mark.parametrize("spread", [1.0, 1e-9])
def test_ordering_where_packed_keys_collide(spread):
    rng = np.random.default_rng(3)
    values = np.r_[1e6 + spread * rng.random(50_000), -np.inf, 0.0, -0.0, np.inf]
    groups = rng.integers(100, size=values.size).astype(np.int32)
    assert (sorted_with_rows(values)[1] == np.argsort(values, kind="stable")).all()
    assert (sorted_with_rows(values, groups)[1] == np.lexsort((values, groups))).all()


def test_the_number_of_threads_changes_no_byte(monkeypatch):
    y, s = scored(0.2)
    found = set()
    for count in ("1", "3"):
        monkeypatch.setenv("FOURFOLD_THREADS", count)
        threads.thread_count.cache_clear()
        found.add(
            ff.evaluate(y, y_score=s, sample_weight=s + 1).to_json()
            + ff.evaluate(s, s**2).to_json()
        )
    monkeypatch.undo()
    threads.thread_count.cache_clear()
    assert len(found) == 1


@pytest.mark.parametrize(
    ("metric", "weighted", "bytes_a_row"),
    [
        ("f1", False, 0),
        ("f1", True, 0),
        ("mse", False, 0),
        ("mae", True, 0),
        ("auc", False, 12),
        ("ap", True, 32),
    ],
)
def test_memory_beyond_the_inputs(metric, weighted, bytes_a_row):
    rng, rows = np.random.default_rng(4), 4_000_000
    y, s = rng.integers(2, size=rows), rng.random(rows)
    data = {"f1": (y, y[::-1].copy()), "mse": (s, s + 1), "mae": (s, s + 1)}.get(metric, (y,))
    keywords = {"metrics": [metric], "sample_weight": s + 1 if weighted else None}
    keywords["y_score"] = s if len(data) == 1 else None
    ff.evaluate(*data, **keywords)
    tracemalloc.start()
    ff.evaluate(*data, **keywords)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= bytes_a_row * rows + 3e6 * threads.thread_count()
