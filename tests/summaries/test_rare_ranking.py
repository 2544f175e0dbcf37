"""Sorting only the rare class gives what sorting every row gives."""

import tracemalloc

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from scipy.stats import ks_2samp, rankdata
from sklearn import metrics as sk

import fourfold as ff
from fourfold.catalog import scores
from fourfold.inputs.rows import Rows
from fourfold.kernels import threads
from fourfold.kernels.compiler import short_run
from fourfold.kernels.locating import Index
from fourfold.planning import budget
from fourfold.summaries.base import Detail, Term
from fourfold.summaries.rank_sums import Ranked, sum_steps
from fourfold.summaries.rare_ranking import FEWEST_ROWS, RareRanking

ROWS = FEWEST_ROWS + 77
AUC, AP = Term(scores.roc_auc.term), Term(scores.average_precision.term)
EXTREMES = [-np.inf, -1.7e308, -1, -5e-324, -0.0, 0.0, 5e-324, 1 - 2**-53, 1, 1.7e308, np.inf]

SHAPES = {
    "logits": lambda z, rng: z,
    "fraud": lambda z, rng: expit(2 * z - 9),
    "float32": lambda z, rng: expit(z).astype(np.float32),
    "saturated": lambda z, rng: expit(15 * z),
    "rounded": lambda z, rng: z.round(1),
    "constant": lambda z, rng: 0 * z,
    "offset": lambda z, rng: z - 1e12,
    "extremes": lambda z, rng: np.where(rng.random(z.size) < 0.3, rng.choice(EXTREMES, z.size), z),
    "infinite": lambda z, rng: np.where(z > 1, np.inf, -np.inf),
    "clumps": lambda z, rng: z.round() + 1e-13 * rng.random(z.size),
}


def scored(shape, positive, rows=ROWS):
    rng = np.random.default_rng(0)
    y = rng.random(rows) < positive
    return y, SHAPES[shape](rng.normal(1.5 * y), rng)


def placements(y, s):
    """Each row's share of the other class that it is rightly ordered against."""
    ranks, out = rankdata(s), np.empty(y.size)
    out[y] = (ranks[y] - rankdata(s[y])) / (~y).sum()
    out[~y] = 1 - (ranks[~y] - rankdata(s[~y])) / y.sum()
    return out


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("interpreted", [False, True])
def test_rows_find_their_keys(shape, interpreted):
    rng = np.random.default_rng(1)
    for groups, share in [(1, 0.002), (1, 0.3), (7, 0.01), (7, 0.3)]:
        rows = 700 if interpreted else 20_000
        y, s = scored(shape, share, rows)
        y[0], group = True, rng.integers(groups, size=rows).astype(np.int32)
        order = np.lexsort((s[y], group[y]))
        slots, counts = np.empty(rows, np.int32), np.zeros(4 * (rows + groups), np.int32)
        with short_run(elements=10**12 * interpreted):
            index = Index.of_sorted(s[y][order], np.bincount(group[y], minlength=groups), rows)
            index.locate(s, y, group, np.arange(5, dtype=np.uint64), slots, counts)
        first = 0
        for mine in group == np.arange(groups)[:, None]:
            keys = np.unique(s[mine & y])
            higher = keys.size - keys.searchsorted(s[mine], "right")
            expected = 4 * (first + higher) + 2 * y[mine] + np.isin(s[mine], keys)
            assert (slots[mine] == expected).all()
            first += keys.size + 1
        assert (counts == np.bincount(slots, minlength=counts.size)).all()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("positive", [0.0002, 0.03, 0.98])
def test_values_and_delong_variance(shape, positive):
    y, s = scored(shape, positive)
    places, ranks = placements(y, s), rankdata(s)
    auc = ff.evaluate(y, y_score=s, metrics=["auc"])["auc"]
    assert (auc.value, ff.metrics.roc_auc_score(list(y), s)) == approx(
        (places[y].mean(),) * 2, rel=1e-12
    )
    variance = sum(places[side].var(ddof=1) / side.sum() for side in (y, ~y))
    assert not variance or auc.stderr**2 == approx(variance, rel=1e-9)
    report = ff.evaluate(y, y_score=s, metrics=["ap", "ks"], interval=None)
    assert report["ap"].value == approx(sk.average_precision_score(y, ranks), rel=1e-12)
    gap = ks_2samp(ranks[y], ranks[~y], method="asymp").statistic
    assert report["ks"].value == approx(gap, rel=1e-12)


@pytest.mark.parametrize("shape", ["logits", "rounded", "extremes"])
@pytest.mark.parametrize(("positive", "rows"), [(0.01, ROWS), (0.95, ROWS), (0.12, 5 * ROWS)])
@pytest.mark.parametrize("groups", [1, 5])
def test_each_rows_influence_is_its_placement(shape, positive, rows, groups):
    y, s = scored(shape, positive, rows)
    group = np.random.default_rng(2).integers(groups, size=rows).astype(np.int32)
    binary = Rows(y, score=s, group=group, groups=groups, cluster=np.arange(rows))
    ranking = RareRanking.build([AUC], binary, Detail.INFLUENCE)
    found = sum_steps(ranking, [AUC], Detail.INFLUENCE)[0].influence(Ranked(1, 0, 0), binary)
    for mine in group == np.arange(groups)[:, None]:
        others = np.where(y[mine], (~y[mine]).sum(), y[mine].sum())
        misordered = others * (1 - placements(y[mine], s[mine]))
        np.testing.assert_allclose(found[mine], misordered, atol=1e-7)


