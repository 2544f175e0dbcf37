"""One report from the saved states of several shards or days."""

from collections.abc import Sequence
from typing import Any

from fourfold.errors import InputError, listed
from fourfold.files.paths import PathName, expand, shown
from fourfold.files.writing import check_writable
from fourfold.result import Result
from fourfold.sources.origin import Origin
from fourfold.streaming.reporting import report_on
from fourfold.streaming.saved.archive import load_state, save_state
from fourfold.streaming.state import State


def merge_files(names: Sequence[PathName], save_as: PathName | None = None) -> Result:
    """Merge the states in these files or patterns, and save the whole if that is asked for."""
    found = expand(names)
    paths = [path for path in found if path]
    if len(paths) < len(found):
        raise InputError("A saved state cannot be read from standard input. Name its file.")
    if save_as is not None:
        check_writable(save_as, inputs=paths)
    state = load_state(paths[0])
    for path in paths[1:]:
        other = load_state(path)
        try:
            state = state.merge(other)
        except InputError as error:
            raise InputError(f"{shown(path)} does not fit the states before it. {error}") from None
    state = state.tidied()
    if len(paths) > 1:
        _refuse_mixed_types(state)
    more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    result = report_on(
        state, Origin(state.columns, (), tuple(paths), {"source": shown(paths[0]) + more})
    )
    if save_as is not None:
        save_state(state, save_as, paths)
    return result


def _refuse_mixed_types(state: State) -> None:
    """Refuse files that were typed apart, in one of which 1 is a number and in another text."""
    if (profile := state.profile) is None:
        return
    kept: list[Any] = [*state.held, *filter(None, [state.summarised])]
    slices = [key for part in kept for key in part.slices.tolist()]
    several = len(profile.slice_names) + profile.has("time") > 1
    columns = zip(*slices, strict=True) if several else [slices]
    classes = profile.truth + profile.predicted if profile.family == "classes" else ()
    classes = tuple(profile.tags or classes)
    # Unless they are objects, the first id of an array has the type of all.
    ids = (x.clusters if x.clusters.dtype == object else x.clusters[:1] for x in kept)
    clusters = [key for some in ids for key in some.tolist()]
    for labels in (classes, *columns, clusters):
        if len({isinstance(label, str) for label in labels}) > 1:
            raise InputError(
                "Some files hold numbers where others hold text "
                f"({listed(list(dict.fromkeys(labels)))}), so their labels would not match. "
                "Report on the files together."
            )
