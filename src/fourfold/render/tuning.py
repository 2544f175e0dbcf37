"""What a written report says of tuned thresholds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fourfold.errors import beside_limit, counted, option
from fourfold.render.blocks import Block, Grid, Paragraph, cell
from fourfold.render.heading import rounded
from fourfold.render.phrases import (
    MOST_ROWS,
    class_name,
    count_text,
    first_rows,
    level_text,
)
from fourfold.result import Result, rows_of

_HONESTY = (
    "The figures below are cross-fitted, so their intervals are approximate; the same-rows figures "
    "are optimistic."
)


class Cap(NamedTuple):
    """The limit of `max_flagged`, and how much of it the chosen threshold uses on all rows."""

    alerts: float
    """For several labels, those of the one that has the most."""
    allowed: float
    rows: float

    def __str__(self) -> str:
        alerts, allowed = map(count_text, self[:2])
        return f"{alerts} alert{'s' * (self.alerts != 1)} of the {allowed} allowed"


def cap_of(result: Result) -> Cap | None:
    """Give the cap on alerts in rows, or by weight, if there is one."""
    if (cap := result.settings.get("max_flagged")) is None or "rules" not in result.tables:
        return None
    counts, table = result.table("confusion")["count"][:4], result.table("rules")
    # The cap is the last of each label's rules.
    shares = [x["same_rows"] for x in rows_of(table) if x["rule"] == table["rule"][-1]]
    rows = float(np.sum(counts))
    # Products of shares lose the last digits of what are whole numbers.
    alerts, allowed = (float(f"{x:.13g}") for x in (max(shares) * rows, cap * rows))
    if cap >= 1:
        return Cap(alerts, cap, rows)
    return Cap(alerts, allowed // 1 if alerts % 1 == 0 < alerts else allowed, rows)


def choice(result: Result) -> Iterator[Block]:
    """Say which threshold was chosen, and how much it varies."""
    settings, cuts = result.settings, result.table("folds")["threshold"]
    most = "maximize" in settings
    aim = f"most {settings['maximize']}" if most else f"least {settings['minimize']}"
    aim += " under the rules" if "rules" in result.tables else ""
    folds = counted(settings["folds"], "fold")
    cap = cap_of(result)
    if result.task == "multilabel":
        used = f" The busiest raises {cap}." if cap else ""
        yield Paragraph(
            f"Each label has the threshold with the {aim}, over the same {folds}.{used} {_HONESTY}"
        )
        yield _labels(result)
        return
    # In full, since a rounded threshold can flag other rows.
    threshold = settings.get("logit_threshold", settings["threshold"])
    what = "logits" if "logit_threshold" in settings else "scores"
    action = "Flag nobody" if threshold == np.inf else f"Flag {what} at or above {threshold!r}"
    used = f": {cap}" if cap else ""
    yield Paragraph(
        f"{action} for the {aim}{used}. Over {folds} the threshold runs from "
        f"{rounded(min(cuts), 4)} to {rounded(max(cuts), 4)}. {_HONESTY}"
    )


def _labels(result: Result) -> Grid:
    rows = rows_of(result.table("tuning"))
    lines = [
        [
            class_name(row["label"]),
            repr(row["threshold"]),
            f"{rounded(row['fold_min'], 3)} to {rounded(row['fold_max'], 3)}",
            cell(row["cross_fitted"]),
            cell(row["same_rows"]),
        ]
        for row in rows[:MOST_ROWS]
    ]
    some = f" ({len(lines)} of {len(rows):,})" * (len(lines) < len(rows))
    header = ["label", "threshold", "over folds", rows[0]["metric"], "same rows"]
    return Grid(f"Thresholds{some}", header, lines, (0,))


def rules(result: Result) -> Iterator[Block]:
    """Show the rules, and what their margin costs."""
    several = result.task == "multilabel"
    if "rules" in result.tables:
        table = result.table("rules")
        limits = (float(rule.split()[-1]) for rule in table["rule"])
        table = table | {"bound": list(map(beside_limit, table["bound"], limits))}
        columns = [name for name in table if not (several and name == "same_rows")]
        grid = first_rows("Rules", table, columns, names=1 + several)
        # A label may be cut short to fit, but a rule may not.
        yield grid if several else replace(grid, spare=[columns.index("same_rows")])
    if "margin" in result.tables:
        yield _margin_of_labels(result) if several else _margin(result)


def _margin_of_labels(result: Result) -> Block:
    table = result.table("margin")
    kept, bare = np.reshape(table["same_rows"], (-1, 2)).mean(axis=0)
    return Paragraph(
        f"New rows keep {' and '.join(table['rules'][0].split(', '))} with "
        f"{level_text(result)} confidence for each tuned label, not for all "
        f"at once. Their mean {table['metric'][0]} on these rows is {cell(kept)}, against "
        f"{cell(bare)} with {option('on', 'estimate')}."
    )


def _margin(result: Result) -> Block:
    """Say what it costs that a tuned threshold keeps its rules on new rows."""
    kept, bare = rows_of(result.table("margin"))
    rules = " and ".join(kept["rules"].split(", "))
    start = f"New rows keep {rules} with {level_text(result)} confidence"
    start += " each" * (rules != kept["rules"])
    if kept["same_rows"] == bare["same_rows"]:
        return Paragraph(f"{start}. That costs nothing in {kept['metric']}.")
    return Paragraph(
        f"{start}. That margin costs {cell(abs(kept['same_rows'] - bare['same_rows']))} in "
        f"{kept['metric']}: {cell(kept['same_rows'])} on these rows, against "
        f"{cell(bare['same_rows'])} with {option('on', 'estimate')}."
    )
