"""Arrow IPC files and streams, Feather among them."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa

from streamcore.runtime import Batch, Fields

from ..bytes.content import BLOCK_BYTES
from .binary import MOST_ROWS, reading_as, row_batch, selected, unindexed


def read_ipc(file: IO[bytes], name: str, fields: Fields | None, skip: int) -> Iterator[Batch]:
    before = 0
    with reading_as("Arrow", name):
        for batch in _batches(file):
            batch.validate(full=True)  # Its offsets are used just as they come.
            table = selected(pa.table(batch), fields, name)
            table = table if fields else table.select(unindexed(table.column_names))
            step = min(MOST_ROWS, 2 * BLOCK_BYTES * len(table) // max(1, table.nbytes) + 1)
            for start in range(max(0, skip - before), len(table), step):
                yield row_batch(table.slice(start, step), name, before + start)
            before += len(batch)


def _batches(file: IO[bytes]) -> Iterator[pa.RecordBatch]:
    is_file = file.read(6) == b"ARROW1"
    file.seek(0)
    if is_file:
        reader = pa.ipc.open_file(file)
        yield from map(reader.get_batch, range(reader.num_record_batches))
    else:
        yield from pa.ipc.open_stream(file)
