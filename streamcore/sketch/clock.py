"""The span of time that a stream covers, which a few stray times do not move.

Now, retention, comparisons and watches all go by it. docs/design.md states the rule.
"""

import math
import time
from typing import NamedTuple

import numpy as np

from .._types import Integers, Mask
from .edge import BLOCK, FEW, HOUR, MINUTE, Edge, Ends, grain_of

_TOLERANCE = 24 * HOUR
# Above this share, times ahead of the machine's clock are taken to be meant, as in a simulation.
_STRAY_SHARE = 0.1
# A little under the hour by which a wrong zone is out.
LONG_GAP = 50 * MINUTE
# A jump that would erase events needs more of them behind it.
_FEW_TO_ERASE = 100
# Judging has a fixed cost, which small batches share.
_MOST_UNJUDGED = 8192
# In a busy stream, so many events in a row are too close together for any to be out of step.
_SPAN = 16 * BLOCK


class End(NamedTuple):
    """The first or the last time that is believed."""

    time: int
    #: The unit that times are written in there, and how long a wait for an event would be usual.
    grain: int
    slack: int


class Reading(NamedTuple):
    first: End | None = None
    last: End | None = None
    #: How many events are ignored for being stamped after the last, up to `MOST_ASTRAY`.
    strays: int = 0

    @property
    def now(self) -> int | None:
        return None if self.last is None else self.last.time


class Shortfall(NamedTuple):
    """Of a stream that is made of several, some of which have not been read as far as others."""

    #: None if no time is known to be complete.
    complete_to: int | None
    #: A clause about each that is missing, or is well behind.
    laggards: tuple[str, ...]


