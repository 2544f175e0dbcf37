"""The back end for Plotly. A chart is plain data, so a page need not import Plotly."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fourfold.render.blocks import printable
from fourfold.render.figures import marks
from fourfold.render.figures.chart_axes import axes_of, in_path, name_step, on_paper, placed
from fourfold.render.figures.chart_style import LONGEST_NAME, THEME, Spec, as_typed, in_tooltip
from fourfold.render.figures.chart_traces import trace_of
from fourfold.render.figures.marks import INK, MUTED
from fourfold.render.labels import distinct

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_BETWEEN_PANELS = 64


class Chart(NamedTuple):
    """Plotly's traces and layout, with the words that go around them."""

    title: str
    caption: str
    data: list[Spec]
    layout: Spec
    width: int = 0
    """The fewest pixels in which it can be read."""
    wide: bool = False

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


def as_chart(plot: marks.Plot) -> Chart:
    """Translate a figure's description."""
    data: list[Spec] = []
    layout: Spec = {"height": plot.height} if plot.height else {}
    if plot.one_tooltip:
        layout["hovermode"] = "x unified"
    short = plot.legend_names()
    for at, (panel, domain) in enumerate(zip(plot.panels, _domains(plot), strict=True)):
        x, y = (f"{side}{at + 1}" if at else side for side in "xy")
        across, up = axes_of(panel)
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
                trace = _named(trace_of(mark, panel), printable(getattr(mark, "name", "")), short)
                data.append(trace | ({"xaxis": x, "yaxis": y} if at else {}))
    if whole := _whole_names(plot, short):
        layout["meta"] = {"whole": whole}
    return Chart(plot.title, plot.caption, data, layout, plot.width, plot.wide)


def _domains(plot: marks.Plot) -> list[list[float]]:
    """Divide the height among the panels, with room beneath each for its axis."""
    gap = min(_BETWEEN_PANELS / ((plot.height or 340) - 70), 0.9 / len(plot.panels))
    return np.cumsum(plot.spans(gap), axis=1).clip(0, 1).round(4).tolist()


def _whole_names(plot: marks.Plot, short: dict[str, str]) -> list[tuple[str, str]]:
    """Pair each shortened name with the whole, which the page shows under the pointer."""
    pairs = {text: name for name, text in short.items()}
    for axis in (axis for panel in plot.panels for axis in (panel.x, panel.y) if axis.names):
        each = list(zip(map("".join, axis.labels()), axis.names or (), strict=True))
        pairs |= each[:: name_step(axis)]
    cut = {text: name for text, name in pairs.items() if text != name}
    return list(zip(cut, distinct(list(cut.values()), LONGEST_NAME), strict=True))


def _named(trace: Spec, name: str, short: dict[str, str]) -> Spec:
    """Shorten a trace's name for the legend, and keep it whole in the tooltip."""
    if short[name] == name:
        return trace
    if (hover := trace.get("hovertemplate")) and "<extra>" not in hover:
        trace["hovertemplate"] = f"{hover}<extra>{in_tooltip(name)}</extra>"
    return trace | {"name": as_typed(short[name])}


def _texts(mark: marks.Text, panel: marks.Panel) -> list[Spec]:
    places = on_paper(mark.x, panel.x), on_paper(mark.y, panel.y)
    return [
        {"x": x, "y": y, "text": as_typed(text), "showarrow": False}
        | {"font": {"color": colour, "size": mark.size}}
        for x, y, text, colour in zip(*places, mark.texts, mark.colours, strict=True)
    ]


def _shade(mark: marks.Shade, axis: marks.Axis) -> Spec:
    ends = np.reshape(in_path(np.ravel(mark.spans), axis), (-1, 2)).tolist()
    path = "".join(f"M{start},0H{stop}V1H{start}Z" for start, stop in ends)
    look = {"fillcolor": MUTED, "opacity": 0.16, "line": {"width": 0}, "layer": "below"}
    shape = {"type": "path", "path": path, "visible": bool(ends), **look}
    return shape | ({"name": mark.live["role"]} if mark.live else {})


def _upright(mark: marks.Upright, axis: marks.Axis) -> Spec:
    x = np.nan if mark.x is None else float(placed(mark.x, axis))
    shown = bool(np.isfinite(x))
    (at,) = on_paper([x], axis) if axis.first else [x if shown else 0]
    place = {"x0": at, "x1": at, "y0": 0, "y1": 1}
    shape = {"type": "line", "line": {"color": INK, "width": 1}, "visible": shown, **place}
    return shape | ({"name": mark.live["role"]} if mark.live else {})
