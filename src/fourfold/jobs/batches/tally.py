"""Everything that is kept of some rows. A tally never changes, so tallies can share arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.jobs.batches.held_rows import Piece, joined
from fourfold.jobs.batches.intake import Intake
from fourfold.jobs.batches.plan import Plan
from fourfold.jobs.batches.summarised import Summarised
from fourfold.jobs.batches.task_facts import Key
from fourfold.kernels.sums import total_by_code

SHORT = 1 << 16
"""A piece with fewer labels and scores is cheaper to copy than to deal with by itself."""


@dataclass(frozen=True, slots=True)
class Tally:
    """Rows that are held as they came, or counted by label, and the summaries of the others."""

    rows: int = 0
    dropped: int = 0
    keys: tuple[Key, ...] = ()
    """The values of `by` in each slice."""
    sizes: Array = field(default_factory=lambda: np.zeros(0))
    """The rows that count in each slice."""
    held: tuple[Piece, ...] = ()
    folded: Summarised | None = None

    @classmethod
    def of(cls, batches: Sequence[Intake]) -> "Tally":
        """Hold some batches as one piece."""
        places = _numbered(chain.from_iterable(batch.keys for batch in batches))
        renumber = places and (len(batches) > 1 or len(places) < len(batches[0].keys))
        pieces = [
            x.piece.regrouped(_places(places, x.keys)) if renumber else x.piece
            for x in batches
            if x.piece
        ]
        held, sizes = (joined(pieces),) if pieces else (), np.zeros(len(places))
        if held and places:
            sizes = total_by_code(held[0].rows.group, held[0].rows.frequency, len(places))
        rows, dropped = sum([x.rows for x in batches]), sum([x.dropped for x in batches])
        return cls(rows, dropped, tuple(places), sizes, held)

    @property
    def cells(self) -> int:
        """How many labels and scores are held."""
        return sum(piece.cells for piece in self.held)

    @property
    def only_labels(self) -> bool:
        """Whether what is held can be counted by label, and so needs no decision to stay small."""
        return all(piece.only_labels for piece in self.held)

    def merge(self, other: "Tally") -> "Tally":
        """Give the tally of both sets of rows, whose summaries must have the same meaning."""
        if not (self.rows or self.dropped or self.keys):
            return other
        mine, theirs, keys = self, other, self.keys
        if keys != other.keys:
            places = _numbered(keys + other.keys)
            keys = tuple(places)
            mine = self._moved(np.arange(len(self.keys), dtype=np.int32), keys)
            theirs = other._moved(_places(places, other.keys), keys)
        folded = mine.folded or theirs.folded
        if mine.folded and theirs.folded:
            folded = mine.folded.merge(theirs.folded)
        held = mine.held + theirs.held
        if len(held) > 1 and held[-2].cells + held[-1].cells < SHORT:
            held = (*held[:-2], joined(held[-2:]))
        rows, dropped = self.rows + other.rows, self.dropped + other.dropped
        return Tally(rows, dropped, keys, mine.sizes + theirs.sizes, held, folded)

    def with_slices(self, keys: tuple[Key, ...]) -> "Tally":
        """Number the slices as in `keys`, which has at least these."""
        return self if keys == self.keys else self._moved(_places(_numbered(keys), self.keys), keys)

    def _moved(self, owner: Array, keys: tuple[Key, ...]) -> "Tally":
        sizes = np.zeros(len(keys))
        sizes[owner] = self.sizes
        held = self.held
        if keys[: len(self.keys)] != self.keys:
            held = tuple(piece.regrouped(owner) for piece in held)
        folded = self.folded and self.folded.regrouped(owner, len(keys))
        return replace(self, keys=keys, sizes=sizes, held=held, folded=folded)

    def counted(self) -> "Tally":
        """Hold one row for each slice and pair of labels."""
        # Rows without frequencies are counted faster before they are joined to rows with them.
        apart = len(self.held) > 1
        pieces = [x.counted() if apart and x.rows.frequency is None else x for x in self.held]
        return replace(self, held=(joined(pieces).counted(),))

    def summarised(self, plan: Plan, baselines: bool = False) -> "Tally":
        """Replace the held rows by summaries; with `baselines`, also of the trivial model."""
        folded, pieces = self.folded, self.held
        baselines = baselines and folded is None and plan.task.kind == "regression"
        # A baseline takes all rows at once, and piles are read faster in few long chunks.
        if pieces and (baselines or (plan.ranked and pieces[0].cells < 4 * SHORT)):
            pieces = (joined(pieces),)
        for piece in pieces:
            rows = piece.decided(plan.survey, plan.task, plan.settings, plan.predict)
            rows = rows.but(groups=len(self.keys) or 1)
            more = Summarised.build(plan, rows, piece.unit, baselines)
            folded = folded.merge(more) if folded else more
        return replace(self, held=(), folded=folded)


def _numbered(keys: Any) -> dict[Key, int]:
    return dict(zip(dict.fromkeys(keys), count()))


def _places(places: dict[Key, int], keys: Sequence[Key]) -> Array:
    return np.fromiter(map(places.__getitem__, keys), np.int32, len(keys))
