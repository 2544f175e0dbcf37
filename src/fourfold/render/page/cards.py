"""Each metric's figures as a page shows them: in the list, on the cards and for each model."""

from collections.abc import Iterator
from math import isfinite, isnan
from typing import Any

from fourfold.catalog import Metric, find
from fourfold.errors import beside_limit, counted
from fourfold.render import skill
from fourfold.render.blocks import cell
from fourfold.render.comparison import is_unpaired
from fourfold.render.models import best_first, namer
from fourfold.render.notation import in_one_notation
from fourfold.render.operating import clinical_title
from fourfold.render.phrases import (
    biased_by_chance,
    level_text,
    meaning_of,
    span_text,
    title_of,
    value_text,
)
from fourfold.render.slices import checks_slices
from fourfold.result import Result, rows_of

Entry = dict[str, Any]
Figures = dict[str, dict[str, Any]]
"""By metric, the texts of its "value", "interval", "baseline" and "reason", and those "listed"."""

_MOST_CARDS, _MOST_RULED = 6, 12
_HEADLINE = (
    "expected_cost precision recall roc_auc average_precision f1 accuracy mcc f1_macro f1_micro "
    "balanced_accuracy"
)
_READOUTS = ("recall", "specificity", "precision", "npv", "expected_cost")
_NUMBERS = ("value", "interval", "baseline")
_BLANK = dict.fromkeys((*_NUMBERS, "reason"), "")
_SIDES = {">=": "At least", "<=": "At most"}


def first_shown(result: Result, models: list[str]) -> str:
    """Name the model that a comparison's page opens with: the challenger, or else the best."""
    if len(models) == 2 and result.settings["reference"] is not None:
        return models[1]
    return next(name for name in best_first(result) if name in models)


def figures(result: Result, model: str | None = None) -> Figures:
    """Give the report's figures, or those of one model of a comparison."""
    own = rows_of(result.table("metrics")) if "metrics" in result.tables else []
    rows, beside = own, dict.fromkeys((x.name for x in result.plan.measures), "")
    for row in own:
        trivial = row["baseline"]
        beside[row["metric"]] = "no baseline" if isnan(trivial) else f"baseline {cell(trivial)}"
    if model is not None:
        rows = [row for row in rows_of(result.table("models")) if row["model"] == model]
        if model != (reference := result.settings["reference"]):
            word = reference if result.settings.get("unpaired") else "reference"
            beside |= {k: f"{word} {value_text(x.value)}" for k, x in result.metrics.items()}
    found: Figures = {
        row["metric"]: {
            "value": value_text(row["value"]),
            "interval": span_text(row["low"], row["high"], absent=""),
            "baseline": beside.get(row["metric"], ""),
            "reason": row["reason"] or "",
        }
        for row in rows
    }
    # A value is read against its interval and baseline and, in the list, against the others too.
    listed = iter(in_one_notation([texts[part] for texts in found.values() for part in _NUMBERS]))
    for texts in found.values():
        texts.update(zip(_NUMBERS, in_one_notation([texts[x] for x in _NUMBERS]), strict=True))
        texts["listed"] = {part: next(listed) for part in _NUMBERS}
    return found


def entries(result: Result, shown: Figures) -> list[Entry]:
    """Give each metric's figures with its explanation, and the verdicts of its rules."""
    table = result.table("metrics") if "metrics" in result.tables else {}
    same = (
        dict(zip(table["metric"], table["same_rows"], strict=True)) if "same_rows" in table else {}
    )
    verdicts = list(_verdicts(result))
    return [
        _explained(result, name)
        | texts
        | {
            "calibrated": biased_by_chance(name),
            "same_rows": value_text(same[name]) if name in same else "",
            "verdicts": [one for one in verdicts if one["metric"] == name],
        }
        for name, texts in shown.items()
    ]


def _explained(result: Result, name: str) -> Entry:
    # Only the direction of values is the user's to choose.
    chosen = {m.name: m.metric for m in result.plan.measures if result.task == "values"}
    entry = explained(name, chosen.get(name))
    return entry | {"title": clinical_title(name)} if result.task == "binary" else entry


