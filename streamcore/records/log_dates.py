"""Whether a log's dates put the day, the month or the year first. It is recent, and runs in order."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .dates import DAY, NO_TIME, DateOrder, parse_dates
from .values import as_words, mask

_NUMERIC = r"^\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?\b"


def likely_orders(stamps: pa.Array) -> list[DateOrder] | None:
    """Those that these stamps leave open; or None, if they are not dates such as 03/04/24.

    >>> likely_orders(pa.array(["25/01/09 17:20:05", "25/01/10 08:02:11"]))
    ['ymd']
    >>> likely_orders(pa.array(["03/04/2024 17:20:05"]))
    ['dmy', 'mdy']
    """
    words = as_words(stamps).drop_null()
    words = words.filter(pc.match_substring_regex(words, _NUMERIC))
    if not len(words):
        return None
    orders: tuple[DateOrder, ...] = "dmy", "mdy", "ymd"
    read = {order: parse_dates(words, order).times for order in orders}
    most = max(np.count_nonzero(times != NO_TIME) for times in read.values())
    read = {o: t[t != NO_TIME] for o, t in read.items() if 0 < (t != NO_TIME).sum() == most}
    tomorrow = time.time_ns() // 1000 + DAY
    read = {o: times for o, times in read.items() if np.median(times) < tomorrow} or read
    shortest = min((np.ptp(times) for times in read.values()), default=0)
    read = {o: times for o, times in read.items() if np.ptp(times) <= 2 * shortest + DAY}
    latest = max((times.max() for times in read.values()), default=0)
    read = {o: times for o, times in read.items() if times.max() > latest - 366 * DAY}
    usual: DateOrder | None = "dmy" if "." in words[0].as_py()[:3] else None
    usual = "mdy" if mask(pc.match_substring_regex(words, r"\d ?[ap]m\b")).all() else usual
    are_alike = len({times.tobytes() for times in read.values()}) == 1
    return [usual] if usual is not None and usual in read else list(read)[: 1 if are_alike else 3]
