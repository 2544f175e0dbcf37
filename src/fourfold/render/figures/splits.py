"""The figures of a split."""

from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.errors import InputError, counted
from fourfold.models.trees.curves import Category
from fourfold.models.trees.splits import Split
from fourfold.render.blocks import cell
from fourfold.render.figures.marks import (
    LONGEST_IN_LEGEND,
    MOST_NAMED,
    Axis,
    Guide,
    Line,
    Mark,
    Panel,
    Plot,
    Points,
    Upright,
    label,
)
from fourfold.render.figures.rows import in_rows, of_rows
from fourfold.render.figures.scales import axis_over
from fourfold.render.labels import shortened
from fourfold.render.notation import in_one_notation
from fourfold.render.phrases import of_all

_FEWEST_ROWS = 3


def rss(best: Split | None, feature: Any) -> Plot:
    """The RSS against the split point or, for the categories that were split on, their means."""
    if best is None:
        raise InputError("No split lowers the RSS, so there is no figure to draw.")
    if best.means and feature == best.feature:
        return _means(best)
    curve, lowest, whole = best.chart(feature)["data"]
    name, least = label(feature), cell(np.float64(lowest["y"][0]))
    across, width = Axis(shortened(name, LONGEST_IN_LEGEND)), 0
    x, at = curve["x"], lowest["x"]
    if not isinstance(at[0], float):
        # Dates, huge integers and a split on being missing have no place among floats.
        names = ["missing apart" if one is None else str(one) for one in x]
        x, at = list(range(len(x))), [x.index(at[0])]
        across = replace(across, names=names, lines=1)
        width = 80 + 16 * len(names) * (len(names) <= MOST_NAMED)
    known = [one for one in x if one is not None]
    ends = [known[0], known[-1]]
    marks: list[Mark] = [
        Line(x, curve["y"], "RSS", hover="x+y"),
        Points(at, lowest["y"], lowest["name"], hover="x+y"),
        Guide(ends, [best.parent_rss] * 2, whole["name"]),
    ]
    if feature == best.feature:
        title = f"Split on {name}"
        caption = f"The best single split, at {best.left.rule}, lowers the RSS to {least}."
    else:
        marks.append(Guide(ends, [best.rss] * 2, "Chosen split", "dash"))
        title = f"Not chosen: {name}"
        least, chosen = in_one_notation([least, cell(best.rss)])
        caption = f"At best its RSS is {least}, against {chosen} for the chosen split."
    return Plot(
        title, caption, [Panel(marks, across, axis_over("RSS", best.parent_rss))], width=width
    )


def _means(best: Split) -> Plot:
    marks: list[Mark] = []
    names: list[str] = []
    size, shown = len(best.means or ()), 0
    for place, (side, leaf, largest) in enumerate(best.sides()):
        # A page must not give away a row's value, as the mean of a tiny category would.
        own = [one for one in largest if one.rows >= _FEWEST_ROWS]
        shown += len(own)
        own = own or [Category(f"(all on the {side.lower()})", leaf.value, leaf.rows)]
        notes = [f"{label(x.name)}\n{cell(x.mean)} in {counted(x.rows, 'row')}" for x in own]
        means, rows = [x.mean for x in own], np.arange(len(own)) + len(names)
        hover = "%{text}<extra></extra>"
        marks += [Points(means, rows, side, place=place, hover=hover, notes=notes)]
        marks += [Upright(leaf.value, "A side's mean")]
        names += [x.name for x in own]
    caption = (
        f"The best single split lowers the RSS to {cell(best.rss)}. Each side predicts its own "
        "mean, which a line marks."
    ) + of_all(shown, size, "largest", "categories")
    panel = in_rows(names, marks, "Mean in the category")
    return of_rows(f"Split on {label(best.feature)}", caption, panel)
