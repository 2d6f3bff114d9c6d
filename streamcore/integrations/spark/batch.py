"""One summary from a DataFrame, or from files."""

import functools
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import pyarrow as pa

from ...errors import DataError, StreamcoreError, StreamcoreWarning, UsageError
from ...intake.batches import Intake
from ...intake.binding import SAMPLE_ROWS, bind, frame_sample, must_judge
from ...intake.pieces import Encoder
from ...intake.rejects import Rejects
from ...records.frames import select
from ...records.schema import make_schema
from ...runtime import Batch
from ...state.pooling import pooled
from ...state.shape import OPEN_METRIC
from ...state.state import State
from ...summary import Summary, state_of, summary_of
from .columns import PLACE, numbered, sample_fields, selected
from .files import READING, locations_of, read_files
from .tasks import filled_by_tasks

# Spark's batches are small beside the fixed cost of encoding one.
_ROWS_AT_ONCE = 50_000
_JUDGED_ROWS = 20_000


def summarize(
    df: Any,
    features: str | Sequence[str] | None = None,
    *,
    weight: str | None = None,
    time: str | None = None,
    text: str | None = None,
    where: str | None = None,
    **options: Any,
) -> Summary:
    """Summarise a DataFrame, some files or a table on Spark's executors.

    In place of the DataFrame, `df` may be a path, a glob, an S3 address, a list of those, or a
    table's name. Each task then reads its own files, which is many times faster.

    `features`, `weight`, `time` and `text` name columns, as the flags of those names do; a feature
    may be an array or a Spark ML vector. `options` are those of `Summary`. Rows that cannot be
    taken are counted in the result's `rejected`, with a warning.
    """
    roles = {"features": features, "weight": weight, "time": time, "text": text, "where": where}
    reading = {name: options.pop(name) for name in READING if name in options}
    source = locations_of(df) if isinstance(df, str | os.PathLike | list | tuple) else df
    if isinstance(source, list):
        state = _fold_in_files(new_state(roles, options), source, reading, "metric" in options)
    elif reading:
        raise UsageError(f"{next(iter(reading))} is for files, and this is a DataFrame")
    else:
        state = fold_in(new_state(roles, options), source)
    if not state.count and state.tally.rejected:
        raise DataError(f"no usable events: {_causes(state.tally.rejected)}")
    return summary_of(state)


def new_state(roles: dict[str, Any], options: dict[str, Any]) -> State:
    """`roles` name the columns, and `options` are those of `Summary`."""
    summary = Summary(**{"metric": "tokens" if roles["text"] else "euclidean", **options})
    shared = "keep", "fill", "by", "label", "project", "date_order", "time_format", "tz", "decimal"
    schema = make_schema(**roles, **{name: options.get(name) for name in shared})
    return replace(state_of(summary), schema=schema)


def fold_in(state: State, df: Any) -> State:
    """The state with the DataFrame's rows merged into it.

    So that the DataFrame is computed only once, each task settles an open schema from its own first
    rows. Only if they disagree, or must choose, is it settled here, from a sample.
    """
    fields = sample_fields(df, state.schema)
    if must_judge(state) or (added := _summarised(state, df, fields)) is None:
        if not len(sample := selected(df, fields).limit(_JUDGED_ROWS).toArrow()):
            return state
        # These are only the first rows, so a column that is constant in them stays.
        state = bind(state, replace(frame_sample(sample, PLACE), spread=None))
        added = _summarised(state, df, list(state.schema.fields().names))
        assert added is not None
    return _with(state, added)


def _with(state: State, added: State) -> State:
    if added.tally.rejected:
        warnings.warn(f"rejected {_causes(added.tally.rejected)}", StreamcoreWarning, stacklevel=4)
    return pooled(state if state.schema.bound else replace(state, schema=added.schema), added)


def _fold_in_files(
    state: State, locations: list[str], reading: dict[str, Any], has_metric: bool
) -> State:
    if not (has_metric or state.schema.text):  # The files may be logs.
        state = replace(state, shape=msgspec.structs.replace(state.shape, metric=OPEN_METRIC))
    added = read_files(state, locations, reading)
    return _with(added.emptied().with_archive(state.settings.archive), added)


def _summarised(state: State, df: Any, fields: list[str]) -> State | None:
    fill = functools.partial(_taking, fields)
    return filled_by_tasks(state, numbered(selected(df, fields)), fill)


def _taking(fields: list[str], state: State, batches: Iterator[pa.RecordBatch]) -> State | None:
    rejects = Rejects()
    for table in _gathered(batches):
        table = table.rename_columns(fields)
        try:
            state = bind(state, frame_sample(table.slice(0, SAMPLE_ROWS), PLACE))
        except StreamcoreError:
            return None
        table = select(table, state.schema.fields().names, PLACE)
        state = Intake(Encoder(state).pieces(Batch(table)), rejects).apply(state)
    return state


def _gathered(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    run: list[pa.RecordBatch] = []
    for batch in batches:
        run += [batch] if batch.num_rows else []
        if sum(map(len, run)) >= _ROWS_AT_ONCE or batch.nbytes > 4_000_000:
            yield pa.Table.from_batches(run)
            run = []
    if run:
        yield pa.Table.from_batches(run)


def _causes(rejected: dict[str, int]) -> str:
    return f"{sum(rejected.values()):,} rows: " + ", ".join(
        f"{cause} ({count:,})" for cause, count in rejected.items()
    )
