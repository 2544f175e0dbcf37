"""What every report says first: what was measured, and whether the threshold is of any use."""

from itertools import islice
from math import log10
from typing import Any

from fourfold.errors import Note, counted, listed, quoted
from fourfold.render.periods import span_sentence
from fourfold.result import Result

_TASKS = {
    "binary": "Binary classification",
    "multiclass": "Multiclass classification",
    "multilabel": "Multilabel classification",
    "regression": "Regression",
    "values": "Values",
}
_ROLES = {"y_true": "truth", "y_pred": "prediction", "y_score": "score", "sample_weight": "weight"}
_DECIDED = ("prevalence", "cost_fp", "cost_fn", "beta", "k", "top", "quantile", "power")
_SCORES = {
    "logits": "scores are logits",
    "probabilities": "scores are probabilities",
    "confidence": "the score is confidence in the predicted class, so it was reflected for rows "
    "predicted negative",
}
_MOST_NAMED, _MOST_LETTERS = 8, 150
_SAID_FIRST = ("flags_nothing", "flag_nobody", "costlier_threshold")


def said_first(result: Result) -> list[Note]:
    """Give the warnings without which the figures would mislead."""
    return [note for note in result.warnings if note.code in _SAID_FIRST]


def what_was_measured(result: Result) -> str:
    """Say which rows, task, columns and settings a report is about."""
    data, settings = result.data, result.settings
    columns = settings.get("columns", {})
    facts = [
        f"{_ROLES.get(keyword, keyword)} {listed(names, most=3)}"
        for keyword, names in columns.items()
        if result.job != "compare"
        or keyword not in ("y_pred", "y_score", "value")
        or "model" in columns
    ]
    if result.task == "binary" and result.job != "counts":
        facts.append(f"positive class {quoted(settings['pos_label'])}")
    elif result.task.startswith("multi"):
        nouns = ("class", "classes") if result.task == "multiclass" else ("label",)
        facts.append(counted(len(settings["labels"]), *nouns))
    if "better" in settings:
        facts.append(f"{settings['better']} is better")
    if settings.get("scores") in _SCORES:
        facts.append(_SCORES[settings["scores"]])
    if settings["threshold"] is not None and (result.uses_threshold or not data["rows"]):
        # A tuned threshold is given in full by the sentence that follows.
        digits = 6 if result.job == "threshold" else 15
        facts.append(f"threshold {_threshold(settings['threshold'], digits)}")
    if own := settings.get("thresholds"):
        facts.append(f"threshold {_threshold(own, 15, whole=True)}")
    for name in _DECIDED:
        if name in settings and name not in columns:
            value = settings[name]
            facts.append(f"{name} {value if isinstance(value, str) else format(value, '.12g')}")
    details = "; ".join(facts)
    if not details.startswith("cost_"):
        details = details[:1].upper() + details[1:]
    span = f" {span_sentence(result)}" if "periods" in data else ""
    return f"{_TASKS[result.task]} on {_rows(result)}.{_about_lines(result)}{span}" + (
        f" {details}." if facts else ""
    )


def _rows(result: Result) -> str:
    """Count the rows that were measured, and those that were not."""
    data = result.data
    sides = [data[name] for name in ("before", "after") if name in data] or [data]
    waiting = sum(side.get("unlabelled", 0) for side in sides)
    rows = counted(data["rows"] or waiting, "row")
    rows += f" in {counted(data['clusters'], 'cluster')}" if "clusters" in data else ""
    rows += f" of {data['source']}" if "source" in data else ""
    aside = []
    if waiting and data["rows"]:
        aside.append(f"and {waiting:,} more without a truth")
    elif waiting:
        rows += ", without a truth"
    if data["dropped"] > waiting:
        aside.append(f"{data['dropped'] - waiting:,} dropped")
    if "ignored" in data:
        label = quoted(result.settings["ignore_label"])
        aside.append(f"{data['ignored']:,} with the label {label} ignored")
    return rows + "".join(f" ({x})" for x in aside)


def rounded(threshold: float, digits: int) -> str:
    """Round a threshold. Near 1, it is the digits of its distance from 1 that count.

    >>> rounded(0.0141076, 4), rounded(0.99999999912684, 4)
    ('0.01411', '0.9999999991268')
    """
    nines = int(-log10(1 - threshold)) if 0.99 < threshold < 1 else 0
    return repr(float(threshold)) if digits + nines > 15 else f"{threshold:.{digits + nines}g}"


def _threshold(threshold: float | dict[Any, Any], digits: int, whole: bool = False) -> str:
    """Spell a number, or the first few by label or model."""
    if not isinstance(threshold, dict):
        return rounded(threshold, digits)
    parts = []
    for name, own in islice(threshold.items(), None if whole else _MOST_NAMED):
        text = _threshold(own, digits)
        parts.append(f"{f'({text})' if isinstance(own, dict) else text} for {quoted(name)}")
        if not whole and sum(map(len, parts)) > _MOST_LETTERS:
            break
    more = len(threshold) - len(parts)
    return ", ".join(parts) + f" and {more:,} more" * (more > 0)


def _about_lines(result: Result) -> str:
    """Say which lines of a file were not rows, and how two files' rows were matched."""
    skipped, text = result.data.get("skipped") or {}, ""
    if total := sum(skipped.values()):
        reasons = ", ".join(f"{lines:,} {why}" for why, lines in skipped.items() if lines)
        text = f" Skipped {counted(total, 'line')} ({reasons})."
    by_position = result.data.get("paired") == "position"
    return text + " Rows are paired with the truth by position." * by_position
