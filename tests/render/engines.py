"""Chromium, Firefox and WebKit under WebDriver. They reach nothing but local files and loopback."""

import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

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


def _chromium(_):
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
    return webdriver.Chrome, options, webdriver.ChromeService(_program("chromedriver"))


def _firefox(_):
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox-esr", "firefox")
    options.add_argument("--headless")
    options.preferences.update(
        {
            "network.dns.disabled": True,
            "network.proxy.allow_bypass": False,
            "network.proxy.failover_direct": False,
            "services.settings.server": "data:,#remote-settings-dummy/v1",
            "ui.useOverlayScrollbars": 1,
        }
    )
    # Without this variable, a released Firefox ignores the setting of the server above.
    environment = os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    service = webdriver.FirefoxService(_program("geckodriver"), env=environment)
    return webdriver.Firefox, options, service


def _webkit(stack):
    driver = _program("WebKitWebDriver")
    # WebKitGTK has no headless mode. Xvfb prints the number of the free display that it took.
    command = [_program("Xvfb"), "-displayfd", "1", "-noreset", "-screen", "0", "2000x1600x24"]
    screen = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    stack.enter_context(screen)
    stack.callback(screen.terminate)
    environment = os.environ | {
        "DISPLAY": f":{screen.stdout.readline().strip()}",
        "GDK_BACKEND": "x11",
        "NO_AT_BRIDGE": "1",
        "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
    }
    service = webdriver.WebKitGTKService(driver, env=environment)
    return webdriver.WebKitGTK, webdriver.WebKitGTKOptions(), service


ENGINES = {"chromium": _chromium, "firefox": _firefox, "webkit": _webkit}


@contextmanager
def launched(engine):
    with ExitStack() as stack:
        driver, options, service = ENGINES[engine](stack)
        # The proxy for everything else is a port that is held and never listens.
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        options.proxy = Proxy({"httpProxy": address, "sslProxy": address, "noProxy": ["127.0.0.1"]})
        yield stack.enter_context(driver(options=options, service=service))
