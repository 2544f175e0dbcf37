"""Read files a batch at a time, and come to the decisions and the errors of a whole reading."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from fourfold.errors import InputError, counted
from fourfold.files.source import Retyped, Source
from fourfold.inputs.given import Given
from fourfold.inputs.settings import Settings
from fourfold.jobs.arguments import Arguments, needs_text, respelled
from fourfold.jobs.batches.collector import Collector
from fourfold.jobs.batches.facts import Facts, NeedsRows
from fourfold.jobs.batches.state import MOST_UNSETTLED, State
from fourfold.jobs.batches.telling import Roles, Telling, roles_are_open
from fourfold.jobs.frames import named_column

Progress = Callable[[int], None]
"""Is told how many rows have been read."""

_BAD_CELLS = re.compile(r"(.*) has ([\d,]+) (.+?)s? (\(first on .*)", re.DOTALL)


class _Again(Exception):
    """Later rows have changed how earlier ones must be read."""


class Scan:
    """Goes through files, and starts again if later rows overturn what the first suggested."""

    def __init__(
        self,
        source: Source,
        arguments: Arguments,
        settings: Settings,
        guess_scores: bool,
        progress: Progress,
    ) -> None:
        self._source, self._arguments, self._settings = source, arguments, settings
        self._guess_scores, self._progress = guess_scores, progress
        self._text: list[str] = []
        self._telling: Telling | None = None
        self._known: Facts | None = None
        self._errors: list[InputError] = []
        self.roles = Roles()

    def run(self) -> State:
        """Give the state of every row."""
        while True:
            try:
                with suppress(_Again):
                    return self._one_pass()
            except Retyped:
                self._telling = self._known = None

    def _one_pass(self) -> State:
        self._errors = []
        batches = self._batches()
        first = next(batches)
        collector = Collector(State(respelled(self._settings, first.truth), self._known))
        batches = self._cast(first, batches, collector.settings)
        del first
        facts, surveying = self._known, False
        for given in batches:
            try:
                intake = collector.check(given)
                facts = (
                    facts.merge(intake.facts) if facts and intake.facts else facts or intake.facts
                )
            except NeedsRows:
                raise
            except InputError as error:
                # The rest is still read: it may hold more of the same, or change a column's type.
                self._errors.append(error.with_traceback(None))
            if surveying or self._errors:
                continue
            try:
                collector.add(intake)
                state = collector.state()
                if state.tally.cells > MOST_UNSETTLED and not state.tally.only_labels:
                    state.plan()
            except InputError:
                if self._known:
                    raise
                surveying = True
        if self._errors:
            raise _for_the_whole_file(self._errors)
        if surveying:
            self._known = facts
            State(collector.settings, facts).plan()
            raise _Again
        return collector.state()

    def _batches(self) -> Iterator[Given]:
        names, labels, classes = self._arguments.to_read(self._settings)
        start = 0
        self._progress(0)
        for table in self._source.batches(names, text=self._text, classes=classes):
            locate = partial(self._locate, start)
            columns = {name: named_column(table[name], name, locate) for name in names}
            if lagging := needs_text([columns[name] for name in labels]):
                self._text += [labels[at] for at in lagging]
                raise Retyped
            start += len(table)
            yield self._arguments.given(columns)
            self._progress(start)

    def _locate(self, start: int, row: int) -> str:
        # Finding a line takes a pass over the file, and only the first error's is shown.
        return "" if self._errors else self._source.locate(start + row)

    def _cast(self, given: Given, rest: Iterator[Given], settings: Settings) -> Iterator[Given]:
        """Yield every batch with its columns in the roles that all rows so far give them."""
        guesses, begun = (self._arguments.guessed, self._guess_scores), False
        while True:
            if roles_are_open(self._arguments, self._guess_scores):
                telling = Telling.of(given)
                self._telling = self._telling.merge(telling) if self._telling else telling
                before, self.roles = self.roles, self._telling.roles(settings, *guesses, last=False)
                if self.roles != before and begun:
                    self._known = None
                    raise _Again
            yield self.roles.cast(given)
            if (following := next(rest, None)) is None:
                break
            given, begun = following, True
        if self._telling and not self._errors:
            self._telling.roles(settings, *guesses, last=True)


def _for_the_whole_file(errors: list[InputError]) -> InputError:
    """Add up the bad cells that each batch has counted."""
    first, *others = matches = [_BAD_CELLS.fullmatch(str(error)) for error in errors]
    if first is None or not others:
        return errors[0]
    alike = [x for x in matches if x and (x[1], x[3]) == (first[1], first[3])]
    total = counted(sum(int(x[2].replace(",", "")) for x in alike), first[3])
    # A batch that failed for another reason may have had more.
    least = "" if len(alike) == len(errors) else "at least "
    return InputError(f"{first[1]} has {least}{total} {first[4]}")
