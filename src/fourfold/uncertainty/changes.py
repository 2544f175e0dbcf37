"""Test series of periods' values for a lasting change, with the periods as the units."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fourfold.inputs.containers import Array

SHORTEST = 3
"""The fewest periods on either side of a change. Fewer are outliers."""
_ORDERS, _MOST_UNITS, _MOST_ALIKE, _LONGEST_OUTAGE = 999, 200, 0.95, 5
_OUTLYING, _MOST_BIAS, _RECOVERED = 2.5, 2, 4
"""In standard errors: an outlier; a small period's bias; and a step back to the earlier level."""
_MEDIAN_SQUARE = 0.455
"""Of a standard normal variable."""


class Series(NamedTuple):
    """A metric in each period that has rows, in time order, and its variance from those rows."""

    value: Array
    noise: Array
    bias: Array
    """What any bias of a small sample is in proportion to, as a standard error."""

    @property
    def known(self) -> Array:
        """Marks the periods that can be used."""
        return np.isfinite(self.value) & np.isfinite(self.noise)

    def weighted(self) -> tuple[Array, Array]:
        """Give the values, centred, and the inverse of their variances: 0 where there is none.

        A period varies by its rows' noise, and by what differs from day to day. That is read from
        the gaps between neighbours, whose median neither a change nor an outlier moves much.
        """
        value, noise, bias = (x[self.known] for x in self)
        value = value - np.median(value)
        scale = np.abs(value).max() or 1.0
        value, noise, bias = value / scale, noise / scale / scale, bias / scale
        gaps = np.diff(value) ** 2 / 2
        usual = np.median(gaps) / _MEDIAN_SQUARE or gaps.mean() or 1.0
        weight = 1 / (max(usual - np.median(noise), np.median(noise) / 4) + noise)
        # Average precision, say, reads higher on fewer rows. More traffic must not look worse.
        bias = bias - np.average(bias, weights=weight)
        if spread := weight @ (bias * bias):
            value = value - bias * np.clip(
                weight @ (bias * value) / spread, -_MOST_BIAS, _MOST_BIAS
            )
        both = np.zeros((2, self.value.size))
        both[:, self.known] = _without_outliers(value, weight), weight
        return both[0], both[1]


class Step(NamedTuple):
    """The likeliest change in one series."""

    first: int
    """The place of the first period after it."""
    p_value: float
    p_adjusted: float
    """For the number of series, by the largest statistic of all (Westfall and Young)."""
    recovered: bool
    """The last periods are clearly back at the earlier level."""


def steps(every: list[Series], seed: int) -> list[Step]:
    """Set each series' clearest change against those of the periods in random orders."""
    series = [one.weighted() for one in every]
    # Long series are tested in runs of periods, and dated period by period.
    unit = np.arange(size := series[0][0].size) * min(_MOST_UNITS, size) // size
    orders = np.tile(np.arange(unit[-1] + 1), (_ORDERS + 1, 1))
    orders[1:] = np.random.default_rng(seed).permuted(orders[1:], axis=1)
    statistics = np.empty((len(series), len(orders)))
    for out, (value, weight) in zip(statistics, series, strict=True):
        pooled = np.bincount(unit, weight)
        value = np.bincount(unit, value * weight) / np.where(pooled > 0, pooled, 1)
        # Periods run down the first axis, along which NumPy's running sums are fastest.
        own = np.ascontiguousarray(orders[pooled[orders] > 0].reshape(len(orders), -1).T)
        out[:] = _statistic(value[own], pooled[own], _ranks(value)[own])
    observed, largest = statistics[:, :1] * (1 - 1e-9), statistics.max(axis=0)
    # Doubled, as for slices: periods of unequal size are not quite exchangeable.
    p_values = [np.minimum(2 * (x >= observed).mean(axis=1), 1) for x in (statistics, largest)]
    found = []
    for (value, weight), alone, adjusted in zip(series, *p_values, strict=True):
        known = np.flatnonzero(weight)
        value, weight = value[known, None], weight[known, None]
        first = int(_step(value, weight)[0][0]) + 1
        recovered = _has_recovered(value, weight, first)
        found.append(Step(int(known[first]), float(alone), float(adjusted), recovered))
    return found


