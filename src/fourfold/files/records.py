"""JSON's records as cells: values are handed on as they are spelled."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import polars as pl

from fourfold.files.cells import MISSING
from fourfold.files.stored import TAGS

Record = dict[str, Any]


class Repeats(dict[str, Any]):
    """An object in which a key stands more than once, with different values."""

    repeated: list[str]


def _object(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs) and (keys := [k for k, x in pairs if repr(x) != repr(record[k])]):
        record = Repeats(record)
        record.repeated = keys
    return record


DECODER = json.JSONDecoder(object_pairs_hook=_object)


def has_text(values: Iterable[Any]) -> bool:
    """Among numbers, a string such as the "NA" that R writes is a gap and not text."""
    return any(isinstance(x, str) and x.strip().lower() not in MISSING for x in values)


def keys_of(records: Sequence[Record]) -> list[str]:
    """List the keys in order of appearance, and once more those that a record repeats."""
    repeated = (record.repeated for record in records if isinstance(record, Repeats))
    return [*dict.fromkeys(chain.from_iterable(records)), *set(chain.from_iterable(repeated))]


def cells_of(name: str, values: Sequence[Any], is_text: bool) -> pl.Series:
    """Spell each value; or, where there are lists of tags, each tag."""
    if any(type(x) is list and (is_text or has_text(x[:1])) for x in values):
        lists = [x if x is None or type(x) is list else [x] for x in values]
        return pl.Series(name, [x and list(map(_spelling, x)) for x in lists], TAGS)
    return pl.Series(name, map(_spelling, values), pl.String)


def _spelling(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if type(value) in (int, float):
        return repr(value) if value == value else None
    return json.dumps(value, ensure_ascii=False)
