"""A summary's incidents as JSON."""

from collections.abc import Callable
from typing import Any, Unpack

from ...records.periods import spelt_width
from ...records.times import iso
from ...state.notices import about_lag, about_strays
from ...state.rejected import about_latest_rejects
from ...state.state import State
from ..clusters.identity import IdSource
from ..range.options import EventOptions
from ..range.scope import scope_of, stream_of
from ..range.window import covered, is_never_complete, time_bounds
from ..reading import options_among, read_options
from ..usual.periods import SECOND
from .incident import Incident
from .options import IncidentOptions
from .replay import Replay, read_watch_options


def incidents_report(
    state: State,
    ids: Callable[[], IdSource | None] = lambda: None,
    **options: Unpack[IncidentOptions],
) -> dict[str, Any]:
    """Those that overlap the range, oldest first. Only whole periods are judged."""
    read_options(IncidentOptions, options)
    replay = Replay(state, read_watch_options(options), ids)
    calendar, stream, earliest = replay.calendar, stream_of(state), replay.watchlist.first + 1
    scope = scope_of(state, read_options(EventOptions, options_among(EventOptions, options)))
    since, last = time_bounds(stream, scope.window._replace(now=None))
    first = max(earliest, calendar.number(max(since, calendar.start(earliest))))
    # A stream that has reached a period's end, to within a usual wait for an event, has all of it.
    end = calendar.start(calendar.number(state.now or 0) + 1)
    last = last if scope.window.until is not None else end
    stop = calendar.number(covered(stream, (since, min(last, end - 1)))[1] + 1)
    stop = min(stop, first) if is_never_complete(stream) else stop

    found: dict[str, tuple[Incident, bool]] = {}
    for _, incident, status in replay.progress(replay.calm_before(min(first, stop)), stop):
        if incident is not None:
            found[incident.id] = incident, status != "closed"
    notices = [*replay.notices(), *about_strays(state), *about_latest_rejects(state)]
    notices += about_lag(stream, last)
    if first >= stop and not is_never_complete(stream):
        notices.append("there is no whole period in the range that has another before it")
    return {
        "incidents": [
            incident.report(is_open, replay.zone)
            for incident, is_open in found.values()
            if is_open or incident.departed_to > since
        ],
        "every": spelt_width(replay.length // SECOND),
        "since": iso(calendar.start(first), replay.zone),
        "until": iso(calendar.start(max(first, stop)), replay.zone),
        "warnings": notices,
    }
