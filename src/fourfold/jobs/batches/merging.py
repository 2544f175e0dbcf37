"""One report from the saved states of several shards or days."""

from collections.abc import Sequence

from fourfold.errors import InputError
from fourfold.files.paths import PathName, expand, shown
from fourfold.files.writing import check_writable
from fourfold.jobs.batches.reporting import report_on
from fourfold.jobs.batches.saving import load_state, save_state
from fourfold.jobs.batches.task_facts import refuse_mixed_types
from fourfold.result import Result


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
    if state.facts and len(paths) > 1:
        refuse_mixed_types(state.facts, state.tally.keys)
    result = report_on(state)
    if save_as is not None:
        save_state(state.for_storage(), save_as, paths)
    more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    result.data["source"], result.problem.paths = shown(paths[0]) + more, paths
    return result
