"""From a command's files and flags to the table and the arguments of a job."""

from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import product
from typing import Any

from fourfold.cli.slips import refuse_stray_words
from fourfold.errors import InputError, listed, option, quoted
from fourfold.files.joining import irregular_ids, settle_first_lines
from fourfold.files.source import open_source
from fourfold.inputs.given import SINGLE
from fourfold.inputs.items import cell
from fourfold.sources.arguments import OUTPUTS, Names, expand
from fourfold.sources.first_rows import (
    predictions_of_confidence,
    recognised,
    refuse_predicted_truth,
)
from fourfold.sources.frames import FileFrame
from fourfold.sources.joined import JoinedFrame, check_positions_pair
from fourfold.sources.sample_logs import is_sample_log
from fourfold.sources.stacked import StackedFiles
from fourfold.sources.usual_names import is_id_name, is_model_name, prediction_names, truth_column


def with_data(files: list[str], keywords: dict[str, Any], separate: bool = False) -> dict[str, Any]:
    """Open the files as ``data``. With `separate`, each file holds a model of its own."""
    refuse_stray_words(files)
    keywords = dict(keywords)
    sheet, truth_file, key = (keywords.pop(name) for name in ("sheet", "truth_file", "id"))
    values = keywords.get("value")
    separate &= len(files) > 1
    if not (truth_file or separate):
        return keywords | {"id": key, "data": FileFrame(open_source(files, sheet=sheet))}
    places: list[Any] = [*(files if separate else [files]), *filter(None, [truth_file])]
    sources = [open_source(paths, sheet=sheet, in_doubt=True) for paths in places]
    roles = (keywords.get(name) or () for name in ("y_true", *OUTPUTS))
    settle_first_lines(
        sources, [x for names in roles for x in ([names] if isinstance(names, str) else names)]
    )
    models = [FileFrame(source) for source in sources]
    gold = models.pop() if truth_file else models[0]
    missing = keywords["missing"] if truth_file else None
    joined = JoinedFrame([*models, gold] if truth_file else models, key, missing=missing)
    if stacked := separate and _must_stack(joined, models, keywords):
        models, separate = [StackedFiles(models)], False
    if stacked or keywords.get("model") is not None:
        keywords["id"] = key
        if not truth_file:
            return keywords | {"data": models[0]}
        joined = JoinedFrame([*models, gold], key, long=True, missing=missing)
    if separate and key:
        facts = (keywords.get(name) for name in (*SINGLE, "by", "time"))
        named = (x for one in facts for x in (one if isinstance(one, list) else [one]))
        _check_agreement(
            joined, models, [name for name in named if isinstance(name, str)], "the column"
        )
    if values:
        return keywords | {"value": _values(joined, models, values, key), "data": joined}
    truth = expand(
        keywords["y_true"] or _bare(gold) or [truth_column(gold.names, gold.name)], "y_true", gold
    )
    is_guessed = not (keywords["y_true"] or truth_file)
    keywords["y_true"] = Names(joined.refer(gold, name) for name in truth)
    outputs = set(truth)
    asked = {name: keywords[name] for name in ("y_pred", "y_score")}
    for at, frame in enumerate(models):
        own = {name: _own(names, at, len(models)) for name, names in asked.items() if names}
        taken = (key, keywords.get("model"), *(() if truth_file else truth))
        taken += tuple(expand(keywords.get("baseline"), "baseline", joined) or ())
        free = [name for name in frame.names if name not in taken]
        model = _model(frame, own, free, truth, gold if truth_file else None)
        if is_guessed and frame is gold and "y_pred" not in model and not prediction_names(free):
            others = [name for name in free if name not in model["y_score"]]
            refuse_predicted_truth(frame, truth[0], model["y_score"], others)
        for name, value in model.items():
            outputs.update(value)
            names = Names(joined.refer(frame, column) for column in value)
            keywords[name] = (
                {**((keywords[name] or {}) if at else {}), frame.name: names} if separate else names
            )
    if separate and any(len(keywords[name] or files) != len(files) for name in asked):
        raise InputError(
            f"The files {listed(files)} must differ, and each hold the same kind of columns."
        )
    if not key:
        check_positions_pair(joined.frames, outputs)
    if not truth_file:
        _check_agreement(joined, models, truth, "the truth")
    return keywords | {"data": joined}


