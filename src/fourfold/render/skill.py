"""What a report says of a model's skill against a column of baseline predictions."""

from collections.abc import Callable, Iterator
from math import isnan
from typing import Any

from fourfold.errors import listed
from fourfold.render.blocks import Block, Grid, Paragraph, cell
from fourfold.render.periods import period_text
from fourfold.render.phrases import MOST_ROWS, interval_title, span_text, value_text
from fourfold.result import Result, rows_of

Row = dict[str, Any]


def baseline_name(result: Result) -> str:
    """Name the baseline's columns, if they have names."""
    names = result.settings.get("columns", {}).get("baseline")
    return listed(names, most=3) if names else "the values given"


def finding(result: Result, name: Callable[[str], str] = str) -> str:
    """Say whether the model beats the baseline on the first metric, and by how much."""
    row = rows_of(result.table("skill"))[0]
    metric = name(row["metric"])
    said = f"The model is {row['verdict']} than the baseline on {metric}"
    if isnan(row["p_value"]):
        said = f"The model was not tested against the baseline on {metric}"
    elif row["verdict"] == "inconclusive":
        said = f"These rows cannot tell the model from the baseline on {metric}"
    said += f": {value_text(row['value'])} against {value_text(row['baseline'])}"
    if isnan(row["skill"]):
        return f"{said}."
    span = "" if isnan(row["low"]) else f" ({span_text(row['low'], row['high'])})"
    return f"{said}, a skill of {cell(row['skill'])}{span}."


def overall(result: Result) -> Iterator[Block]:
    """Show each metric's skill, and why some have none."""
    rows = rows_of(result.table("skill"))
    title = f"Skill against {baseline_name(result)} (0 is no better, 1 is perfect)"
    yield _grid(result, title, "metric", [row["metric"] for row in rows], rows)
    reasons: dict[str, list[str]] = {}
    for row in rows:
        if row["reason"] and (isnan(row["skill"]) or interval_title(result)):
            reasons.setdefault(row["reason"], []).append(row["metric"])
    if reasons:
        yield Paragraph(" ".join(f"{', '.join(names)}: {why}." for why, names in reasons.items()))


def in_parts(result: Result) -> Iterator[Block]:
    """Show the last periods, and the slices in which the skill is lowest."""
    for key, which in (("period", "last"), ("slice", "lowest")):
        if f"{key}_skill" in result.long_tables:
            yield Paragraph(f'The table "{key}_skill" has the skill in each {key}, on request.')
        if f"{key}_skill" not in result.tables:
            continue
        rows = rows_of(result.table(f"{key}_skill"))
        shown = rows[-MOST_ROWS:]
        if key == "slice":
            shown = sorted(rows, key=lambda x: (isnan(x["skill"]), x["skill"]))[:MOST_ROWS]
        title = f"Skill in {rows[0]['metric']} by {key}"
        title += f" (the {which} {len(shown)} of {len(rows):,})" * (len(shown) < len(rows))
        yield _grid(result, title, key, [period_text(row[key]) for row in shown], shown)


def _grid(result: Result, title: str, key: str, names: list[str], rows: list[Row]) -> Grid:
    columns = {key: names}
    for name in ("skill",) if key == "metric" else ("value", "baseline", "skill"):
        columns[name] = [cell(row[name]) for row in rows]
    for name in interval_title(result):
        columns[name] = [span_text(row["low"], row["high"]) for row in rows]
        if "verdict" in rows[0]:
            columns["verdict"] = ["-" if isnan(x["p_value"]) else x["verdict"] for x in rows]
    words = [at for at, name in enumerate(columns) if name in (key, "verdict")]
    return Grid(title, list(columns), list(zip(*columns.values(), strict=True)), words)
