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

from ...errors import DataError, StreamcoreWarning
from ...events.schema import bind, make_schema
from ...runtime import Batch
from ...runtime.ingest import Intake
from ...runtime.pieces import Encoder
from ...runtime.rejects import Rejects
from ...storage.state import State, Tally
from ...storage.statefile import decode_state, encode_state
from ...summary import Summary
from .columns import numbered, sample_fields, selected

_FAN_IN = 8
_SHARD = "shard long, state binary"
_SAMPLE_ROWS = 1000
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
    state = fold_in(new_state(features, weight, time, text, where, options), df)
    if not state.count and state.tally.rejected:
        raise DataError(f"no usable events: {_causes(state.tally.rejected)}")
    return Summary._of(state)


def new_state(
    features: str | Sequence[str] | None,
    weight: str | None,
    time: str | None,
    text: str | None,
    where: str | None,
    options: dict[str, Any],
) -> State:
    options = {"metric": "tokens" if text else "euclidean", **options}
    state = Summary(**options)._state
    keep, fill = options.get("keep"), options.get("fill")
    return replace(
        state,
        schema=make_schema(
            features=features,
            keep=keep,
            fill=fill,
            text=text,
            time=time,
            weight=weight,
            where=where,
        ),
    )


def fold_in(state: State, df: Any) -> State:
    """The state with the DataFrame's rows merged into it."""
    if not state.schema.bound:
        sample = selected(df, sample_fields(df, state.schema)).limit(_SAMPLE_ROWS).toArrow()
        if not sample.num_rows:
            return state
        state = replace(
            state, schema=bind(state.schema, sample, state.space, "the DataFrame", typed=True)
        )
    function = getattr(state.space, "function", None)
    blank = _packed(replace(state, stream=None, tally=Tally(), positions={}))
    rows = numbered(selected(df, state.schema.fields().names))
    shards, count = (
        rows.mapInArrow(functools.partial(_summarise, blank, function), _SHARD),
        rows.rdd.getNumPartitions(),
    )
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
    return functools.reduce(
        State.merge, (decode_state(blob, "a shard", function, 1) for blob in blobs)
    )


def _shard(number: int, state: State) -> pa.Table:
    return pa.table(
        {"shard": pa.array([number], pa.int64()), "state": pa.array([_packed(state)], pa.binary())}
    )


def _packed(state: State) -> bytes:
    return b"".join(encode_state(state))


def _causes(rejected: dict[str, int]) -> str:
    return f"{sum(rejected.values()):,} rows: " + ", ".join(
        f"{cause} ({count:,})" for cause, count in rejected.items()
    )
