"""The examples in the README and the manual run, and print what they show."""

import doctest
import os
import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from unittest.mock import Mock

import pytest

import fourfold as ff
from fourfold.api import explanations

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("preds.csv").write_bytes((files("fourfold") / "examples/breast_cancer.csv").read_bytes())


@pytest.mark.parametrize(
    "page", [x for x in PAGES if blocks(x, "(?:pycon|console)")], ids=lambda page: page.name
)
def test_examples(page):
    """The shell's come second, so they can read files that Python's wrote."""
    test = doctest.DocTestParser().get_doctest(
        "\n".join(blocks(page, "pycon")), {}, page.name, None, 0
    )
    assert doctest.DocTestRunner(optionflags=FLAGS).run(test).failed == 0
    if os.name == "posix":
        run_shell_examples(page)


def run_shell_examples(page):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for session in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.M)[1:]:
        command, shown = re.match(r"((?:.*\\\n)*.*)\n((?s:.*))", session).groups()
        done = subprocess.run(
            command,
            shell=True,
            env=os.environ | {"PATH": path},
            capture_output=True,
            encoding="utf-8",
        )
        printed = done.stdout + done.stderr
        assert doctest.OutputChecker().check_output(shown, printed, FLAGS), (
            f"$ {command}\n{printed}"
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_catalogue_page_is_current():
    made = subprocess.check_output(
        [sys.executable, ROOT / "docs/make_catalogue.py"], encoding="utf-8"
    )
    assert made == (ROOT / "docs/catalogue.md").read_text("utf-8")


@pytest.mark.parametrize("noise", [-3e-15, 3e-15])
def test_worked_examples_hide_rounding_noise(monkeypatch, noise):
    def noisy(**arguments):
        report = ff.evaluate(**arguments)
        return {name: Mock(value=report[name].value + noise) for name in arguments["metrics"]}

    monkeypatch.setattr(explanations, "evaluate", noisy)
    # The scores add up to the 3 positives; the squared errors add up to 5.25, over 4 rows.
    assert explanations.explanation("calibration_intercept")["example"].endswith("= 0.000.")
    assert explanations.explanation("mse")["example"].endswith("= 1.312.")


def test_the_api_page_has_every_public_name():
    listed = re.findall(r"^\.\. auto\w+:: (\w+)", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    assert set(ff.__all__) <= set(listed)
