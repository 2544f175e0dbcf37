"""Test series of periods' values for a step, with the periods as the units."""

from typing import NamedTuple

import numpy as np

from fourfold.inputs.containers import Array

SHORTEST = 2
"""The fewest periods on either side of a change. One period alone is an outlier."""
_ORDERS, _MOST_UNITS, _MOST_ALIKE = 999, 200, 0.95
_RECOVERED = 4
"""The t that a second step, back towards the earlier level, must reach."""


class Series(NamedTuple):
    """A metric in each period that has rows, in time order, and its variance from those rows."""

    value: Array
    noise: Array

    def weighted(self) -> tuple[Array, Array]:
        """Give the values, centred, and the inverse of their variances: 0 where there is none.

        A period varies by its rows' noise, and by what differs from day to day. That is read from
        the gaps between neighbours, which a step hardly moves.
        """
        known = np.isfinite(self.value) & np.isfinite(self.noise)
        value, noise = self.value[known], self.noise[known]
        value = value - np.median(value)
        scale = np.abs(value).max() or 1.0
        value, noise = value / scale, noise / scale / scale
        between = max(np.mean(np.diff(value) ** 2) / 2 - np.mean(noise), np.median(noise) / 4)
        centred, weight = np.zeros((2, known.size))
        centred[known], weight[known] = value, 1 / (between + noise) if between else 1.0
        return centred, weight

    @property
    def units(self) -> int:
        """How many periods can be used."""
        return int(np.count_nonzero(np.isfinite(self.value) & np.isfinite(self.noise)))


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
    """Set each series' largest step against those of the periods in random orders."""
    series = [one.weighted() for one in every]
    # Long series are tested in runs of periods, and dated period by period.
    unit = np.arange(size := series[0][0].size) * min(_MOST_UNITS, size) // size
    orders = np.tile(np.arange(unit[-1] + 1), (_ORDERS + 1, 1))
    orders[1:] = np.random.default_rng(seed).permuted(orders[1:], axis=1)
    statistics = np.empty((len(series), len(orders)))
    for out, (value, weight) in zip(statistics, series, strict=True):
        pooled = np.bincount(unit, weight)
        value = np.bincount(unit, value * weight) / np.where(pooled > 0, pooled, 1)
        out[:] = _statistic(value[orders], pooled[orders])
    observed, largest = statistics[:, :1] * (1 - 1e-9), statistics.max(axis=0)
    # Doubled, as for slices: periods of unequal size are not quite exchangeable.
    p_values = [np.minimum(2 * (x >= observed).mean(axis=1), 1) for x in (statistics, largest)]
    found = []
    for (value, weight), own, adjusted in zip(series, *p_values, strict=True):
        first = _first_after(value, weight)
        found.append(Step(first, float(own), float(adjusted), _has_recovered(value, weight, first)))
    return found


@np.errstate(all="ignore")
def _best_split(value: Array, weight: Array) -> tuple[Array, Array, Array]:
    """Give the best split of the last axis, the squares that it explains, and the residuals."""
    before, counted = weight.cumsum(axis=-1), (weight > 0).cumsum(axis=-1)
    whole = before[..., -1:]
    value = value - (value * weight).sum(axis=-1, keepdims=True) / whole
    sums = (value * weight).cumsum(axis=-1)
    allowed = (counted >= SHORTEST) & (counted[..., -1:] - counted >= SHORTEST)
    explained = np.where(allowed, sums * sums * whole / (before * (whole - before)), 0)
    last = explained.argmax(axis=-1, keepdims=True)
    total, mass, best = (np.take_along_axis(x, last, axis=-1) for x in (sums, before, explained))
    level = np.where(np.arange(value.shape[-1]) <= last, total / mass, total / (mass - whole))
    return last[..., 0], best[..., 0], (value - level) * np.sqrt(weight)


@np.errstate(all="ignore")
def _statistic(value: Array, weight: Array) -> Array:
    """Give the largest step's squared t, allowing for residuals that linger as an AR(1) does."""
    _, explained, residual = _best_split(value, weight)
    squares, units = (residual * residual).sum(axis=-1), np.count_nonzero(weight[0])
    # Fitting two means and a split makes neighbours' residuals less alike, by about 3 / n.
    lingering = (residual[:, 1:] * residual[:, :-1]).sum(axis=-1) / squares + 3 / units
    lingering = np.clip(lingering, -_MOST_ALIKE, _MOST_ALIKE)
    # Without any noise, rounding is all that is left over.
    noise = np.fmax(squares * (1 + lingering) / (1 - lingering), 1e-20 * explained)
    return np.nan_to_num(explained / noise * (units - 2))


def _first_after(value: Array, weight: Array) -> int:
    after = max(int(_best_split(value, weight)[0]), np.flatnonzero(weight)[SHORTEST - 1]) + 1
    return after + int(np.flatnonzero(weight[after:])[0])


def _has_recovered(value: Array, weight: Array, first: int) -> bool:
    if (units := np.count_nonzero(weight[first:])) < 2 * SHORTEST:
        return False
    last, explained, residual = _best_split(value[first:], weight[first:])
    cuts = [first, first + int(last) + 1]
    sides = list(zip(np.split(value, cuts), np.split(weight, cuts), strict=True))
    # A few thinly labelled periods must not explain a change away.
    if sides[2][1].sum() < (SHORTEST - 0.5) * np.median(weight[first:]) or not sides[0][1].any():
        return False
    before, during, since = (np.average(x, weights=w) for x, w in sides)
    squares = residual @ residual + sides[0][1] @ (sides[0][0] - before) ** 2
    clear = explained * (units + np.count_nonzero(weight[:first]) - 3) > _RECOVERED**2 * squares
    return bool(clear and (since - before) / (during - before or 1) < 0.5)
