"""The sink for kafka:// addresses."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import msgspec
import pyarrow as pa

from streamcore import SourceError, StreamcoreWarning, UsageError
from streamcore.runtime import ReadOptions, Sink
from streamcore.toolkit import json_values, python_values

from ..bounds import LATEST
from ..remote.properties import Properties
from .address import Address
from .clients.base import Consumer, Producer, Witness
from .clients.choice import client_library
from .position import Position

#: What goes with each committed offset: the cluster's id, the topic's, and the last message read.
_Note = tuple[str | None, str | None, Witness | None]


class KafkaSink(Sink):
    """Sends each record as JSON; or, given a `_value` column, each message as it is.

    To resume, it commits the input's offsets to the group of that name, in the output's transaction.
    """

    def __init__(self, location: str, options: ReadOptions) -> None:
        self._address, self._group = Address.parse(location), options.resume
        self._library, self._properties = (
            client_library(options),
            Properties.read(options.kafka_config),
        )
        self._producer: Producer = self._library.Producer(
            self._address, self._properties, self._group
        )
        self._cluster_id: str | None = None
        self._accepts_gap = options.accept_gap

    def write(self, records: pa.Table) -> None:
        send, count = self._producer.send, self._producer.partitions
        self._producer.begin()
        if "_value" not in records.column_names:
            self._producer.send_plain(json_values(records), [None] * len(records))
            return
        if "_timestamp" in records.column_names:
            times = records["_timestamp"].cast(pa.int64())
            records = records.drop_columns("_timestamp").append_column("_timestamp", times)
        values, keys, *rest = (
            python_values(records[name]) if name in records.column_names else [None] * len(records)
            for name in ("_value", "_key", "_timestamp", "_partition", "_headers")
        )
        if all(column.count(None) == len(column) for column in rest):
            self._producer.send_plain(values, keys)
            return
        for value, key, time, partition, headers in zip(values, keys, *rest, strict=True):
            pairs = headers and [(header["key"], header["value"]) for header in headers]
            send(value, key, time, partition and partition % count, pairs)

    def resume(self, sources: Sequence[str]) -> Mapping[str, Any]:
        positions = {}
        for source in sources:
            if (topic := source.removeprefix("kafka:")) == source:
                raise UsageError(
                    "--resume to a topic needs a topic as its source. From files, write to a file"
                )
            with closing(self._consumer(topic)) as consumer:
                if (about := consumer.describe()) is None:
                    raise self._elsewhere(topic)
                self._cluster_id = about.cluster_id
                if committed := consumer.committed(about.partitions):
                    positions[source] = _position(committed)
            if not committed and self._was_written():
                self._start_without_offsets(topic)
        return positions

    def commit(self, positions: Mapping[str, Any]) -> None:
        offsets = {}
        for source, at in positions.items():
            topic = source.removeprefix("kafka:")
            if at.cluster_id != self._cluster_id:
                raise self._elsewhere(topic)
            for partition, offset in at.offsets.items():
                note = msgspec.json.encode((at.cluster_id, at.topic_id, at.epochs.get(partition)))
                offsets[topic, partition] = offset, note.decode()
        self._producer.begin()
        self._producer.commit(offsets)

    def close(self, *, failed: bool = False) -> None:
        with suppress(*([SourceError] if failed else [])):
            if self._producer.is_in_transaction and not failed:
                self._producer.commit({})
            self._producer.finish()

    def _consumer(self, topic: str) -> Consumer:
        address = replace(self._address, topic=topic)
        consumer: Consumer = self._library.Consumer(address, self._properties, self._group)
        return consumer

    def _was_written(self) -> bool:
        """By the end offsets, which outlast the messages."""
        with closing(self._consumer(self._address.topic)) as consumer:
            return any(consumer.offsets_at(range(self._producer.partitions), LATEST).values())

    def _start_without_offsets(self, topic: str) -> None:
        """Kafka keeps no trace of offsets that it has dropped, so only the output can tell of them."""
        fault = (
            f"the group {self._group} has no offsets in {topic}, though {self._address.topic} has "
            "been written to. If an earlier run did that, Kafka has dropped its offsets, and "
            "starting again may skip or repeat messages"
        )
        if not self._accepts_gap:
            raise SourceError(
                f"{fault}. Give --accept-gap once, with --start if not from the earliest offset"
            )
        warnings.warn(f"{fault}. Going on, as --accept-gap allows", StreamcoreWarning, 1)

    def _elsewhere(self, topic: str) -> UsageError:
        return UsageError(
            f"--resume needs {topic} and {self._address.topic} on one cluster, since a transaction "
            "cannot span two"
        )


def _position(committed: Mapping[int, tuple[int, str]]) -> Position:
    """An offset that was set with Kafka's own tools has no note, and is taken as it is."""
    notes: dict[int, _Note] = {}
    for partition, (_, text) in committed.items():
        with suppress(msgspec.DecodeError):
            notes[partition] = msgspec.json.decode(text, type=_Note)
    cluster_id, topic_id, _ = next(iter(notes.values()), (None, None, None))
    epochs = {partition: last for partition, (*_, last) in notes.items() if last is not None}
    return Position(
        cluster_id, topic_id, {p: offset for p, (offset, _) in committed.items()}, epochs
    )
