"""Each class's counts against all the others, which serve every count metric."""

from functools import cached_property
from typing import Any

import numpy as np

from fourfold.inputs.containers import EXACT_INTEGERS, Array
from fourfold.inputs.rows import Rows
from fourfold.summaries.base import Detail, Record, Summary, Term, quotient
from fourfold.summaries.cells import Cells
from fourfold.summaries.counts import Counts, Entries, SparseCounts
from fourfold.summaries.outcomes import Outcomes


class Confusion(Cells):
    """A confusion matrix, which formulas read as `Counts`. Binary rows give `Outcomes`."""

    @classmethod
    def build(cls, rows: Rows, term: Term | None = None, detail: Detail = Detail.VALUES) -> Summary:
        rows = term(rows) if term else rows
        return Outcomes.of_rows(rows) if rows.truth.dtype.kind == "b" else cls.of_rows(rows)

    @classmethod
    def from_record(cls, record: Record) -> Any:
        return cls(**record) if "true" in record else Outcomes(**record)

    def view(self) -> Counts:
        return self._counts

    def per_class(self) -> Outcomes:
        """Give each class's counts against all the others, as groups in the order of `entries`."""
        sums = (self._counts, self._against_the_rest(self.square))
        return Outcomes(*(np.array(x).reshape(4, -1) for x in sums))

    @cached_property
    def entries(self) -> Entries:
        """The pairs of group and class for which there are counts: all, unless most are empty."""
        width = self.classes + 1
        if self._is_dense:
            group, code = np.divmod(np.arange(self.groups * self.classes), self.classes)
        else:
            first = self.group.astype(np.int64) * width
            others = np.arange(1, self.groups + 1) * width - 1
            keys = np.sort(np.concatenate([first + self.true, first + self.predicted, others]))
            group, code = np.divmod(keys[np.diff(keys, prepend=-1) > 0], width)
        return Entries(group.searchsorted(np.arange(self.groups)), group, code)

    def worst_mistake(self, gradient: Counts) -> Array:
        """Bound what one more wrong row of weight 1 can do to a formula, in each group."""
        _, fp, fn, tn = np.broadcast_arrays(*gradient, self._counts.tp)[:4]
        harms = (np.abs(cell - tn).ravel() for cell in (fn, fp))
        return np.sum([np.maximum.reduceat(x, self.entries.starts) for x in harms], axis=0)

    @property
    def _is_dense(self) -> bool:
        return self.groups == 1 or self.groups * self.classes <= 4 * self.weight.size

    @cached_property
    def _counts(self) -> Counts:
        counts = self._against_the_rest(self.weight)
        return counts if self._is_dense else SparseCounts.of(counts, self.entries)

    @cached_property
    def _own_places(self) -> tuple[Array, Array]:
        return self._places(self.group, self.true), self._places(self.group, self.predicted)

    def _places(self, group: Any, code: Array) -> Array:
        """Give the entries of these pairs of group and class."""
        if self._is_dense:
            return code if self.groups == 1 else np.int64(self.classes) * group + code
        width = np.int64(self.classes + 1)
        return (self.entries.group * width + self.entries.code).searchsorted(width * group + code)

    def _influence_at(self, gradient: Counts, group: Any, true: Array, predicted: Array) -> Array:
        counts, over_classes = self._counts, self._counts.over_classes
        parts = [np.where(count == 0, 0.0, x) for count, x in zip(counts, gradient, strict=True)]
        total = sum(x * count for count, x in zip(counts, parts, strict=True))
        mean = quotient(over_classes(total), self.by_group(self.weight))
        tp, fp, fn, tn = (x.ravel() for x in parts)
        own, named = (
            self._own_places
            if true is self.true
            else (self._places(group, true), self._places(group, predicted))
        )
        # A row is a true negative of every class but its own and the one predicted.
        values = np.where(true == predicted, (tp - tn)[own], (fn - tn)[own] + (fp - tn)[named])
        return values + (over_classes(parts[3]) - mean)[0 if self.groups == 1 else group]

    def _against_the_rest(self, values: Array) -> Counts:
        right, (own, named) = self.true == self.predicted, self._own_places
        owner: Any = (slice(None), None) if self._is_dense else self.entries.group
        shape = (self.groups, self.classes) if self._is_dense else owner.shape
        size = self.groups * self.classes if self._is_dense else owner.size

        def counts(values: Array) -> list[Array]:
            hits = values * right
            parts = ((own, hits), (named, values - hits), (own, values - hits))
            tp, fp, fn = (np.bincount(*part, size).reshape(shape) for part in parts)
            return [tp, fp, fn, self.by_group(values)[owner] - (tp + fp + fn)]

        tp, fp, fn, tn = counts(values)
        if (np.floor(values) != values).any() or values.sum() >= EXACT_INTEGERS:
            # Subtraction leaves rounding error where there is no true negative at all.
            tn = np.where(counts(np.sign(values))[3] > 0, np.maximum(tn, 0), 0.0)
        return Counts(tp, fp, fn, tn)
