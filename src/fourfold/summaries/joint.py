"""How the labels or outputs of a row vary together, which intervals of their averages take."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.coding import order_of_codes
from fourfold.kernels.threads import blocks, in_parallel
from fourfold.summaries.base import Term
from fourfold.summaries.centred import BLOCK, quadratic_form
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.means import Means
from fourfold.summaries.moments import Moments
from fourfold.summaries.outcomes import Outcomes, cell_of

KINDS = (Confusion, Means, Moments)
"""The summaries whose columns can be set side by side."""


class Joint(Means):
    """The terms of every column side by side; for residuals, their squares follow."""

    __slots__ = ()

    @classmethod
    def of_columns(cls, rows: Rows, kind: type, term: Term | None) -> "Joint":
        """Multiply the terms that the summary of each column adds up."""
        size = max(BLOCK // 2 // rows.columns, 1 << 12)
        parts: list[tuple[Any, Any]] = [(0, part) for part in blocks(len(rows), size)]
        if rows.group is not None:
            order, parts = order_of_codes(rows.group, rows.groups), []
            cuts = rows.group[order].searchsorted(np.arange(rows.groups + 1))
            for group in np.flatnonzero(np.diff(cuts)):
                mine = order[cuts[group] : cuts[group + 1]]
                parts += [(group, mine[part]) for part in blocks(mine.size, size)]
        owners, places = zip(*parts, strict=True)
        built = in_parallel(
            lambda x: cls._of_block(rows.take(x), kind, term), places, len(rows) > size
        )
        return cls.joined(built).pooled(np.array(owners), rows.groups)

    @classmethod
    def _of_block(cls, rows: Rows, kind: type, term: Term | None) -> "Joint":
        cells = (x if x is None else x.T.ravel() for x in (rows.truth, rows.prediction, rows.score))
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        with np.errstate(all="ignore"):
            found = _terms(Rows(*cells, logits=rows.logits), kind, term)  # type: ignore[arg-type, misc]
            count = len(found) * rows.columns
            table = np.empty((1 + count * (1 + (kind is Moments)), len(rows)))
            table[0], terms = 1, table[1 : 1 + count]
            for at, values in enumerate(found):
                terms[at :: len(found)] = values.reshape(rows.columns, -1)
            # A column with such a term is undefined, and must not spoil the others.
            np.copyto(terms, 0.0, where=~np.isfinite(terms))
            centres = terms @ weight / weight.sum() * (kind is not Confusion)
            terms -= centres[:, None]
            if kind is Moments:
                np.square(terms, out=table[1 + count :])
            weighted = table if rows.weight is None else table * rows.square
            return cls(centres[None], (table @ weight)[None], (weighted @ table.T)[None])

    def variance_of_sum(self, columns: Iterable[tuple[Any, Any]]) -> Array:
        """Give the variance of a formula, from each column's summary and part of the gradient."""
        constant, linear, squared, centres = 0.0, [], [], []
        for part, gradient in columns:
            if isinstance(part, Outcomes):
                own = np.pad(part.cell_influence(gradient).T, ((0, 0), (1, 0)))
                centres.append(np.zeros((len(own), 4)))
            else:
                own = part.unbiased_coefficients(gradient)
                centres.append(part.centres)
            # A column that the formula skipped has no gradient, only NaN.
            own[~np.isfinite(own).all(axis=1)] = 0
            constant = constant + own[:, :1]
            linear.append(own[:, 1 : 1 + centres[-1].shape[1]])
            squared.append(own[:, 1 + centres[-1].shape[1] :])
        assert self.products is not None
        change = np.nan_to_num(self.centres - np.hstack(centres), posinf=0, neginf=0)[:, None]
        products = self._moved(self._moved(self.products, change).swapaxes(1, 2), change)
        return quadratic_form(np.hstack([constant, *linear, *squared]), products)


def _terms(rows: Rows, kind: type, term: Term | None) -> Any:
    if kind is Confusion:
        return cell_of(rows) == np.arange(4)[:, None]
    return np.atleast_2d(term(rows)) if term else (rows.error, rows.actual)
