"""Watching a state file: closing ranges, noticing silence, and queueing the alerts."""

import os
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ..access import access_of
from ..questions.changes.baseline import baseline_of
from ..questions.range.scope import Scope
from ..questions.range.selecting import select_finest, stream_extent
from ..questions.range.window import Window, reaches_expired
from ..records.periods import no_times
from ..records.times import iso
from ..sketch.snapshot import Snapshot
from ..state.notices import Announcer
from ..state.state import State
from ..store.files import file_version, replacing
from ..store.statefile import load_state
from ..store.watch_record import Alert, read_memory
from .alerts import Watched, alerts_for, named
from .delivery import Delivery
from .id_file import IdFile
from .targets import Alertmanager, Target

_RANGES_AT_A_TIME, _MOST_WAITING, _MOST_NOTICES = 100, 10_000, 5


@dataclass(frozen=True)
class Schedule:
    #: In microseconds: of the stream's time, and for `silence`, of the clock's.
    length: int
    lateness: int
    silence: int


class Watcher:
    """The caller must be the sole writer of `record`, its memory."""

    def __init__(
        self,
        path: str,
        record: Path,
        watched: Watched,
        schedule: Schedule,
        verdicts: Collection[str],
        target: Target,
        notify: Callable[[str], None],
    ) -> None:
        self._path, self._record, self._watched, self._schedule = path, record, watched, schedule
        self._verdicts, self._notify = verdicts, notify
        self._announce = Announcer(notify)
        self._version: object = None
        #: The state, for as long as it has closed ranges that are not yet compared.
        self._unfinished: State | None = None
        self.memory = read_memory(record, keeps_firing=isinstance(target, Alertmanager))
        self._id_file = IdFile(path, self.memory.identities.get(""))
        self.delivery = Delivery(target, self.memory, self._save, notify)

    @property
    def can_catch_up(self) -> bool:
        """Whether `look` has ranges to compare, even if the file stays as it is."""
        return self._unfinished is not None and self._has_room

    @property
    def _has_room(self) -> bool:
        return len(self.memory.waiting) < _MOST_WAITING

    def look(self) -> None:
        """Compare some of the ranges that have closed, few enough not to hold up delivery."""
        memory = self.memory
        if (version := file_version(self._path)) is not None and version != self._version:
            self._announce(state := load_state(self._path))
            self._version, self._unfinished = version, state
            if state.count != memory.count:
                memory.count, memory.changed_at = state.count, version[1] / 1e9
                memory.is_silent = False
        elif not self.can_catch_up:
            return
        if self._unfinished is not None and self._close_ranges(self._unfinished):
            self._unfinished = None
        self._save()

    def listen(self) -> None:
        memory = self.memory
        quiet = time.time() - memory.changed_at
        if not memory.is_silent and quiet * 1e6 >= self._schedule.silence:
            since = memory.quiet_since
            text = f"{os.path.basename(self._path)} has taken no event since {since}"
            memory.is_silent = True
            self._queue(
                [{"change": "silent", "since": since, "summary": text, "description": text}]
            )
            self._save()

    def _close_ranges(self, state: State) -> bool:
        """Whether it got through them all."""
        if (stream := state.stream) is None:
            return True
        if (now := state.now) is None:
            raise no_times("a watch's ranges need")
        memory, length = self.memory, self._schedule.length
        closed = (now - self._schedule.lateness) // length * length
        if memory.done_to is None or memory.done_to > now + length:
            memory.done_to = closed - length
        begun = stream_extent(stream)[0]
        if memory.done_to < (earliest := min(begun // length * length, closed)):
            if reaches_expired(stream, Window(since=memory.done_to)):
                self._notify(
                    f"the events from {iso(memory.done_to)} to {iso(earliest)} expired under "
                    "--retain before they were compared"
                )
            memory.done_to = earliest
        for _ in range(_RANGES_AT_A_TIME):
            start = memory.done_to = _past_any_gap(stream, memory.done_to, closed, length)
            if start >= closed or not self._has_room:
                break
            if baseline_of(state, Scope(Window(since=start, until=start + length))).is_full:
                self._compare(state, start, start + length)
            memory.done_to = start + length
            if not self._has_room:
                self._notify(
                    f"{len(memory.waiting):,} alerts wait, so the ranges from "
                    f"{iso(memory.done_to)} will be compared once some are delivered"
                )
        return memory.done_to >= closed

    def _compare(self, state: State, start: int, end: int) -> None:
        alerts, notices = alerts_for(state, self._watched, start, end, self._id_file)
        for notice in notices[:_MOST_NOTICES]:
            self._notify(f"from {iso(start)}: {notice}")
        self.memory.identities = {}
        self._queue(alerts)

    def _queue(self, alerts: list[Alert]) -> None:
        waiting, source = self.memory.waiting, {"source": os.path.basename(self._path)}
        waiting += [
            named(a | source, self._record.name) for a in alerts if a["change"] in self._verdicts
        ]

    def _save(self) -> None:
        with replacing(self._record, access_of(self._path)) as file:
            file.write(msgspec.json.encode(self.memory))


def _past_any_gap(stream: Snapshot, start: int, closed: int, length: int) -> int:
    """Two empty ranges do not differ, and a long gap has too many to compare one by one."""
    stride = length
    while start < closed:
        end = min(start + stride, closed)
        selection = select_finest(stream, Window(since=start - length, until=end))
        if len(selection.events) or not selection.exact:
            break
        start, stride = end, 2 * stride
    return start
