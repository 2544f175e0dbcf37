"""Sums of a term over the steps of a ranking, with each row's influence on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.kernels.coding import add_looked_up, look_up
from fourfold.kernels.sweep import pull_back
from fourfold.kernels.threads import in_parallel
from fourfold.summaries.base import Detail, Smooth, Term, defined, quotient, unbiased
from fourfold.summaries.derivatives import differentiate
from fourfold.summaries.rank_influence import BlockInfluence, Blocks, Places
from fourfold.summaries.ranking import Ranking, Steps, SweepChunk
from fourfold.summaries.rare_ranking import AnyRanking

# The part of a negative that centres the misses of average precision's intervals in simulations.
# Jeffreys' 0.5 covers 98% and more, and with none, 20 unweighted positives overstate the floor.
_UNSEEN = 0.3


class Ranked(NamedTuple):
    """What a formula over ranked scores reads."""

    total: Any
    """The term, added up over the steps; for a term marked `greatest`, its maximum."""
    positives: Any
    negatives: Any


def greatest(function: Any) -> Any:
    """Mark a term whose maximum over the steps is wanted instead of its sum."""
    function.greatest = True
    return function


def top_heavy(function: Any) -> Any:
    """Mark a term that the highest-scoring negatives weigh on, so that its sum tends to be high."""
    function.top_heavy = True
    return function


class Partial(NamedTuple):
    """A term over some segments of a sweep. Partials of neighbouring score ranges join."""

    total: Array
    moments: Any = None
    """As `pull_back` fills them."""
    class_gradients: Any = None
    """The gradient of each segment's total in the weight of all negatives and all positives."""
    cautious: Any = None
    influences: Any = None
    """Of each of the chunk's `blocks`; without those, as `pull_back` fills them."""
    blocks: Any = None


@dataclass(frozen=True, slots=True)
class RankSums(Smooth):
    """A term's total in each group. Other arrays have a last axis for negatives and positives."""

    total: Array
    weight: Array
    square: Any = None
    mean_influence: Any = None
    influence_squares: Any = None
    influences: BlockInfluence | None = None
    cautious: Any = None
    """For a `top_heavy` term, the total had part of one more negative outranked every row."""

    @classmethod
    def joined(cls, parts: Sequence["RankSums"]) -> "RankSums":
        """Put the groups of several summaries one after another, without their rows."""
        each = zip(*map(attrgetter(*cls.__slots__), map(cls.without_rows, parts)), strict=True)
        sums: list[Any] = [None if x[0] is None else np.concatenate(x) for x in each]
        return cls(*sums)

    def view(self) -> Ranked:
        return Ranked(self.total, self.weight[:, 1], self.weight[:, 0])

    def without_rows(self) -> "RankSums":
        return replace(self, influences=None) if self.influences else self

    def class_sizes(self) -> Array:
        """Give the effective number of negatives and of positives."""
        return quotient(self.weight**2, self.square)

    def size(self) -> Array:
        return self.class_sizes().min(axis=1)

    def variance(self, gradient: Ranked) -> Array:
        scale, direct = self._gradients(gradient)
        mean = scale * self.mean_influence + direct
        spread = scale**2 * self.influence_squares + self.square * mean**2
        return (spread * unbiased(self.class_sizes())).sum(axis=1)

    def influence(self, gradient: Ranked, rows: Rows) -> Array:
        return look_up(*self._by_block(gradient, rows))

    def add_influence(self, gradient: Ranked, rows: Rows, total: Array) -> None:
        influences, block = self._by_block(gradient, rows)
        add_looked_up(defined(influences), block, total)

    def _by_block(self, gradient: Ranked, rows: Rows) -> tuple[Array, Array]:
        scale, direct = self._gradients(gradient)
        factor = np.sqrt(unbiased(self.class_sizes())) if rows.cluster is None else np.ones((1, 2))
        assert self.influences
        return self.influences.by_block(
            scale * factor, direct * factor
        ), self.influences.places.block

    def _gradients(self, gradient: Ranked) -> tuple[Array, Array]:
        scale, direct = np.empty((len(self.total), 1)), np.empty(self.weight.shape)
        scale[:, 0], direct[:, 1], direct[:, 0] = gradient
        return scale, direct


