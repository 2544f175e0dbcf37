"""Paragraphs and grids, written for a terminal or as Markdown."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any

from fourfold.errors import figure

WIDTH = 80
_NARROWEST = 6
_MARKUP = re.compile(r"[\\`*\[\]|~$!#]|(?<![^\W_])_|_(?![^\W_])")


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
    """Whether words may be cut short to fit a terminal."""


Block = Paragraph | Grid


def cell(value: Any) -> str:
    """Show a table's value."""
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or (isinstance(value, float) and isnan(value)):
        return "-"
    return figure(value) if isinstance(value, int | float) else str(value)


def whole_grid(title: str, table: Mapping[str, Sequence[Any]]) -> Grid:
    """Show every row and column of a table, however wide that is."""
    rows = [list(map(cell, row)) for row in zip(*table.values(), strict=True)]
    words = [
        at
        for at, column in enumerate(table.values())
        if any(isinstance(x, str) for x in column[:9])
    ]
    return Grid(title, list(table), rows, words, fitted=False)


def printable(text: str) -> str:
    """Spell out control codes, so that a terminal shows them and does not obey them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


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
    return textwrap.wrap(printable(text), WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _lines(grid: Grid) -> list[str]:
    table = [list(map(printable, row)) for row in (grid.header, *grid.rows)]
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]
    # Words may be cut short to fit, the longest first; numbers never are.
    least = [
        min(width, _NARROWEST)
        if at in grid.left
        else max((len(row[at]) for row in table[1:]), default=0)
        for at, width in enumerate(widths)
    ]
    while grid.fitted and sum(widths) + 2 * (len(widths) - 1) > WIDTH:
        spare = [at for at, width in enumerate(widths) if width > max(least[at], _NARROWEST)]
        if not spare:
            break
        widths[max(spare, key=widths.__getitem__)] -= 1
    return [
        "  ".join(
            _fitted(text, widths[at], at in grid.left) for at, text in enumerate(row)
        ).rstrip()
        for row in table
    ]


def _fitted(text: str, width: int, left: bool) -> str:
    keep = width - 1
    cut = text
    while _width(cut) > width:
        # Labels often differ only at the end, so the middle is what goes.
        cut = text[: keep - keep // 2] + "…" + text[len(text) - keep // 2 :]
        keep -= 1
    padding = " " * (width - _width(cut))
    return cut + padding if left else padding + cut


def as_markdown(blocks: Iterable[Block]) -> str:
    """Write blocks as GitHub's Markdown."""
    parts = []
    for block in blocks:
        if isinstance(block, Paragraph):
            lead = f"**{_escaped(block.lead)}:** " if block.lead else ""
            parts.append(lead + _escaped(block.text))
            continue
        rule = [":--" if at in block.left else "--:" for at in range(len(block.header))]
        rows = [
            list(map(_escaped, block.header)),
            rule,
            *(map(_escaped, row) for row in block.rows),
        ]
        parts += [f"**{_escaped(block.title)}**"] if block.title else []
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join(parts) + "\n"


def _escaped(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
