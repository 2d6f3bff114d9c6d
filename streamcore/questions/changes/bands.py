"""The usual number of events in each period, as a band to draw a timeline against."""

from typing import Any, Unpack

import numpy as np

from ...errors import UsageError
from ...kernels.departures import STRENGTH, UNJUDGED
from ...records.periods import Step
from ...records.times import iso
from ...spelling import option
from ...state.state import State
from ..clusters.question import make_question
from ..range.options import EventOptions
from ..range.scope import stream_of
from ..range.window import covered, is_never_complete, time_bounds
from ..reading import options_among, read_options
from ..usual.periods import SECOND, WEEK, Calendar
from ..usual.watchlist import Watchlist
from .against_usual import first_with_a_usual
from .departures import usual_count
from .options import FALSE_ALARMS, BandOptions

_MOST_PERIODS = 10_000


def bands_report(state: State, **options: Unpack[BandOptions]) -> dict[str, Any]:
    """Each is learnt from the periods before it, and is the band that an incident is judged by."""
    length = read_options(BandOptions, options)["every"]
    if not SECOND <= length <= WEEK:
        raise UsageError(f"{option('every')} must be from a second to a week, to have a usual")
    question, stream = (
        make_question(state, **options_among(EventOptions, options)),
        stream_of(state),
    )
    zone, window = question.scope.zone, question.scope.window
    if window.half_life or window.last_events:
        name = "half_life" if window.half_life else "last_events"
        raise UsageError(f"the usual goes by whole periods, so {option(name)} does not apply")
    calendar = Calendar(Step(length, zone=zone))
    watchlist = Watchlist(state, question, None, calendar, FALSE_ALARMS, lambda: None)
    earliest = first_with_a_usual(watchlist)
    start, last = covered(stream, time_bounds(stream, window))
    first, stop = max(earliest, calendar.number(start)), calendar.number(last) + 1
    if stop - first > _MOST_PERIODS:
        raise UsageError(f"that is over {_MOST_PERIODS:,} periods: make {option('every')} longer")

    bands = []
    for survey, (total,) in () if is_never_complete(stream) else watchlist.totals(first, stop):
        begun = max(survey.judged, first - survey.periods.first)
        for place in begun + np.flatnonzero(total.status[0, begun:] != UNJUDGED):
            expected, *band = usual_count(*total.figures[0, place, :STRENGTH].tolist())
            if band[1] > 0:  # A period that was too coarse to judge has none.
                start = int(survey.periods.starts[place])
                bands.append({"start": iso(start, zone), "expected": expected, "band": band})
    why = (
        "the summary is too short to know the usual of these periods"
        if first >= stop
        else "these periods are not counted finely enough to know their usual"
    )
    return {"usual": bands, "warnings": [] if bands else [why]}
