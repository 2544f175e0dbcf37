"""The one thing that changes: a state, and the small batches that wait to join it."""

from dataclasses import replace
from typing import Any

from fourfold.inputs.containers import Array
from fourfold.inputs.given import Given
from fourfold.jobs.batches.intake import Intake, take_in
from fourfold.jobs.batches.small_batches import Expected
from fourfold.jobs.batches.state import State
from fourfold.jobs.batches.tally import SHORT, Tally
from fourfold.jobs.problem import family_asked

# Joining the state has a fixed cost, so short batches wait for so many labels and scores.
BUFFER = 1 << 18
_MOST_WAITING = 1 << 10


class Collector:
    """Takes batches, and copies what it keeps of them. One that is refused changes nothing."""

    def __init__(self, state: State) -> None:
        self.settings, self._asked = state.settings, family_asked(state.settings)
        self._state, self._cells = state, 0
        self._waiting: list[Intake] = []
        self._expected: Expected | None = None
        self._copies: list[list[Array]] = []

    def check(self, given: Given, trust: bool = False) -> Intake:
        """Check a batch by itself."""
        return take_in(given, self.settings, self._asked, trust)

    def add(self, intake: Intake) -> None:
        """Check a batch against the earlier ones, and keep it."""
        self._read_copies()
        self._expected = None
        self._add(intake)

    def check_and_add(self, given: Given, passed: tuple[Any, ...] | None = None) -> None:
        """Add a batch. If it was `passed` so, `add_expected` can then take batches like it."""
        earlier = self._state.facts
        self.add(self.check(given, trust=given.truth.values.size >= SHORT))
        if passed and earlier and self._state.facts:
            self._expected = Expected.like(passed, given, self._state.facts)

    def add_expected(self, passed: tuple[Any, ...]) -> bool:
        """Keep a copy of truth, predictions, scores, weights and slices, if they are harmless."""
        copies = self._expected.copy(passed) if self._expected else None
        if copies is None:
            return False
        if len(self._copies) * sum([x.size for x in copies]) >= BUFFER or (
            len(self._copies) >= _MOST_WAITING
        ):
            self._read_copies()
        self._copies.append(copies)
        return True

    def _read_copies(self) -> None:
        if self._expected and self._copies:
            self._add(self.check(self._expected.joined(self._copies)), own=True)
            self._copies = []

    def _add(self, intake: Intake, own: bool = False) -> None:
        state, piece = self._state.knowing(intake.facts), intake.piece
        if piece and piece.cells >= SHORT:
            self._state = self._with_long(self._with_waiting(state), intake, own)
            self._waiting, self._cells = [], 0
            return
        if self._cells >= BUFFER or len(self._waiting) >= _MOST_WAITING:
            state, self._waiting, self._cells = self._with_waiting(state), [], 0
        self._waiting.append(intake._replace(piece=piece.copied()) if piece and not own else intake)
        self._state, self._cells = state, self._cells + (piece.cells if piece else 0)

    def _with_long(self, state: State, intake: Intake, own: bool) -> State:
        """Add a batch from the caller's arrays, which are copied only if its rows stay held."""
        state = state.adding(Tally.of([intake]))
        held, folded = state.tally.held, state.tally.folded
        if intake.unchecked and (held or not (folded and folded.whole["moments"].view().is_finite)):
            self.check(intake.unchecked)
        if own or not held:
            return state
        return replace(state, tally=replace(state.tally, held=(*held[:-1], held[-1].copied())))

    def _with_waiting(self, state: State) -> State:
        return state.adding(Tally.of(self._waiting)) if self._waiting else state

    @property
    def rows(self) -> int:
        """How many rows have been added."""
        waiting = [x.rows for x in self._waiting] + [len(x[0]) for x in self._copies]
        return self._state.tally.rows + sum(waiting)

    def state(self) -> State:
        """Give what is kept, with nothing left waiting."""
        self._read_copies()
        self._state, self._waiting, self._cells = self._with_waiting(self._state), [], 0
        return self._state

    def __reduce__(self) -> tuple[type, tuple[State]]:
        return Collector, (self.state().for_storage(),)
