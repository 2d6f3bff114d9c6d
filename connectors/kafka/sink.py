"""The sink for kafka:// addresses."""

from contextlib import suppress

import msgspec
import pyarrow as pa

from streamcore import SourceError
from streamcore.runtime import ReadOptions, Sink

from ..remote import Properties
from .address import Address
from .clients.base import Producer
from .clients.choice import client_library


class KafkaSink(Sink):
    """Sends each record as JSON; or, given a `_value` column, each message as it is."""

    def __init__(self, location: str, options: ReadOptions) -> None:
        address, properties = Address.parse(location), Properties.read(options.kafka_config)
        self._producer: Producer = client_library(options).Producer(address, properties)

    def write(self, records: pa.Table) -> None:
        send, count = self._producer.send, self._producer.partitions
        if "_value" not in records.column_names:
            for value in map(msgspec.json.Encoder(enc_hook=str).encode, records.to_pylist()):
                send(value, None, None, None, None)
            return
        if "_timestamp" in records.column_names:
            times = records["_timestamp"].cast(pa.int64())
            records = records.drop_columns("_timestamp").append_column("_timestamp", times)
        for message in records.to_pylist():
            partition, headers = message.get("_partition"), message.get("_headers")
            send(
                message["_value"],
                message.get("_key"),
                message.get("_timestamp"),
                None if partition is None else partition % count,
                headers and [(header["key"], header["value"]) for header in headers],
            )

    def close(self, *, failed: bool = False) -> None:
        with suppress(*([SourceError] if failed else [])):
            self._producer.finish()
