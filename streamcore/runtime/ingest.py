"""The loop that takes sources' records into a state, and saves it as it goes."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any

from ..errors import DataError, StateError, StreamcoreError, UsageError
from ..intake.batches import Intake
from ..intake.binding import Notify
from ..intake.rejects import Rejects
from ..records.batch import Batch, Look
from ..records.encode import EncodedRecords
from ..state.state import State
from .checkpoints import Checkpointer
from .contracts import Source
from .feed import Feed, SourceBatch, hand_over_drafts, starting_positions
from .merging import require_unread

_LAST_LOOK_SECONDS = 1.5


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
    bind: Callable[[Batch], State] | None = None,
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
        sources,
        lambda: checkpointer.state,
        bind or checkpointer.bind,
        checkpointer.state.positions,
        follow,
    )
    looks: dict[str, Look] = {}
    stopping_since = None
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
                    # What one source saw holds for the next one's events too, where neither follows.
                    looks = {} if follow else looks
                    looks |= {read.source.name: read.batch.look} if read.batch.look else {}
                    if looks:
                        checkpointer.update(partial(_having_seen, looks))
                watch(intake.latest)
                if stop is not None and stop.is_set():
                    stopping_since = stopping_since or time.monotonic()
                    if not (follow and _awaits_a_look(checkpointer.state, read, stopping_since)):
                        break
                if checkpointer.state.schema.bound:
                    checkpointer.checkpoint_if_due(checkpoint_every)
        except StreamcoreError as error:
            # What was read before the fault is good, and a pipe cannot be read again.
            if checkpointer.state.whole.count and not isinstance(error, StateError):
                checkpointer.checkpoint(is_last=True)
            elif isinstance(error, UsageError | DataError):
                checkpointer.withdraw()
            raise
        # Nothing usable means wrong options more often than not, and saving would fix them for good.
        whole = checkpointer.state.whole
        if whole.count or whole.tally.filtered or not rejects.counts:
            checkpointer.checkpoint(is_last=True)
        else:
            checkpointer.withdraw()


def _begin(checkpointer: Checkpointer, sources: Sequence[Source]) -> None:
    """Fix where each source starts. A first start is saved at once, so no crash can move it."""
    saved = checkpointer.state.positions
    with ExitStack() as on_failure:
        for source in sources:
            on_failure.callback(source.close)
        starts = starting_positions(sources, saved)
        checkpointer.update(partial(_begun, sources, starts))
        if checkpointer.is_durable:
            hand_over_drafts(checkpointer.state.drafts, sources)
        if starts.keys() - saved.keys():
            checkpointer.checkpoint()
        on_failure.pop_all()


def _begun(sources: Sequence[Source], starts: dict[str, Any], state: State) -> State:
    firsts = {name: start for name, start in starts.items() if name not in state.positions}
    return replace(
        state,
        positions={**state.positions, **starts},
        lineage=replace(state.lineage, starts={**state.lineage.starts, **firsts}),
        access=state.access.union(*(source.access for source in sources)),
    )


def _awaits_a_look(state: State, read: SourceBatch | None, since: float) -> bool:
    """A shard that stopped just after its last events would seem for ever not to have caught up."""
    if state.standing is None or time.monotonic() - since > _LAST_LOOK_SECONDS:
        return False
    look = None if read is None else read.batch.look
    return look is None or look.reached != look.ends[state.standing.shard.number]


def _having_seen(looks: dict[str, Look], state: State) -> State:
    standing = state.standing
    for source, look in looks.items():
        standing = standing and standing.after(
            source, look, state.whole.now, time.time_ns() // 1000
        )
    return state if standing is state.standing else replace(state, standing=standing)


def _advanced(read: SourceBatch, intake: Intake, before: State) -> State:
    batch, name = read.batch, read.source.name
    state = before if read.withdrawn is None else before.withdrawing(read.withdrawn)
    state = state.confirming(read.confirmed)
    state = intake.apply(state) if read.draft is None else intake.draft(state, read.draft)
    if batch.position is not None and batch.position is not state.positions.get(name):
        state = state.with_position(name, batch.position)
        require_unread(state, name)
    return state if state is before else replace(state, access=before.access | read.source.access)
