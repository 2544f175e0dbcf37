"""The thresholds that metrics were read at, and the names that clinicians give the metrics."""

from collections.abc import Iterator
from math import inf, isnan

from fourfold.catalog import parse
from fourfold.render.blocks import Block, Grid, cell
from fourfold.render.phrases import class_name, title_of
from fourfold.result import Table, rows_of

_MOST_LINES = 20
_CLINICAL = {"recall": "sensitivity", "precision": "PPV"}


def clinical_title(name: str) -> str:
    """Give a binary metric's title, with the name that clinicians know it by."""
    parsed, title = parse(name), title_of(name)
    first = parsed.metric.sides[0] if parsed.metric.sides else parsed
    if parsed.average or (other := _CLINICAL.get(str(first))) is None:
        return title
    return f"{title_of(str(first))} ({other}){title[len(first.title) :]}"


def operating_points(table: Table) -> Iterator[Block]:
    """Give the thresholds that were found, in full: a rounded one can flag other rows."""
    rows = [row for row in rows_of(table) if not isnan(row["threshold"])]
    names = [name for name in ("model", "metric", "class") if name in table]
    cut, counts = "logit" if "logit" in table else "threshold", ["tp", "fp", "fn", "tn"]
    whole = all(row[name] % 1 == 0 for row in rows for name in counts)
    lines = [
        [
            *("" if row[name] is None else class_name(row[name]) for name in names),
            "flag nobody" if row[cut] == inf else repr(float(row[cut])),
            *(cell(int(row[name]) if whole else row[name]) for name in counts),
        ]
        for row in rows[:_MOST_LINES]
    ]
    if lines:
        more = f"; the first {len(lines)} of {len(rows):,}" * (len(rows) > len(lines))
        title = f"Operating points (flagged at or above the {cut}{more})"
        header = [*names, cut, *map(str.upper, counts)]
        yield Grid(title, header, lines, tuple(range(len(names))), table="operating_points")