def sum_steps(ranking: AnyRanking, terms: Sequence[Term], detail: Detail) -> list[RankSums]:
    """Add up several terms in one sweep."""
    chunks = ranking.chunks()
    if not detail and len(chunks) == ranking.groups == 1:
        steps = _all_steps(ranking, chunks[0])
        totals = np.array([[steps.negatives, steps.positives]])
        return [RankSums(np.array([joining(term).reduce(term(steps))]), totals) for term in terms]
    totals = ranking.class_totals()
    squares = ranking.class_totals(squared=True)[:, 0] if detail else totals[:, 0]
    swept = in_parallel(
        lambda part: sweep_terms(ranking, part, totals, squares, terms, detail), chunks
    )
    summaries, places = [], None
    if detail == Detail.INFLUENCE:
        places = Places.of_sweep(ranking, chunks, [partials[0].blocks for partials in swept])
    for term, partials in zip(terms, zip(*swept, strict=True), strict=True):
        summary, keep, lift = combine(term, partials, totals)
        if places:
            local = np.concatenate([part.influences for part in partials], axis=-1).ravel()
            summary = replace(summary, influences=BlockInfluence(places, local, keep, lift))
        summaries.append(summary)
    return summaries


def sum_term(ranking: AnyRanking, term: Term) -> Ranked:
    """Add up a term over one group, in Python's floats, on which formulas run faster."""
    chunks = ranking.chunks()
    if len(chunks) > 1:
        (summary,) = sum_steps(ranking, [term], Detail.VALUES)
        return Ranked(*(field.item() for field in summary.view()))
    steps = _all_steps(ranking, chunks[0])
    total = joining(term).reduce(term(steps))
    return Ranked(float(total), float(steps.positives), float(steps.negatives))


def _all_steps(ranking: AnyRanking, whole: SweepChunk) -> Steps:
    """Sweep one group in one chunk, whose last step then has the classes' totals."""
    table, _ = ranking.sweep(whole, ranking.masses())
    return Steps(table[0], table[1], table[2], table[3], table[0, -1], table[1, -1])


def sweep_terms(
    ranking: AnyRanking,
    chunk: SweepChunk,
    totals: Array,
    negative_squares: Array,
    terms: Sequence[Term],
    detail: Detail,
) -> list[Partial]:
    """Take one chunk.

    `totals` has the weight of each group's negatives and positives, here or elsewhere, and
    `negative_squares` the negatives' squared weights.
    """
    table, ends = ranking.sweep(chunk, ranking.masses())
    steps = steps_of(table, ends, totals[chunk.group])
    if not detail:
        return [Partial(total_of(term, term(steps), ends)) for term in terms]
    squares, blocks, partials = table, None, []
    if ranking.square is not ranking.weight:
        squares = ranking.sweep(chunk, ranking.masses(squared=True))[0]
    numbered = detail == Detail.INFLUENCE
    if numbered and isinstance(ranking, Ranking):
        counts = table if ranking.weight is None else ranking.sweep(chunk, (None, 1))[0]
        blocks = Blocks.of_steps(counts[2:], ends)
    for term in terms:
        one = _differentiated(term, steps, ends, squares[2:], numbered)
        if blocks:
            one = one._replace(influences=np.take(one.influences, blocks.picks), blocks=blocks)
        if _is_marked(term, "top_heavy"):
            unseen = _UNSEEN * quotient(negative_squares, totals[:, 0])[chunk.group]
            unseen = unseen.repeat(np.diff(ends, prepend=0)) if ends.size > 1 else unseen
            one = one._replace(
                cautious=total_of(term, term(steps._replace(fp=steps.fp + unseen)), ends)
            )
        partials.append(one)
    return partials


