"""Weighted midranks, from rows in sorted order."""

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel


@kernel
def below_minus_above(amounts: Array, opens: Array, ends: Array, order: Array, out: Array) -> None:
    """Give each row the total of the lower rows of its group, less that of the higher ones.

    `amounts` are sorted by group and value, `opens` marks the first of each run of ties, and `ends`
    are where the groups end. `order` has each row's place in `out`.
    """
    start = 0
    for end in ends:
        whole = below = 0.0
        for i in range(start, end):
            whole += amounts[i]
        while start < end:
            stop, reached = start + 1, below + amounts[start]
            while stop < end and not opens[stop]:
                reached += amounts[stop]
                stop += 1
            for i in range(start, stop):
                out[order[i]] = below - (whole - reached)
            start, below = stop, reached
