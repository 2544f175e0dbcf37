"""Loops over scores that are sorted within each class."""

from typing import Any

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel, prefetch, step

_STRIDE, _AHEAD = 8, 32


@step
def _above(scores: Array, stop: int, gap: int, score: Any) -> int:
    """Look at a few scores before `stop`, `gap` apart and without a branch; count those higher."""
    above = 0
    for k in range(_STRIDE):
        above += int(scores[np.uint64(stop - gap * (k + 1))] > score)
    return above


@step
def _skip_above(scores: Array, start: int, stop: int, score: Any) -> int:
    """Move `stop` down past the scores above `score`."""
    while stop - start >= _STRIDE:
        above = _above(scores, stop, 1, score)
        stop -= above
        if above < _STRIDE:
            return stop
        if stop - start >= _STRIDE * _STRIDE:
            stop -= _STRIDE * _above(scores, stop, _STRIDE, score)
    while stop > start and scores[np.uint64(stop - 1)] > score:
        stop -= 1
    return stop


@step
def _skip_equal(scores: Array, start: int, stop: int, score: Any) -> int:
    while stop > start and scores[np.uint64(stop - 1)] == score:
        far = stop - start > _STRIDE and scores[np.uint64(stop - _STRIDE)] == score
        stop -= _STRIDE if far else 1
    return stop


@step
def _mass(weight: Array | None, power: int, start: int, stop: int) -> float:
    if weight is None:
        return float(stop - start)
    total = 0.0
    for i in range(start, stop):
        w = weight[np.uint64(i)]
        total += w if power == 1 else w * w
    return total


@kernel
def sweep(
    scores: Array,
    weight: Array | None,
    power: int,
    segments: Array,
    above: Array,
    steps: Array,
    ends: Array,
    thresholds: Array | None,
) -> None:
    """Lower the threshold through each segment, and record a step at each positive's score.

    A segment is the start and stop of its negatives, then of its positives; `above` has the
    weight of negatives and positives that outrank it. The rows of `steps` get TP and FP so far,
    what this score added to each, and the negatives passed since the step before. A last step
    takes the negatives that remain, and `ends` gets the place after it. With `thresholds`,
    negatives' scores are steps too, and each step's score is written there.
    """
    at = np.uint64(0)
    for segment in range(segments.shape[0]):
        first_negative, j = segments[segment, 0], segments[segment, 1]
        first_positive, i = segments[segment, 2], segments[segment, 3]
        fp, tp = above[segment, 0], above[segment, 1]
        while True:
            last = i == first_positive and (thresholds is None or j == first_negative)
            if last:
                tied = below = first_negative
                rest = i
            else:
                score = scores[np.uint64(i - 1 if i > first_positive else j - 1)]
                if thresholds is not None:
                    if j > first_negative:
                        score = scores[j - 1] if scores[j - 1] > score else score
                    thresholds[at] = score
                    tied, rest = j, i
                else:
                    tied, rest = _skip_above(scores, first_negative, j, score), i - 1
                below = _skip_equal(scores, first_negative, tied, score)
                rest = _skip_equal(scores, first_positive, rest, score)
            passed = _mass(weight, power, tied, j)
            new_fp, new_tp = _mass(weight, power, below, tied), _mass(weight, power, rest, i)
            tp += new_tp
            fp += passed + new_fp
            steps[0, at], steps[1, at], steps[2, at] = tp, fp, new_tp
            steps[3, at], steps[4, at] = new_fp, passed
            at += np.uint64(1)
            i, j = rest, below
            if last:
                break
        ends[segment] = at


@kernel
def accumulate(steps: Array, ends: Array, above: Array) -> None:
    """Fill in TP and FP so far, given the other rows of `steps`. All is as in `sweep`."""
    at = np.uint64(0)
    for segment in range(ends.size):
        fp, tp = above[segment, 0], above[segment, 1]
        while at < np.uint64(ends[segment]):
            tp += steps[2, at]
            fp += steps[4, at] + steps[3, at]
            steps[0, at], steps[1, at] = tp, fp
            at += np.uint64(1)


