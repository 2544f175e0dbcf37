"""The explorer's controls, presets and layout."""

import webbrowser

import pytest

import fourfold as ff
from fourfold.cli import main

START = {"tp": 80, "fp": 10, "fn": 20, "tn": 890, "cost_fp": 1, "cost_fn": 1}
MILLIONS = {"tp": 1_000_000, "fp": 25_000_000, "fn": 300, "tn": 7_999_999_999}
SCREENS = pytest.mark.parametrize("width", [1280, 390])


def choose(tab, name):
    tab.page.get_by_role("button", name=name).click()


def test_presets_and_controls_give_pythons_numbers(explore):
    tab = explore()
    tab.assert_equals(ff.from_counts(**START))
    assert "= 80 / (80 + 10)" in tab.page.inner_text("[data-metric=precision] .equation")
    names = tab.page.locator(".tiles .name").all_inner_texts()[:4]
    assert names == ["Recall (sensitivity)", "Specificity", "Precision (PPV)", "NPV"]
    presets = {
        "Accuracy flatters": {"tp": 40, "fp": 10, "fn": 20, "tn": 930},
        "Always say no": {"tp": 0, "fp": 0, "fn": 100, "tn": 900},
    }
    for name, changes in presets.items():
        tab.type(prevalence=0.3, cost_fp=7)
        choose(tab, name)
        tab.assert_equals(ff.from_counts(**START | changes))
    assert "nothing was predicted positive" in tab.page.inner_text("[data-metric=precision]")

    choose(tab, "Reset")
    tab.page.press("#tp-slider", "ArrowRight")
    tab.type(tn=3_000_000_000, cost_fp=2.5)
    tab.assert_equals(ff.from_counts(**START | {"tp": 81, "tn": 3_000_000_000, "cost_fp": 2.5}))
    tab.type(fp=-1)
    assert "whole number" in tab.page.inner_text("#status")
    assert tab.page.eval_on_selector(".groups", "x => getComputedStyle(x).opacity < 1")


@pytest.mark.every_browser
def test_a_prevalence_or_a_cost_as_a_preset_keeps_the_current_counts(explore):
    tab, mine = explore(), {"tp": 333, "fp": 44, "fn": 5, "tn": 6000}
    tab.type(**mine, cost_fp=3)
    choose(tab, "A rarer disease")
    tab.assert_equals(ff.from_counts(**mine, cost_fp=3, prevalence=0.005))
    choose(tab, "A miss costs ten false alarms")
    tab.assert_equals(ff.from_counts(**mine, cost_fp=1, cost_fn=10, prevalence=0.005))

    # The lesson asks the reader to move the counts, so it stays while they do.
    tab.page.press("#fp-slider", "ArrowRight")
    assert tab.page.inner_text("#lesson").strip().startswith("Only the cost moves")
    tab.type(cost_fn=2)
    assert "cost" not in tab.page.inner_text("#lesson")
    assert tab.page.locator("[aria-pressed=true]").count() == 0


@SCREENS
@pytest.mark.every_browser
def test_large_counts_fit_on_screen_and_on_paper(explore, width):
    tab = explore(viewport={"width": width, "height": 800})
    tab.type(**MILLIONS, code=f"print({'1 + ' * 99}1)")
    overflowing = """all => all.filter(x => x.scrollWidth > x.clientWidth + 1)
        .map(x => x.id || x.textContent)"""
    boxes = ".counter [type=number], .count, .tiles summary, .tiles .value, #printed-code"
    assert tab.page.eval_on_selector_all(f"html, {boxes}", overflowing) == []
    assert tab.counts() == [f"{count:,}" for count in MILLIONS.values()]
    tab.page.press("#tp-slider", "ArrowRight")
    assert tab.counts()[0] == "1,000,001"

    tab.page.emulate_media(media="print")
    assert tab.page.eval_on_selector_all(boxes, overflowing) == []
    assert tab.page.is_visible("#printed-code") and not tab.page.is_visible("#code")
    assert tab.page.inner_text("#printed-code") == tab.page.input_value("#code")


@SCREENS
@pytest.mark.every_browser
def test_nothing_shifts_under_a_drag(explore, width):
    tab = explore(viewport={"width": width, "height": 800})
    places = """[...document.querySelectorAll("input, button, .panel, [data-cell], textarea")]
        .filter(x => !x.hidden).map(x => x.getBoundingClientRect()).map(
            ({x, y, width, height}) => [x, y + scrollY, width, height].map(Math.round).join()
        ).join(" ")"""
    # The sliders take turns to go to their ends, so every metric is undefined on the way.
    layouts = f"""() => [0, 0.001, 1, 0.5, 0].flatMap(share =>
        [...document.querySelectorAll("[type=range]")].map(slider => {{
            slider.value = share * slider.max;
            slider.dispatchEvent(new Event("input", {{bubbles: true}}));
            return {places};
        }}))"""
    for preset, fields in [("Accuracy flatters", {}), ("A rarer disease", MILLIONS)]:
        tab.type(**fields)
        choose(tab, preset)
        tab.page.evaluate("scrollTo(0, 0)")
        before = tab.page.evaluate(places)
        assert set(tab.page.evaluate(layouts)) == {before}
    tab.page.drag("#tn-slider", (20, 0), (20, 0))
    assert 5e9 < float(tab.page.input_value("#tn")) < 8e9


def test_the_command_writes_and_opens_the_page(tmp_path, monkeypatch, capsys):
    opened, path = [], tmp_path / "my page.html"
    monkeypatch.setattr(webbrowser, "open", opened.append)

    def status(*flags):
        with pytest.raises(SystemExit) as stop:
            main(["explore", "--html", str(path), *flags])
        return stop.value.code

    assert (status("--pyodide-url", "javascript:alert(1)"), path.exists()) == (2, False)
    assert (status("--no-open"), opened) == (0, [])
    assert "cdn.jsdelivr.net/pyodide" in path.read_text("utf-8")
    assert (status(), opened) == (0, [path.as_uri()])
    assert "No browser could be started" in capsys.readouterr().err
