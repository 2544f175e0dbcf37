"""The explorer's code box, and Python in the browser."""

import json
import re
import shutil

import pytest

import fourfold as ff
from fourfold.render.page.explorer import PYODIDE
from tests.render.engines import BUILD, lacking
from tests.render.serving import serving

EDITED = """\
# tp, fp, fn, tn = 1, 2, 3, 4 was the pilot
tp,fp, fn, tn = {}, {},{}, {}  # from the trial
cost_fp = {}  # in euros
cost_fn = 12 * 50
print(tp, fp, fn, tn, cost_fp, cost_fn)
tp, fp, fn, tn = 5, 6, 7, 8
"""


@pytest.fixture
def pyodide():
    folder = BUILD / "pyodide/node_modules/pyodide"
    return folder if folder.is_dir() else lacking("Pyodide")


def code(tab):
    return tab.page.input_value("#code")


def run(tab, program=None):
    if program:
        tab.type(code=program)
    tab.page.click("#run")
    tab.page.wait_for_selector("#run:enabled")
    return tab.page.text_content("#output")


def test_the_code_is_plain_python_for_the_current_counts(explore, capsys):
    tab = explore()
    tab.type(tp=40, tn=930, cost_fn=10, prevalence=0.02)
    exec(code(tab), {})
    printed = dict(line.split() for line in capsys.readouterr().out.splitlines())
    report = ff.from_counts(tp=40, fp=10, fn=20, tn=930, cost_fn=10, prevalence=0.02)
    assert len(printed) > 5
    assert printed == {name: f"{report[name].value:.3f}" for name in printed}
    assert tab.page.inner_text("#own") == ""


@pytest.mark.every_browser
def test_a_control_rewrites_its_own_number_and_nothing_else(explore):
    tab = explore()
    tab.type(code=code(tab).replace("cost_fn = 1, 1", "cost_fn = 5, 50  # ours"))
    edited = code(tab)
    tab.page.press("#tp-slider", "ArrowRight")
    assert code(tab) == edited.replace("= 80, 10", "= 81, 10")
    assert tab.page.evaluate("document.activeElement.id") == "tp-slider"
    tab.type(cost_fp=2)
    assert "cost_fn = 2, 50  # ours\n" in code(tab)
    assert tab.page.inner_text("#own").endswith("in cost_fn.")

    tab.type(code=EDITED.format(81, 10, 20, 890, 2.5), tn=1_000_000)
    assert code(tab) == EDITED.format(81, 10, 20, 1_000_000, 2.5)
    # Without positive cases the counts cannot be restated, and they follow again afterwards.
    tab.type(tp=0, fn=0, prevalence=0.1, cost_fp=3, cost_fn=4)
    assert 'float("nan")' in code(tab)
    tab.type(prevalence="")
    assert code(tab) == EDITED.format(0, 10, 0, 1_000_000, 3)


@pytest.mark.every_browser
def test_undo_takes_back_the_readers_edits_and_keeps_the_counts(explore):
    tab = explore()
    original = code(tab).replace("= 80, 10", "= 81, 10")
    for key in ["Control+End", "#", "o", "k"]:
        tab.page.press("#code", key)
    tab.page.press("#tp-slider", "ArrowRight")
    steps = [("z", "#"), ("z", ""), ("z", ""), ("y", "#"), ("Shift+z", "#ok")]
    for keys, added in steps:
        tab.page.press("#code", f"Control+{keys}")
        assert code(tab) == original + added
    tab.page.click("#restore")
    assert code(tab) == original
    tab.page.press("#code", "Control+z")
    assert code(tab) == original + "#ok"


@pytest.mark.every_browser
def test_the_code_and_the_controls_outlast_a_reload(explore):
    tab = explore()
    tab.type(tp=7, cost_fn=9, code=EDITED.format(7, 10, 20, 890, 2.5))
    tab.page.reload()
    assert code(tab) == EDITED.format(7, 10, 20, 890, 2.5)
    tab.assert_equals(ff.from_counts(tp=7, fp=10, fn=20, tn=890, cost_fn=9))
    tab.page.click("#reset")
    assert code(tab) == EDITED.format(80, 10, 20, 890, 2.5)


