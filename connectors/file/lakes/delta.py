"""A Delta table as a source: the rows that are live when it is first read, then what is appended."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice, takewhile
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from streamcore import SourceError
from streamcore.runtime import (
    Batch,
    Fields,
    Hints,
    Look,
    Predecessor,
    Progress,
    ReadOptions,
    Shard,
    Source,
)
from streamcore.toolkit import (
    flattened,
    list_folder,
    open_bucket,
    reaching,
    require_field,
    unless_denied,
)

from ...bounds import ENDLESS
from ...waiting import NO_RECORDS
from ..following.shares import in_even_runs
from ..formats.partitions import Values, pruning_remarks
from ..formats.spread import MOST_FILES, evenly
from .delta_columns import Column, names_in_file
from .delta_log import DataFile, DeltaLog, remaking
from .polling import PollingSource

_PREFIX = "delta:"


class Position(msgspec.Struct, frozen=True):
    """This is saved."""

    version: int
    #: Whether this is the first version read, of which all the live files count.
    is_snapshot: bool
    #: The next file of that version, or None once it is done; and the next row of that file.
    file: int | None = 0
    row: int = 0
    #: The table's `metaData.id`, and where it was last read.
    table: str = ""
    address: str = ""
    #: The stored name of each field that is read, where it differs.
    columns: dict[str, str] = {}
    #: Where the shards under earlier Ns stopped: each one's number and N, and its `place`.
    inherited: tuple[tuple[int, int, int, int, int], ...] = ()
    #: For a task that reads only some of a snapshot's files: the one after its last.
    end: int | None = None

    @property
    def place(self) -> tuple[int, int, int]:
        return self.version, ENDLESS if self.file is None else self.file, self.row


def is_table(url: str) -> bool:
    store, path = open_bucket(url)
    with reaching(url), unless_denied():
        return bool(list_folder(store, f"{path}/_delta_log", recursive=False))
    return False


def open_tables(locations: Sequence[str], options: ReadOptions) -> list[Source]:
    sources = (DeltaSource(location, options) for location in locations)
    return list({source.name: source for source in sources}.values())


class DeltaSource(PollingSource):
    def __init__(self, location: str, options: ReadOptions) -> None:
        self._log, self._options, self.follows = DeltaLog(location), options, options.follow
        self.name = f"{_PREFIX}{self._log.id}"
        self._may_match: Callable[[Values], bool] = lambda values: True
        self._notices: list[str] = []
        self._shard = options.own_shard

    def own_position(self, positions: Mapping[str, Any]) -> Any:
        if self.name in positions:
            return positions[self.name]
        for name in (name for name in positions if name.startswith(_PREFIX)):
            if (other := msgspec.convert(positions[name], Position)).address == self._log.address:
                fault = remaking(self._log.location, other.table, self._log.id)
                self._notices = [self._gap(fault, "adding the new table's rows to the old one's")]
        return None

    def starting_position(self, saved: Any) -> Position:
        at = (
            Position(self._log.version, True) if saved is None else msgspec.convert(saved, Position)
        )
        return replace(at, table=self._log.id, address=self._log.address)

    def taking_over(self, earlier: Sequence[Predecessor], fellow: Any) -> Any:
        """All shards go through the same files, since a compaction mixes the rows of their shares."""
        if fellow is not None or not earlier:
            return fellow
        among = earlier[-1].shard.among
        last = list(takewhile(lambda each: each.shard.among == among, reversed(earlier)))
        stops = [msgspec.convert(each.position, Position) for each in last]
        start = msgspec.convert(last[0].start or last[0].position, Position)
        places = ((*each.shard, *at.place) for each, at in zip(last, stops, strict=True))
        first = min(stops, key=lambda at: at.place) if len(last) >= among else start
        return replace(first, row=0, inherited=(*start.inherited, *places))

    def split(self, count: int) -> list[tuple[list[str], Any]]:
        files, at = self._log.files_at(self._log.version) or [], self.starting_position(None)
        sizes = {number: file.size for number, file in enumerate(files) if not self._skips(file)}
        runs = in_even_runs(sizes, count)
        return [([self._log.address], replace(at, file=run[0], end=run[-1] + 1)) for run in runs]

    def narrow(self, may_match: Callable[[Values], bool]) -> None:
        self._may_match = may_match

    def _first_records(self, wanted: Fields) -> Batch | None:
        log = self._current_log()
        hints = Hints(partitions=tuple(log.partition_names))
        files, every = log.files_at(log.version) or (), {name: name for name in log.columns}

        def spread() -> list[pa.Table]:
            chosen = evenly([file for file in files if not self._skips(file)], MOST_FILES)
            return [
                batch.records for file in chosen for batch in islice(self._rows(file, every, 0), 1)
            ]

        for file in sorted(files, key=self._skips):
            for batch in self._rows(file, every, 0):
                if batch.records.num_rows:
                    return dataclasses.replace(
                        batch, place=lambda _: log.location, hints=hints, spread=spread
                    )
        return None

    def _read_pass(self, fields: Fields, position: Any) -> Iterator[Batch]:
        log, at = self._current_log(), self.starting_position(position)
        is_alone = self._shard is None and at.end is None
        if is_alone and at.is_snapshot and (at.file, at.row) == (0, 0):
            # Nothing has been taken, and the files of an older version may be gone.
            at = replace(at, version=log.version)
        names = {name: _present_name(log, name, at) for name in fields.names}
        stored = {name: log.columns[now].stored for name, now in names.items()}
        at = replace(at, columns={name: own for name, own in stored.items() if own != name})
        notices, self._notices = self._notices, []
        if at.version > log.version:
            fault = f"{log.location} has gone back to version {log.version}, from {at.version}"
            notices.append(self._gap(fault, "taking what is appended from now on"))
            at = _after(at, log.version)
        yield Batch(NO_RECORDS, None if at == position else at, notices=notices)
        if at.is_snapshot and at.file is not None:
            yield from self._read_snapshot(names, at)
        if at.end is not None:
            return
        version = at.version + (at.is_snapshot or at.file is None)
        while version <= log.version:
            if (commit := log.commit(version)) is None:
                # The log keeps a month or so.
                last = log.first_commit_after(version) - 1
                fault = f"the log of {log.location} has lost versions {version} to {last}"
                notice = self._gap(fault, "passing over the rows that they added")
                yield Batch(NO_RECORDS, _after(at, last), notices=[notice])
                version = last
            elif not all(map(self._skips, commit.removed)):
                fault = f"version {version} of {log.location} deletes or changes rows, which a summary cannot take back"
                notice = self._gap(fault, "passing over that whole commit")
                yield Batch(NO_RECORDS, _after(at, version), notices=[notice])
            else:
                start = at if version == at.version else replace(_after(at, version), file=0)
                yield from self._read_files(commit.added, names, start)
            version += 1
        if self._shard is not None:
            yield Batch(NO_RECORDS, look=Look((version,) * self._shard.among, version))

    def _current_log(self) -> DeltaLog:
        if self.follows:
            self._log.refresh()
        return self._log

    def _gap(self, fault: str, way_on: str) -> str:
        if not self._options.accept_gap:
            raise SourceError(
                f"{fault}. Start a new state file to read the table as it is now, or go on with "
                f"--accept-gap, {way_on}"
            )
        return f"{fault}. {way_on.capitalize()}"

    def _read_snapshot(self, names: dict[str, str], at: Position) -> Iterator[Batch]:
        if (files := self._log.files_at(at.version)) is None:
            fault = f"the log of {self._log.location} has lost version {at.version}, which was only partly read"
            notice = self._gap(fault, "passing over the rest of its rows")
            yield Batch(NO_RECORDS, _after(at, at.version), notices=[notice])
            return
        yield Batch(NO_RECORDS, remarks=pruning_remarks(sum(map(self._skips, files)), len(files)))
        yield from self._read_files(files, names, at)

    def _read_files(
        self, files: list[DataFile], names: dict[str, str], at: Position
    ) -> Iterator[Batch]:
        unread = [
            (n, file)
            for n, file in enumerate(files)
            if (at.file or 0) <= n < (at.end or ENDLESS) and not self._skips(file)
            if self._first_row(file, n, at) is not None
        ]
        total = (
            None
            if self.follows
            else self.progress.done + sum(file.size for _, file in unread) or None
        )
        for number, file in unread:
            for batch in self._rows(file, names, self._first_row(file, number, at) or 0):
                is_done = batch.position is None
                reached = replace(at, file=number + is_done, row=batch.position or 0)
                yield dataclasses.replace(batch, position=reached)
            self.progress = Progress(self.progress.done + file.size, total)
        yield Batch(NO_RECORDS, replace(at, file=None, row=0))

    def _first_row(self, file: DataFile, number: int, at: Position) -> int | None:
        """None if it is another shard's, or an earlier shard has read it."""
        name, rows = file.address.rpartition("/")[2], [at.row if number == at.file else 0]
        if self._shard is not None and self._shard.owner_of(name) != self._shard.number:
            return None
        for own, among, version, place, row in at.inherited:
            if Shard(own, among).owner_of(name) == own:
                if (version, place) > (at.version, number):
                    return None
                rows += [row] if (version, place) == (at.version, number) else []
        return max(rows)

    def _rows(self, file: DataFile, names: dict[str, str], skip: int) -> Iterator[Batch]:
        """`names` has the table's name for each wanted field. A lost file gives no position."""
        with reaching(file.address):
            if (opened := self._log.open(file)) is not None:
                with closing(opened):
                    yield from _read_file(opened, file, names, self._log.columns, skip)
            elif (count := _rows_after(file, skip)) != 0:
                rows = "the rows" if count is None else f"{count:,} row{'s' * (count > 1)}"
                fault = f"{self._log.location} no longer has {file.address}: it was vacuumed before {rows} in it could be read"
                yield Batch(NO_RECORDS, notices=[self._gap(fault, f"passing over {rows}")])

    def _skips(self, file: DataFile) -> bool:
        return bool(file.partitions) and not self._may_match(file.partitions)


