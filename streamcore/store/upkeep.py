"""Keeping a history's folder in step with its state file, which alone says what belongs there."""

import os
import time
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace

import msgspec

from ..access import make_as_open_as
from ..errors import StateError
from ..sketch.segments import Segment
from ..sketch.snapshot import Reductions, finished
from ..state.state import State
from .container import FilePath, read_header
from .folders import folder_at
from .history import History, history_of, opened_at, retired
from .s3 import is_s3
from .v2 import SavedHistory, SavedTimeline

# How long a segment that is no longer listed stays, hidden, for readers of an earlier state.
_GRACE_SECONDS = 600
_LONGEST_OVERSTAY = 3_600_000_000


def overstay(retain: int) -> int:
    """How long an expired event may stay on the disk, so that not every save writes old ones again."""
    return min(_LONGEST_OVERSTAY, retain // 10)


def has_expired_events(state: State, path: FilePath) -> bool:
    return bool(_overdue(state, path))


def trimmed(state: State, path: FilePath) -> State:
    """Rewrite each segment that holds both expired and live events, with only the live ones."""
    stream, history = state.stream, history_of(state)
    overdue = _overdue(state, path)
    if not (overdue and history and stream) or stream.horizon is None:
        return state
    (tree, timeline), segments = stream.reductions(), []
    assert timeline is not None
    for segment in timeline.segments:
        with suppress(OSError, StateError):  # The next save tries again.
            if segment in overdue:
                if not len(events := history.read(segment).after(stream.horizon)):
                    continue
                span = stream.horizon + 1, segment.last
                segment = history.write(events, span, stream.settings.names, state.count - 1)
        segments.append(segment)
    reductions = Reductions(tree, replace(timeline, segments=tuple(segments)))
    stream = replace(stream, pending=(finished(reductions),), forgotten=stream.horizon)
    return replace(state, stream=stream)


def in_place_of(state: State, path: FilePath) -> State:
    """The state, ready to replace the file at `path`.

    Saving it then retires that file's segments, and leaves alone those that it came with.
    """
    state, replaced = opened_at(state, None), _header_of(path).history
    if (history := history_of(state)) is None or replaced is None:
        return state
    if (replaced.folder, replaced.home) != (history.folder, os.path.realpath(path)):
        return state
    return state.with_archive(History(replaced.folder, replaced.owner, replaced.home))


def listed_in(path: FilePath) -> set[str]:
    """The names of the segments that a reader of this state file may ask for."""
    timeline = _header_of(path).timeline
    return {os.path.basename(segment[0]) for segment in timeline.segments} if timeline else set()


def tidy(saved: State, path: FilePath, listed_before: Container[str] = ()) -> None:
    """Retire the segments that have expired, and those that a killed run made after its last save.

    One that a later state has just written is not listed either, but has a count at least this one's.
    The listed ones, which were written closed, become as open as the state file.
    """
    if (history := _own_history(saved, path)) is None:
        return
    timeline = saved.stream.reductions().timeline if saved.stream else None
    listed = {os.path.basename(segment.path) for segment in timeline.segments} if timeline else ()
    with suppress(OSError, ValueError):  # The state is saved, and the next save tries again.
        folder = folder_at(history.folder)
        for name, given in folder.files(f"_{history.owner}.parquet").items():
            if name.endswith(".expired"):
                if time.time() - given > _GRACE_SECONDS:
                    folder.remove(name)
            elif name not in listed and name in listed_before:
                folder.rename(name, retired(name))
            elif name not in listed and int(name.split("_")[-2]) < saved.count:
                folder.remove(name)
        if not is_s3(history.folder):
            make_as_open_as(path, history.folder, [n for n in listed if _is_own(n, history)])


class _Header(msgspec.Struct):
    history: SavedHistory | None = None
    timeline: SavedTimeline | None = None


def _header_of(path: FilePath) -> _Header:
    with suppress(OSError, ValueError, StateError):
        return msgspec.json.decode(read_header(path), type=_Header)
    return _Header()


def _own_history(state: State, path: FilePath) -> History | None:
    history = history_of(state)
    return history if history and history.home in (None, os.path.realpath(path)) else None


def _is_own(name: str, history: History) -> bool:
    return name.endswith(f"_{history.owner}.parquet")


def _overdue(state: State, path: FilePath) -> list[Segment]:
    history, stream, retain = _own_history(state, path), state.stream, state.shape.retain
    if not (history and stream and retain and stream.horizon is not None):
        return []
    segments = timeline.segments if (timeline := stream.reductions().timeline) else ()
    limit = stream.horizon - overstay(retain)
    return [s for s in segments if s.first <= limit and _is_own(s.path, history)]
