"""`streamcore ingest`."""

from ..errors import UsageError
from ..records.quantities import microseconds
from ..runtime.checkpoints import Checkpointer
from ..runtime.ingest import ingest as run_ingest
from ..state.notices import Announcer
from ..store.files import sole_writer
from .job import Job, rejecting, require_distinct, require_events
from .progress import announce_compiling, progress_bar, stop_on_signal
from .terminal import say, warn


def ingest(job: Job, path: str, checkpoint_every: str) -> None:
    interval = microseconds(checkpoint_every, "checkpoint_every") / 1e6
    require_distinct(path, *job.locations)
    with stop_on_signal() as stop, sole_writer(path):
        checkpointer = Checkpointer(before := job.state_at(path), say, path)
        if not before.reading["sources"]:
            raise UsageError("name a SOURCE to read")
        sources = job.sources(before, path)
        announce = Announcer(warn)
        if job.follow:
            checkpointer.on_saved.append(announce)
        announce_compiling()
        with (
            rejecting(before, sources, path, append=True) as rejects,
            progress_bar(sources, lambda: checkpointer.state.count) as update,
        ):
            run_ingest(
                checkpointer,
                sources,
                rejects,
                warn,
                follow=job.follow,
                checkpoint_every=interval,
                stop=stop,
                watch=update,
            )
    state = checkpointer.state.whole
    if checkpointer.saved is None:
        require_events(state)
    announce(state)
    say(f"took {state.count - before.whole.count:,} new events; {path} now holds {state.count:,}")
