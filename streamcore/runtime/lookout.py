"""Watching the events that are labelled for a shift from the fitted ones."""

import math
import time
from collections.abc import Callable

from ..questions.anomalies.assigner import Assigner
from ..questions.anomalies.profile import Shares
from ..questions.anomalies.shifts import notice_of, shifts_of

#: While following, events are judged in runs of about this many, so the past hides no shift.
_RUN = 2000
#: In seconds: the least time between two notices, and between two that say nothing new.
_PAUSE, _REMINDER = 60, 3600


class Lookout:
    """An input that ends is judged as a whole, since it may be sorted."""

    def __init__(
        self,
        notify: Callable[[str], None],
        follows: bool,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._notify, self._follows, self._clock = notify, follows, clock
        self._assigner: Assigner | None = None
        self._seen: Shares | None = None
        self._said: set[str] = set()
        self._said_at = -math.inf

    def see(self, assigner: Assigner, shares: Shares | None) -> None:
        if shares is None:
            return
        if assigner is not self._assigner:
            self._assigner, self._seen = assigner, None
        self._seen = shares if self._seen is None else self._seen.plus(shares)
        if self._follows:
            self._judge("the last")
            self._seen = self._seen if self._seen.size < _RUN else None

    def finish(self) -> None:
        if not self._follows:
            self._judge("these")

    def _judge(self, which: str) -> None:
        waited = self._clock() - self._said_at
        if self._assigner is None or self._seen is None or waited < _PAUSE:
            return
        said = self._said if waited < _REMINDER else set()
        shifts = shifts_of(self._assigner, self._seen)
        if news := {shift.subject for shift in shifts} - said:
            shifts.sort(key=lambda shift: shift.subject not in news)
            self._notify(notice_of(shifts, self._seen.size, which))
            self._said, self._said_at = said | news, self._clock()
