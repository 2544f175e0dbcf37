"""Rows of files paired by their ids, or by position."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fourfold.errors import InputError, counted, listed
from fourfold.files.cells import as_text
from fourfold.files.source import Source

_EXAMPLES = 3


def match_ids(
    left: pl.Series,
    right: pl.Series,
    left_name: str,
    right_name: str,
    repeats: bool = False,
    remedy: str = "",
) -> NDArray[np.int64]:
    """Find, for each row on the left, the row on the right that has its id.

    Ids are compared as text, so 7 matches "7" but not "007".

    Parameters
    ----------
    left, right
        The ids of each side.
    left_name, right_name
        What to call each side in a message.
    repeats
        The left may have an id on several rows.
    remedy
        Ends the message if the ids differ.

    Raises
    ------
    InputError
        Unless every id stands exactly once on each side.

    Examples
    --------
    >>> match_ids(pl.Series([7, 8, 9]), pl.Series(["9", "7", "8"]), "a.csv", "b.csv").tolist()
    [1, 2, 0]
    """
    left, right = _checked(left, left_name, repeats), _checked(right, right_name)
    if left.equals(right):
        return np.arange(len(left), dtype=np.int64)
    found = _partners(left, right)
    left = left.unique(maintain_order=True) if repeats else left
    if found.has_nulls() or len(left) != len(right):
        sides = [(left, right, left_name, right_name), (right, left, right_name, left_name)]
        problems = [problem for side in sides if (problem := _unmatched(*side))]
        raise InputError(
            f"{'; '.join(problems)}. Both need the same ids, spelled the same way.{remedy}"
        )
    return found.to_numpy()


def match_late_ids(
    left: pl.Series, right: pl.Series, left_name: str, right_name: str, repeats: bool = False
) -> NDArray[np.int64]:
    """As `match_ids`, but either side may have ids of its own. -1 marks a row with no partner.

    Examples
    --------
    >>> match_late_ids(pl.Series([7, 8, 9]), pl.Series([9, 1, 7]), "a.csv", "b.csv").tolist()
    [2, -1, 0]
    """
    found = _partners(_checked(left, left_name, repeats), _checked(right, right_name))
    return found.fill_null(-1).to_numpy()


def _partners(left: pl.Series, right: pl.Series) -> pl.Series:
    rows = right.to_frame().with_row_index("row")
    return (
        left.to_frame().join(rows, on="id", how="left", maintain_order="left")["row"].cast(pl.Int64)
    )


def irregular_ids(sources: Sequence[Source], key: str) -> tuple[bool, bool]:
    """Tell whether any file repeats an id, and whether the files differ in their ids."""
    each = [source.read([key], text=[key])[key].sort() for source in sources]
    return any(x.n_unique() < len(x) for x in each), not all(map(each[0].equals, each))


def settle_first_lines(sources: Sequence[Source], asked: Collection[str]) -> None:
    """Tell a lone column's name from its first value, by the names `asked` or the other files."""
    for source in sources:
        if source.doubt and source.columns[0] in asked:
            source.settle(True)
    # What one file turns out to be may settle a file before it.
    for source in (*sources, *sources):
        others = [other for other in sources if other is not source]
        if source.doubt and (is_name := _is_name(source, others)) is not None:
            source.settle(is_name)
    if doubt := next(filter(None, (source.doubt for source in sources)), None):
        raise doubt


def _is_name(source: Source, others: Sequence[Source]) -> bool | None:
    """A first line is a value if another file has that label; or else as the lengths require."""
    first = source.columns[0]
    own, *columns = (x.read(x.columns[:1], text=x.columns).to_series() for x in (source, *others))
    lengths = {len(cells) for cells, x in zip(columns, others, strict=True) if not x.doubt}
    is_value = lengths == {len(own) + 1} or any((cells == first).any() for cells in columns)
    # Above whole numbers, the 0 that pandas writes for a name has itself been read as a value.
    if is_value and first != "0":
        return False
    return True if lengths == {len(own)} else None


def _checked(ids: pl.Series, name: str, repeats: bool = False) -> pl.Series:
    ids = as_text(ids).alias("id")
    if missing := ids.null_count():
        raise InputError(
            f"{name} has {counted(missing, 'row')} without an id (first in row "
            f"{ids.is_null().arg_true()[0] + 1:,} of the data). Give every row an id."
        )
    if not repeats and ids.n_unique() < len(ids):
        repeated = ids.filter(ids.is_duplicated()).unique(maintain_order=True)
        raise InputError(
            f"{name} has {counted(len(repeated), 'id')} on more than one row "
            f"({_examples(repeated)}). Keep one row for each id."
        )
    return ids


def _unmatched(ids: pl.Series, others: pl.Series, name: str, other_name: str) -> str | None:
    alone = ids.filter(~ids.is_in(others.implode()))
    if alone.is_empty():
        return None
    return (
        f"{len(alone):,} of {counted(len(ids), 'id')} in {name} "
        f"{'is' if len(alone) == 1 else 'are'} not in {other_name} ({_examples(alone)})"
    )


def _examples(ids: pl.Series) -> str:
    return ("such as " if len(ids) > _EXAMPLES else "") + listed(ids.head(_EXAMPLES).to_list())
