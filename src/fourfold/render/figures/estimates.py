"""Figures with a row for each slice, class, segment or difference: a dot and its interval."""

from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.catalog import find, parse
from fourfold.errors import counted
from fourfold.render.comparison import is_unpaired
from fourfold.render.figures.marks import (
    MUTED,
    Axis,
    Panel,
    Plot,
    Points,
    Upright,
    label,
)
from fourfold.render.figures.rows import dots, in_rows, of_rows
from fourfold.render.phrases import of_all, of_the_reference, rule_text, slice_title, title_of
from fourfold.render.slices import most_biased, ranked_slices, worst_slice
from fourfold.result import Drawn, Result, Table, rows_of

_MOST_ROWS, _MOST_PANELS = 20, 8


def _with_ends(table: Table, name: str) -> list[Any]:
    absent = np.full(len(table[name]), np.nan)
    return [table[name], *(table.get(f"{name}_{end}", absent) for end in ("low", "high"))]


def slices(result: Result, drawn: Drawn) -> Plot | None:
    """The first metric in each slice."""
    if not result.slices:
        return None
    table, (lead, overall) = ranked_slices(result), next(iter(result.metrics.items()))
    names, flagged = table["slice"][:_MOST_ROWS], table["flagged"][:_MOST_ROWS]
    words = {True: "worse than the rest", False: "", None: "not tested"}
    kinds = [words[flag] for flag in flagged]
    line = [] if find(lead)[0].total else [Upright(overall.value, "All rows")]
    data = [*dots(names, _with_ends(table, lead), kinds), *line]
    caption = f"Worst first. {worst_slice(result)}"
    caption += " The line marks all rows together." * len(line)
    caption += of_all(_MOST_ROWS, len(table["slice"]), "worst")
    if "unranked" in result.tables:
        unranked = counted(len(result.table("unranked")["slice"]), "slice")
        caption += f" {unranked} could not be ranked, since the metric is undefined there."
    title = f"{title_of(lead)} by {slice_title(result)}"
    return of_rows(title, caption, in_rows(names, data, title_of(lead)))


def bias(result: Result, drawn: Drawn) -> Plot | None:
    """How much too high or too low a regression's predictions are in each slice."""
    if "bias" not in result.tables:
        return None
    whole = result.table("bias")
    table = {name: column[:_MOST_ROWS] for name, column in whole.items()}
    columns, title = np.array([table[key] for key in ("bias", "low", "high")]), "Bias"
    if not np.isnan(table["relative"]).all():
        columns, title = 100 * columns / table["mean_truth"], "Bias, % of the truth"
    sides = ["too high" if value > 0 else "too low" for value in table["bias"]]
    words = {False: "within chance", None: "not tested"}
    kinds = [words.get(sure, side) for sure, side in zip(table["biased"], sides, strict=True)]
    data = [*dots(table["slice"], list(columns), kinds), Upright(0)]
    caption = f"Right of the line, predictions are too high. {most_biased(result)}".strip()
    caption += of_all(_MOST_ROWS, len(whole["slice"]), "most biased")
    panel = in_rows(table["slice"], data, title, from_zero=True)
    if title != "Bias" and np.nanmax(np.abs(columns[0])) <= 100:
        # On a bent scale, a bias of 1% would look half as large as one of 35%.
        panel = panel._replace(x=Axis(title, from_zero=True))
    return of_rows(f"Bias by {slice_title(result)}", caption, panel)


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
    caption = "Worst first." + of_all(_MOST_ROWS, len(names), "worst") + of_the_reference(result)
    if name == "outputs" and metric != "r2":
        return _each_output(result, names, _with_ends(table, metric), title)
    notes = list(map(label, shown))
    for row, at in enumerate(order[:_MOST_ROWS] if "confused_with" in table else ()):
        if (other := table["confused_with"][at]) is not None:
            notes[row] += f"\nMost confused with {label(other)}"
    return of_rows(f"{title} by {noun}", caption, in_rows(shown, dots(notes, columns), title))


