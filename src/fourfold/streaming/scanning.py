"""Read files a batch at a time, and come to the decisions and the errors of a whole reading."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial

from fourfold.errors import BadValues, InputError, NeedsRows
from fourfold.files.source import Retyped, Source
from fourfold.inputs.chunk import Chunk
from fourfold.inputs.columns import reads_as_number
from fourfold.inputs.given import Columns
from fourfold.inputs.profile import DataProfile, merged
from fourfold.inputs.reading import read_chunk
from fourfold.inputs.settings import Settings
from fourfold.planning import budget
from fourfold.planning.call import Call
from fourfold.planning.plan import make_plan
from fourfold.sources.frames import FileFrame, columns_of
from fourfold.sources.origin import Origin
from fourfold.sources.roles import Roles, RowSample
from fourfold.streaming.reporting import plan_for
from fourfold.streaming.state import State

Progress = Callable[[int], None]
"""Is told how many rows have been read."""
Watch = Callable[[str, int], AbstractContextManager[Progress]]
"""Takes a source's name and its rough number of rows, and shows the progress."""

_ROW = re.compile(r"\0(\d+)\0")


def scan(call: Call, frame: FileFrame, watch: Watch | None) -> tuple[State, Origin]:
    """Give the state of every row of some files, or of a stream."""
    frame.expect(call.arguments.to_read(call.settings))
    watching = (
        watch(frame.name, frame.source.expected_rows()) if watch else nullcontext(lambda _: None)
    )
    with watching as progress:
        passes = _Scan(frame.source, call, progress)
        state = passes.run()
    return state, call.origin(passes.roles, state.profile)


class _Again(Exception):
    """Later rows have changed how earlier ones must be read."""


class _Scan:
    """Goes through files, and starts again if later rows overturn what the first suggested."""

    def __init__(self, source: Source, call: Call, progress: Progress) -> None:
        self._source, self._call, self._progress = source, call, progress
        self._arguments = call.arguments
        self._sample: RowSample | None = None
        self._known: DataProfile | None = None
        self._errors: list[InputError] = []
        self.roles = Roles()

    def run(self) -> State:
        """Give the state of every row."""
        while True:
            try:
                with suppress(_Again):
                    return self._one_pass()
            except Retyped:
                self._sample = self._known = None

    def _one_pass(self) -> State:
        self._errors = []
        state, settings, profile = None, None, self._known
        for given in self._batches():
            if first := settings is None:
                settings = self._call.settings_for(given.truth)
                state = State(settings, self._known)
            assert settings
            self._recast(given, settings, first)
            with self._noting_errors():
                chunk = read_chunk(self.roles.cast(given), settings, part=True, known=profile)
                chunk.check()
                profile = merged(profile, chunk.profile)
            state = self._added(state, chunk) if state and not self._errors else None
        if self._sample and settings:
            self._check_roles(self._sample, settings)
        if self._errors or settings is None:
            raise InputError(_ROW.sub(self._locate, _for_the_whole_file(self._errors)))
        if state is None:
            assert profile
            self._known = make_plan(profile, settings).profile
            raise _Again
        return state

    def _added(self, state: State, chunk: Chunk) -> State | None:
        """Add a chunk; None if the rows so far make no task, so the rest must be profiled first."""
        try:
            state = state.adding(chunk)
            if sum(x.values for x in state.held if not x.only_labels) > budget.BUDGET:
                plan_for(state)
        except InputError:
            if self._known:
                raise
            return None
        return state

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        """The rest is still read: it may hold more of the same, or change a column's type."""
        try:
            yield
        except NeedsRows:
            raise
        except InputError as error:
            # Without its traceback, which would keep the batch in memory.
            self._errors.append(error.with_traceback(None))

    def _batches(self) -> Iterator[Columns]:
        names, start = self._arguments.to_read(self._call.settings).names, 0
        self._progress(0)
        for table in self._source.batches(names):
            given, locate = None, partial(_marked, start)
            with self._noting_errors():
                columns = columns_of(table, names, locate, self._arguments.only_times())
                given = self._arguments.given(columns)
            if given:
                yield given
            self._progress(start := start + len(table))

    def _locate(self, mark: re.Match[str]) -> str:
        return self._source.locate(int(mark[1]))

    def _recast(self, given: Columns, settings: Settings, first: bool) -> None:
        """Give the columns the roles that all rows so far suggest."""
        if not self._call.roles_are_open:
            return
        sample = RowSample.of(given)
        self._sample = self._sample.merge(sample) if self._sample else sample
        before, self.roles = self.roles, self._sample.roles(settings, self._arguments.guessed)
        if self.roles != before and not first:
            self._known = None
            raise _Again

    def _check_roles(self, sample: RowSample, settings: Settings) -> None:
        try:
            Roles.of(sample.given(), settings, self._arguments.guessed)
        except InputError as error:
            # Bad cells are named by the batches that they stand in.
            if not (self._errors and error.bad_values):
                raise


def _marked(start: int, row: int) -> str:
    """Stand in for a row's line. Finding it takes a pass over the file, and only one is shown."""
    return f"\0{start + row}\0"


def _for_the_whole_file(errors: list[InputError]) -> str:
    """Add up the bad cells that each batch has counted."""

    def blames_a_number(found: BadValues | None) -> bool:
        return found is not None and found.what == "text value" and reads_as_number(found.first)

    # One word makes a column text, and batches without it then blame their numbers.
    errors = [error for error in errors if not blames_a_number(error.bad_values)] or errors
    first, *_ = each = [error.bad_values for error in errors]
    if first is None:
        return str(errors[0])
    alike = [x.count for x in each if x and (x.column, x.what) == (first.column, first.what)]
    # A batch that failed for another reason may have had more.
    return str(replace(first, count=sum(alike), at_least=len(alike) < len(errors)))
