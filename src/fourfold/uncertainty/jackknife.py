"""The delete-one jackknife for averages over classes or labels, from their counts alone.

A class with few rows moves an average by more than the gradient says, and biases it. Classes add
to an average one by one, so the loss of a row is followed in each class apart. That takes a value
for each filled cell, and none for each row.
"""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from fourfold.catalog import Measure
from fourfold.catalog.undefined import Remarks, with_remarks
from fourfold.inputs.containers import Array
from fourfold.inputs.labels import is_whole
from fourfold.kernels.coding import factorize, first_rows, look_up
from fourfold.kernels.sums import total_by_code
from fourfold.kernels.threads import blocks
from fourfold.summaries.base import defined, quotient
from fourfold.summaries.clusters import Clusters
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.counts import Counts, SparseCounts
from fourfold.summaries.label_outcomes import LabelOutcomes

# So many pairs of cluster and class stay in the cache.
_BLOCK = 1 << 13
_FEW_UNITS = 10


class Deletions(NamedTuple):
    """What the clusters hold of each class that they touch. All averages of a report share it.

    Small clusters have the same counts over and over, and a formula runs once on each `removed`.
    """

    place: Array
    """The pair of group and class from which each of `removed` is taken."""
    removed: Array
    unit: Array
    """The cluster, for each pair of cluster and class."""
    entry: Array
    """Which of `removed` that pair has."""
    square: Array
    """For each class, the sum of its clusters' squared true weights."""

    @classmethod
    def of(cls, summary: Confusion | LabelOutcomes, by_cluster: Any, owner: Array) -> "Deletions":
        """Read the same rows' counts in each cluster. `owner` has the clusters' groups."""
        classes, view = _classes_of(summary, squared=False), by_cluster.view()
        touched = np.flatnonzero((view.tp > 0) | (view.fp > 0) | (view.fn > 0))
        removed = np.array([cell.take(touched) for cell in view])
        if isinstance(view, SparseCounts):
            unit, code = view.entries.group[touched], view.entries.code[touched]
        else:
            unit, code = np.divmod(touched, view.tp.shape[1])
        place, size = _places(classes, owner[unit], code), classes.group.size
        square = np.bincount(place, (removed[0] + removed[2]) ** 2, size)
        shape = (size, *(int(most) + 1 for most in removed.max(axis=1, initial=0)))
        if prod(shape) >= 1 << 62 or not is_whole(removed.ravel()):
            return cls(place, removed, unit, np.arange(unit.size), square)
        keys = place.astype(np.int64)
        for cell, width in zip(removed, shape[1:], strict=True):
            keys *= width
            keys += cell.astype(np.int64)
        entry, distinct = factorize(keys)
        first = first_rows(entry, distinct.size)
        return cls(place[first], removed.take(first, 1), unit, entry, square)


class _Classes(NamedTuple):
    """The counts of each pair of group and class, along the last axis."""

    view: Counts
    weight: Array
    square: Array
    group: Array
    code: Array


class _Altered(Counts):
    """Counts, then altered copies of some. A sum over classes has one copy for its original."""

    classes: _Classes
    place: Array
    group: Array

    def over_classes(self, values: Any) -> Any:
        view, size = self.classes.view, self.classes.group.size
        values = np.asarray(values, np.float64)
        totals = view.over_classes(values[:size].reshape(view.tp.shape))
        return totals[self.group] + (values[size:] - values[self.place])

    def among(self, included: Any) -> Any:
        view = self.classes.view
        times = np.broadcast_to(view.among(included), view.tp.shape).ravel()
        return np.append(times, times[self.place])


def is_average(measure: Measure, summary: Any, remarks: Remarks | None = None) -> bool:
    """Tell whether a formula averages a count metric over several classes or labels."""
    if measure.need.kind is not Confusion or not isinstance(summary, Confusion | LabelOutcomes):
        return False
    # Only an average says which classes it skips.
    return (remarks or with_remarks(measure.formula, summary.view())[1]).skipped is not None


