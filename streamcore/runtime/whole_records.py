"""Records with all their fields, as they are written out again."""

import pyarrow as pa

from ..records.batch import Batch
from ..records.field_types import FieldType, typed
from ..records.filters import Columns
from ..records.names import match_field
from ..records.schema import Schema
from ..records.values import as_floats, flat, text_columns


def every_field(schema: Schema, available: list[str]) -> tuple[str, ...]:
    """The fields of a source, under the schema's names for those that it has."""
    used = {match_field(name, available): name for name in schema.fields().names}
    return tuple(used.get(name, name) for name in available)


def records_as_read(columns: Columns, batch: Batch, schema: Schema) -> pa.Table:
    """A column that has turned out to be text goes on as it was written."""
    are_text = text_columns(columns).keys() - set(schema.inputs)
    return pa.table({n: flat(batch.records[n]) if n in are_text else c for n, c in columns.items()})


def numbers_as_such(table: pa.Table, schema: Schema) -> dict[str, pa.Array]:
    """A feature that had a bad cell is still text, and the output needs one type throughout."""
    names = {feature.field for feature in schema.features if feature.inputs.get(feature.field)}
    texts = {name: flat(table[name]) for name in names if table[name].type == pa.string()}
    columns = {name: typed(each, FieldType("number"), None, True) for name, each in texts.items()}
    return {
        name: as_floats(each) if each.type == pa.string() else each
        for name, each in columns.items()
    }
