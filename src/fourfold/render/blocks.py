"""Paragraphs and grids, written for a terminal or as Markdown."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan
from typing import Any

from fourfold.errors import figure
from fourfold.render.labels import distinct, text_width
from fourfold.render.notation import abridged, in_one_notation

WIDTH = 80
_NARROWEST = 6
_MARKUP = re.compile(r"[\\`*\[\]|~$!#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
# GitHub finds mentions, addresses, issues and emoji codes after it has taken backslashes away.
_REFERENCE = re.compile(
    r"(?<![a-z\d])@|@(?=[\w-]+\.)|(?:#|gh-)(?=\d)|:(?!\d\d:)(?=[\w+-]+:)", re.ASCII | re.IGNORECASE
)
_CUT = re.compile("(.+_)?(threshold|logit)")
_ZERO_WIDTH = "\u200b"
# Persian, Indic scripts and emoji are spelled with these.
_JOINERS = "\u200c\u200d"


@dataclass(frozen=True, slots=True)
class Paragraph:
    """Running text. `lead` is a word or two that introduce it."""

    text: str
    lead: str = ""


@dataclass(frozen=True, slots=True)
class Grid:
    """A table of text. The columns listed in `left` hold words; the others hold numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: Sequence[int] = (0,)
    fitted: bool = True
    """Whether to fit a terminal's width."""
    table: str = field(default="", kw_only=True)
    """The report's table that it shows, where the page has a form of its own for that."""
    spare: Sequence[int] | None = None
    """Columns to leave out, in this order, for lack of room. If given, no word is cut short."""
    unabridged: "Grid | None" = field(default=None, kw_only=True)
    """What Markdown and LaTeX show instead, since they have room for more columns."""

    def columns(self) -> list[list[str]]:
        """Give each column's cells as they are shown."""
        return [
            cells if at in self.left else in_one_notation(cells)
            for at in range(len(self.header))
            for cells in [[row[at] for row in self.rows]]
        ]


Block = Paragraph | Grid


def cell(value: Any) -> str:
    """Show a table's value."""
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or (isinstance(value, float) and isnan(value)):
        return "-"
    if isinstance(value, float) and abs(value) >= 1e9 and value % 1:
        # The last of fifteen digits would be rounding error.
        value = float(f"{value:.6g}")
    return figure(value) if isinstance(value, int | float) else str(value)


def whole_grid(title: str, table: Mapping[str, Sequence[Any]]) -> Grid:
    """Show every row and column of a table, however wide that is."""
    columns = (map(_in_full if _CUT.fullmatch(x) else cell, table[x]) for x in table)
    rows = list(map(list, zip(*columns, strict=True)))
    words = [
        at
        for at, column in enumerate(table.values())
        if any(isinstance(x, str) for x in column[:9])
    ]
    return Grid(title, list(table), rows, words, fitted=False)


def _in_full(value: Any) -> str:
    """Show a threshold with every digit, since a rounded one can flag other rows."""
    value = value.item() if hasattr(value, "item") else value
    return repr(value) if isinstance(value, float) and not isnan(value) else cell(value)


def with_intervals(table: Mapping[str, Sequence[Any]]) -> dict[str, Sequence[Any]]:
    """Put the two ends of each interval in the cell of its estimate."""
    joined, names = dict(table), list(table)
    for at, low in enumerate(names):
        high = low.removesuffix("low") + "high"
        if at and re.fullmatch("(.+_)?low", low) and high in table:
            name = low.removesuffix("_low") if low != "low" else names[at - 1]
            if name in joined:
                ends = joined.pop(low), joined.pop(high)
                joined[name] = list(map(_Estimate, table[name], *ends))
    return joined


@dataclass(frozen=True, slots=True)
class _Estimate:
    value: Any
    low: Any
    high: Any

    def __str__(self) -> str:
        value, low, high = map(cell, (self.value, self.low, self.high))
        return value if low == "-" else f"{value} ({low} to {high})"


