"""Loops that put times, held as integers, into cells of one length."""

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.coding import factorize, present
from fourfold.kernels.compiler import kernel
from fourfold.kernels.threads import in_parallel, spans


def ends_and_bits(values: Array) -> tuple[int, int, int]:
    """Give the least integer, the greatest, and the bits that are not the same in all."""
    each = in_parallel(lambda part: _ends_and_bits(values[part], values[0]), spans(values.size))
    low, high, bits = zip(*each, strict=True)
    return int(min(low)), int(max(high)), int(np.bitwise_or.reduce(bits))


def in_steps(values: Array, shift: int, start: int, length: int) -> Array:
    """Give ``((values >> shift) - start) // length`` as int32. No difference is negative."""
    out = np.empty(values.size, np.int32)
    in_parallel(lambda x: _in_steps(values[x], shift, start, length, out[x]), spans(values.size))
    return out


def without_gaps(codes: Array, size: int) -> tuple[Array, Array]:
    """Recode those of ``range(size)`` that occur, unless all do. The first and the last do."""
    if size <= 2 or (size <= codes.size and present(codes, 0, size).size == size):
        return codes, np.arange(size)
    codes, numbers = factorize(codes, (0, size - 1))
    return codes, numbers.astype(np.int64)


@kernel
def _ends_and_bits(values: Array, first: np.int64) -> tuple[np.int64, np.int64, np.int64]:
    low, high, bits = first, first, np.int64(0)
    for i in range(values.size):
        value = values[i]
        low, high = value if value < low else low, value if value > high else high
        bits |= value ^ first
    return low, high, bits


@kernel
def _in_steps(values: Array, shift: int, start: int, length: int, out: Array) -> None:
    for i in range(values.size):
        # Floats divide several at a time, and below 2⁵³ their quotient has the right whole part.
        out[i] = np.int32(np.float64((values[i] >> shift) - start) / np.float64(length))
