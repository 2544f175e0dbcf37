"""Copy, join and count the chunks that a state holds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from fourfold.inputs.chunk import Chunk, Labels
from fourfold.inputs.containers import Array
from fourfold.inputs.keys import united
from fourfold.inputs.labels import Coded
from fourfold.inputs.rows import Rows, end_to_end
from fourfold.kernels.coding import look_up
from fourfold.kernels.copying import copy_into, copy_of
from fourfold.planning.arrival import fields_kept
from fourfold.planning.plan import Plan
from fourfold.summaries.cells import Cells
from fourfold.summaries.clusters import Clusters


def copied(chunk: Chunk) -> Chunk:
    """Check a chunk in full and give it arrays of its own, so that it can be held."""
    chunk.check()
    return replace(
        chunk,
        shared=chunk.shared.mapped(copy_of),
        predictions=list(map(copy_of, chunk.predictions)),
        scores=list(map(copy_of, chunk.scores)),
        profile=None,
        traffic=None,
        unchecked=(),
    )


def narrowed(chunk: Chunk, plan: Plan) -> Chunk:
    """Reduce a chunk's scores, as those of other rows were when they arrived."""
    fields = fields_kept(plan.settings)
    return copied(replace(chunk, scores=[chunk.rows(plan.task, fused=fields).reduced]))


def joined(chunks: list[Chunk]) -> Chunk:
    """Put chunks of one model end to end, with common codes and in the largest of their units.

    Each chunk in the list gives up its own scores for a view of the joined ones, so that a large
    matrix is never in memory twice.
    """
    if len(chunks) == 1:
        return chunks[0]
    scores = [_joined_scores(chunks)] if chunks[0].scores else []
    parts: Sequence[Chunk] = chunks
    if any(chunk.shared.truth.dtype.kind == "f" for chunk in parts):
        parts = [chunk.as_quantities() for chunk in parts]
    unit, (labels, rows) = max(chunk.unit for chunk in parts), _with_common_labels(parts)
    keys = {}
    for name, column in (("slices", "group"), ("clusters", "cluster")):
        keys[name], places = united([getattr(chunk, name) for chunk in parts])
        for one, own in zip(rows, places if keys[name].size else (), strict=False):
            setattr(one, column, look_up(own, getattr(one, column)))
    for one, chunk in zip(rows, parts, strict=True):
        if chunk.unit != unit:
            one.weight = one.weight * (chunk.unit / unit)
    whole = end_to_end(rows).but(
        score=scores[0] if scores else None, groups=keys["slices"].size or 1
    )
    if whole.sampled and not whole.weight.all():
        whole = whole.take(np.flatnonzero(whole.weight))
    return of_rows(whole, labels, keys["slices"], keys["clusters"], unit)


def of_rows(rows: Rows, labels: list[Labels], slices: Array, clusters: Array, unit: float) -> Chunk:
    """Make a chunk of one model's coded rows."""
    predictions, scores = ([] if x is None else [x] for x in (rows.prediction, rows.score))
    shared = rows.but(prediction=None, score=None)
    return Chunk(shared, predictions, scores, labels, slices, clusters, unit)


def as_rows(chunk: Chunk) -> Rows:
    """Undo `of_rows`."""
    prediction, score = (next(iter(some), None) for some in (chunk.predictions, chunk.scores))
    return chunk.shared.but(prediction=prediction, score=score)


def counted(chunks: list[Chunk]) -> Chunk:
    """Join rows of labels and merge those that are alike, which decides nothing about the task."""
    # Rows without frequencies are counted faster before they are joined to rows with them.
    apart = len(chunks) > 1
    return _counted(
        joined([_counted(x) if apart and x.shared.frequency is None else x for x in chunks])
    )


def _counted(chunk: Chunk) -> Chunk:
    if not len(chunk):
        return chunk
    rows, units = as_rows(chunk), None
    rows.classes = max(1, *(max(labels) for labels in chunk.labels if labels)) + 1
    if rows.cluster is not None:
        units = Clusters.build(rows)
        rows = rows.but(group=units.of_row, groups=units.owner.size)
    cells = Cells.of_rows(rows)
    columns: dict[str, Any] = {"truth": cells.true, "prediction": cells.predicted}
    if units:
        columns["cluster"] = units.cluster[cells.group]
    if chunk.slices.size:
        columns["group"] = units.owner[cells.group] if units else cells.group
    columns = {name: codes.astype(np.int32) for name, codes in columns.items()}

    def by_cell(values: Array | None) -> Array:
        # Both tables have the same filled cells, in the same order.
        return Cells.of_rows(rows.but(weight=values, frequency=values)).weight

    if rows.sampled and chunk.slices.size:
        columns["merged"] = by_cell(rows.counts)
    # A fourth power that underflows must not empty its cell.
    fourth = by_cell(np.maximum(rows.fourth, np.finfo(float).tiny)) if rows.sampled else None
    merged = chunk.shared.but(**columns, **rows.standing_for(cells.weight, cells.square, fourth))
    return of_rows(merged, chunk.labels, chunk.slices, chunk.clusters, chunk.unit)


def _joined_scores(chunks: list[Chunk]) -> Array:
    dtype = np.result_type(*{chunk.scores[0].dtype for chunk in chunks})
    shape = (sum(map(len, chunks)), *chunks[0].scores[0].shape[1:])
    # Ranking reads a matrix a column at a time.
    out, start = np.empty(shape, dtype, order="F"), 0
    for at in range(len(chunks)):
        own = out[start : (start := start + len(chunks[at]))]
        copy_into(own, chunks[at].scores[0])
        chunks[at] = replace(chunks[at], scores=[own])
    return out


def _with_common_labels(chunks: Sequence[Chunk]) -> tuple[list[Labels], list[Rows]]:
    """Give one code for each label, and each chunk's rows under those codes, without scores."""
    rows, first = [as_rows(chunk).but(score=None) for chunk in chunks], chunks[0].labels
    if all(chunk.labels == first for chunk in chunks):
        return first, rows
    seen = (x for chunk in chunks for labels in chunk.labels for x in (labels or {}).values())
    places = dict(zip(dict.fromkeys(seen), count()))
    for one, chunk in zip(rows, chunks, strict=True):
        for name, labels in zip(("truth", "prediction"), chunk.labels, strict=False):
            if labels:
                setattr(one, name, Coded(getattr(one, name), labels).recode(places, len(places)))
    return [dict(enumerate(places)) or None] * len(first), rows
