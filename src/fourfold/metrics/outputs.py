"""True and predicted quantities of one or several outputs, and the option `multioutput`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, isfinite
from typing import Any

import numpy as np

from fourfold.errors import InputError, counted, listed
from fourfold.inputs.columns import Column, numbers, refuse_infinite, weights
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.copying import by_column
from fourfold.kernels.threads import blocks, in_parallel
from fourfold.metrics.arguments import aligned, array, counting, refuse
from fourfold.metrics.averaging import mean_of
from fourfold.metrics.notices import ArgumentError
from fourfold.summaries.base import Term
from fourfold.summaries.centred import BLOCK
from fourfold.summaries.means import Means
from fourfold.summaries.moments import Moments
from fourfold.summaries.whole_rows import Fitted

JOINS = ("uniform_average", "raw_values")
Range = Callable[[Column, Column], None]

# Shorter outputs are fitted together, as groups.
_WORTH_A_CALL = 256


@dataclass(slots=True)
class Outputs:
    """Aligned quantities. Bad values spoil the result, so they are looked for only if it is."""

    truth: Column
    prediction: Column
    rows: Rows
    multioutput: Any
    check_range: Range | None

    def check(self) -> None:
        """Refuse values that are missing, infinite, or outside the metric's range."""
        refuse_infinite(self.truth)
        refuse_infinite(self.prediction)
        if self.check_range:
            self.check_range(self.truth, self.prediction)

    def is_finite(self, values: Any) -> bool:
        """Tell whether results are finite, and refuse the input if it is why they are not."""
        if isfinite(values) if isinstance(values, float) else np.isfinite(values).all():
            return True
        self.check()
        return False

    def check_single(self) -> None:
        """Refuse several outputs."""
        if self.rows.truth.ndim != 1:
            raise InputError(
                f"y_true has {self.rows.columns:,} columns, and this metric takes one output. "
                "Score each column apart."
            )

    def view(self, kind: type[Means] | type[Moments], *term: Any) -> Any:
        """Give a summary's view: floats for one output, arrays for several."""
        rows = self.rows
        if rows.truth.ndim == 1:
            return kind.build(rows, *term).numbers()

        def summarise(part: slice) -> Any:
            weight = None if rows.weight is None else rows.weight[part]
            block = _end_to_end(rows.truth[part].T, rows.prediction[part].T, weight)
            cuts = np.arange(rows.columns + 1) * (part.stop - part.start)
            return kind.of_runs(block, cuts, *term)

        # A block of rows is turned within the cache, where a whole column would not be.
        # Tables that are stored by column need no turning.
        size = BLOCK // 4 if rows.truth.flags.f_contiguous else max(BLOCK // 2 // rows.columns, 64)
        parts = in_parallel(summarise, blocks(len(rows), size))
        summary = parts[0]
        if len(parts) > 1:
            owner = np.tile(np.arange(rows.columns), len(parts))
            summary = kind.joined(parts).pooled(owner, rows.columns)
        # Before any formula runs, since on arrays NumPy would warn first.
        self.is_finite(summary.sums)
        return summary.view()

    def fitted(self, term: Term) -> Any:
        """Give the value of a term that takes all rows: a float, or one for each output."""
        rows = self.rows
        if rows.truth.ndim == 1:
            return Fitted.build(rows, term).value.item()
        truths, predictions = by_column(rows.truth).T, by_column(rows.prediction).T
        width = BLOCK // 4 // len(rows) if len(rows) < _WORTH_A_CALL and rows.columns > 8 else 1

        def fit(start: int) -> Array:
            part = slice(start, start + width)
            some = _end_to_end(truths[part], predictions[part], rows.weight)
            if (outputs := len(some) // len(rows)) > 1:
                some = some.but(group=np.arange(outputs).repeat(len(rows)), groups=outputs)
            return Fitted.build(some, term).value

        starts = range(0, rows.columns, width)
        return np.concatenate(in_parallel(fit, starts, rows.truth.size > BLOCK))

    def loss(self, values: Any) -> Any:
        """Check and join the outputs' losses. With good input, only overflow spoils one."""
        if not self.is_finite(values):
            values = np.where(np.isnan(values), inf, values)[()]
        return self.joined(values)

    def joined(self, values: Any, spread: Any = None) -> Any:
        """Join the outputs' values as `multioutput` asks. `spread` is that of their truths."""
        how = self.multioutput
        if not isinstance(how, str):
            return _weighted(values, how)
        if how == "raw_values":
            return np.atleast_1d(values)
        if isinstance(values, float):
            return float(values)
        if how == "sum":
            return float(values.sum())
        by_spread = how == "variance_weighted" and spread.any()
        return _weighted(values, spread) if by_spread else mean_of(values)


def _end_to_end(truths: Array, predictions: Array, weight: Array | None) -> Rows:
    """Make one output of several, which are given as the rows of two matrices."""
    repeated = None if weight is None else np.tile(weight, len(truths))
    return Rows(truths.ravel(), predictions.ravel(), weight=repeated)


@np.errstate(invalid="ignore")
def _weighted(values: Array, weight: Array) -> float:
    """Average so that an undefined output spoils the result even if it has no weight."""
    return float(np.average(values, weights=weight))


def read_outputs(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any,
    multioutput: Any = "uniform_average",
    joins: Sequence[str] = JOINS,
    check_range: Range | None = None,
) -> Outputs:
    """Check the arguments of a metric of quantities, except for the values themselves."""
    truth, prediction = array(y_true, "y_true"), array(y_pred, "y_pred")
    weight = aligned(truth, prediction, sample_weight, "sum" not in joins)
    rows = Rows(numbers(truth), numbers(prediction), None, 2, False, weight)
    if rows.truth.shape != rows.prediction.shape:
        widths = [counted(side.values[0].size, "column") for side in (truth, prediction)]
        raise InputError(f"y_true has {widths[0]} but y_pred has {widths[1]}. They must match.")
    if not isinstance(multioutput, str):
        multioutput = _output_weights(multioutput, rows.truth[0].size)
    elif multioutput not in joins:
        refuse("multioutput", f"{listed(joins)} or a weight for each output", multioutput)
    outputs = Outputs(truth, prediction, rows, multioutput, check_range)
    if weight is not None:
        outputs.rows = counting(rows)
    # Rows that are left out cannot spoil the result.
    if outputs.rows is not rows:
        outputs.check()
    return outputs


def _output_weights(multioutput: Any, width: int) -> Array:
    source = array(multioutput, "multioutput")
    if width == 1 or len(source.values) != width:
        raise ArgumentError(
            f"multioutput has {counted(len(source.values), 'weight')} for "
            f"{counted(width, 'output')}. It takes one for each of two or more outputs."
        )
    return weights(source)
