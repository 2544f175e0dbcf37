"""The axis on which scores are spread out, and round numbers along it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil, floor, log10

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import logit, sigmoid
from fourfold.result import ScoreAxis
from fourfold.summaries.ranking import Ranking
from fourfold.tables.thinning import round_edges

_QUANTILES = np.linspace(0.005, 0.995, 100)
_PARTS = 20
# The share of a class that one part of the axis may hold before another axis is looked for.
_CROWDED = 0.35
# A plainer axis is kept unless another is this much less crowded.
_CLEARLY = 0.7
_NEAREST_TO_ONE = 1e-12
_MANTISSAS = (np.arange(10, 100) / 10, (1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9), (1, 2, 5), (1,))


def quantiles(ranking: Ranking) -> Iterator[Array]:
    """Give scores at even steps through each class, short of its few most extreme."""
    for start, stop in pairwise(ranking.bounds.tolist()):
        if stop > start:
            places = (_QUANTILES * (stop - start)).astype(np.int64)
            yield ranking.scores[start + places].astype(np.float64)


def score_axis(classes: Sequence[Array], whole: Array, marked: Array, shares: bool) -> ScoreAxis:
    """Choose the plainest axis on which no class is crowded into a few pixels.

    `classes` have the `quantiles` of each, `whole` has the least and the greatest score, and the
    axis reaches all that is `marked`. `shares` says that the scores are probabilities.

    >>> rare = [np.geomspace(2e-5, 0.008, 100), np.geomspace(0.001, 0.3, 100)]
    >>> score_axis(rare, np.array([0, 0.4]), np.array([0.5]), True)
    ScoreAxis(scale='log', low=2e-05, high=0.5)
    """
    # Ties, such as a forest's many zeros, fall together on every axis.
    classes = [np.unique(_finite(one)) for one in classes]
    usual, whole = (_finite(np.concatenate([*x, marked])) for x in (classes, [whole]))
    best = ScoreAxis("linear", 0, 1) if shares else _linear(whole)
    if not (classes := [one for one in classes if one.size >= _PARTS]):
        return best
    least = _crowding(best, classes)
    if least <= _CROWDED:
        return best
    for axis in _other_axes(usual, shares):
        if (crowding := _crowding(axis, classes)) < _CLEARLY * least:
            best, least = axis, crowding
    return best


def _finite(values: Array) -> Array:
    return values[np.isfinite(values)]


def _linear(values: Array) -> ScoreAxis:
    edges = round_edges(values.min(), values.max(), 100) if values.size else np.arange(2)
    return ScoreAxis("linear", float(edges[0]), float(edges[-1]))


def _other_axes(usual: Array, shares: bool) -> Iterator[ScoreAxis]:
    positive = usual[usual > 0].clip(1e-300, 1e300)
    if usual.min() >= 0 and positive.max() > 10 * positive.min():
        yield ScoreAxis("log", _one_digit(positive.min()), _one_digit(positive.max(), up=True))
    if shares and (inner := positive[positive < 1]).size and inner.max() > 0.9:
        gap = _one_digit(max(1 - inner.max(), _NEAREST_TO_ONE))
        yield ScoreAxis("logit", _one_digit(min(inner.min(), 0.9)), round(1 - gap, 12))
    yield _linear(usual)


def _one_digit(value: float, up: bool = False) -> float:
    power = floor(log10(value))
    digit = (ceil if up else floor)(round(value / 10.0**power, 9))
    return float(f"{digit}e{power}")


@np.errstate(all="ignore")
def _placed(axis: ScoreAxis, values: Array) -> Array:
    """Give positions that are evenly spaced on the axis. Values beyond it lie on its ends."""
    inside = values.clip(axis.low, axis.high)
    if axis.scale == "linear":
        return inside
    return np.asarray(np.log(inside) if axis.scale == "log" else logit(inside))


def _crowding(axis: ScoreAxis, classes: Sequence[Array]) -> float:
    """Give the greatest share of a class that lies within any twentieth of the axis."""
    start, stop = _placed(axis, np.array(axis[1:], np.float64)) / _PARTS
    places = [_placed(axis, one) for one in classes]
    within = (x.searchsorted(x + (stop - start), "right") - np.arange(x.size) for x in places)
    return max(float(count.max() / count.size) for count in within)


def even_edges(axis: ScoreAxis, most: int) -> Array:
    """Give the edges of bins that are equally wide on the axis."""
    if axis.scale == "linear":
        return round_edges(axis.low, axis.high, most)
    start, stop = _placed(axis, np.array(axis[1:]))
    places = np.linspace(start, stop, most + 1)
    return np.exp(places) if axis.scale == "log" else sigmoid(places)


def round_numbers(axis: ScoreAxis, most: int) -> Array:
    """Give the numbers along the axis that a reader would type, with as many digits as fit.

    >>> round_numbers(ScoreAxis("logit", 0.02, 0.95), 12).tolist()
    [0.02, 0.05, 0.1, 0.2, 0.5, 0.8, 0.9, 0.95]
    """
    if axis.scale == "linear":
        return round_edges(axis.low, axis.high, min(most, 100))
    least = min(axis.low, 1 - axis.high) if axis.scale == "logit" else axis.low
    powers = range(floor(log10(least)), floor(log10(axis.high)) + 1)
    for mantissas in _MANTISSAS:
        found = np.array([float(f"{x}e{power}") for power in powers for x in mantissas])
        if axis.scale == "logit":
            found = found[found <= 0.5]
            found = np.union1d(found, [round(1 - x, 13) for x in found.tolist()])
        found = found[(found >= axis.low) & (found <= axis.high)]
        if found.size <= most:
            break
    return found[:: found.size // (most + 1) + 1]