def _verdicts(result: Result) -> Iterator[Entry]:
    """Give each rule of a check, or of a binary threshold, with the number that decided it."""
    rows = rows_of(result.table("checks")) if "checks" in result.tables else []
    for row in (row for row in rows if row.get("slice") is None):
        own = (x for x in rows if x["rule"] == row["rule"] and x.get("slice") is not None)
        failed = sum(not x["passed"] for x in own)
        passed, on_bound = row["passed"] and not failed, result.settings["on"] == "bound"
        word = "passes" if passed else "fails" + f" in {counted(failed, 'slice')}" * row["passed"]
        bound = row["bound"] if on_bound else float("nan")
        yield _verdict(row["rule"], word, passed, bound, " on all rows" * checks_slices(result))
    tuned = "rules" in result.tables and result.task == "binary"
    for row in rows_of(result.table("rules")) if tuned else ():
        holds = row["bound_meets_rule"]
        yield _verdict(row["rule"], "holds" if holds else "may fail", holds, row["bound"])


def _verdict(rule: str, word: str, passed: bool, bound: float, where: str = "") -> Entry:
    metric, sign, limit = rule.rsplit(maxsplit=2)
    tested = (
        f"one-sided bound {beside_limit(bound, float(limit))}{where}" if isfinite(bound) else ""
    )
    found = {"metric": metric, "word": word, "passed": passed, "tested": tested}
    return found | {"limit": f"{_SIDES[sign]} {limit}"}


def cards(result: Result, listed: list[Entry]) -> list[Entry]:
    """Choose the metrics of the first screen."""
    by_name = {entry["name"]: entry for entry in listed}
    names, ruled = list(by_name), [entry["name"] for entry in listed if entry["verdicts"]]
    if "checks" in result.tables:
        # Failures come first, so that none is left out.
        ruled.sort(key=lambda name: all(x["passed"] for x in by_name[name]["verdicts"]))
        names = ruled + names
    elif result.plan.settings.metrics is None:
        first = names[:1] * (result.job in ("threshold", "compare") or "slices" in result.tables)
        tuned = result.table("rules")["rule"] if "rules" in result.tables else []
        averaged = [f"{rule.split()[0]}_macro" for rule in tuned]
        usual = _HEADLINE.split() if result.task == "binary" else []
        several = ["precision_micro", "recall_micro", "roc_auc", "log_loss"]
        names = [*first, *ruled, *averaged, *usual, *names[:2], "f1_macro", *several, "mcc", *names]
    most = min(max(len(ruled), _MOST_CARDS), _MOST_RULED)
    return [by_name[name] for name in dict.fromkeys(names) if name in by_name][:most]


def readouts(result: Result, shown: Figures) -> list[Entry]:
    """Give the metrics that stand beside the controls."""
    return [_explained(result, name) | shown.get(name, _BLANK) for name in _READOUTS]


def explained(name: str, entry: Metric | None = None) -> dict[str, Any]:
    """Give what the catalogue knows of a metric, or of the variant in use."""
    entry = entry or find(name)[0]
    follows = ["threshold"] * (entry.reads == "predictions") + ["prevalence"] * (not entry.steady)
    return {
        "name": name,
        "title": title_of(name),
        "meaning": meaning_of(entry),
        "gist": entry.meaning.split(". ")[0].removesuffix(".") + "." * bool(entry.meaning),
        "follows": " ".join(follows),
        **{key: getattr(entry, key) for key in ("equation", "use", "misleads", "source")},
    }


def note(result: Result, cards: list[dict[str, Any]]) -> Iterator[str]:
    """Say how to read the cards."""
    settings = result.settings
    if result.job == "compare":
        if settings["reference"] is not None and not is_unpaired(result):
            yield f"The reference is {namer(result)(settings['reference'])}."
    elif "skill" in result.tables:
        yield f"The baseline is {skill.baseline_name(result)}."
    elif result.task != "values":
        trivial = "mean" if result.task == "regression" else "commonest class"
        priced = any(card["name"] == "expected_cost" for card in cards)
        calibrated = any(card["calibrated"] for card in cards)
        yield (
            f"The baseline always predicts the {trivial}"
            + "; for costs, it is the cheapest blanket policy" * priced
            + "; for errors of calibration, it is a calibrated model on as many rows" * calibrated
            + "."
        )
    if "periods" in result.tables:
        yield "These figures are of all periods together."
    if "confidence" in settings:
        level = level_text(result)
        if any(verdict["tested"] for card in cards for verdict in card["verdicts"]):
            yield (
                f"Ranges are two-sided {level} intervals. A rule is tested on the one-sided "
                f"{level} bound, which is why that is not an end of the range."
            )
        else:
            yield f"Ranges are {level} intervals."
    if "checks" in result.tables and settings["on"] == "estimate":
        yield "Rules are tested on the estimates themselves."
    if "folds" in settings:
        yield "The reported figures are cross-fitted."
