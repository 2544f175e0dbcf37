"""Marks as Plotly's traces."""

from typing import Any

import numpy as np

from fourfold.render.figures import marks
from fourfold.render.figures.chart_axes import on_paper, placed
from fourfold.render.figures.chart_style import LONGEST_NAME, Spec, as_typed, in_tooltip
from fourfold.render.figures.marks import COLOURS, MUTED, PAPER, SHADES
from fourfold.render.labels import distinct

_DASHES = ("solid", "solid", "dash", "dashdot", "dot", "longdash", "longdashdot")
# Scales that Plotly lacks. Their points are moved onto a linear axis.
_MOVED = ("logit", "asinh")


def trace_of(mark: marks.Mark, panel: marks.Panel) -> Spec:
    trace = _cells(mark, panel) if isinstance(mark, marks.Cells) else _scatter(mark)
    trace["showlegend"] = mark.legend and not isinstance(mark, marks.Band | marks.Cells)
    if mark.hover:
        trace["hovertemplate" if "%{" in mark.hover else "hoverinfo"] = mark.hover
    if mark.notes is not None:
        trace["text"] = list(map(in_tooltip, mark.notes))
    if mark.counts is not None:
        trace["customdata"] = mark.counts
    if mark.live:
        trace["meta"] = dict(mark.live)
    if (panel.x.scale in _MOVED or panel.y.scale in _MOVED) and "x" in trace:
        trace |= _moved(trace, panel)
    if panel.x.ticks and "x" in trace:
        trace["x"] = on_paper(trace["x"], panel.x)
    if panel.x.scale == "log" and "x" in trace:
        # A page rounds arrays to a millionth of their range, which would lose the small values.
        trace["x"] = [float(f"{x:.12g}") for x in trace["x"]]
    if isinstance(mark, marks.Line | marks.Points) and (ends := mark.intervals):
        value, axis = trace[ends.along], getattr(panel, ends.along)
        with np.errstate(invalid="ignore"):
            above = np.subtract(placed(ends.high, axis), value)
            below = np.subtract(value, placed(ends.low, axis))
        colour = (trace.get("line") or trace["marker"])["color"]
        stroke = {"color": colour, "thickness": 1.5, "width": 0}
        trace[f"error_{ends.along}"] = {"array": above, "arrayminus": below, **stroke}
    return trace


def _moved(trace: Spec, panel: marks.Panel) -> Spec:
    """Move a trace's points, and have its tooltip still give their values."""
    moved = {"x": placed(trace["x"], panel.x), "y": placed(trace["y"], panel.y)}
    if trace["type"] == "heatmap" and "%{x" not in trace.get("hovertemplate", ""):
        return moved
    if trace["type"] == "heatmap" or not (hover := trace.get("hovertemplate")):
        return moved | {"hoverinfo": "skip", "hovertemplate": ""}
    keys = [key for key in ("customdata", "x", "y") if key in trace and "%{" + key in hover]
    if not (keys := [x for x in keys if x == "customdata" or moved[x] is not trace[x]]):
        return moved
    for at, key in enumerate(keys):
        hover = hover.replace("%{" + key, f"%{{customdata[{at}]")
    return moved | {"hovertemplate": hover, "customdata": np.array([trace[x] for x in keys]).T}


def _scatter(mark: marks.Mark) -> Spec:
    match mark:
        case marks.Line():
            trace = _line(mark.x, mark.y, mark.name, mark.place)
            if mark.dotted:
                trace["mode"] = "lines+markers"
                # Beside intervals, the points matter more than the line that joins them.
                trace["line"]["width"] = 1 if mark.intervals else 2
                trace |= {} if mark.intervals else {"marker": {"size": 4}}
            return trace
        case marks.Guide():
            thin = {"line": {"color": MUTED, "width": 1, "dash": mark.dash}, "hoverinfo": "skip"}
            return _line(mark.x, mark.y, mark.name, 0) | thin | {"legendgroup": mark.name}
        case marks.Band():
            x, y = (np.r_[a, b[::-1]] for a, b in zip(mark.upper, mark.lower, strict=True))
            fill = {"fill": "toself", "fillcolor": COLOURS[mark.place], "opacity": 0.16}
            quiet = {"line": {"width": 0}, "hoverinfo": "skip"}
            return _line(x, y, "Interval", mark.place) | fill | quiet
        case marks.Bars():
            red, green, blue = bytes.fromhex(COLOURS[mark.place][1:])
            fill = {"fill": "tozeroy", "fillcolor": f"rgba({red},{green},{blue},0.18)"}
            heights = np.r_[0, mark.heights.repeat(2), 0]
            return _line(mark.edges.repeat(2), heights, mark.name, mark.place) | fill
    assert isinstance(mark, marks.Points)
    colour = mark.colour if mark.place is None else COLOURS[mark.place]
    marker: Spec = {"size": 9, "symbol": mark.symbol, "line": {"color": PAPER, "width": 1.5}}
    if mark.symbol == "tick":
        marker = {"size": 16, "symbol": "line-ns", "line": {"color": colour, "width": 2}}
    trace = {"type": "scatter", "mode": "markers", "x": mark.x, "y": mark.y}
    trace |= {"name": as_typed(mark.name), "marker": marker | {"color": colour}}
    return trace | ({} if mark.place is None else {"legendgroup": str(mark.place)})


def _line(x: Any, y: Any, name: str, place: int) -> Spec:
    style = {"color": COLOURS[place], "width": 2, "dash": _DASHES[place], "simplify": False}
    trace = {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": style}
    return trace | {"name": as_typed(name), "legendgroup": str(place)}


def _cells(mark: marks.Cells, panel: marks.Panel) -> Spec:
    trace = {"type": "heatmap", "z": mark.values, "zmin": 0, "zmax": mark.most}
    trace |= {"colorscale": list(map(list, SHADES)), "hoverongaps": False, "showscale": mark.key}
    if mark.key:
        trace["colorbar"] = {"thickness": 8, "outlinewidth": 0, "tickformat": ".0%", "len": 0.6}
        trace["colorbar"] |= {"orientation": "h", "y": 1, "yanchor": "bottom", "nticks": 3}
    elif mark.edges is None:
        trace |= {"xgap": 2, "ygap": 2}
    if mark.edges is not None:
        trace["x"], trace["y"] = mark.edges
    for side, names in (("x", panel.x.names), ("y", panel.y.names)):
        if names:
            # They go by category, which the tooltip can show.
            whole = list(map(in_tooltip, distinct(names, LONGEST_NAME)))
            trace[side] = [x + " " * whole[:at].count(x) for at, x in enumerate(whole)]
    return trace
