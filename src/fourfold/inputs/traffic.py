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
        else:
            totals = total_by_code(pairs, weight, size * values.size)
            totals = totals[filled := np.flatnonzero(totals > 0)]
        groups, codes = np.divmod(filled, values.size)
        return cls(groups.astype(np.int32), codes.astype(np.int32), totals, values, shift)

    @classmethod
    def joined(cls, parts: Sequence["Tally"], owners: Sequence[Array], ordered: bool) -> "Tally":
        """Merge tallies whose groups have these `owners`. Levels are `ordered`, and coarsen."""
        shift, values = 0, [part.values for part in parts]
        if ordered:
            low, high = (f(int(f(x.values)) << x.shift for x in parts) for f in (min, max))
            shift = max(least_shift(low, high), *(part.shift for part in parts))
            values = [part.values >> shift - part.shift for part in parts]
        every, codes = united(values)
        group = np.concatenate([x[part.group] for part, x in zip(parts, owners, strict=True)])
        code = np.concatenate([x[part.code] for part, x in zip(parts, codes, strict=True)])
        weight, size = np.concatenate([x.weight for x in parts]), int(group.max(initial=0)) + 1
        return cls.of(group, size, code, weight, every, shift)


def least_shift(low: int, high: int) -> int:
    """Count the bits to drop from levels, so that few enough lie between the ends."""
    shift = max((high - low).bit_length() - MOST_LEVELS.bit_length(), 0)
    while (high >> shift) - (low >> shift) >= MOST_LEVELS:
        shift += 1
    return shift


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
    in_unit_range: bool = False
    """There are scores, and all lie in [0, 1]."""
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

        unit = all(part.in_unit_range for part in parts)
        merged = replace(self, clock=clock, slices=keys, sums=sums, in_unit_range=unit)
        return replace(merged, predicted=joined("predicted"), levels=joined("levels"))
