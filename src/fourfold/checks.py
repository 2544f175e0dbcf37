"""Rules such as "recall at least 0.9", and whether a report passes them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, inf, isfinite, isnan, log10
from typing import Any, NamedTuple

from fourfold.catalog import canonical, find, held_as
from fourfold.errors import InputError, Note, figure, option, quoted
from fourfold.estimate import Estimate
from fourfold.inputs.settings import Settings, number
from fourfold.result import Result, Table, rows_of
from fourfold.uncertainty.power import normal_quantile, units_for

# For 80% power. Counts are whole, so power zigzags by a point or two about what is aimed for.
_POWER = 0.82


class Rule(NamedTuple):
    """A limit on one metric."""

    metric: str
    at_least: bool
    limit: float

    def __str__(self) -> str:
        return f"{self.metric} {'>=' if self.at_least else '<='} {self.limit:g}"

    def shortfall(self, value: Any) -> Any:
        """Give how far a value is on the wrong side, less what rounding can explain."""
        gap = self.limit - value if self.at_least else value - self.limit
        return gap - 1e-12 * abs(self.limit)


def read_rules(
    at_least: Mapping[str, float] | None, at_most: Mapping[str, float] | None, needed: bool = False
) -> list[Rule]:
    """Check the rules that a user gave; with `needed`, there must be one."""
    rules = []
    for keyword, given in (("at_least", at_least), ("at_most", at_most)):
        if given is not None and not isinstance(given, Mapping):
            raise InputError(f'{keyword} maps metrics to limits, as in {{"recall": 0.9}}.')
        for name, limit in (given or {}).items():
            checked = number(keyword, limit, f"a finite number for {name}", -inf)
            name = canonical(getattr(name, "name", name))
            _refuse_out_of_range(name, checked)
            rules.append(Rule(name, keyword == "at_least", checked))
    if needed and not rules:
        raise InputError(f"Give a rule to check, with {option('at_least')} or {option('at_most')}.")
    return rules


def _refuse_out_of_range(name: str, limit: float) -> None:
    """A limit such as 5 for a rate was meant in per cent, and would pass or fail any model."""
    bounds = find(name)[0].bounds
    if isinstance(bounds, tuple) and not bounds[0] <= limit <= bounds[1]:
        raise InputError(
            f"The limit for {name} is {limit:g}, but it lies from {bounds[0]:g} to {bounds[1]:g}. "
            "Give it on the metric's own scale: 0.05 for 5%."
        )


@dataclass(frozen=True, slots=True)
class Verdict:
    """How one rule fared. `bound` is the number that was tested."""

    rule: str
    metric: str
    limit: float
    estimate: float
    bound: float
    passed: bool
    reason: str
    rows_needed: int | None = None
    """How many rows would pass 80% of the time, were the estimate the truth."""
    model: str | None = None
    """In a comparison, the model that was tested."""
    slice: str | None = None
    """The slice that was tested; None for all rows."""

    def __str__(self) -> str:
        where = "" if self.model is None else f" for {quoted(self.model)}"
        where += "" if self.slice is None else f" in slice {quoted(self.slice)}"
        return f"{'PASS' if self.passed else 'FAIL'} {self.rule}{where}: {self.reason}"


@dataclass(frozen=True, slots=True)
class Check:
    """The verdicts on a set of rules. It is true if all of them pass."""

    rules: list[Verdict]
    warnings: list[Note] = field(default_factory=list)
    """What was not checked."""

    @property
    def passed(self) -> bool:
        """Whether every rule passes."""
        return all(verdict.passed for verdict in self.rules)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join([*map(str, self.rules), *(note.message for note in self.warnings)])

    def table(self) -> Table:
        """Give a row for each verdict."""
        table = {name: [getattr(v, name) for v in self.rules] for name in Verdict.__slots__}
        unused = [name for name in ("model", "slice") if set(table[name]) == {None}]
        return {name: column for name, column in table.items() if name not in unused}


def check_result(
    result: Result,
    overall: Callable[[str], Estimate],
    rules: Sequence[Rule],
    on_bound: bool,
    each_slice: bool,
) -> Check:
    """Test rules on every model and, if asked, in every slice. `overall` looks a metric up."""
    plan, sliced, compared = result.plan, bool(result.slices), result.job == "compare"
    clustered = "clusters" in result.data
    if not (result.metrics or compared):
        raise InputError(f"No row has a truth to check rules on. Pass {option('y_true')}.")
    if each_slice and compared:
        raise InputError(f"{option('each_slice')} is for one model's report. Use evaluate.")
    if each_slice and not sliced:
        raise InputError(f"{option('each_slice')} needs slices. Pass {option('by')} too.")

    def verdict(rule: Rule, found: Estimate, rows: int) -> Verdict:
        bounds = plan.measure(rule.metric).bounds
        return judge(rule, found, on_bound, rows, plan.settings.confidence, bounds, clustered)

    own = [] if compared else rules
    verdicts = [verdict(rule, overall(rule.metric), result.data["rows"]) for rule in own]
    if compared or each_slice:
        parts = rows_of(result.table("bounds"))
        for rule in rules:
            for row, found in _estimates(parts, rule.metric, result.plan.settings):
                one = verdict(rule, found, row.get("rows", result.data["rows"]))
                verdicts.append(replace(one, model=row.get("model"), slice=row.get("slice")))
    if each_slice or "slices" not in result.tables:
        return Check(verdicts)
    message = (
        "Slices were not checked: the rules were tested on all rows together. To test them in "
        f"every slice, pass {option('each_slice', True)}."
    )
    return Check(verdicts, [Note("slices_unchecked", message)])


def _estimates(
    parts: list[dict[str, Any]], metric: str, settings: Settings
) -> Iterator[tuple[dict[str, Any], Estimate]]:
    """Give a metric's estimate for each model or slice of the table "bounds"."""
    held = {row["metric"] for row in parts}
    name = held_as(metric, held, settings)
    if name is None:
        whose = "This report has" if "model" in parts[0] else "The slices have"
        raise InputError(f"{whose} no {metric}; ask for it with {option('metrics')}.")
    for row in parts:
        if row["metric"] == name:
            yield row, Estimate(**{x: row[x] for x in ("value", "reason", "floor", "ceiling")})


