"""A page under WebDriver, whose elements are named by CSS selectors and waited for."""

import base64
import json
import math
from functools import partial
from pathlib import Path

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.wait import WebDriverWait

PROBE = Path(__file__).with_name("probe.js").read_text("utf-8")
_KEYS = {name.replace("_", ""): key for name, key in vars(Keys).items() if name.isupper()}
_FLOATS = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_PATIENCE = 60


class Locator:
    """The elements that match a selector. A method for one element takes the first."""

    def __init__(self, page, *query):
        """Take a selector, then any positions or parts of a label by which to narrow it."""
        self.page, self._query = page, query

    def nth(self, at):
        return Locator(self.page, *self._query, at)

    def all(self):
        return [self.nth(at) for at in range(self.count())]

    def evaluate(self, function, argument=None):
        return self.page.evaluate(function, argument, self._query)

    def evaluate_all(self, function, argument=None):
        return self.page.evaluate(function, argument, self._query, every=True)

    def count(self):
        return self.evaluate_all("all => all.length")

    def inner_text(self):
        return self.evaluate("one => one.innerText")

    def text_content(self):
        return self.evaluate("one => one.textContent")

    def all_inner_texts(self):
        return self.evaluate_all("all => all.map(one => one.innerText)")

    def all_text_contents(self):
        return self.evaluate_all("all => all.map(one => one.textContent)")

    def input_value(self):
        return self.evaluate("one => one.value")

    def get_attribute(self, name):
        return self.evaluate("(one, name) => one.getAttribute(name)", name)

    def bounding_box(self):
        return self.evaluate("one => one.getBoundingClientRect()")

    def is_visible(self):
        seen = """one => one.getBoundingClientRect().width * one.getBoundingClientRect().height > 0
            && getComputedStyle(one).visibility === "visible" """
        return self.count() > 0 and self.evaluate(seen)

    def fill(self, text):
        self.evaluate("probe.fill", text)

    def click(self):
        self._in_view().click()

    def hover(self):
        self.page.actions().move_to_element(self._in_view()).perform()

    def drag(self, *steps):
        """Press in the middle, and move by each (x, y) in turn before letting go."""
        actions = self.page.actions().click_and_hold(self._in_view())
        for step in steps:
            actions.move_by_offset(*step)
        actions.release().perform()

    def press(self, keys):
        """Press a key, or several together, such as "ArrowLeft" or "Control+z"."""
        self.evaluate("one => one.focus()")
        *held, key = (_KEYS.get(name.upper(), name) for name in keys.split("+"))
        actions = self.page.actions()
        for one in held:
            actions.key_down(one)
        actions.send_keys(key)
        for one in held:
            actions.key_up(one)
        actions.perform()

    def select_option(self, label):
        self.fill(label)

    def _in_view(self):
        self.evaluate("one => one.scrollIntoView({block: 'nearest'})")
        return self.page.driver.execute_script("return probe.find(arguments[0])[0]", self._query)


