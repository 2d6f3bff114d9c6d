"""A state's rejected records by time and cause, as questions read them."""

from typing import NamedTuple

import numpy as np

from .._types import Floats, Integers
from ..sketch.grid import keys_of, sums
from ..sketch.totals import Totals
from .reject_counts import SIDES, Room
from .state import State

#: A few rejected records beside the newest event say nothing of what came after it.
_FEWEST_TOLD = 50


class RejectedInTime(NamedTuple):
    """A cell is the records of one cause in one period. They are in order of time, then of cause."""

    #: In alphabetical order. Each has a cell.
    causes: tuple[str, ...]
    #: Each cell's place in `causes`.
    numbers: Integers
    #: Each cell's first and last microsecond.
    firsts: Integers
    lasts: Integers
    counts: Floats
    #: The microsecond up to which some rejected records were not counted by time.
    unknown_to: int | None


def rejected_in_time(state: State) -> RejectedInTime:
    """A summary without times has no cells. Drafts count only in `state.whole`."""
    counted = state.settled_rejects()
    totals = counted.totals[0] if counted.totals and not state.is_untimed else Totals.none()
    firsts, lasts = counted.grid(Room.of(state.shape)).spans(totals.codes)
    own = keys_of(totals.codes) // SIDES
    causes = tuple(sorted(counted.causes[number] for number in np.unique(own)))
    places = [causes.index(cause) if cause in causes else -1 for cause in counted.causes]
    numbers = np.array(places, np.int64)[own]
    order = np.lexsort((numbers, firsts))
    return RejectedInTime(
        causes,
        numbers[order],
        firsts[order],
        lasts[order],
        totals.counts[order],
        counted.unknown_to,
    )


def about_latest_rejects(state: State) -> list[str]:
    """They do not move now, so a stream that has only them seems to have stopped."""
    if state.now is None or not state.tally.rejected:
        return []
    rejected = rejected_in_time(state)
    are_late = rejected.lasts >= state.now
    counts = sums(rejected.numbers[are_late], rejected.counts[are_late])
    if counts.sum() < _FEWEST_TOLD:
        return []
    return [
        f"{counts.sum():,.0f} records from the newest event's minute or later were rejected, most often "
        f"because {rejected.causes[counts.argmax()]}"
    ]
