"""Slices in batches: keep cells of time few, and take long slices one at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fourfold.inputs.chunk import Chunk
from fourfold.inputs.clock import Clock
from fourfold.inputs.traffic import Traffic
from fourfold.kernels.coding import look_up, order_of_codes
from fourfold.kernels.sums import total_by_code

_LONG = 1 << 16


def in_cells_of(clock: Clock | None, chunk: Chunk) -> Chunk:
    """Move a chunk's rows from its own cells, which may be shorter, to those of all rows."""
    if clock is None or not chunk.slices.size:
        return chunk
    keys, codes = clock.coarsened(chunk.slices)
    group = chunk.shared.group
    group = look_up(codes, group)
    shared = chunk.shared.but(group=group, groups=keys.size)
    return replace(chunk, shared=shared, slices=keys)


def by_slice(chunk: Chunk) -> Iterator[Chunk]:
    """Part a chunk of a few long slices, each of which is then summarised as if there were none."""
    rows, count = chunk.shared, chunk.slices.size
    if count < 2 or count * _LONG > len(chunk) or rows.cluster is not None:
        yield chunk
        return
    sizes = total_by_code(rows.group, None, count).astype(np.int64)
    if not sizes.all():
        # A slice without rows has no summary of its own, but must not be lost.
        yield chunk
        return
    rows = rows.unsliced()
    for at, own in enumerate(
        np.split(order_of_codes(chunk.shared.group, count), sizes.cumsum()[:-1])
    ):
        in_turn = own[-1] - own[0] == own.size - 1
        index = slice(own[0], own[-1] + 1) if in_turn else own
        yield replace(
            chunk,
            shared=rows.take(index).but(group=np.zeros(own.size, np.int32)),
            predictions=[x[index] for x in chunk.predictions],
            scores=[x[index] for x in chunk.scores],
            slices=chunk.slices[at : at + 1],
        )


def with_traffic(kept: tuple[Traffic, ...], *more: Traffic | None) -> tuple[Traffic, ...]:
    """Add traffic to a few parts of falling size, so that a batch costs only as much as its own."""
    parts = list(kept)
    for traffic in filter(None, more):
        # The newest part's clock speaks for all, so a time that does not fit is refused at once.
        clock = parts[-1].clock.merge(traffic.clock) if parts else traffic.clock
        parts.append(replace(traffic, clock=clock))
        while len(parts) > 1 and parts[-2].size < 2 * parts[-1].size:
            parts[-2:] = [parts[-2].merge(parts[-1])]
    return tuple(parts)