def _after(at: Position, version: int) -> Position:
    return replace(at, version=version, is_snapshot=False, file=None, row=0)


def _present_name(log: DeltaLog, name: str, at: Position) -> str:
    """A column that has been renamed is still read, under the name that the summary knows."""
    if name in log.columns:
        return name
    renamed = log.name_of(at.columns.get(name, name))
    return renamed or require_field(name, list(log.columns), log.location)


def _rows_after(file: DataFile, skip: int) -> int | None:
    deleted = 0 if file.live is None else int((~file.live[skip:]).sum())
    return None if file.rows is None else file.rows - skip - deleted


def _read_file(
    opened: Any, file: DataFile, names: dict[str, str], columns: dict[str, Column], skip: int
) -> Iterator[Batch]:
    """A file that is older than a column has nulls in it."""
    from ..formats.binary import parquet_schema, read_parquet  # Slow to import.

    schema = parquet_schema(opened, file.address)
    stored = names_in_file(schema, (columns[name] for name in names.values()))
    # With none of the wanted columns, any other tells how many rows there are.
    taken = list(stored.values()) or flattened(schema.empty_table()).column_names[:1]
    for batch in read_parquet(opened, file.address, Fields(tuple(taken)), skip):
        count, table = batch.records.num_rows, {}
        for wanted, name in names.items():
            if name in file.partitions:
                table[wanted] = pa.repeat(pa.scalar(file.partitions[name], pa.string()), count)
            else:
                own = stored.get(columns[name])
                table[wanted] = pa.nulls(count) if own is None else batch.records[own]
        yield _live(dataclasses.replace(batch, records=pa.table(table)), file)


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
