"""What a written report shows of a result, and in which order."""

from collections.abc import Iterator, Sequence
from math import isnan
from typing import Any

import numpy as np

from fourfold.errors import counted, listed, option, quoted
from fourfold.render.blocks import WIDTH, Block, Grid, Paragraph, cell, printable, text_width
from fourfold.render.phrases import binary_names, class_name, span_text, value_text
from fourfold.result import Result, Table, rows_of

_TASKS = {
    "binary": "Binary classification",
    "multiclass": "Multiclass classification",
    "multilabel": "Multilabel classification",
    "regression": "Regression",
}
_ROLES = {"y_true": "truth", "y_pred": "prediction", "y_score": "score", "sample_weight": "weight"}
_DECIDED = ("prevalence", "cost_fp", "cost_fn", "beta", "k", "top", "quantile", "power")
_MOST_ROWS = 10
_MOST_MATRIX_CLASSES = 10


def blocks(result: Result) -> Iterator[Block]:
    """Lay a result out."""
    yield Paragraph(what_was_measured(result))
    has = result.tables.__contains__
    if has("checks"):
        yield from _checks(result.table("checks"))
    if result.job == "threshold":
        yield Paragraph(_tuning_sentence(result))
    if result.job == "compare":
        yield from _comparison(result)
    else:
        if has("confusion") and result.task != "multilabel":
            yield _confusion(result)
        yield from _metrics(result)
        if has("classes") and result.task != "binary":
            yield _classes(result.table("classes"))
        pair = result.task == "multiclass" and len(result.settings["labels"]) == 2
        if pair and result.problem.settings.task is None:
            yield Paragraph(
                f"For the binary metrics, name the positive class with {option('pos_label')}."
            )
    if has("outputs"):
        yield _values("Outputs", result.table("outputs"), ["output", *list(result.metrics)[:4]])
    if has("costs") and result.job != "compare":
        yield _values("Cost beside simple policies", _cheapest(result.table("costs")))
    if has("rules"):
        yield _values("Rules", result.table("rules"))
    if has("slices"):
        yield from _slices(result)
    if has("segments"):
        yield from _segments(result.table("segments"))
    for note in result.warnings:
        yield Paragraph(note.message, "Warning")


def what_was_measured(result: Result) -> str:
    """Say which rows, task, columns and settings a report is about."""
    data, settings = result.data, result.settings
    rows = counted(data["rows"], "row")
    rows += f" in {counted(data['clusters'], 'cluster')}" if "clusters" in data else ""
    rows += f" of {data['source']}" if "source" in data else ""
    rows += f" ({data['dropped']:,} dropped)" if data["dropped"] else ""
    facts = [
        f"{_ROLES.get(keyword, keyword)} {listed(names, most=3)}"
        for keyword, names in settings.get("columns", {}).items()
        if result.job != "compare" or keyword not in ("y_pred", "y_score")
    ]
    if result.task == "binary" and result.job != "counts":
        facts.append(f"positive class {quoted(settings['pos_label'])}")
    elif result.task.startswith("multi"):
        nouns = ("class", "classes") if result.task == "multiclass" else ("label",)
        facts.append(counted(len(settings["labels"]), *nouns))
    if settings.get("scores") in ("logits", "probabilities"):
        facts.append(f"scores are {settings['scores']}")
    if settings["threshold"] is not None:
        # A tuned threshold is given in full by the sentence that follows.
        facts.append(
            f"threshold {settings['threshold']:.{6 if result.job == 'threshold' else 15}g}"
        )
    for name in _DECIDED:
        if name in settings and name not in settings.get("columns", {}):
            value = settings[name]
            facts.append(f"{name} {value if isinstance(value, str) else format(value, '.12g')}")
    details = "; ".join(facts)
    if not details.startswith("cost_"):
        details = details[:1].upper() + details[1:]
    return f"{_TASKS[result.task]} on {rows}." + (f" {details}." if facts else "")


def _tuning_sentence(result: Result) -> str:
    """Say which threshold was chosen, and how much it varies."""
    settings, cuts = result.settings, result.table("folds")["threshold"]
    most = "maximize" in settings
    aim = f"most {settings['maximize']}" if most else f"least {settings['minimize']}"
    aim += " under the rules" if "rules" in result.tables else ""
    # In full, since a rounded threshold can flag other rows.
    threshold = settings.get("logit_threshold", settings["threshold"])
    what = "logits" if "logit_threshold" in settings else "scores"
    action = "Flag nobody" if threshold == np.inf else f"Flag {what} at or above {threshold!r}"
    return (
        f"{action} for the {aim}. Over {counted(len(cuts), 'fold')} "
        f"the threshold runs from {min(cuts):.4g} to {max(cuts):.4g}. The figures below are "
        "cross-fitted, so their intervals are approximate; the same-rows figures are optimistic."
    )


