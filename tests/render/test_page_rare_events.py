"""Pages for rare events: the axis follows the scores, and the page knows the rules."""

import numpy as np
import pytest
from pytest import approx

import fourfold as ff

CAP = 300


@pytest.fixture(scope="module")
def fraud():
    rng = np.random.default_rng(3)
    truth = rng.random(30_000) < 0.005
    score = 1 / (1 + np.exp(-rng.normal(3.4 * truth - 7.2, 1.2)))
    return {"y": truth, "p": score, "amount": rng.lognormal(5, 1, truth.size)}


@pytest.fixture(scope="module")
def capped(fraud):
    return ff.tune_threshold("y", "p", data=fraud, cost_fn="amount", cost_fp=1, max_flagged=CAP)


def threshold(tab):
    return float(tab.page.eval_on_selector("#threshold", "field => field.value"))


def cells(fraud, cut):
    y, flagged = fraud["y"], fraud["p"] >= cut
    return [f"{x.sum():,}" for x in (y & flagged, ~y & flagged, y & ~flagged, ~y & ~flagged)]


def costs(fraud, cuts, alarm=1, miss=None):
    y, p = fraud["y"], fraud["p"]
    missed = (p[y] < np.c_[cuts]) @ (fraud["amount"][y] if miss is None else np.full(y.sum(), miss))
    return (missed + alarm * (p[~y] >= np.c_[cuts]).sum(axis=1)) / y.size


def drag(tab, share):
    move = "(x, at) => { x.value = at; x.dispatchEvent(new Event('input', {bubbles: true})) }"
    tab.page.eval_on_selector("#threshold-slider", move, share)


def shaded(tab, chart):
    """Give the ends of what a chart shades, once it has been redrawn."""
    tab.traces(chart, "stops")
    shapes = tab.page.eval_on_selector(f"[data-chart={chart}]", "box => box.layout.shapes")
    (path,) = (x["path"] for x in shapes if x.get("name") == "forbidden")
    return [[float(x[1:].split(",")[0]), float(x.split("H")[1][:-2])] for x in path.split("Z")[:-1]]


@pytest.mark.every_browser
def test_the_slider_and_the_axes_spread_the_scores_out(visit, fraud, capped):
    tab, flagged = visit(capped), []
    for share in np.linspace(0, 1, 11).tolist():
        drag(tab, share)
        assert tab.counts() == cells(fraud, threshold(tab)) or threshold(tab) == capped.threshold
        flagged.append((fraud["p"] >= threshold(tab)).mean())
    assert (flagged[0], flagged[-1]) == (1, 0)
    assert 0 <= min(-np.diff(flagged)) <= max(-np.diff(flagged)) < 0.35
    quartiles = np.quantile(fraud["p"], [0.25, 0.75]).tolist()
    span = """(box, [low, high]) => {
        const axis = box._fullLayout.xaxis;
        return (axis.d2p(high) - axis.d2p(low)) / axis._length;
    }"""
    for chart in ("cost", "thresholds", "scores"):
        assert tab.page.eval_on_selector(f"[data-chart={chart}]", span, quartiles) > 0.12


@pytest.mark.every_browser
def test_a_typed_threshold_is_exact_or_says_where_it_stopped(visit, fraud):
    tab = visit(ff.evaluate("y", y_score="p", data=fraud))
    for typed, meant in (("0.0023", 0.0023), ("1.5%", 0.015), ("4e-4", 0.0004)):
        tab.type(threshold=typed)
        assert tab.counts() == cells(fraud, meant)
        assert tab.page.inner_text("#threshold-remark") == ""
    tab.type(threshold="0.00230001")
    assert "nearest stop, 0.0023." in tab.page.inner_text("#threshold-remark")
    tab.page.press("#threshold", "Tab")
    assert (threshold(tab), tab.counts()) == (0.0023, cells(fraud, 0.0023))
    tab.type(threshold="0,5")
    assert "is a number" in tab.page.inner_text("#threshold-remark")
    tab.page.press("#threshold", "Tab")
    assert (threshold(tab), tab.counts()) == (0.0023, cells(fraud, 0.0023))


@pytest.mark.every_browser
def test_the_page_counts_alerts_against_the_cap(visit, fraud, capped):
    tab = visit(capped)
    said = f"{(fraud['p'] >= capped.threshold).sum()} alerts of the {CAP} allowed"
    assert said in tab.page.inner_text("h1") and said in " ".join(str(capped).split())
    in_matrix = sum(map(int, tab.counts()[:2]))
    assert in_matrix != (fraud["p"] >= capped.threshold).sum()
    beside = f"The cross-fitted matrix has {in_matrix}."
    assert tab.page.inner_text("#ruling p") == f"{said}. {beside}"
    drag(tab, 0.4)
    alerts = (fraud["p"] >= threshold(tab)).sum()
    assert (
        tab.page.inner_text("#ruling p") == f"Breaks the cap: {alerts:,} alerts of the 300 allowed."
    )


