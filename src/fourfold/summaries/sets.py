"""Every summary that a report reads: of all rows, of each slice and of each cluster."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.threads import SIDE_BY_SIDE, in_parallel
from fourfold.summaries import joint
from fourfold.summaries.base import Detail, Regrouping
from fourfold.summaries.bins import BinCells, Bins
from fourfold.summaries.building import Builder, Need
from fourfold.summaries.clusters import TOTALS, Clusters
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.finest import NO_FINEST, Finest
from fourfold.summaries.means import Means
from fourfold.summaries.moments import Moments
from fourfold.summaries.rank_sums import RankSums
from fourfold.summaries.ranking import Ranking

# The products of all columns with each other take their number squared, in each group.
MOST_JOINT_COLUMNS, MOST_JOINT_COLUMNS_IN_SLICES = 128, 32


@dataclass(frozen=True, slots=True)
class Needs:
    """The summaries to build of all rows, and those to build for each slice and cluster."""

    overall: tuple[Need, ...]
    by_slice: tuple[Need, ...] = ()
    by_cluster: tuple[Need, ...] = ()
    detail: Detail = Detail.VALUES


class Periods(NamedTuple):
    """Summaries with a group for each period of each group of another set."""

    summaries: "SummarySet"
    owner: Array
    position: Array
    """The period's number."""
    block: Array
    """The block of time in which it starts."""


