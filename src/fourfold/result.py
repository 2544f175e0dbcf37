"""What a job found, as plain data."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from fourfold.errors import InputError, Note, listed, quoted
from fourfold.estimate import SHOWN_FIELDS, Estimate
from fourfold.inputs.slices import Slices
from fourfold.planning.plan import Plan
from fourfold.strict import strict
from fourfold.summaries.store import ScoreStore
from fourfold.uncertainty.power import Pilot

SCHEMA_VERSION = 1

Job = Literal["evaluate", "counts", "compare", "threshold"]

Table = dict[str, Any]
"""Columns by name; each is a list or a NumPy vector."""

Series = dict[str, Table]
"""A table for each line or panel of a figure, by the name of its model, slice or class."""


class ScoreAxis(NamedTuple):
    """Where scores and thresholds are drawn. Its ends are round numbers."""

    scale: Literal["linear", "log", "logit"]
    low: float
    high: float


class Drawn(Protocol):
    """What figures are drawn from. Each part is empty where a report cannot give it."""

    @property
    def curves(self) -> Series:
        """Counts and metrics along the ROC, PR and lift curves, with the ends of their bands."""

    @property
    def operating(self) -> Series:
        """The same for the one point that the report is about."""

    @property
    def at_levels(self) -> Series:
        """By metric, the same for the points of the curves where such as ``eer`` were read."""

    @property
    def at_labels(self) -> Table:
        """The same for each label that has a curve, at its threshold."""

    @property
    def stops(self) -> Series:
        """Each model's counts, mean costs and metrics at the slider's thresholds.

        "allowed" says where the `rules` hold, and "cheapest" marks the stop that costs least.
        """

    @property
    def axis(self) -> ScoreAxis:
        """The axis of the `stops` and the `scores`, if there are any."""

    @property
    def rules(self) -> Table:
        """The metric, side and limit of each rule that the threshold bears on."""

    @property
    def scores(self) -> Table:
        """A histogram of each class's scores."""

    @property
    def calibration(self) -> Series:
        """Isotonic reliability curves, with the ends of their bands."""

    @property
    def gains(self) -> Series:
        """Tables of gains."""

    @property
    def net_benefit(self) -> Series:
        """Tables of net benefit."""

    @property
    def residuals(self) -> Series:
        """Rows counted by prediction and residual."""


class NothingDrawn:
    """Stands for `Drawn` in a report that has only its tables: each part is empty."""

    def __init__(self, result: "Result") -> None:
        """Take the result, as whatever makes a `Drawn` does."""

    def __getattr__(self, part: str) -> Any:
        return {}


@dataclass(slots=True)
class Result:
    """Everything that a report shows."""

    job: Job
    plan: Plan
    """The decisions behind the result."""
    data: dict[str, Any]
    settings: dict[str, Any]
    metrics: dict[str, Estimate]
    tables: dict[str, Table | Callable[[], Table]] = field(default_factory=dict)
    """The tables that exports hold. A function is called when its table is first needed."""
    warnings: list[Note] = field(default_factory=list)
    long_tables: dict[str, Callable[..., Table]] = field(default_factory=dict)
    """Tables with a row for each distinct score or cell, which are built only on request."""
    stores: dict[str, ScoreStore] = field(default_factory=dict)
    """For each model, what its curves and figures are drawn from."""
    slices: Slices | None = None
    paths: tuple[Path, ...] = ()
    """The input files, if the rows came from any."""
    not_computed: dict[str, str] = field(default_factory=dict)
    """What the report would usually hold and does not, such as "slice tests", and why."""
    derive: Callable[[str], Estimate | None] | None = None
    """Gives a further metric, if it follows from the counts or moments at hand."""
    drawn: Callable[["Result"], Drawn] | None = None
    """Given this result, gives what its figures are drawn from."""
    pilot: Callable[[str], Pilot | None] | None = None
    """In a comparison, gives the spread of a metric's differences, for planning."""

    @property
    def task(self) -> str:
        """One of "binary", "multiclass", "multilabel", "regression" and "values"."""
        return self.plan.task.kind

    @property
    def uses_threshold(self) -> bool:
        """False if the threshold is only a default, on which nothing in the report rests."""
        plan = self.plan
        chosen = plan.settings.threshold is not None or self.job == "threshold"
        return plan.predicts or chosen or not self.tables.keys().isdisjoint(("costs", "segments"))

    def omit(self, what: str, code: str, reason: str) -> None:
        """Record that something was not computed, and warn of it under this code."""
        self.not_computed[what] = reason
        self.warnings.append(Note(code, f"There are no {what}: {reason}."))

    def table(self, name: str, metrics: Sequence[str] | None = None) -> Table:
        """Give a table by name. `metrics` chooses the columns of "thresholds"."""
        if metrics is not None and name != "thresholds":
            raise InputError('Only the table "thresholds" takes metrics. Leave them out.')
        if name in self.long_tables:
            return self.long_tables[name](*([] if metrics is None else [metrics]))
        if name not in self.tables:
            raise InputError(
                f"This report has no table called {quoted(name)}. "
                f"It has {listed([*self.tables, *self.long_tables], most=30)}."
            )
        table = self.tables[name]
        if callable(table):
            table = self.tables[name] = table()
        return table

    def to_dict(self, extra_tables: tuple[str, ...] = ()) -> dict[str, Any]:
        """Give the report in the shape of its JSON."""
        tables = {name: self.table(name) for name in (*self.tables, *extra_tables)}
        shown = (self.task, self.data, self.settings, self.metrics, tables, self.warnings)
        return Findings(*shown).to_dict()


class Findings(NamedTuple):
    """What a JSON report holds. Fits and distances, which have no plan, give only this."""

    task: str
    data: dict[str, Any]
    settings: dict[str, Any]
    metrics: dict[str, Estimate]
    tables: dict[str, Table]
    warnings: list[Note]

    def to_dict(self) -> dict[str, Any]:
        """Give the report in the shape of its JSON."""
        return {
            "schema_version": SCHEMA_VERSION,
            "task": self.task,
            "data": strict(self.data),
            "settings": strict(self.settings),
            "metrics": {name: estimate.to_dict() for name, estimate in self.metrics.items()},
            "tables": {name: records(table) for name, table in self.tables.items()},
            "warnings": [note._asdict() for note in self.warnings],
        }


def table_of(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Table:
    """Turn rows into columns, which are there even if there are no rows."""
    return {name: [row[at] for row in rows] for at, name in enumerate(names)}


def estimate_columns(estimates: Collection[Estimate]) -> Table:
    """Give a column for each field that reports show of an estimate."""
    return {name: [getattr(one, name) for one in estimates] for name in SHOWN_FIELDS}


def rows_of(table: Table) -> list[dict[str, Any]]:
    """Turn columns into rows."""
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def records(table: Table) -> list[dict[str, Any]]:
    """Turn columns into rows of values that strict JSON can hold."""
    return rows_of({name: strict(column) for name, column in table.items()})
