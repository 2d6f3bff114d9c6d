"""A file's bytes, unpacked and in UTF-8."""

import io
import lzma
import os
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import IO, Any, NamedTuple, cast

import pyarrow as pa

from streamcore import DataError, SourceError
from streamcore.runtime import ReadOptions

from .opened import Opened
from .workbook import Sheet, UnreadableError, require_small_sheets, sheet_of

#: What is looked at to tell a format, a dialect and the fields.
HEAD_BYTES = 256 * 1024
BLOCK_BYTES = 4 * 1024 * 1024
#: How much `chunks` reads at a time, unless it is given a size.
CHUNK_BYTES = BLOCK_BYTES
#: Packed data is refused once it has unpacked to this many bytes and this many times its size.
MOST_UNPACKED, MOST_EXPANSION = 256_000_000, 300

_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4",
           b"\xfd7zXZ\0": "xz"}  # fmt: skip
_CODECS |= {b"BZh%d1A" % level: "bz2" for level in range(1, 10)}
# A skippable frame, which pzstd writes first.
_CODECS |= {bytes([first]) + b"\x2a\x4d\x18": "zstd" for first in range(0x50, 0x60)}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
# What Office wrote until 2007, and still writes around a workbook that has a password.
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_UNPACK_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
_PATIENCE = 0.3


class CutShortError(DataError, SourceError):
    """A file is damaged, or is one whose end has yet to be written."""


class _Bytes(io.RawIOBase):
    """A file from its start, with a position of its own. Closing this leaves the file open."""

    def __init__(self, read_at: Callable[[int, int], bytes]) -> None:
        self._read_at, self.position = read_at, 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = BLOCK_BYTES, /) -> bytes:
        data = self._read_at(size, self.position)
        self.position += len(data)
        return data


class Opening(NamedTuple):
    start: int
    text: bytes
    is_all: bool


def _head_of(chunks: Iterator[bytes]) -> tuple[bytes, bool]:
    head = b""
    for chunk in chunks:
        head += chunk
        # A first line longer than the usual head is still needed whole.
        has_lines = head.count(b"\n") > 1 or len(head) >= BLOCK_BYTES // 2
        enough = len(head) >= HEAD_BYTES and has_lines
        if enough or (not chunk and head.count(b"\n") > 1):
            return head, False
    return head, True


def ends_lines_with_cr(head: bytes) -> bool:
    return head.count(b"\r") > 2 * head.count(b"\n") and b"\r\n" not in head


class Content:
    def __init__(
        self,
        opened: Opened,
        name: str,
        encoding: str | None,
        member: tuple[zipfile.ZipFile, zipfile.ZipInfo] | None = None,
        unpack: bool = True,
    ) -> None:
        self._opened, self.name, self._encoding, self._member = opened, name, encoding, member
        start = opened.read_at(6, 0) if unpack and not member else b""
        self._codec = next((c for magic, c in _CODECS.items() if start.startswith(magic)), None)
        self._is_plain = not (member or self._codec or encoding)
        #: Whether `head` is the whole content. Known once `head` has been read.
        self.head_is_all = False
        #: How much of the file itself has been read.
        self.consumed = 0

    @cached_property
    def head(self) -> bytes:
        """The first bytes. From a slow pipe, as few as two lines."""
        head, self.head_is_all = _head_of(self.chunks(0, HEAD_BYTES))
        return head

    @cached_property
    def opening(self) -> Opening:
        """The head, past any hole of zeros that truncating a log under its writer has left."""
        hole = len(self.head) - len(text := self.head.lstrip(b"\0"))
        if not hole or self.head_is_all or self._opened.is_pipe:
            return Opening(hole, text, self.head_is_all)
        for chunk in () if text else self.chunks(hole):
            hole += len(chunk) - len(text := chunk.lstrip(b"\0"))
            if text:
                break
        return Opening(hole, *_head_of(self.chunks(hole, HEAD_BYTES)))

    def chunks(
        self, offset: int, size: int | None = None, factor: float = 1.0
    ) -> Generator[bytes, None, None]:
        """The bytes from `offset` on. An empty chunk means that a pipe is silent for now."""
        opened, raw = self._opened, _Bytes(self._opened.read_at)
        unpacked = raw.position = offset if self._is_plain and not opened.is_pipe else 0
        with _unpacking(self.name, self._encoding):
            stream = self._decoded(raw)
            while True:
                if self._is_plain and not opened.is_ready(_PATIENCE, raw.position):
                    yield b""
                    continue
                if not (chunk := stream.read(size or int(factor * CHUNK_BYTES))):
                    return
                unpacked += len(chunk)
                self.consumed = (
                    opened.file.tell() if self._member and not opened.is_pipe else raw.position
                )
                if self._codec and unpacked > max(MOST_UNPACKED, MOST_EXPANSION * raw.position):
                    raise _bomb(self.name)
                if unpacked > offset:
                    yield chunk[max(0, len(chunk) - (unpacked - offset)) :]

    def can_be_reread(self) -> bool:
        return self._opened.can_be_reread()

    def first_chunk(self, offset: int, size: int | None = None) -> bytes:
        with closing(self.chunks(offset, size)) as chunks:
            return next(chunks, b"")

    def with_newlines(self, text: bytes) -> bytes:
        """Some of its bytes, with the line ends of an old Mac made the usual ones."""
        return text.replace(b"\r", b"\n") if self._ends_lines_with_cr else text

    @cached_property
    def _ends_lines_with_cr(self) -> bool:
        return ends_lines_with_cr(self.head)

    def seekable(self) -> IO[bytes]:
        """A real file with these bytes, for formats that are read out of order."""
        if self._is_plain and not self._opened.is_pipe:
            self._opened.file.seek(0)
            return self._opened.file
        spool = tempfile.TemporaryFile()  # noqa: SIM115
        spool.writelines(self.chunks(0))
        spool.seek(0)
        return spool

    def _decoded(self, raw: _Bytes) -> Any:
        stream: Any = raw
        if self._member is not None:
            stream = self._member[0].open(self._member[1])
        elif self._codec == "xz":
            stream = lzma.open(cast(IO[bytes], raw))  # noqa: SIM115
        elif self._codec is not None:
            stream = pa.CompressedInputStream(pa.PythonFile(raw, "r"), self._codec)
        if self._encoding is not None:
            stream = pa.transcoding_input_stream(pa.input_stream(stream), self._encoding, "utf-8")
        return stream


