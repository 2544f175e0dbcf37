"""Figures in time order: the metrics of each period, and what the model said in it."""

from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.render.figures.marks import (
    COLOURS,
    INK,
    MUTED,
    Axis,
    Band,
    Guide,
    Intervals,
    Line,
    Mark,
    Panel,
    Plot,
    Points,
    Shade,
    Upright,
)
from fourfold.render.figures.scales import axis_over, knee_for, scale_note
from fourfold.render.figures.timeline import time_axis
from fourfold.render.models import shown_models
from fourfold.render.periods import (
    change_sentence,
    lasting_changes,
    overall_periods,
    period_text,
)
from fourfold.render.phrases import title_of
from fourfold.result import Drawn, Result, Table, rows_of

_MOST_POINTS, _MOST_IN_ALL = 800, 1500
"""Of one line, and of all the lines of a figure."""
_MOST_RUNS, _MOST_MARKED, _MOST_WITH_INTERVALS = 200, 62, 3
_NOISY = 0.025
"""The population stability index by chance from which a figure shows that too."""
_HOVER = "%{text}: %{y:.4~g}"
_THIN = "Thinly labelled"


class _Timeline:
    """The points along a figure's lines. Each is a period or, if they are too many, a run."""

    def __init__(self, result: Result, starts: list[Any], lines: int, since: Any = None) -> None:
        columns, zone = result.settings.get("columns", {}), result.settings.get("time_zone")
        title = str(columns.get("time", ["Time"])[0]) + f" ({zone})" * bool(zone)
        self.axis, self.places = time_axis(starts, result.settings["every"], title)
        self._texts, self._lines = list(map(period_text, starts)), lines
        most = min(_MOST_POINTS, _MOST_IN_ALL // lines)
        runs = max(_MOST_RUNS // lines, _MOST_MARKED)
        self._run = 1 if len(starts) <= most else -(-len(starts) // runs)
        # No run has periods from both sides of the change.
        change = 0 if since is None else self.index(since)
        self._firsts = np.unique(np.r_[0, change % self._run : len(starts) : self._run])
        self.x = self.places[self._firsts]
        thin = result.data.get("thinly_labelled_since")
        self._thin = np.arange(len(starts)) >= (len(starts) if thin is None else self.index(thin))

    def index(self, start: Any) -> int:
        """Find a period. As times, the two of an hour that comes twice would be equal."""
        return self._texts.index(period_text(start))

    def mean(self, values: Any, rows: Any) -> Any:
        """Give each point's value: the mean of its periods, by their rows."""
        known = np.isfinite(values) & (rows > 0)
        if self._run == 1:
            return np.where(known, values, np.nan)
        weight = np.where(known, rows, 0)
        sums = (
            np.add.reduceat(x, self._firsts) for x in (np.where(known, values, 0) * weight, weight)
        )
        with np.errstate(invalid="ignore"):
            return np.divide(*sums)

    def series(
        self, table: Table, column: str, rows: Any, name: str = "", place: int = 0
    ) -> list[Mark]:
        """Give a column's line, and its intervals or the range within each run."""
        y, notes = self.mean(table[column], rows), [self._texts[at] for at in self._firsts]
        ends = [table[x] for x in (f"{column}_low", f"{column}_high") if x in table]
        if self._run > 1:
            values = np.where(np.isfinite(table[column]) & (rows > 0), table[column], np.nan)
            ends = [end.reduceat(values, self._firsts) for end in (np.fmin, np.fmax)]
        known = np.r_[False, np.isfinite(y), False]
        # Without a marker, a point between two gaps would not be drawn at all.
        dotted = y.size <= _MOST_MARKED or bool((known[1:-1] > known[:-2] + known[2:]).any())
        hover = "From " * (self._run > 1) + _HOVER + "<extra></extra>" * (not name)
        line = Line(
            self.x, y, name, place, dotted=dotted, legend=bool(name), hover=hover, notes=notes
        )
        if not ends or self._lines > _MOST_WITH_INTERVALS or y.size * self._lines > _MOST_POINTS:
            return [line]
        if y.size <= _MOST_MARKED and self._lines == 1:
            return [replace(line, intervals=Intervals(*ends))]
        spans = "Range of the periods" if self._run > 1 else "Interval"
        return [line, Band(*_between_gaps(self.x, *ends), place, spans)]

    def thin(self, table: Table, line: Mark | None = None) -> list[Mark]:
        """Shade the last periods if few rows have a truth, and mark a line's points in them."""
        rows = table["rows"]
        thin = self.mean(self._thin, rows) > 0.5
        if not thin.any():
            return []
        assert self.axis.limits
        edges = np.r_[self.axis.limits[0], self.x[:-1] + np.diff(self.x) / 2, self.axis.limits[1]]
        spans = edges[np.flatnonzero(np.diff(np.r_[False, thin, False]))].reshape(-1, 2)
        if not isinstance(line, Line) or thin.size > _MOST_MARKED:
            return [Shade(spans.tolist(), _THIN)]
        points = Points(self.x[thin], line.y[thin], _THIN, MUTED, "square", hover="skip")
        return [Shade(spans.tolist(), _THIN, legend=False), points]

    def caption(self, marks: list[Mark]) -> str:
        """Say how to read these marks."""
        banded = any(isinstance(x, Band) for x in marks)
        said = " Bands span each period's interval." * banded
        if self._run > 1:
            said = f" Each point is the mean of up to {self._run:,} periods"
            said += ", and the band spans their values." if banded else "."
        if any(isinstance(x, Line) and np.isnan(x.y).any() for x in marks):
            said += " A period without a value is a gap."
        shaded = any(isinstance(x, Shade) for x in marks)
        return said + " Shaded periods are thinly labelled, and may yet move." * shaded

    def plot(self, title: str, caption: str, marks: list[Mark], metric: str) -> Plot:
        """Give the figure of one metric."""
        values = np.concatenate([x.y for x in marks if isinstance(x, Line)])
        up = Axis(title_of(metric))
        if np.isfinite(values).any():
            up = axis_over(up.title, values, knee_for(values))
        panels = [Panel(marks, self.axis, up)]
        caption += self.caption(marks) + scale_note(panels)
        # On a phone, each name takes a line of the legend.
        return Plot(f"{up.title} {title}", caption, panels, 325 + 15 * self._lines, wide=True)


def _between_gaps(x: Any, low: Any, high: Any) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """Give the edges of a band that has no area across a gap."""
    known = np.r_[False, np.isfinite(low) & np.isfinite(high), False]
    upper, lower = [np.empty((2, 0))], [np.empty((2, 0))]
    for start, stop in np.flatnonzero(np.diff(known)).reshape(-1, 2):
        if stop - start > 1:
            below, above = (np.array([x[start:stop], y[start:stop]]) for y in (low, high))
            upper += [below[:, :1], above, below[:, -1:]]
            lower.append(below)
    (a, b), (c, d) = np.hstack(upper), np.hstack(lower)
    return (a, b), (c, d)


def _each(table: Table, key: str, names: list[str]) -> dict[str, Table]:
    """Part a table into those of the models or slices that these names pick."""
    keys = np.array(table[key], object)
    numbers = {k: x for k, x in table.items() if isinstance(x, np.ndarray)}
    return {x: {k: column[keys == x] for k, column in numbers.items()} for x in names}


def _lines(timeline: _Timeline, parts: dict[str, Table], metric: str) -> list[Mark]:
    return [
        mark
        for at, (name, own) in enumerate(parts.items())
        for mark in timeline.series(own, metric, own["rows"] * own["labelled"], name, at)
    ]


def periods(result: Result, drawn: Drawn) -> Plot | None:
    """The metric that changed most clearly, or else the first, in each period."""
    if "periods" not in result.tables:
        return None
    if not result.plan.measures:
        return traffic(result, drawn)
    table, change = overall_periods(result), next(iter(lasting_changes(result)), {})
    metric = change.get("metric", result.plan.measures[0].name)
    parts = _each(table, "model", shown_models(result)) if "model" in table else {"": table}
    starts = table["period"][:: len(table["period"]) // result.data["periods"]]
    timeline = _Timeline(result, starts, len(parts), change.get("since"))
    marks, caption = _lines(timeline, parts, metric), "Each period's own rows give its value."
    marks += timeline.thin(next(iter(parts.values())), marks[0] if len(parts) == 1 else None)
    if change:
        x = timeline.places[[0, *[timeline.index(change["since"])] * 2, -1]]
        levels = np.repeat([change["before"], change["after"]], 2)
        marks += [Guide(x, levels, "Before and after", "dash"), Upright(x[1], "Change")]
        caption = change_sentence(change, title_of)
    return timeline.plot("over time", caption, marks, metric)


def slice_periods(result: Result, drawn: Drawn) -> Plot | None:
    """The first metric in each period, for the slices that changed most clearly."""
    if "slice_changes" not in result.tables:
        return None
    changes, overall = rows_of(result.table("slice_changes")), overall_periods(result)
    metric, shown = changes[0]["metric"], changes[: len(COLOURS)]
    timeline = _Timeline(result, overall["period"], len(shown))
    parts = _each(result.table("periods"), "slice", [row["slice"] for row in shown])
    marks = _lines(timeline, parts, metric) + timeline.thin(overall)
    caption = "A line for each slice."
    if len(changes) > len(shown):
        caption = (
            f"The {len(shown)} of {len(changes):,} slices that come nearest to a lasting change."
        )
    if changed := [row for row in shown if row["verdict"] != "inconclusive"]:
        x = timeline.places[[timeline.index(row["since"]) for row in changed]]
        notes = [f"{row['slice']}\n{change_sentence(row, title_of)}" for row in changed]
        look: dict[str, Any] = {"hover": "%{text}<extra></extra>", "notes": notes}
        y = [row["after"] for row in changed]
        marks.append(Points(x, y, "Level since a change", INK, "diamond", **look))
    return timeline.plot("over time, by slice", caption, marks, metric)


def traffic(result: Result, drawn: Drawn) -> Plot | None:
    """What needs no truth, and how much of the truth is there."""
    if "periods" not in result.tables or "model" in (table := overall_periods(result)):
        return None
    axes = {
        "rows": Axis("Rows", from_zero=True, large=bool(table["rows"].max() >= 1e5)),
        "labelled": Axis("Labelled", from_zero=True, percent=True),
        "selection_rate": Axis("Share flagged", from_zero=True),
        "psi": Axis("PSI", from_zero=True),
    }
    if not (result.data["unlabelled"] and result.metrics):
        del axes["labelled"]
    axes = {k: up for k, up in axes.items() if k in table and not np.isnan(table[k]).all()}
    timeline, panels = _Timeline(result, table["period"], len(axes)), list[Panel]()
    noisy = "psi" in axes and np.nanmedian(table["psi_by_chance"]) > _NOISY
    for name, up in axes.items():
        rows = table["rows"] > 0 if name == "rows" else table["rows"]
        marks = timeline.series({name: table[name]}, name, rows)
        marks += timeline.thin(table) if name == "labelled" else []
        if name == "psi" and noisy:
            chance = timeline.mean(table["psi_by_chance"], rows * (table["psi_by_chance"] > 0))
            marks.append(Guide(timeline.x, chance, "By chance", legend=False))
        last = len(panels) == len(axes) - 1
        panels.append(Panel(marks, timeline.axis if last else replace(timeline.axis, title=""), up))
    caption = "From every row, with a truth or without."
    if "psi" in axes:
        caption += (
            " PSI, the population stability index, is how far the model's output has moved since "
            "the first period: 0.25 is far."
        ) + " In periods this small, chance alone gives the dotted line." * bool(noisy)
    caption += timeline.caption([mark for panel in panels for mark in panel.marks])
    return Plot("Traffic", caption, panels, 80 + 150 * len(panels), wide=True)
