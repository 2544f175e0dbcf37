"""The `metric` decorator, and the register that it fills."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from math import inf
from typing import Any, overload

from fourfold.errors import InputError, listed, quoted
from fourfold.inputs.settings import KEYWORDS, PARAMETERS, Checker
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.means import Means
from fourfold.summaries.moments import Moments
from fourfold.summaries.ranking import Ranking

Formula = Callable[..., Any]
Bounds = tuple[float, float]
REQUIRED = inspect.Parameter.empty
FROM_THE_TASK = ("places",)
"""Parameters of formulas that the `Task` fills in."""


@dataclass(frozen=True, eq=False)
class Metric:
    """A formula and what is known about it. The keywords of `metric` explain the fields."""

    name: str
    formula: Formula
    summary: type
    term: Formula | None
    reads: str
    better: str | float | None
    bounds: Bounds | Callable[..., Bounds]
    aliases: tuple[str, ...]
    title: str
    meaning: str
    equation: str = ""
    use: str = ""
    misleads: str = ""
    source: str = ""
    proportion: bool = False
    total: bool = False
    steady: bool = False
    interval: str = "auto"
    over_outputs: str = "macro"
    checks: dict[str, Checker] = field(default_factory=dict)
    """How each parameter is checked. Its default is in the signature of the formula or term."""
    added_by: tuple[str, ...] = ()
    """The keywords that add a built-in metric to the usual set."""
    short_forms: tuple[str, ...] = ()
    """Names of a built-in metric that hold a parameter, such as "f{beta}"."""
    example: dict[str, Any] = field(default_factory=dict)
    """The parameters of the worked example, where their defaults will not do."""
    case: str = ""
    sides: tuple[Any, ...] = ()
    """For ``A@B:level``: the `Name` of A, that of B, and the level."""
    variants: dict[str, "Metric"] = field(default_factory=dict)

    def __call__(self, *args: Any, **settings: Any) -> Any:
        return self.formula(*args, **settings)

    def variant(self, case: str, **changes: Any) -> Callable[[Formula], Formula]:
        """Give the metric another formula for "multiclass", "multilabel" or "row_costs"."""

        def register(formula: Formula) -> Formula:
            self.variants[case] = replace(self, formula=formula, case=case, variants={}, **changes)
            return formula

        return register


_by_name: dict[str, Metric] = {}
_TAKES_A_TERM = {Confusion: False, Moments: False, Means: True, Ranking: True}


def all_metrics() -> list[Metric]:
    """List the catalogue, users' metrics included."""
    return list(dict.fromkeys(_by_name.values()))


def named(spelling: str) -> Metric | None:
    """Look up a name or alias that `normalised` has been applied to."""
    return _by_name.get(spelling)


def all_spellings() -> list[str]:
    """List every name and alias."""
    return list(_by_name)


@lru_cache(maxsize=1024)
def normalised(name: str) -> str:
    """Ignore letter case, and read spaces and hyphens between words as underscores."""
    return re.sub(r"[\s-]+(?=\w)", "_", name.strip().casefold())


def arguments_of(function: Callable[..., Any] | None, skip: int = 1) -> dict[str, Any]:
    """Give what a formula or term takes by keyword, with the defaults."""
    found = list(inspect.signature(function).parameters.values())[skip:] if function else []
    return {x.name: x.default for x in found if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY)}


def settings_of(function: Callable[..., Any] | None, skip: int = 1) -> dict[str, Any]:
    """Give those of its arguments that a keyword of `evaluate`, or the task, fills in."""
    found = arguments_of(function, skip).items()
    return {name: usual for name, usual in found if name in KEYWORDS or name in FROM_THE_TASK}


@cache
def keywords_of(entry: Metric) -> dict[str, Any]:
    """Give the `settings_of` a metric's term and formula, with their defaults."""
    return settings_of(entry.term) | settings_of(entry.formula)


@cache
def parameters_of(entry: Metric) -> dict[str, Any]:
    """Give a metric's parameters, with their defaults."""
    found: dict[str, Any] = {}
    for name, usual in (*arguments_of(entry.term).items(), *arguments_of(entry.formula).items()):
        if name not in FROM_THE_TASK and (name not in found or usual is not REQUIRED):
            found[name] = usual
    return found


@cache
def keyword_checks() -> dict[str, Checker]:
    """Give the checks of the parameters that are also keywords of `evaluate`."""
    checks = (x for entry in filter(is_built_in, all_metrics()) for x in entry.checks.items())
    return {name: check for name, check in checks if name in PARAMETERS}


