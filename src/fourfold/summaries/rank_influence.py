"""Each row's influence on a sum over ranked scores, kept once for all rows that have the same.

The positives of one step of the threshold are such a block. So are the negatives that tie with
them, and the negatives passed since the step before.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.kernels.coding import index_type, look_up
from fourfold.kernels.sweep import list_blocks, mark_rows
from fourfold.kernels.threads import in_parallel
from fourfold.summaries.ranking import SweepChunk
from fourfold.summaries.rare_ranking import AnyRanking, RareRanking


class Blocks(NamedTuple):
    """The blocks of one chunk; see `kernels.sweep.list_blocks`."""

    picks: Array
    sizes: Array
    runs: Array

    @classmethod
    def of_steps(cls, counts: Array, ends: Array) -> "Blocks":
        """List those that have rows."""
        table = np.empty((3, counts.size + 1), np.int64)
        found = list_blocks(counts, ends, *table)
        return cls(*table[:, :found].astype(index_type(table[:, :found].max(initial=0))))


class Places(NamedTuple):
    """Where the rows lie in a whole sweep. All terms share it."""

    block: Array
    """Of each row."""
    run: Array
    """Of each block: twice its segment, plus 1 for positives."""
    group: Array
    """Of each segment."""

    @classmethod
    def of_sweep(
        cls, ranking: AnyRanking, chunks: Sequence[SweepChunk], blocks: Sequence[Blocks]
    ) -> "Places":
        """Number the blocks and segments through all chunks."""
        if isinstance(ranking, RareRanking):
            return cls._of_slots(ranking.slot, chunks)
        rows = ranking.rows
        assert rows is not None
        firsts = np.cumsum([0] + [some.sizes.size for some in blocks]).tolist()
        offsets = np.cumsum([0] + [2 * part.group.size for part in chunks]).tolist()
        block = np.empty(rows.size, index_type(rows.size))
        run = np.empty(firsts[-1], index_type(offsets[-1]))

        def mark(at: int) -> None:
            mark_rows(chunks[at].segments, blocks[at].sizes, firsts[at], rows, block)
            run[firsts[at] : firsts[at + 1]] = blocks[at].runs + offsets[at]

        in_parallel(mark, range(len(chunks)))
        return cls(block, run, np.concatenate([part.group for part in chunks]))

    @classmethod
    def _of_slots(cls, slot: Any, chunks: Sequence[SweepChunk]) -> "Places":
        """Take each slot of a `RareRanking` for a block."""
        segments, _, group = map(np.concatenate, zip(*chunks, strict=True))
        runs = 2 * np.arange(group.size, dtype=np.int32) + np.array([[1], [0], [0]], np.int32)
        return cls(slot, runs.ravel().repeat(np.tile(segments[:, 1] - segments[:, 0], 3)), group)


class BlockInfluence(NamedTuple):
    """Each block's influence value: `local` times its segment's `keep`, plus its run's `lift`."""

    places: Places
    local: Array
    keep: Array
    lift: Array

    def by_block(self, scale: Array, direct: Array) -> Array:
        """Give each block's influence times `scale`, plus `direct`; both are by group and class."""
        _, run, group = self.places
        influences = look_up((self.keep * scale[group]).ravel(), run)
        influences *= self.local
        influences += look_up((self.lift * scale[group] + direct[group]).ravel(), run)
        return influences
