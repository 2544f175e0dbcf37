"""What a page says first: its finding, and what that leaves out."""

import re
from math import isfinite

import numpy as np

from fourfold.errors import figure
from fourfold.render import skill
from fourfold.render.blocks import printable
from fourfold.render.comparison import (
    against_reference,
    lead_of,
    tally,
    winner_sentence,
)
from fourfold.render.heading import rounded, said_first
from fourfold.render.labels import shortened
from fourfold.render.models import namer
from fourfold.render.operating import clinical_title
from fourfold.render.page import over_time
from fourfold.render.phrases import (
    LONGEST_NAME,
    biased_by_chance,
    count_text,
    noun_of,
    rule_text,
    title_of,
    value_text,
)
from fourfold.render.slices import most_biased
from fourfold.render.tuning import cap_of
from fourfold.result import Result, Table, rows_of


def finding(result: Result) -> str:
    """Say what the report found."""
    return _statements(result)[0]


def sequel(result: Result) -> list[str]:
    """Say what the finding leaves out."""
    return list(filter(None, [*_statements(result)[1:], most_biased(result)]))


def whole_names(result: Result, text: str) -> str:
    """Give, a line each, the names of the models that a text has shortened."""
    models = result.settings.get("models", ())
    named = namer(result) if models else str
    return "\n".join(x for x in models if named(x) in text and printable(x) not in text)


def around_dates(text: str) -> list[str]:
    """Cut a text so that every second piece is a date, which must stay on one line."""
    return re.split(r"(?<![\w/-])(\d{4}-\d\d-\d\d)(?![/_])", text)


def _statements(result: Result) -> list[str]:
    """Answer the question that was asked, and then say what else matters."""
    of_time = over_time.statements(result)
    if "checks" in result.tables:
        return [_check(result.table("checks")), *_tally(result), *of_time]
    if result.job == "compare":
        return [_comparison(result), *_tally(result), *of_time]
    if result.job == "threshold":
        return [_choice(result), *of_time]
    if not result.metrics:
        return of_time
    urgent = [_all_alike(result), "skill" in result.tables and skill.finding(result, noun_of)]
    said = [text for text in urgent if text]
    # Figures for all rows together would describe neither side of a change.
    if over_time.has_changed(result):
        return of_time + said
    return said + of_time if said else [*of_time, _performance(result)]


def _tally(result: Result) -> list[str]:
    """Give the verdicts of several models against the reference."""
    rows = against_reference(result) if result.job == "compare" else []
    return [tally(rows, noun_of(lead_of(result)), namer(result))] if len(rows) > 1 else []


def _check(table: Table) -> str:
    if all(table["passed"]):
        where = ", in every slice too" * ("slice" in table)
        return f"The check passed: the model meets {_all_of(len(set(table['rule'])))}{where}."
    first, *others = (row for row in rows_of(table) if not row["passed"])
    more = f" and {len(others)} more" * bool(others)
    return f"The check failed on {rule_text(first)}{more}: {first['reason']}."


def _choice(result: Result) -> str:
    if useless := [note for note in said_first(result) if note.code != "flag_nobody"]:
        return useless[0].message.partition(":")[0] + "."
    aim = result.settings.get("maximize") or result.settings["minimize"]
    threshold, most = result.settings["threshold"], "maximize" in result.settings
    if isinstance(threshold, dict):
        name, mean = next(iter(result.metrics.items()))
        return (
            f"A threshold for each label gives {noun_of(name)} of {value_text(mean.value)} "
            "on rows not used to choose them."
        )
    action = f"A threshold {_about(threshold)}"
    if not isfinite(threshold):
        action = f"Flagging nobody misses {_every_case(result)}, but"
    elif cap := cap_of(result):
        action += f" raises {cap}, and"
    return (
        f"{action} gives the {'highest' if most else 'lowest'} {noun_of(aim)}"
        f"{' that the rules allow' * ('rules' in result.tables)}: "
        f"{value_text(result.metrics[aim].value)} on rows not used to choose it."
    )


def _about(threshold: float) -> str:
    text = rounded(threshold, 4)
    return f"{'of' if float(text) == threshold else 'near'} {text}"


