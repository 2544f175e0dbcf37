"""Two checked sets of points, and the distance between any pair of them from differences."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fourfold.errors import InputError, counted, quoted
from fourfold.inputs.containers import is_sparse
from fourfold.kernels.threads import in_parallel, spans
from fourfold.models.features import NO_REST, Features, features
from fourfold.models.kernels.distances import distances_to_few, magnitudes, squared_distances

Floats = NDArray[np.floating]
Integers = NDArray[np.int64]

# Between 2 to the minus this and to the plus this, no squared difference leaves the normal range.
_SAFE_EXPONENT = 400
_INFINITY_BITS = 0x7FF0000000000000
_CHUNK = 1 << 17
_FEW_POINTS = 12


@dataclass(slots=True)
class Points:
    """One point to a row, in a float64 array or a sparse matrix."""

    values: Any
    rest: NDArray[np.float64]
    narrow: bool
    # Binary exponents of the largest and the smallest coordinate that is not zero.
    exponents: tuple[int, ...]


class Named(NamedTuple):
    """Points, and what messages call them in place of the argument."""

    points: object
    name: str


class Space:
    """Two sets of points in the same dimensions, held in a `unit` that keeps squares in range."""

    def __init__(
        self, x: object, y: object, names: tuple[str, str], flat: bool = False, by_name: bool = True
    ) -> None:
        """Check both sides. With `flat`, a plain list of numbers is one point."""
        sides = (
            one if isinstance(one, Named) else Named(one, name)
            for one, name in zip((x, y), names, strict=True)
        )
        (x, x_name), (y, y_name) = sides
        self.names = names = x_name, y_name
        first = second = x if is_sparse(x) else features(x, names[0], flat_is_row=flat)
        self.x = self.y = _points(first, names[0], flat)
        if y is not x:
            like = first.schema if isinstance(first, Features) else None
            match: Any = "same" if by_name else "ignored"
            second = y
            if not is_sparse(y):
                second = features(y, names[1], like=like, names=match, flat_is_row=flat)
            self.y = _points(second, names[1], flat)
        self.sides = first, second
        self.shape: tuple[int, int] = self.x.values.shape[0], self.y.values.shape[0]
        self.width: int = self.x.values.shape[1]
        if self.y.values.shape[1] != self.width:
            raise InputError(
                f"{names[0]} has {counted(self.width, 'column')} but {names[1]} has "
                f"{self.y.values.shape[1]:,}. Give both the same coordinates."
            )
        self.dtype = np.dtype(np.float32 if self.x.narrow and self.y.narrow else np.float64)
        self.sparse = not (isinstance(first, Features) and isinstance(second, Features))
        exponents = self.x.exponents + self.y.exponents or (0,)
        self.exponent, lowest = max(exponents), min(exponents)
        self.unit = 0
        # Whether plain sums of squared differences are safe.
        self.plain = not (self.sparse or len(self.x.rest) or len(self.y.rest))
        self.plain &= self.exponent - lowest < 2 * _SAFE_EXPONENT
        if self.plain and max(self.exponent, -lowest) > _SAFE_EXPONENT:
            self.unit = (self.exponent + lowest) // 2
            self.exponent -= self.unit
        for side in (self.x,) if self.y is self.x else (self.x, self.y):
            if self.unit:
                side.values = np.ldexp(side.values, -self.unit)
            if self.sparse:
                side.values = _compressed(side.values)

    @property
    def thin(self) -> bool:
        """Whether one side has too few points to pay for preparing the other for products."""
        return self.plain and min(self.shape) <= min(3 + self.width // 2, _FEW_POINTS)

    def fill_thin(self, out: Floats, squared: bool = False) -> None:
        """Write every distance of a `thin` space, in the unit."""
        many, few = self.x.values, self.y.values
        if len(many) < len(few):
            many, few, out = few, many, out.T
        parts = spans(len(many), 1 + 2 * _CHUNK // few.size)
        in_parallel(lambda rows: distances_to_few(many[rows], few, squared, out[rows]), parts)

    def between(self, rows: Integers, columns: Integers, squared: bool = False) -> Floats:
        """Distances, in the unit, from the `rows` of x to the points of y listed in `columns`."""
        out = np.empty(len(rows))
        if self.plain:
            squared_distances(self.x.values, self.y.values, rows, columns, out)
            return out if squared else np.sqrt(out, out=out)
        step = max(1, _CHUNK // self.most_terms())
        with np.errstate(over="ignore", under="ignore"):
            for start in range(0, len(rows), step):
                part = slice(start, start + step)
                out[part] = self._rescaled(rows[part], columns[part], squared)
        return out

    def most_terms(self) -> int:
        """The most coordinates that one point has, leaving out a sparse matrix's zeros."""
        if not self.sparse:
            return self.width
        return max(int(np.diff(side.values.indptr).max(initial=1)) for side in (self.x, self.y))

    def restore(self, distances: Floats, squared: bool = False) -> Floats:
        """Take distances from the unit back to the user's scale and type, in place if possible."""
        if not self.unit and distances.dtype == self.dtype:
            return distances
        with np.errstate(over="ignore", under="ignore"):
            if self.unit:
                np.ldexp(distances, self.unit * (1 + squared), out=distances)
            return distances.astype(self.dtype, copy=False)

    def _rescaled(self, rows: Integers, columns: Integers, squared: bool) -> Floats:
        """Scale each pair by its own largest difference, so that nothing can leave the range."""
        gaps = self.x.values[rows] - self.y.values[columns]
        if len(self.x.rest) or len(self.y.rest):
            gaps = (gaps.toarray() if self.sparse else gaps) + (
                (self.x.rest[rows] if len(self.x.rest) else 0)
                - (self.y.rest[columns] if len(self.y.rest) else 0)
            )
        if isinstance(gaps, np.ndarray):
            flat, ends = gaps.ravel(), np.arange(len(rows) + 1) * self.width
        else:
            flat, ends = gaps.data, gaps.indptr
        lengths = np.diff(ends)
        filled = lengths > 0
        starts = ends[:-1][filled]
        exponents = np.frexp(np.maximum.reduceat(np.abs(flat), starts))[1]
        totals = np.add.reduceat(np.ldexp(flat, -exponents.repeat(lengths[filled])) ** 2, starts)
        out = np.zeros(len(rows))
        out[filled] = np.ldexp(totals if squared else np.sqrt(totals), exponents * (1 + squared))
        return out