def _verdict_sentences(result: Result) -> list[str]:
    """Say how each model compares with the reference on the first metric."""
    first, sentences = next(iter(result.metrics)), []
    for row in rows_of(result.table("comparisons")):
        if row["metric"] == first:
            model, reference = quoted(row["model"]), quoted(row["reference"])
            if row["verdict"] == "inconclusive":
                sentences.append(f"{model} against {reference} is inconclusive on {first}.")
            else:
                sentences.append(f"{model} is {row['verdict']} than {reference} on {first}.")
    return sentences


def _interval_title(result: Result) -> list[str]:
    return (
        [f"{result.settings['confidence'] * 100:g}% interval"]
        if "confidence" in result.settings
        else []
    )


def _confusion(result: Result) -> Block:
    table, labels = result.table("confusion"), result.settings["labels"]
    size = len(labels)
    counts = (
        [list(map(cell, row)) for row in np.reshape(table["count"], (size, -1))]
        if size <= _MOST_MATRIX_CLASSES
        else []
    )
    if not counts or sum(max(map(len, column)) + 2 for column in zip(*counts, strict=True)) > 66:
        mistakes = {name: cells[:_MOST_ROWS] for name, cells in result.table("confusions").items()}
        if not len(mistakes["count"]):
            return Paragraph("No class was mistaken for another.")
        return _values("Most frequent confusions", mistakes, names=2)
    names = heads = list(map(class_name, labels))
    if result.task == "binary":
        names = heads = binary_names(result)
        (tn, fp), (fn, tp) = counts
        counts = [[f"TP {tp}", f"FN {fn}"], [f"FP {fp}", f"TN {tn}"]]
    elif _matrix_width(names, counts) > WIDTH:
        # Names that are cut short to head a narrow column can no longer be told apart.
        heads = [f"({at + 1})" for at in range(size)]
        names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
    rows = [[name, *row] for name, row in zip(names, counts, strict=True)]
    return Grid("Confusion matrix (rows: true, columns: predicted)", ["", *heads], rows)


def _matrix_width(names: list[str], counts: list[list[str]]) -> int:
    widths = [text_width(printable(name)) for name in names]
    columns = zip(widths, *counts, strict=True)
    return max(widths) + sum(2 + max(width, *map(len, cells)) for width, *cells in columns)


def _metrics(result: Result) -> Iterator[Block]:
    interval, rows = _interval_title(result), rows_of(result.table("metrics"))
    extra = ["same_rows", "baseline"] if result.job == "threshold" else ["baseline"]
    header = ["metric", "value", *interval, *(name.replace("_", " ") for name in extra)]
    method = bool(interval) and result.job != "threshold"
    lines = [
        [
            row["metric"],
            value_text(row["value"]),
            *(span_text(row["low"], row["high"]) for _ in interval),
            *(cell(row[name]) for name in extra),
            *([row["method"] or ""] if method else []),
        ]
        for row in rows
    ]
    trivial = "the mean" if result.task == "regression" else "the commonest class, at the base rate"
    title = f"Metrics (baseline: always predict {trivial})"
    last = len(header)
    yield Grid(title, header + ["method"] * method, lines, (0, last), spare=[last] * method)
    reasons: dict[str, list[str]] = {}
    for row in rows:
        if row["reason"] and not row["reason"].startswith("the average"):
            lead = "undefined, since " if isnan(row["value"]) else ""
            reasons.setdefault(lead + row["reason"], []).append(row["metric"])
    if reasons:
        yield Paragraph(" ".join(f"{', '.join(names)}: {why}." for why, names in reasons.items()))


def _values(
    title: str,
    table: Table,
    columns: Sequence[str] | None = None,
    names: int = 1,
    order: Any = None,
) -> Grid:
    """Show the first rows of some columns, of which the first `names` hold labels."""
    columns = [name for name in columns or table if name in table]
    size = len(table[columns[0]])
    shown = (range(size) if order is None else order)[:_MOST_ROWS]
    rows = [
        [(class_name if at < names else cell)(table[name][row]) for at, name in enumerate(columns)]
        for row in shown
    ]
    title += f" ({len(rows)} of {size:,})" if len(rows) < size else ""
    return Grid(title, [name.replace("_", " ") for name in columns], rows, range(names))


