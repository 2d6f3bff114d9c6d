"""Time zones, for whole columns of microseconds. A *wall* time is what a clock in the zone shows."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from ._types import Integers
from .errors import UsageError
from .spelling import option

_SECOND, _DAY = 1_000_000, 86_400
# A zone's rules are looked up for a stretch of about a year at a time, from the year 2 to 9998.
_STRETCH = 366 * _DAY
_FIRST, _LAST = -1963 * _STRETCH, 8012 * _STRETCH - 1
#: The stretches from 2000 to 2040, whose rules stand for a zone's habits.
_MODERN = range(30, 70)


class _Rule(NamedTuple):
    #: Both in seconds.
    since: int
    offset: int
    abbreviation: str


def check_zone(zone: str) -> None:
    if not is_zone(zone):
        raise UsageError(
            f"{option('tz')} must be a zone such as Europe/Paris or +05:30, not {zone!r}"
        )


def is_zone(zone: object) -> bool:
    try:
        return isinstance(zone, str) and zone_named(zone) is not None
    except (KeyError, ValueError, OSError):
        return False


def zone_named(zone: str) -> tzinfo:
    if fixed := re.fullmatch(r"([+-])(\d\d):?([0-5]\d)", zone):
        east = timedelta(hours=int(fixed[2]), minutes=int(fixed[3]))
        return timezone(-east if fixed[1] == "-" else east)
    return timezone(timedelta(0)) if zone == "UTC" else ZoneInfo(zone)


def offsets(times: Integers, zone: str | None) -> Integers:
    """How far the zone's clocks are ahead of UTC at each time."""
    if zone is None or not len(times):
        return np.zeros(len(times), np.int64)
    seconds = np.clip(times // _SECOND, _FIRST, _LAST)
    first, last = int(seconds.min()) // _STRETCH, int(seconds.max()) // _STRETCH
    reached = range(first, last + 1) if last - first < 3 else np.unique(seconds // _STRETCH)
    rules = [rule[:2] for stretch in reached for rule in _rules(zone, int(stretch))]
    starts, ahead = np.array(rules, np.int64).T
    return np.asarray((ahead * _SECOND)[np.searchsorted(starts, seconds, "right") - 1])


def instants(
    walls: Integers, offsets_at: Callable[[Integers], Integers]
) -> tuple[Integers, Integers]:
    """The first and the last time at which the clocks showed each. They differ in a repeated hour.

    A time that the clocks skipped is read as by a clock that was not put forward.
    """
    before, after = offsets_at(walls - _DAY * _SECOND), offsets_at(walls + _DAY * _SECOND)
    old, new = walls - before, walls - after
    if (before == after).all():
        return old, old
    was_old, was_new = offsets_at(old) == before, offsets_at(new) == after
    return np.where(was_new & ~was_old, new, old), np.where(was_new, new, old)


def abbreviations(zone: str) -> dict[str, int]:
    """Each that the zone uses, in lower case, with its offset in seconds.

    >>> abbreviations("America/Chicago")
    {'cst': -21600, 'cdt': -18000}
    """
    rules = (rule for stretch in _MODERN for rule in _rules(zone, stretch))
    return {rule.abbreviation.lower(): rule.offset for rule in rules}


def grain(zone: str | None) -> int | None:
    """The seconds of the widest UTC periods that make up the zone's hours. None if it keeps UTC.

    >>> grain("Europe/Paris"), grain("Asia/Kolkata"), grain("+05:45"), grain("UTC")
    (3600, 1800, 900, None)
    """
    used = [] if zone is None else [rule.offset for each in _MODERN for rule in _rules(zone, each)]
    return math.gcd(3600, *used) if any(used) else None


@lru_cache(maxsize=16_384)
def _rules(zone: str, stretch: int) -> tuple[_Rule, ...]:
    """The one in force as the stretch begins, and each change. `zoneinfo` does not list them."""
    clocks = zone_named(zone)

    def rule_at(second: int) -> _Rule:
        local = datetime.fromtimestamp(second, clocks)
        ahead = local.utcoffset() or timedelta(0)
        return _Rule(second, round(ahead.total_seconds()), local.tzname() or "")

    def has_changed(second: int) -> bool:
        return rule_at(second).offset != rules[-1].offset

    rules = [rule_at(stretch * _STRETCH)]
    for day in range(stretch * _STRETCH, (stretch + 1) * _STRETCH, _DAY):
        if has_changed(day + _DAY):
            seconds = range(day, day + _DAY + 1)
            change = bisect_left(seconds, True, key=has_changed)
            rules.append(rule_at(seconds[change]))
    return tuple(rules)
