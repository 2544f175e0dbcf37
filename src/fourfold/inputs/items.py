"""What `id` says of rows: those that share an item depend on each other."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.errors import InputError, option, quoted
from fourfold.inputs.chunk import Chunk
from fourfold.inputs.columns import Column, check_aligned, missing_rows
from fourfold.inputs.containers import Array
from fourfold.inputs.keys import NO_KEYS
from fourfold.inputs.profile import DataProfile
from fourfold.inputs.slices import cluster_codes, dense_codes
from fourfold.inputs.times import Times
from fourfold.kernels.coding import factorize


def one_id(parts: Sequence[Column]) -> Column:
    """Make one id of several columns, such as a task and a number within it."""
    if len(parts) == 1:
        return parts[0]
    check_aligned(parts)
    gaps = [gap for part in parts if (gap := missing_rows(part)) is not None]
    missing = np.any(gaps, axis=0) if gaps else None
    codes = np.zeros(len(parts[0].values), np.int32)
    keys: list[tuple[Any, ...]] = [()]
    filled = np.arange(codes.size) if missing is None else np.flatnonzero(~missing)
    for part in parts if filled.size else ():
        own, labels = dense_codes(part.take(filled))
        codes[filled], pairs = factorize(codes[filled].astype(np.int64) * len(labels) + own)
        keys = [(*keys[x // len(labels)], labels[x % len(labels)]) for x in pairs.tolist()]
    name = " and ".join(part.name for part in parts)
    return Column(codes, name, keys, missing, index=parts[0].index, locate=parts[0].locate)


def cell(source: Column, row: int) -> str:
    """Show one row's value in a message."""
    value = source.values[row]
    if isinstance(source, Times):
        return source.shown(int(value))
    value = value.tolist() if source.categories is None else source.categories[value]
    return " / ".join(map(quoted, value)) if isinstance(value, tuple) else quoted(value)


def refuse_narrower(cluster: Column, codes: Array, item: Column) -> None:
    """Refuse clusters, with these `codes`, that part the rows of an item."""
    items, keys = cluster_codes(item)
    a_row = np.empty(keys.size, np.int64)
    a_row[items] = np.arange(items.size)
    if (apart := codes != codes[a_row][items]).any():
        row = int(apart.argmax())
        raise InputError(
            f"Item {cell(item, row)} lies in two clusters of {cluster.name}: {cell(cluster, row)} "
            f"and {cell(cluster, a_row[items[row]])}. Rows that share an {option('id')} depend on "
            f"each other, so {option('cluster')} must keep them together. Leave it out."
        )


def with_ids_settled(chunk: Chunk, profile: DataProfile) -> tuple[Chunk, DataProfile]:
    """Given all the rows, make their ids clusters if any repeats, and else forget them."""
    if not profile.has("id"):
        return chunk, profile
    shapes = [shape for shape in profile.shapes if shape.keyword != "id"]
    if len(chunk) and np.bincount(chunk.shared.cluster).max() > 1:
        shapes = [x._replace(keyword="cluster") if x.keyword == "id" else x for x in profile.shapes]
    else:
        chunk = replace(chunk, shared=chunk.shared.but(cluster=None), clusters=NO_KEYS)
    return chunk, replace(profile, shapes=tuple(shapes))
