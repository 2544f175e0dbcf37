"""Figures of a regression's residuals, which have the sign of `bias`."""

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.render.figures.marks import (
    LONGEST_IN_LEGEND,
    Axis,
    Bars,
    Cells,
    Guide,
    Line,
    Mark,
    Panel,
    Plot,
    Upright,
    label,
)
from fourfold.render.figures.scales import axis_over, scale_note
from fourfold.render.labels import distinct
from fourfold.render.phrases import of_all
from fourfold.result import Drawn, Result, Table

_RESIDUAL = "Prediction minus truth"
_THINNEST = 0.02


def residuals(result: Result, drawn: Drawn) -> Plot | None:
    """Rows counted by prediction and residual, in a panel for each model or output."""
    if not drawn.residuals:
        return None
    panels: list[Panel] = []
    for title, table in zip(_titles("Prediction", result, drawn), _grids(drawn), strict=True):
        edges, counts, first = table["prediction"], table["count"], not panels
        across = axis_over(title, edges, table["knees"][0])
        up = axis_over(_RESIDUAL, table["residual"], table["knees"][1])
        where = " near %{x}, off by about %{y}" * (not any(table["knees"]))
        cells = Cells(
            np.where(counts > 0, counts, np.nan),
            float(counts.max()),
            edges=(edges, table["residual"]),
            hover=f"%{{z:,.4~r}} rows{where}<extra></extra>",
        )
        zero = Guide(edges[[0, -1]], [0, 0], "No error", legend=first)
        x = edges[:-1] / 2 + edges[1:] / 2
        hover = "Mean residual %{y:,.4~r} near %{x:,.3~r}<extra></extra>"
        mean = Line(x, table["mean"], "Mean residual", 1, dotted=True, legend=first, hover=hover)
        panels.append(Panel([cells, zero, mean], across, up))
    caption = (
        "Above the line, the model predicted too much. Stronger cells hold more rows; the "
        "outermost also hold any beyond them. A bend in the mean shows a pattern that the model "
        "has missed."
    )
    return _plot("Residuals", caption + _of_all(result, drawn), panels)


def residual_histogram(result: Result, drawn: Drawn) -> Plot | None:
    """How residuals are distributed. Models share a panel; outputs, with their own units, don't."""
    if not drawn.residuals:
        return None
    tables, hover = _grids(drawn), "%{y:,.4~r} at %{x:,.3~r}"
    if len(tables) == 1 or len(result.plan.task.classes) > 1:
        panels = [
            Panel(
                [
                    Bars(edges, counts, "", legend=False, hover=f"{hover}<extra></extra>"),
                    Upright(0),
                ],
                axis_over(title, edges, table["knees"][1]),
                Axis("Rows", from_zero=True),
            )
            for title, table in zip(_titles(_RESIDUAL, result, drawn), tables, strict=True)
            for edges, counts in [(table["residual"], table["count"].sum(axis=1))]
        ]
    else:
        every = np.concatenate([table["residual"] for table in tables])
        across = axis_over(_RESIDUAL, every, _shared_knee(drawn))
        data: list[Mark] = [
            Bars(edges, _density(table["count"], edges, across), label(name), place, hover=hover)
            for place, (name, table) in enumerate(zip(drawn.residuals, tables, strict=True))
            for edges in [table["residual"]]
        ]
        panels = [Panel([*data, Upright(0)], across, Axis("Density", from_zero=True))]
    caption = "Right of the line, the model predicted too much; left of it, too little."
    return _plot("Distribution of residuals", caption + _of_all(result, drawn), panels)


def _grids(drawn: Drawn) -> list[Table]:
    """Give each grid. One that would be too thin to see on an axis from 0 becomes a single row."""
    grids = list(drawn.residuals.values())
    for at, table in enumerate(grids):
        low, high = table["residual"][[0, -1]] / 2
        if high - low < (half := abs(low + high) * _THINNEST / 2):
            edges = low + high + np.array([-half, half])
            grids[at] = table | {"residual": edges, "count": table["count"].sum(0, keepdims=True)}
    return grids


def _shared_knee(drawn: Drawn) -> float:
    """Give the least knee; or one for the narrowest range, if the widest would hide that."""
    tables = drawn.residuals.values()
    if knees := [table["knees"][1] for table in tables if table["knees"][1]]:
        return min(knees)
    reaches = [float(np.abs(table["residual"]).max()) for table in tables]
    return min(reaches) / 4 if max(reaches) > 10 * min(reaches) else 0.0


def _density(counts: Array, edges: Array, axis: Axis) -> Array:
    """Give shares for each unit of the axis's length, since each series has bins of its own."""
    places = np.arcsinh(edges / axis.knee) if axis.scale == "asinh" else edges
    return counts.sum(axis=1) / counts.sum() / np.diff(places)


def _titles(quantity: str, result: Result, drawn: Drawn) -> list[str]:
    names = distinct(list(map(label, drawn.residuals)), LONGEST_IN_LEGEND + 10 - len(quantity))
    if len(result.stores) == 1:
        names = [f"output {name}" if name.isdecimal() else name for name in names]
    return [f"{quantity}: {name}" if name else quantity for name in names]


def _of_all(result: Result, drawn: Drawn) -> str:
    size, shown = len(result.plan.task.classes) * len(result.stores), len(drawn.residuals)
    return of_all(shown, size)


def _plot(title: str, caption: str, panels: list[Panel]) -> Plot:
    height = 380 if len(panels) == 1 else 210 * len(panels)
    return Plot(title, caption + scale_note(panels), panels, height)
