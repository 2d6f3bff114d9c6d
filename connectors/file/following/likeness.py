"""Whether a file holds the bytes that a mark was read from."""

import enum
import hashlib
import re
from contextlib import closing
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from streamcore.runtime import ReadOptions

from ..bytes.content import HEAD_BYTES, Content, as_stored, contents_of, is_packed
from ..bytes.opened import Opened
from .marks import HASHED_BYTES, Mark

_HIGHEST_RUNG = 256


class Likeness(enum.Enum):
    NONE = "they differ"
    PART = "the file ends before the mark, and agrees as far as the mark can show"
    WHOLE = "the file has all that was read, and perhaps more"


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()


def ladder(head: bytes) -> dict[int, str]:
    """For lines 1, 2, 4...: where the line ends, and a hash of all up to there."""
    lines = islice(re.compile(b"\n").finditer(head, 0, HEAD_BYTES), _HIGHEST_RUNG)
    ends = [line.end() for number, line in enumerate(lines, 1) if number.bit_count() == 1]
    return {end: digest(head[:end])[:12] for end in ends}


def last_bytes(content: Content, end: int) -> bytes:
    """The `HASHED_BYTES` before `end`, or those of them that there are."""
    start, data = max(0, end - HASHED_BYTES), b""
    with closing(content.chunks(start, 16 * HASHED_BYTES)) as chunks:
        while len(data) < end - start and (chunk := next(chunks, None)) is not None:
            data += chunk
    return data[: end - start]


class Fingerprint:
    """An open file, as it compares with marks. Compression makes no difference."""

    def __init__(self, opened: Opened, options: ReadOptions) -> None:
        self.opened, self._options = opened, options
        self._tails: dict[tuple[Content, int], bytes] = {}

    @cached_property
    def text(self) -> Content:
        contents = contents_of(self.opened, self._options)
        return (contents or [as_stored(self.opened)])[0]

    @cached_property
    def binaries(self) -> list[Content]:
        undecoded = replace(self._options, encoding=None)
        unpacked = contents_of(self.opened, undecoded)[:1] if is_packed(self.opened) else []
        return [as_stored(self.opened), *unpacked]

    @cached_property
    def rungs(self) -> list[str]:
        return list(ladder(self.text.head).values())

    @cached_property
    def opening(self) -> str:
        return digest(self.text.head[:HEAD_BYTES])

    def likeness(self, mark: Mark) -> Likeness:
        for content in self._views(mark):
            if not self._begins_as(mark, content):
                continue
            if len(tail := self.tail(content, mark.span)) == min(mark.span, HASHED_BYTES):
                if digest(tail) == mark.tail:
                    return Likeness.WHOLE
            elif not mark.rungs or self.rungs[-1] in mark.rungs:
                return Likeness.PART
        return Likeness.NONE

    def begins_as(self, mark: Mark) -> bool:
        return any(self._begins_as(mark, content) for content in self._views(mark))

    def view(self, mark: Mark) -> Content:
        """The bytes of this file that the mark's would be."""
        return next(content for content in self._views(mark) if self._begins_as(mark, content))

    def tail(self, content: Content, end: int) -> bytes:
        if (content, end) not in self._tails:
            self._tails[content, end] = last_bytes(content, end)
        return self._tails[content, end]

    def at_its_end(self, whole: Mark, known: Mark | None) -> Mark:
        """A mark at the end of this part of `whole`. `known` is one that it has passed, if any."""
        content = self.view(whole)
        size, line = (known.span, known.line) if known else (0, 1)
        for chunk in content.chunks(size):
            size, line = size + len(chunk), line + chunk.count(b"\n")
        tail = self.tail(content, size)
        mark = replace(
            whole,
            draft=None,
            span=size,
            head=digest(content.head[:HASHED_BYTES]),
            tail=digest(tail),
        )
        if whole.packed:
            return mark
        rungs = tuple(rung for rung in whole.rungs if rung in self.rungs)
        unfinished = tail[-1] not in b"\r\n"
        return replace(mark, offset=size, line=line, unfinished=unfinished, rungs=rungs)

    def _views(self, mark: Mark) -> list[Content]:
        return self.binaries if mark.packed else [self.text]

    def _begins_as(self, mark: Mark, content: Content) -> bool:
        # A wide table's header can fill the head, and the first rung has a record in it.
        if mark.rungs and mark.rungs[0] not in self.rungs:
            return False
        if len(head := content.head[: min(mark.span, HASHED_BYTES)]) < min(mark.span, HASHED_BYTES):
            return bool(mark.rungs)
        return digest(head) == mark.head
