"""Messages in bulk, and how they become a batch of records. Topics and recordings share this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from streamcore.runtime import Batch, Decoded, Decoder, Fields, ReadOptions, Reject, Split
from streamcore.toolkit import ENVELOPE, as_text, open_decoder

from .arrays import Array, Integers, Mask
from .decoders.flat_json import flat_table
from .decoders.framed import FramedDecoder
from .decoders.json import MALFORMED, JsonDecoder
from .decoders.logs import LogDecoder
from .decoders.otlp.decoder import OtlpDecoder
from .decoders.otlp.signs import is_request

Headers: TypeAlias = Sequence[tuple[str, bytes | None]] | None

_HEADERS = pa.list_(pa.struct({"key": pa.string(), "value": pa.binary()}))
_TOMBSTONE = "the message is a tombstone: it has no value"
#: A sample is so many messages, which is too many records where each message is a batch.
_SAMPLED_BYTES = 4 * 1024 * 1024


def objects(items: Sequence[Any]) -> Array:
    return np.fromiter(items, object, len(items))


@dataclass(frozen=True)
class Messages:
    partitions: Integers
    offsets: Integers
    #: In milliseconds; negative where there is none.
    times: Integers
    values: Array
    #: Both are None unless asked for, since few jobs use them.
    keys: Array | None
    headers: Array | None

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def _columns(self) -> tuple[Any, ...]:
        return self.partitions, self.offsets, self.times, self.values, self.keys, self.headers

    def take(self, rows: Integers | Mask | slice) -> "Messages":
        taken: list[Any] = [None if column is None else column[rows] for column in self._columns]
        return Messages(*taken)

    @classmethod
    def concat(cls, parts: Sequence["Messages"]) -> "Messages":
        columns = zip(*(part._columns for part in parts), strict=True)
        joined: list[Any] = [None if runs[0] is None else np.concatenate(runs) for runs in columns]
        return cls(*joined)


def needs_extras(envelope: Sequence[str], decoder: Decoder) -> bool:
    return "_key" in envelope or "_headers" in envelope or isinstance(decoder, FramedDecoder)


class _Unnamed(Decoder):
    """With no format named, a log's messages may be OTLP's requests."""

    def __init__(self, usual: Decoder, options: ReadOptions) -> None:
        self._usual, self._otlp = usual, OtlpDecoder(options, keeps_others=True)
        self.hints = usual.hints

    def decode(self, values: Sequence[bytes], fields: Fields | None) -> Decoded:
        return self._usual.decode(values, fields)

    def suited_to(self, values: list[Any], fields: Fields | None) -> Decoder:
        # Looking at each message would slow a topic of numbers.
        is_log = fields is None or fields.text or isinstance(self._usual, LogDecoder)
        return self._otlp if is_log and any(map(is_request, filter(None, values))) else self._usual


def decoder_for(options: ReadOptions) -> Decoder:
    decoder = _named_decoder(options)
    is_named = options.format or not isinstance(decoder, JsonDecoder | LogDecoder)
    return decoder if is_named else _Unnamed(decoder, options)


def _named_decoder(options: ReadOptions) -> Decoder:
    is_text = options.format in (None, "text", "json", "jsonl") and not options.schema_registry
    if is_text and options.layout and options.layout not in ("none", "container"):
        return LogDecoder(options.layout)
    implied = "text" if options.pattern else "protobuf" if options.descriptor else "json"
    if not options.format and implied == "json" and options.schema_registry:
        return FramedDecoder(options, None)
    return open_decoder("json" if options.format == "jsonl" else options.format or implied, options)


def as_batch(
    messages: Messages, topic: str, decoder: Decoder, fields: Fields | None, envelope: Sequence[str]
) -> Batch:
    """The decoded `fields` (None for all there are), and the `envelope` fields beside them."""
    return as_batch_of_parts(messages, topic, decoder, fields, envelope)[0]


def as_batch_of_parts(
    messages: Messages, topic: str, decoder: Decoder, fields: Fields | None, envelope: Sequence[str]
) -> tuple[Batch, Split | None]:
    """Also how the messages were split, if they hold batches. Each part has its message's envelope."""
    columns, metadata, flat, split = {}, None, None, None
    causes: dict[int, str] = {}
    if fields is None or fields.names or not envelope:
        values = _values(messages, decoder)
        if isinstance(decoder, _Unnamed):
            decoder = decoder.suited_to(values, fields)
        if fields is not None and "_value" in envelope and type(decoder) is JsonDecoder:
            flat = flat_table(values, fields.names)
        if (split := _split(values, decoder, is_sample=fields is None)) is not None:
            records, causes = decoder.decode_parts(split, fields)
            origins = np.array(split.origins, np.int64)
            messages = replace(messages.take(origins), values=objects(split.parts))
        else:
            records, causes = _decoded(values, decoder, fields) if flat is None else (flat, {})
        metadata = records.schema.metadata
        columns = dict(zip(records.column_names, records.columns, strict=True))
    rows = np.delete(np.arange(len(messages)), list(causes))
    if envelope:
        good = messages.take(rows) if causes else messages
        columns |= {name: _envelope_field(good, name, "_value" in envelope) for name in envelope}

    def place(index: int) -> str:
        return f"{topic} partition {messages.partitions[index]} offset {messages.offsets[index]}"

    def raw(index: int) -> str:
        return str((messages.values[index] or b"").decode(errors="backslashreplace"))

    rejects = [
        Reject(index - earlier, place(index), causes[index], raw(index))
        for earlier, index in enumerate(sorted(causes))
    ]
    table = pa.table(columns, metadata=metadata)
    batch = Batch(table, None, lambda row: place(rows[row]), lambda row: raw(rows[row]), rejects)
    bad = messages.take(np.array(sorted(causes), np.int64))
    remains = {name: _envelope_field(bad, name, "_value" in envelope) for name in envelope}
    batch = replace(
        batch,
        hints=decoder.hints,
        remains=pa.table(remains) if causes else None,
        is_log=True,
        has_flat_values=flat is not None,
    )
    return batch, split


