"""Passes over the files: read on in those that changed, and be patient with those still changing."""

import dataclasses
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress

from msgspec.structs import replace

from streamcore import SourceError, StreamcoreError
from streamcore.runtime import Batch, Fields, Progress, ReadOptions
from streamcore.toolkit import OPEN, access_of

from ...waiting import NO_RECORDS
from ..bytes.content import CutShortError, is_packed
from ..bytes.opened import Opened
from ..formats.file_format import FileFormats
from .drafts import Drafts
from .find_files import FoundFile, Role
from .marks import HASHED_BYTES, Stamp, current_stamp, stamp_of
from .names import without_packing
from .reader import FileReader
from .tracker import ChangedError, Tracker

#: A file that has not changed for this long is not in the middle of being written.
SETTLED = 2.0
_MOST_WARNINGS = 10


def is_being_written(opened: Opened, options: ReadOptions) -> bool:
    age = abs(time.time() - opened.stat.st_mtime)
    return options.follow and not opened.is_pipe and age < SETTLED


class Follower:
    def __init__(
        self, tracker: Tracker, formats: FileFormats, fields: Fields, drafts: Drafts | None
    ) -> None:
        self._tracker, self._book, self._drafts = tracker, tracker.book, drafts
        self._formats, self._options, self._fields = formats, formats.options, fields
        self.progress = Progress()
        #: That of the files which have been read.
        self.access = OPEN
        #: The origins of the files that this pass has had to leave for the next.
        self.unsettled: set[str] = set()
        #: Files with bytes that cannot be taken yet: each one's stamp, and when to look again.
        #: By role too, since a file that was made just after the listing is at first a stranger.
        self._waiting: dict[tuple[str, Role], tuple[Stamp, float]] = {}
        #: When each file that is in doubt or at fault was first seen to be.
        self._suspect_since: dict[str, float] = {}
        self._trouble: str | None = None
        self._warnings: list[str] = []
        self._warned: set[str] = set()

    def survey(self) -> list[FoundFile]:
        if self._tracker.survey():
            self._waiting.clear()
        return self._tracker.files

    def read_pass(self) -> Iterator[Batch]:
        """All that is new in the files of the last survey."""
        self.unsettled, self._warned, self._trouble = set(), set(), None
        files = [(found, found.stamp) for found in self._tracker.files if found.stamp]
        # The further the known files are read, the more there is to know a new one by.
        files.sort(key=lambda pair: not self._tracker.is_known(pair[0]))
        total = None if self._options.follow else sum(stamp[1] for _, stamp in files) or None
        passed = 0
        for found, stamp in files:
            waited, until = self._waiting.get((found.path, found.role), (None, 0))
            if not ((stamp == waited and time.time() < until) or self._tracker.is_read(found)):
                for batch, consumed in self._visit(found, stamp):
                    self.progress = self.progress._replace(done=passed + consumed, total=total)
                    yield self._placed(batch)
            passed += stamp[1]
        self._warn(self._tracker.give_up_seeking(self.unsettled))
        if (unshown := len(self._warned) - _MOST_WARNINGS) > 0:
            self._warnings.append(f"and {unshown:,} more warnings about files")
        if not self.unsettled:
            self._suspect_since.clear()
        self.progress = self.progress._replace(trouble=self._trouble)
        yield self._placed(Batch(NO_RECORDS))

    def _visit(self, found: FoundFile, stamp: Stamp) -> Iterator[tuple[Batch, int]]:
        if {found.path, found.origin} & self.unsettled and self._book.at(found.path) is None:
            return  # What was rotated before it comes first.
        try:
            opened = Opened(found.name)
        except SourceError:
            if current_stamp(found.path) != stamp:
                self.unsettled.add(found.origin)
            elif not self._is_stranger(found):
                raise
            return
        with closing(opened):
            try:
                if opened.stat.st_ino != stamp[0]:
                    raise ChangedError
                if (number := self._mark(found, opened)) is not None:
                    yield from self._read(found, opened, number)
            except ChangedError:
                self.unsettled.add(found.origin)
            except StreamcoreError as error:
                if not self._may_pass(found, opened, error):
                    raise

    def _mark(self, found: FoundFile, opened: Opened) -> int | None:
        """The number of the mark to read this file from. None if it is not to be read now."""
        placing, stamp = self._tracker.place(found, opened), stamp_of(opened.stat)
        if not opened.is_intact():
            raise ChangedError
        if placing.mark is None:
            self._waiting[found.path, found.role] = stamp, math.inf
            return None
        if placing.warnings and self._may_clear_up(found, opened):
            return None
        self._warn(placing.warnings)
        if placing.mark.skipped:
            self._tracker.adopt(found, placing, stamp[0], stamp)
            return None
        return self._tracker.adopt(found, placing, stamp[0], None)

    def _read(self, found: FoundFile, opened: Opened, number: int) -> Iterator[tuple[Batch, int]]:
        book, stamp = self._book, stamp_of(opened.stat)
        mark, is_fresh = book[number], is_being_written(opened, self._options)
        is_live = found.is_listed and found.base is None and mark.origin == found.origin
        # A last line with no end waits for it. A last entry waits only while lines keep coming.
        is_ended = is_packed(opened) or opened.read_at(1, max(0, stamp[1] - 1)) == b"\n"
        may_finish = self._options.follow if is_live else _is_start_of(opened, mark.origin)
        may_grow = is_fresh or (may_finish and not is_ended)
        reader = FileReader(opened, self._formats, self._fields, may_grow, self._drafts)
        self.access |= access_of(found.path)
        for batch, reached in reader.read(mark):
            if not opened.is_intact():
                raise ChangedError
            book.put(number, replace(reached, family=book[number].family))
            yield batch, reader.consumed
        if reader.left_over:
            self._waiting[found.path, found.role] = (
                stamp,
                time.time() + SETTLED if is_fresh else math.inf,
            )
        else:
            self._waiting.pop((found.path, found.role), None)
            book.put(number, replace(book[number], stamp=stamp))

    def _may_pass(self, found: FoundFile, opened: Opened, error: StreamcoreError) -> bool:
        """Whether the fault may be only that the file was caught as it changed."""
        is_cut, unpacked = isinstance(error, CutShortError), without_packing(found.path)
        is_being_packed = unpacked != found.path and current_stamp(unpacked) is not None
        if (is_cut and is_being_packed) or self._is_stranger(found):
            self._waiting[found.path, found.role] = stamp_of(opened.stat), math.inf
        elif not opened.is_intact() or self._may_clear_up(found, opened):
            self.unsettled.add(found.origin)
        elif is_cut and is_being_written(opened, self._options):
            self._trouble = f"waiting for the rest of {found.name}"
            self.unsettled.add(found.origin)
        else:
            return False
        return True

    def _may_clear_up(self, found: FoundFile, opened: Opened) -> bool:
        """Give a rotation or a write that is under way a little time to finish."""
        since = self._suspect_since.setdefault(found.path, time.monotonic())
        is_under_way = is_being_written(opened, self._options) or self.unsettled
        if is_under_way and time.monotonic() - since < SETTLED:
            self.unsettled.add(found.origin)
            return True
        return False

    def _is_stranger(self, found: FoundFile) -> bool:
        return found.role is Role.NEARBY and self._book.at(found.path) is None

    def _warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            if len(self._warned) < _MOST_WARNINGS and warning not in self._warned:
                self._warnings.append(warning)
            self._warned.add(warning)

    def _placed(self, batch: Batch) -> Batch:
        notices, self._warnings = [*self._warnings, *batch.notices], []
        return dataclasses.replace(batch, position=self._book.position, notices=notices)


def _is_start_of(opened: Opened, original: str) -> bool:
    """A copy may stop within a line that the original goes on to finish."""
    start, stamp = max(0, opened.stat.st_size - HASHED_BYTES), current_stamp(original)
    if stamp is not None and stamp[0] != opened.stat.st_ino and stamp[1] >= opened.stat.st_size:
        with suppress(SourceError), closing(Opened(original)) as other:
            ending = opened.read_at(HASHED_BYTES, start)
            return other.read_at(HASHED_BYTES, start).startswith(ending)
    return False
