"""The source for paths, globs, folders and standard input."""

import dataclasses
import glob
import math
import os
import time
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import msgspec
import pyarrow as pa

from streamcore import SourceError, StreamcoreError, UsageError
from streamcore.runtime import Batch, Fields, Look, Predecessor, Progress, ReadOptions, Source
from streamcore.toolkit import NO_FILE, OPEN, access_of, is_our_own

from ..waiting import NO_RECORDS, resting
from .bytes.content import CutShortError
from .bytes.opened import Opened
from .following.bookkeeping import refuse_part_of_table
from .following.drafts import Drafts
from .following.find_files import FoundFile, Locations, Role, is_there
from .following.follower import SETTLED, Follower, is_being_written
from .following.likeness import digest
from .following.marks import HASHED_BYTES, Mark, current_stamp, inherited
from .following.reader import FileReader
from .following.shares import in_even_runs, stream_of
from .following.tracker import Tracker
from .formats.file_format import FileFormats
from .formats.partitions import Pruning, Values
from .formats.spread import spread_of
from .lakes.delta import open_tables

_POLL = 0.1
# With thousands of files, the rest between passes grows so that looking takes 2% of a core.
_REST_PER_LOOK = 50


def open_files(locations: Sequence[str], options: ReadOptions) -> list[Source]:
    tables = list(filter(_is_table, locations))
    for location in (each for each in locations if each not in tables and not os.path.isfile(each)):
        refuse_part_of_table(os.path.abspath(location.removeprefix("file://")), _is_table)
    others = [each for each in locations if each not in tables]
    return [*open_tables(tables, options), *([FileSource(others, options)] if others else [])]


def _is_table(location: str) -> bool:
    return os.path.isdir(f"{location.removeprefix('file://')}/_delta_log")


