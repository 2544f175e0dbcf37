"""Named paths to their readers, which must have the same columns."""

from collections.abc import Sequence
from pathlib import Path

from fourfold.errors import InputError, listed, option, quoted
from fourfold.files.folders import open_folders
from fourfold.files.formats import open_table, reading
from fourfold.files.listing import files_in
from fourfold.files.paths import shown
from fourfold.files.streams import Stream
from fourfold.files.table import Table


def open_tables(paths: Sequence[Path | None], sheet: str | None) -> list[tuple[str, Table]]:
    """Give each file or folder its name and its reader. None is standard input."""
    listings = {path: files_in(path) for path in paths if path and path.is_dir()}
    if listings and sheet is not None:
        folder = shown(next(iter(listings)))
        raise InputError(f"{folder} is not a workbook. Leave out {option('sheet')}.")
    folders = open_folders(listings)
    tables: list[tuple[str, Table]] = []
    for path in paths:
        with reading(name := shown(path or "standard input")):
            if path in folders:
                tables.append((name, folders[path]))
            else:
                tables.append((name, open_table(Stream(path), sheet)))
    _check_alike(tables)
    return tables


def _check_alike(tables: Sequence[tuple[str, Table]]) -> None:
    (first, columns), *others = ((name, set(filter(None, x.columns))) for name, x in tables)
    if not columns:
        raise InputError(f"{first} is empty. It needs named columns and rows of data.")
    for name, own in others:
        if different := sorted(columns ^ own):
            raise doubt_in(tables) or InputError(
                f"{first} and {name} have different columns: only one has {listed(different)}. "
                "Files that are read together need the same column names."
            )


def doubt_in(tables: Sequence[tuple[str, Table]]) -> InputError | None:
    """Word the refusal of a lone column's first line that could be a name or a value."""
    for _, table in tables:
        if where := table.doubtful_name:
            return InputError(
                f"{where} holds {quoted(table.columns[0])}, which could be the column's name "
                'or its first value. Make the first line read "label", and keep it below that '
                "if it is a value."
            )
    return None


def check_has(file: str, table: Table, names: Sequence[str]) -> None:
    """Refuse a name that is no column's, or that of several which differ."""
    for name in names:
        if (count := table.columns.count(name)) == 0 and name not in table.inner:
            known = [x for x in dict.fromkeys(table.columns) if x]
            raise InputError(f"{file} has no column {quoted(name)}. It has {listed(known, 20)}.")
        if count > 1:
            with reading(file):
                if not table.repeats_itself(name):
                    raise InputError(
                        f"{file} has {count} columns named {quoted(name)}. Rename all but one."
                    )
