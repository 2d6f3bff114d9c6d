"""Labelling a source's records, and writing each once."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import pyarrow as pa

from .._types import Integers
from ..intake.pieces import Piece
from ..questions.anomalies.assigner import Assigner
from ..questions.range.events import spread, with_columns
from ..records.batch import Batch
from ..records.dicts import json_values
from ..records.schema import Schema
from ..records.splicing import spliced
from ..records.values import flat
from ..sketch.new_events import NewEvents
from .held_rows import HeldRows
from .lookout import Lookout
from .reread import Rereading
from .whole_records import every_field, numbers_as_such, records_as_read

_MESSAGE = "_value", "_key", "_headers"
# In seconds. Kafka forgets offsets that are not committed for days, so an idle run commits too.
_COMMIT_EVERY, _IDLE_COMMIT = 0.5, 60


@dataclass
class Scoring:
    reading: Rereading
    #: It may be replaced between batches.
    assigner: Assigner
    #: The fields to write beside the features. None for all.
    keep: Sequence[str] | None
    #: Whether a record that is bad or filtered is written too.
    keeps_unplaced: bool
    #: Whether records are messages that go on as such, with their keys and headers.
    forwards: bool
    lookout: Lookout

    def tables(self) -> Iterator[pa.Table]:
        schema = self.reading.state.schema
        self.forwards &= not set(_MESSAGE).intersection(
            (*(self.keep or ()), *schema.fields().names)
        )
        schema = msgspec.structs.replace(schema, carried=_MESSAGE if self.forwards else ())
        self.reading.state = replace(self.reading.state, schema=schema)
        for piece in self.reading.pieces(self._adapted):
            if (table := self._labelled(piece)).num_rows:
                yield table
        self.lookout.finish()

    def finished(self, table: pa.Table) -> pa.Table:
        if not self.forwards:
            return table
        if table["_value"].null_count:
            values = pa.array(json_values(table.drop_columns(list(_MESSAGE))), pa.large_binary())
        else:
            carried = self.reading.state.schema.fields().names
            values = spliced(flat(table["_value"]), table.drop_columns(list(carried)))
        return table.select(_MESSAGE[1:]).append_column("_value", values)

    def _adapted(self, schema: Schema, available: list[str]) -> Schema:
        named = every_field(schema, available) if self.keep is None else self.keep
        # Labelling needs neither times nor weights.
        condition = schema.filter()
        field = schema.time if condition is not None and schema.time in condition.fields else None
        carried = tuple(dict.fromkeys((*named, *schema.inputs, *schema.carried)))
        return msgspec.structs.replace(
            schema.for_labelling(), time=field, where=schema.where, carried=carried
        )

    def _labelled(self, piece: Piece) -> pa.Table:
        (batch, encoded), schema = piece, self.reading.state.schema
        if encoded is None:
            if not (self.keeps_unplaced and batch.rejects):
                return pa.table({})
            table = pa.table({name: pa.nulls(0) for name in schema.fields().names})
            places, events = np.empty(0, np.int64), NewEvents(self.assigner.centres[:0])
        else:
            table = records_as_read(encoded.columns, batch, schema)
            places, events = encoded.places, encoded.events
        may_splice = self.forwards and _are_as_read(table, batch)
        if self.keeps_unplaced:
            table, places = _with_rejects(table, places, batch)
        elif len(places) < table.num_rows:
            table = table.take(places)
        columns = {name: table[name] for name in (*schema.carried, *table.column_names)}
        if numbers := numbers_as_such(table, schema):
            columns, may_splice = columns | numbers, False
        found = self.assigner.columns(events)
        self.lookout.see(self.assigner, self.assigner.shares(events, found))
        # A value stays only if the output may be made by adding to it.
        if self.forwards and not (may_splice and found.keys().isdisjoint(columns)):
            columns["_value"] = pa.nulls(table.num_rows, pa.large_binary())
        return with_columns(columns, spread(found, places, table.num_rows))


def _are_as_read(table: pa.Table, batch: Batch) -> bool:
    """Whether each message's value says just what its row does."""
    read = batch.records
    if not batch.has_flat_values or table.shape != read.shape:
        return False
    for name in set(read.column_names).difference(_MESSAGE):
        own, given = table[name], read[name]
        if pa.types.is_integer(given.type) and pa.types.is_floating(own.type):
            given = given.cast(own.type, safe=False)
        if not own.equals(given):
            return False
    return True


def _with_rejects(table: pa.Table, places: Integers, batch: Batch) -> tuple[pa.Table, Integers]:
    """The table with a row inserted for each unreadable record, and where `places` are in that."""
    if not batch.rejects:
        return table, places
    count, added = table.num_rows, len(batch.rejects)
    remains = batch.remains or pa.table({table.column_names[0]: pa.nulls(added)})
    rows = np.insert(np.arange(count), [bad.row for bad in batch.rejects], count + np.arange(added))
    joined = pa.concat_tables([table, remains], promote_options="default")
    return joined.take(rows), np.flatnonzero(rows < count)[places]


def committer(reading: Rereading, sink: HeldRows) -> Callable[[], None]:
    """A function to call between batches, when all that was read has been written."""
    done, done_at = None, -math.inf

    def commit() -> None:
        nonlocal done, done_at
        interval = _IDLE_COMMIT if reading.positions == done else _COMMIT_EVERY
        if time.monotonic() - done_at >= interval:
            sink.commit(done := dict(reading.positions))
            done_at = time.monotonic()

    return commit
