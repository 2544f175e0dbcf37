"""From a call's column arguments, which are array-likes or names in `data`, to columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import numpy as np

from fourfold.errors import InputError, listed, option, quoted
from fourfold.inputs.columns import Column, check_aligned, column, numbers
from fourfold.inputs.containers import split_frame
from fourfold.inputs.given import SINGLE, Columns, is_text
from fourfold.inputs.items import one_id
from fourfold.inputs.settings import Settings
from fourfold.inputs.tagged import spelled_alike
from fourfold.inputs.tags import column_or_tags
from fourfold.inputs.timed import NoTruth
from fourfold.inputs.times import read_times
from fourfold.inputs.uses import Uses
from fourfold.sources.frames import Frame, named_column
from fourfold.sources.usual_names import model_columns, truth_column, truth_names

OUTPUTS = ("y_pred", "y_score", "value")
"""The arguments of which each model has its own."""
QUALIFIERS = (*SINGLE, "by", "find_errors", "model", "id", "time", "baseline")
_BY_ENTRY = ("y_score", "sample_weight", "cost_fp", "cost_fn")


class Names(tuple[Any, ...]):
    """Columns of `data` that together make one argument."""


@dataclass(slots=True)
class Arguments:
    """The column arguments of a call. Each model has one entry in `y_pred`, `y_score` or both."""

    y_true: Any = None
    y_pred: list[Any] = field(default_factory=list)
    y_score: list[Any] = field(default_factory=list)
    sample_weight: Any = None
    frequency: Any = None
    cluster: Any = None
    cost_fp: Any = None
    cost_fn: Any = None
    by: Any = None
    find_errors: Any = None
    value: list[Any] = field(default_factory=list)
    """In place of the truth and the predictions, where the rows are already scored."""
    model: Any = None
    id: Any = None
    time: Any = None
    baseline: Any = None
    guessed: bool = False
    """The model's columns were recognised by name, not chosen by the user."""

    def named_in(self, frame: Frame | None) -> "Arguments":
        """Check and expand the names, and recognise usual ones for what was left out."""
        found = self
        if self.value and (self.y_true is not None or self.y_pred or self.y_score):
            raise InputError(
                f"{option('value')} is for rows that are already scored. Pass it alone, or "
                f"{option('y_true')} with {option('y_pred')} or {option('y_score')}."
            )
        if frame is not None:
            found = replace(self)
            for keyword in ("y_true", *QUALIFIERS):
                setattr(found, keyword, expand(getattr(self, keyword), keyword, frame))
            for keyword in OUTPUTS:
                setattr(found, keyword, [expand(x, keyword, frame) for x in getattr(self, keyword)])
        if self.value:
            return found
        if frame is not None:
            if found.y_true is None:
                found.y_true = found.truth_among(found._unused(frame), frame)
            if not found.y_pred and not found.y_score:
                prediction, score = model_columns(found._unused(frame), frame.name)
                found.y_pred = [] if prediction is None else [expand([prediction], "y_pred", frame)]
                found.y_score = [] if score is None else [expand(score, "y_score", frame)]
                found.guessed = True
        if found.y_true is found.time is None or not (found.y_pred or found.y_score):
            table = f" A table or a file goes in {option('data')}." * (frame is None)
            raise InputError(
                f"Pass {option('y_true')}, and {option('y_pred')} or {option('y_score')}; "
                f"or for rows that are already scored, {option('value')}.{table}"
            )
        return found

    def truth_among(self, names: list[Any], frame: Frame) -> Names | None:
        """Recognise the truth's column. Rows with a time may have none yet."""
        if self.time is not None and not truth_names(names):
            return None
        return Names([truth_column(names, frame.name)])

    def by_keyword(self) -> list[tuple[str, Any]]:
        """List what was passed."""
        pairs = [("y_true", self.y_true)]
        pairs += [(k, model) for k in OUTPUTS for model in getattr(self, k)]
        pairs += [(k, getattr(self, k)) for k in QUALIFIERS]
        return [(keyword, value) for keyword, value in pairs if value is not None]

    def names(self) -> dict[str, list[Any]]:
        """Give the columns of `data` that each keyword uses."""
        used: dict[str, list[Any]] = {}
        for keyword, value in self.by_keyword():
            if isinstance(value, Names):
                used.setdefault(keyword, []).extend(value)
        return used

    def only_times(self) -> list[Any]:
        """Give the column of `time`, unless another keyword uses it too."""
        times = (used := self.names()).pop("time", [])
        return [name for name in times if not any(name in some for some in used.values())]

    def _unused(self, frame: Frame) -> list[Any]:
        used = {name for names in self.names().values() for name in names}
        return [name for name in frame.names if name not in used]

    def to_read(self, settings: Settings) -> Uses:
        """Give the columns in use, and what each is for."""
        used = self.names()
        names = list(dict.fromkeys(name for some in used.values() for name in some))
        sides = (self.y_true, *self.y_pred, self.baseline if self.y_pred else None)
        labels = [x for x in sides if isinstance(x, Names) and len(x) == 1]
        if (settings.task or settings.family) == "regression":
            labels = []
        compared = tuple(name for (name,) in labels)
        ids, slices, _ = (tuple(used.pop(x, ())) for x in ("cluster", "by", "find_errors"))
        ids += (*used.pop("model", ()), *used.pop("id", ()))
        times = tuple(used.pop("time", ()))
        numbers = tuple(name for some in used.values() for name in some if name not in compared)
        named = [*(settings.labels or ()), settings.pos_label]
        spelled = tuple(str(label) for label in named if label is not None)
        are_classes = bool(spelled) or settings.task == "multiclass"
        return Uses(names, compared, are_classes, spelled, numbers, ids, slices, times)

    def read(self, frame: Frame | None, settings: Settings) -> Columns:
        """Read every column."""
        if frame is None:
            return self.given({})
        frame.expect(uses := self.to_read(settings))
        frame.times = self.only_times()
        return self.given(frame.read(uses.names))

    def given(self, columns: Mapping[Any, Column]) -> Columns:
        """Arrange the columns that were read, and read the array-likes."""

        def one(value: Any, keyword: str, like: str = "") -> Column:
            if isinstance(value, Names):
                return _matrix([columns[name] for name in value], value)
            if isinstance(value, str):
                raise InputError(
                    f"{option(keyword, value)} is a name. Pass the table too, as {option('data')}."
                )
            plain = partial(column, any_rank=(like or keyword) in _BY_ENTRY)
            read = column_or_tags if (like or keyword) in ("y_true", "y_pred") else plain
            return value if isinstance(value, Column) else read(value, option(keyword))

        def several(value: Any, keyword: str) -> list[Column]:
            if value is None or isinstance(value, Names):
                return [columns[name] for name in value or ()]
            if isinstance(value, list | tuple) and not value:
                return []
            return _separate(value, keyword, len(truth.values)) or [one(value, keyword)]

        values = [one(model, "value") for model in self.value]
        sides = [] if self.y_true is None else [one(self.y_true, "y_true")]
        sides += [one(model, "y_pred") for model in self.y_pred]
        scores = [one(model, "y_score") for model in self.y_score]
        baseline = None
        if self.baseline is not None:
            like = next(keyword for keyword in OUTPUTS if getattr(self, keyword))
            baseline = one(self.baseline, "baseline", like)
        if self.y_true is None:
            truth, predictions = (values or [NoTruth.beside((sides + scores)[0])])[0], sides
        elif baseline and self.y_pred:
            truth, *predictions, baseline = spelled_alike([*sides, baseline])
        else:
            truth, *predictions = spelled_alike(sides)
        times = [] if self.time is None else [read_times(one(self.time, "time"))]
        single = {k: one(value, k) for k in SINGLE if (value := getattr(self, k)) is not None}
        for keyword in ("model", "id"):
            if isinstance(value := getattr(self, keyword), Names):
                single[keyword] = one_id(several(value, keyword))
            elif value is not None:
                single[keyword] = one(value, keyword)
        return Columns(
            truth,
            predictions,
            scores,
            by=times + several(self.by, "by"),
            features=several(self.find_errors, "find_errors"),
            values=values,
            baseline=baseline,
            **single,
        )


