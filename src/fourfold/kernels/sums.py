"""Sums over runs of rows, taken about a centre near each run's mean so that no digit is lost."""

from typing import Any

import numpy as np

from fourfold.kernels import Array
from fourfold.kernels.coding import BLOCK, all_equal
from fourfold.kernels.compiler import exact_step, kernel, prefetch, summing_kernel

_HEAD, _AHEAD, _CACHED = 64, 32, 1 << 16


@exact_step
def _less(value: Any, other: Any) -> Any:
    return value - other


@exact_step
def _centre(values: Array, minus: Array | None, weight: Array | None) -> float:
    """Find a value near the mean of ``values - minus``; for constant values, that constant."""
    first = np.float64(values[0]) - (0.0 if minus is None else np.float64(minus[0]))
    total = mass = 0.0
    # Without weights the first rows will do, which keeps the work to one pass over memory.
    for i in range(_HEAD if weight is None and values.size > _HEAD else values.size):
        w = 1.0 if weight is None else weight[i]
        value = np.float64(values[i]) - (0.0 if minus is None else np.float64(minus[i]))
        total += w * (value - first)
        mass += w
    centre = first + total / np.float64(mass)
    return centre if abs(centre) < np.inf else 0.0


@summing_kernel
def sum_terms(terms: Array, weight: Array | None, cuts: Array, centres: Array, sums: Array) -> None:
    """For each run, fill in the centre of each row of `terms`, and the sums of 1 and of terms."""
    for run in range(cuts.size - 1):
        start, stop = cuts[run], cuts[run + 1]
        for k in range(terms.shape[0]):
            values = terms[k][start:stop]
            if weight is None:
                centre = _centre(values, None, None)
            else:
                centre = _centre(values, None, weight[start:stop])
            mass = total = 0.0
            for i in range(values.size):
                w = 1.0 if weight is None else weight[np.uint64(start + i)]
                mass += w
                total += w * _less(values[i], centre)
            centres[run, k], sums[run, 0], sums[run, k + 1] = centre, mass, total


@summing_kernel
def multiply_terms(
    terms: Array, square: Array | None, cuts: Array, centres: Array, products: Array
) -> None:
    """For each run, add up the products of 1 and the centred terms, times the squared weights."""
    for run in range(cuts.size - 1):
        start, stop = cuts[run], cuts[run + 1]
        for a in range(terms.shape[0]):
            for b in range(a + 1):
                left, right = terms[a][start:stop], terms[b][start:stop]
                left_centre, right_centre = centres[run, a], centres[run, b]
                mass = total = product = 0.0
                for i in range(left.size):
                    q = 1.0 if square is None else square[np.uint64(start + i)]
                    x = q * _less(left[i], left_centre)
                    mass += q
                    total += x
                    product += x * _less(right[i], right_centre)
                products[run, 0, 0] = mass
                products[run, 0, a + 1] = products[run, a + 1, 0] = total
                products[run, a + 1, b + 1] = products[run, b + 1, a + 1] = product


@summing_kernel
def sum_residuals(
    truth: Array, prediction: Array, weight: Array | None, cuts: Array, centres: Array, sums: Array
) -> None:
    """As `sum_terms`, for the error and the truth and then their squares, in one pass."""
    for run in range(cuts.size - 1):
        start, stop = cuts[run], cuts[run + 1]
        actual, predicted = truth[start:stop], prediction[start:stop]
        if weight is None:
            error_centre = _centre(predicted, actual, None)
            truth_centre = _centre(actual, None, None)
        else:
            error_centre = _centre(predicted, actual, weight[start:stop])
            truth_centre = _centre(actual, None, weight[start:stop])
        mass = errors = truths = error_squares = truth_squares = 0.0
        for i in range(actual.size):
            w = 1.0 if weight is None else weight[np.uint64(start + i)]
            y = np.float64(actual[i])
            e = _less(_less(np.float64(predicted[i]), y), error_centre)
            d = _less(y, truth_centre)
            mass += w
            errors += w * e
            truths += w * d
            error_squares += w * e * e
            truth_squares += w * d * d
        centres[run, 0], centres[run, 1] = error_centre, truth_centre
        sums[run, 0], sums[run, 1], sums[run, 2] = mass, errors, truths
        sums[run, 3], sums[run, 4] = error_squares, truth_squares


