"""The few numbers that most metrics read of a row that has a score for each class.

Reduced scores are a structured array with an entry for each row, and some of these fields:

top
    The first column with the greatest score. It is always there.
higher, tied
    How many columns beat the true class's, and how many equal it, itself included.
own
    The true class's probability; for logits, its logarithm.
confidence
    The greatest probability.
rivals
    The sum of the other classes' squared probabilities.
flags
    What the input checks read, in the bits that `kernels.classes` names.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, TypeVar

import numpy as np

from fourfold.inputs.class_scores import ClassScores
from fourfold.inputs.columns import Column
from fourfold.inputs.containers import Array
from fourfold.inputs.profile import ScoreProfile
from fourfold.kernels.classes import (
    FRACTION,
    MISSING,
    NOT_ONE,
    OUTSIDE_UNIT,
    flag_probabilities,
    rank_rows,
    sum_masses,
    sum_squares,
)
from fourfold.kernels.threads import blocks, chunks, in_parallel

Fields = frozenset[str]
_Term = TypeVar("_Term", bound=Callable[..., Any])

AT_ONCE = 1 << 22
"""So many scores are reduced at once where that takes a copy of them."""
RANKS = ("top", "higher", "tied", "flags")
OF_PROBABILITIES = frozenset(("own", "confidence", "rivals"))
# So many scores stay in the cache; and with and without exponentials, so many are worth a thread.
_CACHED, _SHARED = 1 << 19, {True: 1 << 18, False: 1 << 19}


def reading(*fields: str) -> Callable[[_Term], _Term]:
    """Declare that a term reads nothing but these fields of a score for each class."""

    def mark(term: _Term) -> _Term:
        vars(term)["fields"] = frozenset(fields)
        return term

    return mark


@dataclass(slots=True)
class ReducedColumn(ClassScores):
    """Scores that were reduced as they arrived, with their `flags`.

    Of masks or sequences for which `only_the_top` holds, the values are those of `top_class`.
    """

    classes: tuple[Any, ...] = ()
    """The class that each of the columns was taken to score."""
    axis: int = 1
    """Where the classes lay."""

    @classmethod
    def of(
        cls, values: Array, name: str, classes: tuple[Any, ...], axis: int = 1
    ) -> "ReducedColumn":
        """Make the column, in which a row without a usable score is missing."""
        found = cls(values, name, classes=classes, axis=axis)
        if values.ndim == 1 and found.flags & MISSING:
            found.missing = values["flags"] & MISSING > 0
        return found

    def as_it_came(self) -> Column:
        """Give a column with the shape that the scores had."""
        shape = self.values.shape
        return shaped((*shape[: self.axis], len(self.classes), *shape[self.axis :]), self.name)

    @property
    def flags(self) -> int:
        """The flags that any row has."""
        return int(np.bitwise_or.reduce(self.values["flags"], axis=None))

    @property
    def profile(self) -> ScoreProfile:
        """What the whole scores would have shown."""
        flags, width = self.flags, len(self.classes)
        inside, summed, whole = (not flags & x for x in (OUTSIDE_UNIT, NOT_ONE, FRACTION))
        return ScoreProfile(self.name, width, None, inside, summed, whole, classes=self.classes)


def shaped(shape: tuple[int, ...], name: str) -> Column:
    """Give a column of which only the shape matters. It takes no memory."""
    return Column(np.broadcast_to(0.0, tuple(shape)), name)


def is_reduced(scores: Array) -> bool:
    """Tell reduced scores from plain ones."""
    return scores.dtype.names is not None


def rounding_slack(classes: int) -> float:
    """Give by how much probabilities rounded to two places may miss a sum of 1."""
    return min(0.005 * classes, 0.05) + 1e-6


@lru_cache(maxsize=64)
def layout(fields: Fields, precision: np.dtype[Any], logits: bool) -> np.dtype[Any]:
    """Give the type of reduced scores. Probabilities keep the precision that they came in."""
    stated = np.float64 if logits else precision
    types: dict[str, Any] = {"rivals": np.float64, "own": stated, "confidence": stated}
    types |= dict.fromkeys(RANKS, np.int32)
    return np.dtype([x for x in types.items() if x[0] in fields | {"top"}])


def reduce_scores(scores: Array, column: Array, fields: Fields, logits: bool) -> Array:
    """Reduce a matrix, given the `column` of each row's true class.

    It is read from memory once, and only a row or a few are ever widened.
    """
    precision = np.promote_types(scores.dtype, np.float32)
    out = np.empty(len(scores), layout(fields, precision, logits))
    width, summed = scores.shape[1], not fields.isdisjoint(OF_PROBABILITIES)

    def fill(span: slice) -> None:
        for part in chunks(span, max(_CACHED // width, 1)):
            block = np.ascontiguousarray(scores[part], precision)
            own = column[part].astype(np.int32)
            store(_row_sums(block, own, fields, logits), logits, out[part])

    in_parallel(fill, blocks(len(scores), max(_SHARED[summed] // width, 1)))
    return out


def reduce_tensor(scores: Array, column: Array, fields: Fields, logits: bool, axis: int) -> Array:
    """Reduce scores of any rank. The result has the shape of `column`, which lacks `axis`."""
    if scores.ndim == 2:
        return reduce_scores(scores, column, fields, logits)
    last, width = np.moveaxis(scores, axis, -1), scores.shape[axis]
    # Making a matrix of several images may copy them, so they go a few at a time.
    parts = chunks(slice(0, len(last)), max(AT_ONCE // last[0].size, 1))
    each = [
        reduce_scores(last[part].reshape(-1, width), column[part].reshape(-1), fields, logits)
        for part in parts
    ]
    return np.concatenate(each).reshape(column.shape)


def top_columns(scores: Array) -> Array:
    """Give the first column with each row's greatest score."""
    return reduce_scores(scores, np.zeros(len(scores), np.uint8), frozenset(), False)["top"]


