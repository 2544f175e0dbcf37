"""Axes for Plotly, and where a value lies on one."""

from typing import Any

import numpy as np

from fourfold.render.figures import marks
from fourfold.render.figures.chart_style import Spec, as_typed, in_tooltip
from fourfold.render.figures.marks import MOST_NAMED
from fourfold.render.figures.scales import asinh_ticks, logit_ticks
from fourfold.render.figures.timeline import as_times


def axes_of(panel: marks.Panel) -> tuple[Spec, Spec]:
    grid = any(isinstance(mark, marks.Cells) for mark in panel.marks)
    across, up = _axis(panel.x, grid), _axis(panel.y, grid)
    if (names := panel.x.names) is not None:
        # Slanted names would run into each other, and off the edge.
        across |= {"range": [-0.5, len(names) - 0.5], "autotickangles": [0, -90]}
    if (names := panel.y.names) is not None:
        margin = 0 if grid else 0.1
        up["range"] = [len(names) - 0.5 + margin, -0.5 - margin]
    return across, up


def name_step(axis: marks.Axis) -> int:
    """Give the step between the names that an axis prints."""
    size = len(axis.names or ())
    return 1 if size <= MOST_NAMED else -(-size // 12)


def _axis(axis: marks.Axis, grid: bool) -> Spec:
    spec: Spec = {"title": {"text": as_typed(axis.title)}}
    if axis.names is not None:
        # At 0, 1, 2..., so that Plotly never takes names for numbers or dates. In a grid they
        # stand a little aside, or a cell's tooltip would give them in place of the whole names.
        places = np.arange(0, len(axis.names), name_step(axis)) + grid * len(axis.names) / 5000
        texts = ["<br>".join(map(as_typed, lines)) for lines in axis.labels()[:: name_step(axis)]]
        spec |= {"tickvals": places.tolist(), "ticktext": texts, "showgrid": not grid}
        # Plotly would hide a turned last name before it made room for it.
        spec |= {"ticklabeloverflow": "allow"} | ({"type": "category"} if grid else {})
    if axis.ticks:
        spec |= {"tickvals": on_paper(axis.ticks[0], axis), "tickangle": 0}
        spec |= {"ticktext": [in_tooltip(x) for x in axis.ticks[1]]}
        spec |= {"type": "date" if axis.first else "linear", "ticklabeloverflow": "allow"}
    if axis.scale == "asinh":
        values, labels = asinh_ticks(axis)
        spec |= {"tickvals": placed(values, axis), "ticktext": labels}
    if axis.scale == "log":
        spec |= {"type": "log", "tickformat": "~g"}
        # Plotly's own ticks at 2 and 5 run into each other in a narrow chart.
        if axis.limits and (decades := np.ptp(np.log10(axis.limits))) >= 1.5:
            spec["dtick"] = int(np.ceil(decades / 4.5))
    if axis.scale == "logit":
        values, labels = logit_ticks(*axis.limits or (0.001, 0.999))
        spec |= {"tickvals": placed(values, axis), "ticktext": labels}
    optional = {
        "range": axis.limits and on_paper(axis.limits, axis),
        "dtick": axis.step,
        "rangemode": axis.from_zero and "tozero",
        "tickformat": axis.percent and ".0%",
        "exponentformat": axis.large and "B",
        "minexponent": axis.large and 3,
        "hoverformat": axis.exact and ".10~g",
    }
    return spec | {key: value for key, value in optional.items() if value}


def placed(values: Any, axis: marks.Axis) -> Any:
    """Give places on an axis, which for a scale that Plotly lacks are not the values."""
    if axis.scale == "asinh":
        return np.arcsinh(np.array(values, np.float64) / axis.knee)
    if axis.scale != "logit":
        return values
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(values) - np.log1p(np.negative(values))


def in_path(values: Any, axis: marks.Axis) -> list[str]:
    """Spell places for the path of a shape, where a space would end a time."""
    if axis.first:
        return [f"{x.year:04}-{x:%m-%d_%H:%M:%S.%f}" for x in as_times(values, axis.first)]
    return list(map(repr, np.asarray(placed(values, axis)).tolist()))


def on_paper(values: Any, axis: marks.Axis) -> list[Any]:
    """Plotly takes a range, or the place of a text, as logarithms on a log axis."""
    if axis.first:
        return as_times(values, axis.first)
    return np.asarray(np.log10(values) if axis.scale == "log" else placed(values, axis)).tolist()
