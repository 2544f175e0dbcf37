"""What a report says of slices: the worst, the most biased, and the gaps between them."""

from collections.abc import Iterator
from dataclasses import replace
from math import isnan
from typing import Any

from fourfold.errors import counted
from fourfold.render.blocks import Block, Grid, Paragraph, cell, with_intervals
from fourfold.render.phrases import (
    MOST_ROWS,
    first_rows,
    in_quotes,
    interval_title,
    p_text,
    share_text,
    slice_title,
    span_text,
    value_text,
)
from fourfold.result import Result, Table, rows_of

_MOST_NAMED = 100
_WORSE = "worse than rest"
_VERDICTS = {True: "yes", False: "no", None: "not tested"}


def ranked_slices(result: Result) -> Table:
    """Give the table "slices" without its last rows, in which the first metric is undefined."""
    table = result.table("slices")
    unranked = len(result.table("unranked")["slice"]) if "unranked" in result.tables else 0
    return {name: column[: len(column) - unranked] for name, column in table.items()}


def checks_slices(result: Result) -> bool:
    """Tell whether a check's rules must hold in each slice too."""
    return "checks" in result.tables and "slice" in result.table("checks")


def slices(result: Result) -> Iterator[Block]:
    """Show the worst slices, those that could not be ranked, and how far slices differ."""
    table, (lead, *others) = ranked_slices(result), result.metrics
    tested = any(flag is not None for flag in table["flagged"])
    columns = ["slice", "rows", lead]
    for title in interval_title(result):
        ends = (table[f"{lead}_{end}"][:MOST_ROWS] for end in ("low", "high"))
        table[title] = list(map(span_text, *ends))
        columns.append(title)
    table[_WORSE] = [_VERDICTS[flag] for flag in table["flagged"][:MOST_ROWS]]
    if table["slice"]:
        brief = {}
        if "bias" in result.tables and lead != "bias":
            brief["bias"] = _biases(result.table("bias"), table["slice"][:MOST_ROWS])
        columns += list(brief) or (["bias"] if "bias" in others else others[:1])
        columns += [_WORSE] * tested
        grid = _of_slices(result, "Slices, worst first", table | brief, columns)
        yield replace(grid, unabridged=_with_every_metric(result, table, tested))
    if "unranked" in result.tables:
        unranked = result.table("unranked")
        counts = [name for name in unranked if name != "reason"]
        yield _of_slices(result, f"Slices that could not be ranked on {lead}", unranked, counts)
        reasons = "; or ".join(dict.fromkeys(unranked["reason"]))
        yield Paragraph(f"There, {lead} is undefined, since {reasons}.")
    yield Paragraph(" ".join([worst_slice(result), *_spread(result, lead)]))
    if biased := most_biased(result):
        yield Paragraph(biased)
    if "gaps" in result.tables:
        yield _gaps(result)


def _of_slices(result: Result, title: str, table: Table, columns: list[str]) -> Grid:
    grid = first_rows(title, table, columns)
    return replace(grid, header=[slice_title(result), *grid.header[1:]])


def _biases(table: Table, names: list[str]) -> list[str]:
    """Give some slices' biases, each with its share of the truth where there is one."""
    places = map(table["slice"].index, names)
    return [
        cell(bias) + ("" if isnan(share) else f" ({'+' * (share > 0)}{share_text(share)})")
        for bias, share in ((table["bias"][at], table["relative"][at]) for at in places)
    ]


def worst_slice(result: Result) -> str:
    """Say whether the worst slice is worse than the rest by more than chance."""
    table = ranked_slices(result)
    flags, names = table["flagged"], table["slice"]
    if all(flag is None for flag in flags):
        return "No slice was tested."
    worst = f"The worst slice, {in_quotes(names[0], names[:_MOST_NAMED])},"
    others = sum(map(bool, flags[1:]))
    more = f"{counted(others, 'other')} {'is' if others == 1 else 'are'}"
    if flags[0] is None:
        beyond = f"{more} worse than the rest" if others else "no other is worse than the rest"
        return f"{worst} could not be tested; {beyond} by more than chance."
    p_value = f"(adjusted p = {p_text(table['p_adjusted'][0])})".replace("= <", "< ")
    if flags[0]:
        too = f" {more} too." * bool(others)
        return f"{worst} is worse than the rest by more than chance {p_value}.{too}"
    but = f", but {more} worse than the rest by more than chance" * bool(others)
    return f"{worst} could be the worst by chance {p_value}{but}."


def most_biased(result: Result) -> str:
    """Say which slice of a regression is predicted too high or too low by more than chance."""
    table = result.table("bias") if "bias" in result.tables else {"biased": []}
    if not (size := sum(map(bool, table["biased"]))):
        return ""
    row = {name: column[0] for name, column in table.items()}
    amount = cell(abs(row["bias"])) if isnan(row["relative"]) else share_text(abs(row["relative"]))
    return (
        f"In {in_quotes(row['slice'], table['slice'][:_MOST_NAMED])}, predictions are {amount} too "
        f"{'high' if row['bias'] > 0 else 'low'} on average: bias is {cell(row['bias'])} "
        f"({span_text(row['low'], row['high'])})."
    ) + f" {size:,} slices are biased by more than chance." * (size > 1)


def _with_every_metric(result: Result, table: Table, tested: bool) -> Grid:
    names = [name + end for name in result.metrics for end in ("", "_low", "_high")]
    shown = with_intervals({name: table[name][:MOST_ROWS] for name in names if name in table})
    title = ", ".join(["Slices, worst first", *(f"with {x}s" for x in interval_title(result))])
    columns = ["slice", "rows", *result.metrics, *[_WORSE] * tested]
    return _of_slices(result, title, {**table, **shown}, columns)


def _spread(result: Result, lead: str) -> Iterator[str]:
    spread = rows_of(result.table("spread"))[0]
    if spread["slices"]:
        which = "ranked slices" if "unranked" in result.tables else "slices"
        deviation = f" and a standard deviation of {cell(spread['std'])}" * (spread["slices"] > 1)
        yield f"Over the {which}, {lead} has a mean of {cell(spread['mean'])}{deviation}."


def _gaps(result: Result) -> Grid:
    titles = interval_title(result)
    rows = [
        [row["metric"], value_text(row["gap"])] + (_judged(row) if titles else [])
        for row in rows_of(result.table("gaps"))
    ]
    header = ["metric", "gap", *titles, *["by chance", "p"] * len(titles)]
    return Grid("Largest gaps between slices", header, rows)


def _judged(gap: dict[str, Any]) -> list[str]:
    return [span_text(gap["low"], gap["high"]), cell(gap["chance"]), p_text(gap["p_value"])]
