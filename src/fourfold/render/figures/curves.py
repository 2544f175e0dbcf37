"""Curves that a moving threshold traces.

A mark's ``live`` tells the page how to redraw it when a control moves: "point" is the current
counts, "curve" carries counts of its own, and "fixed" holds only at the report's prevalence. Its
"model" is a place in the list of models.
"""

from itertools import cycle
from typing import Any

import numpy as np

from fourfold.render.figures.marks import (
    INK,
    MUTED,
    Axis,
    Band,
    Guide,
    Line,
    Mark,
    Panel,
    Plot,
    Points,
    Symbol,
    label,
    share_axis,
)
from fourfold.render.operating import clinical_title
from fourfold.render.phrases import interval_title, title_of
from fourfold.result import Drawn, Result, Table

_FIXED = {"role": "fixed"}
_RARE = 0.02
# Five that stay apart in grey, and from the filled circle of the report's own threshold.
_AT_LEVELS: tuple[tuple[str, Symbol], ...] = (
    (INK, "square"),
    (INK, "diamond"),
    (MUTED, "circle"),
    (MUTED, "square"),
    (MUTED, "diamond"),
)
_NAMES = {
    "fpr": "False positive rate",
    "recall": "Recall",
    "precision": "Precision",
    "selection_rate": "Share flagged",
    "lift": "Lift",
}
_AXES = {name: clinical_title(name) for name in ("recall", "precision")}


def roc(result: Result, drawn: Drawn) -> Plot | None:
    """Recall against the false positive rate."""
    if not drawn.curves:
        return None
    rates = [rate for table in drawn.at_levels.values() for rate in table["fpr"]]
    across = _across("fpr", min((rate for rate in rates if rate > 0), default=1))
    chance = [0, 1] if across.scale == "linear" else np.geomspace(_start(across), 1, 40)
    data: list[Mark] = [Guide(chance, chance, "Chance")]
    for place, (name, full) in enumerate(drawn.curves.items()):
        exact = ~np.isnan(full["threshold"])
        # The origin comes first, and has no threshold of its own.
        table = {key: np.r_[0.0, column[exact]] for key, column in full.items()}
        table["threshold"][0] = np.inf
        if "fpr_low" in table:
            upper = table["fpr_low"].clip(chance[0]), table["recall_high"]
            lower = table["fpr_high"].clip(chance[0]), table["recall_low"]
            data.append(Band(upper, lower, place, _band_name(result)))
        data.append(_curve(drawn, name, table, "fpr", "recall", place))
    data += _operating_points(result, drawn, "fpr", "recall")
    caption = "Positives found against false alarms. Up and to the left is better."
    return _curves("ROC curve", caption + _overlaid(result, drawn), drawn, data, across, "recall")


def pr(result: Result, drawn: Drawn) -> Plot | None:
    """Precision against recall."""
    if not drawn.curves:
        return None
    data: list[Mark] = []
    for place, (name, table) in enumerate(drawn.curves.items()):
        if place == 0 and result.task == "binary":
            ends = {key: table[key][[0, -1]] for key in ("tp", "fp", "prevalence")}
            meta = _follows(drawn, ends, "recall", "prevalence", place)
            data.append(Guide([0, 1], ends["prevalence"], "Chance", live=meta))
        if "precision_low" in table:
            upper, lower = ((table["recall"], table[f"precision_{x}"]) for x in ("high", "low"))
            data.append(Band(upper, lower, place, _band_name(result), live=_FIXED))
        meta = _follows(drawn, table, "recall", "precision", place)
        data.append(_curve(drawn, name, table, "recall", "precision", place, meta))
    data += _operating_points(result, drawn, "recall", "precision")
    caption = "How far alerts can be trusted as more of the positives are found. Higher is better."
    caption += _overlaid(result, drawn)
    return _curves("Precision and recall", caption, drawn, data, _across("recall"), "precision")


def lift(result: Result, drawn: Drawn) -> Plot | None:
    """Lift against the share of rows that are flagged."""
    if not drawn.curves or result.task != "binary":
        return None
    across = _across("selection_rate", next(iter(drawn.curves.values()))["prevalence"][-1])
    data: list[Mark] = [Guide([_start(across), 1], [1, 1], "Chance")]
    for place, (name, table) in enumerate(drawn.curves.items()):
        meta = _follows(drawn, table, "selection_rate", "lift", place)
        data.append(_curve(drawn, name, table, "selection_rate", "lift", place, meta))
    data += _operating_points(result, drawn, "selection_rate", "lift")
    caption = "How many times as common positives are among the highest scores as among all rows."
    return _curves("Lift", caption, drawn, data, across, "lift")


def _band_name(result: Result) -> str:
    return f"Pointwise {interval_title(result)[0]}"


def _follows(drawn: Drawn, table: Table, x: str, y: str, place: int) -> dict[str, Any]:
    counts = {"tp": table["tp"], "fp": table["fp"]}
    return {"role": "curve", "x": x, "y": y, **counts} if place < len(drawn.stops) else _FIXED