def _ranks(value: Array) -> Array:
    rising = np.sort(value)
    return (rising.searchsorted(value) + rising.searchsorted(value, "right")) / 2


def _without_outliers(value: Array, weight: Array) -> Array:
    """Pull each value to within reach of the running median, which keeps steps and trends."""
    median = np.empty(value.size)
    # The window narrows towards the ends, where a change may have lasted only so long.
    for half in range(SHORTEST - 1, min(_LONGEST_OUTAGE, (value.size - 1) // 2) + 1):
        median[half:-half] = np.median(sliding_window_view(value, 2 * half + 1), axis=1)
    median[: SHORTEST - 1], median[1 - SHORTEST :] = median[SHORTEST - 1], median[-SHORTEST]
    reach = _OUTLYING / np.sqrt(weight)
    return np.clip(value, median - reach, median + reach)


def _statistic(value: Array, weight: Array, ranks: Array) -> Array:
    """Give, for each column, the squared t of a step or, if that is larger, of a trend in ranks."""
    return np.maximum(_squared_t(*_step(value, weight)[1:]), _squared_t(*_trend(ranks, weight)))


def _centred(value: Array, weight: Array) -> Array:
    return value - (value * weight).sum(axis=0) / weight.sum(axis=0)


def _step(value: Array, weight: Array) -> tuple[Array, Array, Array]:
    """Give the last place before the best step, the squares that it explains, and the residuals."""
    value, before = _centred(value, weight), weight.cumsum(axis=0)
    sums, whole = (value * weight).cumsum(axis=0), before[-1]
    inner = slice(SHORTEST - 1, -SHORTEST)
    explained = sums[inner] ** 2 * whole / (before[inner] * (whole - before[inner]))
    last = explained.argmax(axis=0) + SHORTEST - 1
    total, mass = (x[last, np.arange(last.size)] for x in (sums, before))
    level = np.where(np.arange(len(value))[:, None] <= last, total / mass, total / (mass - whole))
    return last, explained.max(axis=0), (value - level) * np.sqrt(weight)


def _trend(value: Array, weight: Array) -> tuple[Array, Array]:
    value, time = _centred(value, weight), _centred(np.arange(len(value))[:, None], weight)
    product = (value * time * weight).sum(axis=0)
    slope = product / (time * time * weight).sum(axis=0)
    return slope * product, (value - slope * time) * np.sqrt(weight)


@np.errstate(all="ignore")
def _squared_t(explained: Array, residual: Array) -> Array:
    """Allow for residuals that linger as an AR(1) process does."""
    squares, units = (residual * residual).sum(axis=0), len(residual)
    # The fit makes neighbours' residuals less alike, by about 3 / n.
    lingering = (residual[1:] * residual[:-1]).sum(axis=0) / squares + 3 / units
    lingering = np.clip(lingering, -_MOST_ALIKE, _MOST_ALIKE)
    # Without any noise, rounding is all that is left over.
    noise = np.fmax(squares * (1 + lingering) / (1 - lingering), 1e-20 * explained)
    return np.where(explained > 1e-18, explained / noise * (units - 2), 0)


def _has_recovered(value: Array, weight: Array, first: int) -> bool:
    if len(value) - first < 2 * SHORTEST:
        return False
    (last,), (explained,), residual = _step(value[first:], weight[first:])
    values, weights = (np.split(x[:, 0], [first, first + last + 1]) for x in (value, weight))
    # A few thinly labelled periods must not explain a change away.
    if weights[2].sum() < (SHORTEST - 1) * np.median(weight[first:]):
        return False
    before, during, since = map(np.average, values, [None] * 3, weights)
    squares = np.sum(residual**2) + weights[0] @ (values[0] - before) ** 2
    clear = explained * (len(value) - 3) > _RECOVERED**2 * squares
    return bool(clear and (since - before) / (during - before or 1) < 0.5)
