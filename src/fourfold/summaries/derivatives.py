"""Reverse-mode automatic differentiation of any formula that is written with NumPy."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from fourfold.inputs.containers import Array

# For each input: the gradient in it, from the gradient in the result, the result and the inputs.
_RULES: dict[np.ufunc, tuple[Callable[..., Any], ...]] = {
    np.add: (lambda g, *_: g, lambda g, *_: g),
    np.subtract: (lambda g, *_: g, lambda g, *_: -g),
    np.multiply: (lambda g, _, a, b: _times(g, b), lambda g, _, a, b: _times(g, a)),
    np.true_divide: (lambda g, _, a, b: g / b, lambda g, out, a, b: _times(-g, out) / b),
    np.negative: (lambda g, *_: -g,),
    np.square: (lambda g, _, a: g * 2 * a,),
    np.sqrt: (lambda g, out, _: g / (2 * out),),
    np.log: (lambda g, _, a: g / a,),
    np.log1p: (lambda g, _, a: g / (1 + a),),
    np.exp: (lambda g, out, _: g * out,),
    np.absolute: (lambda g, _, a: g * np.sign(a),),
    np.maximum: (lambda g, _, a, b: g * (a >= b), lambda g, _, a, b: g * (a < b)),
    np.minimum: (lambda g, _, a, b: g * (a <= b), lambda g, _, a, b: g * (a > b)),
    np.power: (lambda g, _, a, b: g * b * a ** (b - 1), lambda g, out, a, b: g * out * np.log(a)),
}
_CHOICE_RULES = (
    lambda g, _, chosen: np.where(chosen, g, 0.0),
    lambda g, _, chosen: np.where(chosen, 0.0, g),
)

UNTRACEABLE = (TypeError, AttributeError, ValueError, IndexError)
"""What a formula raises when it leaves NumPy's arithmetic."""


class Operation(NamedTuple):
    """A ufunc, `np.where` or "index", as a formula applied it to traced values."""

    function: Any
    inputs: Sequence[Any]
    out: Any


class Tape(list["Traced"]):
    """The traced values in the order of their making and, on request, the operations."""

    operations: list[Operation] | None = None

    def noted(self, function: Any, inputs: Sequence[Any], out: Any) -> Any:
        """Pass on the result of an operation."""
        if self.operations is not None:
            self.operations.append(Operation(function, inputs, out))
        return out


def _times(gradient: Any, factor: Any) -> Any:
    return factor if type(gradient) is float and gradient == 1 else gradient * factor


