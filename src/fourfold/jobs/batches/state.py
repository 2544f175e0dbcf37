"""Settings, facts and a tally: all that an accumulator is, and all that a saved file holds."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from fourfold.errors import InputError, option, quoted
from fourfold.inputs.settings import Settings
from fourfold.jobs.batches.facts import Facts, merged
from fourfold.jobs.batches.plan import Plan, pose_facts
from fourfold.jobs.batches.tally import Tally

MOST_UNSETTLED = 1 << 22
"""Labels and scores that are held while later rows could still change their meaning."""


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
        state = replace(self, facts=known)
        if self.tally.folded:
            self.tally.folded.check(state.plan())
        elif known.is_settled(self.settings):
            state.plan()
        return state

    def adding(self, tally: Tally) -> "State":
        """Add rows whose facts are known, and summarise what can be."""
        state = replace(self, tally=self.tally.merge(tally))
        tally, facts = state.tally, state.facts
        if facts is None or not tally.held:
            return state
        if tally.only_labels and facts.survey.family == "classes":
            return state
        plan = None
        if tally.folded or facts.is_settled(self.settings) or tally.cells > MOST_UNSETTLED:
            # Rows that make no task yet stay as they are. The report says what they lack.
            with suppress(InputError):
                plan = state.plan()
        return state if plan is None or plan.wants_rows else replace(state, tally=tally.fold(plan))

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

    def tidy(self) -> "State":
        """Store it in as little room as is worth the work."""
        if (folded := self.tally.folded) is None:
            return self
        piles = {place: pile.tidy() for place, pile in folded.piles.items()}
        return replace(self, tally=replace(self.tally, folded=replace(folded, piles=piles)))
