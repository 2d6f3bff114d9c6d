"""Reading a state file's JSON header and its body, and checking them.

This needs only the standard library, so that `streamcore info` starts at once.
"""

import io
import mmap
import os
import threading
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from ..errors import StateError
from .layout import Piece, corrupt, last_save, only_save, version_in

FilePath: TypeAlias = str | os.PathLike[str]
#: Anything with `seek`, `read` and `readinto`, as an object on S3 has.
_File: TypeAlias = Any


class Contents(NamedTuple):
    """Those of a file that is known to be sound."""

    version: int
    header: memoryview
    body: memoryview

    @classmethod
    def of(cls, data: bytes, name: str) -> "Contents":
        return contents_in(io.BytesIO(data), name, has_body=True)


class ReadAhead(os.PathLike[str]):
    """A path whose file is read and checked on a thread, while a command imports its libraries."""

    def __init__(self, path: str) -> None:
        self._path, self._found = path, list[Contents]()
        self._reading = threading.Thread(target=self._read, daemon=True)
        self._reading.start()

    def __fspath__(self) -> str:
        return self._path

    def _read(self) -> None:
        with suppress(Exception):  # `taken` reads again, which raises it where it is expected.
            self._found.append(read_contents(self._path))

    def taken(self) -> Contents:
        self._reading.join()
        return self._found.pop() if self._found else read_contents(self._path)


def read_contents(path: FilePath, has_body: bool = True) -> Contents:
    if isinstance(path, ReadAhead):
        return path.taken()
    try:
        with open(path, "rb") as file:
            return contents_in(file, os.fspath(path), has_body)
    except FileNotFoundError:
        raise
    except OSError as error:
        raise StateError(f"cannot read {os.fspath(path)}: {error.strerror}") from error


def read_header(path: FilePath) -> memoryview:
    """The header alone. In versions 1 and 2 it has no checksum of its own."""
    return read_contents(path, has_body=False).header


def contents_in(file: _File, name: str, has_body: bool) -> Contents:
    if (version := version_in(file, name)) >= 3:
        save = last_save(file, name)
        header, body = (
            _sound(file, each, name) for each in (save.header, save.body[: None if has_body else 0])
        )
        return Contents(version, header, body)
    save, checksum = only_save(file, name)
    header, body = _joined(file, save.header), _joined(file, save.body if has_body else ())
    if has_body and zlib.crc32(body, zlib.crc32(header, checksum)) != save.body[0].checksum:
        raise corrupt(name)
    return Contents(version, header, body)


def _sound(file: _File, pieces: Sequence[Piece], name: str) -> memoryview:
    joined, end = _joined(file, pieces), 0
    for _, size, checksum in pieces:
        if zlib.crc32(joined[end : (end := end + size)]) != checksum:
            raise corrupt(name)
    return joined


def _joined(file: _File, pieces: Sequence[Piece]) -> memoryview:
    room, end = _room_for(sum(piece.size for piece in pieces)), 0
    for start, size, _ in pieces:
        file.seek(start)
        file.readinto(room[end : (end := end + size)])
    return room


def _room_for(size: int) -> memoryview:
    """In huge pages where there are any. Small ones take longer to get than to read into."""
    if size < 2**21:
        return memoryview(bytearray(size))
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memoryview(memory)