@pytest.mark.parametrize("shape", ["fraud", "rounded"])
@pytest.mark.parametrize("positive", [0.02, 0.98])
def test_weights_and_slices(shape, positive):
    y, s = scored(shape, positive)
    rng = np.random.default_rng(3)
    weight, group = (
        rng.exponential(size=ROWS) * (rng.random(ROWS) < 0.9),
        rng.integers(4, size=ROWS),
    )
    for name, reference in (
        ("roc_auc", sk.roc_auc_score),
        ("average_precision", sk.average_precision_score),
    ):
        expected = reference(y, s, sample_weight=weight)
        ours = getattr(ff.metrics, reference.__name__)
        assert ours(y, s, sample_weight=weight) == approx(expected, rel=1e-11)
        report = ff.evaluate(y, y_score=s, sample_weight=weight, by=group, metrics=[name])
        assert report[name].value == approx(expected, rel=1e-11)
        for label, value in report.table("slices")["by", name].rows():
            mine = group == label
            assert value == approx(reference(y[mine], s[mine], sample_weight=weight[mine]))


@pytest.mark.parametrize("positive", [0.02, 0.98])
@pytest.mark.parametrize("extra", ["sample_weight", "frequency", "cluster", "by", "interval"])
def test_intervals_are_those_of_a_full_sort(monkeypatch, positive, extra):
    y, s = scored("float32", positive)
    codes = np.random.default_rng(4).integers(1, 300 if extra == "cluster" else 5, size=ROWS)
    keywords = {extra: codes}
    if extra == "interval":
        keywords = {"interval": "bootstrap", "n_resamples": 200} if positive < 0.5 else {}
    names = ["auc", "ap", "ks", "pr_auc"] if positive < 0.5 else ["auc", "gini"]

    def figures():
        report = ff.evaluate(y, y_score=s, metrics=names, **keywords)
        return np.array([(x.value, x.low, x.high) for x in report.metrics.values()])

    found = figures()
    monkeypatch.setattr(RareRanking, "build", lambda *_: None)
    assert found == approx(figures(), rel=1e-9)


def test_classes_against_the_rest():
    rng = np.random.default_rng(5)
    y, s = rng.integers(30, size=ROWS), rng.dirichlet(np.ones(30), ROWS)
    expected = [placements(y == j, s[:, j])[y == j].mean() for j in range(30)]
    assert ff.metrics.roc_auc_score(y, s, multi_class="ovr", average=None) == approx(expected)


@pytest.mark.parametrize(("positive", "names"), [(0.02, ["auc", "ap"]), (0.98, ["auc"])])
def test_ranges_of_merged_batches(monkeypatch, positive, names):
    monkeypatch.setattr(budget, "BUDGET", 1000)
    y, s = scored("fraud", positive, 20 * ROWS)
    accumulator = ff.Accumulator(metrics=names)
    for part in np.array_split(np.arange(y.size), 7):
        accumulator.update(y[part], y_score=s[part])
    found, whole = accumulator.report(), ff.evaluate(y, y_score=s, metrics=names)
    assert found["auc"].value == approx(placements(y, s)[y].mean(), rel=1e-12)
    for name in names:
        assert found[name].low == approx(whole[name].low, rel=1e-10)


def test_what_is_left_to_a_full_sort():
    y, s = scored("logits", 0.02, 8 * ROWS)
    assert RareRanking.build([AUC, AP], Rows(y, score=s))
    assert RareRanking.build([AUC], Rows(~y, score=s))
    assert not RareRanking.build([AUC, AP], Rows(~y, score=s))
    assert not RareRanking.build([AUC], Rows(s > 0, score=s))
    assert not RareRanking.build([AUC], Rows(y, score=scored("clumps", 0.02, 8 * ROWS)[1]))
    for shape in SHAPES.keys() - {"clumps", "constant", "infinite"}:
        assert RareRanking.build([AUC], Rows(y, score=scored(shape, 0.02, 8 * ROWS)[1])), shape


def test_curves_still_have_every_score():
    y, s = scored("float32", 0.01)
    curve = ff.evaluate(y, y_score=s).table("roc")
    assert np.isin(s, curve["threshold"].to_numpy()).all()


def test_the_number_of_threads_changes_no_byte(monkeypatch):
    y, s = scored("fraud", 0.02, 10 * ROWS)
    found = set()
    for count in ("1", "3"):
        monkeypatch.setenv("FOURFOLD_THREADS", count)
        threads.thread_count.cache_clear()
        extras = {}, {"sample_weight": s + 1}, {"cluster": np.arange(y.size) % 999}
        found.add("".join(ff.evaluate(y, y_score=s, **x).to_json() for x in extras))
    monkeypatch.undo()
    threads.thread_count.cache_clear()
    assert len(found) == 1


@pytest.mark.parametrize(
    ("positive", "detail", "weighted", "bytes_a_row"),
    [
        (0.049, Detail.VARIANCE, False, 12),
        (0.951, Detail.VARIANCE, False, 12),
        (0.951, Detail.VARIANCE, True, 32),
        (0.124, Detail.INFLUENCE, False, 32),
    ],
)
def test_memory_at_the_greatest_share(positive, detail, weighted, bytes_a_row):
    y, s = scored("logits", positive, 2_000_000)
    rows = Rows(y, score=s, weight=np.abs(s) if weighted else None)
    sum_steps(RareRanking.build([AUC], rows, detail), [AUC], detail)
    tracemalloc.start()
    sum_steps(RareRanking.build([AUC], rows, detail), [AUC], detail)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= bytes_a_row * y.size + 3e6 * threads.thread_count()
