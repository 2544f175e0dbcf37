"""Times in batches: keep the cells few, and merge the traffic."""

from dataclasses import replace

import numpy as np

from fourfold.inputs.chunk import Chunk
from fourfold.inputs.clock import Clock
from fourfold.inputs.traffic import Traffic
from fourfold.kernels.coding import look_up

_MOST_PARTS, _WORTH_MERGING = 24, 1 << 18


def in_cells_of(clock: Clock | None, chunk: Chunk) -> Chunk:
    """Move a chunk's rows from its own cells, which may be shorter, to those of all rows."""
    if clock is None or not chunk.slices.size:
        return chunk
    keys, codes = clock.coarsened(chunk.slices)
    group = chunk.shared.group
    if not np.array_equal(codes, np.arange(codes.size)):
        group = look_up(codes, group)
    shared = chunk.shared.but(group=group, groups=keys.size)
    return replace(chunk, shared=shared, slices=keys)


def with_traffic(kept: tuple[Traffic, ...], *more: Traffic | None) -> tuple[Traffic, ...]:
    """Add traffic to a few parts. Later ones are merged once they outgrow the one before them."""
    parts = list(kept)
    for traffic in filter(None, more):
        # The newest part's clock speaks for all, so a time that does not fit is refused at once.
        clock = parts[-1].clock.merge(traffic.clock) if parts else traffic.clock
        parts.append(replace(traffic, clock=clock))
        sizes = [part.size for part in parts]
        if len(parts) >= _MOST_PARTS or sum(sizes[1:]) > max(2 * sizes[0], _WORTH_MERGING):
            at = next((x for x, size in enumerate(sizes) if size <= sum(sizes[x + 1 :])), -2)
            parts[at:] = [parts[at].merge(*parts[at + 1 :])]
    return tuple(parts)
