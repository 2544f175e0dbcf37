"""Restate a summary for other slices, classes or units of weight, so that it can be merged."""

from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.summaries.bins import Bins
from fourfold.summaries.building import Stacked
from fourfold.summaries.confusion import Confusion, Outcomes
from fourfold.summaries.whole_rows import Largest


def regrouped(
    summary: Any, owner: Array, groups: int, scale: float = 1.0, classes: Any = None
) -> Any:
    """Move each group to its place in `owner`, of `groups` in all, and scale the weights.

    `classes` gives a confusion matrix the new code of each class, and their new number.
    """

    def moved(values: Array, empty: float = 0.0) -> Array:
        out = np.full((groups, *values.shape[1:]), empty)
        out[owner] = values
        return out

    if isinstance(summary, Stacked):
        return Stacked([regrouped(part, owner, groups, scale) for part in summary.parts])
    if isinstance(summary, Outcomes):
        return Outcomes(moved(summary.weight.T).T * scale, moved(summary.square.T).T * scale**2)
    if isinstance(summary, Confusion):
        codes, count = classes or (np.arange(summary.classes), summary.classes)
        cells = (owner[summary.group], codes[summary.true], codes[summary.predicted])
        return Confusion(*cells, summary.weight * scale, summary.square * scale**2, groups, count)
    if isinstance(summary, Bins):
        return Bins(moved(summary.table) * [scale, scale**2, scale])
    if isinstance(summary, Largest):
        return Largest(moved(summary.value, np.nan))
    products = None if summary.products is None else moved(summary.products) * scale**2
    return replace(
        summary, centres=moved(summary.centres), sums=moved(summary.sums) * scale, products=products
    )
