"""Which groups of rows do worse than the rest, found by permuting the rows."""

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.coding import index_type, look_up
from fourfold.kernels.sums import sum_in_turn, total_by_code
from fourfold.kernels.threads import in_parallel
from fourfold.summaries.base import quotient
from fourfold.summaries.clusters import Clusters

_UNITS, _FEWEST_UNITS = 20_000, 2_000
_BUNDLES_A_GROUP = 32
"""Units are fewer than `_UNITS` only if every tested group keeps so many."""
_PERMUTATIONS_IN_A_ROUND = 25
_MOST_CASES = 5_000_000
_MOST_SKEW = 6


def worse_groups(influence: Array, rows: Rows, tested: Array, seed: int) -> tuple[Array, Array]:
    """Test which groups of rows have too high `influence` values, which are overwritten.

    Gives plain and adjusted p-values.
    """
    influence /= max(influence.max(), -influence.min()) or 1
    scale = _usual_size(influence, rows)
    if rows.weight is not None:
        influence *= rows.weight
        scale *= rows.weight
    if rows.cluster is not None:
        clusters = Clusters.build(rows)
        unit, group = clusters.of_row, clusters.owner
        assert unit is not None
        cases = 1 if rows.frequency is None else rows.frequency
        values, masses, apart = (np.bincount(unit, x) for x in (influence, scale, scale**2 / cases))
        # How alike the rows of a cluster are decides how its variance grows with its size.
        pairs = masses**2 - apart
        products = values @ values - (influence**2 / cases).sum()
        alike = np.clip(products / pairs.sum(), 0, 1) if pairs.sum() > 0 else 0
        return _permute_groups(values, apart + alike * pairs, group, tested, seed, masses)
    group = rows.group
    if rows.frequency is not None:
        cases, most = rows.frequency.astype(np.int64), max(_MOST_CASES, len(rows))
        if cases.sum() > most:
            # A random part of the cases gives a test that is as valid, and that fits in memory.
            cases = np.random.default_rng(seed).binomial(cases, most / cases.sum())
        influence, scale = ((x / rows.frequency).repeat(cases) for x in (influence, scale))
        group = group.repeat(cases)
    return _permute_groups(influence, scale**2, group, tested, seed, scale)


def _usual_size(influence: Array, rows: Rows) -> Array:
    """Give the root mean square influence of rows of one kind, since slices differ in their mix.

    Some rows may play no part, as negatives in recall. If all do, a rare class may count for more.
    """
    if rows.truth.dtype.kind == "f":
        return np.full(len(rows), np.sqrt(influence @ influence / len(rows)))
    squares = influence * influence
    kind = squares > 1e-24 * squares.max()
    if kind.all() and rows.truth.dtype.kind == "b" and rows.truth.ndim == 1:
        kind = rows.truth
    kinds = rows.but(group=kind.view(np.uint8), groups=2, weight=rows.frequency)
    return look_up(np.sqrt(quotient(kinds.total(squares), kinds.total())), kinds.group)


