"""What a page says of time: what has changed, and how that was found."""

from collections.abc import Iterator
from math import isnan

import numpy as np

from fourfold.render import periods
from fourfold.render.blocks import cell
from fourfold.render.phrases import noun_of, title_of
from fourfold.result import Result


def has_changed(result: Result) -> bool:
    """Tell whether a lasting change was found, in all rows or in a slice."""
    return bool(periods.lasting_changes(result) or periods.lasting_changes(result, "slice_changes"))


def statements(result: Result) -> list[str]:
    """Give the finding in one piece, and then whatever adds to it."""
    if "periods" not in result.tables:
        return []
    said = []
    if changed := periods.lasting_changes(result):
        first = periods.change_sentence(changed[0], title_of)
        if changed[0]["from_prevalence"] and not isnan(changed[0]["from_prevalence"]):
            first += f" Prevalence alone explains {periods.explained_share(changed[0])} of that."
        others = " ".join(periods.other_changes(changed, noun_of))
        said = [first, others, periods.prevalence(changed, noun_of)]
    elif in_slices := periods.in_slices(result, noun_of):
        said = [*in_slices, "In all rows together, no lasting change was found."]
    elif "changes" in result.tables:
        said = _no_change(result)
    if shift := periods.shift(result):
        said.append(shift[0].upper() + shift[1:])
    elif not result.plan.measures:
        said += _no_shift(result)
    return list(filter(None, said))


def _no_change(result: Result) -> list[str]:
    these = periods.these_periods(result)
    if why := periods.why_untested(result):
        return [f"Change was not tested over {these}, since {why}."]
    return [f"No lasting change was found over {these}.", periods.passing_change(result, noun_of)]


def _no_shift(result: Result) -> list[str]:
    these, table = periods.these_periods(result), periods.overall_periods(result)
    if (known := np.flatnonzero(~np.isnan(table["psi"]))).size < 2:
        return [f"Without a truth, only what the model said is shown, over {these}."]
    psi, by_chance = (cell(float(table[x][known[-1]])) for x in ("psi", "psi_by_chance"))
    return [
        f"No large, lasting shift was found in what the model said over {these}.",
        f"The population stability index is {psi} in the last period, where chance alone gives "
        f"{by_chance}. By custom, 0.25 is large.",
    ]


def methods(result: Result) -> Iterator[str]:
    """Say how the periods were measured and tested."""
    if "periods" not in result.tables:
        return
    if result.plan.measures and "confidence" in result.settings:
        yield (
            "Intervals of all rows allow for errors that linger, by batch means; a period's "
            "interval takes its rows as they are."
        )
    if "changes" in result.tables and not periods.why_untested(result):
        yield (
            "Each metric is tested for one lasting step, with the periods as units, allowing for "
            "the number of metrics."
        )
    if "psi" in periods.overall_periods(result):
        yield (
            "The population stability index sets each period's outputs against those of the first "
            "that is not small. It shows that the rows have changed, not that the model is worse."
        )
