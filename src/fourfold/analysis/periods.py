"""Metrics in each period, in time order and with gaps, and what has changed."""

from typing import Any

import numpy as np

from fourfold.analysis.changes import changes_table
from fourfold.analysis.slices import key_columns
from fourfold.errors import InputError, Note, counted, option
from fourfold.inputs.clock import parted
from fourfold.inputs.containers import Array
from fourfold.inputs.keys import united
from fourfold.inputs.rows import Rows
from fourfold.inputs.slices import Slices
from fourfold.inputs.times import NO_ZONE, NUMBERS
from fourfold.inputs.traffic import Traffic
from fourfold.result import Result, Table
from fourfold.summaries.sets import Periods, SummarySet
from fourfold.summaries.timeline import Timeline, slice_keys
from fourfold.tables.classes import with_intervals
from fourfold.tables.traffic import traffic_columns
from fourfold.uncertainty.estimates import Estimates, estimate

_MOST_ROWS = 5_000_000
_FAR, _MANY_EMPTY = 0.8, 10
_THIN = 0.8
"""A period is thinly labelled below this share of what the best-labelled periods have."""


class Calendar:
    """Every period from the first to the last, and where the cells of all rows fall among them."""

    def __init__(self, result: Result, traffic: Traffic) -> None:
        self._result, self._traffic, clock = result, traffic, traffic.clock
        cells = parted(traffic.slices)[0]
        period = clock.period(cells)
        self._first, self.starts = clock.starts(period, cells)
        self._place = clock.positions(period, cells) - self._first
        result.settings["every"] = period.name
        if clock.basis not in (NUMBERS, NO_ZONE):
            result.settings["time_zone"] = clock.basis
        result.data |= {"periods": len(self.starts), "unlabelled": traffic.unlabelled}
        result.data |= {"first_period": self.starts[0], "last_period": self.starts[-1]}

    def table(
        self, periods: Periods | None, found: dict[str, Estimates], slices: Array | None = None
    ) -> Table:
        """Give a row for each period; with the keys of `slices`, for each of those in each."""
        plan, length, traffic = self._result.plan, len(self.starts), self._traffic
        named: Table = {}
        codes, own, count = np.zeros(1, np.intp), np.zeros(self._place.size, np.intp), 1
        if slices is not None:
            keys, (codes, own) = united([slices, slice_keys(traffic.slices)])
            every = Slices.of_keys(keys, traffic.slice_names, plan.profile.slice_floats)
            count = keys.size
            if count * length > _MOST_ROWS:
                raise InputError(
                    f"{counted(count, 'slice')} in {counted(length, 'period')} are too many to "
                    f"list. Pass fewer slices in {option('by')}, or a longer {option('every')}."
                )
        owner = np.arange(count).repeat(length)
        table = traffic_columns(traffic, plan.task, own * length + self._place, owner)
        raw = "selection_rate" in table and plan.settings.prevalence is None
        for name, values in with_intervals(found, plan.settings).items() if periods else ():
            assert periods
            column = np.full(owner.size, np.nan)
            column[codes[periods.owner] * length + periods.position - self._first] = values
            if name.startswith("selection_rate") and raw:
                # It is measured on every row, so the labelled rows' interval is not its own.
                column = np.where(table["labelled"] == 1, column, table.get(name, np.nan))
            table[name] = column
        order = np.arange(owner.size)
        if slices is not None:
            named, by_name = key_columns(every, ("period", *table))
            order = (by_name * length + np.arange(length)[:, None]).ravel()
            named = {name: column[owner[order]].tolist() for name, column in named.items()}
        starts = [self.starts[at] for at in (order % length).tolist()]
        return {"period": starts} | named | {name: x[order] for name, x in table.items()}

    def starts_of(self, periods: Periods) -> list[Any]:
        """Give when each of the groups starts."""
        return [self.starts[at] for at in (periods.position - self._first).tolist()]