def respelled(settings: Settings, truth: Column) -> Settings:
    """Give the labels in the settings the type that a file's truth turned out to have."""

    def typed(label: Any) -> Any:
        if is_text(truth):
            return str(label)
        if not isinstance(label, str):
            return label
        for read in (int, float, {"true": True, "false": False}.__getitem__):
            try:
                return read(label.strip().casefold())
            except (ValueError, KeyError):
                continue
        return label

    positive = None if settings.pos_label is None else typed(settings.pos_label)
    labels = settings.labels and tuple(map(typed, settings.labels))
    ignored = None if settings.ignore_label is None else typed(settings.ignore_label)
    return replace(settings, pos_label=positive, labels=labels, ignore_label=ignored)


def expand(value: Any, keyword: str, frame: Frame) -> Any:
    """Give the `Names` that a name, a pattern or a list of them means; an array-like stays."""
    items = [value] if isinstance(value, str) else value
    if isinstance(value, Names) or not isinstance(items, list | tuple) or not items:
        return value
    if not all(isinstance(item, str) for item in items):
        return value
    if keyword not in ("y_score", "find_errors") and len(items) > max(len(set(items)), 2):
        # Names do not repeat, so these are labels.
        return value
    names = []
    for item in items:
        found = [item] if item in frame.names else []
        found = found or [x for x in frame.names if isinstance(x, str) and fnmatchcase(x, item)]
        if not found and "." in item:
            found = (
                [item] if item in frame.inner else [x for x in frame.inner if fnmatchcase(x, item)]
            )
        if not found:
            hint = _hint(item, frame)
            raise InputError(
                f"{frame.name} has no column {quoted(item)} for {option(keyword)}. {hint}"
                f"It has {listed(frame.names, most=20)}."
            )
        names += found
    return Names(dict.fromkeys(names))


