"""Adding encoded records to a state, which counts those that it cannot take."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..records.encode import EncodedRecords
from ..records.nearest import TypicalRecords
from ..sketch.new_events import NewEvents
from ..state.input_rows import records_passed
from ..state.record_times import RecordTimes
from ..state.state import Draft, State, Tally
from .pieces import Piece
from .rejects import Rejects
from .timing import times_of_piece


class _Taken(NamedTuple):
    piece: Piece
    events: tuple[NewEvents, ...]
    tally: Tally
    learnt: TypicalRecords | None


class Intake:
    """A batch's events, and the count of its other records, as one change to a state."""

    def __init__(self, pieces: Iterable[Piece], rejects: Rejects) -> None:
        self._pieces, self._rejects = pieces, rejects
        self.accepted = self.rejected = self.filtered = 0
        #: The last events that were added.
        self.latest: EncodedRecords | None = None

    def apply(self, state: State) -> State:
        for piece, events, tally, learnt in self._taken():
            times = passed = None
            if tally.passed:
                times = times_of_piece(*piece, state)
            if tally.passed and piece.encoded is not None and state.input_rows.unknown_from is None:
                broken = [each.row for each in piece.batch.rejects]
                passed = records_passed(piece.batch.records.num_rows, piece.encoded.places, broken)
            state = state.with_typical(learnt).taking(events, tally, times, passed=passed)
        return state

    def draft(self, state: State, key: str) -> State:
        """The same change, in a form that can be withdrawn."""
        parts: list[NewEvents] = []
        total, times = Tally(), RecordTimes()
        for piece, events, tally, _ in self._taken():
            parts += [each for each in events if len(each.points)]
            total, times = total.plus(tally), times.then(times_of_piece(*piece, state))
        return state.drafting(key, Draft(tuple(parts), total, times.after(state.last_record_time)))

    def _taken(self) -> Iterator[_Taken]:
        for piece in self._pieces:
            rejected = self._rejects.take(*piece)
            self.rejected += rejected.total()
            if (encoded := piece.encoded) is None:
                yield _Taken(piece, (), Tally(dict(rejected)), None)
                continue
            self.filtered += encoded.filtered
            tally = Tally(dict(rejected), encoded.filtered, encoded.overlooked, encoded.filled)
            yield _Taken(piece, (encoded.events,), tally, encoded.learnt)
            self.latest = encoded
            self.accepted += len(encoded.places)
