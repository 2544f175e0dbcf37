"""Figures of counts in a grid: confusion matrices and residuals."""

from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.render.blocks import cell
from fourfold.render.figures.chart import (
    INK,
    MUTED,
    ORANGE,
    PAPER,
    SHADES,
    Chart,
    Spec,
    axis,
    guide,
    label,
    line,
    named_axis,
    outline,
    upright,
)
from fourfold.render.phrases import binary_names, of_the_reference
from fourfold.result import Drawn, Result, Table

_MOST_CLASSES, _MOST_NAMED, _MOST_NUMBERED = 100, 25, 12


def confusion(result: Result, drawn: Drawn) -> Chart | None:
    """The confusion matrix, shaded by each cell's share of its true class."""
    if "confusion" not in result.tables:
        return None
    table, labels = result.table("confusion"), result.settings["labels"]
    caption, titles = "Shading is the share of the true class.", ("Predicted", "True")
    if result.task == "multilabel":
        counts = np.reshape(table["count"], (-1, 4))[:, ::-1]
        worst = np.sort(np.argsort(-counts[:, 1:3].sum(axis=1), kind="stable")[:_MOST_NAMED])
        counts, titles = counts[worst], ("", "")
        totals = counts.reshape(-1, 2, 2).sum(axis=2).repeat(2, axis=1)
        across, down = ["TP", "FN", "FP", "TN"], [label(labels[at]) for at in worst]
    else:
        worst, counts, totals = _matrix(table, labels)
        across = down = [label(labels[at]) for at in worst]
    if result.task == "binary":
        counts, totals = counts[::-1, ::-1], totals[::-1]
        across = down = list(map(label, binary_names(result)))
    if len(down) < len(labels):
        caption += f" Shown: the {len(down)} of {len(labels):,} with the most mistakes."
    caption += of_the_reference(result)
    shares = counts / np.where(totals > 0, totals, 1)
    numbered = len(across) <= _MOST_NUMBERED
    trace = _heatmap(shares.round(3), xgap=2 * numbered, ygap=2 * numbered, zmin=0, zmax=1)
    trace |= {"customdata": _rounded(counts), "showscale": not numbered}
    trace["colorbar"] = {"thickness": 8, "outlinewidth": 0, "tickformat": ".0%", "len": 0.6}
    trace["hovertemplate"] = "%{customdata:,} rows, %{z:.1%} of the true class<extra></extra>"
    layout = {
        "xaxis": _classes_axis(across, titles[0]),
        "yaxis": _classes_axis(down, titles[1]) | {"autorange": "reversed"},
        "annotations": _numbers(counts, shares) if numbered else [],
        "height": int(np.clip(140 + 34 * len(down), 320, 560)),
    }
    if len(down) > _MOST_NAMED:
        # Names are too many to print, so they go by category, which the tooltip can show.
        trace["x"] = trace["y"] = _distinct(down)
        trace["hovertemplate"] = "True %{y}, predicted %{x}<br>" + trace["hovertemplate"]
    return Chart("Confusion matrix", caption, [trace], layout)


def _matrix(table: Table, labels: list[Any]) -> tuple[Array, Array, Array]:
    """Give the classes to show, their cells, and the whole weight of each one's row."""
    places, size = {name: at for at, name in enumerate(labels)}, len(labels)
    true, predicted = (np.array([places[x] for x in table[key]]) for key in ("true", "predicted"))
    count, shown = np.asarray(table["count"]), np.arange(size)
    if size > _MOST_CLASSES:
        wrong = count * (true != predicted)
        mistakes = np.bincount(true, wrong, size) + np.bincount(predicted, wrong, size)
        shown = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_NAMED])
    inside = np.isin(true, shown) & np.isin(predicted, shown)
    cells = np.zeros((shown.size, shown.size), count.dtype)
    cells[shown.searchsorted(true[inside]), shown.searchsorted(predicted[inside])] = count[inside]
    return shown, cells, np.bincount(true, count, size)[shown, None]


