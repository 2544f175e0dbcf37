from contextlib import ExitStack

import numpy as np
import pytest

from fourfold.render.page.explorer import explorer_page
from tests.render.browser import Tab
from tests.render.engines import ENGINES, launched
from tests.render.page import Frame, Window


@pytest.fixture(scope="session")
def running():
    """The browsers that have been started, which are kept for all tests."""
    with ExitStack() as stack:
        yield {}, stack


@pytest.fixture
def driver(running, engine, tmp_path_factory):
    drivers, stack = running
    if engine not in drivers:
        # A frame may show a local file only within another.
        (blank := tmp_path_factory.mktemp(engine) / "blank.html").write_text("<!doctype html>")
        driver = stack.enter_context(launched(engine))
        driver.set_window_size(1600, 1300)
        driver.blank, driver.showing, driver.spare = blank.as_uri(), None, []
        driver.get(driver.blank)
        drivers[engine] = driver
    return drivers[engine]


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def visit(running, driver, engine, tmp_path):
    """Open a report or a file. Afterwards, a quiet page must have made no request or complaint."""
    # Put back only once its pages have closed, so that a browser that hangs fails a single test.
    drivers, opened = running[0], []
    del drivers[engine]

    def visit(source, quiet=True, **options):
        if hasattr(source, "to_html"):
            source.to_html(path := tmp_path / f"{len(opened)}.html")
            source = path
        page = (Window if engine == "chromium" else Frame)(driver, source, **options)
        stack.callback(page.close)
        opened.append((page, quiet))
        return Tab(page)

    with ExitStack() as stack:
        yield visit
        noise = [(page.errors() + page.requests(), quiet) for page, quiet in opened]
    drivers[engine] = driver
    assert [one for made, quiet in noise if quiet for one in made] == []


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
