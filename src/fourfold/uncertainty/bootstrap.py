"""The bootstrap, for any metric. Nothing is sorted twice, and resamples are not kept."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from fourfold.catalog import Measure
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import Settings
from fourfold.kernels.sweep import redraw
from fourfold.kernels.threads import blocks, in_parallel
from fourfold.summaries.best_points import is_searched
from fourfold.summaries.building import Builder, Need
from fourfold.summaries.clusters import TOTALS
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.outcomes import Outcomes
from fourfold.summaries.rank_sums import Ranked, joining
from fourfold.summaries.ranking import Ranking, Steps
from fourfold.summaries.rare_ranking import AnyRanking
from fourfold.summaries.sets import SummarySet
from fourfold.uncertainty.bounds import critical_values, tails
from fourfold.uncertainty.intervals import Interval
from fourfold.uncertainty.variance import Variance, over_clusters, with_weights

Draw = Callable[[np.random.Generator, int], list[Array]]
"""Gives each measure's values in so many resamples, along a first axis."""

_ROUND = 25
_TABLED_COUNTS = 48
_CACHED_STEPS = 1 << 15


def resample(
    measures: Sequence[Measure],
    summaries: dict[Need, Any],
    builder: Builder | None,
    settings: Settings,
) -> list[Array]:
    """Give each measure's value in each resample and group.

    Counts and ranks of independent, equally weighted rows are drawn from their summary, at a cost
    that does not grow with the rows. Otherwise the rows, or whole clusters, get new weights.
    """
    rows = builder.rows if builder else None
    plain = rows is None or (rows.cluster is None and rows.group is None and not rows.sampled)
    ways: dict[Any, list[Measure]] = {}
    for measure in measures:
        quick = (
            plain and measure.need.layout == "whole" and measure.need.kind in (Confusion, Ranking)
        )
        quick &= not is_searched(measure.need.term)
        ways.setdefault(measure.need.kind if quick else Rows, []).append(measure)
    values: dict[Measure, Array] = {}
    for way, some in ways.items():
        if way is Confusion:
            draw = _of_counts(some, summaries[some[0].need])
        else:
            assert builder
            ranking = builder.ranking if way is Ranking else None
            draw = _of_ranks(some, ranking) if ranking else of_rows([(builder, some)])
        values.update(zip(some, run(draw, settings), strict=True))
    return [values[measure] for measure in measures]


def run(draw: Draw, settings: Settings) -> list[Array]:
    """Draw in rounds that each have their own seed, so that threads do not change the result."""
    resamples, seed = settings.n_resamples, settings.random_state

    def one_round(start: int) -> list[Array]:
        with np.errstate(all="ignore"):
            return draw(np.random.default_rng([seed, start]), min(_ROUND, resamples - start))

    rounds = in_parallel(one_round, range(0, resamples, _ROUND))
    return [np.concatenate(parts) for parts in zip(*rounds, strict=True)]


def of_rows(models: Sequence[tuple[Builder, Sequence[Measure]]]) -> Draw:
    """Draw rows or clusters with replacement. Every model sees the same resample."""
    rows = models[0][0].rows

    def weights(generator: np.random.Generator) -> Array:
        if rows.cluster is None and rows.frequency is not None:
            cases = rows.frequency.sum()
            times = generator.multinomial(round(cases), rows.frequency / cases) / rows.frequency
        elif rows.cluster is None:
            times = np.bincount(generator.integers(len(rows), size=len(rows)), minlength=len(rows))
        else:
            count = int(rows.cluster.max()) + 1
            times = np.bincount(generator.integers(count, size=count), minlength=count)[
                rows.cluster
            ]
        return times * (1.0 if rows.weight is None else rows.weight)

    def draw(generator: np.random.Generator, count: int) -> list[Array]:
        drawn = []
        for _ in range(count):
            weight, values = weights(generator), []
            for builder, measures in models:
                built = builder.build([measure.need for measure in measures], weight)
                values += [measure.formula(built[measure.need].view()) for measure in measures]
            drawn.append(values)
        return [np.array(values) for values in zip(*drawn, strict=True)]

    return draw


def _of_counts(measures: Sequence[Measure], summary: Outcomes | Confusion) -> Draw:
    cells = summary.weight.ravel()

    def draw(generator: np.random.Generator, count: int) -> list[Array]:
        drawn = generator.multinomial(round(cells.sum()), cells / cells.sum(), count) * 1.0
        if isinstance(summary, Outcomes):
            view = Outcomes(drawn.T, drawn.T).view()
        else:
            true, predicted = np.tile(summary.true, count), np.tile(summary.predicted, count)
            group, weight = np.arange(count).repeat(cells.size), drawn.ravel()
            view = Confusion(group, true, predicted, weight, weight, count, summary.classes).view()
        return [np.reshape(measure.formula(view), (count, 1)) for measure in measures]

    return draw


