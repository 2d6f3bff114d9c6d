"""The latest times of a stream, told apart from those that are out of step with it.

The earliest times are the latest of the negated ones, so this serves for both ends.
"""

from typing import NamedTuple

import numpy as np

from .._types import Integers, Mask
from ..kernels.ends import fill_ends, keep_latest

#: Events are judged in blocks of so many, in their order of arrival.
BLOCK = 128
MOST_TRUSTED, MOST_ASTRAY = 200, 1000
#: Up to so many events beyond a long gap are strays. More than these are the stream going on.
FEW = 20

#: In microseconds.
MINUTE = 60_000_000
HOUR, _DAY = 60 * MINUTE, 1440 * MINUTE
# No time is out of step with others that are this near.
_LEAST_REACH = 5 * MINUTE
_NO_FENCE = 2**62
_NONE = np.empty(0, np.int64)


class Ends(NamedTuple):
    """Of each run of so many times."""

    earliest: Integers
    latest: Integers
    length: int

    @classmethod
    def of(cls, times: Integers, length: int) -> "Ends":
        earliest, latest = np.empty((2, -(-len(times) // length)), np.int64)
        fill_ends(times, length, earliest, latest)
        return cls(earliest, latest, length)

    @property
    def are_narrow(self) -> bool:
        return bool((self.latest - self.earliest).max() <= _LEAST_REACH)


class Edge(NamedTuple):
    """Both are in order, and hold only the latest."""

    trusted: Integers = _NONE
    #: Those that were far ahead of the events both before and after them.
    astray: Integers = _NONE

    @property
    def floor(self) -> int:
        """No time up to this one can change it."""
        return int(self.trusted[0]) if len(self.trusted) == MOST_TRUSTED else -_NO_FENCE

    def plus(self, trusted: Integers, astray: Integers = _NONE) -> "Edge":
        edge = Edge(_latest(self.trusted, trusted, MOST_TRUSTED))
        if not (len(astray) or len(self.astray)):
            return edge
        astray = _latest(self.astray, astray, MOST_ASTRAY)
        return edge._replace(astray=astray[astray > edge.floor])

    def trusting(self, times: Integers, sign: int, ends: Ends) -> "Edge":
        """With these times, of which none is out of step."""
        tops = ends.latest if sign > 0 else -ends.earliest
        if max(tops.tolist()) <= self.floor:
            return self
        heap = np.concatenate([np.full(MOST_TRUSTED - len(self.trusted), -_NO_FENCE), self.trusted])
        keep_latest(times, sign, ends.length, tops, heap)
        heap.sort()
        edge = Edge(heap[heap.searchsorted(-_NO_FENCE, "right") :])
        return Edge(edge.trusted, self.astray[self.astray > edge.floor])

    def judging(self, blocks: Integers, sign: int, ends: Ends, is_start: bool) -> "Edge":
        """With each block but the last. Unless it starts the stream, the first was judged before."""
        edge, tops = self, ends.latest if sign > 0 else -ends.earliest
        first = 0 if is_start else 1
        rising = first + np.flatnonzero(tops[first:-1] > edge.floor)
        order = rising[np.argsort(-tops[rising], kind="stable")]
        # The highest few raise the floor, as a rule above all the rest.
        for chosen in (order[:4], order[4:]):
            if not len(chosen := chosen[tops[chosen] > edge.floor]):
                continue
            times = sign * blocks[chosen]
            if (ends.latest[chosen] - ends.earliest[chosen]).max() <= _LEAST_REACH:
                edge = edge.plus(times.ravel())
                continue
            around = np.maximum(chosen[:, None] + [-1, 0, 1], 0)
            needed, places = np.unique(around, return_inverse=True)
            fences = _fences(sign * blocks[needed])[places.reshape(-1, 3)].max(axis=1)
            are_astray = times > fences[:, None]
            for opening in np.flatnonzero(chosen == 0):
                _spare_opening(are_astray[opening])
            edge = edge.plus(times[~are_astray], times[are_astray])
        return edge

    def ending_with(self, recent: Integers, judged: int) -> "Edge":
        """With the stream's last events, of which the first `judged` are in it already."""
        times, width = recent[judged:], min(BLOCK, len(recent))
        if len(recent) <= FEW or np.ptp(recent) <= _LEAST_REACH or recent.max() <= self.floor:
            return self.plus(times)
        # An event with nothing after it but the like of itself may be the stream going on.
        starts = [*range(0, len(recent) - width, width), len(recent) - width]
        fence = _fences(np.array([recent[start : start + width] for start in starts])).max()
        are_astray = times > fence
        lead = np.cumsum(np.where(are_astray, 1, -1)[::-1])
        if len(lead) and lead.max() > 0:
            are_astray[len(times) - 1 - int(lead.argmax()) :] = False
        if not judged:
            _spare_opening(are_astray)
        return self.plus(times[~are_astray], times[are_astray])


def grain_of(times: Integers) -> int:
    """The unit that these times are written in, up to a day."""
    return int(np.gcd.reduce(times, initial=_DAY))


def _fences(blocks: Integers) -> Integers:
    """For each block, the time past which an event is out of step with it.

    The spread is that of the lower half, which events from the future cannot widen.
    """
    width, ordered = blocks.shape[1], np.sort(blocks, axis=1)
    middle = ordered[:, width // 2]
    spread = middle - ordered[:, width // 4]
    grain = np.zeros(len(blocks), np.int64)
    if (middle % HOUR == 0).any():
        grain = np.select([(blocks % unit == 0).all(axis=1) for unit in (_DAY, HOUR)], [_DAY, HOUR])
    reach = np.maximum(np.maximum(8 * spread, 4 * grain), _LEAST_REACH)
    # In a shuffled stream an event's neighbours say nothing about it.
    halves = (np.sort(half, axis=1)[:, width // 4] for half in np.array_split(blocks, 2, axis=1))
    is_shuffled = (spread > 5 * MINUTE) & (2 * np.abs(next(halves) - next(halves)) < spread)
    return np.where(is_shuffled, _NO_FENCE, middle + reach)


def _spare_opening(are_astray: Mask) -> None:
    """A stream that opens with its latest events was read newest file first."""
    if (length := int(are_astray.argmin())) > FEW:
        are_astray[:length] = False


def _latest(ordered: Integers, added: Integers, most: int) -> Integers:
    if len(ordered) == most:
        added = added[added > ordered[0]]
    if len(added) > most:
        added = np.partition(added, -most)[-most:]
    return np.sort(np.concatenate([ordered, added]))[-most:] if len(added) else ordered
