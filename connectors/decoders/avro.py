"""Avro values, each read with the schema that wrote it."""

import io
import json
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from streamcore.runtime import Decoded, Fields
from streamcore.toolkit import require, table_of

from .registry import Registered


@cache
def avro_library() -> Any:
    """fastavro, set to read a time that Python cannot hold, such as `Long.MAX_VALUE`, as a gap."""
    readers = require("fastavro.read").LOGICAL_READERS
    readers.update({name: _or_gap(read) for name, read in readers.items()})
    return require("fastavro")


def _or_gap(read: Callable[..., Any]) -> Callable[..., Any]:
    def lenient(*arguments: Any) -> Any:
        try:
            return read(*arguments)
        except (ArithmeticError, ValueError):
            return None

    return lenient


class AvroReader:
    def __init__(self, schema: Registered) -> None:
        fastavro, named = avro_library(), dict[str, Any]()
        for text in schema.references.values():
            fastavro.parse_schema(_without_defaults(json.loads(text)), named)
        # A record of one field has that field's bytes, and unlike a union it can hold the names.
        field = {"name": "value", "type": _without_defaults(json.loads(schema.text))}
        wrapper = {"type": "record", "name": "streamcore_value", "fields": [field]}
        self._schema, self._read = fastavro.parse_schema(wrapper, named), fastavro.schemaless_reader

    def decode(self, values: Sequence[bytes], fields: Fields | None) -> Decoded:
        records, failures = [], {}
        for index, value in enumerate(values):
            try:
                wrapped = self._read(stream := io.BytesIO(value), self._schema)
            except Exception:  # fastavro has no error type of its own for bad bytes.
                wrapped = None
            if wrapped is None or stream.read(1):
                failures[index] = "the Avro does not match its schema"
            else:
                records.append(wrapped["value"] if isinstance(wrapped["value"], dict) else wrapped)
        return Decoded(table_of(records, fields and fields.names), failures)


def _without_defaults(schema: Any) -> Any:
    """Only a reader's schema uses them, and Java has long let invalid ones be registered."""
    if isinstance(schema, dict):
        return {key: _without_defaults(value) for key, value in schema.items() if key != "default"}
    return list(map(_without_defaults, schema)) if isinstance(schema, list) else schema
