"""Where one model beats another: pairs of models, compared within each slice."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from fourfold.analysis.pairs import Contest, joined
from fourfold.errors import InputError, counted, option
from fourfold.estimate import Estimate
from fourfold.inputs.containers import Array
from fourfold.inputs.labels import in_order
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import Settings
from fourfold.inputs.slices import Slices
from fourfold.kernels.coding import order_and_ends
from fourfold.planning.plan import Plan
from fourfold.result import Table
from fourfold.sources.origin import Origin
from fourfold.summaries.clusters import TOTALS
from fourfold.summaries.sets import SummarySet
from fourfold.uncertainty.differences import differences
from fourfold.uncertainty.estimates import estimate
from fourfold.uncertainty.pair_sums import Pairs
from fourfold.uncertainty.paired import Paired
from fourfold.uncertainty.significance import holm

_MOST_TESTS = 2_000_000


def estimates_of(plan: Plan, summaries: SummarySet) -> dict[str, Estimate]:
    """Estimate a plan's metrics for one model."""
    found = estimate(plan.measures, summaries, plan.settings)
    return {name: one.overall(plan.task.classes) for name, one in found.items()}


def paired_on(plan: Plan, rows: Sequence[Rows], unit: float) -> Paired:
    """Summarise each model's `rows` for a plan's only metric, and for no table or baseline."""
    wanted = [need for need in plan.needs.overall if need in (plan.measures[0].need, TOTALS)]
    return Paired([SummarySet.of_groups(x, wanted, plan.needs, unit, paired=True) for x in rows])


def own_estimates(plan: Plan, paired: Paired, settings: Settings) -> list[Estimate]:
    """Estimate a plan's only metric for each model alone."""
    each = (estimate(plan.measures, one, settings)[plan.measures[0].name] for one in paired.sets)
    return [one.overall(plan.task.classes) for one in each]


def contest_of_rows(
    plan: Plan, rows: Sequence[Rows], unit: float, pairs: Pairs, family: int = 1
) -> Contest:
    """Compare models, of which each has its `rows`, on a plan's only metric."""
    (measure,), paired, settings = plan.measures, paired_on(plan, rows, unit), plan.settings
    with_intervals = cache(partial(own_estimates, plan, paired, settings))
    # A verdict reads the models' own intervals only if the metric has an ideal value.
    directed = isinstance(measure.metric.better, str)
    own = (
        own_estimates(plan, paired, replace(settings, interval=None))
        if directed
        else with_intervals()
    )
    found = differences(measure, paired, own, pairs, settings, family, with_intervals)
    return Contest(measure, own, pairs, found, paired.units)


def slices_table(
    plan: Plan, rows: Sequence[Rows], unit: float, origin: Origin, names: Array, pairs: Pairs
) -> Table:
    """Test each pair in each slice on the first metric, and correct for all those tests."""
    slices = Slices.of_keys(origin.slices, plan.profile.slice_names, plan.profile.slice_floats)
    group, labels = rows[0].group, slices.labels()
    if len(labels) * pairs.size > _MOST_TESTS:
        raise InputError(
            f"{counted(pairs.size, 'pair')} of models in {counted(len(labels), 'slice')} are too "
            f"many to list. Name a {option('reference')}, or pass fewer slices in {option('by')}."
        )
    members, alone = members_of(group, len(labels)), replace(plan, measures=plan.measures[:1])
    places = [{key: at for at, key in enumerate(in_order(set(own)))} for own in slices.keys]
    order = sorted(
        (at for at, own in enumerate(members) if own.size),
        key=lambda at: [place[own[at]] for place, own in zip(places, slices.keys, strict=True)],
    )
    contests, cases = [], []
    for at in order:
        own = within(rows, members[at])
        contests.append(contest_of_rows(alone, own, unit, pairs, family=len(order)))
        cases.append(own[0].cases)
    adjusted = holm(np.concatenate([one.found.p_value for one in contests]))
    found = joined(
        [
            _values(one) | one.table(names, p_adjusted, plan.settings.confidence)
            for one, p_adjusted in zip(contests, adjusted.reshape(len(order), -1), strict=True)
        ]
    )
    owner = np.repeat(order, pairs.size).tolist()
    table: Table = {"slice": [labels[at] for at in owner]}
    for name, keys in zip(slices.names, slices.keys, strict=True):
        taken = name in found or name in (*table, "rows")
        table[f"{name}_" if taken else name] = [keys[at] for at in owner]
    table["rows"] = np.repeat(cases, pairs.size).tolist()
    return table | {name: found[name] for name in ("model", "reference", "metric")} | found


def members_of(group: Array, groups: int) -> list[Array]:
    """List the rows of each group."""
    order, ends = order_and_ends(group, groups)
    return np.split(order, ends[:-1])


def within(rows: Sequence[Rows], members: Array) -> list[Rows]:
    """Give each model's rows of one slice, with clusters numbered anew."""
    taken = [one.unsliced().take(members) for one in rows]
    numbered = {
        name: np.unique(codes, return_inverse=True)[1].astype(codes.dtype)
        for name in ("cluster", "block")
        if (codes := getattr(taken[0], name)) is not None
    }
    return [one.but(**numbered) for one in taken]


def _values(contest: Contest) -> Table:
    value = np.array([one.value for one in contest.estimates])
    return {"value": value[contest.pairs.model], "reference_value": value[contest.pairs.reference]}
