"""The loop that takes rows down a finished tree."""

import numpy as np
from numpy.typing import NDArray

from fourfold.kernels.compiler import kernel

# A split by category has its sides in a table, from the place `table` on; others have -1 there.
# A leaf has no `child`, and its own number in place of a feature.
FORK = np.dtype(
    [(name, np.int64) for name in ("child", "feature", "missing_left", "table")]
    + [(name, np.float64) for name in ("threshold", "rest")]
)
_TOGETHER = 64


@kernel
def descend(
    x: NDArray[np.float64],
    rest: NDArray[np.float64],
    forks: NDArray[np.void],
    sides: NDArray[np.bool_],
    out: NDArray[np.int64],
) -> None:
    """Find the leaf at which each row arrives. `out` starts as zeros.

    Rows take their steps in turn, so that none waits for memory or for a mistaken branch.
    """
    moving = np.empty(_TOGETHER, np.int64)
    for start in range(0, len(x), _TOGETHER):
        count = min(_TOGETHER, len(x) - start)
        for place in range(count):
            moving[place] = start + place
        while count and forks[0]["child"]:
            before, count = count, 0
            for place in range(before):
                i = np.uint64(moving[place])
                fork = forks[np.uint64(out[i])]
                value = x[i, np.uint64(fork["feature"])]
                left = value < fork["threshold"]
                if value != value:
                    left = fork["missing_left"] > 0
                elif fork["table"] >= 0:
                    left = sides[fork["table"] + int(value)]
                elif value == fork["threshold"]:
                    left = (rest[i, fork["feature"]] if len(rest) else 0.0) <= fork["rest"]
                out[i], moving[count] = fork["child"] + 1 - int(left), i
                count += int(forks[np.uint64(out[i])]["child"] > 0)
    for row in range(len(x)):
        out[row] = forks[out[row]]["feature"]
