"""What goes to standard output and to files."""

import io
import json
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TextIO

from fourfold.cli.flags import FORMAT, Flag, Flags
from fourfold.cli.page import HTML, Figures, Page
from fourfold.errors import InputError
from fourfold.render.json_text import as_json

if TYPE_CHECKING:
    from fourfold.render.blocks import Block
    from fourfold.result import Result, Table

_MAIN_TABLES = ("checks", "rows_needed", "comparisons", "ranking", "metrics", "periods")
OUTPUT: Flags = (
    FORMAT
    | HTML
    | {
        "table": Flag(str, "Print this table, such as thresholds, roc or classes.", "NAME"),
    }
)


def emit(text: str) -> None:
    """Print to standard output. A reader that has gone away ends the command quietly."""
    try:
        _write(sys.stdout, text if text.endswith("\n") else text + "\n")
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"The output cannot be written: {error.strerror}.") from None


def tell(line: str) -> None:
    """Print to standard error. If nobody can be told, the exit status still holds."""
    with suppress(OSError):
        _write(sys.stderr, line + "\n")


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        raise OSError(0, "it is closed")
    try:
        if isinstance(getattr(stream, "buffer", None), io.FileIO):
            # Under PYTHONUNBUFFERED, Python drops whatever a short write leaves over.
            with open(
                stream.fileno(), "w", -1, stream.encoding, stream.errors, closefd=False
            ) as buffered:
                buffered.write(text)
        else:
            stream.write(text)
            stream.flush()
    except OSError:
        # Otherwise Python tries the same write again as it exits, and complains.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def emit_json(data: Any) -> None:
    """Print strict JSON, with its letters as they are and its control codes escaped."""
    emit(re.sub(r"\\\\|(?:\\u[0-9a-f]{4})+", _unescaped, as_json(data)))


def _unescaped(escapes: re.Match[str]) -> str:
    letters = json.loads(f'"{escapes[0]}"')
    return letters if letters.isprintable() and not letters.isascii() else escapes[0]


def emit_blocks(blocks: Iterable["Block"], form: str) -> None:
    """Print paragraphs and grids as text, Markdown or LaTeX."""
    from fourfold.render.blocks import as_markdown, as_text

    if form == "latex":
        from fourfold.render.latex import as_latex

        emit(as_latex(blocks))
    else:
        emit((as_text if form == "table" else as_markdown)(blocks))


def emit_table(table: "Table", form: str, title: str = "") -> None:
    """Print a whole table in any format but JSON."""
    from fourfold.render.blocks import whole_grid
    from fourfold.render.tables import as_csv

    if form == "csv":
        emit(as_csv(table))
    else:
        emit_blocks([whole_grid(title, table)], form)


def warn(message: str) -> None:
    """Print a warning on standard error."""
    from fourfold.render.blocks import printable

    tell(f"warning: {printable(message)}")


@dataclass(frozen=True, slots=True)
class Output:
    """Where and how a result is wanted."""

    form: str
    table: str | None
    page: Page | None
    figures: Figures | None

    @classmethod
    def taken_from(cls, flags: dict[str, Any]) -> "Output":
        """Remove the flags of `OUTPUT`."""
        form, table = flags.pop("format"), flags.pop("table")
        return cls(form, table, Page.taken_from(flags), Figures.taken_from(flags))

    def show(self, result: "Result") -> None:
        """Print a result, and write the page and figures that are wanted."""
        from fourfold.render.layout import blocks

        # First, since a reader that closes the pipe ends the command.
        if self.figures:
            from fourfold.render.figures import drawn_from, one_plot

            self.figures.write(partial(one_plot, result, drawn_from(result)), warn)
        if page := self.page:
            from fourfold.render.page.report import report_page

            page.write(report_page(result, page.inputs, page.command))
        if self.form == "json":
            emit_json(result.to_dict((self.table,) if self.table else ()))
        elif self.table and self.form == "latex":
            from fourfold.render.latex import table_as_latex

            emit(table_as_latex(result, self.table))
        elif self.table or self.form == "csv":
            main = next(x for x in _MAIN_TABLES if x in result.tables)
            emit_table(result.table(self.table or main), self.form)
        else:
            emit_blocks(blocks(result), self.form)
            return
        for note in result.warnings:
            warn(note.message)
