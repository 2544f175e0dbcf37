"""All that is known and kept of the rows so far: what an accumulator is, and a saved file holds."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from fourfold.errors import InputError, option, quoted
from fourfold.inputs.chunk import Chunk
from fourfold.inputs.clock import Clock
from fourfold.inputs.profile import DataProfile, merged
from fourfold.inputs.reduced import is_reduced
from fourfold.inputs.settings import Settings
from fourfold.inputs.settled import is_settled, takes_any_class
from fourfold.inputs.traffic import Traffic
from fourfold.planning import budget
from fourfold.planning.plan import Plan, make_plan
from fourfold.streaming.cells import in_cells_of, with_traffic
from fourfold.streaming.held import copied, joined, narrowed
from fourfold.streaming.pooling import pooled_rows, pooled_summaries
from fourfold.streaming.summarised import Summarised, raw_logits_error

BLOCK = 1 << 18
"""Joining and summarising have a fixed cost, so they wait for so many values."""
LEAST_VALUES = 1 << 8
"""A batch counts as at least so many values, for the room that its objects take."""
_VALUES_A_GROUP = 16
"""A merge rewrites every slice and cluster, so rows wait until they have so many values for each.

They then take about as much room as the summaries, and the time stays linear in the rows.
"""


@dataclass(frozen=True)
class State:
    """The rows so far, as rows, as sufficient statistics, or some of each.

    A batch waits in `short` if it is small, is then `held` as it came, and ends in `summarised`
    once that loses nothing or the rows pass the budget; `_reduced` has the rule. Rows of labels
    alone stay held, as one row for each cell of their contingency table.

    A state never changes, so a batch that is refused leaves no trace, and states share arrays.
    """

    settings: Settings
    known: DataProfile | None = None
    """The profile of the rows, less any classes that only `further` has."""
    size: int = 0
    """The complete rows, each counted by its frequency."""
    dropped: int = 0
    held: list[Chunk] = field(default_factory=list)
    summarised: Summarised | None = None
    columns: dict[str, Any] = field(default_factory=dict)
    """The columns of a table that each keyword used."""
    short: tuple[Chunk, ...] = ()
    """Small chunks that wait to be joined into one. They have `short_values` values in all."""
    short_values: int = 0
    further: tuple[DataProfile, ...] = ()
    """Profiles that can add nothing but classes. They are merged into `known` many at a time."""
    ignored: int = 0
    traffic: tuple[Traffic, ...] = ()
    """With `time`, a few parts that together count every row."""

    @property
    def clock(self) -> Clock | None:
        """The times so far."""
        return self.traffic[-1].clock if self.traffic else None

    @property
    def all_traffic(self) -> Traffic | None:
        """The traffic in one piece."""
        return self.traffic[0].merge(*self.traffic[1:]) if self.traffic else None

    @cached_property
    def profile(self) -> DataProfile | None:
        """What all the rows so far have shown."""
        return (
            self.known.with_labels_of(self.further) if self.known and self.further else self.known
        )

    @cached_property
    def plan(self) -> Plan:
        """The task as the rows so far decide it."""
        assert self.profile
        return make_plan(self.profile, self.settings)

    @property
    def takes_any_class(self) -> bool:
        """Whether no new class can be refused before the report."""
        return bool(
            self.known and not self.summarised and takes_any_class(self.known, self.settings)
        )

    @property
    def reduces(self) -> bool:
        """Whether some scores were reduced as they arrived, so that none is held whole."""
        return bool(self.known and self.known.scores and self.known.scores.classes)

    @cached_property
    def block(self) -> int:
        """How many values short batches wait for. Joining them also walks every known class."""
        classes = len(self.known.truth) if self.takes_any_class and self.known else 0
        return max(self._least, 32 * classes)

    @property
    def _least(self) -> int:
        """How many values are worth reducing. Counted entries each stand for many."""
        return BLOCK // 4 if self._counts_entries else BLOCK

    @property
    def _counts_entries(self) -> bool:
        """Whether the rows are the labels of masks or sequences, counted image by image."""
        known = self.known
        return bool(
            known and known.family == "classes" and known.has("entries") and not known.models
        )

    def adding(self, chunk: Chunk, own: bool = False) -> "State":
        """Add a chunk. Unless its arrays are our `own`, those that stay held are copied."""
        changes = self._knowing(chunk.profile)
        _check_both_timed((self.traffic, self.known), (chunk.traffic, chunk.profile))
        changes |= {"size": self.size + chunk.size, "dropped": self.dropped + chunk.dropped}
        changes["ignored"] = self.ignored + chunk.ignored
        if chunk.traffic:
            changes["traffic"] = with_traffic(self.traffic, chunk.traffic)
            chunk = replace(chunk, traffic=None)
        if not chunk.profile:
            return replace(self, **changes)
        chunk.profile.refuse_infinite_labels()
        if self.summarised and self.summarised.raw_logits:
            raise raw_logits_error()
        if 4 * (values := chunk.values) < BLOCK:
            changes["short"] = (*self.short, chunk if own else copied(chunk))
            state = replace(
                self, **changes, short_values=self.short_values + max(values, LEAST_VALUES)
            )
            due = state.short_values >= state.block or state.reduces != self.reduces
            return state._holding()._reduced() if due else state
        # A long chunk is summarised from the caller's arrays, where that spares a copy.
        state = replace(self, **changes)._holding(chunk)._reduced()
        if state.held and state.held[-1] is chunk and not own:
            state.held[-1] = copied(chunk)
        return state

    def merge(self, other: "State") -> "State":
        """Give the state of both sets of rows."""
        _check_same_settings(self.settings, other.settings)
        agreed = self.columns == other.columns or not other.known
        _check_both_timed((self.traffic, self.known), (other.traffic, other.known))
        both = replace(
            self,
            **self._knowing(other.profile),
            size=self.size + other.size,
            dropped=self.dropped + other.dropped,
            ignored=self.ignored + other.ignored,
            traffic=with_traffic(self.traffic, *other.traffic),
            columns=self.columns if agreed else {} if self.known else other.columns,
        )._holding(*other._holding().held)
        if theirs := other.summarised:
            theirs.check(both.plan)
            both = replace(
                both, summarised=self.summarised.merge(theirs) if self.summarised else theirs
            )
        if both.held and both.summarised and both.summarised.raw_logits:
            raise raw_logits_error()
        return both._reduced()

    def tidied(self) -> "State":
        """Give the same state with nothing waiting, and with one chunk if all rows are held."""
        state = self._holding() if self.short or self.further else self
        # Joining our own list, and not a copy, lets go of each chunk's scores as it goes.
        return (
            replace(state, held=[joined(state.held)])
            if state.held and not state.summarised
            else state
        )

    def for_report(self) -> "State":
        """Give either the rows as one chunk, or only summaries."""
        state = self.tidied()
        return state._summarising() if state.summarised or state.settings.resolution else state

    def for_storage(self) -> "State":
        """Give the state in less room, where that leaves its report as it is."""
        rows = self.tidied()
        state = rows._summarising() if rows.summarised else rows._reduced(storing=True)
        if not state.summarised:
            return state
        summarised = state.summarised.tidy()
        sizes = [x.size for x in summarised.runs.values()]
        # Sorted scores take less room than rows only if most of them are repeats.
        if sizes and not rows.summarised and 2 * sum(sizes) > rows.held[0].scores[0].size:
            return rows
        return replace(state, summarised=summarised)

    def _knowing(self, profile: DataProfile | None) -> dict[str, Any]:
        """Give `known` and `further` with a profile added.

        It is refused if it contradicts the summaries, or if no later rows could make a valid task.
        """
        if (
            self.known
            and profile
            and self.known.differs_only_in_labels(profile)
            # Scores are reduced only if every row's class has a column.
            and (
                self.takes_any_class or (self.reduces and profile.scores and profile.scores.classes)
            )
        ):
            return {"further": (*self.further, profile)}
        known = merged(self.profile, profile)
        if known is not self.profile and known is not None:
            if self.summarised:
                self.summarised.check(make_plan(known, self.settings))
            elif is_settled(known, self.settings):
                make_plan(known, self.settings)
        return {"known": known, "further": ()}

    def _holding(self, *more: Chunk) -> "State":
        """Move `short` and `more` to `held`, and merge `further` into `known`."""
        earlier, short, later = (list(map(self._alike, x)) for x in (self.held, self.short, more))
        held = [*earlier, *([joined(short)] if short else []), *later]
        return replace(self, known=self.profile, further=(), held=held, short=(), short_values=0)

    def _alike(self, chunk: Chunk) -> Chunk:
        """Give a chunk in the form in which it can be joined to the others."""
        whole = self.reduces and not is_reduced(chunk.scores[0])
        return narrowed(chunk, self.plan) if whole else chunk

    def _reduced(self, storing: bool = False) -> "State":
        """Tabulate or summarise the held rows, if they are enough and the report can spare them.

        `storing` does so however few they are, since a file should be small.
        """
        values, profile = sum(chunk.values for chunk in self.held), self.profile
        if self.summarised:
            due = values >= max(BLOCK / 4, _VALUES_A_GROUP * self.summarised.groups)
            return self._summarising() if due else self
        if not (profile and self.held and (storing or values >= self._least)):
            return self
        if profile.has("id"):
            # Whether ids are clusters shows only at the end, and unique ones grow with the rows.
            return self
        within_budget = values <= budget.BUDGET
        only_labels = profile.family == "classes" and self.held[0].only_labels
        # Masks of three classes are multiclass whatever follows, and their summaries take any more.
        tabular = only_labels or (self._counts_entries and len(profile.truth) > 2)
        if within_budget and not (tabular or is_settled(profile, self.settings)):
            return self
        try:
            plan = self.plan
        except InputError:
            # Rows that make no task yet stay as they are. The report says what they lack.
            plan = None
        if within_budget and plan and plan.reads_rows:
            return self
        if only_labels:
            # Counting again only when the cells have doubled keeps the cost of a batch constant.
            first = self.held[0]
            due = storing or first.shared.frequency is None or values >= 2 * first.values
            return replace(self, held=[pooled_rows(self._in_cells(self.held))]) if due else self
        if plan is None or plan.ranks_take_rows:
            return self
        # Scores that must be kept anyway are ranked fastest as they came.
        kept_anyway = plan.ranked and not (plan.reduction.steps or storing)
        if kept_anyway and (within_budget or len(self.held) == 1):
            return self
        return self._summarising()

    def _in_cells(self, chunks: list[Chunk]) -> list[Chunk]:
        return [in_cells_of(self.clock, chunk) for chunk in chunks]

    def _summarising(self) -> "State":
        """Replace the held rows by summaries, unless none of them has any weight."""
        held, summarised = self.held, self.summarised
        if not any(map(len, held)):
            return self
        groups = summarised.groups if summarised else held[0].slices.size + held[0].clusters.size
        # Scores are read faster in few long runs, and each merge costs as much as the groups.
        least_values = max(2 * BLOCK if self.plan.ranked else 0, _VALUES_A_GROUP * groups)
        # A chunk without rows has no summary, but its slices must not be lost.
        if held[0].values < least_values or not all(map(len, held)):
            held = [joined(list(held))]
        summarised = summarised and summarised.in_cells_of(self.clock)
        for chunk in held:
            part = Summarised.of(chunk, self.plan.reduction, self.clock)
            summarised = pooled_summaries(summarised.merge(part) if summarised else part)
        return replace(self, held=[], summarised=summarised)


def _check_both_timed(*sides: tuple[Any, Any]) -> None:
    """Take each side's traffic and profile. Rows without a truth have no profile to tell of it."""
    if {bool(traffic) for traffic, profile in sides if traffic or profile} == {True, False}:
        raise InputError(f"Some rows came with {option('time')} and some without. Give it to all.")


def _check_same_settings(mine: Settings, theirs: Settings) -> None:
    for name in mine.keywords() | theirs.keywords():
        ours, others = mine.get(name), theirs.get(name)
        if ours != others:
            raise InputError(
                f"States with different settings cannot be merged: {option(name)} is "
                f"{quoted(ours)} in one and {quoted(others)} in the other."
            )
