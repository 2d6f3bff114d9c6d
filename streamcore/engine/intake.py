"""Adding a source's records to a state, which counts those that it cannot take."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..coreset.leaf import NewEvents
from ..records.encode import EncodedRecords
from .pieces import Piece
from .rejects import Rejects
from .state import Draft, State, Tally


class Intake:
    """A batch's events, and the count of its other records, as one change to a state."""

    def __init__(self, pieces: Iterable[Piece], rejects: Rejects) -> None:
        self._pieces, self._rejects = pieces, rejects
        self.accepted = self.rejected = self.filtered = 0
        #: The last events that were added.
        self.latest: EncodedRecords | None = None

    def apply(self, state: State) -> State:
        for events, tally in self._taken():
            if tally != Tally():
                state = replace(state, tally=state.tally.plus(tally))
            state = state if events is None else state.add(events)
        return state

    def draft(self, state: State, key: str) -> State:
        """The same change, in a form that can be withdrawn."""
        parts, total = [], Tally()
        for events, tally in self._taken():
            parts += [events] if events is not None and len(events.points) else []
            total = total.plus(tally)
        return state.drafting(key, Draft(tuple(parts), total))

    def _taken(self) -> Iterator[tuple[NewEvents | None, Tally]]:
        for batch, encoded in self._pieces:
            rejected = self._rejects.take(batch, encoded)
            filtered = 0 if encoded is None else encoded.filtered
            self.rejected += rejected.total()
            self.filtered += filtered
            tally = Tally(dict(rejected), filtered, {} if encoded is None else encoded.overlooked)
            yield None if encoded is None else encoded.events, tally
            if encoded is not None:
                self.latest = encoded
                self.accepted += len(encoded.places)