class Traced(NDArrayOperatorsMixin):
    """An array that knows how it was computed."""

    __slots__ = ("gradient", "parents", "tape", "value")

    def __init__(self, value: Any, tape: Tape, parents: Sequence[Any] = ()) -> None:
        self.value, self.tape, self.parents = value, tape, parents
        self.gradient: Any = None
        tape.append(self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        options.pop("out", None)
        if (ufunc, method) == (np.add, "reduceat") and not options:
            return self._sum_runs(inputs[1])
        if method != "__call__" or options:
            return NotImplemented
        values = [plain(item) for item in inputs]
        out = ufunc(*values)
        if out.dtype.kind != "f":
            return self.tape.noted(ufunc, inputs, out)
        rules = _RULES.get(ufunc) or [_numerical(ufunc, at) for at in range(len(inputs))]
        return self.tape.noted(ufunc, inputs, self._elementwise(out, inputs, rules, values))

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        if function is np.where:
            chosen, *sides = args
            out = np.where(chosen, *map(plain, sides))
            out = self._elementwise(out, sides, _CHOICE_RULES, [chosen])
            return self.tape.noted(function, sides, out)
        if function is np.clip and len(args) == 3:
            return np.minimum(np.maximum(args[0], args[1]), args[2])
        if function is np.sum:
            return self.sum(*args[1:], **options)
        return NotImplemented

    def __bool__(self) -> bool:
        raise TypeError("a traced formula cannot branch on a value")

    def __getitem__(self, index: Any) -> "Traced":
        def pull(gradient: Any) -> Array:
            full = np.zeros(self.value.shape)
            full[index] = gradient
            return full

        out = Traced(self.value[index], self.tape, [(self, pull)])
        return self.tape.noted("index", [self], out)

    def sum(self, axis: int = -1) -> "Traced":
        """Add up along an axis."""
        out = self.value.sum(axis)

        def pull(gradient: Any) -> Array:
            return np.expand_dims(np.broadcast_to(gradient, out.shape), axis)

        return Traced(out, self.tape, [(self, pull)])

    def _sum_runs(self, starts: Array) -> "Traced":
        def pull(gradient: Any) -> Array:
            lengths = np.diff(starts, append=self.value.size)
            return np.broadcast_to(gradient, starts.shape).repeat(lengths)

        return Traced(np.add.reduceat(self.value, starts), self.tape, [(self, pull)])

    def _elementwise(self, out: Any, inputs: Sequence[Any], rules: Any, values: Any) -> "Traced":
        parents = [
            (item, partial(_pull, rule, out, values, item.value))
            for item, rule in zip(inputs, rules, strict=True)
            if isinstance(item, Traced)
        ]
        return Traced(out, self.tape, parents)


def _pull(rule: Callable[..., Any], out: Any, values: Any, source: Any, gradient: Any) -> Any:
    """Apply a rule, and add up over the axes along which the input was broadcast."""
    gradient, target = rule(gradient, out, *values), getattr(source, "shape", ())
    if out.shape == target:
        return gradient
    padded = (1,) * (out.ndim - len(target)) + target
    axes = tuple(axis for axis, size in enumerate(padded) if size == 1 != out.shape[axis])
    return np.broadcast_to(gradient, out.shape).sum(axes).reshape(target)


def plain(value: Any) -> Any:
    """Give the array behind a value that may be traced."""
    return value.value if isinstance(value, Traced) else value


def linearised(source: Any, value: Array, pull: Callable[[Any], Array]) -> Any:
    """Give a `value` that was computed from the plain `source` its derivative.

    `pull` maps a gradient in the value to the gradient in the source.
    """
    return Traced(value, source.tape, [(source, pull)]) if isinstance(source, Traced) else value


def _numerical(ufunc: np.ufunc, at: int) -> Callable[..., Any]:
    def rule(gradient: Any, _: Any, *values: Any) -> Any:
        step = 1e-6 * np.where(values[at] == 0, 1.0, np.abs(values[at]))
        up, down = ([*values[:at], values[at] + s, *values[at + 1 :]] for s in (step, -step))
        return gradient * (ufunc(*up) - ufunc(*down)) / (2 * step)

    return rule


def operations(formula: Any, view: Any) -> list[Operation]:
    """List what a formula does to the fields of the named tuple that it reads."""
    tape = Tape()
    tape.operations = []
    with np.errstate(all="ignore"):
        formula(view._make(Traced(field, tape) for field in view))
    return tape.operations


def differentiate(
    formula: Any, view: Any, seed: Any = 1.0, strict: bool = False
) -> tuple[Array, Any]:
    """Give a formula's value, and its gradient in each field of the named tuple that it reads.

    Slopes broadcast to their field's shape, and are 0.0 for a field that is not used. `seed`
    weighs the entries of the value; it may be a function of the value. A formula that leaves
    NumPy's arithmetic has gradients of 0.0 or, if `strict`, raises one of `UNTRACEABLE`.
    """
    tape = Tape()
    leaves = [Traced(field, tape) for field in view]
    with np.errstate(all="ignore"):
        try:
            result = formula(view._make(leaves))
        except UNTRACEABLE:
            if strict:
                raise
            result = formula(view)
        if isinstance(result, Traced):
            result.gradient = seed(result.value) if callable(seed) else seed
        for node in reversed(tape):
            for parent, pull in () if node.gradient is None else node.parents:
                gradient = pull(node.gradient)
                parent.gradient = (
                    gradient if parent.gradient is None else parent.gradient + gradient
                )
    # Nodes and tape refer to each other; without this their arrays wait for the collector.
    tape.clear()
    return plain(result), view._make(0.0 if x.gradient is None else x.gradient for x in leaves)