@pytest.mark.every_browser
def test_one_click_reaches_the_cheapest_threshold_with_and_without_the_cap(visit, fraud, capped):
    tab, cuts = visit(capped), np.sort(fraud["p"][fraud["y"]])
    tab.page.click("[data-jump=cheapest]")
    assert costs(fraud, [threshold(tab)]) == approx([costs(fraud, cuts).min()])
    (mark,) = tab.traces("cost", "cheapest")
    assert mark["x"] + mark["y"] == approx([threshold(tab), costs(fraud, cuts).min()])
    assert "Breaks the cap" in tab.page.inner_text("#ruling")
    tab.page.click("[data-jump=allowed]")
    assert threshold(tab) == capped.threshold

    tab.type(cost_fp=50, cost_fn=100)
    tab.page.click("[data-jump=cheapest]")
    (mark,) = tab.traces("cost", "cheapest")
    assert mark["x"] == [threshold(tab)]
    assert mark["y"] == approx([costs(fraud, cuts, 50, 100).min()], rel=0.03)


@pytest.mark.every_browser
def test_what_the_cap_forbids_is_shaded_and_follows_the_prevalence(visit, fraud, capped):
    tab = visit(capped)
    for chart in ("cost", "thresholds", "scores"):
        ((start, stop),) = shaded(tab, chart)
        assert start < np.quantile(fraud["p"], 0.01)
        assert 0.85 * CAP < (fraud["p"] >= stop).sum() <= CAP
    tab.type(prevalence="2%")
    ((_, stop),) = shaded(tab, "cost")
    recall, fpr = ((fraud["p"][rows] >= stop).mean() for rows in (fraud["y"], ~fraud["y"]))
    assert 0.85 * CAP < (0.02 * recall + 0.98 * fpr) * 30_000 <= CAP


def test_rules_on_both_sides_leave_a_window(visit, rows):
    rules = {"at_least": {"recall": 0.6}, "at_most": {"fpr": 0.4}}
    tab = visit(ff.tune_threshold("y", "p", data=rows, maximize="f1", **rules))
    (_, low), (high, _) = shaded(tab, "thresholds")
    negative, positive = rows["p"][~rows["y"]], rows["p"][rows["y"]]
    assert 0.37 < (negative >= low).mean() <= 0.4 and 0.6 <= (positive >= high).mean() < 0.64
    tab.type(threshold=0.9)
    recall = (positive >= 0.9).mean()
    assert f"Breaks recall ≥ 0.6: it is {recall:.3f}." in tab.page.inner_text("#ruling")
    assert "Meets fpr ≤ 0.4" in tab.page.inner_text("#ruling")


@pytest.mark.parametrize(
    "kind", ["predicted", pytest.param("scored", marks=pytest.mark.every_browser), "tuned"]
)
def test_a_model_that_flags_nothing_is_headlined_so(visit, fraud, kind):
    y, low = fraud["y"], fraud["p"] / 4
    report = {
        "predicted": lambda: ff.evaluate(y, np.zeros_like(y), y_score=low),
        "scored": lambda: ff.evaluate(y, y_score=low, metrics=["roc_auc", "accuracy"]),
        "tuned": lambda: ff.tune_threshold(y, 1 - low, cost_fp=100),
    }[kind]()
    headline = visit(report).page.inner_text("h1")
    assert f"misses all {y.sum()} positive cases" in headline and "AUC" not in headline


@pytest.mark.every_browser
def test_one_click_reaches_each_operating_point(visit, fraud):
    asked = ["recall@fpr:0.01", "precision@recall:0.9"]
    report = ff.evaluate("y", y_score="p", data=fraud, metrics=asked)
    tab, (first, second) = visit(report), (report[name].threshold for name in asked)
    assert (threshold(tab), tab.counts()) == (first, cells(fraud, first))
    assert f"threshold near {first:.4g}" in tab.page.inner_text("h1")
    tab.page.click("[data-jump='1']")
    assert (threshold(tab), tab.counts()) == (second, cells(fraud, second))
    assert tab.page.eval_on_selector("[data-chart=roc]", "box => box.layout.xaxis.type") == "log"


def test_a_confident_models_marks_follow_on_the_logit_scale(visit, rows):
    y, z = rows["y"], 6 * rows["z"]
    tab = visit(ff.evaluate(y, y_score=z, logits=True))
    tab.type(threshold=0.999, cost_fn=7)
    cut = np.log(999)
    (line,) = tab.traces("cost", "stops")
    cost = (7 * (z[y] < cut).sum() + (z[~y] >= cut).sum()) / y.size
    assert line["y"][line["text"].index("0.999")] == approx(cost)
    shapes = tab.page.eval_on_selector("[data-chart=scores]", "box => box.layout.shapes")
    assert [shape["x0"] for shape in shapes] == approx([cut])


def test_a_bound_that_breaks_its_rule_does_not_read_as_the_limit():
    rng = np.random.default_rng(0)
    truth = rng.random(200_000) < 0.005
    tuned = ff.tune_threshold(truth, rng.normal(2.0 * truth), cost_fn=900, max_flagged=2000)
    (bound,) = tuned.table("rules")["bound"]
    (line,) = (x for x in str(tuned).splitlines() if x.startswith("selection_rate <= 0.01 "))
    assert 0.01 < bound < 0.0105
    assert float(line.split()[-3]) == approx(bound, abs=1e-5)


def test_net_benefit_ends_with_the_scores(fraud):
    low = fraud["p"] / 5
    figure = ff.evaluate(fraud["y"], y_score=low).plot("net_benefit")
    assert low.max() <= figure.layout.xaxis.range[1] <= low.max() + 0.02
