"""Once a control moves, each number follows it or is marked. What is typed is read as meant."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fourfold as ff
from fourfold.cli import main

VISIBLE = """all => all
    .filter(x => x.getClientRects().length && getComputedStyle(x).visibility == 'visible')
    .map(x => x.textContent)"""


def shown(tab, selector):
    return tab.page.eval_on_selector_all(selector, VISIBLE)


@pytest.mark.every_browser
def test_a_prevalence_is_a_percentage_or_a_share_and_its_unit_is_shown(visit):
    tab = visit(ff.from_counts(tp=40, fp=10, fn=20, tn=930))
    assert tab.page.eval_on_selector("#prevalence", "field => field.placeholder") == "6%"
    for typed, share, said in [
        ("0.5%", 0.005, "0.5%, or 1 in 200"),
        (" 7 % ", 0.07, "7%"),
        ("0.5", 0.5, "50%"),
        ("1e-3", 0.001, "0.1%, or 1 in 1,000"),
    ]:
        tab.type(prevalence=typed)
        hits = share * 2 / 3
        assert tab.metrics()["precision"]["value"] == approx(hits / (hits + (1 - share) / 94))
        assert f"Prevalence is {said}" in tab.page.inner_text("#prevalence-unit")


def test_what_could_be_misread_is_refused(visit):
    tab = visit(ff.from_counts(tp=40, fp=10, fn=20, tn=930))
    for field, typed in [("prevalence", x) for x in ("5", "0,5%", "100%", "%")] + [
        ("cost_fn", x) for x in ("1,5", "5%", "1e999", "-1")
    ]:
        tab.page.eval_on_selector(
            f"#{field}",
            "(x, text) => { x.value = text; x.dispatchEvent(new Event('input')) }",
            typed,
        )
        assert "such as" in tab.page.inner_text("#status"), typed
        assert (tab.counts(), shown(tab, ".readout .tag")) == (["40", "10", "20", "930"], [""] * 5)
        tab.page.click("#reset")


def test_a_reports_own_prevalence_is_no_change(visit):
    tab = visit(ff.from_counts(tp=40, fp=10, fn=20, tn=930, prevalence=1 / 3))
    assert tab.page.inner_text("#status").startswith("As reported")


@pytest.mark.parametrize(
    "moved",
    [pytest.param({"threshold": 0.1}, marks=pytest.mark.every_browser), {"prevalence": "1%"}],
)
def test_the_headline_and_fixed_figures_are_marked_in_print_too(visit, rows, moved):
    tab = visit(ff.evaluate("y", y_score="p", data=rows, by="region"))
    top = "x => x.getBoundingClientRect().top + scrollY"
    before = tab.page.eval_on_selector(".workbench", top)
    assert shown(tab, ".stale-mark") == []
    tab.type(**moved)
    assert tab.page.eval_on_selector(".workbench", top) == approx(before, abs=0.01)
    for media in ("print", "screen"):
        tab.page.emulate_media(media=media)
        assert shown(tab, "header .stale-mark")[0].startswith("As reported")
        for chart in ("slices", "calibration", "gains", "net_benefit"):
            assert shown(tab, f"figure:has([data-chart={chart}]) .stale-mark") == ["as reported"]
        assert shown(tab, "#status")[0].startswith("Exploratory")
    hidden = "box => box.data.filter(trace => trace.visible === false)"
    assert tab.page.eval_on_selector("[data-chart=gains]", hidden) == []
    tab.page.click("#reset")
    assert shown(tab, ".stale-mark") == []


@pytest.mark.every_browser
def test_reset_undoes_zoom_and_the_menu(visit, rows):
    tab = visit(ff.compare("y", y_score=["p", "q"], data=rows))
    view = "box => [box._fullLayout.xaxis.range, box._fullData.map(trace => trace.visible)]"
    tab.traces("roc", "point")
    before = tab.page.eval_on_selector("[data-chart=roc]", view), tab.counts(), shown(tab, ".card")
    zoom = """box => {
        const { x, y } = box.querySelector(".nsewdrag").getBoundingClientRect();
        const at = (step) => ({ bubbles: true, buttons: 1, clientX: x + step, clientY: y + step });
        box.querySelector(".nsewdrag").dispatchEvent(new MouseEvent("mousedown", at(20)));
        document.dispatchEvent(new MouseEvent("mousemove", at(90)));
        document.dispatchEvent(new MouseEvent("mouseup", at(90)));
    }"""
    tab.page.eval_on_selector("[data-chart=roc]", zoom)
    tab.page.select_option("#matrix-model", label="p")
    tab.type(threshold=0.3)
    tab.traces("roc", "point")
    assert tab.page.eval_on_selector("[data-chart=roc]", view) != before[0]
    tab.page.click("#reset")
    tab.traces("roc", "point")
    after = tab.page.eval_on_selector("[data-chart=roc]", view), tab.counts(), shown(tab, ".card")
    assert after == before
    menus = "all => all.map(menu => menu.selectedOptions[0].text)"
    assert tab.page.eval_on_selector_all("select", menus) == ["q", "q"]


@pytest.mark.every_browser
def test_a_checks_cards_have_limit_verdict_and_the_one_sided_bound(visit, tmp_path):
    truth = [1] * 100 + [0] * 100
    score = [0.9] * 80 + [0.1] * 115 + [0.9] * 5
    pl.DataFrame({"label": truth, "score": score}).write_csv(path := tmp_path / "rows.csv")
    rules = ["--at-least", "specificity=0.8", "--at-least", "recall=0.75"]
    with pytest.raises(SystemExit):
        main(["check", str(path), *rules, "--html", str(tmp_path / "check.html")])
    tab, cards = visit(tmp_path / "check.html"), ".card .verdict"
    recall, specificity = (text.split(" one-sided bound ") for text in shown(tab, cards))
    assert (recall[0], specificity[0]) == ("At least 0.75: fails", "At least 0.8: passes")
    # Between Clopper and Pearson's one-sided bound for 80 of 100 and Wilson's.
    assert 0.722 <= float(recall[1]) <= 0.727
    assert f"one-sided 95% lower bound, {recall[1]}" in tab.page.inner_text("h1")
    assert "two-sided 95% intervals" in tab.page.inner_text(".cards + .note")
    tab.type(threshold=0.05)
    assert shown(tab, f"{cards} b") == []
    assert "Breaks specificity ≥ 0.8" in tab.page.inner_text("#ruling")


def test_a_check_in_each_slice_does_not_pass_all_rows_off_as_the_rule(visit, tmp_path):
    # 1,799 of 3,000 positives are found at 0.8. Site b has none at 0.5.
    score = np.repeat([0.9, 0.6, 0.1, 0.05], [1799, 1001, 200, 100])
    table = {"label": 1 * (score > 0.05), "score": score, "site": np.where(score > 0.5, "a", "b")}
    pl.DataFrame(table).write_csv(path := tmp_path / "rows.csv")
    rules = ["--at-least", "recall=0.6", "--by", "site", "--each-slice"]
    with pytest.raises(SystemExit):
        main(["check", str(path), *rules, "--html", str(tmp_path / "check.html")])
    tab = visit(tmp_path / "check.html")
    (verdict,) = shown(tab, ".card .verdict")
    assert "fails in 1 slice" in verdict and verdict.endswith("on all rows")
    tab.type(threshold=0.8)
    where = "on all rows together (no slice is tested here)"
    assert tab.page.inner_text("#ruling") == f"Breaks recall ≥ 0.6 {where}: it is 0.5997."
    assert "others may in a slice" in tab.page.inner_text("figure:has([data-chart=cost])")


@pytest.mark.parametrize("media", ["screen", "print"])
@pytest.mark.every_browser
def test_large_numbers_fit_their_cells_and_cards_on_one_line(visit, media):
    counts = {"tp": 188_465, "fp": 1_000_000, "fn": 20, "tn": 123_456_789_012}
    report = ff.from_counts(**counts, metrics=["tn", "fp", "tp", "total_cost"], cost_fp=1e8)
    tab = visit(report, viewport={"width": 390 if media == "screen" else 720, "height": 800})
    tab.page.emulate_media(media=media)
    spilt = "all => all.filter(x => x.scrollWidth > x.clientWidth || x.clientHeight > 40).length"
    assert tab.page.eval_on_selector_all(".count, .card .value", spilt) == 0
