"""`streamcore assign`."""

from contextlib import nullcontext

from ..engine.asking import make_question
from ..engine.question import QuestionOptions
from ..errors import DataError
from ..records.schema import make_schema
from ..runtime.plugins import open_sink
from ..runtime.reread import Rereading, labelled
from ..store.statefile import load_state
from .answers import answer_for
from .job import Job, rejecting, require_distinct
from .progress import announce_compiling, progress_bar, stop_on_signal
from .terminal import say


def assign(path: str, job: Job, asking: QuestionOptions, keep: str | None, output: str) -> None:
    require_distinct(output, path, *job.locations)
    state = job.rereading(load_state(path, threads=job.threads))
    sources = job.sources(state, path, output)
    announce_compiling()
    assigner = answer_for(state, make_question(state, **asking)).assigner
    with (
        stop_on_signal() if job.follow else nullcontext() as stop,
        rejecting(state, path, output) as rejects,
        open_sink(output, job.read_options(state)) as sink,
    ):
        reading = Rereading(state, sources, rejects, job.follow, stop)
        with progress_bar(sources, lambda: reading.count) as reading.watch:
            for table in labelled(
                reading, assigner, None if keep is None else make_schema(keep=keep).keep
            ):
                sink.write(table)
        if not (reading.count or job.follow):
            raise DataError(f"no usable events in {', '.join(job.locations[:3])}")
    say(f"labelled {reading.count:,} events")