class Clock(NamedTuple):
    """It depends on the events and their order, not on their batches."""

    #: The latest time that was no more than a day ahead of the machine's clock when it came.
    plausible: int | None = None
    latest: int | None = None
    ahead: int = 0
    seen: int = 0
    #: The latest times, and the earliest ones negated.
    front: Edge = Edge()
    back: Edge = Edge()
    #: The last times in their order of arrival, and how many of them the edges already hold.
    recent: Integers = np.empty(0, np.int64)
    judged: int = 0
    #: Whether the last event bore the machine's own time when it came.
    is_live: bool = False
    #: The unit of the first time of every block so far, or 0 before any.
    grain: int = 0

    def advance(self, times: Integers, are_stamped: Mask | None = None) -> "Clock":
        if are_stamped is not None:  # Borrowing a time is no evidence for it.
            before = np.append(self.recent[-1] if len(self.recent) else times[0] - 1, times[:-1])
            if not len(times := times[are_stamped | (times != before)]):
                return self
        latest, machine = int(times.max()), time.time_ns() // 1000
        plausible: int | None = latest
        ahead = 0
        if latest > machine + _TOLERANCE:
            past = times[times <= machine + _TOLERANCE]
            plausible, ahead = int(past.max()) if len(past) else None, len(times) - len(past)
        clock = self._counting(Clock(plausible, latest, ahead, len(times)))._replace(
            recent=np.concatenate([self.recent, times]),
            is_live=abs(int(times[-1]) - machine) < 5 * MINUTE,
        )
        return clock.settled() if len(clock.recent) >= _MOST_UNJUDGED else clock

    def settled(self) -> "Clock":
        """With every block judged that has a whole one after it. When that is done changes nothing."""
        if (whole := len(self.recent) // BLOCK * BLOCK) < self.judged + 2 * BLOCK:
            return self
        times, front, back = self.recent[:whole], self.front, self.back
        # Each block is judged by its neighbours, so the last must wait for its next.
        spans = Ends.of(judged := times[self.judged : -BLOCK], _SPAN)
        if spans.are_narrow:
            front, back = front.trusting(judged, 1, spans), back.trusting(judged, -1, spans)
        else:
            blocks, ends = times.reshape(-1, BLOCK), Ends.of(times, BLOCK)
            front = front.judging(blocks, 1, ends, not self.judged)
            back = back.judging(blocks, -1, ends, not self.judged)
        return self._replace(
            front=front,
            back=back,
            recent=self.recent[whole - 2 * BLOCK :].copy(),
            judged=BLOCK,
            grain=math.gcd(self.grain, grain_of(times[::BLOCK])),
        )

    def plus(self, other: "Clock", retain: int | None) -> "Clock":
        """The other's strays stay strays, so that those of many shards never add up to a stream."""
        if not self.seen:
            return other
        front, back = other._edges(retain)
        joined = self._counting(other)._replace(
            is_live=self.is_live or other.is_live, grain=math.gcd(self.grain, other.settled().grain)
        )
        return joined._replace(front=self.front.plus(*front), back=self.back.plus(*back))

    def read(self, retain: int | None) -> Reading:
        if not self.seen:
            return Reading()
        clock = self.settled()
        front, back = clock._edges(retain)
        first, last = _end_of(back, clock.grain), _end_of(front, clock.grain)
        strays = int((front.astray > last.time).sum())
        are_few = self.ahead <= max(1, _STRAY_SHARE * self.seen)
        if are_few and self.plausible is not None:
            last = last._replace(time=min(last.time, self.plausible))
            strays = max(strays, self.ahead)
        return Reading(first._replace(time=min(-first.time, last.time)), last, strays)

    def _counting(self, other: "Clock") -> "Clock":
        return self._replace(
            plausible=_later(self.plausible, other.plausible),
            latest=_later(self.latest, other.latest),
            ahead=self.ahead + other.ahead,
            seen=self.seen + other.seen,
        )

    def _edges(self, retain: int | None) -> tuple[Edge, Edge]:
        clock = self.settled()
        front = clock.front.ending_with(clock.recent, clock.judged)
        back = clock.back.ending_with(-clock.recent, clock.judged)
        return (
            _cut(front, _believed(front.trusted, self.seen, retain, self.is_live)),
            _cut(back, _believed(back.trusted, self.seen, None, False)),
        )


def _believed(times: Integers, seen: int, retain: int | None, is_live: bool) -> int:
    """How many of these come before a jump that too few have followed."""
    gaps, suspects = np.diff(times), int(_STRAY_SHARE * seen)
    if gaps.max(initial=0) <= (LONG_GAP if retain is None else min(LONG_GAP, retain // 4)):
        return len(times)
    are_jumps = np.zeros(len(gaps), bool)
    if 0 < (few := min(FEW, suspects)) < len(gaps):
        usual = np.sort(gaps[:-few])[-3:][0]
        are_jumps[-few:] = gaps[-few:] > max(LONG_GAP, 5 * usual, 4 * grain_of(times[:-few]))
    if retain is not None and (few := min(_FEW_TO_ERASE, max(1, suspects), len(gaps) - 1)) > 0:
        are_jumps[-few:] |= gaps[-few:] > max(retain // 4, 2 * gaps[:-few].max())
    if is_live:  # The machine's clock bears the jump out, unless it is as long as a zone is out.
        is_zone = (gaps < 27 * HOUR) & ((gaps + MINUTE) % (30 * MINUTE) < 2 * MINUTE)
        are_jumps &= is_zone | (times[1:] > time.time_ns() // 1000 + 5 * MINUTE)
    return int(are_jumps.argmax()) + 1 if are_jumps.any() else len(times)


def _cut(edge: Edge, believed: int) -> Edge:
    astray = np.sort(np.concatenate([edge.astray, edge.trusted[believed:]]))
    return Edge(edge.trusted[:believed], astray)


def _end_of(edge: Edge, streams_grain: int) -> End:
    times, grain = edge.trusted, grain_of(edge.trusted)
    if times[0] == times[-1]:  # In a busy stream they are one time, which may be round by chance.
        grain = math.gcd(grain, streams_grain)
    end = int(times[-1])
    # Where files of one period are read in turn, each one's last events come before earlier ones.
    if len(edge.astray) and end < edge.astray[-1] <= end + MINUTE:
        end = int(edge.astray[-1])
    usual = int(np.sort(np.diff(times))[(len(times) - 1) // 2]) if len(times) > 1 else 0
    return End(end, grain, max(grain, 8 * usual))


def _later(first: int | None, second: int | None) -> int | None:
    return second if first is None else first if second is None else max(first, second)
