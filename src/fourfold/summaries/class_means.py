"""The mean of a term within each true class, for skill against the classes' base rates."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.summaries.base import (
    Buildable,
    Detail,
    Mergeable,
    Record,
    Regrouping,
    Smooth,
    quotient,
    unbiased,
)
from fourfold.summaries.centred import quadratic_form
from fourfold.summaries.means import Means


class ClassSums(NamedTuple):
    """What a formula over classes' terms reads. The last axis runs over the true classes."""

    weight: Any
    sums: Any
    """Of the term less its centre."""
    centres: Any

    @property
    def mean(self) -> Any:
        """The weighted mean of the term over all classes."""
        return (self.sums + self.weight * self.centres).sum(-1) / self.weight.sum(-1)


@dataclass(frozen=True, slots=True)
class ClassMeans(Smooth, Mergeable, Buildable):
    """`Means` with a group for each pair of group and true class."""

    strata: Means
    classes: int

    @classmethod
    def build(cls, rows: Rows, term: Any = None, detail: Detail = Detail.VALUES) -> "ClassMeans":
        return cls(Means.build(rows.by_class(), term, detail), rows.classes)

    def merge(self, other: "ClassMeans") -> "ClassMeans":
        return ClassMeans(self.strata.merge(other.strata), self.classes)

    def regroup(self, change: Regrouping) -> "ClassMeans":
        strata = Regrouping(self._strata_of(change.owner), change.groups * self.classes)
        return ClassMeans(self.strata.regroup(strata._replace(scale=change.scale)), self.classes)

    def record(self) -> Record:
        return self.strata.record() | {"classes": self.classes}

    @classmethod
    def from_record(cls, record: Record) -> "ClassMeans":
        sums = {name: value for name, value in record.items() if name != "classes"}
        return cls(Means.from_record(sums), record["classes"])

    def view(self) -> ClassSums:
        return ClassSums(*(field.reshape(-1, self.classes) for field in self.strata.view()))

    def size(self) -> Array:
        assert self.strata.products is not None
        squares = self._by_group(self.strata.products[:, 0, 0])
        return quotient(self.view().weight.sum(-1) ** 2, squares)

    def degrees(self, gradient: Any = None) -> Array:
        return self.size() - 1

    def variance(self, gradient: ClassSums) -> Array:
        assert self.strata.products is not None
        within = quadratic_form(self._coefficients(gradient), self.strata.products)
        return self._by_group(within) * unbiased(self.size())

    def influence(self, gradient: ClassSums, rows: Rows) -> Array:
        values = self.strata.linear_in_terms(self._coefficients(gradient), rows.by_class())
        if rows.cluster is None:
            values *= rows.per_row(np.sqrt(unbiased(self.size())))
        return values

    def cluster_influence(self, gradient: ClassSums, clusters: "ClassMeans", owner: Array) -> Array:
        coefficients, strata = self._coefficients(gradient), self._strata_of(owner)
        return self._by_group(self.strata.linear_in_sums(coefficients, clusters.strata, strata))

    def _coefficients(self, gradient: ClassSums) -> Array:
        """Give each stratum's influence values as a constant and a factor of the centred term."""
        view = self.view()
        constant, factor = (np.where(view.weight > 0, x, 0.0) for x in gradient[:2])
        moved = (constant * view.weight + factor * view.sums).sum(-1, keepdims=True)
        constant = constant - quotient(moved, view.weight.sum(-1, keepdims=True))
        return np.stack([constant.ravel(), factor.ravel()], axis=1)

    def _strata_of(self, owner: Array) -> Array:
        return (owner.astype(np.int64)[:, None] * self.classes + np.arange(self.classes)).ravel()

    def _by_group(self, values: Array) -> Array:
        return values.reshape(-1, self.classes).sum(axis=1)