@kernel
def pull_back(
    gradients: Array, squares: Array, ends: Array, influences: Array | None, moments: Array
) -> None:
    """Turn a sum's gradient in each step's TP, FP, new TP and new FP into influence values.

    A row counts in its own step and in all later ones. `squares` has the squared weights of each
    step's positives, tied negatives and passed negatives, and `influences` gets the value for one
    of each. For each segment and class, `moments` gets the squared weights, those values' mean and
    sum of squared deviations, and the segment's part in the influence of rows that outrank it.
    """
    start = 0
    for segment in range(ends.size):
        stop = ends[segment]
        # Sums are taken about a typical value, so equal values have a variance of exactly zero.
        via_tp = via_fp = negative_pivot = positive_pivot = 0.0
        q0 = s0 = t0 = q1 = s1 = t1 = 0.0
        for back in range(stop - start):
            at = np.uint64(stop - 1 - back)
            via_tp += gradients[0, at]
            via_fp += gradients[1, at]
            positive, tied = via_tp + gradients[2, at], via_fp + gradients[3, at]
            if influences is not None:
                influences[0, at], influences[1, at], influences[2, at] = positive, tied, via_fp
            if q0 == 0:
                negative_pivot = via_fp if squares[2, at] > 0 else tied
            if q1 == 0:
                positive_pivot = positive
            q, u = squares[0, at], positive - positive_pivot
            q1, s1, t1 = q1 + q, s1 + q * u, t1 + q * u * u
            q, u = squares[1, at], tied - negative_pivot
            r, v = squares[2, at], via_fp - negative_pivot
            q0, s0, t0 = q0 + (q + r), s0 + (q * u + r * v), t0 + (q * u * u + r * v * v)
        shift0, shift1 = s0 / q0 if q0 else 0.0, s1 / q1 if q1 else 0.0
        moments[0, segment, 0], moments[0, segment, 1] = q0, q1
        moments[1, segment, 0] = negative_pivot + shift0
        moments[1, segment, 1] = positive_pivot + shift1
        moments[2, segment, 0], moments[2, segment, 1] = t0 - s0 * shift0, t1 - s1 * shift1
        moments[3, segment, 0], moments[3, segment, 1] = via_fp, via_tp
        start = stop


@kernel
def list_blocks(counts: Array, ends: Array, picks: Array, sizes: Array, runs: Array) -> int:
    """List the entries of `counts` that have rows, in the order of the sorted scores; count them.

    `counts` is laid out as `pull_back` has `influences`. `picks` gets each block's flat place,
    and `runs` twice its segment, plus 1 for positives.
    """
    found, start = np.uint64(0), 0
    for segment in range(ends.size):
        for side in range(2):
            for at in range(ends[segment] - 1, start - 1, -1):
                for kind in range(1 - side, 3 - 2 * side):
                    size = counts[np.uint64(kind), np.uint64(at)]
                    picks[found], sizes[found] = kind * counts.shape[1] + at, size
                    runs[found] = 2 * segment + side
                    found += np.uint64(size > 0)
        start = ends[segment]
    return int(found)


@kernel
def mark_rows(segments: Array, sizes: Array, first: int, rows: Array, out: Array) -> None:
    """Write the number of each row's block, from `first` on. Blocks have these `sizes`."""
    block = done = 0
    for segment in range(segments.shape[0]):
        for side in range(2):
            stop = segments[segment, 2 * side + 1]
            for i in range(segments[segment, 2 * side], stop):
                if i + _AHEAD < stop:
                    prefetch(out, rows[np.uint64(i + _AHEAD)])
                out[np.uint64(rows[np.uint64(i)])] = first + block
                # Blocks are short and uneven, so a branch at their ends would be mispredicted.
                more = int(done + 1 < sizes[np.uint64(block)])
                block, done = block + 1 - more, (done + 1) & -more


@kernel
def redraw(
    counts: Array, kinds: Array, bits: Array, limits: Array, guide: Array, steps: Array
) -> None:
    """Draw a Poisson resample of a sweep for each row of `bits`, along the middle axis of `steps`.

    Otherwise `counts` and `steps` are laid out as `sweep` fills them. In the rows `kinds`, a count
    below ``len(limits)`` is drawn by looking 32 random bits up in `guide` and its cumulative
    distribution. `steps` already holds the larger draws.
    """
    for turn in range(bits.shape[0]):
        used = np.uint64(0)
        for kind in kinds:
            for at in range(counts.shape[1]):
                count = counts[kind, at]
                if count < limits.shape[0]:
                    chance = bits[turn, used]
                    drawn = guide[count, np.uint64(chance) >> np.uint64(22)]
                    # The top bit marks the few cells of the guide in which the count changes.
                    if drawn > 127:
                        drawn &= 127
                        while limits[count, np.uint64(drawn)] <= chance:
                            drawn += 1
                    steps[kind, turn, at] = drawn
                    used += np.uint64(count > 0)
        tp = fp = 0.0
        for at in range(counts.shape[1]):
            tp += steps[2, turn, at]
            fp += steps[3, turn, at] + steps[4, turn, at]
            steps[0, turn, at], steps[1, turn, at] = tp, fp