def judge(
    rule: Rule,
    found: Estimate,
    on_bound: bool,
    rows: int,
    confidence: float,
    bounds: tuple[float, float],
    clustered: bool = False,
) -> Verdict:
    """Test one rule on the one-sided confidence bound, or else on the estimate."""
    value = found.value
    bound = (found.floor if rule.at_least else found.ceiling) if on_bound else value
    side = f"one-sided {confidence * 100:g}% {'lower' if rule.at_least else 'upper'} bound"
    passed, needed = bool(rule.shortfall(bound) <= 0), None
    if isnan(value):
        reason = f"{rule.metric} is undefined: {found.reason}"
    elif rule.shortfall(value) > 0:
        reason = f"the estimate itself, {figure(value)}, misses"
    elif isnan(bound):
        why = found.reason or "no interval was computed"
        reason = f"there is no bound to test ({why}); pass {option('on', 'estimate')}"
    elif passed:
        reason = f"the estimate is {figure(value)}"
        reason += f" and its {side} is {figure(bound)}" if on_bound else ""
    else:
        reason = (
            f"the estimate, {figure(value)}, meets it but its {side}, {figure(bound)}, does not"
        )
        if abs(value - rule.limit) <= 1e-12 * abs(rule.limit):
            reason += ", and no number of rows would"
        else:
            needed = _rows_needed(rows, value, bound, rule.limit, bounds, confidence)
            reason += ": the test set is too small"
            if needed:
                more = ", in proportionally more clusters" * clustered
                reason += (
                    f"; about {needed:,} rows would do{more} (80% power if the estimate is right)"
                )
    return Verdict(str(rule), rule.metric, rule.limit, value, bound, passed, reason, needed)


def _rows_needed(
    rows: int,
    value: float,
    bound: float,
    limit: float,
    bounds: tuple[float, float],
    confidence: float,
) -> int | None:
    """Give n = ((z s0 + z' s1) / (value - limit))², where z' is for the power.

    s0 and s1 are a row's standard deviations at the limit and at the value; in a bounded range
    they follow Wilson's variance.
    """
    factor, (low, high), spreads = ((value - bound) / (value - limit)) ** 2, bounds, 1.0
    if value == inf and bound > 0:
        # An empty cell is allowed a fixed number of rows, so the bound grows with the others.
        factor, spreads = limit / bound, 0.0
    if not isfinite(factor):
        return None
    if isfinite(high - low) and low < bound < high:
        at_limit = (limit - low) * (high - limit)
        factor *= at_limit / ((bound - low) * (high - bound))
        spreads = ((value - low) * (high - value) / at_limit) ** 0.5
    # So far the factor brings the bound to the limit, which gives a power of a half.
    level = max(confidence, 0.6)
    factor *= units_for(normal_quantile(level), 1, spreads, 1 - level, _POWER)
    return rounded_up(max(rows * factor, rows + 1))


def rounded_up(rows: float) -> int:
    """Round a number of rows up to two digits."""
    step = 10 ** max(int(log10(rows)) - 1, 0)
    return int(ceil(rows / step - 1e-9) * step)
