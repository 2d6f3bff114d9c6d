"""The source for s3:// locations. An object is known by its key, and is read once."""

import dataclasses
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeAlias

import msgspec

from streamcore import SourceError, StreamcoreError
from streamcore.runtime import Batch, Fields, Look, Predecessor, Progress, ReadOptions, Source
from streamcore.toolkit import UnavailableError, is_our_own, open_bucket, reaching

from ...waiting import NO_RECORDS
from ..bytes.content import contents_of
from ..bytes.opened import OpenedObject
from ..following.bookkeeping import refuse_part_of_table
from ..following.drafts import Drafts
from ..following.likeness import digest, last_bytes
from ..following.marks import HASHED_BYTES, Mark
from ..following.reader import FileReader
from ..following.shares import FileShares, in_even_runs
from ..following.spark_log import SparkLogs
from ..formats.file_format import FileFormats
from ..formats.partitions import Pruning, Values
from ..formats.spread import spread_of
from .delta import is_table, open_tables
from .find_objects import FoundObject, objects_at
from .polling import PollingSource

# Batches wait for one request, which shows that they all came from one version of the object.
_HELD_BYTES, _HELD_SECONDS = 8 * 1024 * 1024, 0.5


class ObjectMark(msgspec.Struct, frozen=True, omit_defaults=True):
    """How far one version of an object has been read. These are saved, by its URL."""

    size: int
    modified: int
    tag: str
    mark: Mark | None = None
    is_done: bool = False


Position: TypeAlias = dict[str, ObjectMark]


def open_objects(locations: Sequence[str], options: ReadOptions) -> list[Source]:
    tables = list(filter(is_table, locations))
    others = [each for each in locations if each not in tables]
    for location in others:
        refuse_part_of_table(location, is_table)
    return [*open_tables(tables, options), *([ObjectSource(others, options)] if others else [])]


