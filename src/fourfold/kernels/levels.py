"""Ordered bins that suit any score."""

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel

_NEAR, _FAR = 2.0**-30, 2.0**60
_BITS_OF_NEAR = (1023 - 30) << 52


@kernel
def fill_levels(score: Array, shift: int, first: int, out: Array) -> None:
    """Give integers that rise with the score, fastest near 0 and 1, much as its logit does.

    So even bins of them suit probabilities however skewed, logits, and quantities of any size.
    Each loses its last `shift` bits, and is counted from `first`.
    """
    for i in range(score.size):
        value = min(max(np.float64(score[i]), -_FAR), _FAR)
        # The bits of a positive float rise as its logarithm does.
        zero = np.float64(abs(value) + _NEAR).view(np.int64) - _BITS_OF_NEAR
        one = np.float64(abs(value - 1) + _NEAR).view(np.int64) - _BITS_OF_NEAR
        level = (-zero if value < 0 else zero) + (-one if value < 1 else one)
        out[i] = (level >> shift) - first
