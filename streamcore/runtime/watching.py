"""Watching a state file: closing periods, noticing silence, and queueing the alerts."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..access import access_of
from ..errors import StreamcoreError
from ..questions.incidents.replay import Replay, period_length
from ..questions.range.scope import stream_of
from ..questions.range.selecting import stream_extent
from ..questions.range.window import Window, complete_to, is_never_complete, reaches_expired
from ..questions.usual.gaps import usual_lull
from ..questions.usual.periods import HOUR
from ..records.periods import no_times
from ..records.times import iso
from ..state.notices import Announcer, about_lag
from ..state.rejected import about_latest_rejects
from ..state.state import State
from ..store.files import replacing
from ..store.watch_record import read_memory
from .alerts import Alerter, Done
from .delivery import Delivery
from .id_file import IdFile
from .saved import Saved, written_at
from .targets import Alertmanager, Target

_MOST_WAITING = 10_000
#: In seconds: how long a catch-up may keep the watch from its other work.
_TURN = 1.0


@dataclass(frozen=True)
class Patience:
    """In microseconds: of the stream's time, and of the clock's. None for the defaults."""

    lateness: int | None
    silence: int | None


class _Lull(NamedTuple):
    """A time with no events: how long it may last, in microseconds, and what explains it."""

    allowed: int
    reasons: list[str]
    #: Whether events come, but a shard is not getting on.
    is_held: bool = False


class Watcher:
    """The caller must be the sole writer of `record`, its memory."""

    def __init__(
        self, saved: Saved, record: Path, alerter: Alerter, patience: Patience, target: Target
    ) -> None:
        self._saved, self._record, self._alerter, self._patience = saved, record, alerter, patience
        self._notify, self._length = alerter.notify, alerter.asked["every"] or HOUR
        self._announce = Announcer(self._notify)
        self._version: object = None
        self._lull: _Lull | None = None
        #: A state that has not been looked through yet, and what is left of the one before it.
        self._unseen: State | None = None
        self._unfinished: Iterator[Done] | None = None
        self.memory = read_memory(record, keeps_firing=isinstance(target, Alertmanager))
        self._id_file = IdFile(saved.stem, self.memory.identities.get(""))
        self.delivery = Delivery(target, self.memory, self._save, self._notify)

    @property
    def can_catch_up(self) -> bool:
        """Whether `look` has periods to compare, even if the file stays as it is."""
        has_work = self._unseen is not None or self._unfinished is not None
        return has_work and len(self.memory.waiting) < _MOST_WAITING

    def look(self) -> None:
        """Compare the periods that have closed, as far as the first alert, so that it is not held up."""
        memory = self.memory
        if (version := self._saved.version()) is not None and version != self._version:
            self._announce(state := self._saved.load())
            self._version, self._unseen, self._lull = version, state, None
            self._length = period_length(state, self._alerter.asked["every"])
            # While a shard holds the others back, their events cannot be judged.
            is_held = bool(about_lag(state.stream))
            progress = (complete_to(state.stream) or -1) if is_held else state.count
            if progress != memory.count:
                memory.count, memory.changed_at = progress, written_at(version)
                memory.is_silent = False
        elif not self.can_catch_up:
            return
        if self.can_catch_up:
            self._take_a_turn()
        self.delivery.is_catching_up = self._unfinished is not None
        self._save()

    def listen(self) -> None:
        memory = self.memory
        quiet = (time.time() - memory.changed_at) * 1e6
        if memory.is_silent or quiet < (self._patience.silence or self._length):
            return
        self._lull = self._lull or self._judge_lull()
        if quiet >= self._lull.allowed:
            memory.is_silent = True
            memory.waiting += self._alerter.silence(memory.quiet_since, *self._lull[1:])
            self._save()

    def _judge_lull(self) -> _Lull:
        try:
            state = self._saved.load()
        except StreamcoreError:  # `look` tells of that.
            return _Lull(0, [])
        if lag := about_lag(state.stream):
            return _Lull(0, lag, is_held=True)
        reasons, is_usual = about_latest_rejects(state), self._alerter.against == "usual"
        if state.now is None or reasons or self._patience.silence or not is_usual:
            return _Lull(0, reasons)
        # The last events of a day may come a little sooner or later, and so may the first.
        lull = usual_lull(stream_of(state), state.now + self._length // 2)
        return _Lull(lull + 3 * self._length // 2 if lull > self._length // 2 else 0, [])

    def _take_a_turn(self) -> None:
        memory, begun = self.memory, time.monotonic()
        if self._unfinished is None and self._unseen is not None:
            self._unfinished, self._unseen = self._due(self._unseen), None
        for done in self._unfinished or ():
            memory.done_to, memory.incident = done.to, done.incident
            memory.waiting += done.alerts
            if done.alerts:
                memory.identities = {}
            if len(memory.waiting) >= _MOST_WAITING:
                self._notify(
                    f"{len(memory.waiting):,} alerts wait, so the periods from {iso(done.to)} will be "
                    "compared once some are delivered"
                )
            if done.alerts or time.monotonic() - begun > _TURN:
                return
        self._unfinished = None

    def _due(self, state: State) -> Iterator[Done]:
        if (stream := state.stream) is None or not stream.parts:
            return
        if (now := state.now) is None:
            raise no_times("a watch's periods need")
        if is_never_complete(stream):
            return
        replay = Replay(state, self._alerter.asked, partial(self._id_file.landmarks, state))
        memory, calendar = self.memory, replay.calendar
        first = (stop := replay.closed(self._patience.lateness)) - 1
        if stream.shortfall is not None and stop <= calendar.number(memory.done_to or 0):
            return  # It waits for a shard, whose periods may have been judged before it went missing.
        # The file may also have been replaced by an older one.
        is_new = memory.done_to is None or memory.done_to > now + replay.length
        if memory.done_to is not None and not is_new:
            earliest = min(calendar.number(stream_extent(stream)[0]), stop)
            first = max(calendar.number(memory.done_to), earliest)
            is_behind = memory.done_to < calendar.start(earliest)
            if is_behind and reaches_expired(stream, Window(since=memory.done_to)):
                self._notify(
                    f"the events from {iso(memory.done_to)} to {iso(calendar.start(earliest))} "
                    "expired under --retain before they were compared"
                )
        if first < stop:
            is_new &= memory.incident is None
            yield from self._alerter.through(replay, first, stop, memory.incident, is_new)

    def _save(self) -> None:
        with replacing(self._record, access_of(self._saved.name)) as file:
            file.write(msgspec.json.encode(self.memory))
