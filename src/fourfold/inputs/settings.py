"""The keywords that say how to measure, checked once."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import timedelta
from math import inf
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np

from fourfold.errors import InputError, listed, option, quoted
from fourfold.inputs.clock import checked_every
from fourfold.inputs.columns import column, numbers, refuse_missing
from fourfold.inputs.containers import library_of

TaskKind = Literal["binary", "multiclass", "multilabel", "regression", "values"]
Better = Literal["higher", "lower"]
Interval = Literal["auto", "bootstrap"]
Missing = Literal["error", "drop"]
Basis = Literal["bound", "estimate"]
Threshold = float | Iterable[float] | Mapping[Any, float]
Every = str | float | timedelta
TASKS = get_args(TaskKind)
FOR_BINARY = ("pos_label", "prevalence", "cost_fp", "cost_fn", "threshold")
FOR_CLASSES = ("labels", *FOR_BINARY, "cost_matrix")
PARAMETERS = (
    "beta",
    "k",
    "fpr_range",
    "tpr_range",
    "standardize",
    "top",
    "bins",
    "quantile",
    "power",
)
"""Keywords that set a parameter of every metric that takes it. Others go in a metric's name."""
Checker = Callable[[str, Any], Any]
"""Takes a keyword and a value; gives the value to use, or raises `InputError`."""


class Thresholds(dict[str, Any]):
    """A threshold for each model or label, by its name. It is not changed once made."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def of(self, models: Sequence[str]) -> "Thresholds":
        """Put them in the order of these models, with None for one that has none."""
        if strays := [name for name in self if name not in models]:
            raise InputError(
                f"{option('threshold')} names {listed(strays)}, but the models are "
                f"{listed(models)}. Spell them alike."
            )
        return Thresholds((name, self.get(name)) for name in models)


@dataclass(frozen=True, slots=True)
class Settings:
    """Every keyword of `evaluate` that is not a column. Equal settings measure alike."""

    task: str | None = None
    pos_label: Any = None
    labels: tuple[Any, ...] | None = None
    threshold: float | tuple[float, ...] | Thresholds | None = None
    logits: bool = False
    class_axis: int | None = None
    ignore_label: Any = None
    better: str | None = None
    metrics: tuple[str, ...] | None = None
    prevalence: float | None = None
    cost_fp: float | None = None
    cost_fn: float | None = None
    cost_matrix: tuple[tuple[float, ...], ...] | None = None
    cost_classes: tuple[Any, ...] | None = None
    """The classes of `cost_matrix`, if its columns are named."""
    parameters: tuple[tuple[str, Any], ...] = ()
    """Those of `PARAMETERS` that were given. The metrics that take them check them."""
    resolution: float | None = None
    every: str | None = None
    interval: str | None = "auto"
    n_resamples: int = 1000
    confidence: float = 0.95
    random_state: int = 0
    missing: str = "error"
    family: str | None = None
    """Either "classes" or "regression", if the metrics asked for are of one kind."""
    counts_only: bool = False
    """The metrics asked for read nothing of a model but its predicted classes."""
    by_image: bool = False
    """One of them scores each image apart."""

    @classmethod
    def of(cls, **keywords: Any) -> "Settings":
        """Make settings of values that are known to be usable. It undoes `keywords`."""
        given = [(x, keywords.pop(x)) for x in PARAMETERS if x in keywords]
        parameters = tuple(x for x in given if x[1] is not _DEFAULTS[x[0]])
        return cls(**keywords, parameters=parameters)

    def keywords(self) -> dict[str, Any]:
        """Give the settings that differ from their defaults."""
        values = {name: self.get(name) for name in _DEFAULTS if name not in _DERIVED}
        return {name: value for name, value in values.items() if value != _DEFAULTS[name]}

    def get(self, name: str) -> Any:
        """Give a keyword's value."""
        if name in PARAMETERS:
            return dict(self.parameters).get(name, _DEFAULTS[name])
        return getattr(self, name)

    def given(self, names: Sequence[str]) -> list[str]:
        """List those of these settings that were not left out."""
        return [name for name in names if self.get(name) is not None]


def checked(checks: Mapping[str, Checker], given: Mapping[str, Any]) -> dict[str, Any]:
    """Make users' values usable, or say which is wrong. `checks` are those of `PARAMETERS`."""
    usable = {
        name: (_CHECKS.get(name) or checks[name])(name, value)
        for name, value in given.items()
        if type(value) is not type(usual := _DEFAULTS[name]) or value != usual
    }
    if usable.get("fpr_range") and usable.get("tpr_range"):
        raise InputError(f"Pass {option('fpr_range')} or {option('tpr_range')}, not both.")
    if "cost_matrix" in usable:
        usable["cost_matrix"], usable["cost_classes"] = usable["cost_matrix"]
    return usable


def _refuse(name: str, wanted: str, value: Any) -> InputError:
    shown = quoted(value) if np.isscalar(value) or value is None else quoted(repr(value))[1:-1]
    return InputError(f"{option(name)} must be {wanted}, not {shown}.")


def number(
    name: str, value: Any, wanted: str, low: float = 0, high: float = inf, closed: bool = False
) -> float:
    """Check a number that lies between `low` and `high`; `closed` admits `low` too."""
    real = isinstance(value, float | Real) and not isinstance(value, bool)
    real &= not isinstance(value, int) or abs(value) <= sys.float_info.max
    if not real or not (low < value < high or (closed and value == low)):
        raise _refuse(name, wanted, value)
    return float(value)


def whole_number(name: str, value: Any, least: int = 1, most: float = inf) -> int:
    """Check an integer."""
    if (
        not isinstance(value, Integral)
        or isinstance(value, bool)
        or not least <= int(value) <= most
    ):
        limit = f"of at least {least}" if most == inf else f"from {least} to {most:,}"
        raise _refuse(name, f"a whole number {limit}", value)
    return int(value)


