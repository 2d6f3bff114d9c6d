"""Adding encoded records to a state, which counts those that it cannot take."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..records.encode import EncodedRecords
from ..records.nearest import TypicalRecords
from ..sketch.new_events import Check, NewEvents
from ..state.state import Draft, State, Tally
from .pieces import Piece
from .rejects import Rejects


def with_batch(
    state: State,
    events: NewEvents | None,
    tally: Tally,
    learnt: TypicalRecords | None,
    check: Check | None = None,
) -> State:
    """The state with a batch's events, its tally, and the typical records that its filling learnt."""
    if tally != Tally():
        state = replace(state, tally=state.tally.plus(tally))
    return state if events is None else state.with_typical(learnt).add(events, check)


class Intake:
    """A batch's events, and the count of its other records, as one change to a state."""

    def __init__(self, pieces: Iterable[Piece], rejects: Rejects) -> None:
        self._pieces, self._rejects = pieces, rejects
        self.accepted = self.rejected = self.filtered = 0
        #: The last events that were added.
        self.latest: EncodedRecords | None = None

    def apply(self, state: State) -> State:
        for events, tally, learnt in self._taken():
            state = with_batch(state, events, tally, learnt)
        return state

    def draft(self, state: State, key: str) -> State:
        """The same change, in a form that can be withdrawn."""
        parts, total = [], Tally()
        for events, tally, _ in self._taken():
            parts += [events] if events is not None and len(events.points) else []
            total = total.plus(tally)
        return state.drafting(key, Draft(tuple(parts), total))

    def _taken(self) -> Iterator[tuple[NewEvents | None, Tally, TypicalRecords | None]]:
        for batch, encoded in self._pieces:
            rejected = self._rejects.take(batch, encoded)
            self.rejected += rejected.total()
            if encoded is None:
                yield None, Tally(dict(rejected)), None
                continue
            self.filtered += encoded.filtered
            tally = Tally(dict(rejected), encoded.filtered, encoded.overlooked, encoded.filled)
            yield encoded.events, tally, encoded.learnt
            self.latest = encoded
            self.accepted += len(encoded.places)
