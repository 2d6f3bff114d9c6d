"""Reading sources once, for a command that saves no state."""

from ..engine.state import State
from ..runtime.checkpoints import Checkpointer
from ..runtime.ingest import ingest
from .job import Job, rejecting, require_events
from .progress import announce_compiling, progress_bar
from .terminal import say, warn


def read_to_the_end(job: Job, state: State) -> State:
    checkpointer, sources = Checkpointer(state, say), job.sources(state)
    announce_compiling()
    with (
        rejecting(state) as rejects,
        progress_bar(sources, lambda: checkpointer.state.count) as update,
    ):
        ingest(checkpointer, sources, rejects, warn, watch=update)
    require_events(checkpointer.state)
    return checkpointer.state
