"""A state as a ZIP archive of one JSON header and plain arrays. Nothing in it is ever run."""

import datetime as dt
import json
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from decimal import Decimal
from fractions import Fraction
from math import isfinite
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO
from uuid import UUID

import numpy as np

from fourfold.errors import InputError, quoted
from fourfold.files.paths import PathName, shown
from fourfold.files.writing import write_whole
from fourfold.inputs.containers import Array, library_of
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import Settings
from fourfold.inputs.survey import Scores, Survey
from fourfold.jobs.batches.column_roles import RowSample
from fourfold.jobs.batches.held_rows import Piece
from fourfold.jobs.batches.state import State
from fourfold.jobs.batches.summarised import Summarised
from fourfold.jobs.batches.tally import Tally
from fourfold.jobs.batches.task_facts import Facts, Shape
from fourfold.summaries.bins import Bins
from fourfold.summaries.building import Stacked
from fourfold.summaries.confusion import Confusion, Outcomes
from fourfold.summaries.joint import Joint
from fourfold.summaries.means import Means, Moments
from fourfold.summaries.pile import COLUMNS, Pile
from fourfold.summaries.whole_rows import Largest

FORMAT, VERSION = "fourfold-state", 1
_HEADER = "header.json"

# These names, and the names of their fields, are the format. Old files must open for good, so a
# field is never renamed or dropped, and a new one has a default. A test holds them to that.
_RECORDS: dict[str, type] = {
    "state": State,
    "settings": Settings,
    "facts": Facts,
    "survey": Survey,
    "scores": Scores,
    "shape": Shape,
    "telling": RowSample,
    "tally": Tally,
    "piece": Piece,
    "rows": Rows,
    "folded": Summarised,
    "pile": Pile,
    "outcomes": Outcomes,
    "confusion": Confusion,
    "means": Means,
    "moments": Moments,
    "joint": Joint,
    "bins": Bins,
    "largest": Largest,
    "stacked": Stacked,
}
# Values that JSON cannot spell: their type, how each is written and how it is read.
_SPELLED: dict[str, tuple[type, Any, Any]] = {
    "float": (float, str, float),
    "datetime": (dt.datetime, str, dt.datetime.fromisoformat),
    "date": (dt.date, str, dt.date.fromisoformat),
    "time": (dt.time, str, dt.time.fromisoformat),
    "timedelta": (
        dt.timedelta,
        attrgetter("days", "seconds", "microseconds"),
        lambda x: dt.timedelta(*x),
    ),
    "decimal": (Decimal, str, Decimal),
    "fraction": (Fraction, str, Fraction),
    "uuid": (UUID, str, UUID),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}
_NAMES = {kind: name for name, kind in _RECORDS.items()}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ArithmeticError, RuntimeError, OSError)
_NONSENSE = (LookupError, TypeError, ValueError, AttributeError)


def save_state(state: State, path: PathName, inputs: Iterable[Path] = ()) -> None:
    """Write a state whole or not at all, and never over one of `inputs`."""
    arrays: dict[int, tuple[str, Array]] = {}
    header = {"format": FORMAT, "version": VERSION, "state": _encoded(state, arrays)}

    def write(file: BinaryIO) -> None:
        # Entries carry no date, so the same state gives the same bytes.
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, allow_nan=False))
            for name, array in arrays.values():
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as entry:
                    np.lib.format.write_array(entry, array, allow_pickle=False)

    write_whole(path, write, inputs=inputs)


def load_state(path: PathName) -> State:
    """Read a state, or say why the file is not one."""
    name = shown(path)
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise InputError(f"cannot read {name}: {str(error.strerror).lower()}.") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            header = json.loads(archive.read(_HEADER))
            if header["format"] != FORMAT:
                raise ValueError(header["format"])
            if (version := header["version"]) <= VERSION:
                return _checked(_decoded(header["state"], archive, {}))
    except ModuleNotFoundError as error:
        raise InputError(f"{name} has labels that {error.name} made. Install it.") from None
    except (*_DAMAGE, *_NONSENSE) as error:
        raise InputError(
            f"{name} is not a saved state of Fourfold, or is damaged or cut off. Save it again."
        ) from error
    raise InputError(
        f"{name} is a saved state of version {version}, which is newer than this Fourfold reads "
        f"(version {VERSION}). Upgrade Fourfold."
    )


