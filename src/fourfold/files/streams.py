"""A local file or pipe as bytes or as UTF-8 lines, within the limits on size."""

import codecs
import importlib
import json
import math
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

from fourfold.errors import InputError
from fourfold.files.paths import shown

MEGABYTE = 2**20
LONGEST_LINE = 16 * MEGABYTE
# Compressed data may always reach the size; beyond it, only at the ratio.
EXPANDED_SIZE = 256 * MEGABYTE
EXPANDED_RATIO = 200
BLOCK = 8 * MEGABYTE
SAMPLE = 2**16

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ\x00": "lzma"}


class Stream:
    """Bytes that can be read more than once: a pipe is first copied to a temporary file."""

    def __init__(self, path: Path | None) -> None:
        self.name = "standard input" if path is None else shown(path)
        self.path = path.absolute() if path and path.is_file() else self._copy_pipe(path)
        self.size = self.path.stat().st_size
        with self.path.open("rb") as file:
            start = file.read(8)
        self.compression = next((v for k, v in _COMPRESSIONS.items() if start.startswith(k)), None)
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

    def _open(self) -> BinaryIO:
        if self.compression:
            return importlib.import_module(self.compression).open(self.path)
        return self.path.open("rb")

    def chunks(self, size: int) -> Iterator[bytes]:
        """Yield the expanded bytes, `size` at a time and on to the end of that line."""
        with self._open() as file:
            while chunk := file.read(size) + file.readline(SAMPLE):
                if self.compression:
                    self.check_expansion(file.tell())
                yield chunk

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

    def text(self, size: int) -> Iterator[bytes]:
        """Yield the content as UTF-8, without a byte-order mark."""
        form, decoder = json.detect_encoding(self.start), None
        for chunk in self.chunks(size):
            # ASCII reads alike in every 8-bit encoding, so it says nothing about which one this is.
            if decoder is None and form == "utf-8" and chunk.isascii():
                yield chunk
                continue
            if decoder is None:
                encoding = _narrow_encoding(chunk) if form == "utf-8" else form
                decoder = codecs.getincrementaldecoder(encoding)()
            yield decoder.decode(chunk).replace("\ufeff", "").encode()
        if decoder:
            decoder.decode(b"", final=True)

    def blocks(self, size: int) -> Iterator[bytes]:
        """Yield UTF-8 text in whole lines, each ended by a line feed whatever ended it before."""
        rest = b""
        for index, chunk in enumerate(self.text(size)):
            if b"\r" in chunk or rest.endswith(b"\r"):
                chunk, rest = rest + chunk, b""
                # A return at the very end may be half of a pair.
                held = b"\r" if chunk.endswith(b"\r") else b""
                chunk = chunk.removesuffix(held).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                chunk += held
            end = chunk.rfind(b"\n") + 1
            if len(rest) + (chunk.find(b"\n") if end else len(chunk)) > LONGEST_LINE:
                earlier = zip(range(index), self.text(size), strict=False)
                raise self.too_long(1 + sum(part.count(b"\n") for _, part in earlier))
            if end:
                yield rest + chunk[:end]
                rest = b""
            rest += chunk[end:]
        if rest:
            yield rest.removesuffix(b"\r") + b"\n"

    def line_at(self, offset: int) -> int:
        """Find the number of the line at a position in the text that `blocks` yields."""
        line = 1
        for block in self.blocks(BLOCK):
            line += block.count(b"\n", 0, offset)
            offset -= len(block)
            if offset <= 0:
                break
        return line


def _narrow_encoding(chunk: bytes) -> str:
    """Tell UTF-8 from Windows-1252 by the first bytes that are not ASCII."""
    from charset_normalizer import from_bytes

    sample = next(re.finditer(rb"[\x80-\xff]+(.{0,200}[\0-\x7f])?", chunk))[0]
    # Labels are not prose, so only whether they decode may count, not how natural they look.
    found = from_bytes(
        sample,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=["utf_8", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if found is None:
        raise UnicodeError
    return found.encoding
