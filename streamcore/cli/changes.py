"""`streamcore changes`."""

import glob
import os
from contextlib import ExitStack
from dataclasses import replace

from ..errors import UsageError
from ..questions.changes.baseline import OtherSummary, names_a_range
from ..questions.changes.comparison import comparison_for
from ..questions.changes.default_range import with_default_range
from ..questions.changes.options import ChangeOptions
from ..questions.changes.wording import changes_lines
from ..questions.reading import read_options
from ..records.batch import hints_of
from ..store.files import is_state_file
from ..store.statefile import load_state
from .job import Job, require_events
from .reading import (
    load_in_place_of_sources,
    question_flags,
    read_like,
    read_to_the_end,
    refuse_flags,
)
from .terminal import print_report


def changes(job: Job, options: ChangeOptions, as_json: bool) -> None:
    read_options(ChangeOptions, options)
    location = _other_location(options["against"])
    other = (
        load_state(location, threads=job.threads) if location and is_state_file(location) else None
    )
    if any(map(is_state_file, job.locations)):
        state = load_in_place_of_sources(job)
        options.update(question_flags(job))
    elif other is not None:
        refuse_flags(job.choosing, job.shaping)
        state = read_like(other, job)
        options.update(question_flags(job))
    else:
        job = job.for_logs() if _is_lines_of_text(job) else job
        require_events(state := read_to_the_end(job, job.new_state(finds_time=True))[0])
        options["by"] = job.choosing.by
    if location is not None:
        other = other or read_like(state, replace(job, locations=[location]))
        options["against"] = OtherSummary(location, other)
    report = comparison_for(state, **with_default_range(state, options)).report()
    print_report(report, as_json, lambda: changes_lines(report))


def _other_location(against: str) -> str | None:
    """None if it names a range."""
    if against == "-" or "://" in against or os.path.exists(against) or glob.glob(against):
        return against
    if not names_a_range(against):
        raise UsageError(
            "--against must be previous, a duration such as 1w, START..END, or a file; there is no "
            f"file {against!r}"
        )
    return None


def _is_lines_of_text(job: Job) -> bool:
    """Judged by a file's first records. A pipe could not be read again."""
    can_be_reread = all(os.path.isfile(each) or os.path.isdir(each) for each in job.locations)
    if job.choosing.features or not can_be_reread:
        return False
    state = job.new_state()
    with ExitStack() as stack:
        for source in (sources := job.sources(state)):
            stack.callback(source.close)
        sample = sources[0].sample(state.schema.fields())
    return sample is not None and hints_of(sample).text is not None
