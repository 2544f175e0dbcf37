"""The thresholds at which the page's slider stops, and what holds at each."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from fourfold.catalog import find
from fourfold.checks import Rule
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import logit
from fourfold.render.tuning import cap_of
from fourfold.result import Result, ScoreAxis, Series, Table, rows_of, table_of
from fourfold.summaries.base import quotient
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.counts import Counts
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.sweep import Points, Sweep
from fourfold.tables import curves
from fourfold.tables.scales import quantiles, round_numbers, score_axis
from fourfold.tables.thinning import landmarks, round_cuts, spaced_out

_METRICS = ("precision", "recall", "specificity", "f1", "expected_cost")
# Shared among the models, so that the page stays small.
_LANDMARKS, _ROUND_NUMBERS = 60, 600


class Stops:
    """The stops of binary models, which all share them.

    `own` has the thresholds that the report is about, as shown and on the scale of the scores.
    """

    def __init__(
        self, result: Result, swept: Mapping[str, Sweep], own: list[tuple[float, float]]
    ) -> None:
        self._result, self._swept, self._plan = result, swept, result.plan
        self._own = np.array(own, np.float64).reshape(-1, 2).T
        self._rankings = [sweep.ranking for sweep in swept.values()]

    def _shown(self, cuts: Array) -> Array:
        return curves.as_probability(cuts) if self._plan.task.logits else cuts

    @cached_property
    def _marks(self) -> Array:
        """Rising scores, between each pair of which there is a stop."""
        marks = [landmarks(one, _LANDMARKS // len(self._swept)) for one in self._rankings]
        cost = partial(curves.values_at, curves.count_measure(self._plan, "expected_cost"))
        for sweep in self._swept.values():
            marks += _either_side(sweep, cheapest_cut(sweep, cost))
        return np.unique(np.concatenate(marks))

    @cached_property
    def axis(self) -> ScoreAxis:
        """The axis that the slider and the figures share."""
        classes = [self._shown(x) for ranking in self._rankings for x in quantiles(ranking)]
        marked, shares = self._own[0], self._plan.task.probabilities
        return score_axis(classes, self._shown(self._marks), marked, shares)

    @cached_property
    def rules(self) -> Table:
        """The rules of a check or of tuning that the threshold bears on."""
        rules = [x for x in _rules_of(self._result) if find(x.metric)[0].summary is Confusion]
        return table_of(Rule._fields, rules)

    @cached_property
    def tables(self) -> Series:
        """Each model's counts, mean costs and main metrics at the rising stops."""
        shown, cuts, rank = self._candidates()
        if not shown.size:
            return {}
        logits = self._plan.settings.logits
        tables = [self._table(shown, one.at(cuts, logits)) for one in self._swept.values()]
        kept = np.arange(shown.size)
        if columns := self._plan.cost_columns:
            best = list(map(_cheapest_stop, tables))
            rank[best] = rank[best].clip(max=1)
            cells = [("fp", "tn") if name == "cost_fp" else ("tp", "fn") for name in columns]
            plain = (Sweep(Ranking(x.scores, x.bounds)).at(cuts, logits) for x in self._rankings)
            rows = [getattr(x.counts, cell) for x in plain for pair in cells for cell in pair]
            kept = spaced_out(np.column_stack(rows), rank)
        tables = [{key: column[kept][::-1] for key, column in one.items()} for one in tables]
        for table in tables if kept.size else ():
            table["cheapest"] = np.arange(kept.size) == _cheapest_stop(table)
        return dict(zip(self._swept, tables, strict=True)) if kept.size else {}

    def _candidates(self) -> tuple[Array, Array, Array]:
        """Give falling thresholds, as shown and on the scores' scale, and a rank for thinning."""
        settings = self._plan.settings
        if settings.resolution:
            # Scores were rounded down to a grid, so counts are exact only on that grid.
            shown, cuts = self._shown(self._marks), self._marks
        else:
            typed = round_numbers(self.axis, _ROUND_NUMBERS // len(self._swept))
            shown = np.r_[round_cuts(np.unique(self._shown(self._marks))), typed]
            if self._plan.task.probabilities:
                shown = np.r_[0, shown[(shown >= 0) & (shown <= 1)], 1]
            cuts = logit(shown) if settings.logits else shown
        digits = [len(np.format_float_scientific(x, trim="-").partition("e")[0]) for x in shown]
        own = np.vstack([self._own, np.zeros(self._own.shape[1])])
        every = np.hstack([own, [shown, cuts, np.add(digits, 1)]])
        every = every[:, np.isfinite(every[0])]
        shown, cuts, rank = every[:, np.unique(every[0], return_index=True)[1][::-1]]
        return shown, cuts, rank

    def _table(self, shown: Array, points: Points) -> Table:
        plan, unit = self._plan, next(iter(self._result.stores.values())).unit

        def values(name: str) -> Array:
            measure = curves.count_measure(plan, name)
            return curves.values_at(measure, points) * measure.scale(unit)

        table = {"threshold": shown} | points.counts._asdict() | {x: values(x) for x in _METRICS}
        for name in plan.cost_columns:
            table[name] = quotient(getattr(points.costs, name[-2:]), table[name[-2:]])
        table["allowed"] = np.ones(shown.size, np.bool_)
        for rule in (Rule(**row) for row in rows_of(self.rules)):
            table["allowed"] &= rule.shortfall(values(rule.metric)) <= 0
        return table


def _rules_of(result: Result) -> Iterator[Rule]:
    for row in rows_of(result.table("checks")) if "checks" in result.tables else ():
        if row.get("slice") is None:
            yield Rule(row["metric"], " >= " in row["rule"], row["limit"])
    written, cap = result.table("rules")["rule"] if "rules" in result.tables else [], cap_of(result)
    for metric, sign, limit in (x.rsplit(maxsplit=2) for x in written[: -1 if cap else None]):
        yield Rule(metric, sign == ">=", float(limit))
    if cap:
        yield Rule("selection_rate", False, cap.allowed / cap.rows)


def _cheapest_stop(table: Table) -> int:
    """Give the place of the least cost and, among equals, of the fewest mistakes."""
    return int(np.lexsort((table["fp"] + table["fn"], table["expected_cost"]))[0])


def cheapest_cut(sweep: Sweep, cost: Callable[[Points], Array]) -> float:
    """Find the positive's score at which the cost is least, by branch and bound.

    No threshold between two others can cost less than the higher one's false alarms and the lower
    one's misses, so only a few thousand of any number of scores are tried.
    """
    scores = sweep.ranking.scores[sweep.ranking.bounds[1] :][::-1]
    if scores.size < 2:
        return float(scores.min(initial=np.inf))
    places = np.unique(np.linspace(0, scores.size - 1, 512).astype(np.int64))
    while True:
        points = sweep.at(scores[places])
        costs, gaps = cost(points), np.diff(places)
        floor = cost(Points(gaps, *map(_best_between, points[1:])))
        if not (unsure := (floor < costs.min()) & (gaps > 1)).any():
            return float(scores[places[costs.argmin()]])
        between = places[:-1][unsure, None] + gaps[unsure, None] * np.arange(33) // 32
        places = np.union1d(places, between)


def _best_between(c: Counts | None) -> Any:
    return c and Counts(c.tp[1:], c.fp[:-1], c.fn[1:], c.tn[:-1])


def _either_side(sweep: Sweep, cut: float) -> list[Array]:
    """Give each class's nearest score below a cut, and its nearest at or above it."""
    classes = np.split(sweep.ranking.scores, sweep.ranking.bounds[1:2])
    places = [int(scores.searchsorted(scores.dtype.type(cut))) for scores in classes]
    return [x[max(at - 1, 0) : at + 1] for x, at in zip(classes, places, strict=True)]
