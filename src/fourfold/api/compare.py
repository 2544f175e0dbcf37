"""Compare models on the same rows."""

from collections.abc import Mapping, Sequence
from typing import Any

from fourfold.analysis.comparison import compare_models
from fourfold.errors import InputError, option
from fourfold.inputs.settings import Better, Every, Interval, Missing, TaskKind, Threshold
from fourfold.planning.call import Call
from fourfold.planning.models import read_models
from fourfold.planning.plan import make_plan
from fourfold.report import Report
from fourfold.result import Result
from fourfold.sources.streams import closing_streams


def compare(
    y_true: Any = None,
    y_pred: Any = None,
    *,
    y_score: Any = None,
    value: Any = None,
    better: Better | None = None,
    model: Any = None,
    id: Any = None,
    data: Any = None,
    reference: Any = None,
    baseline: Any = None,
    margin: float | None = None,
    by: Any = None,
    time: Any = None,
    every: Every | None = None,
    task: TaskKind | None = None,
    pos_label: Any = None,
    labels: Any = None,
    threshold: Threshold | Mapping[Any, Threshold] | None = None,
    logits: bool = False,
    class_axis: int | None = None,
    ignore_label: Any = None,
    metrics: Sequence[Any] | None = None,
    sample_weight: Any = None,
    frequency: Any = None,
    cluster: Any = None,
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
    interval: Interval | None = "auto",
    n_resamples: int = 1000,
    confidence: float = 0.95,
    random_state: int = 0,
    missing: Missing = "error",
) -> Report:
    """Rank models on the same rows, and tell which are better or worse than a reference.

    Differences are paired, and p-values are corrected by Holm's method. The first metric gives the
    ranking and the overall verdict.

    Parameters
    ----------
    y_pred, y_score, value
        Two or more models: a list of names in `data`, a list of columns, a table, or a dict from
        each model's name to its column or columns. In long form, the one column of all models.
    model, id
        For long form, the columns that name each row's model and item. Rows of a model that share
        an id, such as samples or repeats of cross-validation, form a cluster.
    reference
        The name of the model that the others are set against. If left out it is the first model,
        or in long form none.
    baseline
        Refused here. Give it as one more model, and name that as the `reference`.
    margin
        Test that each model is no worse than the reference by more than this, on the first metric.
    by
        Compare the models in each slice too, on the first metric.
    time, every
        Tests then allow for errors that linger, and the table "periods" has each model's metrics.
    threshold
        As in `evaluate` for all models, or a dict with such a threshold for each.
    y_true, data, better, and the other keywords
        As in `evaluate`.

    Returns
    -------
    Report
        With the tables "ranking", "pairs" and "models". With a reference it also has
        "comparisons", and indexing it gives the reference's metrics.

    Examples
    --------
    >>> truth = [1] * 30 + [0] * 30
    >>> report = compare(truth, {"old": [1, 0] * 30, "new": truth})
    >>> report.table("comparisons").select("model", "metric", "difference", "verdict").row(0)
    ('new', 'accuracy', 0.5, 'better')
    """
    with closing_streams():
        return Report(run_comparison(Call.of(locals()), reference, margin))


def run_comparison(call: Call, reference: Any = None, margin: float | None = None) -> Result:
    """Compare the models that a call holds. Outside long form, the first is the usual reference."""
    if call.arguments.baseline is not None:
        raise InputError(
            f"{option('baseline')} is for one model's report. Here, give it as one more model, and "
            f"name that with {option('reference')}."
        )
    names, chunk, settings, origin = read_models(call)
    if not chunk.profile:
        raise InputError(f"No row has a truth to compare models on. Pass {option('y_true')}.")
    if reference is None and call.arguments.model is None:
        reference = names[0]
    plan = make_plan(chunk.profile, settings)
    return compare_models(plan, chunk, origin, names, reference, margin)
