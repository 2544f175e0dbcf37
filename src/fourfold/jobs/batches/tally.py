"""Everything that is kept of some rows. A tally never changes, so tallies can share arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.jobs.batches.facts import Intake
from fourfold.jobs.batches.folded import Folded
from fourfold.jobs.batches.pieces import Piece, joined
from fourfold.jobs.batches.plan import Plan

Key = tuple[Any, ...]


class Arrival(NamedTuple):
    """A copy of a checked batch, with its own numbering of the slices."""

    rows: int
    dropped: int
    piece: Piece | None = None
    keys: Sequence[Key] = ()

    @classmethod
    def of(cls, intake: Intake) -> "Arrival":
        """Copy what will be kept."""
        if (batch := intake.batch) is None:
            return cls(0, intake.dropped)
        piece = Piece.of(batch)
        keys = list(zip(*batch.slices.keys, strict=True)) if batch.slices else ()
        return cls(batch.size, intake.dropped, piece if len(piece.rows) else None, keys)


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
    folded: Folded | None = None

    @classmethod
    def of(cls, arrivals: Sequence[Arrival]) -> "Tally":
        """Hold some batches as one piece."""
        places = _numbered(key for arrival in arrivals for key in arrival.keys)
        pieces = [
            x.piece.regrouped(_places(places, x.keys)) if places else x.piece
            for x in arrivals
            if x.piece
        ]
        held, sizes = [joined(pieces)] if pieces else [], np.zeros(len(places))
        if held and places:
            sizes += np.bincount(held[0].rows.group, held[0].rows.frequency, len(places))
        rows, dropped = sum(x.rows for x in arrivals), sum(x.dropped for x in arrivals)
        held = [piece.counted() if piece.only_labels else piece for piece in held]
        return cls(rows, dropped, tuple(places), sizes, tuple(held))

    @property
    def cells(self) -> int:
        """How many labels and scores are held."""
        return sum(piece.cells for piece in self.held)

    @property
    def only_labels(self) -> bool:
        """Whether what is held is counted by label, and so needs no decision to stay small."""
        return all(piece.only_labels for piece in self.held)

    def merge(self, other: "Tally") -> "Tally":
        """Give the tally of both sets of rows, whose summaries must have the same meaning."""
        keys = tuple(dict.fromkeys(self.keys + other.keys))
        mine, theirs = self.with_slices(keys), other.with_slices(keys)
        folded = mine.folded or theirs.folded
        if mine.folded and theirs.folded:
            folded = mine.folded.merge(theirs.folded)
        rows, dropped = self.rows + other.rows, self.dropped + other.dropped
        both = Tally(
            rows, dropped, keys, mine.sizes + theirs.sizes, mine.held + theirs.held, folded
        )
        # Counting again only when the cells have doubled keeps the cost of a batch constant.
        if len(both.held) > 1 and both.only_labels and both.cells >= 2 * both.held[0].cells:
            return replace(both, held=(joined(both.held).counted(),))
        return both

    def with_slices(self, keys: tuple[Key, ...]) -> "Tally":
        """Number the slices as in `keys`, which has at least these."""
        if keys == self.keys:
            return self
        owner, sizes = _places(_numbered(keys), self.keys), np.zeros(len(keys))
        sizes[owner] = self.sizes
        held = self.held
        if keys[: len(self.keys)] != self.keys:
            held = tuple(piece.regrouped(owner) for piece in held)
        folded = self.folded and self.folded.regrouped(owner, len(keys))
        return replace(self, keys=keys, sizes=sizes, held=held, folded=folded)

    def fold(self, plan: Plan) -> "Tally":
        """Summarise the rows that are held."""
        folded = self.folded
        for piece in self.held:
            piece = piece.as_quantities() if plan.task.kind == "regression" else piece
            rows = piece.decided(plan.survey, plan.task, plan.settings, plan.predict)
            more = Folded.build(plan, rows.but(groups=len(self.keys) or 1), piece.unit)
            folded = folded.merge(more) if folded else more
        return replace(self, held=(), folded=folded)


def _numbered(keys: Any) -> dict[Key, int]:
    return dict(zip(dict.fromkeys(keys), count()))


def _places(places: dict[Key, int], keys: Sequence[Key]) -> Array:
    return np.array([places[key] for key in keys], np.int32)
