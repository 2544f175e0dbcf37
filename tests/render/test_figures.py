import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics as sk

import fourfold as ff
from fourfold.render.figures import all_charts, drawn_from
from fourfold.tables.thinning import round_cuts, round_edges


def trace(figure, name):
    (found,) = (one for one in figure.data if one.name == name)
    return found


def points(x, y):
    return set(zip(np.round(x, 10).tolist(), np.round(y, 10).tolist(), strict=True))


@pytest.mark.parametrize("size", [60, 50_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_roc_runs_through_exact_points(size, weighted):
    rng = np.random.default_rng(0)
    y = rng.random(size) < 0.3
    score, weight = rng.normal(size=size) + y, rng.uniform(1, 2, size) if weighted else None
    curve = trace(ff.evaluate(y, y_score=score, sample_weight=weight).plot("roc"), "All rows")
    fpr, tpr, _ = sk.roc_curve(y, score, sample_weight=weight, drop_intermediate=False)
    assert points(curve.x, curve.y) <= points(fpr, tpr)
    assert len(curve.x) == size + 1 if size < 100 else len(curve.x) < 400
    assert np.trapezoid(curve.y, curve.x) == approx(np.trapezoid(tpr, fpr), abs=2e-4)


def test_pr_bends_between_thresholds():
    y, score = [1] * 5 + [0] * 5 + [1] * 15 + [0] * 1995, [0.9] * 10 + [0.1] * 2010
    curve = trace(ff.evaluate(y, y_score=score).plot("pr"), "All rows")
    # Davis and Goadrich's rule: each further positive brings 1995 / 15 negatives with it.
    tp = np.array(curve.x) * 20
    expected = np.where(tp <= 5, 0.5, tp / (tp + 5 + (tp - 5) * 133))
    assert curve.y == approx(expected)
    assert len(tp) > 100


def test_roc_has_a_band_the_chance_line_and_the_operating_point(rows):
    figure = ff.evaluate("y", y_score="p", data=rows, threshold=0.4).plot("ROC")
    assert [one.name for one in figure.data] == [
        "Chance",
        "Interval",
        "All rows",
        "Operating point",
    ]
    point, flagged = figure.data[-1], rows["p"] >= 0.4
    assert [*point.x, *point.y] == approx([flagged[~rows["y"]].mean(), flagged[rows["y"]].mean()])
    plain = ff.evaluate("y", y_score="p", data=rows, interval=None).plot("roc")
    assert "Interval" not in [one.name for one in plain.data]


def test_bands_allow_for_clusters(rows):
    once = ff.evaluate("y", y_score="p", data=rows).table("roc")
    copies = {name: np.tile(rows[name], 5) for name in "yp"} | {"id": np.tile(np.arange(400), 5)}
    clustered = ff.evaluate("y", y_score="p", data=copies, cluster="id").table("roc")
    for end in ("fpr_low", "tpr_high"):
        assert clustered[end].to_numpy() == approx(once[end].to_numpy(), abs=2e-3)


def test_curves_overlay_by_model_slice_and_class(rows):
    def area(report, name):
        curve = trace(report.plot("roc"), name)
        return approx(np.trapezoid(curve.y, curve.x), abs=5e-3)

    y, west = rows["y"], rows["region"] == "west"
    assert area(ff.compare("y", y_score=["p", "q"], data=rows), "q") == sk.roc_auc_score(
        y, rows["q"]
    )
    sliced = ff.evaluate("y", y_score="p", data=rows, by="region")
    assert area(sliced, "west") == sk.roc_auc_score(y[west], rows["p"][west])
    scores = np.random.default_rng(0).dirichlet([1, 1, 1], 400)
    classes = ff.evaluate(rows["region"], y_score=scores, labels=["west", "north", "south"])
    assert area(classes, "west") == sk.roc_auc_score(west, scores[:, 0])


def test_confusion_has_the_truth_in_rows():
    truth, predicted = list("aaabbc"), list("abbbcc")
    (cells,) = ff.evaluate(truth, predicted).plot("confusion").data
    assert np.array_equal(cells.customdata, sk.confusion_matrix(truth, predicted))
    (cells,) = ff.from_counts(tp=40, fp=10, fn=20, tn=930).plot().data
    assert cells.customdata.tolist() == [[40, 20], [10, 930]]
    (cells,) = ff.evaluate([[1, 0], [1, 1], [1, 0]], [[1, 1], [0, 1], [0, 0]]).plot().data
    assert cells.customdata.tolist() == [[1, 2, 0, 0], [1, 0, 1, 1]]


def test_histograms_count_every_row(rows):
    positive = trace(ff.evaluate("y", y_score="z", data=rows, logits=True).plot("scores"), "True")
    expected = np.histogram(rows["p"][rows["y"]], positive.x[::2])[0] / rows["y"].sum()
    assert positive.y[1:-1:2] == approx(expected)
    truth, prediction, weight = rows["amount"], rows["amount"] + rows["z"], rows["w"]
    cells, _, mean = ff.evaluate(truth, prediction, sample_weight=weight).plot("residuals").data
    expected = np.histogram2d(rows["z"], prediction, (cells.y, cells.x), weights=weight)[0]
    assert np.nan_to_num(cells.z) == approx(expected)
    inside = (prediction >= cells.x[2]) & (prediction < cells.x[3])
    assert mean.y[2] == approx(np.average(rows["z"][inside], weights=weight[inside]))


def test_every_figure_is_valid_plotly_and_survives_pickling(rows):
    reports = [
        ff.evaluate("y", y_score="p", data=rows, by="region"),
        ff.compare("amount", ["w", "z"], data=rows),
        ff.evaluate(
            "amount", "w", data=rows | {"amount": rows["w"] + 9 * rows["y"]}, find_errors="y"
        ),
        ff.evaluate(rows["region"], np.roll(rows["region"], 1)),
    ]
    seen = set()
    for report in map(pickle.loads, map(pickle.dumps, reports)):
        for name, chart in all_charts(report.result, drawn_from(report.result)).items():
            assert name in seen or chart.figure().data
            seen.add(name)
    wanted = "confusion roc pr thresholds cost scores calibration net_benefit lift slices"
    assert seen >= {*wanted.split(), "differences", "residuals", "segments", "classes"}


@pytest.mark.parametrize("keywords", [{"y_score": "p"}, {"y_score": "z", "logits": True}])
def test_counts_stay_exact_when_scores_are_rounded_to_a_grid(rows, keywords):
    report = ff.evaluate("y", data=rows, resolution=1 / 16, **keywords)
    (stops,) = drawn_from(report.result).stops.values()
    assert len(stops["tp"]) > 10
    assert list(stops["tp"]) == [(rows["p"][rows["y"]] >= x).sum() for x in stops["threshold"]]


def test_a_missing_figure_lists_those_there_are():
    with pytest.raises(ff.InputError, match=r'no figure called "roc"\. It has "confusion"'):
        ff.evaluate([0, 1], [0, 1]).plot("roc")


def test_a_split_draws_its_rss():
    x, y = {"<b>": [1, 2, 3, 4], "kind": list("abab")}, [1, 2, 8, 9]
    figure = ff.best_split(x, y, curve=True).plot()
    assert figure.data[0].x == (1.5, 2.5, 3.5)
    assert figure.data[0].y == approx([86 / 3, 1, 86 / 3])
    assert figure.layout.xaxis.title.text == "&lt;b&gt;"
    with pytest.raises(ff.InputError, match="curve=True"):
        ff.best_split(x, y).plot()
    with pytest.raises(ff.InputError, match="no thresholds"):
        ff.best_split(x, y, curve=True).plot("kind")


def test_a_notebook_gets_a_table_with_text_kept_as_text():
    view = ff.evaluate(["<b>", "x", "y"], ["<b>", "x", "x"])._repr_html_()
    assert "&lt;b&gt;" in view and ">0.667</td>" in view
    assert "<b>" not in view and "<script" not in view


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=8))
def test_round_cuts_part_every_pair_of_scores(scores):
    marks = np.unique(scores)
    below = set(marks.searchsorted(round_cuts(marks)).tolist())
    assert below >= set(range(marks.size))


@given(st.lists(st.floats(-1e299, 1e299), min_size=2, max_size=2).map(sorted))
def test_round_edges_are_few_and_rise(ends):
    edges = round_edges(*ends, 20)
    assert 2 <= edges.size <= 23 and (np.diff(edges) > 0).all()
