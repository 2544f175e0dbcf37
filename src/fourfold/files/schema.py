"""The types of the columns that a job reads from one source."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress

import polars as pl

from fourfold.files.agreement import Agreement
from fourfold.files.cells import distinct
from fourfold.files.column_type import Typing, are_padded, meaning, spell_a_number_twice
from fourfold.files.formats import reading
from fourfold.files.table import Table
from fourfold.inputs.slices import MOST_FLOAT_VALUES


class Retyped(Exception):
    """Later rows changed a column's type. Discard the batches so far and ask for them again."""


class Schema:
    """Type batches alike, and learn from each. Copies that met other rows can be merged."""

    def __init__(self, typings: Mapping[str, Typing], agreement: Agreement) -> None:
        self.typings, self._agreement = typings, agreement

    @property
    def state(self) -> object:
        """Batches that were typed in different states do not belong together."""
        types = [(typing.reading, typing.stored_type) for typing in self.typings.values()]
        return types, self._agreement.conclusions

    def batches(self, tables: Sequence[tuple[str, Table]]) -> Iterator[pl.DataFrame]:
        """Yield the typed rows of named files. Raises `Retyped` if the state changes midway."""
        names, settled = list(self.typings), None
        floats: set[str] = set()
        for file, table in tables:
            with reading(file):
                for piece in filter(len, table.pieces(names, floats)):
                    batch = self._typed(piece, table.stored_text)
                    if self.state != (settled := settled or self.state):
                        raise Retyped
                    floats.update(name for name in names if self.typings[name].is_fractional)
                    yield batch

    def learn(self, tables: Sequence[tuple[str, Table]]) -> int:
        """Go through named files until one state fits all their rows, and count those."""
        while True:
            with suppress(Retyped):
                return sum(map(len, self.batches(tables)))

    def _typed(self, piece: pl.DataFrame, stored_text: Container[str]) -> pl.DataFrame:
        return pl.DataFrame([self._column(piece[x], x in stored_text) for x in self.typings])

    def _column(self, cells: pl.Series, is_stored: bool) -> pl.Series:
        typing = self.typings[cells.name]
        if typing not in self._agreement.members:
            return typing.as_stored(typing(cells, is_stored))
        # Labels repeat, so each spelling is read once.
        some = distinct(cells).drop_nulls() if typing.holds_words(cells) else cells
        values = self._agreement(typing, typing(some, is_stored), is_stored)
        if some is not cells:
            is_clean = values.dtype == pl.String and values.equals(some)
            values = cells if is_clean else values.gather(cells.cast(pl.Enum(some)).to_physical())
        return typing.as_stored(values)

    def merge(self, other: "Schema") -> None:
        """Add what a copy has learnt."""
        for name, typing in self.typings.items():
            typing.merge(other.typings[name])
        self._agreement.merge(other._agreement)

    def finish(self) -> None:
        """Draw the conclusions that need every cell to have been seen."""
        typings = self.typings.values()
        for typing in typings:
            if typing.kind == "slices" and "fraction" in typing.seen and _are_names(typing):
                typing.keep_as_text()
        if any(typing in self._agreement.members for typing in typings):
            self._agreement.finish()
        marks = {mark for typing in typings if (mark := typing.shown_mark)}
        for typing in typings:
            typing.finish(marks)


def _are_names(slices: Typing) -> bool:
    """Tell versions such as 3.1 and 3.10 from measurements, which may be cut into bins."""
    # Files that are read together may well have 2 in one and 2.0 in another.
    spellings = {spelling.removesuffix(".0") for spelling in slices.spellings}
    are_few = len(set(map(meaning, spellings))) <= MOST_FLOAT_VALUES
    return spell_a_number_twice(spellings) or (are_few and are_padded(spellings))
