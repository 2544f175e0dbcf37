"""The one thing that changes: a state, and the small batches that wait to join it."""

from typing import Any

from fourfold.inputs.containers import Array
from fourfold.inputs.given import Given
from fourfold.jobs.batches.facts import Intake, take_in
from fourfold.jobs.batches.familiar import Familiar
from fourfold.jobs.batches.state import State
from fourfold.jobs.batches.tally import Arrival, Tally
from fourfold.jobs.problem import family_asked

# Summarising has a fixed cost, so small batches wait until they have so many labels and scores.
BUFFER = 1 << 18
_MOST_WAITING = 1 << 10


class Collector:
    """Takes batches. One that is refused changes nothing."""

    def __init__(self, state: State) -> None:
        self.settings, self._asked = state.settings, family_asked(state.settings)
        self._state, self._cells = state, 0
        self._waiting: list[Arrival] = []
        self._familiar: Familiar | None = None
        self._copies: list[list[Array]] = []

    def check(self, given: Given) -> Intake:
        """Check a batch by itself."""
        return take_in(given, self.settings, self._asked)

    def add(self, intake: Intake) -> None:
        """Check a batch against the earlier ones, and keep a copy."""
        self._read_copies()
        self._familiar = None
        self._add(intake)

    def expect(self, passed: tuple[Any, ...], given: Given) -> None:
        """Learn from the batch that was just added which ones `add_familiar` can take."""
        if self._state.facts:
            self._familiar = Familiar.learn(passed, given, self._state.facts)

    def add_familiar(self, passed: tuple[Any, ...]) -> bool:
        """Keep a copy of truth, predictions, scores, weights and slices, if they are harmless."""
        copies = self._familiar.copy(passed) if self._familiar else None
        if copies is None:
            return False
        if len(self._copies) * sum([x.size for x in copies]) >= BUFFER or (
            len(self._copies) >= _MOST_WAITING
        ):
            self._read_copies()
        self._copies.append(copies)
        return True

    def _read_copies(self) -> None:
        if self._familiar and self._copies:
            self._add(self.check(self._familiar.joined(self._copies)))
            self._copies = []

    def _add(self, intake: Intake) -> None:
        state, arrival = self._state.knowing(intake.facts), Arrival.of(intake)
        cells = self._cells + (arrival.piece.cells if arrival.piece else 0)
        if cells >= BUFFER or len(self._waiting) >= _MOST_WAITING:
            state = state.adding(Tally.of([*self._waiting, arrival]))
            self._waiting, cells = [], 0
        else:
            self._waiting.append(arrival)
        self._state, self._cells = state, cells

    @property
    def rows(self) -> int:
        """How many rows have been added."""
        waiting = [x.rows for x in self._waiting] + [len(x[0]) for x in self._copies]
        return self._state.tally.rows + sum(waiting)

    def state(self) -> State:
        """Give what is kept, with nothing left waiting."""
        self._read_copies()
        if self._waiting:
            self._state = self._state.adding(Tally.of(self._waiting))
            self._waiting, self._cells = [], 0
        return self._state

    def __reduce__(self) -> tuple[type, tuple[State]]:
        return Collector, (self.state(),)
