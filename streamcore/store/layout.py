"""Where the bytes of a state file lie. docs/formats.md describes both layouts.

From version 3 on a file is a row of saves. Each adds its new pieces, and then lists the pieces, old
or new, that make up its header and its body. So a save never changes what a reader may be reading.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, NamedTuple, TypeAlias

from ..errors import StateError

Bytes: TypeAlias = bytes | memoryview

MAGIC = b"\x89STRMCOR"
VERSION = 3
_HEAD = struct.Struct("<8sI")
_PLACE, _SIZES = struct.Struct("<Q"), struct.Struct("<QQ")
_NUMBER, _PIECE = struct.Struct("<I"), struct.Struct("<QQI")
#: Where the file gives the place of a save that it must have, and where its first save begins.
POINTER_AT = _HEAD.size
FIRST_SAVE = POINTER_AT + _PLACE.size + _NUMBER.size
_OPENING = _SIZES.size + _NUMBER.size


class Piece(NamedTuple):
    start: int
    size: int
    checksum: int


class Save(NamedTuple):
    start: int
    end: int
    header: Sequence[Piece]
    body: Sequence[Piece]


def head() -> bytes:
    return _HEAD.pack(MAGIC, VERSION) + pointer_to(FIRST_SAVE)


def pointer_to(start: int) -> bytes:
    return _checked(_PLACE.pack(start))


def save_size(new_bytes: int, pieces: int) -> int:
    return _OPENING + new_bytes + 2 * _NUMBER.size + pieces * _PIECE.size


def save_bytes(
    start: int,
    sizes: Sequence[int | None],
    parts: Iterable[Piece | Bytes],
    of_header: int,
    placed: list[Piece],
) -> Iterator[Bytes]:
    """A save of these parts, the first so many of which are its header. It fills in `placed`.

    `sizes` has those of the new parts, and None for each that is in the file already.
    """
    yield _checked(_SIZES.pack(sum(filter(None, sizes)), len(sizes)))
    end = start + _OPENING
    for part in parts:
        if isinstance(part, Piece):
            placed.append(part)
        else:
            placed.append(Piece(end, len(part), zlib.crc32(part)))
            end += len(part)
            yield part
    yield _checked(_NUMBER.pack(of_header) + b"".join(_PIECE.pack(*each) for each in placed))


def version_in(file: IO[bytes], name: str) -> int:
    first = _read(file, 0, _HEAD.size)
    if not first or not MAGIC.startswith(first[: len(MAGIC)]):
        raise StateError(f"{name} is {'not a streamcore state file' if first else 'empty'}")
    if len(first) < _HEAD.size:
        raise _cut_short(name, len(first))
    version: int = _HEAD.unpack(first)[1]
    if version > VERSION:
        raise StateError(
            f"{name} has format version {version}, from a newer streamcore or from corruption; "
            f"this one reads up to {VERSION}. Upgrade streamcore"
        )
    return version


def last_save(file: IO[bytes], name: str) -> Save:
    """The last whole one. Only the very last may be torn, and only if the file does not point to it."""
    # A pointer that is caught as it is written, or is damaged, only costs a longer walk.
    pointed = _unchecked(_read(file, POINTER_AT, FIRST_SAVE - POINTER_AT))
    start = _PLACE.unpack(pointed)[0] if len(pointed) == _PLACE.size else FIRST_SAVE
    size, found = file.seek(0, 2), list[tuple[int, int, int]]()
    while start + _OPENING <= size:
        if not (sizes := _unchecked(_read(file, start, _OPENING))):
            if found:
                break
            raise corrupt(name)
        new_bytes, pieces = _SIZES.unpack(sizes)
        if (end := start + save_size(new_bytes, pieces)) > size:
            break
        found.append((start, start + _OPENING + new_bytes, end))
        start = end
    if not found:
        raise _cut_short(name, size)
    save = _listed(file, *found[-1])
    if len(found) > 1 and not (save and _is_sound(file, save)):
        save = _listed(file, *found[-2])
    if save is None:
        raise corrupt(name)
    return save


def only_save(file: IO[bytes], name: str) -> tuple[Save, int]:
    """That of a file of version 1 or 2, whose pieces have no checksums; and the checksum so far."""
    first, size = _read(file, 0, _HEAD.size + _SIZES.size), file.seek(0, 2)
    if len(first) < _HEAD.size + _SIZES.size:
        raise _cut_short(name, size)
    header_size, body_size = _SIZES.unpack_from(first, _HEAD.size)
    if size != (expected := len(first) + header_size + body_size + _NUMBER.size):
        fault = "cut short" if size < expected else "corrupt"
        raise StateError(
            f"{name} is {fault}: it has {size:,} bytes where it should have {expected:,}"
        )
    (checksum,) = _NUMBER.unpack(_read(file, size - _NUMBER.size, _NUMBER.size))
    body = Piece(len(first) + header_size, body_size, checksum)
    return Save(0, size, [Piece(len(first), header_size, 0)], [body]), zlib.crc32(first)


def has_bytes(file: IO[bytes], piece: Piece, data: Bytes) -> bool:
    return zlib.crc32(data) == piece.checksum and _read(file, *piece[:2]) == bytes(data)


def corrupt(name: str) -> StateError:
    return StateError(f"{name} is corrupt: its checksum does not match. Restore it from a copy")


def _listed(file: IO[bytes], start: int, listing: int, end: int) -> Save | None:
    if not (data := _unchecked(_read(file, listing, end - listing))):
        return None
    (of_header,) = _NUMBER.unpack_from(data)
    pieces = list(map(Piece._make, _PIECE.iter_unpack(data[_NUMBER.size :])))
    if any(piece.start + piece.size > listing for piece in pieces):
        return None
    return Save(start, end, pieces[:of_header], pieces[of_header:])


def _is_sound(file: IO[bytes], save: Save) -> bool:
    new = (piece for piece in (*save.header, *save.body) if piece.start > save.start)
    return all(zlib.crc32(_read(file, *piece[:2])) == piece.checksum for piece in new)


def _read(file: IO[bytes], start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)


def _checked(data: bytes) -> bytes:
    return data + _NUMBER.pack(zlib.crc32(data))


def _unchecked(checked: bytes) -> bytes:
    """Nothing, if the checksum does not match."""
    data = checked[: -_NUMBER.size]
    return data if _checked(data) == checked else b""


def _cut_short(name: str, size: int) -> StateError:
    return StateError(f"{name} is cut short: it has only {size:,} bytes")
