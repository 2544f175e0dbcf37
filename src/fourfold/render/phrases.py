"""Names and numbers as the written report, the figures and the page all word them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from math import isnan
from typing import Any

from fourfold.catalog import Metric, parse
from fourfold.render.blocks import Grid, cell
from fourfold.render.labels import distinct
from fourfold.render.notation import in_one_notation
from fourfold.result import Result, Table

MOST_ROWS = 10
LONGEST_NAME = 60


def noun_of(name: str) -> str:
    """Give a metric's name for people, as it stands within a sentence."""
    return parse(name).title


def title_of(name: str) -> str:
    """Give a metric's name for people, as it starts a sentence."""
    noun = noun_of(name)
    return noun[0].upper() + noun[1:]


def meaning_of(entry: Metric) -> str:
    """Say what a metric means, and which values are good."""
    if entry.better is None:
        return entry.meaning
    verdict = "is better" if isinstance(entry.better, str) else "is ideal"
    return f"{entry.meaning} {str(entry.better).capitalize()} {verdict}."


def class_name(label: Any) -> str:
    """Show a class. None stands for every label but the positive one."""
    return "other" if label is None else str(label)


def binary_names(result: Result) -> list[str]:
    """Name the positive class and then the negative one."""
    if result.job == "counts":
        return ["positive", "negative"]
    return [class_name(label) for label in reversed(result.settings["labels"])]


def value_text(value: float) -> str:
    """Show a metric's value."""
    return "undefined" if isnan(value) else cell(value)


def count_text(count: float) -> str:
    """Show a count, which weights may have made a fraction."""
    return cell(int(count) if count % 1 == 0 else count)


def span_text(low: float, high: float, absent: str = "-") -> str:
    """Show an interval."""
    return absent if isnan(low) else " to ".join(in_one_notation([cell(low), cell(high)]))


def p_text(p_value: float) -> str:
    """Show a p-value."""
    return "<0.001" if p_value < 0.001 else cell(p_value)


def share_text(share: float) -> str:
    """Show a share as a percentage, with a decimal if it is small."""
    return f"{share:,.0%}" if abs(share) >= 0.1 else f"{share:.1%}"


def in_quotes(name: str, among: Iterable[str] | None = None) -> str:
    """Quote a name whole, or shortened so that it still differs from those that it is among."""
    short = name if among is None else distinct([name, *among], LONGEST_NAME)[0]
    return json.dumps(short, ensure_ascii=False)


def slice_title(result: Result) -> str:
    """Name the columns whose values name the slices."""
    names = (
        result.slices.names if result.slices else result.settings.get("columns", {}).get("by", ())
    )
    unnamed = all(re.fullmatch(r"by(_\d+)?", name) for name in names)
    return "slice" if unnamed else " / ".join(names)


def rule_text(row: Mapping[str, Any]) -> str:
    """Name a row of the table "checks": its rule, and the slice in which it was tested."""
    part = row.get("slice")
    return row["rule"] + ("" if part is None else f" in slice {in_quotes(part)}")


def of_the_reference(result: Result) -> str:
    """Give the end of a caption, where a figure shows only a comparison's first model."""
    if result.job != "compare":
        return ""
    which = "top-ranked" if result.settings["reference"] is None else "reference"
    return f" This is the {which} model."


def level_text(result: Result) -> str:
    """Give the level of the intervals and bounds."""
    level = result.settings.get("confidence") or result.plan.settings.confidence
    return f"{level * 100:g}%"


def of_all(shown: int, size: int, which: str = "first", what: str = "") -> str:
    """Give the end of a caption, where a figure has no room for everything."""
    return f" Shown: the {which} {shown} of {size:,}{what and ' '}{what}." * (shown < size)


def interval_title(result: Result) -> list[str]:
    """Give the header of the column of intervals, if there is one."""
    return [f"{level_text(result)} interval"] if "confidence" in result.settings else []


def first_rows(
    title: str,
    table: Table,
    columns: Sequence[str] | None = None,
    names: int = 1,
    order: Any = None,
) -> Grid:
    """Show the first rows of some columns, of which the first `names` hold labels."""
    columns = [name for name in columns or table if name in table]
    size = len(table[columns[0]])
    shown = (range(size) if order is None else order)[:MOST_ROWS]
    rows = [
        [(class_name if at < names else cell)(table[name][row]) for at, name in enumerate(columns)]
        for row in shown
    ]
    title += f" ({len(rows)} of {size:,})" if len(rows) < size else ""
    return Grid(title, [name.replace("_", " ") for name in columns], rows, range(names))


def biased_by_chance(name: str) -> bool:
    """Tell a metric, under any parameters, whose baseline is a calibrated model."""
    return name.partition("(")[0] in ("ece", "brier_miscalibration")
