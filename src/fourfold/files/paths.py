"""What the user typed, turned into local files."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from fourfold.errors import InputError
from fourfold.files.listing import PathName as PathName
from fourfold.files.listing import files_in, is_marker
from fourfold.files.listing import shown as shown


def expand(names: PathName | Sequence[PathName]) -> list[Path | None]:
    """List the files and folders that names and globs stand for, with None for standard input."""
    names = [names] if isinstance(names, str | os.PathLike) else names
    if not names:
        raise InputError("no file was named. Name at least one.")
    paths = [path for name in names for path in _matches(os.fspath(name))]
    seen = set()
    for path in (x for one in paths for x in (files_in(one) if one and one.is_dir() else [one])):
        identity = path and os.path.realpath(path)
        if identity in seen:
            raise InputError(
                f"{shown(path or 'standard input')} is named twice, so its rows would count twice. "
                "Name each file once."
            )
        seen.add(identity)
    return paths


def _matches(name: str) -> Sequence[Path | None]:
    if name == "-":
        return [None]
    full = os.path.expanduser(name)  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if os.path.isdir(full):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        # Reports call a folder by its name, which "." does not show.
        return [Path(full).resolve() if Path(full).name in ("", "..") else Path(full)]
    if os.path.lexists(full):
        return [Path(full)]
    found = list(map(Path, sorted(glob.glob(full, recursive=True))))  # noqa: PTH207 (absolute)
    files = [path for path in found if not path.is_dir()]
    if all(map(is_marker, files)) and (
        folders := [path for path in found if path.is_dir() and not is_marker(path)]
    ):
        return folders
    if files:
        return files
    # A Path has one slash where the address had two.
    if re.match(r"[\w+]{2,}:/", name):
        raise InputError(f"{shown(name)} is a URL, and only local files are read. Download it.")
    if glob.escape(full) != full:
        raise InputError(f"no file matches {shown(name)}. Check the pattern.")
    raise InputError(f"there is no file {shown(name) or 'without a name'}. Check the path.")
