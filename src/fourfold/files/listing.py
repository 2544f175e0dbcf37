"""Which files of a folder are its data. To pass over another file could lose rows."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from fourfold.errors import InputError

PathName = str | os.PathLike[str]
# The folders of these hold files whose rows have since been replaced or deleted.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


def shown(path: PathName) -> str:
    """Show a path on one line, whatever characters its name holds."""
    name = os.fspath(path)
    return name if name.isprintable() else ascii(name)


def files_in(folder: Path) -> list[Path]:
    """List the data of a folder of Parquet files."""
    try:
        _refuse_log(root := table_root(folder), list(root.iterdir()))
        files = list(_visible(folder, ()))
        for path in files:
            _check_is_parquet(path, folder)
        _check_committed(files, root / "_spark_metadata")
    except OSError as error:
        reason = str(error.strerror).lower()
        raise InputError(f"cannot read {shown(error.filename or folder)}: {reason}.") from None
    if not files:
        raise InputError(f"{shown(folder)} is a directory with no Parquet files. Check the path.")
    return files


def table_root(folder: Path) -> Path:
    """Give the folder that a partition lies in, or the folder itself if it is none."""
    folder = folder.absolute()
    return next(path for path in (folder, *folder.parents) if not is_partition(path.name))


def is_partition(name: str) -> bool:
    """Tell whether a folder's name is key=value."""
    return "=" in name[1:]


def is_marker(path: Path) -> bool:
    """Tell whether a job or the system left this beside the data, as Spark leaves _SUCCESS."""
    if path.name.startswith((".", "_")):
        return not (is_partition(path.name) and path.is_dir())
    return path.name.endswith("_$folder$") or path.name.lower() in ("desktop.ini", "thumbs.db")


def _visible(folder: Path, above: tuple[tuple[int, int], ...]) -> Iterator[Path]:
    status = folder.stat()
    if (identity := (status.st_dev, status.st_ino)) in above and status.st_ino:
        raise InputError(f"{shown(folder)} links to a folder that it lies in. Remove the link.")
    _refuse_log(folder, entries := sorted(folder.iterdir()))
    for path in entries:
        if not is_marker(path):
            yield from _visible(path, (*above, identity)) if path.is_dir() else [path]


def _refuse_log(folder: Path, entries: Sequence[Path]) -> None:
    for path in entries:
        is_iceberg = path.name == "metadata" and any(path.glob("*.metadata.json"))
        if kind := "Iceberg" if is_iceberg else _LOGS.get(path.name):
            raise InputError(
                f"{shown(folder)} is a table of {kind}, whose files may hold deleted rows. Export "
                f"it, or in Python pass the Arrow stream that a reader of {kind} gives."
            )


def _check_is_parquet(path: Path, folder: Path) -> None:
    start = None
    if path.is_file():
        with path.open("rb", buffering=0) as file:
            start = file.read(4)
    if start == b"":
        raise InputError(f"{shown(path)} has no bytes, as when a job fails. Write or remove it.")
    if start != b"PAR1":
        raise InputError(
            f"{shown(folder)} is a directory, and {shown(path.relative_to(folder))} in it "
            "is not a Parquet file. Move that away, or name the files with a pattern such "
            f"as {shown(folder / '*.csv')}."
        )


def _check_committed(files: Sequence[Path], log: Path) -> None:
    """Spark's streaming leaves the files of failed tasks in place, and writes their rows again."""
    if not log.is_dir():
        return
    texts = (x.read_text(errors="replace") for x in log.iterdir() if not is_marker(x))
    committed = {name for text in texts for name in re.findall(r'/([^/"]+)"', text)}
    for path in (path for path in files if path.name not in committed):
        raise InputError(
            f"{shown(path)} is not in Spark's log {shown(log)}, so its rows may be there twice. "
            "Remove the file, or wait until its job has finished."
        )
