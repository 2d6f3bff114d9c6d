"""The sink for s3:// locations."""

import math
import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, BinaryIO, Literal, cast

import msgspec
import pyarrow as pa
import pyarrow.fs

from streamcore import SourceError, UsageError
from streamcore.runtime import ReadOptions, Sink
from streamcore.toolkit import UnavailableError, list_folder, open_bucket, reaching

from ..formats.writing import Writer, output_format

# A part is made when it is this old or this large, since many small objects are slow to read.
_PART_SECONDS, _PART_BYTES = 10, 128 * 1024 * 1024


class _Committed(msgspec.Struct):
    """This is the format, so none of its names may change."""

    format: Literal["streamcore-resume"]
    version: Literal[1]
    name: str
    parts: int
    positions: dict[str, Any]


class ObjectSink(Sink):
    """One object, which appears whole or not at all. Records wait in a temporary file until then.

    An object cannot grow, so under `--resume` the location is a folder of numbered parts. A part
    counts once `_resume.json` says so, and one that a crash left beyond that is removed.
    """

    def __init__(self, location: str, options: ReadOptions) -> None:
        self._store, self._path = open_bucket(location)
        self._url, self._format, self._options = location, output_format(location), options
        if options.follow and not options.resume:
            raise UsageError(
                "an object cannot grow: with --follow give --resume NAME, to write parts"
            )
        with reaching(location, "write"):
            present = list_folder(self._store, self._path)
            self._saved = self._recover(options.resume, present) if options.resume else None
        self._pending: Mapping[str, Any] | None = None
        self._made_at, self._is_dirty = -math.inf, False
        #: The parts that are whole but not yet sent, which an outage makes more than one.
        self._sealed: list[tuple[Any, Mapping[str, Any]]] = []
        self._begin_part()

    def write(self, records: pa.Table) -> None:
        self._writer.write(records)
        self._is_dirty = True

    def resume(self, sources: Sequence[str]) -> Mapping[str, Any]:
        return self._saved.positions if self._saved else {}

    def commit(self, positions: Mapping[str, Any]) -> None:
        self._pending, self._is_dirty = dict(positions), False
        if time.monotonic() - self._made_at >= _PART_SECONDS or self._spool.tell() >= _PART_BYTES:
            with suppress(*([UnavailableError] if self._options.follow else [])):
                self._publish()
            self._made_at = time.monotonic()

    def close(self, *, failed: bool = False) -> None:
        try:
            if self._saved is None and not failed:
                self._writer.close()
                self._upload(self._spool, self._path)
            elif self._pending is not None and not self._is_dirty:
                with suppress(*([SourceError] if failed else [])):
                    self._publish()
        finally:
            self._writer.close()
            for spool in (self._spool, *(spool for spool, _ in self._sealed)):
                spool.close()

    def _begin_part(self) -> None:
        self._spool: Any = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self._writer = Writer(cast(BinaryIO, self._spool), self._format)

    def _publish(self) -> None:
        assert self._saved is not None
        self._writer.close()
        self._sealed.append((self._spool, self._pending or {}))
        self._begin_part()
        while self._sealed:
            (spool, positions), parts = self._sealed[0], self._saved.parts
            if spool.tell():
                self._upload(spool, f"{self._path}/part-{parts:08}.{self._format}")
            saved = msgspec.structs.replace(
                self._saved, parts=parts + bool(spool.tell()), positions=dict(positions)
            )
            with (
                reaching(self._url, "write"),
                self._store.open_output_stream(f"{self._path}/_resume.json") as file,
            ):
                file.write(msgspec.json.encode(saved))
            self._saved = saved
            self._sealed.pop(0)[0].close()

    def _upload(self, spool: Any, path: str) -> None:
        spool.flush()
        with reaching(self._url, "write"):
            pyarrow.fs.copy_files(spool.name, path, destination_filesystem=self._store)

    def _recover(self, name: str, present: list[Any]) -> _Committed:
        saved, names = (
            _Committed("streamcore-resume", 1, name, 0, {}),
            [f.base_name for f in present],
        )
        if "_resume.json" in names:
            with self._store.open_input_file(f"{self._path}/_resume.json") as file:
                try:
                    saved = msgspec.json.decode(file.read(), type=_Committed)
                except (msgspec.DecodeError, UnicodeError) as error:
                    raise SourceError(
                        f"{self._url}/_resume.json is damaged, or is newer: {error}"
                    ) from None
        elif names or self._store.get_file_info(self._path).is_file:
            raise UsageError(f"{self._url} was not written with --resume: write to another place")
        if saved.name != name:
            raise UsageError(
                f"{self._url} belongs to --resume {saved.name}: write to another place"
            )
        if (stray := f"part-{saved.parts:08}.{self._format}") in names:
            self._store.delete_file(os.path.join(self._path, stray))
        return saved
