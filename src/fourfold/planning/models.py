"""The several models of a comparison, as one chunk."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fourfold.errors import InputError, listed, option, quoted
from fourfold.inputs.chunk import Chunk
from fourfold.inputs.containers import split_frame
from fourfold.inputs.long_form import pivot
from fourfold.inputs.reading import read_chunk
from fourfold.inputs.settings import Settings, Thresholds
from fourfold.inputs.thresholds import among_models
from fourfold.planning.call import Call
from fourfold.sources.arguments import OUTPUTS, Arguments, Names, expand
from fourfold.sources.frames import FileFrame, Frame
from fourfold.sources.origin import Origin
from fourfold.sources.sample_logs import is_sample_log
from fourfold.sources.usual_names import is_id_name


def read_models(call: Call) -> tuple[list[str], Chunk, Settings, Origin]:
    """Give the names of the models that a call holds, and what `Call.read` gives for them all."""
    call = _with_files_as_models(call)
    if call.arguments.model is not None:
        names, chunk, settings, origin = _read_long(call)
    else:
        call = call.as_log()
        names, arguments = _models(call.arguments, call.frame)
        chunk, settings, origin = replace(call, arguments=arguments.named_in(call.frame)).read()
    if isinstance(settings.threshold, Thresholds) and chunk.profile:
        labels = chunk.profile.truth if chunk.profile.family == "multilabel" else None
        settings = replace(settings, threshold=among_models(settings.threshold, names, labels))
    return names, chunk, settings, origin


def _with_files_as_models(call: Call) -> Call:
    """Take each file for a model, if the files are paired by id and each holds only one."""
    arguments, frame = call.arguments, call.frame
    if frame is None or not frame.from_text:
        return call
    from fourfold.sources.stacked import StackedFiles

    asked = isinstance(arguments.model, str) and arguments.model == StackedFiles.MODEL
    if arguments.model is not None and not asked:
        return call
    paired = arguments.id is not None or is_sample_log(frame)
    if type(frame) is FileFrame and paired and len(frame.paths) > 1:
        given = [x for keyword in OUTPUTS for x in getattr(arguments, keyword)]
        if asked or all(isinstance(x, str) and not set(x) & set("*?[") for x in given):
            frame = StackedFiles([FileFrame(source) for source in frame.source.apart()])
    if StackedFiles.MODEL not in frame.inner:
        return call
    return replace(
        call, arguments=replace(arguments, model=Names([StackedFiles.MODEL])), frame=frame
    )


def _read_long(call: Call) -> tuple[list[str], Chunk, Settings, Origin]:
    if call.arguments.id is None and not (call.frame and is_sample_log(call.frame)):
        ids = [name for name in (call.frame.names if call.frame else ()) if is_id_name(name)]
        raise InputError(
            f"With {option('model')}, name the column that pairs the models' rows with "
            f"{option('id')}{f', such as {quoted(ids[0])}' if ids else ''}."
        )
    for keyword in OUTPUTS:
        if any(isinstance(given, Mapping) for given in getattr(call.arguments, keyword)):
            raise InputError(
                f"With {option('model')}, {option(keyword)} is one column for all models, not a "
                f"dict. Pass that column, or leave {option('model')} out."
            )
    call = call.with_names()
    given, settings, roles = call.columns()
    wide = pivot(given, settings.missing)
    chunk = read_chunk(wide.given, settings)
    chunk.dropped, chunk.notes = wide.dropped, wide.notes + chunk.notes
    return wide.names, chunk, settings, call.origin_of(chunk, roles)


def _models(arguments: Arguments, frame: Frame | None) -> tuple[list[str], Arguments]:
    parts = {}
    for keyword in OUTPUTS:
        for given in getattr(arguments, keyword):
            parts[keyword] = _by_name(given, keyword, frame)
    if "value" in parts and len(parts) > 1:
        arguments.named_in(frame)
    names = [list(models) for models in parts.values()]
    if len(names) == 2 and (len(names[0]) != len(names[1]) or len(names[0]) == 1):
        raise InputError(
            f"Give every model with {option('y_score')}, or every model with {option('y_pred')}, "
            "or every model with both. To set scores against predictions, apply a threshold first."
        )
    if not names or len(names[0]) < 2:
        raise InputError(
            f"Give two or more models with {option('y_score')}, {option('y_pred')} or "
            f"{option('value')}, or name the column of models with {option('model')}."
        )
    columns: dict[str, Any] = {keyword: list(models.values()) for keyword, models in parts.items()}
    if len(names) == 2 and set(names[0]) == set(names[1]):
        columns["y_score"] = [parts["y_score"][name] for name in names[0]]
    return names[0], replace(arguments, **columns)


def _by_name(given: Any, keyword: str, frame: Frame | None) -> dict[str, Any]:
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif (split := split_frame(given)) is not None:
        pairs = list(zip(*split, strict=True))
    elif isinstance(given, str) and frame is not None:
        pairs = [(name, Names([name])) for name in expand(given, keyword, frame)]
    elif isinstance(given, list | tuple) and all(hasattr(item, "__len__") for item in given):
        pairs = [
            (item if isinstance(item, str) else f"model_{at}", item)
            for at, item in enumerate(given, 1)
        ]
    else:
        return {}
    models = {str(name): model for name, model in pairs}
    if len(models) < len(pairs):
        raise InputError(f"A model is given twice among {listed([name for name, _ in pairs])}.")
    return models