class Page:
    """A copy of a file with the probe in it. `page.click(x)` is `page.locator(x).click()`."""

    def __init__(self, driver, path, viewport=None, color_scheme="light"):
        self._driver, self._media, self._scheme = driver, "screen", color_scheme
        start, mark, rest = path.read_bytes().partition(b'<meta charset="utf-8">')
        copy = path.with_suffix(".probed.html")
        copy.write_bytes(start + mark + f"<script>{PROBE}</script>".encode() + rest)
        self._address, self._errors = copy.as_uri(), []
        self._open()
        self.set_viewport_size(viewport or {"width": 1280, "height": 720})
        self._load()

    def __getattr__(self, name):
        method = getattr(Locator, name)
        return lambda selector, *rest, **named: method(self.locator(selector), *rest, **named)

    def locator(self, selector):
        return Locator(self, selector)

    def get_by_label(self, name):
        return Locator(self, "input, select, textarea", name)

    def get_by_role(self, role, name):
        return Locator(self, f"{role}, [role={role}]", name)

    def eval_on_selector(self, selector, function, argument=None):
        return self.locator(selector).evaluate(function, argument)

    def eval_on_selector_all(self, selector, function, argument=None):
        return self.locator(selector).evaluate_all(function, argument)

    def evaluate(self, expression, argument=None, query=None, every=False):
        """Give the value of an expression, or the result of a function. Promises are awaited."""
        call = "return probe.evaluate(...arguments)", expression, json.dumps(argument), query, every
        text = self.until(lambda: self.driver.execute_script(*call), query)
        return json.loads(text, object_hook=lambda x: _FLOATS.get(x.get("$float"), x))[0]

    @property
    def keyboard(self):
        return self.locator(":focus")

    def actions(self):
        return ActionChains(self.driver, duration=0)

    def until(self, condition, what):
        wait = WebDriverWait(self._driver, _PATIENCE, poll_frequency=0.05)
        return wait.until(lambda _: condition(), f"Waited in vain for {what}")

    def wait_for_function(self, expression):
        self.until(partial(self.evaluate, expression), expression)

    def wait_for_selector(self, selector):
        self.until(self.locator(selector).is_visible, selector)

    def emulate_media(self, media=None, color_scheme=None):
        self._media, self._scheme = media or self._media, color_scheme or self._scheme
        self._restyle()

    def reload(self):
        self._errors = self.errors()
        self._load()

    def errors(self):
        return self._errors + self.evaluate("probe.errors")

    def requests(self):
        return self.evaluate("probe.requests()")


class Window(Page):
    """Chromium gives a window any size and media, prints it, and keeps a log of its own."""

    @property
    def driver(self):
        if self._driver.showing is not self:
            self._driver.switch_to.window(self._handle)
            self._driver.showing = self
        return self._driver

    def _open(self):
        # A window that is used again has plotly.js compiled already.
        if self._driver.spare:
            self._handle = self._driver.spare.pop()
        else:
            self._driver.switch_to.new_window("window")
            self._handle = self._driver.current_window_handle
        self._restyle()

    def _load(self):
        self.driver.get(self._address)

    def _restyle(self):
        scheme = {"name": "prefers-color-scheme", "value": self._scheme}
        # With "screen" set, a PDF would be printed in the screen's styles.
        media = {"media": self._media.replace("screen", ""), "features": [scheme]}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)

    def set_viewport_size(self, size):
        device = size | {"deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", device)

    def errors(self):
        self._errors += [entry["message"] for entry in self.driver.get_log("browser")]
        return super().errors()

    def pdf(self):
        options = PrintOptions()
        options.set_page_size(PrintOptions.A4)
        return base64.b64decode(self.driver.print_page(options))

    def close(self):
        self.driver.get(self._driver.blank)
        self._driver.get_log("browser")
        self._driver.spare.append(self._handle)


class Frame(Page):
    """Firefox's and WebKit's windows cannot be as narrow as a phone, but a frame in one can."""

    @property
    def driver(self):
        if self._driver.showing is not self:
            self._outside("for (const x of document.body.children) x.style.zIndex = +(x === frame)")
            self._driver.switch_to.frame(self._frame)
            self._driver.showing = self
        return self._driver

    def _outside(self, script, *arguments):
        self._driver.switch_to.default_content()
        self._driver.showing = None
        script = f"const [frame, given] = arguments; {script}"
        return self._driver.execute_script(script, self._frame, *arguments)

    def _open(self):
        self._frame = None
        self._frame = self._outside(
            """const fresh = document.body.appendChild(document.createElement("iframe"));
            fresh.style = "position: fixed; inset: 0; border: 0";
            return fresh"""
        )

    def _load(self):
        loading = "return new Promise(done => { frame.onload = () => done(); frame.src = given })"
        self._outside(loading, self._address)
        self._restyle()
        # WebKit lets a frame take the focus only once it has been clicked.
        actions = self.actions()
        actions.w3c_actions.pointer_action.move_to_location(1, 1).click()
        actions.perform()

    def _restyle(self):
        self.evaluate("given => probe.restyle(...given)", [self._media, self._scheme])

    def set_viewport_size(self, size):
        self._outside("Object.assign(frame, given).getBoundingClientRect()", size)

    def close(self):
        self._outside("frame.remove()")
