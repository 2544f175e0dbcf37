"""What a written report shows of a result, and in which order."""

from collections.abc import Iterator
from math import isnan

import numpy as np

from fourfold.errors import option
from fourfold.render import findings, periods, skill, tuning
from fourfold.render.blocks import WIDTH, Block, Grid, Paragraph, cell, printable
from fourfold.render.comparison import comparison
from fourfold.render.heading import said_first, what_was_measured
from fourfold.render.labels import text_width
from fourfold.render.operating import operating_points
from fourfold.render.phrases import (
    MOST_ROWS,
    biased_by_chance,
    binary_names,
    class_name,
    first_rows,
    interval_title,
    span_text,
    value_text,
)
from fourfold.render.slices import slices
from fourfold.result import Result, Table, rows_of

_MOST_MATRIX_CLASSES = 10


def blocks(result: Result) -> Iterator[Block]:
    """Lay a result out."""
    yield Paragraph(what_was_measured(result))
    first = said_first(result)
    yield from (Paragraph(note.message, "Warning") for note in first)
    has = result.tables.__contains__
    if has("checks"):
        yield from findings.checks(result.table("checks"))
    if result.job == "threshold":
        yield from tuning.choice(result)
    if has("periods"):
        yield from periods.findings(result)
    if has("skill"):
        yield Paragraph(skill.finding(result))
    if result.job == "compare":
        yield from comparison(result)
    elif result.metrics:
        if has("confusion") and result.task != "multilabel":
            yield _confusion(result)
        yield from _metrics(result)
        if has("skill"):
            yield from skill.overall(result)
        if has("classes") and result.task != "binary":
            yield _classes(result.table("classes"))
            yield from findings.most_confused(result.table("classes"))
        pair = result.task == "multiclass" and len(result.settings["labels"]) == 2
        if pair and result.plan.settings.task is None:
            yield Paragraph(
                f"For the binary metrics, name the positive class with {option('pos_label')}."
            )
    if has("operating_points"):
        yield from operating_points(result.table("operating_points"))
    if has("outputs"):
        yield first_rows("Outputs", result.table("outputs"), ["output", *list(result.metrics)[:4]])
    if has("costs") and result.job != "compare":
        yield first_rows("Cost beside simple policies", _cheapest(result.table("costs")))
    yield from tuning.rules(result)
    if has("rows_needed"):
        yield from findings.rows_needed(result)
    if has("periods"):
        yield from periods.periods(result)
    if result.slices:
        yield from slices(result)
    yield from skill.in_parts(result)
    if has("segments"):
        yield from findings.segments(result)
    yield from (Paragraph(note.message, "Warning") for note in result.warnings if note not in first)


def _confusion(result: Result) -> Block:
    table, labels = result.table("confusion"), result.settings["labels"]
    size = len(labels)
    counts = (
        [list(map(cell, row)) for row in np.reshape(table["count"], (size, -1))]
        if size <= _MOST_MATRIX_CLASSES
        else []
    )
    if not counts or sum(max(map(len, column)) + 2 for column in zip(*counts, strict=True)) > 66:
        mistakes = {name: cells[:MOST_ROWS] for name, cells in result.table("confusions").items()}
        if not len(mistakes["count"]):
            return Paragraph("No class was mistaken for another.")
        return first_rows("Most frequent confusions", mistakes, names=2)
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
    return Grid(
        "Confusion matrix (rows: true, columns: predicted)", ["", *heads], rows, table="confusion"
    )


def _matrix_width(names: list[str], counts: list[list[str]]) -> int:
    widths = [text_width(printable(name)) for name in names]
    columns = zip(widths, *counts, strict=True)
    return max(widths) + sum(2 + max(width, *map(len, cells)) for width, *cells in columns)


def _metrics(result: Result) -> Iterator[Block]:
    interval, rows = interval_title(result), rows_of(result.table("metrics"))
    extra = ["same_rows", "baseline"] if result.job == "threshold" else ["baseline"]
    extra = [] if result.task == "values" and "skill" not in result.tables else extra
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
    biased = dict.fromkeys(x.partition("(")[0] for x in result.metrics if biased_by_chance(x))
    calibrated = f"; for {' and '.join(biased)}, a calibrated model" * bool(biased)
    title = f"Metrics (baseline: always predict {trivial}{calibrated})" if extra else "Metrics"
    if "skill" in result.tables:
        title = f"Metrics (baseline: {skill.baseline_name(result)})"
    last = len(header)
    yield Grid(
        title,
        header + ["method"] * method,
        lines,
        (0, last),
        spare=[last] * method,
        table="metrics",
    )
    reasons: dict[str, list[str]] = {}
    for row in rows:
        if row["reason"] and not result.metrics[row["metric"]].skipped:
            lead = "undefined, since " if isnan(row["value"]) else ""
            reasons.setdefault(lead + row["reason"], []).append(row["metric"])
    if reasons:
        yield Paragraph(" ".join(f"{', '.join(names)}: {why}." for why, names in reasons.items()))


def _cheapest(table: Table) -> Table:
    order = [0, *(1 + np.argsort(table["expected_cost"][1:], kind="stable"))[:3]]
    return {name: [column[at] for at in order] for name, column in table.items()}


def _classes(table: Table) -> Grid:
    columns = ["class", "support", "precision", "recall", "f1", "jaccard", "roc_auc"]
    if not table.keys() & columns[1:]:
        columns += [name for name in table if not name.endswith(("_low", "_high"))][1:4]
    if len(table["class"]) <= MOST_ROWS:
        return first_rows("Classes", table, columns)
    key = "f1" if "f1" in table else list(table)[1]
    return first_rows(
        f"Classes with the lowest {key}",
        table,
        columns,
        order=np.argsort(table[key], kind="stable"),
    )
