"""The error for bad input, warnings, and the wording that messages share."""

import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import isnan
from typing import NamedTuple

_FLAGS = {"y_true": "true", "y_pred": "pred", "y_score": "score", "sample_weight": "weight"}
_LONGEST_VALUE = 60
_as_flags: ContextVar[bool] = ContextVar("as_flags", default=False)


@dataclass(frozen=True, slots=True)
class BadValues:
    """Some values of a column that cannot be used, and the first of them."""

    column: str
    what: str
    count: int
    where: str
    first: object
    remedy: str
    at_least: bool = False

    def __str__(self) -> str:
        found = ("at least " if self.at_least else "") + counted(self.count, self.what)
        first = "" if self.first is None else f": {quoted(self.first)}"
        return f"{self.column} has {found} (first on {self.where}{first}). {self.remedy}"


class InputError(ValueError):
    """The input cannot be used. The message says what was found, where, and what to do."""

    bad_values: BadValues | None = None


class NeedsRows(InputError):
    """Something was asked for that takes all the rows at once."""

    @classmethod
    def for_(cls, what: str, remedy: str = "Leave it out") -> "NeedsRows":
        """Word the refusal."""
        return cls(
            f"{what} takes all the rows at once, which batches, saved states, Dask and "
            f"{option('resolution')} do not keep. {remedy}, or evaluate the data as a whole."
        )


class Note(NamedTuple):
    """A warning in a report: a stable code for programs and a sentence for people."""

    code: str
    message: str


@contextmanager
def worded_as_flags(flags: bool = True) -> Iterator[None]:
    """Make `option` spell command-line flags inside this block, or keywords again."""
    token = _as_flags.set(flags)
    try:
        yield
    finally:
        _as_flags.reset(token)


def option(name: str, value: object = None) -> str:
    """Spell a keyword as the user would type it.

    >>> option("missing", "drop")
    'missing="drop"'
    >>> with worded_as_flags():
    ...     option("missing", "drop")
    '--missing drop'
    """
    if _as_flags.get():
        flag = "--" + _FLAGS.get(name, name).replace("_", "-")
        return flag if value is None or value is True else f"{flag} {value}"
    return name if value is None else f"{name}={quoted(value)}"


def spelled(name: str, value: object) -> str:
    """Spell a keyword with a user's value, so that it is safe to paste."""
    return option(name, shell_word(str(value)) if _as_flags.get() else value)


def label_option(label: object) -> str:
    """Spell the choice of a positive class so that it is safe to paste.

    >>> with worded_as_flags():
    ...     label_option(">50K")
    "--pos-label '>50K'"
    """
    return spelled("pos_label", label)


def shell_word(text: str) -> str:
    r"""Quote text for a shell, with control codes spelled out.

    >>> print(shell_word("a b"), shell_word("a\x1b'b"))
    'a b' $'a\033\047b'
    """
    if text.isprintable():
        return shlex.quote(text)
    data = text.encode(errors="surrogateescape")
    spelled = (chr(x) if 32 <= x < 127 and chr(x) not in "\\'" else f"\\{x:03o}" for x in data)
    return f"$'{''.join(spelled)}'"


def quoted(value: object, longest: int = _LONGEST_VALUE) -> str:
    """Show a user's value on one short line, with text in quotes and control codes escaped."""
    if not isinstance(value, str):
        return str(value)
    short = value if len(value) <= longest else value[:longest] + "..."
    text = json.dumps(short, ensure_ascii=False)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def listed(values: Sequence[object], most: int = 8, longest: int = _LONGEST_VALUE) -> str:
    """Show the first few of a user's values.

    >>> listed(["a", "b", "c"], most=2)
    '"a", "b" and 1 more'
    """
    texts = {value for value in values[:most] if isinstance(value, str)}
    # Values that begin alike are shown as far as it takes to tell them apart.
    while len({text[:longest] for text in texts}) < len(texts):
        longest += _LONGEST_VALUE
    shown = ", ".join(quoted(value, longest) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(number: int, noun: str, plural: str = "") -> str:
    """Put a number before its noun.

    >>> counted(1200, "missing value")
    '1,200 missing values'
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def figure(value: float) -> str:
    """Show a number in few digits, but never round it to 0 or 1 if it is neither.

    >>> [figure(x) for x in (0.66666, 0.99996, 0.000012, 12345.6, 40)]
    ['0.667', '0.99996', '1.2e-05', '12,346', '40']
    """
    size = abs(value)
    if isinstance(value, int) or (size < 1e15 and (size >= 1000 or (size > 1 and size % 1 == 0))):
        return f"{value:,.0f}"
    if size >= 1000 or 0 < size < 0.001:
        return f"{value:.3g}"
    places = 1 if size >= 100 else 2 if size >= 10 else 4 if 0 < size < 0.01 else 3
    # What is still 1 to twelve places differs from it only by rounding error.
    while places < 9 and round(size, 12) < 1 and f"{size:.{places}f}".startswith("1"):
        places += 1
    return f"{value + 0.0:.{places}f}"


def beside_limit(value: float, limit: float) -> str:
    """Show a number such that rounding puts it neither on a limit nor on its other side.

    >>> beside_limit(0.01034, 0.01), beside_limit(0.0234, 0.01)
    ('0.01034', '0.023')
    """

    def side(number: float) -> int:
        return (number > limit) - (number < limit)

    if isnan(value := float(value)):
        return "-"
    texts = (figure(value), *(f"{value:.{digits}g}" for digits in range(4, 18)))
    return next(x for x in texts if side(float(x.replace(",", ""))) == side(value))