@np.errstate(all="ignore")
def delete_rows(measure: Measure, summary: Any, value: Array, gradient: Any) -> tuple[Any, Array]:
    """Delete a row from each filled cell of each class.

    Gives the change for each unit of a deleted row's weight, as a gradient whose variance is the
    jackknife's, and Quenouille's estimate of each group's bias, raised for a long tail.
    """
    classes = _classes_of(summary)
    weight, tangent = classes.weight, _tangent(classes, gradient)
    read = np.array([[np.ndim(field) > 0] for field in gradient])
    filled = np.flatnonzero(read & (weight > 0))
    cell, place = np.divmod(filled, classes.group.size)
    mass, left = weight.take(filled), weight.take(place, 1)
    step = classes.square.take(filled) / mass
    left[cell, np.arange(cell.size)] = _less(mass, step)
    # What the gradient does not foresee, for each unit of weight.
    rest = defined(_change(measure, classes, value, place, left) / step + tangent.take(filled))
    tangent.ravel()[filled] -= rest
    bias = np.bincount(classes.group[place], rest * mass, value.size)
    bias = bias * _for_a_long_tail(classes, classes.square[0] + classes.square[2], value.size)
    return gradient._make(tangent.reshape(4, *classes.view.tp.shape)), bias


@np.errstate(all="ignore")
def delete_clusters(
    measure: Measure,
    summary: Any,
    value: Array,
    gradient: Any,
    clusters: Clusters,
    deletions: Deletions,
) -> tuple[Array, Array]:
    """Give each cluster's change that the gradient does not foresee, and each group's bias."""
    classes = _classes_of(summary, squared=False)
    weight, tangent = classes.weight, _tangent(classes, gradient)
    tangent[weight == 0], rest = 0, np.empty(deletions.place.size)
    for block in blocks(rest.size, max(_BLOCK, classes.group.size)):
        place, removed = deletions.place[block], deletions.removed[:, block]
        moved = _change(measure, classes, value, place, _less(weight.take(place, 1), removed))
        rest[block] = moved + np.einsum("cp,cp->p", tangent.take(place, 1), removed)
    totals = total_by_code(
        deletions.unit, look_up(defined(rest), deletions.entry), clusters.owner.size
    )
    bias = clusters.by_group(totals / clusters.leverage.factor, value.size)
    return totals, bias * _for_a_long_tail(classes, deletions.square, value.size)


def _tangent(classes: _Classes, gradient: Counts) -> Array:
    """Lay a gradient out as the classes' weights are, in a new array."""
    tangent = np.empty((4, *classes.view.tp.shape))
    tangent[0], tangent[1], tangent[2], tangent[3] = gradient
    return tangent.reshape(4, -1)


def _change(measure: Measure, classes: _Classes, value: Array, place: Array, left: Array) -> Array:
    """Give the change in the average if, of each of these classes, just these counts are left."""
    counts = _Altered(*np.concatenate([classes.weight, left], axis=1))
    counts.classes, counts.place, counts.group = classes, place, classes.group[place]
    return measure.formula(counts) - value[counts.group]


def _for_a_long_tail(classes: _Classes, square: Array, groups: int) -> Array:
    """Give 1 plus the share of rare classes. `square` adds up their units' squared true weights.

    Quenouille's estimate is right for a bias that falls as 1/n. Among rare classes it falls more
    slowly, and one that falls as 1/√n is twice the estimate.
    """
    weight, seen = classes.weight[0] + classes.weight[2], classes.weight[:3].any(axis=0)
    rare = seen & (quotient(weight * weight, square) < _FEW_UNITS - 1e-6)
    return 1 + quotient(*(np.bincount(classes.group, x, groups) for x in (rare, seen)))


def _less(weight: Array, removed: Array) -> Array:
    """Subtract, leaving no rounding error where all is removed."""
    left = weight - removed
    return left * (left > 1e-9 * removed)


def _classes_of(summary: Confusion | LabelOutcomes, squared: bool = True) -> _Classes:
    view = summary.view()
    weight = square = np.array(view).reshape(4, -1)
    if isinstance(summary, Confusion):
        if squared and not np.array_equal(summary.weight, summary.square):
            square = summary.per_class().square
        return _Classes(view, weight, square, *summary.entries[1:])
    if squared:
        square = summary.table.square.reshape(4, -1)
    return _Classes(view, weight, square, *np.divmod(np.arange(view.tp.size), len(summary.parts)))


def _places(classes: _Classes, group: Array, code: Array) -> Array:
    """Find pairs of group and class."""
    if not isinstance(classes.view, SparseCounts):
        return group * classes.view.tp.shape[1] + code
    width = np.int64(classes.code[-1] + 1)
    return (width * classes.group + classes.code).searchsorted(width * group + code)


def spanning(bounds: Array, bias: Array, limits: tuple[float, float]) -> Array:
    """Widen bounds so that they also hold around the value less its bias."""
    shift = np.array([np.minimum(-bias, 0), np.maximum(-bias, 0)] * 2)
    return np.clip(bounds + shift, *limits)
