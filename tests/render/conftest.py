import numpy as np
import pytest

from tests.render.browser import FLAGS, Tab, chromium_path


@pytest.fixture(scope="module")
def chromium():
    path = chromium_path()
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def visit(chromium, tmp_path):
    """Open a report or a file. Afterwards, a quiet page must have made no request or complaint."""
    opened = []

    def visit(source, quiet=True, **options):
        if hasattr(source, "to_html"):
            source.to_html(path := tmp_path / f"{len(opened)}.html")
            source = path
        context = chromium.new_context(**options)
        opened.append((context, Tab(context, source), quiet))
        return opened[-1][1]

    yield visit
    for context, _, _ in opened:
        context.close()
    for _, tab, quiet in opened:
        assert not quiet or tab.errors + tab.requests == []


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