class SheetContent(Content):
    """A workbook's sheet, as CSV."""

    def __init__(self, opened: Opened, file: IO[bytes], asked: str | None) -> None:
        super().__init__(opened, opened.name, None, unpack=False)
        file.seek(0)
        self._size = len(data := file.read())
        try:
            self.sheet: Sheet = sheet_of(data, self.name, asked)
        except UnreadableError as error:
            raise CutShortError(
                f"cannot read {self.name} as a workbook: it is damaged, has a password, or is "
                f"another kind of document ({error})"
            ) from error

    def chunks(
        self, offset: int, size: int | None = None, factor: float = 1.0
    ) -> Generator[bytes, None, None]:
        csv, size = self.sheet.csv, size or int(factor * CHUNK_BYTES)
        for start in range(offset, len(csv), size):
            self.consumed = self._size * min(start + size, len(csv)) // len(csv)
            yield csv[start : start + size]


def is_packed(opened: Opened) -> bool:
    return opened.read_at(6, 0).startswith((*_ZIP, _OLD_OFFICE, *_CODECS))


def contents_of(opened: Opened, options: ReadOptions) -> list[Content]:
    """One, or one for each file in a zip archive."""
    encoding, sheet = options.encoding, options.records
    if (start := opened.read_at(4, 0)) == _OLD_OFFICE:
        return [SheetContent(opened, as_stored(opened).seekable(), sheet)]
    if not start.startswith(_ZIP):
        return [Content(opened, opened.name, encoding)]
    with _unpacking(opened.name):
        archive = zipfile.ZipFile(file := as_stored(opened).seekable())
    members = [
        member
        for member in sorted(archive.infolist(), key=lambda member: member.filename)
        if not member.is_dir()
        and not any(part.startswith((".", "__MACOSX")) for part in member.filename.split("/"))
        and not os.path.basename(member.filename).lower().startswith(("readme", "licen"))
    ]
    if sum(m.file_size for m in members) > max(
        MOST_UNPACKED, MOST_EXPANSION * sum(m.compress_size for m in members)
    ):
        raise _bomb(opened.name)
    if {"[Content_Types].xml", "mimetype"} & (parts := set(archive.namelist())):
        if not parts & _WORKBOOK_PARTS:
            raise DataError(f"{opened.name} is a document, not a table: save it as CSV")
        with _unpacking(opened.name):
            require_small_sheets(archive, opened.name)
        return [SheetContent(opened, file, sheet)]
    return [Content(opened, f"{opened.name}/{m.filename}", encoding, (archive, m)) for m in members]


def as_stored(opened: Opened) -> Content:
    return Content(opened, opened.name, None, unpack=False)


@contextmanager
def _unpacking(name: str, encoding: str | None = None) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise DataError(f"{name} is not {encoding}, which --encoding names: {error}") from error
    except _UNPACK_ERRORS as error:
        raise CutShortError(f"cannot read {name}: it is damaged or cut short ({error})") from error


def _bomb(name: str) -> DataError:
    return DataError(
        f"{name} unpacks to over {MOST_EXPANSION} times its size, which is past the limit. If that "
        "is meant, unpack it into a pipe and read that with -"
    )
