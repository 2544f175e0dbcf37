"""Tune each label of a multilabel task by itself, on folds that all labels share."""

from collections.abc import Iterator
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from fourfold.analysis import choosing
from fourfold.analysis.choosing import Aim, Chosen
from fourfold.analysis.folds import assign_folds_in_time
from fourfold.analysis.search import Choice, Goal
from fourfold.analysis.tuned_rows import TunedRows
from fourfold.analysis.tuning import add_tuning, fold_count, tuned_plan
from fourfold.catalog.names import parse
from fourfold.errors import InputError, Note, listed, quoted
from fourfold.estimate import Estimate
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.inputs.thresholds import as_shown
from fourfold.planning.plan import Plan
from fourfold.result import Result, Table
from fourfold.tables.classes import BINARY

_NO_POSITIVES, _NO_NEGATIVES = "no row has the label", "every row has the label"


class _Label(NamedTuple):
    """What was found for one label."""

    cut: float
    """On the scale of the scores."""
    reason: str | None
    """Why it was not tuned."""
    cross_fitted: dict[str, Estimate]
    same_rows: float
    tables: dict[str, Table]
    notes: list[Note]


def tune_labels(plan: Plan, data: TunedRows, aim: Aim) -> Result:
    """Find each label's best threshold, and judge each row by those that were found without it."""
    rows, labels = data.rows(), plan.task.classes
    goal = choosing.goal_of(plan, rows, _for_one_label(aim), data.chunk.unit)
    stratum, order = _strata(rows)
    seed = plan.settings.random_state
    parted, fold = assign_folds_in_time(rows, stratum, fold_count(rows, aim), seed, order)
    flags = np.empty(parted.truth.shape, np.bool_, order="F")
    found, refused = [], {}
    for j, label in enumerate(labels):
        column = _column(rows, j)
        in_folds = column if parted is rows else _column(parted, j)
        try:
            one, flags[:, j] = _tune_one(plan, column, in_folds, fold, goal, aim)
            found.append(one)
        except InputError as error:
            refused[label] = error
    if refused:
        first, *others = refused
        also = f" The goal is out of reach for {listed(others)} too." if others else ""
        raise InputError(f"For the label {quoted(first)}: {refused[first]}{also}")
    if all(one.reason for one in found):
        raise InputError("No label has both positive and negative rows, so none can be tuned.")

    cuts = tuple(one.cut for one in found)
    aimed = [aim.maximize or aim.minimize or "", *(measure.name for _, measure in goal.rules)]
    first = [plan.measure(over_labels(name)) for name in aimed]
    plan = tuned_plan(plan, tuple(choosing.shown(plan, cut) for cut in cuts), first)
    result = data.result(plan, parted.but(prediction=flags), cuts)
    moved = [m for m in plan.measures if m.metric.reads == "predictions"]
    flagged = rows.but(prediction=rows.score >= np.array(cuts))
    same = {
        k: x.value for k, x in choosing.measured(plan, moved, flagged, goal.unit, labels).items()
    }
    add_tuning(result, aim, goal, same, int(fold.max()) + 1, as_shown(cuts, labels))
    _add_labels(result, goal, found)
    return result


def over_labels(name: str) -> str:
    """Name the average by which a report shows a metric that was tuned for each label."""
    return name if (parsed := parse(name)).average else parsed.averaged("macro")


def _for_one_label(aim: Aim) -> Aim:
    """The best of each label is the best of their mean too, but not of their pooled counts."""

    def plain(name: str | None, allowed: tuple[str, ...]) -> str | None:
        if not name or (parsed := parse(name)).average is None:
            return name
        if parsed.average not in allowed:
            raise InputError(
                f"Each label is tuned by itself, but {name} is of all labels together. "
                f"Write {parsed.averaged(None)}, which then holds for each label."
            )
        return parsed.averaged(None)

    for rule in aim.rules:
        plain(rule.metric, ())
    maximize, minimize = (plain(name, ("macro", "weighted")) for name in aim[:2])
    return aim._replace(maximize=maximize, minimize=minimize)


