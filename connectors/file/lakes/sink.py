"""The sink for s3:// locations."""

import math
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, BinaryIO, cast

import pyarrow as pa

from streamcore import SourceError, StreamcoreWarning, UsageError
from streamcore.runtime import ReadOptions, Sink
from streamcore.toolkit import (
    UnavailableError,
    list_folder,
    open_bucket,
    reaching,
    unless_denied,
    write_object,
)

from ...waiting import still_trying
from ..formats.writing import Writer, output_format
from .parts import Parts

# A part is made when it is this old or this large, since many small objects are slow to read.
_PART_SECONDS, _PART_BYTES = 10, 128 * 1024 * 1024


class ObjectSink(Sink):
    """One object, which appears whole or not at all.

    An object cannot grow, so under `--resume` the location is a folder of parts. What was written
    after the last commit is a part of its own, which the next run removes.
    """

    def __init__(self, location: str, options: ReadOptions) -> None:
        self._store, self._path = open_bucket(location)
        self._url, self._waits_out_outages = location, options.follow
        format = output_format(location)
        if options.follow and not options.resume:
            raise UsageError(
                "an object cannot grow: with --follow give --resume NAME, to write parts"
            )
        self._parts = Parts(location, options.resume, format) if options.resume else None
        if self._parts is None:
            # A wrong bucket or wrong credentials are told before the work.
            with reaching(location, "write"), unless_denied():
                if list_folder(self._store, self._path):
                    raise UsageError(
                        f"{location} is a folder, which an object of that name would hide: give "
                        "the --resume NAME that wrote it, or write to another place"
                    )
        self._spool = _Spool(location)
        self._uncommitted: list[pa.Table] = []
        #: The positions after the records in the spool.
        self._positions: Mapping[str, Any] | None = None
        #: The parts that are whole but not yet sent, which an outage makes more than one.
        self._unsent: list[tuple[pa.Buffer, Mapping[str, Any]]] = []
        self._made_at = -math.inf

    def write(self, records: pa.Table) -> None:
        if self._parts is None:
            self._spool.write(records)
        else:
            self._uncommitted.append(records)

    def resume(self, sources: Sequence[str]) -> Mapping[str, Any]:
        return self._parts.positions if self._parts else {}

    def commit(self, positions: Mapping[str, Any]) -> None:
        if self._parts is None:
            return
        self._positions = None  # If the spool takes only some of these records, it is never sent.
        self._spool_uncommitted()
        self._positions = dict(positions)
        if time.monotonic() - self._made_at >= _PART_SECONDS or self._spool.size >= _PART_BYTES:
            try:
                self._send_committed(self._parts)
            except UnavailableError as error:
                warnings.warn(still_trying(error, self._waits_out_outages), StreamcoreWarning, 1)
            self._made_at = time.monotonic()

    def close(self, *, failed: bool = False) -> None:
        try:
            if not failed:
                self._send_everything()
            elif self._parts is not None and self._positions is not None:
                with suppress(SourceError):
                    self._send_committed(self._parts)
        finally:
            self._spool.discard()

    def _send_everything(self) -> None:
        if self._parts is None:
            with reaching(self._url, "write"):
                write_object(self._store, self._path, self._spool.finish())
            return
        self._send_committed(self._parts)
        self._spool_uncommitted()
        if len(rest := self._spool.finish()):
            self._parts.add_uncommitted(rest)

    def _spool_uncommitted(self) -> None:
        for records in self._uncommitted:
            self._spool.write(records)
        self._uncommitted.clear()

    def _send_committed(self, parts: Parts) -> None:
        positions, self._positions = self._positions, None
        if positions is not None:
            self._unsent.append((self._spool.finish(), positions))
            self._spool = _Spool(self._url)
        while self._unsent:
            parts.add(*self._unsent[0])
            del self._unsent[0]


class _Spool:
    """The records of one object, which wait in a temporary file."""

    def __init__(self, url: str) -> None:
        self._url, format = url, output_format(url)
        with self._writing():
            self._file = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self._writer = Writer(cast(BinaryIO, self._file), format)

    @property
    def size(self) -> int:
        return self._writer.size

    def write(self, records: pa.Table) -> None:
        with self._writing():
            self._writer.write(records)

    def finish(self) -> pa.Buffer:
        """The bytes. They stay on the disk, for as long as the buffer is held."""
        with self._writing(), self._file:
            self._writer.close()
            self._file.flush()
            with pa.memory_map(self._file.name) as mapped:
                return mapped.read_buffer()

    def discard(self) -> None:
        with suppress(OSError), closing(self._file):
            self._writer.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SourceError(
                f"cannot keep the records for {self._url} in {tempfile.gettempdir()}: "
                f"{error.strerror or error}. TMPDIR names another folder"
            ) from error
