"""`streamcore cluster`."""

from dataclasses import replace

from ..questions.clusters.auto_k.choice import FURTHEST_K
from ..questions.clusters.options import ClusterOptions
from ..questions.clusters.report import ClusterQuestion
from ..questions.reading import parse_k
from ..state.shape import resolution_for
from .answers import check_showing, show
from .flags import Showing
from .job import Job, require_events
from .reading import asks_about_time, read_to_the_end


def cluster(job: Job, options: ClusterOptions, showing: Showing) -> None:
    options["by"], every = job.choosing.by, options["every"]
    if isinstance(k := parse_k(options["k"]), int):
        job = job.for_centres(k)
    check_showing(showing, options["by"])
    if every is not None and every != "auto" and not job.shaping.resolution:
        job.shaping = replace(job.shaping, resolution=resolution_for(every, job.choosing.tz))
    is_timed = asks_about_time(options)
    # Only a range needs the patterns, to compare them and to say when each was first ever seen.
    is_part = is_timed or bool(options["last_events"])
    state = replace(job.new_state(finds_time=is_timed), counts_patterns=is_part)
    ClusterQuestion(state, options)
    require_events(state := read_to_the_end(job, state)[0])
    show(state, options, showing, job.shaping.max_k or FURTHEST_K)
