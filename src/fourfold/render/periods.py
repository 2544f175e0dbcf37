"""What a report says of time: what has changed and since when, and the periods."""

from collections.abc import Callable, Iterator
from datetime import datetime
from math import isnan
from typing import Any

import numpy as np

from fourfold.errors import counted
from fourfold.inputs.clock import Period
from fourfold.render.blocks import Block, Grid, Paragraph, cell, printable
from fourfold.render.labels import distinct
from fourfold.render.phrases import interval_title, span_text, value_text
from fourfold.result import Result, Table, rows_of

_MOST_PERIODS, _MOST_SAID, _LONGEST_NAME = 31, 3, 60
_SHIFTED = 0.25
"""The customary population stability index of a large shift."""
_MOVED_BY_PREVALENCE = ("precision", "f1", "accuracy")

Row = dict[str, Any]
Namer = Callable[[str], str]
"""Gives the name by which a sentence calls a metric."""


def period_text(start: Any) -> str:
    """Spell when a period starts, as briefly as is exact."""
    if not isinstance(start, datetime):
        return str(start)
    detail = "milliseconds" if start.microsecond else "seconds" if start.second else "minutes"
    return start.isoformat(" ", detail)


def overall_periods(result: Result) -> Table:
    """Give the periods of all slices together."""
    return result.table("overall_periods" if "overall_periods" in result.tables else "periods")


def periods_text(result: Result) -> str:
    """Say how many periods there are, such as "30 days" or "48 periods of 15 minutes"."""
    (length, unit), count = Period.called(result.settings["every"]).in_words, result.data["periods"]
    return (
        counted(count, unit) if length == 1 else f"{counted(count, 'period')} of {length} {unit}s"
    )


def these_periods(result: Result) -> str:
    """Refer to the periods, as in "these 30 days"."""
    return f"{'these' if result.data['periods'] > 1 else 'this'} {periods_text(result)}"


def span_sentence(result: Result) -> str:
    """Say which time a report covers, and in which periods."""
    first, last = (period_text(result.data[f"{end}_period"]) for end in ("first", "last"))
    span = f"starting {first}"
    if result.settings["every"] in ("1d", "1"):
        span = first + f" to {last}" * (first != last)
    elif first != last:
        span = f"the first from {first} and the last from {last}"
    return f"Covers {periods_text(result)}, {span}."


def lasting_changes(result: Result, table: str = "changes") -> list[Row]:
    """Give the metrics that got worse, and then those that got better."""
    rows = rows_of(result.table(table)) if table in result.tables else []
    return [row for verdict in ("worse", "better") for row in rows if row["verdict"] == verdict]


def change_sentence(row: Row, name: Namer = str) -> str:
    """Say of one metric since when it is worse or better, and from what to what."""
    return (
        f"{name(row['metric'])} is {row['verdict']} since {period_text(row['since'])}, from "
        f"{value_text(row['before'])} to {value_text(row['after'])}."
    )


def findings(result: Result) -> Iterator[Paragraph]:
    """Open a report with what has changed, or say that nothing was found to."""
    if changed := lasting_changes(result):
        yield Paragraph(" ".join([change_sentence(changed[0]), *other_changes(changed)]), "Change")
    elif "changes" in result.tables:
        yield Paragraph(_no_change(result), "Change")
    further = {
        "Prevalence": prevalence(changed),
        "Slices": " ".join(in_slices(result)),
        "Shift": shift(result),
    }
    yield from (Paragraph(text, lead) for lead, text in further.items() if text)


def other_changes(changed: list[Row], name: Namer = str) -> Iterator[str]:
    """Name the metrics that changed besides the first."""
    first, *others = changed
    for verdict in ("worse", "better"):
        if names := [name(row["metric"]) for row in others if row["verdict"] == verdict]:
            also = "Also" if verdict == first["verdict"] else "But"
            yield f"{also} {verdict}: {', '.join(names)}."


def why_untested(result: Result) -> str:
    """Give the reason, if no metric was tested for a change."""
    table = result.table("changes")
    return table["reason"][0].split(": ")[-1] if all(map(isnan, table["p_value"])) else ""


def passing_change(result: Result, name: Namer = str) -> str:
    """Tell of a clear step that has no verdict, if there is one."""
    for row in rows_of(result.table("changes")):
        if row["reason"] and not isnan(row["p_value"]):
            return f"On {period_text(row['since'])}, {name(row['metric'])} {row['reason']}."
    return ""


def _no_change(result: Result) -> str:
    these = these_periods(result)
    if why := why_untested(result):
        return f"not tested over {these}, since {why}."
    said = f"none that lasts was found, beyond how {these} vary anyway. {passing_change(result)}"
    return said.rstrip()