def _compressed(matrix: Any) -> Any:
    from scipy.sparse import csr_array

    compressed = csr_array(matrix, dtype=np.float64, copy=True)
    compressed.sum_duplicates()
    return compressed


def _points(source: Any, name: str, flat: bool) -> Points:
    if isinstance(source, Features):
        if source.flat and not flat:
            raise InputError(
                f"{name} is a flat list, which could be one point or many. Give one row for each "
                "point: [[1, 2]] is one point, and [[1], [2]] are two."
            )
        source.refuse_categories("a distance needs numbers")
        exponents = _exponents(source.values.ravel())
        if exponents is None:
            source.refuse_non_finite()
        return Points(source.values, source.rest, source.narrow, exponents or ())
    if source.ndim != 2 or source.dtype.kind not in "biuf" or 0 in source.shape:
        raise InputError(
            f"{name} is a sparse array of {source.dtype} with shape {source.shape}. "
            "Give real numbers, one row for each point."
        )
    matrix = _compressed(source)
    exponents = _exponents(matrix.data)
    if exponents is None:
        at = int(np.argmin(np.isfinite(matrix.data)))
        row = np.searchsorted(matrix.indptr, at, side="right") - 1
        raise InputError(
            f"{name} has {quoted(matrix.data[at])} in row {row}, column {matrix.indices[at]}. "
            "Fill it, or leave the row out."
        )
    return Points(matrix, NO_REST, source.dtype == np.float32, exponents)


def _exponents(values: Floats) -> tuple[int, ...] | None:
    """See `Points.exponents`; None if a value is not finite."""
    bits = values.view(np.int64)
    found = in_parallel(lambda part: magnitudes(bits[part]), spans(len(bits), 1 << 19))
    largest, smallest = found[0]
    for high, low in found[1:]:
        largest, smallest = max(largest, high), min(smallest, low)
    if largest >= _INFINITY_BITS:
        return None
    if not largest:
        return ()
    return (largest >> 52) - 1022, ((smallest + 1) >> 52) - 1022
