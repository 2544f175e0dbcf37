"""From cells of time to the groups that a report reads: periods, slices and blocks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.clock import Clock, Period, parted
from fourfold.inputs.containers import Array
from fourfold.inputs.keys import NO_KEYS, as_keys, united
from fourfold.inputs.rows import Rows
from fourfold.inputs.times import local_time, utc_offset
from fourfold.inputs.traffic import Traffic
from fourfold.kernels.coding import look_up
from fourfold.summaries.base import Regrouping
from fourfold.summaries.building import Need
from fourfold.summaries.clusters import TOTALS, Clusters
from fourfold.summaries.finest import NO_FINEST, Finest
from fourfold.summaries.sets import Needs, Periods, SummarySet

BLOCKS = 12
"""Few enough for each to outlast what lingers, and enough for a t that is only an eighth wider."""


class Level(NamedTuple):
    """Groups of cells. Each lies in one slice, and has one position if it is a period or block."""

    of_cell: Array
    owner: Array
    position: Array

    @classmethod
    def of(cls, owner: Array, position: Array) -> "Level":
        """Group the cells that agree in both."""
        positions, rank = np.unique(position, return_inverse=True)
        pairs, of_cell = np.unique(owner * np.int64(positions.size) + rank, return_inverse=True)
        owner, rank = np.divmod(pairs, positions.size)
        return cls(of_cell.astype(np.int32), owner, positions[rank].astype(np.int64))

    @property
    def size(self) -> int:
        """The number of groups."""
        return self.owner.size

    def rows(self, rows: Rows) -> Rows:
        """Move rows from their cells to these groups."""
        return rows.but(group=look_up(self.of_cell, rows.group), groups=self.size)

    def pooled(self, cells: SummarySet) -> SummarySet:
        """Do the same with the cells' summaries."""
        return cells.regrouped(Regrouping(self.of_cell, self.size))


@dataclass(frozen=True)
class Timeline:
    """The cells of the rows that have a truth, which are slices whose keys start with a time."""

    traffic: Traffic
    keys: Array
    cases: Array
    """The rows in each cell."""

    @classmethod
    def of_rows(cls, traffic: Traffic, keys: Array, rows: Rows) -> "Timeline":
        """Count the rows in each cell."""
        return cls(traffic, keys, rows.but(weight=rows.counts).total())

    @property
    def clock(self) -> Clock:
        """The times of all rows, with a truth or without."""
        return self.traffic.clock

    @cached_property
    def period(self) -> Period:
        """The length of a period."""
        return self.clock.period(parted(self.traffic.slices)[0])

    @cached_property
    def slices(self) -> tuple[Array, Array]:
        """The keys of the slices of `by`, if any, and each cell's code among them."""
        keys, (codes,) = united([slice_keys(self.keys)])
        return keys if self.keys.dtype == object else NO_KEYS, codes

    @cached_property
    def _block(self) -> Array:
        """Cut the cells, in time order, into blocks with about as many rows each."""
        stamps = self.clock.rounded(parted(self.keys)[0])
        rank = np.unique(local_time(stamps) - utc_offset(stamps), return_inverse=True)[1]
        cases = np.bincount(rank, self.cases)
        if cases.size <= BLOCKS:
            return rank
        return (BLOCKS * (cases.cumsum() - cases / 2) // cases.sum()).astype(np.int32)[rank]

    def _owner(self, sliced: bool) -> Array:
        return self.slices[1] if sliced else np.zeros(self.keys.size, np.int32)

    def _periods(self, sliced: bool) -> Level:
        positions = self.clock.positions(self.period, parted(self.keys)[0])
        return Level.of(self._owner(sliced), positions)

    @cached_property
    def levels(self) -> list[Level]:
        """The periods; and with `by`, also the slices and each one's periods."""
        if not self.slices[0].size:
            return [self._periods(False)]
        slices = Level.of(self._owner(True), self._owner(False))
        return [self._periods(False), slices, self._periods(True)]

    def in_blocks(self, rows: Rows) -> Rows:
        """Give rows their blocks, and their slices of `by` in place of cells."""
        rows = rows.but(block=look_up(self._block.astype(np.int32), rows.group))
        return self.levels[1].rows(rows) if self.slices[0].size else rows.unsliced()

    def add_periods(
        self, whole: SummarySet, rows: Rows, needs: Needs, cells: Finest = NO_FINEST
    ) -> None:
        """Summarise the periods of rows that are in cells."""
        each = [
            SummarySet.of_groups(level.rows(rows), needs.by_slice, needs, whole.unit, finest=cells)
            for level in self.levels[: 3 if whole.slices else 1 : 2]
        ]
        self._attach(whole, each)

    def add_levels(
        self, whole: SummarySet, cells: SummarySet, ranked: list[dict[Need, Any]], needs: Needs
    ) -> None:
        """Pool the cells' summaries for each of the `levels`, beside its `ranked` summaries."""
        sets = [level.pooled(cells) for level in self.levels]
        sets = [x.but(x.summaries | more) for x, more in zip(sets, ranked, strict=True)]
        whole.slices = sets[1] if len(sets) > 1 else None
        self._attach(whole, sets[::2])
        kept = {x: cells[x] for x in (TOTALS, *needs.by_cluster) if x in cells}
        for sliced, one in enumerate(filter(None, (whole, whole.slices)) if needs.detail else ()):
            level = Level.of(self._owner(bool(sliced)), self._block)
            units = level.pooled(SummarySet(kept, cells.groups)).summaries
            one.blocks = Clusters(level.position, level.owner, units)

    def _attach(self, whole: SummarySet, periods: list[SummarySet]) -> None:
        owners = filter(None, (whole, whole.slices))
        for one, level, summaries in zip(owners, self.levels[::2], periods, strict=False):
            block = np.full(level.size, BLOCKS)
            np.minimum.at(block, level.of_cell, self._block)
            one.periods = Periods(summaries, level.owner, level.position, block)


def slice_keys(keys: Array) -> Array:
    """Give the key that each cell would have without its time; 0 if there is no `by`."""
    if (others := parted(keys)[1]) is None:
        return np.zeros(keys.size, np.int64)
    return as_keys([key[0] if len(key) == 1 else key for key in others])
