"""The stream's own idea of now, which a few events from the future do not move."""

import time
from typing import NamedTuple

from .._types import Integers

_TOLERANCE = 86_400_000_000
# Above this share, times ahead of the machine's clock are taken to be meant, as in a simulation.
_STRAY_SHARE = 0.1


class Clock(NamedTuple):
    #: The latest time that was no more than a day ahead of the machine's clock when it came.
    plausible: int | None = None
    latest: int | None = None
    ahead: int = 0
    seen: int = 0

    def advance(self, times: Integers) -> "Clock":
        latest, limit = int(times.max()), time.time_ns() // 1000 + _TOLERANCE
        if latest <= limit:
            return self.plus(Clock(latest, latest, 0, len(times)))
        past = times[times <= limit]
        plausible = int(past.max()) if len(past) else None
        return self.plus(Clock(plausible, latest, len(times) - len(past), len(times)))

    def plus(self, other: "Clock") -> "Clock":
        return Clock(
            _later(self.plausible, other.plausible),
            _later(self.latest, other.latest),
            self.ahead + other.ahead,
            self.seen + other.seen,
        )

    @property
    def strays(self) -> int:
        """How many events are ignored for being stamped in the future."""
        few = self.ahead <= max(1, _STRAY_SHARE * self.seen)
        return self.ahead if few and self.plausible is not None else 0

    @property
    def now(self) -> int | None:
        return self.plausible if self.strays else self.latest


def _later(first: int | None, second: int | None) -> int | None:
    return second if first is None else first if second is None else max(first, second)