@cache
def added_by(keyword: str) -> list[Metric]:
    """List the metrics that a keyword adds to the usual set."""
    return [x for x in all_metrics() if keyword in x.added_by and is_built_in(x)]


@overload
def metric(  # type: ignore[overload-overlap]
    summary: type = ..., /, **facts: Any
) -> Callable[[Formula], Metric]: ...
@overload
def metric(summary: Formula, /) -> Metric: ...
def metric(summary: Any = Confusion, /, **facts: Any) -> Any:
    """Add a formula to the catalogue, so that reports, slices, intervals and checks can use it.

    The formula takes the view of its summary and uses NumPy's arithmetic, so that it runs on
    arrays. Further parameters of the formula or term are set in the name, as in
    ``"huber(delta=2)"``; one named like a keyword of `evaluate` otherwise gets that setting.
    The first paragraph of its docstring is what ``explain`` shows as its meaning.

    Parameters
    ----------
    summary
        `Confusion` (the default) for a formula over ``tp``, ``fp``, ``fn`` and ``tn``; `Means`
        for one over the ``mean`` of a `term` of each row; `Moments` for one over residuals;
        `Ranking` for one over the ``total`` of a `term` of each step of the threshold.
    term
        For `Means`, maps rows (``truth``, ``prediction``, ``error``, ``probability``) to numbers.
    reads
        "predictions", "scores", "probabilities" or "quantities". `Means` defaults to the last.
    better
        "higher" (the default), "lower", the ideal value, or None.
    bounds
        The least and the greatest possible value. Intervals stay within them.
    name, aliases, title, equation, use, misleads, source
        How it is called and explained. The name defaults to the function's.
    proportion
        The formula ends in a `ratio` of some rows to more rows, so exact tests apply.
    total
        The value grows with the number of rows.
    steady
        The value does not depend on the prevalence.

    Examples
    --------
    >>> import fourfold as ff
    >>> @ff.metric(bounds=(0, 1))
    ... def g_mean(c):
    ...     '''Geometric mean of recall and specificity.'''
    ...     return (ff.ratio(c.tp, c.positives) * ff.ratio(c.tn, c.negatives)) ** 0.5
    >>> round(ff.from_counts(tp=9, fp=6, fn=1, tn=4, metrics=["g_mean"])["g_mean"].value, 3)
    0.6
    """
    if not isinstance(summary, type):
        return _register(summary, Confusion)
    return lambda formula: _register(formula, summary, **facts)


def _register(
    formula: Formula,
    summary: type,
    *,
    name: str = "",
    term: Formula | None = None,
    reads: str = "",
    better: str | float | None = "higher",
    bounds: Bounds | Callable[..., Bounds] = (-inf, inf),
    aliases: Sequence[str] = (),
    title: str = "",
    **facts: Any,
) -> Metric:
    name = normalised(name or formula.__name__)
    if summary in _TAKES_A_TERM and _TAKES_A_TERM[summary] != (term is not None):
        wanted = "takes no" if term else "needs a"
        raise InputError(f"A metric over {summary.__name__} {wanted} term; see help(ff.metric).")
    if isinstance(better, str) and better not in ("higher", "lower"):
        raise InputError(f'better must be "higher", "lower" or a number, not {quoted(better)}.')
    usual = {Confusion: "predictions", Ranking: "scores", Means: "quantities"}
    entry = Metric(
        name=name,
        formula=formula,
        summary=summary,
        term=term,
        reads=reads or usual.get(summary, "quantities"),
        better=better,
        bounds=bounds,
        aliases=(aliases,) if isinstance(aliases, str) else tuple(aliases),
        title=title or name.replace("_", " "),
        meaning=" ".join(inspect.cleandoc(formula.__doc__ or "").split("\n\n")[0].split()),
        **facts,
    )
    spellings = [name, *map(normalised, entry.aliases)]
    # Running a notebook cell again replaces its own metric; nothing replaces a built-in one.
    taken = [
        s
        for s in spellings
        if s in _by_name and (is_built_in(old := _by_name[s]) or old.name != name)
    ]
    if taken:
        raise InputError(f"There is already a metric called {listed(taken)}. Choose another name.")
    for spelling in [s for s, old in _by_name.items() if old.name == name]:
        del _by_name[spelling]
    _by_name.update(dict.fromkeys(spellings, entry))
    return entry


def is_built_in(entry: Metric) -> bool:
    """Tell Fourfold's own metrics from users'."""
    module = str(getattr(entry.formula, "__module__", ""))
    return module.startswith("fourfold.") and module != __name__
