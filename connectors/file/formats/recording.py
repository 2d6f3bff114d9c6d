"""A recording as a source: its messages are decoded just as the topic's would be."""

import numpy as np

from streamcore.runtime import Decoded, Fields, ReadOptions
from streamcore.toolkit import recorded_message, recorded_topic

from ...arrays import Mask
from ...bounds import LATEST, Bound, parse_bounds, parse_partitions
from ...messages import Messages, as_batch_of_parts, decoder_for, objects, split_fields
from .blocks import BlockParser, Parsed, line_column, whole_lines
from .lines import filled_lines


class Recording(BlockParser):
    is_log = True

    def __init__(self, head: bytes, name: str, options: ReadOptions, wanted: Fields) -> None:
        self._topic = recorded_topic(head.partition(b"\n")[0], name) or name
        self._decoder, self._envelope = decoder_for(options), split_fields(wanted)[1]
        self.hints = self._decoder.hints
        self._start, self._stop = parse_bounds(options)
        self._partitions = parse_partitions(options.partitions)

    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        used = whole_lines(buffer, final)
        texts, spans = filled_lines(*line_column(buffer, used))
        read = list(map(recorded_message, texts.to_pylist()))
        damaged = [index for index, line in enumerate(read) if line is None]
        lines = list(filter(None, read))
        numbers = [(p, offset, -1 if time is None else time) for p, offset, time, *_ in lines]
        partitions, offsets, times = np.array(numbers, np.int64).reshape(-1, 3).T.copy()
        values = objects([value for *_, value, _ in lines])
        keys = objects([key for *_, key, _, _ in lines])
        headers = objects([own for *_, own in lines])
        messages = Messages(partitions, offsets, times, values, keys, headers)
        chosen = np.ones(len(lines), bool) if fields is None else self._chosen(messages)
        inner = fields and split_fields(fields)[0]
        batch, split = as_batch_of_parts(
            messages.take(chosen), self._topic, self._decoder, inner, self._envelope
        )
        self.hints = batch.hints
        causes = {bad.row + earlier: bad.cause for earlier, bad in enumerate(batch.rejects)}
        own, decoded = np.delete(spans, damaged, axis=0)[chosen], Decoded(batch.records, causes)
        unreadable = [(*spans[at].tolist(), "the line is not a recorded message") for at in damaged]
        if split is not None:
            return Parsed.of_parts(used, own, split, decoded, unreadable)
        parsed = Parsed.of(used, own, decoded)
        return Parsed(used, parsed.records, parsed.spans, sorted([*parsed.failures, *unreadable]))

    def _chosen(self, messages: Messages) -> Mask:
        chosen = (
            np.ones(len(messages), bool) if self._start is None else _reached(messages, self._start)
        )
        if self._stop is not None:
            chosen &= ~_reached(messages, self._stop)
        if self._partitions is not None:
            chosen &= np.isin(messages.partitions, list(self._partitions))
        return chosen


def _reached(messages: Messages, bound: Bound) -> Mask:
    if bound.time is None:
        return messages.offsets >= (bound.offset or 0)
    return (messages.times >= bound.time) & (bound.time != LATEST)
