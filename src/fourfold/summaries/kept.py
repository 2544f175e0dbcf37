"""What a report holds on to, in order to give curves and figures on request."""

from fourfold.errors import InputError
from fourfold.inputs.rows import Rows
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.sweep import Sweep


class Kept:
    """One model's rows and sorted scores, held by a report for tables and figures on request.

    The rows are the caller's own arrays, not copies, so they are checked before each use.
    """

    weighted_by: tuple[str, ...] = ()
    """Which of "sample_weight" and "frequency" rows that were not kept came with."""

    def __init__(
        self, rows: Rows | None, ranking: Ranking | None = None, costs: tuple[float, float] = (1, 1)
    ) -> None:
        self._rows, self._costs = rows, costs
        self._sample = self._take_sample()
        self._ranking = ranking

    @property
    def has_rows(self) -> bool:
        """Whether `rows` can answer. Rows that came in batches are not kept."""
        return self._rows is not None

    @property
    def can_sweep(self) -> bool:
        """Whether `sweep` can answer, for binary scores."""
        return self.has_rows or self._ranking is not None

    def rows(self) -> Rows:
        """Give the rows."""
        if self._rows is None:
            raise InputError("This takes the rows themselves, which this report did not keep.")
        if self._take_sample() != self._sample:
            raise InputError(
                "The arrays behind this report have changed since it was made. Ask for its curves "
                "and figures first, or evaluate copies."
            )
        return self._rows

    def sweep(self) -> Sweep:
        """Give the sweep of binary scores, sorting them if no metric has."""
        rows = self._rows
        extras = () if rows is None else (rows.cluster, rows.cost_fp, rows.cost_fn)
        if self._ranking and all(extra is None for extra in extras):
            return Sweep(self._ranking)
        sweep = Sweep.build(self.rows(), self._ranking, self._costs)
        self._ranking = sweep.ranking
        return sweep

    def _take_sample(self) -> list[bytes]:
        if (rows := self._rows) is None:
            return []
        columns = (rows.truth, rows.prediction, rows.score, rows.weight, rows.cost_fp, rows.cost_fn)
        return [x[:: x.size // 256 + 1].tobytes() for x in columns if x is not None]
