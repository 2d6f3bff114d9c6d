"""The events that others are scored against."""

from ...errors import DataError
from ...records.features import unscaled_coordinates
from ...records.schema import Schema
from ...sketch.snapshot import Snapshot
from ...sketch.stored import StoredEvents
from ...spaces.vectors import VectorSpace
from ..range.selecting import select
from ..range.where import Where
from ..range.window import Window
from .oddness import Oddness

#: A range is judged against the rest of the stream if that is this share of it, else against all.
_ENOUGH_OUTSIDE = 0.25
#: So many stored events stand for a stream of text or objects.
_TEXT_ANCHORS = 128


def against_stream(
    stream: Snapshot, where: Where | None, own: StoredEvents, schema: Schema
) -> Oddness:
    """For a range's `own` events, among which an incident would be the usual."""
    try:
        events = select(stream, Window(), where).events
    except DataError:  # The range's finer sample has matching events, and the stream's has none.
        events = own
    first, last = own.span
    outside = (events.clock < first) | (events.clock > last)
    if events.weights[outside].sum() >= _ENOUGH_OUTSIDE * events.weights.sum():
        events = events.where(outside)
    if isinstance(stream.space, VectorSpace):
        oddness = against_vectors(stream.space, events, schema, is_ordered=True)
    else:
        anchors = stream.condense(events, _TEXT_ANCHORS)
        oddness = Oddness.of_points(anchors.points, anchors.weights)
        events = stream.condense(events, 8 * _TEXT_ANCHORS)
    return oddness.calibrated(stream.space, events)[0]


def against_vectors(
    space: VectorSpace, events: StoredEvents, schema: Schema, is_ordered: bool
) -> Oddness:
    unscaled = None if space.name == "haversine" else unscaled_coordinates(schema.axes)
    return Oddness.of_vectors(space, events, unscaled, is_ordered)
