"""Evaluate one model."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from fourfold.api.routes import run_evaluation
from fourfold.inputs.settings import Better, Every, Interval, Missing, TaskKind, Threshold
from fourfold.planning.call import Call
from fourfold.report import Report
from fourfold.sources.streams import closing_streams


def evaluate(
    y_true: Any = None,
    y_pred: Any = None,
    *,
    y_score: Any = None,
    value: Any = None,
    better: Better | None = None,
    baseline: Any = None,
    data: Any = None,
    task: TaskKind | None = None,
    pos_label: Any = None,
    labels: Any = None,
    threshold: Threshold | None = None,
    logits: bool = False,
    class_axis: int | None = None,
    ignore_label: Any = None,
    metrics: Sequence[Any] | None = None,
    sample_weight: Any = None,
    frequency: Any = None,
    cluster: Any = None,
    id: Any = None,
    model: Any = None,
    by: Any = None,
    time: Any = None,
    every: Every | None = None,
    find_errors: Any = None,
    prevalence: float | None = None,
    cost_fp: Any = None,
    cost_fn: Any = None,
    cost_matrix: Any = None,
    beta: float | None = None,
    k: int | None = None,
    top: float | None = None,
    fpr_range: tuple[float, float] | None = None,
    tpr_range: tuple[float, float] | None = None,
    standardize: bool = False,
    bins: int | None = None,
    quantile: float | None = None,
    power: float | None = None,
    resolution: float | None = None,
    interval: Interval | None = "auto",
    n_resamples: int = 1000,
    confidence: float = 0.95,
    random_state: int = 0,
    missing: Missing = "error",
) -> Report:
    """Measure how good a model is, and how sure that measure is.

    A column is an array-like, or a name or pattern when `data` is given. Most calls need only the
    first group of keywords.

    Parameters
    ----------
    y_true
        The true classes or quantities; a matrix for several labels or outputs. Masks and sequences
        may have any rank, and each along the first axis is a cluster.
    y_pred
        The predicted classes or quantities, in the same shape.
    y_score
        The positive class's score, or a column for each class or label.
    value
        In place of those three, for rows that are already scored: each row's number or boolean,
        whose mean is measured.
    data
        A pandas, Polars, Arrow or Dask table, a dict of columns, an Arrow stream such as a DuckDB
        relation, or the path of a file or a Parquet folder. Usual column names are recognised if
        `y_true`, or both `y_pred` and `y_score`, are left out. Large files and streams are read in
        batches.
    metrics
        The names to compute, instead of the task's usual set. A name may set parameters:
        ``"fbeta(beta=2)"``, or ``"f2"`` for short.

    What the columns mean
    ---------------------
    task
        "binary", "multiclass", "multilabel" or "regression", where the data leaves it open.
    pos_label
        The positive class.
    labels
        The classes, in the order of the score columns.
    threshold
        Scores at or above it are positive. It is 0.5 if the scores lie in [0, 1]. For multilabel
        data it may be a list or a mapping with one for each label.
    logits
        The scores are logits. The threshold stays a probability.
    class_axis
        The axis of the classes in a tensor of scores, where the shapes fit more than one.
    ignore_label
        Leave out, and count, the rows or entries with this true label, such as -100 or 255.
    better
        "lower" if `value` is a loss.
    missing
        "error", or "drop" to leave out and count the rows that have a missing value.

    How the rows came about
    -----------------------
    sample_weight
        Sampling weights.
    frequency
        How many identical rows each row stands for.
    cluster
        Rows with the same value depend on each other, as a customer's do.
    id
        Each row's item. Rows that share one, such as samples or seeds, form a cluster.
    model
        Each row's model. Several are refused, not pooled: they are for `compare`.

    Where and when
    --------------
    by
        Columns to slice by. Slices are ranked and tested on the first metric.
    find_errors
        Columns in which to search for segments where the model does worst.
    time
        Each row's date, time or step. Gives the tables "periods" and "changes", and intervals that
        allow for errors that linger. The truth may then come late, or be left out.
    every
        The length of a period, such as "1h", "1d", "1w" or "1mo". It is chosen if left out.

    What is at stake
    ----------------
    baseline
        The trivial model's output, of the same kind as the model's, such as last week's sales.
        The table "skill" then says how far the model improves on it, with paired intervals.
    prevalence
        Restate the results for a population with this share of positives.
    cost_fp
        The cost of a false alarm: a number or a column, and 1 if left out.
    cost_fn
        The same for a miss.
    cost_matrix
        Instead, costs with a row for each true class and a column for each predicted one.

    Settings of metrics
    -------------------
    beta
        The weight of recall in ``fbeta``.
    k
        How many classes ``top_k_accuracy`` may name.
    top
        The rows, or the share of them, for ``precision_at_top`` and ``recall_at_top``.
    fpr_range
        The range of ``partial_auc``, such as (0, 0.1).
    tpr_range
        The same, along recall.
    standardize
        Scale ``partial_auc`` so that guessing scores 0.5.
    bins
        Equal bins for ``ece`` and the calibration table.
    quantile
        The quantile of the pinball losses.
    power
        The power of the Tweedie deviances.
    resolution
        Round scores down to this step, such as 0.0001, or to so many steps from 0 to 1. Ranking
        metrics then take bounded memory, and the table "auc_bounds" has bounds on the exact AUC.

    Uncertainty
    -----------
    interval
        "auto" for closed forms, "bootstrap", or None.
    n_resamples
        How many resamples the bootstrap draws.
    confidence
        The intervals' level.
    random_state
        The seed of everything random.

    Returns
    -------
    Report

    Examples
    --------
    >>> report = evaluate([1, 0, 1, 0, 0], y_score=[0.8, 0.8, 0.4, 0.4, 0.1])
    >>> round(report["roc_auc"].value, 3), report["recall"].value
    (0.667, 0.5)
    """
    with nullcontext() if data is None else closing_streams():
        return Report(run_evaluation(Call.of(locals())))
