"""The sink for CSV, JSON Lines and Parquet files, and for standard output."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.csv

from streamcore import SourceError, UsageError
from streamcore.runtime import ReadOptions, Sink
from streamcore.toolkit import replacing, sole_writer

from .formats.writing import Writer, output_format
from .resumable import Resumable


class FileSink(Sink):
    """The file appears whole or not at all. `-` is JSON Lines on standard output."""

    def __init__(self, location: str, options: ReadOptions | None = None) -> None:
        self._name = location.removeprefix("file://")
        self._format, self._open = output_format(location), ExitStack()
        self._resumed: Resumable | None = None
        with self._writing():
            if options is not None and options.resume:
                if location == "-" or self._format == "parquet":
                    raise UsageError("--resume writes to a .jsonl, .csv or .tsv file, or a topic")
                with ExitStack() as opening:
                    opening.enter_context(sole_writer(self._name))
                    self._resumed = Resumable(self._name, options.resume)
                    self._file: BinaryIO = opening.enter_context(self._resumed.file)
                    self._open = opening.pop_all()
            # A file that grows under `--follow` is of use only if it can be seen meanwhile.
            elif location == "-":
                self._file = sys.stdout.buffer
            elif options is not None and options.follow:
                self._file = self._open.enter_context(open(self._name, "wb"))  # noqa: SIM115
            else:
                self._file = self._open.enter_context(replacing(self._name))
        self._writer = Writer(
            self._file, self._format, self._resumed.columns if self._resumed else None
        )
        self._open.callback(self._writer.close)

    def write(self, records: pa.Table) -> None:
        with self._writing():
            self._writer.write(records)

    def resume(self, sources: Sequence[str]) -> Mapping[str, Any]:
        return self._resumed.positions if self._resumed else {}

    def commit(self, positions: Mapping[str, Any]) -> None:
        if self._resumed is not None:
            with self._writing():
                self._resumed.columns = self._writer.columns
                self._resumed.commit(positions)

    def close(self, *, failed: bool = False) -> None:
        if failed:
            self._drop_draft()
        else:
            with self._writing():
                self._open.close()

    def _drop_draft(self) -> None:
        with suppress(OSError):
            self._open.__exit__(SourceError, SourceError(), None)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise SourceError(f"cannot write {self._name}: {error.strerror or error}") from error
