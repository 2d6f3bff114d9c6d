"""Reading a topic's messages from known offsets, and noticing when those stop being true."""

import difflib
import time
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from streamcore.errors import SourceError, UsageError
from streamcore.runtime import Progress, ReadOptions

from .bounds import Bound, parse_bound, parse_partitions
from .client import EARLIEST, LATEST, Consumer, OutOfRangeError, Topic, UnavailableError
from .interleave import Interleaver
from .messages import Messages

_CHECK_EVERY = 1.0
# How long a bounded read waits for a broker to come back. Following waits for ever.
_PATIENCE = 120.0
_ENDLESS = 2**62


class Position(msgspec.Struct, frozen=True):
    cluster_id: str | None
    topic_id: str | None
    #: Each partition's next offset.
    offsets: dict[int, int]


class TopicReader:
    def __init__(self, consumer: Consumer, options: ReadOptions) -> None:
        self._consumer, self._options, self.name = consumer, options, consumer.address.topic
        self._start, self._stop = (
            parse_bound(options.start, "--start"),
            parse_bound(options.stop, "--stop"),
        )
        self._chosen = parse_partitions(options.partitions)
        self.progress = Progress()
        self.notices: list[str] = []
        topic = self._describe()
        if absent := (self._chosen or set()) - set(topic.partitions):
            raise UsageError(
                f"{self.name} has no partition {min(absent)}: it has {len(topic.partitions)}, from 0"
            )
        #: Where a first read begins. Fixed now, so that "latest" means one thing.
        self.beginning = Position(
            *topic[:2], self._offsets_at(self._ours(topic), self._start or Bound(EARLIEST))
        )

    def resume_from(self, saved: Any) -> Position:
        """The saved position, checked against the topic as it is now."""
        if saved is None:
            return self.beginning
        position, now = msgspec.convert(saved, Position, str_keys=True), self.beginning
        if (replaced := _replacement(position, now, self.name)) is not None:
            self._refuse_or_note(replaced)
            position = Position(now.cluster_id, now.topic_id, {})
        firsts, ends = (self._consumer.offsets_at(now.offsets, end) for end in (EARLIEST, LATEST))
        offsets = {
            partition: position.offsets.get(partition, first) for partition, first in firsts.items()
        }
        for partition, offset in offsets.items():
            where = f"{self.name} partition {partition}: the saved offset is {offset:,}, but the log now"
            if offset < firsts[partition]:
                lost = firsts[partition] - offset
                self._refuse_or_note(
                    f"{where} starts at {firsts[partition]:,}. Retention removed a gap of {lost:,} unread offsets"
                )
            elif offset > ends[partition]:
                self._refuse_or_note(
                    f"{where} ends at {ends[partition]:,}. The topic was truncated or made again"
                )
            else:
                continue
            offsets[partition] = firsts[partition]
        return Position(now.cluster_id, now.topic_id or position.topic_id, offsets)

    def read(
        self, position: Position, follow: bool, extras: bool
    ) -> Iterator[tuple[Messages | None, Position]]:
        """Messages, and the position after them. It yields None about five times a second if idle."""
        consumer, fetched, interleaver = self._consumer, dict(position.offsets), Interleaver()
        begun, ends = sum(fetched.values()), consumer.offsets_at(fetched, LATEST)
        stops = self._stops(ends, follow)
        consumer.assign(fetched)
        paused: set[int] = set()
        checked = answered = time.monotonic()
        while unfinished := {p for p in fetched if fetched[p] < stops.get(p, _ENDLESS)}:
            resting = (
                (interleaver.crowded() | fetched.keys() - unfinished) if len(fetched) > 1 else set()
            )
            consumer.set_paused(resting - paused, True)
            consumer.set_paused(paused - resting, False)
            paused, trouble = resting, self.progress.trouble
            try:
                polled, reached = consumer.poll(extras)
            except UnavailableError:
                # The client may have moved past messages that it did not hand over.
                consumer.assign(fetched)
                polled, reached, paused = None, {}, set()
            except OutOfRangeError:
                self._refresh(position)
                self.resume_from(position)
                raise SourceError(
                    f"{self.name} lost the offsets that were being read. Run this again to see which"
                ) from None
            if time.monotonic() - checked >= _CHECK_EVERY:
                try:
                    added = self._refresh(position)
                    ends = consumer.offsets_at(fetched, LATEST) if follow else ends
                    answered, trouble = time.monotonic(), None
                except UnavailableError as error:
                    if not follow and time.monotonic() - answered > _PATIENCE:
                        raise
                    added, trouble = {}, f"{error}. Still trying"
                checked = time.monotonic()
            else:
                added = {}
            runs = self._accept(polled, reached, fetched, stops, follow)
            if follow:
                messages = Messages.concat(list(runs.values())) if runs else None
                if added := {p: offset for p, offset in added.items() if p not in fetched}:
                    consumer.assign(fetched := fetched | added)
                    stops, paused = stops | self._stops(added, follow), set()
            else:
                for partition, run in runs.items():
                    interleaver.add(partition, run)
                messages = interleaver.release([p for p in fetched if fetched[p] < stops[p]])
            offsets = {
                p: fetched[p] if (first := interleaver.first_waiting(p)) is None else first
                for p in fetched
            }
            if offsets != position.offsets:
                position = msgspec.structs.replace(position, offsets=offsets)
            lag = sum(max(0, min(end, stops.get(p, end)) - offsets[p]) for p, end in ends.items())
            done = sum(offsets.values()) - begun
            self.progress = Progress(done, None if follow else done + lag, trouble, lag)
            yield messages, position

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
        for partition in [] if polled is None else np.unique(polled.partitions).tolist():
            assert polled is not None
            # Pausing or assigning again can make a client deliver some messages twice.
            run = polled.take(
                (polled.partitions == partition) & (polled.offsets >= fetched[partition])
            )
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
                        slice(np.searchsorted(run.offsets, stops.get(partition, _ENDLESS)))
                    )
                ):
                    runs[partition] = run
        for partition, offset in reached.items():
            fetched[partition] = max(
                fetched[partition], min(offset, stops.get(partition, _ENDLESS))
            )
        return runs

    def _stops(self, ends: dict[int, int], follow: bool) -> dict[int, int]:
        if not follow:
            return self._offsets_at(list(ends), self._stop) if self._stop else ends
        if self._stop is None:
            return {}
        if self._stop.offset is not None:
            return dict.fromkeys(ends, self._stop.offset)
        return {
            p: offset
            for p, offset in self._consumer.offsets_at(ends, self._stop.time or 0).items()
            if offset >= 0
        }

    def _refresh(self, position: Position) -> dict[int, int]:
        """The first offsets of any new partitions. Raises if this is no longer the same topic."""
        topic = self._describe()
        if (replaced := _replacement(position, topic, self.name)) is not None:
            raise SourceError(f"{replaced}. {_WAY_FORWARD}")
        new = [partition for partition in self._ours(topic) if partition not in position.offsets]
        return self._consumer.offsets_at(new, EARLIEST) if new else {}

    def _describe(self) -> Topic:
        if (topic := self._consumer.describe()) is None:
            near = difflib.get_close_matches(self.name, self._consumer.topic_names())
            hint = (
                f"Did you mean {' or '.join(near)}?"
                if near
                else "Check the name, or create it first"
            )
            raise SourceError(
                f"the topic {self.name} does not exist at {self._consumer.address.servers}. {hint}"
            )
        return topic

    def _ours(self, topic: Topic) -> list[int]:
        return [
            partition
            for partition in topic.partitions
            if self._chosen is None or partition in self._chosen
        ]

    def _offsets_at(self, partitions: list[int], bound: Bound) -> dict[int, int]:
        """Within what the log holds."""
        firsts, ends = (self._consumer.offsets_at(partitions, end) for end in (EARLIEST, LATEST))
        if bound.offset is not None:
            return {p: min(max(bound.offset, firsts[p]), ends[p]) for p in partitions}
        if bound.time in (EARLIEST, LATEST):
            return firsts if bound.time == EARLIEST else ends
        found = self._consumer.offsets_at(partitions, bound.time or 0)
        return {p: ends[p] if found[p] < 0 else min(found[p], ends[p]) for p in partitions}

    def _refuse_or_note(self, fault: str) -> None:
        if not self._options.accept_gap:
            raise SourceError(f"{fault}. {_WAY_FORWARD}")
        self.notices.append(f"{fault}. Going on from the earliest offset")


_WAY_FORWARD = "Go on from the earliest offset with --accept-gap, or start a new state file"


def _replacement(saved: Position, now: Position | Topic, name: str) -> str | None:
    if saved.cluster_id and now.cluster_id and saved.cluster_id != now.cluster_id:
        return f"{name} was read from the cluster {saved.cluster_id}, and this is another, {now.cluster_id}"
    if saved.topic_id and now.topic_id and saved.topic_id != now.topic_id:
        return (
            f"the topic {name} was deleted and made again, so the saved offsets mean nothing in it"
        )
    return None
