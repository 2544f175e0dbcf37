"""Paragraphs and grids as LaTeX, with booktabs tables."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fourfold.render.blocks import (
    Block,
    Grid,
    Paragraph,
    printable,
    whole_grid,
    with_intervals,
)
from fourfold.render.labels import text_width
from fourfold.render.phrases import interval_title
from fourfold.result import Result

_WIDTH, _LONGEST_CELL, _MOST_ROWS = 96, 30, 40
_MATHEMATICS = {
    "≥": r"\geq",
    "≤": r"\leq",
    "≠": r"\neq",
    "≈": r"\approx",
    "−": "-",
    "∞": r"\infty",
    "√": r"\surd",
    "∑": r"\sum",
    "∈": r"\in",
    "∉": r"\notin",
    "′": "'",
    "ς": r"\varsigma",
}
_SIGNS = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    **{sign: f"${command}$" for sign, command in _MATHEMATICS.items()},
    # At the start of a row, these would be read as part of the line break before it.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    # The default font has a straight quote only in its typewriter face.
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "…": r"\ldots{}",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
_LIGATURE = re.compile(r"([-',])(?=\1)")
_MINUS = re.compile(r"(?<![^\s(])-(?=\d|inf)")


def as_latex(blocks: Iterable[Block]) -> str:
    """Write blocks as a part of a document."""
    parts, packages = [], "booktabs"
    for block in blocks:
        if isinstance(block, Paragraph):
            lead = rf"\textbf{{{escaped(block.lead)}:}} " if block.lead else ""
            parts.append(lead + escaped(block.text))
            continue
        grid = block.unabridged or block
        grid = replace(grid, rows=list(zip(*grid.columns(), strict=True)))
        # A float cannot break across pages, and would lose its last rows.
        long = len(grid.rows) * len(groups := _column_groups(grid)) > _MOST_ROWS
        packages = "booktabs,longtable" if long else packages
        parts.append("\n".join(_table(grid, groups, long)))
    return "\n\n".join([rf"% Needs \usepackage{{{packages}}}", *parts]) + "\n"


def table_as_latex(result: Result, name: str) -> str:
    """Write the whole of one table, with each interval beside its estimate."""
    table = result.table(name)
    joined = with_intervals(table)
    note = "".join(
        f" ({x}s in brackets)" for x in interval_title(result) if len(joined) < len(table)
    )
    return as_latex([whole_grid(name.replace("_", " ").capitalize() + note, joined)])


def escaped(text: str) -> str:
    """Give LaTeX that prints text as it is."""
    return _LIGATURE.sub(r"\1{}", "".join(map(_letter, printable(text))))


def _letter(letter: str) -> str:
    if letter.isascii() or letter in _SIGNS:
        return _SIGNS.get(letter, letter)
    if letter in _GREEK:
        name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.capitalize() if letter.isupper() else name.lower()}$"
    if raised := re.match("<(super|sub)>", unicodedata.decomposition(letter)):
        return rf"\text{raised[1]}script{{{escaped(unicodedata.normalize('NFKC', letter))}}}"
    return " " if letter.isspace() else letter


def _widths(grid: Grid) -> list[int]:
    return [max(map(text_width, cells)) for cells in zip(grid.header, *grid.rows, strict=True)]


def _column_groups(grid: Grid) -> list[list[int]]:
    """Cut a table that is wider than a page into parts, which each repeat its first column."""
    widths = [min(width, _LONGEST_CELL) + 2 for width in _widths(grid)]
    groups = [[0]]
    for at in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[x] for x in (*groups[-1], at)) > _WIDTH:
            groups.append([0])
        groups[-1].append(at)
    return groups


def _table(grid: Grid, groups: list[list[int]], long: bool) -> Iterator[str]:
    caption = [rf"\caption{{{escaped(grid.title)}}}"] if grid.title else []
    kind, widths = "longtable" if long else "tabular", _widths(grid)
    paragraph = rf"p{{{_LONGEST_CELL / 2:g}em}}"
    forms = [
        "r" if at not in grid.left else paragraph if width > _LONGEST_CELL else "l"
        for at, width in enumerate(widths)
    ]

    def row(cells: Sequence[str], columns: list[int]) -> str:
        texts = (cells[x] if x in grid.left else _MINUS.sub("−", cells[x]) for x in columns)
        return " & ".join(map(escaped, texts)) + r" \\"

    yield from [r"{\small"] if long else [r"\begin{table}[htbp]", r"\centering\small", *caption]
    for columns in groups:
        first = columns is groups[0]
        yield from [] if first or long else [r"\par\medskip"]
        yield rf"\begin{{{kind}}}{{{''.join(forms[at] for at in columns)}}}"
        head = [r"\toprule", row(grid.header, columns), r"\midrule"]
        if long and first and caption:
            yield from [caption[0] + r" \\", *head, r"\endfirsthead"]
        yield from head + [r"\endhead"] * long
        yield from (row(cells, columns) for cells in grid.rows)
        yield from (r"\bottomrule", rf"\end{{{kind}}}")
        # Each longtable counts itself, and these are parts of one.
        yield from [r"\addtocounter{table}{-1}"] * (long and not (first and caption))
    yield "}" if long else r"\end{table}"
