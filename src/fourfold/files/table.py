"""What the reader of each format provides."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterator, Mapping, Sequence, Set
from types import MappingProxyType
from typing import Any

import polars as pl

from fourfold.errors import InputError

#: The reasons for which a line is skipped.
ABOVE_HEADER, EMPTY, REPEATED_HEADER = "above the header", "empty", "repeated header"
#: What the one column of a file without a header is called.
UNNAMED = "value"
#: Polars numbers rows with 32 bits.
MOST_ROWS = 2**32 - 2


class Table(ABC):
    """One file's columns as they are stored, before their cells are typed."""

    columns: list[str]
    #: The names, such as "doc.subject", that count only if asked for, and the keys on the way.
    inner: Mapping[str, tuple[Any, ...]] = MappingProxyType({})
    #: The columns that are text by their type, whatever they look like.
    stored_text: Set[str] = frozenset()
    #: "." or "," where the file as a whole shows which one marks decimals.
    decimal_mark: str | None = None
    #: How many lines were skipped for each reason, such as "empty". It is complete after one whole
    #: pass of `pieces`, and a second pass does not add to it.
    skipped: Mapping[str, int] = MappingProxyType({})
    #: Where a lone column's name stands, as long as it could be the first value.
    doubtful_name: str | None = None
    #: Masks or their scores, which are used as they lie in the file.
    tensor: Any = None

    @abstractmethod
    def pieces(self, names: Sequence[str], floats: Container[str] = ()) -> Iterator[pl.DataFrame]:
        """Yield the named columns, some rows at a time.

        `floats` grows as the pieces are typed. It holds the columns known to be fractional, which a
        reader may parse as Float64 at once where that is quicker than handing on text.
        """

    @abstractmethod
    def expected_rows(self) -> int:
        """Count or cheaply estimate the rows."""

    def width(self, names: Sequence[str]) -> int:
        """Count the values that these columns have in a row. Each item of a stored list is one."""
        return len(names)

    def locate(self, row: int) -> str:
        """Say where a row, counted from 0, stands in the file."""
        return f"row {row + 1:,}"

    def repeats_itself(self, name: str) -> bool:
        """Tell whether the columns that share a name have the same cells, as after a join."""
        return False

    def settle(self, is_name: bool) -> None:
        """Read the first line of a lone column as its name, or as a value."""
        raise NotImplementedError


def are_alike(cells: pl.DataFrame) -> bool:
    """Tell whether all columns hold the same."""
    return all(column.equals(cells[:, 0]) for column in cells)


def check_row_count(rows: int, name: str) -> None:
    """Refuse a file that has more rows than Polars can hold."""
    if rows > MOST_ROWS:
        raise InputError(
            f"{name} has over {MOST_ROWS:,} rows, which is Polars' limit for one table. "
            "Split it into several files."
        )