def test_the_default_address_names_the_pyodide_that_the_tests_run(pyodide):
    version = json.loads((pyodide / "package.json").read_text())["version"]
    assert f"/v{version}/" in PYODIDE
    # Pyodide's loader knows the address of its own release.
    own = re.search(r"https://cdn\.[^`]*/full/", (pyodide / "pyodide.mjs").read_text())[0]
    assert re.sub(r"\$\{\w+\}", version, own) == PYODIDE


@pytest.mark.every_browser
def test_output_is_streamed_capped_and_marked_when_stale(explore, pyodide):
    with serving(pyodide) as (url, asked):
        tab = explore(url)
        page = tab.page
        tab.type(tp=40)
        assert asked == page.requests() == []
        assert "precision     0.800" in run(tab)
        assert page.text_content("#stale") == ""
        tab.type(tp=41)
        assert "counts or costs have changed" in page.inner_text("#stale")
        tab.type(tp=40)
        assert page.text_content("#stale") == ""
        tab.type(code="pass")
        assert "code has changed" in page.inner_text("#stale")

        output = run(tab, "print('<b>é', end='')\n1 / 0")
        assert output.startswith('<b>é  File "<code>", line 2') and "ZeroDivisionError" in output
        assert "EOFError" in run(tab, "input()")
        assert "SystemExit: 3" in run(tab, "raise SystemExit(3)")
        output = run(tab, "for at in range(10**5): print(at)\nraise KeyError('x' * 10**6)")
        assert output.startswith("0\n1\n") and "is left out" in output and "KeyError" in output
        assert len(output) < 60_000
        assert page.eval_on_selector("#output", "x => x.scrollHeight > 10 * x.clientHeight")

        tab.type(code="print('so far', end='')\nwhile True: pass")
        page.click("#run")
        page.wait_for_function("byId('output').textContent === 'so far'")
        page.click("#stop")
        assert [page.inner_text(x) for x in ("#progress", "#output")] == ["Stopped.", "so far"]
        assert page.errors() == []
        assert all(x.startswith(url) for x in page.requests())


@pytest.mark.every_browser
def test_run_says_so_when_a_file_of_pyodide_is_missing_or_damaged(explore, pyodide, tmp_path):
    shutil.copytree(pyodide, folder := tmp_path / "served")
    # Pyodide throws, logs a warning, logs an error, or leaves a rejection unhandled.
    names = ["pyodide.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json"]
    with serving(folder) as (url, _):
        tab = explore(url + "pyodide.js")
        for name in names:
            (folder / name).unlink()
            if name.endswith(".wasm"):
                (folder / name).write_text("<h1>Sign in to the network</h1>")
            output = run(tab)
            assert f"could not be loaded from {url}\n" in output and "--pyodide-url" in output, name
            shutil.copy(pyodide / name, folder)
        # The next try loads afresh. This Python loads, and then crashes.
        crashing = "{ffi: {PythonError: class {}}, setStdout() { throw Error('out of memory') }}"
        (folder / "pyodide.mjs").write_text(f"export const loadPyodide = () => ({crashing})")
        assert "Python itself stopped: out of memory" in run(tab)


def test_run_says_so_when_loading_does_not_end(explore, tmp_path):
    (tmp_path / "pyodide.mjs").write_text("export const loadPyodide = () => new Promise(() => {})")
    with serving(tmp_path) as (url, _):
        page = explore(url).page
        page.evaluate(
            """() => {
                const wait = setTimeout;
                setTimeout = (then) => wait(then);
                byId("run").click();
                setTimeout = wait;
            }"""
        )
        page.wait_for_function("byId('progress').textContent.includes('has not loaded yet')")
        page.click("#stop")
        assert page.is_visible("#run:enabled")