def explained_share(row: Row) -> str:
    """Say how much of a change is due to prevalence."""
    share = row["from_prevalence"] / (row["after"] - row["before"])
    return "all" if share >= 0.995 else "none" if share < 0.005 else f"{share:.0%}"


def prevalence(changed: list[Row], name: Namer = str) -> str:
    """Say how much of the changes the classes' shares explain, if they bear on any."""
    moved = [row for row in changed if not isnan(row["from_prevalence"])]
    usual = [row for row in moved if row["metric"].split("_")[0] in _MOVED_BY_PREVALENCE]
    rows = usual or [row for row in moved if row["from_prevalence"]]
    if not (rows := rows[:_MOST_SAID]):
        return ""
    first, cause = rows[0], "The change in the classes' shares"
    if not isnan(first["prevalence_before"]):
        before, after = (cell(first[f"prevalence_{side}"]) for side in ("before", "after"))
        cause = f"The share of positives went from {before} to {after}. That"
    if {explained_share(row) for row in rows} == {"none"}:
        names = ", ".join(name(row["metric"]) for row in rows)
        return f"{cause} alone explains none of the change in {names}."
    parts = []
    for row in rows:
        span = f"{value_text(row['before'])} to {value_text(row['after'])}"
        parts.append(f"{explained_share(row)} of the change in {name(row['metric'])} ({span})")
    return f"{cause} alone explains {'; '.join(parts)}."


def in_slices(result: Result, name: Namer = str) -> list[str]:
    """Say which slices have changed."""
    changed = lasting_changes(result, "slice_changes")
    shown = changed[:_MOST_SAID]
    names = distinct([printable(row["slice"]) for row in shown], _LONGEST_NAME)
    said = [f'In "{x}", {change_sentence(row, name)}' for x, row in zip(names, shown, strict=True)]
    if (more := len(changed) - _MOST_SAID) > 0:
        said.append(f'The table "slice_changes" has {more:,} more.')
    return said


def shift(result: Result) -> str:
    """Say since when the model's outputs have moved far, if they have."""
    table = overall_periods(result)
    if "psi" not in table or not (filled := np.flatnonzero(~np.isnan(table["psi"]))).size:
        return ""
    psi, by_chance = (table[name][filled] for name in ("psi", "psi_by_chance"))
    # A small period may neither show a shift nor end one.
    shifted, steady = psi > _SHIFTED + 3 * by_chance, np.maximum(psi, by_chance) < _SHIFTED
    start = np.flatnonzero(steady)[-1] + 1
    if shifted[start:].any():
        since = table["period"][filled[start + shifted[start:].argmax()]]
        first = table["period"][filled[by_chance.argmin()]]
        return (
            f"since {period_text(since)}, what the model says has moved far from what it said in "
            f"the period of {period_text(first)} (population stability index "
            f"{cell(float(np.median(psi[start:])))})."
        )
    return ""


def _rounded(column: str, value: float) -> str:
    """Only a large index matters, so a small one needs no digits of its own."""
    return f"{value:.3f}" if column == "psi" and not isnan(value) else cell(value)


def periods(result: Result) -> Iterator[Block]:
    """Show the last periods in time order, on the first metric."""
    table, lead = overall_periods(result), next(iter(result.plan.measures), None)
    step = len(result.settings.get("models", [None]))
    shown = slice(-max(_MOST_PERIODS // step, 1) * step, None)
    rows = rows_of({name: column[shown] for name, column in table.items()})
    columns: dict[str, Callable[[dict[str, Any]], str]] = {
        "period": lambda row: period_text(row["period"])
    }
    columns |= {"model": lambda row: row["model"]} if "model" in table else {}
    columns["rows"] = lambda row: cell(row["rows"])
    if result.data["unlabelled"] and lead:
        columns["labelled"] = lambda row: cell(row["labelled"])
    if lead:
        name = lead.name
        columns[name] = lambda row: value_text(row[name]) if row["labelled"] > 0 else "-"
        for title in interval_title(result):
            columns[title] = lambda row: span_text(row[f"{name}_low"], row[f"{name}_high"])
    for key, title in (("selection_rate", "share flagged"), ("psi", "PSI")):
        if key in table and key not in columns and not np.isnan(table[key]).all():
            columns[title] = lambda row, key=key: _rounded(key, row[key])  # type: ignore[misc]
    zone = result.settings.get("time_zone")
    title = "Periods" + f": {periods_text(result)}" * result.settings["every"][-1].isalpha()
    title += f", time zone {zone}" if zone else ""
    title += f" (the last {len(rows) // step})" * (len(rows) < len(table["period"]))
    lines = [[show(row) for show in columns.values()] for row in rows]
    spare = [at for at, name in enumerate(columns) if name in ("share flagged", "PSI")]
    yield Grid(title, list(columns), lines, range(1 + ("model" in table)), spare=spare or None)
