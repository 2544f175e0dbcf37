"""Loops over tensors of scores and labels, which leave them in the layout that they came in."""

from math import prod
from typing import Any

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel, step
from fourfold.kernels.threads import blocks, in_parallel, spans

# A block's running maximum stays in the second-level cache while the planes stream past it.
_BLOCK = 1 << 14
_TASK = 1 << 20


def top_class(scores: Array, axis: int) -> Array:
    """Give the first place of the greatest score along an axis, flat.

    An entry that has NaN, or nothing but −inf, gets the axis's size.
    """
    classes, last = scores.shape[axis], np.moveaxis(scores, axis, -1)
    out = np.empty(scores.size // classes, np.uint8 if classes < 256 else np.int32)
    if last.flags.c_contiguous:
        _top_of_rows(last.reshape(-1, classes), out)
    elif scores.flags.c_contiguous:
        _top_of_stacks(scores.reshape(prod(scores.shape[:axis]), classes, -1), out)
    else:
        # A cropped or transposed tensor is copied an image at a time.
        for image, own in zip(last, out.reshape(len(last), -1), strict=True):
            planes = np.ascontiguousarray(np.moveaxis(image, -1, 0))
            _top_of_stacks(planes.reshape(1, classes, -1), own)
    return out


def _top_of_rows(rows: Array, out: Array) -> None:
    def fill(part: slice) -> None:
        # NumPy takes NaN for the greatest value.
        best = rows[part].argmax(axis=1)
        best[~(rows[part][np.arange(best.size), best] > -np.inf)] = rows.shape[1]
        out[part] = best

    in_parallel(fill, blocks(len(rows), max(_TASK // rows.shape[1], 1)))


def _top_of_stacks(stacks: Array, out: Array) -> None:
    def fill(part: slice) -> None:
        scratch = np.empty(_BLOCK, stacks.dtype), np.empty(_BLOCK, np.int32)
        _running_maximum(stacks, part.start, part.stop, *scratch, out)

    in_parallel(fill, blocks(out.size, max(_TASK // stacks.shape[1], _BLOCK)))


@step
def _leader(old: tuple[Any, Any], value: Any, place: int) -> tuple[Any, Any]:
    # NaN takes the lead and keeps it, so one test at the end finds it.
    leads = (value > old[0]) | (value != value)
    return (value if leads else old[0]), (np.int32(place) if leads else old[1])


@kernel
def _running_maximum(
    stacks: Array, start: int, stop: int, top: Array, best: Array, out: Array
) -> None:
    """Fill ``out[start:stop]`` from scores of the shape (stacks, classes, entries of a plane)."""
    classes, entries = stacks.shape[1], stacks.shape[2]
    while start < stop:
        stack, first = start // entries, start % entries
        size = min(top.size, entries - first, stop - start)
        for i in range(size):
            top[i], best[i] = -np.inf, 0
        planes, last = stacks[stack], classes - 1
        # Four planes at a time keep more reads in flight. To meet the last one again does no harm.
        for a in range(0, classes, 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            one, two = planes[a, first : first + size], planes[b, first : first + size]
            three, four = planes[c, first : first + size], planes[d, first : first + size]
            for i in range(size):
                leader = _leader((top[i], best[i]), one[i], a)
                leader = _leader(_leader(leader, two[i], b), three[i], c)
                top[i], best[i] = _leader(leader, four[i], d)
        own = out[start : start + size]
        for i in range(size):
            own[i] = best[i] if top[i] > -np.inf else classes
        start += size


def count_in_rows(first: Array, second: Array, shape: tuple[int, int]) -> Array:
    """Count, in each row of two matrices of codes below `shape`, the pairs that occur.

    The result has a column for each: its row, its place in a table of that shape, and its count.
    """
    cells, entries = prod(shape), first.shape[1]

    def count(part: slice) -> Array:
        found = np.empty(((part.stop - part.start) * min(cells, entries), 3), np.int64)
        size = _count(first[part], second[part], shape[1], np.zeros(cells, np.int64), found)
        found[:size, 0] += part.start
        return found[:size]

    return np.concatenate(in_parallel(count, spans(len(first), max(_TASK // 8 // entries, 1)))).T


@kernel
def _count(first: Array, second: Array, width: int, table: Array, found: Array) -> int:
    size = 0
    for row in range(first.shape[0]):
        start, ours, theirs = size, first[row], second[row]
        for i in range(ours.size):
            cell = np.uint64(np.int64(ours[i]) * width + np.int64(theirs[i]))
            if table[cell] == 0:
                found[size, 1] = cell
                size += 1
            table[cell] += 1
        # Only touched cells are cleared, so a short row costs no more than its length.
        for at in range(start, size):
            found[at, 0], found[at, 2] = row, table[found[at, 1]]
            table[found[at, 1]] = 0
    return size
