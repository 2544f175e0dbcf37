"""Exact tests, a permutation test, and the correction for making many."""

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.coding import order_of_codes
from fourfold.kernels.threads import in_parallel
from fourfold.summaries.base import quotient
from fourfold.uncertainty.linear import units_of

_UNITS = 20_000
_DEALS_IN_A_ROUND = 25
_MOST_CASES = 5_000_000
_MOST_SKEW = 6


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


def worse_groups(effects: Array, rows: Rows, tested: Array, seed: int) -> tuple[Array, Array]:
    """Test which groups of rows have too high effects. Gives plain and adjusted p-values."""
    effects = quotient(effects, np.abs(effects).max())
    scale = _usual_size(effects, rows)
    if rows.weight is not None:
        effects, scale = effects * rows.weight, scale * rows.weight
    if rows.cluster is not None:
        unit, group = units_of(rows)
        cases = 1 if rows.frequency is None else rows.frequency
        values, masses, apart = (np.bincount(unit, x) for x in (effects, scale, scale**2 / cases))
        # How alike the rows of a cluster are decides how its variance grows with its size.
        pairs = masses**2 - apart
        products = values @ values - (effects**2 / cases).sum()
        alike = np.clip(products / pairs.sum(), 0, 1) if pairs.sum() > 0 else 0
        return _permute_groups(values, apart + alike * pairs, group, tested, seed, masses)
    group = rows.group
    if rows.frequency is not None:
        cases, most = rows.frequency.astype(np.int64), max(_MOST_CASES, len(rows))
        if cases.sum() > most:
            # A random part of the cases gives a test that is as valid, and that fits in memory.
            cases = np.random.default_rng(seed).binomial(cases, most / cases.sum())
        effects, scale = ((x / rows.frequency).repeat(cases) for x in (effects, scale))
        group = group.repeat(cases)
    return _permute_groups(effects, scale**2, group, tested, seed, scale)


def _usual_size(effects: Array, rows: Rows) -> Array:
    """Give the root mean square effect of rows of the same kind, since slices differ in their mix.

    Some rows may play no part, as negatives in recall. If all do, a rare class may count for more.
    """
    if rows.truth.dtype.kind == "f":
        return np.full(len(rows), np.sqrt(effects @ effects / len(rows)))
    squares = effects * effects
    kind = squares > 1e-24 * squares.max()
    if kind.all() and rows.truth.dtype.kind == "b" and rows.truth.ndim == 1:
        kind = rows.truth
    kinds = rows.but(group=kind.view(np.uint8), groups=2, weight=rows.frequency)
    return np.sqrt(quotient(kinds.total(squares), kinds.total())).take(kinds.group)


def _permute_groups(
    values: Array,
    variances: Array,
    group: Array,
    tested: Array,
    seed: int,
    masses: Array,
) -> tuple[Array, Array]:
    """Test which groups have too high a total of `values`, by dealing the units out again.

    Totals are standardised by the sum of `variances`; `masses` are the units' parts in the overall
    mean. Gives each group's p-value, and the one adjusted for all that are `tested` by comparing
    with each deal's highest (Westfall and Young).
    """
    groups, generator = tested.size, np.random.default_rng(seed)
    variances_in_all = variances.sum()
    values = values - masses * quotient(values.sum(), masses.sum())
    if not values.any():
        return (np.where(tested, 1.0, np.nan),) * 2
    pools = _pools(values + 1j * variances, group, groups, generator)
    squares = values * values
    with np.errstate(all="ignore"):
        rescale = np.sqrt(variances_in_all / squares.sum())
        lean = max((squares @ values) / squares.sum() * rescale, 0.0)

    def standardised(units: list[Array], shares: Array | None = None) -> Array:
        totals = np.zeros(groups, complex)
        for some, (_, starts, owners) in zip(units, pools, strict=True):
            totals[owners] += np.add.reduceat(some, starts)
        part = totals.imag / variances_in_all
        spread = part * (1 - part)
        # A slice of light units is set against a mean that the heavy ones make unsure. Deals mix
        # the two, so only the slices as they are need this term.
        uneven = 0 if shares is None else (shares - part) ** 2
        stderr = np.sqrt(variances_in_all * (spread + uneven))
        z, skew = totals.real * rescale / stderr, np.clip(lean / stderr, 1e-3, _MOST_SKEW)
        # Wilson and Hilferty's cube root: the long tails of tiny slices would hide the large ones.
        z = 6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6
        return np.where(tested & (spread > 0) & (z == z), z, -np.inf)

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

    with np.errstate(all="ignore"):
        shares = np.bincount(group, masses, groups) / masses.sum()
        # Equal totals in another order of addition must count as equal.
        observed = standardised([pool[0] for pool in pools], shares) - 1e-8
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
