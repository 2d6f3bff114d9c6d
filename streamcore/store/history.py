"""A history: a folder of segments, each of which is committed by a state file that lists it."""

import errno
import os
import secrets
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..errors import SourceError, StateError, UsageError
from ..sketch.segments import Segment
from ..sketch.stored import StoredEvents
from ..spelling import option
from ..state.state import State
from . import segment_v1
from .container import FilePath
from .folders import folder_at, lasting_name
from .s3 import is_s3


@dataclass(frozen=True)
class History:
    folder: str
    #: In the name of each segment that this summary writes. It removes no others.
    owner: str
    #: The state file that has the right to that name, once there is one.
    home: str | None = None

    def write(
        self, events: StoredEvents, span: tuple[int, int], names: Sequence[str], count: int
    ) -> Segment:
        data = segment_v1.encode(events, names)
        start = str(np.datetime64(span[0] // 1_000_000, "s")).replace(":", "")
        checksum = zlib.crc32(data)
        name = f"{start}_{checksum:08x}_{count}_{self.owner}.parquet"
        folder_at(self.folder).write(name, data)
        return Segment(os.path.join(self.folder, name), *span, checksum)

    def read(self, segment: Segment) -> StoredEvents:
        path, (folder, name) = segment.path, os.path.split(segment.path)
        try:
            data = _first_there((folder, name), (self.folder, name), (folder, retired(name)))
        except OSError as error:
            raise StateError(f"cannot read the segment {path}: {error.strerror}") from error
        if zlib.crc32(data) != segment.checksum:
            raise StateError(f"the segment {path} is damaged")
        return segment_v1.decode(data)

    def forked(self) -> "History":
        return History(self.folder, secrets.token_hex(4))


def history_of(state: State) -> History | None:
    return archive if isinstance(archive := state.settings.archive, History) else None


def with_history(state: State, folder: FilePath | None) -> State:
    """The state, set to keep its closed slices in this folder from now on."""
    if folder is None:
        return state
    if not isinstance(folder, str | os.PathLike) or ("://" in str(folder) and not is_s3(folder)):
        raise UsageError(
            f"{option('history')} must be the path of a local folder, or s3://bucket/folder"
        )
    place = lasting_name(os.fspath(folder))
    try:
        folder_at(place).prepare()
    except OSError as error:
        kind = SourceError if is_s3(place) else UsageError
        raise kind(
            f"cannot make the history folder {os.fspath(folder)}: {error.strerror}"
        ) from None
    own = history_of(state) or History("", "").forked()
    return state.with_archive(replace(own, folder=place))


def claimed(state: State, path: FilePath) -> State:
    """The state with `path` as its history's home, if this is the first file that it is saved in."""
    if (history := history_of(state)) is None or history.home is not None:
        return state
    return state.with_archive(replace(history, home=os.path.realpath(path)))


def opened_at(state: State, path: FilePath | None) -> State:
    """A copy or a pickle goes on under a new name, so that it never removes the original's segments.

    A state file that was moved or copied together with its folder finds it in the new place.
    """
    if (history := history_of(state)) is None:
        return state
    if path is None or history.home is None:
        return state.with_archive(history.forked())
    if (home := os.path.realpath(path)) == history.home:
        return state
    step = os.path.relpath(history.folder, os.path.dirname(history.home))
    beside = os.path.normpath(os.path.join(os.path.dirname(home), step))
    folder = beside if os.path.isdir(beside) and not is_s3(history.folder) else history.folder
    is_copy = os.path.exists(history.home) and folder == history.folder
    return state.with_archive(
        History(folder, (history.forked() if is_copy else history).owner, home)
    )


def retired(name: str) -> str:
    return f".{name}.expired"


def _first_there(*places: tuple[str, str]) -> bytes:
    for folder, name in places:
        with suppress(FileNotFoundError):
            return folder_at(folder).read(name)
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
