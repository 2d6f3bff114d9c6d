"""Reading sources once, or a state file in their place, for a command that saves no state."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..errors import UsageError
from ..records.encode import EncodedRecords
from ..runtime import Source
from ..runtime.checkpoints import Checkpointer
from ..runtime.ingest import ingest
from ..runtime.saved import load_saved
from ..sketch.clock import Clock
from ..spelling import flag
from ..state.state import State
from .flags import given
from .job import Job, rejecting, require_events
from .progress import announce_compiling, progress_bar
from .terminal import say, warn

_ALSO_ASKED = "by", "where", "tz"
_ABOUT_TIME = "every", "last", "since", "until", "half_life", "now"


def asks_about_time(options: Mapping[str, Any]) -> bool:
    return any(options.get(name) for name in _ABOUT_TIME)


def read_on_its_own_clock(job: Job, state: State) -> State:
    """Now, and the time that the stream covers, are those of every record, whatever was filtered out."""
    state, clock = read_to_the_end(job, state)
    if state.stream is None or not (state.stream.timed and state.tally.filtered):
        return state
    return replace(state, stream=replace(state.stream, clock=clock))


def read_to_the_end(job: Job, state: State, sources: Sequence[Source] = ()) -> tuple[State, Clock]:
    """And the clock of all the records. `sources` are the job's, if they are open already."""
    checkpointer, sources, clock = Checkpointer(state, say), sources or job.sources(state), Clock()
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
    return checkpointer.state, clock


def read_like(state: State, job: Job) -> State:
    """A summary of the job's sources, whose events mean what those of this state do."""
    blank = job.rereading(state.with_archive(None).emptied())
    require_events(read := read_on_its_own_clock(job, blank))
    return read


def load_in_place_of_sources(job: Job) -> State:
    if len(job.locations) > 1:
        raise UsageError("give one state file, one folder of them, or sources")
    refuse_flags(job.locations[0], job.reading, job.rejecting, job.choosing, job.shaping)
    announce_compiling()
    return load_saved(job.locations[0], threads=job.threads)


def refuse_flags(path: str, *groups: Any) -> None:
    """Those that a saved summary has already settled."""
    for name in (name for group in groups for name in given(group) if name not in _ALSO_ASKED):
        raise UsageError(
            f"{flag(name)} is for reading a log or a table. {path} has settled it, so leave it out"
        )


def question_flags(job: Job) -> Any:
    """Beside a saved summary, these are options of the question, and not of reading."""
    return {name: getattr(job.choosing, name) for name in _ALSO_ASKED}
