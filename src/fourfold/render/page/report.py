"""A report as a page, and as a table in a notebook."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from fourfold.render import periods, skill
from fourfold.render.blocks import Block, Grid, Paragraph, cell
from fourfold.render.comparison import is_ranked
from fourfold.render.figures import all_charts, drawn_from
from fourfold.render.figures.chart import Chart
from fourfold.render.figures.chart_style import IN_THE_DARK, THEME
from fourfold.render.heading import said_first, what_was_measured
from fourfold.render.layout import blocks
from fourfold.render.models import best_first, shown_models
from fourfold.render.page import cards, words
from fourfold.render.page.document import Page, filled, with_plotly
from fourfold.render.page.live import live_data
from fourfold.render.page.methods import methods
from fourfold.render.page.origin import python_call, without_folders
from fourfold.render.phrases import binary_names
from fourfold.render.slices import most_biased
from fourfold.result import Drawn, Result
from fourfold.summaries.counts import Counts

_KINDS = {"compare": "Model comparison", "threshold": "Threshold choice"}
_LEADING = ("checks", "ranking", "differences", "pairs", "segments", "slices", "bias")
_IN_TIME = ("periods", "slice_periods", "traffic")
_FOLLOWING = ("pr", "roc", "thresholds", "cost", "scores", "lift")
_MOST_BLOCKS = 30


def report_page(result: Result, paths: Sequence[Path], command: str | None = None) -> Page:
    """Give the page. `paths` are the input files, and `command` repeats the report."""
    result = without_folders(result, paths)
    drawn = drawn_from(result)
    charts, compared = all_charts(result, drawn), result.job == "compare"
    live = live_data(result, drawn)
    if compared and not is_ranked(result):
        del charts["ranking"], charts["pairs"]
    if live:
        # The matrix beside the controls takes the figure's place.
        charts.pop("confusion", None)
    if len(charts) > 1 or live:
        charts.pop("metrics", None)
    if not result.plan.measures:
        # Without metrics, "periods" is this figure too.
        del charts["periods"]
    first = ("thresholds", "classes") * ("tuning" in result.tables) + _LEADING
    # The figure that answers the question asked comes first.
    asked = result.job != "evaluate" or "checks" in result.tables
    at = first.index("segments") * asked
    first = first[:at] + _IN_TIME + first[at:]
    leading = [name for name in first if name in charts] or list(charts)[: 0 if live else 2]
    if "differences" in leading and "pairs" in leading:
        leading.remove("pairs")
    tuning = ("cost", "thresholds") if result.plan.priced else ("thresholds", "cost")
    order = tuning * (result.job == "threshold") + _FOLLOWING
    following = [name for name in dict.fromkeys(order) if live and name in charts]
    return with_charts(
        "report.html",
        charts,
        kind=_kind(result),
        finding=words.finding(result),
        measured=what_was_measured(result),
        warnings=[note.message for note in dict.fromkeys(said_first(result) + result.warnings)],
        sequel=words.sequel(result),
        whole_names=partial(words.whole_names, result),
        **metric_values(result, shown_models(result) if compared else []),
        live=live,
        matrix=_matrix(result) if live else None,
        leading=leading,
        following=following,
        others=[name for name in charts if name not in leading + following],
        details=_details(result),
        methods=list(methods(result)),
        command=command or python_call(result, _counts_given(result, drawn)),
        from_files=bool(paths),
    )


def _kind(result: Result) -> str:
    if "checks" in result.tables:
        return "Check"
    return _KINDS.get(
        result.job, "Model over time" if "periods" in result.tables else "Model report"
    )


def metric_values(result: Result, models: list[str]) -> dict[str, Any]:
    """Give the template its cards and its list of metrics, and the menu of these `models`."""
    each = [cards.figures(result, name) for name in models] or [cards.figures(result)]
    first = models.index(cards.first_shown(result, models)) if models else 0
    entries = cards.entries(result, each[first])
    carded, ranked = cards.cards(result, entries), best_first(result) or models
    return {
        "cards": carded,
        "note": " ".join(cards.note(result, carded)),
        "entries": entries,
        "readouts": cards.readouts(result, each[first]) if result.task == "binary" else [],
        "reported": {"figures": each, "first": first},
        "models": models,
        "all_models": len(result.settings.get("models", ())),
        "menu_order": [models.index(name) for name in ranked if name in models],
    }


def with_charts(template: str, charts: dict[str, Chart], **values: Any) -> Page:
    """Fill a template that draws charts."""
    specs = {name: {"data": one.data, "layout": one.layout} for name, one in charts.items()}
    drawing = {"charts": specs, "theme": THEME, "dark": IN_THE_DARK}
    return with_plotly(
        filled(template, charts=charts, drawing=drawing, around_dates=words.around_dates, **values)
    )


def _matrix(result: Result) -> dict[str, Any]:
    counts = result.table("confusion")["count"] if "confusion" in result.tables else [None] * 4
    cells = dict(zip(("tn", "fp", "fn", "tp"), map(cell, counts), strict=True))
    return {"names": binary_names(result), "cells": cells}


def _counts_given(result: Result, drawn: Drawn) -> dict[str, int]:
    if result.job != "counts":
        return {}
    (table,) = drawn.operating.values()
    return {name: int(table[name][0]) for name in Counts._fields}


def _details(result: Result) -> list[Block]:
    """Give the written report's blocks that the page does not show in a form of its own."""
    headed = list(periods.findings(result)) if "periods" in result.tables else []
    if periods.lasting_changes(result):
        # The heading has the slices' changes only if all rows together have none.
        headed = [x for x in headed if x.lead != "Slices"]
    headed.append(Paragraph(most_biased(result)))
    if "skill" in result.tables and "checks" not in result.tables:
        headed.append(Paragraph(skill.finding(result)))

    def repeats(block: Block) -> bool:
        if isinstance(block, Grid):
            return block.table in ("metrics", "confusion")
        return block.lead == "Warning" or block in headed

    return list(
        islice((x for x in islice(blocks(result), 1, None) if not repeats(x)), _MOST_BLOCKS)
    )


def notebook_view(result: Result) -> str:
    """Give the written report as plain HTML tables, with no script."""
    return filled("notebook.html", blocks=list(blocks(result)))
