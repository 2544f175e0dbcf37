"""Figures with a row for each slice, class, segment or difference: a dot and its interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fourfold.catalog import find, parse
from fourfold.errors import counted
from fourfold.render.figures.marks import (
    BLUE,
    MUTED,
    ORANGE,
    Axis,
    Intervals,
    Mark,
    Panel,
    Plot,
    Points,
    Symbol,
    Upright,
    label,
)
from fourfold.render.findings import ranked_slices
from fourfold.render.phrases import of_the_reference, rule_text, title_of
from fourfold.result import Drawn, Result, Table, rows_of

_MOST_ROWS = 20
_LOOKS: dict[str, tuple[str, Symbol]] = {
    "better": (BLUE, "square"),
    "passed": (BLUE, "circle"),
    "worse": (ORANGE, "diamond"),
    "failed": (ORANGE, "diamond"),
    "in the segment": (ORANGE, "diamond"),
    "worse than the rest": (ORANGE, "diamond"),
    "inconclusive": (MUTED, "circle"),
    "not tested": (MUTED, "circle"),
}


def _dots(
    names: Sequence[Any], columns: Sequence[Any], kinds: Sequence[str] | None = None
) -> list[Mark]:
    """Draw the first rows of `columns`, which are the values and their intervals' two ends."""
    shown = [label(name) for name in names[:_MOST_ROWS]]
    value, low, high = (np.array(x[: len(shown)], np.float64) for x in columns)
    kind_of = np.array((kinds or [""] * len(shown))[: len(shown)])
    rows_by_kind = {x: np.flatnonzero(kind_of == x) for x in dict.fromkeys(kind_of.tolist())}
    return [
        Points(
            value[rows],
            rows,
            kind.capitalize(),
            *_LOOKS.get(kind, (BLUE, "circle")),
            intervals=Intervals(low[rows], high[rows], "x"),
            legend=bool(kind),
            hover="%{text}: %{x:.4~g}<extra></extra>",
            notes=[shown[row] for row in rows],
        )
        for kind, rows in rows_by_kind.items()
    ]


def _in_rows(
    title: str, caption: str, names: Sequence[Any], data: list[Mark], across: Axis
) -> Plot:
    shown = [label(name) for name in names[:_MOST_ROWS]]
    up = Axis(names=shown)
    height = max(110 + (up.label_size()[1] + 6) * len(shown), 200)
    return Plot(title, caption, [Panel(data, across, up)], height)


def _with_ends(table: Table, name: str) -> list[Any]:
    absent = np.full(len(table[name]), np.nan)
    return [table[name], *(table.get(f"{name}_{end}", absent) for end in ("low", "high"))]


def _of_all(size: int, which: str) -> str:
    return f" Shown: the {which} {_MOST_ROWS} of {size:,}." * (size > _MOST_ROWS)


def slices(result: Result, drawn: Drawn) -> Plot | None:
    """The first metric in each slice."""
    if not result.slices:
        return None
    table, (lead, overall) = ranked_slices(result), next(iter(result.metrics.items()))
    flagged = table["flagged"][:_MOST_ROWS]
    words = {True: "worse than the rest", False: "", None: "not tested"}
    kinds = [words[flag] for flag in flagged]
    line = [] if find(lead)[0].total else [Upright(overall.value, "All rows")]
    data = [*_dots(table["slice"], _with_ends(table, lead), kinds), *line]
    caption = "Worst first." + " The line marks all rows together." * len(line)
    caption += _of_all(len(table["slice"]), "worst")
    if "unranked" in result.tables:
        unranked = counted(len(result.table("unranked")["slice"]), "slice")
        caption += f" {unranked} could not be ranked, since the metric is undefined there."
    return _in_rows(
        f"{title_of(lead)} by slice", caption, table["slice"], data, Axis(title_of(lead))
    )


def classes(result: Result, drawn: Drawn) -> Plot | None:
    """One metric for each class, label or output."""
    name = "outputs" if result.task == "regression" else "classes"
    if name not in result.tables or result.task == "binary":
        return None
    table = result.table(name)
    noun = "label" if result.task == "multilabel" else next(iter(table))
    choices = ("f1", "r2", *(parse(metric).averaged(None) for metric in result.metrics))
    if (metric := next((x for x in choices if x in table), None)) is None:
        return None
    names, values = next(iter(table.values())), np.asarray(table[metric])
    order = np.argsort(-values if find(metric)[0].better == "lower" else values, kind="stable")
    columns = [np.asarray(column)[order] for column in _with_ends(table, metric)]
    shown, title = [names[at] for at in order[:_MOST_ROWS]], title_of(metric)
    caption = "Worst first." + _of_all(len(names), "worst") + of_the_reference(result)
    return _in_rows(f"{title} by {noun}", caption, shown, _dots(shown, columns), Axis(title))


