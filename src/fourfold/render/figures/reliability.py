"""Figures of how the rate of positives follows the score."""

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.render.figures.marks import (
    Axis,
    Band,
    Guide,
    Line,
    Mark,
    Panel,
    Plot,
    label,
    share_axis,
)
from fourfold.result import Drawn, Result, Series

# Where nine in ten probabilities are this near to 0 or 1, a linear axis would hide them.
_RARE = 0.1


def calibration(result: Result, drawn: Drawn) -> Plot | None:
    """The isotonic reliability curve, and the band of a calibrated model."""
    curves = drawn.calibration
    if not curves:
        return None
    binary, several = result.task == "binary", len(curves) > 1
    titles = ("Stated probability", "Share positive")
    across, up = _axes(curves, *(titles if binary else ("Top class's probability", "Share right")))
    ends = (0, 1) if across.scale == "linear" else across.limits
    assert ends

    def seen(values: Array) -> Array:
        return np.clip(values, *ends)

    data: list[Mark] = [Guide(ends, ends, "Perfect calibration")]
    hover = "Stated %{x:.3~g}<br>Observed %{y:.3~g}" + "<extra></extra>" * (not several)
    for place, (name, curve) in enumerate(curves.items()):
        x, y = seen(curve["stated"]), seen(curve["observed"])
        if "low" in curve:
            spans = f"{100 * result.settings['confidence']:g}% band if calibrated"
            data.append(Band((x, seen(curve["high"])), (x, seen(curve["low"])), place, spans))
        # A pool is level, so its ends describe it.
        corner = (np.diff(y, prepend=-1) != 0) | (np.diff(y, append=-1) != 0)
        few = x.size <= 10
        line = x[corner | few], y[corner | few], label(name), place
        data.append(Line(*line, dotted=few, legend=several, hover=hover))
    caption = "On the dotted line, probabilities mean what they say. Below it, they are too high."
    if any(isinstance(mark, Band) for mark in data):
        confidence = result.settings["confidence"]
        caption += (
            f" A calibrated model's isotonic curve would lie in the band at {100 * confidence:g}% "
            "of its points."
        )
    if across.scale != "linear":
        caption += " Values beyond an axis, such as 0, lie on its end."
    return Plot("Calibration", caption, [Panel(data, across, up)])


def _axes(curves: Series, *titles: str) -> list[Axis]:
    """Give both axes one scale: logarithmic for rare events, logit for confident models."""
    stated, observed, share = (
        np.concatenate([curve[key] for curve in curves.values()])
        for key in ("stated", "observed", "share")
    )
    near = np.minimum(stated, 1 - stated)
    if share[near <= _RARE].sum() < 0.9 * len(curves) or not near.any():
        return list(map(share_axis, titles))
    # A few extreme rows must not squeeze the rest, nor must risks too small for any event to show.
    order = np.argsort(near)
    usual = near[order][share[order].cumsum() > 0.02 * len(curves)]
    rates = np.minimum(observed, 1 - observed)
    least = min(usual[usual > 0].min(initial=_RARE), rates[rates > 0].min(initial=1))
    least = max(least, min(rates[rates > 0].min(initial=1), share @ near / len(curves)) / 20)
    low = 10 ** np.floor(np.log10(least) - 1e-9)
    if share[stated > 0.5].sum() < 0.1 * len(curves):
        high = 10 ** np.ceil(np.log10(max(stated.max(), observed.max(), 2 * low)))
        return [Axis(title, limits=(low, high), scale="log") for title in titles]
    limits = min(max(stated.min() / 2, low), 0.1), 1 - low
    return [Axis(title, limits=limits, scale="logit") for title in titles]


def gains(result: Result, drawn: Drawn) -> Plot | None:
    """The share of the positives that the highest scores capture, a tenth at a time."""
    if not drawn.gains:
        return None
    data: list[Mark] = [Guide([0, 1], [0, 1], "Chance")]
    several = len(drawn.gains) > 1
    hover = "The top %{x:.0%} of rows hold %{y:.1%} of positives%{text}"
    for place, (name, table) in enumerate(drawn.gains.items()):
        pairs = zip(table["rate"], table["lift"], strict=True)
        notes = ["", *(f"\nThis tenth: rate {rate:.3g}, lift {lift:.3g}" for rate, lift in pairs)]
        data.append(
            Line(
                np.r_[0, table["decile"] / 10],
                np.r_[0, table["captured"]],
                label(name),
                place,
                dotted=True,
                legend=several,
                hover=hover + "<extra></extra>" * (not several),
                notes=notes,
            )
        )
    panel = Panel(data, share_axis("Top share of rows"), share_axis("Share of positives"))
    return Plot("Gains", "The share of all positives among the highest scores.", [panel])
