"""From a value and its standard error to bounds that stay within the metric's range."""

from functools import cache, reduce
from math import inf
from statistics import NormalDist
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import logit, sigmoid

_MANY_DEGREES = 500
_FISHER = (
    ((1, 1), 4),
    ((5, 16, 3), 96),
    ((3, 19, 17, -15), 384),
    ((79, 776, 1482, -1920, -945), 92160),
)


@cache
def tails(confidence: float) -> Array:
    """Give the probabilities below an interval's ends, then below the two one-sided bounds."""
    miss = 1 - confidence
    return np.array([miss / 2, 1 - miss / 2, miss, confidence])


@cache
def _normal_quantiles(confidence: float) -> Array:
    return np.array([NormalDist().inv_cdf(share) for share in tails(confidence)])


def critical_values(confidence: float, degrees: Array | None, dimensions: int = 1) -> Array:
    """Give the signed number of standard errors to each of the four `tails`, on a first axis."""
    shape = (4,) + (1,) * dimensions
    if degrees is None:
        return _normal_quantiles(confidence).reshape(shape)
    if (degrees >= _MANY_DEGREES).all():
        # Fisher's series is exact to twelve digits here, and spares a short run importing SciPy.
        z = _normal_quantiles(confidence).reshape(shape)
        terms = [
            reduce(lambda x, c: x * z * z + c, factors, 0 * z) / divisor
            for factors, divisor in _FISHER
        ]
        return z * (1 + sum(term / degrees**power for power, term in enumerate(terms, 1)))
    from scipy.special import stdtrit

    return stdtrit(np.where(degrees > 0, degrees, np.nan), tails(confidence).reshape(shape))


def wilson(share: Array, size: Array, z: Array) -> Array:
    """Give Wilson's bound for a share of `size` rows; the sign of `z` picks the side."""
    pull = z * z / size
    reach = np.sign(z) * np.sqrt(pull * (share * (1 - share) + pull / 4))
    bound = (share + pull / 2 + reach) / (1 + pull)
    return np.where(share == (z > 0), share, bound)


def on_logit_scale(share: Array, stderr: Array, z: Array) -> Array:
    """Give a bound that is symmetric in the log odds."""
    return sigmoid(logit(share) + z * stderr / (share * (1 - share)))


def newcombe(area: Array, negatives: Array, positives: Array, z: Array) -> Array:
    """Give the score bound for an AUC, which needs no estimate of variance (Newcombe 2006)."""
    near, far = np.broadcast_arrays(area + 0 * z, (z > 0) + 0 * area)
    others = (negatives + positives) / 2 - 1
    for _ in range(48):
        guess = (near + far) / 2
        shape = (1 - guess) / (2 - guess) + guess / (1 + guess)
        variance = guess * (1 - guess) * (1 + others * shape) / (negatives * positives)
        inside = (guess - area) ** 2 <= z * z * variance
        near, far = np.where(inside, guess, near), np.where(inside, far, guess)
    return near


def beside_one_limit(value: Array, stderr: Array, z: Array, bounds: tuple[float, float]) -> Any:
    """Give a bound that is symmetric in the log of the distance to the limit, if there is one."""
    low, high = bounds
    if low > -inf:
        return low + (value - low) * np.exp(z * stderr / (value - low))
    if high < inf:
        return high - (high - value) * np.exp(-z * stderr / (high - value))
    return value + z * stderr