def steps_of(table: Array, ends: Array, totals: Array) -> Steps:
    """Give a sweep's table the class totals of each step's segment."""
    if ends.size == 1:
        return Steps(table[0], table[1], table[2], table[3], totals[0, 1], totals[0, 0])
    negatives, positives = totals.T.repeat(np.diff(ends, prepend=0), axis=1)
    return Steps(table[0], table[1], table[2], table[3], positives, negatives)


def _is_marked(term: Term, mark: str) -> bool:
    """Look at the term's function, or at the one that it restates for a prevalence."""
    return hasattr(dict(term.settings).get("term", term).function, mark)


def joining(term: Term) -> np.ufunc:
    """Give what joins a term's values over the steps."""
    return np.maximum if _is_marked(term, "greatest") else np.add


def total_of(term: Term, values: Array, ends: Array) -> Array:
    """Reduce a term's values over the steps of each segment."""
    join = joining(term)
    if ends.size == 1:
        return join.reduce(values, keepdims=True)
    return join.reduceat(values, np.append(0, ends[:-1]))


def _differentiated(
    term: Term, steps: Steps, ends: Array, squares: Array, numbered: bool
) -> Partial:
    def at_the_top(values: Array) -> Array:
        lengths = np.diff(ends, prepend=0)
        tops = np.flatnonzero(values == total_of(term, values, ends).repeat(lengths))
        seed = np.zeros(values.size)
        seed[tops[tops.searchsorted(ends - lengths)]] = 1
        return seed

    values, gradient = differentiate(
        term, steps, at_the_top if _is_marked(term, "greatest") else 1.0
    )
    gradients, moments = np.empty((4, values.size)), np.empty((4, ends.size, 2))
    gradients[0], gradients[1], gradients[2], gradients[3] = gradient[:4]
    influences = np.empty((3, values.size)) if numbered else None
    pull_back(gradients, squares, ends, influences, moments)
    class_gradients = np.empty((ends.size, 2))
    for side, field in enumerate((gradient.negatives, gradient.positives)):
        if ends.size > 1:
            field = np.add.reduceat(np.broadcast_to(field, values.shape), np.append(0, ends[:-1]))
        class_gradients[:, side] = field
    return Partial(total_of(term, values, ends), moments, class_gradients, None, influences)


def combine(term: Term, partials: Sequence[Partial], totals: Array) -> tuple[RankSums, Any, Any]:
    """Join segments: one for each group in turn, and so on from the highest score down.

    Also gives, for each segment, the factor and the addend that make its influence values final.
    """
    total = partials[0].total if len(partials) == 1 else np.concatenate([p.total for p in partials])
    groups, chained = len(totals), total.size > len(totals)
    joined = joining(term).reduce(total.reshape(-1, groups)) if chained else total
    if partials[0].moments is None:
        return RankSums(joined, totals), None, None
    square, mean, spread, carried = np.concatenate([p.moments for p in partials], axis=1)
    lift = np.concatenate([p.class_gradients for p in partials])
    keep: Array = np.ones((total.size, 1))
    cautious = None
    if partials[0].cautious is not None:
        cautious = np.concatenate([p.cautious for p in partials]).reshape(-1, groups).sum(0)
    if not chained:
        return RankSums(joined, totals, square, mean + lift, spread, None, cautious), keep, lift
    square, mean, spread, carried, lift, keep = (
        x.reshape(-1, groups, x.shape[-1]) for x in (square, mean, spread, carried, lift, keep)
    )
    if _is_marked(term, "greatest"):
        keep[np.arange(len(keep))[:, None] != total.reshape(-1, groups).argmax(axis=0)] = 0
    later = np.zeros(lift.shape)
    (keep * carried)[:0:-1].cumsum(axis=0, out=later[-2::-1])
    lift = later + (keep * lift).sum(axis=0)
    mean, all_squares = keep * mean + lift, square.sum(axis=0)
    overall = quotient((square * mean).sum(axis=0), all_squares)
    spread = (keep * spread + square * (mean - overall) ** 2).sum(axis=0)
    summary = RankSums(joined, totals, all_squares, overall, spread, None, cautious)
    return summary, keep.reshape(-1, 1), lift.reshape(-1, 2)
