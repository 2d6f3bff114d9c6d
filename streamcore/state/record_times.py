"""When a batch's records came, for a batch in which some did not become events."""

from typing import NamedTuple

import numpy as np

from ..records.dates import NO_TIME
from .reject_counts import Rejected


class RecordTimes(NamedTuple):
    #: The times of the first and the last record that has one, whatever became of it.
    first: int | None = None
    last: int | None = None
    #: Each has its own time, or else that of the record before it, or else `NO_TIME`.
    rejected: tuple[Rejected, ...] = ()

    def after(self, previous: int | None) -> "RecordTimes":
        """With the time of the record before the batch for those that have none."""
        if previous is None:
            return self
        rejected = (
            each._replace(times=np.where(each.times == NO_TIME, previous, each.times))
            for each in self.rejected
        )
        return RecordTimes(self.first, self.last, tuple(rejected))

    def then(self, later: "RecordTimes") -> "RecordTimes":
        return RecordTimes(
            later.first if self.first is None else self.first,
            self.last if later.last is None else later.last,
            self.rejected + later.after(self.last).rejected,
        )
