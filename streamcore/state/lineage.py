"""Which events a state holds, so that no merge counts one twice.

The events that were added to one state, rather than merged into it, are its share. A share is known
by where it began and by each run of additions since, and by the parts of sources that it read.
"""

import os
import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

# An earlier copy is known for one only while its last run is remembered.
_MOST_OWN_RUNS, _MOST_MERGED_RUNS = 5_000, 16
_MOST_SHARES = 10_000


class Run(NamedTuple):
    """Additions by one holder of a state. Each copy that goes on begins its own."""

    token: str
    #: At its end: how many changes the share has had, and its events, drafts included.
    steps: int
    total: int


class Extent(NamedTuple):
    """The part of a partition, a file or the like that has been read, from `first` up to `end`."""

    #: Equal for any two that may have the same records.
    stream: str
    #: What to call it in a message.
    name: str
    first: int
    end: int
    #: Two are of one stream only if one's trail begins with the other's.
    trail: tuple[str, ...] = ()
    #: They must also agree in this; or in their names, if either has too few bytes to give one.
    opening: str | None = ""
    #: And in this, if they end together.
    seal: str | None = None

    def overlaps(self, other: "Extent") -> bool:
        is_thin = self.opening is None or other.opening is None
        return (
            max(self.first, other.first) < min(self.end, other.end)
            and all(a == b for a, b in zip(self.trail, other.trail, strict=False))
            and (self.name == other.name if is_thin else self.opening == other.opening)
            and (self.end != other.end or self.seal == other.seal)
        )


class Share(NamedTuple):
    origin: str
    runs: tuple[Run, ...]
    #: These are set as it is merged: the state's name, its filter, and what it had read.
    name: str = ""
    where: str | None = None
    extents: tuple[Extent, ...] = ()

    def is_within(self, other: "Share") -> bool:
        """Whether the other is this one, or went on from it."""
        last = self.runs[-1]
        return any(run.token == last.token and run.steps >= last.steps for run in other.runs)


@dataclass(frozen=True)
class Lineage:
    own: Share | None = None
    #: For each source by name, the position at which it was begun.
    starts: Mapping[str, Any] = field(default_factory=dict)
    #: The shares of other states, by origin.
    merged: Mapping[str, Share] = field(default_factory=dict)
    #: False once there have been too many of those to remember.
    is_complete: bool = True
    #: The one step from which the last run may go on, and the process that may do so. All the
    #: values that come of that run have this in common, so no two of them can both extend it.
    tip: dict[int, int] = field(default_factory=dict, compare=False)

    @classmethod
    def begun(cls, origin: str, count: int) -> "Lineage":
        return cls(Share(origin, (Run(origin, 1, count),)))

    def grown(self, count: int) -> "Lineage":
        own, tip = self.own or Share(secrets.token_hex(8), ()), self.tip
        _, steps, total = own.runs[-1] if own.runs else Run("", 0, 0)
        if tip.pop(steps, None) == os.getpid():
            earlier, token = own.runs[:-1], own.runs[-1].token
        else:
            earlier, token, tip = own.runs[1 - _MOST_OWN_RUNS :], secrets.token_hex(5), {}
        tip[steps + 1] = os.getpid()
        own = Share(own.origin, (*earlier, Run(token, steps + 1, total + count)))
        return Lineage(own, self.starts, self.merged, self.is_complete, tip)

    def plus(self, shares: Mapping[str, Share], is_complete: bool) -> "Lineage":
        added = {key: s._replace(runs=s.runs[-_MOST_MERGED_RUNS:]) for key, s in shares.items()}
        merged = {**self.merged, **added}
        is_complete = self.is_complete and is_complete and len(merged) <= _MOST_SHARES
        if len(merged) > _MOST_SHARES:
            merged = dict(list(merged.items())[-_MOST_SHARES:])
        return replace(self, merged=merged, is_complete=is_complete)

    @cached_property
    def merged_extents(self) -> "Extents":
        extents = Extents()
        for share in self.merged.values():
            extents.add(share)
        return extents


class Extents:
    """What some shares have read."""

    def __init__(self) -> None:
        self._by_stream: defaultdict[str, list[tuple[Extent, Share]]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._by_stream)

    def add(self, share: Share) -> None:
        for extent in share.extents:
            self._by_stream[extent.stream].append((extent, share))

    def overlapping(self, extent: Extent) -> Iterator[tuple[Extent, Share]]:
        return (pair for pair in self._by_stream.get(extent.stream, ()) if extent.overlaps(pair[0]))