def differences(result: Result, drawn: Drawn) -> Plot | None:
    """Each model minus the reference."""
    if "comparisons" not in result.tables:
        return None
    table, lead = result.table("comparisons"), next(iter(result.metrics))
    several = len(result.settings["models"]) > 2
    # Only like quantities share an axis: the shares, or else those in the first metric's unit.
    alike = [x for x in result.metrics if _is_bounded(result, x) and _is_bounded(result, lead)]
    alike = alike or [x for x in ("rmse", "mae", "bias") if lead == "rmse"] or [lead]
    rows = [at for at, x in enumerate(table["metric"]) if x in ([lead] if several else alike)]
    keys = ("model", "metric", "verdict", "difference", "low", "high")
    models, metrics, verdicts, *columns = ([table[key][at] for at in rows] for key in keys)
    names = models if several else list(map(title_of, metrics))
    title = f"Difference in {title_of(lead)}" if several else "Model minus reference"
    data = [*_dots(names, columns, verdicts), Upright(0)]
    caption = "Differences from the reference. The line marks no difference."
    caption += _of_all(len(rows), "first")
    return _in_rows("Differences", caption, names, data, Axis(title, from_zero=True))


def _is_bounded(result: Result, name: str) -> bool:
    low, high = result.plan.measure(name).bounds
    return bool(high - low <= 2)


def checks(result: Result, drawn: Drawn) -> Plot | None:
    """Each rule's estimate and tested bound, beside its limit."""
    if "checks" not in result.tables:
        return None
    # Slices come after all rows, and of those the ones that failed come first.
    rows = rows_of(result.table("checks"))
    rows.sort(key=lambda row: 0 if row.get("slice") is None else 1 + row["passed"])
    table = {key: [row[key] for row in rows] for key in rows[0]}
    value, bound = table["estimate"], table["bound"]
    kinds = ["passed" if passed else "failed" for passed in table["passed"]]
    columns = [value, np.fmin(value, bound), np.fmax(value, bound)]
    names, limits = list(map(rule_text, rows)), table["limit"][:_MOST_ROWS]
    limit = Points(limits, list(range(len(limits))), "Limit", MUTED, "tick", hover="x")
    data = [*_dots(names, columns, kinds), limit]
    caption = "The dot is the estimate, and its line ends at the number that was tested."
    return _in_rows("Rules", caption + _of_all(len(rows), "first"), names, data, Axis())


def segments(result: Result, drawn: Drawn) -> Plot | None:
    """The metric in each segment that does worse, beside its value elsewhere."""
    if "segments" not in result.tables or not (table := result.table("segments"))["segment"]:
        return None
    columns, size = [table[key] for key in ("loss", "low", "high")], len(table["segment"])
    across = Axis(title_of(table["metric"][0]), from_zero=True)
    data = _dots(table["segment"], columns, ["in the segment"] * size)
    data.append(Points(table["elsewhere"], list(range(size)), "Elsewhere", MUTED, hover="x"))
    caption = "Found on half of the rows, and measured on the other half."
    return _in_rows("Where the model does worse", caption, table["segment"], data, across)


def metrics(result: Result, drawn: Drawn) -> Plot | None:
    """The metrics that share a scale with the first, beside the trivial model's."""
    if "metrics" not in result.tables:
        return None
    table = result.table("metrics")
    rows = [at for at, name in enumerate(table["metric"]) if _is_bounded(result, name)] or [0]
    keys = ("metric", "baseline", "value", "low", "high")
    names, trivial, *columns = ([table[key][at] for at in rows[:_MOST_ROWS]] for key in keys)
    titles = list(map(title_of, names))
    data = _dots(titles, columns, ["model"] * len(names))
    caption = "Each estimate with its interval." + of_the_reference(result)
    if result.task == "values":
        return _in_rows("Metrics", caption, titles, data, Axis())
    data.append(Points(trivial, list(range(len(names))), "Baseline", MUTED, "square", hover="x"))
    return _in_rows("Metrics beside the baseline", caption, titles, data, Axis())
