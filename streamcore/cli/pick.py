"""`streamcore pick`."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from ..errors import UsageError
from ..intake.rejects import Rejects
from ..progress_bars import showing_progress
from ..questions.picks.options import PickOptions
from ..questions.picks.picking import Picked, pick_from
from ..questions.reading import read_options
from ..runtime import ReadOptions
from ..runtime.fetching import whole_records
from ..runtime.plugins import open_sink
from ..runtime.reread import Rereading
from ..state.state import State
from ..store.state_folder import is_saved
from .job import Job, access_of_sources, require_distinct, require_events
from .progress import progress_bar
from .reading import asks_about_time, load_in_place_of_sources, read_to_the_end
from .terminal import say, warn


def pick(job: Job, options: PickOptions, output: str) -> None:
    count = read_options(PickOptions, options)["n"]
    require_distinct(output, *job.locations)
    if job.choosing.by:
        raise UsageError("pick takes no --by: choose a key's records with --where")
    if has_state := any(map(is_saved, job.locations)):
        state, sources = load_in_place_of_sources(job), []
        options.update({"where": job.choosing.where, "tz": job.choosing.tz})
    else:
        job = job.for_centres(count)
        state = replace(job.new_state(asks_about_time(options)), counts_patterns=False)
        sources = job.sources(state, output)
    access = state.access if has_state else access_of_sources(sources)
    with open_sink(output, ReadOptions(access=access)) as sink:
        if not has_state:
            require_events(state := read_to_the_end(job, state, sources)[0])
        with showing_progress():
            picked = pick_from(state, **options)
        tables = _whole(job, state, picked, output) if not has_state and job.can_be_reread else None
        for notice in picked.notices if tables else picked.notices_with_rows(state):
            warn(notice)
        for table in tables or [picked.table(state)]:
            sink.write(table)
    fields = "" if tables else ", each with the fields that the summary stores"
    say(f"wrote {len(picked.events):,} of {state.count:,} records{fields}")


def _whole(job: Job, state: State, picked: Picked, output: str) -> Sequence[pa.Table] | None:
    again = job.rereading(state)
    reading = Rereading(again, sources := job.sources(again, output), Rejects())
    with progress_bar(sources, lambda: reading.count) as reading.watch:
        tables = whole_records(reading, picked.events)
    if tables is None:
        warn("the input changed while it was read, so the picks' whole records cannot be fetched")
    return tables