def not_negative(name: str, value: Any) -> float:
    """Check a finite number that is zero or more."""
    return number(name, value, "a finite number of at least 0", closed=True)


def choice(name: str, value: Any, choices: Sequence[Any]) -> Any:
    """Check that a value is one of a few."""
    if not (value is None or isinstance(value, str | bool | np.bool_)) or value not in choices:
        raise _refuse(name, "one of " + listed(choices), value)
    return choices[choices.index(value)]


def yes_or_no(name: str, value: Any) -> bool:
    """Check a switch."""
    return choice(name, value, (True, False))


def share(name: str, value: Any) -> float:
    """Check a number between 0 and 1."""
    return number(name, value, "a share between 0 and 1", high=1)


def _threshold(name: str, value: Any) -> float:
    if np.isscalar(value) and value == inf:
        return inf
    return number(name, value, "one number", -inf, closed=True)


def _thresholds(name: str, value: Any) -> Any:
    """Check a number, a list of them, or a mapping to either or to a further mapping."""
    is_series = library_of(value) == "pandas" and value.ndim == 1
    if isinstance(value, Mapping) or (is_series and type(value.index).__name__ != "RangeIndex"):
        each = Thresholds(
            (str(k), x if x is None else _thresholds(name, x)) for k, x in value.items()
        )
        if not each or len(each) < len(value):
            raise _refuse(name, "a mapping that names each label or model once", value)
        return each
    if isinstance(value, list | tuple) or len(getattr(value, "shape", ())) == 1:
        items = value.tolist() if hasattr(value, "tolist") else value
        return tuple(_threshold(name, item) for item in items)
    return _threshold(name, value)


def _label(name: str, value: Any) -> Any:
    if np.ndim(value):
        raise _refuse(name, "one label", value)
    return value.item() if hasattr(value, "item") else value


def _ignored(name: str, value: Any) -> Any:
    if not isinstance(label := _label(name, value), str | Real) or label != label:
        raise _refuse(name, "one label", value)
    return label


def _axis(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or not value:
        raise _refuse(name, "an axis other than the first, such as 1 or -1", value)
    return int(value)


def _labels(name: str, value: Any) -> tuple[Any, ...]:
    source = column(value, option(name))
    if source.values.ndim != 1 or not source.values.size:
        raise _refuse(name, "a list of classes", value)
    refuse_missing(source, "Every class needs a name.")
    labels = source.values.tolist()
    if source.categories is not None:
        labels = [source.categories[code] for code in labels]
    if len(set(labels)) < len(labels):
        raise InputError(f"{option(name)} names a class twice: {listed(labels)}. List each once.")
    return tuple(labels)


def _names(name: str, value: Any) -> tuple[str, ...]:
    several = hasattr(value, "__iter__") and not isinstance(value, str)
    names = tuple(getattr(item, "name", item) for item in (value if several else [value]))
    if not names or not all(isinstance(item, str) for item in names):
        raise _refuse(name, "a list of metric names", value)
    return names


def rate_range(name: str, value: Any) -> tuple[float, float]:
    """Check the two ends of a range of rates."""
    try:
        low, high = map(float, value)
    except (TypeError, ValueError, OverflowError):
        low = high = 0
    if not 0 <= low < high <= 1:
        raise _refuse(name, "two rising numbers between 0 and 1", value)
    return low, high


def _resolution(name: str, value: Any) -> float:
    wanted = "a step below 1, or a whole number of steps from 2 to a billion"
    checked = number(name, value, wanted, 1e-9, 1e9 + 1, closed=True)
    if checked == 1 or (checked > 1 and checked % 1):
        raise _refuse(name, wanted, value)
    return checked


def _matrix(name: str, value: Any) -> tuple[Any, tuple[Any, ...] | None]:
    source = column(value, option(name))
    costs, classes = numbers(source), source.headers
    if costs.shape != (len(costs), len(costs)) or not np.isfinite(costs).all():
        raise _refuse(name, "a square table of numbers with a row for each true class", value)
    if classes and source.index is not None and set(source.index) == set(classes):
        costs = costs[[list(source.index).index(label) for label in classes]]
    return tuple(map(tuple, costs.tolist())), tuple(classes) if classes else None


_INTERVALS = (*get_args(Interval), None)
_DERIVED = ("family", "counts_only", "by_image")
_DEFAULTS: dict[str, Any] = {x.name: x.default for x in fields(Settings) if x.name != "parameters"}
_DEFAULTS |= dict.fromkeys(PARAMETERS) | {"standardize": False}
_CHECKS: dict[str, Any] = {
    "task": lambda name, value: choice(name, value, TASKS),
    "pos_label": _label,
    "labels": _labels,
    "threshold": _thresholds,
    "logits": yes_or_no,
    "class_axis": _axis,
    "ignore_label": _ignored,
    "better": lambda name, value: choice(name, value, get_args(Better)),
    "metrics": _names,
    "prevalence": share,
    "cost_fp": not_negative,
    "cost_fn": not_negative,
    "cost_matrix": _matrix,
    "resolution": _resolution,
    "every": checked_every,
    "interval": lambda name, value: choice(name, value, _INTERVALS),
    "n_resamples": lambda name, value: whole_number(name, value, 20, 10_000_000),
    "confidence": lambda name, value: number(name, value, "at least 0.5 and below 1", 0.5, 1, True),
    "random_state": lambda name, value: whole_number(name, value, 0),
    "missing": lambda name, value: choice(name, value, get_args(Missing)),
}
KEYWORDS = frozenset((*_CHECKS, *PARAMETERS))
