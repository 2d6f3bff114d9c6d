"""A file, a pipe or an object as the system gives it."""

import os
import select
import stat
import sys
from typing import IO, Any

from streamcore import SourceError

# How much of a pipe can be read twice, and of each end of a file is watched for a truncation.
_KEPT_BYTES, _END_BYTES = 4 * 1024 * 1024, 4096
_FIRST_REQUEST = 256 * 1024


class Opened:
    """A pipe, or a file as long as it was when opened.

    A pipe's first bytes are kept, so that they can be read twice.
    """

    def __init__(self, path: str) -> None:
        self.name = "standard input" if path == "-" else path
        try:
            target = sys.stdin.fileno() if path == "-" else path
            self.file: IO[bytes] = open(target, "rb", buffering=0, closefd=path != "-")  # noqa: SIM115
        except OSError as error:
            raise SourceError(f"cannot read {self.name}: {error.strerror}") from error
        self.stat = os.fstat(self.file.fileno())
        self.is_pipe = not stat.S_ISREG(self.stat.st_mode)
        self._kept = b""
        self._piped = 0
        self._ends = b"" if self.is_pipe else self._read_ends()

    def is_intact(self) -> bool:
        """False once the file has been truncated, even if it has grown again."""
        if self.is_pipe:
            return True
        is_as_long = os.fstat(self.file.fileno()).st_size >= self.stat.st_size
        return is_as_long and self._read_ends() == self._ends

    def _read_ends(self) -> bytes:
        last = max(0, self.stat.st_size - _END_BYTES)
        return self.read_at(_END_BYTES, 0) + self.read_at(_END_BYTES, last)

    def read_at(self, size: int, position: int) -> bytes:
        if not self.is_pipe:
            size = max(0, min(size, self.stat.st_size - position))
            return os.pread(self.file.fileno(), size, position)
        if position < len(self._kept):
            return self._kept[position : position + size]
        pieces: list[bytes] = []
        missing = size
        while (
            missing and (not pieces or self.is_ready(0.02)) and (piece := self.file.read(missing))
        ):
            pieces.append(piece)
            missing -= len(piece)
        data = b"".join(pieces)
        if self._piped < _KEPT_BYTES:
            self._kept += data
        self._piped += len(data)
        return data

    def can_be_reread(self) -> bool:
        """Whether all that has been read so far can be read again."""
        return not self.is_pipe or self._piped == len(self._kept)

    def is_ready(self, patience: float, position: int | None = None) -> bool:
        """Whether a read would return without waiting longer than this."""
        if not self.is_pipe or (position is not None and position < len(self._kept)):
            return True
        return bool(select.select([self.file], [], [], patience)[0])

    def close(self) -> None:
        self.file.close()


class OpenedObject(Opened):
    """One of a `pyarrow.fs` store. Each read is a request, and may be of a newer version."""

    def __init__(self, store: Any, path: str, name: str) -> None:
        self._store, self._path, self.name, self.is_pipe = store, path, name, False
        self._object = self.file = store.open_input_file(path)
        self.size, self.tag = self._object.size(), _tag(self._object)
        self._kept = b""

    def is_intact(self) -> bool:
        try:
            with self._store.open_input_file(self._path) as again:
                return (again.size(), _tag(again)) == (self.size, self.tag)
        except FileNotFoundError:
            return False

    def read_at(self, size: int, position: int) -> bytes:
        end = min(self.size, position + size)
        if position == 0 and not self._kept:  # It is looked at several times.
            self._kept = self._object.read_at(min(self.size, _FIRST_REQUEST), 0)
        if end <= max(position, len(self._kept)):
            return self._kept[position:end]
        return bytes(self._object.read_at(end - position, position))


def _tag(file: Any) -> str:
    return str(file.metadata().get("ETag", b"").decode())