def printable(text: str) -> str:
    """Spell out control codes, so that a terminal shows them and does not obey them."""
    if text.isprintable():
        return text
    return "".join(c if _harmless(c) else c.encode("unicode_escape").decode() for c in text)


def _harmless(letter: str) -> bool:
    return letter.isprintable() or letter in _JOINERS or unicodedata.category(letter) == "Zs"


def as_text(blocks: Iterable[Block]) -> str:
    """Lay blocks out in 80 columns."""
    parts = []
    for block in blocks:
        if isinstance(block, Grid):
            parts.append("\n".join(_wrapped(block.title) + _lines(block)))
        else:
            lead = f"{block.lead}: " if block.lead else ""
            parts.append("\n".join(_wrapped(lead + block.text, "  " if lead else "")))
    return "\n\n".join(parts)


def _wrapped(text: str, indent: str = "") -> list[str]:
    text = printable(text)
    # textwrap counts characters, so a wide one gets a filler, and a column in case the two part.
    filled = text if text.isascii() else "".join(c.ljust(text_width(c), "\0") for c in text)
    lines = textwrap.wrap(
        filled, WIDTH - (filled != text), subsequent_indent=indent, break_on_hyphens=False
    )
    return [line.replace("\0", "") for line in lines]


def _lines(grid: Grid) -> list[str]:
    pairs = zip(grid.header, grid.columns(), strict=True)
    table = [[printable(text) for text in (head, *cells)] for head, cells in pairs]
    widths = {at: max(map(text_width, column)) for at, column in enumerate(table)}

    def too_wide(gap: int) -> bool:
        return grid.fitted and sum(widths.values()) + gap * (len(widths) - 1) > WIDTH

    for at, column in enumerate(table) if too_wide(1) else ():
        if at not in grid.left:
            column[1:] = abridged(column[1:])
            widths[at] = max(map(text_width, column))
    if grid.spare is None:
        # Labels may be cut short to fit, the longest first; numbers never are.
        least = {
            at: max([_NARROWEST, *(len(text) for text in table[at][1:] if at not in grid.left)])
            for at in widths
        }
        while too_wide(2) and (roomy := [at for at in widths if widths[at] > least[at]]):
            widths[max(roomy, key=widths.__getitem__)] -= 1
    for at in grid.spare or ():
        if too_wide(1):
            del widths[at]
    gap = " " if too_wide(2) else "  "
    columns = [_fitted(table[at], widths[at], at in grid.left) for at in widths]
    return [gap.join(row).rstrip() for row in zip(*columns, strict=True)]


def _fitted(column: list[str], width: int, left: bool) -> list[str]:
    texts = distinct(column[:1], width) + distinct(column[1:], width)
    padding = (" " * (width - text_width(text)) for text in texts)
    return [a + b if left else b + a for a, b in zip(texts, padding, strict=True)]


def as_markdown(blocks: Iterable[Block]) -> str:
    """Write blocks as GitHub's Markdown."""
    parts = []
    for block in blocks:
        if isinstance(block, Paragraph):
            lead = f"**{_escaped(block.lead)}:** " if block.lead else ""
            parts.append(lead + _escaped(block.text))
            continue
        block = block.unabridged or block
        rule = [":--" if at in block.left else "--:" for at in range(len(block.header))]
        rows = [
            list(map(_escaped, block.header)),
            rule,
            *(map(_escaped, row) for row in zip(*block.columns(), strict=True)),
        ]
        parts += [f"**{_escaped(block.title)}**"] if block.title else []
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join(parts) + "\n"


def _escaped(text: str) -> str:
    text = _REFERENCE.sub(rf"\g<0>{_ZERO_WIDTH}", printable(text))
    text = _MARKUP.sub(r"\\\g<0>", text).replace("&", "&amp;").replace(_ZERO_WIDTH, "&#8203;")
    return text.replace("<", "&lt;").replace(">", "&gt;")
