"""Noticing that the stream has changed, from what new events cost under the recent ones' centres."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._types import Array
from ...records.times import iso, moment
from ...sketch.new_events import NewEvents
from ...spaces.base import Space
from ...state.state import State
from ..range.scope import Scope, stream_of
from ..range.window import time_bounds

_BASELINE = 500
_FALSE_ALARMS = 1e-6
# The detector takes events one by one, so a fast stream is sampled down to this many a second.
_RATE = 10_000


class DriftMonitor:
    """Runs river's ADWIN on each event's distance to the nearest of some rough centres.

    After a change it learns the centres again, so that one change is reported once.
    """

    def __init__(self, on_drift: Callable[[dict[str, Any]], None]) -> None:
        from river.drift import ADWIN  # Slow to import.

        self._adwin: Any = ADWIN
        self._on_drift, self._rng = on_drift, np.random.default_rng(0)
        self._allowance, self._allowed_at = float(_RATE), time.monotonic()
        self._learning: list[Array] = []
        self._reference: tuple[Space, Array, float] | None = None
        #: The latest changes, oldest first, and how many there have been.
        self.events: deque[dict[str, Any]] = deque(maxlen=100)
        self.count = 0

    def observe(self, rows: NewEvents, state: State) -> None:
        """`state` has just taken these rows."""
        places = self._affordable(len(rows.points))
        while len(places) and state.stream is not None:
            if self._reference is None:
                wanted = _BASELINE - sum(map(len, self._learning))
                self._learning.append(rows.take(places[:wanted]).stored(0).points)
                if len(places) >= wanted:
                    self._learn(state.stream.space, min(state.shape.max_k, 50))
                places = places[wanted:]
            elif (changed := self._first_change(rows.take(places).stored(0).points)) is None:
                return
            else:
                row, places = int(places[changed]), places[changed + 1 :]
                when = time.time_ns() // 1000 if rows.times is None else int(rows.times[row])
                event = {"time": iso(when), "event": state.count - len(rows.points) + row + 1}
                self._reference, self.count = None, self.count + 1
                self.events.append(event)
                self._on_drift(event)

    def within(self, state: State, scope: Scope) -> list[dict[str, Any]]:
        """The changes that happened in a range. They are of the whole stream, so a filter has none."""
        stream, count = stream_of(state), scope.window.last_events
        first, last = time_bounds(stream, scope.window)
        return [
            event
            for event in list(self.events)
            if scope.where is None
            and first <= moment(event["time"], "a drift") <= last
            and (count is None or event["event"] > state.count - count)
        ]

    def _affordable(self, count: int) -> Array:
        now = time.monotonic()
        self._allowance = min(_RATE, self._allowance + (now - self._allowed_at) * _RATE)
        taken = min(count, int(self._allowance))
        self._allowance, self._allowed_at = self._allowance - taken, now
        return np.sort(self._rng.choice(count, taken, replace=False))

    def _learn(self, space: Space, k: int) -> None:
        points, self._learning = np.concatenate(self._learning), []
        centres = points[space.seed(points, self._rng.random(k))]
        self._reference = space, centres, float(space.nearest(points, centres)[1].mean()) or 1e-300
        self._detector = self._adwin(delta=_FALSE_ALARMS)
        self._first_change(self._rng.permutation(points))

    def _first_change(self, points: Array) -> int | None:
        assert self._reference is not None
        space, centres, usual = self._reference
        distances = space.nearest(points, centres)[1]
        # ADWIN's bound is for values from 0 to 1, which also keeps one outlier from tripping it.
        for index, cost in enumerate((distances / (distances + 3 * usual)).tolist()):
            self._detector.update(cost)
            if self._detector.drift_detected:
                return index
        return None