def split_fields(fields: Fields) -> tuple[Fields, list[str]]:
    """Those of the value, and those of the envelope."""
    inner = tuple(name for name in fields.names if name not in ENVELOPE)
    return fields._replace(names=inner), [name for name in fields.names if name in ENVELOPE]


def _values(messages: Messages, decoder: Decoder) -> list[Any]:
    """Each with its frame before it, where a header holds that."""
    values: list[Any] = messages.values.tolist()
    if isinstance(decoder, FramedDecoder) and messages.headers is not None:
        for row, headers in enumerate(messages.headers.tolist()):
            if headers and values[row] is not None:
                values[row] = (dict(headers).get("__value_schema_id") or b"") + values[row]
    return values


def _split(values: list[Any], decoder: Decoder, is_sample: bool) -> Split | None:
    if decoder.split([]) is None:
        return None
    whole, size = Split([], [], {}), 0
    for index, value in enumerate(values):
        own = Split([b""], [0], {0: _TOMBSTONE}) if value is None else decoder.split([value])
        assert own is not None
        whole.failures.update({len(whole.parts) + at: why for at, why in own.failures.items()})
        whole.parts.extend(own.parts)
        whole.origins.extend([index] * len(own.parts))
        size += len(value or b"")
        if is_sample and size > _SAMPLED_BYTES and len(whole.parts) > len(whole.failures):
            break
    return whole


def _decoded(values: list[Any], decoder: Decoder, fields: Fields | None) -> Decoded:
    present: Sequence[int] = range(len(values))
    tombstones = {}
    if None in values:
        tombstones = {index: _TOMBSTONE for index in present if values[index] is None}
        present = [index for index in present if values[index] is not None]
    records, failures = decoder.decode(
        [values[index] for index in present] if tombstones else values, fields
    )
    advice = {
        MALFORMED: "the value is not JSON (for others give --format text or otlp, or --schema-registry)"
    }
    causes = {present[index]: advice.get(cause, cause) for index, cause in failures.items()}
    return Decoded(records, tombstones | causes)


def _envelope_field(messages: Messages, name: str, verbatim: bool) -> pa.Array:
    if name == "_timestamp":
        return pa.array(messages.times, pa.timestamp("ms", "UTC"), mask=messages.times < 0)
    if name == "_value":
        return pa.array(messages.values, pa.large_binary())
    if name in ("_partition", "_offset"):
        return pa.array(messages.partitions if name == "_partition" else messages.offsets)
    assert messages.keys is not None
    assert messages.headers is not None
    if name == "_headers":
        if not any(listed := messages.headers.tolist()):
            return pa.nulls(len(listed), _HEADERS)
        return pa.array([headers or None for headers in listed], _HEADERS)
    keys = pa.array(messages.keys, pa.binary())
    return keys if verbatim else as_text(keys)
