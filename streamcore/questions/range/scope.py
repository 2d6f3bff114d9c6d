"""Which events a question is about, from its options."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...errors import DataError, UsageError
from ...records.periods import Step, period_step
from ...records.quantities import Duration
from ...records.times import moment
from ...sketch.snapshot import Snapshot
from ...spelling import option
from ...state.state import State
from ...zones import check_zone
from ..options import declared
from .options import RangeOptions
from .where import Where, where_for
from .window import Window, complete_to

_RANGE = declared(RangeOptions)


class EmptySummaryError(DataError):
    """There is nothing to ask about yet."""


class Scope(NamedTuple):
    window: Window = Window()
    where: Where | None = None
    #: That of the answer's periods.
    zone: str | None = None

    def step(self, every: Duration | None) -> Step | None:
        return None if every is None else period_step(every)._replace(zone=self.zone)


def scope_of(state: State, asked: Mapping[str, Any]) -> Scope:
    """`asked` has the `EventOptions`, as `read_options` gives them."""
    if asked["tz"] is not None:
        check_zone(asked["tz"])
    zone, ends = asked["tz"] or state.schema.tz, {name: asked[name] for name in _RANGE}
    for name, declaration in _RANGE.items():
        if declaration.form == "TIME" and ends[name] is not None:
            ends[name] = moment(ends[name], option(name), zone, state.schema.time_style)
    window = Window(**ends)
    if window.since is not None and window.until is not None and window.since >= window.until:
        raise UsageError(
            f"the range is empty: {option('since')} must be earlier than {option('until')}"
        )
    end = complete_to(state.stream)
    if asked.get("every") is not None and window.until is None and end is not None:
        window = window._replace(until=end + 1)  # Later periods would seem to have had few events.
    return Scope(window, where_for(state, asked["where"], zone), zone)


def stream_of(state: State) -> Snapshot:
    if state.stream is None or (state.samples and not state.stream.parts):
        why = "no events have been added" if not state.count else "every event has weight zero"
        raise EmptySummaryError(f"the summary is empty: {why}")
    return state.stream
