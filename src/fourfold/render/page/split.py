"""A split or a tree as a page."""

from collections.abc import Sequence
from pathlib import Path

from fourfold.errors import counted, figure
from fourfold.models.trees.splits import Split
from fourfold.render.blocks import whole_grid
from fourfold.render.figures.chart import as_chart
from fourfold.render.figures.splits import rss
from fourfold.render.labels import shortened
from fourfold.render.notation import in_one_notation
from fourfold.render.page.document import Page
from fourfold.render.page.origin import shortener
from fourfold.render.page.report import with_charts
from fourfold.result import Findings

_MOST_FEATURES, _MOST_LEAVES = 6, 100
_LONGEST_RULE = 60


def split_page(result: Findings, best: Split | None, paths: Sequence[Path], command: str) -> Page:
    """Give the page. `best` is the first split, with its curves."""
    curves = {key: c for key, c in ((best and best.curve) or {}).items() if c.rss.size}
    features = sorted(curves, key=lambda key: curves[key].rss.min())
    features = list(dict.fromkeys([best.feature, *features]))[:_MOST_FEATURES] if best else []
    charts = {f"rss-{at}": as_chart(rss(best, key)) for at, key in enumerate(features)}
    leaves = result.tables["leaves"]
    size = len(leaves["rule"])
    before, after = in_one_notation(
        [figure(result.metrics[x].value) for x in ("parent_rss", "rss")]
    )
    what = f"A tree of {size:,} leaves"
    if best and size == 2:
        rule = leaves["rule"][0]
        on = f"on {shortened(str(best.feature), _LONGEST_RULE)}"
        what = f"Splitting {f'at {rule}' if len(rule) <= _LONGEST_RULE else on}"
    lowers = f"{what} lowers the RSS from {before} to {after}."
    files = ", ".join(shortener(paths)([str(path) for path in paths[:3]])) or "standard input"
    dropped = f" ({result.data['dropped']:,} dropped)" * bool(result.data["dropped"])
    title = "Leaves" + f" (the first {_MOST_LEAVES} of {size:,})" * (size > _MOST_LEAVES)
    weighted = leaves["weight"] != leaves["rows"]
    shown = {name: x[:_MOST_LEAVES] for name, x in leaves.items() if weighted or name != "weight"}
    return with_charts(
        "split.html",
        charts,
        kind="Least-squares split",
        finding=lowers if size > 1 else "No split lowers the RSS.",
        measured=f"Regression on {counted(result.data['rows'], 'row')} of {files}{dropped}.",
        warnings=[],
        details=[whole_grid(title, shown)],
        methods=[
            "The best threshold or grouping of every feature is found, and each side predicts its "
            "mean. The figures are for the first split. The RSS is measured on the rows that chose "
            "the splits, so it is optimistic."
        ],
        command=command,
        from_files=bool(paths),
    )
