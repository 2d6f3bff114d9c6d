"""Reading sources once, for a command that saves no state."""

from ..records.encode import EncodedRecords
from ..runtime.checkpoints import Checkpointer
from ..runtime.ingest import ingest
from ..sketch.clock import Clock
from ..state.state import State
from .job import Job, rejecting
from .progress import announce_compiling, progress_bar
from .terminal import say, warn


def read_to_the_end(job: Job, state: State) -> tuple[State, int | None]:
    """And the source's own now, which may be that of a record that was filtered out."""
    checkpointer, sources, clock = Checkpointer(state, say), job.sources(state), Clock()
    announce_compiling()
    with (
        rejecting(state, sources) as rejects,
        progress_bar(sources, lambda: checkpointer.state.count) as update,
    ):

        def watch(encoded: EncodedRecords | None) -> None:
            nonlocal clock
            if encoded is not None and encoded.times is not None and len(encoded.times):
                clock = clock.advance(encoded.times, encoded.are_stamped)
            update()

        ingest(checkpointer, sources, rejects, warn, watch=watch)
    return checkpointer.state, clock.read(None).now
