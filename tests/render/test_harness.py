"""The checks that every other page test relies on work in each browser."""

from contextlib import suppress

import psutil
import pytest

from tests.render.serving import serving

pytestmark = pytest.mark.every_browser

POLICY = """<meta http-equiv="Content-Security-Policy" content="connect-src 'none'">"""


@pytest.fixture
def show(visit, tmp_path):
    def show(body, name="page.html", **options):
        (tmp_path / name).write_text(f'<!doctype html><meta charset="utf-8">{body}')
        return visit(tmp_path / name, quiet=False, **options).page

    return show


def test_errors_are_seen_and_outlast_a_reload(show):
    scripts = ["console.error('logged')", "alert('shown')", "Promise.reject('refused')", "absent()"]
    page = show("".join(f"<script>{one}</script>" for one in scripts) + "<img src=lost.png>")
    page.evaluate("console.error('before')")
    page.reload()
    page.wait_for_function("new Promise(done => setTimeout(done, 200, true))")
    errors = str(page.errors())
    for word in ("logged", "shown", "refused", "lost.png", "before"):
        assert word in errors
    # WebKit keeps the message of a local file's exception to itself.
    assert "absent" in errors or "Script error" in errors
    assert show("<p>Quiet", "other.html").errors() == []


def test_requests_are_seen_even_if_the_policy_stops_them(show, tmp_path):
    with serving(tmp_path) as (url, asked):
        body = f"<script>fetch('{url}page.html').then(x => x.text()).catch(() => {{}})</script>"
        page, guarded = show(body), show(POLICY + body, "guarded.html")
        assert page.until(page.requests, "the request") == [url + "page.html"]
        assert url[:-1] in str(guarded.until(guarded.errors, "the refusal"))
    assert asked == ["/page.html"]


def test_size_media_and_scheme_take_effect(show):
    rules = {"screen and (prefers-color-scheme: dark)": 1, "print": 2}
    style = "".join(f"@media {when} {{ body {{ order: {x} }} }}" for when, x in rules.items())
    page = show(f"<style>{style}</style><p style='height: 200vh'>", color_scheme="dark")
    page.set_viewport_size({"width": 320, "height": 600})
    state = "[document.documentElement.clientWidth, getComputedStyle(document.body).order]"
    assert page.evaluate(state) == [320, "1"]
    page.emulate_media(media="print")
    assert page.evaluate(state) == [320, "2"]


@pytest.fixture
def frozen():
    return []


@pytest.mark.filterwarnings("ignore:Tried again")
def test_a_browser_that_hangs_is_killed_and_the_test_is_tried_again(show, browser, frozen):
    page = show("<p>Awake")
    if not frozen:
        frozen += browser.processes()
        for process in frozen:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        with browser.limited(0.2):
            page.inner_text("p")
        pytest.fail("A frozen browser answered")
    assert len(frozen) > 2 and page.inner_text("p") == "Awake"
    for process in frozen:
        with suppress(psutil.NoSuchProcess):
            assert process.status() == psutil.STATUS_ZOMBIE