class ObjectSource(PollingSource):
    name = "s3"

    def __init__(self, locations: Sequence[str], options: ReadOptions) -> None:
        self._locations, self._formats, self._pruning = locations, FileFormats(options), Pruning()
        self._spark_logs = SparkLogs()
        self._options, self.follows = self._formats.options, options.follow
        self._is_confirmed = False
        self._drafts: Drafts | None = None
        self._shares: FileShares | None = None
        if (shard := options.own_shard) is not None:
            self._shares = FileShares(shard, [f"s3://{open_bucket(each)[1]}" for each in locations])
        self._first_listing = self._find(must_match=not options.follow)

    def starting_position(self, saved: Any) -> Position | None:
        return None if saved is None else msgspec.convert(saved, Position)

    def taking_over(self, earlier: Sequence[Predecessor], fellow: Any) -> Position:
        shares = self._shares
        assert shares is not None
        shares.meet(each.url for each in self._first_listing)
        positions = (msgspec.convert(each.position, Position) for each in earlier)
        return {url: own for each in positions for url, own in each.items() if shares.is_own(url)}

    def split(self, count: int) -> list[tuple[list[str], Any]]:
        runs = in_even_runs({each.url: each.size for each in self._objects()}, count)
        return [(urls, None) for urls in runs]

    def hold_drafts(self, keys: Collection[str]) -> None:
        self._drafts = Drafts(keys)

    def narrow(self, may_match: Callable[[Values], bool]) -> None:
        self._pruning.may_match = may_match

    def _objects(self) -> list[FoundObject]:
        return self._first_listing if self._first_listing and not self.follows else self._find()

    def _find(self, must_match: bool = False) -> list[FoundObject]:
        by_url: dict[str, FoundObject] = {}
        for location in self._locations:
            own = objects_at(location, self._options.outputs, self._spark_logs)
            if must_match and not own:
                raise SourceError(
                    "; ".join([f"no object matches {location}", *self._spark_logs.remarks()])
                )
            by_url |= {each.url: each for each in own if each.size}
        return list(by_url.values())

    def _first_records(self, wanted: Fields) -> Batch | None:
        every = self._objects()
        objects = [each for each in every if each.can_be_opened]
        if every and not objects:
            self._pass_over(every[0])
        for found in sorted(objects, key=lambda each: self._pruning.skips(each.url)):
            with (
                reaching(found.url),
                suppress(FileNotFoundError),
                closing(_open(found)) as opened,
            ):
                batch = self._formats.first_records(opened, wanted, found.is_named)
                if batch is not None:
                    read = [each for each in objects if not self._pruning.skips(each.url)]
                    spread = partial(spread_of, read, _open, FileFormats(self._options), wanted)
                    return dataclasses.replace(batch, spread=spread)
        return None

    def _read_pass(self, fields: Fields, position: Any) -> Iterator[Batch]:
        objects = self._objects()
        if not self._is_confirmed:
            remarks = self._pruning.confirm(
                [each.url for each in objects], lambda: self._first_records(fields)
            )
            remarks += [] if self.follows else self._spark_logs.remarks()
            self._is_confirmed = True
            yield Batch(NO_RECORDS, remarks=remarks)
        position, shares = msgspec.convert(position or {}, Position), self._shares
        if shares is not None:
            shares.meet(each.url for each in objects)
            ends = shares.ends((each.url, 1000 * each.modified) for each in objects)
            objects = [each for each in objects if each.url in position or shares.is_own(each.url)]
            yield Batch(NO_RECORDS, look=Look(ends))
        unread = [
            each
            for each in objects
            if not (self._pruning.skips(each.url) or _is_read(position.get(each.url), each))
        ]
        total, passed = None if self.follows else sum(each.size for each in unread) or None, 0
        for found in unread:
            for batch, taken, consumed in self._visit(found, position.get(found.url), fields):
                position = position if taken is None else position | {found.url: taken}
                self.progress = Progress(passed + consumed, total)
                yield dataclasses.replace(batch, position=position)
            passed += found.size
        if shares is not None:
            yield Batch(NO_RECORDS, look=Look(ends, ends[shares.shard.number]))

    def _visit(
        self, found: FoundObject, before: ObjectMark | None, fields: Fields
    ) -> Iterator[tuple[Batch, ObjectMark | None, int]]:
        if not found.can_be_opened:
            passed = ObjectMark(found.size, found.modified, "", is_done=True)
            yield Batch(NO_RECORDS, notices=[self._pass_over(found)]), passed, 0
            return
        with reaching(found.url):
            try:
                opened = _open(found)
            except FileNotFoundError:
                yield (
                    Batch(NO_RECORDS, notices=[f"{found.url} was removed before it could be read"]),
                    None,
                    0,
                )
                return
            with closing(opened):
                now = ObjectMark(
                    found.size, found.modified, opened.tag, before.mark if before else None, True
                )
                if before is None:
                    is_input = found.is_named or not is_our_own(opened.read_at(HASHED_BYTES, 0))
                elif before.tag == opened.tag:
                    is_input = not before.is_done
                elif not (is_input := self._has_grown(opened, before.mark)):
                    notice = self._replacement(found.url, before)
                    yield (
                        Batch(NO_RECORDS, notices=[notice]),
                        msgspec.structs.replace(now, mark=None),
                        0,
                    )
                    return
                mark = start = now.mark or Mark(None, "")
                for batch, mark, consumed in (
                    self._verified(opened, start, fields) if is_input else ()
                ):
                    yield batch, msgspec.structs.replace(now, mark=mark, is_done=False), consumed
                # Only text can be continued by a longer version.
                kept = mark if mark.span and not mark.packed else None
                yield Batch(NO_RECORDS), msgspec.structs.replace(now, mark=kept), found.size

    def _pass_over(self, found: FoundObject) -> str:
        fault = f"{found.url} has // in its key, and Arrow's S3 client cannot open such a key"
        if not self._options.accept_gap:
            raise SourceError(f"{fault}. Move it to another key, or pass over it with --accept-gap")
        return f"{fault}. It is not read"

    def _has_grown(self, opened: OpenedObject, mark: Mark | None) -> bool:
        if mark is None or mark.packed or not mark.span:
            return False
        if not (contents := contents_of(opened, self._options)):  # An archive with no table in it.
            return False
        content = contents[0]
        ends = content.head[: min(mark.span, HASHED_BYTES)], last_bytes(content, mark.span)
        return tuple(map(digest, ends)) == (mark.head, mark.tail)

    def _replacement(self, url: str, before: ObjectMark) -> str:
        if before.is_done or self._options.accept_gap:
            return f"{url} was replaced after it was read. Its old events stay counted, and the new version is not read"
        raise SourceError(
            f"{url} changed when only part of it had been read, and that part stays counted. Pass "
            "over the rest with --accept-gap, or start a new state file"
        )

    def _verified(
        self, opened: OpenedObject, mark: Mark, fields: Fields
    ) -> Iterator[tuple[Batch, Mark, int]]:
        reader = FileReader(opened, self._formats, fields, may_grow=False, drafts=self._drafts)
        held: list[tuple[Batch, Mark, int]] = []
        checked = time.monotonic()
        try:
            for batch, reached in reader.read(mark):
                held.append((batch, reached, reader.consumed))
                size = sum(each.records.nbytes for each, *_ in held)
                if size >= _HELD_BYTES or time.monotonic() - checked >= _HELD_SECONDS:
                    _require_intact(opened)
                    yield from held
                    held, checked = [], time.monotonic()
        except StreamcoreError as error:
            if not isinstance(error, UnavailableError):
                _require_intact(opened)
            raise
        _require_intact(opened)
        yield from held


def _open(found: FoundObject) -> OpenedObject:
    path = found.url.removeprefix("s3://")
    # By the bucket alone, since a key may hold what would be a slip in an address, such as `?a=b`.
    store, _ = open_bucket(f"s3://{path.partition('/')[0]}")
    return OpenedObject(store, path.rstrip("/"), found.url)


def _is_read(taken: ObjectMark | None, found: FoundObject) -> bool:
    return taken is not None and taken.is_done and (taken.size, taken.modified) == found[1:3]


def _require_intact(opened: OpenedObject) -> None:
    if not opened.is_intact():
        raise SourceError(
            f"{opened.name} changed while it was being read. Nothing of the new version was taken"
        )
