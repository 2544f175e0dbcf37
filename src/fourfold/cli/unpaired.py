"""``compare --unpaired``: two files or saved states that hold different rows."""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from fourfold.cli.evaluating import _evaluated
from fourfold.cli.flags import COLUMNS, METRICS, TASK, TIME, as_keywords
from fourfold.cli.output import Output
from fourfold.errors import InputError, option
from fourfold.files.paths import expand
from fourfold.streaming.merging import merge_files
from fourfold.unpaired import compare_results


def compare_unpaired(files: list[str], flags: dict[str, Any], paired_only: list[str]) -> None:
    """Report on each of the two, and show the second against the first."""
    output = Output.taken_from(flags)
    if len(files) != 2:
        raise InputError(
            f"--unpaired takes two files or saved states, before and then after, not {len(files)}. "
            "For several files on one side, put their pattern in quotes."
        )
    for name in paired_only:
        if flags.pop(name) is not None:
            raise InputError(f"{option(name)} does not work with --unpaired. Leave it out.")
    paths = [expand([name]) for name in files]
    if set.intersection(*({path and path.resolve() for path in some} for some in paths)):
        raise InputError("--unpaired needs different rows, but a file is on both sides. Name two.")
    saved = [any(map(_is_saved_state, some)) for some in paths]
    for name, flag in (COLUMNS | TIME | TASK | METRICS).items():
        if all(saved) and flags[name] != flag.default:
            raise InputError(f"Saved states keep their own settings. Leave out {option(name)}.")
    before, after = (
        merge_files([name]) if is_state else _evaluated([name], as_keywords(flags))
        for name, is_state in zip(files, saved, strict=True)
    )
    result = compare_results(before, after)
    if page := output.page:
        from fourfold.render.page.unpaired import unpaired_page

        page.write(unpaired_page(result, page.inputs, page.command))
    replace(output, page=None).show(result)


def _is_saved_state(path: Path | None) -> bool:
    """Tell a state from a table. Workbooks are ZIP archives too, and a pipe can be read once."""
    try:
        return bool(path and path.is_file() and zipfile.Path(path, "header.json").exists())
    except (OSError, zipfile.BadZipFile):
        return False
