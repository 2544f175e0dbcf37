"""Where a report's scores are, from which it gives curves and figures on request."""

from collections.abc import Iterator, Sequence

import numpy as np

from fourfold.errors import InputError, option
from fourfold.inputs.rows import Rows
from fourfold.kernels.checksum import checksum
from fourfold.summaries.building import Builder
from fourfold.summaries.clusters import TOTALS
from fourfold.summaries.moments import Moments
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.sets import SummarySet
from fourfold.summaries.sweep import Sweep


class ScoreStore:
    """One model's scores. This base has kept none; subclasses have them in memory or on Dask."""

    has_rows = False
    """Whether `rows` can answer."""
    can_sweep = False
    """Whether `sweep` and `class_sweeps` can answer."""

    def __init__(self, unit: float = 1.0, costs: tuple[float, float] = (1, 1)) -> None:
        self.unit, self._costs = unit, costs

    def seal(self) -> None:
        """Note what the rows hold, before their owner has the chance to overwrite them."""

    def rows(self) -> Rows:
        """Give the rows."""
        raise InputError("This takes the rows themselves, which this report did not keep.")

    def sweep(self) -> Sweep:
        """Give the threshold sweep of binary scores."""
        return next(self.class_sweeps([0]))

    def class_sweeps(self, columns: Sequence[int]) -> Iterator[Sweep]:
        """Give the sweep of each of these classes or labels against the rest."""
        raise InputError(
            "Curves take the scores, which this report did not keep. Batches and tensors on a "
            "device keep them if a metric such as roc_auc is asked for; on Dask, pass "
            f"{option('resolution')} too."
        )


class RowStore(ScoreStore):
    """Rows in one piece. They may be the caller's own arrays, so once sealed they are checked."""

    has_rows = can_sweep = True

    def __init__(self, rows: Rows, summaries: SummarySet, costs: tuple[float, float]) -> None:
        super().__init__(summaries.unit, costs)
        ranking = summaries.builder.ranking if summaries.builder else None
        self._rows, self._ranking = rows, ranking if isinstance(ranking, Ranking) else None
        self._moments = {n: x.view() for n, x in summaries.summaries.items() if n.kind is Moments}
        self._totals = summaries.summaries.get(TOTALS)
        self._seal: list[bytes] | None = None
        self.can_sweep = rows.reduced is None or rows.score is not None

    def seal(self) -> None:
        if self._seal is None:
            # A regression takes one pass, and a checksum would take another. Its moments will do.
            self._seal = [] if self._moments else _checksums(self._rows)

    def rows(self) -> Rows:
        if self._seal is not None and not self._is_intact(self._rows):
            raise InputError(
                "The arrays behind this report have changed since it was made. Ask for its curves "
                "and figures first, or evaluate copies."
            )
        return self._rows

    def sweep(self) -> Sweep:
        extras = (self._rows.cluster, self._rows.cost_fp, self._rows.cost_fn)
        if self._ranking and all(extra is None for extra in extras):
            return Sweep(self._ranking, totals=self._totals)
        sweep = Sweep.build(self.rows(), self._ranking, self._costs)
        self._ranking = sweep.ranking
        return sweep

    def class_sweeps(self, columns: Sequence[int]) -> Iterator[Sweep]:
        if not self.can_sweep:
            return super().class_sweeps(columns)
        rows = self.rows().for_ranking()
        return (Sweep.build(rows.column(j)) for j in columns)

    def _is_intact(self, rows: Rows) -> bool:
        if not self._moments:
            return _checksums(rows) == self._seal
        with np.errstate(all="ignore"):
            again = Builder(rows.unsliced()).build(self._moments)
        return all(
            np.array_equal(now, before, equal_nan=True)
            for need, view in self._moments.items()
            for now, before in zip(again[need].view(), view, strict=True)
        )


def _checksums(rows: Rows) -> list[bytes]:
    return [checksum(x) for x in rows.but(reduced=None).arrays().values()]
