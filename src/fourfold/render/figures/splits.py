"""The figures of a split."""

from typing import Any

import numpy as np

from fourfold.errors import InputError, counted
from fourfold.models.trees.splits import Split
from fourfold.render.blocks import cell
from fourfold.render.figures.marks import (
    LONGEST_IN_LEGEND,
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


def rss(best: Split | None, feature: Any) -> Plot:
    """The RSS against the split point or, for the categories that were split on, their means."""
    if best is None:
        raise InputError("No split lowers the RSS, so there is no figure to draw.")
    if best.means and feature == best.feature:
        return _means(best)
    curve, lowest, whole = ((x["x"], x["y"], x["name"]) for x in best.chart(feature)["data"])
    marks = [Line(*curve, hover="x+y"), Points(*lowest, hover="x+y"), Guide(*whole)]
    name, least = label(feature), cell(np.float64(lowest[1][0]))
    if feature == best.feature:
        title, caption = f"Split on {name}", f"The best split of all lowers the RSS to {least}."
    else:
        marks.append(Guide(whole[0], [best.rss] * 2, "Chosen split", "dash"))
        title = f"Not chosen: {name}"
        caption = f"At best its RSS is {least}, against {cell(best.rss)} for the chosen split."
    across = Axis(shortened(name, LONGEST_IN_LEGEND))
    return Plot(title, caption, [Panel(marks, across, axis_over("RSS", best.parent_rss))])


def _means(best: Split) -> Plot:
    marks: list[Mark] = []
    names: list[str] = []
    for place, (side, leaf, own) in enumerate(best.sides()):
        notes = [f"{label(x.name)}\n{cell(x.mean)} in {counted(x.rows, 'row')}" for x in own]
        means, rows = [x.mean for x in own], np.arange(len(own)) + len(names)
        hover = "%{text}<extra></extra>"
        marks += [Points(means, rows, side, place=place, hover=hover, notes=notes)]
        marks += [Upright(leaf.value, "A side's mean")]
        names += [x.name for x in own]
    size = len(best.means or ())
    caption = (
        f"The best split of all lowers the RSS to {cell(best.rss)}. Each side predicts its own "
        "mean, which a line marks."
    ) + f" Shown: the largest {len(names)} of {size:,} categories." * (len(names) < size)
    panel = in_rows(names, marks, "Mean in the category")
    return of_rows(f"Split on {label(best.feature)}", caption, panel)
