"""Find each row's place among a few sorted scores, which costs less than sorting the rows.

A place is guessed from the scores' own distribution: the leading bits of a score pick a band, and
the next bits a cell within it. A band has cells in proportion to its scores, so most cells hold
one at most, however skewed the scores are. Comparisons then make the guess exact.
"""

from typing import Any, NamedTuple

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel, prefetch, step

_CELLS_A_KEY, _MOST_BAND_BITS, _SAMPLE, _SAMPLED_A_BAND = 2, 16, 4096, 8
# In the bits of a float: 1, and a factor of 4.
_ONE, _MARGIN = 1023 << 52, 2 << 52
# Rows go through each stage a block at a time, so that their reads from memory overlap.
_BLOCK = 256
_END = np.iinfo(np.int64).max


class Index(NamedTuple):
    """The distinct scores of each group, from the highest down, and tables that lead to them."""

    keys: Array
    """Each score's `_depth`. A key that is deeper than any score closes each group."""
    starts: Array
    """Where each group's keys start, and where the last one's stop."""
    scale: Array
    """The positions that bands span, the depths that they skip, and a band's width in bits."""
    bands: Array
    """How many cells come before each band."""
    cells: Array
    """How many keys come before each cell."""

    @classmethod
    def of_sorted(cls, scores: Array, sizes: Array, rows: int) -> "Index":
        """Index scores that rise within groups of these `sizes`, for so many rows to look up."""
        scale, bands = _bands_for(scores, min(rows.bit_length() // 2 + 6, _MOST_BAND_BITS))
        keys, starts = np.empty(scores.size + sizes.size, np.int64), np.append(0, sizes.cumsum())
        cells = np.zeros(_CELLS_A_KEY * keys.size + 1, np.uint32)
        _fill(scores, keys, starts, scale, bands, cells)
        return cls(keys[: starts[-1]], starts, scale, bands, cells)

    def locate(
        self, scores: Array, marks: Array, group: Any, layout: Array, slots: Array, counts: Array
    ) -> int:
        """Write each row's slot to `slots` and add 1 to it in `counts`, unless those are empty.

        A row's key is the highest of its group that it reaches. Its slot is that key's place times
        ``layout[4]``, plus ``layout[2 * mark + tied]``. Gives the number of steps of bisection.
        """
        group = group if self.starts.size > 2 else None
        depths, (guesses, places, waiting) = np.empty(_BLOCK, np.int64), np.empty((3, _BLOCK), "u4")
        room = depths, guesses, places, waiting
        return int(_locate(scores, marks, group, layout, *self, *room, slots, counts))


def _bands_for(scores: Array, bits: int) -> tuple[Array, Array]:
    """Span a sample's finite scores. Others crowd into the cells at either end, or at zero."""
    some = scores[:: scores.size // _SAMPLE + 1].astype(np.float64)
    some = np.sort(some[np.isfinite(some)]) if np.isfinite(some).any() else np.zeros(1)
    sizes = np.abs(some).view(np.int64)
    skipped = max(int(sizes[sizes > 0].min(initial=sizes.max())) - _MARGIN, 0)
    low, high = (int(_position(_depth(end), skipped)) for end in some[[-1, 0]])
    # Tails may be long, and bands that few rows reach take no room in the cache.
    margin = min(_MARGIN, (high - low) // 4)
    low, high = low - margin, high + margin
    gaps = np.sort(np.abs(np.diff(sizes[::_SAMPLED_A_BAND], prepend=0)))
    shift = max((high - low).bit_length() - bits, int(gaps[gaps.size // 2]).bit_length() - 1, 1)
    return np.array([low, high, skipped, shift]), np.zeros(((high - low) >> shift) + 2, np.uint32)


@step
def _depth(score: np.float64) -> np.int64:
    """Map floats to integers in the opposite order, with both zeros at 0."""
    size = np.float64(abs(score)).view(np.int64)
    return size if score < 0 else -size


@step
def _clip(value: Any, low: Any, high: Any) -> Any:
    # Each form of `min` and `max` would take a compilation of its own.
    value = low if value < low else value
    return high if value > high else value


@step
def _position(depth: Any, skipped: Any) -> Any:
    """Close the gap around zero, and spread out scores near 1 as floats do those near 0."""
    rest = np.float64(1 - np.int64(_clip(-depth, np.int64(0), np.int64(_ONE - 1))).view(np.float64))
    return ((depth - _clip(depth, -skipped, skipped)) >> 1) + ((rest.view(np.int64) - _ONE) >> 1)


@step
def _band(depth: Any, low: Any, high: Any, skipped: Any, shift: Any) -> tuple[Any, Any]:
    """Give the band, and how far into it the depth lies in parts of 2³²."""
    offset = np.uint64(_clip(_position(depth, skipped), low, high) - low)
    return offset >> np.uint64(shift), (offset << np.uint64(64 - shift)) >> np.uint64(32)


@step
def _cell(bands: Array, band: Any, within: Any) -> Any:
    first, stop = np.uint64(bands[band]), np.uint64(bands[band + np.uint64(1)])
    return first + (((stop - first) * within) >> np.uint64(32))


@step
def _in_group(cell: Any, share: float, first: Any, stop: Any) -> Any:
    """Scale a cell among all groups' scores to the cells of one group."""
    return np.uint64(_CELLS_A_KEY * first + np.int64(np.int64(cell) * share * (stop - first)))


@kernel
def _fill(
    scores: Array, keys: Array, starts: Array, scale: Array, bands: Array, cells: Array
) -> None:
    """Complete an `Index` whose `starts` are still those of the scores."""
    low, high, skipped, shift = scale[0], scale[1], scale[2], scale[3]
    found = first = np.int64(0)
    for group in range(1, starts.size):
        last = np.int64(_END)
        for i in range(starts[group] - 1, first - 1, -1):
            depth = _depth(np.float64(scores[np.uint64(i)]))
            if depth != last:
                keys[np.uint64(found)], found, last = depth, found + 1, depth
                bands[_band(depth, low, high, skipped, shift)[0] + np.uint64(1)] += _CELLS_A_KEY
        keys[found], found = _END, found + 1
        first, starts[group] = starts[group], found
    for at in range(1, bands.size):
        bands[at] += bands[at - 1]
    share = _CELLS_A_KEY / (bands[bands.size - 1] + 1)
    for group in range(1, starts.size):
        first, stop = starts[group - 1], starts[group]
        for i in range(first, stop - 1):
            band, within = _band(keys[np.uint64(i)], low, high, skipped, shift)
            cell = _cell(bands, band, within)
            if starts.size > 2:
                cell = _in_group(cell, share, first, stop)
            cells[cell + np.uint64(1)] = i + 1
        cells[_CELLS_A_KEY * stop] = stop
    before = cells[0]
    for at in range(_CELLS_A_KEY * found):
        cells[at] = before = cells[at] if cells[at] > before else before


@kernel
def _locate(
    scores: Array,
    marks: Array,
    group: Array | None,
    layout: Array,
    keys: Array,
    starts: Array,
    scale: Array,
    bands: Array,
    cells: Array,
    depths: Array,
    guesses: Array,
    places: Array,
    waiting: Array,
    slots: Array,
    counts: Array,
) -> np.int64:
    low, high, skipped, shift = scale[0], scale[1], scale[2], scale[3]
    share, one, steps = _CELLS_A_KEY / (bands[bands.size - 1] + 1), np.uint64(1), np.int64(0)
    stride = layout[4]
    for start in range(0, scores.size, _BLOCK):
        size = _clip(scores.size - start, np.int64(0), np.int64(_BLOCK))
        for i in range(size):
            depths[i] = depth = _depth(np.float64(scores[np.uint64(start + i)]))
            guesses[i], places[i] = _band(depth, low, high, skipped, shift)
        for i in range(size):
            cell = _cell(bands, np.uint64(guesses[i]), np.uint64(places[i]))
            if group is not None:
                mine = np.uint64(group[np.uint64(start + i)])
                cell = _in_group(cell, share, starts[mine], starts[mine + one])
            guesses[i] = cell
            prefetch(cells, cell)
            prefetch(scores, start + i + _BLOCK)
        for i in range(size):
            places[i] = at = cells[guesses[i]]
            prefetch(keys, at)
        left = np.uint64(0)
        for i in range(size):
            depth, at = depths[i], np.uint64(places[i])
            at += np.uint64(keys[at] < depth)
            places[i], waiting[left] = at, i
            left += np.uint64(keys[at] < depth)
        for j in range(left):
            guesses[waiting[j]] = cells[guesses[waiting[j]] + one]
        # Rows in crowded cells are bisected in turns, so that no branch is mispredicted.
        while left:
            for j in range(left):
                row = waiting[j]
                at, stop = np.int64(places[row]), np.int64(guesses[row])
                middle = (at + stop) >> 1
                passed = np.int64(keys[np.uint64(middle)] < depths[row])
                places[row] = at + (middle + 1 - at) * passed
                guesses[row] = middle + (stop - middle) * passed
            steps, turn, left = steps + np.int64(left), left, np.uint64(0)
            for j in range(turn):
                waiting[left] = row = waiting[j]
                left += np.uint64(places[row] < guesses[row])
        for i in range(size):
            at, mark = np.uint64(places[i]), np.uint64(marks[np.uint64(start + i)])
            places[i] = slot = at * stride + layout[mark + mark + np.uint64(keys[at] == depths[i])]
            prefetch(counts, slot)
        for i in range(size if counts.size else 0):
            counts[places[i]] += 1
        for i in range(size if slots.size else 0):
            slots[np.uint64(start + i)] = places[i]
    return steps
