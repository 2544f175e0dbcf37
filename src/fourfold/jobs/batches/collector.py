"""The one thing that changes: a state, and the small batches that wait to join it."""

from fourfold.inputs.given import Given
from fourfold.jobs.batches.facts import Intake, take_in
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

    def check(self, given: Given) -> Intake:
        """Check a batch by itself."""
        return take_in(given, self.settings, self._asked)

    def add(self, intake: Intake) -> None:
        """Check a batch against the earlier ones, and keep a copy."""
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
        return self._state.tally.rows + sum(arrival.rows for arrival in self._waiting)

    def state(self) -> State:
        """Give what is kept, with nothing left waiting."""
        if self._waiting:
            self._state = self._state.adding(Tally.of(self._waiting))
            self._waiting, self._cells = [], 0
        return self._state

    def __reduce__(self) -> tuple[type, tuple[State]]:
        return Collector, (self.state(),)
