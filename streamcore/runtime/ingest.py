"""The loop that takes sources' records into a ledger."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from ..errors import DataError, StateError, StreamcoreError, UsageError
from ..events.encode import Encoded
from ..storage.state import State
from .contracts import Source
from .feed import Chunk, Feed
from .ledger import Ledger, Notify
from .pieces import Piece
from .rejects import Rejects


def ingest(
    ledger: Ledger,
    sources: Sequence[Source],
    rejects: Rejects,
    notify: Notify,
    *,
    follow: bool = False,
    checkpoint_every: float = 10.0,
    stop: threading.Event | None = None,
    watch: Callable[[Encoded | None], None] = lambda encoded: None,
) -> None:
    """Read until the sources end or `stop` is set, then checkpoint.

    `watch` is called after each batch, and several times a second while nothing comes.
    """

    def commit(saved: State) -> None:
        for source in sources:
            if source.name in saved.positions:
                source.commit(saved.positions[source.name])

    ledger.on_saved.append(commit)
    _begin(ledger, sources)
    feed = Feed(sources, lambda: ledger.state, ledger.bind, ledger.state.positions, follow)
    with closing(feed):
        try:
            for chunk in feed:
                intake = Intake(chunk.pieces if chunk else (), rejects)
                if chunk is not None:
                    for notice in chunk.batch.notices:
                        notify(notice)
                    ledger.update(partial(_advanced, chunk, intake))
                watch(intake.latest)
                if stop is not None and stop.is_set():
                    break
                if ledger.state.schema.bound:
                    ledger.checkpoint_if_due(checkpoint_every)
        except StreamcoreError as error:
            # What was read before the fault is good, and a pipe cannot be read again.
            if ledger.state.count and not isinstance(error, StateError):
                ledger.checkpoint()
            elif isinstance(error, UsageError | DataError):
                ledger.withdraw()
            raise
        # Nothing usable means wrong options more often than not, and saving would fix them for good.
        if ledger.state.count or ledger.state.tally.filtered or not rejects.counts:
            ledger.checkpoint()
        else:
            ledger.withdraw()


def _begin(ledger: Ledger, sources: Sequence[Source]) -> None:
    """Fix where each source starts. A first start is saved at once, so no crash can move it."""
    saved = ledger.state.positions
    with ExitStack() as on_failure:
        for source in sources:
            on_failure.callback(source.close)
        starts = {
            source.name: source.starting_position(saved.get(source.name)) for source in sources
        }
        starts = {name: start for name, start in starts.items() if start is not None}
        ledger.update(lambda state: replace(state, positions={**state.positions, **starts}))
        if starts.keys() - saved.keys():
            ledger.checkpoint()
        on_failure.pop_all()


class Intake:
    """A batch's events, and the count of its other records, as one change to a state."""

    def __init__(self, pieces: Iterable[Piece], rejects: Rejects) -> None:
        self._pieces, self._rejects = pieces, rejects
        self.accepted = self.rejected = self.filtered = 0
        #: The last events that were added.
        self.latest: Encoded | None = None

    def apply(self, state: State) -> State:
        for batch, encoded in self._pieces:
            rejected = self._rejects.take(batch, encoded)
            filtered = 0 if encoded is None else encoded.filtered
            if rejected or filtered:
                state = replace(state, tally=state.tally.plus(rejected, filtered))
            self.rejected += rejected.total()
            self.filtered += filtered
            if encoded is not None:
                state, self.latest = state.add(encoded.rows), encoded
                self.accepted += len(encoded.places)
        return state


def _advanced(chunk: Chunk, intake: Intake, state: State) -> State:
    state, name, position = intake.apply(state), chunk.source.name, chunk.batch.position
    if position is None or position is state.positions.get(name):
        return state
    return replace(state, positions={**state.positions, name: position})
