"""How the labels or outputs of a row vary together, which intervals of their averages take."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.coding import order_of_codes
from fourfold.kernels.threads import blocks, in_parallel
from fourfold.summaries.building import Need, Stacked
from fourfold.summaries.confusion import Confusion, Outcomes, cell_of
from fourfold.summaries.means import BLOCK, Means, Moments, spread_from


class Joint(Means):
    """The terms of every column side by side; for residuals, their squares follow."""

    __slots__ = ()

    @classmethod
    def of_columns(cls, rows: Rows, need: Need) -> "Joint":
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
        built = in_parallel(lambda x: cls._of_block(rows.take(x), need), places, len(rows) > size)
        return cls.joined(built).pooled(np.array(owners), rows.groups)

    @classmethod
    def _of_block(cls, rows: Rows, need: Need) -> "Joint":
        cells = (x if x is None else x.T.ravel() for x in (rows.truth, rows.prediction, rows.score))
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        with np.errstate(all="ignore"):
            found = _terms(Rows(*cells, logits=rows.logits), need)  # type: ignore[arg-type, misc]
            count = len(found) * rows.columns
            table = np.empty((1 + count * (1 + (need.kind is Moments)), len(rows)))
            table[0], terms = 1, table[1 : 1 + count]
            for at, term in enumerate(found):
                terms[at :: len(found)] = term.reshape(rows.columns, -1)
            # A column with such a term is undefined, and must not spoil the others.
            np.copyto(terms, 0.0, where=~np.isfinite(terms))
            centres = terms @ weight / weight.sum() * (need.kind is not Confusion)
            terms -= centres[:, None]
            if need.kind is Moments:
                np.square(terms, out=table[1 + count :])
            weighted = table if rows.weight is None else table * rows.square
            return cls(centres[None], (table @ weight)[None], (weighted @ table.T)[None])

    def spread(self, effects: Array, centres: Array) -> Array:
        """Give the variance of a sum of effects on terms that are measured from `centres`."""
        assert self.products is not None
        change = np.nan_to_num(self.centres - centres, posinf=0, neginf=0)[:, None]
        products = self._moved(self._moved(self.products, change).swapaxes(1, 2), change)
        return spread_from(effects, products)


def _terms(rows: Rows, need: Need) -> Any:
    if need.kind is Confusion:
        return cell_of(rows) == np.arange(4)[:, None]
    return np.atleast_2d(need.term(rows)) if need.term else (rows.error, rows.actual)


@dataclass(frozen=True, slots=True)
class JointlyStacked(Stacked):
    """Summaries of columns whose variance needs no rows."""

    joint: Any = None

    def variance(self, slope: Any) -> Array:
        constant, linear, squared, centres = 0.0, [], [], []
        for part, mine in self.with_slopes(slope):
            if isinstance(part, Outcomes):
                effects = np.pad(part.effects(mine).T, ((0, 0), (1, 0)))
                centres.append(np.zeros((len(effects), 4)))
            else:
                effects = part.unbiased_effects(mine)
                centres.append(part.centres)
            # A column that the formula skipped has no slope, only NaN.
            effects[~np.isfinite(effects).all(axis=1)] = 0
            constant = constant + effects[:, :1]
            linear.append(effects[:, 1 : 1 + centres[-1].shape[1]])
            squared.append(effects[:, 1 + centres[-1].shape[1] :])
        return self.joint.spread(np.hstack([constant, *linear, *squared]), np.hstack(centres))
