"""The ways to read a column of cells. Each gives None if some cell does not fit."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

import polars as pl

from fourfold.files.stored import TAGS, widened, without_nan

#: Spellings, in lower case, that mean "no value" among numbers or booleans.
MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "missing", "<na>", "\\n"),
    *("#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#nv"),
    *("#spill!", "#calc!"),
    *("-", "--", "–", "—", ".", "?"),
)
EXACT_IN_FLOAT = 2**53
_GLANCE = 20
_FIRST_CELLS, _FEW = 1024, 8
# A look at the first cell spares most columns the readings that cannot fit.
_FRACTION = re.compile(r"-?\d+\.")
_CLEAN = r"^[!-~]([ -~]*[!-~])?$"
# Not NFKC as a whole, which would read 10² as 102.
_SIGNS = dict(zip("．，＋－％ｅＥ＄￥٫٬٪", ".,+-%eE$¥.,%", strict=True))

Reading = Callable[[pl.Series], pl.Series | None]


def as_text(cells: pl.Series) -> pl.Series:
    """Spell ids or labels of any stored type as a text file would: 7 and 7.0 are both "7"."""
    return _text(widened(cells, cells.name))


def _cast(cells: pl.Series, dtype: type[pl.DataType]) -> pl.Series | None:
    values = cells.cast(dtype, strict=False)
    return values if values.null_count() == cells.null_count() else None


def stripped(cells: pl.Series) -> pl.Series:
    """Take away the spaces around cells, and make null those that are then empty."""
    cells = cells.str.strip_chars()
    return cells.set(empty, None) if (empty := cells == "").any() else cells


def _present(cells: pl.Series) -> pl.Series:
    """Bring cells to plain spelling, and make null those that stand for a missing value."""
    cells = _in_ascii_digits(cells.cast(pl.String)).str.strip_chars()
    return cells.set(cells.str.to_lowercase().is_in(MISSING).fill_null(False), None)


def _in_ascii_digits(cells: pl.Series) -> pl.Series:
    """Respell the digits of other scripts, and full-width signs, as in ０．５ or ٠٫٥."""
    if cells.str.len_bytes().equals(cells.str.len_chars()):
        return cells
    digits = cells.str.extract_all(r"[\d--0-9]").explode(empty_as_null=False).drop_nulls().unique()
    return cells.str.replace_many(_SIGNS | {x: str(unicodedata.decimal(x, x)) for x in digits})


def _numbers(cells: pl.Series, dtype: type[pl.DataType]) -> tuple[pl.Series, pl.Series] | None:
    """Parse plain numbers, and give the text that they were parsed from too."""
    if _cast(cells.head(_GLANCE), dtype) is None and (
        _cast(_present(cells.head(_GLANCE)), dtype) is None
    ):
        return None
    values = cells.cast(dtype, strict=False)
    if values.null_count() > cells.null_count():
        # Mostly only signs such as NA are left, and then the other cells need no second look.
        if not _present(distinct(cells.filter(values.is_null()))).count():
            cells = cells.set(values.is_null(), None)
        elif (respelled := _cast(cells := _present(cells), dtype)) is None:
            return None
        else:
            values = respelled
    return None if _has_codes(cells, values) else (values, cells)


def has_fraction(values: pl.Series) -> bool:
    """Tell whether any value is a number that is not whole."""
    return values.dtype.is_float() and (values != values.floor()).any()


def is_huge(numbers: pl.Series) -> bool:
    """Tell whether only its text can show that some float is not an integer that lost digits."""
    extremes = (numbers.min(), numbers.max())
    return any(isinstance(value, float) and abs(value) >= EXACT_IN_FLOAT for value in extremes)


def distinct(cells: pl.Series) -> pl.Series:
    """Give each spelling once. Comparing cells with a few labels is quicker than hashing them."""
    if len(cells) > 16 * _FIRST_CELLS and len(first := cells.head(_FIRST_CELLS).unique()) <= _FEW:
        counts = (cells.null_count() if x is None else (cells == x).sum() for x in first)
        if sum(counts) == len(cells):
            return first
    return cells.unique()


def _has_codes(cells: pl.Series, values: pl.Series) -> bool:
    """Look among whole numbers for one such as 007, which as a number would lose its identity."""
    if has_fraction(values) or cells.str.len_bytes().max() == 1:
        return False
    return ((cells >= "00") & (cells < "0:")).any()


def _integers(cells: pl.Series) -> pl.Series | None:
    if cells.dtype == pl.String:
        # Most labels are 0 and 1, and two comparisons take a third of the time of parsing.
        if set(cells.head(_GLANCE)) <= {"0", "1", None}:
            ones = cells == "1"
            if (ones | (cells == "0")).all():
                return ones.cast(pl.Int64)
        parsed = None if _FRACTION.match(cells[0] or "") else _numbers(cells, pl.Int64)
        return parsed[0] if parsed else None
    return cells if cells.dtype == pl.Int64 else None


def _singles(cells: pl.Series) -> pl.Series | None:
    return cells if cells.dtype in (pl.Float32, pl.List(pl.Float32)) else None


def _floats(cells: pl.Series) -> pl.Series | None:
    if cells.dtype.is_float():
        return cells.cast(pl.Float64)
    if cells.dtype.is_nested() or not (parsed := _numbers(cells.cast(pl.String), pl.Float64)):
        return None
    values, cells = parsed
    if is_huge(values):
        large = cells.filter(values.abs() >= EXACT_IN_FLOAT)
        if large.str.contains(r"^[-+]?\d+$").any():
            return None
    return without_nan(values)


def _whole_floats(cells: pl.Series) -> pl.Series | None:
    values = _floats(cells)
    if values is None or (cells.dtype == pl.String and has_fraction(values)):
        return None
    return values


def _booleans(cells: pl.Series) -> pl.Series | None:
    if cells.dtype != pl.String:
        # One day's file may store as 0 and 1 what the next stores as booleans.
        are_flags = cells.dtype.is_numeric() and ((cells == 0) | (cells == 1)).all()
        return cells.cast(pl.Boolean) if are_flags or cells.dtype == pl.Boolean else None
    spellings = distinct(cells)
    words = _present(spellings).str.to_lowercase()
    if not words.is_in(["true", "false"]).all():
        return None
    return cells.replace_strict(spellings, words == "true", return_dtype=pl.Boolean)


def _spelled(cells: pl.Series, mark: str) -> pl.Series | None:
    """Read numbers as spreadsheets show them: 0,5 or 1,234.5 or 12% or −3 or $4."""
    if cells.dtype != pl.String:
        return _floats(cells)
    if len(cells) > _GLANCE and _spelled(cells.head(_GLANCE), mark) is None:
        return None
    # Decimal commas alone are common enough to be spared the patterns below.
    if mark == "," and not cells.str.contains(".", literal=True).any():
        values = _floats(cells.str.replace(",", ".", literal=True))
        if values is not None:
            return values
    cells = _present(cells)
    if cells.str.contains(r"[^0-9.,eE+-]|-$").any():
        if cells.str.extract("([$€£¥])").drop_nulls().n_unique() > 1:
            return None
        percent = cells.str.ends_with("%")
        # Beside 12%, a bare 15 could be either 15% or 1500%.
        if percent.any() and not (percent | (cells == "0")).all():
            return None
        cells = (
            cells.str.replace_many(["−", "–", "∞"], ["-", "-", "inf"])
            .str.replace(r"^\(([^()]*[.,$€£¥][^()]*)\)$", "-$1")
            .str.replace(r"^([\d.,]+)-$", "-$1")
            .str.replace(r"^([-+]?)[$€£¥]\s?|\s?[$€£¥]$", "$1")
            .str.replace(r"\s?%$", "e-2")
        )
    group = rf"[{',' if mark == '.' else '.'}'’\s]"
    grouped = cells.str.contains(group)
    if grouped.any():
        thousands = rf"^[-+]?[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}([{mark}]\d*)?(e-2)?$"
        if not cells.filter(grouped).str.contains(thousands).all():
            return None
        cells = cells.str.replace_all(group, "")
    return _floats(cells.str.replace(mark, ".", literal=True))


def _lists(cells: pl.Series) -> pl.Series | None:
    """Read a list of numbers in each cell, as JSON, Python or NumPy prints one."""
    if cells.dtype != pl.String:
        is_numeric = cells.dtype.is_nested() and cells.dtype != TAGS
        return cells.cast(pl.List(pl.Float64)) if is_numeric else None
    if len(cells) > _GLANCE and _lists(cells.head(_GLANCE)) is None:
        return None
    cells = _present(cells)
    if not cells.str.contains(r"(?s)^((array|tensor)\()?\[[^\[\]]*\]\)?$").all():
        return None
    bare = cells.str.replace_all(r"np\.float\d+|^array|^tensor", "")
    items = bare.str.extract_all(r"[^\[\](),\s]+")
    values = items.cast(pl.List(pl.Float64), strict=False)
    unread = items.explode(empty_as_null=False).filter(
        values.explode(empty_as_null=False).is_null()
    )
    return None if _present(unread).count() else values


def _labels(cells: pl.Series) -> pl.Series:
    """Read text so that labels which look the same are the same, however accents are encoded."""
    if cells.dtype != pl.String:
        return _text(cells)
    # Ids and times hardly repeat, so looking at each is quicker than finding the distinct ones.
    if cells.head(_FIRST_CELLS).n_unique() > _FIRST_CELLS // 2 and cells.str.contains(_CLEAN).all():
        return cells
    spellings = distinct(cells)
    labels = stripped(spellings.str.replace_all("[\u200b\ufeff\0]", "").str.normalize("NFC"))
    return cells if labels.equals(spellings) else cells.replace_strict(spellings, labels)


def _text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested():
        return "[" + cells.cast(pl.List(pl.String)).list.join(", ") + "]"
    if cells.dtype.is_float():
        return cells.cast(pl.String).str.strip_suffix(".0")
    return stripped(cells) if cells.dtype == pl.String else cells.cast(pl.String)


READINGS: dict[str, Reading] = {
    "integers": _integers,
    "singles": _singles,
    "floats": _floats,
    "whole floats": _whole_floats,
    "booleans": _booleans,
    ".": partial(_spelled, mark="."),
    ",": partial(_spelled, mark=","),
    "lists": _lists,
    "labels": _labels,
    "text": _text,
}
