"""What is known exactly about the events that a selection's rows stand for."""

from typing import NamedTuple

import numpy as np

from ..._types import Floats, Integers, Mask
from ...records.periods import Step
from ...sketch.stored import StoredEvents


class Counted(NamedTuple):
    """The exact totals of the slices that a range touches."""

    keys: Integers
    #: Each slice's first and last microsecond.
    firsts: Integers
    lasts: Integers
    counts: Floats
    weights: Floats
    #: Whether the range has all of the slice, and its totals are all of its events'.
    are_known: Mask

    @classmethod
    def nothing(cls) -> "Counted":
        none = np.empty(0, np.int64)
        return cls(none, none, none, np.empty(0), np.empty(0), np.empty(0, bool))


class Sampled(NamedTuple):
    """The spans of time from which events were sampled away."""

    firsts: Integers
    lasts: Integers
    #: Whether each kind of text still has its exact total over the span, as it was selected.
    are_pure: Mask
    #: The key that each is of, or -1 if it may be of any. None if all may be.
    keys: Integers | None = None

    def spare(self, step: Step, periods: Integers, by_kind: bool) -> Mask:
        """The periods that lost no event; or, `by_kind`, in which each kind has its exact total."""
        lows, highs = (step.numbers(np.clip(t, -(2**58), 2**58)) for t in (self.firsts, self.lasts))
        blurs = ~(self.are_pure & (lows == highs) & by_kind)
        size = len(periods) + 1
        begun = np.bincount(np.searchsorted(periods, lows[blurs]), minlength=size)
        ended = np.bincount(np.searchsorted(periods, highs[blurs], "right"), minlength=size)
        return np.asarray(np.cumsum(begun - ended)[:-1] == 0)


class Coverage(NamedTuple):
    counted: Counted
    sampled: Sampled
    #: Each row's place in `counted`, or -1 if no total includes it; and its key.
    places: Integers
    keys: Integers
    #: The first and last clock of the range's events, and of those that no total includes.
    extent: tuple[int, int]
    uncounted: tuple[int, int] | None
    #: Whether a condition picked among a key's events, so that the totals are only bounds.
    is_filtered: bool
    #: Whether the rows add up to the true count and weight.
    is_complete: bool
    is_decayed: bool = False

    @classmethod
    def unknown(cls, events: StoredEvents, exact: bool, whole: bool) -> "Coverage":
        """For events that come with no totals."""
        extent = int(events.clock.min(initial=2**62)), int(events.clock.max(initial=-(2**62)))
        spans = np.array([] if exact else [extent], np.int64).reshape(-1, 2)
        sampled = Sampled(spans[:, 0], spans[:, 1], np.zeros(len(spans), bool))
        rows = np.full(len(events), -1), np.zeros(len(events), np.int64)
        return cls(
            Counted.nothing(), sampled, *rows, extent, None if exact else extent, False, whole
        )
