"""One notation for the numbers of a column, so that their sizes can be compared at a glance."""

import re
from collections.abc import Sequence
from decimal import Decimal

# Numbers from 0.01 to 999 match neither, and read the same beside either.
_IN_DIGITS = re.compile(r"(?<![\w.,])(?:\d{1,3}(?:,\d{3})+|0\.00+[1-9]\d*)(?![\w.,])")
_WITH_EXPONENT = re.compile(r"(?<![\w.,])\d(?:\.\d+)?e([-+]\d+)")
_THOUSANDS, _BILLIONS = re.compile(r"\d{1,3}(?:,\d{3})+"), re.compile(r"(?:,\d{3}){3}")
_SUFFIXES = ("", "k", "M", "B", "T")
_LEAST_POWER, _MOST_POWER = -6, 14


def in_one_notation(cells: Sequence[str]) -> list[str]:
    """Write every number in digits or, if one would be too long, with an exponent.

    >>> in_one_notation(["0.0025", "1.2e-05 to 0.5"])
    ['0.0025', '0.000012 to 0.5']
    >>> in_one_notation(["118,825", "0.841", "2.5e+18"])
    ['1.19e+05', '0.841', '2.5e+18']
    """
    whole = "\n".join(cells)
    if not (("e-" in whole or "e+" in whole) and _IN_DIGITS.search(whole)):
        return list(cells)
    if all(_LEAST_POWER <= int(power) <= _MOST_POWER for power in _WITH_EXPONENT.findall(whole)):
        return [_WITH_EXPONENT.sub(lambda x: f"{Decimal(x[0]):,f}", text) for text in cells]
    return _with_exponents(cells)


def abridged(cells: Sequence[str]) -> list[str]:
    """Save room in a column that reaches billions.

    >>> abridged(["118,825", "0.841", "-14,119,300,000"])
    ['118.8k', '0.841', '-14.12B']
    """
    if not any(map(_BILLIONS.search, cells)):
        return list(cells)
    return [_THOUSANDS.sub(lambda x: with_suffix(int(x[0].replace(",", "")), 4), y) for y in cells]


def with_suffix(value: float, digits: int = 3) -> str:
    """Show a number in few digits, and a letter for its thousands.

    >>> [with_suffix(x) for x in (12, 999_700, -1_234_567)]
    ['12', '1M', '−1.23M']
    """
    value = float(f"{value:.{digits}g}")
    thousands = sum(abs(value) >= 1000**at for at in range(1, len(_SUFFIXES))) * (abs(value) < 1e15)
    text = f"{value / 1000**thousands:.{digits}g}{_SUFFIXES[thousands]}"
    return "−" + text[1:] if value < 0 else text


def _with_exponents(cells: Sequence[str]) -> list[str]:
    """Round large numbers to three digits. The small, which may be thresholds, lose none."""

    def rewritten(number: re.Match[str]) -> str:
        digits = 3 if "," in number[0] else len(number[0].lstrip("0."))
        return f"{float(number[0].replace(',', '')):.{digits - 1}e}"

    return [_IN_DIGITS.sub(rewritten, text) for text in cells]
