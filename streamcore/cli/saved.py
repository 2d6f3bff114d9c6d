"""`streamcore merge` and `export`: the commands that write what state files hold."""

import os

from ..errors import UsageError
from ..questions.range.events import weighted_table
from ..questions.range.options import EventOptions
from ..questions.range.sample import sample_for
from ..questions.range.scope import EmptySummaryError
from ..runtime import ReadOptions
from ..runtime.merging import merged
from ..runtime.plugins import open_sink
from ..runtime.saved import Saved, load_saved
from ..state.notices import about_lag, about_lost
from ..state.state import State
from ..store.files import sole_writer
from ..store.layout import MAGIC
from ..store.saving import save_state
from ..store.state_folder import StateFolder
from ..store.statefile import load_to_resume
from ..store.upkeep import in_place_of, trimmed
from .job import require_distinct
from .progress import announce_compiling
from .terminal import say, warn


def merge(paths: list[str], output: str) -> None:
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise UsageError("a file is named twice, which would count its events twice")
    if os.path.isfile(output):
        with open(output, "rb") as file:
            if not MAGIC.startswith(file.read(len(MAGIC))):
                raise UsageError(f"{output} is there already, and is not a state file")
    announce_compiling()
    with sole_writer(output):
        states = [named for path in paths for named in _states_at(path)]
        if os.path.realpath(output) != os.path.realpath(states[0][0]):
            states[0] = states[0][0], in_place_of(states[0][1], output)
        state, left_out = merged(states, are_all=any(Saved(path).is_folder for path in paths))
        save_state(trimmed(state, output), output)
    for path in left_out:
        say(f"{path} adds nothing: the others hold all of its events")
    for notice in about_lag(state.stream) + about_lost(state.stream):
        warn(notice)
    say(f"{output} holds {state.whole.count:,} events")


def _states_at(path: str) -> list[tuple[str, State]]:
    if not Saved(path).is_folder:
        return [(path, load_to_resume(path))]
    folder = StateFolder(path)
    return [(folder.path_of(name), folder.load(name, None, None)) for name in folder.required()]


def export(path: str, output: str, wants_all: bool, size: int | None, scope: EventOptions) -> None:
    require_distinct(output, path)
    state = load_saved(path)
    events, notices = sample_for(state, wants_all, size, **scope)
    if events is None or not len(events):
        raise EmptySummaryError(f"{path} is empty: it holds no events")
    for notice in notices:
        warn(notice)
    table = weighted_table(events, state.schema)
    with open_sink(output, ReadOptions(access=state.access)) as sink:
        sink.write(table)
    is_whole = state.shape.retain is None and all(value is None for value in scope.values())
    total = f"{state.count:,}" if is_whole else f"about {events.counts.sum():,.0f}"
    say(f"wrote {table.num_rows:,} weighted events, which stand for {total}")
