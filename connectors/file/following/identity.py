"""The rule for which bytes are the same stream.

A file that agrees with a marked one is that stream, whatever its name and packing, and only its
bytes past the stream's furthest mark are new. Agreement on less than `HASHED_BYTES` may be chance,
so there the names decide. A verdict that neither bytes nor names make sure carries a doubt, which
the user is shown.
"""

import os
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from streamcore import StreamcoreError
from streamcore.runtime import ReadOptions

from ..bytes.opened import Opened
from .find_files import FoundFile
from .likeness import Fingerprint, Likeness, digest
from .marks import HASHED_BYTES, Book, Mark, current_stamp
from .names import is_named_after, rotated_from, without_packing

# Of many marks that begin alike only the latest are tried, which keeps the work linear.
_MOST_ALIKE = 16


class Verdict(NamedTuple):
    #: A mark in this file, from which on all is new. None if the file is a new stream.
    mark: Mark | None = None
    #: The marks, by number, of files that are gone and that this one has all of.
    inherited: tuple[int, ...] = ()
    doubt: str | None = None


class _Match(NamedTuple):
    number: int
    mark: Mark
    likeness: Likeness


class Identifier:
    def __init__(
        self, found: FoundFile, fingerprint: Fingerprint, book: Book, options: ReadOptions
    ) -> None:
        self._found, self._fingerprint = found, fingerprint
        self._book, self._options = book, options

    def of_marked(self, own: Mark) -> Verdict:
        """For a file that still has all that its own mark was read from."""
        return self._in_family(own, own)

    def of_unmarked(self) -> Verdict:
        alike = [(number, self._book[number]) for number in dict.fromkeys(self._candidates())]
        alike = [(number, mark) for number, mark in alike if mark.span]
        alike.sort(key=lambda pair: self._closeness(pair[1]), reverse=True)
        doubt = None
        for number, mark in alike:
            if (likeness := self._fingerprint.likeness(mark)) is Likeness.NONE:
                if self._is_beyond_chance(mark) and self._fingerprint.begins_as(mark):
                    doubt = doubt or self._parting(mark)
                continue
            match = _Match(number, mark, likeness)
            if likeness is Likeness.PART and self._is_start_of_holder(mark) is False:
                doubt = doubt or (self._parting(mark) if self._is_beyond_chance(mark) else None)
                continue
            is_same, why = self._weigh(match)
            if is_same:
                verdict = self._in_family(mark, None)
                return verdict._replace(doubt=why or verdict.doubt)
            doubt = doubt or why
        return Verdict(doubt=doubt)

    def _candidates(self) -> Iterator[int]:
        book, found, fingerprint = self._book, self._found, self._fingerprint
        keys: list[tuple[object, ...]] = [
            ("inode", fingerprint.opened.stat.st_ino),
            ("left", found.path),
            ("origin", found.origin),
            *(("path", path) for path in (without_packing(found.path), *rotated_from(found.path))),
            *(("rung", rung) for rung in fingerprint.rungs),
        ]
        lengths = [HASHED_BYTES]
        if book.find("rungless", latest=1):
            ends = range(1, min(HASHED_BYTES, max(len(c.head) for c in fingerprint.binaries) + 1))
            lengths += [length for length in ends if book.find("rungless", length, latest=1)]
        for head in {
            content.head[:HASHED_BYTES] for content in (fingerprint.text, *fingerprint.binaries)
        }:
            keys += [("head", digest(head[:length])) for length in lengths]
        for key in keys:
            yield from book.find(*key, latest=_MOST_ALIKE)

    def _closeness(self, mark: Mark) -> tuple[bool, bool, bool, int]:
        is_sought = mark.left is not None
        return self._has_inode_of(mark), is_sought, self._is_related_by_name(mark), mark.span

    def _weigh(self, match: _Match) -> tuple[bool, str | None]:
        """Whether a file that agrees with this mark is its stream, and any doubt of that."""
        mark, path, is_part = match.mark, self._found.path, match.likeness is Likeness.PART
        is_related = self._is_related_by_name(mark)
        if is_part and mark.left == path:
            return False, None  # Cut short in place, which the follower reports.
        if self._is_beyond_chance(mark):
            is_sure = is_related or mark.left is not None or (mark.path is None and not is_part)
            return True, None if is_sure else self._taken_as_copy(mark)
        if mark.left is not None and is_related:
            return True, None
        if mark.path is not None and without_packing(path) == without_packing(mark.path):
            return True, None
        if path == mark.origin:  # A log may begin with the same few lines after each rotation.
            if is_part:
                return False, None
            is_copied = mark.path is not None and not mark.moved
        else:
            # A file that was only renamed is known by its stamp, and inodes are used again.
            has_grown = mark.stamp is None or self._fingerprint.opened.stat.st_size > mark.stamp[1]
            is_copied = is_related or (self._has_inode_of(mark) and has_grown)
        return is_copied, self._taken_as_copy(mark) if is_copied else self._taken_as_new(mark)

    def _in_family(self, agreed: Mark, own: Mark | None) -> Verdict:
        """Go on from the furthest that any copy has been read."""
        doubt, wholes, longer = None, [], None
        for number in self._book.find("family", agreed.family):
            mark = self._book[number]
            likeness = Likeness.WHOLE if mark is own else self._fingerprint.likeness(mark)
            if likeness is Likeness.WHOLE:
                wholes.append(_Match(number, mark, likeness))
            elif likeness is Likeness.PART and longer is None:
                is_start = self._is_start_of_holder(mark)
                if is_start is None and mark.left is None and own is not None:
                    doubt = self._taken_as_new(mark)
                elif is_start is not False:
                    longer = mark
        inherited = tuple(match.number for match in wholes if match.mark.path is None)
        furthest = max((match.mark for match in wholes), key=lambda m: m.progress, default=None)
        if longer is not None or furthest is None:
            return Verdict(self._fingerprint.at_its_end(longer or agreed, furthest), inherited)
        return Verdict(furthest, inherited, doubt)

    def _is_start_of_holder(self, mark: Mark) -> bool | None:
        """Whether this shorter file ends as the marked one goes on. None if that one is gone."""
        if mark.path is None:
            return None
        end = self._fingerprint.at_its_end(mark, None)
        try:
            with closing(Opened(mark.path)) as opened:
                holder = Fingerprint(opened, self._options)
                if holder.likeness(mark) is not Likeness.WHOLE:
                    return None
                is_start = digest(holder.tail(holder.view(mark), end.span)) == end.tail
                return is_start if opened.is_intact() else None
        except StreamcoreError:
            return None

    def _is_beyond_chance(self, mark: Mark) -> bool:
        return mark.span >= HASHED_BYTES and (
            mark.packed or len(self._fingerprint.text.head) >= HASHED_BYTES
        )

    def _has_inode_of(self, mark: Mark) -> bool:
        return mark.left is not None and mark.inode == self._fingerprint.opened.stat.st_ino

    def _is_related_by_name(self, mark: Mark) -> bool:
        """Whether the names say that this file is the marked one, or was made from it."""
        found = self._found
        if mark.left is not None and is_named_after(found.path, mark.left):
            return True
        ours = {found.origin, without_packing(found.path), *rotated_from(found.path)}
        theirs = {mark.origin, without_packing(mark.path or mark.origin)}
        # A hard link is the same file under another name.
        linked = _inodes(theirs) | ({mark.inode} if mark.path or mark.left else set())
        own = {self._fingerprint.opened.stat.st_ino} if mark.path is None else set()
        return bool(ours & theirs or (_inodes(ours) - own) & linked)

    def _taken_as_copy(self, mark: Mark) -> str:
        return (
            f"{self._found.name} repeats {_name(mark)}: taking it as a copy, and counting only "
            "what it adds"
        )

    def _taken_as_new(self, mark: Mark) -> str:
        return (
            f"{self._found.name} repeats {_name(mark)}, but in too few bytes to tell a copy from "
            "chance: counting it as new events"
        )

    def _parting(self, mark: Mark) -> str:
        return (
            f"{self._found.name} begins as {_name(mark)} and then differs: counting all of it as "
            "new events"
        )


def _inodes(paths: set[str]) -> set[int]:
    return {stamp[0] for stamp in map(current_stamp, paths) if stamp}


def _name(mark: Mark) -> str:
    if mark.path is not None:
        return os.path.relpath(mark.path)
    return f"the earlier {os.path.relpath(mark.left or mark.origin)}"
