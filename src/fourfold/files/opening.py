"""Named paths to their readers."""

from collections.abc import Sequence
from pathlib import Path

from fourfold.errors import InputError, option
from fourfold.files.folders import open_folders
from fourfold.files.formats import open_table, reading
from fourfold.files.listing import files_in
from fourfold.files.paths import shown
from fourfold.files.streams import Stream
from fourfold.files.table import Table


def open_tables(paths: Sequence[Path | None], sheet: str | None) -> list[tuple[str, Table]]:
    """Give each file or folder its name and its reader. None is standard input."""
    listed = {path: files_in(path) for path in paths if path and path.is_dir()}
    if listed and sheet is not None:
        folder = shown(next(iter(listed)))
        raise InputError(f"{folder} is not a workbook. Leave out {option('sheet')}.")
    folders = open_folders(listed)
    tables: list[tuple[str, Table]] = []
    for path in paths:
        with reading(name := shown(path or "standard input")):
            if path in folders:
                tables.append((name, folders[path]))
            else:
                tables.append((name, open_table(Stream(path), sheet)))
    return tables
