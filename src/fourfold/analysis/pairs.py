"""Verdicts on pairs of models, and the ranks that follow from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fourfold.catalog import Measure
from fourfold.estimate import Estimate
from fourfold.inputs.containers import Array
from fourfold.result import Table
from fourfold.uncertainty.differences import SHOWN, Differences, within_margin
from fourfold.uncertainty.pair_sums import Pairs
from fourfold.uncertainty.power import Pilot
from fourfold.uncertainty.significance import holm

VERDICTS = np.array(["inconclusive", "better", "worse"], object)


class Contest(NamedTuple):
    """Pairs of models on one metric."""

    measure: Measure
    estimates: Sequence[Estimate]
    pairs: Pairs
    found: Differences
    units: float

    def take(self, index: Array | slice) -> "Contest":
        """Keep some of the pairs."""
        return self._replace(pairs=self.pairs.take(index), found=self.found.take(index))

    def outcomes(self, p_adjusted: Array, confidence: float) -> Array:
        """Give 1 where the model is shown to be better, -1 where worse, and otherwise 0."""
        measure, (ours, theirs), ideal = self.measure, self.pairs, self.measure.metric.better
        value, *ends = np.array([(x.value, x.low, x.high) for x in self.estimates]).T
        significant = (p_adjusted <= 1 - confidence) & (ideal is not None)
        if isinstance(ideal, int | float):
            # On opposite sides of an ideal value, a sure difference does not show which is nearer.
            astride = np.sign(value[ours] - ideal) * np.sign(value[theirs] - ideal) < 0
            far, near = (f(measure.badness(np.array(ends)), axis=0) for f in (np.max, np.min))
            significant &= ~astride | (far[ours] < near[theirs]) | (far[theirs] < near[ours])
        bad = measure.badness(value)
        return significant * (1 * (bad[ours] < bad[theirs]) - (bad[ours] > bad[theirs]))

    def table(self, names: Array, p_adjusted: Array, confidence: float) -> Table:
        """Give the columns of "comparisons", as arrays."""
        return {
            "model": names[self.pairs.model],
            "reference": names[self.pairs.reference],
            "metric": np.array([self.measure.name], object).repeat(self.pairs.size),
            **{name: getattr(self.found, name) for name in SHOWN},
            "p_adjusted": p_adjusted,
            "verdict": VERDICTS[self.outcomes(p_adjusted, confidence)],
        }

    def margin_columns(self, margin: float | None, confidence: float) -> Table:
        """Test that each model is no worse than its reference by more than a margin, if given."""
        p_value = np.full(self.pairs.size, np.nan)
        if margin is not None:
            sign = 1.0 if self.measure.metric.better == "higher" else -1.0
            p_value = holm(within_margin(self.found, sign, margin, confidence))
        return {
            "margin": np.full(p_value.size, np.nan if margin is None else margin),
            "p_margin": p_value,
            "not_worse": np.where(np.isnan(p_value), np.array(None), p_value <= 1 - confidence),
        }

    def pilot(self, among: Array | None = None) -> Pilot | None:
        """Describe the noisiest of these pairs, so that a plan for it is enough for any."""
        found = self.found
        usable = np.flatnonzero(np.isfinite(found.stderr) & (True if among is None else among))
        if not usable.size:
            return None
        at, discordant = usable[np.argmax(found.stderr[usable])], None
        gap, stderr = float(found.difference[at]), float(found.stderr[at])
        if found.method[at] == "mcnemar":
            discordant = min(stderr**2 * self.units + gap**2, 1.0)
        tests = int(np.count_nonzero(~np.isnan(found.p_value)))
        return Pilot(self.units, stderr, float(found.degrees[at]), discordant, tests)


def ranking_table(contest: Contest, names: Array, outcomes: Array) -> Table:
    """Rank the models, best first. `outcomes` are those of all pairs, corrected together.

    A model's rank is at least one plus the number shown to be better, and likewise from below. So
    all the ranges hold unless some verdict is wrong, and Holm's method bounds the chance of that.
    """
    measure, (ours, theirs), count = contest.measure, contest.pairs, names.size
    value, low, high = np.array([(x.value, x.low, x.high) for x in contest.estimates]).T
    bad = measure.badness(value) if measure.metric.better is not None else np.full(count, np.nan)
    ranked = ~np.isnan(bad)
    # The same values in another order may add up to another last digit.
    ahead = (bad < bad[:, None]) & ~np.isclose(bad, bad[:, None], 1e-13, 0)
    rank = 1 + ahead.sum(axis=1)
    winners = np.where(outcomes > 0, ours, theirs)[outcomes != 0]
    losers = np.where(outcomes > 0, theirs, ours)[outcomes != 0]
    tested = ranked & (~np.isnan(contest.found.p_value)).any()
    rank_low = np.minimum(1 + np.bincount(losers, minlength=count), rank)
    rank_high = ranked.sum() - np.bincount(winners, minlength=count)
    table = {
        "model": names,
        "metric": np.array([measure.name] * count, object),
        "value": value,
        "low": low,
        "high": high,
        "rank": np.where(ranked, rank, np.array(None)),
        "rank_low": np.where(tested, rank_low, np.array(None)),
        "rank_high": np.where(tested, rank_high, np.array(None)),
    }
    order = np.argsort(np.where(ranked, rank, count + 1), kind="stable")
    return {name: column[order].tolist() for name, column in table.items()}


def joined(tables: Sequence[Table], order: Array | slice = slice(None)) -> Table:
    """Put tables of arrays end to end, and their rows in this order."""
    return {
        name: np.concatenate([table[name] for table in tables])[order].tolist()
        for name in tables[0]
    }
