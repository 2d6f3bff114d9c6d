"""`streamcore changes`."""

from contextlib import ExitStack
from dataclasses import replace

from ..questions.changes.baseline import names_a_range, no_such_baseline
from ..questions.changes.comparison import comparison_for
from ..questions.changes.default_range import with_default_range
from ..questions.changes.options import ChangeOptions
from ..questions.changes.other_summary import OtherSummary
from ..questions.changes.wording import changes_lines
from ..questions.reading import read_options
from ..records.batch import hints_of
from ..runtime.saved import load_saved
from ..store.state_folder import is_saved
from .job import Job, paths_of, require_events
from .reading import (
    load_in_place_of_sources,
    question_flags,
    read_like,
    read_on_its_own_clock,
    refuse_flags,
)
from .terminal import print_report


def changes(job: Job, options: ChangeOptions, as_json: bool) -> None:
    read_options(ChangeOptions, options)
    location = _other_location(options["against"])
    other = load_saved(location, threads=job.threads) if location and is_saved(location) else None
    if any(map(is_saved, job.locations)):
        state = load_in_place_of_sources(job)
        options.update(question_flags(job))
    elif other is not None:
        refuse_flags(str(location), job.choosing, job.shaping)
        state = read_like(other, job)
        options.update(question_flags(job))
    else:
        job = job.for_logs() if _is_lines_of_text(job) else job
        # Two tables are compared by their shares, unless the user says that they have times.
        finds_time = location is None or job.shaping.metric == "tokens" or bool(job.choosing.text)
        require_events(state := read_on_its_own_clock(job, job.new_state(finds_time)))
        options["by"] = job.choosing.by
    if location is not None:
        other = other or read_like(state, replace(job, locations=[location]))
        options["against"] = OtherSummary(location, other)
    report = comparison_for(state, **with_default_range(state, options)).report()
    print_report(report, as_json, lambda: changes_lines(report))


def _other_location(against: str) -> str | None:
    """None if it names a range."""
    if names_a_range(against):
        return None
    if not (against == "-" or "://" in against or paths_of(against)):
        raise no_such_baseline(against)
    return against


def _is_lines_of_text(job: Job) -> bool:
    """Judged by a file's first records. A pipe could not be read again."""
    if (
        job.choosing.features
        or not job.can_be_reread
        or any("://" in each for each in job.locations)
    ):
        return False
    state = job.new_state()
    with ExitStack() as stack:
        for source in (sources := job.sources(state)):
            stack.callback(source.close)
        sample = sources[0].sample(state.schema.fields())
    return sample is not None and hints_of(sample).text is not None
