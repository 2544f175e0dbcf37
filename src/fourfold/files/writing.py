"""Files written whole or not at all, and never over an input."""

import errno
import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from fourfold.errors import InputError
from fourfold.files.listing import PathName, files_in, shown

Content = bytes | str | Callable[[BinaryIO], None]

_REMEDIES = {
    errno.ENOENT: "Create its folder first.",
    errno.EISDIR: "Name a file in it.",
    errno.ENOSPC: "Free some space, or write elsewhere.",
}


def write_whole(path: PathName, content: Content, *, inputs: Iterable[Path] = ()) -> None:
    """Write a file, leaving whatever was there untouched if anything goes wrong.

    Parameters
    ----------
    path
        Where to write. A link is followed, and a file that is replaced keeps its permissions.
    content
        Bytes, text (written as UTF-8), or a function that writes to a binary file.
    inputs
        Files that must not be replaced, under any of their names.

    Raises
    ------
    InputError
        If the file cannot be written. A closed pipe is left as `BrokenPipeError`.

    Examples
    --------
    >>> write_whole(os.devnull, "<h1>Report</h1>")
    """
    check_writable(path, inputs=inputs)
    target = Path(path).expanduser()
    try:
        descriptor = _descriptor(target)
        if descriptor is None and (target.is_file() or not target.exists()):
            _replace(Path(os.path.realpath(target)), content)
            return
        # A pipe or device cannot take anything back, so nothing is sent until all is ready.
        ready = io.BytesIO()
        _fill(ready, content)
        if sys.stdout:
            sys.stdout.flush()
        with target.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as to:
            to.write(ready.getbuffer())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _refusal(path, error.errno or errno.EIO) from None


def check_writable(path: PathName, *, inputs: Iterable[Path] = ()) -> None:
    """Refuse now, before long work, a path that `write_whole` would refuse afterwards."""
    try:
        target = Path(path).expanduser()
        if target.is_dir() or os.fspath(path).endswith(os.sep):
            raise _refusal(path, errno.EISDIR)
        if not target.parent.is_dir():
            raise _refusal(path, errno.ENOENT)
        inputs = list(inputs)
        for folder in filter(Path.is_dir, map(Path, inputs)):
            if target.resolve().is_relative_to(folder.resolve()):
                raise InputError(
                    f"{shown(path)} lies in the input {shown(folder)}, whose files are all read "
                    "as data. Write it elsewhere."
                )
        if not target.is_file():
            return
        files = (x for one in map(Path, inputs) for x in (files_in(one) if one.is_dir() else [one]))
        if any(source.exists() and target.samefile(source) for source in files):
            raise InputError(f"{shown(path)} is an input, and would be lost. Choose another name.")
        if _descriptor(target) is None and not os.access(target, os.W_OK):
            raise _refusal(path, errno.EACCES)
    except OSError as error:
        raise _refusal(path, error.errno or errno.EIO) from None


def _descriptor(target: Path) -> int | None:
    """Recognise a name for an open file, which must be written where it stands, not replaced."""
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(target)):
        return int(numbered[1])
    return {"/dev/stdout": 1, "/dev/stderr": 2}.get(str(target))


def _replace(target: Path, content: Content) -> None:
    draft = target.with_name(f".fourfold-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            _fill(file, content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _fill(file: BinaryIO, content: Content) -> None:
    if callable(content):
        content(file)
    else:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


def _refusal(path: PathName, code: int) -> InputError:
    remedy = _REMEDIES.get(code, "Choose another place.")
    return InputError(f"cannot write {shown(path)}: {os.strerror(code).lower()}. {remedy}")
