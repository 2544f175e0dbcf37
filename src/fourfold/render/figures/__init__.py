"""Every figure, described once for notebooks, the page and print."""

from collections.abc import Callable

from fourfold.catalog.definition import normalised
from fourfold.errors import InputError, listed, quoted
from fourfold.render.figures import (
    curves,
    estimates,
    grids,
    periods,
    rankings,
    reliability,
    residuals,
    thresholds,
)
from fourfold.render.figures.chart import Chart, as_chart
from fourfold.render.figures.marks import Plot
from fourfold.result import Drawn, Result

# Most telling first: a report's main picture is the first that it has.
_FIGURES: dict[str, Callable[[Result, Drawn], Plot | None]] = {
    "checks": estimates.checks,
    "differences": estimates.differences,
    "ranking": rankings.ranking,
    "pairs": rankings.pairs,
    "periods": periods.periods,
    "slice_periods": periods.slice_periods,
    "traffic": periods.traffic,
    "segments": estimates.segments,
    "slices": estimates.slices,
    "bias": estimates.bias,
    "confusion": grids.confusion,
    "residuals": residuals.residuals,
    "classes": estimates.classes,
    "residual_histogram": residuals.residual_histogram,
    "roc": curves.roc,
    "pr": curves.pr,
    "thresholds": thresholds.thresholds,
    "cost": thresholds.cost,
    "scores": thresholds.scores,
    "lift": curves.lift,
    "gains": reliability.gains,
    "calibration": reliability.calibration,
    "net_benefit": curves.net_benefit,
    "metrics": estimates.metrics,
}
_ALIASES = {
    "changes": "periods",
    "comparisons": "differences",
    "confusion_matrix": "confusion",
    "costs": "cost",
    "decision_curve": "net_benefit",
    "distributions": "scores",
    "forest": "ranking",
    "outputs": "classes",
    "precision_recall": "pr",
    "psi": "traffic",
    "reliability": "calibration",
    "threshold": "thresholds",
    "time": "periods",
}


def drawn_from(result: Result) -> Drawn:
    """Give what a result's figures are drawn from."""
    assert result.drawn
    return result.drawn(result)


def all_plots(result: Result, drawn: Drawn) -> dict[str, Plot]:
    """Describe every figure that a result has."""
    return {name: plot for name, draw in _FIGURES.items() if (plot := draw(result, drawn))}


def all_charts(result: Result, drawn: Drawn) -> dict[str, Chart]:
    """Give every figure that a result has, for Plotly."""
    return {name: as_chart(plot) for name, plot in all_plots(result, drawn).items()}


def one_plot(result: Result, drawn: Drawn, name: str | None) -> Plot:
    """Describe a figure by name, or else the main one."""
    key = None if name is None else normalised(str(name))
    for known, draw in _FIGURES.items():
        if (key is None or known == _ALIASES.get(key, key)) and (plot := draw(result, drawn)):
            return plot
    raise InputError(
        f"This report has no figure called {quoted(name)}. "
        f"It has {listed(list(all_plots(result, drawn)), most=20)}."
    )