def _must_stack(joined: JoinedFrame, models: list[FileFrame], keywords: dict[str, Any]) -> bool:
    """Tell whether a file for each model must be read in long form, to pair its items."""
    if all(map(is_sample_log, models)):
        return True
    with suppress(InputError):
        if joined.paired_rows:
            return False
    for frame, name in product(models, (x for k in OUTPUTS for x in keywords.get(k) or ())):
        if not any(fnmatchcase(own, name) for own in (*frame.names, *frame.inner)):
            return False
    assert joined.key
    repeat, differ = irregular_ids([frame.source for frame in models], joined.key)
    return len(joined.frames) == len(models) if repeat else differ


def _values(joined: JoinedFrame, models: list[FileFrame], names: list[str], key: str | None) -> Any:
    """Give each file's column of values; of a lone file, all those that were named."""
    own = [expand(_own(names, at, len(models)), "value", frame) for at, frame in enumerate(models)]
    if not key:
        check_positions_pair(joined.frames, [name for some in own for name in some])
    each = {
        frame.name: Names(joined.refer(frame, name) for name in some)
        for frame, some in zip(models, own, strict=True)
    }
    return each if len(models) > 1 else list(each[models[0].name])


def _bare(frame: FileFrame) -> list[str]:
    """Give a lone column whose name shows no role. It serves for whatever the file is for."""
    name, *others = frame.names
    return [] if others or is_model_name(name) or is_id_name(name) else [name]


def _model(
    frame: FileFrame, named: dict[str, Any], free: list[str], truth: Names, gold: FileFrame | None
) -> dict[str, Names]:
    """Give the columns of one file's model by keyword: those `named`, or else the usual ones."""
    if not named:
        found = (_bare(frame), None) if _bare(frame) else recognised(frame, free, truth, gold)
        named = dict(zip(("y_pred", "y_score"), found, strict=True))
    own = {name: expand(value, name, frame) for name, value in named.items() if value}
    if "y_pred" not in own and (
        prediction := predictions_of_confidence(frame, own["y_score"], free)
    ):
        own["y_pred"] = Names([prediction])
    return own


def _own(names: list[str], model: int, models: int) -> list[str]:
    """As many names as files give each file one; otherwise every file has them all."""
    return [names[model]] if len(names) == models > 1 else names


def _check_agreement(
    joined: JoinedFrame, models: list[FileFrame], names: Iterable[str], what: str
) -> None:
    """Refuse models' files that each carry a column about the items, but not the same."""
    import numpy as np

    for name in names:
        holders = [frame for frame in models if name in frame.names]
        for first, frame in product(holders[:1], holders[1:]):
            pair = joined.read([joined.refer(first, name), joined.refer(frame, name)]).values()
            ours, theirs = (
                c.values if c.categories is None else np.array(c.categories, object)[c.values]
                for c in pair
            )
            if (differs := (ours != theirs) & (ours == ours)).any():
                row, key = int(differs.argmax()), joined.key
                item = f" (item {cell(joined.read([key], text=[key])[key], row)})" if key else ""
                raise InputError(
                    f"{first.name} and {frame.name} disagree on {what} {quoted(name)}, first at "
                    f"{next(iter(pair)).locate(row)} of {first.name}{item}. Correct it, or keep it "
                    f"in one file only; for the truth, name that with {option('truth_file')}."
                )


def with_models(files: list[str], keywords: dict[str, Any]) -> dict[str, Any]:
    """Open the files of a comparison: one table with several models, or a file for each."""
    if keywords.get("model"):
        return with_data(files, keywords)
    several = any(len(keywords.get(name) or ()) > 1 for name in OUTPUTS)
    found = with_data(files, keywords, separate=bool(keywords["id"]) or not several)
    for name in OUTPUTS if len(files) == 1 else ():
        # One pattern stands for all the models that it matches.
        if type(found.get(name)) is list and len(found[name]) == 1:
            found[name] = found[name][0]
    return found
