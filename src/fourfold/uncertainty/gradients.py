"""A formula's gradient, where it has one that tells how the rows move its value."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np

from fourfold.catalog import Measure
from fourfold.catalog.definition import arguments_of, is_built_in
from fourfold.catalog.names import parse
from fourfold.catalog.undefined import with_remarks
from fourfold.summaries.base import Smooth, Summary
from fourfold.summaries.derivatives import UNTRACEABLE, Operation, differentiate, operations, plain
from fourfold.summaries.ranking import Ranking, Steps
from fourfold.uncertainty.jackknife import delete_rows, is_average

_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
_TESTS_OF_VALIDITY = (np.isnan, np.isinf, np.isfinite)
_JUMPS = (np.floor, np.ceil, np.rint, np.trunc, np.sign, np.heaviside, np.copysign)
_JUMPS_IN_DIVISION = (np.floor_divide, np.remainder, np.fmod)
# Along a ranking, a bend may be a ramp that is one row wide.
_BENDS = (np.minimum, np.maximum, np.fmin, np.fmax, np.absolute)
_KEEP_ZERO = (np.multiply, np.true_divide, np.sqrt, np.square, np.power, np.where)
_UNDEFINED_AT_ZERO = {np.true_divide: 1, np.log: 0, np.log2: 0, np.log10: 0, np.reciprocal: 0}


def gradient_of(measure: Measure, summary: Smooth) -> Any:
    """Give what influence values are found from: the derivative, or the jackknife's differences."""
    derivative = derivative_of(measure, summary)
    if derivative is None or not is_average(measure, summary):
        return derivative
    value = with_remarks(measure.formula, summary.view())[0]
    return delete_rows(measure, summary, value, derivative)[0]


def derivative_of(measure: Measure, summary: Smooth) -> Any:
    """Give a formula's derivative in each field of the view; None if it has a step, or none."""
    if has_step(measure, summary):
        return None
    try:
        gradient = differentiate(measure.formula, summary.view(), strict=True)[1]
    except UNTRACEABLE:
        return None
    # NaN is left only where a column is undefined, and the formula did not use it.
    return gradient._make(x if type(x) is float else np.where(x == x, x, 0.0) for x in gradient)


def has_step(measure: Measure, summary: Summary) -> bool:
    """Tell whether a user's formula or ranking term jumps, so that its gradient misses a change.

    That is read from the operations that it applies, so it does not depend on the rows.
    """
    if is_built_in(measure.metric):
        return False
    view = summary.view()
    kind = next(base for base in type(view).__mro__ if "_fields" in vars(base))
    return _has_step(measure, kind, tuple((2, *np.shape(field)[1:]) for field in view))


@lru_cache(maxsize=256)
def _has_step(measure: Measure, kind: Any, shapes: tuple[tuple[int, ...], ...]) -> bool:
    metric, generator = measure.metric, np.random.default_rng(0)
    given = measure.settings | dict(parse(measure.name).parameters)

    def jumps(function: Callable[..., Any], view: Any, also: tuple[Any, ...] = ()) -> bool:
        settings = {k: x for k, x in given.items() if k in arguments_of(function)}
        try:
            applied = operations(partial(function, **settings), view)
        except UNTRACEABLE:
            return True
        return any(x.function in also or _is_step(x, applied) for x in applied)

    if metric.summary is Ranking and metric.term:
        steps = Steps(*generator.uniform(1, 2, (len(Steps._fields), 2)))
        if jumps(metric.term, steps, (*_BENDS, "index")):
            return True
    return jumps(metric.formula, kind(*(generator.uniform(1, 2, shape) for shape in shapes)))


def _is_step(operation: Operation, applied: list[Operation]) -> bool:
    """Count rounding, and any comparison but that of a divisor with zero, which is a guard."""
    function, inputs, out = operation
    if function not in _COMPARISONS:
        discrete = np.asarray(plain(out)).dtype.kind != "f" and function not in _TESTS_OF_VALIDITY
        return discrete or function in _JUMPS + _JUMPS_IN_DIVISION
    tested = [plain(x) for x in inputs if np.any(plain(x))]
    divisors = (
        factor
        for other in applied
        if other.function in _UNDEFINED_AT_ZERO
        for factor in _factors(other.inputs[_UNDEFINED_AT_ZERO[other.function]], applied)
    )
    return len(tested) > 1 or not any(np.array_equal(x, y) for y in divisors for x in tested)


def _factors(value: Any, applied: list[Operation]) -> Iterator[Any]:
    """Give a value, and those in its making that would make it zero."""
    yield plain(value)
    for function, inputs, out in applied:
        if out is value and function in _KEEP_ZERO:
            for item in inputs:
                yield from _factors(item, applied)
