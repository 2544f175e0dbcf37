"""Figures along the axis of the scores.

A mark's ``live`` tells the page how to redraw it when a control moves: "stops" runs over the
slider's, "cheapest" is the lowest of those, "threshold" follows the slider, and "forbidden" the
rules. Its "model" is a place in the list of models.
"""

from typing import Any

import numpy as np

from fourfold.render.figures.marks import (
    BLUE,
    MOST_NAMED,
    Axis,
    Bars,
    Intervals,
    Line,
    Mark,
    Panel,
    Plot,
    Points,
    Shade,
    Upright,
    label,
    share_axis,
)
from fourfold.render.figures.rows import in_rows, of_rows
from fourfold.render.phrases import title_of
from fourfold.render.slices import checks_slices
from fourfold.result import Drawn, Result, Table, rows_of

# Values that span more than this factor go on a logarithmic axis.
_WIDE = 20
_SCALES = {"linear": "", "log": " (log scale)", "logit": " (logit scale)"}


def thresholds(result: Result, drawn: Drawn) -> Plot | None:
    """The main count metrics against the threshold, or each label's tuned threshold."""
    if "tuning" in result.tables:
        return _of_labels(result.table("tuning"))
    if not drawn.stops:
        return None
    names, title = ("precision", "recall", "specificity", "f1"), "Metrics"
    data = [_at_stops(drawn, 0, name, title_of(name), place) for place, name in enumerate(names)]
    if result.job == "compare":
        data, title = _each_model(drawn, "f1"), "F1"
    caption = "Raising the threshold flags fewer rows."
    return _at_each(result, drawn, f"{title} against the threshold", caption, data, share_axis(""))


def cost(result: Result, drawn: Drawn) -> Plot | None:
    """The expected cost against the threshold."""
    if not drawn.stops:
        return None
    caption = "The diamond marks the cheapest threshold."
    if result.plan.settings.cost_matrix is None and "cost_fp" not in result.settings:
        caption += " A mistake costs 1 unless a cost is set."
    data, alone = _each_model(drawn, "expected_cost"), len(drawn.stops) == 1
    for place, table in enumerate(drawn.stops.values()):
        x, y = (table[key][table["cheapest"]] for key in ("threshold", "expected_cost"))
        look: dict[str, Any] = {"place": None if alone else place, "legend": alone, "hover": "skip"}
        live = {"role": "cheapest", "model": place}
        x = x.clip(*drawn.axis[1:])
        data.append(Points(x, y, "Cheapest", symbol="diamond", live=live, **look))
    # With rare events, flagging everybody costs so much that it would flatten the valley.
    costs = np.concatenate([table["expected_cost"] for table in drawn.stops.values()])
    up = Axis("Cost per row", from_zero=True)
    if 0 < _WIDE * costs.min() < costs.max():
        up = Axis(up.title + _SCALES["log"], scale="log")
    return _at_each(result, drawn, "Cost against the threshold", caption, data, up)


def _at_each(
    result: Result, drawn: Drawn, title: str, caption: str, data: list[Mark], up: Axis
) -> Plot:
    caption += " Not cross-fitted, so the best point flatters." * (result.job == "threshold")
    panel = _panel(result, drawn, data, up, "Threshold")
    return Plot(
        title, caption + _shaded(result, drawn), [panel], one_tooltip=drawn.axis.scale != "logit"
    )


def _each_model(drawn: Drawn, metric: str) -> list[Mark]:
    return [
        _at_stops(drawn, place, metric, label(name), place, legend=len(drawn.stops) > 1)
        for place, name in enumerate(drawn.stops)
    ]


def _at_stops(
    drawn: Drawn, model: int, metric: str, name: str, place: int, legend: bool = True
) -> Mark:
    table = list(drawn.stops.values())[model]
    live = {"role": "stops", "y": metric, "model": model}
    x, y, hover, notes = table["threshold"], table[metric], "%{y:.4~g}", None
    if drawn.axis.scale == "logit":
        # There, Plotly knows a threshold only by its log odds.
        hover, notes = hover + " at %{text}", [f"{cut:.13g}" for cut in x]
    return Line(x, y, name, place, legend=legend, hover=hover, notes=notes, live=live)


def _panel(result: Result, drawn: Drawn, data: list[Mark], up: Axis, title: str) -> Panel:
    """Put marks on the axis of the scores, with the threshold and what the rules forbid."""
    scale, low, high = drawn.axis
    at = result.settings["threshold"] if result.uses_threshold else None
    marks = [*data, Upright(at, "Threshold", live={"role": "threshold"})]
    if _shaded(result, drawn):
        (table,) = drawn.stops.values()
        # Each run of forbidden stops is shaded up to the allowed ones on either side.
        fenced = np.r_[low, table["threshold"].clip(low, high), high]
        runs = np.flatnonzero(np.diff(np.r_[True, table["allowed"], True])).reshape(-1, 2)
        spans = [(fenced[first], fenced[stop + 1]) for first, stop in runs]
        marks.insert(0, Shade(spans, "Breaks a rule", live={"role": "forbidden"}))
    return Panel(
        marks, Axis(title + _SCALES[scale], limits=(low, high), scale=scale, exact=True), up
    )


def _shaded(result: Result, drawn: Drawn) -> str:
    ruled = drawn.stops and drawn.rules["metric"]
    rows = "all rows together; others may in a slice" if checks_slices(result) else "these rows"
    return f" Shaded thresholds break a rule on {rows}." if ruled else ""


def scores(result: Result, drawn: Drawn) -> Plot | None:
    """A histogram of each class's scores."""
    if not drawn.scores:
        return None
    edges, names = drawn.scores["edges"], result.settings["labels"]
    data: list[Mark] = [
        Bars(edges, drawn.scores[side], label(names[place]), place, hover="%{y:.1%} of the class")
        for place, side in enumerate(("negative", "positive"))
    ]
    logits = result.settings["scores"] == "logits"
    up = Axis("Share of the class", percent=True, from_zero=True)
    panel = _panel(result, drawn, data, up, "Score, as a probability" if logits else "Score")
    caption = "The less the two true classes overlap, the better the model separates them."
    if drawn.axis[1:] != (0, 1) or not result.plan.task.probabilities:
        caption += " The end bins hold any scores beyond them."
    return Plot("Scores by true class", caption + _shaded(result, drawn), [panel])


def _of_labels(table: Table) -> Plot | None:
    tuned = [row for row in rows_of(table) if np.isfinite(row["threshold"])]
    if not (rows := tuned[:MOST_NAMED]):
        return None
    keys, names = ("threshold", "fold_min", "fold_max"), [label(row["label"]) for row in rows]
    cut, low, high = (np.array([row[key] for row in rows]) for key in keys)
    ends = Intervals(np.fmin(low, cut), np.where(np.isfinite(high), np.fmax(high, cut), cut), "x")
    hover = "%{text}: %{x:.10~g}<extra></extra>"
    look: dict[str, Any] = {"intervals": ends, "legend": False, "hover": hover, "notes": names}
    across = Axis("Threshold")
    if 0 < _WIDE * ends.low.min() < cut.max():
        limits = float(ends.low.min() / 1.5), float(ends.high.max() * 1.5)
        across = Axis(across.title + _SCALES["log"], limits=limits, scale="log")
    caption = "The line spans the thresholds that the folds chose."
    if len(rows) < len(table["label"]):
        caption += f" Shown: the first {len(rows)} finite ones of {len(table['label']):,}."
    dots = Points(cut, np.arange(cut.size), "Threshold", BLUE, **look)
    return of_rows("Threshold by label", caption, in_rows(names, [dots], "")._replace(x=across))
