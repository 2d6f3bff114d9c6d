"""Runs of empty periods: crossing a long one in a few steps, and how long one is usual."""

import numpy as np

from ...sketch.snapshot import Snapshot
from ..range.selecting import select_by_period
from ..range.window import Window, covered, time_bounds
from .periods import DAY, WEEK, Calendar

#: A lull is over once so many events have come, and is looked for this far ahead.
_ENOUGH_EVENTS, _LONGEST_LULL = 5, 4 * DAY


def past_any_gap(stream: Snapshot, calendar: Calendar, number: int, stop: int) -> int:
    """The first period from this one that may have events, or `stop`."""
    stride = 1
    while number < stop:
        since, until = (calendar.start(min(each, stop)) for each in (number, number + stride))
        selection = select_by_period(stream, Window(since=since, until=until), None)
        if selection.exact and not len(selection.events):
            number, stride = number + stride, 2 * stride
        elif stride > 1:
            stride = 1
        else:
            return number
    return stop


def usual_lull(stream: Snapshot, after: int) -> int:
    """How long the stream has usually had no events, from this time of the week, or else of the day."""
    begun, lulls = covered(stream, time_bounds(stream, Window()))[0], []
    cycle = WEEK if after - WEEK >= begun else DAY
    for since in (each for count in (1, 2, 3) if (each := after - count * cycle) >= begun):
        window = Window(since=since, until=since + min(cycle, _LONGEST_LULL))
        events = select_by_period(stream, window, None).events
        order = np.argsort(events.clock)
        ends = events.clock[order][np.cumsum(events.counts[order]) >= _ENOUGH_EVENTS]
        lulls.append(int(ends[0]) - since if len(ends) else 0)
    return sorted(lulls)[(len(lulls) - 1) // 2] if lulls else 0
