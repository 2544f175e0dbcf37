"""How Plotly's charts look, and how text is made safe for them."""

from html import escape
from typing import Any

from fourfold.render.blocks import printable
from fourfold.render.figures.marks import (
    BLUE,
    COLOURS,
    DEEP,
    FAINT,
    GREEN,
    INK,
    MIDDLE,
    MUTED,
    ORANGE,
    PAPER,
    RULE,
    SKY,
)
from fourfold.render.labels import in_lines, shortened

Spec = dict[str, Any]

LONGEST_NAME, _TOOLTIP_WIDTH = 200, 40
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


def as_typed(text: str) -> str:
    """Keep Plotly from reading text as markup, a template or mathematics."""
    return escape(printable(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def in_tooltip(text: str) -> str:
    # Curves have a thousand short notes, which need no measuring.
    if text.isascii() and len(text) <= _TOOLTIP_WIDTH:
        return "<br>".join(map(as_typed, text.split("\n")))
    lines = (in_lines(shortened(x, LONGEST_NAME), _TOOLTIP_WIDTH) for x in text.split("\n"))
    return "<br>".join(as_typed(line) for part in lines for line in part)
