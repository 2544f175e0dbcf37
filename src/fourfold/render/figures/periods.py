"""Figures in time order: the metrics of each period, and what the model said in it."""

from typing import Any

import numpy as np

from fourfold.render.figures.marks import COLOURS, Axis, Guide, Intervals, Line, Mark, Panel, Plot
from fourfold.render.periods import lasting_changes, overall_periods, period_text
from fourfold.render.phrases import title_of
from fourfold.result import Drawn, Result, Table

_MOST_PERIODS, _MOST_WITH_INTERVALS = 1000, 3
_HOVER = "%{text}: %{y:.4~g}<extra></extra>"


def _across(starts: list[Any]) -> Axis:
    return Axis(names=list(map(period_text, starts[-_MOST_PERIODS:])))


def _line(table: Table, column: str, name: str, place: int = 0, ends: bool = True) -> Line:
    last = slice(-_MOST_PERIODS, None)
    values, notes = table[column][last], list(map(period_text, table["period"][last]))
    both = [table[x][last] for x in (f"{column}_low", f"{column}_high") if ends and x in table]
    intervals = Intervals(*both) if both else None
    looks: dict[str, Any] = {"dotted": True, "legend": bool(name), "hover": _HOVER, "notes": notes}
    return Line(np.arange(len(values)), values, name, place, intervals=intervals, **looks)


def _each(table: Table, key: str, names: list[str]) -> dict[str, Table]:
    """Part a table into those of the models or slices that these names pick."""
    keys, columns = np.array(table[key], object), {k: np.asarray(x) for k, x in table.items()}
    return {x: {k: column[keys == x] for k, column in columns.items()} for x in names}


def _of_all(size: int) -> str:
    return f" Shown: the last {_MOST_PERIODS:,} of {size:,}." * (size > _MOST_PERIODS)


def periods(result: Result, drawn: Drawn) -> Plot | None:
    """The metric that changed most clearly, or else the first, in each period."""
    if "periods" not in result.tables:
        return None
    if not result.plan.measures:
        return traffic(result, drawn)
    table, change = overall_periods(result), next(iter(lasting_changes(result)), None)
    metric = change["metric"] if change else result.plan.measures[0].name
    parts = {"": table}
    if "model" in table:
        parts = _each(table, "model", list(result.stores)[: len(COLOURS)])
    ends, starts = len(parts) <= _MOST_WITH_INTERVALS, list(next(iter(parts.values()))["period"])
    marks: list[Mark] = [
        _line(own, metric, name, at, ends) for at, (name, own) in enumerate(parts.items())
    ]
    caption = "Each period's own rows give its value. A period without any is a gap."
    if change:
        shown = starts[-_MOST_PERIODS:]
        at = shown.index(change["since"]) - 0.5 if change["since"] in shown else 0
        levels = np.repeat([change["before"], change["after"]], 2)
        marks.append(Guide([0, at, at, len(shown) - 1], levels, "Before and after", "dash"))
    title = title_of(metric)
    panel = Panel(marks, _across(starts), Axis(title))
    return Plot(f"{title} over time", caption + _of_all(len(starts)), [panel])


def slice_periods(result: Result, drawn: Drawn) -> Plot | None:
    """The first metric in each period, for the slices that changed most clearly."""
    if "slice_changes" not in result.tables:
        return None
    changes, starts = result.table("slice_changes"), overall_periods(result)["period"]
    metric, names = changes["metric"][0], changes["slice"][: len(COLOURS)]
    parts = _each(result.table("periods"), "slice", names)
    ends = len(parts) <= _MOST_WITH_INTERVALS
    marks = [_line(own, metric, name, at, ends) for at, (name, own) in enumerate(parts.items())]
    caption = "A line for each slice."
    if (size := len(changes["slice"])) > len(names):
        caption = f"The {len(names)} of {size:,} slices that come nearest to a lasting change."
    panel = Panel(marks, _across(starts), Axis(title := title_of(metric)))
    return Plot(f"{title} over time, by slice", caption + _of_all(len(starts)), [panel])


def traffic(result: Result, drawn: Drawn) -> Plot | None:
    """What needs no truth, and how much of the truth is there."""
    if "periods" not in result.tables or "model" in (table := overall_periods(result)):
        return None
    axes = {
        "rows": Axis("Rows", from_zero=True),
        "labelled": Axis("Labelled", from_zero=True, percent=True),
        "selection_rate": Axis("Share flagged", from_zero=True),
        "psi": Axis("PSI", from_zero=True),
    }
    if not (result.data["unlabelled"] and result.metrics):
        del axes["labelled"]
    across = _across(table["period"])
    panels = [
        Panel([_line(table, name, "", ends=False)], across, up)
        for name, up in axes.items()
        if name in table and not np.isnan(table[name]).all()
    ]
    caption = (
        "From every row, with a truth or without. PSI, the population stability index, is how far "
        "the model's output has moved since the first period: 0.25 is far."
    )
    return Plot("Traffic", caption + _of_all(len(table["period"])), panels, 60 + 170 * len(panels))
