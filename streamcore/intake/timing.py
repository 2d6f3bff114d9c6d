"""Giving a time to each rejected record of a batch."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from .._types import Integers
from ..records.batch import Batch, Reject
from ..records.dates import NO_TIME
from ..records.encode import EncodedRecords
from ..records.faults import Faults
from ..records.times import as_times
from ..records.values import flat
from ..state.record_times import RecordTimes
from ..state.reject_counts import Rejected
from ..state.state import State


def times_of_piece(batch: Batch, encoded: EncodedRecords | None, state: State) -> RecordTimes:
    faults, times = (Faults(0), None) if encoded is None else (encoded.faults, encoded.row_times)
    own, schema = None, state.schema
    # A message that cannot be decoded still has its topic's timestamp.
    if batch.remains is not None and schema.time in batch.remains.column_names:
        own = as_times(flat(batch.remains[schema.time]), schema.time_style, state.last_time)
    return times_of_rows(times, faults, batch.rejects, own)


def times_of_rows(
    times: Integers | None,
    faults: Faults,
    broken: Sequence[Reject] = (),
    times_of_broken: Integers | None = None,
) -> RecordTimes:
    """`times` has each row's own, or `NO_TIME`. The `broken` records lie between the rows."""
    times, codes = np.full(len(faults), NO_TIME) if times is None else times, faults.codes
    places: defaultdict[str, list[int]] = defaultdict(list)
    if broken:
        rows = [each.row for each in broken]
        times = np.insert(times, rows, NO_TIME if times_of_broken is None else times_of_broken)
        codes = np.insert(codes, rows, 0)
        for earlier, each in enumerate(broken):
            places[each.cause].append(each.row + earlier)
    if not len(times):
        return RecordTimes()
    first = times[(has_time := times != NO_TIME).argmax()]
    if not has_time.all():
        times = np.append(NO_TIME, times[has_time])[np.cumsum(has_time)]
    rejected = [Rejected(cause, times[own]) for cause, own in places.items()]
    rejected += [
        Rejected(cause, times[codes == code]) for code, cause in enumerate(faults.causes, 1)
    ]
    counted = tuple(each for each in rejected if len(each.times))
    if first == NO_TIME:
        return RecordTimes(rejected=counted)
    return RecordTimes(int(first), int(times[-1]), counted)
