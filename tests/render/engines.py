"""Chromium, Firefox and WebKit under WebDriver. They reach nothing but local files and loopback."""

import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

import psutil
from selenium import webdriver
from selenium.webdriver.common.proxy import Proxy

from tests import requirements

BUILD = Path(__file__).resolve().parents[2] / "build"


def lacking(what):
    requirements.lacking(f"{what} is not installed; run .ci/browser")


def _program(*names):
    # Selenium would download whatever it is not given the path of.
    folders = os.pathsep.join([*os.get_exec_path(), str(BUILD / "geckodriver/bin")])
    found = filter(None, (shutil.which(name, path=folders) for name in names))
    return next(found, None) or lacking(names[0])


def _chromium(browser):
    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium", "chromium-browser")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    options.arguments.extend(
        [
            "--headless",
            "--hide-scrollbars",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
    )
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    service = webdriver.ChromeService(_program("chromedriver"), env=browser.environment)
    return webdriver.Chrome, options, service


def _firefox(browser):
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox-esr", "firefox")
    options.add_argument("--headless")
    options.preferences.update(
        {
            # Optimising all of Pyodide takes longer than the tests run it for.
            "javascript.options.wasm_optimizingjit": False,
            "network.dns.disabled": True,
            "network.proxy.allow_bypass": False,
            "network.proxy.failover_direct": False,
            "services.settings.server": "data:,#remote-settings-dummy/v1",
            "ui.useOverlayScrollbars": 1,
        }
    )
    # Without this variable, a released Firefox ignores the setting of the server above.
    environment = browser.environment | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    service = webdriver.FirefoxService(_program("geckodriver"), env=environment)
    return webdriver.Firefox, options, service


def _webkit(browser):
    driver = _program("WebKitWebDriver")
    # WebKitGTK has no headless mode. Xvfb prints the number of the free display that it took.
    command = [_program("Xvfb"), "-displayfd", "1", "-noreset", "-screen", "0", "2000x1600x24"]
    browser.screen = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with browser.screen.stdout as printed:
        display = printed.readline().decode().strip()
    environment = browser.environment | {
        "DISPLAY": f":{display}",
        "GDK_BACKEND": "x11",
        "NO_AT_BRIDGE": "1",
        "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
    }
    service = webdriver.WebKitGTKService(driver, env=environment)
    return webdriver.WebKitGTK, webdriver.WebKitGTKOptions(), service


ENGINES = {"chromium": _chromium, "firefox": _firefox, "webkit": _webkit}


class Browser:
    """One engine's processes, which start when they are first needed and again after `end`."""

    def __init__(self, engine):
        self.engine, self.screen = engine, None
        self._driver = self._service = self._folder = self._closed = None

    @property
    def driver(self):
        self._driver = self._driver or self._started()
        return self._driver

    def _started(self):
        # Profiles go here, since a browser that is killed does not remove its own.
        self._folder = Path(mkdtemp())
        self.environment = os.environ | {"TMPDIR": str(self._folder)}
        kind, options, self._service = ENGINES[self.engine](self)
        # The proxy for everything else is a port that is held and never listens.
        self._closed = socket.socket()
        self._closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{self._closed.getsockname()[1]}"
        options.proxy = Proxy({"httpProxy": address, "sslProxy": address, "noProxy": ["127.0.0.1"]})
        driver = kind(options=options, service=self._service)
        driver.set_window_size(1600, 1300)
        # A frame may show a local file only within another.
        (blank := self._folder / "blank.html").write_text("<!doctype html>")
        driver.blank, driver.showing, driver.spare = blank.as_uri(), None, []
        driver.get(driver.blank)
        return driver

    def processes(self):
        """Give the driver and all that it has started."""
        root = getattr(self._service, "process", None)
        if root and root.poll() is None:
            with suppress(psutil.NoSuchProcess):
                return [parent := psutil.Process(root.pid), *parent.children(recursive=True)]
        return []

    @contextmanager
    def limited(self, seconds):
        """Kill the browser if the block takes longer, so that whatever waits for it raises."""
        timer = threading.Timer(seconds, self._kill)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def _kill(self):
        # A browser that has hung would not answer a request to quit.
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if self.screen:
            self.screen.terminate()

    def end(self):
        self._kill()
        for process in filter(None, (getattr(self._service, "process", None), self.screen)):
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()
        if self._closed:
            self._closed.close()
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        self._driver = self._service = self._folder = self._closed = self.screen = None
