"""Exact tests, and the correction for making many."""

from typing import Any

import numpy as np

from fourfold.inputs.containers import Array


def holm(p_values: Array) -> Array:
    """Adjust p-values by Holm's method. NaN stands for a test that was not made."""
    adjusted = np.full(p_values.shape, np.nan)
    order = np.argsort(p_values, kind="stable")[: np.count_nonzero(~np.isnan(p_values))]
    stepped = np.maximum.accumulate(p_values[order] * np.arange(order.size, 0, -1))
    adjusted[order] = np.minimum(stepped, 1)
    return adjusted


def two_sided(statistic: Array, degrees: Array | None) -> Array:
    """Give the p-values of t statistics, or of normal ones if there are no `degrees`."""
    from scipy.special import ndtr, stdtr

    return 2 * (ndtr(-abs(statistic)) if degrees is None else stdtr(degrees, -abs(statistic)))


def mcnemar(gained: Any, lost: Any) -> Array:
    """Give the exact two-sided p-value for so many rows that only one model, or the other, gets."""
    from scipy.special import betainc

    fewer, more = np.minimum(gained, lost), np.maximum(gained, lost)
    return np.where(fewer == more, 1.0, np.minimum(1.0, 2 * betainc(more, fewer + 1, 0.5)))


def fisher_at_most(hits: Array, sizes: Array) -> Array:
    """Give each group's chance of so few hits, were all hits allotted at random."""
    from scipy.special import gammaln

    everyone, all_hits = sizes.sum(), hits.sum()
    mean = sizes * all_hits / max(everyone, 1)
    # Twelve standard deviations from the mean, the terms are below any float's last digit.
    reach = np.ceil(12 * np.sqrt(np.minimum(mean, sizes - mean)) + 40)
    top = np.minimum(hits, np.ceil(mean) + reach)
    bottom = np.maximum(
        np.minimum(top, np.floor(mean)) - reach, np.maximum(sizes - (everyone - all_hits), 0)
    )
    lengths = (top - bottom + 1).astype(np.int64)
    group = np.arange(hits.size).repeat(lengths)
    k = bottom[group] + np.arange(group.size) - (lengths.cumsum() - lengths)[group]

    def log_choose(n: Array, r: Array) -> Array:
        return gammaln(n + 1) - gammaln(r + 1) - gammaln(n - r + 1)

    ways = log_choose(all_hits, k) + log_choose(everyone - all_hits, sizes[group] - k)
    chances = np.bincount(group, np.exp(ways - log_choose(everyone, sizes)[group]), hits.size)
    return np.where((sizes > 0) & (sizes < everyone), np.minimum(chances, 1), np.nan)
