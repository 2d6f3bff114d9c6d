"""Avro container files."""

from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from streamcore import DataError
from streamcore.runtime import Batch, Fields
from streamcore.toolkit import table_of

from ...decoders.avro import avro_library
from ..bytes.content import BLOCK_BYTES, CutShortError
from .binary import row_batch

_ROWS = 8192


def read_avro(file: IO[bytes], name: str, fields: Fields | None, skip: int) -> Iterator[Batch]:
    fastavro = avro_library()

    def runs() -> Iterator[list[Any]]:
        """Of at most `_ROWS` records, and about `BLOCK_BYTES` once unpacked."""
        run: list[Any] = []
        size, passed = 0.0, 0
        try:
            for block in fastavro.block_reader(file):
                unwanted, passed = max(0, skip - passed), passed + block.num_records
                if unwanted >= block.num_records:
                    continue
                record_bytes = block.bytes_.getbuffer().nbytes / block.num_records
                for record in islice(block, unwanted, None):
                    run.append(record if isinstance(record, dict) else {"value": record})
                    if len(run) >= _ROWS or (size := size + record_bytes) >= BLOCK_BYTES:
                        yield run
                        run, size = [], 0
            yield run
        except Exception as error:  # fastavro has no error type of its own for bad bytes.
            if "codec" in str(error):
                raise DataError(f"cannot read {name} as Avro: {error}") from None
            raise CutShortError(
                f"cannot read {name} as Avro: it is damaged or cut short ({error})"
            ) from error

    before = skip
    for run in filter(None, runs()):
        yield row_batch(table_of(run, fields and fields.names), name, before, is_open=True)
        before += len(run)
