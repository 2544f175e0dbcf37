"""The examples in the README and the manual run, and print what they show."""

import doctest
import inspect
import os
import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import fourfold as ff
from fourfold.api import explanations
from tests.requirements import needed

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
        # An ellipsis would match an error's message too.
        assert not done.returncode or re.search("FAIL|error:", shown), f"$ {command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_is_left_unrun(page):
    """Installing and benchmarking are exempt. Two pages' Python modules have tests of their own."""
    run = {"pycon", "console", "{include}", "{toctree}", "{eval-rst}"}
    if page.name in ("architecture.md", "deep-learning.md"):
        run.add("python")
    fenced = re.findall(r"^```(\S*).*?\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    others = [text for language, text in fenced if language not in run]
    assert [x for x in others if re.search(r"^(fourfold|import|from) |\bff\.", x, re.M)] == []


def test_the_lightning_module_logs_each_epoch_by_itself(monkeypatch):
    torch, names, logged = needed("torch"), {}, []

    class LightningModule(torch.nn.Module):
        log_dict = logged.append

    monkeypatch.setitem(sys.modules, "lightning", SimpleNamespace(LightningModule=LightningModule))
    exec("\n".join(blocks(ROOT / "docs/deep-learning.md", "python")), names)
    module = names["Classifier"](torch.nn.Identity(), None)
    for labels in ([0, 1, 2], [0, 1, 1]):
        module.validation_set = torch.utils.data.TensorDataset(torch.eye(3), torch.tensor(labels))
        for batch in module.val_dataloader():
            module.validation_step(batch)
        module.on_validation_epoch_end()
    assert [x["val/accuracy"] for x in logged] == pytest.approx([1, 2 / 3])


def test_every_warning_is_listed():
    source = "".join(x.read_text("utf-8") for x in Path(ff.__file__).parent.rglob("*.py"))
    codes = set(re.findall(r'(?:\bNote\(\s*|\.omit\(f?".*", )"([a-z_]+)",', source))
    assert {"imbalanced", "slices_untested"} <= codes
    assert codes <= set(re.findall(r"`(\w+)`", (ROOT / "docs/choosing.md").read_text("utf-8")))


@pytest.mark.parametrize("job", [ff.evaluate, ff.compare, ff.tune_threshold])
def test_every_keyword_is_in_the_reference(job):
    listed = re.findall(r"`(\w+)[`=]", (ROOT / "docs/reference.md").read_text("utf-8"))
    assert set(inspect.signature(job).parameters) <= set(listed)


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


def test_the_architecture_names_files_that_exist():
    named = set(re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text("utf-8")))
    paths = [x.as_posix() for folder in ("src", "tests") for x in (ROOT / folder).rglob("*.py")]
    assert [name for name in named if not any(x.endswith(f"/{name}") for x in paths)] == []
