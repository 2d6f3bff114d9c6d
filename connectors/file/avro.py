"""Avro container files."""

from collections.abc import Iterator
from itertools import islice
from typing import IO

from streamcore.events.records import table_of
from streamcore.extras import require
from streamcore.runtime import Batch, Fields, ReadOptions

from .binary import row_batch
from .content import CutShortError

_ROWS = 8192


def read_avro(
    file: IO[bytes], name: str, options: ReadOptions, fields: Fields | None, skip: int
) -> Iterator[Batch]:
    fastavro = require("fastavro")

    def records() -> Iterator[dict[str, object]]:
        try:
            for record in islice(fastavro.reader(file), skip, None):
                yield record if isinstance(record, dict) else {"value": record}
        except Exception as error:  # fastavro has no error type of its own for bad bytes.
            raise CutShortError(
                f"cannot read {name} as Avro: it is damaged or cut short ({error})"
            ) from error

    before, unread = skip, records()
    while run := list(islice(unread, _ROWS)):
        yield row_batch(table_of(run, fields and fields.names), name, before)
        before += len(run)