def _each_output(result: Result, names: list[Any], columns: list[Any], title: str) -> Plot:
    """Draw a metric that is in each output's own unit."""
    panels = [
        in_rows([name], dots([name], [x[at:] for x in columns]), "", from_zero=True)
        for at, name in enumerate(names[:_MOST_PANELS])
    ]
    caption = "Each output has its own scale." + of_the_reference(result)
    caption += of_all(len(panels), len(names))
    return of_rows(f"{title} by output", caption, *panels)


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
    if several:
        ranked = {name: at for at, name in enumerate(result.table("ranking")["model"])}
        rows.sort(key=lambda at: ranked[table["model"][at]])
    keys = ("model", "metric", "verdict", "difference", "low", "high")
    models, metrics, verdicts, *columns = ([table[key][at] for at in rows] for key in keys)
    names = models if several else list(map(title_of, metrics))
    title = f"Difference in {title_of(lead)}" if several else "Model minus reference"
    what = "Differences from the reference"
    if is_unpaired(result):
        title = what = "After minus before"
    data = [*dots(names[:_MOST_ROWS], columns, verdicts), Upright(0)]
    caption = f"{what}. The line marks no difference."
    caption += of_all(_MOST_ROWS, len(rows), "best" if several else "first")
    return of_rows("Differences", caption, in_rows(names[:_MOST_ROWS], data, title, True))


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
    # Shares can stand on one axis. Any other metric has a unit, and so a panel, of its own.
    by_unit: dict[str, list[dict[str, Any]]] = {}
    for row in rows[:_MOST_ROWS]:
        name = row["metric"]
        by_unit.setdefault("" if _is_bounded(result, name) else title_of(name), []).append(row)
    caption = "The dot is the estimate, and its line ends at the number that was tested."
    panels = (_rules(own, title) for title, own in by_unit.items())
    return of_rows("Rules", caption + of_all(_MOST_ROWS, len(rows), "first"), *panels)


def _rules(rows: list[dict[str, Any]], title: str) -> Panel:
    value, bound, limits = ([row[key] for row in rows] for key in ("estimate", "bound", "limit"))
    kinds = ["passed" if row["passed"] else "failed" for row in rows]
    columns = [value, np.fmin(value, bound), np.fmax(value, bound)]
    names = list(map(rule_text, rows))
    limit = Points(limits, list(range(len(limits))), "Limit", MUTED, "tick", hover="x")
    panel = in_rows(names, [*dots(names, columns, kinds), limit], title)
    # The rule takes a line, so a slice's name needs one more.
    return panel._replace(y=replace(panel.y, lines=panel.y.lines + ("slice" in rows[0])))


def segments(result: Result, drawn: Drawn) -> Plot | None:
    """The metric in each segment that does worse, beside its value elsewhere."""
    if "segments" not in result.tables or not (table := result.table("segments"))["segment"]:
        return None
    columns, size = [table[key] for key in ("loss", "low", "high")], len(table["segment"])
    data = dots(table["segment"], columns, ["in the segment"] * size)
    data.append(Points(table["elsewhere"], list(range(size)), "Elsewhere", MUTED, hover="x"))
    caption = "Found on half of the rows, and measured on the other half."
    panel = in_rows(table["segment"], data, title_of(table["metric"][0]), from_zero=True)
    # A segment's name is its definition, so little of it can be spared.
    panel = panel._replace(y=replace(panel.y, lines=4))
    return of_rows("Where the model does worse", caption, panel)


def metrics(result: Result, drawn: Drawn) -> Plot | None:
    """The metrics that share a scale with the first, beside the trivial model's."""
    if "metrics" not in result.tables:
        return None
    table = result.table("metrics")
    rows = [at for at, name in enumerate(table["metric"]) if _is_bounded(result, name)] or [0]
    keys = ("metric", "baseline", "value", "low", "high")
    names, trivial, *columns = ([table[key][at] for at in rows[:_MOST_ROWS]] for key in keys)
    titles = list(map(title_of, names))
    data = dots(titles, columns, ["model"] * len(names))
    caption = "Each estimate with its interval." + of_the_reference(result)
    if result.task == "values":
        return of_rows("Metrics", caption, in_rows(titles, data, ""))
    data.append(Points(trivial, list(range(len(names))), "Baseline", MUTED, "square", hover="x"))
    return of_rows("Metrics beside the baseline", caption, in_rows(titles, data, ""))
