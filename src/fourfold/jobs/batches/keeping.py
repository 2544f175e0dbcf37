"""What a report on batches keeps for its curves: scores, joined when a curve first needs them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fourfold.errors import InputError, option
from fourfold.inputs.rows import Rows
from fourfold.inputs.task import Task
from fourfold.summaries.pile import Pile, end_to_end
from fourfold.summaries.sweep import Kept, Sweep


@dataclass(slots=True)
class _ByClass(Rows):
    """Stands for rows of which only each class against the rest was kept."""

    binary: Any = None

    def column(self, j: int) -> Rows:
        return self.binary(j)


class KeptScores(Kept):
    """`pile` gives the scores of a column, and is None if none were kept.

    `weighted_by` has those of ``sample_weight`` and ``frequency`` that the batches came with.
    """

    def __init__(
        self,
        task: Task,
        pile: Callable[[int], Pile] | None,
        costs: tuple[float, float],
        weighted_by: tuple[str, ...],
    ) -> None:
        super().__init__(None, None, costs)
        self._task, self._pile, self.weighted_by = task, pile, weighted_by
        self._sweep: Sweep | None = None

    @property
    def can_sweep(self) -> bool:
        return self._pile is not None

    def sweep(self) -> Sweep:
        self._sweep = self._sweep or Sweep.build(self._binary(0), None, self._costs)
        return self._sweep

    def rows(self) -> Rows:
        if self._task.kind in ("binary", "regression"):
            return super().rows()
        return _ByClass(np.empty(0), classes=len(self._task.classes), binary=self._binary)

    def _binary(self, column: int) -> Rows:
        if self._pile is None:
            raise InputError(
                "Curves take the scores, which this report did not keep. Batches keep them if a "
                f"metric such as roc_auc is asked for; on Dask, pass {option('resolution')} too."
            )
        return end_to_end([chunk.unsliced() for chunk in self._pile(column).chunks])
