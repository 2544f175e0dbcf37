"""Tell a file's format from its first bytes, and word what goes wrong in reading it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from fourfold.errors import InputError, option, quoted
from fourfold.files.columnar import Columnar
from fourfold.files.streams import Stream
from fourfold.files.table import Table
from fourfold.polars_threads import require_polars

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"\x80\x02": "a pickle",
    b"\x80\x03": "a pickle",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"\x89HDF": "an HDF5 file",
    b"%PDF": "a PDF document",
    b"SQLite format": "an SQLite database",
    b"version https://git-lfs": "a Git LFS pointer",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
    b"<?xml": "an XML document",
}
# Comments and code fences are passed over, so that JSON's reader is the one to name them.
_JSON_START = re.compile(rb'\s*((#|//|```)[^\n]*\n\s*)*(\{\s*["\'}]|\[\s*[][{])')
# One array of bare values, as opposed to a list on each line or a title in brackets.
_JSON_VALUES = re.compile(rb'\s*\[\s*([-"\d]|true|false)[^\]]*(\]\s*)?')
_DECODERS = (
    *("polars", "pyo3_runtime", "fastexcel", "csv"),
    *("zipfile", "zlib", "lzma", "zstd", "zstandard"),
)
_FORMATS = "CSV in UTF-8, Parquet, Arrow, JSON or xlsx"


def open_table(stream: Stream, sheet: str | None) -> Table:
    """Give the reader of a file's format."""
    start = stream.start
    if start.startswith(b"PK\x03\x04"):
        from fourfold.files.workbook import Workbook

        return Workbook(stream, sheet)
    if sheet is not None:
        raise InputError(f"{stream.name} is not a workbook. Leave out {option('sheet')}.")
    if start.startswith((b"PAR1\x15", b"ARROW1\0\0", b"\xff\xff\xff\xff")):
        return Columnar(stream)
    if start.startswith(b"\x93NUMPY"):
        from fourfold.files.arrays import Array

        return Array(stream)
    for signature, kind in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{stream.name} is {kind}. Save the table as {_FORMATS}.")
    # Without a byte-order mark, and the zero bytes with which UTF-16 pads ASCII.
    plain = start.translate(None, b"\0\xef\xbb\xbf\xfe\xff")
    if _JSON_START.match(plain[:1024]) or _JSON_VALUES.fullmatch(plain):
        from fourfold.files.json_lines import open_json

        return open_json(stream)
    from fourfold.files.delimited import open_text

    return open_text(stream)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever the libraries raise on a bad file into one line."""
    require_polars()
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{name} is binary data, or text that is not all in one of UTF-8, UTF-16 and "
            f"Windows-1252. Save it as {_FORMATS}."
        ) from None
    except (Exception, pl.exceptions.PanicException) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {name}: {error.strerror.lower()}.") from None
        library = type(error).__module__.partition(".")[0].lstrip("_")
        if library not in _DECODERS and not isinstance(error, OSError | EOFError | RuntimeError):
            raise
        reason = quoted(str(error).partition("\n")[0])
        raise InputError(f"{name} is damaged or cut off ({reason}). Save it again.") from error