@cache
def _poisson_tables() -> tuple[Array, Array]:
    """For each small mean: its cumulative distribution in 32 bits, and a guide to its top ten."""
    means, outcomes = np.arange(_TABLED_COUNTS)[:, None], np.arange(1, 128)
    chances = np.exp(-means) * np.c_[np.ones(_TABLED_COUNTS), np.cumprod(means / outcomes, axis=1)]
    limits = np.round(chances.cumsum(axis=1) * 2.0**32).astype(np.int64)
    starts = np.arange(1025) << 22
    first, last = (
        np.array([row.searchsorted(x, "right") for row in limits])
        for x in (starts[:-1], starts[1:] - 1)
    )
    return limits, (first + 128 * (first != last)).astype(np.uint8)


def _of_ranks(measures: Sequence[Measure], ranking: AnyRanking) -> Draw:
    """Give each run of equal labels a Poisson count, as giving each of its rows one would."""
    table = ranking.sweep(ranking.whole(), ranking.masses())[0]
    if all(measure.metric.interval == "delong" for measure in measures):
        # To the ROC curve, positives with no negative among them are one step.
        tied, passed = table[3] > 0, table[4] > 0
        starts = np.flatnonzero(np.r_[True, passed[1:] | tied[1:] | tied[:-1]])
        table = np.add.reduceat(table, starts, axis=1)
    counts = np.minimum(table, _TABLED_COUNTS).astype(np.uint8)
    kinds, words = 2 + np.flatnonzero(counts[2:].any(axis=1)), np.count_nonzero(counts[2:]) // 2 + 1
    kind, place = np.nonzero(counts[2:] == _TABLED_COUNTS)
    means = table[2 + kind, place]

    def draw(generator: np.random.Generator, count: int) -> list[Array]:
        parts = blocks(count, max(_CACHED_STEPS // counts.shape[1], 1))
        room = np.zeros((5, -(-count // len(parts)), counts.shape[1]))
        drawn = []
        for size in (part.stop - part.start for part in parts):
            room[2 + kind, :size, place] = generator.poisson(means, (size, means.size)).T
            bits = generator.bit_generator.random_raw((size, words)).view(np.uint32)
            redraw(counts, kinds, bits, *_poisson_tables(), room)
            tp, fp, new_tp, new_fp, _ = room[:, :size]
            steps = Steps(tp, fp, new_tp, new_fp, tp[:, -1:], fp[:, -1:])
            terms = {m.need.term for m in measures if m.need.term}
            totals = {term: joining(term).reduce(term(steps), 1, keepdims=True) for term in terms}
            views = {term: Ranked(x, *np.array(steps[4:])) for term, x in totals.items()}
            drawn.append([m.formula(views[m.need.term]) for m in measures if m.need.term])
        return [np.concatenate(values) for values in zip(*drawn, strict=True)]

    return draw


def percentiles(values: Array, confidence: float) -> Interval:
    """Give the percentile interval of the resamples in which the metric is defined."""
    ordered, defined = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    places = np.multiply.outer(tails(confidence), defined + 1) - 1
    # Rounding outwards keeps the coverage, and never mixes a finite value with an infinite one.
    places[::2], places[1::2] = np.floor(places[::2] + 1e-9), np.ceil(places[1::2] - 1e-9)
    places = np.clip(places, 0, np.maximum(defined - 1, 0)).astype(np.intp)
    with np.errstate(all="ignore"):
        deviations = values - np.nansum(values, axis=0) / defined
        stderr = np.sqrt(np.nansum(deviations**2, axis=0) / (defined - 1))
    stderr = np.where(np.isinf(values).any(axis=0), np.nan, stderr)
    return Interval(np.take_along_axis(ordered, places, axis=0), stderr, "bootstrap")


@np.errstate(all="ignore")
def expanded(bounds: Array, value: Array, summaries: SummarySet, confidence: float) -> Array:
    """Stretch percentiles as few or unequal clusters, or weights, would a mean's interval."""
    if clusters := summaries.clusters:
        weight = clusters.sizes.weight
        design = over_clusters(weight, clusters, summaries.groups)
        factor = design.value / clusters.by_group(weight * weight, summaries.groups)
    else:
        design = with_weights(Variance(np.ones(value.size)), summaries.summaries.get(TOTALS))
        factor = design.value
    if design.degrees is None:
        return bounds
    wider = critical_values(confidence, design.degrees) / critical_values(confidence, None)
    return np.where(np.isfinite(value), value + (bounds - value) * wider * np.sqrt(factor), bounds)
