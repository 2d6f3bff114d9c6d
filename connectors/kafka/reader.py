"""Reading a topic's messages from known offsets, and noticing when those stop being true."""

import difflib
import time
from collections.abc import Iterator
from itertools import count
from typing import Any

import msgspec
import numpy as np

from streamcore import SourceError, UsageError
from streamcore.runtime import Progress, ReadOptions
from streamcore.toolkit import UnavailableError

from ..bounds import EARLIEST, ENDLESS, LATEST, Bound, parse_bounds, parse_partitions
from ..messages import Messages
from ..waiting import still_trying
from .assignment import Assignment
from .clients.base import Consumer, OutOfRangeError, Polled, Topic, Witness
from .history import History
from .interleave import Interleaver
from .position import THE_EARLIEST, Position, as_position, checked, replacement
from .shares import is_own

_CHECK_EVERY = 1.0
# How long a bounded read waits for a broker to come back. Following waits for ever.
_PATIENCE = 120.0
# A client that gives nothing for this long, while messages wait, is told its place again.
_STALL = 5.0
_MOST_RESTARTS = 5


class TopicReader:
    def __init__(self, consumer: Consumer, options: ReadOptions) -> None:
        self._consumer, self._options, self.name = consumer, options, consumer.address.topic
        self._start, self._stop = parse_bounds(options)
        self._chosen = parse_partitions(options.partitions)
        self._shard = options.own_shard
        self.progress = Progress()
        self._notices: list[str] = []
        topic = self._describe()
        if absent := (self._chosen or set()) - set(topic.partitions):
            raise UsageError(
                f"{self.name} has no partition {min(absent)}: it has {len(topic.partitions)}, from 0"
            )
        ours, start = self._ours(topic), self._start or Bound(EARLIEST)
        offsets = self._offsets_at(topic.partitions if self._shard else ours, start)
        #: Where a first read begins. Fixed now, so that "latest" means one thing.
        self.beginning = Position(*topic[:2], {partition: offsets[partition] for partition in ours})
        #: The same for all shards together.
        self.first_offsets = offsets

    def resume_from(self, saved: Any) -> Position:
        """The saved position, checked against the topic as it is now."""
        position = self.beginning if saved is None else as_position(saved)
        topic = self._describe()
        ours = topic._replace(partitions=self._ours(topic))
        if not ours.partitions:  # There are more shards than partitions, so far.
            return Position(*topic[:2], {})
        return checked(position, ours, self._consumer, self._refuse_or_note)

    def ends_of_all(self) -> dict[int, int]:
        partitions = self._describe().partitions
        if self._stop is None:
            return self._consumer.offsets_at(partitions, LATEST)
        return self._offsets_at(partitions, self._stop)

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    def read(
        self, position: Position, follow: bool, extras: bool
    ) -> Iterator[tuple[Messages | None, Position]]:
        """Messages, and the position after them. It yields None about five times a second if idle."""
        restarts, is_sound = 0, True
        while True:
            try:
                if not is_sound:
                    position, is_sound = self.resume_from(position), True
                while follow and not position.offsets:
                    yield None, position
                    time.sleep(_CHECK_EVERY / 2)
                    position = self.resume_from(position)
                if not position.offsets:
                    return
                for messages, position in self._read(position, follow, extras):  # noqa: B020
                    restarts = 0 if messages else restarts
                    yield messages, position
                return
            except UnavailableError as error:
                self.progress = self.progress._replace(trouble=still_trying(error, follow))
                yield None, position
                time.sleep(0.2)
            except OutOfRangeError:
                restarts, is_sound = restarts + 1, False
                if restarts > _MOST_RESTARTS:
                    raise SourceError(
                        f"{self.name} keeps losing the offsets that are being read"
                    ) from None

    def _read(
        self, position: Position, follow: bool, extras: bool
    ) -> Iterator[tuple[Messages | None, Position]]:
        consumer, fetched, interleaver = self._consumer, dict(position.offsets), Interleaver()
        begun, ends = sum(fetched.values()), consumer.offsets_at(fetched, LATEST)
        stops = self._stops(ends, follow)
        assignment = Assignment(consumer, fetched, patience=(_STALL * 2**n for n in count()))
        # Old epochs go by unchecked while a partition is behind: a cut takes only a log's end.
        witnesses, unchecked = dict(position.epochs), set(fetched)
        asked = answered = time.monotonic()
        while unfinished := {p for p in fetched if fetched[p] < stops.get(p, ENDLESS)}:
            if len(fetched) > 1:
                assignment.pause_only(interleaver.crowded() | fetched.keys() - unfinished)
            trouble = self.progress.trouble
            try:
                polled = consumer.poll(extras)
                if self._has_new_leader(polled, witnesses, unchecked):
                    self._require_same_log(fetched, witnesses)
                    assignment.renew()
                    unchecked = set(fetched)
            except UnavailableError:
                # The client may have moved past messages that it did not hand over.
                assignment.renew()
                polled, unchecked = Polled(None, {}, {}), set(fetched)
            awaited = [p for p in unfinished - assignment.paused if fetched[p] < ends.get(p, 0)]
            if assignment.renew_if_stalled(polled, [] if trouble else awaited):
                polled, unchecked = Polled(None, {}, {}), set(fetched)
            witnesses |= {p: last for p, last in polled.lasts.items() if last.epoch >= 0}
            behind = {p for p, last in polled.lasts.items() if last.offset + 1 < ends.get(p, 0)}
            unchecked = (unchecked | polled.lasts.keys()) - behind
            if time.monotonic() - asked >= _CHECK_EVERY:
                try:
                    added = self._refresh(position)
                    ends = consumer.offsets_at(fetched, LATEST) if follow else ends
                    answered, trouble = time.monotonic(), None
                except UnavailableError as error:
                    may_wait = follow or time.monotonic() - answered <= _PATIENCE
                    added, trouble = {}, still_trying(error, may_wait)
                asked = time.monotonic()
            else:
                added = {}
            runs = self._accept(polled.messages, polled.reached, fetched, stops, follow)
            if follow:
                messages = Messages.concat(list(runs.values())) if runs else None
                if added := {p: offset for p, offset in added.items() if p not in fetched}:
                    fetched.update(added)
                    assignment.renew()
                    stops = stops | self._stops(added, follow)
            else:
                for partition, run in runs.items():
                    interleaver.add(partition, run)
                messages = interleaver.release([p for p in fetched if fetched[p] < stops[p]])
            offsets = {
                p: fetched[p] if (first := interleaver.first_waiting(p)) is None else first
                for p in fetched
            }
            if offsets != position.offsets:
                position = msgspec.structs.replace(
                    position, offsets=offsets, epochs=dict(witnesses)
                )
            lag = sum(max(0, min(end, stops.get(p, end)) - offsets[p]) for p, end in ends.items())
            done = sum(offsets.values()) - begun
            self.progress = Progress(done, None if follow else done + lag, trouble, lag)
            yield messages, position

    def _has_new_leader(
        self, polled: Polled, witnesses: dict[int, Witness], partitions: set[int]
    ) -> bool:
        return any(
            p in partitions and p in witnesses and last.epoch > witnesses[p].epoch
            for p, last in polled.lasts.items()
        )

    def _require_same_log(self, offsets: dict[int, int], witnesses: dict[int, Witness]) -> None:
        firsts, ends = self._consumer.log_ends(offsets)
        if History(self._consumer, firsts, ends).divergences(offsets, witnesses):
            raise OutOfRangeError

    def _accept(
        self,
        polled: Messages | None,
        reached: dict[int, int],
        fetched: dict[int, int],
        stops: dict[int, int],
        follow: bool,
    ) -> dict[int, Messages]:
        """Each partition's new messages before its stop. Moves `fetched` on."""
        runs = {}
        for partition in (
            [] if polled is None else np.flatnonzero(np.bincount(polled.partitions)).tolist()
        ):
            assert polled is not None
            # Pausing or assigning again can make a client deliver some messages twice.
            is_new = (polled.partitions == partition) & (polled.offsets >= fetched[partition])
            run = polled.take(is_new)
            if (
                follow
                and self._stop
                and (limit := self._stop.time or -1) >= 0
                and (run.times >= limit).any()
            ):
                stops.setdefault(partition, int(run.offsets[(run.times >= limit).argmax()]))
            if len(run):
                reached[partition] = max(reached.get(partition, 0), int(run.offsets[-1]) + 1)
                if len(
                    run := run.take(
                        slice(np.searchsorted(run.offsets, stops.get(partition, ENDLESS)))
                    )
                ):
                    runs[partition] = run
        for partition, offset in reached.items():
            bounded = min(offset, stops.get(partition, ENDLESS))
            fetched[partition] = max(fetched[partition], bounded)
        return runs

    def _stops(self, ends: dict[int, int], follow: bool) -> dict[int, int]:
        if not follow:
            return self._offsets_at(list(ends), self._stop) if self._stop else ends
        if self._stop is None:
            return {}
        if self._stop.offset is not None:
            return dict.fromkeys(ends, self._stop.offset)
        found = self._consumer.offsets_at(ends, self._stop.time or 0)
        return {partition: offset for partition, offset in found.items() if offset >= 0}

    def _refresh(self, position: Position) -> dict[int, int]:
        """The first offsets of any new partitions. Raises if this is no longer the same topic."""
        topic = self._describe()
        if (replaced := replacement(position, topic, self.name)) is not None:
            raise _refusal(replaced, THE_EARLIEST)
        new = [partition for partition in self._ours(topic) if partition not in position.offsets]
        return self._consumer.offsets_at(new, EARLIEST) if new else {}

    def _describe(self) -> Topic:
        if (topic := self._consumer.describe()) is None:
            near = difflib.get_close_matches(self.name, self._consumer.topic_names())
            guesses = " or ".join(near)
            hint = f"Did you mean {guesses}?" if near else "Check the name, or create it first"
            raise SourceError(
                f"the topic {self.name} does not exist at {self._consumer.address.servers}. {hint}"
            )
        return topic

    def _ours(self, topic: Topic) -> list[int]:
        if self._shard is not None:
            return [p for p in topic.partitions if is_own(p, self._shard)]
        return [p for p in topic.partitions if self._chosen is None or p in self._chosen]

    def _offsets_at(self, partitions: list[int], bound: Bound) -> dict[int, int]:
        """Within what the log holds."""
        firsts, ends = self._consumer.log_ends(partitions)
        if bound.offset is not None:
            return {p: min(max(bound.offset, firsts[p]), ends[p]) for p in partitions}
        if bound.time in (EARLIEST, LATEST):
            return firsts if bound.time == EARLIEST else ends
        found = self._consumer.offsets_at(partitions, bound.time or 0)
        return {p: ends[p] if found[p] < 0 else min(found[p], ends[p]) for p in partitions}

    def _refuse_or_note(self, fault: str, way_on: str) -> None:
        if not self._options.accept_gap:
            raise _refusal(fault, way_on)
        self._notices.append(f"{fault}. Going on from {way_on}")


def _refusal(fault: str, way_on: str) -> SourceError:
    return SourceError(f"{fault}. Go on from {way_on} with --accept-gap, or start afresh")
