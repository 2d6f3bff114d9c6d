"""One summary from a DataFrame: a state for each partition, merged in two steps.

A task's only effect is the state that it returns, and Spark keeps one attempt's. So a retried
task counts once.
"""

import functools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import msgspec
import pyarrow as pa
from pyspark import TaskContext

from ...errors import DataError, StreamcoreError, StreamcoreWarning
from ...intake.batches import Intake
from ...intake.binding import SAMPLE_ROWS, bind, frame_sample, must_judge
from ...intake.pieces import Encoder
from ...intake.rejects import Rejects
from ...records.frames import select
from ...records.schema import Schema, make_schema
from ...runtime import Batch
from ...state.pooling import pooled
from ...state.state import State, Tally
from ...store.saving import encode_state
from ...store.statefile import decode_state
from ...summary import Summary, state_of, summary_of
from .columns import PLACE, numbered, sample_fields, selected

_MERGERS = 8
# In place of a state, from tasks that could not settle one schema between them.
_UNSETTLED = b""
_SHARD = "shard long, state binary"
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
    """Summarise a DataFrame on its executors.

    `features`, `weight`, `time` and `text` name columns, as the flags of those names do; a feature
    may be an array or a Spark ML vector. `options` are those of `Summary`. Rows that cannot be
    taken are counted in the result's `rejected`, with a warning.
    """
    roles = {"features": features, "weight": weight, "time": time, "text": text, "where": where}
    state = fold_in(new_state(roles, options), df)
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
    if added.tally.rejected:
        warnings.warn(f"rejected {_causes(added.tally.rejected)}", StreamcoreWarning, stacklevel=3)
    return pooled(state if state.schema.bound else replace(state, schema=added.schema), added)


def _summarised(state: State, df: Any, fields: list[str]) -> State | None:
    function = state.space.function
    # Only the driver writes to a history.
    blank = state.emptied().with_archive(None)
    task = functools.partial(_summarise, encode_state(blank), function, fields)
    shards = numbered(selected(df, fields)).mapInArrow(task, _SHARD)
    # A fixed order, whichever task ended first, so that the result repeats.
    shards = shards.repartition(_MERGERS, "shard").sortWithinPartitions("shard")
    merged = shards.mapInArrow(functools.partial(_merge, function), _SHARD).toArrow()
    return _merged(merged.sort_by("shard").to_batches(), function) if len(merged) else blank


def _summarise(
    blank: bytes, function: Any, fields: list[str], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    state, rejects, number = _decoded(blank, function), Rejects(), TaskContext.get().partitionId()
    for table in _gathered(batches):
        table = table.rename_columns(fields)
        try:
            state = bind(state, frame_sample(table.slice(0, SAMPLE_ROWS), PLACE))
        except StreamcoreError:
            yield _shard(number, None)
            return
        table = select(table, state.schema.fields().names, PLACE)
        state = Intake(Encoder(state).pieces(Batch(table)), rejects).apply(state)
    if state.count or state.tally != Tally():
        yield _shard(number, state)


def _gathered(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    run: list[pa.RecordBatch] = []
    for batch in batches:
        run += [batch] if batch.num_rows else []
        if sum(map(len, run)) >= _ROWS_AT_ONCE or batch.nbytes > 4_000_000:
            yield pa.Table.from_batches(run)
            run = []
    if run:
        yield pa.Table.from_batches(run)


def _merge(function: Any, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    filled = filter(len, batches)
    if (first := next(filled, None)) is not None:
        yield _shard(first["shard"][0].as_py(), _merged(chain([first], filled), function))


def _merged(batches: Iterable[pa.RecordBatch], function: Any) -> State | None:
    merged, is_settled = None, True
    for blob in (each.as_py() for batch in batches for each in batch["state"]):
        if is_settled := is_settled and blob != _UNSETTLED:
            state = _decoded(blob, function)
            if is_settled := merged is None or _settled(merged) == _settled(state):
                merged = state if merged is None else pooled(merged, state)
    return merged if is_settled else None


def _decoded(blob: bytes, function: Any) -> State:
    return decode_state(blob, "a shard", function, threads=1)  # Spark gives a task one core.


def _shard(number: int, state: State | None) -> pa.RecordBatch:
    blob = _UNSETTLED if state is None else encode_state(state)
    return pa.record_batch({"shard": [number], "state": [blob]})


def _causes(rejected: dict[str, int]) -> str:
    return f"{sum(rejected.values()):,} rows: " + ", ".join(
        f"{cause} ({count:,})" for cause, count in rejected.items()
    )


def _settled(state: State) -> Schema:
    """Each task goes on to learn typical records of its own."""
    return msgspec.structs.replace(state.schema, typical=None)
