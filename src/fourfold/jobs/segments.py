"""Find where a model does worst: grow a tree on half of the rows, and test it on the others."""

from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.catalog import Measure, resolve
from fourfold.errors import InputError, Note, counted, option
from fourfold.fitting.sample import sample
from fourfold.fitting.tree import pruned_tree
from fourfold.inputs.batch import predicted_from
from fourfold.inputs.columns import Column
from fourfold.inputs.containers import Array
from fourfold.inputs.quantities import quantity, written_dates
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import Settings
from fourfold.inputs.task import Task
from fourfold.jobs.folds import deal
from fourfold.jobs.problem import Problem
from fourfold.jobs.reading import Reading
from fourfold.result import Result, table_of
from fourfold.uncertainty.estimates import Evidence, estimate
from fourfold.uncertainty.permutation import worse_groups

_MOST_DEPTH, _LEAST_ROWS = 3, 10
# Four standard errors, squared: a split is the best of many that were tried.
_STANDS_OUT = 16
_COLUMNS = ("segment", "rows", "share", "metric", "loss", "low", "high", "elsewhere", "p_adjusted")


def add_segments(result: Result, problem: Problem, rows: Rows, reading: Reading) -> None:
    """Add the table "segments", which has a row for each finding and none if there is none."""
    settings = problem.settings
    name, loss = _loss(problem, rows)
    losses = rows.unsliced().but(truth=np.zeros(len(rows)), prediction=loss, score=None)
    index, losses, half = deal(losses, np.zeros(len(rows), np.bool_), 2, settings.random_state)
    if reading.batch.counting is not None:
        index = reading.batch.counting[index]
    search, held = losses.take(half == 0), losses.take(half == 1)
    found: list[tuple[Any, ...]] = []
    if min(len(search), len(held)) >= 2:
        cases = len(search) if search.frequency is None else search.frequency.sum()
        features = {
            str(one.headers[0]) if one.headers else one.name: one for one in reading.given.features
        }
        searched, others = (
            {key: one.take(index[half == side]) for key, one in features.items()} for side in (0, 1)
        )
        categorical = [key for key in features if not _has_order(features[key], searched[key])]
        tree = pruned_tree(
            sample(searched, search.prediction, search.weight, categorical),
            _MOST_DEPTH,
            max(1, round(max(_LEAST_ROWS, cases / 200) * len(search) / cases)),
            _STANDS_OUT,
        )
        leaf = tree.apply(others)
        held = held.but(group=leaf.astype(np.int32), groups=len(tree.leaves))
        mean = search.total(search.prediction)[0] / search.total()[0]
        suspect = np.array([one.value > mean for one in tree.leaves])
        found = _confirmed(held, suspect, [one.rule for one in tree.leaves], name, settings)
    result.tables["segments"] = table_of(_COLUMNS, found)
    if found:
        message = (
            f"The model does worse in {counted(len(found), 'segment')}, most where {found[0][0]}."
        )
        result.warnings.append(Note("error_segments", message))


def _loss(problem: Problem, rows: Rows) -> tuple[str, Array]:
    task = problem.task
    if task.kind == "regression":
        name, losses = "mse", np.square(rows.error)
    elif task.predictions:
        prediction = rows.prediction
        if prediction is None:
            prediction = predicted_from(rows.score, task.threshold, rows.logits)
        name, losses = "error_rate", (rows.truth != prediction) * 1.0
    else:
        raise InputError(f"{option('find_errors')} needs predictions. Pass {option('threshold')}.")
    return name, losses if losses.ndim == 1 else losses.mean(axis=1)


def _has_order(whole: Column, searched: Column) -> bool:
    """Whether a column holds numbers, dates or durations, and the searched rows show which."""
    shown = searched.missing is None or not searched.missing.all()
    return shown and (quantity(whole) or written_dates(whole)) is not None


def _confirmed(
    held: Rows, suspect: Array, rules: list[str], name: str, settings: Settings
) -> list[tuple[Any, ...]]:
    loss, weight = held.total(held.prediction), held.total()
    effects = held.prediction - loss.sum() / weight.sum()
    _, adjusted = worse_groups(effects, held, suspect & (weight > 0), settings.random_state)
    measure = _mean_loss(name)
    evidence = Evidence.of_rows(held, [measure.need], Settings())
    found = estimate([measure], evidence, Settings(confidence=settings.confidence))[measure.name]
    sizes, (low, high) = held.but(weight=held.frequency).total(), found.bounds()[:2]
    # One side of the confidence level: the test only ever looks for worse.
    confirmed = np.flatnonzero(adjusted <= (1 - settings.confidence) / 2)
    return [
        (
            rules[at],
            int(sizes[at]),
            weight[at] / weight.sum(),
            name,
            found.value[at],
            low[at],
            high[at],
            (loss.sum() - loss[at]) / (weight.sum() - weight[at]),
            adjusted[at],
        )
        for at in confirmed[np.argsort(-found.value[confirmed], kind="stable")]
    ]


def _mean_loss(name: str) -> Measure:
    """Losses stand as errors beside a truth of zero, so their mean is the MAE."""
    measure = resolve("mae", Task("regression", (0,), 1), Settings())
    return measure if name == "mse" else replace(measure, bounds=(0, 1))
