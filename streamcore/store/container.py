"""The state file's envelope: a mark, a version, a JSON header, a body and a checksum.

This needs only the standard library, so that `streamcore info` starts at once.
"""

import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeAlias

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


def unpack(data: bytes, name: str) -> tuple[memoryview, memoryview]:
    """The header and the body, once the whole file is known to be sound."""
    header_end, body_end = _extent(data[: _PREFIX.size], len(data), name)
    view = memoryview(data)
    if _CHECKSUM.pack(zlib.crc32(view[:body_end])) != data[body_end:]:
        raise StateError(f"{name} is corrupt: its checksum does not match. Restore it from a copy")
    return view[_PREFIX.size : header_end], view[header_end:body_end]


def version_of(data: bytes) -> int:
    return int(_PREFIX.unpack_from(data)[1])


def read_file(path: FilePath) -> bytes:
    """The file's bytes. A large file of another kind is refused before it is read."""
    name = os.fspath(path)
    try:
        with open(path, "rb") as file:
            _extent(file.read(_PREFIX.size), os.fstat(file.fileno()).st_size, name)
            file.seek(0)
            return file.read()
    except FileNotFoundError:
        raise
    except OSError as error:
        raise StateError(f"cannot read {name}: {error.strerror}") from error


def read_header(path: FilePath) -> bytes:
    """The header alone. The checksum covers the body too, so it is not checked."""
    with open(path, "rb") as file:
        end, _ = _extent(file.read(_PREFIX.size), os.fstat(file.fileno()).st_size, os.fspath(path))
        return file.read(end - _PREFIX.size)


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
