"""Settings, facts and a tally: all that an accumulator is, and all that a saved file holds."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fourfold.errors import InputError, option, quoted
from fourfold.inputs.settings import Settings
from fourfold.jobs.batches.plan import Plan, pose_facts
from fourfold.jobs.batches.tally import Tally
from fourfold.jobs.batches.task_facts import Facts, merged

# Limits in labels and scores. Held rows give all that `evaluate` does, and summaries give less.
FEW = 1 << 18
"""So many are held whatever the metrics."""
MOST_HELD = 1 << 22
"""So many are held if their scores must be kept anyway."""
MOST_UNSETTLED = 1 << 22
"""So many are held while later rows could still change their meaning."""
_STORED_WHOLE = 1 << 14
"""So many are stored as they came, if that keeps their scores or the tests of their slices."""


@dataclass(frozen=True, slots=True)
class State:
    """What is known and kept of some rows. It never changes."""

    settings: Settings
    facts: Facts | None = None
    tally: Tally = field(default_factory=Tally)
    columns: dict[str, Any] = field(default_factory=dict)
    """The columns of a table that each keyword used."""

    def plan(self) -> Plan:
        """Decide the task from the facts so far."""
        assert self.facts
        return Plan.of(pose_facts(self.facts, self.settings), self.facts.survey)

    def knowing(self, facts: Facts | None) -> "State":
        """Add facts, or refuse them if no later rows could make a task of them."""
        known = merged(self.facts, facts)
        if known is self.facts or known is None:
            return self
        state = State(self.settings, known, self.tally, self.columns)
        if self.tally.folded:
            self.tally.folded.check(state.plan())
        elif known.is_settled(self.settings):
            pose_facts(known, self.settings)
        return state

    def adding(self, tally: Tally) -> "State":
        """Add rows whose facts are known. Once many are held, they are counted or summarised."""
        tally = self.tally.merge(tally)
        if tally.held and (tally.folded or tally.cells >= FEW):
            tally = self._reduced(tally, for_storage=False)
        return State(self.settings, self.facts, tally, self.columns)

    def for_storage(self) -> "State":
        """Give the state in as little room as is worth the work, to be saved or sent."""
        tally = self._reduced(self.tally, for_storage=True) if self.tally.held else self.tally
        if folded := tally.folded:
            piles = {place: pile.tidy() for place, pile in folded.piles.items()}
            tally = replace(tally, folded=replace(folded, piles=piles))
        return replace(self, tally=tally)

    def _reduced(self, tally: Tally, for_storage: bool) -> Tally:
        assert self.facts
        if tally.only_labels and self.facts.survey.family == "classes":
            first = tally.held[0]
            # Counting again only when the cells have doubled keeps the cost of a batch constant.
            due = first.rows.frequency is None or tally.cells >= 2 * first.cells
            return tally.counted() if due or for_storage or len(tally.held) == 1 else tally
        settled = tally.folded or self.facts.is_settled(self.settings)
        if not settled and tally.cells <= MOST_UNSETTLED:
            return tally
        tested = tally.keys and self.settings.interval and not self.settings.resolution
        if for_storage and tested and not tally.folded and tally.cells <= _STORED_WHOLE:
            return tally
        try:
            plan = self.plan()
        except InputError:
            # Rows that make no task yet stay as they are. The report says what they lack.
            return tally
        if plan.ranked and not plan.steps and _holds_scores(tally, plan, for_storage):
            return tally
        return tally.summarised(plan, baselines=for_storage or len(tally.held) == 1)

    def merge(self, other: "State") -> "State":
        """Give the state of both sets of rows."""
        for name in Settings.__slots__:
            mine, theirs = getattr(self.settings, name), getattr(other.settings, name)
            if mine != theirs:
                raise InputError(
                    f"States with different settings cannot be merged: {option(name)} is "
                    f"{quoted(mine)} in one and {quoted(theirs)} in the other."
                )
        both = self.knowing(other.facts)
        if other.tally.folded:
            other.tally.folded.check(both.plan())
        agreed = self.columns == other.columns or not other.facts
        columns = self.columns if agreed else {} if self.facts else other.columns
        return replace(both.adding(other.tally), columns=columns)


def _holds_scores(tally: Tally, plan: Plan, for_storage: bool) -> bool:
    """Tell whether rows stay as they came, which takes about the room of their sorted scores."""
    if plan.wants_rows:
        return True
    if tally.folded:
        return not for_storage and tally.cells < min(FEW * len(plan.piles), MOST_HELD)
    if for_storage and tally.cells > _STORED_WHOLE:
        scores = np.concatenate([piece.rows.score.ravel() for piece in tally.held])
        scores.sort()
        return 2 * int(np.count_nonzero(scores[1:] != scores[:-1])) > scores.size
    return len(tally.held) == 1 or tally.cells <= MOST_HELD
