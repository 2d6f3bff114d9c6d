"""Reading on other threads, so that it overlaps the work on the events."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any, NamedTuple

from ..intake.pieces import Encoder, Piece
from ..records.batch import Batch
from ..state.state import State
from .contracts import Source

_TICK = 0.05
_AHEAD = 2


class SourceBatch(NamedTuple):
    source: Source
    batch: Batch
    #: The batch as events, which are encoded as they are asked for, while the next batch is parsed.
    pieces: Iterable[Piece]

    # The batch's keys of drafts, made distinct from those of other sources.
    @property
    def draft(self) -> str | None:
        return self.batch.draft and f"{self.source.name} {self.batch.draft}"

    @property
    def withdrawn(self) -> str | None:
        return self.batch.withdrawn and f"{self.source.name} {self.batch.withdrawn}"

    @property
    def confirmed(self) -> list[str]:
        return [f"{self.source.name} {key}" for key in self.batch.confirmed]


def starting_positions(sources: Sequence[Source], saved: Mapping[str, Any]) -> dict[str, Any]:
    """By name, for each of the sources that has positions."""
    starts = {each.name: each.starting_position(each.own_position(saved)) for each in sources}
    return {name: start for name, start in starts.items() if start is not None}


def hand_over_drafts(keys: Iterable[str], sources: Sequence[Source]) -> None:
    """Tell each source which of these drafts are its own."""
    held = [key.rpartition(" ") for key in keys]
    for source in sources:
        source.hold_drafts([key for name, _, key in held if name == source.name])


class Feed:
    """The sources' batches as events: one source after another, or all at once if they follow.

    `bind(sample)` settles the schema from a source's first records, and returns the state.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        current: Callable[[], State],
        bind: Callable[[Batch], State],
        positions: Mapping[str, Any],
        follow: bool,
        needs_filtered: bool = False,
        adds: bool = True,
    ) -> None:
        self._needs_filtered, self._adds = needs_filtered, adds
        self._current, self._bind, self._positions, self._follow = current, bind, positions, follow
        groups = [[source] for source in sources] if follow else [list(sources)]
        self._queue: queue.Queue[SourceBatch | BaseException | None] = queue.Queue(_AHEAD)
        self._stopped = threading.Event()
        self._threads = [
            threading.Thread(target=self._run, args=(group,), name="streamcore-read", daemon=True)
            for group in groups
        ]

    def __iter__(self) -> Iterator[SourceBatch | None]:
        """Yields None now and then while nothing comes."""
        for thread in self._threads:
            thread.start()
        running = len(self._threads)
        while running:
            try:
                item = self._queue.get(timeout=_TICK)
            except queue.Empty:
                yield None
                continue
            if isinstance(item, BaseException):
                raise item
            running -= item is None
            yield item

    def close(self) -> None:
        """Stop reading and close the sources. One that is blocked on a pipe is left behind."""
        self._stopped.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(timeout=5)

    def _run(self, sources: list[Source]) -> None:
        with ExitStack() as open_sources:
            try:
                for source in sources:
                    open_sources.callback(source.close)
                    self._read(source)
                self._put(None)
            except BaseException as error:
                self._put(error)
            # The last checkpoint's positions must reach the sources before they close.
            self._stopped.wait()

    def _read(self, source: Source) -> None:
        state = self._current()
        while not state.schema.bound:
            self._narrow(source, state)
            if (sample := source.sample(state.schema.fields())) is not None:
                state = self._bind(sample)
            elif not self._follow or self._stopped.wait(0.2):
                return
            else:
                state = self._current()
        self._narrow(source, state)
        encoder = Encoder(state, self._follow, self._adds)
        batches = source.read(state.schema.fields(), self._positions.get(source.name))
        with closing(batches):
            for batch in batches:
                pieces: Iterable[Piece] = encoder.pieces(batch)
                # Lines are quick to read and slow to add, so this thread has the time for them.
                pieces = list(pieces) if encoder.keeps_texts else pieces
                if not self._put(SourceBatch(source, batch, pieces)):
                    return

    def _narrow(self, source: Source, state: State) -> None:
        if not self._needs_filtered and (condition := state.schema.filter()) is not None:
            source.narrow(condition.may_hold)

    def _put(self, item: SourceBatch | BaseException | None) -> bool:
        while not self._stopped.is_set():
            with suppress(queue.Full):
                self._queue.put(item, timeout=_TICK)
                return True
        return False
