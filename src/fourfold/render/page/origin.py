"""Where a report came from: the call that repeats it, without the machine's directories."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from math import isfinite
from pathlib import Path
from typing import Any

from fourfold.errors import Note, option, shell_word, worded_as_flags
from fourfold.result import Result

_FUNCTIONS = {"counts": "from_counts", "threshold": "tune_threshold"}
_LONGEST_ARGUMENT = 4000
_WIDTH = 62


def shortener(paths: Iterable[os.PathLike[str] | str]) -> Callable[[Any], Any]:
    """Give a function that cuts, from any text in a value, the folder that these files share."""
    whole = {str(path): Path(path).absolute() for path in paths}
    if not whole:
        return lambda value: value
    levels = zip(*(path.parent.parts for path in whole.values()), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    short = {name: str(Path(*path.parts[shared:])) for name, path in whole.items()}
    # Messages spell a name with control codes as `ascii` does.
    short |= {ascii(name): text for name, text in short.items() if not name.isprintable()}
    pattern = re.compile("|".join(map(re.escape, sorted(short, key=len, reverse=True))))

    def shorten(value: Any) -> Any:
        if isinstance(value, str):
            return pattern.sub(lambda found: short[found[0]], value)
        if isinstance(value, dict):
            return {shorten(key): shorten(item) for key, item in value.items()}
        return list(map(shorten, value)) if isinstance(value, list) else value

    return shorten


def without_folders(result: Result, paths: Sequence[Path]) -> Result:
    """Give a result that names its files, and the models named after them, without their folder."""
    shorten = shortener(paths)
    tables = ("models", "comparisons", "ranking", "pairs", "slices", "operating_points", "periods")
    renamed = shorten(models := result.settings.get("models")) != models
    named = {x: shorten(result.table(x)) for x in tables if renamed and x in result.tables}
    return replace(
        result,
        data=shorten(result.data),
        settings=shorten(result.settings),
        stores=shorten(result.stores),
        tables=result.tables | named,
        warnings=[Note(code, shorten(message)) for code, message in result.warnings],
    )


def shell_command(
    name: str, files: Sequence[Path | None], truth: Sequence[Path | None], flags: Mapping[str, Any]
) -> str:
    """Spell a command line, to be run in the folder of its files. None is standard input."""
    shorten = shortener(filter(None, [*files, *truth]))
    words = [shell_word(shorten(str(path or "-"))) for path in files]
    if len(" ".join(words)) > _LONGEST_ARGUMENT:
        words = [words[0], "..."]
    if truth:
        one = shorten(str(truth[0] or "-"))
        flags = {**flags, "truth_file": one if len(truth) == 1 else Path(flags["truth_file"]).name}
    with worded_as_flags():
        for keyword, value in flags.items():
            for item in value if isinstance(value, list | tuple) else [value]:
                words.append(option(keyword, item is True or shell_word(_as_typed(item))))
    return _wrapped(f"fourfold {name}", words, " \\\n    ")


def _as_typed(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def python_call(result: Result, counts: Mapping[str, int]) -> str:
    """Spell the call. A column that had no name stands as a variable."""
    settings = result.plan.settings
    keywords = {name: str(count) for name, count in counts.items()} or _columns(result)
    if result.paths:
        names = shortener(result.paths)([str(path) for path in result.paths])
        keywords["data"] = repr(_one_or_all(names))
    elif "columns" in result.settings:
        keywords["data"] = "data"
    decided = {"counts": ("task",), "threshold": ("task", "threshold")}.get(result.job, ())
    for name, value in settings.keywords().items():
        if name not in (*decided, "cost_classes"):
            keywords[name] = repr(_plain(value))
    if "threshold" in keywords:
        shown = result.settings.get("thresholds") or result.settings["threshold"]
        # In a comparison, a mapping by label could be mistaken for one by model.
        by_place = result.job == "compare" and isinstance(settings.threshold, tuple)
        keywords["threshold"] = _spelled(settings.threshold if by_place else shown)
    if settings.cost_matrix is not None and "labels" not in keywords:
        keywords["labels"] = repr(_plain(settings.cost_classes))
    if result.job == "threshold":
        keywords |= _goal(result)
    if result.job == "compare":
        keywords |= _decision(result.settings, "model" in keywords)
    words = [
        f"{name}={text if len(text) <= _LONGEST_ARGUMENT else name},"
        for name, text in keywords.items()
    ]
    start = f"report = ff.{_FUNCTIONS.get(result.job, result.job)}("
    call = start + " ".join(words).removesuffix(",")
    if len(call) > _WIDTH:
        call = _wrapped(start + "\n   ", words, "\n    ") + "\n"
    return f"import fourfold as ff\n\n{call})"


def _columns(result: Result) -> dict[str, str]:
    profile = result.plan.profile
    given = [shape.keyword for shape in profile.shapes] + ["find_errors"] * (
        "segments" in result.tables
    )
    keywords = {name: name for name in given + ["baseline"] * ("skill" in result.tables)}
    used = result.settings.get("columns", {})
    if not (result.metrics or result.job == "compare"):
        del keywords["y_true"]
    if "id" in used and "cluster" not in used:
        keywords.pop("cluster", None)
    for name, columns in used.items():
        named = _one_or_all(columns)
        if (
            name in ("y_pred", "y_score", "value")
            and "model" not in used
            and (models := result.settings.get("models", named)) != named
        ):
            each = len(columns) // len(models)
            named = {x: _one_or_all(columns[at * each :][:each]) for at, x in enumerate(models)}
        keywords[name] = repr(named)
    return keywords


def _decision(settings: Mapping[str, Any], long: bool) -> dict[str, str]:
    usual = {"reference": None if long else settings["models"][0], "margin": None}
    return {x: repr(settings[x]) for x in usual if settings.get(x) != usual[x]}


def _goal(result: Result) -> dict[str, str]:
    settings = result.settings
    goal: dict[str, str] = {x: repr(settings[x]) for x in ("maximize", "minimize") if x in settings}
    table = result.table("rules") if "rules" in result.tables else {"rule": []}
    # Every label has the same rules.
    each = table["label"].count(table["label"][0]) if "label" in table else None
    rules = [x.split() for x in table["rule"][:each]]
    if "max_flagged" in settings:
        goal["max_flagged"], rules = repr(settings["max_flagged"]), rules[:-1]
    if settings.get("on") == "estimate":
        goal["on"] = repr("estimate")
    for keyword, wanted in (("at_least", ">="), ("at_most", "<=")):
        if limits := {name: float(limit) for name, sign, limit in rules if sign == wanted}:
            goal[keyword] = repr(limits)
    return goal | {"folds": str(max(settings["folds"], 2))}


def _spelled(threshold: Any) -> str:
    if isinstance(threshold, dict):
        pairs = (f"{_plain(name)!r}: {_spelled(own)}" for name, own in threshold.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(threshold, tuple):
        return f"[{', '.join(map(_spelled, threshold))}]"
    return repr(threshold) if isfinite(threshold) else f"float('{threshold}')"


def _one_or_all(names: list[Any]) -> Any:
    return _plain(names[0] if len(names) == 1 else names)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.item() if hasattr(value, "item") else value


def _wrapped(start: str, words: list[str], new_line: str) -> str:
    text = start
    for word in words:
        width = len(text) - text.rfind("\n")
        text += (new_line if width + len(word) > _WIDTH and width > 4 else " ") + word
    return text
