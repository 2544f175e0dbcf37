"""Compressed files, opened as the bytes that they hold."""

import importlib
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from fourfold.errors import InputError, listed

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "lzma": rb"\xfd7zXZ\x00",
    # A frame of data, or one of the frames to skip that parallel writers put first.
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
# Zstandard's decoder takes no limit on its output, and this much can expand to 64 MB.
_ZSTD_STEP = 2**11


def compression_of(path: Path, name: str) -> str | None:
    """Name a file's compression. A workbook is a zip archive too, but has its own reader."""
    with path.open("rb") as file:
        start = file.read(10)
    kind = next((kind for kind, mark in _SIGNATURES.items() if re.match(mark, start)), None)
    if kind == "zip":
        with zipfile.ZipFile(path) as archive:
            members = _members(archive)
        names = [member.filename for member in members]
        if any(member.startswith("xl/") for member in names):
            return None
        if {"header.json", "checksum"} <= set(names):
            raise InputError(
                f"{name} is a saved state, not a table. Open it with `fourfold merge`, or in "
                "Python with Accumulator.load."
            )
        if len(members) != 1:
            raise InputError(
                f"{name} is a zip archive that holds {listed(names) or 'nothing'}, where one table "
                "is expected. Unpack it, or save the table as CSV or xlsx."
            )
        if members[0].flag_bits & 1:
            raise InputError(f"{name} is a zip archive with a password. Unpack it.")
    return kind


def expanded(path: Path, compression: str | None) -> IO[bytes]:
    """Open a file to read what it holds."""
    if compression == "zip":
        with zipfile.ZipFile(path) as archive:
            return archive.open(_members(archive)[0])
    if compression == "zstd":
        return io.BufferedReader(_Zstandard(path))
    if compression:
        return importlib.import_module(compression).open(path)
    return path.open("rb")


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """List an archive's files, without the hidden ones that macOS adds."""
    hidden = re.compile(r"(^|/)(__MACOSX/|\.[^/]*$|$)")
    return [member for member in archive.infolist() if not hidden.search(member.filename)]


class _Zstandard(io.RawIOBase):
    """The library's own reader takes a file that is cut off for a shorter one."""

    def __init__(self, path: Path) -> None:
        self._parts = _zstandard_parts(path)
        self._part = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._part = self._part or memoryview(next(filter(None, self._parts), b""))
        size = min(len(buffer), len(self._part))
        buffer[:size], self._part = self._part[:size], self._part[size:]
        return size


def _zstandard_parts(path: Path) -> Iterator[bytes]:
    import zstandard

    decoder = zstandard.ZstdDecompressor(max_window_size=2**31)
    frame = decoder.decompressobj()
    with path.open("rb") as file:
        while data := frame.unused_data or file.read(_ZSTD_STEP):
            if frame.eof:
                frame = decoder.decompressobj()
            yield frame.decompress(data)
    if not frame.eof:
        raise EOFError("its last frame has no end")