def _cheapest(table: Table) -> Table:
    order = [0, *(1 + np.argsort(table["expected_cost"][1:], kind="stable"))[:3]]
    return {name: [column[at] for at in order] for name, column in table.items()}


def _classes(table: Table) -> Grid:
    columns = ["class", "support", "precision", "recall", "f1", "roc_auc"]
    if len(table["class"]) <= _MOST_ROWS:
        return _values("Classes", table, columns)
    key = "f1" if "f1" in table else list(table)[1]
    return _values(
        f"Classes with the lowest {key}",
        table,
        columns,
        order=np.argsort(table[key], kind="stable"),
    )


def _slices(result: Result) -> Iterator[Block]:
    table, (lead, *others) = dict(result.table("slices")), result.metrics
    columns = ["slice", "rows", lead]
    for title in _interval_title(result):
        ends = zip(
            table[f"{lead}_low"][:_MOST_ROWS], table[f"{lead}_high"][:_MOST_ROWS], strict=True
        )
        table[title] = [span_text(*pair) for pair in ends]
        columns.append(title)
    yield _values("Slices, worst first", table, [*columns, *others[:1], "flagged"])
    spread = rows_of(result.table("spread"))[0]
    sentence = f"Over the slices, {lead} has a mean of {cell(spread['mean'])}"
    sentence += (
        "." if isnan(spread["std"]) else f" and a standard deviation of {cell(spread['std'])}."
    )
    if gaps := rows_of(result.table("gaps")) if "gaps" in result.tables else []:
        sentence += (
            " Largest gaps: " + ", ".join(f"{g['metric']} {cell(g['gap'])}" for g in gaps) + "."
        )
    yield Paragraph(sentence)


def _segments(table: Table) -> Iterator[Block]:
    if not table["segment"]:
        yield Paragraph("No segment was found in which the model does reliably worse.")
    for row in rows_of(table):
        yield Paragraph(
            f"{row['segment']}. On {counted(row['rows'], 'held-out row')}, {row['metric']} is "
            f"{cell(row['loss'])} ({span_text(row['low'], row['high'])}), against "
            f"{cell(row['elsewhere'])} elsewhere.",
            "Worse where",
        )


def _comparison(result: Result) -> Iterator[Block]:
    values = {
        (row["model"], row["metric"]): row["value"] for row in rows_of(result.table("models"))
    }
    reference, *models = result.settings["models"]
    interval, comparisons = _interval_title(result), rows_of(result.table("comparisons"))
    header = ["metric", "ref.", "model", "diff.", *interval, "p adj.", "verdict"]
    for model in models:
        rows = [
            [
                row["metric"],
                *(cell(_brief(values[name, row["metric"]])) for name in (reference, model)),
                cell(_brief(row["difference"])),
                *(span_text(_brief(row["low"]), _brief(row["high"])) for _ in interval),
                "<0.001" if row["p_adjusted"] < 0.001 else cell(row["p_adjusted"]),
                row["verdict"],
            ]
            for row in comparisons
            if row["model"] == model
        ]
        title, last = f"{quoted(model)} against {quoted(reference)}", len(header) - 1
        yield Grid(title, header, rows, (0, last), spare=(1, last - 1))
        untested = [row for row in comparisons if row["model"] == model and row["reason"]]
        if untested and interval:
            yield Paragraph(" ".join(f"{row['metric']}: {row['reason']}." for row in untested))
    yield Paragraph(" ".join(_verdict_sentences(result)), "Verdict")


def _brief(value: float) -> float:
    """Spare a crowded table the third digit of a tiny number."""
    return float(f"{value:.2g}") if abs(value) < 0.001 else value


def _checks(table: Table) -> Iterator[Block]:
    failed = table["passed"].count(False)
    total = counted(len(table["passed"]), "rule")
    yield Paragraph(
        f"{failed} of {total} did not pass." if failed else f"{total} passed.",
        "Check failed" if failed else "Check passed",
    )
    for row in rows_of(table):
        yield Paragraph(f"{row['rule']}: {row['reason']}.", "PASS" if row["passed"] else "FAIL")
