"""Several files as one table, with their rows paired."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from fourfold.errors import InputError, counted, listed, option, quoted
from fourfold.inputs.columns import Column
from fourfold.inputs.uses import Uses
from fourfold.sources.frames import FileFrame, Frame
from fourfold.sources.usual_names import is_id_name, is_model_name


@dataclass(frozen=True, slots=True)
class _Place:
    frame: FileFrame
    name: str


class JoinedFrame(Frame):
    """Files whose rows are paired by an id, or else by position, in the first file's order.

    If the first is `long`, it may have an id on several rows. `missing` is given if the last holds
    the truth: with "drop", that may lack some of the ids, and have others.
    """

    from_text = True

    def __init__(
        self,
        frames: Sequence[FileFrame],
        key: str | None,
        long: bool = False,
        missing: str | None = None,
    ) -> None:
        self.frames, self.key, self._long, self._missing = frames, key, long, missing
        self._unpaired = 0
        self.name = " and ".join(frame.name for frame in frames)
        self._places: dict[str, _Place] = {}
        for frame in frames:
            if key and key not in (*frame.names, *frame.inner):
                raise InputError(
                    f"{frame.name} has no column {quoted(key)} for {option('id')}. "
                    f"It has {listed(frame.names, most=20)}."
                )
            for name in frame.names:
                self._places.setdefault(name, _Place(frame, name))
        self.names = list(self._places)
        for frame in frames:
            for name in frame.inner:
                self._places.setdefault(name, _Place(frame, name))

    @property
    def inner(self) -> Collection[str]:
        return [name for frame in self.frames for name in frame.inner]

    @property
    def paths(self) -> list[Any]:
        return [path for frame in self.frames for path in frame.paths]

    def origin(self) -> dict[str, Any]:
        skipped = sum((Counter(frame.source.skipped) for frame in self.frames), Counter())
        skipped += Counter({"with only a truth": self._unpaired})
        origin = super().origin() | ({"skipped": dict(skipped)} if skipped else {})
        return origin | ({} if self.key else {"paired": "position"})

    def expect(self, uses: Uses) -> None:
        from fourfold.files.source import expect

        expect(uses, {x: (place.frame.source, place.name) for x, place in self._places.items()})

    def refer(self, frame: FileFrame, name: str) -> str:
        """Give a name for one file's column that no other file's column has."""
        if self._places[name].frame is not frame:
            alias = f"{name} ({frame.name})"
            self._places[alias] = _Place(frame, name)
            self.names.append(alias)
            return alias
        return name

    def read(
        self, names: Sequence[Any], text: Collection[str] = (), classes: Collection[str] = ()
    ) -> dict[Any, Column]:
        columns: dict[Any, Column] = {}
        lengths = {}
        for frame, rows in zip(self.frames, self.paired_rows, strict=True):
            mine = {x: self._places[x].name for x in names if self._places[x].frame is frame}
            if rows is not None and (rows < 0).all():
                columns |= {x: Column(rows > 0, frame.name, missing=rows < 0) for x in mine}
                continue
            kinds = ([mine[x] for x in kind if x in mine] for kind in (text, classes))
            read = frame.read(list(mine.values()), *kinds) if mine else {}
            for alias, name in mine.items():
                located = replace(read[name], name=f"{read[name].name} of {frame.name}")
                columns[alias] = located if rows is None else _taken(located, rows)
                lengths[frame.name] = len(columns[alias].values)
        _check_lengths(lengths)
        return columns

    @cached_property
    def paired_rows(self) -> list[Any]:
        """Each file's row for each row of the first; None where they pair as they stand."""
        if not (key := self.key):
            return [None] * len(self.frames)
        from fourfold.files.joining import match_ids, match_late_ids
        from fourfold.files.source import NoRows

        ours = self.frames[0].source.read([key], text=[key])[key]
        each: list[Any] = [None]
        for frame in self.frames[1:]:
            try:
                theirs = frame.source.read([key], text=[key])[key]
            except NoRows:
                if self._missing != "drop" or frame is not self.frames[-1]:
                    raise
                theirs = ours.clear()
            sides = (ours, theirs, self.frames[0].name, frame.name, self._long)
            if self._missing is None or frame is not self.frames[-1]:
                rows = match_ids(*sides)
            elif self._missing == "error":
                rows = match_ids(*sides, f" If labels come late, pass {option('missing', 'drop')}.")
            else:
                rows = match_late_ids(*sides)
                self._unpaired = len(theirs) - int(np.count_nonzero(np.bincount(rows + 1)[1:]))
            each.append(rows)
        return each


def _taken(source: Column, rows: Any) -> Column:
    """Keep these row numbers. At -1 the value is missing."""
    taken = source.take(rows)
    if (absent := rows < 0).any():
        taken.missing = absent if taken.missing is None else absent | taken.missing
    return taken


def check_positions_pair(frames: Sequence[FileFrame], outputs: Collection[str]) -> None:
    """Refuse to pair by position folders, and files with an id or that differ in a column.

    `outputs` are the columns of the truth and of the models, which tell nothing of the order.
    """
    remedy = f"Name the column that pairs the files' rows with {option('id')}."
    for frame in frames:
        if ids := [name for name in frame.names if is_id_name(name) and name not in outputs]:
            raise InputError(
                f"{frame.name} has the id {quoted(ids[0])}, so rows are not paired by position. "
                + remedy
            )
        if len(frames) > 1 and any(path.is_dir() for path in frame.paths):
            raise InputError(
                f"{frame.name} is a folder, whose rows have no order to pair them by. {remedy}"
            )
    for first, second in combinations(frames, 2):
        shared = [x for x in first.names if x in second.names and x not in outputs]
        if not (shared := [name for name in shared if not is_model_name(name)]):
            continue
        ours, theirs = first.source.read(shared), second.source.read(shared)
        _check_lengths({first.name: len(ours), second.name: len(theirs)})
        if differing := [name for name in shared if not ours[name].equals(theirs[name])]:
            raise InputError(
                f"{first.name} and {second.name} differ in {quoted(differing[0])}, so their rows "
                f"may be in another order. {remedy}"
            )


def _check_lengths(lengths: dict[str, int]) -> None:
    if len(set(lengths.values())) > 1:
        found = " and ".join(f"{name} has {counted(n, 'row')}" for name, n in lengths.items())
        raise InputError(
            f"{found}. To be paired by position they need as many; or name a column that pairs "
            f"them with {option('id')}."
        )
