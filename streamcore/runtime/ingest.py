"""The loop that takes sources' records into a state, and saves it as it goes."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from ..engine.binding import Notify
from ..engine.intake import Intake
from ..engine.rejects import Rejects
from ..engine.state import State
from ..errors import DataError, StateError, StreamcoreError, UsageError
from ..records.encode import EncodedRecords
from .checkpoints import Checkpointer
from .contracts import Source
from .feed import Feed, SourceBatch


def ingest(
    checkpointer: Checkpointer,
    sources: Sequence[Source],
    rejects: Rejects,
    notify: Notify,
    *,
    follow: bool = False,
    checkpoint_every: float = 10.0,
    stop: threading.Event | None = None,
    watch: Callable[[EncodedRecords | None], None] = lambda encoded: None,
) -> None:
    """Read until the sources end or `stop` is set, then checkpoint.

    `watch` is called after each batch, and several times a second while nothing comes.
    """

    def commit(saved: State) -> None:
        for source in sources:
            if source.name in saved.positions:
                source.commit(saved.positions[source.name])

    checkpointer.on_saved.append(commit)
    _begin(checkpointer, sources)
    feed = Feed(
        sources, lambda: checkpointer.state, checkpointer.bind, checkpointer.state.positions, follow
    )
    with closing(feed):
        try:
            for read in feed:
                intake = Intake(read.pieces if read else (), rejects)
                if read is not None:
                    for notice in read.batch.notices:
                        notify(notice)
                    for remark in read.batch.remarks:
                        checkpointer.notify(remark)
                    checkpointer.update(partial(_advanced, read, intake))
                watch(intake.latest)
                if stop is not None and stop.is_set():
                    break
                if checkpointer.state.schema.bound:
                    checkpointer.checkpoint_if_due(checkpoint_every)
        except StreamcoreError as error:
            # What was read before the fault is good, and a pipe cannot be read again.
            if checkpointer.state.count and not isinstance(error, StateError):
                checkpointer.checkpoint()
            elif isinstance(error, UsageError | DataError):
                checkpointer.withdraw()
            raise
        # Nothing usable means wrong options more often than not, and saving would fix them for good.
        if checkpointer.state.count or checkpointer.state.tally.filtered or not rejects.counts:
            checkpointer.checkpoint()
        else:
            checkpointer.withdraw()


def _begin(checkpointer: Checkpointer, sources: Sequence[Source]) -> None:
    """Fix where each source starts. A first start is saved at once, so no crash can move it."""
    saved = checkpointer.state.positions
    with ExitStack() as on_failure:
        for source in sources:
            on_failure.callback(source.close)
        starts = {each.name: each.starting_position(saved.get(each.name)) for each in sources}
        starts = {name: start for name, start in starts.items() if start is not None}
        checkpointer.update(lambda state: replace(state, positions={**state.positions, **starts}))
        if starts.keys() - saved.keys():
            checkpointer.checkpoint()
        on_failure.pop_all()


def _advanced(read: SourceBatch, intake: Intake, state: State) -> State:
    state, name, position = intake.apply(state), read.source.name, read.batch.position
    if position is None or position is state.positions.get(name):
        return state
    return state.with_position(name, position)
