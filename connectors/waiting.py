"""What a run that follows does while it has no records: rest, and wait out an outage."""

import time
from collections.abc import Iterator

import pyarrow as pa

from streamcore.runtime import Batch
from streamcore.toolkit import UnavailableError

NO_RECORDS = pa.table({})


def resting(seconds: float) -> Iterator[Batch]:
    """Sleep, with an empty batch every half second so that the run can be stopped."""
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0.5:
        time.sleep(0.5)
        yield Batch(NO_RECORDS)
    time.sleep(max(0, left))


def still_trying(error: UnavailableError, may_wait: bool) -> str:
    """What to tell the user of an outage. A run that may not wait ends with the error."""
    if not may_wait:
        raise error
    return f"{error}. Still trying"
