"""What a shard's state knows of its place among the others, and of how far they all have read.

Shards never talk to each other, and their clocks may differ. Each notes, as it reads, where every
shard's share of the source ends. Whoever has all their states can then tell which is behind.
"""

import hashlib
import re
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from ..errors import UsageError
from ..records.batch import Look
from ..spelling import option

MOST_SHARDS = 4096
#: The reading options that make a state a shard.
SHARD_OPTIONS = "shard", "publish"
#: In microseconds. Shards save at different moments, so one that is less behind is not named.
USUAL_LAG = 60_000_000
_NAMES = 2**32


class Shard(NamedTuple):
    """One of so many, from 0."""

    number: int
    among: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        parts = re.fullmatch(r"\s*([0-9]{1,9})/([0-9]{1,9})\s*", text)
        if not parts or not int(parts[1]) < int(parts[2]) <= MOST_SHARDS:
            raise UsageError(
                f"{option('shard')} must be I/N, as in 0/8 to 7/8: I counts from 0, and N is at most "
                f"{MOST_SHARDS:,}; not {text!r}"
            )
        return cls(int(parts[1]), int(parts[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.among}"

    @property
    def file_name(self) -> str:
        return f"{self.number}-of-{self.among}.sc"

    def owner_of(self, name: str) -> int:
        """The number of the shard that reads what has this name. Saved positions depend on it."""
        digest = hashlib.blake2b(name.encode(errors="surrogateescape"), digest_size=4).digest()
        return int.from_bytes(digest) * self.among // _NAMES

    @property
    def hashes(self) -> tuple[int, int]:
        """The first of its names' hashes, and the one after the last."""
        return -(-self.number * _NAMES // self.among), -(-(self.number + 1) * _NAMES // self.among)


WHOLE = Shard(0, 1)


class Predecessor(NamedTuple):
    """A shard of the same source under an earlier N: where it began, and where it stopped."""

    shard: Shard
    start: Any
    position: Any


class Sighting(NamedTuple):
    serial: int
    #: The newest event that the shard had by then.
    time: int | None
    ends: tuple[int, ...]
    #: When those ends were first seen, by the shard's own clock.
    at: int


class Course(msgspec.Struct, frozen=True):
    """Through one source."""

    reached: int = 0
    #: The time up to which its own looks have shown it to be complete.
    complete_to: int | None = None
    #: Oldest first. They thin out as they age.
    sightings: tuple[Sighting, ...] = ()
    looked_at: int = 0

    def after(self, look: Look, time: int | None, number: int, clock: int) -> "Course":
        """It stays the same while nothing happens, but for once noting that a usual lag has passed."""
        sightings, reached = self.sightings, max(self.reached, look.reached or 0)
        if not sightings or (last := sightings[-1]).ends != look.ends:
            serial = sightings[-1].serial + 1 if sightings else 1
            kept = (s for s in sightings if serial - s.serial < 2 * (s.serial & -s.serial))
            sightings = *kept, Sighting(serial, time, look.ends, clock)
        elif last.time != time:
            sightings = *sightings[:-1], last._replace(time=time)
        elif reached == self.reached and not self.looked_at < last.at + USUAL_LAG <= clock:
            return self
        course = Course(reached, None, sightings, clock)
        known = latest(self.complete_to, course.vouches_for(number, reached))
        return replace(course, complete_to=known)

    def saw_waiting_for(self, number: int, reached: int) -> int | None:
        """For how long that shard's share was seen to have more than it has read. None if it was not."""
        unread = (each.at for each in self.sightings if each.ends[number] > reached)
        return next((self.looked_at - since for since in unread), None)

    def vouches_for(self, number: int, reached: int) -> int | None:
        """The latest time at which that shard's share is known to have had no more than it has read."""
        return latest(*(each.time for each in self.sightings if each.ends[number] <= reached))


class Stint(NamedTuple):
    """What a state read as one shard, by source."""

    #: It goes up by one each time that N changes. A state that was no shard has 0.
    turn: int
    shard: Shard
    starts: dict[str, Any]
    positions: dict[str, Any]


class Forebear(NamedTuple):
    """A state of an earlier turn, which the folder must go on having."""

    name: str
    origin: str
    events: int


class Standing(msgspec.Struct, frozen=True):
    shard: Shard
    turn: int
    #: The same for all shards of the same sources.
    team: str
    #: By the machine's clock, in microseconds. Where shards settle something at once, the first prevails.
    joined_at: int
    #: The newest event of the earlier turns, and the time up to which they were complete.
    begun_after: int | None = None
    floor: int | None = None
    forebears: tuple[Forebear, ...] = ()
    #: Whether a run may still be adding to it. One that was killed leaves this set.
    is_running: bool = True
    courses: dict[str, Course] = {}
    #: This state's own earlier ones.
    stints: tuple[Stint, ...] = ()

    def after(self, source: str, look: Look, now: int | None, clock: int) -> "Standing":
        before = self.courses.get(source, Course())
        course = before.after(look, latest(now, self.begun_after), self.shard.number, clock)
        return self if course is before else replace(self, courses={**self.courses, source: course})


def latest(*times: int | None) -> int | None:
    return max((time for time in times if time is not None), default=None)