def _encoded(value: Any, arrays: dict[int, tuple[str, Array]]) -> Any:
    if isinstance(value, np.ndarray):
        # An array that serves twice is stored once, and is one array again when it is loaded.
        return {"array": arrays.setdefault(id(value), (f"{len(arrays)}.npy", value))[0]}
    if type(value) in _NAMES:
        names = [x.name for x in fields(value)] if is_dataclass(value) else value._fields
        return {_NAMES[type(value)]: {x: _encoded(getattr(value, x), arrays) for x in names}}
    if isinstance(value, dict):
        return {"pairs": _encoded(list(value.items()), arrays)}
    if isinstance(value, list | tuple):
        return [_encoded(item, arrays) for item in value]
    if isinstance(value, np.generic):
        return _encoded(value.item(), arrays)
    if value is None or isinstance(value, str | int) or (type(value) is float and isfinite(value)):
        return value
    for tag, (kind, spell, _) in _SPELLED.items():
        if isinstance(value, kind):
            return {tag: spell(value)}
    if library_of(value) == "pandas" and (spelled := _from_pandas(value)):
        return spelled
    raise InputError(
        f"The label {quoted(value)} is a {type(value).__name__}, which cannot be saved. Use text, "
        "numbers, booleans or dates for classes and slices."
    )


def _decoded(value: Any, archive: zipfile.ZipFile, arrays: dict[str, Array]) -> Any:
    if isinstance(value, list):
        return tuple(_decoded(item, archive, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    [(tag, content)] = value.items()
    if tag == "array":
        if content not in arrays:
            with archive.open(content) as entry:
                arrays[content] = np.lib.format.read_array(entry, allow_pickle=False)
                # The checksum is tested only at the end of an entry.
                if entry.read(1):
                    raise ValueError(content)
        return arrays[content]
    if tag == "pairs":
        return dict(_decoded(content, archive, arrays))
    if tag in ("interval", "period"):
        return _for_pandas(tag, *content)
    if tag in _SPELLED:
        return _SPELLED[tag][2](content)
    return _RECORDS[tag](**{x: _decoded(part, archive, arrays) for x, part in content.items()})


def _from_pandas(label: Any) -> dict[str, list[str]] | None:
    """Spell the labels that ``cut``, ``qcut`` and ``to_period`` make."""
    import pandas as pd

    if isinstance(label, pd.Interval):
        ends = pd.Index([label.left, label.right])
        return {"interval": [str(ends.dtype), label.closed, *map(str, ends.tolist())]}
    if isinstance(label, pd.Period):
        return {"period": [label.freqstr, str(label.ordinal)]}
    return None


def _for_pandas(tag: str, kind: str, *parts: str) -> Any:
    import pandas as pd

    if tag == "period":
        return pd.Period(ordinal=int(parts[0]), freq=kind)
    return pd.Interval(*pd.Index(parts[1:], dtype=kind).tolist(), closed=parts[0])


def _checked(state: State) -> State:
    """Refuse rows that would lead a kernel outside its arrays."""
    tally, slices = state.tally, len(state.tally.keys) or 1
    limits: list[tuple[Rows, str, int]] = []
    for piece in tally.held:
        sides = (("truth", piece.truths), ("prediction", piece.predicted))
        limits += [(piece.rows, name, max(labels) + 1) for name, labels in sides if labels]
        limits.append((piece.rows, "group", slices))
    for (layout, _), pile in tally.folded.piles.items() if tally.folded else ():
        each = len(tally.folded.classes) if tally.folded and layout == "balanced" else 1
        limits += [(rows, "group", slices * each) for rows in pile.chunks]
    for rows, name, limit in limits:
        lengths = {len(x) for column in COLUMNS if (x := getattr(rows, column)) is not None}
        codes = getattr(rows, name)
        if len(lengths) != 1 or (codes is not None and not 0 <= codes.min() <= codes.max() < limit):
            raise ValueError(name)
    return state
