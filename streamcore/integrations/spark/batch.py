"""One summary from a DataFrame: a state for each partition, merged in a tree.

A task's only effect is the state that it returns, and Spark keeps one attempt's. So a retried
task counts once.
"""

import functools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import functions

from ...engine.binding import SAMPLE_ROWS, bind, frame_sample
from ...engine.intake import Intake
from ...engine.pieces import Encoder
from ...engine.rejects import Rejects
from ...engine.state import State, Tally
from ...errors import DataError, StreamcoreWarning
from ...records.schema import make_schema
from ...runtime import Batch
from ...store.statefile import decode_state, encode_state
from ...summary import Summary, state_of, summary_of
from .columns import numbered, sample_fields, selected

_FAN_IN = 8
_SHARD = "shard long, state binary"
# Spark's batches are small beside the fixed cost of encoding one.
_ROWS_AT_ONCE = 50_000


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
    schema = make_schema(**roles, **{name: options.get(name) for name in ("keep", "fill", "by")})
    return replace(state_of(summary), schema=schema)


def fold_in(state: State, df: Any) -> State:
    """The state with the DataFrame's rows merged into it."""
    if not state.schema.bound:
        sample = selected(df, sample_fields(df, state.schema)).limit(SAMPLE_ROWS).toArrow()
        if not sample.num_rows:
            return state
        state = bind(state, frame_sample(sample, "the DataFrame"))
    function = state.space.function
    # Only the driver writes to a history.
    blank = encode_state(
        replace(state, stream=None, tally=Tally(), positions={}).with_archive(None)
    )
    rows = numbered(selected(df, state.schema.fields().names))
    shards = rows.mapInArrow(functools.partial(_summarise, blank, function), _SHARD)
    count = rows.rdd.getNumPartitions()
    while count > _FAN_IN:
        count = -(-count // _FAN_IN)
        grouped = shards.repartition(
            count, group := functions.floor(functions.col("shard") / _FAN_IN)
        ).groupBy(group)
        shards = grouped.applyInArrow(_merger(function), _SHARD)
    added = _merged([blank, *_in_order(shards.toArrow())], function)
    if added.tally.rejected:
        warnings.warn(f"rejected {_causes(added.tally.rejected)}", StreamcoreWarning, stacklevel=3)
    return state.merge(added)


def _summarise(
    blank: bytes, function: Any, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    state, rejects = _merged([blank], function), Rejects()
    for table in _gathered(batches):
        table = table.rename_columns(state.schema.fields().names)
        state = Intake(Encoder(state).pieces(Batch(table)), rejects).apply(state)
    if state.count or state.tally != Tally():
        yield from _shard(TaskContext.get().partitionId(), state).to_batches()


def _gathered(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    run: list[pa.RecordBatch] = []
    for batch in batches:
        run += [batch] if batch.num_rows else []
        if sum(map(len, run)) >= _ROWS_AT_ONCE or batch.nbytes > 4_000_000:
            yield pa.Table.from_batches(run)
            run = []
    if run:
        yield pa.Table.from_batches(run)


def _merger(function: Any) -> Callable[[pa.Table], pa.Table]:
    return lambda group: _shard(
        group["shard"][0].as_py() // _FAN_IN, _merged(_in_order(group), function)
    )


def _in_order(shards: pa.Table) -> Iterator[bytes]:
    """A fixed order, whichever task ended first, so that the result repeats."""
    return (state.as_py() for state in shards.sort_by("shard")["state"])


def _merged(blobs: Iterable[bytes], function: Any) -> State:
    # Spark gives a task one core.
    states = (decode_state(blob, "a shard", function, 1) for blob in blobs)
    return functools.reduce(State.merge, states)


def _shard(number: int, state: State) -> pa.Table:
    return pa.table({"shard": [number], "state": [encode_state(state)]})


def _causes(rejected: dict[str, int]) -> str:
    return f"{sum(rejected.values()):,} rows: " + ", ".join(
        f"{cause} ({count:,})" for cause, count in rejected.items()
    )
