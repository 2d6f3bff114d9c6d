"""A Delta table as a source: the rows that are live when it is first read, then what is appended."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from streamcore import SourceError
from streamcore.runtime import Batch, Fields, Hints, Progress, ReadOptions, Source
from streamcore.toolkit import open_bucket, reaching, require_field

from ..following.reader import NO_RECORDS
from ..formats.partitions import Values, pruning_remarks
from .delta_log import DataFile, DeltaLog
from .polling import PollingSource


class Position(msgspec.Struct, frozen=True):
    """This is saved."""

    version: int
    #: Whether this is the first version read, of which all the live files count.
    is_snapshot: bool
    #: The next file of that version, or None once it is done; and the next row of that file.
    file: int | None = 0
    row: int = 0


def is_table(url: str) -> bool:
    store, path = open_bucket(url)
    with reaching(url):
        return bool(store.get_file_info(f"{path}/_delta_log").type.name == "Directory")


def open_tables(locations: Sequence[str], options: ReadOptions) -> list[Source]:
    sources = (DeltaSource(location, options) for location in locations)
    return list({source.name: source for source in sources}.values())


class DeltaSource(PollingSource):
    def __init__(self, location: str, options: ReadOptions) -> None:
        self._log, self._options, self.follows = DeltaLog(location), options, options.follow
        self.name = f"delta:{self._log.id}"
        self._may_match: Callable[[Values], bool] = lambda values: True

    def starting_position(self, saved: Any) -> Position:
        return (
            Position(self._log.version, True) if saved is None else msgspec.convert(saved, Position)
        )

    def narrow(self, may_match: Callable[[Values], bool]) -> None:
        self._may_match = may_match

    def _first_records(self, wanted: Fields) -> Batch | None:
        log = DeltaLog(self._log.location) if self.follows else self._log
        everything, hints = (
            Fields(tuple(log.stored_names)),
            Hints(partitions=tuple(log.partition_names)),
        )
        for file in sorted(log.files_at(log.version), key=self._skips):
            for batch in _rows(log, file, everything, 0):
                if batch.records.num_rows:
                    return dataclasses.replace(batch, place=lambda _: log.location, hints=hints)
        return None

    def _read_pass(self, fields: Fields, position: Any) -> Iterator[Batch]:
        at = self.starting_position(position)
        if at.is_snapshot and at.file is not None:
            yield from self._read_files(self._log.files_at(at.version), fields, at)
        is_begun = not at.is_snapshot and at.file is not None
        version = at.version if is_begun else at.version + 1
        while True:
            commit = self._log.commit(version)
            if commit is None and (later := self._after_lost_commits(version)) is not None:
                fault = (
                    f"the log of {self._log.location} has lost versions {version} to {later - 1}"
                )
                yield Batch(NO_RECORDS, notices=[self._gap(fault)])
                version, commit = later, self._log.commit(later)
            if commit is None:
                return
            files = commit.added
            if not all(map(self._skips, commit.removed)):
                fault = f"version {version} of {self._log.location} deletes or changes rows, which a summary cannot take back"
                yield Batch(NO_RECORDS, notices=[self._gap(fault)])
                files = []
            yield from self._read_files(
                files, fields, at if version == at.version else Position(version, False)
            )
            version += 1

    def _after_lost_commits(self, version: int) -> int | None:
        """The log keeps a month or so, and a run that was stopped for longer must not wait for ever."""
        later = self._log.first_commit_after(version - 1) if version <= self._log.version else None
        return None if later == version else later

    def _gap(self, fault: str) -> str:
        if not self._options.accept_gap:
            raise SourceError(
                f"{fault}. Pass over that with --accept-gap, or start a new state file"
            )
        return f"{fault}. Passing over that"

    def _read_files(self, files: list[DataFile], fields: Fields, at: Position) -> Iterator[Batch]:
        if at.is_snapshot:
            yield Batch(
                NO_RECORDS, remarks=pruning_remarks(sum(map(self._skips, files)), len(files))
            )
        unread = [
            (n, file)
            for n, file in enumerate(files)
            if n >= (at.file or 0) and not self._skips(file)
        ]
        total = (
            None
            if self.follows
            else self.progress.done + sum(file.size for _, file in unread) or None
        )
        for number, file in unread:
            for batch in _rows(self._log, file, fields, at.row if number == at.file else 0):
                reached = msgspec.structs.replace(at, file=number, row=batch.position)
                yield dataclasses.replace(batch, position=reached)
            self.progress = Progress(self.progress.done + file.size, total)
        yield Batch(NO_RECORDS, msgspec.structs.replace(at, file=None, row=0))

    def _skips(self, file: DataFile) -> bool:
        return bool(file.partitions) and not self._may_match(file.partitions)


def _rows(log: DeltaLog, file: DataFile, fields: Fields, skip: int) -> Iterator[Batch]:
    """A file that is older than a column has nulls in it."""
    from ..formats.binary import parquet_columns, read_parquet  # Slow to import.

    name, known = f"{log.location}/{file.path}", list(log.stored_names)
    found = {field: require_field(field, known, log.location) for field in fields.names}
    with reaching(name), closing(log.open(file)) as opened:
        columns = parquet_columns(opened, name)
        stored = [log.stored_names[f] for f in found.values() if log.stored_names[f] in columns]
        for batch in read_parquet(
            opened, name, Fields(tuple(dict.fromkeys(stored or columns[:1]))), skip
        ):
            table, count = batch.records, batch.records.num_rows
            own = dict(zip(table.column_names, table.columns, strict=True))
            table = pa.table(
                {
                    wanted: pa.repeat(pa.scalar(file.partitions[field], pa.string()), count)
                    if field in file.partitions
                    else own.get(log.stored_names[field], pa.nulls(count))
                    for wanted, field in found.items()
                }
            )
            yield _live(dataclasses.replace(batch, records=table), file)


def _live(batch: Batch, file: DataFile) -> Batch:
    if file.live is None:
        return batch
    count = batch.records.num_rows
    first = batch.position - count
    is_live = np.ones(count, bool)
    known = file.live[first : first + count]
    is_live[: len(known)] = known
    rows = np.flatnonzero(is_live)
    return dataclasses.replace(
        batch,
        records=batch.records.take(rows),
        place=lambda row: batch.place(rows[row]),
        raw=lambda row: batch.raw(rows[row]),
    )
