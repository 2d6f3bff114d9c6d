"""What the sources that poll a store share: resting between passes, and waiting out an outage."""

import time
from abc import abstractmethod
from collections.abc import Generator, Iterator
from typing import Any

from streamcore.runtime import Batch, Fields, Source
from streamcore.toolkit import UnavailableError

from ...waiting import NO_RECORDS, resting, still_trying

_POLL = 1.0
# Requests are paid for, so a long listing is made less often.
_REST_PER_LOOK = 10


class PollingSource(Source):
    follows: bool

    @abstractmethod
    def _first_records(self, wanted: Fields) -> Batch | None: ...

    @abstractmethod
    def _read_pass(self, fields: Fields, position: Any) -> Iterator[Batch]:
        """All that is there now, after this position."""

    def sample(self, wanted: Fields) -> Batch | None:
        try:
            batch = self._first_records(wanted)
            self.progress = self.progress._replace(trouble=None)
        except UnavailableError as error:
            self._wait_out(error)
            batch = None
        if batch is None and self.follows:
            time.sleep(_POLL)
        return batch

    def read(self, fields: Fields, position: Any) -> Generator[Batch, None, None]:
        while True:
            begun, is_idle = time.monotonic(), True
            try:
                for batch in self._read_pass(fields, position):
                    self.progress = self.progress._replace(trouble=None)
                    position = position if batch.position is None else batch.position
                    is_idle &= not batch.records.num_rows
                    yield batch
                self.progress = self.progress._replace(trouble=None)
            except UnavailableError as error:
                self._wait_out(error)
                is_idle = False
            if not self.follows:
                return
            yield Batch(NO_RECORDS)
            yield from resting(
                max(_POLL, is_idle * _REST_PER_LOOK * min(6, time.monotonic() - begun))
            )

    def _wait_out(self, error: UnavailableError) -> None:
        self.progress = self.progress._replace(trouble=still_trying(error, self.follows))
