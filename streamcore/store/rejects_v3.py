"""The rejected records' times in a state file of version 3. Its structs are the format."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
import numpy as np
import pyarrow as pa

from ..records.dates import NO_TIME
from ..sketch.grid import EARLIEST, LATEST, keys_of
from ..state.record_times import RecordTimes
from ..state.reject_counts import SIDES, WIDER, RejectCounts, Rejected
from .packing import Packing
from .patterns_v2 import table_of_totals, totals_of
from .v1 import Count

Second = Annotated[int, msgspec.Meta(ge=EARLIEST, le=LATEST)]
Time = Annotated[int, msgspec.Meta(ge=EARLIEST * 1_000_000, lt=LATEST * 1_000_000)]


class SavedRejects(msgspec.Struct):
    causes: tuple[str, ...]
    rolled: list[list[Second]]
    unknown_to: Time | None
    #: The time of the last record that had one, whatever became of it.
    last_time: Time | None
    #: The bytes of each table.
    tables: list[Count]

    @classmethod
    def of(cls, counts: RejectCounts, last_time: int | None, packing: Packing) -> "SavedRejects":
        sizes = [packing.add(table_of_totals, run) for run in counts.totals]
        return cls(counts.causes, counts.rolled.tolist(), counts.unknown_to, last_time, sizes)

    def migrated(self, tables: Iterator[pa.Table]) -> RejectCounts:
        """Raises ValueError for what is never written."""
        totals = tuple(totals_of(next(tables)) for _ in self.tables)
        rolled = np.array(self.rolled, np.int64).reshape(SIDES, len(WIDER))
        for keys in (keys_of(run.codes) for run in totals):
            if not 0 <= keys.min() <= keys.max() < SIDES * len(self.causes):
                raise ValueError("a count of rejected records has no cause")
        return RejectCounts(self.causes, totals, rolled, self.unknown_to)


class SavedRecordTimes(msgspec.Struct):
    first: Time | None
    last: Time | None
    #: Each record's cause and time.
    rejected: list[tuple[str, Time | None]]

    @classmethod
    def of(cls, times: RecordTimes) -> "SavedRecordTimes":
        rejected = [
            (each.cause, None if time == NO_TIME else time)
            for each in times.rejected
            for time in each.times.tolist()
        ]
        return cls(times.first, times.last, rejected)

    def migrated(self) -> RecordTimes:
        rejected = (
            Rejected(cause, np.array([NO_TIME if time is None else time], np.int64))
            for cause, time in self.rejected
        )
        return RecordTimes(self.first, self.last, tuple(rejected))
