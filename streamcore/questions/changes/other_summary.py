"""Another summary as the baseline: all of it, by rate if both have times, and else for as many events."""

from typing import NamedTuple

import numpy as np

from ...errors import DataError
from ...records.names import comma_list
from ...records.periods import no_times
from ...sketch.clock import LONG_GAP
from ...sketch.snapshot import Snapshot
from ...state.state import State
from ..range.scope import stream_of
from ..range.window import Window, covered, time_bounds


class OtherSummary(NamedTuple):
    name: str
    state: State


def share_of(other: OtherSummary, state: State, window: Window) -> float | None:
    """The other's length over the range's. None if the range is outside the state's events."""
    stream, theirs = stream_of(state), other.state
    if not theirs.count:
        raise DataError(f"{other.name} holds no events to compare with")
    _require_alike(state, other)
    lengths = _length(stream, window), _length(stream_of(theirs), Window())
    if all(lengths):
        return lengths[1] / lengths[0] if lengths[0] > 0 else None
    if stream.timed and window._replace(last_events=None) != Window():
        raise no_times(f"to be set against a range of time, {other.name} needs")
    if window.last_events is not None:
        return theirs.count / min(stream.count, window.last_events)
    # Under one filter, what matters is how much of each passed it.
    is_filtered_alike = state.schema.where == theirs.schema.where
    own, others = (each.count + each.tally.filtered * is_filtered_alike for each in (state, theirs))
    return others / own


def span_of_file(stream: Snapshot, bounds: tuple[int, int]) -> tuple[int, int]:
    """As `covered`, with any quiet stretch that a file opens with. Its events are counted, so its time must be."""
    first, last = covered(stream, bounds)
    times = np.concatenate(
        [part.clock[(part.clock >= bounds[0]) & (part.clock < first)] for part in stream.parts]
    )
    for time in np.sort(times)[::-1].tolist():
        if first - time > LONG_GAP:  # Beyond such a gap they are strays.
            break
        first = time
    return first, last


def _length(stream: Snapshot, window: Window) -> int:
    """In microseconds: 0 where times cannot tell, and negative outside the stream."""
    bounds = time_bounds(stream, window)
    if not stream.timed or window.last_events is not None:
        return 0
    begun, ended, _ = stream.time
    if begun is None or ended is None or begun.time == ended.time:
        return 0
    first, last = span_of_file(stream, bounds)
    return last + 1 - first if first <= last else -1


def _require_alike(state: State, other: OtherSummary) -> None:
    def spelt_space(own: State) -> str:
        if own.space.is_text:
            return f"text by the {own.space.name} metric"
        features = list(map(str, own.schema.features)) or own.feature_names
        projected = f", projected to {len(own.feature_names)}," * own.schema.is_projected
        return f"{comma_list(features, len(features))}{projected} by the {own.space.name} metric"

    if (own := spelt_space(state)) != (theirs := spelt_space(other.state)):
        raise DataError(
            f"{other.name} is of other features, so it cannot be compared: {theirs[:300]}, "
            f"not {own[:300]}"
        )
