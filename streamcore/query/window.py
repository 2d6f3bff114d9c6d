"""Ranges and decay: a filter on the stored events, and a reweighting of them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..coreset.snapshot import Snapshot
from ..coreset.stored import StoredEvents
from ..errors import DataError, UsageError

_EARLIEST, _LATEST = -(2**62), 2**62
# By then a weight is below 1e-30 of the newest, and is left out.
_HALF_LIVES = 100
# With every weight below this share of what it was, nothing is left to cluster.
_FAINTEST = 1e-100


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
    #: The true weights are this multiple of the events'. Decay may make it too small to solve with.
    factor: float = 1.0

    @property
    def effective_size(self) -> float:
        """(Σw)² / Σw²: as many equally weighted events would be as informative."""
        shares = self.events.weights / self.events.weights.sum()
        return float(1 / np.square(shares).sum())


def select(stream: Snapshot, window: Window) -> Selection:
    first, last = _time_bounds(stream, window)
    if window.last_events is not None and stream.merged:
        raise UsageError("a merged summary has no order of arrival, so last_events cannot be used")
    end = stream.count - (window.but_events or 0)
    first_sequence = 0 if window.last_events is None else end - window.last_events
    parts = [
        part.where((part.clock >= first) & (part.clock <= last) & (part.sequence >= first_sequence))
        for part in stream.parts
    ]
    if window.but_events:
        parts = [part.where(part.sequence < end) for part in parts]
    if not (parts := [part for part in parts if len(part)]):
        raise EmptyRangeError(f"the range is empty: it holds no events{_extent(stream)}")
    events, factor = StoredEvents.concat(parts), 1.0
    whole = len(events) == sum(map(len, stream.parts)) and window.half_life is None
    if window.half_life is not None:
        newest = int(events.clock.max())
        first = max(first, newest - _HALF_LIVES * window.half_life)
        events = events.where(events.clock >= first)
        decay = np.exp2((events.clock - newest) / window.half_life)
        events = replace(
            events, weights=events.weights * decay, variance=events.variance * decay**2
        )
        factor = 2.0 ** ((newest - _now(stream, window)) / window.half_life)
        if factor < _FAINTEST:
            raise EmptyRangeError(
                f"the range is empty: every event has decayed to nothing by then{_extent(stream)}"
            )
    exact = not any(
        loss.first_clock <= last
        and loss.last_clock >= first
        and loss.last_sequence >= first_sequence
        for bucket in stream.tree
        if (loss := bucket.loss) is not None
    )
    return Selection(
        events, exact, whole, (first if stream.timed else first_sequence, last), factor
    )


def preceding(stream: Snapshot, window: Window) -> Window:
    """The range of the same length that ends where this one begins."""
    if window.last_events is not None:
        return window._replace(but_events=window.last_events)
    if window.last is not None:
        return window._replace(now=_now(stream, window) - window.last)
    if window.since is None:
        raise UsageError(
            "changes need a range to compare with the one before it: give last, last_events or since"
        )
    end = _now(stream, window) + 1 if window.until is None else window.until
    return window._replace(since=2 * window.since - end, until=window.since)


def _extent(stream: Snapshot) -> str:
    if not stream.timed:
        return ""
    times = np.concatenate([part.clock for part in stream.parts]).astype("datetime64[us]")
    first, last = (np.datetime_as_string(end, "s", "UTC") for end in (times.min(), times.max()))
    return f". The stored events run from {first} to {last}"


def _now(stream: Snapshot, window: Window) -> int:
    return (stream.time.now or 0) if window.now is None else window.now


def _time_bounds(stream: Snapshot, window: Window) -> tuple[int, int]:
    asked = [name for name, value in window._asdict().items() if value is not None]
    if not stream.timed and (needing := [name for name in asked if "events" not in name]):
        raise UsageError(
            f"{needing[0]} needs the events' times, and this summary has none. Give --time when "
            "reading (in Python, times=), or ask for the last events instead"
        )
    firsts, lasts = [_EARLIEST], [_LATEST]
    if stream.horizon is not None:
        firsts.append(stream.horizon + 1)
    if window.since is not None:
        firsts.append(window.since)
    if window.last is not None:
        firsts.append(_now(stream, window) - window.last + 1)
    if window.until is not None:
        lasts.append(window.until - 1)
    if {"last", "half_life", "now"}.intersection(asked):
        lasts.append(_now(stream, window))
    return max(firsts), min(lasts)
