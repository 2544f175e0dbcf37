"""What a calibrated model would show on the same rows: a test, a band, and its miscalibration.

All three read the narrow bins of `summaries.bins.GRID`, so they are the same by every route.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.summaries.base import quotient
from fourfold.summaries.bins import GRID, BinCells, Bins
from fourfold.summaries.clusters import Clusters
from fourfold.uncertainty.bounds import critical_values

_LEVEL = 0.05
# A gap matters if it exceeds this share of p(1 − p), which is a factor of about 1.2 in the odds,
# and half as much at the overall rate, so that a negligible risk may be stated loosely.
_MATTERS = 0.2
# About two standard errors of the logarithm of a long-tailed weight's mean, for one row.
_DOUBT = 4
_SAMPLES = 400


class Dependence(NamedTuple):
    """What the clusters' outcomes in equal bins say about any range of probabilities."""

    cells: BinCells
    clusters: Clusters

    @property
    def degrees(self) -> Array:
        """The degrees of freedom of a variance over the clusters."""
        leverage = self.clusters.leverage
        return np.maximum(np.minimum(leverage.units - 1, leverage.degrees), 1)

    @np.errstate(all="ignore")
    def effect(self, low: float, high: float) -> float:
        """Give the design effect, at least 1, of the equal bins that cover a range."""
        cells, count = self.cells, self.cells.classes
        bins = np.arange(count)
        covered = (bins + 1 > low * count + 1e-9) & (bins < high * count - 1e-9)
        inside = slice(None) if covered.all() else np.flatnonzero(covered[cells.predicted])
        place, group, true, weight, square = (
            x[inside]
            for x in (cells.predicted, cells.group, cells.true, cells.weight, cells.square)
        )
        kind = 2 * place + true
        mass, squares = (np.bincount(kind, x, 2 * count).reshape(-1, 2) for x in (weight, square))
        miss = [0, 1] - quotient(mass[:, 1:], mass.sum(axis=1, keepdims=True))
        by_outcome = np.bincount(cells.groups * true + group, weight, 2 * cells.groups)
        by_outcome = by_outcome.reshape(2, -1)
        size = by_outcome.sum(axis=0)
        total = np.bincount(group, weight * miss.take(kind), cells.groups)
        others, within = 1 - size / size.sum(), (squares * miss**2).sum()
        alike = float(quotient(size @ size, square.sum()))
        if not (within > 0 and others.min() > 1e-9):
            return max(alike, 1)
        # Where few clusters show the rarer outcome, one whose rows all have it may be unseen.
        shown = np.count_nonzero(by_outcome, axis=1).min()
        seen = float((total**2 / others).sum() / within)
        return max(seen + max(alike - seen, 0) / (1 + shown) ** 2, 1)


class Stated(NamedTuple):
    """For each filled bin of the grid: its place there, and sums over its rows.

    Where weights follow the outcome, a bin's weight is itself a matter of chance. So outcomes are
    tested and drawn as they were sampled: with positives' weights, and the odds, over `heavier`.
    """

    place: Array
    weight: Array
    happened: Array
    expected: Array
    sampled: Array
    """The weight of the negatives, that of the positives and all squared weights, as sampled."""
    heavier: float
    doubt: float
    """By how much a variance may be too low, if one class's weights are lighter only by chance."""

    @classmethod
    def of(cls, bins: Bins) -> "Stated":
        """Read the first group."""
        place = np.flatnonzero(bins.table[0, :, 0, 0] + bins.table[0, :, 1, 0])
        weight, square, expected = bins.table[0, place].T
        total, stated, heavier, doubt = weight.sum(0), expected.sum(0), 1.0, 1.0
        if not np.array_equal(weight, square):
            heavier, rows = _heavier(weight, square, _tenths(total, stated))
            if not all(map(_are_equal, weight, square)):
                doubt = min(np.exp(_DOUBT / np.sqrt(max(rows, 1))), max(heavier, 1 / heavier))
        sampled = np.array([weight[0], weight[1] / heavier, square[0] + square[1] / heavier**2])
        return cls(place, total, weight[1], stated, sampled, heavier, doubt)

    @property
    def probability(self) -> Array:
        """The mean stated probability."""
        return np.clip(self.expected / self.weight, 0, 1)

    def as_sampled(self, probability: Array) -> Array:
        """Give the chance that a row of the sample is positive."""
        return probability / (probability + self.heavier * (1 - probability))

    def starts(self) -> Array:
        """Give the first bin of each of the table's lines."""
        return np.flatnonzero(np.diff(_tenths(self.weight, self.expected), prepend=-1))

    def edges(self) -> Array:
        """Give the open lower end of the table's first line, and the closed end of each."""
        last = np.append(self.starts()[1:], self.place.size) - 1
        return np.append(GRID[self.place[0] - 1] if self.place[0] else 0.0, GRID[self.place[last]])


def _are_equal(weight: Array, square: Array) -> bool:
    """Tell whether one class's rows weigh the same in every bin, as after downsampling."""
    typical = square[weight > 0] / weight[weight > 0]
    return bool(typical.size and np.ptp(typical) <= 1e-9 * typical.max())


def _heavier(weight: Array, square: Array, tenth: Array) -> tuple[float, float]:
    """Give how many times a negative's weight a positive has, and on how many rows that rests.

    Downsampling and prevalence weight rows by their outcome. A design may also weight them by
    their score, so the classes are compared within tenths, if any tenth has both.
    """
    for part in (tenth, 0 * tenth):
        mass, squared = (np.array([np.bincount(part, x) for x in y]) for y in (weight, square))
        typical, rows = quotient(squared, mass), quotient(mass**2, squared).min(0)
        if rows.any():
            return rows @ quotient(typical[1], typical[0]) / rows.sum(), rows.sum()
    return 1.0, 0.0


