"""A state from each task, merged in two steps.

A task's only effect is the state that it returns, and Spark keeps one attempt's. So a retried
task counts once.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeAlias

import msgspec
import pyarrow as pa
from pyspark import TaskContext

from ...errors import DataError, UsageError
from ...records.schema import Schema
from ...state.pooling import pooled
from ...state.state import State, Tally
from ...store.saving import encode_state
from ...store.statefile import decode_state

#: From an empty state and a task's rows to the state with those. None if it cannot settle a schema.
Fill: TypeAlias = Callable[[State, Iterator[pa.RecordBatch]], State | None]
_Outcome: TypeAlias = State | Exception | None

_MERGERS = 8
# In place of a state, from tasks that could not settle one schema between them.
_UNSETTLED = b""
# And before the message of one whose input was at fault.
_FAULT = b"!"
_SHARD = "shard long, state binary"


def filled_by_tasks(state: State, df: Any, fill: Fill, count: int | None = None) -> State | None:
    """A state like this one, of what the partitions' tasks took. None unless they settle one schema.

    `count` is the number of partitions, if that is known.
    """
    function = state.space.function
    # Only the driver writes to a history.
    blank = state.emptied().with_archive(None)
    shards = df.mapInArrow(functools.partial(_fill, fill, encode_state(blank), function), _SHARD)
    if count is None or count > _MERGERS:
        # A fixed order, whichever task ended first, so that the result repeats.
        shards = shards.repartition(_MERGERS, "shard").sortWithinPartitions("shard")
        shards = shards.mapInArrow(functools.partial(_merge, function), _SHARD)
    merged = shards.toArrow()
    outcome = _merged(merged.sort_by("shard").to_batches(), function) if len(merged) else blank
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _fill(
    fill: Fill, blank: bytes, function: Any, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    number = TaskContext.get().partitionId()
    try:
        state = fill(_decoded(blank, function), batches)
    except (DataError, UsageError) as error:  # Trying again would not help.
        yield _shard(number, error)
        return
    if state is None or state.count or state.tally != Tally():
        yield _shard(number, state)


def _merge(function: Any, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    filled = filter(len, batches)
    if (first := next(filled, None)) is not None:
        yield _shard(first["shard"][0].as_py(), _merged(chain([first], filled), function))


def _merged(batches: Iterable[pa.RecordBatch], function: Any) -> _Outcome:
    merged, is_settled = None, True
    for blob in (each.as_py() for batch in batches for each in batch["state"]):
        if blob.startswith(_FAULT):
            return DataError(blob.removeprefix(_FAULT).decode())
        if is_settled := is_settled and blob != _UNSETTLED:
            state = _decoded(blob, function)
            if is_settled := merged is None or _settled(merged) == _settled(state):
                merged = state if merged is None else pooled(merged, state)
    return merged if is_settled else None


def _decoded(blob: bytes, function: Any) -> State:
    return decode_state(blob, "a shard", function, threads=1)  # Spark gives a task one core.


def _shard(number: int, outcome: _Outcome) -> pa.RecordBatch:
    if isinstance(outcome, Exception):
        blob = _FAULT + str(outcome).encode(errors="backslashreplace")
    else:
        blob = _UNSETTLED if outcome is None else encode_state(outcome)
    return pa.record_batch({"shard": [number], "state": [blob]})


def _settled(state: State) -> Schema:
    """Each task goes on to learn typical records of its own."""
    return msgspec.structs.replace(state.schema, typical=None)