def _strata(rows: Rows) -> tuple[Array, Array]:
    """Give each row the rank of its rarest label, and an order that is the rows' own."""
    cases = rows.truth.sum(axis=0) if rows.frequency is None else rows.frequency @ rows.truth
    stratum = np.zeros(len(rows), np.intp)
    for rank, j in enumerate(np.argsort(-cases, kind="stable"), 1):
        stratum[rows.truth[:, j]] = rank
    with np.errstate(invalid="ignore", over="ignore"):
        return stratum, np.lexsort((rows.score.sum(axis=1, dtype=np.float64), stratum))


def _column(rows: Rows, j: int) -> Rows:
    return rows.unsliced().column(j).mapped(np.ascontiguousarray)


def _tune_one(
    plan: Plan, rows: Rows, parted: Rows, fold: Array, goal: Goal, aim: Aim
) -> tuple[_Label, Array]:
    """Tune one label. Also gives the cross-fitted flags of the rows, as the folds `parted` them."""
    chosen: Chosen | None = None
    reason = _NO_NEGATIVES if rows.truth.all() else None if rows.truth.any() else _NO_POSITIVES
    if reason:
        cut = inf if reason == _NO_POSITIVES else float(rows.score.min())
        choices = [Choice(inf, nan, nan, cut)] * (int(fold.max()) + 1)
    else:
        chosen = choosing.choose(plan, rows, goal, aim)
        sweep = chosen.sweep if parted is rows else choosing.sweep_of(plan, parted)
        cut, choices = float(chosen.best.threshold), choosing.for_folds(chosen, sweep, fold)
    flags = parted.score >= np.array([choice.threshold for choice in choices]).take(fold)
    held_out = parted.but(prediction=flags)
    found = choosing.measured(
        plan, goal.measures, held_out, goal.unit, BINARY.classes, intervals=True
    )
    tables, same = {"folds": choosing.folds_table(plan, choices)}, nan
    notes: list[Note] = []
    if chosen:
        (same,) = choosing.same_rows(plan, chosen.sweep, cut, [goal.objective.name], goal.unit)
        if goal.rules:
            tables["rules"], notes = choosing.rules_table(plan, chosen, found)
        if chosen.goal.promises:
            tables["margin"] = choosing.margin_table(plan, chosen)
    return _Label(cut, reason, found, same, tables, notes), flags


def _add_labels(result: Result, goal: Goal, found: list[_Label]) -> None:
    labels, name = result.plan.task.classes, goal.objective.name
    each = [one.cross_fitted[name] for one in found]
    result.tables["tuning"] = {
        "label": list(labels),
        "threshold": list(result.plan.task.threshold),
        "fold_min": [min(one.tables["folds"]["threshold"]) for one in found],
        "fold_max": [max(one.tables["folds"]["threshold"]) for one in found],
        "metric": [name] * len(found),
        "cross_fitted": [one.value for one in each],
        "low": [one.low for one in each],
        "high": [one.high for one in each],
        "same_rows": [one.same_rows for one in found],
        "reason": [one.reason for one in found],
    }
    for key in ("folds", "rules", "margin"):
        joined: Table = {}
        for label, one in zip(labels, found, strict=True):
            if table := one.tables.get(key):
                size = len(next(iter(table.values())))
                for column, cells in ({"label": [label] * size} | table).items():
                    joined.setdefault(column, []).extend(cells)
        if joined:
            result.tables[key] = joined
    result.warnings += _notes(dict(zip(labels, found, strict=True)), bool(goal.rules))


def _notes(found: dict[Any, _Label], ruled: bool) -> Iterator[Note]:
    untested = " The rules are not tested there." * ruled
    for reason, action in (
        (_NO_POSITIVES, "The threshold is infinite (null in JSON), which flags no row."),
        (_NO_NEGATIVES, "The threshold is the lowest score."),
    ):
        if labels := [label for label, one in found.items() if one.reason == reason]:
            which = f"The label{'s' * (len(labels) > 1)} {listed(labels)}"
            message = f"{which} cannot be tuned, since {reason}. {action}{untested}"
            yield Note("untuned_labels", message)
    if labels := [label for label, one in found.items() if one.cut == inf and not one.reason]:
        message = f"For {listed(labels)} flagging no row is best: the threshold is infinite."
        yield Note("flag_nobody", message)
    if labels := [label for label, one in found.items() if one.notes]:
        also = f" A rule may fail for {listed(labels[1:])} too." * (len(labels) > 1)
        code, message = found[labels[0]].notes[0]
        yield Note(code, f"For the label {quoted(labels[0])}, {message}{also}")