def _all_alike(result: Result) -> str:
    """Say so if the model flags nothing or everything, whatever its metrics are."""
    if result.task not in ("binary", "multilabel") or "confusion" not in result.tables:
        return ""
    tn, fp, fn, tp = _counts(result)
    threshold = result.settings["threshold"]
    who = "The model"
    if isinstance(threshold, int | float):
        who = f"At a threshold {_about(threshold)}, the model"
    if not tp + fp:
        return f"{who} flags nothing{f', and misses {_every_case(result)}' * bool(fn)}."
    if fp and not fn + tn:
        return f"{who} flags everything, and {_percent(tp / (tp + fp))} of those it flags are real."
    return ""


def _counts(result: Result) -> list[float]:
    """Give TN, FP, FN and TP, over all labels."""
    return list(np.reshape(result.table("confusion")["count"], (-1, 4)).sum(axis=0).tolist())


def _cases(result: Result) -> str:
    label = result.settings["pos_label"]
    if result.task == "multilabel":
        return "true label"
    if isinstance(label, str):
        return f"“{shortened(printable(label), LONGEST_NAME)}” case"
    return "positive case"


def _every_case(result: Result) -> str:
    count = sum(_counts(result)[2:])
    if count == 1:
        return f"the one {_cases(result)}"
    return f"all {count_text(count)} {_cases(result)}s"


def _all_of(rules: int) -> str:
    return {1: "its rule", 2: "both rules"}.get(rules, f"all {rules} rules")


def _comparison(result: Result) -> str:
    metric, rows = noun_of(lead_of(result)), against_reference(result)
    if len(rows) != 1:
        return winner_sentence(result, metric, namer(result))
    model, reference, verdict = (
        *map(namer(result), (rows[0]["model"], rows[0]["reference"])),
        rows[0]["verdict"],
    )
    if rows[0].get("not_worse") and verdict != "better":
        margin = result.settings["margin"]
        return f"{model} is not worse than {reference} on {metric} by more than {margin:g}."
    if verdict == "inconclusive":
        return f"These rows cannot tell {model} from {reference} on {metric}."
    gap = figure(abs(rows[0]["difference"]))
    return f"{model} is {verdict} than {reference} on {metric}, by {gap}."


def _performance(result: Result) -> str:
    value = {name: x.value for name, x in result.metrics.items() if isfinite(x.value)}
    table = result.table("metrics")
    trivial = dict(zip(table["metric"], table["baseline"], strict=True))
    if result.task == "binary" and value.keys() >= {"precision", "recall"}:
        return (
            f"The model finds {_percent(value['recall'])} of the {_cases(result)}s, and "
            f"{_percent(value['precision'])} of those it flags are real."
        )
    if result.task == "multiclass" and "accuracy" in value:
        return (
            f"The model is right {_percent(value['accuracy'])} of the time, against "
            f"{_percent(trivial['accuracy'])} for guessing the commonest class."
        )
    if result.task == "multilabel" and value.keys() >= {"precision_micro", "recall_micro"}:
        return (
            f"The model finds {_percent(value['recall_micro'])} of the true labels, and "
            f"{_percent(value['precision_micro'])} of those it gives are right."
        )
    if value.keys() >= {"mae", "r2"}:
        explains = f"explains {_percent(value['r2'])} of the variation in the truth"
        does = explains if value["r2"] > 0 else "does no better than always predicting the mean"
        return f"The model is off by {figure(value['mae'])} on average, and {does}."
    name = next(iter(value or result.metrics))
    if (cut := result.metrics[name].threshold) is not None and isfinite(cut):
        found = value_text(result.metrics[name].value)
        return f"{clinical_title(name)} is {found}, with a threshold {_about(cut)}."
    baseline = "a calibrated model on as many rows" if biased_by_chance(name) else "the baseline"
    against = f", against {figure(trivial[name])} for {baseline}" * isfinite(trivial[name])
    return f"{title_of(name)} is {value_text(result.metrics[name].value)}{against}."


def _percent(share: float) -> str:
    """Give a share in few digits, but never as all or none if it is neither."""
    for places in range(0 if 0.1 <= share <= 0.97 or share in (0, 1) else 1, 15):
        text = f"{share * 100:.{places}f}"
        if share in (0, 1) or 0 < float(text) < 100:
            break
    return f"{text}%"