def _across(name: str, of_interest: float = 1) -> Axis:
    """Give the axis of a share, which is logarithmic if what matters lies very near to 0."""
    title = _AXES.get(name, _NAMES[name])
    if not 0 < of_interest <= _RARE:
        return share_axis(title)
    low = 10.0 ** np.floor(np.log10(of_interest) - 0.7)
    return Axis(f"{title} (log scale)", limits=(low, 1), scale="log")


def _start(axis: Axis) -> float:
    return max(axis.limits[0], 0) if axis.limits else 0


def _curves(title: str, caption: str, drawn: Drawn, data: list[Mark], x: Axis, y: str) -> Plot:
    """Give curves their axes, and room for a long legend."""
    up = Axis("Lift", from_zero=True) if y == "lift" else share_axis(_AXES.get(y, _NAMES[y]))
    height = 400 if len(drawn.curves) > 2 else None
    return Plot(title, caption, [Panel(data, x, up)], height)


def _curve(
    drawn: Drawn, name: str, table: Table, x: str, y: str, place: int, live: Any = None
) -> Line:
    several, notes = len(drawn.curves) > 1, None
    hover = f"{_NAMES[x]} %{{x:.3~g}}<br>{_NAMES[y]} %{{y:.3~f}}"
    if place == 0:
        hover += "%{text}"
        notes = ["" if np.isnan(t) else f"\nThreshold {t:.10g}" for t in table["threshold"]]
    hover += "" if several else "<extra></extra>"
    return Line(
        table[x], table[y], label(name), place, legend=several, hover=hover, notes=notes, live=live
    )


def _operating_points(result: Result, drawn: Drawn, x: str, y: str) -> list[Mark]:
    hover = f"{_NAMES[x]} %{{x:.3~g}}<br>{_NAMES[y]} %{{y:.3~f}}<extra></extra>"
    name = "Cross-fitted" if result.job == "threshold" else "Operating point"
    data: list[Mark] = []
    for place, model in enumerate(drawn.stops):
        table: Table = drawn.operating.get(model, {x: [], y: []})
        live = {"role": "point", "x": x, "y": y, "model": place}
        own = place if result.job == "compare" else None
        data.append(
            Points(table[x], table[y], name, place=own, legend=own is None, hover=hover, live=live)
        )
    if table := drawn.at_labels:
        data.append(Points(table[x], table[y], name, hover=hover))
    for (metric, table), look in zip(drawn.at_levels.items(), cycle(_AT_LEVELS)):
        data.append(Points(table[x], table[y], title_of(metric), *look, hover=hover, live=_FIXED))
    return data


def _overlaid(result: Result, drawn: Drawn) -> str:
    """Say which curves are shown, if not all are."""
    shown, settings = len(drawn.curves), result.settings
    if result.task != "binary":
        whose = " of the reference" if result.job == "compare" else ""
        if shown < len(settings["labels"]):
            return f" Shown: {shown} of the weakest classes{whose}, each against the rest."
        return f" Each class{whose} is set against the rest."
    if len(settings.get("models", ())) > shown:
        return f" Shown: {_best_models(result, shown)}."
    if result.slices and len(result.table("slices")["slice"]) >= shown > 1:
        return f" Shown: {shown - 1} of the worst slices."
    return ""


def _best_models(result: Result, shown: int) -> str:
    if result.settings["reference"] is None:
        return f"the {shown} best models"
    return f"the reference and the {shown - 1} best other models"


def net_benefit(result: Result, drawn: Drawn) -> Plot | None:
    """The decision curve."""
    if not drawn.net_benefit:
        return None
    first, several = next(iter(drawn.net_benefit.values())), len(drawn.net_benefit) > 1
    risks, hover = first["threshold"], "%{y:.3~g} at a risk of %{x}"
    data: list[Line | Guide] = [
        Line(risks, table["net_benefit"], label(name) if several else "Model", place, hover=hover)
        for place, (name, table) in enumerate(drawn.net_benefit.items())
    ]
    data.append(Guide(risks, first["treat_all"], "Treat everybody", "dash"))
    data.append(Guide(risks, first["treat_none"], "Treat nobody"))
    top = max(float(np.max(mark.y)) for mark in data) or 0.01
    up = Axis("Net benefit", limits=(-0.25 * top, 1.08 * top))
    across = share_axis("Risk at which acting is worth it")
    # Above its highest scores a model flags nobody, which with rare events is most of the axis.
    acting = np.any([table["net_benefit"] != 0 for table in drawn.net_benefit.values()], axis=0)
    if acting.any() and (last := float(np.max(np.asarray(risks)[acting]))) < 0.5:
        across = Axis(across.title, limits=(0, last + 0.02))
    panel = Panel(data, across, up)
    caption = "The model is worth using where its line lies above both simple policies."
    return Plot("Net benefit", caption, [panel])
