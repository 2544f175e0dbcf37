"""Run a NumPy formula on symbols, and so record it as steps that a page can repeat."""

from functools import reduce
from math import isfinite
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

# What assets/formulas.js can do, under NumPy's names.
_NAMES = (
    "add subtract multiply divide power negative absolute square sqrt exp log log1p log2 log10 "
    "maximum minimum equal not_equal greater greater_equal less less_equal bitwise_and bitwise_or "
    "logical_and logical_or invert logical_not isnan where"
)
OPERATIONS = frozenset(_NAMES.split())
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


class Program:
    """Steps in order. Each is an operation and the earlier steps that it takes."""

    def __init__(self) -> None:
        self._steps: dict[tuple[Any, ...], Symbol] = {}

    @property
    def steps(self) -> list[tuple[Any, ...]]:
        """The steps as plain data."""
        return list(self._steps)

    def input(self, name: str) -> "Symbol":
        """Give a value that the page supplies."""
        return self._step(("input", name), frozenset([name]))

    def symbol(self, value: Any) -> "Symbol":
        """Give the step for a number, or for a symbol itself."""
        if isinstance(value, Symbol):
            return value
        if np.ndim(value):
            raise TypeError("a page's formula takes single numbers")
        number = float(value)
        step = ("number", number if isfinite(number) else _NOT_FINITE[str(number)])
        return self._step(step, frozenset())

    def apply(self, operation: str, *operands: Any) -> "Symbol | Row":
        """Record an operation, unless it is there already."""
        if any(isinstance(operand, Row) for operand in operands):
            parts = list(map(each, operands))
            width = max(map(len, parts))
            places = zip(*(part * (width // len(part)) for part in parts), strict=True)
            return Row(self, [self.apply(operation, *place) for place in places])
        if operation not in OPERATIONS:
            raise TypeError(f"a page's formula cannot use {operation}")
        symbols = list(map(self.symbol, operands))
        inputs = frozenset[str]().union(*(symbol.inputs for symbol in symbols))
        return self._step((operation, *(symbol.place for symbol in symbols)), inputs)

    def _step(self, step: tuple[Any, ...], inputs: frozenset[str]) -> "Symbol":
        return self._steps.setdefault(step, Symbol(self, len(self._steps), inputs))


class _Recording(NDArrayOperatorsMixin):
    """Hands NumPy's operations to a program."""

    __slots__ = ("program",)
    program: Program

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        options.pop("out", None)
        if method != "__call__" or options:
            return NotImplemented
        return self.program.apply(ufunc.__name__, *inputs)

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        if function is np.where and len(args) == 3:
            return self.program.apply("where", *args)
        if function is np.clip and len(args) == 3:
            return np.minimum(np.maximum(args[0], args[1]), args[2])
        return NotImplemented

    def __bool__(self) -> bool:
        raise TypeError("a page's formula cannot branch on a value")


class Symbol(_Recording):
    """A number that is not known yet.

    >>> program = Program()
    >>> np.sqrt(program.input("x") + 1).inputs
    frozenset({'x'})
    >>> program.steps
    [('input', 'x'), ('number', 1.0), ('add', 0, 1), ('sqrt', 2)]
    """

    __slots__ = ("inputs", "place")

    def __init__(self, program: Program, place: int, inputs: frozenset[str]) -> None:
        self.program, self.place, self.inputs = program, place, inputs

    def __getitem__(self, key: Any) -> "Row":
        if key != (..., None):
            raise TypeError("a page's formula takes single numbers")
        return Row(self.program, [self])


class Row(_Recording):
    """A symbol for each class, which is all the shape that an average over classes needs."""

    __slots__ = ("parts",)

    def __init__(self, program: Program, parts: list[Any]) -> None:
        self.program, self.parts = program, parts

    def sum(self, axis: int) -> Any:
        """Add along the only axis."""
        return reduce(np.add, self.parts)


def each(value: Any) -> list[Any]:
    """Give the parts of a row or a vector; anything else is its own only part."""
    if isinstance(value, Row):
        return value.parts
    return value.tolist() if isinstance(value, np.ndarray) and value.ndim else [value]
