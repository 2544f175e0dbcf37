"""What a job found, as plain data."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from math import nan
from typing import Any, Protocol

from fourfold.errors import InputError, Note, listed, quoted
from fourfold.strict import strict
from fourfold.summaries.kept import Kept

SCHEMA_VERSION = 1
_SHOWN_FIELDS = ("value", "low", "high", "stderr", "method", "reason")

Table = dict[str, Any]
"""Columns by name; each is a list or a NumPy vector."""

Series = dict[str, Table]
"""A table for each line or panel of a figure, by the name of its model, slice or class."""


class Drawn(Protocol):
    """What figures are drawn from. Each part is empty where a report cannot give it."""

    @property
    def curves(self) -> Series:
        """Counts and metrics along the ROC, PR and lift curves, with the ends of their bands."""

    @property
    def operating(self) -> Series:
        """The same for the one point that the report is about."""

    @property
    def stops(self) -> Series:
        """Each model's counts, mean costs and metrics at the slider's thresholds."""

    @property
    def scores(self) -> Table:
        """A histogram of each class's scores."""

    @property
    def calibration(self) -> Series:
        """Calibration tables."""

    @property
    def net_benefit(self) -> Series:
        """Tables of net benefit."""

    @property
    def residuals(self) -> Series:
        """Rows counted by prediction and residual."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """A metric's value and how sure it is.

    Attributes
    ----------
    value
        NaN if the metric is undefined.
    low, high, stderr
        The confidence interval and the standard error; NaN if there is none.
    method
        How the interval was found, or None.
    reason
        Why the value is undefined or infinite, or has no interval; or what an average left out.
    floor, ceiling
        The one-sided confidence bounds, which `Report.check` tests.
    """

    value: float
    low: float = nan
    high: float = nan
    stderr: float = nan
    method: str | None = None
    reason: str | None = None
    floor: float = field(default=nan, repr=False)
    ceiling: float = field(default=nan, repr=False)

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)

    def to_dict(self) -> dict[str, Any]:
        """Give the fields that JSON reports hold."""
        return {name: strict(getattr(self, name)) for name in _SHOWN_FIELDS}


@dataclass(slots=True)
class Result:
    """Everything that a report shows."""

    job: str
    """One of "evaluate", "counts", "compare" and "threshold"."""
    task: str
    data: dict[str, Any]
    settings: dict[str, Any]
    metrics: dict[str, Estimate]
    tables: dict[str, Table | Callable[[], Table]]
    """The tables that exports hold. A function is called when its table is first needed."""
    warnings: list[Note]
    long_tables: dict[str, Callable[..., Table]] = field(default_factory=dict)
    """Tables with a row for each distinct score or cell, which are built only on request."""
    kept: dict[str, Kept] = field(default_factory=dict)
    """For each model, what its curves and figures are drawn from."""
    problem: Any = None
    """The decisions behind the result, for the jobs that draw from `kept`."""
    derive: Callable[[str], Estimate | None] | None = None
    """Gives a further metric, if it follows from the counts or moments at hand."""
    drawn: Callable[["Result"], Drawn] | None = None
    """Given this result, gives what its figures are drawn from."""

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
        return {
            "schema_version": SCHEMA_VERSION,
            "task": self.task,
            "data": strict(self.data),
            "settings": strict(self.settings),
            "metrics": {name: estimate.to_dict() for name, estimate in self.metrics.items()},
            "tables": {name: records(self.table(name)) for name in (*self.tables, *extra_tables)},
            "warnings": [note._asdict() for note in self.warnings],
        }


def table_of(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Table:
    """Turn rows into columns, which are there even if there are no rows."""
    return {name: [row[at] for row in rows] for at, name in enumerate(names)}


def estimate_columns(estimates: Collection[Estimate]) -> Table:
    """Give a column for each field that reports show of an estimate."""
    return {name: [getattr(one, name) for one in estimates] for name in _SHOWN_FIELDS}


def rows_of(table: Table) -> list[dict[str, Any]]:
    """Turn columns into rows."""
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def records(table: Table) -> list[dict[str, Any]]:
    """Turn columns into rows of values that strict JSON can hold."""
    return rows_of({name: strict(column) for name, column in table.items()})