def _tenths(weight: Array, expected: Array) -> Array:
    """Say in which tenth each bin lies, going half by its rows and half by their p(1 − p).

    By rows alone, nearly all rare events would lie in the last tenth.
    """
    spread = expected * np.maximum(1 - expected / weight, 0)
    share = weight / weight.sum() + quotient(spread, spread.sum())
    middle = (share.cumsum() - share / 2) / share.sum()
    # Sums differ in their last digits between routes, which must not move a bin.
    return np.minimum((10 * middle).round(6), 9).astype(np.intp)


class Gap(NamedTuple):
    """A range of probabilities whose mean is off."""

    low: float
    high: float
    stated: float
    observed: float
    everywhere: bool


@np.errstate(all="ignore")
def clearest_gap(bins: Stated, dependence: Dependence | None, sampled: bool) -> Gap | None:
    """Test whether the rate is off by more than matters: in all rows, or in any run of tenths.

    It is the binomial likelihood ratio test, with a continuity correction. All rows get half of
    the level, and the other runs share the rest. `sampled` says that there are sampling weights.
    """
    starts, p, (negatives, positives, squares) = bins.starts(), bins.probability, bins.sampled
    rates = np.array([bins.happened.sum(), bins.expected.sum()]) / bins.weight.sum()
    margin = _MATTERS * np.maximum(p * (1 - p), (rates * (1 - rates)).max() / 2)
    mass = negatives + positives
    limits = mass * bins.as_sampled(np.clip([p - margin, p + margin], 0, 1))
    columns = [bins.weight, bins.happened, bins.expected, mass, positives, squares, *limits]
    first, last = _runs(starts.size)
    line = np.arange(starts.size)[:, None]
    sums = np.add.reduceat(columns, starts, axis=1) @ ((first <= line) & (line <= last))
    observed, stated = sums[1:3] / sums[0]
    side, whole = np.sign(observed - stated), starts.size - 1
    seen, allowed = sums[4] / sums[3], np.where(side > 0, sums[7], sums[6]) / sums[3]
    size = sums[3] ** 2 / sums[5] / (bins.doubt if sampled else 1)

    def excess(at: Array, effect: float, degrees: Array | None) -> Array:
        rows, limit = size[at] / effect, allowed[at]
        rate = seen[at] - side[at] / (2 * rows)
        divergence = rate * np.log(rate / limit) + (1 - rate) * np.log((1 - rate) / (1 - limit))
        z = np.where((rate - limit) * side[at] > 0, np.sqrt(2 * rows * divergence), 0)
        alone, shared = (
            critical_values(1 - _LEVEL / 2 / tests, degrees)[1, 0]
            for tests in (1, max(first.size - 1, 1))
        )
        return z - np.where(at == whole, alone, shared)

    # Clusters only weaken the evidence, so they are read only where rows alone would convince.
    found = excess(np.arange(first.size), 1.0, None)
    found[whole] = np.inf if found[whole] > 0 else 0
    for at in np.argsort(-found.round(6), kind="stable")[: min(np.sum(found > 0), 4)]:
        low, high = bins.edges()[[first[at], last[at] + 1]]
        if not dependence or excess(at, dependence.effect(low, high), dependence.degrees) > 0:
            return Gap(low, high, stated[at], observed[at], at == whole)
    return None


@cache
def _runs(lines: int) -> tuple[Array, ...]:
    """Give the first and the last line of every run of lines."""
    return np.triu_indices(lines)


def isotonic(rates: Array, weight: Array) -> Array:
    """Give the nearest rates that never fall."""
    from scipy.optimize import isotonic_regression

    return isotonic_regression(rates, weights=weight).x


def _calibrated_samples(
    bins: Stated, dependence: Dependence | None
) -> Iterator[tuple[Array, Array, Array]]:
    """Draw outcomes as the probabilities state. Gives the bins drawn, their rates and weights."""
    negatives, positives, squares = bins.sampled
    mass, generator = negatives + positives, np.random.default_rng(0)
    # The effect of all bins together is the greatest that a pool of them is likely to have.
    size = mass**2 / squares / (dependence.effect(0, 1) if dependence else 1)
    # Sums differ in their last digits between routes, which must not change a draw.
    size, chance = size.astype(np.float32), bins.as_sampled(bins.probability).astype(np.float32)
    for _ in range(_SAMPLES):
        rows = np.floor(size + generator.random(size.size)).astype(np.int64)
        if (at := np.flatnonzero(rows)).size:
            drawn = generator.binomial(rows[at], chance[at])
            weight = drawn * bins.heavier + (rows[at] - drawn)
            yield at, drawn * bins.heavier / weight, weight * mass[at] / size[at]


def consistency_band(bins: Stated, dependence: Dependence | None, confidence: float) -> Array:
    """Give, at each bin, the ends between which a calibrated model's isotonic curve would lie."""
    x = bins.probability
    curves = [
        np.interp(x, x[at], isotonic(rates, weight))
        for at, rates, weight in _calibrated_samples(bins, dependence)
    ]
    return np.quantile(curves, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)


def miscalibration_by_chance(bins: Stated, dependence: Dependence | None) -> float:
    """Give the mean by which the isotonic fit would lower a calibrated model's Brier score."""
    x = bins.probability
    gains = [
        np.average((rates - x[at]) ** 2 - (rates - isotonic(rates, weight)) ** 2, weights=weight)
        for at, rates, weight in _calibrated_samples(bins, dependence)
    ]
    return float(np.mean(gains))