@summing_kernel
def multiply_residuals(
    truth: Array,
    prediction: Array,
    square: Array | None,
    cuts: Array,
    centres: Array,
    products: Array,
) -> None:
    """As `multiply_terms`, for the terms of `sum_residuals`: 1, e, d, e² and d²."""
    for run in range(cuts.size - 1):
        start, stop = cuts[run], cuts[run + 1]
        actual, predicted = truth[start:stop], prediction[start:stop]
        error_centre, truth_centre = centres[run, 0], centres[run, 1]
        # Named after their powers of e and d.
        m00 = m10 = m01 = m20 = m11 = m02 = m30 = m21 = m12 = m03 = m40 = m22 = m04 = 0.0
        for i in range(actual.size):
            q = 1.0 if square is None else square[np.uint64(start + i)]
            y = np.float64(actual[i])
            e = _less(_less(np.float64(predicted[i]), y), error_centre)
            d = _less(y, truth_centre)
            ee, dd = q * e * e, q * d * d
            m00, m10, m01, m11 = m00 + q, m10 + q * e, m01 + q * d, m11 + q * e * d
            m20, m30, m21, m40 = m20 + ee, m30 + ee * e, m21 + ee * d, m40 + ee * e * e
            m02, m03, m12, m04 = m02 + dd, m03 + dd * d, m12 + dd * e, m04 + dd * d * d
            m22 += ee * d * d
        table = (
            (m00, m10, m01, m20, m02),
            (m10, m20, m11, m30, m12),
            (m01, m11, m02, m21, m03),
            (m20, m30, m21, m40, m22),
            (m02, m12, m03, m22, m04),
        )
        for a in range(5):
            for b in range(5):
                products[run, a, b] = table[a][b]


@summing_kernel
def sum_powers(weight: Array, out: Array) -> None:
    """Add up the weights, their squares and their fourth powers, in one pass."""
    first = second = fourth = 0.0
    for i in range(weight.size):
        square = weight[i] * weight[i]
        first, second, fourth = first + weight[i], second + square, fourth + square * square
    out[0], out[1], out[2] = first, second, fourth


_LANES = 8


def total_by_code(codes: Array, values: Array | None, size: int) -> Array:
    """Add up values, or count rows, by codes below `size`."""
    if values is not None and values.dtype.kind != "b":
        values = np.asarray(values, np.float64)
    # Rows in a run of one code would each wait for the last, so they take turns in a few tables.
    lanes = _LANES if size * _LANES**3 <= codes.size and size <= _CACHED // _LANES else 1
    totals = np.zeros(size * lanes)
    _total_by_code(codes, values, totals, lanes)
    return totals if lanes == 1 else totals.reshape(size, lanes).sum(axis=1)


@kernel
def _total_by_code(codes: Array, values: Array | None, totals: Array, lanes: int) -> None:
    announced = codes.size - _AHEAD if totals.size > _CACHED else 0
    for start in range(0, codes.size, BLOCK):
        stop = min(start + BLOCK, codes.size)
        if values is None and all_equal(codes, start, stop):
            totals[np.int64(codes[start]) * lanes] += stop - start
            continue
        for i in range(start, stop):
            row = np.uint64(i)
            if i < announced:
                prefetch(totals, codes[np.uint64(i + _AHEAD)])
            place = np.uint64(np.int64(codes[row]) * lanes + (i & (lanes - 1)))
            totals[place] += 1.0 if values is None else np.float64(values[row])


@kernel
def sum_in_turn(
    order: Array,
    group: Array,
    real: Array,
    imaginary: Array,
    size: int,
    starts: Array,
    bundles: Array,
    out: Array,
) -> None:
    """Take rows in `order`, and add each group's up in so many `bundles` of `size`.

    A group's bundles go to `out` from ``starts[0]`` on, and its other rows from ``starts[1]`` on.
    """
    seen = np.zeros(bundles.size, np.int64)
    for i in range(order.size):
        if i + _AHEAD < order.size:
            soon = order[np.uint64(i + _AHEAD)]
            prefetch(group, soon)
            prefetch(real, soon)
            prefetch(imaginary, soon)
        row = np.uint64(order[i])
        g = np.uint64(group[row])
        beyond = seen[g] - size * bundles[g]
        place = starts[0, g] + seen[g] // size if beyond < 0 else starts[1, g] + beyond
        out[np.uint64(place)] += complex(real[row], imaginary[row])
        seen[g] += 1


@summing_kernel
def sum_runs(values: Array, starts: Array, stops: Array, power: int, totals: Array) -> None:
    """Total ``values[start:stop] ** power`` for each run, which may be empty; power is 1 or 2."""
    for run in range(starts.size):
        total = 0.0
        for block in range(starts[run], stops[run], 4096):
            part = 0.0
            some = values[block : min(block + 4096, stops[run])]
            for i in range(some.size):
                part += some[i] if power == 1 else some[i] * some[i]
            total += part
        totals[run] = total


@summing_kernel
def sum_bins(
    probability: Array,
    happened: Array,
    weight: Array | None,
    square: Array | None,
    group: Array | None,
    edges: Array,
    table: Array,
) -> None:
    """Add each row's weight, square and weighted probability at [group, bin, happened].

    Bins are of equal width and closed on the right; the first edge lies below 0.
    """
    bins = table.shape[1]
    for i in range(probability.size):
        p = probability[i]
        place = np.uint64(p * bins)
        place -= np.uint64(p <= edges[place])
        g, side = np.uint64(0 if group is None else group[i]), np.uint64(happened[i])
        w = 1.0 if weight is None else weight[i]
        table[g, place, side, 0] += w
        table[g, place, side, 1] += 1.0 if square is None else square[i]
        table[g, place, side, 2] += w * p
