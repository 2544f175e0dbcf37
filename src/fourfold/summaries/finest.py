"""Centred sums of the smallest groups, from which those of all larger ones are pooled.

Such sums take each group's rows side by side, and ordering them costs more than adding them up.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.coding import first_rows
from fourfold.summaries.base import Detail
from fourfold.summaries.building import Builder, Need
from fourfold.summaries.means import Means
from fourfold.summaries.moments import Moments

FEWEST = 1 << 17
"""Fewer rows are added up again as quickly as their sums are pooled."""


class Finest(NamedTuple):
    """Summaries with a group for each slice, or each cell of time."""

    summaries: dict[Need, Any]
    row: Array
    """One row of each group."""

    @classmethod
    def of(cls, rows: Rows, needs: Iterable[Need], detail: Detail) -> "Finest":
        """Build those of the needs that are centred sums, if the groups are worth pooling."""
        centred = [x for x in needs if x.kind in (Means, Moments) and x.layout == "whole"]
        if not (centred and rows.group is not None and len(rows) >= max(16 * rows.groups, FEWEST)):
            return NO_FINEST
        return cls(Builder(rows, detail).build(centred), first_rows(rows.group, rows.groups))

    def lacking(self, needs: Iterable[Need]) -> list[Need]:
        """List the needs that it does not meet."""
        return [need for need in needs if need not in self.summaries]

    def pooled(self, needs: Iterable[Need], group: Array | None, groups: int) -> dict[Need, Any]:
        """Meet what it can of the needs, for a `group` of each row that cuts none of its own."""
        owner = np.zeros(self.row.size, np.intp) if group is None else group[self.row]
        known = (need for need in needs if need in self.summaries)
        return {need: self.summaries[need].pooled(owner, groups) for need in known}


NO_FINEST = Finest({}, np.empty(0, np.int64))
