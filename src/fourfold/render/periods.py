"""What a report says of time: what has changed and since when, and the periods."""

from collections.abc import Callable, Iterator
from datetime import datetime
from math import isnan
from typing import Any

import numpy as np

from fourfold.errors import counted, listed
from fourfold.inputs.clock import Period
from fourfold.render.blocks import Block, Grid, Paragraph, cell
from fourfold.render.phrases import interval_title, span_text, value_text
from fourfold.result import Result, Table, rows_of

_MOST_PERIODS, _MOST_SAID = 31, 3
_SHIFTED = 0.25
"""The customary population stability index of a large shift."""
_MOVED_BY_PREVALENCE = ("precision", "f1", "accuracy")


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


def lasting_changes(result: Result) -> list[dict[str, Any]]:
    """Give the metrics that got worse, and then those that got better."""
    rows = rows_of(result.table("changes")) if "changes" in result.tables else []
    return [row for verdict in ("worse", "better") for row in rows if row["verdict"] == verdict]


def change_sentence(row: dict[str, Any], name: Callable[[str], str] = str) -> str:
    """Say of one metric since when it is worse or better, and from what to what."""
    return (
        f"{name(row['metric'])} is {row['verdict']} since {period_text(row['since'])}, from "
        f"{value_text(row['before'])} to {value_text(row['after'])}."
    )


def findings(result: Result) -> Iterator[Block]:
    """Open a report with what has changed, or say that nothing was found to."""
    if changed := lasting_changes(result):
        first, *others = changed
        said = [change_sentence(first)]
        for verdict in ("worse", "better"):
            if names := [row["metric"] for row in others if row["verdict"] == verdict]:
                also = "Also" if verdict == first["verdict"] else "But"
                said.append(f"{also} {verdict}: {', '.join(names)}.")
        yield Paragraph(" ".join(said), "Change")
        yield from _prevalence(result, changed)
    elif "changes" in result.tables:
        yield Paragraph(_no_change(result), "Change")
    yield from _in_slices(result)
    yield from _shifted(result)


def _no_change(result: Result) -> str:
    rows, periods = rows_of(result.table("changes")), periods_text(result)
    if all(isnan(row["p_value"]) for row in rows):
        return f"not tested over these {periods}, since {rows[0]['reason'].split(': ')[-1]}."
    other = next((x for x in rows if x["reason"] and not isnan(x["p_value"])), None)
    aside = (
        f" On {period_text(other['since'])}, {other['metric']} {other['reason']}." if other else ""
    )
    return f"none that lasts was found, beyond how these {periods} vary anyway.{aside}"


def _prevalence(result: Result, changed: list[dict[str, Any]]) -> Iterator[Block]:
    moved = [row for row in changed if not isnan(row["from_prevalence"])]
    usual = [row for row in moved if row["metric"].split("_")[0] in _MOVED_BY_PREVALENCE]
    rows = usual or [row for row in moved if row["from_prevalence"]]
    if not (rows := rows[:_MOST_SAID]):
        return
    first, cause = rows[0], "The change in the classes' shares"
    if not isnan(first["prevalence_before"]):
        before, after = (cell(first[f"prevalence_{side}"]) for side in ("before", "after"))
        cause = f"The share of positives went from {before} to {after}. That"
    parts = []
    for row in rows:
        share = row["from_prevalence"] / (row["after"] - row["before"])
        amount = "all" if share >= 0.995 else "none" if share < 0.005 else f"{share:.0%}"
        span = f"{value_text(row['before'])} to {value_text(row['after'])}"
        parts.append(f"{amount} of the change in {row['metric']} ({span})")
    yield Paragraph(f"{cause} alone explains {'; '.join(parts)}.", "Prevalence")


def _in_slices(result: Result) -> Iterator[Block]:
    rows = rows_of(result.table("slice_changes")) if "slice_changes" in result.tables else []
    changed = [row for row in rows if row["verdict"] != "inconclusive"]
    said = [f"In {listed([row['slice']])}, {change_sentence(row)}" for row in changed[:_MOST_SAID]]
    if (more := len(changed) - _MOST_SAID) > 0:
        said.append(f'The table "slice_changes" has {more:,} more.')
    if said:
        yield Paragraph(" ".join(said), "Slices")


def _shifted(result: Result) -> Iterator[Block]:
    table = overall_periods(result)
    if "psi" not in table or not (filled := np.flatnonzero(~np.isnan(table["psi"]))).size:
        return
    psi, by_chance = (table[name][filled] for name in ("psi", "psi_by_chance"))
    # A small period may neither show a shift nor end one.
    shifted, steady = psi > _SHIFTED + 3 * by_chance, psi < _SHIFTED
    start = np.flatnonzero(steady)[-1] + 1
    if shifted[start:].any():
        since = table["period"][filled[start + shifted[start:].argmax()]]
        first = table["period"][filled[by_chance.argmin()]]
        yield Paragraph(
            f"since {period_text(since)}, what the model says has moved far from what it said in "
            f"the period of {period_text(first)} (population stability index "
            f"{cell(float(np.median(psi[start:])))}).",
            "Shift",
        )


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
    title = f"Periods: {periods_text(result)}" + (f", time zone {zone}" if zone else "")
    title += f" (the last {len(rows) // step})" * (len(rows) < len(table["period"]))
    lines = [[show(row) for show in columns.values()] for row in rows]
    spare = [at for at, name in enumerate(columns) if name in ("share flagged", "PSI")]
    yield Grid(title, list(columns), lines, range(1 + ("model" in table)), spare=spare or None)
