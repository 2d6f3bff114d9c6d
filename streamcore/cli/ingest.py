"""`streamcore ingest`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from ..errors import UsageError
from ..records.batch import Batch
from ..records.quantities import microseconds
from ..runtime import Source
from ..runtime.checkpoints import Checkpointer
from ..runtime.ingest import ingest as run_ingest
from ..runtime.publishing import Publisher
from ..runtime.sharding import ShardRun, with_running
from ..state.notices import Announcer
from ..state.shards import Shard
from ..state.state import State
from ..store.container import Contents
from ..store.files import replacing, sole_writer
from ..store.state_folder import StateFolder
from .job import Job, rejecting, require_distinct, require_events
from .progress import announce_compiling, progress_bar, stop_on_signal
from .terminal import say, warn


def ingest(job: Job, place: str, checkpoint_every: str) -> None:
    interval = microseconds(checkpoint_every, "checkpoint_every") / 1e6
    require_distinct(place, *job.locations)
    path = _state_file(job, place)
    with stop_on_signal() as stop, sole_writer(path):
        _restore(job, path)
        checkpointer = Checkpointer(before := job.state_at(path), say, path)
        if not before.reading["sources"]:
            raise UsageError("name a SOURCE to read")
        _require_same_role(before, path)
        sources = job.sources(before, path, place)
        announce = Announcer(warn)
        if job.follow:
            checkpointer.on_saved.append(announce)
        announce_compiling()
        with (
            _among_others(job, checkpointer, sources, path, owns_folder=path != place) as bind,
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
                bind=bind,
            )
    state = checkpointer.state.whole
    # A shard is saved before it reads, and its share may be empty.
    is_all_rejected = state.standing and rejects.counts and not state.tally.filtered
    if checkpointer.saved is None or is_all_rejected:
        require_events(state)
    announce(state)
    taken = state.count - before.whole.count
    say(f"took {taken:,} new event{'s' * (taken != 1)}; {path} now holds {state.count:,}")


def _state_file(job: Job, place: str) -> str:
    is_folder = "://" not in place and (place.endswith(os.sep) or os.path.isdir(place))
    if job.sharding.shard is None:
        if is_folder:
            raise UsageError(f"{place} is a folder: name a state file, or give --shard")
        return place
    path = os.path.join(place, Shard.parse(job.sharding.shard).file_name) if is_folder else place
    if "://" not in path:
        os.makedirs(os.path.dirname(path) or os.curdir, exist_ok=True)
    return path


def _restore(job: Job, path: str) -> None:
    """A shard that has lost its disk goes on from what it published."""
    if job.sharding.shard and job.sharding.publish and not os.path.exists(path):
        folder, name = StateFolder(job.sharding.publish), Shard.parse(job.sharding.shard).file_name
        if folder.exists() and name in folder.entries():
            Contents.of(data := folder.read(name), folder.path_of(name))
            with replacing(path) as file:
                file.write(data)
            say(f"going on from {folder.path_of(name)}")


def _require_same_role(state: State, path: str) -> None:
    if "shard" not in state.reading:
        return
    shard = Shard.parse(state.reading["shard"])
    was = state.standing.shard if state.standing else None
    if was is None and state.count:
        raise UsageError(
            f"{path} is no shard. For shards to go on from it, move it into a folder of its own, and "
            "give them that folder as --state"
        )
    if was is not None and was.among == shard.among and was != shard:
        raise UsageError(f"{path} is shard {was}, not {shard}: give each shard its own state file")


@contextmanager
def _among_others(
    job: Job, checkpointer: Checkpointer, sources: Sequence[Source], path: str, owns_folder: bool
) -> Iterator[Callable[[Batch], State] | None]:
    """Publishes the state, and takes its place among the shards. Gives what settles a shard's schema."""
    reading, publisher, bind = checkpointer.state.reading, None, None
    with ExitStack() as stack:
        if place := reading.get("publish"):
            if os.path.realpath(place) == os.path.dirname(os.path.realpath(path)):
                raise UsageError(f"the state is in {place} already: leave out --publish")
            publisher = stack.enter_context(closing(Publisher(place, os.path.basename(path), warn)))
            checkpointer.on_saved.append(publisher.offer)
            publisher.start()
        if "shard" in reading:
            run = ShardRun(checkpointer, path, sources, publisher, job.state_like, owns_folder)
            stack.enter_context(run.joined(bool(job.reading.accept_gap)))
            bind = run.bind
        stack.callback(_leave, checkpointer, publisher)
        yield bind


def _leave(checkpointer: Checkpointer, publisher: Publisher | None) -> None:
    if checkpointer.saved is None or checkpointer.fault is not None:
        return
    if checkpointer.state.standing is not None:
        checkpointer.update(lambda state: with_running(state, False))
        checkpointer.checkpoint(is_last=True)
    if publisher is not None:
        publisher.send(checkpointer.saved)
