"""The written report's parts on weak classes, planning, segments and checks."""

from collections.abc import Iterator
from math import isnan

import numpy as np

from fourfold.errors import counted
from fourfold.render.blocks import Block, Grid, Paragraph, cell
from fourfold.render.phrases import (
    MOST_ROWS,
    class_name,
    rule_text,
    span_text,
    value_text,
)
from fourfold.result import Result, Table, rows_of

_MOST_FAILED_SLICES = 10


def most_confused(table: Table) -> Iterator[Block]:
    """Show what the weakest of the table's classes are most confused with."""
    if "confused_with" not in table or len(table["class"]) <= MOST_ROWS:
        return
    lines = [
        [class_name(table[name][at]) for name in ("class", "confused_with")]
        + [f"{cell(table[f'confused_{x}'][at])} of {cell(table[x][at])}" for x in ("fn", "fp")]
        for at in np.argsort(table["f1"], kind="stable")[:MOST_ROWS]
        if table["confused_with"][at] is not None
    ]
    if lines:
        header = ["class", "most confused with", "misses", "false alarms"]
        title = "What the weakest classes are most confused with, and in how many mistakes"
        yield Grid(title, header, lines, (0, 1))


def rows_needed(result: Result) -> Iterator[Block]:
    """Say how large a test set each metric would need."""
    rows = [row for row in rows_of(result.table("rows_needed")) if row["rows_needed"]]
    first, paired = rows[0], result.job == "compare"
    if "difference" in first:
        whom = "" if paired else " from a model with independent errors"
        goal = f"find a difference of {first['difference']:g}{whom}, with 80% power"
    else:
        goal = f"narrow {'a difference' if paired else 'an interval'} to ±{first['half_width']:g}"
    if len(rows) > 1:
        lines = [[row["metric"], cell(row["rows_needed"])] for row in rows]
        yield Grid(f"To {goal}", ["metric", f"{first['unit']} needed"], lines)
    else:
        size = f"{first['rows_needed']:,} {first['unit']}"
        yield Paragraph(f"On {first['metric']}, it takes {size} to {goal}.", "Planning")


def segments(result: Result) -> Iterator[Block]:
    """Show each segment in which the model does worse."""
    table = result.table("segments")
    if not table["segment"] and "tests of segments" not in result.not_computed:
        metric = result.settings["searched"]
        yield Paragraph(f"No segment was found in which the model does reliably worse on {metric}.")
    for row in rows_of(table):
        span = "" if isnan(row["low"]) else f" ({span_text(row['low'], row['high'])})"
        yield Paragraph(
            f"{row['segment']}. On {counted(row['rows'], 'held-out row')}, {row['metric']} is "
            f"{value_text(row['loss'])}{span}, against {value_text(row['elsewhere'])} elsewhere.",
            "Worse where",
        )


def checks(table: Table) -> Iterator[Block]:
    """Show the verdict, each rule on all rows, and the slices that failed."""
    rows = rows_of(table)
    overall = [row for row in rows if row.get("slice") is None]
    failed = [row for row in rows if row.get("slice") is not None and not row["passed"]]
    broken = len({row["rule"] for row in rows if not row["passed"]})
    total = counted(len(overall), "rule")
    where = f", tested on all rows and in {counted(len(rows) // len(overall) - 1, 'slice')}"
    where *= len(rows) > len(overall)
    if broken:
        yield Paragraph(f"{broken} of {total} did not pass{where}.", "Check failed")
    else:
        yield Paragraph(f"{total} passed{where}.", "Check passed")
    for row in overall + failed[:_MOST_FAILED_SLICES]:
        yield Paragraph(f"{rule_text(row)}: {row['reason']}.", "PASS" if row["passed"] else "FAIL")
    if (more := len(failed) - _MOST_FAILED_SLICES) > 0:
        yield Paragraph(f'{more:,} more in slices; the table "checks" has them all.', "FAIL")
