"""`streamcore query`, `merge` and `export`: the commands that read only state files."""

import os

from ..engine.asking import EmptySummaryError
from ..engine.question import QuestionOptions
from ..errors import DataError, UsageError
from ..results.tables import weighted_table
from ..runtime import ReadOptions
from ..runtime.plugins import open_sink
from ..store.container import MAGIC
from ..store.files import sole_writer
from ..store.statefile import load_state, save_state
from .answers import check_showing, show
from .flags import Showing
from .job import require_distinct
from .progress import announce_compiling
from .terminal import say


def query(path: str, asking: QuestionOptions, showing: Showing, threads: int | None) -> None:
    check_showing(showing)
    announce_compiling()
    show(load_state(path, threads=threads), asking, showing)


def merge(paths: list[str], output: str) -> None:
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise UsageError("a file is named twice, which would count its events twice")
    if os.path.isfile(output):
        with open(output, "rb") as file:
            if not MAGIC.startswith(file.read(len(MAGIC))):
                raise UsageError(f"{output} is there already, and is not a state file")
    announce_compiling()
    with sole_writer(output):
        merged = load_state(paths[0])
        for path in paths[1:]:
            try:
                merged = merged.merge(load_state(path))
            except DataError as error:
                raise DataError(f"{paths[0]} and {path}: {error}") from error
        save_state(merged, output)
    say(f"{output} holds {merged.count:,} events")


def export(path: str, output: str) -> None:
    require_distinct(output, path)
    state = load_state(path)
    if state.stream is None or not state.stream.parts:
        raise EmptySummaryError(f"{path} is empty: it holds no events")
    table = weighted_table(state.stream.coreset, state.schema)
    with open_sink(output, ReadOptions()) as sink:
        sink.write(table)
    say(f"wrote {table.num_rows:,} weighted events, which stand for {state.count:,}")
