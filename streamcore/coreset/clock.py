"""The stream's own idea of now, which a few events from the future do not move."""

import time
from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._types import Integers

_TOLERANCE = 86_400_000_000
# Above this share, times ahead of the machine's clock are taken to be meant, as in a simulation.
_STRAY_SHARE = 0.1
# Once more events than this follow a jump in time, the jump is believed.
_MOST_STRAYS = 100


class Reading(NamedTuple):
    now: int | None
    #: How many events are ignored for being stamped after it.
    strays: int


class Clock(NamedTuple):
    #: The latest time that was no more than a day ahead of the machine's clock when it came.
    plausible: int | None = None
    latest: int | None = None
    ahead: int = 0
    seen: int = 0
    #: The latest times in order, where there is retention, since a jump would then erase events.
    newest: tuple[int, ...] = ()

    def advance(self, times: Integers, retains: bool) -> "Clock":
        latest, limit = int(times.max()), time.time_ns() // 1000 + _TOLERANCE
        added = Clock(latest, latest, 0, len(times))
        if latest > limit:
            past = times[times <= limit]
            plausible = int(past.max()) if len(past) else None
            added = Clock(plausible, latest, len(times) - len(past), len(times))
        if retains:
            cut = max(0, len(times) - 2 * _MOST_STRAYS)
            added = added._replace(newest=tuple(np.partition(times, cut)[cut:].tolist()))
        return self.plus(added, retains)

    def plus(self, other: "Clock", retains: bool) -> "Clock":
        newest = sorted(self._newest() + other._newest()) if retains else []
        return Clock(
            _later(self.plausible, other.plausible),
            _later(self.latest, other.latest),
            self.ahead + other.ahead,
            self.seen + other.seen,
            tuple(newest[-2 * _MOST_STRAYS :]),
        )

    def read(self, retain: int | None) -> Reading:
        are_few = self.ahead <= max(1, _STRAY_SHARE * self.seen) and self.plausible is not None
        now, strays = (self.plausible, self.ahead) if are_few else (self.latest, 0)
        if retain is None or now is None or len(self.newest) < 3:
            return Reading(now, strays)
        now = min(now, self._before_any_jump(retain))
        return Reading(now, max(strays, len(self.newest) - bisect_right(self.newest, now)))

    def _before_any_jump(self, retain: int) -> int:
        """A jump is a gap that is long for the retention, and for the gaps before it."""
        suspects = min(max(1, int(_STRAY_SHARE * self.seen)), _MOST_STRAYS, len(self.newest) - 2)
        trusted, others = self.newest[:-suspects], self.newest[-suspects:]
        if others[-1] - trusted[-1] <= retain // 4:
            return others[-1]
        longest = max(retain // 4, *(2 * (after - before) for before, after in pairwise(trusted)))
        steps = pairwise((trusted[-1], *others))
        return next((before for before, after in steps if after - before > longest), others[-1])

    def _newest(self) -> tuple[int, ...]:
        """A clock that kept none stands for as many events at its now."""
        if self.newest or (now := self.read(None).now) is None:
            return self.newest
        return (now,) * min(self.seen, 2 * _MOST_STRAYS)


def _later(first: int | None, second: int | None) -> int | None:
    return second if first is None else first if second is None else max(first, second)
