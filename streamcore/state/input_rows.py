"""Which row of the input each event was. That is its number, but for the records that became no event."""

from typing import NamedTuple

import numpy as np

from .._types import Integers

#: A filter can pass over records without end, and a summary's size is bounded.
MOST_RUNS = 20_000


class InputRows(NamedTuple):
    #: For each run of records that were rejected or filtered out: the number of the event that came next,
    #: and how many had been by then.
    nexts: Integers = np.empty(0, np.int64)
    totals: Integers = np.empty(0, np.int64)
    #: The first event whose row is not known, if there is one.
    unknown_from: int | None = None

    def passing(self, nexts: Integers) -> "InputRows":
        """With more such records, each given by the event that came next."""
        if self.unknown_from is not None or not len(nexts):
            return self
        before = int(self.totals[-1]) if len(self.totals) else 0
        totals = np.append(self.totals, before + 1 + np.arange(len(nexts)))
        nexts = np.append(self.nexts, nexts)
        ends = np.flatnonzero(np.append(np.diff(nexts), 1))
        unknown_from = int(nexts[ends[MOST_RUNS]]) if len(ends) > MOST_RUNS else None
        return InputRows(nexts[ends[:MOST_RUNS]], totals[ends[:MOST_RUNS]], unknown_from)

    def lost_at(self, event: int) -> "InputRows":
        return self if self.unknown_from is not None else self._replace(unknown_from=event)

    def of(self, events: Integers) -> Integers | None:
        """Counted from 0. None unless all are known."""
        if self.unknown_from is not None and (events >= self.unknown_from).any():
            return None
        return np.asarray(
            events + np.append(0, self.totals)[self.nexts.searchsorted(events, "right")]
        )


def records_passed(rows: int, places: Integers, broken: list[int]) -> Integers:
    """For each record of a batch that is no event, how many of its events came before it.

    Of its `rows`, those at `places` are events. The `broken` records came before the rows that they name.
    """
    others = np.delete(np.arange(rows), places)
    return places.searchsorted(np.sort(np.append(others, broken)))
