"""What a Dask worker does with one partition."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from operator import add
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, worded_as_flags
from fourfold.inputs.chunk import Chunk
from fourfold.inputs.clock import Clock
from fourfold.inputs.columns import Column
from fourfold.inputs.containers import Array
from fourfold.inputs.given import Columns
from fourfold.inputs.profile import DataProfile, merged
from fourfold.inputs.reading import read_chunk
from fourfold.inputs.rows import Rows, end_to_end
from fourfold.inputs.settings import Settings
from fourfold.inputs.traffic import Traffic
from fourfold.planning.plan import Reduction
from fourfold.sources.arguments import Arguments
from fourfold.sources.frames import Frame, named_column
from fourfold.sources.roles import Roles, RowSample
from fourfold.streaming.held import copied
from fourfold.streaming.summarised import Summarised
from fourfold.summaries.ranges import Place


class Census(NamedTuple):
    """What the first pass learns of some partitions."""

    profile: DataProfile | None
    size: int
    dropped: int
    ignored: int
    cases: int
    """The rows of any weight, which alone count towards the budget."""
    traffic: Traffic | None

    def merge(self, other: "Census") -> "Census":
        """Give the census of both."""
        profile = merged(self.profile, other.profile)
        ours, theirs = self.traffic, other.traffic
        traffic = ours.merge(theirs) if ours and theirs else ours or theirs
        size, dropped, ignored, cases = map(add, self[1:-1], other[1:-1])
        return Census(profile, size, dropped, ignored, cases, traffic)


@dataclass(frozen=True, slots=True)
class Work:
    """All that a worker needs to read a partition: a pandas table, or a `Part` of some files."""

    arguments: Arguments
    settings: Settings
    as_flags: bool
    roles: Roles

    def row_sample(self, partition: Any, number: int) -> RowSample | None:
        """Pick the rows that show what the columns are."""
        with self._reading(partition, number) as given:
            return RowSample.of(given) if len(given.truth.values) else None

    def census(self, partition: Any, number: int) -> Census:
        """Check a partition, and find what deciding the task takes."""
        chunk = self._chunk(partition, number)
        counts = (chunk.size, chunk.dropped, chunk.ignored, chunk.shared.cases)
        return Census(chunk.profile, *counts, chunk.traffic)

    def held(self, partition: Any, number: int, known: DataProfile) -> Chunk | None:
        """Give a partition's rows, of a table that is within the budget."""
        chunk = self._chunk_again(partition, number, known)
        return copied(chunk) if chunk.profile else None

    def summarised(
        self,
        partition: Any,
        number: int,
        known: DataProfile,
        reduction: Reduction,
        clock: Clock | None,
    ) -> Summarised | None:
        """Summarise a partition."""
        chunk = self._chunk_again(partition, number, known)
        return Summarised.of(chunk, reduction, clock) if len(chunk) else None

    @contextmanager
    def _reading(self, partition: Any, number: int) -> Iterator[Columns]:
        with worded_as_flags() if self.as_flags else nullcontext():
            names = [name for some in self.arguments.names().values() for name in some]
            yield self.arguments.given(_columns(partition, number, names))

    def _chunk(self, partition: Any, number: int) -> Chunk:
        with self._reading(partition, number) as given:
            chunk = read_chunk(self.roles.cast(given), self.settings, part=True)
            chunk.check()
            return chunk

    def _chunk_again(self, partition: Any, number: int, known: DataProfile) -> Chunk:
        chunk = self._chunk(partition, number)
        if chunk.profile and known.merge(chunk.profile) is not known:
            raise InputError(
                f"Partition {number} held other rows when it was computed again. Call .persist() "
                "on the table first."
            )
        return chunk


def _columns(partition: Any, number: int, names: Sequence[Any]) -> dict[Any, Column]:
    if not hasattr(partition, "columns"):
        table = partition.read()
        return {name: named_column(table[name], name, partition.locate) for name in names}

    def locate(row: int) -> str:
        return f"row {row} of partition {number}"

    headers, columns = zip(*partition.items(), strict=True)
    return Frame(headers, columns, locate).read(names)


class Outline(NamedTuple):
    """The class weights of each set of scores, and a sample of it from which to cut ranges."""

    weights: dict[Place, Array]
    samples: dict[Place, Array]

    @classmethod
    def of(cls, part: Summarised | None, groups: dict[Place, int], stride: int) -> "Outline | None":
        """Outline one partition's scores."""
        if part is None:
            return None
        weights = {place: runs.totals(groups[place]) for place, runs in part.runs.items()}
        return cls(weights, {place: runs.sample(stride) for place, runs in part.runs.items()})

    def merge(self, other: "Outline") -> "Outline":
        """Give the outline of both."""
        weights = {place: x + other.weights[place] for place, x in self.weights.items()}
        return Outline(
            weights, {k: np.append(x, other.samples[k]) for k, x in self.samples.items()}
        )


def without_scores(part: Summarised | None) -> Summarised | None:
    """Give the summaries alone, which are gathered while the scores stay on the workers."""
    return part and replace(part, runs={})


def lined_up(part: Summarised | None, unit: float, slices: Array) -> Summarised | None:
    """Give a partition's scores the unit and the slices' codes of the whole table."""
    return part and part.lined_up(part.classes, unit, slices)


def scores_frame(part: Summarised | None, place: Place, meta: Any) -> Any:
    """Give a partition's scores as a pandas table like `meta`, for Dask to split by range."""
    if part is None:
        return meta
    rows = end_to_end(part.runs[place].runs)
    columns = {name: getattr(rows, name) for name in meta.columns}
    table = type(meta)({name: 1.0 if x is None else x for name, x in columns.items()})
    return table.astype(meta.dtypes)


def rows_of(table: Any, logits: bool) -> Rows:
    """Read a range of scores back."""
    columns = {name: table[name].to_numpy(copy=True) for name in table.columns}
    if (columns["frequency"] == 1).all():
        del columns["frequency"]
    columns.setdefault("weight", columns.get("frequency"))
    return Rows(score=table.index.to_numpy(copy=True), logits=logits, **columns)
