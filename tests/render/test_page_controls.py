"""The page in a browser: its numbers are Python's, wherever the controls stand."""

import math

import numpy as np
import pytest
from pytest import approx

import fourfold as ff
from fourfold.catalog import all_metrics
from fourfold.catalog.definition import is_built_in
from fourfold.errors import figure
from fourfold.render.page.symbols import OPERATIONS

COUNT_METRICS = ["accuracy", "precision", "recall", "npv", "fpr", "f1", "mcc", "markedness"]
HOSTILE = ["</script><script>alert(1)</script>", "<b>$x$ %{y} &amp;</b>"]


def moved_to(tab, threshold):
    """Type a threshold, and give the one at which the page says it has stopped."""
    tab.type(threshold=threshold)
    return in_use(tab)


def in_use(tab):
    return float(
        tab.page.eval_on_selector("#threshold-slider", "x => x.getAttribute('aria-valuetext')")
    )


@pytest.mark.every_browser
def test_slider_prevalence_and_costs_give_pythons_numbers_and_reset(visit, rows):
    tab = visit(ff.evaluate("y", y_score="p", data=rows))
    before, counts = tab.metrics(), tab.counts()
    assert moved_to(tab, 0.3) == 0.3
    y, flagged = rows["y"], rows["p"] >= 0.3
    cells = [y & flagged, ~y & flagged, y & ~flagged, ~y & ~flagged]
    assert tab.counts() == [str(cell.sum()) for cell in cells]
    tab.assert_equals(ff.evaluate(y, flagged), COUNT_METRICS)
    shown = tab.metrics()
    assert (shown["recall"]["tag"], shown["recall"]["interval"]) == ("exploratory", None)
    assert shown["roc_auc"] == before["roc_auc"] | {"value": approx(math.nan, nan_ok=True)}

    tab.type(prevalence=0.02, cost_fp=2, cost_fn=30)
    there = ff.evaluate(y, flagged, prevalence=0.02, cost_fp=2, cost_fn=30)
    tab.assert_equals(there, COUNT_METRICS)
    tab.assert_equals(there, selector=".readout")
    assert tab.metrics()["average_precision"]["tag"] == "as reported"
    (point,) = tab.traces("pr", "point")
    assert point["x"] + point["y"] == approx([there["recall"].value, there["precision"].value])
    assert tab.traces("pr", "curve")[-1]["y"][-1] == approx(0.02)
    assert not any(band["visible"] for band in tab.traces("pr", "fixed"))
    (cost,) = tab.traces("cost", "stops")
    assert cost["y"][cost["x"].index(0.3)] == approx(there["expected_cost"].value)

    tab.page.get_by_role("button", name="Reset").click()
    assert (str(tab.metrics()), tab.counts()) == (str(before), counts)


def test_prevalence_leaves_recalls_interval_alone_and_bad_values_change_nothing(visit):
    tab = visit(ff.from_counts(tp=40, fp=10, fn=20, tn=930))
    tab.type(prevalence=0.01)
    shown = tab.metrics()
    assert (shown["recall"]["interval"], shown["precision"]["interval"]) == ("0.541 to 0.773", None)
    assert shown["precision"]["value"] == approx((0.01 * 2 / 3) / (0.01 * 2 / 3 + 0.99 / 94))
    tab.type(prevalence=5)
    assert "between 0 and 1" in tab.page.inner_text("#status")
    assert tab.metrics() == shown


@pytest.mark.parametrize(
    "keywords",
    [
        {"y_score": "z", "logits": True, "sample_weight": "w", "prevalence": 0.1, "cost_fn": 4},
        {"y_score": "p", "cost_fn": "amount", "cost_fp": 5, "sample_weight": "w"},
        {"y_score": "z", "threshold": 0, "cost_matrix": [[0.5, 2], [9, -1]], "cluster": "customer"},
    ],
    ids=["logits", "row costs", "cost matrix"],
)
def test_the_slider_is_truthful_under_every_setting(visit, rows, keywords):
    tab = visit(ff.evaluate("y", data=rows, **keywords))
    names = [*COUNT_METRICS, "expected_cost", "total_cost"]
    tab.type(prevalence=0.05)
    keywords = keywords | {"prevalence": 0.05}
    tab.assert_equals(ff.evaluate("y", data=rows, **keywords), names)
    keywords["threshold"] = moved_to(tab, 0.25)
    assert keywords["threshold"] == approx(0.25, abs=0.03)
    tab.assert_equals(ff.evaluate("y", data=rows, **keywords), names)
    tab.type(prevalence="")
    tab.assert_equals(ff.evaluate("y", data=rows, **keywords | {"prevalence": None}), names)


@pytest.mark.every_browser
def test_a_tuned_report_is_cross_fitted_until_the_threshold_moves_by_keyboard(visit, rows):
    costs = {"cost_fn": "amount", "cost_fp": 5}
    tuned = ff.tune_threshold("y", "p", data=rows, **costs)
    tab, names = visit(tuned), ["expected_cost", *COUNT_METRICS]
    tab.assert_equals(tuned, names)
    tab.page.press("#threshold-slider", "ArrowRight")
    threshold = in_use(tab)
    assert threshold > tuned.threshold
    assert "not cross-fitted" in tab.page.inner_text("#status")
    tab.assert_equals(ff.evaluate("y", y_score="p", data=rows, threshold=threshold, **costs), names)
    tab.page.keyboard.press("ArrowLeft")
    tab.assert_equals(tuned, names)
    assert tab.metrics()["recall"]["interval"]


