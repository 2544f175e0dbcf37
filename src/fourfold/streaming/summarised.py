"""What is kept of rows that are no longer held: summaries, and sorted scores for ranking."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fourfold.errors import InputError, listed, option
from fourfold.inputs.chunk import Chunk
from fourfold.inputs.clock import Clock
from fourfold.inputs.containers import Array
from fourfold.inputs.keys import united
from fourfold.inputs.task import Meaning
from fourfold.kernels.threads import in_parallel
from fourfold.planning.plan import Plan, Reduction
from fourfold.streaming.cells import in_cells_of
from fourfold.summaries.base import Regrouping
from fourfold.summaries.clusters import TOTALS
from fourfold.summaries.ranges import Place, to_rank
from fourfold.summaries.runs import SortedRuns, rounded_down
from fourfold.summaries.sets import SummarySet


@dataclass(frozen=True, slots=True)
class Summarised:
    """Sufficient statistics of some rows. It never changes.

    They hold only under the `meaning` that the rows were given, such as which class is positive.
    """

    meaning: Meaning
    classes: tuple[Any, ...]
    summaries: SummarySet
    runs: dict[Place, SortedRuns]
    """The sorted scores of each column that is ranked."""
    slices: Array
    """The key of each slice's code; likewise `clusters`."""
    clusters: Array
    raw_logits: bool = False
    """The `runs` have each class's own logit, as states of version 1 stored, not its log odds."""
    baselines: dict[str, float] = field(default_factory=dict)
    """What a state of version 1 knew of predicting the mean. No further rows can be added to it."""

    @classmethod
    def of(cls, chunk: Chunk, reduction: Reduction, clock: Clock | None = None) -> "Summarised":
        """Summarise a chunk. With a time, its rows go in the cells of the `clock`."""
        chunk = in_cells_of(clock, chunk)
        task, predicts, needs, places, steps, fused = reduction
        rows = chunk.rows(task, predict=predicts, fused=fused)
        summaries = SummarySet.of_part(rows, needs, chunk.unit)
        if chunk.unchecked and not summaries.is_finite:
            chunk.check()
        if places:
            rows = rows.for_ranking().but(cluster=None, reduced=None)
            rows = rows.but(score=rounded_down(rows.score, steps)) if steps else rows
        runs = in_parallel(lambda place: SortedRuns.build(to_rank(rows, *place)), places)
        by_place = dict(zip(places, runs, strict=True))
        return cls(task.meaning, task.classes, summaries, by_place, chunk.slices, chunk.clusters)

    @property
    def groups(self) -> int:
        """How many slices and clusters there are, which is what a merge costs."""
        return self.slices.size + self.clusters.size

    def check(self, plan: Plan) -> None:
        """Refuse a plan that reads the rows in another way, or needs a summary that is lacking."""
        # States of version 1 lack these, and do without.
        needs = set(plan.reduction.needs.overall) - {plan.distribution, plan.reliability, TOTALS}
        meaning = plan.task.meaning
        if meaning.confidence != self.meaning.confidence:
            raise InputError(
                "The scores read as confidence in the predicted class in some rows and not in "
                f"others. Start again with the positive class's score as {option('y_score')}."
            )
        served = (
            needs <= self.summaries.summaries.keys()
            and set(plan.reduction.places) <= self.runs.keys()
        )
        if meaning != self.meaning or not served:
            known = [label for label in self.classes if label is not None]
            raise InputError(
                f"Earlier rows were summarised as {self.meaning.kind} ({listed(known)}), but with "
                f"these the task reads as {plan.task.kind} ({listed(plan.task.classes)}). Start "
                f"again with {option('task')}, and {option('labels')} or {option('pos_label')}."
            )

    def merge(self, other: "Summarised") -> "Summarised":
        """Give what is kept of both sets of rows, which must have the same meaning."""
        if self.raw_logits != other.raw_logits:
            raise raw_logits_error()
        classes = self.classes
        if self.meaning.kind == "multiclass" and other.classes != classes:
            classes = tuple(dict.fromkeys(classes + other.classes))
        unit = max(self.summaries.unit, other.summaries.unit)
        slices, slice_codes = united([self.slices, other.slices])
        clusters, cluster_codes = united([self.clusters, other.clusters])
        mine, theirs = (
            one._restated(classes, unit, slices, own, clusters, codes)
            for one, own, codes in zip((self, other), slice_codes, cluster_codes, strict=True)
        )
        runs = {k: x.merge(theirs.runs[k]) for k, x in mine.runs.items() if k in theirs.runs}
        summaries = mine.summaries.merge(theirs.summaries)
        return replace(mine, summaries=summaries, runs=runs, baselines={})

    def in_cells_of(self, clock: Clock | None) -> "Summarised":
        """Pool its cells of time, if the clock's have grown since."""
        if clock is None:
            return self
        keys, codes = clock.coarsened(self.slices)
        if np.array_equal(keys, self.slices):
            return self
        return self._restated(self.classes, self.summaries.unit, keys, codes, self.clusters, None)

    def lined_up(self, classes: tuple[Any, ...], unit: float, slices: Array) -> "Summarised":
        """Recode it for these classes and slices, which include its own, and this weight unit."""
        _, (known, own) = united([slices, self.slices])
        return self._restated(classes, unit, slices, known.argsort()[own], self.clusters, None)

    def _restated(
        self,
        classes: tuple[Any, ...],
        unit: float,
        slices: Array,
        slice_codes: Array,
        clusters: Array,
        cluster_codes: Array | None,
    ) -> "Summarised":
        recoded = None
        if self.meaning.kind == "multiclass" and classes != self.classes:
            codes = {label: code for code, label in enumerate(classes)}
            recoded = np.array([codes[label] for label in self.classes]), len(classes)
        change = Regrouping(slice_codes, slices.size, self.summaries.unit / unit, recoded)
        runs = {
            place: x.regrouped(self._owners(place, slice_codes), change.scale)
            for place, x in self.runs.items()
        }
        summaries = self.summaries.regroup(change, cluster_codes)
        restated: dict[str, Any] = {
            "summaries": summaries,
            "runs": runs,
            "slices": slices,
            "clusters": clusters,
        }
        return replace(self, classes=classes, **restated)

    def _owners(self, place: Place, slice_codes: Array) -> Array | None:
        """Give the new code of each group of some runs; None if none moves."""
        if (slice_codes == np.arange(slice_codes.size)).all():
            return None
        each = len(self.classes) if place[0] == "balanced" else 1
        return (slice_codes[:, None].astype(np.int64) * each + np.arange(each)).ravel()

    def tidy(self) -> "Summarised":
        """Store recurring scores once, where that pays."""
        return replace(self, runs={place: x.tidy() for place, x in self.runs.items()})


def raw_logits_error() -> InputError:
    """Refuse to add to a state whose scores were ranked in another way."""
    return InputError(
        "A state that Fourfold 0.2 saved from multiclass logits ranks each class by its raw logit, "
        "so it cannot be joined with newer rows. Evaluate its rows again."
    )
