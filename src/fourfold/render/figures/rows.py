"""Named rows, each with a dot and its interval."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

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
from fourfold.render.figures.scales import axis_over, knee_for, scale_note
from fourfold.render.phrases import class_name, value_text

_MOST_WRAPPED = 12
_PHONE = 330
_LOOKS: dict[str, tuple[str, Symbol]] = {
    "better": (BLUE, "square"),
    "passed": (BLUE, "circle"),
    "worse": (ORANGE, "diamond"),
    "failed": (ORANGE, "diamond"),
    "in the segment": (ORANGE, "diamond"),
    "worse than the rest": (ORANGE, "diamond"),
    "too high": (ORANGE, "diamond"),
    "too low": (BLUE, "square"),
    "could be the best": (BLUE, "square"),
    "others": (MUTED, "circle"),
    "within chance": (MUTED, "circle"),
    "inconclusive": (MUTED, "circle"),
    "not tested": (MUTED, "circle"),
}


def dots(
    notes: Sequence[Any], columns: Sequence[Any], kinds: Sequence[str] | None = None
) -> list[Mark]:
    """Draw a row for each note. `columns` are the values and their intervals' two ends."""
    shown = list(map(class_name, notes))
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
            hover="%{text}<extra></extra>",
            notes=[f"{shown[row]}\n{value_text(value[row])}" for row in rows],
        )
        for kind, rows in rows_by_kind.items()
    ]


def in_rows(names: Sequence[Any], data: list[Mark], title: str, from_zero: bool = False) -> Panel:
    """Give rows of dots their names, and a scale on which the largest does not hide the rest."""
    points = [mark for mark in data if isinstance(mark, Points)]
    values = np.concatenate([np.empty(0), *(np.array(mark.x, np.float64) for mark in points)])
    ends = [end for mark in points if mark.intervals for end in mark.intervals[:2]]
    lines = [mark.x for mark in data if isinstance(mark, Upright) and mark.x is not None]
    every = np.concatenate([values, *ends, lines])
    across = axis_over(title, every, knee_for(values, every), from_zero)
    return Panel(
        data, across, Axis(names=list(map(label, names)), lines=1 + (len(names) <= _MOST_WRAPPED))
    )


def of_rows(title: str, caption: str, *panels: Panel) -> Plot:
    """Give panels of rows the height that their names need, and one legend."""
    seen: set[str] = set()
    drawn = []
    for panel in panels:
        marks = [replace(x, legend=x.legend and _name(x) not in seen) for x in panel.marks]
        drawn.append(panel._replace(marks=marks))
        seen.update(map(_name, marks))
    rows = sum(len(panel.y.names or ()) for panel in panels)
    left, each = np.max([panel.y.label_size() for panel in panels], axis=0).tolist()
    height = max(76 + 64 * len(panels) + (each + 6) * rows, 200)
    return Plot(title, caption + scale_note(panels), drawn, height, width=min(left + 190, _PHONE))


def _name(mark: Mark) -> str:
    return getattr(mark, "name", "")