def test_a_comparison_moves_every_model(visit, rows):
    tab = visit(ff.compare("y", y_score=["p", "q"], data=rows))
    threshold = moved_to(tab, 0.4)
    p, q = (ff.evaluate("y", y_score=x, data=rows, threshold=threshold, cost_fn=1) for x in "pq")
    for name, there in (("q", q), ("p", p)):
        tab.page.select_option("#model", label=name)
        tab.assert_equals(there, COUNT_METRICS)
        tab.assert_equals(there, ["precision", "recall"], ".card")
        tab.assert_equals(there, selector=".readout")
    recalls = [point["y"][0] for point in tab.traces("roc", "point")]
    assert recalls == approx([p["recall"].value, q["recall"].value])


def test_scores_without_a_threshold_start_as_exploratory(visit, rows):
    tab = visit(ff.evaluate("y", y_score="z", data=rows))
    threshold = in_use(tab)
    assert "no threshold" in tab.page.inner_text("#status")
    there = ff.evaluate("y", y_score="z", data=rows, threshold=threshold, cost_fn=1)
    tab.assert_equals(there, selector=".readout")


@pytest.mark.parametrize("cells", [(40, 10, 20, 930), (0, 0, 5, 7), (3, 0, 0, 0)])
def test_every_count_metric_of_the_catalogue_runs_on_the_page(visit, cells):
    names = [m.name for m in all_metrics() if m.summary is ff.Confusion and is_built_in(m)]
    names += ["precision_macro", "f1_weighted", "recall_micro", "expected_cost_macro"]
    given = dict(zip(("tp", "fp", "fn", "tn"), cells, strict=True), metrics=names, beta=2)
    tab = visit(ff.from_counts(**given, cost_fn=3, interval=None))
    tab.assert_equals(ff.from_counts(**given, cost_fn=3, interval=None))
    tab.type(prevalence=0.125, cost_fp=0.5)
    tab.assert_equals(
        ff.from_counts(**given, cost_fn=3, cost_fp=0.5, prevalence=0.125, interval=None)
    )


@pytest.mark.every_browser
def test_the_page_writes_numbers_as_the_written_report_does(visit):
    tab = visit(ff.from_counts(tp=1, fp=1, fn=1, tn=1))
    rng = np.random.default_rng(0)
    numbers = (rng.normal(size=500) * 10.0 ** rng.integers(-9, 18, 500)).tolist()
    numbers += [0.0, -0.0, 1.0, 0.0625, 0.1875, 0.0125, 0.99996, 999.96, 2500.5, 0.00099999, 40.0]
    assert tab.page.evaluate("all => all.map(figureText)", numbers) == list(map(figure, numbers))
    assert set(tab.page.evaluate("Object.keys(OPERATIONS)")) == OPERATIONS


def test_a_users_metric_is_live_unless_it_branches(visit):
    @ff.metric
    def page_gain(c):
        return np.sqrt(c.tp) - 2 * c.fp

    @ff.metric
    def page_branching(c):
        return 1.0 if c.tp > c.fp else 0.0

    names = ["page_gain", "page_branching"]
    tab = visit(ff.from_counts(tp=50, fp=10, fn=50, tn=90, metrics=names, interval=None))
    tab.type(prevalence=0.16)
    shown = tab.metrics()
    assert shown["page_gain"]["value"] == approx(4 - 2 * 16.8)
    assert shown["page_branching"]["tag"] == "as reported"


@pytest.mark.every_browser
def test_labels_show_as_typed_on_a_dark_phone(visit, rows):
    labels = np.array(HOSTILE)[rows["y"].astype(int)]
    short = ["</script>", "<b>$x$ %{y} &amp;</b>"]
    by = np.array(short)[rows["customer"] % 2]
    report = ff.evaluate(labels, y_score=rows["p"], pos_label=HOSTILE[1], by=by)
    tab = visit(report, viewport={"width": 360, "height": 740}, color_scheme="dark")
    assert tab.page.locator(".matrix b").all_inner_texts()[:2] == HOSTILE[::-1]
    assert HOSTILE[1] in tab.page.inner_text("h1")
    for text in ("[data-chart=slices] .ytick text", "[data-chart=roc] .legendtext"):
        assert set(short) <= set(tab.page.locator(text).all_text_contents())
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 360


def test_every_class_is_named_under_the_matrix(visit):
    names = [f"{letter} long class name" for letter in "abcde"]
    page = visit(ff.evaluate(names, names), viewport={"width": 1100, "height": 800}).page
    ticks = page.locator("[data-chart=confusion] .xtick text")
    assert [tick.is_visible() for tick in ticks.all()] == [True] * 5


@pytest.mark.parametrize("task", ["multiclass", "multilabel", "regression"])
def test_other_tasks_draw_every_chart_and_print(visit, task):
    rng = np.random.default_rng(0)
    truth, noise = rng.integers(100, size=2000), rng.random((2000, 3))
    report = {
        "multiclass": lambda: ff.evaluate(truth, truth // 2 * 2, task=task),
        "multilabel": lambda: ff.evaluate(noise > 0.5, y_score=rng.permutation(noise)),
        "regression": lambda: ff.evaluate(noise, noise**2),
    }[task]()
    page = visit(report).page
    assert page.locator("[data-chart]").count() == page.locator(".plot-container").count() >= 2
    assert 1 <= page.locator(".card").count() <= 6
    assert page.pdf().startswith(b"%PDF")


def test_a_threshold_that_no_metric_reads_is_only_explored(visit, rows):
    tab = visit(ff.evaluate("y", y_score="p", data=rows, metrics=["recall@fpr:0.1"]))
    assert "no threshold" in tab.page.inner_text("#status")
    assert moved_to(tab, 0.3) == 0.3
    (point,) = tab.traces("roc", "point")
    recall = (rows["p"][rows["y"]] >= 0.3).mean()
    assert (point["name"], point["y"]) == ("Exploratory", [approx(recall)])
