"""A page of Fourfold's, open in a browser."""

from pathlib import Path

import pytest

from fourfold.errors import figure
from tests.render.page import Frame, Window

_FAULTS = Path(__file__).with_name("legibility.js").read_text("utf-8")


class Visitor:
    """Opens reports and files. By the end, a quiet page must have made no request or complaint."""

    def __init__(self, browser, folder):
        self.browser, self._folder, self._opened = browser, folder, []

    def __call__(self, source, quiet=True, **options):
        if hasattr(source, "to_html"):
            source.to_html(path := self._folder / f"{len(self._opened)}.html")
            source = path
        kind = Window if self.browser.engine == "chromium" else Frame
        self._opened.append((page := kind(self.browser.driver, source, **options), quiet))
        return Tab(page)

    def __enter__(self):
        self._opened = []

    def __exit__(self, failure, *_):
        if failure:
            return
        quiet = [page for page, is_quiet in self._opened if is_quiet]
        noise = [one for page in quiet for one in page.errors() + page.requests()]
        for page, _ in self._opened:
            page.close()
        assert noise == []


class Tab:
    """What the tests read and do on reports and on the explorer."""

    def __init__(self, page):
        self.page = page

    def type(self, **fields):
        for name, value in fields.items():
            self.page.fill(f"#{name}", str(value))

    def metrics(self, selector="details[data-metric]"):
        """Give each metric's text, unrounded value, tag and visible interval."""
        return self.page.eval_on_selector_all(
            selector,
            """all => Object.fromEntries(all.map(one => [one.dataset.metric, {
                text: one.querySelector(".value").textContent,
                value: Number(one.dataset.value),
                tag: one.querySelector(".tag")?.textContent,
                interval: one.querySelector(".interval:not([hidden])")?.textContent,
            }]))""",
        )

    def counts(self):
        cells = ("tp", "fp", "fn", "tn")
        return [self.page.inner_text(f"[data-cell={name}] .count") for name in cells]

    def settle(self):
        # A new size is seen in the next frame. On the page's own clock, the wait that follows
        # outlasts the pause before charts catch up.
        frames = "requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done, 160)))"
        self.page.evaluate(f"new Promise(done => {frames})")

    def faults(self):
        """List what a reader could not read."""
        self.settle()
        return self.page.evaluate(_FAULTS)

    def traces(self, chart, role):
        """Give a chart's traces of one role, once it has been redrawn."""
        self.settle()
        data = self.page.eval_on_selector(f"[data-chart={chart}]", "box => box.data")
        return [trace for trace in data if trace.get("meta", {}).get("role") == role]

    def assert_equals(self, report, names=None, selector="details[data-metric]"):
        shown = self.metrics(selector)
        for name in names or shown:
            value = report[name].value
            assert shown[name]["value"] == pytest.approx(value, rel=1e-9, nan_ok=True), name
            assert shown[name]["text"] == ("undefined" if value != value else figure(value)), name
