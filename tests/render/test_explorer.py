import webbrowser

import pytest

import fourfold as ff
from fourfold.cli import main
from fourfold.render.page.explorer import explorer_page
from tests.render.engines import BUILD, lacking
from tests.render.serving import serving

PYODIDE = BUILD / "pyodide/node_modules/pyodide"
START = {"tp": 80, "fp": 10, "fn": 20, "tn": 890, "cost_fp": 1, "cost_fn": 1}


@pytest.fixture
def explore(visit, tmp_path):
    def explore(url=None):
        (path := tmp_path / "explorer.html").write_text(explorer_page(url), "utf-8")
        return visit(path, quiet=url is None)

    return explore


def run(tab):
    tab.page.get_by_role("button", name="Run").click()
    tab.page.wait_for_selector("#run:enabled")
    return tab.page.inner_text("#output")


def test_presets_and_controls_give_pythons_numbers(explore):
    tab = explore()
    tab.assert_equals(ff.from_counts(**START))
    assert "= 80 / (80 + 10)" in tab.page.inner_text("[data-metric=precision] .equation")
    presets = {
        "Accuracy flatters": {"tp": 40, "fp": 10, "fn": 20, "tn": 930},
        "A rarer disease": {"prevalence": 0.005},
        "A miss costs ten false alarms": {"cost_fn": 10},
        "Always say no": {"tp": 0, "fp": 0, "fn": 100, "tn": 900},
    }
    for name, changes in presets.items():
        tab.page.get_by_role("button", name=name).click()
        tab.assert_equals(ff.from_counts(**START | changes))
    assert "nothing was predicted positive" in tab.page.inner_text("[data-metric=precision]")

    tab.page.get_by_role("button", name="Reset").click()
    tab.page.press("#tp-slider", "ArrowRight")
    tab.type(tn=3_000_000_000, cost_fp=2.5)
    tab.assert_equals(ff.from_counts(**START | {"tp": 81, "tn": 3_000_000_000, "cost_fp": 2.5}))
    tab.type(fp=-1)
    assert "whole number" in tab.page.inner_text("#status")


def test_the_code_is_plain_python_for_the_current_counts_and_keeps_edits(explore, capsys):
    tab = explore()
    tab.type(code=tab.page.input_value("#code") + "\nprint('mine', tp)", tp=40, tn=930, cost_fn=10)
    exec(tab.page.input_value("#code"), {})
    printed = dict(line.split() for line in capsys.readouterr().out.splitlines())
    assert printed.pop("mine") == "40"
    report = ff.from_counts(tp=40, fp=10, fn=20, tn=930, cost_fn=10)
    assert len(printed) > 5
    assert printed == {name: f"{report[name].value:.3f}" for name in printed}


def test_run_loads_pyodide_and_an_endless_loop_can_be_stopped(explore):
    if not PYODIDE.is_dir():
        lacking("Pyodide")
    with serving(PYODIDE) as (url, asked):
        tab = explore(url)
        tab.type(tp=40)
        assert asked == tab.page.requests() == []
        assert "precision     0.800" in run(tab)
        tab.type(code="print('<b>é', end='')\n1 / 0")
        assert run(tab).startswith("<b>é") and "ZeroDivisionError" in run(tab)
        tab.type(code="while True: pass")
        tab.page.click("#run")
        tab.page.click("#stop")
        assert tab.page.inner_text("#output") == "Stopped."
        assert tab.page.errors() == []
        assert all(x.startswith((url, "data:")) for x in tab.page.requests())


@pytest.mark.parametrize("script", ["", "export function loadPyodide() {}"], ids=["none", "part"])
def test_run_says_so_when_pyodide_cannot_be_loaded(explore, tmp_path, script):
    (folder := tmp_path / "served").mkdir()
    if script:
        (folder / "pyodide.mjs").write_text(script)
    with serving(folder) as (url, asked):
        output = run(explore(url + "pyodide.js"))
    assert f"could not be loaded from {url}\n" in output and "--pyodide-url" in output
    assert asked[0] == "/pyodide.mjs"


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
