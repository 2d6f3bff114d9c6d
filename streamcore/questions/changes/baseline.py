"""What a range is compared with: as long a span just before it, of time that the stream covers."""

from typing import NamedTuple

from ...errors import UsageError
from ...sketch.snapshot import Snapshot
from ...spelling import option
from ..range.window import Window, covered, now_of, spelt, time_bounds

# With less of its baseline than this, what a stream does as it starts up would pass for a change.
_NEARLY_ALL = 0.9


class Baseline(NamedTuple):
    window: Window
    #: Its length over that of the range's covered part. It is 0 if the stream has none of it.
    share: float
    #: Whether the stream has reached the range itself.
    is_reached: bool
    notices: list[str]

    @property
    def is_full(self) -> bool:
        return self.is_reached and self.share >= _NEARLY_ALL


def baseline_of(stream: Snapshot, window: Window) -> Baseline:
    if (count := window.last_events) is not None:
        share = min(1.0, max(0, stream.count - count) / count)
        return Baseline(window._replace(but_events=count), share, True, [])
    if window.last is None and window.since is None:
        raise UsageError(
            f"changes need a range to compare with the one before it: give {option('last')}, {option('last_events')} or {option('since')}"
        )
    start, asked_last = time_bounds(stream, window)
    last, notices = covered(stream, (start, asked_last))[1], []
    newest = spelt(stream.time.now or 0)
    if last < start:
        notices.append(
            f"the range begins after the newest event, at {newest}, so it is not compared"
        )
        return Baseline(Window(since=start - 1, until=start), 0.0, False, notices)
    length = last + 1 - start
    if last < asked_last and (window.until is not None or window.now is not None):
        notices.append(
            f"the range ends after the newest event, at {newest}. The part up to then is compared "
            f"with as long a span before it, from {spelt(start - length)}"
        )
    first = covered(stream, (start - length, start - 1))[0]
    first = first if stream.lacks_to is None else max(first, stream.lacks_to + 1)
    if start - length < first < start:
        notices.append(
            f"the summary begins at {spelt(first)}, partway through the range before, whose "
            "figures are therefore scaled up to the same length"
        )
    now = None if window.half_life is None else now_of(stream, window) - length
    earlier = Window(since=min(first, start - 1), until=start, half_life=window.half_life, now=now)
    return Baseline(earlier, max(0, start - first) / length, True, notices)
