"""Scores that arrive in batches, as sorted runs that are merged a range of scores at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows, end_to_end
from fourfold.kernels.coding import factorize, look_up, order_of_codes
from fourfold.kernels.copying import gather
from fourfold.kernels.stretches import Stretches
from fourfold.kernels.threads import blocks, in_parallel
from fourfold.summaries.ranking import Ranking

RANGE = 1 << 20
"""Scores in a range: enough to keep every thread busy, few enough to take little memory."""
_FIRST_TIDYING = 1 << 17
_PROBE = 1 << 12
_LONG = 1 << 12
"""Groups with so many rows are sorted apart. Each range must search every such stretch."""


def rounded_down(scores: Array, steps: int) -> Array:
    """Round to a grid of `steps` from 0 to 1, and as many between later powers of two."""
    out = np.empty(scores.shape)

    def on_grid(values: Array) -> Array:
        cell = np.floor(values * steps)
        # The product is rounded, so a score can land one cell away from its own. The grid is
        # compared in the scores' precision, as a threshold is.
        cell += ((cell + 1) / steps).astype(scores.dtype, copy=False) <= values
        cell -= (cell / steps).astype(scores.dtype, copy=False) > values
        return cell / steps

    def fill(part: slice) -> None:
        values = scores[part].astype(np.float64, copy=False)
        if np.abs(values).max() < 2:
            out[part] = on_grid(values)
            return
        exponent = np.maximum(np.frexp(values)[1] - 1, 0)
        with np.errstate(over="ignore"):
            out[part] = np.ldexp(on_grid(np.ldexp(values, -exponent)), exponent)

    in_parallel(fill, blocks(len(scores), 1 << 15))
    return out


def class_weights(rows: Rows, groups: int) -> Array:
    """Give the weight of each group's negatives and positives, then their squared weights."""
    weights = _by_class(rows, groups)
    squares = _by_class(rows.but(weight=rows.square), groups) if rows.sampled else weights
    return np.c_[weights, squares]


def _by_class(rows: Rows, groups: int) -> Array:
    if rows.group is None and rows.weight is None:
        positives = np.count_nonzero(rows.truth)
        return np.array([[len(rows) - positives, positives]], np.float64)
    runs = rows.truth.view(np.uint8)
    if rows.group is not None:
        runs = runs + np.multiply(rows.group, 2, dtype=_code_type(2 * groups), casting="unsafe")
    size = len(rows) + 1 if rows.weight is None else max(1 << 14, 16 * groups)
    # One running sum over millions of equal weights would lose five digits.
    parts = [rows.but(group=runs, groups=2 * groups).take(x) for x in blocks(len(rows), size)]
    return sum((part.total() for part in parts), np.zeros(2 * groups)).reshape(groups, 2)