def _distinct(names: list[str]) -> list[str]:
    return [name + " " * names[:at].count(name) for at, name in enumerate(names)]


def _classes_axis(names: list[str], title: str) -> Spec:
    if len(names) <= _MOST_NAMED:
        return named_axis(names, **axis(title))
    return axis(title, type="category", nticks=12, showgrid=False, autotickangles=[0, -90])


def _rounded(counts: Array) -> Any:
    """Keep weighted counts to four digits, which is all that a tooltip needs."""
    if (counts % 1 == 0).all():
        return counts
    return [[float(f"{count:.4g}") for count in row] for row in counts.tolist()]


def _heatmap(z: Array, **more: Any) -> Spec:
    return {"type": "heatmap", "z": z, "colorscale": SHADES, "hoverongaps": False, **more}


def _numbers(counts: Array, shares: Array) -> list[Spec]:
    size = 13 if counts.shape[1] <= 6 else 10
    return [
        {
            "x": x,
            "y": y,
            "text": cell(counts[y, x]),
            "showarrow": False,
            "font": {"color": PAPER if share > 0.62 else INK if share else MUTED, "size": size},
        }
        for (y, x), share in np.ndenumerate(shares)
    ]


def residuals(result: Result, drawn: Drawn) -> Chart | None:
    """Rows counted by prediction and residual, in a panel for each model or output."""
    if not drawn.residuals:
        return None
    panels, data = len(drawn.residuals), []
    layout: Spec = {"height": 380 if panels == 1 else 240 * panels}
    layout["grid"] = {"rows": panels, "columns": 1, "pattern": "independent", "ygap": 0.32}
    for at, (name, table) in enumerate(drawn.residuals.items()):
        number = str(at + 1) if at else ""
        edges, counts = table["prediction"], table["count"]
        cells = _heatmap(np.where(counts > 0, counts, np.nan), x=edges, y=table["residual"])
        cells |= {"zmin": 0, "zmax": float(counts.max()), "showscale": False}
        cells["hovertemplate"] = "%{z:,.4~r} rows near %{x}, off by about %{y}<extra></extra>"
        mean = line(edges[:-1] / 2 + edges[1:] / 2, table["mean"], "Mean residual", 1)
        mean |= {"mode": "lines+markers", "marker": {"size": 4, "color": ORANGE}}
        mean["hovertemplate"] = "Mean residual %{y:.4~g}<extra></extra>"
        on_axes = {"xaxis": f"x{number}", "yaxis": f"y{number}"}
        lines = [guide(edges[[0, -1]], [0, 0], "No error"), mean]
        data += [cells | on_axes, *(one | on_axes | {"showlegend": not at} for one in lines)]
        layout[f"xaxis{number}"] = axis(f"Prediction: {label(name)}" if name else "Prediction")
        layout[f"yaxis{number}"] = axis("Truth minus prediction")
    caption = (
        "Stronger cells hold more rows; the outermost also hold any beyond them. A bend in the "
        "mean shows a pattern that the model has missed."
    )
    return Chart("Residuals", caption, data, layout)


def residual_histogram(result: Result, drawn: Drawn) -> Chart | None:
    """How residuals are distributed."""
    if not drawn.residuals:
        return None
    data, several = [], len(drawn.residuals) > 1
    for place, (name, table) in enumerate(drawn.residuals.items()):
        edges, counts = table["residual"], table["count"].sum(axis=1)
        # A density, since each series has bins of its own width.
        heights = counts / counts.sum() / np.diff(edges) if several else counts
        data.append(outline(edges, heights, label(name), place) | {"hoverinfo": "x+y"})
    layout = {
        "xaxis": axis("Truth minus prediction"),
        "yaxis": axis("Density" if several else "Rows", rangemode="tozero"),
        "shapes": [upright(0)],
        "showlegend": several,
    }
    caption = "Right of the line, the model predicted too little; left of it, too much."
    return Chart("Distribution of residuals", caption, data, layout)
