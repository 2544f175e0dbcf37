"""Where the rows of a block of delimited text end, found without splitting it into cells."""

import re
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

QUOTE, NEWLINE = b'"\n'
#: So many bytes stay in the processor's cache between passes.
CACHED_BYTES = 2**18
# The rows just below an empty line are seen one by one, in case a second table starts there.
_AFTER_GAP = 2**10


class Rows(NamedTuple):
    """The whole rows at the start of a block."""

    height: int
    size: int
    #: Those that span lines of which each, were quotes ignored, would be as wide as a row.
    doubtful: list[bytes]


def count(block: bytes, sought: bytes) -> int:
    """Count the occurrences of one byte, or of two in a row.

    >>> count(b"a,b\\r\\n,\\r", b","), count(b"a,b\\r\\n,\\r", b"\\r\\n")
    (2, 1)
    """
    # In parts, this is several times as fast as bytes.count.
    data, total = np.frombuffer(block, np.uint8), 0
    for start in range(0, len(data), CACHED_BYTES):
        part = data[start : start + CACHED_BYTES + len(sought) - 1]
        found = part == sought[0]
        if sought[1:]:
            found = found[:-1] & (part[1:] == sought[1])
        total += int(np.count_nonzero(found))
    return total


def is_padded(block: bytes) -> bool:
    """Tell whether any space follows another or starts a line, and so parts no two cells."""
    return block.startswith(b" ") or count(block, b"  ") + count(block, b"\n ") > 0


def cut_up(block: bytes, parts: int = 16) -> list[bytes]:
    """Cut whole lines round the empty ones, if those are few, or else into parts of one size."""
    gaps = [gap.start() for gap in islice(re.finditer(b"\n\n", block), parts)]
    around = [at for gap in gaps for at in (gap, min(gap + _AFTER_GAP, len(block) - 1))]
    places = around if 0 < len(gaps) < parts else [len(block) * i // parts for i in range(1, parts)]
    ends = {block.index(b"\n", at) + 1 for at in places}
    return [block[start:end] for start, end in pairwise(sorted({0, *ends, len(block)}))]


def whole_rows(block: bytes, separator: bytes, width: int) -> Rows | None:
    """Find the rows, if quotes enclose whole cells and each row is `width` wide."""
    data = np.frombuffer(block, np.uint8)
    marks = _positions(data, separator[0])
    kinds = data[marks]
    is_quote, is_break = kinds == QUOTE, kinds == NEWLINE
    if not is_quote.any():
        height = int(np.count_nonzero(is_break))
        fits = height and len(marks) == height * width and is_break[width - 1 :: width].all()
        return Rows(height, len(block), []) if fits else None
    quotes = marks[is_quote]
    borders = np.zeros(256, bool)
    borders[[separator[0], NEWLINE, QUOTE]] = True
    # Before a quote at position 0 this reads the block's last byte, which is a newline.
    if not (borders[data[quotes[::2] - 1]].all() and borders[data[quotes[1::2] + 1]].all()):
        return None
    outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
    widths = _widths(is_break[outside])
    if not len(widths) or (widths != width).any():
        return None
    breaks = np.flatnonzero(is_break)
    last_lines = np.flatnonzero(outside[breaks])
    ends = marks[breaks[last_lines]] + 1
    doubtful = []
    if last_lines[-1] >= len(ends):
        full = np.cumsum(_widths(is_break[~is_quote]) == width)[last_lines]
        lines = np.diff(last_lines, prepend=-1)
        rows = np.flatnonzero((lines > 1) & (np.diff(full, prepend=0) == lines))
        doubtful = [block[ends[row - 1] if row else 0 : ends[row]] for row in rows]
    return Rows(len(ends), int(ends[-1]), doubtful)


def _positions(data: NDArray[np.uint8], separator: int) -> NDArray[np.intp]:
    """Find the separators, line ends and quotes."""
    found = [np.empty(0, np.intp)]
    for start in range(0, len(data), CACHED_BYTES):
        part = data[start : start + CACHED_BYTES]
        is_mark = (part == separator) | (part == NEWLINE) | (part == QUOTE)
        found.append(start + np.flatnonzero(is_mark))
    return np.concatenate(found)


def _widths(is_break: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.diff(np.flatnonzero(is_break), prepend=-1)
