"""What follows from the task and the settings, whichever metrics are asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fourfold.catalog import Measure, resolve
from fourfold.catalog.values import own_value
from fourfold.errors import InputError, option
from fourfold.inputs.profile import DataProfile
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import Settings
from fourfold.inputs.task import Task
from fourfold.planning.arrival import fields_kept
from fourfold.summaries.base import Term
from fourfold.summaries.bins import BinCells, Bins, on_the_grid
from fourfold.summaries.building import Need
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.histogram import Histogram
from fourfold.summaries.means import Means
from fourfold.summaries.moments import Moments
from fourfold.summaries.pools import Gains


def _right_answers(rows: Rows) -> Rows:
    """Give rows whose confusion matrix holds the total of each class."""
    return rows.but(prediction=rows.truth)


_COUNTS, _MOMENTS = Need(Confusion), Need(Moments)
_LABEL_COUNTS, _OUTPUT_MOMENTS = (x._replace(layout="columns") for x in (_COUNTS, _MOMENTS))


@dataclass(frozen=True)
class Setup:
    """A task with its settings: what mistakes cost, and which summary each table reads."""

    profile: DataProfile
    settings: Settings
    task: Task

    def measure(self, name: str) -> Measure:
        """Prepare a metric for this task."""
        return resolve(name, self.task, self.settings, self.row_costs)

    @cached_property
    def cost_columns(self) -> list[str]:
        """Which of "cost_fp" and "cost_fn" are columns."""
        return cost_columns_of(self.profile)

    @property
    def row_costs(self) -> bool:
        """Whether the cost of a mistake varies by row or by class."""
        return bool(self.cost_columns) or self.settings.cost_matrix is not None

    @property
    def priced(self) -> bool:
        """Whether any cost was given."""
        settings = self.settings
        return self.row_costs or settings.cost_fp is not None or settings.cost_fn is not None

    @property
    def fixed_costs(self) -> tuple[float, float]:
        """The cost of a false alarm and of a miss, where no column gives it."""
        alarm, miss = self.settings.cost_fp, self.settings.cost_fn
        return 1.0 if alarm is None else alarm, 1.0 if miss is None else miss

    def check_priced(self, measures: Sequence[Measure]) -> None:
        """Refuse to measure a cost if none was given."""
        for measure in measures:
            if "row_costs" in measure.metric.variants and not self.priced:
                wanted = {
                    "multiclass": option("cost_matrix"),
                    "multilabel": "costs, which a multilabel task does not take. Leave it out",
                }.get(self.task.kind, f"{option('cost_fp')} and {option('cost_fn')}")
                raise InputError(f"{measure.name} needs {wanted}.")

    @property
    def calibrates(self) -> bool:
        """Whether there is a calibration table."""
        scores = self.profile.scores
        if scores and scores.classes and "confidence" not in (fields_kept(self.settings) or ()):
            return False
        return self.task.probabilities and self.task.kind != "multilabel"

    @property
    def counts(self) -> Need:
        """What the confusion matrix is read from."""
        return _LABEL_COUNTS if self.task.kind == "multilabel" else _COUNTS

    @property
    def class_counts(self) -> Need:
        """What the classes' totals are read from, where no metric's summary has them."""
        return self.counts._replace(term=Term(_right_answers))

    @property
    def moments(self) -> Need:
        """What squared errors are read from."""
        return _OUTPUT_MOMENTS if len(self.task.classes) > 1 else _MOMENTS

    @property
    def values(self) -> Need:
        """What the mean of rows that are already scored is read from, unless all are 0 or 1."""
        return Need(Means, Term(own_value))

    @property
    def distribution(self) -> Need:
        """What the baselines of other errors are read from, once the rows are gone."""
        return self.moments._replace(kind=Histogram)

    @cached_property
    def calibration(self) -> Need:
        """What the calibration table is read from, if it has equal bins."""
        return self.measure("ece").need

    @property
    def calibration_cells(self) -> Need:
        """What the clusters' effect on calibration is read from."""
        return self.calibration._replace(kind=BinCells)

    @cached_property
    def reliability(self) -> Need:
        """What the calibration figure and warning are read from, and usually the table."""
        return Need(Bins, Term(on_the_grid, (("prevalence", self.settings.prevalence),)))

    @property
    def gains(self) -> Need:
        """What the table of gains is read from, where the scores are not kept."""
        term = Term(Gains.of, (("prevalence", self.settings.prevalence),))
        return Need(Gains, term, "whole" if self.task.kind == "binary" else "columns")


def cost_columns_of(profile: DataProfile) -> list[str]:
    """Tell which of "cost_fp" and "cost_fn" are columns."""
    return [shape.keyword for shape in profile.shapes if shape.keyword in ("cost_fp", "cost_fn")]
