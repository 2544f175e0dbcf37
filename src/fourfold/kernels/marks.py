"""Count the outcomes of multilabel predictions from their marks alone, however sparse."""

from fourfold.kernels import Array
from fourfold.kernels.compiler import kernel


@kernel
def count_marks(
    true: Array, predicted: Array, weight: Array | None, times: Array, labels: Array, rows: Array
) -> None:
    """Add up TP, FP and FN from the rising flat places of the true and the predicted marks.

    `labels` gets them for each label, by weight and then by the number of rows that have weight.
    `rows` gets them for each row, with each label counted as many `times` as given.
    """
    width, i, j = times.size, 0, 0
    for row in range(rows.shape[1]):
        first, w = row * width, 1.0 if weight is None else weight[row]
        stop = first + width
        while True:
            a = true[i] if i < true.size else stop
            b = predicted[j] if j < predicted.size else stop
            place = min(a, b)
            if place >= stop:
                break
            outcome = int(b < a) + 2 * int(a < b)
            labels[0, outcome, place - first] += w
            labels[1, outcome, place - first] += w > 0
            rows[outcome, row] += times[place - first]
            i += int(a <= b)
            j += int(b <= a)
