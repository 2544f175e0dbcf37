"""The exact search for the best threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fourfold.analysis.promises import Promise
from fourfold.catalog import Measure
from fourfold.checks import Rule
from fourfold.inputs.containers import Array
from fourfold.kernels.threads import in_parallel
from fourfold.summaries.counts import Counts
from fourfold.summaries.sweep import Points, Sweep, every_step
from fourfold.tables.curves import values_at

_ROUNDING = 1e-12
# The shortfall of a rule that only the estimate meets: less than any real miss.
_UNPROMISED = 1e-9


@dataclass(frozen=True, slots=True)
class Goal:
    """What to make as good as it can be, and under which rules."""

    objective: Measure
    sign: int
    """1 to minimise the objective, -1 to maximise it."""
    rules: Sequence[tuple[Rule, Measure]]
    weight: float
    """The weight of all rows. A limit on a total holds in proportion for fewer."""
    unit: float = 1.0
    promises: Mapping[int, Promise] = field(default_factory=dict)
    """The rules that a bound must meet, by their place in `rules`."""

    @property
    def measures(self) -> list[Measure]:
        """The objective, and then each rule's metric."""
        return [self.objective, *(measure for _, measure in self.rules)]


class Choice(NamedTuple):
    """Candidates, or the one that wins. Earlier fields decide first, and lower is better."""

    shortfall: Any
    """By how much the rules are missed in all."""
    loss: Any
    mistakes: Any
    threshold: Any

    def best(self) -> "Choice":
        """Pick by the rules, then the objective, then the fewest mistakes, then the first."""
        places = None
        for column in self[:3]:
            values = column if places is None else column[places]
            least = values.min()
            slack = _ROUNDING * abs(least) if np.isfinite(least) else 0
            if not (near := values <= least + slack).all():
                places = near.nonzero()[0] if places is None else places[near]
        return Choice(*(column[0 if places is None else places[0]] for column in self))


def search(sweep: Sweep, goal: Goal, relaxed: bool = False) -> list[Choice]:
    """Try every distinct score, and flagging nobody.

    Gives the best choice and, if `relaxed`, the best without each rule in turn.
    """
    ranking, priced = sweep.ranking, sweep.priced()
    rankings = [
        (one, one.chunks(every_score=True), one.class_totals()[0])
        for one in (ranking, priced)
        if one
    ]
    share = rankings[0][2].sum() / goal.weight
    allowed = {at: promise.allowed(sweep) for at, promise in goal.promises.items()}

    def choose(points: Points) -> list[Choice]:
        loss = goal.sign * values_at(goal.objective, points)
        misses = []
        for at, (rule, measure) in enumerate(goal.rules):
            value = values_at(measure, points) * (goal.unit / share if measure.metric.total else 1)
            miss = np.maximum(rule.shortfall(value), 0) / (abs(rule.limit) or 1)
            if at in allowed:
                miss[~allowed[at].holds(points.thresholds)] += _UNPROMISED
                miss += 0 if allowed[at].promised else _UNPROMISED
            misses.append(np.where(np.isnan(miss), np.inf, miss))
        undefined = np.where(np.isnan(loss), np.inf, 0.0)
        rest = (np.fmin(loss, np.inf), points.counts.fp + points.counts.fn, points.thresholds)
        sets = [misses, *(misses[:at] + misses[at + 1 :] for at in range(len(misses) * relaxed))]
        return [Choice(sum(some, undefined), *rest).best() for some in sets]

    def in_chunk(at: int) -> list[Choice] | None:
        steps = [every_step(one, chunks[at], totals) for one, chunks, totals in rankings]
        return choose(Points(steps[0][0], *(s[1] for s in steps))) if steps[0][0].size else None

    found = list(filter(None, in_parallel(in_chunk, range(len(rankings[0][1])))))
    # No threshold lies above an infinite score, so then somebody is always flagged.
    if not np.isposinf(ranking.scores[ranking.bounds[1:] - 1]).any():
        zero = np.zeros(1)
        nobody = [Counts(zero, zero, totals[1:], totals[:1]) for _, _, totals in rankings]
        found.insert(0, choose(Points(np.array([np.inf]), *nobody)))
    return [Choice(*np.array(column).T).best() for column in zip(*found, strict=True)]


def cross_fit(sweep: Sweep, goal: Goal, fold: Array, folds: int) -> list[Choice]:
    """Choose a threshold for each fold from the other folds. `fold` is in sorted order."""

    def without(at: int) -> Choice:
        return search(sweep.only(fold != at), goal)[0]

    return in_parallel(without, range(folds))
