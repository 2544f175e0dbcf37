"""Sums over the labels of multilabel rows."""

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel


@kernel
def add_by_outcome(
    values: Array, truth: Array, prediction: Array, group: Array | None, start: int, total: Array
) -> None:
    """Add, for the rows from `start` on, the value of each label's outcome.

    `values` is by label, group and outcome (TP, FP, FN, TN). `truth` and `prediction` are 0 or 1,
    by label and row.
    """
    for label in range(len(values)):
        true, flagged = truth[label][start:], prediction[label][start:]
        if group is None:
            # Choosing between four numbers can use SIMD, which looking them up cannot.
            tp, fp, fn, tn = values[label, 0]
            for i in range(total.size):
                hit, miss = (tp if true[i] else fp), (fn if true[i] else tn)
                total[i] += hit if flagged[i] else miss
        else:
            for i in range(total.size):
                total[i] += values[label, group[start + i], 3 - true[i] - 2 * flagged[i]]