def add_periods(result: Result, summaries: SummarySet, traffic: Traffic, slices: Array) -> None:
    """Add the tables "periods" and "changes"; with `slices`, also for each of those."""
    plan, calendar, periods = result.plan, Calendar(result, traffic), summaries.periods
    assert periods
    found = estimate(plan.measures, periods.summaries, plan.settings)
    result.tables["periods"] = overall = calendar.table(periods, found)
    cases = [(measure, 0) for measure in plan.measures]
    starts = calendar.starts_of(periods)
    result.tables["changes"] = changes_table(plan, periods, found, starts, cases)
    warn_of_periods(result, overall)
    if not (summaries.slices and (periods := summaries.slices.periods)):
        return
    found = estimate(plan.measures, periods.summaries, plan.settings)
    result.tables["overall_periods"] = overall
    result.tables["periods"] = calendar.table(periods, found, slices)
    assert result.slices
    cases = [(plan.measures[0], owner) for owner in range(slices.size)]
    table = changes_table(plan, periods, found, calendar.starts_of(periods), cases)
    named, by_name = key_columns(result.slices, table)
    order = by_name[np.argsort(np.array(table["p_adjusted"])[by_name], kind="stable")].tolist()
    named = {name: column.tolist() for name, column in named.items()}
    result.tables["slice_changes"] = {
        k: [x[at] for at in order] for k, x in (named | table).items()
    }


def periods_of_models(
    result: Result, timeline: Timeline, rows: list[Rows], unit: float, names: list[str]
) -> Table:
    """Give each model's metrics in each period."""
    plan, calendar, tables = result.plan, Calendar(result, timeline.traffic), []
    for own in rows:
        timeline.add_periods(whole := SummarySet({}, unit=unit), own, plan.needs)
        periods = whole.periods
        assert periods
        found = estimate(plan.measures, periods.summaries, plan.settings)
        tables.append(calendar.table(periods, found))
    warn_of_periods(result, tables[0])
    # What the models said of rows without a truth was not counted.
    unknown = ("period", "psi", "psi_by_chance", *{"selection_rate"}.difference(found))
    columns = [name for name in tables[0] if name not in unknown]
    return {
        "period": [start for start in calendar.starts for _ in names],
        "model": names * len(calendar.starts),
    } | {name: np.column_stack([one[name] for one in tables]).ravel() for name in columns}


def warn_of_periods(result: Result, table: Table) -> None:
    """Warn of labels that are still to come, and of times that lie far from all others."""
    result.warnings += [*_thinly_labelled(result, table), *_far_apart(table)]


def _far_apart(table: Table) -> list[Note]:
    filled = np.flatnonzero(table["rows"])
    if filled.size < 2 or (gaps := np.diff(filled)).max() < max(_FAR * gaps.sum(), _MANY_EMPTY):
        return []
    before, after = np.split(filled, [gaps.argmax() + 1])
    message = (
        f"No row lies between {table['period'][before[-1]]} and {table['period'][after[0]]}: "
        f"{counted(int(table['rows'][before].sum()), 'row')} before, and "
        f"{table['rows'][after].sum():,} after. If some times are wrong, mend or drop them. They "
        "make the periods long, and intervals then allow too little for errors that linger."
    )
    return [Note("far_apart", message)]


def _thinly_labelled(result: Result, table: Table) -> list[Note]:
    filled = np.flatnonzero(table["rows"])
    rows, share = table["rows"][filled], table["labelled"][filled]
    # Small periods neither set the standard nor meet it.
    telling = 10 * rows >= np.median(rows)
    if not (labelled := share[telling & (share > 0)]).size:
        return []
    usual = np.quantile(labelled, 0.9, method="higher")
    first = np.flatnonzero(telling & (share >= _THIN * usual))[-1] + 1
    if not telling[first:].any():
        return []
    thin, lately = rows.size - first, share[first:] @ rows[first:] / rows[first:].sum()
    result.data["thinly_labelled_since"] = table["period"][filled[first]]
    amount = "no rows" if not lately else f"only {100 * lately:.2g}% of rows"
    message = (
        f"Since {table['period'][filled[first]]}, {amount} are labelled, against {usual:.0%} "
        "earlier. Labels that come first may not be typical, so the metrics of "
        f"{'this period' if thin == 1 else f'these {thin:,} periods'} may yet move."
    )
    return [Note("thinly_labelled", message)]
