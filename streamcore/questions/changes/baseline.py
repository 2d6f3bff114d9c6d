"""What a range is compared with. Only time that a stream covers counts toward either's length."""

import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ...errors import UsageError
from ...records.dates import DAY
from ...records.periods import no_times
from ...records.quantities import microseconds
from ...records.times import iso, moment
from ...spelling import option
from ...state.notices import about_lag
from ...state.state import State
from ...zones import offsets
from ..range.scope import Scope, stream_of
from ..range.where import where_for
from ..range.window import Window, covered, is_never_complete, now_of, spelt, time_bounds
from .other_summary import OtherSummary, share_of, span_of_file

# With less of its baseline than this, what a stream does as it starts up would pass for a change.
_NEARLY_ALL = 0.9
_FORMS = "usual, previous, a duration such as 1w, a range as START..END"


class Baseline(NamedTuple):
    state: State
    scope: Scope
    #: Its length over that of the range. It is 0 if the stream has none of it.
    share: float
    notices: list[str]
    #: Whether the stream has reached the range itself.
    is_reached: bool = True
    #: That of another summary.
    name: str | None = None

    @property
    def is_full(self) -> bool:
        return self.is_reached and self.share >= _NEARLY_ALL


def baseline_of(state: State, scope: Scope, against: Any = "previous") -> Baseline:
    """`against` is as the option has it, with a file already opened as an `OtherSummary`."""
    if isinstance(against, OtherSummary):
        return _in_other_summary(state, scope, against)
    stream, window = stream_of(state), scope.window
    if not names_a_range(against):
        raise UsageError(f"{option('against')} must be {_FORMS}; not {against!r}")
    if against != "previous" and not stream.timed:
        raise no_times(f"{option('against', str(against))} needs")
    if (count := window.last_events) is not None:
        if against != "previous":
            raise UsageError(f"{option('last_events')} has no times to set against another range")
        share = min(1.0, max(0, stream.count - count) / count)
        return Baseline(state, scope._replace(window=window._replace(but_events=count)), share, [])
    if window.last is None and window.since is None:
        raise UsageError(
            f"changes need a range to compare: give {option('last')}, {option('last_events')} or "
            f"{option('since')}"
        )
    return _in_time(state, scope, against)


def names_a_range(against: Any) -> bool:
    """As opposed to a file."""
    return duration_of(against) is not None or (
        isinstance(against, str)
        and (against in ("usual", "previous") or _ends_of(against) is not None)
    )


def duration_of(against: Any) -> int | None:
    with suppress(UsageError):
        return microseconds(against, "against")
    return None


def no_such_baseline(against: Any) -> UsageError:
    """For a door that could have opened a file."""
    is_path = isinstance(against, str | os.PathLike)
    why = (
        f"there is no file {os.fspath(against)!r}" if is_path else f"not a {type(against).__name__}"
    )
    return UsageError(f"{option('against')} must be {_FORMS}, or another file; {why}")


def extent_of(state: State, scope: Scope, is_of_files: bool = False) -> dict[str, Any]:
    """As JSON: the part of a range that the stream covers; or, with no times, its events' numbers."""
    stream, window = stream_of(state), scope.window
    if not stream.timed or window.last_events is not None:
        last = max(0, stream.count - (window.but_events or 0))
        return {"first_event": max(0, last - (window.last_events or last)) + 1, "last_event": last}
    first, last = (span_of_file if is_of_files else covered)(stream, time_bounds(stream, window))
    return {"since": iso(first, scope.zone), "until": iso(max(first, last + 1), scope.zone)}


def _in_time(state: State, scope: Scope, against: Any) -> Baseline:
    stream, window = stream_of(state), scope.window
    start, asked_last = time_bounds(stream, window)
    (begun, last), newest = covered(stream, (start, asked_last)), spelt(stream.time.now or 0)
    notices = about_lag(stream, asked_last)
    if last < start or is_never_complete(stream):
        notice = f"the range begins after the newest event, at {newest}, so it is not compared"
        nothing = scope._replace(window=Window(since=start - 1, until=start))
        return Baseline(state, nothing, 0.0, notices or [notice], is_reached=False)

    since, until = _asked_span(state, scope, against, start, last + 1)
    which = "the range before" if against == "previous" else "the baseline"
    if last < asked_last and (window.until is not None or window.now is not None):
        notices.append(
            f"the range ends after the newest event, at {newest}. The part up to then is compared "
            f"with {which}, from {spelt(since)}"
        )
    first, final = covered(stream, (since, until - 1))
    first = first if stream.lacks_to is None else max(first, stream.lacks_to + 1)
    if since < first <= final:
        notices.append(
            f"the summary begins at {spelt(first)}, partway through {which}, whose figures are "
            "therefore scaled up to the same length"
        )
    now = None if window.half_life is None else now_of(stream, window) - (last + 1 - until)
    earlier = Window(since=min(first, until - 1), until=until, half_life=window.half_life, now=now)
    share = max(0, final + 1 - first) / (last + 1 - begun) if begun <= last else 0.0
    return Baseline(state, scope._replace(window=earlier), share, notices)


def _asked_span(state: State, scope: Scope, against: Any, start: int, end: int) -> tuple[int, int]:
    """The baseline's first microsecond and the one after its last, for a range with those."""
    if ends := _ends_of(against):
        _require_no_decay(scope)
        style = state.schema.time_style
        since, until = (moment(each, option("against"), scope.zone, style) for each in ends)
        if since >= until:
            raise UsageError(f"{option('against', against)} must start before it ends")
    else:
        shift = end - start if against == "previous" else microseconds(against, "against")
        if against != "previous" and shift % DAY == 0:  # The same time by the local clocks.
            now, then = offsets(np.array([start, start - shift]), scope.zone).tolist()
            shift = max(shift + then - now, min(shift, end - start))
        since, until = start - shift, end - shift
    if since < end and until > start:
        raise UsageError(
            f"{option('against', str(against))} overlaps the range, which runs from {spelt(start)} to "
            f"{spelt(end)}"
        )
    return since, until


def _ends_of(against: Any) -> tuple[str, str] | None:
    """Of START..END, or of ISO 8601's START/END."""
    text = against if isinstance(against, str) else ""
    ends = re.fullmatch(r"(\w.*?)\.\.(\w.*)", text) or re.fullmatch(
        r"(\d{4}-[\d:.TZ +-]+)/(\d{4}-[\d:.TZ +-]+)", text
    )
    return (ends[1], ends[2]) if ends else None


def _require_no_decay(scope: Scope) -> None:
    if scope.window.half_life is not None:
        raise UsageError(
            f"{option('half_life')} needs a baseline as long as the range: previous, or a duration"
        )


def _in_other_summary(state: State, scope: Scope, other: OtherSummary) -> Baseline:
    _require_no_decay(scope)
    share = share_of(other, state, scope.window)
    if share is None:
        notice = "the range is outside the summary's events, so it is not compared"
        return Baseline(other.state, Scope(), 0.0, [notice], is_reached=False, name=other.name)
    where = scope.where and where_for(other.state, scope.where.text, scope.zone)
    return Baseline(other.state, Scope(Window(), where, scope.zone), share, [], name=other.name)
