"""`streamcore cluster`."""

from dataclasses import replace

from ..results.ask import parse_k
from ..runtime.ingest import ingest
from ..runtime.ledger import Ledger
from .answers import check_showing, question_for, show
from .flags import Asking, Choosing, Reading, Rejecting, Shaping, Showing
from .job import Job, rejecting, require_events
from .progress import announce_compiling, progress_bar
from .terminal import say, warn


def cluster(
    locations: list[str],
    reading: Reading,
    on_bad: Rejecting,
    choosing: Choosing,
    shaping: Shaping,
    asking: Asking,
    showing: Showing,
    threads: int | None,
) -> None:
    if isinstance(k := parse_k(asking.k), int) and k > (
        32 if shaping.max_k is None else max(shaping.max_k, 0)
    ):
        shaping = replace(shaping, max_k=k)
    job = Job(locations, reading, on_bad, choosing, shaping, threads)
    ledger = Ledger(job.new_state(), say)
    question_for(ledger.state, asking)
    check_showing(showing)
    sources = job.sources(ledger.state)
    announce_compiling()
    with (
        rejecting(ledger.state) as rejects,
        progress_bar(sources, lambda: ledger.state.count) as update,
    ):
        ingest(ledger, sources, rejects, warn, watch=update)
    require_events(ledger.state)
    show(ledger.state, asking, showing)
