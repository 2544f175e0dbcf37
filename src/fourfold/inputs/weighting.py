"""Sampling weights and frequencies, checked and made one weight for each row."""

from math import frexp, ldexp

import numpy as np

from fourfold.errors import InputError, option
from fourfold.inputs.columns import (
    extremes,
    non_negative,
    weights,
)
from fourfold.inputs.containers import Array
from fourfold.inputs.given import (
    Columns,
)
from fourfold.inputs.labels import is_whole

# Weights beyond this range are scaled, so that products of four totals stay finite.
_ORDINARY_WEIGHTS = (1e-30, 1e30)
NOTHING_COUNTS = "Every row has a weight or a frequency of zero. Some row must count."


def read_weights(
    given: Columns, part: bool
) -> tuple[Array | None, Array | None, float, Array | None]:
    """Give the weights, the frequencies, the weights' unit, and the rows that count if not all."""
    weight = frequency = None
    unit, some_zero, read = 1.0, False, non_negative if part else weights
    if given.frequency:
        weight = frequency = read(given.frequency)
        if not is_whole(frequency):
            remedy = f"Frequencies count rows; for sampling weights use {option('sample_weight')}."
            given.frequency.refuse(np.floor(frequency) < frequency, "fractional value", remedy)
        some_zero = not frequency.all()
    if given.sample_weight:
        weight = read(given.sample_weight)
        same = weight is given.sample_weight.values
        low, high = given.sample_weight.ends if same else extremes(weight)
        if not _ORDINARY_WEIGHTS[0] < high < _ORDINARY_WEIGHTS[1]:
            unit = ldexp(0.5, frexp(high)[1])
            weight = weight / unit
        some_zero |= low / unit == 0
        if frequency is not None:
            weight = weight * frequency
    counting = np.flatnonzero(weight) if some_zero and weight is not None else None
    if counting is not None and not counting.size and not part:
        raise InputError(NOTHING_COUNTS)
    return weight, frequency, unit, counting
