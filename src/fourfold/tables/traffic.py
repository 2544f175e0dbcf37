"""Each period's rows, with a truth or without: how many, how many labelled, and how scored."""

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.task import Task
from fourfold.inputs.traffic import Tally, Traffic
from fourfold.result import Table

_BINS, _MOST_CLASSES = 10, 20


@np.errstate(all="ignore")
def traffic_columns(traffic: Traffic, task: Task, row: Array, owner: Array) -> Table:
    """Give "rows", "labelled" and, where they apply, "selection_rate", "psi" and "psi_by_chance".

    `row` is the table's row for each slice of the traffic, and `owner` each row's slice of `by`.
    """
    sums = np.column_stack([np.bincount(row, x, owner.size) for x in traffic.sums.T])
    rows, labelled, weight = sums.T[:3]
    table: Table = {"rows": rows.round().astype(np.int64), "labelled": labelled / rows}
    if task.kind == "binary" and task.predictions:
        table["selection_rate"] = _flagged(traffic, task, sums, row) / weight
    of_labels = task.kind == "multiclass" or (task.kind == "binary" and not task.scores)
    tally = traffic.predicted if of_labels else traffic.levels
    table["psi"], table["psi_by_chance"] = np.full((2, owner.size), np.nan)
    if tally and task.kind != "multilabel" and tally.weight.size:
        entries = row[tally.group]
        for own in np.unique(owner).tolist():
            mine = np.flatnonzero(owner == own)
            found = _stability(tally, entries - mine[0], rows[mine], not of_labels)
            table["psi"][mine], table["psi_by_chance"][mine] = found
    return table


def _flagged(traffic: Traffic, task: Task, sums: Array, row: Array) -> Array | float:
    if task.threshold is None and (tally := traffic.predicted):
        positive = np.array([label == task.classes[1] for label in tally.values.tolist()])
        return np.bincount(row[tally.group], tally.weight * positive[tally.code], len(sums))
    reached = sums[:, 3:]
    if task.confidence or not reached.size:
        return np.nan
    return reached[:, task.score_columns[0][1] if reached.shape[1] > 1 else 0]


def _stability(tally: Tally, period: Array, rows: Array, ordered: bool) -> tuple[Array, Array]:
    """Give the population stability index of some periods, and what sampling alone would give.

    The reference is the first period, or a later one if the first are far smaller than is usual.
    """
    kept = (period >= 0) & (period < rows.size)
    period, code, weight = period[kept], tally.code[kept], tally.weight[kept]
    # A period whose rows all have no weight says nothing.
    rows = rows * (np.bincount(period, weight, rows.size) > 0)
    if not rows.any():
        return np.full(rows.size, np.nan), np.full(rows.size, np.nan)
    first = int(np.argmax(2 * rows >= np.median(rows[rows > 0])))
    reference = np.bincount(code, weight * (period == first), tally.values.size)
    if ordered:
        rising = tally.values.argsort()
        below = np.zeros(reference.size)
        below[rising] = reference[rising].cumsum() - reference[rising] / 2
        # The first and the last bin take in whatever lies beyond the reference's scores.
        bins = np.minimum(_BINS * below / reference.sum(), _BINS - 1).astype(np.intp)
        if np.unique(bins[reference > 0]).size == 1:
            bins = np.sign(tally.values - tally.values[reference.argmax()]) + 1
    else:
        # Ties between classes are broken by name, since their codes differ from route to route.
        names = np.array(list(map(str, tally.values.tolist())))
        bins = np.minimum(np.lexsort([names, -reference]).argsort(), _MOST_CLASSES)
    size = int(bins.max()) + 1
    table = np.bincount(period * size + bins[code], weight, rows.size * size).reshape(-1, size)
    table = table[:, table.any(axis=0)]
    # Half a row in each bin keeps an empty one from making the index infinite.
    counts = table / table.sum(axis=1, keepdims=True) * rows[:, None] + 0.5
    shares = counts / counts.sum(axis=1, keepdims=True)
    psi = ((shares - shares[first]) * np.log(shares / shares[first])).sum(axis=1)
    by_chance = (
        (table.shape[1] - 1) * (1 / rows + 1 / rows[first]) * (np.arange(rows.size) != first)
    )
    return psi, np.where(np.isnan(psi), np.nan, by_chance)
