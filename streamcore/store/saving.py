"""Saving a state: what has changed is added to its file, which is written whole now and then."""

import os
import stat
import time
from collections.abc import Hashable
from contextlib import suppress
from functools import partial
from typing import IO

from ..access import open_within
from ..errors import StateError
from ..state.state import State
from . import v3
from .container import FilePath
from .files import UnsyncedError, file_version, replacing
from .history import claimed, history_of
from .layout import FIRST_SAVE, POINTER_AT, VERSION, Save, head, last_save, pointer_to, version_in
from .packing import Packing, Part
from .upkeep import listed_in, overstay, tidy

#: A file is written whole before it grows to so many times what it must hold.
_MOST_BLOAT = 1.5
# A program that copies a file may take its size a while before its bytes. So the save that the
# file points to, and that a copy must have, is one from at least so many seconds ago.
_POINTER_AGE = 5


class UnsureSaveError(StateError):
    """The file has the new state, which a power cut might still undo."""


def save_state(state: State, path: FilePath) -> None:
    """The caller is the file's sole writer."""
    Saver(path).save(state, is_last=True)


def encode_state(state: State) -> bytes:
    return b"".join([head(), *_packed(state, Packing()).written_at(FIRST_SAVE)])


class Saver:
    """The saves of one file's sole writer."""

    def __init__(self, path: FilePath) -> None:
        self._path = path
        #: The file as this left it, its last save, and that one's parts.
        self._version: object = None
        self._last: Save | None = None
        self._known: dict[Hashable, Part] = {}
        #: The horizon when the file was written whole. It has no event that had expired by then.
        self._clean_to: int | None = None
        #: The save that the file is to point to next, and when it was made.
        self._next_pointed = FIRST_SAVE, time.monotonic()

    def save(self, state: State, is_last: bool = False) -> None:
        """After the last for a while, the file has no expired event, and is refused if it is cut short."""
        state, name = claimed(state, self._path), os.fspath(self._path)
        listed_before = listed_in(self._path) if history_of(state) else ()
        try:
            if self._holds_expired(state, is_last) or not self._add(state, is_last):
                self._replace(state)
        except UnsyncedError as error:
            self._version = None
            message = f"{name} was written, but the disk did not confirm it: {error.strerror}"
            raise UnsureSaveError(message) from error
        except OSError as error:
            message = f"cannot save {name}: {error.strerror}. The last saved state is untouched"
            raise StateError(message) from error
        tidy(state, self._path, listed_before)

    def finish(self, saved: State) -> None:
        """Make the save of this state the last for a while."""
        if self._last is None or self._last.start == FIRST_SAVE:
            return
        if self._holds_expired(saved, is_last=True):
            self.save(saved, is_last=True)
            return
        with suppress(OSError), open(self._path, "r+b") as file:
            if file_version(file.fileno()) == self._version:
                self._point(file, self._last.start)

    def _holds_expired(self, state: State, is_last: bool) -> bool:
        if (horizon := state.horizon) is None or (retain := state.shape.retain) is None:
            return False
        allowed = 0 if is_last else overstay(retain)
        return self._clean_to is None or horizon - self._clean_to > allowed

    def _replace(self, state: State) -> None:
        packing = _packed(state, Packing())
        with replacing(self._path, state.access) as file:
            file.write(head())
            file.writelines(packing.written_at(FIRST_SAVE))
            file.flush()
            version = file_version(file.fileno())
        self._last, self._known = packing.outcome(FIRST_SAVE)
        self._version, self._clean_to = version, state.horizon
        self._next_pointed = FIRST_SAVE, time.monotonic()

    def _add(self, state: State, is_last: bool) -> bool:
        """Returns whether it could."""
        try:
            before = os.stat(self._path)
            # A hard link may be somebody's backup.
            if not stat.S_ISREG(before.st_mode) or before.st_nlink > 1:
                return False
            file = open(self._path, "r+b", opener=partial(open_within, state.access))  # noqa: SIM115
        except OSError:
            return False
        with file:
            # Whoever opened it while it was more open could still read what is added.
            was_closed_up = os.fstat(file.fileno()).st_mode != before.st_mode
            if was_closed_up or (last := self._last_in(file)) is None:
                return False
            packing = _packed(state, Packing(file, last, self._known))
            if last.end + packing.size > _MOST_BLOAT * packing.whole_size:
                return False
            self._append(file, packing, last.end)
            if is_last:
                self._point(file, last.end)
            elif time.monotonic() - self._next_pointed[1] >= _POINTER_AGE:
                self._point(file, self._next_pointed[0])
        return True

    def _last_in(self, file: IO[bytes]) -> Save | None:
        """None if the file is not one that can be added to, as when its last save is torn."""
        if file_version(file.fileno()) == self._version:
            return self._last
        self._known, self._last = {}, None
        with suppress(StateError):
            if version_in(file, "") == VERSION:
                self._last = last_save(file, "")
                self._next_pointed = self._last.start, time.monotonic()
        return self._last if self._last and self._last.end == file.seek(0, os.SEEK_END) else None

    def _append(self, file: IO[bytes], packing: Packing, start: int) -> None:
        # Unbuffered, so that closing the file writes nothing after a fault.
        number, end, self._version = file.fileno(), start, None
        try:
            for piece in packing.written_at(start):
                data = memoryview(piece)
                while data:
                    written = os.pwrite(number, data, end)
                    data, end = data[written:], end + written
        except OSError:
            with suppress(OSError):  # Readers pass over a torn save anyway.
                os.ftruncate(number, start)
            raise
        try:
            os.fsync(number)
        except OSError as error:
            # The system may have dropped the pages, so nothing more is built on them.
            with suppress(OSError):
                os.pwrite(number, b"\0", end)
            raise UnsyncedError(error.errno, error.strerror) from error
        self._last, self._known = packing.outcome(start)
        self._version = file_version(file.fileno())

    def _point(self, file: IO[bytes], start: int) -> None:
        """That save is on the disk, so it does no harm whether this reaches the disk or not."""
        assert self._last is not None
        with suppress(OSError):
            if os.pread(file.fileno(), len(pointer := pointer_to(start)), POINTER_AT) != pointer:
                os.pwrite(file.fileno(), pointer, POINTER_AT)
        self._version = file_version(file.fileno())
        self._next_pointed = self._last.start, time.monotonic()


def _packed(state: State, packing: Packing) -> Packing:
    packing.end_with(v3.encode(state, packing))
    return packing
