"""Evaluate rows that come a batch at a time."""

from collections.abc import Sequence
from functools import reduce
from io import BytesIO
from math import prod
from typing import Any

from fourfold.errors import InputError, counted, option
from fourfold.files.paths import PathName
from fourfold.inputs.reading import read_chunk
from fourfold.inputs.settings import Better, Every, Interval, Missing, TaskKind, Threshold
from fourfold.inputs.tagged import as_sets
from fourfold.planning import budget
from fourfold.planning.arrival import Reducer, axis_to_reduce, truth_beside
from fourfold.planning.call import Call
from fourfold.report import Report
from fourfold.sources.arguments import Arguments
from fourfold.sources.opening import open_frame
from fourfold.sources.streams import closing_streams
from fourfold.streaming.reporting import refuse_what_needs_rows, report_on
from fourfold.streaming.saved.records import from_record, to_record
from fourfold.streaming.small_batches import SMALL, SmallBatches
from fourfold.streaming.state import State


class Accumulator:
    """Collect batches, and report as `evaluate` would on all of their rows.

    The task, the classes and the meaning of the scores are decided for all rows together, so
    batches may come in any order. An accumulator can be pickled. Give each thread its own.

    Parameters
    ----------
    task, pos_label, labels, threshold, logits, metrics, prevalence, cost_matrix, beta, k, top
        As in `evaluate`. Only what the metrics need is kept.
    fpr_range, tpr_range, standardize, bins, quantile, power, confidence, random_state, missing
        As in `evaluate`.
    class_axis, ignore_label
        As in `evaluate`. Each batch's masks or sequences are new clusters, and may have a new size.
    better
        "lower" if the `value` that batches give is a loss.
    cost_fp, cost_fn
        Costs that are the same for every row. Costs by row go to `update`.
    interval
        "auto" for closed forms, or None.
    resolution
        Bound memory by rounding scores, as in `evaluate`.
    every
        The length of a period, if batches give a `time`.
    cluster, find_errors, baseline
        Refused here. Pass each batch's `cluster` to `update`; the other two take all the rows.

    Examples
    --------
    >>> accumulator = Accumulator()
    >>> accumulator.update([0, 0], y_score=[0.1, 0.6])
    >>> accumulator.update([1, 1], y_score=[0.4, 0.9])
    >>> accumulator.report()["roc_auc"].value
    0.75
    """

    def __init__(
        self,
        *,
        task: TaskKind | None = None,
        pos_label: Any = None,
        labels: Any = None,
        threshold: Threshold | None = None,
        logits: bool = False,
        class_axis: int | None = None,
        ignore_label: Any = None,
        better: Better | None = None,
        metrics: Sequence[Any] | None = None,
        prevalence: float | None = None,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        cost_matrix: Any = None,
        beta: float | None = None,
        k: int | None = None,
        top: float | None = None,
        fpr_range: tuple[float, float] | None = None,
        tpr_range: tuple[float, float] | None = None,
        standardize: bool = False,
        bins: int | None = None,
        quantile: float | None = None,
        power: float | None = None,
        resolution: float | None = None,
        every: Every | None = None,
        interval: Interval | None = "auto",
        n_resamples: int = 1000,
        confidence: float = 0.95,
        random_state: int = 0,
        missing: Missing = "error",
        cluster: Any = None,
        find_errors: Any = None,
        baseline: Any = None,
    ) -> None:
        call = Call.of(locals())
        refuse_what_needs_rows(call.settings, call.arguments)
        for keyword, _ in call.arguments.by_keyword():
            what = "is a column" if keyword == "cluster" else "must be a number here"
            raise InputError(f"{option(keyword)} {what}. Pass each batch's column to update.")
        self._start(State(call.settings))

    def _start(self, state: State) -> "Accumulator":
        self._kept = state
        self._small: SmallBatches | None = None
        self._reducer: Reducer | None = None
        self._named: tuple[Any, Arguments] | None = None
        # The states of lower and of higher ranks stay apart, for the next gather to replace.
        self._lower: tuple[State, ...] = ()
        self._higher: tuple[State, ...] = ()
        return self

    @classmethod
    def _of(cls, state: State) -> "Accumulator":
        return cls.__new__(cls)._start(state)

    def _state(self) -> State:
        """Give this process's state, with the small batches that waited."""
        if self._small and (given := self._small.joined()):
            chunk = read_chunk(given, self._kept.settings, part=True, known=self._kept.known)
            earlier, self._kept = self._kept, self._kept.adding(chunk, own=True)
            self._small.clear()
            if earlier.takes_any_class and not self._kept.takes_any_class:
                self._small = None
        return self._kept

    def _whole(self) -> State:
        """Give the state with what was gathered. One order gives all ranks the same digits."""
        return reduce(State.merge, (*self._lower, self._state(), *self._higher))

    def update(
        self,
        y_true: Any = None,
        y_pred: Any = None,
        *,
        y_score: Any = None,
        value: Any = None,
        data: Any = None,
        sample_weight: Any = None,
        frequency: Any = None,
        by: Any = None,
        time: Any = None,
        cost_fp: Any = None,
        cost_fn: Any = None,
        cluster: Any = None,
        id: Any = None,
        find_errors: Any = None,
        baseline: Any = None,
    ) -> None:
        """Check a batch and add a copy of it. A batch that is refused changes nothing.

        The arguments are the columns of `evaluate`, and every batch must give the same ones.
        """
        if y_pred is data is None and len(getattr(y_score, "shape", ())) > 1:
            y_score = self._on_arrival(y_true, y_score)
            y_true = truth_beside(y_true, y_score)
        passed, small = (y_true, y_pred, y_score, sample_weight, by, cluster, time), self._small
        plain = data is value is id is frequency is cost_fp is cost_fn is find_errors is None
        plain &= baseline is None
        if plain and small and small.add(passed):
            if small.values >= self._kept.block:
                self._state()
            return
        predictions, scores, values = ([] if x is None else [x] for x in (y_pred, y_score, value))
        qualifiers = (sample_weight, frequency, cluster, cost_fp, cost_fn, by, find_errors)
        arguments = Arguments(
            y_true, predictions, scores, *qualifiers, values, id=id, time=time, baseline=baseline
        )
        settings = self._kept.settings
        if not (cluster is id is find_errors is baseline is None):
            refuse_what_needs_rows(settings, arguments)
        for name, cost in (("cost_fp", cost_fp), ("cost_fn", cost_fn)):
            if cost is not None and getattr(settings, name) is not None:
                raise InputError(f"{option(name)} is already set to a number. Leave one out.")
        with closing_streams():
            call = Call(arguments, None if data is None else open_frame(data), settings).as_log()
            given = self._with_names(call).read(call.frame, settings)
        if isinstance(by, list | tuple) and len(given.by) > 1 + (time is not None):
            _refuse_list_of_rows(by, len(given.truth.values))
        earlier = self._state()
        if given.truth.tags is not None and earlier.known and earlier.known.tags is not None:
            # After tags, whole numbers in lists of one length are tags too.
            given = as_sets(given)
        chunk = read_chunk(given, settings, part=True, known=earlier.known)
        self._kept = state = earlier.adding(chunk)
        self._small = None
        if plain and earlier.known and state.known and state.known.tags is None:
            self._small = SmallBatches.like(
                passed, given, state.known, state.takes_any_class, state.clock
            )

    def _on_arrival(self, y_true: Any, y_score: Any) -> Any:
        """Reduce a score for each class, unless the scores are better kept whole for now."""
        state, values = self._kept, prod(y_score.shape)
        known, settings = state.known, state.settings
        if known and known.tags is not None:
            return y_score
        scores = known and known.scores
        classes = scores.classes if scores else None
        # Reducing fixes the class of each column, so on the host it waits until that is due anyway.
        large = state.size * (known.width if known else 0) + values > budget.BUDGET
        due = bool(classes or state.summarised or large) and values > SMALL
        if (axis := axis_to_reduce(y_true, y_score, settings, known, due)) is None:
            return y_score
        if not (classes and self._reducer):
            try:
                classes = classes or (state.plan.task.classes if scores else None)
            except InputError:
                return y_score
            self._reducer = Reducer.of(settings, y_score.shape[axis], classes)
        return self._reducer(y_true, y_score, axis) if self._reducer else y_score

    def _with_names(self, call: Call) -> Arguments:
        """Settle the columns of a table once, so that every batch like it is read alike."""
        values = [value for _, value in call.arguments.by_keyword()]
        if call.frame is None or not all(isinstance(value, str) for value in values):
            return call.with_names().arguments
        key = (call.frame.names, call.arguments.by_keyword())
        if self._named is None or self._named[0] != key or not self._kept.known:
            self._named = key, call.with_names().arguments
        return self._named[1]

    def merge(self, other: "Accumulator") -> "Accumulator":
        """Add another accumulator's rows to this one, and return this one.

        The other is not changed, and both stay usable. Their settings must be the same.
        """
        if not isinstance(other, Accumulator):
            raise InputError(f"merge takes an Accumulator, not a {type(other).__name__}.")
        self._kept, self._small = self._state().merge(other._state()), None
        self._reducer = None
        self._lower, self._higher = self._lower + other._lower, self._higher + other._higher
        return self

    def reset(self) -> None:
        """Forget all rows and all that was decided from them, and keep the settings.

        Examples
        --------
        >>> accumulator = Accumulator()
        >>> accumulator.update([0, 1, 1], [0, 1, 0])
        >>> accumulator.reset()
        >>> accumulator
        <Accumulator of 0 rows>
        """
        self._start(State(self._kept.settings))

    def gather(self, group: Any = None) -> "Accumulator":
        """Add the rows of the other ranks of `torch.distributed`, and return this accumulator.

        Every rank must call it, even one without rows, and each then has the same report. A later
        call replaces what an earlier one brought, so no row counts twice. Without a process group
        it does nothing.

        Parameters
        ----------
        group
            The process group; by default, all ranks.
        """
        from fourfold.streaming.ranks import all_states

        states, rank = all_states(self._state(), group)
        if len(states) > 1:
            # States that do not fit together are refused here, and on every rank alike.
            reduce(State.merge, states)
            self._start(states[rank])
            self._lower, self._higher = tuple(states[:rank]), tuple(states[rank + 1 :])
        return self

    def report(self) -> Report:
        """Report on the rows so far. More can be added afterwards."""
        self._kept = self._state().tidied()
        return Report(report_on(self._whole()), borrowed=False)

    def save(self, path: PathName) -> None:
        """Write the state to a file, whole or not at all. This accumulator is not changed."""
        from fourfold.streaming.saved.archive import save_state

        save_state(self._whole(), path)

    @classmethod
    def load(cls, path: PathName) -> "Accumulator":
        """Read what `save` or ``fourfold report --save-state`` wrote."""
        from fourfold.streaming.saved.archive import load_state

        return cls._of(load_state(path))

    def to_bytes(self) -> bytes:
        """Give what `save` would write, for a database or a message.

        Examples
        --------
        >>> accumulator = Accumulator()
        >>> accumulator.update([0, 1, 1], [0, 1, 0])
        >>> Accumulator.from_bytes(accumulator.to_bytes()).report()["recall"].value
        0.5
        """
        from fourfold.streaming.saved.archive import write_state

        write_state(self._whole(), content := BytesIO())
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Accumulator":
        """Read what `to_bytes` gave, or the content of a saved file."""
        from fourfold.streaming.saved.archive import read_state

        if not isinstance(content, bytes | bytearray | memoryview):
            raise InputError(f"from_bytes takes bytes, not a {type(content).__name__}.")
        return cls._of(read_state(BytesIO(content), "This content"))

    def __getstate__(self) -> dict[str, Any]:
        lower, higher = (list(map(to_record, some)) for some in (self._lower, self._higher))
        return to_record(self._state()) | {"gathered": (lower, higher)}

    def __setstate__(self, record: dict[str, Any]) -> None:
        self._start(from_record(record))
        self._lower, self._higher = (tuple(map(from_record, x)) for x in record["gathered"])

    def __copy__(self) -> "Accumulator":
        twin = self._of(self._state())
        twin._lower, twin._higher = self._lower, self._higher
        return twin

    def __deepcopy__(self, memo: Any) -> "Accumulator":
        # A state never changes, so there is nothing to copy.
        return self.__copy__()

    def __repr__(self) -> str:
        rows = sum(state.size for state in (*self._lower, self._kept, *self._higher))
        rows += self._small.rows if self._small else 0
        return f"<Accumulator of {counted(rows, 'row')}>"


def _refuse_list_of_rows(by: Sequence[Any], rows: int) -> None:
    """A batch with as many rows as `by` has columns would be read the other way round."""
    if not isinstance(by[0], str) and len(by) == rows != len(by[0]):
        raise InputError(
            f"{option('by')} is a list of rows, which a short batch could not tell from a list of "
            "columns. Pass a list of columns, such as list(zip(*by)), a dict or a matrix."
        )
