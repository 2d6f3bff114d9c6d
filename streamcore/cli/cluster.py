"""`streamcore cluster`."""

from dataclasses import replace

from ..engine.asking import make_question, parse_k
from ..engine.question import QuestionOptions
from ..engine.shape import can_be_resolution, period_step
from ..runtime.checkpoints import Checkpointer
from ..runtime.ingest import ingest
from .answers import check_showing, show
from .flags import Showing
from .job import Job, rejecting, require_events
from .progress import announce_compiling, progress_bar
from .terminal import say, warn


def cluster(job: Job, asking: QuestionOptions, showing: Showing) -> None:
    most = 32 if job.shaping.max_k is None else job.shaping.max_k
    if isinstance(k := parse_k(asking["k"]), int) and k > most:
        job.shaping = replace(job.shaping, max_k=k)
    check_showing(showing, job.choosing.by)
    if showing.every is not None and can_be_resolution(period_step(showing.every)):
        job.shaping = replace(job.shaping, resolution=job.shaping.resolution or showing.every)
    checkpointer = Checkpointer(job.new_state(), say)
    make_question(checkpointer.state, **asking)
    sources = job.sources(checkpointer.state)
    announce_compiling()
    with (
        rejecting(checkpointer.state) as rejects,
        progress_bar(sources, lambda: checkpointer.state.count) as update,
    ):
        ingest(checkpointer, sources, rejects, warn, watch=update)
    require_events(checkpointer.state)
    show(checkpointer.state, asking, showing, job.choosing.by)
