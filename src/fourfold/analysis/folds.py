"""Assign rows to folds at random, keeping clusters whole and each stratum evenly spread."""

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.coding import index_type

_MOST_LISTED_CASES = 1_000_000


def assign_folds(
    rows: Rows, stratum: Array, folds: int, seed: int, order: Array | None = None
) -> tuple[Array, Rows, Array]:
    """Give the original row numbers, the rows, and the fold of each.

    A row with a frequency is parted among the folds, as the cases that it stands for would be.
    `stratum` is a flag or a code, and highest for the rows that it matters most to spread. `order`
    lists the rows by rising stratum; the result does not depend on any other order.
    """
    generator, index = (
        np.random.default_rng(seed),
        np.arange(len(rows), dtype=index_type(len(rows))),
    )
    if rows.cluster is not None:
        positives = np.bincount(
            rows.cluster, stratum * (1 if rows.frequency is None else rows.frequency)
        )
        highest = np.zeros(positives.size)
        if stratum.dtype.kind != "b":
            np.maximum.at(highest, rows.cluster, stratum * 1.0)
        ranked = np.lexsort((generator.random(positives.size), -positives, -highest))
        fold = np.empty(ranked.size, np.uint8)
        fold[ranked] = _in_turn(ranked.size, folds)
        return index, rows, fold[rows.cluster]
    order = np.argsort(stratum, kind="stable") if order is None else order
    if rows.frequency is None:
        fold = np.empty(len(rows), np.uint8)
        fold[order] = _stratified(_sizes(stratum), folds, generator)
        return index, rows, fold
    cases = rows.frequency.astype(np.int64)
    if cases.sum() <= _MOST_LISTED_CASES:
        shares: Array = np.zeros((len(rows), folds))
        drawn = _stratified(np.bincount(stratum, cases).astype(np.int64), folds, generator)
        np.add.at(shares, (order.repeat(cases[order]), drawn), 1)
    else:
        shares = generator.multinomial(cases, np.full(folds, 1 / folds)) * 1.0
    index, part = np.nonzero(shares)
    frequency, parted = shares[index, part], rows.take(index)
    weight = parted.weight / parted.frequency * frequency if rows.sampled else frequency
    return index, parted.but(weight=weight, frequency=frequency), part.astype(np.uint8)


def assign_folds_in_time(
    rows: Rows, stratum: Array, folds: int, seed: int, order: Array | None = None
) -> tuple[Rows, Array]:
    """As `assign_folds`, but keep blocks of time whole if there are enough, and no clusters."""
    if rows.cluster is None and rows.block is not None:
        filled = np.bincount(rows.block) > 0
        if filled.sum() >= folds:
            blocks = rows.but(cluster=(filled.cumsum() - 1)[rows.block])
            return rows, assign_folds(blocks, stratum, folds, seed)[2]
    return assign_folds(rows, stratum, folds, seed, order)[1:]


def _in_turn(size: int, folds: int) -> Array:
    return np.tile(np.arange(folds, dtype=np.uint8), size // folds + 1)[:size]


def _sizes(stratum: Array) -> Array:
    if stratum.dtype.kind != "b":
        return np.bincount(stratum)
    positives = np.count_nonzero(stratum)
    return np.array([stratum.size - positives, positives])


def _stratified(sizes: Array, folds: int, generator: np.random.Generator) -> Array:
    """Give the folds of each stratum in turn."""
    fold = _in_turn(int(sizes.sum()), folds)
    for side in np.split(fold, sizes.cumsum()[:-1]):
        if side.size > _MOST_LISTED_CASES:
            # Folds of so many are even to a few parts in a thousand, and this is ten times faster.
            side[:] = generator.integers(folds, size=side.size, dtype=np.uint8)
        else:
            generator.shuffle(side)
    return fold
