"""The state file's envelope: a mark, a version, a JSON header, a body and a checksum.

This needs only the standard library, so that `streamcore info` starts at once.
"""

import mmap
import os
import struct
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple, TypeAlias

from ..errors import StateError

FilePath: TypeAlias = str | os.PathLike[str]

MAGIC = b"\x89STRMCOR"
VERSION = 3
_PREFIX = struct.Struct("<8sIQQ")
_CHECKSUM = struct.Struct("<I")


def pack(
    version: int, header: bytes, body_size: int, body: Iterable[memoryview]
) -> Iterator[bytes | memoryview]:
    """The file, in pieces."""
    prefix, checksum = _PREFIX.pack(MAGIC, version, len(header), body_size), 0
    pieces: Iterator[bytes | memoryview] = chain((prefix, header), body)
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
        yield piece
    yield _CHECKSUM.pack(checksum)


def unpack(data: bytes | memoryview, name: str) -> tuple[memoryview, memoryview]:
    """The header and the body, once the whole file is known to be sound."""
    header_end, body_end = _extent(bytes(data[: _PREFIX.size]), len(data), name)
    view = memoryview(data)
    if _CHECKSUM.pack(zlib.crc32(view[:body_end])) != data[body_end:]:
        raise StateError(f"{name} is corrupt: its checksum does not match. Restore it from a copy")
    return view[_PREFIX.size : header_end], view[header_end:body_end]


def version_of(data: bytes | memoryview) -> int:
    return int(_PREFIX.unpack_from(data)[1])


class Contents(NamedTuple):
    """Those of a file that is known to be sound."""

    version: int
    header: memoryview
    body: memoryview

    @classmethod
    def of(cls, data: bytes | memoryview, name: str) -> "Contents":
        header, body = unpack(data, name)
        return cls(version_of(data), header, body)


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


def read_contents(path: FilePath) -> Contents:
    if isinstance(path, ReadAhead):
        return path.taken()
    return Contents.of(read_file(path), os.fspath(path))


def read_file(path: FilePath) -> memoryview:
    """The file's bytes. A large file of another kind is refused before it is read."""
    name = os.fspath(path)
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            _extent(file.read(_PREFIX.size), size, name)
            file.seek(0)
            room = _room_for(size)
            return room[: file.readinto(room)]
    except FileNotFoundError:
        raise
    except OSError as error:
        raise StateError(f"cannot read {name}: {error.strerror}") from error


def read_header(path: FilePath) -> bytes:
    """The header alone. The checksum covers the body too, so it is not checked."""
    with open(path, "rb") as file:
        end, _ = _extent(file.read(_PREFIX.size), os.fstat(file.fileno()).st_size, os.fspath(path))
        return file.read(end - _PREFIX.size)


def _room_for(size: int) -> memoryview:
    """In huge pages where there are any. Small ones take longer to get than to read into."""
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memoryview(memory)


def _extent(prefix: bytes, size: int, name: str) -> tuple[int, int]:
    if not prefix or not MAGIC.startswith(prefix[: len(MAGIC)]):
        raise StateError(f"{name} is {'not a streamcore state file' if prefix else 'empty'}")
    if len(prefix) < _PREFIX.size:
        raise StateError(f"{name} is cut short: it has only {size} bytes")
    _, version, header_size, body_size = _PREFIX.unpack(prefix)
    if version > VERSION:
        raise StateError(
            f"{name} has format version {version}, from a newer streamcore or from corruption; "
            f"this one reads up to {VERSION}. Upgrade streamcore"
        )
    body_end = _PREFIX.size + header_size + body_size
    if size != (expected := body_end + _CHECKSUM.size):
        fault = "cut short" if size < expected else "corrupt"
        raise StateError(
            f"{name} is {fault}: it has {size:,} bytes where it should have {expected:,}"
        )
    return _PREFIX.size + header_size, body_end