@dataclass(frozen=True, slots=True)
class SortedRuns:
    """Binary rows in runs that are never changed, so that several states can share them.

    A run is a few stretches of rising scores: its negatives and then its positives, or those of
    each group in turn.
    """

    runs: tuple[Rows, ...]
    tidied: int = 0
    """The size at which it was last searched for scores that recur across runs."""

    @classmethod
    def build(cls, rows: Rows) -> "SortedRuns":
        """Sort binary rows, and store repeated scores once where that is smaller."""
        rows = _sorted(rows.but(prediction=None))
        # Half as many rows make up for the room of their counts, and for the work.
        return cls((_without_repeats(rows, len(rows) // 2),))

    @property
    def size(self) -> int:
        """How many scores are stored."""
        return sum(map(len, self.runs))

    def merge(self, other: "SortedRuns") -> "SortedRuns":
        """Give the runs of both. They are tidied whenever their size has doubled."""
        both = SortedRuns(self.runs + other.runs, max(self.tidied, other.tidied))
        return both.tidy() if both.size >= max(2 * both.tidied, _FIRST_TIDYING) else both

    def tidy(self) -> "SortedRuns":
        """Merge scores that recur across runs, if a sample of ranges shows that it pays."""
        if len(self.runs) > 1 and self.size > self.tidied:
            cuts = self.cuts(_PROBE)
            probes = list(self.between(list(pairwise(cuts))[:: len(cuts) // 4 + 1]))
            after = sum(_bytes(run) for rows in probes for run in SortedRuns.build(rows).runs)
            # Old and new runs exist at once, which a small saving does not justify.
            if after * (1.25 if self.size < 4 * RANGE else 3) < sum(map(_bytes, probes)):
                runs = tuple(x for rows in self.ranges() for x in SortedRuns.build(rows).runs)
                return SortedRuns(runs, sum(map(len, runs)))
        return SortedRuns(self.runs, self.size)

    def regrouped(self, owner: Array | None, scale: float) -> "SortedRuns":
        """Move each group to its place in `owner`, and scale the weights."""
        runs = self.runs
        if owner is not None:
            narrow = owner.astype(_code_type(owner.max() + 1))
            runs = tuple(rows.but(group=look_up(narrow, rows.group)) for rows in runs)
        if scale != 1:
            runs = tuple(rows.but(weight=rows.weight * scale) for rows in runs)
        return SortedRuns(runs, self.tidied)

    def totals(self, groups: int) -> Array:
        """Give the weight of each group's negatives and positives."""
        return sum((class_weights(rows, groups) for rows in self.runs), np.zeros((groups, 4)))

    def sample(self, stride: int) -> Array:
        """Give about one in `stride` of the stored scores."""
        starts = np.random.default_rng(0).integers(stride, size=len(self.runs))
        return np.concatenate(
            [rows.score[at::stride] for rows, at in zip(self.runs, starts, strict=True)]
        )

    def cuts(self, size: int) -> list[Any]:
        """Give falling scores between which about `size` are stored; None is either end."""
        each = min(size, max(size >> 12, 16))
        marks = np.unique(np.sort(self.sample(size // each))[each::each])
        return [None, *marks[::-1].tolist(), None]

    def between(self, cuts: Iterable[tuple[Any, Any]]) -> Iterator[Rows]:
        """For each high and low cut, yield the rows from the low one up, if there are any."""
        alike: dict[Any, list[Rows]] = {}
        for rows in self.runs:
            alike.setdefault(tuple((k, x.dtype) for k, x in rows.arrays().items()), []).append(rows)
        kinds = [(runs[0], Stretches.of([x.arrays() for x in runs])) for runs in alike.values()]
        for high, low in cuts:
            parts = [rows.with_arrays(stretches.between(high, low)) for rows, stretches in kinds]
            if parts := list(filter(len, parts)):
                yield end_to_end(parts)

    def ranges(self) -> Iterator[Rows]:
        """Yield every row, from the highest range of scores down. Ties share a range."""
        return self.between(pairwise(self.cuts(RANGE)))


def _code_type(codes: Any) -> np.dtype[Any]:
    return np.min_scalar_type(codes - 1)


def _bytes(rows: Rows) -> int:
    return sum(x.nbytes for x in rows.arrays().values())


def _sorted(rows: Rows) -> Rows:
    """Order by class and score; and before those by group, if groups are long."""
    names = ("cost_fp", "cost_fn", *(["frequency", "unevenness"] if rows.sampled else []))
    others = {name: x for name in names if (x := getattr(rows, name)) is not None}
    plain = Rows(rows.truth, score=np.ascontiguousarray(rows.score), weight=rows.weight)
    groups = 0 if rows.group is None else int(rows.group.max()) + 1
    apart = groups == 1 or 0 < groups * _LONG <= len(rows)
    if apart and groups > 1:
        group = rows.group.astype(np.int32, copy=False)
        plain = plain.but(group=group, groups=groups)
    elif groups > 1:
        others["group"] = rows.group.astype(_code_type(groups))
    ranking = Ranking.build(plain, numbered=bool(others))
    sizes = np.diff(ranking.bounds)
    truth = _repeated(np.arange(sizes.size) % 2 == 1, sizes)
    moved = {name: gather(x, ranking.rows) for name, x in others.items()}  # type: ignore[arg-type]
    if apart:
        moved["group"] = _repeated(np.arange(groups, dtype=_code_type(groups)).repeat(2), sizes)
    frequency = moved.pop("frequency", None) if rows.sampled else ranking.weight
    return rows.but(
        truth=truth, score=ranking.scores, weight=ranking.weight, frequency=frequency, **moved
    )


def _repeated(values: Array, sizes: Array) -> Array:
    """As `np.repeat`, which copies one value at a time."""
    return np.concatenate([np.full(size, x) for x, size in zip(values, sizes, strict=True)])


def _without_repeats(rows: Rows, most: int) -> Rows:
    """Merge the rows with the same class, score and group, if no more than `most` are left."""
    fresh = np.ones(len(rows), np.bool_)
    np.not_equal(rows.score[1:], rows.score[:-1], out=fresh[1:])
    fresh[1:] |= rows.truth[1:] != rows.truth[:-1]
    if np.count_nonzero(fresh) > most:
        return rows
    if rows.group is not None:
        keys = fresh.cumsum() * (int(rows.group.max()) + 1) + rows.group
        codes, distinct = factorize(keys)
        if distinct.size > most:
            return rows
        order = order_of_codes(codes, distinct.size)
        rows, fresh = rows.take(order), np.diff(codes[order], prepend=-1)
    firsts = np.flatnonzero(fresh)
    if rows.weight is None:
        weight = np.diff(firsts, append=len(rows)).astype(np.float64)
    else:
        weight = np.add.reduceat(rows.weight, firsts)
    square = np.add.reduceat(rows.square, firsts) if rows.sampled else weight
    fourth = np.add.reduceat(rows.fourth, firsts) if rows.sampled else None
    costs = {
        name: np.add.reduceat(cost if rows.weight is None else cost * rows.weight, firsts) / weight
        for name in ("cost_fp", "cost_fn")
        if (cost := getattr(rows, name)) is not None
    }
    return rows.take(firsts).but(**rows.standing_for(weight, square, fourth), **costs)
