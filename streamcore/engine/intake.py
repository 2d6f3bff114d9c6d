"""Adding a source's records to a state, which counts those that it cannot take."""

from collections.abc import Iterable
from dataclasses import replace

from ..records.encode import EncodedRecords
from .pieces import Piece
from .rejects import Rejects
from .state import State


class Intake:
    """A batch's events, and the count of its other records, as one change to a state."""

    def __init__(self, pieces: Iterable[Piece], rejects: Rejects) -> None:
        self._pieces, self._rejects = pieces, rejects
        self.accepted = self.rejected = self.filtered = 0
        #: The last events that were added.
        self.latest: EncodedRecords | None = None

    def apply(self, state: State) -> State:
        for batch, encoded in self._pieces:
            rejected = self._rejects.take(batch, encoded)
            filtered = 0 if encoded is None else encoded.filtered
            if rejected or filtered:
                state = replace(state, tally=state.tally.plus(rejected, filtered))
            self.rejected += rejected.total()
            self.filtered += filtered
            if encoded is not None:
                state, self.latest = state.add(encoded.events), encoded
                self.accepted += len(encoded.places)
        return state