class FileSource(Source):
    """All of a run's files are one source, so a file counts once however it is named."""

    name = "files"

    def __init__(self, locations: Sequence[str], options: ReadOptions) -> None:
        self._locations = Locations(locations, options.outputs, options.own_shard)
        #: With every shard's files, so that all shards take the same sample.
        self._all = Locations(locations, options.outputs) if options.shard else self._locations
        self._formats, self._pruning = FileFormats(options), Pruning()
        self._options = self._formats.options
        self._pipes: dict[str, Opened] = {}
        self._tracker: Tracker | None = None
        self._failing_since: dict[str, float] = {}
        if not options.follow:
            self._locations.require_files()
        #: When each followed location was last there.
        self._seen = {
            each.removeprefix("file://"): -math.inf for each in locations if options.follow
        }
        self.progress = Progress(trouble=self._awaited())
        self._drafts: Drafts | None = None
        listed = (found for found in self._locations.files() if found.is_listed)
        self.access = OPEN.union(*(access_of(f.path) if f.stamp else NO_FILE for f in listed))

    def starting_position(self, saved: Any) -> list[Mark]:
        marks = msgspec.convert(saved or [], list[Mark])
        self._tracker = Tracker(self._locations, self._options, marks)
        return self._tracker.book.position

    def taking_over(self, earlier: Sequence[Predecessor], fellow: Any) -> list[Mark]:
        shares = self._locations.shares
        assert shares is not None
        for found in (files := self._all.files()):
            if found.stamp is None:
                raise UsageError(f"{found.name} is a pipe, which cannot be read in shards")
        shares.meet(found.path for found in files)
        return inherited((each.position for each in earlier), shares.is_own)

    def split(self, count: int) -> list[tuple[list[str], Any]]:
        files = [found for found in self._locations.files() if found.is_listed]
        if any(found.stamp is None for found in files):
            return super().split(count)
        # A task counts a copy once only if it has the original too.
        streams: dict[str, list[FoundFile]] = {}
        by_opening: dict[str, str] = {}
        for found in files:
            with closing(Opened(found.name)) as opened:
                head = opened.read_at(HASHED_BYTES, 0)
            if found.role is Role.NAMED or not is_our_own(head):
                stream = by_opening.setdefault(digest(head), stream_of(found.path, ()))
                streams.setdefault(stream, []).append(found)
        sizes = {name: sum(f.stamp[1] for f in own if f.stamp) for name, own in streams.items()}
        runs = in_even_runs(sizes, count)
        return [([f.path for name in run for f in streams[name]], None) for run in runs]

    def hold_drafts(self, keys: Collection[str]) -> None:
        self._drafts = Drafts(keys)

    def narrow(self, may_match: Callable[[Values], bool]) -> None:
        self._pruning.may_match = may_match

    def sample(self, wanted: Fields) -> Batch | None:
        files = self._all.files()
        self.progress = self.progress._replace(trouble=self._awaited())
        marks = self._tracker.book.position if self._tracker else []
        skipped = {mark.stamp for mark in marks if mark.skipped}
        for found in sorted(files, key=lambda f: (self._pruning.skips(f.name), f.base is not None)):
            is_input = found.is_listed or (self._tracker and found.stamp not in skipped)
            if is_input and (batch := self._first_records(found, wanted)) is not None:
                if found.stamp is None:
                    return batch
                return dataclasses.replace(batch, spread=partial(self._spread, found, wanted))
        return None

    def read(self, fields: Fields, position: Any) -> Generator[Batch, None, None]:
        if self._tracker is None or position is not self._tracker.book.position:
            self.starting_position(position)
        assert self._tracker is not None
        if self._pruning.may_match is not None:
            names = [found.name for found in self._all.files()]
            remarks = self._pruning.confirm(names, lambda: self.sample(fields))
            self._locations.skips = self._pruning.skips
            yield Batch(NO_RECORDS, remarks=remarks)
        follower, drained = Follower(self._tracker, self._formats, fields, self._drafts), set[str]()
        reached = None
        while True:
            begun = time.thread_time()
            pipes = [found for found in follower.survey() if found.stamp is None]
            rest = max(_POLL, _REST_PER_LOOK * (time.thread_time() - begun))
            awaited, ends = self._awaited(), self._locations.ends
            if ends:
                yield Batch(NO_RECORDS, look=Look(ends, reached))
            for batch in follower.read_pass():
                self.progress = follower.progress._replace(
                    trouble=follower.progress.trouble or awaited
                )
                self.access |= follower.access
                rest = _POLL if batch.records.num_rows else rest
                yield batch
            for pipe in pipes:
                if pipe.path not in drained:
                    drained.add(pipe.path)
                    yield from self._read_pipe(pipe.name, fields)
            has_ended = not self._options.follow or drained.issuperset(self._locations.absolute)
            if (shard := self._options.own_shard) and not follower.unsettled:
                reached = ends[shard.number]
                if has_ended:  # A follower may have read what came after it looked.
                    yield Batch(NO_RECORDS, look=Look(ends, reached))
            if has_ended and not follower.unsettled:
                if remarks := self._locations.spark_logs.remarks():
                    yield Batch(NO_RECORDS, remarks=remarks)
                return
            yield from resting(_POLL if follower.unsettled else rest)

    def close(self) -> None:
        for opened in self._pipes.values():
            opened.close()

    def _spread(self, first: FoundFile, wanted: Fields) -> list[pa.Table]:
        files = (found for found in self._all.files() if found.stamp and found.is_listed)
        names = [found.name for found in files if not self._pruning.skips(found.name)]
        return spread_of(names or [first.name], Opened, FileFormats(self._options), wanted)

    def _awaited(self) -> str | None:
        """A file may be away for a moment as it is rotated, and a glob's files may all be done."""
        now = time.monotonic()
        for location in [
            each for each, seen in self._seen.items() if seen < now and is_there(each)
        ]:
            self._seen[location] = now if glob.escape(location) == location else math.inf
        missing = [location for location, seen in self._seen.items() if now - seen > SETTLED]
        return f"waiting for {', '.join(missing)}: there is no such file" if missing else None

    def _first_records(self, found: FoundFile, wanted: Fields) -> Batch | None:
        try:
            opened = self._pipes.get(found.name) or Opened(found.name)
        except SourceError:
            if current_stamp(found.path) is not None:
                raise
            return None
        try:
            return self._formats.first_records(opened, wanted, found.role is Role.NAMED)
        except StreamcoreError as error:
            since = self._failing_since.setdefault(found.path, time.monotonic())
            may_pass = isinstance(error, CutShortError) or time.monotonic() - since < SETTLED
            if not (may_pass and is_being_written(opened, self._options)):
                raise
        finally:
            if opened.is_pipe:
                self._pipes[found.name] = opened
            else:
                opened.close()
        return None

    def _read_pipe(self, path: str, fields: Fields) -> Iterator[Batch]:
        with closing(self._pipes.pop(path) if path in self._pipes else Opened(path)) as opened:
            reader = FileReader(opened, self._formats, fields, may_grow=False)
            self.access |= NO_FILE
            for batch, _ in reader.read(Mark(None, path)):
                self.progress = Progress(reader.consumed)
                yield dataclasses.replace(batch, position=None)
