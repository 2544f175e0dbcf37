"""A local file or pipe as bytes or as UTF-8 lines, within the limits on size."""

import codecs
import math
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO

from fourfold.errors import InputError
from fourfold.files.compression import compression_of, expanded
from fourfold.files.paths import shown
from fourfold.files.splitting import count

MEGABYTE = 2**20
LONGEST_LINE = 16 * MEGABYTE
# Compressed data may always reach the size; beyond it, only at the ratio.
EXPANDED_SIZE = 256 * MEGABYTE
EXPANDED_RATIO = 200
BLOCK = 8 * MEGABYTE
SAMPLE = 2**16
#: The first block is short: it shows the columns' types, with which the rest is quicker to read.
FIRST_BLOCK = MEGABYTE

# From the first bytes that are not ASCII to a place that is between characters in any encoding.
_TELLING = re.compile(rb"(?:[\0-\x7f]{4})*+(.{256}(?:.{4})*?..[\0-\x7f]{2}|.*)", re.DOTALL)


class Stream:
    """Bytes that can be read more than once: a pipe is first copied to a temporary file."""

    def __init__(self, path: Path | None) -> None:
        self.name = "standard input" if path is None else shown(path)
        self.path = path.absolute() if path and path.is_file() else self._copy_pipe(path)
        self.size = self.path.stat().st_size
        self.compression = compression_of(self.path, self.name)
        self.start = next(self.chunks(SAMPLE), b"")

    def _copy_pipe(self, path: Path | None) -> Path:
        if path is None and (sys.stdin is None or sys.stdin.isatty()):
            raise InputError("nothing is piped to standard input. Name a file, or pipe one in.")
        with (
            path.open("rb") if path else nullcontext(sys.stdin.buffer) as pipe,
            tempfile.NamedTemporaryFile(prefix="fourfold-", delete=False) as copy,
        ):
            weakref.finalize(self, Path(copy.name).unlink, missing_ok=True)
            # Checked first, so that an endless device is refused before it fills the disk.
            start = pipe.read(LONGEST_LINE + 1)
            if len(start) > LONGEST_LINE and not start.strip(start[:1]):
                raise self.too_long(1)
            copy.write(start)
            shutil.copyfileobj(pipe, copy)
        return Path(copy.name)

    def chunks(self, size: int) -> Iterator[bytes]:
        """Yield the expanded bytes, `size` at a time and on to the end of that line."""
        total = 0
        with expanded(self.path, self.compression) as file:
            while chunk := self._chunk(file, size if total else min(size, FIRST_BLOCK)):
                total += len(chunk)
                if self.compression:
                    self.check_expansion(total)
                yield chunk

    def _chunk(self, file: IO[bytes], size: int) -> bytes:
        if self.compression:
            return file.read(size) + file.readline(SAMPLE)
        # Finding the line's end first spares a copy of the whole chunk.
        start = file.tell()
        file.seek(start + size)
        size += len(file.readline(SAMPLE))
        file.seek(start)
        return file.read(size)

    def content(self) -> bytes:
        """Give all the expanded bytes at once."""
        return b"".join(self.chunks(BLOCK))

    def expanded_size(self) -> int:
        """Estimate the size in bytes without expanding anything."""
        return self.size * (3 if self.compression else 1)

    def check_expansion(self, size: int) -> None:
        """Refuse compressed data that grows beyond all proportion."""
        if size > max(EXPANDED_SIZE, EXPANDED_RATIO * self.size):
            raise InputError(
                f"{self.name} expands to over {EXPANDED_SIZE // MEGABYTE} MB and over "
                f"{EXPANDED_RATIO} times its size, which is the limit. "
                "If it is meant to, save it as plain CSV or Parquet."
            )

    def too_long(self, line: int) -> InputError:
        """Word the refusal of a line or quoted cell that does not end."""
        return InputError(
            f"line {line:,} of {self.name} is longer than the limit of {LONGEST_LINE // MEGABYTE} "
            "MB. Check that the file is a table and that its quotes are closed."
        )

    def check_is_text(self, block: bytes, offset: int) -> None:
        """Refuse a block, at a position in the text, that holds what no text does."""
        if (at := block.find(b"\0")) >= 0:
            raise InputError(
                f"line {self.line_at(offset + at):,} of {self.name} holds binary data (a zero "
                "byte), or UTF-16 without a byte-order mark. Save it as CSV in UTF-8."
            )

    def text(self, size: int) -> Iterator[bytes]:
        """Yield the content as UTF-8, without a byte-order mark."""
        decoder, encoding = None, None
        for chunk in self.chunks(size):
            # ASCII reads alike in every 8-bit encoding, so it says nothing about which one this is.
            if decoder is None and chunk.isascii():
                yield chunk
                continue
            if decoder is None:
                decoder = codecs.getincrementaldecoder(encoding := _encoding(chunk))()
            text = decoder.decode(chunk)
            if encoding != "utf_8":
                yield text.replace("\ufeff", "").encode()
            else:
                yield chunk.replace(codecs.BOM_UTF8, b"") if "\ufeff" in text else chunk
        if decoder:
            decoder.decode(b"", final=True)

    def blocks(self, size: int) -> Iterator[bytes]:
        """Yield UTF-8 text in whole lines, each ended by a line feed whatever ended it before."""
        rest = b""
        for index, chunk in enumerate(self.text(size)):
            if b"\r" in chunk or rest.endswith(b"\r"):
                chunk, rest = rest + chunk, b""
                # Returns at the very end may be followed by a line feed. Two come before it where
                # a CSV writer and a text file on Windows each add their own.
                held = chunk[-2:][len(chunk[-2:].rstrip(b"\r")) :]
                chunk = _with_line_feeds(chunk.removesuffix(held)) + held
            end = chunk.rfind(b"\n") + 1
            if len(rest) + (chunk.find(b"\n") if end else len(chunk)) > LONGEST_LINE:
                earlier = zip(range(index), self.text(size), strict=False)
                raise self.too_long(1 + sum(part.count(b"\n") for _, part in earlier))
            if end:
                yield rest + chunk[:end]
                rest = b""
            rest += chunk[end:]
        if rest:
            yield rest.rstrip(b"\r") + b"\n"

    def line_at(self, offset: int) -> int:
        """Find the number of the line at a position in the text that `blocks` yields."""
        line = 1
        for block in self.blocks(BLOCK):
            line += block.count(b"\n", 0, offset)
            offset -= len(block)
            if offset <= 0:
                break
        return line


def _with_line_feeds(text: bytes) -> bytes:
    # One byte is removed four times as fast as two are replaced.
    if count(text, b"\r") == count(text, b"\r\n"):
        return text.replace(b"\r", b"")
    return text.replace(b"\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _encoding(chunk: bytes) -> str:
    from charset_normalizer import from_bytes

    # Labels are not prose, so only whether they decode may count, not how natural they look.
    found = from_bytes(
        next(_TELLING.finditer(chunk))[1],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if found is None:
        raise UnicodeError
    return found.encoding
