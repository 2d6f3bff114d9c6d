"""Keeping each mark on the file that has its bytes, and giving each new file one."""

import os
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from msgspec.structs import replace

from streamcore import StreamcoreError
from streamcore.runtime import ReadOptions
from streamcore.toolkit import is_our_own

from ..bytes.opened import Opened
from . import losses
from .find_files import FoundFile, Locations, Role, rotations_of
from .identity import Identifier, Verdict
from .likeness import Fingerprint, Likeness
from .marks import Book, Mark, Stamp, current_stamp, stamp_of


class ChangedError(Exception):
    """A file is no longer the one that was listed, or opened."""


class Placing(NamedTuple):
    #: None for a file that is no input.
    mark: Mark | None
    inherited: tuple[int, ...] = ()
    warnings: Sequence[str] = ()


class Tracker:
    def __init__(self, locations: Locations, options: ReadOptions, marks: list[Mark]) -> None:
        self._locations, self._options, self.book = locations, options, Book(marks)
        self.files: list[FoundFile] = []
        #: True until all that happened while no run was watching has been placed.
        self.is_catching_up = True
        #: The stamps under which files that have none in their marks were last seen to agree.
        self._agreed: dict[str, Stamp] = {}
        self._new_locations = {p for p in locations.absolute if not self.book.find("watched", p)}
        if self._new_locations:
            self._skip_earlier_rotations()

    def survey(self) -> bool:
        """List the files, and say whether any mark had to be taken off its path."""
        self.files = self._locations.files(self.book.position)
        stamps = {found.path: found.stamp for found in self.files if found.stamp}
        inodes = {stamp[0] for stamp in stamps.values()}
        present = reversed(self.book.find("present"))
        lost = [number for number in present if not self._stays(self.book[number], stamps, inodes)]
        for number in lost:
            mark = self.book[number]
            self._agreed.pop(str(mark.path), None)
            self.book.put(number, replace(mark, path=None, left=mark.path))
        if lost:
            # Rotation makes the new file before it takes the old away, so this listing has it.
            self.files = self._locations.files(self.book.position)
        return bool(lost)

    def is_known(self, found: FoundFile) -> bool:
        return (number := self.book.at(found.path)) is not None and self.book[number].span > 0

    def is_read(self, found: FoundFile) -> bool:
        """Whether the file's stamp alone shows that it has nothing new, even if it was renamed."""
        if (number := self.book.at(found.path)) is None:
            if not (found.stamp and (renamed := self.book.find("stamp", found.stamp))):
                return False
            placing = Placing(self.book[renamed[0]], (renamed[0],))
            number = self.adopt(found, placing, found.stamp[0], found.stamp)
        if self.book[number].skipped and found.is_listed:
            self.book.drop(number)
            return False
        return self.book[number].stamp == found.stamp

    def place(self, found: FoundFile, opened: Opened) -> Placing:
        """Where in this file the new bytes begin."""
        fingerprint, number = Fingerprint(opened, self._options), self.book.at(found.path)
        identifier = Identifier(found, fingerprint, self.book, self._options)
        if number is None or not (own := self.book[number]).span:
            return self._for_unmarked(found, fingerprint, identifier.of_unmarked())
        if fingerprint.likeness(own) is not Likeness.WHOLE:
            self._agreed.pop(found.path, None)
            raise ChangedError
        mark, inherited, doubt = identifier.of_marked(own)
        return Placing(mark, inherited, [doubt] if doubt else [])

    def adopt(self, found: FoundFile, placing: Placing, inode: int, stamp: Stamp | None) -> int:
        """Give the file its mark, in place of its own and of those that it inherits."""
        mark, own = placing.mark or Mark(None, found.origin), self.book.at(found.path)
        if own is not None:
            origin, moved = self.book[own].origin, self.book[own].moved
        else:
            is_beside = os.path.dirname(found.path) == os.path.dirname(mark.left or "")
            is_renamed = found.base is None and (is_beside or not found.is_listed)
            origin = mark.origin if is_renamed and found.path != mark.left else found.origin
            forebears = [self.book[number] for number in placing.inherited]
            moved = found.path != origin and any(m.moved or m.left == m.origin for m in forebears)
        for number in placing.inherited:
            self.book.drop(number)
        if not mark.span and found.base is None:
            for number in self.book.find("left", found.path):
                self.book.give_up(number)
        here = {"path": found.path, "inode": inode, "stamp": stamp, "left": None}
        return self.book.put(own, replace(mark, origin=origin, moved=moved, **here))

    def give_up_seeking(self, unsettled: set[str]) -> list[str]:
        """End the search for the files that are nowhere. Returns the warnings."""
        warnings = []
        for number in reversed(self.book.find("sought")):
            if (mark := self.book[number]).origin in unsettled:
                continue
            if losses.has_no_heir(mark, self.book) and self._locations.covering(mark.origin):
                warnings += losses.disappearance(mark, self.book)
            self.book.give_up(number)
        self.is_catching_up &= bool(unsettled)
        return warnings

    def _stays(self, mark: Mark, stamps: dict[str, Stamp], inodes: set[int]) -> bool:
        path = str(mark.path)
        if (stamp := stamps.get(path)) is None:
            # A later run may be given this file again.
            is_another_runs = not self._locations.covering(mark.origin) and current_stamp(path)
            return bool(is_another_runs) and mark.inode not in inodes
        if stamp in (mark.stamp, self._agreed.get(path)):
            return True
        if not mark.span or stamp[0] != mark.inode:
            return False
        # If it cannot be read, the attempt to will say why.
        with suppress(StreamcoreError), closing(Opened(path)) as opened:
            if Fingerprint(opened, self._options).likeness(mark) is not Likeness.WHOLE:
                return False
        self._agreed[path] = stamp
        return True

    def _for_unmarked(
        self, found: FoundFile, fingerprint: Fingerprint, verdict: Verdict
    ) -> Placing:
        mark, inherited, doubt = verdict
        doubts, new = [doubt] if doubt else [], Mark(None, found.origin)
        skipped = replace(new, head=fingerprint.opening, skipped=True)
        # A skipped file's whole opening is better evidence than a mark's first few lines.
        is_skipped = found.role is Role.ROTATED and self.book.find("skipped", skipped.head)
        if is_skipped and (mark is None or mark.span < len(fingerprint.text.head) // 2):
            return Placing(skipped)
        if mark is not None:
            if mark.left == mark.origin:
                doubts += losses.gaps_after(found, self.files)
            return Placing(mark, inherited, doubts)
        is_output = found.role is not Role.NAMED and is_our_own(fingerprint.text.head)
        if found.role is Role.NEARBY or is_output:
            return Placing(None)
        if found.base is None:
            has_changed = stamp_of(fingerprint.opened.stat) != found.stamp
            if has_changed and self._was_rotated_unlisted(found):
                raise ChangedError
            return Placing(new, (), losses.replacement(found, fingerprint, self.book) or doubts)
        if not fingerprint.text.head:
            return Placing(new)
        live = self.book.at(found.base)
        is_unrotated = live is not None and self.book[live].span
        if found.role is Role.ROTATED and is_unrotated:
            why = f"not reading {found.path}: it is new, but {found.base} has not been rotated"
            return Placing(skipped, (), [why])
        if self.is_catching_up and self._is_first_read(found):
            return Placing(new, (), doubts)
        if self.is_catching_up:
            doubts += losses.gaps_before(found, self.book)
        return Placing(new, (), doubts + losses.gaps_after(found, self.files))

    def _was_rotated_unlisted(self, found: FoundFile) -> bool:
        listed = {other.stamp for other in self.files}
        return any(current_stamp(path) not in listed for path in rotations_of(found.path))

    def _is_first_read(self, found: FoundFile) -> bool:
        return set(self._locations.covering(found.origin)) <= self._new_locations

    def _skip_earlier_rotations(self) -> None:
        """Whoever names `app.log` does not mean the `app.log.1` that is already there."""
        self.survey()
        for found in self.files:
            if found.role is not Role.ROTATED or not self._is_first_read(found):
                continue
            # A position with no watched location may still have marks, which this file can be
            # the stream of, or later than.
            marks = self.book.marks("origin", found.origin)
            read_at = [mark.stamp[2] for mark in marks if mark.stamp and not mark.skipped]
            is_later = read_at and found.stamp and found.stamp[2] > max(read_at)
            if is_later or self.book.at(found.path):
                continue
            mark = Mark(found.path, found.origin, stamp=found.stamp, skipped=True)
            with suppress(StreamcoreError), closing(Opened(found.path)) as opened:
                fingerprint = Fingerprint(opened, self._options)
                if Identifier(found, fingerprint, self.book, self._options).of_unmarked().mark:
                    continue
                mark = replace(mark, head=fingerprint.opening)
            self.book.put(None, mark)
        for location in sorted(self._new_locations):
            self.book.put(None, Mark(None, location, watched=True))
