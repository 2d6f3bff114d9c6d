"""The weighted events themselves, as `coreset()` and `export` give them."""

from typing import Unpack

from ...errors import UsageError
from ...records.quantities import whole_number
from ...sketch.stored import StoredEvents
from ...spelling import option
from ...state.notices import about_lag, about_lost
from ...state.state import State
from ..reading import read_options
from .options import EventOptions
from .scope import scope_of
from .selecting import select, select_finest
from .window import Window


def sample_for(
    state: State, wants_all: bool, size: int | None, **options: Unpack[EventOptions]
) -> tuple[StoredEvents | None, list[str]]:
    """At most `size` events, or all that are stored; and the warnings. None for an empty summary."""
    window, where, _ = scope_of(state, read_options(EventOptions, options))
    if size is not None and wants_all:
        raise UsageError(f"give {option('size')} or {option('all')}, not both")
    stream, own_size = state.stream, state.shape.size
    size = own_size if size is None else whole_number(size, "size", 2, 10**8)
    is_whole = (
        (window, where) == (Window(), None)
        and not wants_all
        and size == own_size
        and state.shape.retain is None
    )
    if stream is None or not stream.parts or is_whole:
        return None if stream is None else stream.coreset, about_lag(stream) + about_lost(stream)
    selection = select_finest(stream, window, where) if wants_all else None
    if selection is None or not len(selection.events):
        selection = select(stream, window, where)
    events, factor = selection.events, selection.factor
    if not wants_all:
        is_usual = selection.whole and size == own_size
        events = stream.coreset if is_usual else stream.condense(events, size, final=True)
    if factor != 1:
        events = events.scaled(factor)
    return events, list(selection.notices)
