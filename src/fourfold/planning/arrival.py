"""Reduce a score for each class as it arrives, where the metrics need no more than that."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np

from fourfold.catalog import Metric, find
from fourfold.catalog.definition import is_built_in
from fourfold.errors import InputError, option
from fourfold.inputs.axes import layout_of
from fourfold.inputs.columns import Column, column, extremes, missing_rows
from fourfold.inputs.containers import Array, library_of, unpack
from fourfold.inputs.device_masks import CountedColumn, count_on_device, top_on_device
from fourfold.inputs.devices import device_namespace, reduce_on_device
from fourfold.inputs.given import Columns
from fourfold.inputs.ignoring import is_ignored
from fourfold.inputs.labels import encode
from fourfold.inputs.profile import DataProfile
from fourfold.inputs.reduced import OF_PROBABILITIES, Fields, ReducedColumn, reduce_tensor, shaped
from fourfold.inputs.settings import Settings
from fourfold.inputs.tensors import only_the_top
from fourfold.summaries.confusion import Confusion


def fields_read(metric: Metric) -> Fields | None:
    """Give the fields of reduced scores that a metric reads; None if it may read any score."""
    if metric.summary is Confusion or (is_built_in(metric) and metric.reads == "predictions"):
        return frozenset(["top"])
    return getattr(metric.term, "fields", None)


def fields_kept(settings: Settings) -> Fields | None:
    """Give what is kept of scores under these settings; None if that is all of them."""
    each = [fields_read(find(name)[0]) for name in settings.metrics or ()]
    if not each or None in each or settings.task not in (None, "multiclass"):
        return None
    fields = frozenset(["flags"]).union(*filter(None, each))
    # The calibration table is given wherever it costs no further exponential.
    if settings.get("bins") or not settings.logits or fields & OF_PROBABILITIES:
        fields |= {"confidence"}
    return fields


def axis_to_reduce(
    y_true: Any, y_score: Any, settings: Settings, known: DataProfile | None, due: bool
) -> int | None:
    """Give the class axis of bare scores that are worth reducing now; None for any others.

    On a device they always are. On the host, which can hold them, only once that is `due`.
    """
    shape: Any = getattr(y_score, "shape", ())
    if len(shape) < 2 or library_of(y_score) not in ("", "torch") or 0 in shape:
        return None
    # The highest class of a tensor on the host is found faster as it is read.
    due = due and not (len(shape) > 2 and settings.counts_only)
    if not (due or device_namespace(y_score)):
        return None
    axis: int | None = 1
    if len(shape) > 2:
        if (own := getattr(y_true, "shape", shape)) == shape or not all(own or [0]):
            return None
        sides = Columns(shaped(own, "y_true"), scores=[shaped(shape, "y_score")])
        try:
            layout = layout_of(sides, settings, known)
        except InputError:
            return None
        axis = layout.axes[-1] if layout else None
    return axis if axis and shape[axis] > 2 else None


def truth_beside(y_true: Any, y_score: Any) -> Any:
    """Give the truth; or only its shape, if it has been counted with these scores."""
    if not isinstance(y_score, CountedColumn):
        return y_true
    return Column(np.broadcast_to(0, tuple(y_true.shape)), option("y_true"))


@dataclass(frozen=True)
class Reducer:
    """Reduces scores whose columns are these `classes`."""

    fields: Fields
    settings: Settings
    classes: tuple[Any, ...]

    @classmethod
    def of(cls, settings: Settings, width: int, classes: Any = None) -> "Reducer | None":
        """Take the `classes` that earlier rows show, those listed, or else the columns' numbers."""
        if (fields := fields_kept(settings)) is None:
            return None
        return cls(fields, settings, classes or settings.labels or tuple(range(width)))

    def __call__(self, y_true: Any, y_score: Any, axis: int) -> Any:
        """Reduce the scores, or give them as they are if only the usual reading can judge them."""
        shape, logits, name = tuple(y_score.shape), self.settings.logits, option("y_score")
        entries, xp = shape[:axis] + shape[axis + 1 :], device_namespace(y_score)
        if shape[axis] != len(self.classes):
            return y_score
        if xp and len(shape) > 2 and only_the_top(self.settings):
            return self._highest(xp, y_true, y_score, axis)
        try:
            truth = column(y_true, option("y_true"), any_rank=True)
        except InputError:
            return y_score
        fits = len(truth.values) == shape[0] and truth.values.size == prod(entries)
        if not fits or (own := self._columns(truth)) is None:
            return y_score
        own = own.reshape(entries)
        if xp:
            values = reduce_on_device(xp, y_score, own, self.fields, logits, axis)
        else:
            scores = column(y_score, name, any_rank=True)
            if scores.values.dtype.kind != "f" or scores.missing is not None or scores.headers:
                return y_score
            values = reduce_tensor(scores.values, own, self.fields, logits, axis)
        return ReducedColumn.of(values, name, self.classes, axis)

    def _highest(self, xp: Any, y_true: Any, y_score: Any, axis: int) -> ReducedColumn:
        """Keep of masks or sequences on a device no more than counts need."""
        name, top = option("y_score"), partial(top_on_device, xp, y_score, axis)
        cells = count_on_device(xp, y_true, y_score, axis, self.settings.ignore_label)
        if cells is None:
            return ReducedColumn.of(top(), name, self.classes, axis)
        return CountedColumn(
            shaped(y_score.shape[:axis] + y_score.shape[axis + 1 :], name).values,
            name,
            classes=self.classes,
            axis=axis,
            cells=cells,
            by_entry=lambda: (unpack(y_true).values, top()),
        )

    def _columns(self, truth: Column) -> Array | None:
        """Give the column of each entry's true class, if all that are not ignored have one."""
        values = truth.values.reshape(-1)
        if missing_rows(truth) is not None:
            return None
        if self._numbered and truth.categories is None and values.dtype.kind in "iu":
            ignored = self.settings.ignore_label
            scored = np.where(values == ignored, 0, values) if isinstance(ignored, int) else values
            low, high = extremes(scored)
            if low >= 0 and high < len(self.classes):
                return scored
        coded = encode(replace(truth, values=values))
        codes: dict[Any, Any] = {
            label: self._codes.get(label, 0 if is_ignored(label, self.settings) else None)
            for label in coded.labels.values()
        }
        return None if None in codes.values() else coded.recode(codes, len(self.classes))

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {label: code for code, label in enumerate(self.classes)}

    @cached_property
    def _numbered(self) -> bool:
        return self.classes == tuple(range(len(self.classes)))
