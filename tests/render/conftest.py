"""A page's test runs in Chromium or, if it is marked `every_browser`, in Firefox and WebKit too."""

import shutil
import warnings
from inspect import signature

import numpy as np
import pytest
from selenium.common import JavascriptException, WebDriverException
from urllib3.exceptions import HTTPError

from fourfold.render.page.explorer import explorer_page
from tests.render.browser import Visitor
from tests.render.engines import ENGINES, Browser

_TRIES, _SECONDS = 3, 90
_LOST = (WebDriverException, HTTPError, ConnectionError)


def pytest_configure(config):
    config.addinivalue_line("markers", "every_browser: run in Firefox and WebKit too")


def pytest_collection_modifyitems(items):
    def wanted(item):
        browser = item.callspec.params.get("browser") if hasattr(item, "callspec") else None
        return browser not in ("firefox", "webkit") or item.get_closest_marker("every_browser")

    items[:] = filter(wanted, items)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run a page's test within a time limit, and afresh if the browser hangs or crashes."""
    given, test = pyfuncitem.funcargs, pyfuncitem.obj
    if not isinstance(visit := given.get("visit"), Visitor):
        return None
    folder = given["tmp_path"]
    prepared = set(folder.iterdir())
    for left in reversed(range(_TRIES)):
        try:
            with visit.browser.limited(_SECONDS), visit:
                test(**{name: given[name] for name in signature(test).parameters})
            break
        except BaseException as error:
            # Its pages may be in any state, and the next try or test must not meet them.
            visit.browser.end()
            if isinstance(error, JavascriptException) or not (left and isinstance(error, _LOST)):
                raise
            warnings.warn(f"Tried again in a new browser, after {error!r}", stacklevel=1)
            for path in set(folder.iterdir()) - prepared:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
    return True


@pytest.fixture(scope="session")
def browsers():
    """One of each engine, kept for all tests."""
    yield (kept := {engine: Browser(engine) for engine in ENGINES})
    for browser in kept.values():
        browser.end()


@pytest.fixture(params=ENGINES)
def browser(request, browsers):
    return browsers[request.param]


@pytest.fixture
def visit(browser, tmp_path):
    return Visitor(browser, tmp_path)


@pytest.fixture
def explore(visit, tmp_path):
    """Open the explorer. It is quiet unless it is given an address for Pyodide."""

    def explore(url=None, **options):
        (path := tmp_path / "explorer.html").write_text(explorer_page(url), "utf-8")
        return visit(path, quiet=url is None, **options)

    return explore


@pytest.fixture
def rows():
    rng = np.random.default_rng(7)
    truth = rng.random(400) < 0.3
    logit = rng.normal(size=400) + 2 * truth - 1.4
    return {
        "y": truth,
        "z": logit,
        "p": 1 / (1 + np.exp(-logit)),
        "q": 1 / (1 + np.exp(-logit - rng.normal(size=400))),
        "w": rng.uniform(1, 30, 400),
        "amount": rng.gamma(2, 20, 400),
        "region": rng.choice(["north", "south", "west"], 400),
        "customer": rng.integers(60, size=400),
    }
