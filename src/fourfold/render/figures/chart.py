"""The look that all figures share. A chart is plain data, so a page need not import Plotly."""

from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fourfold.render.blocks import printable
from fourfold.render.phrases import class_name

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Spec = dict[str, Any]

INK, MUTED, RULE, PAPER = "#1c2430", "#5d6877", "#e6e9ed", "#ffffff"
# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
BLUE, ORANGE, GREEN, PINK, AMBER, SKY = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
)
FAINT, MIDDLE, DEEP = "#eef5fa", "#8fc1e0", "#005a8f"
COLOURS = (BLUE, ORANGE, GREEN, PINK, AMBER, SKY, MUTED)
SHADES = [[0, FAINT], [0.2, MIDDLE], [1, DEEP]]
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
_LONGEST_LABEL = 32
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


def shortened(text: str, most: int) -> str:
    """Cut the middle out of a long label, since labels often differ only at the end."""
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def label(value: Any) -> str:
    """Give a user's label for an axis or a legend."""
    return as_typed(shortened(class_name(value), _LONGEST_LABEL))


def axis(title: str, **more: Any) -> Spec:
    """Give an axis with a title."""
    return {"title": {"text": title}, **more}


def share_axis(title: str) -> Spec:
    """Give an axis from 0 to 1, with room for markers at its ends."""
    return axis(title, range=[-0.025, 1.025], dtick=0.2)


def named_axis(names: list[str], **more: Any) -> Spec:
    """Give an axis of names at 0, 1, 2..., so that Plotly never takes them for numbers or dates."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": names}
    # Plotly would hide a slanted last name before it made room for it.
    return {**ticks, "ticklabeloverflow": "allow", "showgrid": False, **more}


def line(x: Any, y: Any, name: str, place: int = 0, **more: Any) -> Spec:
    """Give the line of the series at this place. Later ones differ by dash as well as colour."""
    style = {"color": COLOURS[place], "width": 2, "dash": _DASHES[place], "simplify": False}
    trace = {"type": "scatter", "mode": "lines", "x": x, "y": y, "name": name, "line": style}
    return trace | {"legendgroup": str(place), **more}


def guide(x: Any, y: Any, name: str, dash: str = "dot", **more: Any) -> Spec:
    """Give a thin line to compare with, such as that of guessing."""
    style = {"color": MUTED, "width": 1, "dash": dash}
    return line(x, y, name, line=style, hoverinfo="skip", legendgroup=name, **more)


def outline(edges: Any, heights: Any, name: str, place: int) -> Spec:
    """Give a histogram as a lightly filled outline, through which others show."""
    red, green, blue = bytes.fromhex(COLOURS[place][1:])
    fill = {"fill": "tozeroy", "fillcolor": f"rgba({red},{green},{blue},0.18)"}
    return line(edges.repeat(2), np.r_[0, heights.repeat(2), 0], name, place, **fill)


def band(upper: tuple[Any, Any], lower: tuple[Any, Any], place: int, **more: Any) -> Spec:
    """Fill the area between two lines."""
    x, y = (np.r_[there, back[::-1]] for there, back in zip(upper, lower, strict=True))
    fill = {"fill": "toself", "fillcolor": COLOURS[place], "opacity": 0.16, "line": {"width": 0}}
    return line(x, y, "Interval", place, hoverinfo="skip", showlegend=False, **fill, **more)


def dots(x: Any, y: Any, name: str, colour: str, symbol: str = "circle", **more: Any) -> Spec:
    """Give markers."""
    marker = {"color": colour, "size": 9, "symbol": symbol, "line": {"color": PAPER, "width": 1.5}}
    trace = {"type": "scatter", "mode": "markers", "x": x, "y": y, "name": name, "marker": marker}
    return trace | more


def whiskers(value: Any, low: Any, high: Any, colour: str) -> Spec:
    """Give error bars from the ends of intervals."""
    with np.errstate(invalid="ignore"):
        above, below = np.subtract(high, value), np.subtract(value, low)
    return {"array": above, "arrayminus": below, "color": colour, "thickness": 1.5, "width": 0}


def upright(x: float | None, **more: Any) -> Spec:
    """Give a vertical line across the whole plot, hidden if there is nowhere to put it."""
    shown = x is not None and bool(np.isfinite(x))
    place = {"x0": x if shown else 0, "x1": x if shown else 0, "y0": 0, "y1": 1, "yref": "paper"}
    return {"type": "line", "line": {"color": INK, "width": 1}, "visible": shown, **place, **more}
