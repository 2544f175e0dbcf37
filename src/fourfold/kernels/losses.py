"""Per-row losses, arranged so that nearly right predictions keep their digits.

Logarithms and powers stay with NumPy, whose versions use SIMD; the loops prepare and finish them.
"""

from functools import lru_cache
from math import factorial

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel
from fourfold.kernels.threads import in_parallel, spans

# Below this log ratio the closed form of a deviance cancels, and eight terms of its series suffice.
_NEAR = 0.04


def log_gaps(first: Array, second: Array, shift: float) -> Array:
    """Give |ln(first + shift) − ln(second + shift)|; NaN where a logarithm does not exist."""
    out = np.empty(first.size)
    _excess(first, second, shift, out)
    return np.log1p(out, out=out)


def deviances(truth: Array, mean: Array, power: float) -> Array:
    """Give Tweedie deviances for a power other than 0; NaN outside the distribution's range."""
    exponent = 2.0 - power
    out, bent = log_gaps(truth, mean, 0.0), None
    # Of the two closed forms, take the one that does not divide by nearly zero.
    if rate := exponent - 1 if exponent > 0.5 else exponent:
        bent = np.empty(out.size)
        _signed(truth, mean, out, rate, bent)
        np.expm1(bent, out=bent)
    _deviances(truth, mean, bent, exponent, _series(exponent), out)
    if exponent:
        out *= mean if exponent == 1 else np.power(mean, exponent, out=bent)
    return out


@lru_cache(maxsize=64)
def _series(exponent: float) -> tuple[float, ...]:
    """Give a deviance's coefficients of the log ratio to the powers 2 to 9."""
    return tuple(2 * sum(exponent**j for j in range(n - 1)) / factorial(n) for n in range(2, 10))


@kernel
def _excess(first: Array, second: Array, shift: float, out: Array) -> None:
    for i in range(out.size):
        a, b = first[i], second[i]
        least = (a if a < b else b) + shift
        out[i] = abs(a - b) / least if least > 0 else np.nan


@kernel
def _signed(truth: Array, mean: Array, sizes: Array, rate: float, out: Array) -> None:
    for i in range(out.size):
        out[i] = sizes[i] * (rate if truth[i] > mean[i] else -rate)


@kernel
def _deviances(
    truth: Array, mean: Array, bent: Array | None, q: float, c: tuple[float, ...], out: Array
) -> None:
    """Turn the sizes of log ratios in `out` into deviances, in units of ``mean ** q``."""
    rate, factor = (q - 1, 2 / q) if q > 0.5 else (q, 2 / (q - 1))
    near = _NEAR / max(1.0, abs(q))
    at_zero = 2 / q if q > 0 else np.nan
    below_zero = 2 / (q - 1) if q > 2 else np.nan
    for i in range(out.size):
        y, mu = truth[i], mean[i]
        x = out[i] if y > mu else -out[i]
        ratio = y / mu
        curve = x if bent is None else bent[i] * (1 / rate)
        closed = ((ratio * curve if q > 0.5 else curve) - (y - mu) / mu) * factor
        tail = c[4] + x * (c[5] + x * (c[6] + x * c[7]))
        series = x * x * (c[0] + x * (c[1] + x * (c[2] + x * (c[3] + x * tail))))
        value = series if abs(x) < near else closed
        value = at_zero if y == 0 else value
        value = at_zero - ratio * below_zero if y < 0 else value
        out[i] = value if mu > 0 else np.nan


@kernel
def odds_against(probability: Array, positive: Array, floor: float, out: Array) -> None:
    """Give the odds against what happened, with both probabilities kept `floor` from 0 and 1."""
    for i in range(out.size):
        p = np.float64(probability[i])
        yes = floor if p < floor else 1 - floor if p > 1 - floor else p
        no = floor if 1 - p < floor else 1 - floor if 1 - p > 1 - floor else 1 - p
        out[i] = (no if positive[i] else yes) / np.float64(yes if positive[i] else no)


@kernel
def margins(scores: Array, truth: Array, out: Array) -> None:
    """Give the lead of each row's true class over the best of the others."""
    for i in range(out.size):
        own, rival = np.float64(scores[i, truth[i]]), -np.inf
        for j in range(scores.shape[1]):
            rival = max(rival, -np.inf if j == truth[i] else np.float64(scores[i, j]))
        out[i] = 0.0 if own == rival else own - rival


@kernel
def among_first(scores: Array, truth: Array, k: int, out: Array) -> None:
    """Mark rows whose true class is among the `k` highest, with ties won by the later column."""
    for i in range(out.size):
        own, ahead = scores[i, truth[i]], 0
        for j in range(scores.shape[1]):
            ahead += int((scores[i, j] > own) | ((scores[i, j] == own) & (j > truth[i])))
        out[i] = ahead < k


def gap_from_one(scores: Array) -> float:
    """Give the greatest distance between 1 and the sum of a row; infinity if a sum is NaN."""
    return max(in_parallel(lambda part: _gap_from_one(scores[part]), spans(len(scores), 1 << 14)))


@kernel
def _gap_from_one(scores: Array) -> float:
    worst = 0.0
    for i in range(scores.shape[0]):
        total = 0.0
        for j in range(scores.shape[1]):
            total += np.float64(scores[i, j])
        worst = max(worst, abs(total - 1) if total == total else np.inf)
    return worst
