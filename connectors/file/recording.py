"""A recording as a source: its messages are decoded just as the topic's would be."""

import msgspec
import numpy as np

from streamcore._types import Mask
from streamcore.runtime import Decoded, Fields, ReadOptions
from streamcore.runtime.recording import Line, joined, topic_of

from ..kafka.bounds import Bound, parse_bound, parse_partitions
from ..kafka.client import LATEST
from ..kafka.messages import (
    Headers,
    Messages,
    as_batch,
    decoder_for,
    needs_extras,
    objects,
    split_fields,
)
from .blocks import BlockFormat, Parsed, line_column, whole_lines
from .lines import filled_lines


class Recording(BlockFormat):
    def __init__(self, head: bytes, name: str, options: ReadOptions, wanted: Fields) -> None:
        first_line = head.partition(b"\n")[0]
        self.start, self._topic = len(first_line) + 1, topic_of(first_line, name)
        self._decoder, self._envelope = decoder_for(options), split_fields(wanted)[1]
        self._start, self._stop = (
            parse_bound(options.start, "--start"),
            parse_bound(options.stop, "--stop"),
        )
        self._partitions = parse_partitions(options.partitions)

    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        used = whole_lines(buffer, final)
        texts, spans = filled_lines(*line_column(buffer, used))
        decode, lines, damaged = msgspec.json.Decoder(Line).decode, [], []
        for index, text in enumerate(texts.to_pylist()):
            try:
                lines.append(decode(text))
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                damaged.append(index)
        numbers = np.array(
            [(m.partition, m.offset, -1 if m.timestamp is None else m.timestamp) for m in lines],
            np.int64,
        )
        partitions, offsets, times = np.ascontiguousarray(numbers.reshape(-1, 3).T)
        values = objects([joined(line.value, line.value_base64) for line in lines])
        extras = objects(list(map(_extras, lines))) if needs_extras(self._envelope) else None
        messages = Messages(partitions, offsets, times, values, extras)
        chosen = np.ones(len(lines), bool) if fields is None else self._chosen(messages)
        batch = as_batch(
            messages.take(chosen),
            self._topic,
            self._decoder,
            fields and split_fields(fields)[0],
            self._envelope,
        )
        causes = {
            reject.row + earlier: reject.cause for earlier, reject in enumerate(batch.rejects)
        }
        parsed = Parsed.of(
            used, np.delete(spans, damaged, axis=0)[chosen], Decoded(batch.records, causes)
        )
        unreadable = [
            (*spans[index].tolist(), "the line is not a recorded message") for index in damaged
        ]
        return Parsed(used, parsed.records, parsed.spans, sorted([*parsed.failures, *unreadable]))

    def _chosen(self, messages: Messages) -> Mask:
        chosen = (
            np.ones(len(messages), bool) if self._start is None else _reached(messages, self._start)
        )
        if self._stop is not None:
            chosen &= ~_reached(messages, self._stop)
        return (
            chosen
            if self._partitions is None
            else chosen & np.isin(messages.partitions, list(self._partitions))
        )


def _reached(messages: Messages, bound: Bound) -> Mask:
    if bound.time is None:
        return messages.offsets >= (bound.offset or 0)
    return (messages.times >= bound.time) & (bound.time != LATEST)


def _extras(line: Line) -> tuple[bytes | None, Headers]:
    return joined(line.key, line.key_base64), [
        (h.key, joined(h.value, h.value_base64)) for h in line.headers
    ]
