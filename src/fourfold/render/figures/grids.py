"""The confusion matrix, and the axes and size of any grid of names."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.render.blocks import cell
from fourfold.render.figures.marks import (
    INK,
    LETTER,
    MOST_NAMED,
    MUTED,
    PAPER,
    WIDEST,
    Axis,
    Cells,
    Panel,
    Plot,
    Text,
    label,
)
from fourfold.render.notation import with_suffix
from fourfold.render.phrases import binary_names, of_the_reference
from fourfold.result import Drawn, Result, Table

_MOST_CLASSES, _MOST_NUMBERED = 100, 12
_LONGEST_HEAD = 12


def confusion(result: Result, drawn: Drawn) -> Plot | None:
    """The confusion matrix, shaded by each cell's share of its true class."""
    if "confusion" not in result.tables:
        return None
    table, labels = result.table("confusion"), result.settings["labels"]
    caption, titles = "Shading is the share of the true class.", ("Predicted", "True")
    if result.task == "multilabel":
        counts = np.reshape(table["count"], (-1, 4))[:, ::-1]
        worst = np.sort(np.argsort(-counts[:, 1:3].sum(axis=1), kind="stable")[:MOST_NAMED])
        counts, titles = counts[worst], ("", "")
        totals = counts.reshape(-1, 2, 2).sum(axis=2).repeat(2, axis=1)
        across, down = ["TP", "FN", "FP", "TN"], [label(labels[at]) for at in worst]
    else:
        worst = _weakest(result) if len(labels) > _MOST_CLASSES else np.arange(len(labels))
        counts, totals = _matrix(table, labels, worst)
        across = down = [label(labels[at]) for at in worst]
    if result.task == "binary":
        counts, totals = counts[::-1, ::-1], totals[::-1]
        across = down = list(map(label, binary_names(result)))
    if len(down) < len(labels):
        caption += f" Shown: {len(down)} of {len(labels):,}, " + (
            "those with the most mistakes."
            if result.task == "multilabel"
            else "the classes with the lowest F1 and what each is most confused with."
        )
    caption += of_the_reference(result)
    shares = counts / np.where(totals > 0, totals, 1)
    x, y = grid_axes(across, down, *titles)
    hover = "%{y}<br>%{x}: " if result.task == "multilabel" else "True %{y}<br>Predicted %{x}<br>"
    hover += "%{customdata:,} rows, %{z:.1%} of the true class<extra></extra>"
    numbered = len(across) <= _MOST_NUMBERED
    cells = Cells(shares.round(3), key=not numbered, hover=hover, counts=_rounded(counts))
    numbers = [_numbers(counts, shares, cell)] if numbered else []
    if grid_size(x, y, *numbers)[0] > WIDEST and numbered:
        numbers = [_numbers(counts, shares, with_suffix)]
        caption += " Large counts are rounded."
    width, height = grid_size(x, y, *numbers)
    return Plot("Confusion matrix", caption, [Panel([cells, *numbers], x, y)], height, width=width)


def grid_axes(across: list[str], down: list[str], *titles: str) -> tuple[Axis, Axis]:
    """Give a grid its axes. Where columns repeat rows of long names, numbers stand for them."""
    lines = 2 if len(down) <= _MOST_NUMBERED else 1
    x, y = (Axis(a, names=b, lines=lines) for a, b in zip(titles, (across, down), strict=True))
    if across == down and len(down) > 2 and x.label_size()[0] > _LONGEST_HEAD * LETTER:
        return replace(x, numbers="only"), replace(y, numbers="before")
    return x, y


def grid_size(x: Axis, y: Axis, numbers: Text | None = None) -> tuple[int, int]:
    """Give the least width and the height at which a grid's names and numbers stay apart."""
    (long, thick), (left, high) = x.label_size(), y.label_size()
    columns, rows = len(x.names or ()), len(y.names or ())
    column = min(thick - 1, long + 4)
    if numbers:
        longest = max(len(text) - text.count(",") / 2 for text in numbers.texts)
        column = max(column, round(0.64 * numbers.size * longest) + 8)
    across = column * (columns if columns <= MOST_NAMED else 12)
    down = max(int(np.clip(34 * rows, 200, 420)), (high + 2) * min(rows, MOST_NAMED))
    return left + across + 20 + 20 * bool(y.title), down + long + 90


def _weakest(result: Result) -> Array:
    """Choose the weakest classes, worst first, each with the one that it is most confused with."""
    table = result.table("classes")
    places, shown = {name: at for at, name in enumerate(table["class"])}, dict[int, None]()
    for at in np.argsort(table["f1"], kind="stable").tolist():
        pair = dict.fromkeys((at, places.get(table["confused_with"][at], at)))
        if len(shown | pair) > MOST_NAMED:
            break
        shown |= pair
    return np.array(list(shown))


def _matrix(table: Table, labels: list[Any], shown: Array) -> tuple[Array, Array]:
    """Give the cells of some classes, and the whole weight of each one's row."""
    places, size = {name: at for at, name in enumerate(labels)}, len(labels)
    true, predicted = (np.array([places[x] for x in table[key]]) for key in ("true", "predicted"))
    count, line = np.asarray(table["count"]), np.full(size, shown.size)
    line[shown] = np.arange(shown.size)
    # The last row and column take the classes that are not shown.
    cells = np.zeros((shown.size + 1, shown.size + 1), count.dtype)
    cells[line[true], line[predicted]] = count
    return cells[:-1, :-1], np.bincount(true, count, size)[shown, None]


def _rounded(counts: Array) -> Any:
    """Keep weighted counts to four digits, which is all that a tooltip needs."""
    if (counts % 1 == 0).all():
        return counts
    return [[float(f"{count:.4g}") for count in row] for row in counts.tolist()]


def _numbers(counts: Array, shares: Array, show: Callable[[Any], str]) -> Text:
    y, x = np.indices(counts.shape).reshape(2, -1).tolist()
    colours = [PAPER if share > 0.62 else INK if share else MUTED for share in shares.flat]
    return Text(x, y, list(map(show, counts.flat)), colours, 13 if counts.shape[1] <= 6 else 10)
