"""How old events are, in events that came after them. A glance at each part is exact enough."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers
from .stored import StoredEvents

_GLANCE = 1024
# The golden ratio spreads a glance over the rows without a stride that could alias.
_SPREAD = np.sort(np.arange(_GLANCE) * 0.6180339887 % 1)
# Steps are these shares of the events back from the newest, so that each spans a like ratio of ages.
_BACK = 2.0 ** -np.linspace(0, 10, 63)
_LIMITS = np.iinfo(np.int64)


class Recency(NamedTuple):
    #: Rising clocks, from one below every event's to one above; and the age of those from each on.
    steps: Integers
    ages: Floats


def glance(values: Array) -> Array:
    return values if len(values) <= _GLANCE else values[(_SPREAD * len(values)).astype(np.int64)]


def is_roughly_in_order(clocks: Integers) -> bool:
    """Whether few events are farther than a tenth of them all from their place in time."""
    ranks = np.argsort(glance(clocks), kind="stable")
    return bool(np.mean(np.abs(ranks - np.arange(len(ranks))) > len(ranks) / 10) < 0.1)


def recency_of(
    events: StoredEvents, stream: Sequence[StoredEvents], raw_clocks: Integers
) -> Recency:
    """Where the events stand among those of `stream` and `raw_clocks`."""
    seen = np.sort(glance(events.clock))
    starts = seen[((1 - _BACK) * len(seen)).astype(np.int64)]
    steps = np.concatenate([[_LIMITS.min], starts[1:], [_LIMITS.max]])
    middles = starts + (np.append(starts[1:], seen[-1]) - starts) // 2
    if events.times is None:
        newest = raw_clocks[-1] if len(raw_clocks) else events.sequence.max()
        return Recency(steps, np.maximum(0.0, newest - middles))
    parts = [(part.clock, part.counts) for part in stream]
    parts.append((raw_clocks, np.broadcast_to(1.0, len(raw_clocks))))
    clocks = np.concatenate([glance(clock) for clock, _ in parts])
    counts = np.concatenate([glance(each) * max(1, len(each) / _GLANCE) for _, each in parts])
    later = clocks > middles[0]
    reached = np.bincount(np.searchsorted(middles, clocks[later]), counts[later], len(middles) + 1)
    return Recency(steps, np.cumsum(reached[::-1])[::-1][1:].astype(np.float64))
