"""Crossing a long run of empty periods in a few steps."""

from ...sketch.snapshot import Snapshot
from ..range.selecting import select_by_period
from ..range.window import Window
from .periods import Calendar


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
