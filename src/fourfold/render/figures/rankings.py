"""Figures of many models: the forest plot of their ranking, and the grid of their pairs."""

import numpy as np

from fourfold.render.comparison import lead_of
from fourfold.render.figures.grids import grid_axes, grid_size
from fourfold.render.figures.marks import (
    BLUE,
    MOST_NAMED,
    MUTED,
    Panel,
    Plot,
    Points,
    Symbol,
    label,
)
from fourfold.render.figures.rows import dots, in_rows, of_rows
from fourfold.render.labels import distinct
from fourfold.render.phrases import of_all, title_of, value_text
from fourfold.result import Drawn, Result, rows_of

_OUTCOMES: dict[str, tuple[str, str, Symbol]] = {
    "decided": ("Row is better", BLUE, "square"),
    "inconclusive": ("Inconclusive", MUTED, "circle"),
    "untested": ("Not tested", MUTED, "tick"),
}


def _of_all(result: Result) -> str:
    return of_all(MOST_NAMED, len(result.settings["models"]))


def ranking(result: Result, drawn: Drawn) -> Plot | None:
    """Each model's first metric with its interval, best first."""
    if "ranking" not in result.tables:
        return None
    rows, title = rows_of(result.table("ranking"))[:MOST_NAMED], title_of(lead_of(result))
    tested = any(row["rank_low"] for row in rows)
    kinds = [("could be the best" if x["rank_low"] == 1 else "others") * tested for x in rows]
    names = [label(row["model"]) for row in rows]
    notes = [
        name + f"\nRanks {row['rank_low']} to {row['rank_high']}" * bool(row["rank_low"])
        for name, row in zip(names, rows, strict=True)
    ]
    marks = dots(notes, [[row[key] for row in rows] for key in ("value", "low", "high")], kinds)
    caption = "Best first." + tested * (
        " Models are tested in pairs on the same rows, so two may differ though their intervals "
        "overlap."
    )
    return of_rows("Ranking", caption + _of_all(result), in_rows(names, marks, title))


def pairs(result: Result, drawn: Drawn) -> Plot | None:
    """The verdict on each pair of models, in the row of the one that ranks higher."""
    if "pairs" not in result.tables:
        return None
    models, table = result.table("ranking")["model"][:MOST_NAMED], result.table("pairs")
    place, names = {name: at for at, name in enumerate(models)}, list(map(label, models))
    # Three hundred notes with two whole names each would outweigh the rest of a page.
    short = distinct(names, 40)
    cells: dict[str, list[tuple[int, int, str]]] = {outcome: [] for outcome in _OUTCOMES}
    columns = (table[x] for x in ("model", "reference", "difference", "p_adjusted", "verdict"))
    for model, reference, gap, p_value, verdict in zip(*columns, strict=True):
        if model in place and reference in place:
            outcome = "decided" if verdict != "inconclusive" else verdict
            row, column = sorted((place[model], place[reference]))
            change = gap if row == place[model] else 0 - gap
            note = f"{short[row]}\nminus {short[column]}\n{value_text(change)}"
            cells["untested" if np.isnan(p_value) else outcome].append((column, row, note))
    marks = [
        Points(x, y, *_OUTCOMES[outcome], hover="%{text}<extra></extra>", notes=notes)
        for outcome, own in cells.items()
        if own
        for x, y, notes in [map(list, zip(*own, strict=True))]
    ]
    caption = (
        f"Each row's model against each column's on {title_of(lead_of(result))}, corrected for the "
        "number of pairs."
    )
    x, y = grid_axes(names, names, "", "")
    width, height = grid_size(x, y)
    return Plot("Pairs", caption + _of_all(result), [Panel(marks, x, y)], height, width=width)
