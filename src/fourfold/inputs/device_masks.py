"""Find the highest class of masks and sequences on their device, and count there if that pays."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array, library_of, unpack
from fourfold.inputs.devices import blocks_of
from fourfold.inputs.reduced import ReducedColumn

WORTH_COUNTING = 1 << 16
"""Fewer entries are copied sooner than they are sorted."""


@dataclass(slots=True, kw_only=True)
class CountedColumn(ReducedColumn):
    """Scores that were counted against the truth. Their `values` show nothing but the shape."""

    cells: Array
    """Four rows: an image, a true label, a highest column, and how many entries have those."""
    by_entry: Callable[[], tuple[Array, Array]]
    """Copies the truth and the highest columns after all."""


def top_on_device(xp: Any, scores: Any, axis: int) -> Array:
    """Do what `top_class` does, but keep the shape of the entries."""
    kind = "uint8" if scores.shape[axis] < 256 else "int32"
    out = np.empty(scores.shape[:axis] + scores.shape[axis + 1 :], kind)
    for part, block in blocks_of(scores, axis):
        out[part] = unpack(xp.astype(_top(xp, block, axis), getattr(xp, kind))).values
    return out


def count_on_device(xp: Any, truth: Any, scores: Any, axis: int, ignored: Any) -> Array | None:
    """Give a `CountedColumn`'s cells, or None if the entries are better copied."""
    entries, width = scores.shape[:axis] + scores.shape[axis + 1 :], scores.shape[axis] + 1
    # JAX would compile anew for each number of distinct cells.
    if library_of(truth) != "torch" or truth.device != scores.device:
        return None
    fits = len(truth) == entries[0] and prod(truth.shape) == prod(entries) >= WORTH_COUNTING
    if not (fits and truth.dtype in (xp.uint8, xp.int16, xp.int32, xp.int64)):
        return None
    low, high = unpack(xp.stack([xp.min(truth), xp.max(truth)])).values.tolist()
    table = (len(truth), high - low + 1, width)
    if max(prod(table), -low, high) >= 2**31:
        return None
    images = xp.reshape(xp.arange(len(truth), dtype=xp.int32, device=truth.device), (-1, 1))
    labels = xp.astype(xp.reshape(truth, (len(truth), -1)), xp.int32) - low
    codes = xp.reshape((labels + images * table[1]) * width, entries)
    for part, block in blocks_of(scores, axis):
        codes[part] += _top(xp, block, axis)
    distinct, counts = xp.unique_counts(codes)
    found = unpack(xp.stack([xp.astype(distinct, counts.dtype), counts])).values
    image, label, top = np.unravel_index(found[0], table)
    label, missing = label + low, top == width - 1
    if (missing & (label != ignored)).any():
        # The error names the entry.
        return None
    return np.stack([image, label, np.where(missing, 0, top), found[1]])


def _top(xp: Any, scores: Any, axis: int) -> Any:
    usable = xp.max(scores, axis=axis) > -np.inf
    return xp.where(usable, xp.argmax(scores, axis=axis), scores.shape[axis])
