"""Encoding a batch a piece at a time, since a short record can become a very wide point."""

import dataclasses
import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from ..errors import DataError
from ..logs.lines import Lines
from ..records.batch import Batch, hints_of
from ..records.encode import EncodedRecords, encode, read_times
from ..records.faults import Faults
from ..records.filling import Filling
from ..records.values import flat
from ..sketch.texts import texts_apart
from ..spaces.tokens import Tokenised
from ..state.state import State

_PIECE_BYTES = 8 * 1024 * 1024


class Piece(NamedTuple):
    batch: Batch
    #: None for a batch with no rows.
    encoded: EncodedRecords | None


class Encoder:
    """Encodes one source's batches, which must come in order.

    If it `is_live`, they come as they happen. If it `adds`, they will be the state's own events.
    """

    def __init__(self, state: State, is_live: bool = False, adds: bool = True) -> None:
        self._is_live, self._adds = is_live, adds
        self._schema, self._space, self._previous = state.schema, state.space, state.last_time
        schema = state.schema
        #: Whether the events are lines of a log that will be sifted, so that few need become strings.
        self.keeps_texts = adds and state.space.signs and schema.text is not None
        self._has_patterns = state.has_patterns
        self._signer = state.space.tuned(threads=state.settings.threads)
        # A list that is to be projected is never made wider than it came.
        made = (f for f in schema.features if schema.is_projected and f.length is None)
        self._point_bytes = 8 * sum(feature.width for feature in (*schema.axes, *made))

    def pieces(self, batch: Batch) -> Iterator[Piece]:
        count, step = batch.records.num_rows, self._rows_at_once(batch.records)
        if not count:
            yield Piece(batch, None)
        for start in range(0, count, step):
            part = batch if count <= step else _part(batch, start, start + step)
            encoded = self._encoded(part)
            if (times := encoded.times) is not None and len(times):
                self._previous = int(times[-1])
            if encoded.learnt is not None:
                self._schema = replace(self._schema, typical=encoded.learnt)
            yield Piece(part, self._signed(encoded) if self.keeps_texts else encoded)

    def _signed(self, encoded: EncodedRecords) -> EncodedRecords:
        events, texts = encoded.events, texts_apart(encoded.events.kept)[0]
        if not self._has_patterns:
            return encoded._replace(
                events=events._replace(signatures=self._signer.signatures(texts))
            )
        lines = Lines.of_tokens(tokens := Tokenised.of(texts))
        return encoded._replace(events=events._replace(signatures=tokens.signatures, lines=lines))

    def _encoded(self, batch: Batch) -> EncodedRecords:
        schema, space = self._schema, self._space
        is_log = batch.is_log and space.name == "tokens"
        filling = Filling(schema, hints_of(batch).is_open, self._adds)
        after = partial(encode, batch.records, schema, space, keeps_texts=self.keeps_texts)
        encoded = after(self._previous, is_log, batch.decimals, filling)
        if not is_log or schema.time is None or encoded.times is None or len(encoded.times):
            return encoded
        # No line so far has a time for the others to go by.
        faults = Faults(batch.records.num_rows)
        read_times(flat(batch.records[schema.time]), schema.time, faults, schema.time_style, None)
        row = int(faults.codes.argmin())
        if self._is_live and faults.cause(row).endswith("missing"):
            return after(time.time_ns() // 1000, is_log, batch.decimals)
        raise DataError(
            f"{batch.place(row)}: none of the first lines has a time that can be read: {faults.detail(row)}"
        )

    def _rows_at_once(self, records: pa.Table) -> int:
        coded = (
            max((_longest_value(chunk.dictionary) for chunk in column.chunks), default=0)
            for column in records.columns
            if pa.types.is_dictionary(column.type)
        )
        # A batch that is large already, as it was read, gains nothing by being cut.
        room = max(_PIECE_BYTES, 2 * records.get_total_buffer_size())
        return int(max(1, room // max(1, self._point_bytes + sum(coded))))


def _longest_value(values: pa.Array) -> int:
    if values.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return int(pc.max(pc.binary_length(values)).as_py() or 0)
    return 8


def _part(batch: Batch, start: int, stop: int) -> Batch:
    is_last = stop >= batch.records.num_rows
    own = [
        at
        for at, bad in enumerate(batch.rejects)
        if start <= bad.row and (is_last or bad.row < stop)
    ]
    return dataclasses.replace(
        batch,
        records=batch.records.slice(start, stop - start),
        place=lambda row: batch.place(start + row),
        raw=lambda row: batch.raw(start + row),
        rejects=[batch.rejects[at]._replace(row=batch.rejects[at].row - start) for at in own],
        remains=batch.remains.take(pa.array(own, pa.int64())) if batch.remains else None,
    )
