"""A metric's name, a task and settings, resolved to a summary and a formula over it."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import lru_cache, partial
from operator import methodcaller
from typing import Any

import numpy as np

from fourfold.catalog.applicability import arrangement, check_inputs
from fourfold.catalog.counts import ONE_CLASS
from fourfold.catalog.definition import (
    FROM_THE_TASK,
    REQUIRED,
    Bounds,
    Formula,
    Metric,
    arguments_of,
    is_built_in,
    keywords_of,
    parameters_of,
)
from fourfold.catalog.names import Name, find, parse
from fourfold.catalog.operating import at_the_best, condition, where_level_is_met
from fourfold.catalog.undefined import note_skipped, ratio, remark, undefined_where
from fourfold.errors import InputError, option
from fourfold.inputs.settings import Settings
from fourfold.inputs.task import Task
from fourfold.summaries.base import Term
from fourfold.summaries.building import Need
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.counts import Counts
from fourfold.summaries.derivatives import Traced, plain
from fourfold.summaries.images import ImageMeans
from fourfold.summaries.rank_sums import Ranked
from fourfold.summaries.ranking import Ranking, Steps

_TWO_CLASSES = Task("binary", (False, True), 2)


@dataclass(frozen=True, eq=False)
class Measure:
    """A metric made ready for one task."""

    name: str
    metric: Metric
    need: Need
    formula: Callable[[Any], Any]
    bounds: Bounds
    settings: dict[str, Any]
    """The keywords that it reads, defaults included. Those that its name sets are not here."""
    average: str | None = None
    proportion: bool = False
    recipe: tuple[Any, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        # Decorated formulas cannot be pickled by name, so the other side looks the metric up.
        return _bind_again, (self.name, self.metric.case, self.recipe)

    @property
    def title(self) -> str:
        """The name for people."""
        return parse(self.name)._replace(metric=self.metric).title

    @property
    def unaveraged(self) -> str:
        """The name of the same metric for one class, label or output."""
        return parse(self.name).averaged(None)

    def scale(self, unit: float) -> float:
        """Give the factor for a value from rows in which a weight of 1 stands for `unit`."""
        return unit if self.metric.total else 1.0

    def badness(self, value: Any) -> Any:
        """Put values on a scale on which greater is worse."""
        better = self.metric.better
        if better is None or isinstance(better, str):
            return value if better == "lower" else -value
        return abs(value - better)


class _Portable(Measure):
    """A user's measure that takes its formula along, since a Dask worker cannot look it up."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Portable, tuple(getattr(self, x.name) for x in fields(self))


def resolve(name: str, task: Task, settings: Settings, row_costs: bool = False) -> Measure:
    """Prepare a metric, or say why it does not apply. `row_costs` says costs vary by row."""
    entry, average, _ = parsed = parse(name)
    key = str(parsed)
    check_inputs(key, entry, task)
    if entry.sides:
        sides = _sides(parsed, task, settings, row_costs)
        return _bind_at_level(key, task.kind, len(task.classes), task.listed, *sides)
    if row_costs and "row_costs" in entry.variants:
        entry = entry.variants["row_costs"]
    elif task.kind == "values":
        entry = _for_values(entry, task, settings)
    elif not average:
        entry = entry.variants.get(task.kind, entry)
    given = tuple(
        getattr(task, x) if x in FROM_THE_TASK else settings.get(x) for x in keywords_of(entry)
    )
    classes = len(task.classes)
    return _bind(
        key, entry, average, task.kind, classes, task.unaveraged, settings.prevalence, given
    )


def _for_values(entry: Metric, task: Task, settings: Settings) -> Metric:
    case = ["lower"] * (settings.better == "lower") + ["share"] * task.zero_or_one
    return entry.variants.get(" ".join(case), entry)


@lru_cache(maxsize=1024)
def _bind(
    name: str,
    entry: Metric,
    average: str | None,
    kind: str,
    classes: int,
    unaveraged: tuple[int, ...],
    prevalence: float | None,
    given: tuple[Any, ...],
) -> Measure:
    recipe = (average, kind, classes, unaveraged, prevalence, given)
    settings = {
        setting: default if value is None else value
        for (setting, default), value in zip(keywords_of(entry).items(), given, strict=True)
    }
    parsed = parse(name)
    spelled = dict(parsed.parameters)
    values = parameters_of(entry) | settings | spelled
    if lacking := [x for x, value in values.items() if value is REQUIRED]:
        raise InputError(f"{name} needs {lacking[0]}. Write {entry.name}({lacking[0]}=...).")

    def own(function: Any, skip: int = 1) -> dict[str, Any]:
        # Defaults stay where they are, since a term's settings must be hashable.
        return {
            x: values[x]
            for x, usual in arguments_of(function, skip).items()
            if x in settings or x in spelled or (usual is REQUIRED and x in values)
        }

    formula: Formula = partial(entry.formula, **own(entry.formula))
    if entry.summary is Confusion and not is_built_in(entry):
        formula = partial(_on_arrays, formula)
    term = Term(entry.term, tuple(own(entry.term).items())) if entry.term else None
    bounds = entry.bounds(**own(entry.bounds, 0)) if callable(entry.bounds) else entry.bounds
    if entry.summary is ImageMeans and prevalence is not None:
        raise InputError(f"{name} cannot be restated for a {option('prevalence')}. Leave one out.")
    layout, average = arrangement(parsed, entry, kind, classes)
    if average and layout != "pooled":
        included = ~np.isin(np.arange(classes), unaveraged)
        formula = partial(averaged, formula, average, included, kind == "binary")
    restated = prevalence is not None and (bool(average) or not entry.steady)
    if prevalence and restated and entry.summary is Confusion:
        formula = partial(_counts_at, formula, prevalence)
    elif prevalence and restated and entry.summary is Ranking:
        formula = partial(_ranked_at, formula, prevalence)
        term = Term(_steps_at, (("term", term), ("prevalence", prevalence)))
    proportion = entry.proportion and not average and not restated
    need = Need(entry.summary, term, layout)
    settings = {x: value for x, value in settings.items() if x not in (*FROM_THE_TASK, *spelled)}
    return Measure(name, entry, need, formula, bounds, settings, average, proportion, recipe)


