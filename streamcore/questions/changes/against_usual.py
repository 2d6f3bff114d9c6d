"""How one range differs from the usual."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...kernels.departures import CALM, DEPARTING
from ...records.times import iso
from ...spelling import setting
from ...state.notices import about_lag
from ...state.rejected import about_latest_rejects
from ...state.state import State
from ..clusters.identity import IdSource
from ..clusters.question import Question
from ..range.scope import stream_of
from ..range.window import covered, is_never_complete, spelt, time_bounds
from ..usual.periods import DAY, HOUR, Calendar
from ..usual.watchlist import Watchlist
from .baseline import Baseline
from .change import Change
from .departures import Departures, change_of
from .options import FALSE_ALARMS
from .parts import FEWEST_ROWS

#: With fewer earlier ranges than these, the band is all guesswork. Whole days differ by the weekday.
_FEWEST_EARLIER, _FEWEST_DAYS = 3, 7
_INSTEAD = "so the range is compared with the one before it"


class Usual(NamedTuple):
    changes: list[Change]
    total: Change
    #: Its calm periods that are most like the range, the nearest first.
    baselines: list[Baseline]
    #: As JSON: the span that it was learnt from.
    extent: dict[str, Any]
    notices: list[str]
    #: Whether the samples are too thin to show the events halving.
    is_thin: bool


def first_with_a_usual(watchlist: Watchlist) -> int:
    """The number of that period."""
    is_short = watchlist.calendar.step.length < DAY
    return watchlist.first + (_FEWEST_EARLIER if is_short else _FEWEST_DAYS)


def against_usual(
    state: State, question: Question, by: Sequence[str] | None, ids: IdSource | None
) -> Usual | list[str]:
    """Where there is no usual, it gives what the user should be told of that, if anything."""
    stream, (window, _, zone) = stream_of(state), question.scope
    is_of_time = stream.timed and (window.last or window.since is not None)
    if not is_of_time or window.last_events or window.half_life or is_never_complete(stream):
        return []
    start, asked_last = time_bounds(stream, window)
    if (last := covered(stream, (start, asked_last))[1]) < start:
        return []
    calendar = Calendar.through(start, last + 1, zone)
    # An hour is judged as a watch judges it, and a longer range is no likelier to raise an alarm.
    false_alarms = FALSE_ALARMS * min(1, HOUR / calendar.step.length)
    watchlist = Watchlist(state, question, by, calendar, false_alarms, lambda: ids)
    if (number := calendar.number(start)) < first_with_a_usual(watchlist):
        return [f"the summary is too short to know the usual of such a range, {_INSTEAD}"]
    if (stretch := next(watchlist.stretches(number, number + 1), None)) is None:
        return []
    found, place = Departures(stretch), len(stretch.survey.periods) - 1
    status = found.total.status[0]
    if status[place] < CALM or not (baselines := found.baselines(place)):
        return [
            f"the summary has no calm periods like the range that it has counted finely enough, {_INSTEAD}. "
            f"A narrower {setting('resolution')} or more {setting('memory')} keeps finer counts"
        ]

    changes = found.changes(place)
    listed = {each["id"] for each in changes}
    changes += [each for each in found.new_patterns(place) if each["id"] not in listed]
    verdict = str(found.total.verdicts(np.zeros(1, int), place)[0])
    total = change_of(found.total, 0, place, verdict if status[place] >= DEPARTING else None)
    extent = {
        "since": iso(int(found.periods.starts[0]), zone),
        "until": iso(start, zone),
        "usual": True,
    }
    notices = [*about_latest_rejects(state), *about_lag(stream, asked_last)]
    if last < asked_last and (window.until is not None or window.now is not None):
        notices.append(
            f"the range ends after the newest event, at {spelt(stream.time.now or 0)}. The part up "
            "to then is compared with the usual"
        )
    value, grain, error = (each[0, place] for each in found.total.series.amounts)
    is_thin = bool(error and max(value, total["before"]) < FEWEST_ROWS * grain)
    return Usual(changes, total, baselines, extent, notices, is_thin)
