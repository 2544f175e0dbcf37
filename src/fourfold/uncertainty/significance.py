"""Exact tests, a permutation test, and the correction for making many."""

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.kernels.coding import order_of_codes
from fourfold.kernels.threads import in_parallel

_UNITS = 20_000
_DEALS_IN_A_ROUND = 25


def holm(p_values: Array) -> Array:
    """Adjust p-values by Holm's method. NaN stands for a test that was not made."""
    adjusted = np.full(p_values.shape, np.nan)
    order = np.argsort(p_values, kind="stable")[: np.count_nonzero(~np.isnan(p_values))]
    stepped = np.maximum.accumulate(p_values[order] * np.arange(order.size, 0, -1))
    adjusted[order] = np.minimum(stepped, 1)
    return adjusted


def two_sided(statistic: float, degrees: Array | None) -> float:
    """Give the p-value of a t statistic, or of a normal one if there are no `degrees`."""
    from scipy.special import ndtr, stdtr

    return 2 * float(
        ndtr(-abs(statistic)) if degrees is None else stdtr(degrees[0], -abs(statistic))
    )


def mcnemar(gained: float, lost: float) -> float:
    """Give the exact two-sided p-value for so many rows that only one model, or the other, gets."""
    from scipy.special import betainc

    fewer, more = sorted((gained, lost))
    return 1.0 if fewer == more else min(1.0, 2 * float(betainc(more, fewer + 1, 0.5)))


def fisher_at_most(hits: Array, sizes: Array) -> Array:
    """Give each group's chance of so few hits, were all hits dealt out at random."""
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


def permute_groups(
    values: Array, variances: Array, group: Array, tested: Array, seed: int
) -> tuple[Array, Array]:
    """Test which groups have too high a total of `values`, by dealing the units out again.

    Totals are standardised by the sum of `variances`. Gives each group's p-value, and the one
    adjusted for all that are `tested` by comparing with each deal's highest (Westfall and Young).
    """
    groups, generator = tested.size, np.random.default_rng(seed)
    values = values - variances * (values.sum() / variances.sum())
    pools = _pools(values + 1j * variances, group, groups, generator)

    def standardised(units: list[Array]) -> Array:
        totals = np.zeros(groups, complex)
        for some, (_, starts, owners) in zip(units, pools, strict=True):
            totals[owners] += np.add.reduceat(some, starts)
        spread = totals.imag * (1 - totals.imag / variances_in_all)
        return np.where(tested & (spread > 0), totals.real / np.sqrt(np.abs(spread)), -np.inf)

    def deal(start: int) -> tuple[Array, list[float]]:
        shuffler, reached, highest = np.random.default_rng([seed, start]), np.zeros(groups), []
        units = [pool[0].copy() for pool in pools]
        with np.errstate(all="ignore"):
            for _ in range(_DEALS_IN_A_ROUND):
                for some in units:
                    shuffler.shuffle(some)
                dealt = standardised(units)
                reached += dealt >= observed
                highest.append(dealt.max())
        return reached, highest

    variances_in_all = variances.sum()
    with np.errstate(all="ignore"):
        observed = standardised([pool[0] for pool in pools])
        # Equal totals in another order of addition must count as equal.
        observed -= 1e-9 * np.abs(values).max() / np.sqrt(variances.max())
    rounds = in_parallel(deal, range(4))
    # Where a fifth of the first deals beat every group, more deals would not flag any.
    if np.mean([top >= observed.max() for _, tops in rounds for top in tops]) < 0.2:
        many_units = sum(pool[0].size for pool in pools) > 3 * _UNITS
        rounds += in_parallel(deal, range(4, 12 if many_units else 40))
    reached, highest = zip(*rounds, strict=True)
    deals = len(rounds) * _DEALS_IN_A_ROUND
    beaten = deals - np.sort(np.concatenate(highest)).searchsorted(observed)
    single, adjusted = ((1 + count) / (1 + deals) for count in (sum(reached), beaten))
    made = observed > -np.inf
    return np.where(made, single, np.nan), np.where(made, adjusted, np.nan)


def _pools(
    units: Array, group: Array, groups: int, generator: np.random.Generator
) -> list[tuple[Array, Array, Array]]:
    """Bundle many units at random within their groups, so that a deal costs little.

    Bundles are dealt among bundles and the units left over among themselves. That is a subgroup
    of all permutations, so the test stays exact. Gives each pool's units in the order of their
    groups, where each group's units start, and those groups.
    """
    size = max(1, min(units.size // _UNITS, int(np.sqrt(2 * units.size / groups))))
    shuffled = generator.permutation(units.size)
    order = shuffled[order_of_codes(group[shuffled], groups)]
    units, group = units[order], group[order]
    counts = np.bincount(group, minlength=groups)
    bundled = (
        np.arange(units.size) - (counts.cumsum() - counts)[group] < (counts - counts % size)[group]
    )
    pools = []
    for some, owners in (
        (units[bundled].reshape(-1, size).sum(axis=1), group[bundled][::size]),
        (units[~bundled], group[~bundled]),
    ):
        if some.size:
            present, starts = np.unique(owners, return_index=True)
            pools.append((some, starts, present))
    return pools