def _bind_again(name: str, case: str, recipe: tuple[Any, ...]) -> Measure:
    entry = find(name)[0]
    if entry.sides:
        return _bind_at_level(name, *recipe)
    return _bind(name, entry.variants.get(case, entry), *recipe)


def _sides(name: Name, task: Task, settings: Settings, row_costs: bool) -> list[Measure]:
    """Prepare the two count metrics of ``A@B:level``, for one class against the rest."""
    best, held, _ = name.metric.sides
    if task.kind == "binary":
        best = best._replace(average=name.average)
    elif held.average:
        raise InputError(
            f"In {name}, each class meets the level at its own threshold. Write "
            f"{held.averaged(None)} after the @."
        )
    unpriced = row_costs or (settings.cost_fp is None and settings.cost_fn is None)
    if unpriced and any("row_costs" in side.metric.variants for side in (best, held)):
        raise InputError(
            f"{name} needs {option('cost_fp')} and {option('cost_fn')}, each as one number. "
            "For costs that vary, tune the threshold."
        )
    return [resolve(str(side), _TWO_CLASSES, settings) for side in (best, held)]


@lru_cache(maxsize=1024)
def _bind_at_level(
    name: str, kind: str, classes: int, listed_classes: int, best: Measure, held: Measure
) -> Measure:
    entry = (parsed := parse(name)).metric
    level, recipe = entry.sides[2], (kind, classes, listed_classes, best, held)
    first, second = (x if is_built_in(x.metric) else _Portable(**vars(x)) for x in (best, held))
    term = Term(where_level_is_met, (("best", first), ("held", second), ("level", level)))
    rule = condition(held.metric, held.name, level)
    formula: Formula = partial(
        at_the_best, reason=f"there is no threshold at which {rule} and {best.name} is defined"
    )
    layout, average = ("whole", None)
    if kind != "binary":
        layout, average = arrangement(parsed, entry, kind, classes)
    if average and layout != "pooled":
        formula = partial(averaged, formula, average, np.arange(classes) < listed_classes, False)
    need, settings = Need(Ranking, term, layout), best.settings | held.settings
    return Measure(name, entry, need, formula, best.bounds, settings, average, False, recipe)


def averaged(formula: Formula, how: str, included: Any, binary: bool, view: Any) -> Any:
    """Join a formula's values over the classes, labels or outputs that are `included`."""
    if binary:
        view = view.both_classes()
    total: Any = methodcaller("sum", -1)
    if isinstance(view, Counts):
        total, included = view.over_classes, view.among(included)
    if how == "micro":
        return formula(Counts(*(total(field * included) for field in view)))
    values = formula(view)
    if how == "sum":
        return total(values)
    if how == "max":
        return plain(values).max(-1)
    undefined = np.isnan(values)
    note_skipped((included > 0) & undefined)
    used = included * 1.0 * ~undefined
    weight = view.positives * used if how == "weighted" else used
    return ratio(
        total(np.where(weight > 0, values, 0.0) * weight), total(weight), "no class has rows"
    )


def _on_arrays(formula: Formula, counts: Counts) -> Any:
    """Run a user's formula; if it branches or calls `math`, on one set of counts at a time."""
    try:
        return formula(counts)
    except (TypeError, ValueError):
        if isinstance(counts.tp, Traced):
            raise
    cells = np.broadcast(*counts)
    return np.reshape([formula(Counts(*cell)) for cell in cells], cells.shape).astype(np.float64)


def _counts_at(formula: Formula, prevalence: float, counts: Counts) -> Any:
    remark((counts.positives == 0) | (counts.negatives == 0), ONE_CLASS)
    return formula(counts.at_prevalence(prevalence))


def _ranked_at(formula: Formula, prevalence: float, r: Ranked) -> Any:
    everyone = r.positives + r.negatives
    value = formula(Ranked(r.total, prevalence * everyone, (1 - prevalence) * everyone))
    return undefined_where(r.positives * r.negatives == 0, value, ONE_CLASS)


def _steps_at(steps: Steps, term: Term, prevalence: float) -> Any:
    return term(steps.at_prevalence(prevalence))
