"""The confusion-matrix explorer: a page that needs no data."""

import re
from typing import Any
from urllib.parse import urlsplit

from fourfold.catalog import find
from fourfold.errors import InputError, option, quoted
from fourfold.render.operating import clinical_title
from fourfold.render.page.cards import explained
from fourfold.render.page.document import filled
from fourfold.render.page.formulas import formulas

PYODIDE = "https://cdn.jsdelivr.net/pyodide/v314.0.8/full/"

_GROUPS = {
    "Start here": "recall specificity precision npv accuracy expected_cost",
    "The other rates, and F1": "fnr fpr fdr false_omission_rate prevalence f1",
    "All four cells in one number": "mcc kappa informedness markedness balanced_accuracy "
    "diagnostic_odds_ratio",
    "For one patient's odds": "lr_plus lr_minus",
}
_IN_CODE = "accuracy precision recall specificity npv fpr f1 mcc informedness markedness"
_START = {"tp": 80, "fp": 10, "fn": 20, "tn": 890, "prevalence": None, "cost_fp": 1, "cost_fn": 1}
# A preset sets only the values that it names.
_PRESETS: list[tuple[str, dict[str, Any], str]] = [
    (
        "Accuracy flatters",
        _START | {"tp": 40, "fp": 10, "fn": 20, "tn": 930},
        "Accuracy is 97%, yet one sick person in three is missed. Recall shows what it hides.",
    ),
    (
        "Always say no",
        _START | {"tp": 0, "fp": 0, "fn": 100, "tn": 900},
        "A test that never finds anybody is still 90% accurate. Its recall is 0, and its "
        "precision is not even defined.",
    ),
    (
        "A rarer disease",
        {"prevalence": 0.005},
        "The same test, where 1 person in 200 is sick. Sensitivity and specificity stay as they "
        "were. Watch PPV: the fewer are sick, the more of the alarms are false.",
    ),
    (
        "A miss costs ten false alarms",
        {"cost_fp": 1, "cost_fn": 10},
        "Only the cost moves. Now it pays to accept nine more false alarms for each miss avoided: "
        "try it, and watch accuracy fall as the cost does.",
    ),
]
_SIGNS = {"·": " * ", "−": "-", "√": "sqrt", ")(": ") * ("}


def explorer_page(pyodide_url: str | None = None) -> str:
    """Give the page. Its Run button, and nothing before it, loads Pyodide from `pyodide_url`."""
    groups = {
        title: [explained(x) | {"title": clinical_title(x)} for x in names.split()]
        for title, names in _GROUPS.items()
    }
    return filled(
        "explorer.html",
        groups=groups,
        start=_START,
        presets=[{"name": name, "lesson": lesson} for name, _, lesson in _PRESETS],
        code=_code(),
        explorer={
            "formulas": formulas(" ".join(_GROUPS.values()).split(), {}),
            "start": _START,
            "presets": [values for _, values, _ in _PRESETS],
            "pyodide": _folder(pyodide_url or PYODIDE),
        },
    )


def _folder(url: str) -> str:
    """Check the address of Pyodide's folder, which may be given as that of its script."""
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise InputError(
            f"{option('pyodide_url')} takes the http or https address of the folder that holds "
            f"pyodide.mjs, not {quoted(url)}."
        )
    return re.sub(r"/pyodide\.m?js$", "", url).rstrip("/") + "/"


def _code() -> str:
    """Write the catalogue's equations as Python that needs nothing installed."""
    names = [*_IN_CODE.split(), "expected_cost"]
    lines = []
    for name in names:
        equation = find(name)[0].equation.lower()
        for sign, python in _SIGNS.items():
            equation = equation.replace(sign, python)
        equation = re.sub(rf"\b({'|'.join(names)})\b", r"\1()", equation)
        lines.append(f"def {name}(): return {equation}")
    return "\n".join(
        [
            "from math import sqrt\n",
            "tp, fp, fn, tn = {tp}, {fp}, {fn}, {tn}".format_map(_START),
            "cost_fp, cost_fn = {cost_fp}, {cost_fn}\n".format_map(_START),
            *lines,
            f"\nfor metric in ({', '.join(names[:6])},\n               {', '.join(names[6:])}):",
            "    try:",
            '        print(f"{metric.__name__:14}{metric():.3f}")',
            "    except ZeroDivisionError:",
            '        print(f"{metric.__name__:14}undefined")',
        ]
    )