def _row_sums(scores: Array, column: Array, fields: Fields, logits: bool) -> dict[str, Array]:
    """Give what `store` takes."""
    marks, ranks = _marks(scores.dtype), np.empty((len(RANKS), len(scores)), np.int32)
    rank_rows(scores.view(marks.dtype), column, marks, ranks)
    found: dict[str, Array] = dict(zip(RANKS, ranks, strict=True))
    if "flags" in fields and not found["flags"].all():
        flag_probabilities(scores, rounding_slack(scores.shape[1]), found["flags"])
    if fields.isdisjoint(OF_PROBABILITIES):
        return found
    starts, top = np.arange(0, scores.size, scores.shape[1]), found["top"]
    found["own"], found["greatest"] = scores.take(starts + column), scores.take(starts + top)
    if logits:
        sum_masses(scores, top, top, 1.0, found.setdefault("others", np.empty(len(scores))))
    if "rivals" in fields:
        found["rivals"] = rivals = np.empty(len(scores))
        if logits:
            sum_masses(scores, top, column, 2.0, rivals)
        else:
            sum_squares(scores, column, rivals)
    return found


def store(found: dict[str, Array], logits: bool, out: Array) -> None:
    """Fill reduced scores from the sums along their rows.

    `own` and `greatest` are scores as they came. For logits, a class's mass is the exponential of
    its logit less the greatest: `others` adds all masses but the top's, and `rivals` their squares.
    """
    if not logits and "greatest" in found:
        found["confidence"] = found["greatest"]
    elif "others" in found:
        others = found["others"].astype(np.float64, copy=False)
        found["confidence"] = 1 / (1 + others)
        if (own := found.get("own")) is not None:
            below, greatest = np.zeros(own.shape), found["greatest"]
            np.subtract(own, greatest, out=below, where=own != greatest, dtype=np.float64)
            # Through log1p, so that a nearly certain row keeps the digits of its small loss.
            found["own"] = below - np.log1p(others)
        if "rivals" in found:
            found["rivals"] = found["rivals"] * found["confidence"] ** 2
    for name in out.dtype.names or ():
        out[name] = found[name]


@cache
def _marks(precision: np.dtype[Any]) -> Array:
    marks = np.array([1, np.inf, 0], precision).view(f"i{precision.itemsize}")
    marks[2] = np.iinfo(marks.dtype).max
    return marks
