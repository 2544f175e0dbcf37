"""Hive partitions: folders named key=value, which give the files in them a column."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from fourfold.files.listing import is_partition, table_root

_NULL = "__HIVE_DEFAULT_PARTITION__"
# Among words these are words. Early versions of DuckDB write NULL for a missing value.
_GAPS = ("", "NULL")
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_PLAIN = r"(?i)-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?|true|false"
# Times with an offset stay text, which keeps each one's own.
_TYPES: list[tuple[str, Callable[[str], Any], Any]] = [
    (_PLAIN, str, pl.String),
    (_DAY, date.fromisoformat, pl.Date),
    (rf"{_DAY}[ T][0-9]{{2}}:[0-9:.]+", datetime.fromisoformat, pl.Datetime("us")),
]


class Constant(NamedTuple):
    """A column that a file does not store, with one value for all its rows."""

    value: Any
    dtype: Any
    is_text: bool = False
    """Other strings are typed as the cells of a text file are."""
    is_inner: bool = False
    """Whether it is a field within a column."""


Constants = Mapping[str, Constant]


def partitions(listed: Mapping[Path, Sequence[Path]]) -> dict[Path, Constants]:
    """Give the files of some folders their partitions, those in a folder's own name included.

    >>> file = Path("lake/day=2026-03-01/city=S%C3%A3o%20Paulo/0.parquet")
    >>> {key: x.value for key, x in partitions({file.parents[1]: [file]})[file].items()}
    {'day': datetime.date(2026, 3, 1), 'city': 'São Paulo'}
    """
    keys: dict[Path, dict[str, str]] = {}
    spellings: dict[str, set[str]] = defaultdict(set)
    for folder, files in listed.items():
        above = folder.absolute().relative_to(table_root(folder)).parts
        for file in files:
            names = filter(is_partition, (*above, *file.parts[len(folder.parts) : -1]))
            pairs = (name.split("=", 1) for name in names)
            keys[file] = {unquote(key).strip(): unquote(value) for key, value in pairs}
            for key, value in keys[file].items():
                spellings[key].add(value)
    typed = {key: _typed(own) for key, own in spellings.items()}
    return {file: {key: typed[key][x] for key, x in own.items()} for file, own in keys.items()}


def _typed(spellings: Collection[str]) -> dict[str, Constant]:
    """Give all the values of a key one type."""
    filled = set(spellings) - {_NULL, *_GAPS}
    for pattern, parse, dtype in _TYPES:
        if all(re.fullmatch(pattern, x) for x in filled):
            with suppress(ValueError):
                return {x: Constant(parse(x) if x in filled else None, dtype) for x in spellings}
    return {x: Constant(None if x == _NULL else x, pl.String, is_text=True) for x in spellings}
