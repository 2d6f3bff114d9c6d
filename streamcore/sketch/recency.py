"""How old events are, in events that came after them. A glance at each part is exact enough."""

from collections.abc import Sequence

import numpy as np

from .._types import Array, Floats, Integers
from .stored import StoredEvents

_GLANCE, _RUNS = 512, 64
# The golden ratio spreads a glance over the rows without a stride that could alias.
_SPREAD = np.sort(np.arange(_GLANCE) * 0.6180339887 % 1)
_MIDDLES = (np.arange(_RUNS) + 0.5) / _RUNS


def glance(values: Array) -> Array:
    return values if len(values) <= _GLANCE else _at(values, _SPREAD)


def time_order(times: Integers) -> Integers | None:
    """The rows in order of time. None if few are farther than a tenth of them all from their place."""
    ranks = np.argsort(glance(times), kind="stable")
    strays = np.count_nonzero(np.abs(ranks - np.arange(len(ranks))) > len(ranks) / 10)
    return None if strays < len(ranks) / 10 else np.argsort(times, kind="stable")


def ages_by_arrival(events: StoredEvents, newest: int) -> Floats:
    """The age of each of some equal runs of the rows. `newest` is the last place in the stream."""
    return np.asarray(np.maximum(0.0, newest - _at(events.sequence, _MIDDLES)))


def ages_by_time(
    events: StoredEvents, order: Integers | None, stream: Sequence[StoredEvents]
) -> Floats:
    """The same for runs of the rows in this `order`, among the events of `stream`."""
    middles = (
        np.sort(_at(events.clock, _MIDDLES))
        if order is None
        else events.clock[_at(order, _MIDDLES)]
    )
    parts = [part for part in stream if len(part) and part.span[1] > middles[0]]
    clocks = np.concatenate([middles[:0], *(glance(part.clock) for part in parts)])
    counts = np.concatenate([[], *(glance(p.counts) * max(1, len(p) / _GLANCE) for p in parts)])
    reached = np.bincount(np.searchsorted(middles, clocks), counts, len(middles) + 1)
    return np.cumsum(reached[::-1])[::-1][1:].astype(np.float64)


def favours_by(ages: Floats) -> Floats:
    """Factors that leave half of a sample as it was, and share the rest out by one over the age."""
    inverses = 1 / ages
    return np.asarray(1 + inverses * (len(ages) / inverses.sum()))


def _at(values: Array, shares: Floats) -> Array:
    return values[(shares * len(values)).astype(np.int64)]
