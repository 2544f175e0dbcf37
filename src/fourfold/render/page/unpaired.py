"""A comparison of two reports on different rows, as a page."""

from collections.abc import Sequence
from pathlib import Path

from fourfold.render.blocks import Paragraph
from fourfold.render.comparison import comparison
from fourfold.render.figures import drawn_from, one_plot
from fourfold.render.figures.chart import as_chart
from fourfold.render.heading import what_was_measured
from fourfold.render.page import words
from fourfold.render.page.document import Page
from fourfold.render.page.origin import without_folders
from fourfold.render.page.report import metric_values, with_charts
from fourfold.result import Result

_METHODS = (
    "The two sets of rows are taken to be independent.",
    "The interval and p-value of each difference come from the two reports' own intervals, by "
    "the method of variance estimates recovery (Zou and Donner 2008).",
    "They are not corrected for the number of metrics; the verdict is that of the first.",
)


def unpaired_page(result: Result, paths: Sequence[Path], command: str | None = None) -> Page:
    """Give the page. `paths` are the input files, and `command` repeats the comparison."""
    result = without_folders(result, paths)
    plot = one_plot(result, drawn_from(result), "differences")
    return with_charts(
        "report.html",
        {"differences": as_chart(plot)},
        kind="Before and after",
        finding=words.finding(result),
        measured=what_was_measured(result),
        warnings=[note.message for note in result.warnings],
        whole_names=lambda _: "",
        leading=["differences"],
        details=[x for x in comparison(result) if not (isinstance(x, Paragraph) and x.lead)],
        methods=_METHODS,
        command=command or "report = after.compare_with(before)",
        from_files=bool(command and paths),
        **metric_values(result, ["before", "after"]),
        **dict.fromkeys(("sequel", "live", "others"), ()),
    )
