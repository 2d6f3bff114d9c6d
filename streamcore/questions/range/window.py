"""Ranges, and the stored events that were selected for one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...errors import DataError, UsageError
from ...sketch.snapshot import Snapshot
from ...sketch.stored import StoredEvents
from ...spelling import for_commands, option, setting
from .coverage import Coverage
from .noise import Noise

_EARLIEST, _LATEST = -(2**62), 2**62


class Window(NamedTuple):
    """Times and durations are in microseconds."""

    last: int | None = None
    last_events: int | None = None
    since: int | None = None
    until: int | None = None
    half_life: int | None = None
    now: int | None = None
    #: Leave out this many of the events added last.
    but_events: int | None = None


class EmptyRangeError(DataError):
    """No stored event is in the range."""


@dataclass(frozen=True)
class Selection:
    events: StoredEvents
    #: Whether no event of the range was sampled away.
    exact: bool
    #: Whether these are all the stored events, at their own weights.
    whole: bool
    #: The first and last clock that the range admits.
    bounds: tuple[int, int]
    coverage: Coverage
    #: None where the selection is exact.
    noise: Noise | None
    #: The true weights are this multiple of the events'. Decay may make it too small to solve with.
    factor: float = 1.0
    notices: tuple[str, ...] = ()
    #: The part of `bounds` that the stream has reached, if there are times.
    covered: tuple[int, int] | None = None

    @property
    def has_exact_weights(self) -> bool:
        """Whether any cluster's weight is exact, as it is for text while each kind has a total."""
        are_pure = self.coverage.sampled.are_pure
        return self.exact or bool(are_pure.all() and not self.coverage.is_decayed)

    @property
    def effective_size(self) -> float:
        """(Σw)² / Σw²: as many equally weighted events would be as informative."""
        shares = self.events.weights / self.events.weights.sum()
        return float(1 / np.square(shares).sum())


def covered(stream: Snapshot, bounds: tuple[int, int]) -> tuple[int, int]:
    """The first and last microsecond of a range that the stream has reached.

    A range that overhangs it by no more than a usual wait for an event is covered whole.
    """
    (first, last), (begun, ended, _) = bounds, stream.time
    assert begun is not None
    assert ended is not None
    first = begun.time if first < begun.time - begun.slack else first
    last = ended.time + ended.grain - 1 if last > ended.time + ended.slack else last
    return first if stream.horizon is None else max(first, stream.horizon + 1), last


def spelt(time: int) -> str:
    return str(np.datetime_as_string(np.datetime64(int(time), "us"), "s", "UTC"))


def now_of(stream: Snapshot, window: Window) -> int:
    return (stream.time.now or 0) if window.now is None else window.now


def complete_to(stream: Snapshot | None) -> int | None:
    """Where every range in time ends, if some shards have read further than others."""
    return None if stream is None or stream.shortfall is None else stream.shortfall.complete_to


def is_never_complete(stream: Snapshot) -> bool:
    return stream.shortfall is not None and stream.shortfall.complete_to is None


def is_asked_past(stream: Snapshot, window: Window) -> bool:
    """Whether the range names a time that the slowest shard has not reached."""
    end, until = complete_to(stream), window.until if window.now is None else window.now + 1
    return end is not None and until is not None and until > end + 1


def lacks_shards(stream: Snapshot, window: Window, is_by_period: bool) -> bool:
    """Whether the range's counts are only a least, since nobody knows what some shard has for it."""
    if stream.lost and time_bounds(stream, window)[0] <= (stream.lacks_to or 0):
        return True
    if stream.shortfall is None:
        return False
    if is_never_complete(stream):
        return True
    is_whole = window == Window() and bool(stream.shortfall.laggards)
    return not is_by_period and (is_whole or is_asked_past(stream, window))


def reaches_expired(stream: Snapshot, window: Window) -> bool:
    """Whether the range names a time whose events have expired."""
    firsts = [] if window.since is None else [window.since]
    firsts += [] if window.last is None else [now_of(stream, window) - window.last + 1]
    earliest = max(firsts) if firsts else None if window.until is None else window.until - 1
    if stream.horizon is None or earliest is None or earliest > stream.horizon:
        return False
    return stream.has_lost_events


def time_bounds(stream: Snapshot, window: Window) -> tuple[int, int]:
    asked = [name for name, value in window._asdict().items() if value is not None]
    if not stream.timed and (needing := [name for name in asked if "events" not in name]):
        raise UsageError(
            f"{option(needing[0])} needs the events' times, and this summary has none. Give {setting('time')} when "
            f"reading{for_commands(' (for a log, --pattern)')}, or ask for the last events instead"
        )
    firsts, lasts = [_EARLIEST], [_LATEST]
    if stream.horizon is not None:
        firsts.append(stream.horizon + 1)
    if window.since is not None:
        firsts.append(window.since)
    if window.last is not None:
        firsts.append(now_of(stream, window) - window.last + 1)
    if window.until is not None:
        lasts.append(window.until - 1)
    if {"last", "half_life", "now"}.intersection(asked):
        lasts.append(now_of(stream, window))
    if any("events" not in name for name in asked) and (end := complete_to(stream)) is not None:
        lasts.append(end)
    return max(firsts), min(lasts)
