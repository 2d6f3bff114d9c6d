"""`streamcore cluster`."""

from dataclasses import replace

from ..questions.clusters.auto_k.choice import FURTHEST_K
from ..questions.options import QuestionOptions
from ..questions.range.scope import make_question, parse_k
from ..state.shape import resolution_for
from .answers import check_showing, show
from .flags import Showing
from .job import Job, require_events
from .reading import read_to_the_end

_ABOUT_TIME = "last", "since", "until", "half_life", "now"


def cluster(job: Job, asking: QuestionOptions, showing: Showing) -> None:
    most = 32 if job.shaping.max_k is None else job.shaping.max_k
    if isinstance(k := parse_k(asking["k"]), int) and k > most:
        job.shaping = replace(job.shaping, max_k=k)
    check_showing(showing, job.choosing.by)
    if showing.every is not None and not job.shaping.resolution:
        job.shaping = replace(
            job.shaping, resolution=resolution_for(showing.every, job.choosing.tz)
        )
    is_timed = showing.every or any(asking.get(name) for name in _ABOUT_TIME)
    # Only a range needs the patterns, to say when each was first ever seen.
    is_part = bool(is_timed or asking["last_events"])
    state = replace(job.new_state(finds_time=bool(is_timed)), counts_patterns=is_part)
    make_question(state, **asking)
    require_events(state := read_to_the_end(job, state)[0])
    show(state, asking, showing, job.choosing.by, job.shaping.max_k or FURTHEST_K)