def _permute_groups(
    values: Array,
    variances: Array,
    group: Array,
    tested: Array,
    seed: int,
    masses: Array,
) -> tuple[Array, Array]:
    """Test which groups have too high a total of `values`, by permuting the units.

    Totals are standardised by the sum of `variances`; `masses` are the units' parts in the overall
    mean. Gives each group's p-value, and the one adjusted for all that are `tested` by comparing
    with each permutation's highest (Westfall and Young).
    """
    groups, generator = tested.size, np.random.default_rng(seed)
    variances_in_all = variances.sum()
    values -= masses * quotient(values.sum(), masses.sum())
    if not values.any():
        return (np.where(tested, 1.0, np.nan),) * 2
    pools = _pools(values, variances, group, tested, generator)
    with np.errstate(all="ignore"):
        squares, cubes = np.einsum("i,i", values, values), np.einsum("i,i,i", *[values] * 3)
        rescale = np.sqrt(variances_in_all / squares)
        lean = max(cubes / squares * rescale, 0.0)

    def standardised(units: list[Array], shares: Array | None = None) -> Array:
        totals = np.zeros(groups, complex)
        for some, (_, starts, owners) in zip(units, pools, strict=True):
            totals[owners] += np.add.reduceat(some, starts)
        part = totals.imag / variances_in_all
        spread = part * (1 - part)
        # A slice of light units is set against a mean that the heavy ones make unsure. Permuting
        # mixes the two, so only the slices as they are need this term.
        uneven = 0 if shares is None else (shares - part) ** 2
        stderr = np.sqrt(variances_in_all * (spread + uneven))
        z, skew = totals.real * rescale / stderr, np.clip(lean / stderr, 1e-3, _MOST_SKEW)
        # Wilson and Hilferty's cube root: the long tails of tiny slices would hide the large ones.
        z = 6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6
        return np.where(tested & (spread > 0) & (z == z), z, -np.inf)

    def permute(start: int) -> tuple[Array, list[float]]:
        shuffler, reached, highest = np.random.default_rng([seed, start]), np.zeros(groups), []
        units = [pool[0].copy() for pool in pools]
        with np.errstate(all="ignore"):
            for _ in range(_PERMUTATIONS_IN_A_ROUND):
                for some in units:
                    shuffler.shuffle(some)
                permuted = standardised(units)
                reached += permuted >= observed
                highest.append(permuted.max())
        return reached, highest

    with np.errstate(all="ignore"):
        shares = total_by_code(group, masses, groups) / masses.sum()
        # Equal totals in another order of addition must count as equal.
        observed = standardised([pool[0] for pool in pools], shares) - 1e-8
    rounds = in_parallel(permute, range(4))
    # Where a fifth of the first permutations beat every group, more would not flag any.
    if np.mean([top >= observed.max() for _, tops in rounds for top in tops]) < 0.2:
        many_units = sum(pool[0].size for pool in pools) > 3 * _UNITS
        rounds += in_parallel(permute, range(4, 12 if many_units else 40))
    reached, highest = zip(*rounds, strict=True)
    permutations = len(rounds) * _PERMUTATIONS_IN_A_ROUND
    beaten = permutations - np.sort(np.concatenate(highest)).searchsorted(observed)
    single, adjusted = ((1 + count) / (1 + permutations) for count in (sum(reached), beaten))
    made = observed > -np.inf
    return np.where(made, single, np.nan), np.where(made, adjusted, np.nan)


def _pools(
    values: Array, variances: Array, group: Array, tested: Array, generator: np.random.Generator
) -> list[tuple[Array, Array, Array]]:
    """Bundle many units at random within their groups, so that a permutation costs little.

    Bundles are permuted among bundles and the units left over among themselves. That is a subgroup
    of all permutations, so the test stays exact. Gives each pool's units in the order of their
    groups, as value + 1j * variance; where each group's units start; and those groups.
    """
    sizes = total_by_code(group, None, tested.size).astype(np.int64)
    smallest = sizes[tested].min(initial=group.size)
    size = max(group.size // _UNITS, min(group.size // _FEWEST_UNITS, smallest // _BUNDLES_A_GROUP))
    size = max(1, min(int(size), int(np.sqrt(2 * group.size / tested.size))))
    counts = np.array(np.divmod(sizes, size))
    starts = (counts.cumsum() - counts.ravel()).reshape(counts.shape)
    shuffled = np.arange(group.size, dtype=index_type(group.size))
    generator.shuffle(shuffled)
    units = np.zeros(counts.sum(), complex)
    sum_in_turn(shuffled, group, values, variances, size, starts, counts[0], units)
    pools = []
    for first, count in zip(starts, counts, strict=True):
        if (present := np.flatnonzero(count)).size:
            some = units[first[0] : first[-1] + count[-1]]
            pools.append((some, first[present] - first[0], present))
    return pools
