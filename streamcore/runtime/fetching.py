"""Reading sources again for the whole records of a few of their events."""

import msgspec
import numpy as np
import pyarrow as pa

from .._types import Array, Integers
from ..questions.range.events import with_columns
from ..records.schema import Schema
from ..sketch.stored import StoredEvents
from .reread import Rereading
from .whole_records import every_field, numbers_as_such, records_as_read


def whole_records(reading: Rereading, wanted: StoredEvents) -> list[pa.Table] | None:
    """With every field, and each one's `row` and `place`. None if the sources no longer have these events.

    They must be in the order that they came.
    """

    def adapt(schema: Schema, available: list[str]) -> Schema:
        return msgspec.structs.replace(schema, carried=every_field(schema, available))

    tables, records, done = [], 0, 0
    for batch, encoded in reading.pieces(adapt):
        count = 0 if encoded is None else len(encoded.places)
        end = int(wanted.sequence.searchsorted(reading.count + count))
        if encoded is not None and end > done:
            own, schema = wanted.sequence[done:end] - reading.count, reading.state.schema
            if not _are_the_same(wanted.take(np.arange(done, end)), encoded.events.points[own]):
                return None
            places: Integers = encoded.places[own]
            broken = np.searchsorted([bad.row for bad in batch.rejects], places, "right")
            table = records_as_read(encoded.columns, batch, schema).take(places)
            columns = {name: table[name] for name in (*schema.carried, *table.column_names)}
            added = {
                "row": records + places + broken,
                "place": list(map(batch.place, places.tolist())),
            }
            tables.append(with_columns(columns | numbers_as_such(table, schema), added))
        records, done = records + batch.records.num_rows + len(batch.rejects), end
    return tables if done == len(wanted) else None


def _are_the_same(stored: StoredEvents, points: Array) -> bool:
    """A gap may be filled otherwise on a second reading."""
    are_equal = stored.points == points
    return bool(np.all(are_equal if stored.gaps is None else are_equal | stored.gaps))