def _hint(item: str, frame: Frame) -> str:
    if all(part.strip() in frame.names for part in item.split(",")) and "," in item:
        return "For several columns, repeat the flag; in Python, pass a list. "
    known = {str(name).casefold(): name for name in (*frame.inner, *frame.names)}
    close = get_close_matches(item.casefold(), known, n=1)
    return f"Did you mean {quoted(known[close[0]])}? " if close else ""


def _matrix(parts: list[Column], names: Names) -> Column:
    if len(parts) == 1:
        return parts[0]
    if not any(len(part.values) for part in parts):
        return parts[0]
    check_aligned(parts)
    if wide := [part for part in parts if part.values.ndim > 1]:
        raise InputError(f"{wide[0].name} holds lists, so it cannot be one of several columns.")
    flags = all(part.values.dtype.kind == "b" and part.missing is None for part in parts)
    values = np.stack([part.values if flags else numbers(part) for part in parts]).T
    name, first = f"columns {listed(names, most=3)}", parts[0]
    return Column(values, name, headers=list(names), index=first.index, locate=first.locate)


def _separate(value: Any, keyword: str, rows: int) -> list[Column]:
    """Give the columns of a table, a dict, a matrix or a list of columns; none for one column."""
    if isinstance(value, Mapping):
        return [named_column(values, name) for name, values in value.items()]
    if (split := split_frame(value)) is not None:
        return [named_column(values, name) for name, values in zip(*split, strict=True)]
    if isinstance(value, list | tuple) and value and np.ndim(value[0]) == 1:
        value = value if len(value[0]) == rows else list(map(list, zip(*value, strict=False)))
    elif isinstance(value, np.ndarray) and value.ndim == 2:
        value = value.T
    else:
        return []
    return [column(part, f"{option(keyword)}[{at}]") for at, part in enumerate(value)]
