"""The rows on which a threshold is tuned, and the report on them once it is, with any periods."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fourfold.analysis.results import build_result, summarise
from fourfold.inputs.chunk import Chunk
from fourfold.inputs.given import Columns
from fourfold.inputs.reading import read_chunk
from fourfold.inputs.rows import Rows
from fourfold.inputs.task import Task
from fourfold.inputs.traffic import Traffic
from fourfold.planning.plan import Plan
from fourfold.result import Result
from fourfold.sources.origin import Origin
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.timeline import Timeline


@dataclass(frozen=True)
class TunedRows:
    """A chunk, with the columns that it was read from."""

    given: Columns
    chunk: Chunk
    origin: Origin
    task: Task

    @cached_property
    def _in_cells(self) -> Rows:
        return self.chunk.rows(self.task, predict=False)

    @cached_property
    def _timeline(self) -> Timeline | None:
        traffic = self.origin.traffic
        return Timeline.of_rows(traffic, self.chunk.slices, self._in_cells) if traffic else None

    def rows(self) -> Rows:
        """Give the rows without predictions; if they have a time, in blocks."""
        return self._timeline.in_blocks(self._in_cells) if self._timeline else self._in_cells

    def result(
        self, plan: Plan, held_out: Rows, cut: Any, ranking: Ranking | None = None
    ) -> Result:
        """Measure the cross-fitted predictions, and each period at the tuned `cut` of the scores.

        The folds' thresholds differ, which from one period to the next would look like a change.
        """
        summaries, store = summarise(plan, held_out, self.chunk.unit, ranking=ranking)
        origin, cells = self.origin, self._in_cells
        if timeline := self._timeline:
            flagged = cells.but(prediction=cells.score >= np.array(cut))
            timeline.add_periods(summaries, flagged, plan.needs)
            traffic = timeline.traffic
            if plan.task.kind == "binary":
                traffic = replace(traffic, sums=self._read_again(plan, cut).sums)
            origin = replace(origin, slices=timeline.slices[0], traffic=traffic)
        result = build_result(plan, summaries, store, origin, "threshold")
        if plan.task.confidence and origin.traffic and origin.traffic.unlabelled:
            why = "the score is the confidence in the predicted class, not the positive class's"
            result.omit("shares flagged in periods with unlabelled rows", "no_share_flagged", why)
        return result

    def _read_again(self, plan: Plan, cut: float) -> Traffic:
        """Count what the threshold flags among all rows; the chunk lacks the unlabelled."""
        settings = replace(plan.settings, threshold=plan.task.threshold)
        if not plan.task.score_columns[0]:
            # Large logits all have the probability 1, so a lone column is cut on its own scale.
            settings = replace(settings, threshold=cut, logits=False)
        traffic = read_chunk(self.given, settings).traffic
        assert traffic
        return traffic