@dataclass(slots=True)
class SummarySet:
    """The summaries of some rows, by need. Index it by a need to get one."""

    summaries: dict[Need, Any]
    groups: int = 1
    unit: float = 1.0
    """What a weight of 1 stands for."""
    sampled: bool = False
    """The rows have sampling weights."""
    builder: Builder | None = None
    """Has the rows, if they are at hand."""
    clusters: Clusters | None = None
    """Present if the rows are clustered and intervals are wanted."""
    slices: "SummarySet | None" = None
    """The same rows with a group for each slice."""
    blocks: Clusters | None = None
    """Long blocks of time as clusters. Present if rows have a time and intervals are wanted."""
    periods: Periods | None = None

    @classmethod
    def of_rows(
        cls,
        rows: Rows,
        needs: Needs,
        unit: float = 1.0,
        *,
        paired: bool = False,
        ranking: Ranking | None = None,
        finest: Finest | None = None,
    ) -> "SummarySet":
        """Summarise rows that stay at hand.

        `paired` keeps each row's influence values, and `ranking` has the scores if they are sorted.
        The `finest` groups are the slices, unless others are given.
        """
        finest = finest or Finest.of(rows, needs.by_slice, needs.detail)
        of_groups = partial(cls.of_groups, needs=needs, unit=unit, finest=finest)
        overall = partial(of_groups, rows.unsliced(), needs.overall, paired=paired, ranking=ranking)
        if rows.group is None:
            return overall()
        sliced = partial(of_groups, rows, needs.by_slice, paired=paired and rows.block is not None)
        both: list[Any] = [sliced, overall]
        slices, whole = in_parallel(lambda build: build(), both, len(rows) in SIDE_BY_SIDE)
        # No curve is drawn from the slices' sorted scores.
        slices.builder.ranking, whole.slices = None, slices
        return whole

    @classmethod
    def of_groups(
        cls,
        rows: Rows,
        wanted: Sequence[Need],
        needs: Needs,
        unit: float = 1.0,
        paired: bool = False,
        ranking: Ranking | None = None,
        finest: Finest = NO_FINEST,
    ) -> "SummarySet":
        """Summarise the groups of rows that stay at hand, just as they are."""
        detail, clusters, blocks = needs.detail, None, None
        by_cluster = needs.by_cluster if rows.group is None else _among(needs.by_cluster, wanted)
        tabular = [need for need in by_cluster if getattr(need.kind, "tabular", False)]
        if detail and rows.cluster is not None:
            clusters = Clusters.build(rows, tabular)
        if detail and rows.block is not None:
            # Without influence values, blocks tell just what they do once the rows are gone.
            kept = tabular if paired else [need for need in by_cluster if need in needs.by_slice]
            blocks = Clusters.build(rows.but(cluster=rows.block), finest.lacking(kept))
            blocks.summaries.update(finest.pooled(kept, blocks.of_row, blocks.owner.size))
            blocks = blocks if paired else blocks.without_rows()
        builder = Builder(
            rows, Detail.INFLUENCE if detail and (paired or clusters) else detail, ranking
        )
        built = builder.build(finest.lacking(wanted))
        built |= finest.pooled(wanted, rows.group, rows.groups)
        few = rows.group is None and rows.columns <= MOST_JOINT_COLUMNS_IN_SLICES
        if builder.detail == Detail.VARIANCE and few:
            # One pass then serves every metric, and takes no memory for each row.
            built |= _with_joints(built, rows, [x for x in wanted if x.kind is not Confusion])
        return cls(built, rows.groups, unit, rows.sampled, builder, clusters, None, blocks)

    @classmethod
    def of_part(cls, rows: Rows, needs: Needs, unit: float) -> "SummarySet":
        """Summarise rows so that the result merges with others, and needs the rows no more."""

        def of_groups(rows: Rows, wanted: Sequence[Need], by_cluster: Iterable[Need]) -> SummarySet:
            seen = rows.unsliced() if rows.groups == 1 else rows
            built, clusters = Builder(seen, needs.detail).build(wanted), None
            if needs.detail and rows.cluster is not None:
                clusters = Clusters.build(rows, by_cluster).without_rows()
            elif needs.detail and fits_joint(rows.columns, rows.group is not None):
                built |= _with_joints(built, rows, _among(needs.by_slice, wanted))
            return cls(built, rows.groups, unit, rows.sampled, None, clusters)

        if rows.group is None:
            return of_groups(rows, needs.overall, needs.by_cluster)
        joint_too = fits_joint(rows.columns, True) == fits_joint(rows.columns, False)
        # Pooling a few slices' summaries is quicker than another pass over the rows.
        shared = [x for x in needs.by_slice if 256 * rows.groups <= len(rows)]
        shared = [x for x in shared if x in needs.overall and (joint_too or x.layout == "whole")]
        others = [need for need in needs.overall if need not in shared]
        whole = of_groups(rows.unsliced(), others, needs.by_cluster)
        whole.slices = of_groups(rows, needs.by_slice, _among(needs.by_cluster, needs.by_slice))
        change = Regrouping(np.zeros(rows.groups, np.intp), 1)
        whole.summaries |= {need: whole.slices[need].regroup(change) for need in shared}
        return whole

    def __getitem__(self, need: Need) -> Any:
        return self.summaries[need]

    def __contains__(self, need: Need) -> bool:
        return need in self.summaries

    @property
    def rows(self) -> Rows | None:
        """The rows, if they are at hand."""
        return self.builder.rows if self.builder else None

    @property
    def totals(self) -> dict[Need, Any]:
        """The sums of the weights, if they are there, to go with other summaries of these rows."""
        return {TOTALS: self[TOTALS]} if TOTALS in self else {}

    @property
    def is_finite(self) -> bool:
        """Whether the moments show that no quantity was missing or infinite."""
        return all(x.view().is_finite for need, x in self.summaries.items() if need.kind is Moments)

    def columns(self, need: Need, alone: Need) -> Iterator["SummarySet"]:
        """Give the columns of one group's summary in turn, under the need that each has `alone`.

        Where that is possible, they come all at once, as the groups of one set.
        """
        rows, parts = self.rows, self[need].parts
        if not self.clusters and type(parts[0]) in (RankSums, Means, Moments):
            both = {alone: parts[0].joined(parts)} | self.totals
            yield SummarySet(both, len(parts), self.unit, self.sampled)
            return
        for j, part in enumerate(parts):
            if clusters := self.clusters:
                known = clusters.summaries
                own = {alone: known[need].parts[j]} if need in known else {}
                clusters = replace(clusters, summaries=own | {TOTALS: known[TOTALS]})
            builder = Builder(rows.column(j)) if clusters and rows is not None else None
            both = {alone: part} | self.totals
            yield SummarySet(both, self.groups, self.unit, self.sampled, builder, clusters)

    def in_blocks(self) -> "SummarySet | None":
        """Give the same summaries with blocks of time for clusters, if there are several."""
        if not (blocks := self.blocks) or np.ptp(blocks.cluster) == 0:
            return None
        builder = None
        if self.builder and blocks.of_row is not None:
            rows = self.builder.rows
            builder = Builder(rows.but(cluster=rows.block), self.builder.detail)
        return SummarySet(self.summaries, self.groups, self.unit, self.sampled, builder, blocks)

    def but(self, summaries: dict[Need, Any]) -> "SummarySet":
        """Give other summaries of the same groups."""
        return replace(self, summaries=summaries, slices=None)

    def without_rows(self) -> "SummarySet":
        """Keep the summaries of all rows, and nothing that is as long as the rows."""
        kept = {need: summary.without_rows() for need, summary in self.summaries.items()}
        clusters = self.clusters and self.clusters.without_rows()
        blocks = self.blocks and self.blocks.without_rows()
        return SummarySet(kept, self.groups, self.unit, self.sampled, None, clusters, None, blocks)

    def regroup(self, slices: Regrouping, clusters: Array | None = None) -> "SummarySet":
        """Restate it for other slices, weights and classes, and with new codes of clusters."""
        whole = self.regrouped(slices._replace(owner=np.zeros(1, np.intp), groups=1), clusters)
        whole.slices = self.slices and self.slices.regrouped(slices, clusters)
        return whole

    def regrouped(self, change: Regrouping, codes: Array | None = None) -> "SummarySet":
        """Move its own groups, and leave out its slices."""
        moved = change.groups != self.groups or (change.owner != np.arange(self.groups)).any()
        summaries, clusters = self.summaries, self.clusters
        if moved or change.scale != 1 or change.classes:
            summaries = {need: x.regroup(change) for need, x in summaries.items()}
        if clusters:
            clusters = clusters.regroup(change, codes)
        unit = self.unit / change.scale
        return SummarySet(summaries, change.groups, unit, self.sampled, None, clusters)

    def merge(self, other: "SummarySet") -> "SummarySet":
        """Give the summaries that both have, of both sets of rows. They must line up."""
        both = {need: x.merge(other[need]) for need, x in self.summaries.items() if need in other}
        merged = SummarySet(both, self.groups, self.unit, self.sampled)
        if self.clusters and other.clusters:
            merged.clusters = self.clusters.merge(other.clusters, self.groups)
        merged.slices = self.slices and other.slices and self.slices.merge(other.slices)
        return merged


def fits_joint(columns: int, sliced: bool) -> bool:
    """Tell whether an average over so many columns has a variance once the rows are gone."""
    return columns <= (MOST_JOINT_COLUMNS_IN_SLICES if sliced else MOST_JOINT_COLUMNS)


def _among(needs: Iterable[Need], others: Collection[Need]) -> list[Need]:
    binned = [need._replace(kind=BinCells) for need in others if need.kind is Bins]
    return [need for need in needs if need in others or need in binned]


def _with_joints(built: dict[Need, Any], rows: Rows, needs: Iterable[Need]) -> dict[Need, Any]:
    return {
        need: replace(built[need], joint=joint.Joint.of_columns(rows, need.kind, need.term))
        for need in needs
        if need.layout == "columns" and need.kind in joint.KINDS
    }
