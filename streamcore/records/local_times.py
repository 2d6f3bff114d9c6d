"""Times as they were written, placed in their zones."""

from functools import partial

import numpy as np

from .._types import Integers, Mask
from ..zones import instants, offsets
from .abbreviations import is_unlisted, offset_of
from .dates import NO_TIME, Dates, with_years

# A log's lines may be this far out of order. A longer step back is the clocks going back.
_DISORDER = 300_000_000


def in_utc(dates: Dates, zone: str | None, form: str | None, previous: int | None) -> Integers:
    """Convert each date by its own offset or abbreviation, or by `zone` if it has neither."""
    names = dates.zone_names
    meanings = [offset_of(name, zone, form) if name else None for name in names]
    east = 1_000_000 * np.array([seconds or 0 for seconds in meanings])[dates.zones]
    is_named = np.array([seconds is not None for seconds in meanings])[dates.zones]
    may_be_local = np.array(
        [not name or (zone is not None and is_unlisted(name)) for name in names]
    )
    is_local = may_be_local[dates.zones] & ~is_named & ~dates.has_offset
    # In CST-0600 the digits say it all.
    east *= ~dates.has_offset
    is_read = (dates.times != NO_TIME) & (is_named | is_local | dates.has_offset)
    times = with_years(
        dates._replace(times=np.where(is_read, dates.times - east, NO_TIME)), previous
    )
    return from_wall_clock(times, zone, previous, is_local)


def from_wall_clock(
    times: Integers, zone: str | None, previous: int | None, are_walls: Mask | bool = True
) -> Integers:
    """Convert times from the zone's clocks to UTC. Those outside `are_walls` are in UTC already."""
    if zone is None or not np.any(are_walls := are_walls & (is_read := times != NO_TIME)):
        return times
    firsts, lasts = times.copy(), times.copy()
    firsts[are_walls], lasts[are_walls] = instants(times[are_walls], partial(offsets, zone=zone))
    if (firsts != lasts).any():
        firsts[is_read] = _by_order(firsts[is_read], lasts[is_read], previous)
    return firsts


def _by_order(firsts: Integers, lasts: Integers, previous: int | None) -> Integers:
    steps = np.diff(firsts)
    if (steps < 0).sum() > 2 * (steps > 0).sum() + 1:  # The newest come first.
        return -_oldest_first(-lasts, -firsts, None if previous is None else -previous)
    return _oldest_first(firsts, lasts, previous)


def _oldest_first(firsts: Integers, lasts: Integers, previous: int | None) -> Integers:
    """Each time of a repeated hour is in its first pass, until the times step back."""
    steps = np.diff(firsts, prepend=firsts[0] if previous is None else previous)
    repeat = lasts - firsts
    goes_back = (steps < -_DISORDER) | _begins_second_reading(steps, repeat)
    is_straggler = steps > repeat - _DISORDER
    decides = goes_back | is_straggler | (repeat == 0) | np.append(True, repeat[:-1] == 0)
    deciders = np.maximum.accumulate(np.arange(len(steps)) * decides)
    return np.where(goes_back[deciders], lasts, firsts)


def _begins_second_reading(steps: Integers, repeat: Integers) -> Mask:
    """Hourly readings never step back: 01:00, 02:00, 02:00, 03:00. Half of the equal ones are later."""
    begins = np.zeros(len(steps), bool)
    starts = np.union1d([0], np.flatnonzero(steps))
    ends = np.append(starts[1:], len(steps))
    hours = repeat[starts]
    is_hourly = (hours > 0) & (steps[starts] == hours) & ((ends - starts) % 2 == 0)
    is_hourly &= np.append(steps[starts[1:]] == 2 * hours[:-1], True)
    begins[(starts + ends)[is_hourly] // 2] = True
    return begins
