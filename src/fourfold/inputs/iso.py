"""Long Polars columns of timestamps as ISO 8601 text, read without an object for each row."""

from typing import Any

import numpy as np

from fourfold.inputs.columns import Column, column
from fourfold.inputs.containers import library_of
from fourfold.inputs.times import OFFSET_BITS, Times, read_times

FEWEST = 1 << 12
_LOCAL = r"[1-9][0-9]{{3}}-[0-9]{{2}}-[0-9]{{2}}{}[0-9]{{2}}:[0-9]{{2}}:[0-5][0-9](\.[0-9]+)?"
_ZONES = {0: "", 1: "Z", 6: "[+-][01][0-9]:[0-5][0-9]"}
"""By their number of characters."""


def iso_times(texts: Any, name: str, locate: Any) -> Times | None:
    """Give what `read_times` would; None unless every row is a time of the first row's form."""
    if library_of(texts) != "polars" or len(texts) < FEWEST:
        return None
    import polars as pl

    if texts.dtype != pl.String or texts.null_count() or (between := texts[0][10:11]) not in "T ":
        return None
    forms = {width: f"^{_LOCAL.format(between)}{zone}$" for width, zone in _ZONES.items()}
    width = next((x for x, form in forms.items() if texts.head(1).str.contains(form).all()), None)
    if width is None or not texts.str.contains(forms[width]).all():
        return None
    local = texts.str.head(-width) if width else texts
    # Polars reads a format without fractions five times as fast.
    seconds = local.str.head(19).str.to_datetime(
        f"%Y-%m-%d{between}%H:%M:%S", time_unit="ms", strict=False, cache=False
    )
    if seconds.null_count():
        return None
    ticks = seconds.to_physical() + local.str.slice(20, 3).str.pad_end(3, "0").cast(pl.Int64)
    zones = column(texts.str.tail(width), name) if width else Column(np.zeros(1, int), name, [""])
    examples = [f"2000-01-01T00:00:00{zone}" for zone in zones.categories or ()]
    known = read_times(Column(np.arange(len(examples)), name, examples))
    offsets = (known.values & (1 << OFFSET_BITS) - 1)[zones.values]
    return Times(ticks.to_numpy() << OFFSET_BITS | offsets, name, locate=locate, basis=known.basis)
