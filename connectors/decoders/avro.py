"""Values in the Schema Registry wire format: a zero, a four-byte schema id, and Avro."""

import io
import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from streamcore import SourceError, StreamcoreError
from streamcore.runtime import Decoded, Decoder, Fields, Hints, ReadOptions
from streamcore.toolkit import require, table_of

from .registry import Registry


class AvroDecoder(Decoder):
    """Each value is read with the schema that wrote it, and its fields are then taken by name."""

    hints = Hints(is_open=True)

    def __init__(self, options: ReadOptions) -> None:
        self._fastavro, self._registry = require("fastavro"), Registry(options)
        self._schemas: dict[bytes, Any] = {}

    def decode(self, values: Sequence[bytes], fields: Fields | None) -> Decoded:
        records, failures, unknown = [], {}, set()
        for index, value in enumerate(values):
            key = value[1:5]
            if len(value) < 5 or value[0] != 0:
                failures[index] = "the value is not in the Schema Registry wire format"
            elif key in unknown or (schema := self._schemas.get(key) or self._fetch(key)) is None:
                unknown.add(key)
                failures[index] = "the registry has no schema with the value's id"
            else:
                try:
                    record = self._fastavro.schemaless_reader(io.BytesIO(value[5:]), schema)
                    records.append(record if isinstance(record, dict) else {"value": record})
                except Exception:  # fastavro has no error type of its own for bad bytes.
                    failures[index] = "the Avro does not match its schema"
        return Decoded(table_of(records, fields and fields.names), failures)

    def _fetch(self, key: bytes) -> Any:
        number = int.from_bytes(key)
        if (entry := self._registry.get(f"/schemas/ids/{number}")) is None:
            return None
        try:
            self._schemas[key] = self._parse(entry, {})
        except StreamcoreError:
            raise
        except Exception as error:
            raise SourceError(
                f"schema {number} of the registry is not usable Avro: {error}"
            ) from None
        return self._schemas[key]

    def _parse(self, entry: Any, named: dict[str, Any]) -> Any:
        for reference in entry.get("references") or ():
            if reference["name"] not in named:
                path = f"/subjects/{quote(reference['subject'], safe='')}/versions/{int(reference['version'])}"
                self._parse(self._registry.get(path), named)
        return self._fastavro.parse_schema(json.loads(entry["schema"]), named)
