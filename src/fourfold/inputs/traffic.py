"""What the model said in each cell of time, counted over every row, with a truth or without.

None of it depends on the task, so it merges before that is decided, and if it never is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.clock import Clock
from fourfold.inputs.containers import Array
from fourfold.inputs.keys import united
from fourfold.inputs.profile import DataProfile
from fourfold.kernels.coding import index_type
from fourfold.kernels.sums import total_by_code

MOST_LEVELS, MOST_LABELS = 1024, 4096


class Tally(NamedTuple):
    """The weight of each pair of a group and a value that occurs."""

    group: Array
    code: Array
    weight: Array
    values: Array
    """What each code stands for."""
    shift: int = 0
    """For levels of a score, how many of their last bits were dropped."""

    @classmethod
    def of(
        cls, group: Array, size: int, code: Array, weight: Any, values: Array, shift: int = 0
    ) -> "Tally":
        """Add up rows, or the entries of other tallies, in groups below `size`."""
        pairs = code
        if size > 1:
            pairs = group * index_type(size * values.size)(values.size)
            pairs += code
        if size * values.size > 8 * pairs.size:
            filled, pairs = np.unique(pairs, return_inverse=True)
            totals = total_by_code(pairs, weight, filled.size)
            filled, totals = filled[totals > 0], totals[totals > 0]
        else:
            totals = total_by_code(pairs, weight, size * values.size)
            totals = totals[filled := np.flatnonzero(totals > 0)]
        groups, codes = np.divmod(filled, values.size)
        used = np.bincount(codes, minlength=values.size) > 0
        codes = (used.cumsum(dtype=np.int32) - 1)[codes]
        return cls(groups.astype(np.int32), codes, totals, values[used], shift)

    @classmethod
    def joined(cls, parts: Sequence["Tally"], owners: Sequence[Array], ordered: bool) -> "Tally":
        """Merge tallies whose groups have these `owners`. Levels are `ordered`, and coarsen."""
        shift = max(part.shift for part in parts)
        values = [x.values >> shift - x.shift if ordered else x.values for x in parts]
        if ordered and (more := least_shift(np.concatenate(values))):
            shift, values = shift + more, [x >> more for x in values]
        every, codes = united(values)
        group = np.concatenate([x[part.group] for part, x in zip(parts, owners, strict=True)])
        code = np.concatenate([x[part.code] for part, x in zip(parts, codes, strict=True)])
        weight, size = np.concatenate([x.weight for x in parts]), int(group.max(initial=0)) + 1
        return cls.of(group, size, code, weight, every, shift)


def least_shift(levels: Array) -> int:
    """Count the bits to drop from levels, so that few enough different ones are left.

    That goes by those that occur and not by their range, which one stray score would stretch.
    """
    if (rising := np.unique(levels).view(np.uint64)).size <= MOST_LEVELS:
        return 0
    # Two neighbours become one when the highest bit in which they differ is dropped.
    return int(np.partition(rising[1:] ^ rising[:-1], -MOST_LEVELS)[-MOST_LEVELS]).bit_length()


@dataclass(frozen=True, slots=True)
class Traffic:
    """Counts for each slice, whose key starts with its cell of time."""

    clock: Clock
    slices: Array
    sums: Array
    """Columns: the rows, those with a truth, the weight, and then for each column of a binary
    score the weight that reaches the threshold."""
    predicted: Tally | None
    """The predicted classes; None for quantities."""
    levels: Tally | None
    """The score, or the predicted quantity, in ordered bins."""
    said: DataProfile | None = None
    """While no row has a truth, the profile that they would have beside a stand-in for it."""
    slice_names: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        """How many entries it has, which is what a merge costs."""
        return self.slices.size + sum(x.code.size for x in (self.predicted, self.levels) if x)

    @property
    def unlabelled(self) -> int:
        """How many rows have no truth."""
        return round(float((self.sums[:, 0] - self.sums[:, 1]).sum()))

    def merge(self, *others: "Traffic") -> "Traffic":
        """Give the traffic of all these rows."""
        parts = (self, *others)
        clock = reduce(Clock.merge, (part.clock for part in parts))
        keys, codes = united([part.slices for part in parts])
        keys, coarser = clock.coarsened(keys)
        owners = [coarser[own] for own in codes]
        width = min(part.sums.shape[1] for part in parts)
        sums = np.zeros((keys.size, width))
        np.add.at(sums, np.concatenate(owners), np.concatenate([x.sums[:, :width] for x in parts]))

        def joined(name: str) -> Tally | None:
            each = [getattr(part, name) for part in parts]
            tally = Tally.joined(each, owners, name == "levels") if all(each) else None
            return tally if tally and tally.values.size <= MOST_LABELS else None

        each = [part.said for part in parts if part.said]
        said = reduce(DataProfile.merge, each) if len(each) == len(parts) else None
        merged = replace(self, clock=clock, slices=keys, sums=sums, said=said)
        return replace(merged, predicted=joined("predicted"), levels=joined("levels"))
