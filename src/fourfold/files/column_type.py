"""The type of a column, settled by all of its cells."""

import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.files.cells import MISSING, READINGS, has_fraction, stripped
from fourfold.files.stored import TAGS, widened

#: A number or a boolean, which other cells may spell in another way.
RESPELLABLE = r"(?i)^([-+]?[0-9]+([.,][0-9]+)?|true|false)$"
# Reads as a decimal with one mark and as thousands with the other.
_EITHER_WAY = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"
# A look at the first cell spares most columns the readings that cannot fit.
_WORD = re.compile(r"(?!true|false|inf|array|tensor)[^\W\d]", re.IGNORECASE)
_PADDED = re.compile(r"[-+]?\d+[.,]\d*[1-9]0+")
_MARKS = (".", ",")
_ORDER = ("integers", "singles", "floats", "booleans", *_MARKS, "lists", "labels")
_ORDERS = {"ids": ("integers", "whole floats", "booleans", "lists", "labels"), "text": ("text",)}
# With more different fractions than this, a column holds measurements and not names.
_MOST_SPELLINGS = {"slices": 1_000, "classes": 100_000}


class Typing:
    """Give one column the same type in every batch.

    The readings are tried in order, and one that fails on any cell is given up for good. What
    was learnt from different rows merges in any order.

    Parameters
    ----------
    name
        The column's name.
    kind
        What it is used for: "any", "labels", "classes", "slices", "numbers", "ids" or "text".
        "stored" is "any", but leaves dates and times as they are stored.
    decimal_mark
        The mark that the first rows of the file suggest.
    listed
        Words that are classes although they could stand for a missing value.

    Examples
    --------
    >>> Typing("p")(pl.Series(["0,5", "NA", " 1 "])).to_list()
    [0.5, None, 1.0]
    """

    def __init__(
        self,
        name: str,
        kind: str = "any",
        decimal_mark: str | None = None,
        listed: Collection[str] = (),
    ) -> None:
        self.name, self.kind, self._suggested = name, kind, decimal_mark
        self._listed = [word for word in listed if word and word.lower() in MISSING]
        self._adopted: str | None = None
        self._failed: set[str] = set()
        #: The readings under which some cell can be read with only one decimal mark.
        self._certain: set[str] = set()
        self._doubtful: dict[str, str] = {}
        #: Which of "value", "word", "fraction", "stored text" and "many spellings" have been met.
        self.seen: set[str] = set()
        #: How the column spells its fractions, if it holds classes or slices.
        self.spellings: set[str] = set()
        #: The stored types that are worth keeping; None stands for any other.
        self._stored: set[Any] = set()

    @property
    def reading(self) -> str:
        """The key in `READINGS` of the reading in force."""
        order = [x for x in _ORDERS.get(self.kind, _ORDER) if x not in self._failed]
        mark = self._adopted or self._suggested
        return mark if order[0] in _MARKS and mark in order else order[0]

    @property
    def stored_type(self) -> Any:
        """The Enum, with its order, or the kind of time that every file stores; or else None."""
        return next(iter(self._stored)) if len(self._stored) == 1 else None

    @property
    def is_fractional(self) -> bool:
        """Whether the column holds plain fractions, of which the text has nothing more to tell."""
        weighed = self._suggested != "," or "floats" in self._certain
        return self.reading == "floats" and "fraction" in self.seen and weighed and not self._names

    @property
    def shown_mark(self) -> str | None:
        """The decimal mark, if the column's own cells allow only one."""
        is_shown = self.reading in _MARKS and self.reading in self._certain
        return self.reading if is_shown and self.kind != "slices" else None

    @property
    def _names(self) -> bool:
        return self.kind in _MOST_SPELLINGS and "many spellings" not in self.seen

    def __call__(self, cells: pl.Series, stored_text: bool = False) -> pl.Series:
        """Type some cells. `stored_text` says that the file itself calls them text."""
        self._stored.add(self._worth_keeping(cells.dtype))
        if (kept := self.stored_type) is not None and kept.is_temporal():
            return (cells if cells.dtype == kept else cells.dt.cast_time_unit("us")).alias(
                self.name
            )
        cells = widened(cells, self.name)
        if self.kind not in ("numbers", "text") and (stored_text or cells.dtype == TAGS):
            self.keep_as_text()
            self.seen.add("stored text")
            if cells.dtype == pl.String or (
                cells.dtype == TAGS and self.kind in ("labels", "classes")
            ):
                return cells.alias(self.name)
        if self.holds_words(cells):
            self.keep_as_text()
        while (values := READINGS[self.reading](cells)) is None:
            self._failed.add(self.reading)
        if values.null_count() < len(values):
            self.seen.add("value")
        if "fraction" not in self.seen and has_fraction(values):
            self.seen.add("fraction")
        if cells.dtype == pl.String:
            if "value" not in self.seen and stripped(cells).count():
                self.seen.add("word")
            if values.dtype == pl.Float64:
                self._study(cells, values)
        return values.alias(self.name)

    def _worth_keeping(self, dtype: pl.DataType) -> pl.DataType | None:
        if self.kind == "stored" and isinstance(dtype, pl.Datetime):
            return pl.Datetime("us", dtype.time_zone)
        if self.kind == "stored" and dtype == pl.Date:
            return dtype
        return (
            dtype if isinstance(dtype, pl.Enum) and self.kind not in ("numbers", "text") else None
        )

    def keep_as_text(self) -> None:
        """Give up every reading but the last."""
        self._failed.update(_ORDERS.get(self.kind, _ORDER)[:-1])

    def as_stored(self, values: pl.Series) -> pl.Series:
        """Give typed labels back the order with which they were stored."""
        is_ordered = isinstance(self.stored_type, pl.Enum) and values.dtype == pl.String
        return values.cast(self.stored_type) if is_ordered else values

    def holds_words(self, cells: pl.Series) -> bool:
        """Tell at a glance whether cells can only be text."""
        if cells.dtype != pl.String:
            return False
        if (first := cells[0]) and _WORD.match(first) and first.strip().lower() not in MISSING:
            return True
        return bool(self._listed) and cells.str.strip_chars().is_in(self._listed).any()

    def _study(self, cells: pl.Series, values: pl.Series) -> None:
        """Note what the text of numbers says beyond their values."""
        reading = self.reading
        weighs = reading not in self._certain and (reading in _MARKS or self._suggested == ",")
        if not (weighs or self._names):
            return
        cells = cells.filter(values.is_not_null())
        if weighs and len(marked := cells.filter(cells.str.contains("[.,]"))):
            self._doubtful.setdefault(reading, marked[0])
            if not marked.str.contains(_EITHER_WAY).all():
                self._certain.add(reading)
        for some in (cells.head(2 * _MOST_SPELLINGS.get(self.kind, 0)), cells):
            if self._names:
                self._add_spellings(some.unique().str.strip_chars().to_list())

    def _add_spellings(self, spellings: Collection[str]) -> None:
        self.spellings.update(spellings)
        if len(self.spellings) > _MOST_SPELLINGS.get(self.kind, 0):
            self.seen.add("many spellings")
        if not self._names:
            self.spellings.clear()

    def merge(self, other: "Typing") -> None:
        """Add what a copy has learnt from other rows."""
        self._failed |= other._failed
        self._stored |= other._stored
        self._certain |= other._certain
        self._doubtful = other._doubtful | self._doubtful
        self.seen |= other.seen
        self._add_spellings(other.spellings)

    def finish(self, marks: Collection[str] = ()) -> None:
        """Conclude, once every cell has been seen. The file's columns have shown these `marks`."""
        if "word" in self.seen and "value" not in self.seen:
            # With no number beside them, "None" and "NA" are labels.
            self.keep_as_text()
        reading = self.reading
        if reading in self._certain:
            return
        mark = next(iter(marks)) if len(marks) == 1 else None
        if mark and (reading in _MARKS or (reading == "floats" and mark == ",")):
            self._adopted = mark
            self._failed.add("floats")
        if self.reading == reading != (mark or self._suggested) and reading in self._doubtful:
            raise InputError(
                f"column {quoted(self.name)} holds numbers such as "
                f"{quoted(self._doubtful[reading])}, where the mark could set off either decimals "
                "or thousands. Save the file with decimal points and without thousands separators."
            )


def meaning(spelling: str) -> Decimal | str:
    """Give what is the same for all spellings of one number or boolean.

    >>> meaning("01") == meaning("1.0"), meaning("TRUE") == meaning("true")
    (True, True)
    """
    if spelling[-1:].isdigit() and re.match(RESPELLABLE, spelling):
        return Decimal(spelling.replace(",", "."))
    return spelling.lower()


def spell_a_number_twice(spellings: Collection[str]) -> bool:
    """Tell whether two spellings, such as 3.1 and 3.10, would be read as one number."""
    return len(set(map(meaning, spellings))) < len(spellings)


def are_padded(spellings: Collection[str]) -> bool:
    """Tell whether a spelling, such as 3.10, would look like another if read as a number."""
    return any(map(_PADDED.fullmatch, spellings))
