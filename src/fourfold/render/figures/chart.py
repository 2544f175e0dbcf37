"""The back end for Plotly. A chart is plain data, so a page need not import Plotly."""

from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fourfold.render.blocks import printable
from fourfold.render.figures import marks
from fourfold.render.figures.marks import (
    BLUE,
    COLOURS,
    DEEP,
    FAINT,
    GREEN,
    INK,
    MIDDLE,
    MOST_NAMED,
    MUTED,
    ORANGE,
    PAPER,
    RULE,
    SHADES,
    SKY,
)
from fourfold.render.figures.scales import asinh_ticks, logit_ticks
from fourfold.render.labels import distinct, in_lines
from fourfold.render.labels import shortened as shortened

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Spec = dict[str, Any]

IN_THE_DARK = {
    INK: "#e7ebf0",
    MUTED: "#9ca8b7",
    RULE: "#2b333e",
    PAPER: "#191e26",
    BLUE: "#5cb1ec",
    ORANGE: "#f08d4f",
    GREEN: "#35c39b",
    SKY: "#c2e3f7",
    FAINT: "#1e2935",
    MIDDLE: "#2b5f88",
    DEEP: "#8ccbf7",
}
_DASHES = ("solid", "solid", "dash", "dashdot", "dot", "longdash", "longdashdot")
# Scales that Plotly lacks. Their points are moved onto a linear axis.
_MOVED = ("logit", "asinh")
_LONGEST_NAME, _TOOLTIP_WIDTH = 200, 40
_BETWEEN_PANELS = 64
_AXIS = {
    "automargin": True,
    "gridcolor": RULE,
    "zeroline": False,
    "ticks": "",
    "ticklabelstandoff": 5,
    "exponentformat": "e",
    "minexponent": 7,
    "separatethousands": True,
    "title": {"standoff": 10, "font": {"size": 12}},
}
THEME: Spec = {
    "colorway": COLOURS,
    "font": {
        "family": 'Inter, system-ui, "Segoe UI", Helvetica, Arial, sans-serif',
        "size": 12,
        "color": MUTED,
    },
    "paper_bgcolor": PAPER,
    "plot_bgcolor": PAPER,
    "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
    "hoverlabel": {"bgcolor": PAPER, "bordercolor": MUTED, "font": {"color": INK}},
    "hovermode": "closest",
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


class Chart(NamedTuple):
    """Plotly's traces and layout, with the words that go around them."""

    title: str
    caption: str
    data: list[Spec]
    layout: Spec
    width: int = 0
    """The fewest pixels in which it can be read."""

    def figure(self) -> "Figure":
        """Give the chart as a figure that stands alone."""
        from plotly.graph_objects import Figure

        height = self.layout.get("height", 400) + 50
        title = {"text": as_typed(self.title), "x": 0.01, "y": 1 - 14 / height, "yanchor": "top"}
        alone = {
            "template": {"layout": THEME},
            "title": title | {"font": {"color": INK}},
            "margin": {"t": 50},
            "legend": {"orientation": "v", "x": 1.02, "y": 1, "yanchor": "top"},
            "height": height,
        }
        return Figure({"data": self.data, "layout": self.layout | alone})


def as_typed(text: str) -> str:
    """Keep Plotly from reading text as markup, a template or mathematics."""
    return escape(printable(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def as_chart(plot: marks.Plot) -> Chart:
    """Translate a figure's description."""
    data: list[Spec] = []
    layout: Spec = {"height": plot.height} if plot.height else {}
    if plot.one_tooltip:
        layout["hovermode"] = "x unified"
    short = plot.legend_names()
    for at, (panel, domain) in enumerate(zip(plot.panels, _domains(plot), strict=True)):
        x, y = (f"{side}{at + 1}" if at else side for side in "xy")
        across, up = _axes(panel)
        layout[f"xaxis{x[1:]}"] = across | {"anchor": y}
        layout[f"yaxis{y[1:]}"] = up | {"anchor": x, "domain": domain}
        for mark in panel.marks:
            if isinstance(mark, marks.Upright):
                shape = _upright(mark, panel.x) | {"xref": x, "yref": f"{y} domain"}
                layout.setdefault("shapes", []).append(shape)
            elif isinstance(mark, marks.Shade):
                shape = _shade(mark, panel.x) | {"xref": x, "yref": f"{y} domain"}
                layout.setdefault("shapes", []).append(shape)
            elif isinstance(mark, marks.Text):
                texts = [one | {"xref": x, "yref": y} for one in _texts(mark, panel)]
                layout.setdefault("annotations", []).extend(texts)
            else:
                trace = _named(_trace(mark, panel), printable(getattr(mark, "name", "")), short)
                data.append(trace | ({"xaxis": x, "yaxis": y} if at else {}))
    if whole := _whole_names(plot, short):
        layout["meta"] = {"whole": whole}
    return Chart(plot.title, plot.caption, data, layout, plot.width)


def _domains(plot: marks.Plot) -> list[list[float]]:
    """Divide the height among the panels, with room beneath each for its axis."""
    gap = min(_BETWEEN_PANELS / ((plot.height or 340) - 70), 0.9 / len(plot.panels))
    return np.cumsum(plot.spans(gap), axis=1).clip(0, 1).round(4).tolist()


def _whole_names(plot: marks.Plot, short: dict[str, str]) -> list[tuple[str, str]]:
    """Pair each shortened name with the whole, which the page shows under the pointer."""
    pairs = {text: name for name, text in short.items()}
    for axis in (axis for panel in plot.panels for axis in (panel.x, panel.y) if axis.names):
        each = list(zip(map("".join, axis.labels()), axis.names or (), strict=True))
        pairs |= each[:: _every(axis)]
    cut = {text: name for text, name in pairs.items() if text != name}
    return list(zip(cut, distinct(list(cut.values()), _LONGEST_NAME), strict=True))


def _named(trace: Spec, name: str, short: dict[str, str]) -> Spec:
    """Shorten a trace's name for the legend, and keep it whole in the tooltip."""
    if short[name] == name:
        return trace
    if (hover := trace.get("hovertemplate")) and "<extra>" not in hover:
        trace["hovertemplate"] = f"{hover}<extra>{_in_tooltip(name)}</extra>"
    return trace | {"name": as_typed(short[name])}


def _in_tooltip(text: str) -> str:
    # Curves have a thousand short notes, which need no measuring.
    if text.isascii() and len(text) <= _TOOLTIP_WIDTH:
        return "<br>".join(map(as_typed, text.split("\n")))
    lines = (in_lines(shortened(x, _LONGEST_NAME), _TOOLTIP_WIDTH) for x in text.split("\n"))
    return "<br>".join(as_typed(line) for part in lines for line in part)


def _axes(panel: marks.Panel) -> tuple[Spec, Spec]:
    grid = any(isinstance(mark, marks.Cells) for mark in panel.marks)
    across, up = _axis(panel.x, grid), _axis(panel.y, grid)
    if (names := panel.x.names) is not None:
        # Slanted names would run into each other, and off the edge.
        across |= {"range": [-0.5, len(names) - 0.5], "autotickangles": [0, -90]}
    if (names := panel.y.names) is not None:
        margin = 0 if grid else 0.1
        up["range"] = [len(names) - 0.5 + margin, -0.5 - margin]
    return across, up


def _every(axis: marks.Axis) -> int:
    """Give the step between the names that an axis prints."""
    size = len(axis.names or ())
    return 1 if size <= MOST_NAMED else -(-size // 12)


def _axis(axis: marks.Axis, grid: bool) -> Spec:
    spec: Spec = {"title": {"text": as_typed(axis.title)}}
    if axis.names is not None:
        # At 0, 1, 2..., so that Plotly never takes names for numbers or dates. In a grid they
        # stand a little aside, or a cell's tooltip would give them in place of the whole names.
        places = np.arange(0, len(axis.names), _every(axis)) + grid * len(axis.names) / 5000
        texts = ["<br>".join(map(as_typed, lines)) for lines in axis.labels()[:: _every(axis)]]
        spec |= {"tickvals": places.tolist(), "ticktext": texts, "showgrid": not grid}
        # Plotly would hide a turned last name before it made room for it.
        spec |= {"ticklabeloverflow": "allow"} | ({"type": "category"} if grid else {})
    if axis.scale == "asinh":
        values, labels = asinh_ticks(axis)
        spec |= {"tickvals": _placed(values, axis), "ticktext": labels}
    if axis.scale == "log":
        spec |= {"type": "log", "tickformat": "~g"}
        # Plotly's own ticks at 2 and 5 run into each other in a narrow chart.
        if axis.limits and (decades := np.ptp(np.log10(axis.limits))) >= 1.5:
            spec["dtick"] = int(np.ceil(decades / 4.5))
    if axis.scale == "logit":
        values, labels = logit_ticks(*axis.limits or (0.001, 0.999))
        spec |= {"tickvals": _placed(values, axis), "ticktext": labels}
    optional = {
        "range": axis.limits and _on_paper(axis.limits, axis),
        "dtick": axis.step,
        "rangemode": axis.from_zero and "tozero",
        "tickformat": axis.percent and ".0%",
        "exponentformat": axis.large and "B",
        "minexponent": axis.large and 3,
        "hoverformat": axis.exact and ".10~g",
    }
    return spec | {key: value for key, value in optional.items() if value}


def _placed(values: Any, axis: marks.Axis) -> Any:
    """Give places on an axis, which for a scale that Plotly lacks are not the values."""
    if axis.scale == "asinh":
        return np.arcsinh(np.array(values, np.float64) / axis.knee)
    if axis.scale != "logit":
        return values
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(values) - np.log1p(np.negative(values))


def _on_paper(values: Any, axis: marks.Axis) -> list[float]:
    """Plotly takes a range, or the place of a text, as logarithms on a log axis."""
    return np.asarray(np.log10(values) if axis.scale == "log" else _placed(values, axis)).tolist()


def _trace(mark: marks.Mark, panel: marks.Panel) -> Spec:
    trace = _cells(mark, panel) if isinstance(mark, marks.Cells) else _scatter(mark)
    trace["showlegend"] = mark.legend and not isinstance(mark, marks.Band | marks.Cells)
    if mark.hover:
        trace["hovertemplate" if "%{" in mark.hover else "hoverinfo"] = mark.hover
    if mark.notes is not None:
        trace["text"] = list(map(_in_tooltip, mark.notes))
    if mark.counts is not None:
        trace["customdata"] = mark.counts
    if mark.live:
        trace["meta"] = dict(mark.live)
    if (panel.x.scale in _MOVED or panel.y.scale in _MOVED) and "x" in trace:
        trace |= _moved(trace, panel)
    if panel.x.scale == "log" and "x" in trace:
        # A page rounds arrays to a millionth of their range, which would lose the small values.
        trace["x"] = [float(f"{x:.12g}") for x in trace["x"]]
    if isinstance(mark, marks.Line | marks.Points) and (ends := mark.intervals):
        value, axis = trace[ends.along], getattr(panel, ends.along)
        with np.errstate(invalid="ignore"):
            above = np.subtract(_placed(ends.high, axis), value)
            below = np.subtract(value, _placed(ends.low, axis))
        colour = (trace.get("line") or trace["marker"])["color"]
        stroke = {"color": colour, "thickness": 1.5, "width": 0}
        trace[f"error_{ends.along}"] = {"array": above, "arrayminus": below, **stroke}
    return trace


def _moved(trace: Spec, panel: marks.Panel) -> Spec:
    """Move a trace's points, and have its tooltip still give their values."""
    moved = {"x": _placed(trace["x"], panel.x), "y": _placed(trace["y"], panel.y)}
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
            whole = list(map(_in_tooltip, distinct(names, _LONGEST_NAME)))
            trace[side] = [x + " " * whole[:at].count(x) for at, x in enumerate(whole)]
    return trace


def _texts(mark: marks.Text, panel: marks.Panel) -> list[Spec]:
    places = _on_paper(mark.x, panel.x), _on_paper(mark.y, panel.y)
    return [
        {"x": x, "y": y, "text": as_typed(text), "showarrow": False}
        | {"font": {"color": colour, "size": mark.size}}
        for x, y, text, colour in zip(*places, mark.texts, mark.colours, strict=True)
    ]


def _shade(mark: marks.Shade, axis: marks.Axis) -> Spec:
    ends = np.reshape(_placed(np.array(mark.spans), axis), (-1, 2)).tolist()
    path = "".join(f"M{start!r},0H{stop!r}V1H{start!r}Z" for start, stop in ends)
    look = {"fillcolor": MUTED, "opacity": 0.16, "line": {"width": 0}, "layer": "below"}
    shape = {"type": "path", "path": path, "visible": bool(ends), **look}
    return shape | ({"name": mark.live["role"]} if mark.live else {})


def _upright(mark: marks.Upright, axis: marks.Axis) -> Spec:
    x = np.nan if mark.x is None else float(_placed(mark.x, axis))
    shown = bool(np.isfinite(x))
    place = {"x0": x if shown else 0, "x1": x if shown else 0, "y0": 0, "y1": 1}
    shape = {"type": "line", "line": {"color": INK, "width": 1}, "visible": shown, **place}
    return shape | ({"name": mark.live["role"]} if mark.live else {})
