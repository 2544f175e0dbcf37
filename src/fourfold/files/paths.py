"""What the user typed, turned into local files."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from fourfold.errors import InputError

PathName = str | os.PathLike[str]


def shown(path: PathName) -> str:
    """Show a path on one line, whatever characters its name holds."""
    name = os.fspath(path)
    return name if name.isprintable() else ascii(name)


def expand(names: PathName | Sequence[PathName]) -> list[Path | None]:
    """List the files that names and globs stand for, with None for standard input."""
    names = [names] if isinstance(names, str | os.PathLike) else names
    if not names:
        raise InputError("no file was named. Name at least one.")
    paths = [path for name in names for path in _matches(os.fspath(name))]
    seen = set()
    for path in paths:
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
    if re.match(r"\w{2,}://", name):
        raise InputError(f"{shown(name)} is a URL, and only local files are read. Download it.")
    full = os.path.expanduser(name)  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if os.path.isdir(full):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        raise InputError(
            f"{shown(name)} is a directory. Name a file in it, or several with a pattern "
            f"such as {shown(Path(name) / '*.csv')}."
        )
    if os.path.lexists(full):
        return [Path(full)]
    found = map(Path, sorted(glob.glob(full, recursive=True)))  # noqa: PTH207 (may be absolute)
    if files := [path for path in found if not path.is_dir()]:
        return files
    if glob.escape(full) != full:
        raise InputError(f"no file matches {shown(name)}. Check the pattern.")
    raise InputError(f"there is no file {shown(name) or 'without a name'}. Check the path.")
